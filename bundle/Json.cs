using System;
using System.Collections.Generic;
using System.Globalization;
using System.Text;

namespace NwdMcp
{
    /// <summary>Writes single-line JSON. Navisworks ships its own Newtonsoft.Json, whose version the bundle does not control.</summary>
    public static class Json
    {
        /// <summary>Appends <paramref name="text"/> to <paramref name="json"/> as a JSON string; null becomes "".</summary>
        public static StringBuilder AppendString(this StringBuilder json, string text)
        {
            text = text ?? "";
            json.Append('"');
            int unescapedStart = 0;
            for (int index = 0; index < text.Length; index++)
            {
                char character = text[index];
                if (character >= ' ' && character != '"' && character != '\\' && !char.IsSurrogate(character)) continue;
                if (char.IsSurrogatePair(text, index))
                {
                    index++;
                    continue;
                }
                // An unpaired surrogate, left by a truncated name, is not valid Unicode.
                json.Append(text, unescapedStart, index - unescapedStart).Append("\\u")
                    .Append((char.IsSurrogate(character) ? 0xFFFD : character).ToString("x4"));
                unescapedStart = index + 1;
            }
            return json.Append(text, unescapedStart, text.Length - unescapedStart).Append('"');
        }

        /// <summary>
        /// Appends <paramref name="number"/> with 15 digits, which drops unit conversion error: 3.25 m converted from feet is
        /// written as 3.25.
        /// </summary>
        public static StringBuilder AppendNumber(this StringBuilder json, double number)
        {
            return json.Append(number.ToString("G15", CultureInfo.InvariantCulture));
        }

        /// <summary>Appends <paramref name="members"/> as a JSON array, calling <paramref name="appendMember"/> for each.</summary>
        public static StringBuilder AppendList<T>(this StringBuilder json, IEnumerable<T> members, Func<StringBuilder, T, StringBuilder> appendMember)
        {
            json.Append('[');
            bool isFirst = true;
            foreach (T member in members)
            {
                appendMember(isFirst ? json : json.Append(','), member);
                isFirst = false;
            }
            return json.Append(']');
        }

        /// <summary>Appends <paramref name="members"/> as a JSON array of integers.</summary>
        public static StringBuilder AppendIntegers(this StringBuilder json, IEnumerable<int> members)
        {
            return json.AppendList(members, (builder, member) => builder.Append(member));
        }
    }
}
