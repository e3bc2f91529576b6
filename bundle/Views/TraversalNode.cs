using System.Collections.Generic;
using System.Linq;
using Autodesk.Navisworks.Api;

namespace NwdMcp
{
    /// <summary>An item and its key, during a depth-first traversal.</summary>
    internal sealed class TraversalNode
    {
        public readonly string ItemKey;
        public readonly ModelItem Item;
        private IEnumerator<ModelItem> children;
        private int childIndex;

        public TraversalNode(string key, ModelItem item)
        {
            ItemKey = key;
            Item = item;
        }

        /// <summary>Null for a group, and for a key that resolves to no item.</summary>
        public ModelGeometry Geometry { get { return !ReferenceEquals(Item, null) && Item.HasGeometry ? Item.Geometry : null; } }

        /// <summary>
        /// Enumerates the comma-separated <paramref name="keys"/> and their descendants, or all of <paramref name="document"/>
        /// for null. The cost of a step is independent of an item's child count.
        /// </summary>
        public static IEnumerable<TraversalNode> Traverse(Document document, string keys)
        {
            var itemKeys = new ItemKeys(document);
            var path = new Stack<TraversalNode>();
            foreach (string rootKey in keys == null ? Enumerable.Range(0, document.Models.Count).Select(Key.EncodeStep) : Key.Split(keys))
            {
                for (var next = new TraversalNode(rootKey, itemKeys.GetItem(rootKey)); next != null; next = GetNext(path))
                {
                    yield return next;
                    next.children = next.Item.Children.GetEnumerator();
                    path.Push(next);
                }
            }
        }

        private static TraversalNode GetNext(Stack<TraversalNode> path)
        {
            for (; path.Count > 0; path.Pop().children.Dispose())
            {
                TraversalNode parent = path.Peek();
                if (parent.children.MoveNext())
                    return new TraversalNode(parent.ItemKey + Key.EncodeStep(parent.childIndex++), parent.children.Current);
            }
            return null;
        }
    }
}
