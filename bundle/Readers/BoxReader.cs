using System;
using System.Linq;
using System.Text;
using Autodesk.Navisworks.Api;

namespace NwdMcp
{
    /// <summary>One slice of bounding boxes, as the JSON of nwd_host.contract.bulk_reads.BoxSlice.</summary>
    public static class BoxReader
    {
        /// <summary>Reads the boxes of the comma-separated <paramref name="keys"/>, in meters, until the time slice expires.</summary>
        public static ArraySegment<byte> Read(Document document, string keys)
        {
            var slice = new TimeSlice();
            var itemKeys = new ItemKeys(document);
            double metersPerUnit = UnitConversion.ScaleFactor(document.Units, Units.Meters);
            ReplyBuffer.Begin().Append("{\"boxes\":").AppendList(
                Key.Split(keys).TakeWhile((key, index) => index == 0 || !slice.IsExpired),
                (json, key) =>
                {
                    using (ModelItem item = itemKeys.GetItem(key)) return AppendBox(json, item.BoundingBox(false), metersPerUnit);
                }).Append('}');
            return ReplyBuffer.End();
        }

        private static StringBuilder AppendBox(StringBuilder json, BoundingBox3D box, double metersPerUnit)
        {
            if (box.IsEmpty) return json.Append("null");
            Point3D min = box.Min, max = box.Max;
            return json.AppendList(
                new[] { min.X, min.Y, min.Z, max.X, max.Y, max.Z }, (builder, coordinate) => builder.AppendNumber(coordinate * metersPerUnit));
        }
    }
}
