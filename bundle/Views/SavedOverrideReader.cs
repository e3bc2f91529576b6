using System.Collections;
using System.Collections.Generic;
using System.Text;
using Autodesk.Navisworks.Api;

namespace NwdMcp
{
    /// <summary>Reads a viewpoint's overrides, as the JSON of a list of nwd_host.contract.visibility.AppearanceOverride.</summary>
    public sealed class SavedOverrideReader
    {
        public readonly SlicedLoop ReadLoop;
        private readonly Dictionary<Appearance, List<string>> keysByAppearance = new Dictionary<Appearance, List<string>>();

        public SavedOverrideReader(Document document, SavedViewpoint viewpoint)
        {
            ReadLoop = new SlicedLoop(Read(new ItemKeys(document), viewpoint));
        }

        /// <summary>Returns the overrides as JSON, after ReadLoop has finished.</summary>
        public string ToJson()
        {
            return new StringBuilder().AppendList(keysByAppearance, (json, entry) =>
            {
                int rgb = entry.Key.Rgb;
                json.Append("{\"keys\":").AppendList(entry.Value, Json.AppendString);
                if (rgb != Appearance.None) json.Append(",\"colour\":").AppendIntegers(new[] { rgb >> 16, rgb >> 8 & 255, rgb & 255 });
                if (entry.Key.Transparency != Appearance.None) json.Append(",\"transparency\":").AppendNumber(entry.Key.Transparency / 1000.0);
                return json.Append('}');
            }).ToString();
        }

        private IEnumerable Read(ItemKeys itemKeys, SavedViewpoint viewpoint)
        {
            foreach (MaterialOverride materialOverride in viewpoint.GetAppearanceOverrides().MaterialOverrides)
            {
                if (ReferenceEquals(materialOverride.Item, null)) continue;
                var appearance = new Appearance(materialOverride.Color, materialOverride.Transparency);
                if (!keysByAppearance.ContainsKey(appearance)) keysByAppearance[appearance] = new List<string>();
                keysByAppearance[appearance].Add(itemKeys.GetKey(materialOverride.Item));
                yield return null;
            }
        }
    }
}
