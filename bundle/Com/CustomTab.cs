#if HAS_COMAPI
using System;
using System.Collections;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using Autodesk.Navisworks.Api;
using Autodesk.Navisworks.Api.ComApi;
using Autodesk.Navisworks.Api.Interop.ComApi;

namespace NwdMcp
{
    /// <summary>Writes one custom property tab on many items. Only COM can, and it always replaces the entire tab.</summary>
    public sealed class CustomTab
    {
        internal sealed class Entry
        {
            public string Name, InternalName;
            /// <summary>Null in a change that removes the property.</summary>
            public object Value;
        }

        private sealed class TabEdit
        {
            public InwOaPath Path;
            public string TabName;
            public List<Entry> Before, After;
        }

        public readonly SlicedLoop PlanLoop;
        private readonly InwOpState10 state = ComApiBridge.State;
        private readonly List<TabEdit> plannedEdits = new List<TabEdit>();
        private readonly string tabName;

        /// <summary>An item on which a tab of this name comes from its file, and so cannot be written.</summary>
        public string ItemWithAuthoredTab { get; private set; }

        /// <summary>A requested name that matches no name of an item exactly, and several in another letter case.</summary>
        public string AmbiguousName { get; private set; }

        /// <summary>
        /// Prepares to write the tab <paramref name="tabName"/>; PlanLoop modifies nothing. The fields of
        /// <paramref name="changes"/> are separated by NUL: keys and a property count, then each property's name, kind and value
        /// as text.
        /// </summary>
        public CustomTab(Document document, string tabName, string changes)
        {
            this.tabName = tabName;
            PlanLoop = new SlicedLoop(PlanAll(new ItemKeys(document), changes));
        }

        /// <summary>
        /// Writes the tabs as the edit <paramref name="label"/>, and returns the item count. If a write fails, it reverts the
        /// earlier ones, because a rollback may not cover COM edits.
        /// </summary>
        public int Apply(string label)
        {
            int writtenCount = 0;
            state.BeginEdit(label);
            try
            {
                for (; writtenCount < plannedEdits.Count; writtenCount++) WriteEntries(plannedEdits[writtenCount], plannedEdits[writtenCount].After);
                return writtenCount;
            }
            catch (Exception)
            {
                foreach (TabEdit edit in plannedEdits.Take(writtenCount)) WriteEntries(edit, edit.Before);
                throw;
            }
            finally
            {
                state.EndEdit();
            }
        }

        private IEnumerable PlanAll(ItemKeys itemKeys, string changes)
        {
            int offset = 0;
            Func<string> readField = () =>
            {
                int start = offset, end = changes.IndexOf('\0', start);
                offset = (end < 0 ? changes.Length : end) + 1;
                return changes.Substring(start, offset - 1 - start);
            };
            while (offset < changes.Length && ItemWithAuthoredTab == null)
            {
                string keys = readField();
                var entries = new List<Entry>();
                for (int remainingCount = int.Parse(readField(), CultureInfo.InvariantCulture); remainingCount > 0; remainingCount--)
                    entries.Add(new Entry { Name = readField(), Value = ParseValue(readField(), readField()) });
                foreach (string key in Key.Split(keys))
                {
                    PlanItem(itemKeys.GetItem(key), entries);
                    yield return null;
                }
            }
        }

        private static object ParseValue(string kind, string text)
        {
            switch (kind)
            {
                case "removed": return null;
                case "boolean": return bool.Parse(text);
                case "integer": return int.Parse(text, CultureInfo.InvariantCulture);
                case "number": return double.Parse(text, CultureInfo.InvariantCulture);
                case "date": return DateTime.Parse(text, CultureInfo.InvariantCulture);
                default: return text;
            }
        }

        /// <summary>Returns the member of names that equals requested, exactly or else in any letter case; requested if none does.</summary>
        private string SelectName(string requested, IEnumerable<string> names)
        {
            List<string> matches = names.Where(name => string.Equals(name, requested, StringComparison.OrdinalIgnoreCase)).Distinct().ToList();
            if (matches.Count == 0 || matches.Contains(requested)) return requested;
            if (matches.Count > 1) AmbiguousName = requested;
            return matches[0];
        }

        private void PlanItem(ModelItem item, List<Entry> changes)
        {
            var edit = new TabEdit { Path = ComApiBridge.ToInwOaPath(item), Before = new List<Entry>() };
            List<InwGUIAttribute2> tabs = ListTabs(state, edit.Path).ToList();
            edit.TabName = SelectName(tabName, tabs.Select(tab => tab.ClassUserName));
            InwGUIAttribute2[] matchingTabs = tabs.Where(tab => tab.ClassUserName == edit.TabName).ToArray();
            if (matchingTabs.Any(tab => !tab.UserDefined)) ItemWithAuthoredTab = item.DisplayName ?? "";
            if (matchingTabs.Length > 0) edit.Before = ReadEntries(matchingTabs[0]);
            edit.After = MergeEntries(edit.Before, changes);
            plannedEdits.Add(edit);
        }

        private List<Entry> MergeEntries(List<Entry> before, List<Entry> changes)
        {
            var after = new List<Entry>(before);
            foreach (Entry change in changes)
            {
                string name = SelectName(change.Name, after.Select(entry => entry.Name));
                int index = after.FindIndex(entry => entry.Name == name);
                if (index >= 0) after[index] = new Entry { Name = after[index].Name, InternalName = after[index].InternalName, Value = change.Value };
                else after.Add(new Entry { Name = change.Name, InternalName = CreateInternalName(change.Name), Value = change.Value });
            }
            after.RemoveAll(entry => entry.Value == null);
            return after;
        }

        /// <summary>Returns an identifier that is unique to <paramref name="name"/>, and the same on every item.</summary>
        private static string CreateInternalName(string name)
        {
            return "nwd_mcp_" + string.Concat(name.Select(character =>
                character < 128 && char.IsLetterOrDigit(character) ? character.ToString() : "_" + ((int)character).ToString("x4")));
        }

        private void WriteEntries(TabEdit edit, List<Entry> entries)
        {
            int index = ListTabs(state, edit.Path).Where(tab => tab.UserDefined).ToList().FindIndex(tab => tab.ClassUserName == edit.TabName) + 1;
            if (entries.Count > 0) WriteTab(state, edit.Path, index, edit.TabName, entries);
            else if (index > 0) GetNode(state, edit.Path).RemoveUserDefined(index);
        }

        /// <summary>
        /// Writes <paramref name="entries"/> as the tab <paramref name="name"/>. <paramref name="index"/> is 1-based and counts
        /// only user-defined tabs; 0 adds a tab.
        /// </summary>
        internal static void WriteTab(InwOpState10 state, InwOaPath path, int index, string name, List<Entry> entries)
        {
            var properties = (InwOaPropertyVec)state.ObjectFactory(nwEObjectType.eObjectType_nwOaPropertyVec, null, null);
            foreach (Entry entry in entries)
            {
                var property = (InwOaProperty)state.ObjectFactory(nwEObjectType.eObjectType_nwOaProperty, null, null);
                property.name = entry.InternalName;
                property.UserName = entry.Name;
                property.value = entry.Value;
                properties.Properties().Add(property);
            }
            GetNode(state, path).SetUserDefined(index, name, CreateInternalName(name), properties);
        }

        internal static List<Entry> ReadEntries(InwGUIAttribute2 tab)
        {
            var entries = new List<Entry>();
            foreach (InwOaProperty property in tab.Properties())
                entries.Add(new Entry { Name = property.UserName, InternalName = property.name, Value = property.value ?? "" });
            return entries;
        }

        internal static IEnumerable<InwGUIAttribute2> ListTabs(InwOpState10 state, InwOaPath path)
        {
            foreach (InwGUIAttribute2 tab in GetNode(state, path).GUIAttributes()) yield return tab;
        }

        private static InwGUIPropertyNode2 GetNode(InwOpState10 state, InwOaPath path)
        {
            return (InwGUIPropertyNode2)state.GetGUIPropertyNode(path, true);
        }
    }
}
#endif
