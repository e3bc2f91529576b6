using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Runtime.Serialization;
using System.Runtime.Serialization.Formatters.Binary;
using System.Text;
using Autodesk.Navisworks.Api;

namespace Standin
{
    /// <summary>The stand-in's NWF, which refers to its files, and its NWD, which holds them.</summary>
    [Serializable]
    internal sealed partial class SavedDocument
    {
        [Serializable]
        internal sealed class Entry
        {
            public string Path, RelativePath;
            public Guid Guid;
            public byte[] Bytes;
        }

        public bool IsPublished;
        public Entry[] Entries;
        /// <summary>Keyed by the type name of each part.</summary>
        public Dictionary<string, object> States;

        public static void Write(string path, IEnumerable<Scene> scenes, Dictionary<string, object> states)
        {
            string extension = Path.GetExtension(path).ToLowerInvariant();
            if (extension != ".nwf" && extension != ".nwd") throw new DocumentFileException("Only NWF and NWD files can be saved.");
            var saved = new SavedDocument { IsPublished = extension == ".nwd", States = states };
            saved.Entries = scenes.Select(scene => new Entry
            {
                Path = scene.Path, Guid = scene.Guid, Bytes = saved.IsPublished ? scene.Bytes : null,
                RelativePath = Uri.UnescapeDataString(new Uri(path).MakeRelativeUri(new Uri(scene.Path)).ToString()),
            }).ToArray();
            var stream = new MemoryStream();
            new BinaryWriter(stream).Write(Encoding.ASCII.GetBytes("stand-in document\n"));
            new BinaryFormatter().Serialize(stream, saved);
            try { File.WriteAllBytes(path, stream.ToArray()); }
            catch (SystemException error) { throw new DocumentFileException("The file cannot be saved: " + error.Message); }
        }

        public static SavedDocument Read(string path, byte[] bytes)
        {
            BinaryReader reader = Scene.Open(bytes, "document");
            try
            {
                if (reader != null) return (SavedDocument)new BinaryFormatter().Deserialize(reader.BaseStream);
            }
            catch (Exception error)
            {
                if (!(error is SerializationException || error is EndOfStreamException)) throw;
            }
            throw new DocumentFileException("The contents are corrupt: " + path);
        }

        public Scene[] LoadScenes(string documentPath)
        {
            var scenes = new List<Scene>();
            foreach (Entry entry in Entries)
            {
                string resolvedPath = Path.GetFullPath(Path.Combine(Path.GetDirectoryName(documentPath), entry.RelativePath));
                string path = !IsPublished && File.Exists(resolvedPath) ? resolvedPath : entry.Path;
                if (!IsPublished) path = FilePrompts.Resolve(path);
                if (path != null) scenes.Add(Scene.Load(path, entry.Guid, entry.Bytes ?? Scene.ReadBytes(path)));
            }
            return scenes.ToArray();
        }
    }
}
