using System;
using System.IO;
using System.Runtime.Serialization.Formatters.Binary;
using Autodesk.Navisworks.Api;

namespace Standin
{
    internal abstract class Part
    {
        public Document Document;

        /// <summary>Null represents the empty state.</summary>
        public object StoredState;

        /// <summary>Whether the state is saved in NWF and NWD files, and marks the document as modified.</summary>
        public virtual bool IsSaved { get { return true; } }
        public virtual bool IsUndoable { get { return true; } }

        /// <summary>Raises events and invalidates handles after an edit, an undo, a redo, an open or a clear.</summary>
        public virtual void OnChanged() { }
    }

    /// <summary>
    /// A piece of the document's state, created on first use by <c>document.GetPart&lt;T&gt;()</c>. Undo, redo,
    /// rollback, save and open all work by swapping whole states, so a state is [Serializable], is never
    /// changed in place, and names items by <see cref="NodeRef"/>.
    /// </summary>
    internal abstract class Part<TState> : Part where TState : class, new()
    {
        private readonly TState empty = new TState();

        public TState State
        {
            get { Runtime.CheckThread(); return (TState)StoredState ?? empty; }
        }

        /// <summary>
        /// Replaces the state with <paramref name="next"/>, as one undo step named <paramref name="label"/> unless a transaction
        /// is open.
        /// </summary>
        public void Set(string label, TState next) { Document.Change(label, this, next); }

        public void Edit(string label, Action<TState> change)
        {
            Set(label, Costs.RunIndivisible(() =>
            {
                TState next = Copy(State);
                change(next);
                return next;
            }));
        }

        /// <summary>
        /// Deep-copies <paramref name="state"/> by serialization, which is slow. Override it for a state that grows large.
        /// </summary>
        protected virtual TState Copy(TState state)
        {
            var stream = new MemoryStream();
            new BinaryFormatter().Serialize(stream, state);
            stream.Position = 0;
            return (TState)new BinaryFormatter().Deserialize(stream);
        }
    }
}
