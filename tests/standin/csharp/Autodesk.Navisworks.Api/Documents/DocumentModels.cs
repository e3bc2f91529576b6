using System;
using System.Collections;
using System.Collections.Generic;
using System.Collections.ObjectModel;
using System.Linq;
using Standin;

namespace Autodesk.Navisworks.Api.DocumentParts
{
    public partial class DocumentModels : IEnumerable<Model>
    {
        /// <summary>How index paths are numbered is not documented, so tests try several schemes.</summary>
        internal static int FirstIndex = 0, IndexStride = 1;

        internal readonly Document Document;

        internal DocumentModels(Document document) { Document = document; }

        public event EventHandler<EventArgs> CollectionChanged;
        /// <summary>Only Hidden and Required: no event reports a user tab or a moved item.</summary>
        public event EventHandler<EventArgs> ModelItemPropertiesChanged;
        public event EventHandler<EventArgs> ModelGeometryMaterialChanged;

        internal void RaiseCollectionChanged() { Runtime.Raise(CollectionChanged, Document); }
        internal void RaiseHiddenChanged() { Runtime.Raise(ModelItemPropertiesChanged, Document); }
        internal void RaiseMaterialChanged() { Runtime.Raise(ModelGeometryMaterialChanged, Document); }

        private List<Scene> Scenes { get { return Document.Loaded.State; } }

        public int Count { get { return Scenes.Count; } }
        public Model this[int index] { get { return new Model(Scenes[index]); } }
        public Model First { get { return Count == 0 ? null : this[0]; } }
        public ModelItemEnumerableCollection RootItems { get { return new NodeSequence(Document.Roots); } }
        public ModelItemEnumerableCollection RootItemDescendants { get { return CreateCollectionFromRootItems().Descendants; } }
        public ModelItemEnumerableCollection RootItemDescendantsAndSelf { get { return CreateCollectionFromRootItems().DescendantsAndSelf; } }

        public int IndexOf(Model item) { return Scenes.IndexOf(item.Scene); }
        public ModelItemCollection CreateCollectionFromRootItems() { return ModelItemCollection.FromNodes(Document.Roots); }
        public IEnumerator<Model> GetEnumerator() { return Scenes.Select(scene => new Model(scene)).GetEnumerator(); }
        IEnumerator IEnumerable.GetEnumerator() { return GetEnumerator(); }

        /// <summary>Returns the index path of <paramref name="item"/>. In a document with one model, the root's path is empty.</summary>
        public Collection<int> CreateIndexPath(ModelItem item)
        {
            Costs.Charge(Costs.Path);
            var path = new Collection<int>();
            Node node = item.Node;
            for (; node.Parent != null; node = node.Parent) path.Insert(0, FirstIndex + node.Index * IndexStride);
            if (Count > 1) path.Insert(0, FirstIndex + Scenes.IndexOf(node.Scene) * IndexStride);
            return path;
        }

        public ModelItem ResolveIndexPath(IEnumerable<int> path)
        {
            Node node = Count == 1 ? Scenes[0].Root : null;
            foreach (int step in path)
            {
                int index = (step - FirstIndex) / IndexStride;
                if (step < FirstIndex || index >= (node == null ? Count : node.Children.Count)) return null;
                node = node == null ? Scenes[index].Root : node.Children[index];
            }
            return ModelItem.FromNode(node);
        }

        public bool IsHidden(IEnumerable<ModelItem> items) { return ModelItemCollection.GetNodes(items).All(node => node.IsHidden); }
        public void ResetAllHidden() { Document.Hidden.Set("Unhide All", new HashSet<NodeRef>()); }

        public void SetHidden(IEnumerable<ModelItem> items, bool value)
        {
            var references = ModelItemCollection.GetNodes(items).Select(node => node.FirstInstance.Ref);
            Document.Hidden.Edit("Hide", hidden => { if (value) hidden.UnionWith(references); else hidden.ExceptWith(references); });
        }

        public void OverridePermanentTransform(IEnumerable<ModelItem> items, Transform3D transform, bool updateModelTransform)
        {
            Document.Moves.Edit("Move", moves =>
            {
                foreach (Node leaf in GetGeometryLeaves(items)) moves[leaf.Ref] = Affine.Compose(leaf.OverrideTransform, transform.Cells);
            });
        }

        public void ResetPermanentTransform(IEnumerable<ModelItem> items)
        {
            Document.Moves.Edit("Reset Transform", moves => { foreach (Node leaf in GetGeometryLeaves(items)) moves.Remove(leaf.Ref); });
        }

        internal static IEnumerable<Node> GetGeometryLeaves(IEnumerable<ModelItem> items)
        {
            return ModelItemCollection.GetNodes(items).SelectMany(node => node.DescendantsAndSelf()).Where(node => node.HasGeometry).Distinct();
        }
    }
}

namespace Standin
{
    internal sealed class LoadedScenes : Part<List<Scene>>
    {
        public readonly Dictionary<Guid, Scene> ByGuid = new Dictionary<Guid, Scene>();

        protected override List<Scene> Copy(List<Scene> state) { return state.ToList(); }

        public void Reindex()
        {
            foreach (Scene scene in ByGuid.Values) scene.IsLoaded = false;
            ByGuid.Clear();
            foreach (Scene scene in State.SelectMany(loadedScene => loadedScene.NestedAndSelf()))
            {
                ByGuid[scene.Guid] = scene;
                scene.IsLoaded = true;
            }
        }

        public override void OnChanged()
        {
            Reindex();
            Document.Models.RaiseCollectionChanged();
        }
    }

    internal sealed class HiddenItems : Part<HashSet<NodeRef>>
    {
        protected override HashSet<NodeRef> Copy(HashSet<NodeRef> state) { return new HashSet<NodeRef>(state); }
        public override void OnChanged() { Document.Models.RaiseHiddenChanged(); }
    }

    /// <summary>A part that holds one immutable value per item.</summary>
    internal abstract class PerItemPart<T> : Part<Dictionary<NodeRef, T>>
    {
        protected override Dictionary<NodeRef, T> Copy(Dictionary<NodeRef, T> state) { return new Dictionary<NodeRef, T>(state); }
    }

    /// <summary>An Affine for each geometry leaf that was moved.</summary>
    internal sealed class MovedItems : PerItemPart<double[]> { }

    internal sealed class UserTabs : PerItemPart<Tab[]>
    {
        public const string TabName = "LcOaPropOverrideCat";
    }
}
