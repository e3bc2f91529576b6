using System;
using System.Collections;
using System.Collections.Generic;
using Autodesk.Navisworks.Api;
using Autodesk.Navisworks.Api.Interop.ComApi;

namespace Standin
{
    internal sealed partial class ComPath
    {
        public object ArrayData
        {
            get
            {
                int depth = 0;
                for (Node node = Node; node != null; node = node.Parent) depth++;
                var steps = new int[depth];
                for (Node node = Node; node.Parent != null; node = node.Parent) steps[--depth] = 1 + node.Index;
                steps[0] = 1 + Application.ActiveDocument.Loaded.State.IndexOf(Node.Scene);
                return CreateOneBasedArray(steps);
            }
        }

        /// <summary>Lists the fragments of every instance: here, of the file's nodes with the same size and triangle count.</summary>
        public InwNodeFragsColl Fragments()
        {
            Runtime.CheckThread();
            return new ComFragments(Node.HasGeometry ? Node.Scene.GetInstances(Node) : new Node[0]);
        }

        public static Array CreateOneBasedArray<T>(params T[] members)
        {
            Array array = Array.CreateInstance(typeof(T), new[] { members.Length }, new[] { 1 });
            Buffer.BlockCopy(members, 0, array, 0, Buffer.ByteLength(members));
            return array;
        }
    }

    internal sealed class ComFragments : InwNodeFragsColl
    {
        private static long listedCount;
        private readonly IEnumerable<Node> instances;

        public ComFragments(IEnumerable<Node> instances) { this.instances = instances; }

        public IEnumerator GetEnumerator()
        {
            foreach (Node instance in instances)
                for (int firstCorner = 0, cornerCount = instance.Mesh.Triangles.Length; firstCorner < cornerCount;
                    firstCorner += ComFragment.CornerCount, listedCount++)
                    yield return new ComFragment(instance, firstCorner);
        }

        [Command("fragments_listed")]
        private static long GetListedCount() { return listedCount; }
    }

    /// <summary>
    /// Single-precision vertices in a frame of their own, in document units. The frame is rotated, and for
    /// every other fragment mirrored, so that a reader which misreads the matrix gets a wrong shape.
    /// </summary>
    internal sealed class ComFragment : InwOaFragment3, InwLTransform3f
    {
        public const int CornerCount = 3 * 8;
        private readonly Node node;
        private readonly int firstCorner;

        public ComFragment(Node node, int firstCorner) { this.node = node; this.firstCorner = firstCorner; }

        public InwOaPath path { get { return new ComPath(node); } }
        public bool IsTransformReverses { get { return firstCorner / CornerCount % 2 == 1; } }
        public InwLTransform3f GetLocalToWorldMatrix() { return this; }
        private double ZSign { get { return IsTransformReverses ? -1 : 1; } }

        public object Matrix
        {
            get
            {
                double[] vertices = node.Mesh.Vertices;
                double[] cells = Affine.Compose(new[] { 0, 1, 0, -1, 0, 0, 0, 0, ZSign, vertices[0], vertices[1], vertices[2] }, node.TotalTransform);
                double unitsPerMeter = DocumentUnits.UnitsPerMeter;
                return ComPath.CreateOneBasedArray(cells[0], cells[1], cells[2], 0, cells[3], cells[4], cells[5], 0, cells[6], cells[7],
                    cells[8], 0, cells[9] * unitsPerMeter, cells[10] * unitsPerMeter, cells[11] * unitsPerMeter, 1);
            }
        }

        public void GenerateSimplePrimitives(nwEVertexProperty bits, InwSimplePrimitivesCB cb)
        {
            Runtime.CheckThread();
            if (!node.Scene.IsLoaded) throw new ObjectDisposedException("InwOaFragment3");
            Mesh mesh = node.Mesh;
            int secondOffset = IsTransformReverses ? 2 : 1;
            for (int index = firstCorner; index < Math.Min(firstCorner + CornerCount, mesh.Triangles.Length); index += 3)
            {
                try { cb.Triangle(GetLocalVertex(mesh, index), GetLocalVertex(mesh, index + secondOffset),
                    GetLocalVertex(mesh, index + 3 - secondOffset)); }
                catch (Exception) { /* As in Navisworks, the exception is discarded. */ }
            }
        }

        private ComVertex GetLocalVertex(Mesh mesh, int corner)
        {
            double[] vertices = mesh.Vertices;
            int offset = 3 * mesh.Triangles[corner];
            double unitsPerMeter = DocumentUnits.UnitsPerMeter, x = (vertices[offset] - vertices[0]) * unitsPerMeter,
                y = (vertices[offset + 1] - vertices[1]) * unitsPerMeter, z = (vertices[offset + 2] - vertices[2]) * unitsPerMeter;
            return new ComVertex { coord = ComPath.CreateOneBasedArray((float)y, (float)-x, (float)(ZSign * z)) };
        }
    }

    internal sealed class ComVertex : InwSimpleVertex
    {
        public object coord { get; set; }
    }
}
