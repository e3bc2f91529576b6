using System;
using System.Globalization;
using System.Text;
using Autodesk.Navisworks.Api;

namespace NwdMcp
{
    /// <summary>A VariantData as the JSON of nwd_host.contract.bulk_reads.Value. Each ToX() throws on any other type.</summary>
    public sealed class ValueWriter
    {
        private readonly StringBuilder json = new StringBuilder();
        private readonly double metersPerUnit;

        public ValueWriter(Document document) { metersPerUnit = UnitConversion.ScaleFactor(document.Units, Units.Meters); }

        /// <summary>Returns <paramref name="value"/> as JSON, with lengths in meters and angles in degrees.</summary>
        public string Write(VariantData value)
        {
            json.Length = 0;
            return Append(value).ToString();
        }

        private StringBuilder Append(VariantData value)
        {
            switch (ReferenceEquals(value, null) ? VariantDataType.None : value.DataType)
            {
                case VariantDataType.None: return json.AppendString("");
                case VariantDataType.DisplayString: return json.AppendString(value.ToDisplayString());
                case VariantDataType.IdentifierString: return json.AppendString(value.ToIdentifierString());
                case VariantDataType.NamedConstant: return AppendConstant(value.ToNamedConstant());
                case VariantDataType.Boolean: return AppendTypedValue("boolean", value.ToBoolean() ? "true" : "false");
                case VariantDataType.DateTime: return AppendTypedValue("date", "\"" + value.ToDateTime().ToString("s") + "\"");
                case VariantDataType.Int32: return AppendTypedValue("number", value.ToInt32().ToString(CultureInfo.InvariantCulture));
                case VariantDataType.Double: return AppendMeasure("number", value.ToDouble());
                case VariantDataType.DoubleLength: return AppendMeasure("m", value.ToDoubleLength() * metersPerUnit);
                case VariantDataType.DoubleArea: return AppendMeasure("m2", value.ToDoubleArea() * metersPerUnit * metersPerUnit);
                case VariantDataType.DoubleVolume: return AppendMeasure("m3", value.ToDoubleVolume() * metersPerUnit * metersPerUnit * metersPerUnit);
                case VariantDataType.DoubleAngle: return AppendMeasure("deg", value.ToDoubleAngle() * 180 / Math.PI);
                case VariantDataType.Point2D: return AppendCoordinates(value.ToPoint2D().X, value.ToPoint2D().Y);
                case VariantDataType.Point3D: return AppendCoordinates(value.ToPoint3D().X, value.ToPoint3D().Y, value.ToPoint3D().Z);
            }
            string digits = ApiCompatibility.FormatWideInteger(value);
            if (digits != null) return AppendTypedValue("number", digits);
            // A type newer than this build. ToString() puts the type's name in front.
            string text = value.ToString();
            return json.AppendString(text.Substring(text.IndexOf(':') + 1));
        }

        private StringBuilder AppendConstant(NamedConstant constant)
        {
            if (ReferenceEquals(constant, null)) return json.AppendString("");
            return json.AppendString(string.IsNullOrEmpty(constant.DisplayName) ? constant.Name : constant.DisplayName);
        }

        private StringBuilder AppendTypedValue(string kind, string data)
        {
            return json.Append("[\"").Append(kind).Append("\",").Append(data).Append(']');
        }

        /// <summary>
        /// Appends <paramref name="number"/> with <paramref name="unit"/>. NaN and infinity become an empty value: JSON lacks
        /// them, and totals must skip them.
        /// </summary>
        private StringBuilder AppendMeasure(string unit, double number)
        {
            if (double.IsNaN(number) || Math.Abs(number) > 1e308) return json.AppendString("");
            return json.Append("[\"").Append(unit).Append("\",").AppendNumber(number).Append(']');
        }

        private StringBuilder AppendCoordinates(params double[] numbers)
        {
            return json.Append("[\"list\",").AppendList(numbers, (builder, number) => AppendMeasure("number", number)).Append(']');
        }
    }
}
