using System;
using System.Collections.Generic;
using System.Collections.ObjectModel;
using System.Linq;
using System.Reflection;
using Autodesk.Navisworks.Api.ApplicationParts;
using Autodesk.Navisworks.Api.Plugins;
using Standin;

namespace Autodesk.Navisworks.Api.Plugins
{
    public enum CallCanExecute { Always, DocumentNotClear, CurrentSelectionSingle, CurrentSelectionMultiple }

    public sealed class CommandState
    {
        public CommandState() { }
        public CommandState(bool enabled) { IsEnabled = enabled; IsVisible = true; }

        public bool IsChecked { get; set; }
        public bool IsEnabled { get; set; }
        public bool IsVisible { get; set; }
    }

    [AttributeUsage(AttributeTargets.Class)]
    public sealed class RibbonLayoutAttribute : Attribute
    {
        public RibbonLayoutAttribute(string xaml) { Xaml = xaml; }
        public string Xaml { get; private set; }
    }

    [AttributeUsage(AttributeTargets.Class, AllowMultiple = true)]
    public sealed class RibbonTabAttribute : Attribute
    {
        public RibbonTabAttribute(string name) { Name = name; }
        public string Name { get; private set; }
        public string DisplayName { get; set; }
        public bool LoadForCanExecute { get; set; }
    }

    [AttributeUsage(AttributeTargets.Class, AllowMultiple = true)]
    public sealed class CommandAttribute : Attribute
    {
        public CommandAttribute(string name) { Name = name; }
        public string Name { get; private set; }
        public string DisplayName { get; set; }
        public string ToolTip { get; set; }
        public string Icon { get; set; }
        public string LargeIcon { get; set; }
        public bool CanToggle { get; set; }
        public bool LoadForCanExecute { get; set; }
        public CallCanExecute CallCanExecute { get; set; }
    }

    public abstract class CommandHandlerPlugin : Plugin
    {
        protected CommandHandlerPlugin() { }

        public abstract int ExecuteCommand(string name, params string[] parameters);
        public virtual CommandState CanExecuteCommand(string name) { return new CommandState(true); }
        public virtual bool CanExecuteRibbonTab(string name) { return true; }
    }

    public abstract class AddInPlugin : Plugin
    {
        protected AddInPlugin() { }

        public abstract int Execute(params string[] parameters);
        public virtual CommandState CanExecute() { return new CommandState(true); }
    }

    /// <summary>Its plug-in is created when it is first needed.</summary>
    public class PluginRecord
    {
        internal readonly Type Type;
        private Plugin plugin;

        internal PluginRecord(Type type) { Type = type; }

        private PluginAttribute Declaration { get { Runtime.CheckThread(); return Type.GetCustomAttribute<PluginAttribute>(); } }
        internal Plugin Instance { get { Runtime.CheckThread(); return plugin ?? (plugin = (Plugin)Activator.CreateInstance(Type)); } }

        public string Id { get { return Declaration.Name + "." + Declaration.DeveloperId; } }
        public string DisplayName { get { return Declaration.DisplayName; } }
        public string ToolTip { get { return Declaration.ToolTip; } }
        public bool IsEnabled { get { return true; } }
        public bool IsLoaded { get { return plugin != null; } }
    }

    public sealed class AddInPluginRecord : PluginRecord
    {
        internal AddInPluginRecord(Type type) : base(type) { }

        public CommandState CanExecute() { return ((AddInPlugin)Instance).CanExecute(); }
        public int Execute(params string[] parameters) { return ((AddInPlugin)Instance).Execute(parameters); }
    }
}

namespace Autodesk.Navisworks.Api.ApplicationParts
{
    public sealed partial class ApplicationPlugins
    {
        private readonly List<PluginRecord> records = new List<PluginRecord>();

        internal ApplicationPlugins() { }

        public ReadOnlyCollection<PluginRecord> PluginRecords
        {
            get
            {
                Runtime.CheckThread();
                foreach (Type type in Runtime.PluginTypes.Skip(records.Count))
                    records.Add(typeof(AddInPlugin).IsAssignableFrom(type) ? new AddInPluginRecord(type) : new PluginRecord(type));
                return records.AsReadOnly();
            }
        }
    }
}

namespace Autodesk.Navisworks.Api
{
    public sealed partial class Application
    {
        private static readonly ApplicationPlugins plugins = new ApplicationPlugins();

        public static ApplicationPlugins Plugins { get { Runtime.CheckThread(); return plugins; } }
    }
}
