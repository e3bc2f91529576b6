using System;
using System.Collections;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using Standin;

namespace Standin
{
    internal sealed partial class Node
    {
        /// <summary>The last search that found this node, so that overlapping scopes list it once.</summary>
        public int LastSearchNumber;
    }
}

namespace Autodesk.Navisworks.Api
{
    [Flags]
    public enum SearchLocations { None = 0, Self = 1, Descendants = 2, DescendantsAndSelf = 3 }

    /// <summary>A new search has an empty scope, and prunes below a match.</summary>
    [Serializable]
    public partial class Search : NativeHandle
    {
        private readonly Selection selection = new Selection();
        private readonly SearchConditionCollection conditions = new SearchConditionCollection();
        private SearchLocations locations = SearchLocations.DescendantsAndSelf;
        private bool prune = true;
        private static int searchCount;

        public Search() { }

        public Search(Search from)
        {
            selection.CopyFrom(from.Selection);
            conditions.AddRange(from.SearchConditions);
            locations = from.locations;
            prune = from.prune;
        }

        public Selection Selection { get { selection.ReadOnly = IsReadOnly; return CheckAndGet(selection); } }
        public SearchConditionCollection SearchConditions { get { conditions.ReadOnly = IsReadOnly; return CheckAndGet(conditions); } }
        public SearchLocations Locations { get { return CheckAndGet(locations); } set { CheckWritable(); locations = value; } }
        public bool PruneBelowMatch { get { return CheckAndGet(prune); } set { CheckWritable(); prune = value; } }

        public ModelItemCollection FindAll(bool reportProgress) { return FindAll(Application.ActiveDocument, reportProgress); }
        public ModelItemCollection FindAll(Document document, bool reportProgress) { return ModelItemCollection.FromNodes(Find(int.MaxValue)); }
        public ModelItem FindFirst(Document document, bool reportProgress) { return ModelItem.FromNode(Find(1).FirstOrDefault()); }

        public IEnumerable<ModelItem> FindIncremental(Document document, bool reportProgress)
        {
            return new NodeSequence(Find(int.MaxValue));
        }

        internal List<Node> Find(int limit) { return Costs.RunIndivisible(() => Traverse(limit)); }

        private List<Node> Traverse(int limit)
        {
            long start = Stopwatch.GetTimestamp(), visitedCount = 0;
            var groups = new List<List<ConditionTest>>();
            foreach (SearchCondition condition in SearchConditions)
            {
                if (groups.Count == 0 || condition.HasOption(SearchConditionOptions.StartGroup)) groups.Add(new List<ConditionTest>());
                groups.Last().Add(new ConditionTest(condition));
            }
            var results = new List<Node>();
            var boundTests = new Dictionary<Tab[], Predicate<Node>[][]>();
            int searchNumber = ++searchCount;
            foreach (Node root in selection.GetNodesWithDuplicates())
            {
                for (Node node = root; node != null && results.Count < limit; visitedCount++)
                {
                    bool inScope = (locations & (node == root ? SearchLocations.Self : SearchLocations.Descendants)) != 0;
                    bool matches = inScope && (groups.Count == 0 || Matches(groups, boundTests, node));
                    if (matches && node.LastSearchNumber != searchNumber) results.Add(node);
                    if (matches) node.LastSearchNumber = searchNumber;
                    node = node.GetNext(root, (locations & SearchLocations.Descendants) != 0 && !(matches && prune));
                }
            }
            if (Costs.IsEnabled) Costs.WaitUntil(start, visitedCount * Costs.SearchedNode);
            Costs.SearchTicks += Stopwatch.GetTimestamp() - start;
            return results;
        }

        private static bool Matches(List<List<ConditionTest>> groups, Dictionary<Tab[], Predicate<Node>[][]> boundTests, Node node)
        {
            Tab[] tabs = node.Tabs;
            Predicate<Node>[][] alternatives;
            if (!boundTests.TryGetValue(tabs, out alternatives))
            {
                alternatives = Bind(groups, tabs);
                // Only the nodes of generated scenes share their tabs.
                if (boundTests.Count < 1000) boundTests[tabs] = alternatives;
            }
            foreach (Predicate<Node>[] tests in alternatives)
            {
                int passedCount = 0;
                while (passedCount < tests.Length && tests[passedCount](node)) passedCount++;
                if (passedCount == tests.Length) return true;
            }
            return false;
        }

        /// <summary>
        /// Binds <paramref name="groups"/> to <paramref name="tabs"/>, which keeps the stand-in's own time per node near the cost
        /// that it charges.
        /// </summary>
        private static Predicate<Node>[][] Bind(List<List<ConditionTest>> groups, Tab[] tabs)
        {
            return groups.Select(tests => tests.Select(test => test.Bind(tabs)).Where(test => !ReferenceEquals(test, ConditionTest.Always)).ToArray())
                .Where(tests => !tests.Any(test => ReferenceEquals(test, ConditionTest.Never))).ToArray();
        }
    }

    [Serializable]
    public partial class SearchConditionCollection : NativeHandle, IEnumerable<SearchCondition>
    {
        private readonly List<SearchCondition> members = new List<SearchCondition>();

        public SearchConditionCollection() { }

        public int Count { get { return CheckAndGet(members).Count; } }
        public SearchCondition this[int index] { get { return CheckAndGet(members)[index]; } }

        public void Add(SearchCondition item) { CheckWritable(); members.Add(item); }
        public void AddRange(IEnumerable<SearchCondition> from) { CheckWritable(); members.AddRange(from); }
        public void AddGroup(IEnumerable<SearchCondition> from)
        {
            AddRange(from.Select((condition, index) => index == 0 ? condition.StartGroup() : condition));
        }
        public void Clear() { CheckWritable(); members.Clear(); }
        public IEnumerator<SearchCondition> GetEnumerator() { return Lists.Enumerate(this, members); }
        IEnumerator IEnumerable.GetEnumerator() { return GetEnumerator(); }
    }
}
