using System;

namespace Autodesk.Navisworks.Api.Plugins
{
    [AttributeUsage(AttributeTargets.Class)]
    public sealed partial class PluginAttribute : Attribute
    {
        public PluginAttribute(string name, string developerId)
        {
            Guid guid;
            if (developerId.Length != 4 && !Guid.TryParse(developerId, out guid))
                throw new ArgumentException("A developer id is four characters or a GUID.");
            Name = name;
            DeveloperId = developerId;
        }

        public string Name { get; private set; }
        public string DeveloperId { get; private set; }
        public string DisplayName { get; set; }
        public string ToolTip { get; set; }
    }

    public abstract partial class Plugin
    {
        protected Plugin() { }

        internal PluginAttribute Declaration
        {
            get { return (PluginAttribute)Attribute.GetCustomAttribute(GetType(), typeof(PluginAttribute)); }
        }

        public string Name { get { return Declaration.Name; } }
        public string DeveloperId { get { return Declaration.DeveloperId; } }
        public string Id { get { return Name + "." + DeveloperId; } }
    }

    public abstract partial class EventWatcherPlugin : Plugin
    {
        protected EventWatcherPlugin() { }

        public abstract void OnLoaded();
        public abstract void OnUnloading();
    }
}
