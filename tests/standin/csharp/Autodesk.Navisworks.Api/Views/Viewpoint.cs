using System;
using System.Collections.Generic;
using System.Drawing;
using System.Linq;
using Autodesk.Navisworks.Api.DocumentParts;
using Standin;

namespace Autodesk.Navisworks.Api
{
    public enum ViewpointProjection { Perspective, Orthographic }
    public enum ViewChange { JumpCut, Navigation }
    public enum ImageGenerationStyle { Scene, SceneUsingRayTrace, ScenePlusOverlay }
    public enum ViewRedrawRequests { None, Render, OverlayRender, All }

    /// <summary>Unrotated, it looks along -Z with +Y up. Its lengths are in the document's units.</summary>
    [Serializable]
    public partial class Viewpoint : NativeHandle
    {
        private Point3D position = new Point3D();
        private Rotation3D rotation = new Rotation3D();
        private ViewpointProjection projection;
        private double heightField = Math.PI / 4, aspectRatio = 1;
        private double? focalDistance;
        internal Section Section = new Section();
        internal bool HasCamera = true;

        public Viewpoint() { }

        public Point3D Position { get { return RequireCamera(position); } set { CheckWritable(); position = value; } }
        public Rotation3D Rotation { get { return CheckAndGet(rotation); } set { CheckWritable(); rotation = value; } }
        public ViewpointProjection Projection { get { return RequireCamera(projection); } set { CheckWritable(); projection = value; } }
        public double HeightField { get { return CheckAndGet(heightField); } set { CheckWritable(); heightField = value; } }
        public double AspectRatio { get { return CheckAndGet(aspectRatio); } set { CheckWritable(); aspectRatio = value; } }
        public bool HasFocalDistance { get { return CheckAndGet(focalDistance).HasValue; } }
        /// <summary>Throws while it is unset.</summary>
        public double FocalDistance { get { return CheckAndGet(focalDistance).Value; } set { CheckWritable(); focalDistance = value; } }

        public Viewpoint CreateCopy() { return CheckAndGet(this).Copy(false); }

        internal T RequireCamera<T>(T value)
        {
            if (!CheckAndGet(HasCamera)) throw new InvalidOperationException("The camera is not set.");
            return value;
        }

        internal Viewpoint Copy(bool readOnly)
        {
            var copy = (Viewpoint)MemberwiseClone();
            copy.ReadOnly = readOnly;
            return copy;
        }
    }

    public partial class View
    {
        private readonly CurrentView current;

        internal View(Document document) { current = document.GetPart<CurrentView>(); }

        public int Width { get { return SceneWindow.Instance.Width; } }
        public int Height { get { return SceneWindow.Instance.Height; } }

        public string GetClippingPlanes() { return current.State.Section.ToJson(); }
        public void SetClippingPlanes(string jsonClipPlaneSet) { current.Edit("Section", next => next.Section = Section.Parse(jsonClipPlaneSet)); }
        public void CopyViewpointFrom(Viewpoint viewpoint, ViewChange change)
        {
            current.Set("Navigate", viewpoint.RequireCamera(viewpoint).CreateCopy());
        }
        public void RequestDelayedRedraw(ViewRedrawRequests redrawRequests) { Runtime.CheckThread(); }

#if NW2024_OR_LATER
        public Bitmap GenerateImage(ImageGenerationStyle style, int width, int height, double maxTimeHint, bool enableSectioning)
        {
            return Rasterizer.Generate(width, height, enableSectioning);
        }
#else
        public Bitmap GenerateImage(ImageGenerationStyle style, int width, int height, double maxTimeHint)
        {
            return Rasterizer.Generate(width, height, true);
        }
#endif
    }

    public partial class Document
    {
        public DocumentCurrentViewpoint CurrentViewpoint { get { return GetFacade(() => new DocumentCurrentViewpoint(this)); } }
        public View ActiveView { get { return GetFacade(() => new View(this)); } }
        public Vector3D UpVector { get { return new Vector3D(0, 0, 1); } }
    }
}

namespace Autodesk.Navisworks.Api.DocumentParts
{
    public partial class DocumentCurrentViewpoint
    {
        private readonly CurrentView current;

        internal DocumentCurrentViewpoint(Document document) { current = document.GetPart<CurrentView>(); }

        public event EventHandler<EventArgs> Changed { add { current.Changed += value; } remove { current.Changed -= value; } }

        public Viewpoint Value { get { return current.State.Copy(true); } }

        public Viewpoint ToViewpoint() { return Value; }
        public static implicit operator Viewpoint(DocumentCurrentViewpoint that) { return that.Value; }
        public Viewpoint CreateCopy() { return current.State.CreateCopy(); }

        public void CopyFrom(Viewpoint viewpoint)
        {
            Viewpoint next = viewpoint.RequireCamera(viewpoint).CreateCopy();
            if (sectionOutlivesCamera) next.Section = current.State.Section;
            current.Set("Navigate", next);
        }

        /// <summary>Sets whether a viewpoint without a section preserves the current one, which is undocumented.</summary>
        [Command("section_outlives_camera")]
        private static void KeepSection(bool outlives) { sectionOutlivesCamera = outlives; }

        private static bool sectionOutlivesCamera;
    }
}

namespace Standin
{
    using Autodesk.Navisworks.Api;

    internal sealed class CurrentView : Part<Viewpoint>
    {
        /// <summary>Whether Navisworks records the camera and temporary colors for undo is unknown: tests try both.</summary>
        public static bool ScreenIsUndoable;

        public event EventHandler<EventArgs> Changed;

        public override bool IsSaved { get { return false; } }
        public override bool IsUndoable { get { return ScreenIsUndoable; } }

        public override void OnChanged() { Runtime.Raise(Changed, Document); }
        protected override Viewpoint Copy(Viewpoint state) { return state.CreateCopy(); }
    }

    internal static partial class User
    {
        [Command("screen_is_undoable")]
        private static void SetScreenUndoable(bool undoable) { CurrentView.ScreenIsUndoable = undoable; }

        /// <summary>Describes the camera and section in document units, as the API stores them.</summary>
        [Command("view")]
        private static object DescribeView()
        {
            Viewpoint view = Document.CurrentViewpoint.Value;
            return new Dictionary<string, object>
            {
                { "position", new[] { view.Position.X, view.Position.Y, view.Position.Z } },
                { "forward", new Matrix3(view.Rotation).Cells.Skip(6).Select(component => -component).ToArray() },
                { "projection", view.Projection.ToString() },
                { "height_field", view.HeightField },
                { "aspect", view.AspectRatio },
                { "section", view.Section.ToJson() },
            };
        }
    }
}
