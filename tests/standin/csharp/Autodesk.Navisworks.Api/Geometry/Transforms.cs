using System;
using System.Linq;
using Standin;

namespace Autodesk.Navisworks.Api
{
    /// <summary>A quaternion: A, B, C, D are x, y, z, w.</summary>
    [Serializable]
    public partial class Rotation3D : NativeHandle
    {
        private readonly double a, b, c, d;

        public Rotation3D() : this(0, 0, 0, 1) { }
        public Rotation3D(double a, double b, double c, double d) { this.a = a; this.b = b; this.c = c; this.d = d; }

        public Rotation3D(UnitVector3D axis, double angle)
        {
            double sine = Math.Sin(angle / 2);
            a = axis.X * sine; b = axis.Y * sine; c = axis.Z * sine; d = Math.Cos(angle / 2);
        }

        public double A { get { return CheckAndGet(a); } }
        public double B { get { return CheckAndGet(b); } }
        public double C { get { return CheckAndGet(c); } }
        public double D { get { return CheckAndGet(d); } }
    }

    /// <summary>Row vectors: each row is the image of one axis.</summary>
    [Serializable]
    public partial class Matrix3 : NativeHandle
    {
        internal readonly double[] Cells;

        public Matrix3(double e00, double e01, double e02, double e10, double e11, double e12, double e20, double e21, double e22)
        {
            Cells = new[] { e00, e01, e02, e10, e11, e12, e20, e21, e22 };
        }

        public Matrix3(Rotation3D rotation)
        {
            double x = rotation.A, y = rotation.B, z = rotation.C, w = rotation.D;
            Cells = new[]
            {
                1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w),
                2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w),
                2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y),
            };
        }

        public double Get(int row, int column) { return CheckAndGet(Cells[row * 3 + column]); }
    }

    [Serializable]
    public partial class Transform3D : NativeHandle
    {
        /// <summary>An <see cref="Affine"/>, in meters.</summary>
        internal readonly double[] Cells;

        internal Transform3D(double[] cells) { Cells = cells; }
        public Transform3D() : this(Affine.Identity) { }
        public Transform3D(Rotation3D rotation, Vector3D translation) : this(new Matrix3(rotation), translation) { }

        public Transform3D(Matrix3 linear, Vector3D trans)
        {
            Cells = linear.Cells.Concat(new[] { trans.X, trans.Y, trans.Z }.Select(coordinate => coordinate / DocumentUnits.UnitsPerMeter)).ToArray();
        }

        public Vector3D Translation { get { return new Vector3D(Cells[9], Cells[10], Cells[11]).Multiply(DocumentUnits.UnitsPerMeter); } }

        public Matrix3 Linear
        {
            get { double[] c = CheckAndGet(Cells); return new Matrix3(c[0], c[1], c[2], c[3], c[4], c[5], c[6], c[7], c[8]); }
        }

        public bool IsIdentity() { return CheckAndGet(Cells).SequenceEqual(Affine.Identity); }
        public static Transform3D CreateIdentity() { return new Transform3D(); }
        public static Transform3D CreateTranslation(Vector3D translation) { return new Transform3D(new Rotation3D(), translation); }

        public static Transform3D Multiply(Transform3D leftTransform, Transform3D rightTransform)
        {
            return new Transform3D(Affine.Compose(leftTransform.Cells, rightTransform.Cells));
        }
    }

    public enum Units { Meters, Centimeters, Millimeters, Feet, Inches, Yards, Kilometers, Miles, Micrometers, Mils, Microinches }

    public partial class UnitConversion : NativeHandle
    {
        private static readonly double[] MetersPerUnit = { 1, 0.01, 0.001, 0.3048, 0.0254, 0.9144, 1000, 1609.344, 1e-6, 2.54e-5, 2.54e-8 };

        private UnitConversion() { }

        public static double ScaleFactor(Units from, Units to)
        {
            Runtime.CheckThread();
            return MetersPerUnit[(int)from] / MetersPerUnit[(int)to];
        }
    }
}

namespace Standin
{
    using Autodesk.Navisworks.Api;

    /// <summary>Scenes are in meters; the API uses the document's units.</summary>
    internal static class DocumentUnits
    {
        public static Units Units = Units.Feet;
        public static double UnitsPerMeter { get { return UnitConversion.ScaleFactor(Units.Meters, Units); } }
    }

    /// <summary>Twelve numbers: the x, y and z axes, then the origin.</summary>
    internal static class Affine
    {
        public static readonly double[] Identity = { 1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0 };

        public static double[] Apply(double[] affine, double[] points)
        {
            var transformed = new double[points.Length];
            for (int offset = 0; offset < points.Length; offset += 3)
                for (int axis = 0; axis < 3; axis++)
                    transformed[offset + axis] = points[offset] * affine[axis] + points[offset + 1] * affine[3 + axis]
                        + points[offset + 2] * affine[6 + axis] + affine[9 + axis];
            return transformed;
        }

        public static double[] Compose(double[] first, double[] second)
        {
            double[] composed = Apply(second, first);
            for (int index = 0; index < 9; index++) composed[index] -= second[9 + index % 3];
            return composed;
        }
    }
}
