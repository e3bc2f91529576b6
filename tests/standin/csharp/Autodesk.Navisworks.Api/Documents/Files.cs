using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using Standin;

namespace Autodesk.Navisworks.Api
{
    public partial class DocumentFileException : IOException
    {
        public DocumentFileException(string message) : base(message) { }
    }

    public partial class FileSaveEventArgs : EventArgs
    {
        internal FileSaveEventArgs() { }
    }

    public partial class FileUpdateEventArgs : EventArgs
    {
        internal FileUpdateEventArgs() { }
        public bool AnyFilesUpdated { get; internal set; }
    }

    public partial class Document
    {
        private static bool openingClearsFirst, savingFails;
        private string fileName = "";

        public event EventHandler<EventArgs> FileNameChanged;
        public event EventHandler<FileSaveEventArgs> FileSaved;
        public event EventHandler<FileUpdateEventArgs> FilesUpdated;

        public string FileName { get { Runtime.CheckThread(); return fileName; } }
        public string CurrentFileName { get { return FileName; } }
        public string Title { get { return FileName == "" ? "Untitled" : Path.GetFileName(FileName); } }

        public void Clear() { ReplaceContents("", new List<Scene>(), new Dictionary<string, object>()); }
        public void AppendFile(string fileName) { FilePrompts.ReportErrors(() => AddScenes(fileName, LoadScenes(fileName))); }
        public void AppendFiles(IEnumerable<string> fileNames) { foreach (string path in fileNames) AppendFile(path); }
        public bool TryOpenFile(string fileName) { return TryFileOperation(OpenFile, fileName); }
        public bool TryAppendFile(string fileName) { return TryFileOperation(AppendFile, fileName); }
        public bool TryMergeFile(string fileName) { return TryFileOperation(MergeFile, fileName); }
        public bool TrySaveFile(string fileName) { return TryFileOperation(SaveFile, fileName); }

        public void MergeFile(string fileName)
        {
            FilePrompts.ReportErrors(
                () => AddScenes(fileName, LoadScenes(fileName).Where(scene => Loaded.State.All(loaded => loaded.Path != scene.Path)).ToList()));
        }

        /// <summary>Opens <paramref name="fileName"/>, discarding unsaved changes without a prompt.</summary>
        public void OpenFile(string fileName) { FilePrompts.ReportErrors(() => Open(fileName)); }

        private void Open(string fileName)
        {
            Runtime.CheckThread();
            if (openingClearsFirst) Clear();
            byte[] bytes = Scene.ReadBytes(fileName);
            SavedDocument saved = Scene.Open(bytes, "document") == null ? null : SavedDocument.Read(fileName, bytes);
            bool hasReferences = saved != null && !saved.IsPublished;
            Scene[] scenes = hasReferences ? saved.LoadScenes(fileName) : new[] { Scene.Load(fileName, Guid.NewGuid(), bytes) };
            ReplaceContents(fileName, scenes.ToList(), saved == null ? new Dictionary<string, object>() : saved.States);
        }

        /// <summary>Saves to <paramref name="fileName"/>. A saved NWD becomes the open document.</summary>
        public void SaveFile(string fileName)
        {
            Write(fileName);
            modified = false;
            if (fileName != this.fileName) Rename(fileName);
            if (FileSaved != null) FileSaved(this, new FileSaveEventArgs());
        }

        public bool UpdateFiles()
        {
            List<Scene> scenes = null;
            FilePrompts.ReportErrors(() => scenes = Loaded.State.Select(ReloadIfChanged).ToList());
            bool isUpdated = !scenes.SequenceEqual(Loaded.State);
            if (isUpdated)
            {
                // Only FilesUpdated is raised: the collection of models is unchanged.
                Loaded.StoredState = scenes;
                Loaded.Reindex();
                ClearHistory();
                modified = true;
            }
            if (FilesUpdated != null) FilesUpdated(this, new FileUpdateEventArgs { AnyFilesUpdated = isUpdated });
            return isUpdated;
        }

#if NW2023_OR_LATER
        public void RemoveFile(int index) { RemoveScene(index); }
#endif

        internal void RemoveScene(int index)
        {
            Loaded.Edit("Delete", scenes => scenes.RemoveAt(index));
            ClearHistory();
        }

        internal void Write(string path)
        {
            if (IsClear) throw new InvalidOperationException("An empty document cannot be saved.");
            if (savingFails)
            {
                File.WriteAllText(path, "half a file");
                throw new DocumentFileException("There is not enough space on the disk.");
            }
            var savedParts = parts.Values.Where(part => part != Loaded && part.IsSaved && part.StoredState != null);
            SavedDocument.Write(path, Loaded.State, savedParts.ToDictionary(part => part.GetType().AssemblyQualifiedName, part => part.StoredState));
        }

        /// <summary>Enables the worst cases, because the state after a failed open or save is undocumented.</summary>
        [Command("file_failures")]
        private static void ConfigureFailures(bool open_clears_first = false, bool save_stops_halfway = false)
        {
            openingClearsFirst = open_clears_first;
            savingFails = save_stops_halfway;
        }

        private static Scene ReloadIfChanged(Scene scene)
        {
            byte[] bytes = File.Exists(scene.Path) ? Scene.ReadBytes(scene.Path) : scene.Bytes;
            return bytes.SequenceEqual(scene.Bytes) ? scene : Scene.Load(scene.Path, scene.Guid, bytes);
        }

        private static List<Scene> LoadScenes(string path)
        {
            Runtime.CheckThread();
            byte[] bytes = Scene.ReadBytes(path);
            bool hasReferences = Path.GetExtension(path).ToLowerInvariant() == ".nwf";
            List<Scene> scenes = (hasReferences
                ? SavedDocument.Read(path, bytes).LoadScenes(path)
                : new[] { Scene.Load(path, Guid.Empty, bytes) }).ToList();
            foreach (Scene scene in scenes) scene.AssignGuid(Guid.NewGuid());
            return scenes;
        }

        /// <summary>Appends <paramref name="added"/>. This cannot be undone, and clears the document's file name.</summary>
        private void AddScenes(string path, List<Scene> added)
        {
            if (IsActiveTransaction) throw new InvalidOperationException("A transaction is open.");
            if (IsClear) Open(path);
            else if (added.Count > 0)
            {
                Loaded.Edit("Append", scenes => scenes.AddRange(added));
                ClearHistory();
                Rename("");
            }
        }

        private void ReplaceContents(string path, List<Scene> scenes, Dictionary<string, object> states)
        {
            if (IsActiveTransaction) throw new InvalidOperationException("A transaction is open.");
            foreach (Part part in parts.Values) part.StoredState = null;
            Loaded.StoredState = scenes;
            foreach (var state in states) GetPart(Type.GetType(state.Key, true)).StoredState = state.Value;
            ClearHistory();
            modified = false;
            foreach (Part part in parts.Values.OrderBy(candidate => candidate != Loaded).ToArray()) part.OnChanged();
            Rename(path);
        }

        private void Rename(string path)
        {
            fileName = path;
            Runtime.Raise(FileNameChanged, this);
        }

        private static bool TryFileOperation(Action<string> operation, string path)
        {
            try { operation(path); return true; }
            catch (IOException) { return false; }
        }
    }
}
