using System;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Text;
using Autodesk.Navisworks.Api;

namespace Standin
{
    /// <summary>Reads the nodes that scenes.py wrote, parents first.</summary>
    internal static class ExportedScene
    {
        public static void Fill(Scene scene, BinaryReader reader)
        {
            scene.Units = (Units)Enum.Parse(typeof(Units), ReadString(reader));
            scene.Creator = ReadString(reader);
            for (int count = reader.ReadInt32(); count > 0; count--)
            {
                Node parent = scene.Nodes[reader.ReadInt32()];
                Node node = parent.AddChild(ReadString(reader), ReadString(reader), ReadString(reader), (NodeKind)reader.ReadInt32(), null);
                node.SourceId = ReadString(reader);
                node.SourceTabs = scene.Root.SourceTabs.Concat(ReadArray(reader, ReadTab)).ToArray();
                if (!node.HasGeometry) continue;
                node.StoredMesh = new Mesh
                {
                    Vertices = ReadDoubles(reader), Triangles = ReadArray(reader, source => source.ReadInt32()),
                    Appearance = ReadDoubles(reader), Placement = ReadDoubles(reader),
                };
            }
        }

        public static string ReadString(BinaryReader reader) { return Encoding.UTF8.GetString(reader.ReadBytes(reader.ReadInt32())); }

        private static double[] ReadDoubles(BinaryReader reader) { return ReadArray(reader, source => source.ReadDouble()); }

        public static T[] ReadArray<T>(BinaryReader reader, Func<BinaryReader, T> read)
        {
            var members = new T[reader.ReadInt32()];
            for (int index = 0; index < members.Length; index++) members[index] = read(reader);
            return members;
        }

        private static Tab ReadTab(BinaryReader reader) { return new Tab(ReadString(reader), ReadString(reader), ReadArray(reader, ReadProperty)); }

        private static Property ReadProperty(BinaryReader reader)
        {
            string name = ReadString(reader), displayName = ReadString(reader);
            var type = (VariantDataType)Enum.Parse(typeof(VariantDataType), ReadString(reader));
            return new Property(name, displayName, type, ParseValue(type, ReadString(reader)));
        }

        public static object ParseValue(VariantDataType type, string text)
        {
            switch (type)
            {
                case VariantDataType.Boolean: return bool.Parse(text);
                case VariantDataType.Int32: return int.Parse(text);
                case VariantDataType.DateTime: return DateTime.Parse(text, CultureInfo.InvariantCulture);
#if NW2026_OR_LATER
                case VariantDataType.Nat32: return uint.Parse(text);
                case VariantDataType.Nat64: return ulong.Parse(text);
#endif
                case VariantDataType.Point2D:
                case VariantDataType.Point3D: return Array.ConvertAll(
                    text.Split(' '), coordinate => double.Parse(coordinate, CultureInfo.InvariantCulture));
                default: return VariantData.IsDoubleType(type) ? (object)double.Parse(text, CultureInfo.InvariantCulture) : text;
            }
        }
    }
}
