using Autodesk.Navisworks.Api;
using Autodesk.Navisworks.Api.Interop.ComApi;

namespace Standin
{
    internal sealed class ComAnonymousView : InwOpAnonView
    {
        public Viewpoint Viewpoint;
    }

    internal sealed class ComView : InwOpView
    {
        public string name { get; set; }
        public bool ApplyHideAttribs { get; set; }
        public bool ApplyMaterialAttribs { get; set; }
        public InwOpAnonView anonview { get; set; }
    }

    /// <summary>Adding a view records the current overrides that its flags name, at the root of the tree.</summary>
    internal sealed class ComSavedViews : InwSavedViewsColl
    {
        public void Add(object p_newVal)
        {
            var view = (ComView)p_newVal;
            var saved = new SavedViewpoint(((ComAnonymousView)view.anonview).Viewpoint) { DisplayName = view.name };
            saved.RecordOverrides(Application.ActiveDocument);
            if (!view.ApplyHideAttribs) saved.Hidden = null;
            if (!view.ApplyMaterialAttribs) saved.Appearances = null;
            Application.ActiveDocument.SavedViewpoints.AddCopy(saved);
        }
    }

    internal sealed partial class ComState
    {
        public InwOpAnonView CurrentView { get { return new ComAnonymousView { Viewpoint = Document.CurrentViewpoint.CreateCopy() }; } }

        public InwSavedViewsColl SavedViews() { return new ComSavedViews(); }
    }
}
