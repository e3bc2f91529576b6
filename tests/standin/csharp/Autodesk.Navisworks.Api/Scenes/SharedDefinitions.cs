using System.Collections.Generic;
using System.Linq;
using Standin;

namespace Autodesk.Navisworks.Api
{
    public partial class ModelItem
    {
        public ModelItemEnumerableCollection Instances { get { return new NodeSequence(Node.Instances); } }

        public bool IsSameInstance(ModelItem item) { return Node.FirstInstance == item.Node.FirstInstance; }
    }
}

namespace Standin
{
    /// <summary>A shared definition is one native node with several paths to it. Here each path is a Node.</summary>
    internal sealed partial class Node
    {
        private List<Node> instances;

        public IList<Node> Instances { get { return instances ?? (IList<Node>)new[] { this }; } }

        /// <summary>The instance under which state of the native node, such as the hidden flag, is stored.</summary>
        public Node FirstInstance { get { return instances == null ? this : instances[0]; } }

        /// <summary>Makes this subtree another instance of the equally shaped subtree at <paramref name="first"/>.</summary>
        public void ShareDefinitionOf(Node first)
        {
            if (instances == null)
            {
                instances = first.instances = first.instances ?? new List<Node> { first };
                instances.Add(this);
            }
            for (int index = 0; index < Children.Count; index++) Children[index].ShareDefinitionOf(first.Children[index]);
        }

        public static IEnumerable<Node> ExpandInstances(IEnumerable<Node> nodes)
        {
            return nodes.Select(node => node.FirstInstance).Distinct().SelectMany(node => node.Instances);
        }
    }
}
