using System;
using Standin;

namespace Autodesk.Navisworks.Api.Clash
{
    public enum ClashResultStatus { New, Active, Reviewed, Approved, Resolved }

    public interface IClashResult
    {
        ClashResultStatus Status { get; }
        CommentCollection Comments { get; }
    }

    /// <summary>
    /// Users are strings up to 2025 and Assignees after. Whether those have setters is unknown, so 2026 has
    /// them here and 2027 has not; and only 2027 has a priority.
    /// </summary>
    [Serializable]
    public partial class ClashResult : SavedItem, IClashResult
    {
        internal NodeRef? A, B;
        internal double DistanceMeters;
        internal double[] CenterMeters = new double[3];
        internal ClashResultStatus StoredStatus;
        internal string AssigneeName = "", ApproverName = "";
        internal int StoredPriority = 0;
        internal DateTime? Created, Approved;

        /// <summary>A run no longer recognizes such a result: it resolves it and adds a new one.</summary>
        internal bool HasEditedDescription;

        public ClashResult() { }

        public ModelItem Item1 { get { return ResolveItem(CheckAndGet(A)); } }
        public ModelItem Item2 { get { return ResolveItem(CheckAndGet(B)); } }
        public double Distance { get { return CheckAndGet(DistanceMeters) * DocumentUnits.UnitsPerMeter; } }
        public ClashResultStatus Status { get { return CheckAndGet(StoredStatus); } set { CheckWritable(); StoredStatus = value; } }
        public DateTime? CreatedTime { get { return CheckAndGet(Created); } set { CheckWritable(); Created = value; } }
        public DateTime? ApprovedTime { get { return CheckAndGet(Approved); } set { CheckWritable(); Approved = value; } }

        public Point3D Center
        {
            get
            {
                double scale = CheckAndGet(DocumentUnits.UnitsPerMeter);
                return new Point3D(CenterMeters[0] * scale, CenterMeters[1] * scale, CenterMeters[2] * scale);
            }
        }

#if NW2027
        public Assignee AssignedTo { get { return new Assignee(CheckAndGet(AssigneeName)); } }
        public Assignee ApprovedBy { get { return new Assignee(CheckAndGet(ApproverName)); } }
        public int Priority { get { return CheckAndGet(StoredPriority); } }
#elif NW2026
        public Assignee AssignedTo
        {
            get { return new Assignee(CheckAndGet(AssigneeName)); }
            set { CheckWritable(); AssigneeName = value.DisplayName; }
        }
        public Assignee ApprovedBy
        {
            get { return new Assignee(CheckAndGet(ApproverName)); }
            set { CheckWritable(); ApproverName = value.DisplayName; }
        }
#else
        public string AssignedTo { get { return CheckAndGet(AssigneeName); } set { CheckWritable(); AssigneeName = value; } }
        public string ApprovedBy { get { return CheckAndGet(ApproverName); } set { CheckWritable(); ApproverName = value; } }
#endif

        /// <summary>Returns the geometry leaf of <paramref name="side"/>, or null if its file no longer contains it.</summary>
        private static ModelItem ResolveItem(NodeRef? side)
        {
            Node node = side.HasValue ? side.Value.Resolve() : null;
            return node == null ? null : ModelItemCollection.FromNodes(new[] { node }).First;
        }
    }

    [Serializable]
    public partial class ClashResultGroup : GroupItem
    {
        public ClashResultGroup() { }

        internal override bool Accepts(SavedItem item) { return item is ClashResult || item is ClashResultGroup; }
    }
}
