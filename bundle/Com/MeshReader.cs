#if HAS_COMAPI
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using Autodesk.Navisworks.Api;
using Autodesk.Navisworks.Api.ComApi;
using Autodesk.Navisworks.Api.Interop.ComApi;

namespace NwdMcp
{
    /// <summary>One slice of triangles, as the JSON of nwd_host.contract.meshes.MeshSlice. Only COM has them.</summary>
    public sealed class MeshReader : InwSimplePrimitivesCB
    {
        private readonly TimeSlice slice = new TimeSlice();
        private readonly MemoryStream corners = new MemoryStream(), colors = new MemoryStream();
        private readonly FragmentCache fragmentCache;
        private readonly float[] localVertex = new float[3];
        private readonly double[] worldCorners = new double[9];
        private readonly byte[] cornerBytes = new byte[9 * sizeof(double)];
        private readonly double metersPerUnit;
        private double[] matrix;
        private bool isMirrored;
        private byte[] rgba;
        private int triangleCount;
        private Exception callbackError;

        private MeshReader(Document document, FragmentCache fragmentCache)
        {
            this.fragmentCache = fragmentCache;
            metersPerUnit = UnitConversion.ScaleFactor(document.Units, Units.Meters);
        }

        /// <summary>
        /// Reads the triangles of the comma-separated <paramref name="keys"/>, in meters. <paramref name="revision"/> must change
        /// whenever items are added, removed or moved. <paramref name="resumePosition"/> is the 1-based fragment of the first
        /// item at which to resume, or 0.
        /// </summary>
        public static ArraySegment<byte> Read(Document document, string revision, string keys, int resumePosition)
        {
            var reader = new MeshReader(document, FragmentCache.GetOrCreate(revision));
            var itemKeys = new ItemKeys(document);
            var counts = new List<int>();
            int resume = 0;
            foreach (string key in Key.Split(keys))
            {
                ModelItem item = itemKeys.GetItem(key);
                reader.triangleCount = 0;
                resume = item.HasGeometry ? reader.ReadItem(item, counts.Count == 0 ? Math.Max(resumePosition - 1, 0) : 0) : 0;
                counts.Add(reader.triangleCount);
                if (reader.slice.IsExpired) break;
            }
            ReplyBuffer.Begin().Append("{\"counts\":").AppendIntegers(counts).Append(",\"resume\":").Append(resume)
                .Append(",\"corners\":").AppendBase64(reader.corners).Append(",\"colours\":").AppendBase64(reader.colors).Append('}');
            return ReplyBuffer.End();
        }

        /// <summary>Returns the 1-based fragment at which the slice expired, or 0. A single fragment cannot be interrupted.</summary>
        private int ReadItem(ModelItem item, int firstIndex)
        {
            InwOaPath path = ComApiBridge.ToInwOaPath(item);
            string pathKey = FragmentCache.FormatPath(path);
            List<InwOaFragment3> fragments = fragmentCache.TryGetFragments(path, pathKey, slice);
            if (fragments == null) return firstIndex + 1;
            Color color = item.Geometry.PermanentColor;
            rgba = new[] { color.R, color.G, color.B, 1 - item.Geometry.PermanentTransparency }
                .Select(channel => (byte)Math.Round(255 * channel)).ToArray();
            for (int index = firstIndex; index < fragments.Count; index++)
            {
                if (index > firstIndex && slice.IsExpired) return index + 1;
                matrix = FragmentCache.ToDoubleArray(fragments[index].GetLocalToWorldMatrix().Matrix);
                isMirrored = fragments[index].IsTransformReverses;
                fragments[index].GenerateSimplePrimitives(nwEVertexProperty.eNORMAL, this);
                if (callbackError != null) throw new InvalidOperationException("Reading triangles failed: " + callbackError.Message, callbackError);
            }
            fragmentCache.Evict(pathKey);
            return 0;
        }

        /// <summary>
        /// Appends the triangle <paramref name="v1"/>, <paramref name="v2"/>, <paramref name="v3"/> in world coordinates. COM
        /// calls it.
        /// </summary>
        public void Triangle(InwSimpleVertex v1, InwSimpleVertex v2, InwSimpleVertex v3)
        {
            // Navisworks discards an exception from a callback, which would leave holes in the mesh.
            try
            {
                TransformVertex(v1, 0);
                TransformVertex(isMirrored ? v3 : v2, 1);
                TransformVertex(isMirrored ? v2 : v3, 2);
                Buffer.BlockCopy(worldCorners, 0, cornerBytes, 0, cornerBytes.Length);
                corners.Write(cornerBytes, 0, cornerBytes.Length);
                colors.Write(rgba, 0, rgba.Length);
                triangleCount++;
            }
            catch (Exception error) { callbackError = error; }
        }

        public void Line(InwSimpleVertex v1, InwSimpleVertex v2) { }
        public void Point(InwSimpleVertex v1) { }
        public void SnapPoint(InwSimpleVertex v1) { }

        /// <summary>
        /// Transforms the single-precision <paramref name="vertex"/> in double precision, so that a model far from the origin
        /// stays exact.
        /// </summary>
        private void TransformVertex(InwSimpleVertex vertex, int corner)
        {
            var coordinates = (Array)vertex.coord;
            Buffer.BlockCopy(coordinates, 0, localVertex, 0, Buffer.ByteLength(coordinates));
            for (int axis = 0; axis < 3; axis++)
                worldCorners[3 * corner + axis] = metersPerUnit * (localVertex[0] * matrix[axis] + localVertex[1] * matrix[4 + axis]
                    + localVertex[2] * matrix[8 + axis] + matrix[12 + axis]);
        }
    }
}
#endif
