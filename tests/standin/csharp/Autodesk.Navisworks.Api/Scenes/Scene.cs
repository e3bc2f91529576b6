using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Security.Cryptography;
using System.Text;
using Autodesk.Navisworks.Api;

namespace Standin
{
    /// <summary>One loaded file, in a format that tests/standin/scenes.py writes.</summary>
    internal sealed partial class Scene
    {
        private static string exportSuffix = "";

        public Guid Guid;
        public string Path, SourcePath, Creator = "";
        public Units Units = Units.Meters;
        public readonly byte[] Bytes;
        public readonly Lazy<int> Hash;
        public bool IsLoaded;
        public readonly List<Node> Nodes = new List<Node>();
        /// <summary>The files inside an NWD, whose roots are children of this scene's root.</summary>
        public Scene[] Nested = new Scene[0];
        public Func<Node, Mesh> MeshFactory;
        private Dictionary<string, Node> nodesById;
        private ILookup<Tuple<int, long, long, long>, Node> instances;

        public Scene(string path, Guid guid, byte[] bytes)
        {
            Path = SourcePath = path;
            Guid = guid;
            Bytes = bytes;
            Hash = new Lazy<int>(() => bytes.Aggregate(0, (hash, value) => unchecked(hash * 31 + value)));
            CreateNode(System.IO.Path.GetFileName(path), "LcOaPartition", Localization.Translate("File"), NodeKind.Group, new[] { ItemTab.Create() });
        }

        public Node Root { get { return Nodes[0]; } }

        public Node CreateNode(string name, string className, string classDisplayName, NodeKind kind, Tab[] tabs)
        {
            var node = new Node
            {
                Scene = this, Ordinal = Nodes.Count, Name = name, ClassName = className,
                ClassDisplayName = classDisplayName, Kind = kind, SourceTabs = tabs,
            };
            Nodes.Add(node);
            return node;
        }

        public IEnumerable<Node> GetInstances(Node node)
        {
            instances = instances ?? Costs.RunIndivisible(() => Nodes.Where(candidate => candidate.HasGeometry).ToLookup(GetShapeKey));
            return instances[GetShapeKey(node)];
        }

        private static Tuple<int, long, long, long> GetShapeKey(Node node)
        {
            Mesh mesh = node.Mesh;
            double[] box = Node.ExtendBox(null, mesh.Vertices) ?? new double[6];
            Func<int, long> getSizeMm = axis => (long)Math.Round(1000 * (box[axis + 3] - box[axis]));
            return Tuple.Create(mesh.Triangles.Length, getSizeMm(0), getSizeMm(1), getSizeMm(2));
        }

        public Node Find(string id)
        {
            if (id[0] == '#') return Nodes.ElementAtOrDefault(int.Parse(id.Substring(1)));
            nodesById = nodesById ?? Nodes.Where(node => node.SourceId != null).ToDictionary(node => node.SourceId);
            Node match;
            return nodesById.TryGetValue(id, out match) ? match : null;
        }

        /// <summary>
        /// Reads the file <paramref name="path"/>. For a real IFC file, it returns the scene that was exported for its content.
        /// </summary>
        public static byte[] ReadBytes(string path)
        {
            if (!File.Exists(path)) throw new DocumentFileException("The file was not found: " + path);
            if (FilePrompts.LockedPaths.Contains(path)) throw new DocumentFileException("The file is in use by another process: " + path);
            byte[] bytes = File.ReadAllBytes(path);
            if (IsJson(bytes)) return bytes;
            string hash = BitConverter.ToString(SHA256.Create().ComputeHash(bytes)).Replace("-", "").ToLowerInvariant();
            string exported = System.IO.Path.Combine(Environment.GetEnvironmentVariable("STANDIN_SCENES") ?? "", hash + exportSuffix);
            return File.Exists(exported) ? File.ReadAllBytes(exported) : bytes;
        }

        /// <summary>Chooses among the scenes that were exported for one IFC file.</summary>
        [Command("set_scene_suffix")]
        private static void SetExportSuffix(string suffix = "") { exportSuffix = suffix; }

        private static bool IsJson(byte[] bytes) { return bytes.Length > 0 && bytes[0] == '{'; }

        public static BinaryReader Open(byte[] bytes, string kind)
        {
            byte[] header = Encoding.ASCII.GetBytes("stand-in " + kind + "\n");
            if (!bytes.Take(header.Length).SequenceEqual(header)) return null;
            return new BinaryReader(new MemoryStream(bytes, header.Length, bytes.Length - header.Length));
        }

        public static Scene Load(string path, Guid guid, byte[] bytes)
        {
            var scene = new Scene(path, guid, bytes);
            BinaryReader reader;
            if (IsJson(bytes)) JsonScene.Fill(scene);
            else if ((reader = Open(bytes, "federated")) != null) scene.Federate(ExportedScene.ReadArray(reader, scene.ReadNestedScene));
            else if ((reader = Open(bytes, "exported")) != null) ExportedScene.Fill(scene, reader);
            else if ((reader = Open(bytes, "generated")) != null) new GeneratedScene(scene, reader).Fill();
            else if (Open(bytes, "document") != null) scene.Nest(SavedDocument.Read(path, bytes).LoadScenes(path));
            else throw new DocumentFileException("The contents are corrupt or it is currently unavailable: " + path);
            return scene;
        }

        /// <summary>Nests <paramref name="scenes"/> as the files inside an NWD that has no saved state.</summary>
        public void Federate(Scene[] scenes)
        {
            Nest(scenes);
            AssignGuid(Guid);
        }

        /// <summary>Derives the Guids of nested files from <paramref name="guid"/>, so that they are the same after a reload.</summary>
        public void AssignGuid(Guid guid)
        {
            Guid = guid;
            for (int index = 0; index < Nested.Length; index++)
                Nested[index].AssignGuid(new Guid(MD5.Create().ComputeHash(Encoding.ASCII.GetBytes(guid + "/" + index))));
        }

        private Scene ReadNestedScene(BinaryReader reader)
        {
            string path = System.IO.Path.Combine(System.IO.Path.GetDirectoryName(Path), ExportedScene.ReadString(reader));
            return Load(path, Guid.Empty, reader.ReadBytes(reader.ReadInt32()));
        }

        private void Nest(Scene[] scenes)
        {
            Nested = scenes;
            Units = scenes[0].Units;
            Root.Children = scenes.Select(scene => scene.Root).ToList();
            for (int index = 0; index < scenes.Length; index++)
            {
                scenes[index].Root.Parent = Root;
                scenes[index].Root.Index = index;
            }
        }

        public IEnumerable<Scene> NestedAndSelf()
        {
            return new[] { this }.Concat(Nested.SelectMany(scene => scene.NestedAndSelf()));
        }
    }

    internal static class ItemTab
    {
        public static Tab Create()
        {
            const VariantDataType text = VariantDataType.DisplayString;
            return new Tab("LcOaNode", Localization.Translate("Item"),
                CreateComputedProperty("LcOaSceneBaseUserName", "Name", text, node => node.Name == "" ? null : node.Name),
                CreateComputedProperty("LcOaSceneBaseClassUserName", "Type", text, node => node.ClassDisplayName),
                CreateComputedProperty("LcOaSceneBaseClassName", "Internal Type", VariantDataType.IdentifierString, node => node.ClassName),
                CreateComputedProperty("LcOaNodeGuid", "GUID", text, node => node.Guid == Guid.Empty ? null : node.Guid.ToString()),
                CreateComputedProperty("LcOaNodeHidden", "Hidden", VariantDataType.Boolean, node => node.IsHidden),
                CreateComputedProperty("LcOaNodeLayer", "Layer", text, GetLayerName),
                CreateComputedProperty("LcOaNodeSourceFile", "Source File", text, node => Path.GetFileName(node.Scene.SourcePath)));
        }

        public static Property CreateComputedProperty(string name, string englishName, VariantDataType type, Func<Node, object> compute)
        {
            return new Property(name, Localization.Translate(englishName), type, null) { Compute = compute };
        }

        private static object GetLayerName(Node node)
        {
            while (node != null && (node.Kind & NodeKind.Layer) == 0) node = node.Parent;
            return node == null ? null : node.Name;
        }
    }

    /// <summary>Display names follow the language of the UI; internal names do not.</summary>
    internal static class Localization
    {
        public static string Language = "en-US";

        private static readonly string[] Languages = { "en-US", "de-DE", "ru-RU" };

        // In both languages the Item tab takes the name that the Element tab has in English.
        private static readonly string[][] Table = new[]
        {
            "Item|Element|Элемент", "Element|Objekt|Объект", "Name|Name|Имя", "Type|Typ|Тип", "File|Datei|Файл",
            "Internal Type|Interner Typ|Внутренний тип", "Hidden|Ausgeblendet|Скрытый", "Layer|Ebene|Слой",
            "Source File|Quelldatei|Файл источника", "Element ID|Element-ID|ID объекта", "Value|Wert|Значение",
            "Category|Kategorie|Категория", "Family|Familie|Семейство", "Revit Type|Revit-Typ|Тип в приложении Revit",
            "Entity Handle|Objektreferenz|Метка объекта", "Solid|Volumenkörper|Твердое тело", "Insert|Einfügung|Вставка",
            "Volume|Volumen|Объем", "Length|Länge|Длина", "Area|Fläche|Площадь", "Mark|Kennzeichen|Марка",
            "Comments|Kommentare|Комментарии", "Level|Ebene|Уровень",
        }.Select(row => row.Split('|')).ToArray();

        public static string Translate(string englishName)
        {
            string[] row = Table.FirstOrDefault(candidate => candidate[0] == englishName);
            return row == null ? englishName : row[Array.IndexOf(Languages, Language)];
        }
    }
}
