using System;
using System.Collections;
using System.Collections.Generic;
using System.Linq;
using Standin;

namespace Autodesk.Navisworks.Api
{
    public abstract partial class ModelItemEnumerableCollection : IEnumerable<ModelItem>
    {
        internal ModelItemEnumerableCollection() { }

        public ModelItem First { get { return this.FirstOrDefault(); } }

        public abstract IEnumerator<ModelItem> GetEnumerator();
        IEnumerator IEnumerable.GetEnumerator() { return GetEnumerator(); }
    }

    internal sealed partial class NodeSequence : ModelItemEnumerableCollection
    {
        private readonly IEnumerable<Node> nodes;

        public NodeSequence(IEnumerable<Node> nodes) { this.nodes = nodes; }

        public override IEnumerator<ModelItem> GetEnumerator()
        {
            foreach (Node node in nodes) yield return new ModelItem(node);
        }
    }

    public partial class ModelItemCollection : NativeHandle, ICollection<ModelItem>
    {
        private List<Node> nodes = new List<Node>();

        public ModelItemCollection() { }
        public ModelItemCollection(ModelItemCollection from) { CopyFrom(from); }

        internal static ModelItemCollection FromNodes(IEnumerable<Node> nodes)
        {
            return new ModelItemCollection { nodes = Costs.RunIndivisible(() => nodes.ToList()) };
        }

        internal static List<Node> GetNodes(IEnumerable<ModelItem> items)
        {
            var collection = items as ModelItemCollection;
            return (object)collection != null ? collection.Nodes.ToList() : items.Select(item => item.Node).ToList();
        }

        internal List<Node> Nodes { get { return CheckAndGet(nodes); } }
        private List<Node> WritableNodes { get { CheckWritable(); return nodes; } }

        public int Count { get { return Nodes.Count; } }
        public bool IsEmpty { get { return Count == 0; } }
        public ModelItem First { get { return ModelItem.FromNode(Nodes.FirstOrDefault()); } }
        public ModelItem this[int index] { get { return new ModelItem(Nodes[index]); } }

        public ModelItemEnumerableCollection DescendantsAndSelf
        {
            get { return new NodeSequence(Nodes.SelectMany(node => node.DescendantsAndSelf())); }
        }

        public ModelItemEnumerableCollection Descendants
        {
            get { return new NodeSequence(Nodes.SelectMany(node => node.DescendantsAndSelf().Skip(1))); }
        }

        public void Add(ModelItem item) { WritableNodes.Add(item.Node); }
        public void AddRange(IEnumerable<ModelItem> from) { WritableNodes.AddRange(GetNodes(from)); }
        public void Clear() { WritableNodes.Clear(); }
        public bool Remove(ModelItem item) { return WritableNodes.Remove(item.Node); }
        public bool Contains(ModelItem item) { return Nodes.Contains(item.Node); }
        public bool IsSelected(ModelItem item) { return item.Node.AncestorsAndSelf().Any(Nodes.Contains); }
        public void CopyFrom(ModelItemCollection from) { CopyFrom((IEnumerable<ModelItem>)from); }
        public void CopyFrom(IEnumerable<ModelItem> from) { CheckWritable(); nodes = GetNodes(from); }
        public void CopyTo(ModelItem[] array, int arrayIndex) { foreach (ModelItem item in this) array[arrayIndex++] = item; }
        public BoundingBox3D BoundingBox() { return BoundingBox(false); }

        public BoundingBox3D BoundingBox(bool ignoreHidden)
        {
            var includedNodes = Nodes.Where(node => !ignoreHidden || node.IsVisible);
            return BoundingBox3D.FromSceneBox(includedNodes.Aggregate((double[])null, (box, node) => Node.ExtendBox(box, node.GetBox(ignoreHidden))));
        }

        /// <summary>Removes the members that are descendants of other members.</summary>
        public void MakeDisjoint()
        {
            var members = new HashSet<Node>(WritableNodes);
            nodes = nodes.Distinct().Where(node => !node.AncestorsAndSelf().Skip(1).Any(members.Contains)).ToList();
        }

        /// <summary>
        /// Replaces the members with the topmost items of <paramref name="doc"/> that are neither their ancestors nor their
        /// descendants.
        /// </summary>
        public void Invert(Document doc)
        {
            MakeDisjoint();
            var ancestors = new HashSet<Node>(nodes.SelectMany(node => node.AncestorsAndSelf().Skip(1)));
            nodes = doc.Roots.Concat(ancestors.SelectMany(node => node.Children)).Except(ancestors).Except(nodes).ToList();
        }

        public IEnumerator<ModelItem> GetEnumerator() { return new NodeSequence(Nodes).GetEnumerator(); }
        IEnumerator IEnumerable.GetEnumerator() { return GetEnumerator(); }
    }

    /// <summary>The list members that the API's collections share.</summary>
    internal static class Lists
    {
        public static IEnumerator<T> Enumerate<T>(NativeHandle owner, IEnumerable<T> items)
        {
            foreach (T item in items) yield return owner.CheckAndGet(item);
        }
    }
}
