#if HAS_COMAPI
using Autodesk.Navisworks.Api;
using Autodesk.Navisworks.Api.ComApi;
using Autodesk.Navisworks.Api.Interop.ComApi;

namespace NwdMcp
{
    /// <summary>ReplaceFromCurrentView drops an empty visibility override, so such a viewpoint would not unhide. COM preserves it.</summary>
    public static class ViewCapture
    {
        /// <summary>
        /// Returns a detached viewpoint with the camera, section and overrides of <paramref name="document"/>. Call it inside a
        /// transaction.
        /// </summary>
        public static SavedItem Create(Document document)
        {
            InwOpState10 state = ComApiBridge.State;
            var view = (InwOpView)state.ObjectFactory(nwEObjectType.eObjectType_nwOpView, null, null);
            view.name = "nwd-mcp";
            view.ApplyHideAttribs = true;
            view.ApplyMaterialAttribs = true;
            view.anonview = state.CurrentView;
            int index = document.SavedViewpoints.RootItem.Children.Count;
            state.SavedViews().Add(view);
            SavedItem copy = document.SavedViewpoints.RootItem.Children[index].CreateCopy();
            document.SavedViewpoints.RemoveAt(document.SavedViewpoints.RootItem, index);
            return copy;
        }
    }
}
#endif
