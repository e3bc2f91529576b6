using System;
using System.Collections.Generic;
using System.Linq;
using Autodesk.Navisworks.Api;

namespace Standin
{
    [Flags]
    internal enum NodeKind { Group = 0, Layer = 1, Composite = 2, Insert = 4, Collection = 8, Geometry = 16 }

    /// <summary>Triangles in world coordinates and meters, before any override.</summary>
    internal sealed partial class Mesh
    {
        private static readonly double[] DefaultAppearance = { 0.7, 0.7, 0.7, 0 };
        private static readonly int[] BoxTriangles =
        {
            0, 2, 1, 1, 2, 3, 4, 5, 6, 5, 7, 6, 0, 1, 4, 1, 5, 4, 2, 6, 3, 3, 6, 7, 0, 4, 2, 2, 4, 6, 1, 3, 5, 3, 7, 5,
        };

        public double[] Vertices;
        public int[] Triangles;
        /// <summary>Red, green, blue and transparency, from 0 to 1.</summary>
        public double[] Appearance = DefaultAppearance;
        public double[] Placement = Affine.Identity;

        /// <summary>Creates the mesh of <paramref name="box"/> (minimum then maximum corner), placed at its minimum corner.</summary>
        public static Mesh CreateBox(double[] box)
        {
            var corners = new double[24];
            for (int index = 0; index < 24; index++) corners[index] = box[index % 3 + 3 * (index / 3 >> index % 3 & 1)];
            return new Mesh { Vertices = corners, Triangles = BoxTriangles, Placement = new[] { 1, 0, 0, 0, 1, 0, 0, 0, 1, box[0], box[1], box[2] } };
        }
    }

    /// <summary>Read returns a value in meters: a string, bool, int, long, double, DateTime or double[].</summary>
    [Serializable]
    internal sealed partial class Property
    {
        public string Name, DisplayName;
        public VariantDataType Type;
        public object Constant;
        [NonSerialized] public Func<Node, object> Compute;

        public Property(string name, string displayName, VariantDataType type, object constant)
        {
            Name = name; DisplayName = displayName; Type = type; Constant = constant;
        }

        /// <summary>Returns the value for <paramref name="node"/>, or null if it lacks the property.</summary>
        public object Read(Node node) { return Compute == null ? Constant : Compute(node); }
    }

    /// <summary>A property category. Generated nodes of one kind share their tabs.</summary>
    [Serializable]
    internal sealed partial class Tab
    {
        public readonly string Name, DisplayName;
        public readonly Property[] Properties;

        public Tab(string name, string displayName, params Property[] properties)
        {
            Name = name; DisplayName = displayName; Properties = properties;
        }
    }

    /// <summary>The native object behind a ModelItem.</summary>
    internal sealed partial class Node
    {
        private static readonly Node[] NoChildren = new Node[0];

        public Scene Scene;
        public Node Parent;
        public IList<Node> Children = NoChildren;
        public int Index;
        /// <summary>The index in Scene.Nodes.</summary>
        public int Ordinal;
        /// <summary>A generated node's element index.</summary>
        public int ElementIndex;
        /// <summary>Identifies the node in a new version of its file. If it is null, Ordinal is used.</summary>
        public string SourceId;
        public string Name, ClassName, ClassDisplayName;
        public NodeKind Kind;
        public Guid Guid = Guid.Empty;
        public Tab[] SourceTabs;
        public Mesh StoredMesh;
        private double[] cachedBox;

        public bool HasGeometry { get { return (Kind & NodeKind.Geometry) != 0; } }
        public NodeRef Ref { get { return new NodeRef(Scene.Guid, SourceId ?? "#" + Ordinal); } }
        public Mesh Mesh { get { return HasGeometry ? StoredMesh ?? Scene.MeshFactory(this) : null; } }
        private static Document Document { get { return Application.ActiveDocument; } }

        public Tab[] Tabs
        {
            get
            {
                Tab[] addedTabs;
                var userTabs = Document.UserTabs.State;
                return userTabs.Count > 0 && userTabs.TryGetValue(Ref, out addedTabs) ? SourceTabs.Concat(addedTabs).ToArray() : SourceTabs;
            }
        }

        /// <summary>This node's own flag, regardless of its ancestors' flags.</summary>
        public bool IsHidden
        {
            get { var hidden = Document.Hidden.State; return hidden.Count > 0 && hidden.Contains(FirstInstance.Ref); }
        }

        public bool IsVisible { get { return !AncestorsAndSelf().Any(node => node.IsHidden); } }

        public double[] OverrideTransform
        {
            get
            {
                double[] transform;
                var transforms = Document.Moves.State;
                return transforms.Count > 0 && transforms.TryGetValue(Ref, out transform) ? transform : Affine.Identity;
            }
        }

        /// <summary>Mesh.Vertices with the current transforms applied.</summary>
        public double[] Vertices
        {
            get { double[] transform = TotalTransform; return transform == Affine.Identity ? Mesh.Vertices : Affine.Apply(transform, Mesh.Vertices); }
        }

        public IEnumerable<Node> AncestorsAndSelf()
        {
            for (Node node = this; node != null; node = node.Parent) yield return node;
        }

        public IEnumerable<Node> DescendantsAndSelf()
        {
            for (Node node = this; node != null; node = node.GetNext(this, true)) yield return node;
        }

        /// <summary>Returns the next node in tree order below <paramref name="root"/>, or null.</summary>
        public Node GetNext(Node root, bool descend)
        {
            if (descend && Children.Count > 0) return Children[0];
            for (Node node = this; node != root; node = node.Parent)
                if (node.Index + 1 < node.Parent.Children.Count) return node.Parent.Children[node.Index + 1];
            return null;
        }

        /// <summary>Returns the minimum and maximum corners in meters, or null without geometry.</summary>
        public double[] GetBox(bool ignoreHidden)
        {
            bool isUnmodified = Document.Moves.State.Count == 0 && !(ignoreHidden && Document.Hidden.State.Count > 0);
            if (isUnmodified && cachedBox != null) return cachedBox;
            if (ignoreHidden && IsHidden) return null;
            double[] box = HasGeometry ? ExtendBox(null, Vertices) : null;
            for (int index = 0; index < Children.Count; index++) box = ExtendBox(box, Children[index].GetBox(ignoreHidden));
            if (isUnmodified && Children.Count > 4) cachedBox = box;
            return box;
        }

        public static double[] ExtendBox(double[] box, double[] points)
        {
            if (points == null || points.Length == 0) return box;
            box = box ?? new[] { points[0], points[1], points[2], points[0], points[1], points[2] };
            for (int index = 0; index < points.Length; index++)
            {
                int axis = index % 3;
                if (points[index] < box[axis]) box[axis] = points[index];
                if (points[index] > box[axis + 3]) box[axis + 3] = points[index];
            }
            return box;
        }

        public Node AddChild(string name, string className, string classDisplayName, NodeKind kind, Tab[] tabs)
        {
            if (Children == NoChildren) Children = new List<Node>(1);
            Node child = Scene.CreateNode(name, className, classDisplayName, kind, tabs);
            child.Parent = this;
            child.Index = Children.Count;
            child.ElementIndex = ElementIndex;
            Children.Add(child);
            return child;
        }
    }

    /// <summary>A reference to an item in a part's state. It survives saving, and a new version of the item's file.</summary>
    [Serializable]
    internal struct NodeRef : IEquatable<NodeRef>
    {
        public readonly Guid Scene;
        public readonly string Id;

        public NodeRef(Guid scene, string id) { Scene = scene; Id = id; }

        /// <summary>Returns the node, or null if the item or its model no longer exists.</summary>
        public Node Resolve()
        {
            Scene scene;
            return Application.ActiveDocument.Loaded.ByGuid.TryGetValue(Scene, out scene) ? scene.Find(Id) : null;
        }

        public bool Equals(NodeRef other) { return Id == other.Id && Scene == other.Scene; }
        public override bool Equals(object other) { return other is NodeRef && Equals((NodeRef)other); }
        public override int GetHashCode() { return Id.GetHashCode() ^ Scene.GetHashCode(); }
    }
}
