#if HAS_CLASH
using System;
using System.Collections.Generic;
using System.Linq;
using Autodesk.Navisworks.Api;
using Autodesk.Navisworks.Api.Clash;

namespace NwdMcp
{
    /// <summary>
    /// Edits the results of one test. Each edit in the document costs seconds once a test is large, so all but a few
    /// reviews, and every change of groups, are made on a detached copy that is committed once. The copy is
    /// built by Advance, a slice at a time, before the transaction opens.
    /// </summary>
    public sealed class ClashEditor
    {
        private const int MaxInPlaceReviewCount = 10;

        private readonly Document document;
        private readonly string user;
        private readonly List<ClashChange> changes = new List<ClashChange>();
        // Value types only: a large table without references costs the garbage collector nothing.
        private readonly Dictionary<Guid, Entry> changedResults = new Dictionary<Guid, Entry>();
        private readonly Dictionary<Guid, ClashChange> groupChanges = new Dictionary<Guid, ClashChange>();
        private readonly HashSet<Guid> removedIds = new HashSet<Guid>();
        private readonly Dictionary<Guid, int[]> paths = new Dictionary<Guid, int[]>();
        private readonly List<string> idLists = new List<string>();
        private string removedIdList = "";
        private IEnumerator<bool> steps;
        private int entryCount;
        private bool areReviewsInCopy;

        /// <summary>The detached test with the changes applied, or null if no copy was needed. Valid after Advance has finished.</summary>
        public GroupItem Copy;

        /// <summary>An id that a change refers to but the test lacks, or null. Valid after Advance has finished.</summary>
        public string UnknownId;

        /// <summary>
        /// Set for results that have never been read. Derived ids would repeat those of an earlier test with the same name.
        /// </summary>
        public bool AssignsRandomGuids;

        public ClashEditor(Document document, string user)
        {
            this.document = document;
            this.user = user;
        }

        /// <summary>
        /// Queues the changes in <paramref name="fields"/>: alternating names and values, because a call from Python costs more
        /// than a change. Each change starts with "ids" (of results) or "group_id".
        /// </summary>
        public void AddChanges(string[] fields)
        {
            ClashChange change = null;
            for (int index = 0; index < fields.Length; index += 2)
            {
                string name = fields[index], value = fields[index + 1];
                if (name == "group_id") groupChanges[new Guid(value)] = change = new ClashChange();
                else if (name != "ids") change.SetField(name, value);
                else
                {
                    idLists.Add(value);
                    changes.Add(change = new ClashChange());
                }
            }
        }

        /// <summary>Sets the comma-separated <paramref name="ids"/> of the results and groups to remove.</summary>
        public void SetRemovedIds(string ids) { removedIdList = ids; }

        /// <summary>
        /// Starts preparing the edit of <paramref name="test"/>, which must not change until Advance has finished.
        /// <paramref name="forceCopy"/> builds a copy even if none is needed.
        /// </summary>
        public void Begin(GroupItem test, bool forceCopy) { steps = Prepare(test, forceCopy).GetEnumerator(); }

        /// <summary>Runs one time slice, and returns whether work remains.</summary>
        public bool Advance()
        {
            var slice = new TimeSlice();
            while (steps.MoveNext())
                if (slice.IsExpired) return true;
            return false;
        }

        private IEnumerable<bool> Prepare(GroupItem test, bool forceCopy)
        {
            changedResults.Clear();
            entryCount = 0;
            for (int index = 0; index < idLists.Count; index++)
                foreach (Guid id in ParseGuids(idLists[index]))
                {
                    changedResults[id] = new Entry { ChangeIndex = index, Ordinal = entryCount++ };
                    yield return true;
                }
            foreach (Guid id in ParseGuids(removedIdList)) yield return removedIds.Add(id);
            bool changesGroups = removedIds.Count + groupChanges.Count > 0 || changes.Any(change => change.Group != null);
            bool needsCopy = forceCopy || changesGroups || changedResults.Count > MaxInPlaceReviewCount && ApiCompatibility.CanReviewCopies;
            foreach (bool step in LocateResults(test, !needsCopy)) yield return step;
            if (!needsCopy || UnknownId != null) yield break;
            foreach (bool step in BuildCopy(test)) yield return step;
        }

        /// <summary>Sets UnknownId, and optionally the path of each changed result.</summary>
        private IEnumerable<bool> LocateResults(GroupItem test, bool recordPaths)
        {
            var targetGroupIds = changes.Where(change => !string.IsNullOrEmpty(change.Group)).Select(change => new Guid(change.Group));
            var unknownIds = new HashSet<Guid>(removedIds.Concat(targetGroupIds.Where(candidateId => !groupChanges.ContainsKey(candidateId))));
            var isVisited = new bool[entryCount];
            int unvisitedCount = changedResults.Count;
            var path = new List<int>();
            foreach (SavedItem item in EnumerateDescendants(test, path))
            {
                if (unvisitedCount + unknownIds.Count == 0) break;
                Guid id = ClashItems.GetId(item);
                Entry entry;
                if (changedResults.TryGetValue(id, out entry) && !isVisited[entry.Ordinal])
                {
                    isVisited[entry.Ordinal] = true;
                    unvisitedCount--;
                    if (recordPaths) paths[id] = path.ToArray();
                }
                yield return unknownIds.Remove(id);
            }
            var unvisitedIds = changedResults.Where(pair => unvisitedCount > 0 && !isVisited[pair.Value.Ordinal]).Select(pair => pair.Key);
            UnknownId = unvisitedIds.Concat(unknownIds).Select(candidateId => candidateId.ToString()).FirstOrDefault();
        }

        /// <summary>Sets Copy. Every item keeps its id, whatever CreateCopy does with it.</summary>
        private IEnumerable<bool> BuildCopy(GroupItem test)
        {
            areReviewsInCopy = ApiCompatibility.CanReviewCopies;
            var root = new Branch(test.CreateCopyWithoutChildren(), test.Children);
            var branches = new List<Branch> { root };
            var movedMembers = new List<Member>();
            foreach (bool step in CollectMembers(0, branches, movedMembers)) yield return step;
            var groups = new Dictionary<Guid, Branch>();
            foreach (Member member in root.Members.Where(member => member.IsGroup))
                groups[branches[member.BranchIndex].Item.Guid] = branches[member.BranchIndex];
            foreach (var entry in groupChanges)
            {
                Branch group;
                if (!groups.TryGetValue(entry.Key, out group))
                {
                    root.Members.Add(Member.ForGroup(branches.Count));
                    branches.Add(groups[entry.Key] = group = new Branch(ApiCompatibility.CreateInstance<ClashResultGroup>(), null));
                }
                group.Item.Guid = entry.Key;
                group.Item.DisplayName = entry.Value.Name;
                entry.Value.ApplyComments(document, ((ClashResultGroup)group.Item).Comments);
                yield return true;
            }
            Branch[] targets = changes
                .Select(change => change.Group == null ? null : change.Group == "" ? root : groups[new Guid(change.Group)]).ToArray();
            foreach (Member member in movedMembers) targets[member.ChangeIndex].Members.Add(member);
            foreach (bool step in AssembleBranch(root, branches)) yield return step;
            Copy = root.Item;
        }

        /// <summary>Whether some reviews are not in the copy, and must be applied by ReviewInPlace.</summary>
        public bool HasReviewsInPlace { get { return !areReviewsInCopy && changes.Any(change => change.IsReview); } }

        /// <summary>Applies the reviews to <paramref name="test"/>, a handle that was obtained after the last edit.</summary>
        public void ReviewInPlace(GroupItem test)
        {
            if (!ReferenceEquals(Copy, null)) LocateResults(test, true).Count();
            var testPath = new List<int>();
            for (SavedItem ancestor = test; !ReferenceEquals(ancestor.Parent, null); ancestor = ancestor.Parent)
                testPath.Insert(0, ancestor.Parent.Children.IndexOf(ancestor));
            DocumentClashTests tests = DocumentClash.ClashInstance(document).TestsData;
            foreach (var entry in changedResults.Where(pair => changes[pair.Value.ChangeIndex].IsReview))
            {
                int[] path = testPath.Concat(paths[entry.Key]).ToArray();
                Func<ClashResult> findResult = () =>
                    (ClashResult)path.Aggregate((SavedItem)tests.Value.TestsRoot, (item, index) => ((GroupItem)item).Children[index]);
                changes[entry.Value.ChangeIndex].ApplyInPlace(document, tests, findResult, user);
            }
        }

        /// <summary>Records which items remain in a branch and its descendants, and which move. No result is copied yet.</summary>
        private IEnumerable<bool> CollectMembers(int branchIndex, List<Branch> branches, List<Member> movedMembers)
        {
            Branch branch = branches[branchIndex];
            int sourceIndex = -1;
            foreach (SavedItem item in branch.Source)
            {
                sourceIndex++;
                yield return true;
                Guid id = ClashItems.GetId(item);
                if (removedIds.Contains(id)) continue;
                var group = item as GroupItem;
                if (ReferenceEquals(group, null))
                {
                    Entry entry;
                    int changeIndex = changedResults.TryGetValue(id, out entry) ? entry.ChangeIndex : Member.None;
                    bool isMoved = changeIndex != Member.None && changes[changeIndex].Group != null;
                    (isMoved ? movedMembers : branch.Members)
                        .Add(new Member { BranchIndex = branchIndex, SourceIndex = sourceIndex, ChangeIndex = changeIndex });
                    continue;
                }
                var childBranch = new Branch(group.CreateCopyWithoutChildren(), group.Children);
                childBranch.Item.Guid = id;
                branch.Members.Add(Member.ForGroup(branches.Count));
                branches.Add(childBranch);
                foreach (bool step in CollectMembers(branches.Count - 1, branches, movedMembers)) yield return step;
            }
            branch.HadMembers = sourceIndex >= 0;
        }

        /// <summary>
        /// Assembles the tree last, from the leaves up, because a collection takes ownership of what is added to it. Results are
        /// copied in their new order, which makes them contiguous in memory for the next read.
        /// </summary>
        private IEnumerable<bool> AssembleBranch(Branch branch, List<Branch> branches)
        {
            SavedItemCollection children = branch.Item.Children;
            foreach (Member member in branch.Members)
            {
                if (!member.IsGroup) children.Add(CopyResult(branches[member.BranchIndex].Source[member.SourceIndex], member.ChangeIndex));
                else if (!IsEmptied(branches[member.BranchIndex], branches))
                {
                    foreach (bool step in AssembleBranch(branches[member.BranchIndex], branches)) yield return step;
                    children.Add(branches[member.BranchIndex].Item);
                }
                yield return true;
            }
        }

        private SavedItem CopyResult(SavedItem result, int changeIndex)
        {
            SavedItem copy = result.CreateCopy();
            copy.Guid = AssignsRandomGuids && result.Guid == Guid.Empty ? Guid.NewGuid() : ClashItems.GetId(result);
            if (areReviewsInCopy && changeIndex != Member.None) changes[changeIndex].ApplyToCopy(document, (ClashResult)copy, user);
            return copy;
        }

        private static bool IsEmptied(Branch branch, List<Branch> branches)
        {
            return branch.HadMembers && branch.Members.All(member => member.IsGroup && IsEmptied(branches[member.BranchIndex], branches));
        }

        /// <summary>
        /// Enumerates in tree order. While an item is current, <paramref name="path"/> holds its child indexes below
        /// <paramref name="parent"/>.
        /// </summary>
        private static IEnumerable<SavedItem> EnumerateDescendants(GroupItem parent, List<int> path)
        {
            path.Add(-1);
            foreach (SavedItem child in parent.Children)
            {
                path[path.Count - 1]++;
                yield return child;
                if (!(child is GroupItem)) continue;
                foreach (SavedItem descendant in EnumerateDescendants((GroupItem)child, path)) yield return descendant;
            }
            path.RemoveAt(path.Count - 1);
        }

        private static IEnumerable<Guid> ParseGuids(string ids) { return Key.Split(ids).Select(id => new Guid(id)); }

        /// <summary>The index of a result's change, and the result's ordinal among the changed results.</summary>
        private struct Entry { public int ChangeIndex, Ordinal; }

        /// <summary>The still empty copy of a test or a group, and its future members.</summary>
        private sealed class Branch
        {
            public readonly GroupItem Item;
            public readonly SavedItemCollection Source;
            public readonly List<Member> Members = new List<Member>();
            public bool HadMembers;

            public Branch(GroupItem item, SavedItemCollection source) { Item = item; Source = source; }
        }

        /// <summary>A branch, or the result at an index of a branch's source. Integers only, because there may be a million.</summary>
        private struct Member
        {
            public const int None = -1;

            public int BranchIndex, SourceIndex, ChangeIndex;

            public bool IsGroup { get { return SourceIndex == None; } }

            public static Member ForGroup(int branchIndex)
            {
                return new Member { BranchIndex = branchIndex, SourceIndex = None, ChangeIndex = None };
            }
        }
    }
}
#endif
