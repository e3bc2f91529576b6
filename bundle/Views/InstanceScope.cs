using System.Collections;
using System.Collections.Generic;
using System.Linq;
using Autodesk.Navisworks.Api;

namespace NwdMcp
{
    /// <summary>
    /// The items to hide or color for a list of keys. A node inside a shared definition, such as a Revit family's, represents all
    /// its instances. It is therefore replaced by the root of its own instance, unless the keys include every instance.
    /// </summary>
    public sealed class InstanceScope
    {
        public readonly ModelItemCollection Items = new ModelItemCollection();
        public readonly SlicedLoop ResolveLoop;
        private readonly List<string> resolvedKeys = new List<string>();

        /// <summary>
        /// Prepares to resolve the comma-separated <paramref name="keys"/>. With <paramref name="dropParts"/>, an instance whose
        /// geometry they only partly cover is omitted.
        /// </summary>
        public InstanceScope(Document document, string keys, bool dropParts)
        {
            ResolveLoop = new SlicedLoop(Resolve(new ItemKeys(document), keys, dropParts));
        }

        /// <summary>The keys of Items, separated by commas.</summary>
        public string Keys { get { return string.Join(",", resolvedKeys); } }

        private IEnumerable Resolve(ItemKeys itemKeys, string keys, bool dropParts)
        {
            var sharedItems = new Dictionary<ModelItem, string>();
            foreach (string key in Key.Split(keys))
            {
                ModelItem item = itemKeys.GetItem(key);
                if (SharedGeometry.IsShared(item)) sharedItems[item] = key;
                else Add(item, key);
                yield return null;
            }
            var isFullyNamed = new Dictionary<ModelItem, bool>();
            var visitedRoots = new HashSet<ModelItem>();
            foreach (var shared in sharedItems)
            {
                ModelItem firstInstance = shared.Key.Instances.First;
                if (!isFullyNamed.ContainsKey(firstInstance))
                {
                    isFullyNamed[firstInstance] = true;
                    foreach (ModelItem instance in firstInstance.Instances)
                    {
                        if (!(isFullyNamed[firstInstance] = sharedItems.ContainsKey(instance))) break;
                        yield return null;
                    }
                }
                ModelItem root = isFullyNamed[firstInstance] ? null : SharedGeometry.FindInstanceRoot(shared.Key);
                if (ReferenceEquals(root, null)) Add(shared.Key, shared.Value);
                else if (visitedRoots.Add(root) && (!dropParts || IsCovered(root, sharedItems))) Add(root, itemKeys.GetKey(root));
                yield return null;
            }
        }

        private static bool IsCovered(ModelItem item, Dictionary<ModelItem, string> namedItems)
        {
            return namedItems.ContainsKey(item) || !item.HasGeometry && item.Children.All(child => IsCovered(child, namedItems));
        }

        private void Add(ModelItem item, string key)
        {
            Items.Add(item);
            resolvedKeys.Add(key);
        }
    }

    public static class SharedGeometry
    {
        /// <summary>Adds every instance of <paramref name="items"/> to <paramref name="output"/>, once.</summary>
        public static SlicedLoop ExpandInstances(ModelItemCollection items, ModelItemCollection output)
        {
            return new SlicedLoop(Expand(items, output));
        }

        /// <summary>
        /// Adds to <paramref name="output"/> the roots of the instances that are not among <paramref name="shownItems"/>. They
        /// must be hidden instead of the definition, because unhiding a definition shows all its instances.
        /// </summary>
        public static SlicedLoop FindOtherInstances(ModelItemCollection shownItems, ModelItemCollection output)
        {
            return new SlicedLoop(FindOthers(shownItems, output));
        }

        internal static bool IsShared(ModelItem item) { return item.Instances.Skip(1).Any(); }

        /// <summary>Returns the nearest unshared ancestor of a shared item, or null if that is only a container, such as a layer.</summary>
        internal static ModelItem FindInstanceRoot(ModelItem item)
        {
            do item = item.Parent;
            while (!ReferenceEquals(item, null) && IsShared(item));
            return !ReferenceEquals(item, null) && (item.IsInsert || item.IsComposite) ? item : null;
        }

        private static IEnumerable Expand(ModelItemCollection items, ModelItemCollection output)
        {
            var added = new HashSet<ModelItem>();
            foreach (ModelItem item in items)
            {
                if (added.Add(item))
                {
                    output.Add(item);
                    foreach (ModelItem instance in item.Instances)
                    {
                        if (added.Add(instance)) output.Add(instance);
                        yield return null;
                    }
                }
                yield return null;
            }
        }

        private static IEnumerable FindOthers(ModelItemCollection shownItems, ModelItemCollection output)
        {
            var shown = new HashSet<ModelItem>();
            foreach (ModelItem item in shownItems) yield return item.IsHidden && IsShared(item) && shown.Add(item);
            var visitedDefinitions = new HashSet<ModelItem>();
            foreach (ModelItem item in shown)
            {
                if (!visitedDefinitions.Add(item.Instances.First)) continue;
                foreach (ModelItem instance in item.Instances)
                {
                    ModelItem root = shown.Contains(instance) ? null : FindInstanceRoot(instance);
                    if (!ReferenceEquals(root, null) && IsOnlyBranch(instance, root)) output.Add(root);
                    yield return null;
                }
            }
        }

        private static bool IsOnlyBranch(ModelItem item, ModelItem root)
        {
            for (; !item.Equals(root); item = item.Parent)
                if (item.Parent.Children.Skip(1).Any()) return false;
            return true;
        }
    }
}
