"""Converts input values to the types of the properties that receive them. No type is guessed."""

import math
from collections.abc import Sequence
from datetime import datetime, time
from typing import Literal, NamedTuple

from nwd_gateway.features.export.item_files import flatten_cell
from nwd_gateway.formats.tables.cell_types import Cell, UnreadableCell
from nwd_gateway.formats.tables.cells import parse_boolean, parse_numbers
from nwd_gateway.formats.tables.dates import DayOrder, parse_dates
from nwd_gateway.formats.tables.reader import get_cell_text, get_displayed_text
from nwd_gateway.formats.tables.writer import truncate_for_xlsx
from nwd_gateway.model.index.values import get_value_type, to_json_value, to_json_with_unit, to_text
from nwd_host.common.errors import NwdError
from nwd_host.contract.bulk_reads import TypedValue, Value
from nwd_host.contract.units import parse_quantity

ValueType = Literal["text", "number", "boolean", "date"]


_NOT_NUMERIC = (None, "text", "boolean", "date")


class CellInput(NamedTuple):
    """One value for one item."""

    cell: Cell
    line: int
    """0 for a value that comes from an argument."""
    old_value: Value | None


class ColumnContext(NamedTuple):
    """The settings that apply to every cell of one column."""

    source: str
    """The name of the table or the argument, for error messages."""
    property_name: str
    requested_type: ValueType | None
    default_kind: str | None
    """The `TypedValue.kind`, or "text", for an item that has no value yet: that of the other items, if they agree."""
    date_order: DayOrder | None
    stores_units: bool


def get_value_kind(value: Value | None) -> str | None:
    """Return the `TypedValue.kind` of `value`, "text" for a text, and None for a missing or empty value.

    None also for a list or a range, which the IFC host parses from text.
    """
    if isinstance(value, TypedValue):
        return None if isinstance(value.data, tuple) else value.kind
    return "text" if value else None


def matches_export(cell: Cell, value: Value | None) -> bool:
    """Return whether `cell` is what export_items writes for `value`, which is rounded, joined and trimmed."""
    if value is None or isinstance(cell, UnreadableCell):
        return False
    text, exported = get_cell_text(cell), to_json_value(value)
    if isinstance(value, str):
        return _split_lines(get_displayed_text(cell)) in (_split_lines(value), _split_lines(truncate_for_xlsx(value)))
    if isinstance(cell, int | float) and not isinstance(cell, bool) and type(exported) in (int, float):
        return math.isclose(float(text), float(str(exported)), rel_tol=1e-15)
    forms = (to_text(value), *(str(flatten_cell(form)) for form in (exported, to_json_with_unit(value))))
    return _split_lines(text) in (_split_lines(truncate_for_xlsx(form)) for form in forms)


def _split_lines(text: str) -> list[str]:
    return text.strip().splitlines()


def convert_column(inputs: Sequence[CellInput], context: ColumnContext) -> list[Value | None]:
    """Return the new value for each of `inputs`; None removes the property.

    The type is the requested one, else that of the item's value, else the default in `context`, else the cell's own.
    Raise NwdError for a cell that does not match a requested or existing type.
    """
    is_unedited = [
        bool(line)
        and matches_export(cell, old_value)
        and context.requested_type in (None, old_value and get_value_type(old_value))
        for cell, line, old_value in inputs
    ]
    kinds = [_select_kind(entry.old_value, context) for entry in inputs]
    lines = [entry.line for entry in inputs]
    date_cells = [
        entry.cell if kind == "date" and not unedited else None
        for entry, kind, unedited in zip(inputs, kinds, is_unedited, strict=True)
    ]
    dates = parse_dates(date_cells, lines, context.source, context.date_order)
    number_cells = [
        entry.cell if entry.line and kind not in _NOT_NUMERIC else None
        for entry, kind in zip(inputs, kinds, strict=True)
    ]
    # An unedited 1.234 shows that the point is the decimal mark.
    has_point = any(unedited and "." in str(cell) for cell, unedited in zip(number_cells, is_unedited, strict=True))
    numbers = parse_numbers(number_cells, lines, context.source, prefer_point=has_point)
    if all(number is None or (number % 1 == 0 and abs(number) < 2**31) for number in numbers):
        numbers = [None if number is None else int(number) for number in numbers]

    values: list[Value | None] = []
    for (cell, line, old_value), kind, unedited, date_value, number in zip(
        inputs, kinds, is_unedited, dates, numbers, strict=True
    ):
        if unedited or cell is None:
            values.append(old_value if unedited else None)
            continue
        parsed = date_value if isinstance(date_value, datetime) else cell if number is None else number
        value = _convert_cell(parsed, kind, context)
        if value is None and (context.requested_type or isinstance(old_value, TypedValue)):
            raise _build_mismatch_error(cell, line, str(kind), context)
        values.append(_convert_cell(cell, None, context) if value is None else value)
    return values


def _select_kind(old_value: Value | None, context: ColumnContext) -> str | None:
    kind = get_value_kind(old_value) if old_value else context.default_kind
    if context.requested_type == "number" and kind not in _NOT_NUMERIC:
        return kind
    return context.requested_type or kind


def _convert_cell(cell: Cell, kind: str | None, context: ColumnContext) -> Value | None:
    """Return `cell` as a value of `kind`, or of its own type if `kind` is None. Return None if the conversion fails."""
    if isinstance(cell, datetime):
        text = (cell.date() if cell.time() == time() else cell).isoformat()
        return text if kind == "text" else TypedValue("date", text) if kind in (None, "date") else None
    if kind == "text":
        return (
            cell if isinstance(cell, str) else str(cell).lower() if isinstance(cell, bool) else get_displayed_text(cell)
        )
    if kind == "boolean" or isinstance(cell, bool):
        flag = parse_boolean(cell) if kind in (None, "boolean") else None
        return None if flag is None else TypedValue("boolean", flag)
    if kind == "date":
        return None
    if isinstance(cell, int | float):
        if kind is None and isinstance(cell, int) and abs(cell) >= 2**53:
            return str(cell)
        return TypedValue(kind or "number", int(cell) if isinstance(cell, int) else float(cell))
    if kind is None:
        return str(cell)
    if (quantity := parse_quantity(str(cell))) is None:
        return None
    if quantity.unit in (None, kind):
        return TypedValue(kind, quantity.number)
    if kind == "number" and context.requested_type:
        return TypedValue(str(quantity.unit) if context.stores_units else "number", quantity.number)
    return None


def _build_mismatch_error(cell: Cell, line: int, kind: str, context: ColumnContext) -> NwdError:
    location = f"Line {line} of {context.source}" if line else context.source
    expected = f"a {kind}" if kind in ("number", "boolean", "date") else f"a number in {kind}"
    name = context.property_name
    return NwdError(
        "INVALID_FILE" if line else "INVALID_ARGUMENT",
        f"{location} has {get_cell_text(cell)[:60]!r} for {name}, which takes {expected}. Nothing was changed.",
        f'Correct the value, or change the type with types={{"{name}": "text"}} or "number".',
    )
