using System;
using System.Collections.Generic;
using System.Linq;
using System.Text;
using Autodesk.Navisworks.Api;

namespace NwdMcp
{
    /// <summary>One slice of property values, as the JSON of nwd_host.contract.bulk_reads.ValueSlice.</summary>
    public sealed class PropertyReader
    {
        private const int NoIndex = -1;
        private const string AnyProperty = "*";

        private sealed class Column
        {
            public string[] Spelling;
            /// <summary>The index in encounteredColumns.</summary>
            public int EncounterIndex = NoIndex;
            public int[] RequestIndexes;
            /// <summary>The last item of the slice that had this property, and how many times it had it.</summary>
            public int LastItemIndex = -1, OccurrenceCount;
            public readonly List<int> ItemIndexes = new List<int>(), ValueCodes = new List<int>();

            public bool IsAppearance
            {
                get
                {
                    return Spelling[2] == PropertyCategoryNames.Material
                        || Spelling[3] == DataPropertyNames.ItemHidden || Spelling[3] == DataPropertyNames.ItemRequired;
                }
            }
        }

        /// <summary>Internal names are not unique: one IFC reader gives every tab the same.</summary>
        private sealed class NameMap<T> : Dictionary<string, Dictionary<string, T>> where T : class
        {
            public T Find(string displayName, string name)
            {
                Dictionary<string, T> byName;
                T value;
                return TryGetValue(displayName, out byName) && byName.TryGetValue(name, out value) ? value : null;
            }

            public T Set(string displayName, string name, T value)
            {
                if (!ContainsKey(displayName)) this[displayName] = new Dictionary<string, T>();
                return this[displayName][name] = value;
            }
        }

        private sealed class Tab
        {
            public int[] RequestIndexes;
            /// <summary>Represents the tab itself, if AnyProperty is requested.</summary>
            public Column Presence;
            public bool HasRequestedProperties;
            public readonly NameMap<Column> Columns = new NameMap<Column>();
        }

        /// <summary>Name matches remain valid for the next slice of the same read.</summary>
        private static PropertyReader cachedReader;

        private readonly string[] categories, names, exactNames;
        private readonly bool readsEveryTab;
        private readonly NameMap<Tab> tabs = new NameMap<Tab>();
        private readonly List<Column> encounteredColumns = new List<Column>(), hitColumns = new List<Column>();
        /// <summary>The properties of the current item, as column indexes. Most items share a layout.</summary>
        private readonly StringBuilder layout = new StringBuilder();
        private readonly Dictionary<string, List<int>> itemsByLayout = new Dictionary<string, List<int>>();
        private readonly ValueTable values = new ValueTable();
        /// <summary>The requested names whose exact spelling the current tab has not had yet.</summary>
        private readonly HashSet<string> pendingNames = new HashSet<string>();
        private ValueWriter writer;
        private int itemCount;
        private bool stopsAtExactNames;

        private PropertyReader(string[] categories, string[] exactNames)
        {
            this.categories = categories;
            this.exactNames = exactNames;
            names = exactNames.Select(FoldCase).ToArray();
            readsEveryTab = categories.Contains(null);
        }

        /// <summary>Returns a reader of every property.</summary>
        public static PropertyReader ForAllProperties() { return ForProperties(new string[] { null }, new string[] { null }); }

        /// <summary>
        /// Returns a reader of the parallel arrays <paramref name="categories"/> and <paramref name="names"/>, which match
        /// display or internal names case-insensitively. Null matches any name.
        /// </summary>
        public static PropertyReader ForProperties(string[] categories, string[] names)
        {
            categories = categories.Select(FoldCase).ToArray();
            bool isSame = cachedReader != null && cachedReader.categories.SequenceEqual(categories) && cachedReader.exactNames.SequenceEqual(names);
            return isSame ? cachedReader : cachedReader = new PropertyReader(categories, names);
        }

        /// <summary>Whether a value was read that hiding or coloring an item changes.</summary>
        public bool HasReadAppearance { get { return hitColumns.Any(column => column.IsAppearance); } }

        /// <summary>Reads the values of the comma-separated <paramref name="keys"/>, until the time slice expires.</summary>
        public ArraySegment<byte> Read(Document document, string keys)
        {
            var slice = new TimeSlice();
            Reset(document);
            var itemKeys = new ItemKeys(document);
            foreach (string key in Key.Split(keys))
            {
                using (ModelItem item = itemKeys.GetItem(key)) ReadItem(item);
                if (slice.IsExpired) break;
            }
            WriteSlice(ReplyBuffer.Begin());
            return ReplyBuffer.End();
        }

        /// <summary>Adds the requested values of <paramref name="item"/> to the slice that Reset began.</summary>
        internal void ReadItem(ModelItem item)
        {
            layout.Length = 0;
            if (names.Length > 0)
                foreach (PropertyCategory category in item.PropertyCategories) ReadTab(category, itemCount);
            if (readsEveryTab) RecordLayout(itemCount);
            itemCount++;
        }

        internal StringBuilder WriteSlice(StringBuilder json)
        {
            json.Append("{\"done\":").Append(itemCount);
            values.WriteTo(json.Append(",\"values\":"));
            json.Append(",\"hits\":").AppendList(hitColumns.SelectMany(column => column.RequestIndexes, Tuple.Create), WriteHits);
            if (readsEveryTab)
            {
                json.Append(",\"met\":").AppendList(encounteredColumns, WriteSpelling);
                json.Append(",\"layouts\":").AppendList(itemsByLayout, WriteLayout);
            }
            return json.Append('}');
        }

        /// <summary>Begins a slice. With <paramref name="stopAtExactNames"/>, it may omit other spellings of a name that a tab has exactly.</summary>
        internal void Reset(Document document, bool stopAtExactNames = false)
        {
            // A read of every tab must report every name.
            stopsAtExactNames = stopAtExactNames && !readsEveryTab;
            itemCount = 0;
            writer = new ValueWriter(document);
            foreach (Column column in encounteredColumns.Concat(hitColumns))
            {
                column.EncounterIndex = NoIndex;
                column.LastItemIndex = -1;
                column.ItemIndexes.Clear();
                column.ValueCodes.Clear();
            }
            encounteredColumns.Clear();
            hitColumns.Clear();
            itemsByLayout.Clear();
            values.Clear();
        }

        private void ReadTab(PropertyCategory category, int itemIndex)
        {
            string tabDisplayName = category.DisplayName ?? "", tabName = category.Name ?? "";
            Tab tab = tabs.Find(tabDisplayName, tabName) ?? tabs.Set(tabDisplayName, tabName, CreateTab(tabDisplayName, tabName));
            if (tab.Presence != null && tab.Presence.LastItemIndex != itemIndex)
            {
                tab.Presence.LastItemIndex = itemIndex;
                AddValue(tab.Presence, itemIndex, "\"\"");
            }
            if (!tab.HasRequestedProperties) return;
            pendingNames.Clear();
            if (stopsAtExactNames)
                foreach (int index in tab.RequestIndexes) pendingNames.Add(exactNames[index]);
            foreach (DataProperty property in category.Properties)
            {
                string displayName = property.DisplayName ?? "";
                Column column = GetColumn(tab, tabDisplayName, displayName, tabName, property.Name ?? "");
                // All four names can repeat in one item. The second occurrence is "Name (2)".
                if (column.LastItemIndex == itemIndex)
                    column = GetColumn(tab, tabDisplayName, displayName + " (" + ++column.OccurrenceCount + ")", tabName, "");
                column.LastItemIndex = itemIndex;
                column.OccurrenceCount = 1;
                if (column.EncounterIndex == NoIndex)
                {
                    column.EncounterIndex = encounteredColumns.Count;
                    encounteredColumns.Add(column);
                }
                if (readsEveryTab) layout.Append(layout.Length > 0 ? "," : "").Append(column.EncounterIndex);
                if (column.RequestIndexes.Length == 0) continue;
                AddValue(column, itemIndex, writer.Write(property.Value));
                if (pendingNames.Remove(column.Spelling[1]) && pendingNames.Count == 0) return;
            }
        }

        private Tab CreateTab(string displayName, string name)
        {
            int[] requested = FindMatchingIndexes(categories, Enumerable.Range(0, categories.Length), displayName, name);
            int[] presence = requested.Where(index => names[index] == AnyProperty).ToArray();
            return new Tab
            {
                RequestIndexes = requested.Except(presence).ToArray(),
                HasRequestedProperties = requested.Length > presence.Length,
                Presence = presence.Length == 0
                    ? null
                    : new Column { Spelling = new[] { displayName, AnyProperty, name, "" }, RequestIndexes = presence },
            };
        }

        private Column GetColumn(Tab tab, string tabDisplayName, string displayName, string tabName, string name)
        {
            return tab.Columns.Find(displayName, name) ?? tab.Columns.Set(displayName, name, new Column
            {
                Spelling = new[] { tabDisplayName, displayName, tabName, name },
                RequestIndexes = FindMatchingIndexes(names, tab.RequestIndexes, displayName, name),
            });
        }

        private void AddValue(Column column, int itemIndex, string json)
        {
            if (column.ItemIndexes.Count == 0) hitColumns.Add(column);
            column.ItemIndexes.Add(itemIndex);
            column.ValueCodes.Add(values.GetOrAddCode(json));
        }

        private void RecordLayout(int itemIndex)
        {
            string layoutKey = layout.ToString();
            if (!itemsByLayout.ContainsKey(layoutKey)) itemsByLayout[layoutKey] = new List<int>();
            itemsByLayout[layoutKey].Add(itemIndex);
        }

        private static int[] FindMatchingIndexes(string[] requestedNames, IEnumerable<int> candidateIndexes, string displayName, string name)
        {
            string[] acceptedNames = { null, FoldCase(displayName), FoldCase(name) };
            return candidateIndexes.Where(index => acceptedNames.Contains(requestedNames[index])).ToArray();
        }

        private static string FoldCase(string name)
        {
            return name == null ? null : name.Trim().ToUpperInvariant().ToLowerInvariant().Replace("\u00df", "ss");
        }

        private static StringBuilder WriteSpelling(StringBuilder json, Column column) { return json.AppendList(column.Spelling, Json.AppendString); }

        private static StringBuilder WriteLayout(StringBuilder json, KeyValuePair<string, List<int>> entry)
        {
            return json.Append("[[").Append(entry.Key).Append("],").AppendIntegers(entry.Value).Append(']');
        }

        private static StringBuilder WriteHits(StringBuilder json, Tuple<Column, int> hits)
        {
            json.Append("{\"wanted\":").Append(hits.Item2).Append(",\"spelling\":").AppendList(hits.Item1.Spelling, Json.AppendString);
            if (hits.Item1.IsAppearance) json.Append(",\"appearance\":true");
            return json.Append(",\"items\":").AppendIntegers(hits.Item1.ItemIndexes).Append(",\"values\":")
                .AppendIntegers(hits.Item1.ValueCodes).Append('}');
        }
    }
}
