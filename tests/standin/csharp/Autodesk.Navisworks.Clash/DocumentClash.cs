using System;
using System.Linq;
using Autodesk.Navisworks.Api;
using Autodesk.Navisworks.Api.Clash;
using Standin;

namespace Autodesk.Navisworks.Api.Clash
{
    public partial class DocumentClash
    {
        private readonly DocumentClashTests tests;

        private DocumentClash(Document document) { tests = new DocumentClashTests(document.GetPart<ClashTree>()); }

        public DocumentClashTests TestsData { get { return tests; } }

        public static DocumentClash ClashInstance(Document doc) { return doc.GetFacade(() => new DocumentClash(doc)); }
    }

    public static class DocumentExtensions
    {
        public static DocumentClash GetClash(this Document doc) { return DocumentClash.ClashInstance(doc); }
    }

    public partial class ClashTestsData
    {
        private readonly ClashTree tree;

        internal ClashTestsData(ClashTree tree) { this.tree = tree; }

        public ClashTestFolder TestsRoot { get { return tree.Root; } }
    }

    /// <summary>In Navisworks any edit may invalidate any handle in the tree, so here each edit invalidates all of them.</summary>
    public partial class DocumentClashTests
    {
        private readonly ClashTree tree;

        internal DocumentClashTests(ClashTree tree) { this.tree = tree; }

        public event EventHandler<SavedItemChangedEventArgs> Changed { add { tree.Changed += value; } remove { tree.Changed -= value; } }

        public ClashTestsData Value { get { return new ClashTestsData(tree); } }

#if !NW2027
        public SavedItemCollection Tests { get { return tree.Root.Children; } }
        public void TestsAddCopy(ClashTest test) { TestsAddCopy(null, test); }
#endif
        public SavedItem ResolveGuid(Guid value) { return tree.ResolveGuid(value); }
        public void TestsAddCopy(GroupItem parent, SavedItem item) { tree.Add(parent, item); tree.Generation++; }
        public void TestsRemoveAt(GroupItem parent, int index) { tree.RemoveAt(parent, index); tree.Generation++; }
        public void TestsEditDisplayName(SavedItem item, string name) { tree.Rename(item, name); tree.Generation++; }

        public void TestsReplaceWithCopy(GroupItem parent, int index, SavedItem item)
        {
            tree.CommitCount++;
            Costs.RunIndivisible(() => tree.Replace(parent, index, item));
            tree.Generation++;
        }

        public void TestsMove(GroupItem oldParent, int oldIndex, GroupItem newParent, int newIndex)
        {
            tree.LiveEditCount++;
            tree.Move(oldParent, oldIndex, newParent, newIndex);
            tree.Generation++;
        }

        /// <summary>
        /// Copies the definition of <paramref name="copyFrom"/> to <paramref name="test"/>. The copy's results are silently
        /// ignored.
        /// </summary>
        public void TestsEditTestFromCopy(ClashTest test, ClashTest copyFrom)
        {
            tree.EditItem("Edit Test", test, next => next.CopyDefinition(copyFrom));
        }

        /// <summary>Runs <paramref name="test"/>, which invalidates that handle.</summary>
        public void TestsRunTest(ClashTest test)
        {
#if !NW2026_OR_LATER
            if ((object)test.Parent.Parent != null) throw new ArgumentException("The test is not a child of the root.", "test");
#endif
            tree.Rewrite("Run Test", test, Engine.Run);
        }

        public void TestsCompactTest(ClashTest test)
        {
            tree.Rewrite("Compact", test, copy =>
            {
                foreach (GroupItem group in copy.DescendantsAndSelf().OfType<GroupItem>().Reverse())
                    group.Members.RemoveAll(member => member is ClashResult
                        ? ((ClashResult)member).StoredStatus == ClashResultStatus.Resolved
                        : ((GroupItem)member).Members.Count == 0);
            });
        }

        /// <summary>
        /// Sets the <paramref name="comments"/> of <paramref name="result"/>. It is the only edit that a result's handle is known
        /// to survive.
        /// </summary>
        public void TestsEditResultComments(IClashResult result, CommentCollection comments)
        {
            tree.LiveEditCount++;
            tree.SetComments((SavedItem)result, comments);
        }

        public void TestsEditResultCreatedTime(IClashResult result, DateTime createdTime) { EditResult(result, next => next.Created = createdTime); }

#if NW2026_OR_LATER
        public void TestsEditResultAssignedTo(IClashResult result, Assignee assignedTo)
        {
            EditResult(result, next => next.AssigneeName = assignedTo.DisplayName);
        }

        /// <summary>
        /// Sets the <paramref name="status"/> of <paramref name="result"/>. Sources disagree on whether
        /// <paramref name="current_user"/> becomes the assignee; here it does, which is the worst case.
        /// </summary>
        public void TestsEditResultStatus(IClashResult result, ClashResultStatus status, Assignee current_user)
        {
            EditResult(result, next => SetStatus(next, status, next.AssigneeName = current_user.DisplayName));
        }
#else
        public void TestsEditResultAssignedTo(IClashResult result, string assignedTo) { EditResult(result, next => next.AssigneeName = assignedTo); }
        public void TestsEditResultStatus(IClashResult result, ClashResultStatus status)
        {
            EditResult(result, next => SetStatus(next, status, Environment.UserName));
        }
#endif
#if NW2027
        public void TestsEditResultPriority(IClashResult result, int priority) { EditResult(result, next => next.StoredPriority = priority); }
#endif

        private static void SetStatus(ClashResult result, ClashResultStatus status, string user)
        {
            result.StoredStatus = status;
            if (status != ClashResultStatus.Approved) return;
            result.ApproverName = user;
            result.Approved = DateTime.UtcNow;
        }

        private void EditResult(IClashResult result, Action<ClashResult> change)
        {
            tree.LiveEditCount++;
            tree.EditItem("Edit Clash", (ClashResult)result, change);
            tree.Generation++;
        }
    }
}

namespace Standin
{
    internal sealed class ClashTree : SavedTree<ClashTestFolder>
    {
        public int CommitCount, LiveEditCount;

        public override string Id { get { return "LcOclClashElement"; } }

        protected override bool Accepts(SavedItem item) { return item.GetType().Assembly == typeof(ClashTest).Assembly; }

        public void Rewrite(string label, ClashTest test, Action<ClashTest> change)
        {
            var copy = (ClashTest)RequireStored(test).Copy(true);
            change(copy);
            Replace(test.Parent, test.Parent.Children.IndexOf(test), copy, label);
            Generation++;
        }
    }
}
