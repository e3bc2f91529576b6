using System;
using System.Collections.Generic;

namespace NwdMcp
{
    public sealed class UnknownKeyException : Exception
    {
        public UnknownKeyException(string key) : base(key) { }
    }

    /// <summary>The keys of nwd_host.contract.keys. A list of keys is passed as one comma-separated string.</summary>
    public static class Key
    {
        private const string Digits = "0123456789abcdefghijklmnopqrstuv";

        /// <summary>Encodes <paramref name="childIndex"/> as one step of a key.</summary>
        public static string EncodeStep(int childIndex)
        {
            if (childIndex < 32) return Digits.Substring(childIndex, 1);
            int width = 2;
            while (childIndex >> 5 * width != 0) width++;
            var step = new char[width + 1];
            step[0] = (char)('w' + width - 2);
            for (int index = width; index > 0; index--, childIndex >>= 5) step[index] = Digits[childIndex & 31];
            return new string(step);
        }

        /// <summary>Decodes <paramref name="key"/> to the model index and child indexes, or throws UnknownKeyException.</summary>
        public static List<int> DecodePath(string key)
        {
            var path = new List<int>();
            for (int offset = 0; offset < key.Length;)
            {
                int width = key[offset] >= 'w' ? key[offset++] - 'w' + 2 : 1, childIndex = 0;
                if (width > 5 || offset + width > key.Length) throw new UnknownKeyException(key);
                for (int end = offset + width; offset < end; offset++)
                {
                    int digit = Digits.IndexOf(key[offset]);
                    if (digit < 0) throw new UnknownKeyException(key);
                    childIndex = childIndex * 32 + digit;
                }
                if (width > 1 && childIndex >> 5 * (width - 1) == 0) throw new UnknownKeyException(key);
                path.Add(childIndex);
            }
            if (path.Count == 0) throw new UnknownKeyException(key);
            return path;
        }

        /// <summary>Splits the comma-separated <paramref name="keys"/> lazily, because a slice seldom processes all of them.</summary>
        public static IEnumerable<string> Split(string keys)
        {
            for (int start = 0, end; keys.Length > 0 && start <= keys.Length; start = end + 1)
            {
                end = keys.IndexOf(',', start);
                if (end < 0) end = keys.Length;
                yield return keys.Substring(start, end - start);
            }
        }
    }
}
