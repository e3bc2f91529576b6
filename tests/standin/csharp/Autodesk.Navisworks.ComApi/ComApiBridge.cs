using System;
using System.Linq;
using System.Runtime.InteropServices;
using Autodesk.Navisworks.Api;
using Autodesk.Navisworks.Api.Interop.ComApi;
using Standin;

namespace Autodesk.Navisworks.Api.ComApi
{
    public sealed partial class ComApiBridge
    {
        private ComApiBridge() { }

        public static InwOpState10 State { get { Runtime.CheckThread(); return new ComState(); } }
        public static InwOaPath ToInwOaPath(ModelItem modelItem) { return new ComPath(modelItem.Node); }
    }
}

namespace Standin
{
    internal sealed partial class ComPath : InwOaPath
    {
        public readonly Node Node;

        public ComPath(Node node) { Node = node; }
    }

    internal sealed partial class ComState : InwOpState10
    {
        private static Document Document { get { return Application.ActiveDocument; } }

        public static COMException CreateError(string message) { return new COMException(message, unchecked((int)0x80004005)); }

        public object ObjectFactory(nwEObjectType eType, object ovReserved1, object ovReserved2)
        {
            Runtime.CheckThread();
            if (eType == nwEObjectType.eObjectType_nwOpView) return new ComView();
            return eType == nwEObjectType.eObjectType_nwOaProperty ? (object)new ComProperty() : new ComProperties();
        }

        public InwGUIPropertyNode GetGUIPropertyNode(InwOaPath p_path, bool b_show_internal)
        {
            Runtime.CheckThread();
            return new ComPropertyNode(((ComPath)p_path).Node);
        }

        public void BeginEdit(string name) { Document.Begin(name); }
        public void EndEdit() { Document.End(); }

        public void DeleteSelectedFiles()
        {
            Node[] selected = Document.CurrentSelection.SelectedItems.Nodes.ToArray();
            if (selected.Length == 0 || selected.Except(Document.Roots).Any()) throw CreateError("Only files can be deleted.");
            foreach (Node root in selected) Document.RemoveScene(Document.Roots.ToList().IndexOf(root));
        }
    }
}
