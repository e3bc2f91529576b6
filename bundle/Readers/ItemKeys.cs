using System.Collections.Generic;
using System.Linq;
using Autodesk.Navisworks.Api;
using Autodesk.Navisworks.Api.DocumentParts;

namespace NwdMcp
{
    /// <summary>Converts between keys and items. An instance is valid only until the tree changes.</summary>
    public sealed class ItemKeys
    {
        private readonly DocumentModels models;
        private readonly Dictionary<int, IndexPathMapper> mappers = new Dictionary<int, IndexPathMapper>();
        private Dictionary<ModelItem, int> modelIndexByRoot;

        public ItemKeys(Document document) { models = document.Models; }

        /// <summary>
        /// Returns a new wrapper for <paramref name="key"/>, which the caller may dispose, or throws UnknownKeyException.
        /// </summary>
        public ModelItem GetItem(string key)
        {
            ModelItem item = FindItem(Key.DecodePath(key));
            if (ReferenceEquals(item, null)) throw new UnknownKeyException(key);
            return item;
        }

        /// <summary>
        /// Returns a loop that adds the items of the comma-separated <paramref name="keys"/> to <paramref name="output"/>.
        /// </summary>
        public SlicedLoop CollectItems(string keys, ModelItemCollection output)
        {
            return new SlicedLoop(Key.Split(keys).Select(key => { using (ModelItem item = GetItem(key)) output.Add(item); return key; }));
        }

        /// <summary>Returns the key of <paramref name="item"/>.</summary>
        public string GetKey(ModelItem item)
        {
            if (modelIndexByRoot == null) modelIndexByRoot = Enumerable.Range(0, models.Count).ToDictionary(index => models[index].RootItem);
            // A model's root is not documented to have no parent, and the files inside an NWD have HasModel too.
            int modelIndex = 0;
            ModelItem ancestor = item;
            while (modelIndexByRoot.Count > 1 && !modelIndexByRoot.TryGetValue(ancestor, out modelIndex))
            {
                ModelItem parent = ancestor.Parent;
                if (!ReferenceEquals(ancestor, item)) ancestor.Dispose();
                ancestor = parent;
            }
            if (!ReferenceEquals(ancestor, item)) ancestor.Dispose();
            return Key.EncodeStep(modelIndex) + string.Concat(GetMapper(modelIndex).GetChildIndexes(item).Select(Key.EncodeStep));
        }

        /// <summary>Returns the item at <paramref name="path"/> (the model index, then child indexes), or null.</summary>
        internal ModelItem FindItem(List<int> path)
        {
            return path[0] < models.Count ? GetMapper(path[0]).FindItem(path) : null;
        }

        private IndexPathMapper GetMapper(int modelIndex)
        {
            IndexPathMapper mapper;
            if (!mappers.TryGetValue(modelIndex, out mapper)) mappers[modelIndex] = mapper = new IndexPathMapper(models, modelIndex);
            return mapper;
        }

        /// <summary>
        /// Autodesk documents neither the prefix nor the base of an index path. Both are inferred from the model's first items
        /// and verified on them; if that fails, children are counted one by one.
        /// </summary>
        private sealed class IndexPathMapper
        {
            private readonly DocumentModels models;
            private readonly ModelItem root;
            private readonly int[] prefix;
            private readonly int indexBase;
            private readonly bool usesIndexPaths;

            public IndexPathMapper(DocumentModels models, int modelIndex)
            {
                this.models = models;
                root = models[modelIndex].RootItem;
                ModelItem child = root.Children.First;
                if (ReferenceEquals(child, null)) return;
                IList<int> path = models.CreateIndexPath(child);
                if (path == null || path.Count == 0) return;
                prefix = path.Take(path.Count - 1).ToArray();
                indexBase = path[path.Count - 1];
                usesIndexPaths = VerifyToFirstBranch(modelIndex);
            }

            public ModelItem FindItem(List<int> path)
            {
                if (usesIndexPaths && path.Count > 1) return Resolve(path);
                ModelItem item = models[path[0]].RootItem;
                for (int depth = 1; depth < path.Count && !ReferenceEquals(item, null); depth++) item = item.Children.ElementAtOrDefault(path[depth]);
                return item;
            }

            public IEnumerable<int> GetChildIndexes(ModelItem item)
            {
                if (usesIndexPaths) return models.CreateIndexPath(item).Skip(prefix.Length).Select(index => index - indexBase);
                var childIndexes = new Stack<int>();
                for (; !item.Equals(root); item = item.Parent)
                    childIndexes.Push(item.Parent.Children.TakeWhile(sibling => !sibling.Equals(item)).Count());
                return childIndexes;
            }

            private ModelItem Resolve(List<int> path)
            {
                var indexes = new int[prefix.Length + path.Count - 1];
                prefix.CopyTo(indexes, 0);
                for (int depth = 1; depth < path.Count; depth++) indexes[prefix.Length + depth - 1] = path[depth] + indexBase;
                return models.ResolveIndexPath(indexes);
            }

            private bool VerifyToFirstBranch(int modelIndex)
            {
                var path = new List<int> { modelIndex };
                for (ModelItem item = root; ;)
                {
                    ModelItem[] children = item.Children.Take(2).ToArray();
                    if (children.Length == 0) return true;
                    path.Add(children.Length - 1);
                    item = children[children.Length - 1];
                    if (!item.Equals(Resolve(path))) return false;
                    if (children.Length == 2) return true;
                }
            }
        }
    }
}
