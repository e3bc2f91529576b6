using System;
using System.Reflection;
using Autodesk.Navisworks.Api.DocumentParts;

namespace Autodesk.Navisworks.Api.DocumentParts
{
    public interface IDocumentTimeliner { }

    public interface IDocumentTakeoff { }
}

namespace Autodesk.Navisworks.Api
{
    /// <summary>These are typed as empty interfaces, so pythonnet shows none of their members.</summary>
    public partial class Document
    {
        public IDocumentTimeliner Timeliner { get { return (IDocumentTimeliner)GetInstance("Timeliner"); } }
        public IDocumentTakeoff Takeoff { get { return (IDocumentTakeoff)GetInstance("Takeoff"); } }

        private object GetInstance(string part)
        {
            Type facadeType = Assembly.Load("Autodesk.Navisworks." + part).GetType("Autodesk.Navisworks.Api." + part + ".Document" + part);
            return facadeType.GetMethod(part + "Instance").Invoke(null, new object[] { this });
        }
    }
}
