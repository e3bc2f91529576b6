using System;
using System.Windows.Forms;
using Autodesk.Navisworks.Api.ApplicationParts;
using Standin;

namespace Autodesk.Navisworks.Api
{
    public sealed partial class Application
    {
        private static Document document;
        private static IApplicationGui gui;

        private Application() { }

        public static event EventHandler<EventArgs> ActiveDocumentChanged;
        public static event EventHandler<EventArgs> GuiCreated;
        public static event EventHandler<EventArgs> GuiDestroying;

        /// <summary>Null, like Gui, while plug-ins load.</summary>
        public static Document ActiveDocument { get { Runtime.CheckThread(); return document; } }
        public static Document MainDocument { get { return ActiveDocument; } }
        public static IApplicationGui Gui { get { Runtime.CheckThread(); return gui; } }
        public static ApplicationVersion Version { get { Runtime.CheckThread(); return new ApplicationVersion(); } }
        public static string Title { get { return Version.RuntimeProductName + " " + Runtime.Year; } }
        public static bool IsAutomated { get { return false; } }

        internal static bool HasGuiCreatedHandler { get { return GuiCreated != null; } }

        /// <summary>Creates the GUI before the document, which is the worst case for a plug-in.</summary>
        internal static void CreateGui()
        {
            gui = new ApplicationGui();
            Runtime.Raise(GuiCreated, null);
            document = new Document();
            Runtime.Raise(ActiveDocumentChanged, null);
        }

        internal static void DestroyGui()
        {
            Runtime.Raise(GuiDestroying, null);
            gui = null;
        }
    }
}

namespace Autodesk.Navisworks.Api.ApplicationParts
{
    public partial interface IApplicationGui
    {
        IWin32Window MainWindow { get; }
    }

    internal sealed partial class ApplicationGui : IApplicationGui
    {
        public IWin32Window MainWindow { get { Runtime.CheckThread(); return Runtime.MainWindow; } }
    }

    public sealed partial class ApplicationVersion
    {
        internal ApplicationVersion() { }

        public int ApiMajor { get { return Standin.Runtime.Year - 2003; } }
        public int ApiMinor { get { return 0; } }
        public int RuntimeMajor { get { return ApiMajor; } }
        public int RuntimeMinor { get { return 0; } }
        public int Build { get { return 1; } }
        public string RuntimeLanguage { get { return Localization.Language; } }
        public string RuntimeProductName { get { return "Autodesk Navisworks " + Standin.Runtime.Product; } }
    }
}
