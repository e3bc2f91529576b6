using System;
using System.Reflection;
using Autodesk.Navisworks.Api;
#if HAS_CLASH
using Autodesk.Navisworks.Api.Clash;
#endif

namespace NwdMcp
{
    public static partial class ApiCompatibility
    {
        /// <summary>
        /// Creates a comment with <paramref name="body"/> and <paramref name="author"/>, whose id is unique in
        /// <paramref name="document"/>.
        /// </summary>
        public static Comment CreateComment(Document document, string body, string author)
        {
#if NW2027
            return document.CreateCommentWithUniqueId(body, CommentStatus.New, CreateInstance<Assignee>(author));
#else
            return document.CreateCommentWithUniqueId(body, CommentStatus.New, author);
#endif
        }

        /// <summary>Returns the name of the author of <paramref name="comment"/>, or "".</summary>
        public static string GetAuthor(Comment comment) { return GetUserName(comment.Author); }

        private static string GetUserName(string user) { return user ?? ""; }

#if NW2026_OR_LATER
        private static string GetUserName(Assignee user) { return ReferenceEquals(user, null) ? "" : user.DisplayName ?? ""; }
        private static Assignee ToApiUser(string name) { return name == "" ? CreateInstance<Assignee>() : CreateInstance<Assignee>(name); }
#else
        private static string ToApiUser(string name) { return name; }
#endif

#if HAS_CLASH
        /// <summary>Members that are not known to exist, or to have a setter, in every year.</summary>
        private static class OptionalMembers
        {
            public static readonly PropertyInfo Status = FindProperty("Status"), AssignedTo = FindProperty("AssignedTo");
            public static readonly PropertyInfo ApprovedBy = FindProperty("ApprovedBy"), Priority = FindProperty("Priority");
            public static readonly PropertyInfo CreatedTime = FindProperty("CreatedTime"), ApprovedTime = FindProperty("ApprovedTime");
            public static readonly MethodInfo EditPriority = typeof(DocumentClashTests).GetMethod("TestsEditResultPriority");

            private static PropertyInfo FindProperty(string name) { return typeof(ClashResult).GetProperty(name); }
        }

        /// <summary>Whether every field of a review can be set on a detached result.</summary>
        internal static bool CanReviewCopies
        {
            get
            {
                var properties = new[]
                {
                    OptionalMembers.Status, OptionalMembers.AssignedTo, OptionalMembers.ApprovedBy,
                    OptionalMembers.Priority, OptionalMembers.CreatedTime, OptionalMembers.ApprovedTime,
                };
                return Array.TrueForAll(properties, property => property == null || property.GetSetMethod() != null);
            }
        }

        internal static string GetAssignee(ClashResult result) { return GetUserName(result.AssignedTo); }

        internal static int GetPriority(ClashResult result)
        {
            return OptionalMembers.Priority == null ? 0 : Math.Max(0, Convert.ToInt32(OptionalMembers.Priority.GetValue(result, null)));
        }

        internal static void SetAssignee(ClashResult copy, string name) { OptionalMembers.AssignedTo.SetValue(copy, ToApiUser(name), null); }

        internal static void SetCreatedTime(ClashResult copy, DateTime time) { OptionalMembers.CreatedTime.SetValue(copy, time, null); }

        internal static void SetStatus(ClashResult copy, ClashResultStatus status, string user)
        {
            OptionalMembers.Status.SetValue(copy, status, null);
            if (status != ClashResultStatus.Approved) return;
            OptionalMembers.ApprovedBy.SetValue(copy, ToApiUser(user), null);
            OptionalMembers.ApprovedTime.SetValue(copy, DateTime.UtcNow, null);
        }

        internal static void SetPriority(ClashResult copy, int priority)
        {
            if (OptionalMembers.Priority != null)
                OptionalMembers.Priority.SetValue(copy, ConvertInteger(OptionalMembers.Priority.PropertyType, priority), null);
        }

        internal static void EditAssignee(DocumentClashTests tests, ClashResult result, string name)
        {
            tests.TestsEditResultAssignedTo(result, ToApiUser(name));
        }

        internal static void EditStatus(DocumentClashTests tests, ClashResult result, ClashResultStatus status, string user)
        {
#if NW2026_OR_LATER
            tests.TestsEditResultStatus(result, status, ToApiUser(user));
#else
            tests.TestsEditResultStatus(result, status);
#endif
        }

        internal static void EditPriority(DocumentClashTests tests, ClashResult result, int priority)
        {
            MethodInfo edit = OptionalMembers.EditPriority;
            if (edit != null) edit.Invoke(tests, new[] { result, ConvertInteger(edit.GetParameters()[1].ParameterType, priority) });
        }

        private static object ConvertInteger(Type integerType, int value)
        {
            return Convert.ChangeType(value, Nullable.GetUnderlyingType(integerType) ?? integerType);
        }
#endif
    }
}
