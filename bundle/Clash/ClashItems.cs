#if HAS_CLASH
using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Security.Cryptography;
using System.Text;
using Autodesk.Navisworks.Api;
using Autodesk.Navisworks.Api.Clash;

namespace NwdMcp
{
    /// <summary>Shared by the reader and the editor: ids, timestamps, and the comment that stores the gateway's note.</summary>
    public static class ClashItems
    {
        private const string NotePrefix = "[nwd-mcp] ";
        private static readonly SHA256 Hash = new SHA256CryptoServiceProvider();

        /// <summary>
        /// Returns the Guid of <paramref name="item"/>. Navisworks assigns none, so one is derived, which the first copy of its
        /// test stores.
        /// </summary>
        internal static Guid GetId(SavedItem item)
        {
            Guid storedId = item.Guid;
            if (storedId != Guid.Empty) return storedId;
            var description = new StringBuilder();
            for (SavedItem ancestor = item; !ReferenceEquals(ancestor, null); ancestor = ancestor.Parent)
                description.AppendString(ancestor.DisplayName);
            var result = item as ClashResult;
            if (!ReferenceEquals(result, null)) description.AppendNumber(result.Center.X).AppendNumber(result.Center.Y).AppendNumber(result.Center.Z);
            return new Guid(Hash.ComputeHash(Encoding.UTF8.GetBytes(description.ToString())).Take(16).ToArray());
        }

        /// <summary>Formats <paramref name="time"/> as ISO 8601 in UTC, or as "" for null.</summary>
        public static string FormatTime(DateTime? time)
        {
            if (!time.HasValue) return "";
            DateTime utc = time.Value.Kind == DateTimeKind.Local ? time.Value.ToUniversalTime() : time.Value;
            return utc.ToString("yyyy-MM-dd'T'HH:mm:ss'Z'", CultureInfo.InvariantCulture);
        }

        internal static bool IsNote(Comment comment) { return (comment.Body ?? "").StartsWith(NotePrefix, StringComparison.Ordinal); }

        /// <summary>Returns the gateway's note among <paramref name="comments"/>, or "".</summary>
        public static string GetNote(IEnumerable<Comment> comments)
        {
            return comments.Where(IsNote).Select(comment => comment.Body.Substring(NotePrefix.Length)).LastOrDefault() ?? "";
        }

        /// <summary>
        /// Replaces the note in <paramref name="comments"/>, which must be writable. An empty <paramref name="note"/> leaves no
        /// comment.
        /// </summary>
        public static void SetNote(Document document, CommentCollection comments, string note)
        {
            if (GetNote(comments) == note) return;
            for (int index = comments.Count - 1; index >= 0; index--)
                if (IsNote(comments[index])) comments.RemoveAt(index);
            if (note != "") comments.Add(ApiCompatibility.CreateComment(document, NotePrefix + note, "nwd-mcp"));
        }
    }
}
#endif
