using System;
using System.Collections.Generic;
using System.Linq;
using Autodesk.Navisworks.Api.DocumentParts;
using Standin;

namespace Autodesk.Navisworks.Api
{
    public partial class Document
    {
        private readonly Dictionary<Type, Part> parts = new Dictionary<Type, Part>();
        private readonly Dictionary<Type, object> facades = new Dictionary<Type, object>();
        internal readonly LoadedScenes Loaded;
        internal readonly HiddenItems Hidden;
        internal readonly MovedItems Moves;
        internal readonly UserTabs UserTabs;

        internal Document()
        {
            Loaded = GetPart<LoadedScenes>();
            Hidden = GetPart<HiddenItems>();
            Moves = GetPart<MovedItems>();
            UserTabs = GetPart<UserTabs>();
        }

        public event EventHandler<EventArgs> UnitsChanged;
        public event EventHandler<EventArgs> ActiveSheetChanged { add { } remove { } }

        public DocumentModels Models { get { return GetFacade(() => new DocumentModels(this)); } }
        public DocumentCurrentSelection CurrentSelection { get { return GetFacade(() => new DocumentCurrentSelection(this)); } }
        public Units Units { get { Runtime.CheckThread(); return DocumentUnits.Units; } }
        public bool IsClear { get { return Loaded.State.Count == 0; } }

        public BoundingBox3D GetBoundingBox(bool ignoreHidden) { return ModelItemCollection.FromNodes(Roots).BoundingBox(ignoreHidden); }

        internal IEnumerable<Node> Roots { get { return Loaded.State.Select(scene => scene.Root); } }

        internal T GetPart<T>() where T : Part, new() { return (T)GetPart(typeof(T)); }

        internal Part GetPart(Type type)
        {
            Part part;
            if (!parts.TryGetValue(type, out part))
            {
                parts[type] = part = (Part)Activator.CreateInstance(type, true);
                part.Document = this;
            }
            return part;
        }

        /// <summary>Returns the document's single public object of type T, calling <paramref name="create"/> on first use.</summary>
        internal T GetFacade<T>(Func<T> create)
        {
            Runtime.CheckThread();
            object facade;
            if (!facades.TryGetValue(typeof(T), out facade)) facades[typeof(T)] = facade = create();
            return (T)facade;
        }

        internal void SetUnits(Units units)
        {
            DocumentUnits.Units = units;
            Runtime.Raise(UnitsChanged, this);
        }
    }
}
