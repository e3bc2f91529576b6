"""Conversion between the contract's searches, in meters, and Navisworks' `Search`, in document units."""

import math
from typing import Any, get_args

from Autodesk.Navisworks.Api import (
    ModelItemCollection,
    NamedConstant,
    Search,
    SearchConditionComparison,
    SearchConditionOptions,
    SearchLocations,
    VariantData,
)
from Autodesk.Navisworks.Api import SearchCondition as NativeCondition
from System import DateTime, DateTimeKind
from System.Globalization import CultureInfo

from nwd_host.contract.sets import NativeSearch, SearchCondition, SearchName, SearchTest, SearchValue, ValueKind
from nwd_host.server.sliced_work import Sliced

_TESTS: tuple[SearchTest, ...] = get_args(SearchTest)
_LOCATIONS = {"all": "DescendantsAndSelf", "selected": "Self", "below": "Descendants"}
# Each type X has VariantData.FromX and ToX, and the latter throws on any other type.
_TYPES: dict[ValueKind, str] = {
    "text": "DisplayString",
    "identifier": "IdentifierString",
    "constant": "NamedConstant",
    "boolean": "Boolean",
    "date": "DateTime",
    "integer": "Int32",
    "int64": "Int64",
    "nat32": "Nat32",
    "nat64": "Nat64",
    "number": "Double",
    "m": "DoubleLength",
    "m2": "DoubleArea",
    "m3": "DoubleVolume",
    "deg": "DoubleAngle",
}
_KINDS = {name: kind for kind, name in _TYPES.items()}


def build_search(search: NativeSearch, meters_per_unit: float) -> Any:
    """Return `search` as a native `Search` with an empty scope, converting its lengths by `meters_per_unit`."""
    native_search = Search()
    native_search.PruneBelowMatch = search.topmost_only
    native_search.Locations = getattr(SearchLocations, _LOCATIONS[search.locations])
    for condition in search.conditions:
        names = (
            name and NamedConstant(name.internal, name.display) for name in (condition.category, condition.property)
        )
        # The second argument lets pythonnet take a combination of flags that has no name.
        options = SearchConditionOptions(condition.options, True)
        comparison = SearchConditionComparison(_TESTS.index(condition.test))
        native_search.SearchConditions.Add(
            NativeCondition(*names, options, comparison, _to_variant(condition.value, meters_per_unit))
        )
    return native_search


def find_all(document: Any, search: Any, scope: Any) -> Sliced[Any]:
    """Return the matches of `search` in the `ModelItemCollection` `scope`, or everywhere if that is None.

    A scoped search without pruning can take a thousand times as long, so it is repeated below its matches instead.
    """
    if scope is None:
        search.Selection.SelectAll()
        matches = search.FindAll(document, False)
        yield
        return matches
    if not search.PruneBelowMatch:
        pruned = Search(search)
        pruned.PruneBelowMatch = True
        return (yield from add_nested_matches(document, pruned, (yield from find_all(document, pruned, scope))))
    search.Selection.CopyFrom(scope)
    yield
    matches = search.FindAll(document, False)
    yield
    return matches


def add_nested_matches(document: Any, search: Any, topmost: Any) -> Sliced[Any]:
    """Return the `topmost` matches of the pruning `search` together with its matches below them, in no order."""
    search.Locations = SearchLocations.Descendants
    matches, generation = ModelItemCollection(topmost), topmost
    while generation.Count:
        generation = yield from find_all(document, search, generation)
        matches.AddRange(generation)
    return matches


def describe_search(search: Any, meters_per_unit: float) -> NativeSearch:
    """Return the native `search` in the contract's form, converting its lengths by `meters_per_unit`."""
    conditions = [
        SearchCondition(
            category=_to_name(condition.CategoryCombinedName),
            property=_to_name(condition.PropertyCombinedName),
            test=_TESTS[int(condition.Comparison)],
            value=to_search_value(condition.Value, meters_per_unit),
            options=int(condition.Options),
        )
        for condition in search.SearchConditions
    ]
    locations = next((name for name, native_name in _LOCATIONS.items() if native_name == str(search.Locations)), "all")
    return NativeSearch(conditions=conditions, topmost_only=search.PruneBelowMatch, locations=locations)


def to_search_value(variant: Any, meters_per_unit: float) -> SearchValue:
    """Return the `VariantData` `variant` as a `SearchValue`, converting lengths by `meters_per_unit`."""
    if variant is None or variant.IsNone:
        return SearchValue()
    if (kind := _KINDS.get(str(variant.DataType))) is None:
        return SearchValue(kind="other", data=variant.ToString())
    data = getattr(variant, f"To{_TYPES[kind]}")()
    if kind == "constant":
        return SearchValue(kind=kind, data=data.DisplayName or "", internal=data.Name or "")
    if kind == "date":
        return SearchValue(kind=kind, data=data.ToString("s", CultureInfo.InvariantCulture))
    return SearchValue(
        kind=kind, data=data * _get_unit_scale(kind, meters_per_unit) if isinstance(data, float) else data
    )


def _to_variant(value: SearchValue, meters_per_unit: float) -> Any:
    data: object = value.data
    if value.kind == "constant":
        data = NamedConstant(value.internal, str(value.data))
    elif value.kind == "date":
        data = DateTime.SpecifyKind(DateTime.Parse(str(value.data), CultureInfo.InvariantCulture), DateTimeKind.Utc)
    elif _TYPES[value.kind].startswith("Double"):
        data = float(value.data) / _get_unit_scale(value.kind, meters_per_unit)
    return getattr(VariantData, f"From{_TYPES[value.kind]}")(data)


def _get_unit_scale(kind: ValueKind, meters_per_unit: float) -> float:
    return {"m": meters_per_unit, "m2": meters_per_unit**2, "m3": meters_per_unit**3, "deg": math.degrees(1)}.get(
        kind, 1
    )


def _to_name(constant: Any) -> SearchName | None:
    return None if constant is None else SearchName(constant.DisplayName or "", constant.Name or "")
