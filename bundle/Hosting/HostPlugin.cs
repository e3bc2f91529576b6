using System;
using System.Threading;
using Autodesk.Navisworks.Api.Plugins;

namespace NwdMcp
{
    /// <summary>The only kind of plug-in that Navisworks creates at start-up. Its only start-up cost is one thread.</summary>
    [Plugin("NwdMcp.Host", "NWDM", DisplayName = "nwd-mcp")]
    public sealed class HostPlugin : EventWatcherPlugin
    {
        public override void OnLoaded()
        {
            if (!UiThread.Open()) return;
            Autodesk.Navisworks.Api.Application.GuiDestroying += delegate { UiThread.Close(); };
            new Thread(RunPython) { IsBackground = true, Name = "nwd-mcp Python" }.Start();
        }

        public override void OnUnloading()
        {
            UiThread.Close();
        }

        private static void RunPython()
        {
            try
            {
                EmbeddedPython.Run(RuntimeFile.Read());
                // Python treats this thread as its main thread, and retains its thread state.
                Thread.Sleep(Timeout.Infinite);
            }
            catch (ThreadAbortException)
            {
            }
            catch (Exception error)
            {
                StartFailure.Report(error.GetBaseException().Message);
            }
        }
    }
}
