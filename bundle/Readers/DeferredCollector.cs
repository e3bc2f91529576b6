using System;
using System.Threading;

namespace NwdMcp
{
    /// <summary>
    /// Runs a background garbage collection once the agent is idle. Until they are collected, the wrappers from a long read slow
    /// down every later call, including the user's.
    /// </summary>
    internal static class DeferredCollector
    {
        private const int IdleDelayMs = 3000;
        private static readonly Timer IdleTimer = new Timer(Collect);
        private static volatile bool isCollectionRequested;

        /// <summary>State that a reader caches between slices. It is released when the idle timer fires.</summary>
        public static volatile object ReaderCache;

        /// <summary>Requests a full collection for the next idle period.</summary>
        public static void RequestCollection() { isCollectionRequested = true; }

        /// <summary>Restarts the idle timer, if there is anything to collect or release.</summary>
        public static void RestartIdleTimer()
        {
            if (isCollectionRequested || ReaderCache != null) IdleTimer.Change(IdleDelayMs, Timeout.Infinite);
        }

        private static void Collect(object unused)
        {
            ReaderCache = null;
            if (!isCollectionRequested) return;
            isCollectionRequested = false;
            GC.Collect(GC.MaxGeneration, GCCollectionMode.Forced, false);
        }
    }
}
