using System;
using System.Collections.Generic;
using Autodesk.Navisworks.Api;

namespace NwdMcp
{
    /// <summary>One slice of a search's matches, as the JSON of nwd_host.contract.bulk_reads.Candidates.</summary>
    public static class CandidateReader
    {
        /// <summary>
        /// Reads the keys of <paramref name="matches"/> from the index <paramref name="start"/>, until the time slice expires.
        /// </summary>
        public static ArraySegment<byte> Read(Document document, ModelItemCollection matches, int start)
        {
            return Read(document, matches, start, int.MaxValue);
        }

        /// <summary>
        /// Reads the keys of <paramref name="matches"/> from the index <paramref name="start"/> to before
        /// <paramref name="stop"/>. Building a path costs hundreds of times as much as searching a node.
        /// </summary>
        public static ArraySegment<byte> Read(Document document, ModelItemCollection matches, int start, int stop)
        {
            var slice = new TimeSlice();
            var itemKeys = new ItemKeys(document);
            var keys = new List<string>();
            int total = matches.Count;
            while (start + keys.Count < Math.Min(total, stop) && (keys.Count == 0 || !slice.IsExpired))
                using (ModelItem item = matches[start + keys.Count]) keys.Add(itemKeys.GetKey(item));
            ReplyBuffer.Begin().Append("{\"total\":").Append(total).Append(",\"keys\":").AppendList(keys, Json.AppendString).Append('}');
            return ReplyBuffer.End();
        }
    }
}
