using System;
using System.Collections;
using System.Collections.Generic;
using System.Linq;
using Autodesk.Navisworks.Api;
using Autodesk.Navisworks.Api.Interop.ComApi;

namespace Standin
{
    internal sealed class ComProperty : InwOaProperty
    {
        private static readonly Dictionary<Type, VariantDataType> Types = new Dictionary<Type, VariantDataType>
        {
            { typeof(string), VariantDataType.DisplayString }, { typeof(bool), VariantDataType.Boolean },
            { typeof(int), VariantDataType.Int32 }, { typeof(double), VariantDataType.Double },
            { typeof(DateTime), VariantDataType.DateTime },
        };

        public string name { get; set; }
        public string UserName { get; set; }
        public object value { get; set; }

        /// <summary>Converts to a stored property. A VARIANT has no units, and here no 64-bit integers.</summary>
        public Property ToProperty()
        {
            if (value == null || !Types.ContainsKey(value.GetType())) throw ComState.CreateError("Type mismatch.");
            return new Property(name, UserName, Types[value.GetType()], value);
        }
    }

    internal sealed class ComProperties : InwOaPropertyVec, InwOaPropertyColl
    {
        public readonly List<ComProperty> Members = new List<ComProperty>();

        public InwOaPropertyColl Properties() { return this; }
        public void Add(object p_newVal) { Members.Add((ComProperty)p_newVal); }
        public IEnumerator GetEnumerator() { return Members.GetEnumerator(); }
    }

    internal sealed class ComAttribute : InwGUIAttribute2
    {
        public Node Node;
        public Tab Tab;

        public string ClassUserName { get { return Tab.DisplayName; } }
        public bool UserDefined { get { return Tab.Name == UserTabs.TabName; } }

        public InwOaPropertyColl Properties()
        {
            var properties = new ComProperties();
            foreach (Property property in Tab.Properties)
                properties.Add(new ComProperty { name = property.Name, UserName = property.DisplayName, value = property.Read(Node) });
            return properties;
        }
    }

    /// <summary>An index is 1-based and counts only user-defined tabs; 0 adds a tab. A write replaces the entire tab.</summary>
    internal sealed class ComPropertyNode : InwGUIPropertyNode2, InwGUIAttributesColl
    {
        private static bool undoable = true;
        private static int writesUntilFailure = -1;
        private readonly Node node;

        public ComPropertyNode(Node node) { this.node = node; }

        public InwGUIAttributesColl GUIAttributes() { return this; }
        public IEnumerator GetEnumerator() { return node.Tabs.Select(tab => new ComAttribute { Node = node, Tab = tab }).ToList().GetEnumerator(); }
        public void RemoveUserDefined(int ndx) { EditTabs(tabs => tabs.RemoveAt(ndx - 1)); }

        public void SetUserDefined(int ndx, string user_name, string internal_name, InwOaPropertyVec props)
        {
            var tab = new Tab(UserTabs.TabName, user_name, ((ComProperties)props).Members.Select(property => property.ToProperty()).ToArray());
            EditTabs(tabs => { if (ndx == 0) tabs.Add(tab); else tabs[ndx - 1] = tab; });
        }

        /// <summary>Configures COM edits. Whether they enter the undo history is undocumented, so tests try both cases.</summary>
        [Command("com_edits")]
        private static void ConfigureEdits(bool are_undoable = true, int fail_after = -1)
        {
            undoable = are_undoable;
            writesUntilFailure = fail_after;
        }

        private void EditTabs(Action<List<Tab>> change)
        {
            if (writesUntilFailure >= 0 && writesUntilFailure-- == 0) throw ComState.CreateError("Unspecified error.");
            Document document = Application.ActiveDocument;
            List<Tab> tabs = node.Tabs.Skip(node.SourceTabs.Length).ToList();
            try { change(tabs); }
            catch (ArgumentOutOfRangeException) { throw ComState.CreateError("The index is out of range."); }
            Action<Dictionary<NodeRef, Tab[]>> store = tabsByItem => tabsByItem[node.Ref] = tabs.ToArray();
            if (!undoable) document.StartDisableUndo();
            if (document.HasPrivateCopy(document.UserTabs)) store(document.UserTabs.State);
            else document.UserTabs.Edit("Edit Property", store);
            if (!undoable) document.EndDisableUndo();
        }
    }
}
