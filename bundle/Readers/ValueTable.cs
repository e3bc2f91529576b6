using System.Collections.Generic;
using System.Text;

namespace NwdMcp
{
    /// <summary>A slice's distinct values, as a JSON list. It holds no strings, which would outlive a collection and accumulate.</summary>
    internal sealed class ValueTable
    {
        private struct Entry { public int Code, Start, Length; }

        private readonly StringBuilder members = new StringBuilder();
        private readonly Dictionary<int, Entry> entriesByHash = new Dictionary<int, Entry>();
        private int count;

        /// <summary>Removes all values.</summary>
        public void Clear()
        {
            members.Clear();
            entriesByHash.Clear();
            count = 0;
        }

        /// <summary>
        /// Returns the index of <paramref name="value"/>, adding it if it is new. On a hash collision, the later value is added
        /// again each time.
        /// </summary>
        public int GetOrAddCode(string value)
        {
            Entry entry;
            int hash = value.GetHashCode();
            if (!entriesByHash.TryGetValue(hash, out entry))
                entriesByHash[hash] = new Entry { Code = count, Start = members.Length, Length = value.Length };
            else if (HasText(entry, value)) return entry.Code;
            members.Append(value).Append(',');
            return count++;
        }

        /// <summary>Appends the values to <paramref name="json"/> as an array.</summary>
        public StringBuilder WriteTo(StringBuilder json) { return json.AppendMembers(members); }

        private bool HasText(Entry entry, string value)
        {
            if (entry.Length != value.Length) return false;
            for (int index = 0; index < value.Length; index++)
                if (members[entry.Start + index] != value[index]) return false;
            return true;
        }
    }
}
