using System;
using System.IO;
using System.Runtime.Serialization;
using System.Runtime.Serialization.Json;

namespace NwdMcp
{
    /// <summary>Contents/runtime.json, which nwd_installer.python_runtime writes.</summary>
    [DataContract]
    public sealed class RuntimeFile
    {
        [DataMember(Name = "format")] public int Format { get; set; }
        [DataMember(Name = "library")] public string Library { get; set; }
        [DataMember(Name = "home")] public string Home { get; set; }
        [DataMember(Name = "executable")] public string Executable { get; set; }
        [DataMember(Name = "standard_library")] public string StandardLibrary { get; set; }
        [DataMember(Name = "pythonnet")] public string Pythonnet { get; set; }
        [DataMember(Name = "paths")] public string[] Paths { get; set; }

        internal static RuntimeFile Read()
        {
            string contentsDirectory = Path.GetDirectoryName(Path.GetDirectoryName(typeof(RuntimeFile).Assembly.Location));
            RuntimeFile file;
            try
            {
                var bytes = new MemoryStream(File.ReadAllBytes(Path.Combine(contentsDirectory, "runtime.json")));
                file = (RuntimeFile)new DataContractJsonSerializer(typeof(RuntimeFile)).ReadObject(bytes);
            }
            catch (Exception error)
            {
                throw new InvalidDataException("runtime.json cannot be read. " + error.Message);
            }
            if (file.Format != 1)
                throw new InvalidDataException("runtime.json was written by another version of nwd-mcp: its format is " + file.Format + ", not 1.");
            RequirePath(File.Exists(file.Library), "Python's library", file.Library);
            RequirePath(File.Exists(file.Pythonnet), "pythonnet", file.Pythonnet);
            // A Python that cannot find these terminates the process.
            RequirePath(Directory.Exists(file.Home), "Python's home", file.Home);
            bool isZipped = File.Exists(file.StandardLibrary);
            RequirePath(isZipped || File.Exists(file.StandardLibrary + "/encodings/__init__.py"), "Python's standard library", file.StandardLibrary);
            return file;
        }

        private static void RequirePath(bool exists, string description, string path)
        {
            if (!exists) throw new FileNotFoundException(description + " is missing: " + path);
        }
    }
}
