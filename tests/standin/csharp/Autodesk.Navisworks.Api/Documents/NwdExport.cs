using System.IO;

namespace Autodesk.Navisworks.Api
{
    public partial class PublishProperties : NativeHandle
    {
        public PublishProperties() { }

        public bool AllowResave { get; set; }
        public bool DisplayOnOpen { get; set; }
    }

#if NW2026_OR_LATER
    public partial class NwdExportOptions : NativeHandle
    {
        public NwdExportOptions() { }

        public bool ExcludeHiddenItems { get; set; }
    }
#endif

    /// <summary>Unlike SaveFile, these leave the open document unchanged.</summary>
    public partial class Document
    {
#if NW2026_OR_LATER
        public void ExportToNwd(string fileName, NwdExportOptions options) { WriteNwd(fileName, options); }
#else
        public void PublishFile(string fileName, PublishProperties properties) { WriteNwd(fileName, properties); }
#endif

        private void WriteNwd(string path, NativeHandle settings)
        {
            settings.Check();
            if (Path.GetExtension(path).ToLowerInvariant() != ".nwd") throw new DocumentFileException("Only NWD files can be published.");
            Write(path);
        }
    }
}
