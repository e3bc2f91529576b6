using System;
using System.Collections.Generic;
using System.Linq;
using Autodesk.Navisworks.Api;

namespace NwdMcp
{
    /// <summary>The user's appearance of each item that an agent overrode. Navisworks does not record who made an override.</summary>
    internal sealed class OverrideHistory
    {
        /// <summary>Immutable, so that all items with the same history can share one instance.</summary>
        private sealed class Entry
        {
            public static readonly Entry Empty = new Entry();

            public Appearance UserAppearance;
            /// <summary>Every appearance that an agent applied to the item, because an undo can restore any of them.</summary>
            public Appearance[] AgentAppearances = { };

            /// <summary>Returns <paramref name="current"/> with the user's value in each channel that an agent overrode.</summary>
            public Appearance RemoveAgentOverrides(Appearance current)
            {
                int rgb = current.Rgb, transparency = current.Transparency;
                foreach (Appearance applied in AgentAppearances)
                {
                    if (applied.Rgb == current.Rgb && applied.Rgb != Appearance.None) rgb = UserAppearance.Rgb;
                    if (applied.Transparency == current.Transparency && applied.Transparency != Appearance.None)
                        transparency = UserAppearance.Transparency;
                }
                return new Appearance(rgb, transparency);
            }
        }

        /// <summary>Keyed by model Guid, then by the key within the model, because other models may be added or removed.</summary>
        private static readonly Dictionary<Guid, Dictionary<string, Entry>> EntriesByModel = new Dictionary<Guid, Dictionary<string, Entry>>();

        private readonly Dictionary<string, Entry>[] entries;
        private readonly Dictionary<Tuple<Entry, Appearance, Appearance>, Entry> successors =
            new Dictionary<Tuple<Entry, Appearance, Appearance>, Entry>();

        public OverrideHistory(Document document)
        {
            foreach (Model model in document.Models)
                if (!EntriesByModel.ContainsKey(model.Guid)) EntriesByModel[model.Guid] = new Dictionary<string, Entry>();
            entries = document.Models.Select(model => EntriesByModel[model.Guid]).ToArray();
        }

        /// <summary>Enumerates a copy, because another edit may add entries between two slices.</summary>
        public IEnumerable<string> OverriddenKeys
        {
            get
            {
                return Enumerable.Range(0, entries.Length)
                    .SelectMany(modelIndex => entries[modelIndex].Keys.ToArray().Select(relativeKey => Key.EncodeStep(modelIndex) + relativeKey));
            }
        }

        /// <summary>
        /// Returns <paramref name="current"/>, the appearance of the item at <paramref name="key"/>, without the agent's
        /// overrides.
        /// </summary>
        public Appearance GetUserAppearance(string key, Appearance current)
        {
            string relativeKey;
            return GetEntry(GetModelEntries(key, out relativeKey), relativeKey).RemoveAgentOverrides(current);
        }

        /// <summary>
        /// Records that an agent overrides <paramref name="current"/>, the appearance of the item at <paramref name="key"/>, with
        /// <paramref name="applied"/>.
        /// </summary>
        public void RecordOverride(string key, Appearance current, Appearance applied)
        {
            string relativeKey;
            Dictionary<string, Entry> modelEntries = GetModelEntries(key, out relativeKey);
            Entry previous = GetEntry(modelEntries, relativeKey), next;
            var transition = Tuple.Create(previous, previous.RemoveAgentOverrides(current), applied);
            if (!successors.TryGetValue(transition, out next))
                successors[transition] = next = new Entry
                {
                    UserAppearance = transition.Item2, AgentAppearances = previous.AgentAppearances.Union(new[] { applied }).ToArray(),
                };
            modelEntries[relativeKey] = next;
        }

        /// <summary>Gives the item at <paramref name="toKey"/> the history of the one at <paramref name="fromKey"/>.</summary>
        public void CopyEntry(string fromKey, string toKey)
        {
            string relativeKey;
            Entry entry = GetEntry(GetModelEntries(fromKey, out relativeKey), relativeKey);
            if (entry != Entry.Empty) GetModelEntries(toKey, out relativeKey)[relativeKey] = entry;
        }

        private Dictionary<string, Entry> GetModelEntries(string key, out string relativeKey)
        {
            int modelIndex = Key.DecodePath(key)[0];
            relativeKey = key.Substring(Key.EncodeStep(modelIndex).Length);
            return entries[modelIndex];
        }

        private static Entry GetEntry(Dictionary<string, Entry> modelEntries, string relativeKey)
        {
            Entry entry;
            return modelEntries.TryGetValue(relativeKey, out entry) ? entry : Entry.Empty;
        }
    }
}
