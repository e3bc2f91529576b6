using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Threading;
using System.Windows.Forms;
using System.Xml.Linq;
using Autodesk.Navisworks.Api.Plugins;
using Navisworks = Autodesk.Navisworks.Api.Application;

namespace Standin
{
    /// <summary>Starts as Navisworks does: plug-ins first, then the window, then the file on the command line.</summary>
    internal static partial class Program
    {
        private static readonly string ProgramDirectory = AppDomain.CurrentDomain.BaseDirectory;

        [STAThread]
        private static void Main(string[] arguments)
        {
            Runtime.UiThread = Thread.CurrentThread;
            Runtime.Product = ProgramDirectory.Contains("Simulate") ? "Simulate" : "Manage";
            Application.SetUnhandledExceptionMode(UnhandledExceptionMode.ThrowException);
            List<Assembly> assemblies = Directory.GetFiles(ProgramDirectory, "Autodesk.*.dll").Select(Assembly.LoadFrom).ToList();
            assemblies.Add(typeof(Program).Assembly);
            ExitWithParent();

            Runtime.PluginTypes.AddRange(ListModules().Select(Assembly.LoadFrom).SelectMany(module => module.GetTypes())
                .Where(type => type.IsPublic && type.IsDefined(typeof(PluginAttribute), false)));
            EventWatcherPlugin[] watchers = Runtime.PluginTypes.Where(typeof(EventWatcherPlugin).IsAssignableFrom)
                .Select(type => (EventWatcherPlugin)Activator.CreateInstance(type)).ToArray();
            foreach (EventWatcherPlugin watcher in watchers) watcher.OnLoaded();
            // As behind a splash screen: the real program takes longer to start than Python does.
            while (Environment.GetEnvironmentVariable("STANDIN_SLOW_START") != null && !Navisworks.HasGuiCreatedHandler)
            {
                Application.DoEvents();
                Thread.Sleep(5);
            }

            Form window = Runtime.MainWindow = new Form { Text = Navisworks.Title, Width = 1100, Height = 700 };
            window.Shown += delegate
            {
                Navisworks.CreateGui();
                OnGuiCreated();
                foreach (string file in arguments.Where(File.Exists)) Navisworks.ActiveDocument.TryOpenFile(file);
                ControlChannel.Start(assemblies);
            };
            window.FormClosing += delegate { Navisworks.DestroyGui(); };
            Application.Run(window);
            foreach (EventWatcherPlugin watcher in watchers) watcher.OnUnloading();
        }

        static partial void OnGuiCreated();

        /// <summary>Lists the assemblies that the user's bundles declare for this year and product.</summary>
        private static IEnumerable<string> ListModules()
        {
            string pluginDirectory = Path.Combine(Environment.GetEnvironmentVariable("APPDATA") ?? "", "Autodesk", "ApplicationPlugins");
            string series = "Nw" + (Runtime.Year - 2003), platform = Runtime.Product == "Manage" ? "NAVMAN" : "NAVSIM";
            return from bundle in Directory.Exists(pluginDirectory) ? Directory.GetDirectories(pluginDirectory, "*.bundle") : new string[0]
                   let manifest = Path.Combine(bundle, "PackageContents.xml")
                   where File.Exists(manifest)
                   orderby bundle
                   from components in XDocument.Load(manifest).Root.Elements("Components")
                   let requirements = components.Element("RuntimeRequirements")
                   where (string)requirements.Attribute("OS") == "Win64" && ((string)requirements.Attribute("Platform")).Split('|').Contains(platform)
                   where string.CompareOrdinal((string)requirements.Attribute("SeriesMin"), series) <= 0
                   where string.CompareOrdinal((string)requirements.Attribute("SeriesMax"), series) >= 0
                   from entry in components.Elements("ComponentEntry")
                   where (string)entry.Attribute("AppType") == "ManagedPlugin"
                   select Path.GetFullPath(Path.Combine(bundle, (string)entry.Attribute("ModuleName")));
        }

        /// <summary>Exits when the parent process does, so that a killed test run leaves no orphan.</summary>
        private static void ExitWithParent()
        {
            int parentId;
            if (!int.TryParse(Environment.GetEnvironmentVariable("STANDIN_PARENT"), out parentId)) return;
            new Thread(() =>
            {
                try { while (!Process.GetProcessById(parentId).HasExited) Thread.Sleep(1000); }
                catch (ArgumentException) { }
                Process.GetCurrentProcess().Kill();
            }) { IsBackground = true }.Start();
        }
    }
}
