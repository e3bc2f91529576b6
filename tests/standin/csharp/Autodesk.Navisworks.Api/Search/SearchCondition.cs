using System;

namespace Autodesk.Navisworks.Api
{
    using Compare = SearchConditionComparison;
    using Option = SearchConditionOptions;

    [Flags]
    public enum SearchConditionOptions
    {
        None = 0, IgnoreCategoryDisplayName = 1, IgnoreCategoryName = 2, IgnorePropertyDisplayName = 4, IgnoreDisplayNames = 5,
        IgnorePropertyName = 8, IgnoreNames = 10, IgnoreDisplayStringValueCase = 16, NegateCondition = 32, StartGroup = 64,
        IgnoreDisplayStringValueAccents = 128, IgnoreDisplayStringCharWidths = 256,
    }

    public enum SearchConditionComparison
    {
        None, HasCategory, NotHasCategory, HasProperty, NotHasProperty, SameType, Equal, NotEqual, NumericLessThan,
        NumericLessThanOrEqual, NumericGreaterThanOrEqual, NumericGreaterThan, DisplayStringContains, DisplayStringWildcard,
        DateTimeWithinDay, DateTimeWithinWeek,
    }

    /// <summary>Immutable: each modifier returns a new condition.</summary>
    [Serializable]
    public partial class SearchCondition : NativeHandle
    {
        private readonly NamedConstant category, property;
        private readonly Option options;
        private readonly Compare comparison;
        private readonly VariantData value;

        public SearchCondition(
            NamedConstant categoryCombinedName, NamedConstant propertyCombinedName, Option options, Compare comparison, VariantData value)
        {
            category = categoryCombinedName;
            property = propertyCombinedName;
            this.options = options;
            this.comparison = comparison;
            this.value = value;
        }

        public NamedConstant CategoryCombinedName { get { return CheckAndGet(category); } }
        public NamedConstant PropertyCombinedName { get { return CheckAndGet(property); } }
        public Option Options { get { return CheckAndGet(options); } }
        public Compare Comparison { get { return CheckAndGet(comparison); } }
        public VariantData Value { get { return CheckAndGet(value); } }

        public static SearchCondition HasCategoryByName(string name)
        {
            return new SearchCondition(new NamedConstant(name), null, Option.IgnoreDisplayNames, Compare.HasCategory, new VariantData());
        }

        public static SearchCondition HasCategoryByDisplayName(string displayName)
        {
            return new SearchCondition(new NamedConstant("", displayName), null, Option.IgnoreNames, Compare.HasCategory, new VariantData());
        }

        public static SearchCondition HasPropertyByCombinedName(NamedConstant categoryCombinedName, NamedConstant propertyCombinedName)
        {
            return new SearchCondition(categoryCombinedName, propertyCombinedName, Option.None, Compare.HasProperty, new VariantData());
        }

        public static SearchCondition HasPropertyByName(string categoryName, string propertyName)
        {
            return HasPropertyByCombinedName(new NamedConstant(categoryName), new NamedConstant(propertyName)).WithOption(Option.IgnoreDisplayNames);
        }

        public static SearchCondition HasPropertyByDisplayName(string categoryDisplayName, string propertyDisplayName)
        {
            return HasPropertyByCombinedName(new NamedConstant("", categoryDisplayName), new NamedConstant("", propertyDisplayName))
                .WithOption(Option.IgnoreNames);
        }

        public SearchCondition CompareWith(Compare comparison, VariantData value)
        {
            return new SearchCondition(category, property, Options, comparison, value);
        }
        public SearchCondition EqualValue(VariantData value) { return CompareWith(Compare.Equal, value); }
        public SearchCondition SameType(VariantDataType type) { return CompareWith(Compare.SameType, new VariantData(type, null)); }
        public SearchCondition DisplayStringContains(string value)
        {
            return CompareWith(Compare.DisplayStringContains, VariantData.FromDisplayString(value));
        }
        public SearchCondition DisplayStringWildcard(string value)
        {
            return CompareWith(Compare.DisplayStringWildcard, VariantData.FromDisplayString(value));
        }
        public SearchCondition IgnoreStringValueCase() { return WithOption(Option.IgnoreDisplayStringValueCase); }
        public SearchCondition IgnoreStringValueAccents() { return WithOption(Option.IgnoreDisplayStringValueAccents); }
        public SearchCondition IgnoreStringValueCharWidths() { return WithOption(Option.IgnoreDisplayStringCharWidths); }
        public SearchCondition StartGroup() { return WithOption(Option.StartGroup); }
        public SearchCondition Negate() { return new SearchCondition(category, property, Options ^ Option.NegateCondition, comparison, value); }

        internal bool HasOption(Option option) { return (options & option) != 0; }
        private SearchCondition WithOption(Option option) { return new SearchCondition(category, property, Options | option, comparison, value); }
    }
}
