using System;
using System.Collections.Generic;
using System.Collections.ObjectModel;
using System.Linq;
using Autodesk.Navisworks.Api;
using Autodesk.Navisworks.Api.DocumentParts;
using Standin;

namespace Autodesk.Navisworks.Api
{
    [Serializable]
    public partial class SelectionSet : SavedItem
    {
        private readonly NodeRef[] items;
        private readonly Search search;

        public SelectionSet() { items = new NodeRef[0]; }
        public SelectionSet(ModelItemCollection items) { this.items = Costs.RunIndivisible(() => items.Nodes.Select(node => node.Ref).ToArray()); }
        public SelectionSet(Search search) { this.search = new Search(search); }

        public bool HasExplicitModelItems { get { return CheckAndGet(items) != null; } }
        public bool HasSearch { get { return !HasExplicitModelItems; } }

        public ModelItemCollection ExplicitModelItems
        {
            get
            {
                if (!HasExplicitModelItems) throw new InvalidOperationException("The set has no explicit items.");
                return GetSelectedItems();
            }
        }

        public Search Search
        {
            get
            {
                if (!HasSearch) throw new InvalidOperationException("The set has no search.");
                return new Search(search) { ReadOnly = true };
            }
        }

        public ModelItemCollection GetSelectedItems() { return GetSelectedItems(Application.ActiveDocument); }
        public ModelItemCollection GetSelectedItems(Document document) { return ModelItemCollection.FromNodes(CheckAndGet(this).GetNodes()); }

        internal IEnumerable<Node> GetNodes()
        {
            return items == null ? search.Find(int.MaxValue) : items.Select(reference => reference.Resolve()).Where(node => node != null);
        }
    }

    public partial class SelectionSource
    {
        partial void FindNodes(ref IEnumerable<Node> nodes)
        {
            SavedItem target = Application.ActiveDocument.GetPart<SetTree>().ResolveNativeId(Target);
            if ((object)target != null) nodes = target.DescendantsAndSelf().OfType<SelectionSet>().SelectMany(set => set.GetNodes());
        }
    }

    public partial class Document
    {
        public DocumentSelectionSets SelectionSets { get { return GetFacade(() => new DocumentSelectionSets(this)); } }
    }
}

namespace Autodesk.Navisworks.Api.DocumentParts
{
    public partial class DocumentSelectionSets
    {
        private readonly SetTree tree;

        internal DocumentSelectionSets(Document document) { tree = document.GetPart<SetTree>(); }

        public event EventHandler<SavedItemChangedEventArgs> Changed { add { tree.Changed += value; } remove { tree.Changed -= value; } }

        public string Id { get { return tree.Id; } }
        public FolderItem RootItem { get { return tree.Root; } }
        public SavedItemCollection Value { get { return RootItem.Children; } }

        public void AddCopy(SavedItem item) { tree.Add(null, item); }
        public void AddCopy(GroupItem parent, SavedItem item) { tree.Add(parent, item); }
        public void InsertCopy(GroupItem parent, int index, SavedItem item) { tree.Insert(parent, index, item); }
        public void ReplaceWithCopy(GroupItem parent, int index, SavedItem item) { tree.Replace(parent, index, item); }
        public void Move(GroupItem oldParent, int oldIndex, GroupItem newParent, int newIndex)
        {
            tree.Move(oldParent, oldIndex, newParent, newIndex);
        }
        public bool Remove(GroupItem parent, SavedItem item) { return tree.Remove(parent, item); }
        public void RemoveAt(GroupItem parent, int index) { tree.RemoveAt(parent, index); }
        public void EditDisplayName(SavedItem item, string newDisplayName) { tree.Rename(item, newDisplayName); }
        public void EditComments(SavedItem item, CommentCollection newComments) { tree.SetComments(item, newComments); }
        public SavedItem ResolveGuid(Guid value) { return tree.ResolveGuid(value); }
        public Collection<int> CreateIndexPath(SavedItem item) { return tree.CreateIndexPath(item); }
        public SavedItem ResolveIndexPath(IEnumerable<int> path) { return tree.ResolveIndexPath(path); }
        public SavedItemReference CreateReference(SavedItem item) { return tree.CreateReference(item); }
        public SavedItem ResolveReference(SavedItemReference reference) { return tree.ResolveReference(reference); }
        public SelectionSource CreateSelectionSource(SavedItem item) { return new SelectionSource(tree.RequireStored(item).NativeId); }
        public SavedItem ResolveSelectionSource(SelectionSource source) { return tree.ResolveNativeId(source.CheckAndGet(source.Target)); }
    }
}

namespace Standin
{
    internal sealed class SetTree : SavedTree<FolderItem>
    {
        public override string Id { get { return "LcOpSelectionSetsElement"; } }

        protected override bool Accepts(SavedItem item) { return item is SelectionSet || item.GetType() == typeof(FolderItem); }
    }

    internal static partial class User
    {
        /// <summary>
        /// Saves the items <paramref name="names"/> as the top-level set <paramref name="name"/>, which need not be unique. Only
        /// an add-in gives an item a Guid.
        /// </summary>
        [Command("save_selection")]
        private static void SaveSelection(string name, string[] names, bool guid = false, string comment = null)
        {
            var set = new SelectionSet(FindItems(names)) { Name = name, Id = guid ? Guid.NewGuid() : Guid.Empty };
            if (comment != null) set.Comments.Add(new Comment(comment, CommentStatus.New));
            Document.SelectionSets.AddCopy(set);
        }

        [Command("save_search_in_branch")]
        private static void SaveSearchInBranch(string name, string[] names)
        {
            var search = new Search();
            search.Selection.SelectionSources.Add(new SelectionSource(Guid.NewGuid()) { Branch = new Selection(FindItems(names)) });
            search.SearchConditions.Add(SearchCondition.HasPropertyByDisplayName("Item", "Name"));
            var set = new SelectionSet(search) { Name = name };
            Document.SelectionSets.AddCopy(set);
        }

        [Command("copies_keep_guids")]
        private static void SetCopiesKeepGuids(bool keep) { SavedItem.CopiesKeepGuids = keep; }

        /// <summary>Lists the sets at every depth, with the items that each resolves to.</summary>
        [Command("sets")]
        private static object DescribeSets()
        {
            return Document.GetPart<SetTree>().State.DescendantsAndSelf().OfType<SelectionSet>().Select(set => new Dictionary<string, object>
            {
                { "name", set.Name },
                { "conditions", set.HasSearch ? set.Search.SearchConditions.Count : 0 },
                { "comments", set.Comments.Select(comment => comment.Body).ToArray() },
                { "items", set.GetNodes().Select(node => node.Name).ToArray() },
            }).ToArray();
        }
    }
}
