using System.Collections;

namespace NwdMcp
{
    /// <summary>A long loop, written as an iterator that yields after each item, and run a slice at a time.</summary>
    public sealed class SlicedLoop
    {
        private readonly IEnumerator steps;

        internal SlicedLoop(IEnumerable steps) { this.steps = steps.GetEnumerator(); }

        /// <summary>Runs one time slice, and returns whether the loop has finished.</summary>
        public bool Advance()
        {
            var slice = new TimeSlice();
            while (steps.MoveNext())
                if (slice.IsExpired) return false;
            return true;
        }
    }
}
