"""Evaluates a Navisworks search with the gateway's filter engine, for hosts other than Navisworks."""

import unicodedata

import numpy as np

from nwd_gateway.model.filters.arguments import Filter, Operand, Operator
from nwd_gateway.model.filters.condition import Condition
from nwd_gateway.model.index.column import Column, Dictionary, Mask, Positions, coalesce_columns, sort_unique
from nwd_gateway.model.index.condition_algebra import SEARCH_UNITS, split_alternatives
from nwd_gateway.model.index.index import Index
from nwd_gateway.model.index.model import Items
from nwd_gateway.model.index.values import get_members, get_value_type
from nwd_host.common.errors import NwdError
from nwd_host.contract.bulk_reads import ANY_PROPERTY, PropertyName, Value
from nwd_host.contract.sets import NativeSearch, SearchCondition, SearchName, SearchOption, SearchTest, SearchValue

_OPERATORS: dict[SearchTest, Operator] = {
    "prop": "exists",
    "no_prop": "missing",
    "equals": "equals",
    "not_equals": "not_equals",
    "less_than": "lt",
    "less_equal": "lte",
    "greater_equal": "gte",
    "greater_than": "gt",
    "contains": "contains",
    "wildcard": "wildcard",
}
_NAVISWORKS_ONLY_TESTS = ("same_type", "within_day", "within_week")
_CLASS_COLUMN = "Item::Type"
# The IFC host's column for each language-independent Navisworks property name.
_COLUMNS_BY_INTERNAL_NAME = {
    "LcOaSceneBaseUserName": "Item::Name",
    "LcOaSceneBaseClassUserName": _CLASS_COLUMN,
    "LcOaNodeSourceFile": "Item::Source File",
    "LcOaNodeMaterial": "IFC::Material",
    "LcOaNodeGuid": "Item::GUID",
}
_COLUMNS_BY_DISPLAY_NAMES = {
    ("item", "type"): _CLASS_COLUMN,
    ("element", "ifcclass"): _CLASS_COLUMN,
    ("ifc", "name"): "Item::Name",
    ("element", "ifcguid"): "IFC::GlobalId",
}


def get_unsupported_reason(search: NativeSearch) -> str | None:
    """Return why only Navisworks can evaluate `search`, or None if the gateway can."""
    test = next((condition.test for condition in search.conditions if condition.test in _NAVISWORKS_ONLY_TESTS), None)
    return test and f"only Navisworks can evaluate its test {test}"


def evaluate_native_search(search: NativeSearch, scope: Items) -> Items:
    """Return the matches of `search` in tree order. `scope` contains the roots to search, without their descendants."""
    if reason := get_unsupported_reason(search):
        raise NwdError("UNSUPPORTED", f"This search set cannot be used here: {reason}.", "Save it again with filters.")
    tree = scope.index.tree
    candidates = (
        sort_unique(scope.positions) if search.locations == "selected" else tree.expand_subtrees(scope.positions)
    )
    if search.locations == "below":
        candidates = candidates[~tree.to_mask(tree.select_topmost(scope.positions))[candidates]]
    group_matches = []
    for group in split_alternatives(search):
        positions = candidates
        for condition in group:
            is_match = _evaluate_condition(scope.index, condition, positions)
            positions = positions[~is_match if condition.options & SearchOption.NEGATE else is_match]
        group_matches.append(positions)
    matches = sort_unique(np.concatenate(group_matches)) if group_matches else candidates
    return scope.with_positions(tree.select_topmost(matches) if search.topmost_only else matches)


def _evaluate_condition(index: Index, condition: SearchCondition, positions: Positions) -> Mask:
    if condition.test in ("attrib", "no_attrib"):
        has_category = _has_category(index, condition.category, positions)
        return has_category if condition.test == "attrib" else ~has_category
    operator = _OPERATORS.get(condition.test)
    is_ordered = condition.value.kind in ("integer", "number", "date", *SEARCH_UNITS)
    if operator is None or condition.property is None or (operator in ("lt", "lte", "gte", "gt") and not is_ordered):
        return np.zeros(len(positions), np.bool_)

    column = _read_column(index, condition.category, condition.property, positions)
    operand = _to_operand(condition.value)
    if condition.options & (SearchOption.IGNORE_ACCENTS | SearchOption.IGNORE_WIDTHS):
        dictionary = Dictionary()
        column = Column(column.recode(dictionary, lambda value: _normalize_text(value, condition.options)), dictionary)
        operand = str(_normalize_text(operand, condition.options)) if isinstance(operand, str) else operand
    is_class = _get_mapped_column(condition.category, condition.property) == _CLASS_COLUMN
    # Navisworks spells the class IFCWALL, and IFC IfcWall.
    is_case_sensitive = not (is_class or condition.options & SearchOption.IGNORE_CASE)
    matches = Condition(Filter(operator=operator, value=operand), is_case_sensitive).test_column(column)
    if operator in ("exists", "missing"):
        return matches
    # Unlike a filter, a Navisworks condition never converts between text and numbers.
    excluded_type = "text" if condition.value.kind in ("integer", "number", *SEARCH_UNITS) else "number"
    is_mismatch = column.test_values(
        lambda value: all(get_value_type(member) == excluded_type for member in get_members(value))
    )
    return matches | is_mismatch if operator == "not_equals" else matches & ~is_mismatch


def _get_mapped_column(category: SearchName | None, name: SearchName) -> str | None:
    display_names = ((category.display or category.internal).lower() if category else "", name.display.lower())
    return _COLUMNS_BY_INTERNAL_NAME.get(name.internal) or _COLUMNS_BY_DISPLAY_NAMES.get(display_names)


def _read_column(index: Index, category: SearchName | None, name: SearchName, positions: Positions) -> Column:
    if mapped_column := _get_mapped_column(category, name):
        return index.read_column(mapped_column, positions, must_exist=False)
    tab = category and (category.display or category.internal)
    lookups = [PropertyName(tab or None, text) for text in dict.fromkeys(name) if text] or [PropertyName(tab, "")]
    return coalesce_columns(index.properties.read_columns(lookups, positions))


def _has_category(index: Index, category: SearchName | None, positions: Positions) -> Mask:
    if category is None or category.internal == "LcOaNode":
        return np.ones(len(positions), np.bool_)
    name = PropertyName(category.display or category.internal, ANY_PROPERTY)
    return index.properties.read_columns([name], positions)[0].present


def _to_operand(value: SearchValue) -> Operand:
    return f"{value.data!r} {value.kind}" if value.kind in SEARCH_UNITS else value.data


def _normalize_text(value: Value, options: int) -> Value:
    if not isinstance(value, str):
        return value
    text = unicodedata.normalize("NFKD" if options & SearchOption.IGNORE_WIDTHS else "NFD", value)
    if options & SearchOption.IGNORE_ACCENTS:
        text = "".join(character for character in text if not unicodedata.combining(character))
    return unicodedata.normalize("NFC", text)
