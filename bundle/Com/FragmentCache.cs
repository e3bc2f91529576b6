#if HAS_COMAPI
using System;
using System.Collections;
using System.Collections.Generic;
using System.Linq;
using Autodesk.Navisworks.Api.Interop.ComApi;

namespace NwdMcp
{
    /// <summary>
    /// Fragments by item. COM lists the fragments of every instance of an item's geometry, so one listing for each of 10,000
    /// hangers would take 100 million steps. Those of the other instances are cached until they are read.
    /// </summary>
    internal sealed class FragmentCache
    {
        private const int MaxCachedInstanceCount = 200000;

        private sealed class Listing
        {
            public IEnumerator Enumerator;
            public readonly Dictionary<string, List<InwOaFragment3>> FragmentsByPath = new Dictionary<string, List<InwOaFragment3>>();
        }

        private readonly string revision;
        private readonly Dictionary<string, List<InwOaFragment3>> cachedFragments = new Dictionary<string, List<InwOaFragment3>>();
        private readonly Dictionary<string, Listing> pendingListings = new Dictionary<string, Listing>();

        private FragmentCache(string revision) { this.revision = revision; }

        /// <summary>Returns the cache for <paramref name="revision"/>, replacing that of any other revision.</summary>
        public static FragmentCache GetOrCreate(string revision)
        {
            var cache = DeferredCollector.ReaderCache as FragmentCache;
            if (cache == null || cache.revision != revision) DeferredCollector.ReaderCache = cache = new FragmentCache(revision);
            return cache;
        }

        /// <summary>Formats <paramref name="path"/> as a cache key.</summary>
        public static string FormatPath(InwOaPath path) { return string.Join(",", ToDoubleArray(path.ArrayData).Select(step => (long)step)); }

        /// <summary>Converts the 1-based <paramref name="comArray"/> to a 0-based array.</summary>
        public static double[] ToDoubleArray(object comArray)
        {
            var array = (Array)comArray;
            var numbers = new double[array.Length];
            Array.Copy(array, array.GetLowerBound(0), numbers, 0, numbers.Length);
            return numbers;
        }

        /// <summary>
        /// Returns the fragments at <paramref name="path"/>, whose cache key is <paramref name="pathKey"/>. Returns null if
        /// <paramref name="slice"/> expires; the next call resumes the listing.
        /// </summary>
        public List<InwOaFragment3> TryGetFragments(InwOaPath path, string pathKey, TimeSlice slice)
        {
            List<InwOaFragment3> fragments;
            if (cachedFragments.TryGetValue(pathKey, out fragments)) return fragments;
            Listing listing;
            if (!pendingListings.TryGetValue(pathKey, out listing))
                pendingListings[pathKey] = listing = new Listing { Enumerator = path.Fragments().GetEnumerator() };
            while (listing.Enumerator.MoveNext())
            {
                var fragment = (InwOaFragment3)listing.Enumerator.Current;
                string ownerPathKey = FormatPath(fragment.path);
                if (!listing.FragmentsByPath.TryGetValue(ownerPathKey, out fragments))
                    listing.FragmentsByPath[ownerPathKey] = fragments = new List<InwOaFragment3>(1);
                fragments.Add(fragment);
                if (slice.IsExpired) return null;
            }
            pendingListings.Remove(pathKey);
            if (cachedFragments.Count > MaxCachedInstanceCount) cachedFragments.Clear();
            foreach (var instance in listing.FragmentsByPath) cachedFragments[instance.Key] = instance.Value;
            return cachedFragments.TryGetValue(pathKey, out fragments) ? fragments : new List<InwOaFragment3>();
        }

        /// <summary>Removes the fragments of <paramref name="pathKey"/> from the cache.</summary>
        public void Evict(string pathKey) { cachedFragments.Remove(pathKey); }
    }
}
#endif
