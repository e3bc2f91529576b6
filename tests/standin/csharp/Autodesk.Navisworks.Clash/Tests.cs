using System;
using System.Linq;
using Standin;

namespace Autodesk.Navisworks.Api.Clash
{
    public enum ClashTestType { Hard, HardConservative, Clearance, Duplicate, Custom }

    public enum ClashTestStatus { New, Old, Partial, Complete }

    [Serializable]
    public partial class ClashSelection : NativeHandle
    {
        private readonly Selection selection = new Selection();
        private PrimitiveTypes primitives;
        private bool selfIntersect;

        public ClashSelection() { }

        public Selection Selection { get { selection.ReadOnly = IsReadOnly; return CheckAndGet(selection); } }
        public PrimitiveTypes PrimitiveTypes { get { return CheckAndGet(primitives); } set { CheckWritable(); primitives = value; } }
        public bool SelfIntersect { get { return CheckAndGet(selfIntersect); } set { CheckWritable(); selfIntersect = value; } }

        internal ClashSelection Copy()
        {
            var copy = new ClashSelection { primitives = primitives, selfIntersect = selfIntersect };
            copy.selection.CopyFrom(selection);
            return copy;
        }
    }

    /// <summary>A group, like a folder; its children mix results and groups.</summary>
    [Serializable]
    public partial class ClashTest : GroupItem
    {
        private ClashSelection a = new ClashSelection(), b = new ClashSelection();
        private RuleCollection rules = new RuleCollection();
        private ClashTestType type;
        private ClashTestStatus status;
        private bool merge;
        internal double ToleranceMeters;
        internal DateTime? LastRunTime;
        internal string LastRunSignature;
        internal int LastResultNumber;

        public ClashTest() { }

        public ClashSelection SelectionA { get { return PropagateReadOnly(a); } }
        public ClashSelection SelectionB { get { return PropagateReadOnly(b); } }
        public RuleCollection IgnoreRules { get { return PropagateReadOnly(rules); } }
        public DateTime? LastRun { get { return CheckAndGet(LastRunTime); } }
        public ClashTestType TestType { get { return CheckAndGet(type); } set { CheckWritable(); type = value; } }
        public bool MergeComposites { get { return CheckAndGet(merge); } set { CheckWritable(); merge = value; } }

        /// <summary>In the document's units.</summary>
        public double Tolerance
        {
            get { return CheckAndGet(ToleranceMeters) * DocumentUnits.UnitsPerMeter; }
            set { CheckWritable(); ToleranceMeters = value / DocumentUnits.UnitsPerMeter; }
        }

        public ClashTestStatus Status
        {
            get
            {
                return CheckAndGet(status) == ClashTestStatus.Complete && LastRunSignature != Engine.GetGeometrySignature()
                    ? ClashTestStatus.Old
                    : status;
            }
            set { CheckWritable(); status = value; }
        }

        internal override bool Accepts(SavedItem item) { return item is ClashResult || item is ClashResultGroup; }

        internal override void CloneMutableMembers()
        {
            a = a.Copy();
            b = b.Copy();
            rules = new RuleCollection { Members = rules.Members.ToList() };
        }

        internal void CopyDefinition(ClashTest other)
        {
            a = other.a; b = other.b; rules = other.rules; type = other.type; ToleranceMeters = other.ToleranceMeters; merge = other.merge;
            status = LastRunTime.HasValue ? ClashTestStatus.Old : ClashTestStatus.New;
            CloneMutableMembers();
        }

        private T PropagateReadOnly<T>(T part) where T : NativeHandle
        {
            part.ReadOnly = IsReadOnly;
            return CheckAndGet(part);
        }
    }

    [Serializable]
    public partial class ClashTestFolder : FolderItem
    {
        public ClashTestFolder() { }

        internal override bool Accepts(SavedItem item) { return item is ClashTest || item is ClashTestFolder; }
    }
}
