"""Translates filters to a Navisworks search with the same matches.

Each translation is verified: the search is run, and must match exactly the items that the filters match.
"""

import math
from datetime import datetime, timedelta

import numpy as np

from nwd_gateway.features.sets.evaluator import SetEvaluator, parse_filters
from nwd_gateway.features.sets.fields import SearchField, SearchFieldResolver
from nwd_gateway.model.filters.condition import Condition
from nwd_gateway.model.filters.engine import build_condition_groups
from nwd_gateway.model.index.column_names import parse_column
from nwd_gateway.model.index.condition_algebra import (
    SEARCH_UNITS,
    Alternatives,
    InexpressibleSearchError,
    combine_with_and,
    combine_with_or,
    flatten_alternatives,
    negate_alternatives,
)
from nwd_gateway.model.index.ifc_names import is_ifc_class
from nwd_gateway.model.index.model import Items
from nwd_gateway.model.index.revit import get_legacy_unit, parse_reference
from nwd_gateway.model.index.values import round_conversion_error, to_text
from nwd_host.contract.bulk_reads import NodeFlag, TypedValue
from nwd_host.contract.sets import (
    INTEGER_RANGES,
    FilterSearch,
    NativeSearch,
    SearchCondition,
    SearchOption,
    SearchTest,
    SearchValue,
    SetContent,
    ValueKind,
)
from nwd_host.contract.units import Quantity

_PATTERNS = {"starts_with": "{}*", "ends_with": "*{}", "wildcard": "{}"}
_EQUALITY_OPERATORS = ("equals", "in")
_ORDER_OPERATORS = ("gt", "gte", "lt", "lte")
_KIND_NAMES = {
    "text": "text",
    "boolean": "booleans",
    "date": "dates",
    **dict.fromkeys(("constant", "identifier"), "named values (only equals and in apply to them)"),
}
_RELATIVE_TOLERANCE = 1e-7  # the filter engine's tolerance for unit conversion error
_ALWAYS_PRESENT_COLUMNS = ("name", "class", "type")


class SearchTranslator:
    """Translates the searches of one tool call, reusing the fields that it has resolved."""

    def __init__(self, evaluator: SetEvaluator) -> None:
        self._evaluator = evaluator
        self._resolver = SearchFieldResolver(evaluator.model)

    def translate(self, search: FilterSearch, content: SetContent, expected: Items) -> NativeSearch:
        """Return the native form of `search` in the scope of `content`.

        Raise InexpressibleSearchError if there is none, or if its matches differ from `expected`.
        """
        filters = parse_filters(search)
        # Case folding changes characters such as ß, so the operands come from a second, case-sensitive parse.
        group_pairs = zip(
            *(build_condition_groups(filters, search.match, is_case_sensitive) for is_case_sensitive in (False, True)),
            strict=True,
        )
        groups = combine_with_or(
            combine_with_and(map(self._translate_condition, folded, verbatim, strict=True))
            for folded, verbatim in group_pairs
        )
        if not filters or [] in groups:
            groups = [[self._resolver.resolve_column("Item::Type")[0].build_condition("prop")]]
        native = NativeSearch(conditions=flatten_alternatives(groups), topmost_only=search.topmost_only)

        actual = expected.index.tree.get_positions(self._evaluator.run_native_search(native, content))
        missed, extra = np.setdiff1d(expected.positions, actual), np.setdiff1d(actual, expected.positions)
        if len(missed) or len(extra):
            example = expected.with_positions((missed if len(missed) else extra)[:1])
            raise InexpressibleSearchError(
                f"Navisworks' search would miss {len(missed)} of the {expected.total} items and add {len(extra)}, "
                f"such as {to_text(example.read_column('name').to_list()[0] or '')!r} ({example.get_ids()[0]})"
            )
        return native

    def _translate_condition(self, condition: Condition, verbatim: Condition) -> Alternatives:
        fields = self._resolver.resolve_column(condition.column)
        if not fields:
            raise InexpressibleSearchError(
                f"no item has {condition.column}, so its name and type in Navisworks are unknown"
            )
        exists = [[field.build_condition("prop"), *field.guard] for field in fields]
        is_guarded = any(field.guard for field in fields)
        if condition.operator == "exists":
            return exists
        if condition.operator == "missing":
            return (
                negate_alternatives(exists) if is_guarded else [[field.build_condition("no_prop") for field in fields]]
            )
        alternatives = combine_with_or(
            [[*tests, *field.guard] for tests in _translate_for_field(field, condition, verbatim)]
            for field in fields
            if not field.guard or self._may_match_class(condition)
        )
        if not alternatives:
            kinds = " or ".join(
                sorted({_KIND_NAMES.get(sample.kind, "numbers") for field in fields for sample in field.samples})
            )
            raise InexpressibleSearchError(
                f"{condition.column} contains {kinds}, which Navisworks cannot test with {condition.operator}"
            )
        if not condition.operator.startswith("not_"):
            return alternatives
        # A negation alone also matches every item that lacks the property.
        is_always_present = not is_guarded and any(
            part in _ALWAYS_PRESENT_COLUMNS for part in parse_column(condition.column)
        )
        return (
            negate_alternatives(alternatives)
            if is_always_present
            else combine_with_and([exists, negate_alternatives(alternatives)])
        )

    def _may_match_class(self, condition: Condition) -> bool:
        """Return False for `type = Doors`, which needs only the Revit category, as a user would write it."""
        if condition.operator not in _EQUALITY_OPERATORS or any(
            is_ifc_class(operand.text) for operand in condition.operands
        ):
            return True
        tree = self._evaluator.model.get_index().tree
        nodes = tree.all_positions
        is_family = tree.has_flag(NodeFlag.REVIT, nodes) & tree.has_flag(NodeFlag.OBJECT, nodes)
        return bool(condition.test_column(tree.classes.take(~is_family)).any())


def _translate_for_field(field: SearchField, condition: Condition, verbatim: Condition) -> Alternatives:
    """Return the alternatives under which `field` has a value that satisfies `condition` without its `not_` prefix."""
    test = condition.operator.removeprefix("not_")
    if test == "blank":
        blanks = {"", *(value.data for value in field.samples if value.kind == "text" and not str(value.data).strip())}
        return [[field.build_condition("equals", SearchValue(data=value))] for value in sorted(map(str, blanks))]

    def is_match(value: SearchValue) -> bool:
        comparable = TypedValue("boolean", value.data) if value.kind == "boolean" else parse_reference(str(value.data))
        return condition.test_value(comparable) != (test != condition.operator)

    alternatives: Alternatives = []
    for kind in dict.fromkeys(value.kind for value in field.samples):
        if kind == "text":
            options = 0 if condition.case_sensitive else SearchOption.IGNORE_CASE
            alternatives += [
                _build_text_conditions(field, test, operand.text, options)
                for operand in verbatim.operands
                if test not in _ORDER_OPERATORS
            ]
        elif kind == "boolean":
            values = (SearchValue(kind=kind, data=value) for value in (True, False))
            alternatives += [[field.build_condition("equals", value)] for value in values if is_match(value)]
        elif kind in ("constant", "identifier"):
            # These are compared exactly, so the model's spelling is used where it has the value.
            samples = [value for value in field.samples if value.kind == kind]
            existing_names = {parse_reference(str(value.data)).casefold() for value in samples if is_match(value)}
            new_values = [
                samples[0].model_copy(update={"data": operand.text})
                for operand in verbatim.operands
                if operand.text.casefold() not in existing_names
            ]
            alternatives += [
                [field.build_condition("equals", value)]
                for value in (*filter(is_match, samples), *new_values)
                if test in _EQUALITY_OPERATORS
            ]
        elif test in (*_EQUALITY_OPERATORS, *_ORDER_OPERATORS):
            bounds = (
                _compute_equality_bounds(kind, operand.text, _convert_to_stored_unit(field, kind, operand.quantity))
                for operand in verbatim.operands
            )
            alternatives += [_build_range_conditions(field, test, *pair) for pair in bounds if pair]
    return alternatives


def _convert_to_stored_unit(field: SearchField, kind: ValueKind, quantity: Quantity | None) -> Quantity | None:
    """Return `quantity` as a plain number of feet where an older Revit export stores `field` so."""
    if quantity is None or kind != "number" or (legacy_unit := get_legacy_unit(field.spelling)) is None:
        return quantity
    unit, factor = legacy_unit
    return Quantity(quantity.number / factor, None) if quantity.unit in (None, unit) else None


def _build_text_conditions(field: SearchField, test: str, text: str, options: int) -> list[SearchCondition]:
    if test in ("starts_with", "ends_with") and set(text) & {"*", "?"}:
        raise InexpressibleSearchError(f"it would read the * or ? in {text[:60]!r} as a wildcard")
    native: SearchTest = "wildcard" if test in _PATTERNS else "contains" if test == "contains" else "equals"
    return [field.build_condition(native, SearchValue(data=_PATTERNS.get(test, "{}").format(text)), options)]


def _compute_equality_bounds(
    kind: ValueKind, text: str, quantity: Quantity | None
) -> tuple[SearchValue, SearchValue] | None:
    """Return the lowest and highest value of `kind` that equal the operand, or None if it has another type."""
    low: float | str
    high: float | str
    if kind == "date":
        try:
            start = datetime.fromisoformat(text).replace(tzinfo=None)
            low, high = start.isoformat(), (start + timedelta(seconds=86_399 * ("T" not in text.upper()))).isoformat()
        except ValueError, OverflowError:
            return None
    elif quantity is None or kind == "other" or quantity.unit not in (None, kind if kind in SEARCH_UNITS else None):
        return None
    elif kind in INTEGER_RANGES:
        low, high = (
            math.ceil(round_conversion_error(quantity.number)),
            math.floor(round_conversion_error(quantity.number)),
        )
        if low not in INTEGER_RANGES[kind] or high not in INTEGER_RANGES[kind]:
            raise InexpressibleSearchError(f"{text[:40]} is outside the range of the property's type")
    else:
        tolerance = min(max(abs(quantity.number) * _RELATIVE_TOLERANCE, 1e-9), 0.25)
        low, high = (float(f"{quantity.number + offset:.12g}") for offset in (-tolerance, tolerance))
    return SearchValue(kind=kind, data=low), SearchValue(kind=kind, data=high)


def _build_range_conditions(
    field: SearchField, test: str, low: SearchValue, high: SearchValue
) -> list[SearchCondition]:
    if test in _EQUALITY_OPERATORS and low == high:
        return [field.build_condition("equals", low)]
    limits: dict[str, tuple[SearchTest, SearchValue]] = {
        "gt": ("greater_than", high),
        "gte": ("greater_equal", low),
        "lt": ("less_than", low),
        "lte": ("less_equal", high),
    }
    return [
        field.build_condition(*limits[operator])
        for operator in (("gte", "lte") if test in _EQUALITY_OPERATORS else (test,))
    ]
