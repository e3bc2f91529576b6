using System;
using System.Globalization;
using Autodesk.Navisworks.Api;

namespace NwdMcp
{
    /// <summary>Everything in the bundle that differs between the years of Navisworks.</summary>
    public static partial class ApiCompatibility
    {
        public static int Year
        {
            get
            {
#if NW2027
                return 2027;
#elif NW2026
                return 2026;
#elif NW2025
                return 2025;
#elif NW2024
                return 2024;
#elif NW2023
                return 2023;
#else
                return 2022;
#endif
            }
        }

        /// <summary>
        /// Calls a constructor that is not known to exist in every year. If it is missing, one tool fails instead of the build.
        /// </summary>
        internal static T CreateInstance<T>(params object[] arguments) { return (T)Activator.CreateInstance(typeof(T), arguments); }

        /// <summary>
        /// Writes <paramref name="document"/> to the NWD file <paramref name="path"/>. Unlike SaveFile, neither call makes that
        /// file the open document.
        /// </summary>
        public static void WriteNwd(Document document, string path)
        {
#if NW2026_OR_LATER
            using (var options = CreateInstance<NwdExportOptions>())
            {
                if (options.ExcludeHiddenItems) typeof(NwdExportOptions).GetProperty("ExcludeHiddenItems").SetValue(options, false, null);
                document.ExportToNwd(path, options);
            }
#else
            using (var properties = new PublishProperties { AllowResave = true, DisplayOnOpen = false }) document.PublishFile(path, properties);
#endif
        }

        /// <summary>Removes the model at <paramref name="modelIndex"/> from <paramref name="document"/>.</summary>
        public static void RemoveModel(Document document, int modelIndex)
        {
#if NW2023_OR_LATER
            document.RemoveFile(modelIndex);
#else
            document.CurrentSelection.CopyFrom(new ModelItemCollection { document.Models[modelIndex].RootItem });
            Autodesk.Navisworks.Api.ComApi.ComApiBridge.State.DeleteSelectedFiles();
#endif
        }

        /// <summary>Formats <paramref name="value"/> if its type is Int64, Nat64 or Nat32; otherwise returns null.</summary>
        internal static string FormatWideInteger(VariantData value)
        {
#if NW2026_OR_LATER
            if (value.IsInt64) return value.ToInt64().ToString(CultureInfo.InvariantCulture);
            if (value.IsNat64) return value.ToNat64().ToString(CultureInfo.InvariantCulture);
            if (value.IsNat32) return value.ToNat32().ToString(CultureInfo.InvariantCulture);
#endif
            return null;
        }
    }
}
