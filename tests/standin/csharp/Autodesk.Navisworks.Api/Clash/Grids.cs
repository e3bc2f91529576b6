using System;
using System.Collections.Generic;
using System.Linq;
using Autodesk.Navisworks.Api.DocumentParts;
using Standin;

namespace Autodesk.Navisworks.Api
{
    public partial class GridLine : NativeHandle
    {
        private readonly string name;

        internal GridLine(string name) { this.name = name; }

        public string DisplayName { get { return CheckAndGet(name); } }
    }

    public partial class GridIntersection : NativeHandle
    {
        private readonly string first, second;
        private readonly Point3D position;

        internal GridIntersection(string first, string second, Point3D position)
        {
            this.first = first;
            this.second = second;
            this.position = position;
        }

        public string DisplayName { get { return CheckAndGet(first) + "-" + second; } }

        public GridLine Line1 { get { return new GridLine(CheckAndGet(first)); } }

        public GridLine Line2 { get { return new GridLine(CheckAndGet(second)); } }

        public Point3D Position { get { return new Point3D(CheckAndGet(position).X, position.Y, position.Z); } }
    }

    public partial class GridSystem : NativeHandle
    {
        private const double MaxDistanceMeters = 50;
        private readonly GridLines lines;

        internal GridSystem(GridLines lines) { this.lines = lines; }

        /// <summary>Returns the intersection nearest to <paramref name="point"/>, or null if no line is within MaxDistanceMeters.</summary>
        public GridIntersection ClosestIntersection(Point3D point)
        {
            string x = FindNearestLine(CheckAndGet(lines).Xs, point.X), y = FindNearestLine(lines.Ys, point.Y);
            if (x == null || y == null) return null;
            return new GridIntersection(x, y, new Point3D(lines.Xs[x] * DocumentUnits.UnitsPerMeter, lines.Ys[y] * DocumentUnits.UnitsPerMeter, 0));
        }

        private static string FindNearestLine(Dictionary<string, double> lines, double coordinate)
        {
            Func<string, double> getDistance = name => Math.Abs(lines[name] - coordinate / DocumentUnits.UnitsPerMeter);
            return lines.Keys.Where(name => getDistance(name) < MaxDistanceMeters).OrderBy(getDistance).FirstOrDefault();
        }
    }

    public partial class Document
    {
        public DocumentGrids Grids { get { return GetFacade(() => new DocumentGrids(this)); } }
    }
}

namespace Autodesk.Navisworks.Api.DocumentParts
{
    public partial class DocumentGrids
    {
        private readonly ActiveGrid part;

        internal DocumentGrids(Document document) { part = document.GetPart<ActiveGrid>(); }

        public event EventHandler<EventArgs> Changed { add { part.Changed += value; } remove { part.Changed -= value; } }

        public GridSystem ActiveSystem { get { return part.State.Xs == null ? null : new GridSystem(part.State); } }
    }
}

namespace Standin
{
    [Serializable]
    internal sealed class GridLines
    {
        public Dictionary<string, double> Xs, Ys;
    }

    internal sealed class ActiveGrid : Part<GridLines>
    {
        public event EventHandler<EventArgs> Changed;

        public override void OnChanged() { Runtime.Raise(Changed, Document); }
    }

    internal static partial class User
    {
        /// <summary>
        /// Creates the lines <paramref name="xs"/> and <paramref name="ys"/>, <paramref name="spacing"/> meters apart from the
        /// origin, as in a Revit model.
        /// </summary>
        [Command("set_grid")]
        private static void SetGrid(string[] xs, string[] ys, double spacing)
        {
            Func<string[], Dictionary<string, double>> createLines = names =>
                names.ToDictionary(name => name, name => Array.IndexOf(names, name) * spacing);
            Document.GetPart<ActiveGrid>().Set("Grids", new GridLines { Xs = createLines(xs), Ys = createLines(ys) });
        }
    }
}
