using System;
using Standin;

namespace Autodesk.Navisworks.Api
{
    public partial class ProgressEventArgs : EventArgs
    {
        internal ProgressEventArgs() { }

        public bool Handled { get; set; }
    }

    public partial class ProgressBeginningEventArgs : ProgressEventArgs
    {
        internal ProgressBeginningEventArgs() { }
    }

    public partial class ProgressEndedEventArgs : EventArgs
    {
        internal ProgressEndedEventArgs() { }
    }

    public sealed partial class Application
    {
        public static event EventHandler<ProgressBeginningEventArgs> ProgressBeginning;
        public static event EventHandler<ProgressEndedEventArgs> ProgressEnded;

        /// <summary>Starts or ends a long user operation, during which messages are pumped and no dialog is open.</summary>
        [Command("progress")]
        private static void ShowProgress(bool running)
        {
            if (running && ProgressBeginning != null) ProgressBeginning(null, new ProgressBeginningEventArgs());
            if (!running && ProgressEnded != null) ProgressEnded(null, new ProgressEndedEventArgs());
        }
    }
}
