using System;
using System.Collections;
using System.Collections.Generic;
using Standin;

namespace Autodesk.Navisworks.Api
{
    [Flags]
    public enum PrimitiveTypes { None = 0, Triangles = 1, Lines = 2, Points = 4, SnapPoints = 8, Text = 16 }

    /// <summary>Only a user can create one, in Clash Detective; a plug-in cannot.</summary>
    [Serializable]
    public partial class Rule : NativeHandle
    {
        private readonly string name;
        private readonly bool enabled;

        internal Rule(string name, bool enabled) { this.name = name; this.enabled = enabled; }

        public string DisplayName { get { return CheckAndGet(name); } }
        public bool IsEnabled { get { return CheckAndGet(enabled); } }
    }

    [Serializable]
    public partial class RuleCollection : NativeHandle, IEnumerable<Rule>
    {
        internal List<Rule> Members = new List<Rule>();

        public int Count { get { return CheckAndGet(Members).Count; } }

        public RuleCollection CreateCopy() { return new RuleCollection { Members = new List<Rule>(CheckAndGet(Members)) }; }
        public void CopyFrom(IEnumerable<Rule> from) { CheckWritable(); Members = new List<Rule>(from); }
        public void RemoveAt(int index) { CheckWritable(); Members.RemoveAt(index); }

        public IEnumerator<Rule> GetEnumerator() { return Lists.Enumerate(this, Members); }
        IEnumerator IEnumerable.GetEnumerator() { return GetEnumerator(); }
    }

    public partial class Document
    {
#if NW2027
        public Comment CreateCommentWithUniqueId(string body, CommentStatus status, Assignee author)
#else
        public Comment CreateCommentWithUniqueId(string body, CommentStatus status, string author)
#endif
        {
            return new Comment(body, status, author);
        }
    }
}
