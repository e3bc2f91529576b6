using System;
using System.Collections.Generic;
using System.Globalization;
using System.IO;
using System.Text;
using System.Web.Script.Serialization;

namespace Standin
{
    /// <summary>
    /// Parses JSON from UTF-8 bytes. JavaScriptSerializer needs the whole text and its whole object graph in memory,
    /// which is several gigabytes for a scene of a million items; this interns strings and converts each object as it ends.
    /// </summary>
    internal sealed class JsonReader
    {
        private readonly byte[] bytes;
        private readonly Func<Dictionary<string, object>, object> convertObject;
        private readonly Dictionary<string, string> strings = new Dictionary<string, string>();
        private int offset;

        public JsonReader(byte[] bytes, Func<Dictionary<string, object>, object> convertObject)
        {
            this.bytes = bytes;
            this.convertObject = convertObject;
        }

        /// <summary>Returns a converted object, a List of object, a string, a double, a bool or null.</summary>
        public object ReadValue()
        {
            if (Accept('{'))
            {
                var fields = new Dictionary<string, object>();
                for (; !Accept('}'); Accept(','))
                {
                    string key = ReadString();
                    Expect(':');
                    fields[key] = ReadValue();
                }
                return convertObject(fields);
            }
            if (Accept('['))
            {
                var members = new List<object>();
                for (; !Accept(']'); Accept(',')) members.Add(ReadValue());
                return members;
            }
            if (bytes[offset] == '"') return ReadString();
            int start = offset;
            while (bytes[offset] > ' ' && bytes[offset] != ',' && bytes[offset] != ']' && bytes[offset] != '}') offset++;
            string literal = Encoding.ASCII.GetString(bytes, start, offset - start);
            if (literal == "null") return null;
            if (literal == "true" || literal == "false") return literal == "true";
            return double.Parse(literal, CultureInfo.InvariantCulture);
        }

        private string ReadString()
        {
            Expect('"');
            int start = offset;
            while (bytes[offset] != '"') offset += bytes[offset] == '\\' ? 2 : 1;
            string escaped = Encoding.UTF8.GetString(bytes, start, offset++ - start), text;
            if (!strings.TryGetValue(escaped, out text))
                strings[escaped] = text = escaped.IndexOf('\\') < 0 ? escaped : new JavaScriptSerializer().Deserialize<string>('"' + escaped + '"');
            return text;
        }

        private bool Accept(char token)
        {
            while (bytes[offset] <= ' ') offset++;
            if (bytes[offset] != token) return false;
            offset++;
            return true;
        }

        private void Expect(char token)
        {
            if (!Accept(token)) throw new InvalidDataException("Expected " + token + " at byte " + offset + ".");
        }
    }
}
