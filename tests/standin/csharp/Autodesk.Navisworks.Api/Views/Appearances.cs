using System;
using System.Collections.Generic;
using System.Linq;
using Standin;

namespace Autodesk.Navisworks.Api
{
    public partial class ModelGeometry
    {
        public Color OriginalColor { get { return AppearancePart.ToColor(Node.Mesh.Appearance); } }
        public Color PermanentColor { get { return AppearancePart.ToColor(Node.PermanentAppearance); } }
        public Color ActiveColor { get { return AppearancePart.ToColor(Node.ActiveAppearance); } }
        public double OriginalTransparency { get { return Node.Mesh.Appearance[3]; } }
        public double PermanentTransparency { get { return Node.PermanentAppearance[3]; } }
        public double ActiveTransparency { get { return Node.ActiveAppearance[3]; } }
    }
}

namespace Autodesk.Navisworks.Api.DocumentParts
{
    public partial class DocumentModels
    {
        private AppearancePart Permanent { get { return Document.GetPart<PermanentAppearances>(); } }
        private AppearancePart Temporary { get { return Document.GetPart<TemporaryAppearances>(); } }

        public void OverridePermanentColor(IEnumerable<ModelItem> items, Color color) { Permanent.Override(items, 0, color.R, color.G, color.B); }
        public void OverrideTemporaryColor(IEnumerable<ModelItem> items, Color color) { Temporary.Override(items, 0, color.R, color.G, color.B); }
        public void OverridePermanentTransparency(IEnumerable<ModelItem> items, double transparency) { Permanent.Override(items, 3, transparency); }
        public void OverrideTemporaryTransparency(IEnumerable<ModelItem> items, double transparency) { Temporary.Override(items, 3, transparency); }
        public void ResetPermanentMaterials(IEnumerable<ModelItem> items) { Permanent.Reset(items); }
        public void ResetTemporaryMaterials(IEnumerable<ModelItem> items) { Temporary.Reset(items); }
        public void ResetAllPermanentMaterials() { Permanent.Set("Reset Appearance", new Dictionary<NodeRef, double[]>()); }
        public void ResetAllTemporaryMaterials() { Temporary.Set("Reset Appearance", new Dictionary<NodeRef, double[]>()); }
    }
}

namespace Standin
{
    using Autodesk.Navisworks.Api;
    using Autodesk.Navisworks.Api.DocumentParts;

    /// <summary>Red, green, blue and transparency for each geometry leaf; NaN where one is not overridden.</summary>
    internal abstract class AppearancePart : PerItemPart<double[]>
    {
        public static Color ToColor(double[] appearance) { return new Color(appearance[0], appearance[1], appearance[2]); }

        public override void OnChanged() { Document.Models.RaiseMaterialChanged(); }

        public void Override(IEnumerable<ModelItem> items, int firstChannel, params double[] channels)
        {
            if (channels.Any(channel => channel < 0 || channel > 1)) throw new ArgumentOutOfRangeException("parts");
            Edit("Override Appearance", appearances =>
            {
                foreach (Node leaf in GetAffectedLeaves(items))
                {
                    double[] appearance;
                    appearance = appearances.TryGetValue(leaf.Ref, out appearance)
                        ? appearance.ToArray()
                        : new[] { double.NaN, double.NaN, double.NaN, double.NaN };
                    // Renderers keep single precision.
                    for (int index = 0; index < channels.Length; index++) appearance[firstChannel + index] = (float)channels[index];
                    appearances[leaf.Ref] = appearance;
                }
            });
        }

        public void Reset(IEnumerable<ModelItem> items)
        {
            Edit("Reset Appearance", appearances => { foreach (Node leaf in GetAffectedLeaves(items)) appearances.Remove(leaf.Ref); });
        }

        /// <summary>
        /// Returns the leaves of <paramref name="items"/>. An item inside a shared definition affects all its instances; an item
        /// above one affects only its own.
        /// </summary>
        private static IEnumerable<Node> GetAffectedLeaves(IEnumerable<ModelItem> items)
        {
            return DocumentModels.GetGeometryLeaves(ModelItemCollection.FromNodes(Node.ExpandInstances(ModelItemCollection.GetNodes(items))));
        }

        public double[] Overlay(Node leaf, double[] underlying)
        {
            double[] appearance;
            if (State.Count == 0 || !State.TryGetValue(leaf.Ref, out appearance)) return underlying;
            return new[] { GetChannel(appearance, underlying, 0), GetChannel(appearance, underlying, 1), GetChannel(appearance, underlying, 2),
                GetChannel(appearance, underlying, 3) };
        }

        private static double GetChannel(double[] appearance, double[] underlying, int index)
        {
            return double.IsNaN(appearance[index]) ? underlying[index] : appearance[index];
        }
    }

    internal sealed class PermanentAppearances : AppearancePart { }

    internal sealed class TemporaryAppearances : AppearancePart
    {
        public override bool IsSaved { get { return false; } }
        public override bool IsUndoable { get { return CurrentView.ScreenIsUndoable; } }
    }

    internal sealed partial class Node
    {
        public double[] PermanentAppearance { get { return Document.GetPart<PermanentAppearances>().Overlay(this, Mesh.Appearance); } }
        public double[] ActiveAppearance { get { return Document.GetPart<TemporaryAppearances>().Overlay(this, PermanentAppearance); } }
    }

    internal static partial class User
    {
        [Command("colour")]
        private static void OverrideAppearance(string[] names, double[] rgb = null, double transparency = -1, bool temporary = false)
        {
            AppearancePart layer = temporary ? (AppearancePart)Document.GetPart<TemporaryAppearances>() : Document.GetPart<PermanentAppearances>();
            if (rgb != null) layer.Override(FindItems(names), 0, rgb.Select(channel => channel / 255).ToArray());
            if (transparency >= 0) layer.Override(FindItems(names), 3, transparency);
        }

        /// <summary>
        /// Lists the overrides as "#RRGGBB" or "-", then the transparency or "-". The key is the name of the leaf's parent, or of
        /// its element in a family instance.
        /// </summary>
        [Command("colours")]
        private static object DescribeOverrides(bool temporary = false)
        {
            AppearancePart layer = temporary ? (AppearancePart)Document.GetPart<TemporaryAppearances>() : Document.GetPart<PermanentAppearances>();
            var descriptions = new Dictionary<string, string>();
            foreach (var entry in layer.State.Where(entry => entry.Key.Resolve() != null))
            {
                string color = double.IsNaN(entry.Value[0])
                    ? "-"
                    : "#" + string.Concat(entry.Value.Take(3).Select(channel => ((int)Math.Round(channel * 255)).ToString("X2")));
                Node parent = entry.Key.Resolve().Parent;
                if (parent.Parent != null && parent.Parent.ClassName == "LcRevitInstance") parent = parent.Parent.Parent;
                descriptions[parent.Name] = color + " " + (double.IsNaN(entry.Value[3]) ? "-" : Math.Round(entry.Value[3] * 100) + "%");
            }
            return descriptions;
        }
    }
}
