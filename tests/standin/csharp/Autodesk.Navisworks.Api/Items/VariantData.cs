using System;
using System.Globalization;
using Standin;

namespace Autodesk.Navisworks.Api
{
    public enum VariantDataType
    {
        None, Double, Int32, Boolean, DisplayString, DateTime, DoubleLength, DoubleAngle, NamedConstant,
        IdentifierString, DoubleArea, DoubleVolume, Point3D, Point2D,
#if NW2026_OR_LATER
        Nat32, Int64, Nat64,
#endif
    }

    /// <summary>Each ToX() throws on any other type.</summary>
    [Serializable]
    public partial class VariantData : NativeHandle
    {
        private readonly VariantDataType type;
        internal readonly object RawValue;

        public VariantData() { }
        internal VariantData(VariantDataType type, object rawValue) { this.type = type; RawValue = rawValue; }

        /// <summary>Converts a scene's <paramref name="value"/>, which is in meters, to document units.</summary>
        internal static VariantData FromSceneValue(VariantDataType type, object value)
        {
            if (type == VariantDataType.NamedConstant) return FromNamedConstant(new NamedConstant("LcConstant", (string)value));
            var coordinates = value as double[];
            if (coordinates != null)
                return coordinates.Length == 2
                    ? FromPoint2D(new Point2D(coordinates[0], coordinates[1]))
                    : FromPoint3D(new Point3D(coordinates[0], coordinates[1], coordinates[2]));
            int power = type == VariantDataType.DoubleLength ? 1 : type == VariantDataType.DoubleArea
                ? 2
                : type == VariantDataType.DoubleVolume ? 3 : 0;
            return new VariantData(type, power == 0 ? value : (double)value * Math.Pow(DocumentUnits.UnitsPerMeter, power));
        }

        internal static bool IsDoubleType(VariantDataType type)
        {
            return type == VariantDataType.Double || type == VariantDataType.DoubleLength || type == VariantDataType.DoubleArea
                || type == VariantDataType.DoubleVolume || type == VariantDataType.DoubleAngle;
        }

        private object GetValueIf(bool hasExpectedType)
        {
            if (!hasExpectedType) throw new NotSupportedException("Not supported if the data type is " + type);
            return RawValue;
        }

        public VariantDataType DataType { get { return CheckAndGet(type); } }
        public override string ToString() { return DataType + ":" + Convert.ToString(RawValue, CultureInfo.InvariantCulture); }

        public static VariantData FromNone() { return new VariantData(); }
        public bool IsNone { get { return DataType == VariantDataType.None; } }

        public bool IsAnyDouble { get { return IsDoubleType(DataType); } }
        public double ToAnyDouble() { return (double)GetValueIf(IsAnyDouble); }

        public static VariantData FromBoolean(bool value) { return new VariantData(VariantDataType.Boolean, value); }
        public bool IsBoolean { get { return DataType == VariantDataType.Boolean; } }
        public bool ToBoolean() { return (bool)GetValueIf(IsBoolean); }

        public static VariantData FromInt32(int value) { return new VariantData(VariantDataType.Int32, value); }
        public bool IsInt32 { get { return DataType == VariantDataType.Int32; } }
        public int ToInt32() { return (int)GetValueIf(IsInt32); }

        public static VariantData FromDateTime(DateTime value) { return new VariantData(VariantDataType.DateTime, value); }
        public bool IsDateTime { get { return DataType == VariantDataType.DateTime; } }
        public DateTime ToDateTime() { return (DateTime)GetValueIf(IsDateTime); }

        public static VariantData FromDisplayString(string value) { return new VariantData(VariantDataType.DisplayString, value); }
        public bool IsDisplayString { get { return DataType == VariantDataType.DisplayString; } }
        public string ToDisplayString() { return (string)GetValueIf(IsDisplayString); }

        public static VariantData FromIdentifierString(string value) { return new VariantData(VariantDataType.IdentifierString, value); }
        public bool IsIdentifierString { get { return DataType == VariantDataType.IdentifierString; } }
        public string ToIdentifierString() { return (string)GetValueIf(IsIdentifierString); }

        public static VariantData FromNamedConstant(NamedConstant value) { return new VariantData(VariantDataType.NamedConstant, value); }
        public bool IsNamedConstant { get { return DataType == VariantDataType.NamedConstant; } }
        public NamedConstant ToNamedConstant() { return (NamedConstant)GetValueIf(IsNamedConstant); }

        public static VariantData FromDouble(double value) { return new VariantData(VariantDataType.Double, value); }
        public bool IsDouble { get { return DataType == VariantDataType.Double; } }
        public double ToDouble() { return (double)GetValueIf(IsDouble); }

        public static VariantData FromDoubleLength(double value) { return new VariantData(VariantDataType.DoubleLength, value); }
        public bool IsDoubleLength { get { return DataType == VariantDataType.DoubleLength; } }
        public double ToDoubleLength() { return (double)GetValueIf(IsDoubleLength); }

        public static VariantData FromDoubleArea(double value) { return new VariantData(VariantDataType.DoubleArea, value); }
        public bool IsDoubleArea { get { return DataType == VariantDataType.DoubleArea; } }
        public double ToDoubleArea() { return (double)GetValueIf(IsDoubleArea); }

        public static VariantData FromDoubleVolume(double value) { return new VariantData(VariantDataType.DoubleVolume, value); }
        public bool IsDoubleVolume { get { return DataType == VariantDataType.DoubleVolume; } }
        public double ToDoubleVolume() { return (double)GetValueIf(IsDoubleVolume); }

        public static VariantData FromDoubleAngle(double value) { return new VariantData(VariantDataType.DoubleAngle, value); }
        public bool IsDoubleAngle { get { return DataType == VariantDataType.DoubleAngle; } }
        public double ToDoubleAngle() { return (double)GetValueIf(IsDoubleAngle); }

        public static VariantData FromPoint2D(Point2D point) { return new VariantData(VariantDataType.Point2D, point); }
        public bool IsPoint2D { get { return DataType == VariantDataType.Point2D; } }
        public Point2D ToPoint2D() { return (Point2D)GetValueIf(IsPoint2D); }

        public static VariantData FromPoint3D(Point3D point) { return new VariantData(VariantDataType.Point3D, point); }
        public bool IsPoint3D { get { return DataType == VariantDataType.Point3D; } }
        public Point3D ToPoint3D() { return (Point3D)GetValueIf(IsPoint3D); }
#if NW2026_OR_LATER

        public static VariantData FromNat32(uint value) { return new VariantData(VariantDataType.Nat32, value); }
        public bool IsNat32 { get { return DataType == VariantDataType.Nat32; } }
        public uint ToNat32() { return (uint)GetValueIf(IsNat32); }

        public static VariantData FromInt64(long value) { return new VariantData(VariantDataType.Int64, value); }
        public bool IsInt64 { get { return DataType == VariantDataType.Int64; } }
        public long ToInt64() { return (long)GetValueIf(IsInt64); }

        public static VariantData FromNat64(ulong value) { return new VariantData(VariantDataType.Nat64, value); }
        public bool IsNat64 { get { return DataType == VariantDataType.Nat64; } }
        public ulong ToNat64() { return (ulong)GetValueIf(IsNat64); }
#endif
    }
}
