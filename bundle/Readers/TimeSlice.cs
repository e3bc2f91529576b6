using System.Diagnostics;

namespace NwdMcp
{
    /// <summary>
    /// The 20 ms for which one bulk read may block the UI thread. The remainder of the 50 ms budget is for the reply and the GC.
    /// </summary>
    public sealed class TimeSlice
    {
        private readonly long deadline = Stopwatch.GetTimestamp() + Stopwatch.Frequency * 20 / 1000;

        public bool IsExpired
        {
            get
            {
                if (Stopwatch.GetTimestamp() <= deadline) return false;
                DeferredCollector.RequestCollection();
                return true;
            }
        }
    }
}
