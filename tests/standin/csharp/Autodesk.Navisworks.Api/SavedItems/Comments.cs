using System;
using System.Collections;
using System.Collections.Generic;
using System.Linq;
using Standin;

namespace Autodesk.Navisworks.Api
{
    public enum CommentStatus { New, Active, Approved, Resolved }

#if NW2026_OR_LATER
    [Serializable]
    public partial class Assignee : NativeHandle
    {
        private string name = "";

        public Assignee() { }
        public Assignee(Assignee other) { name = other.DisplayName; }
        public Assignee(string display_name) { name = display_name; }

        public string DisplayName { get { return CheckAndGet(name); } set { CheckWritable(); name = value; } }
        public bool Assigned { get { return DisplayName != ""; } }

        public void Unassign() { DisplayName = ""; }
    }

#endif
    /// <summary>Immutable, and dated when it is made. Its author is an Assignee from 2027.</summary>
    [Serializable]
    public partial class Comment : NativeHandle
    {
        private readonly string body;
        internal readonly string AuthorName;
        private readonly CommentStatus status;
        private readonly DateTime created = DateTime.UtcNow;

        public Comment(string body, CommentStatus status) : this(body, Environment.UserName, status) { }
        public Comment(Comment from) : this(from.Body, from.AuthorName, from.Status) { created = from.created; }

        internal Comment(string body, string author, CommentStatus status)
        {
            this.body = body;
            this.status = status;
            AuthorName = author;
        }

#if NW2027
        public Comment(string body, CommentStatus status, Assignee author) : this(body, author.DisplayName, status) { }
        public Assignee Author { get { return new Assignee(CheckAndGet(AuthorName)); } }
#else
        public Comment(string body, CommentStatus status, string author) : this(body, author, status) { }
        public string Author { get { return CheckAndGet(AuthorName); } }
#endif
        public string Body { get { return CheckAndGet(body); } }
        public CommentStatus Status { get { return CheckAndGet(status); } }
        public DateTime CreationDate { get { return CheckAndGet(created); } }
    }

    [Serializable]
    public partial class CommentCollection : NativeHandle, IEnumerable<Comment>
    {
        private List<Comment> members = new List<Comment>();

        public CommentCollection() { }
        public CommentCollection(CommentCollection from) { members.AddRange(from.CheckAndGet(from.members)); }

        private List<Comment> WritableMembers { get { CheckWritable(); return members; } }

        public int Count { get { return CheckAndGet(members).Count; } }
        public Comment this[int index]
        {
            get { return new Comment(CheckAndGet(members)[index]); }
            set { WritableMembers[index] = new Comment(value); }
        }

        public void Add(Comment item) { WritableMembers.Add(new Comment(item)); }
        public void Insert(int index, Comment item) { WritableMembers.Insert(index, new Comment(item)); }
        public void RemoveAt(int index) { WritableMembers.RemoveAt(index); }
        public void Clear() { WritableMembers.Clear(); }
        public void CopyFrom(IEnumerable<Comment> from) { CheckWritable(); members = from.Select(comment => new Comment(comment)).ToList(); }
        public IEnumerator<Comment> GetEnumerator() { return Lists.Enumerate(this, members.Select(comment => new Comment(comment))); }
        IEnumerator IEnumerable.GetEnumerator() { return GetEnumerator(); }
    }
}
