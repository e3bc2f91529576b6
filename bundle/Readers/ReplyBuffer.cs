using System;
using System.IO;
using System.Text;

namespace NwdMcp
{
    /// <summary>
    /// The reply buffers that all bulk reads share, on the UI thread. A new string for each of thousands of slices would go to
    /// the large object heap, and accumulate until a full collection.
    /// </summary>
    public static class ReplyBuffer
    {
        private static readonly StringBuilder Json = new StringBuilder();
        private static char[] chars = new char[0];
        private static byte[] bytes = new byte[0];

        internal static StringBuilder Begin() { return Json.Clear(); }

        /// <summary>Returns the reply as UTF-8. The bytes are valid until the next reply.</summary>
        internal static ArraySegment<byte> End()
        {
            CopyToChars(Json);
            int byteCount = Encoding.UTF8.GetByteCount(chars, 0, Json.Length);
            if (bytes.Length < byteCount) bytes = new byte[byteCount + byteCount / 2];
            return new ArraySegment<byte>(bytes, 0, Encoding.UTF8.GetBytes(chars, 0, Json.Length, bytes, 0));
        }

        /// <summary>
        /// Appends <paramref name="members"/>, which each end in a comma, as an array. Append(StringBuilder) would allocate a
        /// string first.
        /// </summary>
        internal static StringBuilder AppendMembers(this StringBuilder json, StringBuilder members)
        {
            CopyToChars(members);
            return json.Append('[').Append(chars, 0, Math.Max(members.Length - 1, 0)).Append(']');
        }

        internal static StringBuilder AppendBase64(this StringBuilder json, MemoryStream data)
        {
            EnsureCapacity((int)data.Length / 3 * 4 + 4);
            return json.Append('"').Append(chars, 0, Convert.ToBase64CharArray(data.GetBuffer(), 0, (int)data.Length, chars, 0)).Append('"');
        }

        private static void EnsureCapacity(int length)
        {
            if (chars.Length < length) chars = new char[length + length / 2];
        }

        private static void CopyToChars(StringBuilder text)
        {
            EnsureCapacity(text.Length);
            text.CopyTo(0, chars, 0, text.Length);
        }
    }
}
