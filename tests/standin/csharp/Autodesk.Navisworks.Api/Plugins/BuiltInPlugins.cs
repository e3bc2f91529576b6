namespace Autodesk.Navisworks.Api.Plugins
{
    public sealed partial class PluginAttribute
    {
        /// <summary>Declares the built-in plug-in <paramref name="name"/>, with the developer id that is reserved for Navisworks.</summary>
        internal PluginAttribute(string name) { Name = name; DeveloperId = "Navisworks"; }
    }
}
