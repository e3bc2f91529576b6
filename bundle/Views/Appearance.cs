using System;
using System.Collections.Generic;
using Autodesk.Navisworks.Api;

namespace NwdMcp
{
    /// <summary>A color as 0xRRGGBB and a transparency in thousandths. Either is None where it is not overridden.</summary>
    public struct Appearance : IEquatable<Appearance>
    {
        public const int None = -1;
        internal static readonly Appearance NoOverride = new Appearance(None, None);
        public readonly int Rgb, Transparency;

        public Appearance(int rgb, int transparency) { Rgb = rgb; Transparency = transparency; }

        internal Appearance(Color color, double? transparency)
        {
            Rgb = ReferenceEquals(color, null) ? None : ToByte(color.R) << 16 | ToByte(color.G) << 8 | ToByte(color.B);
            Transparency = transparency.HasValue ? (int)Math.Round(transparency.Value * 1000) : None;
        }

        internal static Appearance GetOriginal(ModelGeometry geometry)
        {
            return new Appearance(geometry.OriginalColor, geometry.OriginalTransparency);
        }
        internal static Appearance GetPermanent(ModelGeometry geometry)
        {
            return new Appearance(geometry.PermanentColor, geometry.PermanentTransparency);
        }
        internal static Appearance GetActive(ModelGeometry geometry) { return new Appearance(geometry.ActiveColor, geometry.ActiveTransparency); }

        /// <summary>
        /// Returns the channels that differ from <paramref name="underlying"/>. The API exposes only the resulting appearance,
        /// not the override.
        /// </summary>
        internal Appearance Subtract(Appearance underlying)
        {
            return new Appearance(Rgb == underlying.Rgb ? None : Rgb, Transparency == underlying.Transparency ? None : Transparency);
        }

        /// <summary>Returns this appearance with its None channels taken from <paramref name="underlying"/>.</summary>
        internal Appearance Overlay(Appearance underlying)
        {
            return new Appearance(Rgb == None ? underlying.Rgb : Rgb, Transparency == None ? underlying.Transparency : Transparency);
        }

        /// <summary>Applies the channels that are not None to <paramref name="items"/>, as permanent or temporary overrides.</summary>
        internal void ApplyOverride(Document document, IEnumerable<ModelItem> items, bool isPermanent)
        {
            if (Rgb != None)
            {
                Color color = Color.FromByteRGB((byte)(Rgb >> 16), (byte)(Rgb >> 8), (byte)Rgb);
                if (isPermanent) document.Models.OverridePermanentColor(items, color);
                else document.Models.OverrideTemporaryColor(items, color);
            }
            if (Transparency == None) return;
            if (isPermanent) document.Models.OverridePermanentTransparency(items, Transparency / 1000.0);
            else document.Models.OverrideTemporaryTransparency(items, Transparency / 1000.0);
        }

        public bool Equals(Appearance other) { return Rgb == other.Rgb && Transparency == other.Transparency; }
        public override bool Equals(object other) { return other is Appearance && Equals((Appearance)other); }
        public override int GetHashCode() { return Rgb * 1009 ^ Transparency; }

        private static int ToByte(double fraction) { return (int)Math.Round(Math.Max(0, Math.Min(1, fraction)) * 255); }
    }
}
