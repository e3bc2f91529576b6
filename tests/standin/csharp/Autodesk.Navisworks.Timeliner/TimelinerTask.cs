using System;
using System.Collections.Generic;
using System.Linq;

namespace Autodesk.Navisworks.Api.Timeliner
{
    [Serializable]
    public class TimelinerTask : GroupItem
    {
        private string displayId = "", synchronizationId = "", typeName = "", user1 = "";
        private DateTime? plannedStart, plannedEnd, actualStart, actualEnd;
        private double? progress, material, labor, equipment, subcontractor;
        private bool enabled = true;
        private TimelinerSelection selection = new TimelinerSelection();

        public TimelinerTask() { }

        public string DisplayId { get { return CheckAndGet(displayId); } set { SetField(out displayId, value); } }
        public string SynchronizationId { get { return CheckAndGet(synchronizationId); } set { SetField(out synchronizationId, value); } }
        public string SimulationTaskTypeName { get { return CheckAndGet(typeName); } set { SetField(out typeName, value); } }
        public string User1 { get { return CheckAndGet(user1); } set { SetField(out user1, value); } }
        public bool IsEnabled { get { return CheckAndGet(enabled); } set { SetField(out enabled, value); } }
        public DateTime? PlannedStartDate { get { return CheckAndGet(plannedStart); } set { SetField(out plannedStart, value); } }
        public DateTime? PlannedEndDate { get { return CheckAndGet(plannedEnd); } set { SetField(out plannedEnd, value); } }
        public DateTime? ActualStartDate { get { return CheckAndGet(actualStart); } set { SetField(out actualStart, value); } }
        public DateTime? ActualEndDate { get { return CheckAndGet(actualEnd); } set { SetField(out actualEnd, value); } }
        public double? ProgressPercent { get { return CheckAndGet(progress); } set { SetField(out progress, value); } }
        public double? MaterialCost { get { return CheckAndGet(material); } set { SetField(out material, value); } }
        public double? LaborCost { get { return CheckAndGet(labor); } set { SetField(out labor, value); } }
        public double? EquipmentCost { get { return CheckAndGet(equipment); } set { SetField(out equipment, value); } }
        public double? SubcontractorCost { get { return CheckAndGet(subcontractor); } set { SetField(out subcontractor, value); } }

        public TimelinerSelection Selection { get { selection.ReadOnly = IsReadOnly; return CheckAndGet(selection); } }

        public new TimelinerTask CreateCopy() { return (TimelinerTask)base.CreateCopy(); }
        public new TimelinerTask CreateCopyWithoutChildren() { return (TimelinerTask)base.CreateCopyWithoutChildren(); }

        internal override bool Accepts(SavedItem item) { return item is TimelinerTask; }
        internal override void CloneMutableMembers() { selection = new TimelinerSelection(selection); }

        private void SetField<T>(out T field, T value) { CheckWritable(); field = value; }
    }

    /// <summary>Items, a search or selection sources: only ever one of the three.</summary>
    [Serializable]
    public class TimelinerSelection : NativeHandle
    {
        private Selection selection = new Selection();
        private Search search;

        public TimelinerSelection() { }
        public TimelinerSelection(TimelinerSelection from) { selection = from.selection; search = from.search; }

        public bool HasExplicitSelection { get { return CheckAndGet(selection).HasExplicitSelection; } }
        public bool HasSelectionSources { get { return CheckAndGet(selection).HasSelectionSources; } }
        public bool HasSearch { get { return (object)CheckAndGet(search) != null; } }
        public bool IsClear { get { return selection.IsClear && !HasSearch; } }

        public SelectionSourceCollection SelectionSources
        {
            get
            {
                if (!HasSelectionSources) throw new InvalidOperationException("The selection has no sources.");
                return new SelectionSourceCollection(selection.SelectionSources) { ReadOnly = true };
            }
        }

        public void Clear() { Assign(new Selection(), null); }
        public void CopyFrom(ModelItemCollection from) { Assign(new Selection(from), null); }
        public void CopyFrom(IEnumerable<ModelItem> from) { CopyFrom(ModelItemCollection.FromNodes(from.Select(item => item.Node))); }
        public void CopyFrom(SelectionSourceCollection from) { Assign(new Selection(from), null); }
        public void CopyFrom(Search from) { Assign(new Selection(), new Search(from)); }

        public ModelItemCollection GetSelectedItems(Document document)
        {
            return HasSearch ? search.FindAll(document, false) : selection.GetSelectedItems(document);
        }

        private void Assign(Selection items, Search newSearch) { CheckWritable(); selection = items; search = newSearch; }
    }
}
