using System;
using System.Data;
using System.Linq;
using Autodesk.Navisworks.Api;
using Autodesk.Navisworks.Api.DocumentParts;
using Autodesk.Navisworks.Api.Takeoff;
using Standin;

namespace Autodesk.Navisworks.Api.Takeoff
{
    /// <summary>Until the workbook is set up, the database has none of its tables.</summary>
    public class DocumentTakeoff : IDocumentTakeoff
    {
        private static readonly string[] Quantities = { "Object", "ModelLength", "Volume", "Weight" };
        private readonly Document document;

        private DocumentTakeoff(Document document) { this.document = document; }

        public static DocumentTakeoff TakeoffInstance(Document doc) { return doc.GetFacade(() => new DocumentTakeoff(doc)); }

        public DocumentDatabase Database { get { return document.Database; } }
        public bool HasDatabaseInitialized { get { Runtime.CheckThread(); return true; } }
        public ItemGroupTable ItemGroups { get { return new ItemGroupTable(); } }
        public ItemTable Items { get { return new ItemTable(); } }
        public ObjectTable Objects { get { return new ObjectTable() { VariableNames = Quantities }; } }
        public StepTable Steps { get { return new StepTable(); } }
        public StepResourceTable StepResources { get { return new StepResourceTable(); } }
        public ResourceGroupTable ResourceGroups { get { return new ResourceGroupTable(); } }
        public ResourceTable Resources { get { return new ResourceTable(); } }
        public ObjectStepTable ObjectSteps { get { return new ObjectStepTable(); } }
        public ObjectResourceTable ObjectResources { get { return new ObjectResourceTable(); } }

        internal bool HasSetUp { get { return document.GetPart<Tables>().State.Tables.Contains(Items.DbTableName); } }
    }
}

namespace Autodesk.Navisworks.Api.Interop
{
    public static class DocumentTakeoffExtensions
    {
        public static bool GetHasSetUp(this DocumentTakeoff doc) { return doc.HasSetUp; }
    }
}

namespace Standin
{
    internal static class TakeoffCommands
    {
        /// <summary>Sets the workbook up in imperial units, with one item that has a takeoff for each GUID; an empty one is virtual.</summary>
        [Command("take_off")]
        private static void TakeOff(string item, string[] guids, double feet, double cubicYards)
        {
            DocumentTakeoff takeoff = DocumentTakeoff.TakeoffInstance(User.Document);
            var database = new DataSet();
            foreach (TakeoffTable table in typeof(DocumentTakeoff).GetProperties().Select(property => property.GetValue(takeoff))
                .OfType<TakeoffTable>())
                database.Tables.Add(table.Create());
            DataRow parent = AddRow(database, takeoff.Items);
            parent[takeoff.Items.Name.Name] = item;
            foreach (string guid in guids)
            {
                DataRow row = AddRow(database, takeoff.Objects);
                row[takeoff.Objects.Parent.Name] = parent[takeoff.Items.RowId.Name];
                if (guid != "") row[takeoff.Objects.ModelItemId.Name] = new Guid(guid);
                row["Object"] = item;
                SetVariable(row, "ModelLength", feet, TakeoffUnits.Feet);
                SetVariable(row, "Volume", cubicYards, TakeoffUnits.CubicYard);
            }
            User.Document.GetPart<Tables>().Set("Take Off", database);
        }

        private static DataRow AddRow(DataSet database, TakeoffTable table)
        {
            DataTable rows = database.Tables[table.DbTableName];
            DataRow row = rows.NewRow();
            row[table.RowId.Name] = 2L * rows.Rows.Count + 1;
            rows.Rows.Add(row);
            return row;
        }

        private static void SetVariable(DataRow row, string variable, double value, TakeoffUnits units)
        {
            row[variable] = value;
            row[variable + "_Units"] = (int)units;
        }
    }
}
