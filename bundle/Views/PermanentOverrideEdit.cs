using System.Collections;
using System.Collections.Generic;
using System.Linq;
using Autodesk.Navisworks.Api;

namespace NwdMcp
{
    /// <summary>
    /// One edit of the overrides that are saved with the document: a reset, or a list of overrides. It is planned in slices,
    /// which modify nothing, so that applying it takes only a few native calls.
    /// </summary>
    public sealed class PermanentOverrideEdit
    {
        private readonly Document document;
        private readonly OverrideHistory history;
        private readonly List<KeyValuePair<Appearance, ModelItemCollection>> overrides = new List<KeyValuePair<Appearance, ModelItemCollection>>();
        private readonly AppearanceGroups originalOverrides = new AppearanceGroups(true), overridesAfterReset = new AppearanceGroups(true);
        /// <summary>The appearance planned so far for each affected item.</summary>
        private readonly Dictionary<string, Appearance> plannedAppearances = new Dictionary<string, Appearance>();

        public PermanentOverrideEdit(Document document)
        {
            this.document = document;
            history = new OverrideHistory(document);
        }

        /// <summary>The number of geometry items whose appearance will change.</summary>
        public int ChangedCount { get; private set; }

        /// <summary>
        /// Returns a loop that plans to apply <paramref name="appearance"/> to <paramref name="items"/>, whose comma-separated
        /// keys are <paramref name="keys"/>.
        /// </summary>
        public SlicedLoop PlanOverride(string keys, ModelItemCollection items, Appearance appearance)
        {
            overrides.Add(new KeyValuePair<Appearance, ModelItemCollection>(appearance, items));
            return new SlicedLoop(EnumerateOverrideSteps(keys, appearance));
        }

        /// <summary>
        /// Returns a loop that plans to reset the agent's overrides below <paramref name="keys"/> (null for the whole document),
        /// and with <paramref name="includeUserOverrides"/> also the user's.
        /// </summary>
        public SlicedLoop PlanReset(string keys, bool includeUserOverrides)
        {
            var itemKeys = new ItemKeys(document);
            IEnumerable<TraversalNode> overriddenNodes =
                history.OverriddenKeys.Select(key => new TraversalNode(key, itemKeys.FindItem(Key.DecodePath(key))));
            IEnumerable<TraversalNode> nodes = keys == null && !includeUserOverrides ? overriddenNodes : TraversalNode.Traverse(document, keys);
            return new SlicedLoop(EnumerateResetSteps(nodes, includeUserOverrides));
        }

        /// <summary>Applies the planned edit.</summary>
        public void Apply()
        {
            overridesAfterReset.Restore(document);
            foreach (var entry in overrides) entry.Key.ApplyOverride(document, entry.Value, true);
        }

        /// <summary>Returns a loop that prepares Revert. Run it after the last PlanOverride.</summary>
        public SlicedLoop PlanRevert() { return new SlicedLoop(originalOverrides.Plan()); }

        /// <summary>Reverts this edit, inside the transaction that applied it.</summary>
        public void Revert() { originalOverrides.Restore(document); }

        private IEnumerable EnumerateOverrideSteps(string keys, Appearance appearance)
        {
            foreach (TraversalNode node in TraversalNode.Traverse(document, keys))
            {
                ModelGeometry geometry = node.Geometry;
                if (!ReferenceEquals(geometry, null))
                {
                    Appearance current = Appearance.GetPermanent(geometry), planned;
                    history.RecordOverride(node.ItemKey, current, appearance);
                    PlanItem(node, Appearance.GetOriginal(geometry), current,
                        appearance.Overlay(plannedAppearances.TryGetValue(node.ItemKey, out planned) ? planned : current));
                }
                yield return null;
            }
        }

        private IEnumerable EnumerateResetSteps(IEnumerable<TraversalNode> nodes, bool includeUserOverrides)
        {
            foreach (TraversalNode node in nodes)
            {
                ModelGeometry geometry = node.Geometry;
                if (!ReferenceEquals(geometry, null) && !plannedAppearances.ContainsKey(node.ItemKey))
                {
                    Appearance original = Appearance.GetOriginal(geometry), current = Appearance.GetPermanent(geometry);
                    Appearance next = includeUserOverrides ? original : history.GetUserAppearance(node.ItemKey, current);
                    if (PlanItem(node, original, current, next)) overridesAfterReset.Add(node.Item, next.Subtract(original));
                }
                yield return null;
            }
            foreach (object step in overridesAfterReset.Plan()) yield return step;
        }

        private bool PlanItem(TraversalNode node, Appearance original, Appearance current, Appearance next)
        {
            Appearance planned;
            if (!plannedAppearances.TryGetValue(node.ItemKey, out planned))
            {
                if (next.Equals(planned = current)) return false;
                originalOverrides.Add(node.Item, current.Subtract(original));
            }
            plannedAppearances[node.ItemKey] = next;
            ChangedCount += (next.Equals(current) ? 0 : 1) - (planned.Equals(current) ? 0 : 1);
            return true;
        }
    }
}
