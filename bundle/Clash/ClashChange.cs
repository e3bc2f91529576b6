#if HAS_CLASH
using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using Autodesk.Navisworks.Api;
using Autodesk.Navisworks.Api.Clash;

namespace NwdMcp
{
    /// <summary>A change to results or to a group, as in nwd_host.contract.clash. A null field is left unchanged.</summary>
    internal sealed class ClashChange
    {
        public string Name, Status, Assignee, Priority, Note, Created, Group;
        private string author;
        private KeyValuePair<string, string>[] comments = NoComments;
        private static readonly KeyValuePair<string, string>[] NoComments = { };

        /// <summary>Sets <paramref name="field"/> to <paramref name="value"/>. A comment takes the author that was set before it.</summary>
        public void SetField(string field, string value)
        {
            switch (field)
            {
                case "name": Name = value; break;
                case "status": Status = value; break;
                case "assignee": Assignee = value; break;
                case "priority": Priority = value; break;
                case "note": Note = value; break;
                case "created": Created = value; break;
                case "group": Group = value; break;
                case "author": author = value; break;
                case "comment": comments = comments.Concat(new[] { new KeyValuePair<string, string>(value, author) }).ToArray(); break;
            }
        }

        internal bool IsReview { get { return Status != null || Assignee != null || Priority != null || Created != null || ChangesComments; } }

        private bool ChangesComments { get { return Note != null || comments.Length > 0; } }
        private ClashResultStatus NewStatus { get { return (ClashResultStatus)Enum.Parse(typeof(ClashResultStatus), Status, true); } }

        private DateTime? CreatedTime
        {
            get
            {
                DateTime time;
                const DateTimeStyles asUtc = DateTimeStyles.AssumeUniversal | DateTimeStyles.AdjustToUniversal;
                return DateTime.TryParse(Created, CultureInfo.InvariantCulture, asUtc, out time) ? time : (DateTime?)null;
            }
        }

        /// <summary>Applies the review to the detached result <paramref name="copy"/>, on behalf of <paramref name="user"/>.</summary>
        internal void ApplyToCopy(Document document, ClashResult copy, string user)
        {
            if (Status != null) ApiCompatibility.SetStatus(copy, NewStatus, user);
            if (Assignee != null) ApiCompatibility.SetAssignee(copy, Assignee);
            if (Priority != null) ApiCompatibility.SetPriority(copy, int.Parse(Priority));
            if (CreatedTime.HasValue) ApiCompatibility.SetCreatedTime(copy, CreatedTime.Value);
            if (ChangesComments) ApplyComments(document, copy.Comments);
        }

        /// <summary>
        /// Applies the review in <paramref name="document"/>. Any edit may invalidate any handle, so
        /// <paramref name="findResult"/> is called for each edit.
        /// </summary>
        internal void ApplyInPlace(Document document, DocumentClashTests tests, Func<ClashResult> findResult, string user)
        {
            // From 2026 a status edit takes the current user, and may make that user the assignee.
            string assignee = Assignee ?? ApiCompatibility.GetAssignee(findResult());
            if (Status != null) ApiCompatibility.EditStatus(tests, findResult(), NewStatus, user);
            if (ApiCompatibility.GetAssignee(findResult()) != assignee) ApiCompatibility.EditAssignee(tests, findResult(), assignee);
            if (Priority != null) ApiCompatibility.EditPriority(tests, findResult(), int.Parse(Priority));
            if (CreatedTime.HasValue) tests.TestsEditResultCreatedTime(findResult(), CreatedTime.Value);
            if (!ChangesComments) return;
            var copy = new CommentCollection(findResult().Comments);
            ApplyComments(document, copy);
            tests.TestsEditResultComments(findResult(), copy);
        }

        /// <summary>
        /// Adds the comments and the note to <paramref name="existing"/>. A group's change also lists its existing comments; a
        /// result's lists only new ones.
        /// </summary>
        internal void ApplyComments(Document document, CommentCollection existing)
        {
            bool isGroup = Name != null;
            List<string> unmatchedBodies = isGroup ? existing.Select(existingComment => existingComment.Body).ToList() : new List<string>();
            foreach (var comment in comments)
                if (!unmatchedBodies.Remove(comment.Key)) existing.Add(ApiCompatibility.CreateComment(document, comment.Key, comment.Value));
            if (Note != null) ClashItems.SetNote(document, existing, Note);
        }
    }
}
#endif
