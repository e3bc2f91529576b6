using System.Collections;
using Autodesk.Navisworks.Api;

namespace NwdMcp
{
    /// <summary>A snapshot of a document's temporary overrides, such as TimeLiner's, to restore after highlighting.</summary>
    public sealed class TemporaryOverrideSnapshot
    {
        /// <summary>Traverses all geometry, because the API cannot list temporary overrides.</summary>
        public readonly SlicedLoop CaptureLoop;

        private readonly Document document;
        private readonly AppearanceGroups capturedOverrides = new AppearanceGroups(false);

        public TemporaryOverrideSnapshot(Document document)
        {
            this.document = document;
            CaptureLoop = new SlicedLoop(Capture());
        }

        /// <summary>Applies <paramref name="appearance"/> to <paramref name="items"/> as a temporary override.</summary>
        public void ApplyOverride(ModelItemCollection items, Appearance appearance) { appearance.ApplyOverride(document, items, false); }

        /// <summary>Replaces all temporary overrides with the captured ones.</summary>
        public void Restore()
        {
            document.Models.ResetAllTemporaryMaterials();
            capturedOverrides.Restore(document);
        }

        private IEnumerable Capture()
        {
            foreach (TraversalNode node in TraversalNode.Traverse(document, null))
            {
                ModelGeometry geometry = node.Geometry;
                Appearance appearance = ReferenceEquals(geometry, null)
                    ? Appearance.NoOverride
                    : Appearance.GetActive(geometry).Subtract(Appearance.GetPermanent(geometry));
                if (!appearance.Equals(Appearance.NoOverride)) capturedOverrides.Add(node.Item, appearance);
                yield return null;
            }
            foreach (object step in capturedOverrides.Plan()) yield return step;
        }
    }
}
