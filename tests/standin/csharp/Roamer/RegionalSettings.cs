using System.Globalization;
using System.Threading;

namespace Standin
{
    internal static class RegionalSettings
    {
        /// <summary>Decimal commas, other calendars and Turkish letter case; empty for the invariant culture.</summary>
        [Command("set_culture")]
        private static void SetCulture(string name) { Thread.CurrentThread.CurrentCulture = new CultureInfo(name); }
    }
}
