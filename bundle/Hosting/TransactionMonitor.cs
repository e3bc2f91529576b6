using System;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Reflection;
using Autodesk.Navisworks.Api;

namespace NwdMcp
{
    /// <summary>
    /// An event describes all that a transaction changed only if the transaction is a single native operation: one that no add-in
    /// opened, and that ends before the message loop runs again.
    /// </summary>
    public sealed class TransactionMonitor : IDisposable
    {
        private static readonly string ProgramDirectory = Path.GetDirectoryName(typeof(Document).Assembly.Location);
        private readonly Document document;

        public TransactionMonitor(Document document)
        {
            this.document = document;
            document.TransactionBeginning += OnBeginning;
        }

        /// <summary>Valid when the transaction ends.</summary>
        public bool IsSingleOperation { get; private set; }

        public void Dispose() { document.TransactionBeginning -= OnBeginning; }

        private void OnBeginning(object sender, EventArgs arguments)
        {
            IsSingleOperation = !new StackTrace(false).GetFrames().Select(frame => frame.GetMethod()).Any(IsAddInCode);
            UiThread.Post(() => IsSingleOperation = false);
        }

        private static bool IsAddInCode(MethodBase method)
        {
            if (method == null || method.DeclaringType == null) return false;
            if (method.DeclaringType == typeof(Transaction)) return true;
            Assembly assembly = method.DeclaringType.Assembly;
            if (assembly.IsDynamic || assembly.GlobalAssemblyCache || assembly == typeof(object).Assembly) return false;
            if (assembly == typeof(TransactionMonitor).Assembly || assembly.GetName().Name == "Python.Runtime") return false;
            return assembly.Location == ""
                || !string.Equals(Path.GetDirectoryName(assembly.Location), ProgramDirectory, StringComparison.OrdinalIgnoreCase);
        }
    }
}
