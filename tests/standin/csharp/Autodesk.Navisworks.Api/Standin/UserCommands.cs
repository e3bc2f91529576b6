using System;
using System.Collections.Generic;
using System.Linq;
using Autodesk.Navisworks.Api;
using Autodesk.Navisworks.Api.DocumentParts;

namespace Standin
{
    /// <summary>
    /// Commands that simulate a user's actions and report the document's actual state. Items are identified by display name.
    /// </summary>
    internal static partial class User
    {
        public static Document Document { get { return Application.ActiveDocument; } }

        /// <summary>Returns the first item with each of <paramref name="names"/>.</summary>
        public static ModelItemCollection FindItems(params string[] names)
        {
            var nodes = Document.Roots.SelectMany(root => root.DescendantsAndSelf());
            return ModelItemCollection.FromNodes(names.Select(name => nodes.First(node => node.Name == name)));
        }

        [Command("open")]
        private static void Open(string path) { Document.OpenFile(path); }

        [Command("append")]
        private static void Append(string path) { Document.AppendFile(path); }

        [Command("save")]
        private static void Save(string path) { Document.SaveFile(path); }

        [Command("clear")]
        private static void Clear() { Document.Clear(); }

        [Command("remove_model")]
        private static void RemoveModel(int index) { Document.RemoveScene(index); }

        [Command("refresh")]
        private static bool Refresh() { return Document.UpdateFiles(); }

        [Command("undo")]
        private static void Undo() { Document.Undo(); }

        [Command("redo")]
        private static void Redo() { Document.Redo(); }

        [Command("select")]
        private static void Select(string[] names) { Document.CurrentSelection.CopyFrom(FindItems(names)); }

        [Command("hide")]
        private static void Hide(string[] names, bool hidden = true) { Document.Models.SetHidden(FindItems(names), hidden); }

        [Command("move")]
        private static void Move(string[] names, double[] metres)
        {
            Vector3D offset = new Vector3D(metres[0], metres[1], metres[2]).Multiply(DocumentUnits.UnitsPerMeter);
            Document.Models.OverridePermanentTransform(FindItems(names), Transform3D.CreateTranslation(offset), false);
        }

        [Command("edit_property")]
        private static void EditProperty(string name, string tab, string property, string value, string type = "DisplayString")
        {
            NodeRef item = FindItems(name).Nodes[0].Ref;
            var dataType = (VariantDataType)Enum.Parse(typeof(VariantDataType), type);
            var edited = new Property(property, property, dataType, ExportedScene.ParseValue(dataType, value));
            Document.UserTabs.Edit("Edit Property", tabsByItem =>
            {
                Tab[] tabs = tabsByItem.ContainsKey(item) ? tabsByItem[item] : new Tab[0];
                var otherProperties = tabs.Where(candidate => candidate.DisplayName == tab).SelectMany(candidate => candidate.Properties)
                    .Where(candidate => candidate.DisplayName != property);
                var next = new Tab(UserTabs.TabName, tab, otherProperties.Concat(new[] { edited }).ToArray());
                tabsByItem[item] = tabs.Where(candidate => candidate.DisplayName != tab).Concat(new[] { next }).ToArray();
            });
        }

        /// <summary>Opens a transaction, as dragging a gizmo does.</summary>
        [Command("begin_transaction")]
        private static void BeginTransaction(string label) { Document.Begin(label); }

        [Command("end_transaction")]
        private static void EndTransaction() { Document.End(); }

        [Command("set_units")]
        private static void SetUnits(string units) { Document.SetUnits((Units)Enum.Parse(typeof(Units), units)); }

        /// <summary>Sets the <paramref name="language"/> of the display names in files that are opened later.</summary>
        [Command("set_language")]
        private static void SetLanguage(string language) { Localization.Language = language; }

        [Command("number_index_paths")]
        private static void SetIndexPathNumbering(int first, int stride)
        {
            DocumentModels.FirstIndex = first;
            DocumentModels.IndexStride = stride;
        }

        [Command("document")]
        private static object DescribeDocument()
        {
            return new Dictionary<string, object>
            {
                { "file", Document.FileName },
                { "modified", Document.IsModified },
                { "models", Document.Roots.Select(root => root.Name).ToArray() },
                { "items", Document.Loaded.ByGuid.Values.Sum(scene => scene.Nodes.Count) },
                { "next_undo", Document.NextUndo },
                { "next_redo", Document.NextRedo },
                { "in_transaction", Document.IsActiveTransaction },
                { "selected", Document.CurrentSelection.SelectedItems.Nodes.Select(node => node.Name).ToArray() },
                { "hidden", Document.Hidden.State.Select(reference => reference.Resolve()).Where(node => node != null)
                    .SelectMany(node => node.Instances).Select(node => node.Name).ToArray() },
            };
        }
    }
}
