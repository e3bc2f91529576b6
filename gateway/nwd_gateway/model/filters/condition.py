"""The test of one filter on one value or one column."""

import json
import math
import operator
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import repeat
from typing import NamedTuple

import numpy as np

from nwd_gateway.model.filters.arguments import CATEGORY_OPERATORS, Filter, Operand
from nwd_gateway.model.index.column import Column, Mask, sort_unique
from nwd_gateway.model.index.values import get_members, get_unit, is_blank, round_conversion_error, to_quantity, to_text
from nwd_host.common.errors import NwdError
from nwd_host.contract.bulk_reads import TypedValue, Value
from nwd_host.contract.units import GEOMETRIC_KINDS, Quantity, parse_quantity

_TEXT_TESTS: dict[str, Callable[[str, str], bool]] = {
    "contains": operator.contains,
    "starts_with": str.startswith,
    "ends_with": str.endswith,
}
_ORDERS = {"gt": (1,), "gte": (0, 1), "lt": (-1,), "lte": (-1, 0)}
_SYMBOLS = {"equals": "=", "not_equals": "≠", "in": "in", "gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:T[\d:.]+Z?)?")
_NO_OPERAND = ("exists", "missing", "blank")


class ParsedOperand(NamedTuple):
    """An operand in each form in which it may be compared with a value."""

    text: str
    quantity: Quantity | None
    is_number: bool
    """Given as a number or with a unit: then it also equals the text "60.0". The text "007" never equals "7"."""


class Condition:
    def __init__(self, item_filter: Filter, case_sensitive: bool = False) -> None:
        self.column = item_filter.get_column_name()
        self.operator = CATEGORY_OPERATORS.get(item_filter.operator, item_filter.operator)
        self.case_sensitive = case_sensitive or item_filter.case_sensitive
        self.operands = [self._parse_operand(operand) for operand in _list_operands(item_filter)]
        self._is_negated = self.operator.startswith("not_")
        self._test = self.operator.removeprefix("not_")
        self._texts = {operand.text for operand in self.operands}
        self._quantities = [operand for operand in self.operands if operand.quantity]
        if self._test == "wildcard":
            self._pattern = _compile_wildcard(self.operands[0].text)
        if self._test in _ORDERS and not self._quantities and not _ISO_DATE.fullmatch(str(item_filter.value)):
            raise NwdError(
                "INVALID_ARGUMENT",
                f"{self.operator} needs a number or a date. Received value={str(item_filter.value)[:60]!r}.",
                'Write 2.5, "50 mm" or "2027-03-31". A comma before three digits is ambiguous: use a point.',
            )

    def test_value(self, value: Value | None) -> bool:
        """Return whether `value`, which is None for an item that lacks the property, satisfies the filter."""
        if value is None:
            return self.operator == "missing"
        if self.operator in _NO_OPERAND:
            return self.operator == "exists" or (self.operator == "blank" and is_blank(value))
        return (any(map(self._test_member, get_members(value))) or self._is_in_range(value)) != self._is_negated

    def test_column(self, column: Column) -> Mask:
        """Return the mask of the items of `column` that satisfy the filter."""
        if self.operator in ("exists", "missing"):
            return column.present if self.operator == "exists" else ~column.present
        text_test = None if self.case_sensitive else self._get_bulk_text_test()
        if text_test is None:
            return column.test_values(self.test_value)
        # The most common searches run in C loops, over texts that are folded once.
        folded, non_text_codes = column.dictionary.get_folded_texts()
        used_codes = sort_unique(column.codes)
        table = np.zeros(len(column.dictionary.values), np.bool_)
        if len(used_codes) * 2 > (size := len(folded)):
            table[:size] = np.fromiter(text_test(folded), np.bool_, size)
        else:
            table[used_codes] = np.fromiter(
                text_test(map(folded.__getitem__, used_codes.tolist())), np.bool_, len(used_codes)
            )
        table ^= self._is_negated
        used_non_text_codes = np.intersect1d(non_text_codes, used_codes, assume_unique=True)
        table[used_non_text_codes] = list(map(self.test_value, column.decode(used_non_text_codes)))
        return table[column.codes]

    def describe_comparison(self, column: Column) -> str | None:
        """Return how numeric operands are read against `column`, such as `Qto::Length < 50 m`; None without any.

        Raise INVALID_ARGUMENT if no value of `column` has their unit.
        """
        if self.operator not in _SYMBOLS or not self._quantities:
            return None
        members = [member for value in column.get_distinct_values()[1][:1000] for member in get_members(value)]
        numbers = [member for member in members if isinstance(member, TypedValue) and to_quantity(member)]
        if not numbers and self._test not in _ORDERS:
            return None
        unit = next(filter(None, map(get_unit, numbers)), None)
        quantities = [operand.quantity for operand in self._quantities if operand.quantity]
        stated_units = {quantity.unit for value in members if (quantity := to_quantity(value))}
        if stated_units and all(quantity.unit and quantity.unit not in stated_units for quantity in quantities):
            raise NwdError(
                "INVALID_ARGUMENT",
                f"{self.column} is {f'in {unit}' if unit else 'a number with no stated unit'}, "
                f"and cannot be compared with a value in {quantities[0].unit}.",
                "Give a bare number; nwd_list_properties shows typical values.",
            )
        operand_text = ", ".join(
            f"{round_conversion_error(quantity.number)} {quantity.unit or unit or ''}".strip()
            for quantity in quantities[:10]
        )
        return f"{self.column} {_SYMBOLS[self.operator]} {operand_text}"

    def _fold_case(self, text: str) -> str:
        return text if self.case_sensitive else text.casefold()

    def _parse_operand(self, operand: Operand) -> ParsedOperand:
        if isinstance(operand, str):
            quantity = parse_quantity(operand)
            return ParsedOperand(self._fold_case(operand), quantity, bool(quantity and quantity.unit))
        if isinstance(operand, bool):
            return ParsedOperand(str(operand).lower(), None, False)
        return ParsedOperand(str(round_conversion_error(operand)), Quantity(operand, None), True)

    def _get_bulk_text_test(self) -> Callable[[Iterable[str]], Iterable[object]] | None:
        if self._test in _TEXT_TESTS:
            return lambda texts: map(_TEXT_TESTS[self._test], texts, repeat(self.operands[0].text))
        if self._test == "wildcard":
            return lambda texts: map(bool, map(self._pattern.fullmatch, texts))
        if self._test in ("equals", "in") and not any(operand.is_number for operand in self.operands):
            return lambda texts: map(self._texts.__contains__, texts)
        return None

    def _test_member(self, value: Value) -> bool:
        if self._test in _ORDERS:
            return self._compare(value, self.operands[0]) in _ORDERS[self._test]
        text = self._fold_case(to_text(value))
        if self._test in _TEXT_TESTS:
            return _TEXT_TESTS[self._test](text, self.operands[0].text)
        if self._test == "wildcard":
            return bool(self._pattern.fullmatch(text))
        if isinstance(value, TypedValue) and isinstance(value.data, bool):
            return any(_BOOLEANS.get(operand_text.lower()) is value.data for operand_text in self._texts)
        if isinstance(value, TypedValue) and value.kind == "date":
            return any(self._compare(value, operand) == 0 for operand in self.operands)
        return text in self._texts or any(
            self._compare(value, operand) == 0
            for operand in self._quantities
            if operand.is_number or isinstance(value, TypedValue)
        )

    def _is_in_range(self, value: Value) -> bool:
        """Return whether `value` is a range whose bounds enclose an operand of `equals` or `in`."""
        if not (isinstance(value, TypedValue) and value.kind == "range" and isinstance(value.data, tuple)):
            return False
        lower, upper, _ = value.data
        if self._test not in ("equals", "in") or not (lower or upper):
            return False
        return any(
            (not lower or self._compare(lower, operand) in _ORDERS["lte"])
            and (not upper or self._compare(upper, operand) in _ORDERS["gte"])
            for operand in self.operands
        )

    def _compare(self, value: Value, operand: ParsedOperand) -> int | None:
        """Return -1, 0 or 1 if `value` is below, equal to or above `operand`; None if they are not comparable."""
        if operand.quantity is None:
            date, operand_date = to_text(value).upper(), operand.text.upper()
            if not (_ISO_DATE.match(date) and _ISO_DATE.fullmatch(operand_date)):
                return None
            return (date[: len(operand_date)] > operand_date) - (date[: len(operand_date)] < operand_date)
        quantity = to_quantity(value)
        if quantity is None or operand.quantity.unit not in (None, quantity.unit):
            return None
        # The text "30 min" is not above a bare 60: a bare operand never means seconds.
        if isinstance(value, str) and operand.quantity.unit is None and quantity.unit not in (None, *GEOMETRIC_KINDS):
            return None
        number, operand_number = quantity.number, operand.quantity.number
        # Measures carry the error of unit conversion; whole numbers are often ids, and must be exact.
        is_exact = quantity.unit is None and number % 1 == 0 and operand_number % 1 == 0
        if number == operand_number or (
            not is_exact and math.isclose(number, operand_number, rel_tol=1e-7, abs_tol=1e-9)
        ):
            return 0
        return 1 if number > operand_number else -1


def _list_operands(item_filter: Filter) -> list[Operand]:
    value = item_filter.value
    if item_filter.operator in (*_NO_OPERAND, *CATEGORY_OPERATORS):
        return []
    if value is None:
        hint = "Add value, or use the operator exists, missing or blank."
        raise NwdError("INVALID_ARGUMENT", f"The filter on {item_filter.get_column_name()[:80]} has no value.", hint)
    if item_filter.operator == "in" and isinstance(value, str):
        with suppress(ValueError, RecursionError):
            if isinstance(parsed := json.loads(value), list):
                return [member for member in parsed if isinstance(member, str | int | float)]
        return [value, *(member.strip() for member in value.split(","))]
    if isinstance(value, list) and item_filter.operator != "in" and len(value) != 1:
        message = f"{item_filter.operator} takes one value, not a list. Received value={value!r:.80}."
        raise NwdError("INVALID_ARGUMENT", message, "Use the operator in.")
    return value if isinstance(value, list) else [value]


def _compile_wildcard(wildcard: str) -> re.Pattern[str]:
    """Compile `wildcard`, in which `*` is any text and `?` any character. Nothing else is special."""
    first, *later_pieces = (re.escape(piece).replace(r"\?", ".") for piece in wildcard.split("*"))
    # Atomic groups keep a pattern of many stars from backtracking exponentially.
    middle = "".join(f"(?>.*?{piece})" for piece in later_pieces[:-1])
    return re.compile(first + middle + (f".*{later_pieces[-1]}" if later_pieces else ""), re.DOTALL)
