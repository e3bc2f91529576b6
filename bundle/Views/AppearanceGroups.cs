using System;
using System.Collections;
using System.Collections.Generic;
using System.Linq;
using Autodesk.Navisworks.Api;

namespace NwdMcp
{
    /// <summary>
    /// Geometry items grouped by their target override, so that there is one API call per distinct appearance, not per item. Add
    /// the items, run Plan, then call Restore.
    /// </summary>
    internal sealed class AppearanceGroups
    {
        private readonly bool isPermanent;
        private readonly Dictionary<ModelItem, Appearance> targets = new Dictionary<ModelItem, Appearance>();
        private readonly Dictionary<Appearance, ModelItemCollection> leaves = new Dictionary<Appearance, ModelItemCollection>(),
            instanceRoots = new Dictionary<Appearance, ModelItemCollection>();

        public AppearanceGroups(bool isPermanent) { this.isPermanent = isPermanent; }

        /// <summary>Sets <paramref name="appearance"/> as the target override of <paramref name="item"/>.</summary>
        public void Add(ModelItem item, Appearance appearance) { targets[item] = appearance; }

        /// <summary>
        /// Groups the items, yielding after each. An override on a shared leaf affects its other instances, so an instance whose
        /// parts can share one appearance is overridden at its root.
        /// </summary>
        public IEnumerable Plan()
        {
            var pendingRoots = new Queue<ModelItem>();
            var visited = new HashSet<ModelItem>();
            foreach (var target in targets)
            {
                ModelItem root = SharedGeometry.IsShared(target.Key) ? SharedGeometry.FindInstanceRoot(target.Key) : null;
                if (ReferenceEquals(root, null)) AddTo(leaves, target.Key, target.Value);
                else if (visited.Add(root)) pendingRoots.Enqueue(root);
                yield return null;
            }
            while (pendingRoots.Count > 0)
            {
                ModelItem root = pendingRoots.Dequeue();
                var parts = new List<Part>();
                foreach (ModelItem item in root.DescendantsAndSelf)
                {
                    if (item.HasGeometry) parts.Add(ReadPart(item));
                    yield return null;
                }
                int? rgb = FindCommonOverride(parts, appearance => appearance.Rgb),
                    transparency = FindCommonOverride(parts, appearance => appearance.Transparency);
                if (rgb.HasValue && transparency.HasValue)
                {
                    AddTo(instanceRoots, root, new Appearance(rgb.Value, transparency.Value));
                    continue;
                }
                foreach (Part part in parts) AddTo(leaves, part.Item, part.Override);
                // The other instances are set again afterwards, to their current appearance.
                foreach (Part part in parts.Where(candidate => visited.Add(candidate.Item.Instances.First)))
                    foreach (ModelItem instance in part.Item.Instances)
                    {
                        ModelItem otherRoot = SharedGeometry.FindInstanceRoot(instance);
                        if (!ReferenceEquals(otherRoot, null) && visited.Add(otherRoot)) pendingRoots.Enqueue(otherRoot);
                        yield return null;
                    }
            }
        }

        /// <summary>Replaces the items' overrides in <paramref name="document"/> with the planned ones.</summary>
        public void Restore(Document document)
        {
            foreach (var groups in new[] { leaves, instanceRoots })
            {
                foreach (ModelItemCollection items in groups.Values)
                {
                    if (isPermanent) document.Models.ResetPermanentMaterials(items);
                    else document.Models.ResetTemporaryMaterials(items);
                }
                foreach (var group in groups) group.Key.ApplyOverride(document, group.Value, isPermanent);
            }
        }

        private sealed class Part
        {
            public ModelItem Item;
            public Appearance Override, Result;
        }

        private Part ReadPart(ModelItem item)
        {
            ModelGeometry geometry = item.Geometry;
            Appearance underlying = isPermanent ? Appearance.GetOriginal(geometry) : Appearance.GetPermanent(geometry), appearance;
            if (!targets.TryGetValue(item, out appearance))
                appearance = (isPermanent ? Appearance.GetPermanent(geometry) : Appearance.GetActive(geometry)).Subtract(underlying);
            return new Part { Item = item, Override = appearance, Result = appearance.Overlay(underlying) };
        }

        /// <summary>
        /// Returns the single override of a channel that gives every part its result: Appearance.None for no override,
        /// or null if the results differ.
        /// </summary>
        private static int? FindCommonOverride(List<Part> parts, Func<Appearance, int> getChannel)
        {
            if (parts.All(part => getChannel(part.Override) == Appearance.None)) return Appearance.None;
            int first = getChannel(parts[0].Result);
            return parts.All(part => getChannel(part.Result) == first) ? first : (int?)null;
        }

        private static void AddTo(Dictionary<Appearance, ModelItemCollection> groups, ModelItem item, Appearance appearance)
        {
            ModelItemCollection items;
            if (!groups.TryGetValue(appearance, out items)) groups[appearance] = items = new ModelItemCollection();
            items.Add(item);
        }
    }
}
