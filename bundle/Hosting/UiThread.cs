using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Threading;
using System.Windows.Forms;

namespace NwdMcp
{
    /// <summary>Dispatches Python's work to the UI thread. Application.Idle is not raised while Navisworks receives no messages.</summary>
    public static class UiThread
    {
        /// <summary>The value must not change: copies of every version use it to detect each other.</summary>
        private const string InstanceMarker = "NwdMcp.Bridge";
        private const double MaxBusyMs = 15, MinIdleMs = 0.5;
        private static readonly Stopwatch Clock = Stopwatch.StartNew();
        private static readonly Queue<Action> PendingActions = new Queue<Action>();
        private static Control control;
        private static bool isPaused;
        private static double busySinceMs, lastEndMs;
        private static volatile bool isClosed;

        /// <summary>Raised once, on the UI thread, while the GUI still exists.</summary>
        public static event Action Closing;

        /// <summary>Queues <paramref name="action"/> for the UI thread. It is dropped once Navisworks has begun to close.</summary>
        public static void Post(Action action) { PostMessage(() => { PendingActions.Enqueue(action); RunPendingActions(); }); }

        private static void PostMessage(Action handler)
        {
            if (isClosed) return;
            try
            {
                control.BeginInvoke(handler);
            }
            catch (InvalidOperationException)
            {
                // The window was destroyed between the check and the call.
            }
        }

        /// <summary>
        /// Creates the dispatcher's window. Returns false for a second copy of the bundle, such as one under ProgramData.
        /// </summary>
        internal static bool Open()
        {
            if (AppDomain.CurrentDomain.GetData(InstanceMarker) != null) return false;
            AppDomain.CurrentDomain.SetData(InstanceMarker, true);
            control = new Control();
            return control.Handle != IntPtr.Zero;
        }

        internal static void Close()
        {
            if (isClosed) return;
            isClosed = true;
            Action closing = Interlocked.Exchange(ref Closing, null);
            if (closing != null) RunGuarded(closing);
        }

        /// <summary>
        /// Runs the queue, with pauses. Windows processes posted messages before mouse, keyboard and paint messages, so
        /// consecutive slices without a pause would freeze the window.
        /// </summary>
        private static void RunPendingActions()
        {
            while (PendingActions.Count > 0 && !isClosed && !isPaused)
            {
                double nowMs = Clock.Elapsed.TotalMilliseconds;
                if (nowMs - lastEndMs > MinIdleMs) busySinceMs = nowMs;
                if (nowMs - busySinceMs > MaxBusyMs)
                {
                    isPaused = true;
                    ThreadPool.QueueUserWorkItem(ResumeAfterPause);
                    return;
                }
                RunGuarded(PendingActions.Dequeue());
                DeferredCollector.RestartIdleTimer();
                lastEndMs = Clock.Elapsed.TotalMilliseconds;
            }
        }

        /// <summary>Runs on a pool thread. A WinForms timer would idle for 10 ms or more, whatever its interval.</summary>
        private static void ResumeAfterPause(object unused)
        {
            Thread.Sleep(1);
            PostMessage(() => { isPaused = false; RunPendingActions(); });
        }

        /// <summary>
        /// Runs <paramref name="action"/> and logs any exception, which would terminate Navisworks if it reached the message
        /// loop.
        /// </summary>
        private static void RunGuarded(Action action)
        {
            try
            {
                action();
            }
            catch (Exception error)
            {
                Trace.WriteLine("nwd-mcp: " + error);
            }
        }
    }
}
