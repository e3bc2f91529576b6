"""The conditions with which the index queries Navisworks' own search."""

from collections.abc import Iterable
from typing import Literal

from nwd_gateway.model.index import revit
from nwd_gateway.model.index.condition_algebra import Alternatives, flatten_alternatives, replace_options
from nwd_host.contract.sets import (
    NativeSearch,
    SearchCondition,
    SearchName,
    SearchOption,
    SearchTest,
    SearchValue,
    ValueKind,
)

_BY_INTERNAL_NAMES = int(SearchOption.IGNORE_CATEGORY_DISPLAY_NAME | SearchOption.IGNORE_PROPERTY_DISPLAY_NAME)
_BY_DISPLAY_NAMES = int(SearchOption.IGNORE_CATEGORY_NAME | SearchOption.IGNORE_PROPERTY_NAME)


def has_tab(internal_name: str) -> SearchCondition:
    """Return the condition that an item has the tab `internal_name`."""
    return SearchCondition(category=SearchName("", internal_name), test="attrib", options=_BY_INTERNAL_NAMES)


def has_property(internal_tab: str | None, internal_name: str) -> SearchCondition:
    """Return the condition that an item has `internal_name` in `internal_tab`, or in any tab if that is None."""
    category = SearchName("", internal_tab) if internal_tab else None
    return SearchCondition(
        category=category, property=SearchName("", internal_name), test="prop", options=_BY_INTERNAL_NAMES
    )


def has_displayed_property(tab: str | None, name: str) -> SearchCondition:
    """Return the condition that an item has the display name `name` in `tab` (any if None), in exact letter case."""
    return SearchCondition(
        category=SearchName(tab) if tab else None, property=SearchName(name), test="prop", options=_BY_DISPLAY_NAMES
    )


def has_value_kind(internal_tab: str, kind: ValueKind) -> SearchCondition:
    """Return the condition that any property in `internal_tab` has a value of `kind`."""
    return SearchCondition(
        category=SearchName("", internal_tab),
        property=SearchName(""),
        test="same_type",
        value=SearchValue(kind=kind),
        options=_BY_INTERNAL_NAMES | int(SearchOption.IGNORE_PROPERTY_NAME),
    )


def compare_text(
    field: SearchCondition, test: SearchTest, text: str, *, ignore_case: bool = False, kind: ValueKind = "text"
) -> SearchCondition:
    """Return the condition that the property of `field` passes `test` against `text`."""
    options = field.options | (SearchOption.IGNORE_CASE if ignore_case else 0)
    return field.model_copy(update={"test": test, "value": SearchValue(kind=kind, data=text), "options": int(options)})


def negate_condition(condition: SearchCondition) -> SearchCondition:
    """Return the opposite of `condition`, which also holds for an item that lacks its property."""
    return replace_options(condition, condition.options ^ SearchOption.NEGATE)


def exclude_internal_classes(class_names: Iterable[str]) -> list[SearchCondition]:
    """Return the conditions that an item's internal class is none of `class_names`, in either type of text."""
    kinds: tuple[ValueKind, ...] = ("text", "identifier")
    return [
        negate_condition(compare_text(_INTERNAL_CLASS, "equals", name, kind=kind))
        for name in class_names
        for kind in kinds
    ]


def build_search(
    alternatives: Alternatives, locations: Literal["all", "selected", "below"], *, topmost_only: bool = True
) -> NativeSearch:
    """Return the search for the items at `locations` of its scope that satisfy any of `alternatives`."""
    return NativeSearch(conditions=flatten_alternatives(alternatives), topmost_only=topmost_only, locations=locations)


ANY_ITEM = has_tab("LcOaNode")
ITEM_NAME = has_property("LcOaNode", "LcOaSceneBaseUserName")
ITEM_CLASS = has_property("LcOaNode", "LcOaSceneBaseClassUserName")
_INTERNAL_CLASS = has_property("LcOaNode", "LcOaSceneBaseClassName")
REVIT_CATEGORY = has_property(revit.ELEMENT_TABS[0], revit.CATEGORY)
