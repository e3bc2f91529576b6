using System;
using System.Collections;
using System.Collections.Generic;
using System.Linq;
using Standin;

namespace Autodesk.Navisworks.Api
{
    /// <summary>Explicit items, selection sources, or everything: whatever the document holds at the time.</summary>
    [Serializable]
    public partial class Selection : NativeHandle
    {
        private NodeRef[] references = new NodeRef[0];
        internal bool IsAll;
        /// <summary>Replaces the references while its files stay loaded, which keeps a large scope cheap.</summary>
        [NonSerialized] private List<Node> copiedNodes;
        private readonly SelectionSourceCollection sources = new SelectionSourceCollection();

        public Selection() { }
        public Selection(ModelItemCollection from) { CopyFrom(from); }
        public Selection(Selection from) { CopyFrom(from); }
        public Selection(SelectionSourceCollection from) { CopyFrom(from); }

        private NodeRef[] ExplicitReferences { get { return references ?? (references = copiedNodes.Select(node => node.Ref).ToArray()); } }

        [System.Runtime.Serialization.OnSerializing]
        private void StoreReferences(System.Runtime.Serialization.StreamingContext context) { references = ExplicitReferences; }

        public bool HasExplicitSelection { get { return CheckAndGet(IsAll || ExplicitReferences.Length > 0); } }
        public bool HasSelectionSources { get { return SelectionSources.Count > 0; } }
        public bool IsClear { get { return !HasExplicitSelection && !HasSelectionSources; } }
        public ModelItemCollection ExplicitSelection { get { return ModelItemCollection.FromNodes(GetExplicitNodes()); } }

        public SelectionSourceCollection SelectionSources
        {
            get { sources.ReadOnly = IsReadOnly; return CheckAndGet(sources); }
        }

        public void Clear() { Assign(false, new NodeRef[0], new SelectionSource[0]); }
        public void SelectAll() { Assign(true, new NodeRef[0], new SelectionSource[0]); }
        public void CopyFrom(Selection from) { Assign(from.IsAll, from.ExplicitReferences, from.SelectionSources); }
        public void CopyFrom(SelectionSourceCollection from) { Assign(false, new NodeRef[0], from); }
        public void CopyFrom(ModelItemCollection from) { CopyFrom((IEnumerable<ModelItem>)from); }

        public void CopyFrom(IEnumerable<ModelItem> from)
        {
            List<Node> nodes = ModelItemCollection.GetNodes(from);
            Assign(false, null, new SelectionSource[0]);
            copiedNodes = nodes;
        }

        public ModelItemCollection GetSelectedItems() { return GetSelectedItems(Application.ActiveDocument); }
        public ModelItemCollection GetSelectedItems(Document document) { return ModelItemCollection.FromNodes(GetNodes()); }

        internal IEnumerable<Node> GetNodes() { return GetNodesWithDuplicates().Distinct(); }

        internal IEnumerable<Node> GetNodesWithDuplicates()
        {
            return GetExplicitNodes().Concat(sources.SelectMany(source => source.GetNodes() ?? new Node[0]));
        }

        private IEnumerable<Node> GetExplicitNodes()
        {
            if (CheckAndGet(copiedNodes) != null && copiedNodes.TrueForAll(node => node.Scene.IsLoaded)) return copiedNodes;
            return CheckAndGet(IsAll)
                ? Application.ActiveDocument.Roots
                : ExplicitReferences.Select(reference => reference.Resolve()).Where(node => node != null);
        }

        private void Assign(bool isAll, NodeRef[] items, IEnumerable<SelectionSource> from)
        {
            CheckWritable();
            IsAll = isAll;
            references = items;
            copiedNodes = null;
            sources.Members = from.ToList();
        }
    }

    /// <summary>A live reference to a saved set or folder.</summary>
    [Serializable]
    public partial class SelectionSource : NativeHandle
    {
        internal readonly Guid Target;

        /// <summary>Set if the source is not a saved set but a branch of another tab of the selection tree, such as Properties.</summary>
        internal Selection Branch = null;

        internal SelectionSource(Guid target) { Target = target; }

        /// <summary>
        /// Sets <paramref name="nodes"/>, or leaves it null if the target no longer exists. It is implemented in
        /// SelectionSets.cs.
        /// </summary>
        partial void FindNodes(ref IEnumerable<Node> nodes);

        internal IEnumerable<Node> GetNodes()
        {
            IEnumerable<Node> nodes = (object)Branch == null ? null : Branch.GetNodes();
            FindNodes(ref nodes);
            return CheckAndGet(nodes);
        }

        public ModelItemCollection TryGetSelectedItems(Document document)
        {
            IEnumerable<Node> nodes = GetNodes();
            return nodes == null ? null : ModelItemCollection.FromNodes(nodes);
        }

        public override bool Equals(object obj) { return obj is SelectionSource && ((SelectionSource)obj).Target == Target; }
        public override int GetHashCode() { return Target.GetHashCode(); }
    }

    [Serializable]
    public partial class SelectionSourceCollection : NativeHandle, IEnumerable<SelectionSource>
    {
        internal List<SelectionSource> Members = new List<SelectionSource>();

        public SelectionSourceCollection() { }
        public SelectionSourceCollection(SelectionSourceCollection from) { AddRange(from); }

        public int Count { get { return CheckAndGet(Members).Count; } }
        public SelectionSource this[int index] { get { return CheckAndGet(Members)[index]; } }

        public void Add(SelectionSource item) { CheckWritable(); Members.Add(item); }
        public void AddRange(IEnumerable<SelectionSource> from) { CheckWritable(); Members.AddRange(from); }
        public void Clear() { CheckWritable(); Members.Clear(); }
        public IEnumerator<SelectionSource> GetEnumerator() { return Lists.Enumerate(this, Members); }
        IEnumerator IEnumerable.GetEnumerator() { return GetEnumerator(); }
    }
}

namespace Autodesk.Navisworks.Api.DocumentParts
{
    public partial class DocumentCurrentSelection
    {
        private readonly SelectionPart part;

        internal DocumentCurrentSelection(Document document)
        {
            part = document.GetPart<SelectionPart>();
            part.Owner = this;
        }

        public event EventHandler<EventArgs> Changed;

        public Selection Value { get { Selection copy = CreateCopy(); copy.ReadOnly = true; return copy; } }
        public bool IsEmpty { get { return SelectedItems.IsEmpty; } }

        public ModelItemCollection SelectedItems
        {
            get { ModelItemCollection items = part.State.GetSelectedItems(); items.ReadOnly = true; return items; }
        }

        public Selection CreateCopy() { return new Selection(part.State); }
        public Selection ToSelection() { return Value; }
        public static implicit operator Selection(DocumentCurrentSelection that) { return that.Value; }

        public void Clear() { Select(next => { }); }
        public void SelectAll() { Select(next => next.SelectAll()); }
        public void Add(ModelItem item) { AddRange(new[] { item }); }
        public void AddRange(IEnumerable<ModelItem> range) { CopyFrom(SelectedItems.Concat(range)); }
        public void Remove(ModelItem item) { CopyFrom(SelectedItems.Except(new[] { item })); }
        public void CopyFrom(ModelItemCollection from) { Select(next => next.CopyFrom(from)); }
        public void CopyFrom(IEnumerable<ModelItem> from) { Select(next => next.CopyFrom(from)); }
        public void CopyFrom(Selection selection) { Select(next => next.CopyFrom(selection)); }
        public void CopyFrom(SelectionSourceCollection selectionSources) { Select(next => next.CopyFrom(selectionSources)); }

        private void Select(Action<Selection> fill)
        {
            var next = new Selection();
            Costs.RunIndivisible(() => fill(next));
            part.Set("Select", next);
        }

        private sealed class SelectionPart : Part<Selection>
        {
            public DocumentCurrentSelection Owner;
            public override bool IsSaved { get { return false; } }
            public override bool IsUndoable { get { return false; } }
            public override void OnChanged() { Runtime.Raise(Owner.Changed, Document); }
        }
    }
}
