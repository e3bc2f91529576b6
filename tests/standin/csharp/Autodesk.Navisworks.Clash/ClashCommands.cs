using System;
using System.Collections.Generic;
using System.Linq;
using Autodesk.Navisworks.Api;
using Autodesk.Navisworks.Api.Clash;

namespace Standin
{
    /// <summary>
    /// Commands that simulate a user of Clash Detective and report its actual state. Tests and results are identified by name.
    /// </summary>
    internal static class ClashCommands
    {
        private static ClashTree Tree { get { return User.Document.GetPart<ClashTree>(); } }
        private static DocumentClashTests Tests { get { return User.Document.GetClash().TestsData; } }

        private static ClashTest FindTest(string name)
        {
            return (ClashTest)Tree.FindFirst(item => item is ClashTest && item.Name == name);
        }

        /// <summary>
        /// Adds the test <paramref name="name"/> in <paramref name="folder"/>, with a same-file rule whose state is
        /// <paramref name="enabled"/>, and a disabled rule.
        /// </summary>
        [Command("add_clash_test")]
        private static void AddTest(string folder, string name, string[] a, string[] b, bool enabled = true)
        {
            var test = new ClashTest { Name = name, ToleranceMeters = 0.01 };
            test.SelectionA.Selection.CopyFrom(User.FindItems(a));
            test.SelectionB.Selection.CopyFrom(User.FindItems(b));
            test.SelectionA.PrimitiveTypes = test.SelectionB.PrimitiveTypes = PrimitiveTypes.Triangles;
            test.IgnoreRules.Members.AddRange(new[] { new Rule(Engine.SameFile, enabled), new Rule("Items in same layer", false) });
            var parentFolder = new ClashTestFolder { Name = folder };
            parentFolder.Children.Add(test);
            Tree.Add(null, parentFolder);
        }

        [Command("run_clash_test")]
        private static void RunTest(string test) { Tree.Rewrite("Run Test", FindTest(test), Engine.Run); }

        [Command("edit_clash_description")]
        private static void EditDescription(string test, string name)
        {
            Tree.Rewrite("Edit Clash", FindTest(test),
                copy => copy.DescendantsAndSelf().OfType<ClashResult>().First(result => result.Name == name).HasEditedDescription = true);
        }

        [Command("compact_clash_test")]
        private static void CompactTest(string test) { Tests.TestsCompactTest(FindTest(test)); }

        /// <summary>
        /// Creates the group <paramref name="name"/> from <paramref name="members"/>, which are results or groups directly below
        /// <paramref name="test"/>.
        /// </summary>
        [Command("group_clashes")]
        private static void GroupResults(string test, string name, string[] members)
        {
            Tree.Rewrite("Group", FindTest(test), copy =>
            {
                var group = new ClashResultGroup { Name = name, Members = copy.Members.Where(item => members.Contains(item.Name)).ToList() };
                copy.Members.RemoveAll(group.Members.Contains);
                copy.Members.Add(group);
            });
        }

        [Command("rename_clash")]
        private static void RenameResult(string test, string name, string to)
        {
            Tree.Rewrite("Rename", FindTest(test), copy => copy.DescendantsAndSelf().First(item => item.Name == name).Name = to);
        }

        /// <summary>
        /// Simulates a long run of <paramref name="test"/>: adds <paramref name="count"/> results between neighboring leaves of
        /// the whole document.
        /// </summary>
        [Command("invent_clashes")]
        private static void GenerateResults(string test, int count, bool guids = true)
        {
            var copy = (ClashTest)Tree.RequireStored(FindTest(test)).Copy(true);
            AddResults(copy, GetLeaves(), new Random(1), count, guids);
            Tree.EditItem("Run Test", FindTest(test), next => next.Members = copy.Members);
        }

        /// <summary>Generates a large matrix as Clash Detective does: no test and no result has a Guid.</summary>
        [Command("generate_clash_tests")]
        private static void GenerateTests(int testCount, int resultCount)
        {
            Node[] leaves = GetLeaves();
            var random = new Random(1);
            Tree.EditMembers("Add", null, members =>
            {
                for (int index = 0; index < testCount; index++)
                {
                    var test = new ClashTest { Name = "Trade " + index / 60 + " against trade " + index % 60, Id = Guid.Empty,
                        ToleranceMeters = 0.01 };
                    AddResults(test, leaves, random, (resultCount + index) / testCount, false);
                    members.Add(test);
                }
            });
        }

        private static Node[] GetLeaves()
        {
            return User.Document.Roots.SelectMany(root => root.DescendantsAndSelf()).Where(node => node.HasGeometry).ToArray();
        }

        private static void AddResults(ClashTest copy, Node[] leaves, Random random, int count, bool guids)
        {
            for (int index = 0; index < count; index++)
            {
                int leafIndex = random.Next(leaves.Length);
                double[] box = leaves[leafIndex].GetBox(false);
                copy.Members.Add(new ClashResult
                {
                    Name = "Clash" + ++copy.LastResultNumber, Id = guids
                        ? Guid.NewGuid()
                        : Guid.Empty, DistanceMeters = -random.NextDouble() / 5, Created = DateTime.UtcNow,
                    A = leaves[leafIndex].Ref, B = leaves[(leafIndex + 1 + random.Next(9)) % leaves.Length].Ref,
                    CenterMeters = Enumerable.Range(0, 3).Select(axis => box[axis] + random.NextDouble() * (box[axis + 3] - box[axis])).ToArray(),
                });
            }
        }

        /// <summary>Returns and resets the counts of commits and in-place edits.</summary>
        [Command("clash_edits")]
        private static object TakeEditCounts()
        {
            var counts = new Dictionary<string, int> { { "commits", Tree.CommitCount }, { "live", Tree.LiveEditCount } };
            Tree.CommitCount = Tree.LiveEditCount = 0;
            return counts;
        }

        [Command("clash_test")]
        private static object DescribeTest(string test)
        {
            var stored = (ClashTest)Tree.RequireStored(FindTest(test));
            return new Dictionary<string, object>
            {
                { "tolerance", stored.Tolerance },
                { "rules", stored.IgnoreRules.Select(rule => rule.DisplayName).ToArray() },
                { "follows_sets", stored.SelectionA.Selection.HasSelectionSources },
                { "groups", stored.DescendantsAndSelf().OfType<ClashResultGroup>()
                    .ToDictionary(group => group.Name, group => group.Members.Select(item => item.Name).ToArray()) },
                { "results", stored.DescendantsAndSelf().OfType<ClashResult>().ToDictionary(result => result.Name, DescribeResult) },
            };
        }

        private static object DescribeResult(ClashResult result)
        {
            return new Dictionary<string, object>
            {
                { "status", result.StoredStatus.ToString() },
                { "assignee", result.AssigneeName },
                { "approved", result.ApproverName != "" && result.Approved.HasValue },
                { "priority", result.StoredPriority },
                { "comments", result.Comments.Select(comment => comment.Body).ToArray() },
            };
        }
    }
}
