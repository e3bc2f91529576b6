using System;
using System.Collections.Generic;
using System.Collections.ObjectModel;
using System.Linq;
using Autodesk.Navisworks.Api.DocumentParts;
using Standin;

namespace Autodesk.Navisworks.Api
{
    /// <summary>If it is created from a Viewpoint, it has no overrides and never gains any.</summary>
    [Serializable]
    public partial class SavedViewpoint : SavedItem
    {
        internal Viewpoint Camera = new Viewpoint { HasCamera = false };
        internal HashSet<NodeRef> Hidden;
        internal Dictionary<NodeRef, double[]> Appearances;

        public SavedViewpoint() { }
        public SavedViewpoint(Viewpoint viewpoint) { Camera = viewpoint.CreateCopy(); }

        public Viewpoint Viewpoint { get { return CheckAndGet(Camera).Copy(true); } }
        /// <summary>These two are reported to be unreliable.</summary>
        public bool ContainsVisibilityOverrides { get { return CheckAndGet(true); } }
        public bool ContainsAppearanceOverrides { get { return CheckAndGet(true); } }

        public VisibilityOverrides GetVisibilityOverrides()
        {
            if (CheckAndGet(Hidden) == null) return null;
            return new VisibilityOverrides(
                ModelItemCollection.FromNodes(Hidden.Select(reference => reference.Resolve()).Where(node => node != null)));
        }

        public AppearanceOverrides GetAppearanceOverrides()
        {
            if (CheckAndGet(Appearances) == null) return null;
            return Costs.RunIndivisible(
                () => new AppearanceOverrides(new Collection<MaterialOverride>(Appearances.Select(entry => new MaterialOverride
            {
                Item = ModelItem.FromNode(entry.Key.Resolve()),
                Color = double.IsNaN(entry.Value[0]) ? null : AppearancePart.ToColor(entry.Value),
                Transparency = double.IsNaN(entry.Value[3]) ? (double?)null : entry.Value[3],
            }).ToList())));
        }

        internal void RecordOverrides(Document document)
        {
            Hidden = document.Hidden.State;
            Appearances = document.GetPart<PermanentAppearances>().State;
        }
    }

    [Serializable]
    public partial class SavedViewpointAnimation : GroupItem
    {
        internal SavedViewpointAnimation() { }
    }

    [Serializable]
    public partial class SavedViewpointAnimationCut : SavedItem
    {
        internal SavedViewpointAnimationCut() { }
    }

    public partial class VisibilityOverrides
    {
        public VisibilityOverrides(ModelItemCollection hidden) { Hidden = hidden; }
        public ModelItemCollection Hidden { get; private set; }
    }

    public partial class AppearanceOverrides
    {
        public AppearanceOverrides(Collection<MaterialOverride> materialOverrides) { MaterialOverrides = materialOverrides; }
        public Collection<MaterialOverride> MaterialOverrides { get; private set; }
    }

    public partial class MaterialOverride
    {
        public ModelItem Item { get; set; }
        public Color Color { get; set; }
        public double? Transparency { get; set; }
    }

    public partial class Document
    {
        public DocumentSavedViewpoints SavedViewpoints { get { return GetFacade(() => new DocumentSavedViewpoints(this)); } }
    }
}

namespace Autodesk.Navisworks.Api.DocumentParts
{
    public partial class DocumentSavedViewpoints
    {
        private readonly Document document;
        private readonly ViewpointTree tree;
        private Guid current;

        internal DocumentSavedViewpoints(Document document)
        {
            this.document = document;
            tree = document.GetPart<ViewpointTree>();
        }

        public event EventHandler<SavedItemChangedEventArgs> Changed { add { tree.Changed += value; } remove { tree.Changed -= value; } }

        public FolderItem RootItem { get { return tree.Root; } }
        public SavedItemCollection Value { get { return RootItem.Children; } }

        /// <summary>The setter accepts only an item that is in the tree, and preserves the previous section.</summary>
        public SavedItem CurrentSavedViewpoint
        {
            get { return tree.ResolveNativeId(current); }
            set
            {
                var stored = (object)value == null ? null : tree.RequireStored(value) as SavedViewpoint;
                current = (object)stored == null ? Guid.Empty : stored.NativeId;
                if ((object)stored == null) return;
                document.Begin("Go to Viewpoint");
                Viewpoint camera = stored.Camera.CreateCopy();
                camera.Section = document.CurrentViewpoint.Value.Section;
                if (camera.HasCamera) document.CurrentViewpoint.CopyFrom(camera);
                if (stored.Hidden != null) document.Hidden.Set("", stored.Hidden);
                if (stored.Appearances != null) document.GetPart<PermanentAppearances>().Set("", stored.Appearances);
                document.End();
            }
        }

        /// <summary>Returns a viewpoint with the current overrides and no camera.</summary>
        public SavedViewpoint CaptureRuntimeOverrides()
        {
            var capture = new SavedViewpoint();
            Costs.RunIndivisible(() => capture.RecordOverrides(document));
            return capture;
        }

        /// <summary>
        /// Replaces <paramref name="savedViewpoint"/>, which invalidates that handle. Overrides are recorded only if it had some,
        /// and an empty visibility override is dropped.
        /// </summary>
        public void ReplaceFromCurrentView(SavedViewpoint savedViewpoint)
        {
            var next = (SavedViewpoint)tree.RequireStored(savedViewpoint).Copy(true);
            next.Camera = document.CurrentViewpoint.CreateCopy();
            if (next.Hidden != null) next.RecordOverrides(document);
            if (next.Hidden != null && next.Hidden.Count == 0) next.Hidden = null;
            tree.Replace(savedViewpoint.Parent, savedViewpoint.Index, next);
        }

        public void AddCopy(SavedItem item) { AddCopy(null, item); }
        public void AddCopy(GroupItem parent, SavedItem item) { tree.Add(parent, item); }
        public void ReplaceWithCopy(GroupItem parent, int index, SavedItem item) { tree.Replace(parent, index, item); }
        public void RemoveAt(GroupItem parent, int index) { tree.RemoveAt(parent, index); }
        public void Move(GroupItem oldParent, int oldIndex, GroupItem newParent, int newIndex)
        {
            tree.Move(oldParent, oldIndex, newParent, newIndex);
        }
        public SavedItem ResolveGuid(Guid value) { return tree.ResolveGuid(value); }
        public void EditDisplayName(SavedItem item, string newDisplayName) { tree.Rename(item, newDisplayName); }
        public SavedItem ResolveIndexPath(IEnumerable<int> path) { return tree.ResolveIndexPath(path); }
        public void EditComments(SavedItem item, CommentCollection newComments) { tree.SetComments(item, newComments); }
        public Collection<int> CreateIndexPath(SavedItem item) { return tree.CreateIndexPath(item); }
    }
}

namespace Standin
{
    using Autodesk.Navisworks.Api;

    internal sealed class ViewpointTree : SavedTree<FolderItem>
    {
        public override string Id { get { return "LcOpSavedViewsElement"; } }

        protected override bool Accepts(SavedItem item)
        {
            return item is SavedViewpoint || item is SavedViewpointAnimation || item is SavedViewpointAnimationCut
                || item.GetType() == typeof(FolderItem);
        }
    }

    internal static partial class User
    {
        /// <summary>
        /// Saves <paramref name="count"/> viewpoints of the current camera in <paramref name="folder"/>, named "View 0" and so
        /// on.
        /// </summary>
        [Command("save_viewpoints")]
        private static void SaveViewpoints(string folder, int count)
        {
            var parent = new FolderItem { Name = folder };
            for (int index = 0; index < count; index++) parent.Children.Add(new SavedViewpoint(Document.CurrentViewpoint) { Name = "View " + index });
            Document.SavedViewpoints.AddCopy(parent);
        }

        /// <summary>Saves the viewpoint <paramref name="name"/> with the current overrides and no camera.</summary>
        [Command("capture_overrides")]
        private static void CaptureOverrides(string name)
        {
            SavedViewpoint capture = Document.SavedViewpoints.CaptureRuntimeOverrides();
            capture.DisplayName = name;
            Document.SavedViewpoints.AddCopy(capture);
        }

        [Command("saved_item_handles")]
        private static long CountSavedItemHandles() { return SavedItem.HandleCount; }

        [Command("record_animation")]
        private static void RecordAnimation(string name)
        {
            var animation = new SavedViewpointAnimation { Name = name };
            var frame = new SavedViewpoint(Document.CurrentViewpoint) { Name = "Frame" };
            frame.Comments.Add(new Comment("Start here", "Ann", CommentStatus.Active));
            animation.Children.Add(frame);
            animation.Children.Add(new SavedViewpointAnimationCut { Name = "Cut" });
            Document.SavedViewpoints.AddCopy(animation);
        }
    }
}
