#if HAS_CLASH
using System;
using System.Collections.Generic;
using System.Linq;
using System.Text;
using Autodesk.Navisworks.Api;
using Autodesk.Navisworks.Api.Clash;

namespace NwdMcp
{
    /// <summary>One slice of a test's results or of a side's items, as the JSON of nwd_host.contract.clash.</summary>
    public sealed class ClashReader
    {
        private readonly TimeSlice slice = new TimeSlice();
        private readonly StringBuilder results = new StringBuilder(), groups = new StringBuilder();
        private readonly Dictionary<ModelItem, string> cachedKeys = new Dictionary<ModelItem, string>();
        private readonly ItemKeys itemKeys;
        private readonly double metersPerUnit;
        private bool isTruncated;

        /// <summary>If false, both items of every result are written as null.</summary>
        public bool WithElements = true;

        public ClashReader(Document document)
        {
            itemKeys = new ItemKeys(document);
            metersPerUnit = UnitConversion.ScaleFactor(document.Units, Units.Meters);
        }

        /// <summary>Whether the time slice has expired, or the last test was not read to its end.</summary>
        public bool IsFinished { get { return isTruncated || slice.IsExpired; } }

        /// <summary>
        /// Reads the results of <paramref name="test"/> from <paramref name="start"/>, a path of child indexes below it. Results
        /// of nested groups are attributed to the outermost group.
        /// </summary>
        public ArraySegment<byte> ReadResults(GroupItem test, int[] start)
        {
            results.Clear();
            groups.Clear();
            Stack<int> next = WriteChildren(test, "", start);
            isTruncated = next != null;
            StringBuilder json = ReplyBuffer.Begin().Append("{\"results\":").AppendMembers(results).Append(",\"groups\":")
                .AppendMembers(groups).Append(",\"next\":");
            (next == null ? json.Append("null") : json.AppendIntegers(next)).Append('}');
            return ReplyBuffer.End();
        }

        /// <summary>
        /// Returns the keys of at most <paramref name="limit"/> of <paramref name="items"/> from the index
        /// <paramref name="start"/>, within the time slice.
        /// </summary>
        public string[] ReadKeys(ModelItemCollection items, int start, int limit)
        {
            var keys = new List<string>();
            for (int index = start; index < items.Count && keys.Count < limit && (index == start || !slice.IsExpired); index++)
                keys.Add(itemKeys.GetKey(items[index]));
            return keys.ToArray();
        }

        /// <summary>
        /// Writes the results and groups below <paramref name="parent"/>. Returns the path at which to resume, or null at the
        /// end.
        /// </summary>
        private Stack<int> WriteChildren(GroupItem parent, string groupId, int[] start)
        {
            SavedItemCollection children = parent.Children;
            for (int index = start.FirstOrDefault(), count = children.Count; index < count; index++, start = new int[0])
            {
                if (start.Length <= 1 && results.Length + groups.Length > 0 && slice.IsExpired) return new Stack<int>(new[] { index });
                SavedItem child = children[index];
                if (child is ClashResult) WriteResult((ClashResult)child, groupId);
                if (!(child is GroupItem)) continue;
                string id = groupId == "" ? ClashItems.GetId(child).ToString() : groupId;
                if (groupId == "" && start.Length <= 1)
                    WriteComments(groups.Append('[').AppendString(id).Append(',').AppendString(child.DisplayName), child.Comments);
                Stack<int> next = WriteChildren((GroupItem)child, id, start.Skip(1).ToArray());
                if (next == null) continue;
                next.Push(index);
                return next;
            }
            return null;
        }

        private void WriteResult(ClashResult result, string groupId)
        {
            Point3D center = result.Center;
            results.Append('[').AppendString(ClashItems.GetId(result).ToString()).Append(',').AppendString(result.DisplayName).Append(',');
            results.AppendString(result.Status.ToString().ToLowerInvariant()).Append(',').AppendNumber(ToMeters(result.Distance)).Append(',');
            results.AppendList(new[] { center.X, center.Y, center.Z }, (json, coordinate) => json.AppendNumber(ToMeters(coordinate))).Append(',');
            results.Append(WithElements ? FormatKey(result.Item1) + "," + FormatKey(result.Item2) : "null,null").Append(',')
                .AppendString(groupId).Append(',');
            results.AppendString(ClashItems.FormatTime(result.CreatedTime)).Append(',').AppendString(ApiCompatibility.GetAssignee(result))
                .Append(',').Append(ApiCompatibility.GetPriority(result));
            WriteComments(results, result.Comments);
        }

        private double ToMeters(double length) { return double.IsNaN(length) || double.IsInfinity(length) ? 0 : length * metersPerUnit; }

        private string FormatKey(ModelItem item)
        {
            if (ReferenceEquals(item, null)) return "null";
            string key;
            if (!cachedKeys.TryGetValue(item, out key)) cachedKeys[item] = key = "\"" + itemKeys.GetKey(item) + "\"";
            return key;
        }

        /// <summary>Ends a row with the note and the other comments.</summary>
        private static void WriteComments(StringBuilder row, CommentCollection collection)
        {
            if (!ReferenceEquals(collection, null) && collection.Count > 0)
            {
                Comment[] comments = collection.ToArray();
                row.Append(',').AppendString(ClashItems.GetNote(comments)).Append(',').AppendList(
                    comments.Where(comment => !ClashItems.IsNote(comment)),
                    (json, comment) => json.AppendList(
                        new[] { comment.Body, ApiCompatibility.GetAuthor(comment), ClashItems.FormatTime(comment.CreationDate) },
                        Json.AppendString));
            }
            row.Append("],");
        }
    }
}
#endif
