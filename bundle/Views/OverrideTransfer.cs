#if HAS_COMAPI
using System.Collections;
using System.Collections.Generic;
using System.Linq;
using Autodesk.Navisworks.Api;

namespace NwdMcp
{
    /// <summary>Copies the custom tabs, colors and transforms of one model's items to their successors. PlanLoop modifies nothing.</summary>
    public sealed class OverrideTransfer
    {
        public readonly SlicedLoop PlanLoop;
        private readonly Document document;
        private readonly Dictionary<string, string> successors = new Dictionary<string, string>();
        private readonly List<string> orphanedKeys = new List<string>();
        private readonly CustomTabCopy tabs = new CustomTabCopy();
        private readonly AppearanceGroups appearances = new AppearanceGroups(true);
        private readonly Dictionary<string, KeyValuePair<Transform3D, ModelItemCollection>> itemsByTransform =
            new Dictionary<string, KeyValuePair<Transform3D, ModelItemCollection>>();

        /// <summary>
        /// Prepares the transfer from the model at <paramref name="rootKey"/>. The comma-separated <paramref name="newKeys"/> are
        /// the successors of <paramref name="oldKeys"/>, in the same order.
        /// </summary>
        public OverrideTransfer(Document document, string rootKey, string oldKeys, string newKeys)
        {
            this.document = document;
            PlanLoop = new SlicedLoop(Plan(rootKey, oldKeys, newKeys));
        }

        /// <summary>The comma-separated keys of the items that have overrides or tabs, and no successor.</summary>
        public string OrphanedKeys { get { return string.Join(",", orphanedKeys); } }
        public int OrphanedTabCount { get; private set; }
        public string FirstOrphanedTab { get; private set; }

        /// <summary>Applies the planned transfer. <paramref name="label"/> names the edit that copies the tabs.</summary>
        public void Apply(string label)
        {
            tabs.Apply(label);
            appearances.Restore(document);
            foreach (var transform in itemsByTransform.Values) document.Models.OverridePermanentTransform(transform.Value, transform.Key, false);
        }

        private IEnumerable Plan(string rootKey, string oldKeys, string newKeys)
        {
            foreach (var pair in Key.Split(oldKeys).Zip(Key.Split(newKeys), (oldKey, newKey) => new { oldKey, newKey }))
                yield return successors[pair.oldKey] = pair.newKey;
            var itemKeys = new ItemKeys(document);
            var history = new OverrideHistory(document);
            foreach (TraversalNode node in TraversalNode.Traverse(document, rootKey))
            {
                PlanItem(node, itemKeys, history);
                yield return null;
            }
            foreach (object step in appearances.Plan()) yield return step;
        }

        private void PlanItem(TraversalNode node, ItemKeys itemKeys, OverrideHistory history)
        {
            ModelGeometry geometry = node.Geometry;
            bool hasGeometry = !ReferenceEquals(geometry, null);
            Appearance appearance = hasGeometry
                ? Appearance.GetPermanent(geometry).Subtract(Appearance.GetOriginal(geometry))
                : Appearance.NoOverride;
            Transform3D transform = hasGeometry ? geometry.PermanentOverrideTransform : null;
            bool hasTransform = !ReferenceEquals(transform, null) && !transform.IsIdentity();
            List<CustomTabCopy.Tab> itemTabs = tabs.ReadTabs(node.Item);
            if (!hasTransform && appearance.Equals(Appearance.NoOverride) && itemTabs.Count == 0) return;

            string successorKey;
            if (!successors.TryGetValue(node.ItemKey, out successorKey))
            {
                orphanedKeys.Add(node.ItemKey);
                if (itemTabs.Count > 0 && OrphanedTabCount++ == 0) FirstOrphanedTab = itemTabs[0].Name + " of " + node.Item.DisplayName;
                return;
            }
            ModelItem successor = itemKeys.GetItem(successorKey);
            tabs.PlanCopy(successor, itemTabs);
            if (hasTransform) AddTransform(successor, transform);
            if (appearance.Equals(Appearance.NoOverride)) return;
            appearances.Add(successor, appearance);
            history.CopyEntry(node.ItemKey, successorKey);
        }

        private void AddTransform(ModelItem item, Transform3D transform)
        {
            Matrix3 linear = transform.Linear;
            Vector3D translation = transform.Translation;
            var cells = Enumerable.Range(0, 9).Select(index => linear.Get(index / 3, index % 3))
                .Concat(new[] { translation.X, translation.Y, translation.Z });
            string signature = string.Join(" ", cells.Select(cell => cell.ToString("R")));
            if (!itemsByTransform.ContainsKey(signature))
                itemsByTransform[signature] = new KeyValuePair<Transform3D, ModelItemCollection>(transform, new ModelItemCollection());
            itemsByTransform[signature].Value.Add(item);
        }
    }
}
#endif
