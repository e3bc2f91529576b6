using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Threading;
using Autodesk.Navisworks.Api;

namespace Standin
{
    /// <summary>Baselines for the benchmarks: what a plain plug-in would do, through the public API and at the same costs.</summary>
    internal static class BenchmarkCommands
    {
        private static volatile bool isMonitoring;
        private static Thread monitorThread;
        private static long maxLatencyTicks;

        private static IEnumerable<ModelItem> EnumerateItems() { return User.Document.Models.RootItemDescendantsAndSelf; }

        [Command("charge_costs")]
        private static void ChargeCosts(bool on = true) { Costs.IsEnabled = on; }

        [Command("walk_count")]
        private static object CountItems() { return MeasureTime(() => EnumerateItems().Count()); }

        /// <summary>Sums cubic meters by the property <paramref name="by"/>, or by the item's class if that is empty.</summary>
        [Command("walk_volumes")]
        private static object SumVolumes(string category, string by, string volume)
        {
            return MeasureTime(() =>
            {
                var sums = new Dictionary<string, double>();
                double scale = Math.Pow(DocumentUnits.UnitsPerMeter, -3), sum;
                foreach (ModelItem item in EnumerateItems())
                {
                    PropertyCategoryCollection tabs = item.PropertyCategories;
                    DataProperty property = tabs.FindPropertyByDisplayName(category, volume);
                    if (property == null) continue;
                    string group = by == "" ? item.ClassDisplayName : ReadText(tabs, category, by) ?? "";
                    sums.TryGetValue(group, out sum);
                    sums[group] = sum + property.Value.ToDoubleVolume() * scale;
                }
                return sums;
            });
        }

        [Command("search_seconds")]
        private static double GetSearchSeconds() { return Costs.SearchTicks / (double)Stopwatch.Frequency; }

        /// <summary>Starts keeping one message queued for the UI thread, as a user's mouse input would.</summary>
        [Command("watch_holds", OffUiThread = true)]
        private static void StartLatencyMonitor()
        {
            maxLatencyTicks = 0;
            isMonitoring = true;
            (monitorThread = new Thread(() =>
            {
                var processed = new AutoResetEvent(false);
                for (; isMonitoring; Thread.Sleep(1))
                {
                    long sent = Stopwatch.GetTimestamp() - Costs.IndivisibleTicks;
                    Runtime.MainWindow.BeginInvoke((Action)(() =>
                    {
                        maxLatencyTicks = Math.Max(maxLatencyTicks, Stopwatch.GetTimestamp() - Costs.IndivisibleTicks - sent);
                        processed.Set();
                    }));
                    processed.WaitOne();
                }
            }) { IsBackground = true }).Start();
        }

        /// <summary>Stops the monitor, and returns the message's maximum latency in seconds, excluding indivisible API calls.</summary>
        [Command("longest_hold", OffUiThread = true)]
        private static double StopLatencyMonitor()
        {
            isMonitoring = false;
            monitorThread.Join();
            return maxLatencyTicks / (double)Stopwatch.Frequency;
        }

        [Command("full_collections", OffUiThread = true)]
        private static int CountFullCollections() { return GC.CollectionCount(GC.MaxGeneration); }

        /// <summary>Returns the working set in bytes, after a garbage collection if <paramref name="collect"/> is set.</summary>
        [Command("memory")]
        private static long GetWorkingSet(bool collect = false)
        {
            if (collect) GC.Collect();
            return Process.GetCurrentProcess().WorkingSet64;
        }

        private static object MeasureTime(Func<object> work)
        {
            Stopwatch watch = Stopwatch.StartNew();
            object answer = work();
            return new { seconds = watch.Elapsed.TotalSeconds, answer };
        }

        private static string ReadText(PropertyCategoryCollection tabs, string category, string property)
        {
            DataProperty match = tabs.FindPropertyByDisplayName(category, property);
            return match == null ? null : match.Value.ToDisplayString();
        }
    }
}
