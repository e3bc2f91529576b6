using System;
using System.Collections.Generic;
using System.Linq;
using System.Text;
using Autodesk.Navisworks.Api;

namespace NwdMcp
{
    /// <summary>One slice of the tree, as the JSON of nwd_host.contract.bulk_reads.Nodes.</summary>
    public sealed class TreeReader
    {
        private const int Geometry = 1, Layer = 2, Object = 4, HasChildren = 8, File = 16, Revit = 32, Collection = 64;
        private const string CollectionClass = "LcRevitCollection";
        /// <summary>Bounds the buffers, however fast the machine is.</summary>
        private const int MaxItemCount = 4000;

        /// <summary>Reused across slices, like the reply buffers.</summary>
        private static readonly StringBuilder keys = new StringBuilder(), depths = new StringBuilder(), names = new StringBuilder(),
            classes = new StringBuilder(), guids = new StringBuilder(), flags = new StringBuilder();
        private static readonly Dictionary<string, StringBuilder> Lists = new Dictionary<string, StringBuilder>
        {
            { "keys", keys }, { "depths", depths }, { "names", names }, { "classes", classes }, { "guids", guids }, { "flags", flags },
        };

        private readonly TimeSlice slice = new TimeSlice();
        private readonly ItemKeys itemKeys;
        private readonly Document document;
        /// <summary>Set while reading objects, whose properties are read in place of their children.</summary>
        private PropertyReader objectProperties;
        private int maxDepth, visitedCount;
        private bool hasMore;

        public TreeReader(Document document)
        {
            this.document = document;
            itemKeys = new ItemKeys(document);
            foreach (StringBuilder list in Lists.Values) list.Clear();
        }

        /// <summary>
        /// Reads the subtree of <paramref name="rootKey"/> ("" for every model) down to <paramref name="maxDepth"/>, resuming
        /// after <paramref name="afterKey"/> ("" for the beginning).
        /// </summary>
        public ArraySegment<byte> ReadTree(string rootKey, int maxDepth, string afterKey)
        {
            this.maxDepth = maxDepth;
            int rootPathLength = rootKey == "" ? 0 : Key.DecodePath(rootKey).Count;
            if (afterKey != "") Resume(Key.DecodePath(afterKey), rootPathLength);
            else if (rootKey == "") VisitSiblings(new List<int> { 0 });
            else if (rootPathLength - 1 <= maxDepth) VisitItem(itemKeys.GetItem(rootKey), rootKey, rootPathLength - 1);
            return BuildReply();
        }

        /// <summary>Reads the nodes of the comma-separated <paramref name="keys"/>, until the time slice expires.</summary>
        public ArraySegment<byte> ReadNodes(string keys)
        {
            foreach (string key in Key.Split(keys))
            {
                using (ModelItem item = itemKeys.GetItem(key), child = item.Children.First)
                    AddNode(item, key, Key.DecodePath(key).Count - 1, !ReferenceEquals(child, null));
                if (slice.IsExpired) break;
            }
            return BuildReply();
        }

        /// <summary>
        /// Reads one slice of nwd_host.contract.item_queries.ReadLayerObjects: the objects of the comma-separated
        /// <paramref name="layerKeys"/> with their <paramref name="properties"/>, resuming after <paramref name="afterKey"/> (""
        /// for the beginning).
        /// </summary>
        public ArraySegment<byte> ReadLayerObjects(string layerKeys, string afterKey, PropertyReader properties)
        {
            maxDepth = int.MaxValue;
            objectProperties = properties;
            properties.Reset(document, stopAtExactNames: true);
            foreach (string layerKey in Key.Split(layerKeys).TakeWhile(key => !hasMore))
            {
                List<int> path = Key.DecodePath(layerKey);
                if (!afterKey.StartsWith(layerKey, StringComparison.Ordinal)) Resume(path, path.Count);
                else using (ModelItem previous = itemKeys.GetItem(afterKey)) Resume(Key.DecodePath(afterKey), path.Count, !IsObject(previous));
            }
            StringBuilder json = WriteNodes(ReplyBuffer.Begin().Append("{\"nodes\":"));
            properties.WriteSlice(json.Append(",\"values\":")).Append('}');
            return ReplyBuffer.End();
        }

        private bool IsObject(ModelItem item) { return objectProperties != null && item.ClassName != CollectionClass; }

        /// <summary>
        /// Visits the items after <paramref name="path"/>: its children, then its later siblings and those of its ancestors.
        /// </summary>
        private void Resume(List<int> path, int rootPathLength, bool visitsChildren = true)
        {
            if (visitsChildren) path.Add(-1);
            for (; path.Count > rootPathLength && !hasMore; path.RemoveAt(path.Count - 1))
            {
                path[path.Count - 1]++;
                if (path.Count - 1 <= maxDepth) VisitSiblings(path);
            }
        }

        /// <summary>
        /// Visits siblings by <paramref name="path"/>, because an enumerator would have to skip all the earlier siblings again.
        /// </summary>
        private void VisitSiblings(List<int> path)
        {
            int depth = path.Count - 1;
            string parentKey = string.Concat(path.Take(depth).Select(Key.EncodeStep));
            for (ModelItem item; !hasMore && !ReferenceEquals(item = itemKeys.FindItem(path), null); path[depth]++)
                using (item) VisitItem(item, parentKey + Key.EncodeStep(path[depth]), depth);
        }

        private void VisitItem(ModelItem item, string key, int depth)
        {
            hasMore = keys.Length > 0 && (slice.IsExpired || ++visitedCount >= MaxItemCount);
            if (hasMore) return;
            if (IsObject(item))
            {
                AddNode(item, key, depth, false);
                objectProperties.ReadItem(item);
                return;
            }
            using (IEnumerator<ModelItem> children = item.Children.GetEnumerator())
            {
                bool hasChild = children.MoveNext();
                AddNode(item, key, depth, hasChild);
                for (int childIndex = 0; hasChild; childIndex++)
                {
                    // Disposed only after MoveNext, since some of the API's enumerators need their current item.
                    using (ModelItem child = children.Current)
                    {
                        if (depth >= maxDepth || hasMore) return;
                        VisitItem(child, key + Key.EncodeStep(childIndex), depth + 1);
                        hasChild = children.MoveNext();
                    }
                }
            }
        }

        private void AddNode(ModelItem item, string key, int depth, bool hasChildren)
        {
            Guid guid = item.InstanceGuid;
            keys.Append('"').Append(key).Append("\",");
            depths.Append(depth).Append(',');
            names.AppendString(item.DisplayName).Append(',');
            classes.AppendString(item.ClassDisplayName).Append(',');
            guids.AppendString(guid == Guid.Empty ? "" : guid.ToString()).Append(',');
            flags.Append((item.HasGeometry ? Geometry : 0) | (item.IsLayer ? Layer : 0)
                | (item.IsComposite || item.IsInsert ? Object : 0) | (hasChildren ? HasChildren : 0)
                | GetClassFlags(item.ClassName ?? "")).Append(',');
        }

        private static int GetClassFlags(string className)
        {
            if (className == "LcOaPartition") return File;
            if (className == CollectionClass) return Revit | Collection;
            return className.StartsWith("LcRevit", StringComparison.Ordinal) ? Revit : 0;
        }

        private ArraySegment<byte> BuildReply()
        {
            WriteNodes(ReplyBuffer.Begin());
            return ReplyBuffer.End();
        }

        private StringBuilder WriteNodes(StringBuilder json)
        {
            json.Append("{\"more\":").Append(hasMore ? "true" : "false");
            foreach (var list in Lists) json.Append(',').AppendString(list.Key).Append(':').AppendMembers(list.Value);
            return json.Append('}');
        }
    }
}
