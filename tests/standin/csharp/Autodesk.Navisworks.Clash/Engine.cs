using System;
using System.Collections.Generic;
using System.Linq;
using Autodesk.Navisworks.Api;
using Autodesk.Navisworks.Api.Clash;
using Pair = System.Tuple<Standin.NodeRef?, Standin.NodeRef?>;

namespace Standin
{
    /// <summary>Clashes between the bounding boxes of geometry leaves: exact only for the tests' axis-aligned models.</summary>
    internal static class Engine
    {
        public const string SameFile = "Items in same file";
        private const double Epsilon = 1e-6;

        private sealed class Solid
        {
            public Node Node;
            public double[] Box;
            public bool InA, InB;
        }

        /// <summary>Returns a signature that changes when a file is added, removed or refreshed, or an item is moved.</summary>
        public static string GetGeometrySignature()
        {
            Document document = Application.ActiveDocument;
            var files = document.Loaded.State.Select(scene => scene.Guid + ":" + scene.Hash.Value);
            return string.Join(",", files) + document.Moves.State.Values.Sum(transform => transform.Sum());
        }

        public static void Run(ClashTest test)
        {
            DateTime now = DateTime.UtcNow;
            var results = FindClashes(test).ToList();
            Func<NodeRef?, NodeRef?, Pair> getPair = (a, b) => test.MergeComposites ? new Pair(GetComposite(a), GetComposite(b)) : new Pair(a, b);
            results = results.GroupBy(result => getPair(result.A, result.B))
                .Select(group => group.OrderBy(result => result.DistanceMeters).First()).ToList();
            var unmatched = results.ToDictionary(result => getPair(result.A, result.B));
            foreach (ClashResult old in test.DescendantsAndSelf().OfType<ClashResult>())
            {
                ClashResult match;
                if (!old.HasEditedDescription
                    && (unmatched.TryGetValue(getPair(old.A, old.B), out match) || unmatched.TryGetValue(getPair(old.B, old.A), out match)))
                {
                    unmatched.Remove(getPair(match.A, match.B));
                    old.DistanceMeters = match.DistanceMeters;
                    old.CenterMeters = match.CenterMeters;
                    if (old.StoredStatus == ClashResultStatus.New) old.StoredStatus = ClashResultStatus.Active;
                    else if (old.StoredStatus == ClashResultStatus.Resolved) old.StoredStatus = ClashResultStatus.New;
                }
                else old.StoredStatus = ClashResultStatus.Resolved;
            }
            foreach (ClashResult result in results.Where(result => unmatched.ContainsKey(getPair(result.A, result.B))))
            {
                result.Name = "Clash" + ++test.LastResultNumber;
                result.Created = now;
                test.Children.Add(result);
            }
            test.Status = ClashTestStatus.Complete;
            test.LastRunTime = now;
            test.LastRunSignature = GetGeometrySignature();
        }

        /// <summary>
        /// Returns the composite ancestor of <paramref name="leaf"/>, or <paramref name="leaf"/>. MergeComposites is documented
        /// to leave one clash per pair of composites.
        /// </summary>
        private static NodeRef? GetComposite(NodeRef? leaf)
        {
            Node node = leaf.HasValue ? leaf.Value.Resolve() : null;
            Node composite = node == null ? null : node.AncestorsAndSelf().FirstOrDefault(ancestor => (ancestor.Kind & NodeKind.Composite) != 0);
            return composite == null ? leaf : composite.Ref;
        }

        private static IEnumerable<ClashResult> FindClashes(ClashTest test)
        {
            HashSet<Node> a = GetLeaves(test.SelectionA), b = GetLeaves(test.SelectionB);
            Solid[] solids = a.Union(b)
                .Select(node => new Solid { Node = node, Box = Node.ExtendBox(null, node.Vertices), InA = a.Contains(node), InB = b.Contains(node) })
                .OrderBy(solid => solid.Box[0]).ToArray();
            bool withinA = test.SelectionA.SelfIntersect, withinB = test.SelectionB.SelfIntersect;
            // The runner applies a rule whether or not it is enabled.
            bool ignoresSameFile = test.IgnoreRules.Any(rule => rule.DisplayName == SameFile);
            ClashTestType type = test.TestType;
            double maxGap = test.ToleranceMeters + Epsilon;
            for (int index = 0; index < solids.Length; index++)
                for (int next = index + 1; next < solids.Length && solids[next].Box[0] <= solids[index].Box[3] + maxGap; next++)
                {
                    Solid first = solids[index], second = solids[next];
                    if (GetGap(first.Box, second.Box, 1) > maxGap || GetGap(first.Box, second.Box, 2) > maxGap) continue;
                    if (!(first.InA && second.InB)) { first = second; second = solids[index]; }
                    if (!(first.InA && second.InB || withinA && first.InA && second.InA || withinB && first.InB && second.InB)) continue;
                    if (ignoresSameFile && first.Node.Scene == second.Node.Scene) continue;
                    ClashResult result = TestPair(type, test.ToleranceMeters, first, second);
                    if ((object)result != null) yield return result;
                }
        }

        /// <summary>Returns the visible geometry leaves of <paramref name="side"/>. A run excludes hidden items.</summary>
        private static HashSet<Node> GetLeaves(ClashSelection side)
        {
            if ((side.PrimitiveTypes & PrimitiveTypes.Triangles) == 0) return new HashSet<Node>();
            return new HashSet<Node>(side.Selection.GetNodes().SelectMany(node => node.DescendantsAndSelf())
                .Where(node => node.HasGeometry && node.IsVisible));
        }

        private static double GetGap(double[] first, double[] second, int axis)
        {
            return Math.Max(first[axis] - second[axis + 3], second[axis] - first[axis + 3]);
        }

        private static ClashResult TestPair(ClashTestType type, double tolerance, Solid first, Solid second)
        {
            int[] axes = { 0, 1, 2 };
            double[] gaps = axes.Select(axis => GetGap(first.Box, second.Box, axis)).ToArray();
            double distance = gaps.Max() <= 0 ? gaps.Max() : Math.Sqrt(gaps.Where(gap => gap > 0).Sum(gap => gap * gap));
            if (type == ClashTestType.Duplicate) distance = first.Box.Zip(second.Box, (left, right) => Math.Abs(left - right)).Max();
            bool isHard = type == ClashTestType.Hard || type == ClashTestType.HardConservative;
            if (distance > (isHard ? -tolerance - Epsilon : tolerance + Epsilon)) return null;
            var center = axes.Select(axis => (Math.Max(first.Box[axis], second.Box[axis]) + Math.Min(first.Box[axis + 3], second.Box[axis + 3])) / 2);
            return new ClashResult { A = first.Node.Ref, B = second.Node.Ref, DistanceMeters = distance, CenterMeters = center.ToArray() };
        }
    }
}
