using System.IO;
using System.Linq;
using Autodesk.Navisworks.Api.Plugins;

namespace Standin
{
    /// <summary>Navisworks' own exporter takes what is visible. This one writes those elements' names, not FBX.</summary>
    [Plugin("NativeExportPluginAdaptor_LcFbxExporterPlugin_Export")]
    internal sealed class FbxExporter : AddInPlugin
    {
        [Command("install_fbx_exporter")]
        private static void Install() { Runtime.PluginTypes.Add(typeof(FbxExporter)); }

        public override int Execute(params string[] parameters)
        {
            var visible = User.Document.Roots.SelectMany(root => root.DescendantsAndSelf()).Where(node => node.HasGeometry && node.IsVisible);
            File.WriteAllLines(parameters[0], visible.Select(node => node.Parent.Name));
            return 0;
        }
    }
}
