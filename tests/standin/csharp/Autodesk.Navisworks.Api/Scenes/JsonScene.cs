using System;
using System.Collections.Generic;
using System.Globalization;
using System.IO;
using System.Linq;
using Autodesk.Navisworks.Api;
using Fields = System.Collections.Generic.Dictionary<string, object>;

namespace Standin
{
    /// <summary>Reads the "standin-scene" JSON format, which docs/development/navisworks.md describes.</summary>
    internal sealed class JsonScene
    {
        private readonly Scene scene;
        private readonly Fields sharedTabs;
        private readonly Tab itemTab;
        private readonly Dictionary<string, Node> definitions = new Dictionary<string, Node>();
        private readonly HashSet<string> sourceIds = new HashSet<string>();

        private JsonScene(Scene scene, Fields sharedTabs)
        {
            this.scene = scene;
            this.sharedTabs = sharedTabs;
            itemTab = scene.Root.SourceTabs[0];
        }

        public static void Fill(Scene scene)
        {
            try
            {
                var file = (Fields)new JsonReader(scene.Bytes, ConvertObject).ReadValue();
                if (!"standin-scene".Equals(file["format"]) || !1.0.Equals(file["version"]))
                    throw new InvalidDataException("Expected standin-scene version 1.");
                scene.Units = (Units)Enum.Parse(typeof(Units), (string)file["units"]);
                scene.SourcePath = Path.Combine(Path.GetDirectoryName(scene.Path), (string)file["source_file"]);
                new JsonScene(scene, Get<Fields>(file, "shared_tabs")).FillRoot((Fields)file["root"]);
            }
            catch (SystemException error)
            {
                throw new DocumentFileException("The contents are corrupt: " + scene.Path + " (" + error.Message + ")");
            }
        }

        private void FillRoot(Fields root)
        {
            scene.Root.SourceTabs = GetTabs(root);
            List<Fields> children = GetChildren(root).ToList();
            if (children.Count > 0 && children.All(child => "LcOaPartition".Equals(child["class_name"])))
                scene.Federate(children.Select(CreateNestedScene).ToArray());
            else
            {
                if (children.Any(child => ((string)child["class_name"]).StartsWith("LcRevit"))) scene.Creator = "Autodesk Revit";
                foreach (Fields child in children) AddNode(scene.Root, child);
            }
            scene.Root.GetBox(false);
        }

        private Scene CreateNestedScene(Fields root)
        {
            var nested = new Scene(
                Path.Combine(Path.GetDirectoryName(scene.Path), (string)root["name"]), Guid.Empty, scene.Bytes) { Units = scene.Units };
            new JsonScene(nested, sharedTabs).FillRoot(root);
            return nested;
        }

        private void AddNode(Node parent, Fields fields)
        {
            var kind = (NodeKind)Enum.Parse(typeof(NodeKind), (string)fields["kind"], true);
            Node node = parent.AddChild(
                (string)fields["name"], (string)fields["class_name"], (string)fields["class_display_name"], kind, GetTabs(fields));
            string sourceId = GetElementId(node) ?? (parent.SourceId == null ? null : parent.SourceId + "/" + node.Index);
            if (sourceId != null && sourceIds.Add(sourceId)) node.SourceId = sourceId;
            if (node.HasGeometry) node.StoredMesh = CreateMesh(fields);
            foreach (Fields child in GetChildren(fields)) AddNode(node, child);
            if (!fields.ContainsKey("definition")) return;
            string definition = Convert.ToString(fields["definition"], CultureInfo.InvariantCulture);
            if (definitions.ContainsKey(definition)) node.ShareDefinitionOf(definitions[definition]);
            else definitions[definition] = node;
        }

        private static string GetElementId(Node node)
        {
            if (!node.SourceTabs.Any(tab => tab.Name == "LcRevitData_Element")) return null;
            return node.SourceTabs.Where(tab => tab.Name == "LcRevitId").Select(tab => tab.Properties[0].Constant.ToString()).FirstOrDefault();
        }

        private static Mesh CreateMesh(Fields fields)
        {
            Mesh mesh = fields.ContainsKey("box") ? Mesh.CreateBox(GetNumbers(fields, "box")) : new Mesh
            {
                Vertices = GetNumbers(fields, "vertices"), Triangles = Array.ConvertAll(GetNumbers(fields, "triangles"), index => (int)index),
            };
            if (fields.ContainsKey("color")) mesh.Appearance = GetNumbers(fields, "color");
            if (fields.ContainsKey("placement")) mesh.Placement = GetNumbers(fields, "placement");
            return mesh;
        }

        private Tab[] GetTabs(Fields node)
        {
            return new[] { itemTab }.Concat(GetList(node, "tabs").Select(tab => (Tab)(tab is string ? sharedTabs[(string)tab] : tab))).ToArray();
        }

        private static object ConvertObject(Fields fields)
        {
            if (!fields.ContainsKey("properties")) return fields;
            return new Tab((string)fields["name"], (string)fields["display_name"], GetList(fields, "properties").Select(CreateProperty).ToArray());
        }

        private static Property CreateProperty(object entry)
        {
            var cells = (List<object>)entry;
            var type = (VariantDataType)Enum.Parse(typeof(VariantDataType), (string)cells[2]);
            object value = cells[3] is double && VariantData.IsDoubleType(type)
                ? cells[3]
                : ExportedScene.ParseValue(type, Convert.ToString(cells[3], CultureInfo.InvariantCulture));
            return new Property((string)cells[0], (string)cells[1], type, value);
        }

        private static IEnumerable<Fields> GetChildren(Fields node) { return GetList(node, "children").Cast<Fields>(); }
        private static double[] GetNumbers(Fields fields, string key) { return GetList(fields, key).Cast<double>().ToArray(); }
        private static List<object> GetList(Fields fields, string key) { return Get<List<object>>(fields, key); }
        private static T Get<T>(Fields fields, string key) where T : new() { return fields.ContainsKey(key) ? (T)fields[key] : new T(); }
    }
}
