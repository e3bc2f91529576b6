using System;
using System.Collections.Generic;
using System.Collections.ObjectModel;
using System.Linq;
using Autodesk.Navisworks.Api;

namespace Standin
{
    internal interface ISavedTree
    {
        /// <summary>Returns the stored item of <paramref name="handle"/>, or null if it was removed or replaced.</summary>
        SavedItem FindStored(SavedItem handle);

        /// <summary>Handles from an earlier generation are invalid.</summary>
        int Generation { get; }
    }

    /// <summary>
    /// A document part's tree of saved items. Its methods take handles, and a null parent is the root. An edit
    /// copies the path to the item and shares the rest, so an undo step is cheap.
    /// </summary>
    internal abstract class SavedTree<TRoot> : Part<TRoot>, ISavedTree where TRoot : GroupItem, new()
    {
        public event EventHandler<SavedItemChangedEventArgs> Changed;

        public abstract string Id { get; }
        public int Generation { get; set; }
        public TRoot Root { get { return (TRoot)State.CreateHandle(this, null, 0); } }

        public override void OnChanged()
        {
            if (Changed != null) Changed(Document, new SavedItemChangedEventArgs());
        }

        /// <summary>Returns whether <paramref name="item"/> may be stored in this tree, at any depth.</summary>
        protected abstract bool Accepts(SavedItem item);

        public SavedItem FindStored(SavedItem handle)
        {
            if (handle.Generation != Generation) return null;
            if ((object)handle.Owner == null) return State;
            var parent = (GroupItem)FindStored(handle.Owner);
            if ((object)parent == null) return null;
            if (handle.Index < 0 || handle.Index >= parent.Members.Count || parent.Members[handle.Index].Token != handle.Token)
                handle.Index = parent.Members.IndexOf(handle);
            return handle.Index < 0 ? null : parent.Members[handle.Index];
        }

        public void Add(GroupItem parent, SavedItem item) { Insert(parent, RequireGroup(parent).Members.Count, item); }

        public void Insert(GroupItem parent, int index, SavedItem item)
        {
            SavedItem stored = CreateStoredCopy(parent, item, null);
            EditMembers("Add", parent, members => members.Insert(index, stored));
        }

        /// <summary>
        /// Replaces the child of <paramref name="parent"/> at <paramref name="index"/>, which invalidates handles to it and to
        /// its descendants.
        /// </summary>
        public void Replace(GroupItem parent, int index, SavedItem item, string label = "Replace")
        {
            SavedItem stored = CreateStoredCopy(parent, item, RequireGroup(parent).Members[index]);
            EditMembers(label, parent, members => members[index] = stored);
        }

        public void RemoveAt(GroupItem parent, int index) { EditMembers("Delete", parent, members => members.RemoveAt(index)); }

        public bool Remove(GroupItem parent, SavedItem item)
        {
            int index = RequireGroup(parent).Members.IndexOf(item.CheckAndGet(item));
            if (index >= 0) RemoveAt(parent, index);
            return index >= 0;
        }

        /// <summary>
        /// Moves an item. <paramref name="newIndex"/> counts the children of <paramref name="newParent"/> without the item.
        /// </summary>
        public void Move(GroupItem oldParent, int oldIndex, GroupItem newParent, int newIndex)
        {
            SavedItem moved = RequireGroup(oldParent).Members[oldIndex];
            GroupItem target = RequireGroup(newParent);
            int maxIndex = target.Members.Count - (target.Members.Contains(moved) ? 1 : 0);
            if (newIndex < 0 || newIndex > maxIndex) throw new ArgumentOutOfRangeException("newIndex");
            if (!target.Accepts(moved) || moved.DescendantsAndSelf().Contains(target))
                throw new ArgumentException("newParent cannot contain the item '" + moved.Name + "'.");
            Document.Begin("Move");
            try
            {
                RemoveAt(oldParent, oldIndex);
                EditMembers("Move", newParent, members => members.Insert(newIndex, moved));
            }
            finally
            {
                Document.End();
            }
        }

        /// <summary>Changes a writable clone of the item, but not its children. Its handles remain valid.</summary>
        public void EditItem<T>(string label, T handle, Action<T> change) where T : SavedItem
        {
            var next = (T)RequireStored(handle).Clone();
            change(next);
            Store(label, handle, next);
        }

        public void Rename(SavedItem item, string name) { EditItem("Rename", item, next => next.Name = name); }

        public void SetComments(SavedItem item, IEnumerable<Comment> comments)
        {
            EditItem("Edit Comments", item, next => next.Comments.CopyFrom(comments));
        }

        public SavedItem ResolveGuid(Guid value) { return value == Guid.Empty ? null : FindFirst(item => item.Id == value); }
        public SavedItem ResolveNativeId(Guid value) { return value == Guid.Empty ? null : FindFirst(item => item.NativeId == value); }

        public SavedItem FindFirst(Predicate<SavedItem> matches)
        {
            var path = new List<int>();
            return FindPath(State, matches, path) ? ResolveIndexPath(path) : null;
        }

        public Collection<int> CreateIndexPath(SavedItem item)
        {
            RequireStored(item);
            var path = new Collection<int>();
            for (; (object)item.Owner != null; item = item.Owner) path.Insert(0, item.Index);
            return path;
        }

        public SavedItem ResolveIndexPath(IEnumerable<int> path)
        {
            SavedItem item = Root;
            foreach (int index in path)
            {
                var group = item as GroupItem;
                if ((object)group == null || index < 0 || index >= group.Members.Count) return null;
                item = group.Children[index];
            }
            return item;
        }

        public SavedItemReference CreateReference(SavedItem item) { return new SavedItemReference(Id, RequireStored(item).NativeId.ToString()); }

        public SavedItem ResolveReference(SavedItemReference reference)
        {
            return reference.IsNull || reference.DocumentPartId != Id ? null : ResolveNativeId(new Guid(reference.SavedItemId));
        }

        public SavedItem RequireStored(SavedItem handle)
        {
            if (handle.CheckAndGet(handle).Tree != this) throw new ArgumentException("The item is not in this part of the document.");
            return FindStored(handle);
        }

        public void EditMembers(string label, GroupItem parent, Action<List<SavedItem>> change)
        {
            EditItem(label, parent ?? Root, next => change(next.Members = next.Members.ToList()));
        }

        private GroupItem RequireGroup(GroupItem parent) { return (GroupItem)RequireStored(parent ?? Root); }

        private void Store(string label, SavedItem handle, SavedItem next)
        {
            if ((object)handle.Owner == null) Set(label, (TRoot)next);
            else EditMembers(label, handle.Owner, members => members[handle.Index] = next);
        }

        /// <summary>
        /// Returns the copy of <paramref name="item"/> to store. An item without a Guid gets none, and a duplicate Guid is
        /// rejected.
        /// </summary>
        private SavedItem CreateStoredCopy(GroupItem parent, SavedItem item, SavedItem replaced)
        {
            SavedItem copy = item.CheckAndGet(item).Copy(true);
            if (!RequireGroup(parent).Accepts(copy) || !copy.DescendantsAndSelf().All(Accepts))
                throw new ArgumentException("parent cannot contain the item '" + copy.Name + "'.");
            var guids = new HashSet<Guid>();
            bool hasDuplicateGuid = false;
            foreach (SavedItem member in copy.DescendantsAndSelf())
            {
                member.Owner = null;
                if (ReferenceEquals(member, copy) || copy is FolderItem) member.NativeId = Guid.NewGuid();
                hasDuplicateGuid |= member.Id != Guid.Empty && !guids.Add(member.Id);
            }
            if ((object)replaced != null) copy.NativeId = replaced.NativeId;
            // Only a Guid that was stored before, outside the replaced item, costs a scan of the tree.
            if ((object)replaced != null) guids.ExceptWith(replaced.DescendantsAndSelf().Select(member => member.Id));
            guids.RemoveWhere(SavedItem.RegisteredGuids.Add);
            if (hasDuplicateGuid || guids.Count > 0 && ContainsAnyGuid(State, guids, replaced))
                throw new ArgumentException("The tree has an item with that Guid.");
            return copy;
        }

        private static bool ContainsAnyGuid(GroupItem group, HashSet<Guid> guids, SavedItem except)
        {
            foreach (SavedItem member in group.Members)
            {
                if (ReferenceEquals(member, except)) continue;
                if (guids.Contains(member.Id) || member is GroupItem && ContainsAnyGuid((GroupItem)member, guids, except)) return true;
            }
            return false;
        }

        private static bool FindPath(GroupItem group, Predicate<SavedItem> matches, List<int> path)
        {
            for (int index = 0; index < group.Members.Count; index++)
            {
                SavedItem member = group.Members[index];
                if (!matches(member) && !(member is GroupItem && FindPath((GroupItem)member, matches, path))) continue;
                path.Insert(0, index);
                return true;
            }
            return false;
        }
    }
}
