using System;
using System.Collections.Generic;
using Autodesk.Navisworks.Api;

namespace NwdMcp
{
    public static class GridReader
    {
        /// <summary>
        /// Reads one slice of the grid intersections nearest to <paramref name="coordinates"/> (x, y, z triples in meters), as
        /// JSON. The JSON is null without an active grid.
        /// </summary>
        public static ArraySegment<byte> ReadNearest(Document document, double[] coordinates)
        {
            GridSystem grid = document.Grids.ActiveSystem;
            if (ReferenceEquals(grid, null)) ReplyBuffer.Begin().Append("null");
            else ReplyBuffer.Begin().AppendList(FindNearestNames(document, grid, coordinates), Json.AppendString);
            return ReplyBuffer.End();
        }

        private static List<string> FindNearestNames(Document document, GridSystem grid, double[] coordinates)
        {
            var slice = new TimeSlice();
            double unitsPerMeter = UnitConversion.ScaleFactor(Units.Meters, document.Units);
            var names = new List<string>();
            for (int offset = 0; offset < coordinates.Length && (offset == 0 || !slice.IsExpired); offset += 3)
            {
                GridIntersection nearest = grid.ClosestIntersection(new Point3D(
                    coordinates[offset] * unitsPerMeter, coordinates[offset + 1] * unitsPerMeter, coordinates[offset + 2] * unitsPerMeter));
                names.Add(ReferenceEquals(nearest, null) ? "" : nearest.DisplayName);
            }
            return names;
        }
    }
}
