#if HAS_COMAPI
using System.Collections.Generic;
using System.Linq;
using Autodesk.Navisworks.Api;
using Autodesk.Navisworks.Api.ComApi;
using Autodesk.Navisworks.Api.Interop.ComApi;

namespace NwdMcp
{
    /// <summary>Copies custom property tabs from item to item, with the internal names and types of their properties.</summary>
    internal sealed class CustomTabCopy
    {
        public sealed class Tab
        {
            public string Name;
            public List<CustomTab.Entry> Entries;
        }

        private readonly InwOpState10 state = ComApiBridge.State;
        private readonly List<KeyValuePair<InwOaPath, Tab>> plannedCopies = new List<KeyValuePair<InwOaPath, Tab>>();

        /// <summary>Returns the user-defined tabs of <paramref name="item"/>.</summary>
        public List<Tab> ReadTabs(ModelItem item)
        {
            return CustomTab.ListTabs(state, ComApiBridge.ToInwOaPath(item)).Where(tab => tab.UserDefined)
                .Select(tab => new Tab { Name = tab.ClassUserName, Entries = CustomTab.ReadEntries(tab) }).ToList();
        }

        /// <summary>Queues <paramref name="tabs"/> to be added to <paramref name="target"/>.</summary>
        public void PlanCopy(ModelItem target, List<Tab> tabs)
        {
            foreach (Tab tab in tabs) plannedCopies.Add(new KeyValuePair<InwOaPath, Tab>(ComApiBridge.ToInwOaPath(target), tab));
        }

        /// <summary>Writes the queued tabs as the edit <paramref name="label"/>.</summary>
        public void Apply(string label)
        {
            if (plannedCopies.Count == 0) return;
            state.BeginEdit(label);
            try
            {
                foreach (var copy in plannedCopies) CustomTab.WriteTab(state, copy.Key, 0, copy.Value.Name, copy.Value.Entries);
            }
            finally
            {
                state.EndEdit();
            }
        }
    }
}
#endif
