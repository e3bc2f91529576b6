using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Runtime.Serialization.Json;
using System.Text;
using System.Xml;
using System.Xml.Linq;

namespace Standin
{
    /// <summary>A clip plane set, in the document's units. It is immutable. A box's rotation is in radians: about x, then y, then z.</summary>
    [Serializable]
    internal sealed class Section
    {
        private string json = "{\"Type\":\"ClipPlaneSet\",\"Version\":1,\"Planes\":[],\"Linked\":false,\"Enabled\":false}";

        /// <summary>Normal, then distance. The normal points into the visible half-space.</summary>
        public readonly List<double[]> Planes = new List<double[]>();

        public string ToJson() { return json; }

        /// <summary>
        /// Parses <paramref name="json"/>. Like Navisworks, it throws an ArgumentException without a message for any error.
        /// </summary>
        public static Section Parse(string json)
        {
            try
            {
                XElement set = XElement.Load(JsonReaderWriterFactory.CreateJsonReader(Encoding.UTF8.GetBytes(json), XmlDictionaryReaderQuotas.Max));
                var section = new Section { json = json };
                XElement box = RequireType(set, "ClipPlaneSet").Element("OrientedBox");
                section.Planes.AddRange(box == null ? ParsePlanes(set) : ParseBoxPlanes(RequireType(box, "OrientedBox3D")));
                if (!(bool)set.Element("Enabled")) section.Planes.Clear();
                return section;
            }
            catch (Exception)
            {
                throw new ArgumentException();
            }
        }

        private static IEnumerable<double[]> ParsePlanes(XElement set)
        {
            if (set.Element("Linked") == null) throw new FormatException();
            return from plane in set.Element("Planes").Elements()
                   where (bool)RequireType(plane, "ClipPlane").Element("Enabled")
                   select ParseVector(plane.Element("Normal")).Concat(new[] { (double)plane.Element("Distance") }).ToArray();
        }

        private static IEnumerable<double[]> ParseBoxPlanes(XElement box)
        {
            double[][] corners = box.Element("Box").Elements().Select(ParseVector).ToArray();
            double[] angles = ParseVector(box.Element("Rotation"));
            for (int side = 0; side < 6; side++)
            {
                var normal = new double[3];
                normal[side % 3] = side < 3 ? 1 : -1;
                for (int axis = 0; axis < 3; axis++) Rotate(normal, axis, angles[axis]);
                double centerDistance = Enumerable.Range(0, 3).Sum(axis => normal[axis] * (corners[0][axis] + corners[1][axis]) / 2);
                yield return new[] { normal[0], normal[1], normal[2], centerDistance - (corners[1][side % 3] - corners[0][side % 3]) / 2 };
            }
        }

        private static void Rotate(double[] vector, int axis, double radians)
        {
            double u = vector[(axis + 1) % 3], v = vector[(axis + 2) % 3];
            vector[(axis + 1) % 3] = u * Math.Cos(radians) - v * Math.Sin(radians);
            vector[(axis + 2) % 3] = u * Math.Sin(radians) + v * Math.Cos(radians);
        }

        private static XElement RequireType(XElement value, string type)
        {
            if ((string)value.Element("Type") != type || (int)value.Element("Version") != 1) throw new FormatException();
            return value;
        }

        private static double[] ParseVector(XElement array)
        {
            double[] numbers = array.Elements().Select(element => double.Parse(element.Value, CultureInfo.InvariantCulture)).ToArray();
            if (numbers.Length != 3) throw new FormatException();
            return numbers;
        }
    }
}
