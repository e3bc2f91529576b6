using System.Collections.Generic;
using System.IO;
using System.Linq;
using Autodesk.Navisworks.Api;

namespace Standin
{
    /// <summary>The structure and property counts of real Revit exports.</summary>
    internal sealed partial class GeneratedScene
    {
        private const string Parameter = "lcldrevit_parameter_", IfcGuid = Parameter + "-1019000";
        private const int FirstLevelId = 300, FirstDefinitionId = 90000000;
        private static readonly string[] SystemNames = { null, null, "Supply Air", "Sprinkler", null };

        private readonly Dictionary<int, Node> doorDefinitions = new Dictionary<int, Node>();

        private void FillRevit()
        {
            scene.SourcePath = Path.ChangeExtension(scene.Path, ".rvt");
            scene.Units = Units.Feet;
            scene.Creator = "Autodesk Revit";
            scene.Root.SourceTabs =
                AppendToBaseTabs(new Tab(
                "LcRevitPropertyLocation", "Location", CreateProperty("revit_ProjectLocation", "ProjectLocation", Text, elementIndex => site)));
            Tab renderMaterial = new Tab("LcOaProteinMaterialAttribute", "Autodesk Material", CreateFiller("lcogl_protein_", 60));
            Tab[] solidTabs = AppendToBaseTabs(
                new Tab("LcRevitMaterialProperties", "Revit Material",
                    ItemTab.CreateComputedProperty("LcOaSceneBaseUserName", "Name", Text, node => node.Name)),
                renderMaterial);
            Tab[] definitionTabs = AppendToBaseTabs(CreateIdTab(elementIndex => FirstDefinitionId + elementIndex % 4));
            Tab[][] elementTabs = SystemNames.Select(system => CreateElementTabs(system, renderMaterial)).ToArray();
            string[] classes = Kinds.Select((kind, index) => Categories[index] + ": " + kind + " family: " + kind + " type").ToArray();
            for (int level = 0; level < levelCount; level++)
            {
                Node layer = scene.Root.AddChild(FormatLevelName(level), "LcRevitLayer", "Levels: Level: Level 1", NodeKind.Layer, baseTabs);
                Node[] types = Kinds.Select((kind, index) => layer
                    .AddChild(Categories[index], "LcRevitCollection", Localization.Translate("Category"), NodeKind.Collection, baseTabs)
                    .AddChild(kind + " family", "LcRevitCollection", Localization.Translate("Family"), NodeKind.Collection, baseTabs)
                    .AddChild(kind + " type", "LcRevitCollection", Localization.Translate("Type"), NodeKind.Collection, baseTabs)).ToArray();
                ForEachElementOnLevel(level, elementIndex =>
                {
                    bool isWall = elementIndex % 5 == 0;
                    Node element = types[elementIndex % 5].AddChild(
                        Kinds[elementIndex % 5] + " " + elementIndex, isWall ? "LcRevitSolid" : "LcRevitComposite", classes[elementIndex % 5],
                        isWall ? NodeKind.Geometry : NodeKind.Composite, elementTabs[elementIndex % 5]);
                    element.ElementIndex = elementIndex;
                    if (elementIndex % 5 == 1) AddDoorInstance(element, definitionTabs, solidTabs);
                    else if (!isWall) element.AddChild("", "LcRevitSolid", solidClassName, NodeKind.Geometry, solidTabs);
                });
            }
        }

        /// <summary>Adds a family instance below <paramref name="element"/>. Doors of the same length share a definition.</summary>
        private void AddDoorInstance(Node element, Tab[] definitionTabs, Tab[] solidTabs)
        {
            Node definition = element
                .AddChild("Single leaf", "LcRevitInstance", Categories[1], NodeKind.Insert, baseTabs)
                .AddChild("Single leaf", "LcRevitComposite", Categories[1], NodeKind.Composite, definitionTabs);
            definition.AddChild("Glass", "LcRevitSolid", solidClassName, NodeKind.Geometry, solidTabs);
            definition.AddChild("", "LcRevitSolid", solidClassName, NodeKind.Geometry, solidTabs);
            Node first;
            if (doorDefinitions.TryGetValue(element.ElementIndex % 4, out first)) definition.ShareDefinitionOf(first);
            else doorDefinitions[element.ElementIndex % 4] = definition;
        }

        /// <summary>
        /// Creates an element's tabs. Those of referenced elements repeat the internal names of the element's own properties.
        /// </summary>
        private Tab[] CreateElementTabs(string system, Tab renderMaterial)
        {
            var tabs = new List<Tab>
            {
                new Tab("LcRevitData_Element", Localization.Translate("Element"), new[]
                {
                    CreateProperty("LcRevitPropertyElementName", "Name", Text, elementIndex => Kinds[elementIndex % 5] + " type"),
                    CreateProperty("LcRevitPropertyElementCategory", "Category", Text, elementIndex => Categories[elementIndex % 5]),
                    CreateProperty("LcRevitPropertyElementFamily", "Family", Text, elementIndex => Kinds[elementIndex % 5] + " family"),
                    CreateProperty("LcRevitPropertyElementId", "Id", VariantDataType.Int32, elementIndex => firstId + elementIndex),
                    CreateProperty(Parameter + "-1002062", "Level", VariantDataType.NamedConstant, elementIndex => FormatReference(
                        "Level", FormatLevelName(elementIndex / elementsPerLevel), FirstLevelId + elementIndex / elementsPerLevel)),
                    CreateProperty(Parameter + "-1140334", "System Type", VariantDataType.NamedConstant, elementIndex => system == null
                        ? null
                        : FormatReference("SystemType", system, 900 + elementIndex % 5)),
                    CreateProperty(IfcGuid, "IfcGUID", Text, elementIndex => elementIndex % 7 == 0 ? null : FormatIfcGuid(firstId + elementIndex)),
                }.Concat(CreateDataProperties(Parameter)).ToArray()),
                CreateReferenceTab("Level", "Levels", elementIndex => FormatLevelName(elementIndex / elementsPerLevel),
                    elementIndex => FirstLevelId + elementIndex / elementsPerLevel,
                    CreateProperty(Parameter + "-1007102", "Elevation", VariantDataType.DoubleLength,
                        elementIndex => elementIndex / elementsPerLevel * StoreyHeight)),
                CreateReferenceTab("Phase Created", "Phases", elementIndex => "New Construction", elementIndex => 200),
                new Tab("LcRevitData_Type", Localization.Translate("Revit Type"),
                    new[] { CreateProperty("LcRevitPropertyElementName", "Name", Text,
                        elementIndex => Kinds[elementIndex % 5] + " type") }.Concat(CreateFiller(Parameter + "T", 60)).ToArray()),
                renderMaterial,
                CreateIdTab(elementIndex => firstId + elementIndex),
            };
            if (system != null)
                tabs.Insert(2, CreateReferenceTab("System Type", "Systems", elementIndex => system, elementIndex => 900 + elementIndex % 5));
            return AppendToBaseTabs(tabs.ToArray());
        }

        private static Tab CreateReferenceTab(
            string displayName, string category, System.Func<int, string> getName, System.Func<int, int> getId, params Property[] extraProperties)
        {
            return new Tab("LcRevitData_Parameter", Localization.Translate(displayName), new[]
            {
                CreateProperty("LcRevitPropertyElementName", "Name", Text, elementIndex => getName(elementIndex)),
                CreateProperty("LcRevitPropertyElementCategory", "Category", Text, elementIndex => category),
                CreateProperty("LcRevitPropertyElementId", "Id", VariantDataType.Int32, elementIndex => getId(elementIndex)),
                CreateProperty(IfcGuid, "IfcGUID", Text, elementIndex => FormatIfcGuid(getId(elementIndex))),
            }.Concat(extraProperties).ToArray());
        }

        private static Tab CreateIdTab(System.Func<int, int> getId)
        {
            return new Tab("LcRevitId", Localization.Translate("Element ID"),
                CreateProperty("LcOaNat64AttributeValue", "Value", Text, elementIndex => getId(elementIndex).ToString()));
        }

        private static Property[] CreateFiller(string prefix, int count)
        {
            return Enumerable.Range(0, count)
                .Select(index => new Property(prefix + index, "Parameter " + index, VariantDataType.Double, index / 8.0)).ToArray();
        }

        private static string FormatReference(string className, string name, int id) { return className + " \"" + name + "\", #" + id; }
        private static string FormatIfcGuid(int id) { return "1" + id.ToString("D21"); }
    }
}
