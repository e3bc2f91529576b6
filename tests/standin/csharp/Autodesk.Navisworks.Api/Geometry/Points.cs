using System;

namespace Autodesk.Navisworks.Api
{
    [Serializable]
    public partial class Point3D : NativeHandle
    {
        private readonly double x, y, z;

        public Point3D() { }
        public Point3D(double x, double y, double z) { this.x = x; this.y = y; this.z = z; }

        public static Point3D Origin { get { return new Point3D(); } }
        public double X { get { return CheckAndGet(x); } }
        public double Y { get { return CheckAndGet(y); } }
        public double Z { get { return CheckAndGet(z); } }

        public Point3D Add(Vector3D vector) { return new Point3D(X + vector.X, Y + vector.Y, Z + vector.Z); }
        public Vector3D Subtract(Point3D point) { return new Vector3D(X - point.X, Y - point.Y, Z - point.Z); }
        public double DistanceTo(Point3D other) { return Subtract(other).Length; }
        public Vector3D ToVector3D() { return new Vector3D(X, Y, Z); }
    }

    [Serializable]
    public partial class Point2D : NativeHandle
    {
        private readonly double x, y;

        public Point2D(double x, double y) { this.x = x; this.y = y; }

        public double X { get { return CheckAndGet(x); } }
        public double Y { get { return CheckAndGet(y); } }
    }

    [Serializable]
    public partial class Vector3D : NativeHandle
    {
        private readonly double x, y, z;

        public Vector3D() { }
        public Vector3D(double x, double y, double z) { this.x = x; this.y = y; this.z = z; }

        public double X { get { return CheckAndGet(x); } }
        public double Y { get { return CheckAndGet(y); } }
        public double Z { get { return CheckAndGet(z); } }
        public double Length { get { return Math.Sqrt(Dot(this)); } }
        public bool IsZero { get { return Length == 0; } }

        public double Dot(Vector3D vector) { return X * vector.X + Y * vector.Y + Z * vector.Z; }
        public Vector3D Add(Vector3D vector) { return new Vector3D(X + vector.X, Y + vector.Y, Z + vector.Z); }
        public Vector3D Subtract(Vector3D vector) { return Add(vector.Negate()); }
        public Vector3D Multiply(double value) { return new Vector3D(X * value, Y * value, Z * value); }
        public Vector3D Negate() { return Multiply(-1); }
        public Vector3D Normalize() { return Multiply(1 / Length); }

        public Vector3D Cross(Vector3D vector)
        {
            return new Vector3D(Y * vector.Z - Z * vector.Y, Z * vector.X - X * vector.Z, X * vector.Y - Y * vector.X);
        }
    }

    [Serializable]
    public partial class UnitVector3D : NativeHandle
    {
        private readonly Vector3D unit;

        public UnitVector3D(Vector3D vector) { unit = vector.Normalize(); }
        public UnitVector3D(double x, double y, double z) : this(new Vector3D(x, y, z)) { }

        public double X { get { return CheckAndGet(unit).X; } }
        public double Y { get { return CheckAndGet(unit).Y; } }
        public double Z { get { return CheckAndGet(unit).Z; } }

        public Vector3D ToVector3D() { return new Vector3D(X, Y, Z); }
    }

    [Serializable]
    public partial class BoundingBox3D : NativeHandle
    {
        private readonly Point3D min, max;

        /// <summary>Creates an empty box, which still has corners, at +/-1e300.</summary>
        public BoundingBox3D() : this(new Point3D(1e300, 1e300, 1e300), new Point3D(-1e300, -1e300, -1e300)) { }
        public BoundingBox3D(Point3D minPoint, Point3D maxPoint) { min = minPoint; max = maxPoint; }

        public static BoundingBox3D Empty { get { return new BoundingBox3D(); } }
        public Point3D Min { get { return CheckAndGet(min); } }
        public Point3D Max { get { return CheckAndGet(max); } }
        public bool IsEmpty { get { return Min.X > Max.X; } }
        public Vector3D Size { get { return Max.Subtract(Min); } }
        public Point3D Center { get { return Min.Add(Size.Multiply(0.5)); } }

        /// <summary>Converts a scene's <paramref name="box"/> in meters; null yields an empty box.</summary>
        internal static BoundingBox3D FromSceneBox(double[] box)
        {
            if (box == null) return Empty;
            double scale = Standin.DocumentUnits.UnitsPerMeter;
            return new BoundingBox3D(
                new Point3D(box[0] * scale, box[1] * scale, box[2] * scale),
                new Point3D(box[3] * scale, box[4] * scale, box[5] * scale));
        }
    }

    [Serializable]
    public partial class Color : NativeHandle
    {
        private readonly double red, green, blue;

        public Color(double red, double green, double blue) { this.red = red; this.green = green; this.blue = blue; }

        public double R { get { return CheckAndGet(red); } }
        public double G { get { return CheckAndGet(green); } }
        public double B { get { return CheckAndGet(blue); } }

        public static Color FromByteRGB(byte red, byte green, byte blue)
        {
            return new Color(red / 255.0, green / 255.0, blue / 255.0);
        }
    }
}
