using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Windows.Forms;
using NativeHandle = Autodesk.Navisworks.Api.NativeHandle;

[assembly: InternalsVisibleTo("Roamer")]
[assembly: InternalsVisibleTo("Autodesk.Navisworks.Automation")]
[assembly: InternalsVisibleTo("Autodesk.Navisworks.Clash")]
[assembly: InternalsVisibleTo("Autodesk.Navisworks.ComApi")]
[assembly: InternalsVisibleTo("Autodesk.Navisworks.Interop.ComApi")]
[assembly: InternalsVisibleTo("Autodesk.Navisworks.Takeoff")]
[assembly: InternalsVisibleTo("Autodesk.Navisworks.Timeliner")]

namespace Standin
{
    /// <summary>Process-wide state. Everything that is not Autodesk's API is internal, and in this namespace.</summary>
    internal static partial class Runtime
    {
#if NW2022
        public const int Year = 2022;
#elif NW2023
        public const int Year = 2023;
#elif NW2024
        public const int Year = 2024;
#elif NW2025
        public const int Year = 2025;
#elif NW2026
        public const int Year = 2026;
#else
        public const int Year = 2027;
#endif
        public static string Product = "Manage";
        public static Thread UiThread = Thread.CurrentThread;
        public static Form MainWindow = null;

        /// <summary>Every class with a [Plugin] attribute in the bundles that were loaded.</summary>
        public static readonly List<Type> PluginTypes = new List<Type>();

        public static void CheckThread()
        {
            if (Thread.CurrentThread != UiThread)
                throw new InvalidOperationException("The Navisworks API was called off the UI thread.");
        }

        public static void Raise(EventHandler<EventArgs> handlers, object sender)
        {
            if (handlers != null) handlers(sender, EventArgs.Empty);
        }
    }

    /// <summary>Makes a static method callable from tests. Its parameters are filled by name from JSON.</summary>
    [AttributeUsage(AttributeTargets.Method)]
    internal sealed class CommandAttribute : Attribute
    {
        public readonly string Name;
        public bool OffUiThread { get; set; }
        public CommandAttribute(string name) { Name = name; }
    }

    /// <summary>Published timings of the real API, in microseconds, charged while IsEnabled is set.</summary>
    internal static partial class Costs
    {
        public const double Item = 20;           // one step of a traversal; 8 to 59 were measured
        public const double DisposedItem = 10;   // disposing each wrapper halved a traversal
        public const double Box = 16;            // 100,000 boxes in 1.6 s
        public const double Properties = 100;    // opening an item's properties, or looking one up by name
        public const double Property = 1.5;      // each property visited after that
        public const double SearchedNode = 0.28; // 270,000 nodes in 75 ms
        public const double Path = 131;          // 475 ms more with 3,616 paths built

        public static bool IsEnabled = false;

        public static long SearchTicks;

        private static readonly Stopwatch IndivisibleCallClock = new Stopwatch();

        /// <summary>Total time inside single API calls, such as a search or an override, which no plug-in can split into slices.</summary>
        public static long IndivisibleTicks { get { lock (IndivisibleCallClock) return IndivisibleCallClock.ElapsedTicks; } }

        public static T RunIndivisible<T>(Func<T> call)
        {
            if (IndivisibleCallClock.IsRunning) return call();
            lock (IndivisibleCallClock) IndivisibleCallClock.Start();
            try { return call(); }
            finally { lock (IndivisibleCallClock) IndivisibleCallClock.Stop(); }
        }

        public static void RunIndivisible(Action call) { RunIndivisible(() => { call(); return 0; }); }

        public static long ItemCount, ItemsUntilCallback = -1;
        public static Action ItemCountCallback = null;

        private static readonly NativeHandle[] RecentItems = new NativeHandle[64];

        /// <summary>Charges the cost of a disposed wrapper now, and the remainder if it is undisposed 64 wrappers later.</summary>
        public static void ChargeItem(NativeHandle wrapper)
        {
            ItemCount++;
            if (--ItemsUntilCallback == 0) ItemCountCallback();
            if (!IsEnabled) return;
            NativeHandle oldest = RecentItems[ItemCount % RecentItems.Length];
            RecentItems[ItemCount % RecentItems.Length] = wrapper;
            Charge((object)oldest == null || oldest.IsDisposed ? DisposedItem : Item);
        }

        public static void Charge(double microseconds)
        {
            if (IsEnabled) WaitUntil(Stopwatch.GetTimestamp(), microseconds);
        }

        public static void WaitUntil(long start, double microseconds)
        {
            long end = start + (long)(microseconds * Stopwatch.Frequency / 1e6);
            while (Stopwatch.GetTimestamp() < end) { }
        }
    }
}
