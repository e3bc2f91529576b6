using System.Collections;
using System.Collections.Generic;
using Autodesk.Navisworks.Api;

namespace NwdMcp
{
    /// <summary>Compares two collections by their items, which costs far less than building their keys.</summary>
    public sealed class CollectionDifference
    {
        public readonly ModelItemCollection OnlyInFirst = new ModelItemCollection(), OnlyInSecond = new ModelItemCollection();
        public readonly SlicedLoop CompareLoop;

        public CollectionDifference(ModelItemCollection first, ModelItemCollection second) { CompareLoop = new SlicedLoop(Compare(first, second)); }

        private IEnumerable Compare(ModelItemCollection first, ModelItemCollection second)
        {
            HashSet<ModelItem> unmatched = new HashSet<ModelItem>(), visited = new HashSet<ModelItem>();
            foreach (ModelItem item in second) yield return unmatched.Add(item);
            foreach (ModelItem item in first)
            {
                if (visited.Add(item) && !unmatched.Remove(item)) OnlyInFirst.Add(item);
                yield return null;
            }
            foreach (ModelItem item in unmatched)
            {
                OnlyInSecond.Add(item);
                yield return null;
            }
        }
    }
}
