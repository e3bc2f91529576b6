using System;
using System.Collections.Generic;
using System.Linq;
using Standin;

namespace Autodesk.Navisworks.Api
{
    /// <summary>There is no abort: a transaction that is disposed without a commit stays open, which is the worst case.</summary>
    public sealed partial class Transaction : IDisposable
    {
        // The real constructor is mixed-mode code, which is never inlined.
        [System.Runtime.CompilerServices.MethodImpl(System.Runtime.CompilerServices.MethodImplOptions.NoInlining)]
        public Transaction(Document document, string displayName)
        {
            Document = document;
            DisplayName = displayName;
            document.Begin(displayName);
        }

        public Document Document { get; private set; }
        public string DisplayName { get; private set; }
        public bool IsCommitted { get; private set; }
        public bool IsDisposed { get; private set; }

        public void Dispose() { IsDisposed = true; }

        public void Commit()
        {
            if (IsCommitted || IsDisposed) throw new InvalidOperationException("The transaction has ended.");
            IsCommitted = true;
            Document.End();
        }
    }

    public partial class Document
    {
        private sealed class Step
        {
            public string PeekLabel;
            public readonly Dictionary<Part, object> States = new Dictionary<Part, object>();
        }

        private readonly Stack<Step> undoSteps = new Stack<Step>(), redoSteps = new Stack<Step>();
        private Step openStep;
        private int nestingDepth, undoDisabledCount;
        private bool modified;

        public event EventHandler<EventArgs> TransactionBeginning;
        public event EventHandler<EventArgs> TransactionEnded;

        public bool IsModified { get { Runtime.CheckThread(); return modified; } }
        public bool IsActiveTransaction { get { Runtime.CheckThread(); return nestingDepth > 0; } }
        public bool IsUndoDisabled { get { Runtime.CheckThread(); return undoDisabledCount > 0; } }
        public string NextUndo { get { return PeekLabel(undoSteps); } }
        public string NextRedo { get { return PeekLabel(redoSteps); } }

        public Transaction BeginTransaction(string displayName) { return new Transaction(this, displayName); }
        public void StartDisableUndo() { Runtime.CheckThread(); undoDisabledCount++; }
        public void EndDisableUndo() { Runtime.CheckThread(); undoDisabledCount--; }
        public bool TryUndo() { return SwapStates(undoSteps, redoSteps); }
        public bool TryRedo() { return SwapStates(redoSteps, undoSteps); }
        public bool TryRollback() { return SwapStates(undoSteps, new Stack<Step>()); }
        public void Undo() { RequireSuccess(TryUndo()); }
        public void Redo() { RequireSuccess(TryRedo()); }

        /// <summary>Reverts the last completed step, regardless of its origin.</summary>
        public void Rollback() { RequireSuccess(TryRollback()); }

        internal void Begin(string label)
        {
            if (!IsActiveTransaction)
            {
                Runtime.Raise(TransactionBeginning, this);
                openStep = new Step { PeekLabel = label };
            }
            nestingDepth++;
        }

        /// <summary>Ends one nesting level. A transaction that changed nothing adds no undo step.</summary>
        internal void End()
        {
            Runtime.CheckThread();
            if (--nestingDepth > 0) return;
            if (openStep.States.Count > 0)
            {
                undoSteps.Push(openStep);
                redoSteps.Clear();
            }
            Runtime.Raise(TransactionEnded, this);
        }

        internal void Change(string label, Part part, object next)
        {
            Begin(label);
            try
            {
                if (part.IsUndoable && !IsUndoDisabled && !openStep.States.ContainsKey(part)) openStep.States[part] = part.StoredState;
                part.StoredState = next;
                modified |= part.IsSaved;
                part.OnChanged();
            }
            finally
            {
                End();
            }
        }

        /// <summary>
        /// Returns whether the open transaction has saved the earlier state of <paramref name="part"/>, so that the current state
        /// is unshared.
        /// </summary>
        internal bool HasPrivateCopy(Part part) { return IsActiveTransaction && openStep.States.ContainsKey(part); }

        internal void ClearHistory()
        {
            undoSteps.Clear();
            redoSteps.Clear();
        }

        // Undo and redo raise no transaction event here: Navisworks is not documented to raise any.
        private bool SwapStates(Stack<Step> from, Stack<Step> to)
        {
            if (IsActiveTransaction || from.Count == 0) return false;
            Step step = from.Pop();
            Part[] changedParts = step.States.Keys.OrderBy(part => part != Loaded).ToArray();
            foreach (Part part in changedParts)
            {
                object storedState = part.StoredState;
                part.StoredState = step.States[part];
                step.States[part] = storedState;
                modified |= part.IsSaved;
            }
            to.Push(step);
            foreach (Part part in changedParts) part.OnChanged();
            return true;
        }

        private static string PeekLabel(Stack<Step> steps)
        {
            Runtime.CheckThread();
            return steps.Count > 0 ? steps.Peek().PeekLabel : null;
        }

        private static void RequireSuccess(bool succeeded)
        {
            if (!succeeded) throw new InvalidOperationException("A transaction is open, or there is no such step.");
        }
    }
}
