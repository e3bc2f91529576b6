using System;
using System.Collections.Generic;
using System.IO;
using Autodesk.Navisworks.Api;
using Standin;

namespace Autodesk.Navisworks.Api
{
    public enum FileResolutionResponse { OK, Cancel, Ignore, IgnoreAll }

    public partial class FileResolutionEventArgs : EventArgs
    {
        internal FileResolutionEventArgs() { }

        public string FileReference { get; internal set; }
    }

    public partial class FileResolvingEventArgs : FileResolutionEventArgs
    {
        internal FileResolvingEventArgs() { }
    }

    public partial class FileResolvedEventArgs : FileResolutionEventArgs
    {
        internal FileResolvedEventArgs() { }
    }

    public partial class FileInteractiveResolvingEventArgs : FileResolutionEventArgs
    {
        internal FileInteractiveResolvingEventArgs() { }

        public string DisplayString { get { return FileReference; } }
        public bool Handled { get; set; }
        public FileResolutionResponse Response { get; set; }
    }

    public partial class ProgressErrorReportingEventArgs : ProgressEventArgs
    {
        internal ProgressErrorReportingEventArgs() { }

        public bool Canceled { get; set; }
        public string Message { get; set; }
    }

    public sealed partial class Application
    {
        public static event EventHandler<FileResolvingEventArgs> FileResolving;
        public static event EventHandler<FileResolvedEventArgs> FileResolved;
        public static event EventHandler<FileInteractiveResolvingEventArgs> FileInteractiveResolving;
        public static event EventHandler<ProgressErrorReportingEventArgs> ProgressErrorReporting;

        internal static void Raise(FileResolvingEventArgs arguments) { if (FileResolving != null) FileResolving(null, arguments); }
        internal static void Raise(FileResolvedEventArgs arguments) { if (FileResolved != null) FileResolved(null, arguments); }
        internal static void Raise(FileInteractiveResolvingEventArgs arguments)
        {
            if (FileInteractiveResolving != null) FileInteractiveResolving(null, arguments);
        }
        internal static void Raise(ProgressErrorReportingEventArgs arguments)
        {
            if (ProgressErrorReporting != null) ProgressErrorReporting(null, arguments);
        }
    }
}

namespace Standin
{
    /// <summary>The dialogs that open inside a call that loads a file.</summary>
    internal static class FilePrompts
    {
        public static readonly HashSet<string> LockedPaths = new HashSet<string>();
        private static bool readerShowsDialog;

        private sealed class LoadCanceledException : DocumentFileException
        {
            public LoadCanceledException() : base("The operation was canceled.") { }
        }

        /// <summary>Shows a message box for a file that cannot be read. The exception comes after it is closed.</summary>
        public static void ReportErrors(Action load)
        {
            try { load(); }
            catch (LoadCanceledException) { throw new DocumentFileException("The operation was canceled."); }
            catch (DocumentFileException error)
            {
                var arguments = new ProgressErrorReportingEventArgs { Message = error.Message };
                Application.Raise(arguments);
                if (!arguments.Handled || readerShowsDialog) Prompts.Show(Application.Title, error.Message, new[] { "OK" });
                throw;
            }
        }

        /// <summary>Returns <paramref name="path"/> if it exists, or null if the reference is to be left out.</summary>
        public static string Resolve(string path)
        {
            Application.Raise(new FileResolvingEventArgs { FileReference = path });
            if (File.Exists(path))
            {
                Application.Raise(new FileResolvedEventArgs { FileReference = path });
                return path;
            }
            var arguments = new FileInteractiveResolvingEventArgs { FileReference = path };
#if NW2027
            // The WPF resolver opens before the event, and has no Win32 buttons.
            Prompts.Show("Resolve", "", new string[0]);
#endif
            Application.Raise(arguments);
            bool isIgnored = arguments.Handled
                ? arguments.Response >= FileResolutionResponse.Ignore
                : Prompts.Show("Resolve", "Can't resolve external reference to " + path, new[] { "Ignore", "Cancel" }) == "Ignore";
            if (!isIgnored) throw new LoadCanceledException();
            return null;
        }

        /// <summary>
        /// Configures file errors. With <paramref name="reader_shows_dialog"/>, the message box opens even if
        /// ProgressErrorReporting was handled.
        /// </summary>
        [Command("file_prompts")]
        private static void Configure(bool reader_shows_dialog = false, string[] locked_paths = null)
        {
            readerShowsDialog = reader_shows_dialog;
            LockedPaths.Clear();
            LockedPaths.UnionWith(locked_paths ?? new string[0]);
        }
    }
}
