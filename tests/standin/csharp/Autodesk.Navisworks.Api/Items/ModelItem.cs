using System;
using System.Linq;
using Standin;

namespace Autodesk.Navisworks.Api
{
    /// <summary>Each access creates a new wrapper, which becomes invalid when its file is unloaded or reloaded.</summary>
    public partial class ModelItem : NativeHandle
    {
        private readonly Node node;

        internal ModelItem(Node node)
        {
            this.node = node;
            Costs.ChargeItem(this);
        }

        internal static ModelItem FromNode(Node node) { return node == null ? null : new ModelItem(node); }
        internal Node Node { get { Check(); return node; } }
        internal override bool IsAlive { get { return node.Scene.IsLoaded; } }

        public string DisplayName { get { return Node.Name; } }
        public string ClassName { get { return Node.ClassName; } }
        public string ClassDisplayName { get { return Node.ClassDisplayName; } }
        public Guid InstanceGuid { get { return Node.Guid; } }
        public int InstanceHashCode { get { return Node.FirstInstance.GetHashCode(); } }
        public bool HasGeometry { get { return Node.HasGeometry; } }
        public bool IsLayer { get { return (Node.Kind & NodeKind.Layer) != 0; } }
        public bool IsComposite { get { return (Node.Kind & NodeKind.Composite) != 0; } }
        public bool IsInsert { get { return (Node.Kind & NodeKind.Insert) != 0; } }
        public bool IsCollection { get { return (Node.Kind & NodeKind.Collection) != 0; } }
        public bool IsHidden { get { return Node.IsHidden; } }
        public bool HasModel { get { return Node.Parent == null; } }
        public Model Model { get { return HasModel ? new Model(node.Scene) : null; } }
        public ModelItem Parent { get { return FromNode(Node.Parent); } }
        public ModelGeometry Geometry { get { return HasGeometry ? new ModelGeometry(node) : null; } }

        public ModelItemEnumerableCollection Children { get { return new NodeSequence(Node.Children); } }
        public ModelItemEnumerableCollection Self { get { return new NodeSequence(new[] { Node }); } }
        public ModelItemEnumerableCollection Ancestors { get { return new NodeSequence(Node.AncestorsAndSelf().Skip(1)); } }
        public ModelItemEnumerableCollection AncestorsAndSelf { get { return new NodeSequence(Node.AncestorsAndSelf()); } }
        public ModelItemEnumerableCollection Descendants { get { return new NodeSequence(Node.DescendantsAndSelf().Skip(1)); } }
        public ModelItemEnumerableCollection DescendantsAndSelf { get { return new NodeSequence(Node.DescendantsAndSelf()); } }

        public PropertyCategoryCollection PropertyCategories
        {
            get { Costs.Charge(Costs.Properties); return new PropertyCategoryCollection(Node); }
        }

        public BoundingBox3D BoundingBox() { return BoundingBox(false); }

        public BoundingBox3D BoundingBox(bool ignoreHidden)
        {
            Costs.Charge(Costs.Box);
            return BoundingBox3D.FromSceneBox(ignoreHidden && !Node.IsVisible ? null : Node.GetBox(ignoreHidden));
        }

        public ModelGeometry FindFirstGeometry()
        {
            Node leaf = Node.DescendantsAndSelf().FirstOrDefault(candidate => candidate.HasGeometry);
            return leaf == null ? null : new ModelGeometry(leaf);
        }

        public ModelItem FindFirstObjectAncestor()
        {
            return FromNode(Node.AncestorsAndSelf().LastOrDefault(candidate => (candidate.Kind & (NodeKind.Composite | NodeKind.Insert)) != 0));
        }

        public override bool Equals(object obj)
        {
            var other = obj as ModelItem;
            return (object)other != null && !IsDisposed && !other.IsDisposed && other.node == node;
        }

        public override int GetHashCode() { return node.GetHashCode(); }
    }

    public partial class ModelGeometry : NativeHandle
    {
        private readonly Node node;

        internal ModelGeometry(Node node) { this.node = node; }

        internal Node Node { get { Check(); return node; } }
        internal override bool IsAlive { get { return node.Scene.IsLoaded; } }

        public ModelItem Item { get { return new ModelItem(Node); } }
        public BoundingBox3D BoundingBox { get { return BoundingBox3D.FromSceneBox(Node.GetBox(false)); } }
        public int FragmentCount { get { return CheckAndGet(1); } }
        public int PrimitiveCount { get { return Node.Mesh.Triangles.Length / 3; } }
        public Transform3D OriginalTransform { get { return new Transform3D(Node.Mesh.Placement); } }
        public Transform3D PermanentOverrideTransform { get { return new Transform3D(Node.OverrideTransform); } }
        public Transform3D ActiveTransform { get { return new Transform3D(Affine.Compose(Node.Mesh.Placement, Node.TotalTransform)); } }
    }

    public partial class Model : NativeHandle
    {
        private readonly Scene scene;

        internal Model(Scene scene) { this.scene = scene; }

        internal Scene Scene { get { Check(); return scene; } }
        internal override bool IsAlive { get { return scene.IsLoaded; } }

        public ModelItem RootItem { get { return new ModelItem(Scene.Root); } }
        public string FileName { get { return Scene.Path; } }
        public string SourceFileName { get { return Scene.SourcePath; } }
        public string Creator { get { return Scene.Creator; } }
        public Guid Guid { get { return Scene.Guid; } }
        public Units Units { get { return Scene.Units; } }

        public Guid SourceGuid
        {
            get { return new Guid(System.Security.Cryptography.MD5.Create().ComputeHash(System.Text.Encoding.UTF8.GetBytes(SourceFileName))); }
        }

        public override bool Equals(object obj) { return obj is Model && ((Model)obj).scene == scene; }
        public override int GetHashCode() { return scene.GetHashCode(); }
    }
}
