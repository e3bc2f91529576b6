using System;
using System.IO;
using System.Linq;
using Autodesk.Navisworks.Api;

namespace Standin
{
    /// <summary>A scene of any size. Each element is derived from its index, as scenes.py describes.</summary>
    internal sealed partial class GeneratedScene
    {
        private const VariantDataType Text = VariantDataType.DisplayString;
        private const double StoreyHeight = 4;
        private static readonly string[] Kinds = { "Wall", "Door", "Duct", "Pipe", "Beam" };
        private static readonly string[] Categories = { "Walls", "Doors", "Ducts", "Pipes", "Structural Framing" };
        private static readonly string[] IfcClasses = { "IFCWALL", "IFCDOOR", "IFCDUCTSEGMENT", "IFCPIPESEGMENT", "IFCBEAM" };

        private readonly Scene scene;
        private readonly string shape, site, solidClassName = Localization.Translate("Solid");
        private readonly int elementCount, levelCount, elementsPerLevel, firstId;
        private readonly double[] offset;
        private readonly Tab[] baseTabs;

        public GeneratedScene(Scene scene, BinaryReader reader)
        {
            this.scene = scene;
            shape = ExportedScene.ReadString(reader);
            elementCount = reader.ReadInt32();
            levelCount = reader.ReadInt32();
            firstId = reader.ReadInt32();
            offset = new[] { reader.ReadDouble(), reader.ReadDouble(), reader.ReadDouble() };
            site = ExportedScene.ReadString(reader);
            elementsPerLevel = (elementCount + levelCount - 1) / levelCount;
            baseTabs = scene.Root.SourceTabs;
        }

        public void Fill()
        {
            scene.MeshFactory = CreateMesh;
            if (shape == "revit") FillRevit();
            else if (shape == "dwg") FillDwg();
            else FillIfc();
            // Navisworks has computed its bounding boxes by the time a file is open.
            scene.Root.GetBox(false);
        }

        private void FillDwg()
        {
            scene.Units = Units.Inches;
            Tab[] tabs = AppendToBaseTabs(
                new Tab("LcOpDwgEntityAttrib", Localization.Translate("Entity Handle"),
                    CreateProperty("LcOaNat64AttributeValue", "Value", Text, elementIndex => (4096 + elementIndex).ToString("X"))),
                new Tab("LcOpDwgGeneral", "General", CreateDataProperties("LcOpDwg")));
            Node[] layers = Kinds.Select(kind => scene.Root.AddChild(
                "A-" + kind.ToUpperInvariant(), "LcOaLayer", Localization.Translate("Layer"), NodeKind.Layer, baseTabs)).ToArray();
            string insert = Localization.Translate("Insert");
            for (int elementIndex = 0; elementIndex < elementCount; elementIndex++)
                AddElement(layers[elementIndex % 5], elementIndex, "LcDwgInsert", insert, NodeKind.Insert, tabs);
        }

        private void FillIfc()
        {
            scene.Units = Units.Millimeters;
            Tab[] tabs = AppendToBaseTabs(
                new Tab("LcIFCProperty", "IFC",
                    CreateProperty("IFCString", "GLOBALID", Text, elementIndex => "0" + (firstId - 100000 + elementIndex).ToString("D21")),
                    CreateProperty("IFCString", "TAG", Text, elementIndex => (firstId + elementIndex).ToString())),
                new Tab("LcIFCProperty", "Pset_Generated", CreateDataProperties("IFC")));
            Tab[] storeyTabs = AppendToBaseTabs(new Tab(
                "LcIFCProperty", "IFC", CreateProperty("IFCLength", "ELEVATION", VariantDataType.DoubleLength, level => level * StoreyHeight)));
            Node building = scene.Root;
            foreach (string name in new[] { "Project", "Site", "Building" })
                building = building.AddChild(name, "LcIFCGroup", "IFC" + name.ToUpperInvariant(), NodeKind.Group, baseTabs);
            for (int level = 0; level < levelCount; level++)
            {
                Node storey = building.AddChild(FormatLevelName(level), "LcIFCGroup", "IFCBUILDINGSTOREY", NodeKind.Layer, storeyTabs);
                storey.ElementIndex = level;
                ForEachElementOnLevel(
                    level, elementIndex => AddElement(storey, elementIndex, "LcIFCGroup", IfcClasses[elementIndex % 5], NodeKind.Composite, tabs));
            }
        }

        private void ForEachElementOnLevel(int level, Action<int> add)
        {
            for (int elementIndex = level * elementsPerLevel; elementIndex < Math.Min(elementCount, (level + 1) * elementsPerLevel); elementIndex++)
                add(elementIndex);
        }

        /// <summary>Adds an element. A wall is itself a geometry node, a door has two leaves, and the others have one.</summary>
        private void AddElement(Node parent, int elementIndex, string className, string classDisplayName, NodeKind kind, Tab[] tabs)
        {
            Node element = parent.AddChild(Kinds[elementIndex % 5] + " " + elementIndex, className, classDisplayName, elementIndex % 5 == 0
                ? NodeKind.Geometry
                : kind, tabs);
            element.ElementIndex = elementIndex;
            for (int leafCount = Math.Min(elementIndex % 5, 1) + (elementIndex % 5 == 1 ? 1 : 0); leafCount > 0; leafCount--)
                element.AddChild(leafCount == 2 ? "Glass" : "", "LcOaExGeometry", solidClassName, NodeKind.Geometry, baseTabs);
        }

        private static Property[] CreateDataProperties(string prefix)
        {
            return new[]
            {
                CreateProperty(prefix + "Mark", "Mark", Text, elementIndex => "M-" + elementIndex),
                CreateProperty(prefix + "Comments", "Comments", Text, elementIndex => elementIndex % 100 == 1 ? "To be reviewed" : "Agreed"),
                CreateProperty(prefix + "Length", "Length", VariantDataType.DoubleLength, elementIndex => 1.0 + elementIndex % 4),
                CreateProperty(prefix + "Area", "Area", VariantDataType.DoubleArea, elementIndex => 2.0 * (1 + elementIndex % 4)),
                CreateProperty(prefix + "Volume", "Volume", VariantDataType.DoubleVolume, elementIndex => 0.25 * (1 + elementIndex % 4)),
                CreateProperty(prefix + "Slope", "Slope", VariantDataType.DoubleAngle, elementIndex => Math.PI / 4),
                CreateProperty(prefix + "Structural", "Structural", VariantDataType.Boolean, elementIndex => elementIndex % 5 == 4),
                CreateProperty(prefix + "FireRating", "Fire Rating", Text, elementIndex => elementIndex % 5 == 1 ? "EI30" : null),
                CreateProperty(prefix + "Installed", "Installed", VariantDataType.DateTime,
                    elementIndex => new DateTime(2026, 1, 1).AddDays(elementIndex % 365)),
#if NW2026_OR_LATER
                CreateProperty(prefix + "Serial", "Serial", VariantDataType.Int64, elementIndex => 5000000000L + elementIndex),
#else
                CreateProperty(prefix + "Serial", "Serial", VariantDataType.Double, elementIndex => 5000000000.0 + elementIndex),
#endif
            };
        }

        private static Property CreateProperty(string name, string englishName, VariantDataType type, Func<int, object> getValue)
        {
            return ItemTab.CreateComputedProperty(name, englishName, type, node => getValue(node.ElementIndex));
        }

        private static string FormatLevelName(int level) { return "Level " + (level + 1); }

        private Tab[] AppendToBaseTabs(params Tab[] tabs) { return baseTabs.Concat(tabs).ToArray(); }

        private Mesh CreateMesh(Node node)
        {
            int elementIndex = node.ElementIndex, indexInLevel = elementIndex % elementsPerLevel;
            double x = offset[0] + indexInLevel % 100 * 5, y = offset[1] + indexInLevel / 100 * 3,
                z = offset[2] + elementIndex / elementsPerLevel * StoreyHeight;
            return Mesh.CreateBox(new[] { x, y, z, x + 1 + elementIndex % 4, y + 0.125, z + 2 });
        }
    }
}
