"""The conversions of a property value to text, to a number and to JSON."""

import math
import re
from collections.abc import Iterable

from nwd_host.contract.bulk_reads import TypedValue, Value
from nwd_host.contract.ranges import format_range
from nwd_host.contract.units import Quantity, parse_quantity

_NOT_MEASURES = frozenset({"number", "boolean", "date", "list", "range"})
_LABEL = re.compile(r"""[0-9]+[eE][0-9]+|[+-]?[0-9.,]+(?:[^\W\d]|[A-Z](?![+\-0-9]).*|'[^"]*)""")
"""Text that parses as a quantity, but is as likely a mark or a rating: `2E1`, `60m`, `2L`, `3PA`, `6'2`."""


def get_members(value: Value) -> tuple[Value, ...]:
    """Return the members of a list, the stated parts of a range, or any other `value` alone."""
    if not (isinstance(value, TypedValue) and isinstance(value.data, tuple)):
        return (value,)
    return tuple(member for member in value.data if member != "") if value.kind == "range" else value.data


def is_blank(value: Value) -> bool:
    """Return whether `value` consists only of empty or whitespace text."""
    return all(isinstance(member, str) and not member.strip() for member in get_members(value))


def round_conversion_error(number: float) -> float:
    """Return `number` rounded to remove the error of unit conversion, as an int if it is whole."""
    if isinstance(number, int):
        return number
    rounded = round(number, 6) if abs(number) >= 1 else float(f"{round(number, 12):.6g}")
    return int(rounded) if rounded.is_integer() and abs(rounded) < 1e15 else rounded


def round_value(value: Value) -> Value:
    """Apply `round_conversion_error` to `value`, so that 0.3 m from one file equals 300 mm from another."""
    return (
        TypedValue(value.kind, round_conversion_error(value.data))
        if isinstance(value, TypedValue) and type(value.data) is float
        else value
    )


def get_unit(value: Value | None) -> str | None:
    """Return the unit of `value`, or of its first member that has one."""
    if isinstance(value, TypedValue) and isinstance(value.data, tuple):
        return next(filter(None, map(get_unit, value.data)), None)
    return value.kind if isinstance(value, TypedValue) and value.kind not in _NOT_MEASURES else None


def get_value_type(value: Value) -> str:
    """Return the type of `value`: `text`, `number`, `boolean`, `date`, `list` or `range`."""
    return "text" if isinstance(value, str) else value.kind if value.kind in _NOT_MEASURES else "number"


def to_json_value(value: Value | None) -> object:
    """Return `value` as JSON, without its unit."""
    if not isinstance(value, TypedValue):
        return value
    if isinstance(value.data, tuple):
        return to_text(value) if value.kind == "range" else [to_json_value(member) for member in value.data]
    return round_conversion_error(value.data) if isinstance(value.data, float) else value.data


def to_text(value: Value) -> str:
    """Return `value` as text, without its unit."""
    if isinstance(value, str):
        return value
    if isinstance(value.data, tuple):
        texts = map(to_text, value.data)
        return format_range(*texts) if value.kind == "range" else "; ".join(texts)
    return str(value.data).lower() if isinstance(value.data, bool) else str(to_json_value(value))


def to_quantity(value: Value) -> Quantity | None:
    """Return the quantity of `value`; for text, only if it is a plain number or measure (`300`, `300 mm`)."""
    if isinstance(value, str):
        return None if _LABEL.fullmatch(value.strip()) else parse_quantity(value)
    if isinstance(value.data, bool | str | tuple):
        return None
    return Quantity(value.data, get_unit(value))


def to_number(value: Value) -> float:
    """Return the number of `value` in any unit, or NaN if it has none."""
    return quantity.number if (quantity := to_quantity(value)) else math.nan


def to_number_in_unit(value: Value, unit: str | None) -> float:
    """Return the number of `value` if it is in `unit`, else NaN."""
    return quantity.number if (quantity := to_quantity(value)) and quantity.unit == unit else math.nan


def to_json_with_unit(value: Value | None) -> object:
    """Return `value` as JSON; as text such as `"2.5 m"` if it has a unit."""
    return f"{to_text(value)} {unit}" if value is not None and (unit := get_unit(value)) else to_json_value(value)


def get_shared_unit(values: Iterable[Value | None]) -> tuple[str | None, bool]:
    """Return the unit of `values` if there is exactly one, and whether all numbers among them agree on it."""
    units = {
        get_unit(value) for value in values if isinstance(value, TypedValue) and value.kind not in ("boolean", "date")
    }
    return (units.pop() if len(units) == 1 else None), len(units) <= 1
