using System;
using Standin;

namespace Autodesk.Navisworks.Api
{
    [Serializable]
    public partial class NativeHandle : IDisposable
    {
        [NonSerialized] private bool disposed;

        /// <summary>Set on a weak handle to a native object. It returns false once that object is replaced.</summary>
        [NonSerialized] internal Func<bool> IsTargetAlive = null;
        [NonSerialized] internal bool ReadOnly;

        internal NativeHandle() { Runtime.CheckThread(); }

        internal virtual bool IsAlive { get { return IsTargetAlive == null || IsTargetAlive(); } }

        public bool IsDisposed { get { return disposed || !IsAlive; } }
        public virtual bool IsReadOnly { get { return ReadOnly; } }

        public void Dispose() { disposed = true; }

        /// <summary>
        /// Throws if called off the UI thread or on a disposed handle. Every public member starts with this or
        /// <see cref="CheckAndGet"/>.
        /// </summary>
        internal void Check()
        {
            Runtime.CheckThread();
            if (disposed) throw new ObjectDisposedException(GetType().Name, "Object has been Disposed");
            if (!IsAlive) throw new ObjectDisposedException(GetType().Name, "Object has been Disposed (WeakRef)");
        }

        internal T CheckAndGet<T>(T value) { Check(); return value; }

        internal void CheckWritable()
        {
            Check();
            if (IsReadOnly) throw new NotSupportedException("Object is Read-Only");
        }

        public override bool Equals(object obj) { return ReferenceEquals(this, obj); }
        public override int GetHashCode() { return base.GetHashCode(); }

        public static bool operator ==(NativeHandle objA, NativeHandle objB)
        {
            return (object)objA == null ? (object)objB == null : objA.Equals(objB);
        }

        public static bool operator !=(NativeHandle objA, NativeHandle objB) { return !(objA == objB); }
    }
}
