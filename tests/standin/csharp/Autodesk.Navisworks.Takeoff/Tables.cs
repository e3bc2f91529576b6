using System;
using System.Collections;
using System.Collections.Generic;
using System.Data;
using System.Linq;
using System.Runtime.CompilerServices;
using Standin;

namespace Autodesk.Navisworks.Api.Takeoff
{
    public enum TakeoffUnits
    {
        Unspecified = 0, Count = 4097, Meter = 8193, Millimeter = 8206, Feet = 8215, SquareFeet = 12291,
        CubicYard = 16409, Pound = 20502, Ton = 20509
    }

    public class TakeoffColumnDefinition : NativeHandle
    {
        private readonly string name;

        internal TakeoffColumnDefinition(string name) { this.name = name; }

        public string Name { get { return CheckAndGet(name); } }
    }

    public class TakeoffVariableDefinition : NativeHandle
    {
        private readonly string name;

        internal TakeoffVariableDefinition(string name) { this.name = name; }

        public string Name { get { return CheckAndGet(name); } }
    }

    public class TakeoffVariableDefinitionCollection : NativeHandle, IEnumerable<TakeoffVariableDefinition>
    {
        internal IEnumerable<TakeoffVariableDefinition> Members = new TakeoffVariableDefinition[0];

        public IEnumerator<TakeoffVariableDefinition> GetEnumerator() { return Lists.Enumerate(this, Members); }
        IEnumerator IEnumerable.GetEnumerator() { return GetEnumerator(); }
    }

    public class TakeoffVariable : NativeHandle
    {
        private readonly string name;
        private readonly DataRow row;

        internal TakeoffVariable(string name, DataRow row) { this.name = name; this.row = row; }

        public TakeoffVariableDefinition Definition { get { return new TakeoffVariableDefinition(CheckAndGet(name)); } }
        public TakeoffUnits ActiveUnits { get { return (TakeoffUnits)(CheckAndGet(row)[name + "_Units"] as int? ?? 0); } }

        public VariantData ActiveValue
        {
            get
            {
                object value = CheckAndGet(row)[name];
                return value is double ? VariantData.FromDouble((double)value)
                    : value is string ? VariantData.FromDisplayString((string)value) : VariantData.FromNone();
            }
        }
    }

    public class TakeoffVariableCollection : NativeHandle, IEnumerable<TakeoffVariable>
    {
        private readonly IEnumerable<TakeoffVariable> members;

        internal TakeoffVariableCollection(IEnumerable<TakeoffVariable> members) { this.members = members; }

        public IEnumerator<TakeoffVariable> GetEnumerator() { return Lists.Enumerate(this, members); }
        IEnumerator IEnumerable.GetEnumerator() { return GetEnumerator(); }
    }

    /// <summary>Database names differ from member names, so a caller must query them.</summary>
    public class TakeoffTable
    {
        internal string[] VariableNames = { };

        internal TakeoffTable() { }

        public string DbTableName { get { return "TK_" + GetType().Name.Replace("Table", ""); } }
        public TakeoffColumnDefinition RowId { get { return CreateColumn(); } }

        public TakeoffVariableDefinitionCollection Variables
        {
            get { return new TakeoffVariableDefinitionCollection { Members = VariableNames.Select(name => new TakeoffVariableDefinition(name)) }; }
        }

        public TakeoffVariableCollection SelectVariables(long rowId)
        {
            DataRow row = Application.ActiveDocument.GetPart<Tables>().State.Tables[DbTableName].Rows.Find(rowId);
            return new TakeoffVariableCollection(VariableNames.Select(name => new TakeoffVariable(name, row)));
        }

        internal static TakeoffColumnDefinition CreateColumn([CallerMemberName] string member = "")
        {
            return new TakeoffColumnDefinition("db" + member);
        }

        internal DataTable Create()
        {
            var table = new DataTable(DbTableName);
            foreach (var member in GetType().GetProperties().Where(property => property.PropertyType == typeof(TakeoffColumnDefinition)))
            {
                bool isLink = member.Name == "Parent" || member.Name.EndsWith("Id");
                table.Columns.Add("db" + member.Name, member.Name == "ModelItemId" ? typeof(Guid) : isLink ? typeof(long) : typeof(string));
            }
            foreach (string name in VariableNames)
            {
                table.Columns.Add(name, name == "Object" ? typeof(string) : typeof(double));
                table.Columns.Add(name + "_Units", typeof(int));
            }
            table.PrimaryKey = new[] { table.Columns[RowId.Name] };
            return table;
        }
    }

    public class ItemGroupTable : TakeoffTable
    {
        internal ItemGroupTable() { }

        public TakeoffColumnDefinition Parent { get { return CreateColumn(); } }
        public TakeoffColumnDefinition WBS { get { return CreateColumn(); } }
        public TakeoffColumnDefinition Name { get { return CreateColumn(); } }
        public TakeoffColumnDefinition Description { get { return CreateColumn(); } }
    }

    public class ItemTable : TakeoffTable
    {
        internal ItemTable() { }

        public TakeoffColumnDefinition Parent { get { return CreateColumn(); } }
        public TakeoffColumnDefinition WBS { get { return CreateColumn(); } }
        public TakeoffColumnDefinition Name { get { return CreateColumn(); } }
        public TakeoffColumnDefinition Description { get { return CreateColumn(); } }
    }

    public class ObjectTable : TakeoffTable
    {
        internal ObjectTable() { }

        public TakeoffColumnDefinition Parent { get { return CreateColumn(); } }
        public TakeoffColumnDefinition WBS { get { return CreateColumn(); } }
        public TakeoffColumnDefinition ModelItemId { get { return CreateColumn(); } }
    }

    public class StepTable : TakeoffTable
    {
        internal StepTable() { }

        public TakeoffColumnDefinition ItemId { get { return CreateColumn(); } }
        public TakeoffColumnDefinition Name { get { return CreateColumn(); } }
        public TakeoffColumnDefinition Description { get { return CreateColumn(); } }
    }

    public class StepResourceTable : TakeoffTable
    {
        internal StepResourceTable() { }

        public TakeoffColumnDefinition StepId { get { return CreateColumn(); } }
        public TakeoffColumnDefinition ResourceId { get { return CreateColumn(); } }
    }

    public class ResourceGroupTable : TakeoffTable
    {
        internal ResourceGroupTable() { }

        public TakeoffColumnDefinition Parent { get { return CreateColumn(); } }
        public TakeoffColumnDefinition RBS { get { return CreateColumn(); } }
        public TakeoffColumnDefinition Name { get { return CreateColumn(); } }
        public TakeoffColumnDefinition Description { get { return CreateColumn(); } }
    }

    public class ResourceTable : TakeoffTable
    {
        internal ResourceTable() { }

        public TakeoffColumnDefinition Parent { get { return CreateColumn(); } }
        public TakeoffColumnDefinition RBS { get { return CreateColumn(); } }
        public TakeoffColumnDefinition Name { get { return CreateColumn(); } }
        public TakeoffColumnDefinition Description { get { return CreateColumn(); } }
    }

    public class ObjectStepTable : TakeoffTable
    {
        internal ObjectStepTable() { }

        public TakeoffColumnDefinition ObjectId { get { return CreateColumn(); } }
        public TakeoffColumnDefinition StepId { get { return CreateColumn(); } }
    }

    public class ObjectResourceTable : TakeoffTable
    {
        internal ObjectResourceTable() { }

        public TakeoffColumnDefinition ObjectStepId { get { return CreateColumn(); } }
        public TakeoffColumnDefinition StepResourceId { get { return CreateColumn(); } }
    }
}
