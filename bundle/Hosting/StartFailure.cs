using System;
using System.Diagnostics;
using System.IO;
using System.Text;

namespace NwdMcp
{
    /// <summary>Reports a start-up failure to the gateway, in the format of nwd_host.contract.discovery.StartFailure.</summary>
    public static class StartFailure
    {
        /// <summary>Null unless start-up has failed.</summary>
        public static string Reason { get; private set; }

        /// <summary>
        /// Stores <paramref name="reason"/>, truncated to 2,000 characters, and writes it to this process's failure file.
        /// </summary>
        public static void Report(string reason)
        {
            Reason = reason.Length > 2000 ? reason.Substring(0, 2000) : reason;
            try
            {
                Process process = Process.GetCurrentProcess();
                double startTime = (process.StartTime.ToUniversalTime() - new DateTime(1970, 1, 1)).TotalSeconds;
                var json = new StringBuilder("{\"format\":1,\"kind\":\"navisworks\",\"year\":").Append(ApiCompatibility.Year);
                json.Append(",\"pid\":").Append(process.Id).Append(",\"started\":").AppendNumber(startTime);
                json.Append(",\"reason\":").AppendString(Reason).Append('}');
                string directory = Directory.CreateDirectory(Path.Combine(GetDataRoot(), "targets")).FullName;
                File.WriteAllText(Path.Combine(directory, "navisworks-" + process.Id + ".failed"), json.ToString());
            }
            catch (Exception error)
            {
                Trace.WriteLine("nwd-mcp did not start (" + reason + "), and the failure file cannot be written: " + error.Message);
            }
        }

        /// <summary>
        /// Returns the same directory as nwd_host.common.settings.get_data_root(), which cannot be called without Python.
        /// </summary>
        private static string GetDataRoot()
        {
            string configuredRoot = (Environment.GetEnvironmentVariable("NWD_MCP_HOME") ?? "").Trim().Trim('"');
            if (configuredRoot.StartsWith("~")) return Environment.GetFolderPath(Environment.SpecialFolder.UserProfile) + configuredRoot.Substring(1);
            return configuredRoot != ""
                ? configuredRoot
                : Path.Combine(Environment.GetFolderPath(Environment.SpecialFolder.LocalApplicationData), "nwd-mcp");
        }
    }
}
