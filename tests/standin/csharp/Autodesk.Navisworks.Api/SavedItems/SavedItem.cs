using System;
using System.Collections;
using System.Collections.Generic;
using System.Linq;
using Standin;

namespace Autodesk.Navisworks.Api
{
    /// <summary>
    /// Has one of three roles: a detached item, which is writable; an item stored in a document, which is immutable and never
    /// exposed; or a read-only handle to a stored item, which shows the item as it was when the handle was created, and becomes
    /// invalid when the item is removed or replaced.
    /// </summary>
    [Serializable]
    public partial class SavedItem : NativeHandle
    {
        /// <summary>It is unknown whether the real CreateCopy preserves Guids.</summary>
        internal static bool CopiesKeepGuids = true;
        internal static long HandleCount;
        internal static readonly HashSet<Guid> RegisteredGuids = new HashSet<Guid>();

        internal string Name = "";
        internal Guid Id;
        /// <summary>
        /// The target of selection sources and references. It survives saving and replacement, and the API never exposes it.
        /// </summary>
        internal Guid NativeId;
        internal CommentCollection StoredComments;

        /// <summary>The identity of the native object: an edit preserves it, and a copy has a new one.</summary>
        internal object Token = new object();

        [NonSerialized] internal GroupItem Owner;
        [NonSerialized] internal ISavedTree Tree;
        [NonSerialized] internal int Index, Generation;

        internal SavedItem() { }

        [System.Runtime.Serialization.OnDeserialized]
        private void RegisterGuid(System.Runtime.Serialization.StreamingContext context) { RegisteredGuids.Add(Id); }

        internal override bool IsAlive
        {
            get { return Tree != null ? Tree.FindStored(this) != null : (object)Owner == null || !Owner.IsDisposed; }
        }

        public string DisplayName { get { return CheckAndGet(Name); } set { CheckWritable(); Name = value; } }
        public Guid Guid { get { return CheckAndGet(Id); } set { CheckWritable(); Id = value; } }
        public bool IsGroup { get { return CheckAndGet(this is GroupItem); } }
        public GroupItem Parent { get { return CheckAndGet(Owner); } }

        public CommentCollection Comments
        {
            get
            {
                Check();
                if (IsReadOnly) return new CommentCollection(StoredComments ?? new CommentCollection()) { ReadOnly = true };
                return StoredComments ?? (StoredComments = new CommentCollection());
            }
        }

        public SavedItem CreateCopy() { return CheckAndGet(this).Copy(CopiesKeepGuids); }

        public SavedItem CreateUniqueCopy()
        {
            SavedItem copy = CreateCopy();
            foreach (SavedItem member in copy.DescendantsAndSelf()) member.Id = Guid.NewGuid();
            return copy;
        }

        public override bool Equals(object obj) { return obj is SavedItem && ((SavedItem)obj).Token == Token; }
        public override int GetHashCode() { return Token.GetHashCode(); }

        /// <summary>Replaces every mutable member with a copy. It is called on each clone, including handles.</summary>
        internal virtual void CloneMutableMembers() { }

        /// <summary>Returns a writable clone with the same token. A group shares its list of children.</summary>
        internal SavedItem Clone()
        {
            var clone = (SavedItem)MemberwiseClone();
            clone.ReadOnly = false;
            clone.Owner = null;
            clone.Tree = null;
            if ((object)StoredComments != null) clone.StoredComments = new CommentCollection(StoredComments);
            clone.CloneMutableMembers();
            return clone;
        }

        /// <summary>Returns a detached deep copy, with empty Guids unless <paramref name="keepGuids"/> is set.</summary>
        internal virtual SavedItem Copy(bool keepGuids)
        {
            SavedItem copy = Clone();
            copy.Token = new object();
            if (!keepGuids) copy.Id = Guid.Empty;
            return copy;
        }

        internal SavedItem CreateHandle(ISavedTree tree, GroupItem owner, int index)
        {
            HandleCount++;
            SavedItem handle = Clone();
            handle.ReadOnly = true;
            handle.Tree = tree;
            handle.Owner = owner;
            handle.Index = index;
            handle.Generation = tree.Generation;
            return handle;
        }

        internal virtual IEnumerable<SavedItem> DescendantsAndSelf() { yield return this; }
    }

    [Serializable]
    public partial class GroupItem : SavedItem
    {
        internal List<SavedItem> Members = new List<SavedItem>();

        internal GroupItem() { }

        public SavedItemCollection Children { get { return new SavedItemCollection(CheckAndGet(this)); } }

        public GroupItem CreateCopyWithoutChildren()
        {
            var copy = (GroupItem)CheckAndGet(this).CopyShallow(CopiesKeepGuids);
            copy.Members = new List<SavedItem>();
            return copy;
        }

        /// <summary>Returns whether this kind of group may contain <paramref name="item"/>.</summary>
        internal virtual bool Accepts(SavedItem item) { return true; }

        internal override SavedItem Copy(bool keepGuids)
        {
            var copy = (GroupItem)CopyShallow(keepGuids);
            copy.Members = Members.Select(member => member.Copy(keepGuids)).ToList();
            foreach (SavedItem member in copy.Members) member.Owner = copy;
            return copy;
        }

        internal override IEnumerable<SavedItem> DescendantsAndSelf()
        {
            return new SavedItem[] { this }.Concat(Members.SelectMany(member => member.DescendantsAndSelf()));
        }

        private SavedItem CopyShallow(bool keepGuids) { return base.Copy(keepGuids); }
    }

    [Serializable]
    public partial class FolderItem : GroupItem
    {
        public FolderItem() { }
    }

    /// <summary>Owns its items: one that is added must have no owner, and one that is removed is disposed.</summary>
    public partial class SavedItemCollection : IEnumerable<SavedItem>
    {
        private readonly GroupItem group;

        internal SavedItemCollection(GroupItem group) { this.group = group; }

        private List<SavedItem> Members { get { return group.CheckAndGet(group.Members); } }

        public int Count { get { return Members.Count; } }
        public bool IsReadOnly { get { return group.IsReadOnly; } }

        public SavedItem this[int index]
        {
            get { return group.Tree == null ? Members[index] : Members[index].CreateHandle(group.Tree, group, index); }
            set { RemoveAt(index); Insert(index, value); }
        }

        public bool CanAdd(SavedItem item) { return (object)item.Parent == null && !item.IsReadOnly && group.Accepts(item); }
        public void Add(SavedItem item) { Insert(Count, item); }
        public void AddRange(IEnumerable<SavedItem> from) { foreach (SavedItem member in from.ToList()) Add(member); }
        public void Clear() { while (Count > 0) RemoveAt(Count - 1); }
        public bool Contains(SavedItem item) { return IndexOf(item) >= 0; }
        public int IndexOf(SavedItem item) { return Members.IndexOf(item.CheckAndGet(item)); }
        public int IndexOfGuid(Guid value) { return Members.FindIndex(member => member.Id == value); }
        public int IndexOfDisplayName(string displayName) { return Members.FindIndex(member => member.Name == displayName); }

        public void Insert(int index, SavedItem item)
        {
            group.CheckWritable();
            if (!CanAdd(item)) throw new ArgumentException("The item belongs to another collection, or does not fit this one.");
            Members.Insert(index, item);
            item.Owner = group;
        }

        public bool Remove(SavedItem item)
        {
            int index = IndexOf(item);
            if (index >= 0) RemoveAt(index);
            return index >= 0;
        }

        public void RemoveAt(int index)
        {
            group.CheckWritable();
            Members[index].Dispose();
            Members.RemoveAt(index);
        }

        public IEnumerator<SavedItem> GetEnumerator()
        {
            for (int index = 0; index < Count; index++) yield return this[index];
        }

        IEnumerator IEnumerable.GetEnumerator() { return GetEnumerator(); }
    }

    [Serializable]
    public partial class SavedItemReference : NativeHandle
    {
        private readonly string part, item;

        public SavedItemReference() { }
        public SavedItemReference(string documentPartId, string savedItemId) { part = documentPartId; item = savedItemId; }

        public string DocumentPartId { get { return CheckAndGet(part); } }
        public string SavedItemId { get { return CheckAndGet(item); } }
        public bool IsNull { get { return SavedItemId == null; } }
    }

    public partial class SavedItemChangedEventArgs : EventArgs
    {
        internal SavedItemChangedEventArgs() { }
    }
}
