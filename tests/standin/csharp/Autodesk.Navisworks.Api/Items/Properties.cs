using System;
using System.Collections;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using Standin;

namespace Autodesk.Navisworks.Api
{
    [Serializable]
    public partial class NamedConstant : NativeHandle
    {
        private readonly string name, displayName;

        public NamedConstant(string name) : this(name, "") { }
        public NamedConstant(string name, string displayName) { this.name = name; this.displayName = displayName; }

        public string Name { get { return CheckAndGet(name); } }
        public string DisplayName { get { return CheckAndGet(displayName); } }
    }

    public partial class PropertyCategoryCollection : NativeHandle, IEnumerable<PropertyCategory>
    {
        private readonly Node node;
        private bool isUsed;

        internal PropertyCategoryCollection(Node node) { this.node = node; }

        internal override bool IsAlive { get { return node.Scene.IsLoaded; } }

        public PropertyCategory FindCategoryByName(string name) { return FindCategory(tab => tab.Name == name); }
        public PropertyCategory FindCategoryByDisplayName(string displayName) { return FindCategory(tab => tab.DisplayName == displayName); }

        public DataProperty FindPropertyByName(string categoryName, string propertyName)
        {
            return FindProperty(tab => tab.Name == categoryName, property => property.Name == propertyName);
        }

        public DataProperty FindPropertyByDisplayName(string categoryDisplayName, string propertyDisplayName)
        {
            return FindProperty(tab => tab.DisplayName == categoryDisplayName, property => property.DisplayName == propertyDisplayName);
        }

        public IEnumerator<PropertyCategory> GetEnumerator()
        {
            foreach (Tab tab in OpenTabs())
                yield return new PropertyCategory(node, tab);
        }

        /// <summary>Returns the tabs. ModelItem.PropertyCategories has already charged for the first enumeration or lookup.</summary>
        private Tab[] OpenTabs()
        {
            if (isUsed) Costs.Charge(Costs.Properties);
            isUsed = true;
            return CheckAndGet(node).Tabs;
        }

        private PropertyCategory FindCategory(Predicate<Tab> isTab)
        {
            Tab tab = Array.Find(OpenTabs(), isTab);
            return tab == null ? null : new PropertyCategory(node, tab);
        }

        private DataProperty FindProperty(Predicate<Tab> isTab, Predicate<Property> isProperty)
        {
            Tab tab = Array.Find(OpenTabs(), isTab);
            Property property = tab == null ? null : Array.Find(tab.Properties, candidate => isProperty(candidate) && candidate.Read(node) != null);
            return property == null ? null : new DataProperty(property, property.Read(node));
        }

        IEnumerator IEnumerable.GetEnumerator() { return GetEnumerator(); }
    }

    public partial class PropertyCategory
    {
        private readonly Node node;
        private readonly Tab tab;

        internal PropertyCategory(Node node, Tab tab) { Runtime.CheckThread(); this.node = node; this.tab = tab; }

        public string Name { get { Runtime.CheckThread(); return tab.Name; } }
        public string DisplayName { get { Runtime.CheckThread(); return tab.DisplayName; } }
        public NamedConstant CombinedName { get { return new NamedConstant(Name, DisplayName); } }
        public DataPropertyCollection Properties { get { return new DataPropertyCollection(node, tab); } }
    }

    public partial class DataPropertyCollection : NativeHandle, IEnumerable<DataProperty>
    {
        private readonly Node node;
        private readonly Tab tab;

        internal DataPropertyCollection(Node node, Tab tab) { this.node = node; this.tab = tab; }

        public int Count { get { return Enumerable.Count(this); } }
        public DataProperty this[int index] { get { return this.ElementAt(index); } }

        public DataProperty FindPropertyByName(string name) { return this.FirstOrDefault(candidate => candidate.Name == name); }
        public DataProperty FindPropertyByDisplayName(string name) { return this.FirstOrDefault(candidate => candidate.DisplayName == name); }

        public IEnumerator<DataProperty> GetEnumerator()
        {
            foreach (Property property in CheckAndGet(tab).Properties)
            {
                long start = Costs.IsEnabled ? Stopwatch.GetTimestamp() : 0;
                object value = property.Read(node);
                if (value == null) continue;
                var dataProperty = new DataProperty(property, value);
                if (Costs.IsEnabled) Costs.WaitUntil(start, Costs.Property);
                yield return dataProperty;
            }
        }

        IEnumerator IEnumerable.GetEnumerator() { return GetEnumerator(); }
    }

    public partial class DataProperty : NativeHandle
    {
        private readonly Property property;
        private readonly object value;

        internal DataProperty(Property property, object value) { this.property = property; this.value = value; }

        public string Name { get { return CheckAndGet(property).Name; } }
        public string DisplayName { get { return CheckAndGet(property).DisplayName; } }
        public NamedConstant CombinedName { get { return new NamedConstant(Name, DisplayName); } }
        public VariantData Value { get { return VariantData.FromSceneValue(CheckAndGet(property).Type, value); } }
    }

    public sealed partial class PropertyCategoryNames
    {
        private PropertyCategoryNames() { }

        public static string Item { get { return "LcOaNode"; } }
        public static string Material { get { return "LcOaExMaterial"; } }
        public static string RevitElementId { get { return "LcRevitId"; } }
        public static string AutoCadEntityHandle { get { return "LcOpDwgEntityAttrib"; } }
    }

    public sealed partial class DataPropertyNames
    {
        private DataPropertyNames() { }

        public static string ItemName { get { return "LcOaSceneBaseUserName"; } }
        public static string ItemType { get { return "LcOaSceneBaseClassUserName"; } }
        public static string ItemGuid { get { return "LcOaNodeGuid"; } }
        public static string ItemHidden { get { return "LcOaNodeHidden"; } }
        public static string ItemRequired { get { return "LcOaNodeRequired"; } }
        public static string ItemLayer { get { return "LcOaNodeLayer"; } }
        public static string ItemSourceFile { get { return "LcOaNodeSourceFile"; } }
        public static string RevitElementIdValue { get { return "LcOaNat64AttributeValue"; } }
        public static string AutoCadEntityHandleValue { get { return "LcOaNat64AttributeValue"; } }
    }
}
