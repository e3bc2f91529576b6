using System;
using System.Globalization;
using System.Linq;
using System.Text;
using System.Text.RegularExpressions;
using Autodesk.Navisworks.Api;

namespace Standin
{
    using Compare = SearchConditionComparison;
    using Option = SearchConditionOptions;

    /// <summary>One condition, as strict as the real one: names in their exact case, values of their exact type.</summary>
    internal sealed class ConditionTest
    {
        public static readonly Predicate<Node> Always = node => true, Never = node => false;

        private readonly Option options;
        private readonly Compare comparison;
        private readonly VariantDataType type;
        private readonly object expected;
        private readonly bool negated;
        private readonly Regex wildcard;
        private readonly NameMatcher category, property;

        public ConditionTest(SearchCondition condition)
        {
            options = condition.Options;
            category = new NameMatcher(condition.CategoryCombinedName, condition.HasOption(Option.IgnoreCategoryName),
                condition.HasOption(Option.IgnoreCategoryDisplayName));
            property = new NameMatcher(condition.PropertyCombinedName, condition.HasOption(Option.IgnorePropertyName),
                condition.HasOption(Option.IgnorePropertyDisplayName));
            comparison = condition.Comparison;
            type = condition.Value == null ? VariantDataType.None : condition.Value.DataType;
            expected = condition.Value == null ? null : ToComparable(condition.Value.RawValue);
            negated = condition.HasOption(Option.NegateCondition) ^ (comparison == Compare.NotHasCategory || comparison == Compare.NotHasProperty);
            if (comparison == Compare.DisplayStringWildcard)
                wildcard = new Regex("^" + Regex.Escape((string)expected).Replace(@"\*", ".*").Replace(@"\?", ".") + @"\z", RegexOptions.Singleline);
        }

        /// <summary>Returns the test for the nodes that have <paramref name="tabs"/>, with the names matched once.</summary>
        public Predicate<Node> Bind(Tab[] tabs)
        {
            if (comparison == Compare.HasCategory || comparison == Compare.NotHasCategory) return tabs.Any(IsCategory) != negated ? Always : Never;
            Property[] properties = tabs.Where(IsCategory).SelectMany(tab => tab.Properties).Where(IsProperty).ToArray();
            if (properties.Length == 0) return negated ? Always : Never;
            // Consecutive nodes often hold the same text object, whose test need not be repeated.
            var lastValues = new object[properties.Length];
            var lastResults = new bool[properties.Length];
            return node =>
            {
                for (int index = 0; index < properties.Length; index++)
                {
                    object value = properties[index].Read(node);
                    if (!ReferenceEquals(value, lastValues[index])) lastResults[index] = TestValue(properties[index], lastValues[index] = value);
                    if (lastResults[index]) return !negated;
                }
                return negated;
            };
        }

        private bool IsCategory(Tab tab) { return category.Matches(tab.Name, tab.DisplayName); }

        private bool IsProperty(Property candidate)
        {
            bool anyType = comparison == Compare.HasProperty || comparison == Compare.NotHasProperty || comparison == Compare.NotEqual;
            return (anyType || candidate.Type == type) && property.Matches(candidate.Name, candidate.DisplayName);
        }

        private bool TestValue(Property candidate, object value)
        {
            bool anyType = comparison == Compare.HasProperty || comparison == Compare.NotHasProperty;
            if (value == null) return false;
            if (anyType || comparison == Compare.SameType || candidate.Type != type) return true;
            value = ToComparable(type == VariantDataType.DisplayString || type == VariantDataType.IdentifierString
                ? value
                : VariantData.FromSceneValue(type, value).RawValue);
            switch (comparison)
            {
                case Compare.Equal: return value.Equals(expected);
                case Compare.NotEqual: return !value.Equals(expected);
                case Compare.DisplayStringContains: return ((string)value).Contains((string)expected);
                case Compare.DisplayStringWildcard: return wildcard.IsMatch((string)value);
                case Compare.DateTimeWithinDay: return Math.Abs(((DateTime)value - (DateTime)expected).TotalDays) <= 1;
                case Compare.DateTimeWithinWeek: return Math.Abs(((DateTime)value - (DateTime)expected).TotalDays) <= 7;
            }
            if (value is string || value is bool) return false;
            int order = ((IComparable)value).CompareTo(expected);
            return comparison == Compare.NumericLessThan ? order < 0
                : comparison == Compare.NumericLessThanOrEqual ? order <= 0
                : comparison == Compare.NumericGreaterThan ? order > 0 : order >= 0;
        }

        private object ToComparable(object value)
        {
            if (value is NamedConstant) return ((NamedConstant)value).DisplayName;
            var text = value as string;
            if (text == null || type != VariantDataType.DisplayString) return value;
            if ((options & Option.IgnoreDisplayStringCharWidths) != 0) text = text.Normalize(NormalizationForm.FormKC);
            if ((options & Option.IgnoreDisplayStringValueAccents) != 0)
                text = string.Concat(text.Normalize(NormalizationForm.FormD)
                    .Where(character => char.GetUnicodeCategory(character) != UnicodeCategory.NonSpacingMark));
            return (options & Option.IgnoreDisplayStringValueCase) != 0 ? text.ToLowerInvariant() : text;
        }

        /// <summary>Copies the names from their handle once, because the handle checks its thread on every access.</summary>
        private sealed class NameMatcher
        {
            private readonly bool anyName, anyDisplayName;
            private readonly string name, displayName;

            public NameMatcher(NamedConstant requested, bool ignoreName, bool ignoreDisplayName)
            {
                anyName = requested == null || ignoreName;
                anyDisplayName = requested == null || ignoreDisplayName;
                name = anyName ? null : requested.Name;
                displayName = anyDisplayName ? null : requested.DisplayName;
            }

            public bool Matches(string actualName, string actualDisplayName)
            {
                return (anyName || name == actualName) && (anyDisplayName || displayName == actualDisplayName);
            }
        }
    }
}
