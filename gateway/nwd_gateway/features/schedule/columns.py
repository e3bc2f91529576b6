"""Converting the columns of a schedule table to the values of task fields."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime, time
from itertools import islice
from typing import Any, Literal

from nwd_gateway.formats.tables.cell_types import MERGED_CELL, Cell, Percentage, UnreadableCell
from nwd_gateway.formats.tables.cells import parse_boolean, parse_numbers
from nwd_gateway.formats.tables.dates import DayOrder, parse_dates
from nwd_gateway.formats.tables.reader import Table, get_cell_text, get_displayed_text, normalize_heading
from nwd_gateway.formats.xml_files import sanitize_xml_text
from nwd_host.common.errors import NwdError

ProgressScale = Literal["percent", "fraction"]

PERIOD_FIELDS = (("start", "end"), ("actual_start", "actual_end"))
UNSTATED = object()
"""The value of a field that a row does not state. An import does not change that field."""

_TEXT_FIELDS = ("name", "unique_id", "code", "type", "guid", "set")
_COST_FIELDS = ("material_cost", "labor_cost", "equipment_cost", "subcontractor_cost")
_STRUCTURAL_FIELDS = ("name", "unique_id", "code", "outline_level")
_DEPTH_HEADINGS = ("outlinelevel", "tasknesting", "hierarchy", "level", "depth")
_OUTLINE_NUMBER_HEADINGS = ("outlinenumber", "wbs")
_NO_VALUE = ("", "na", "n/a", "-")
_CONSTRAINT_MARK = re.compile(r"\s*\*$")
_ACTUAL_MARK = re.compile(r"\s+A$")
_END_OF_DAY = time(23, 59)


def convert_columns(
    table: Table,
    columns: Mapping[str, int],
    date_order: DayOrder | None,
    unreadable: list[str],
    progress_scale: ProgressScale | None,
) -> dict[str, list[Any]]:
    """Return each field's value in every row of `table`. `columns` maps a field to its column index.

    A cell with no known value gives UNSTATED, and its description is appended to `unreadable`.
    """
    lines = [row.line for row in table.rows]
    cells: dict[str, list[Cell]] = {name: [] for name in columns}
    unstated = []
    for name, column_index in columns.items():
        for row_index, row in enumerate(table.rows):
            if isinstance(cell := row.cells[column_index], UnreadableCell):
                description = table.describe_unreadable(row.line, column_index, cell)
                if name in _STRUCTURAL_FIELDS and cell is not MERGED_CELL:
                    raise NwdError("INVALID_FILE", description, "Correct that cell, and save the file in Excel.")
                unreadable.append(description)
                unstated += [] if name in _STRUCTURAL_FIELDS else [(name, row_index)]
            cells[name].append(None if isinstance(cell, UnreadableCell) else cell)

    values: dict[str, list[Any]] = {
        name: [sanitize_xml_text(get_displayed_text(cell)) for cell in cells[name]]
        for name in _TEXT_FIELDS
        if name in cells
    }
    if "enabled" in cells:
        values["enabled"] = _parse_flags(cells["enabled"], lines, table.source)
    if "progress" in cells:
        values["progress"] = _parse_percentages(cells["progress"], lines, table.source, progress_scale)
    if "outline_level" in cells:
        heading = table.headings[columns["outline_level"]]
        values["outline_level"] = _parse_levels(cells["outline_level"], lines, table.source, heading)
    values |= {name: _parse_numbers(cells[name], lines, table.source) for name in _COST_FIELDS if name in cells}
    values |= _parse_periods(table, columns, cells, date_order)
    for name, row_index in unstated:
        values[name][row_index] = UNSTATED
    return values


def _parse_flags(cells: Sequence[Cell], lines: Sequence[int], source: str) -> list[bool]:
    flags = []
    for cell, line in zip(cells, lines, strict=True):
        if (flag := True if cell is None else parse_boolean(cell)) is None:
            message = (
                f"Line {line} of {source} has {get_cell_text(cell)[:60]!r} for enabled, which is neither yes nor no."
            )
            raise NwdError("INVALID_FILE", message, "Write yes or no.")
        flags.append(flag)
    return flags


def _parse_numbers(cells: Sequence[Cell], lines: Sequence[int], source: str) -> list[float | None]:
    stripped = [re.sub(r"[%$€£¥]", "", cell) if isinstance(cell, str) else cell for cell in cells]
    numbers = parse_numbers(stripped, lines, source)
    for cell, number, line in zip(stripped, numbers, lines, strict=True):
        if number is None and get_cell_text(cell).lower() not in _NO_VALUE:
            raise NwdError(
                "INVALID_FILE", f"Line {line} of {source} has {get_cell_text(cell)[:60]!r}, which is not a number."
            )
    return numbers


def _parse_percentages(
    cells: Sequence[Cell], lines: Sequence[int], source: str, requested_scale: ProgressScale | None
) -> list[float | None]:
    """Parse progress in percent. `requested_scale` applies to the numbers that have no percent sign or format."""
    numbers = _parse_numbers(cells, lines, source)
    scales = [100 if isinstance(cell, Percentage) else 1 if "%" in get_cell_text(cell) else None for cell in cells]
    unscaled = {
        line: number for line, number, scale in zip(lines, numbers, scales, strict=True) if number and not scale
    }
    if unscaled and max(unscaled.values()) <= 1 and requested_scale is None:
        line, number = next(iter(unscaled.items()))
        message = (
            f"Line {line} of {source} has the ambiguous progress {number:g}: "
            f"{number:g}% (progress_scale=percent) or {100 * number:g}% (progress_scale=fraction)."
        )
        raise NwdError("INVALID_ARGUMENT", message, "Pass progress_scale.")
    if requested_scale == "fraction" and (excess_lines := [line for line, number in unscaled.items() if number > 1]):
        message = f"Line {excess_lines[0]} of {source} has the progress {unscaled[excess_lines[0]]:g}, which exceeds 1."
        raise NwdError("INVALID_ARGUMENT", message, "Omit progress_scale=fraction.")
    default_scale = 100 if requested_scale == "fraction" else 1
    return [
        number and round(number * (scale or default_scale), 6) for number, scale in zip(numbers, scales, strict=True)
    ]


def _parse_levels(cells: Sequence[Cell], lines: Sequence[int], source: str, heading: str) -> list[float | None]:
    """Parse depths (1, 2, 2) or outline numbers (1, 1.1, 2). Where no cell has a subnumber, `heading` decides."""
    texts = [re.sub(r"(?:[.,]0+)*\.?$", "", get_cell_text(cell)[:200]) for cell in cells]
    normalized_heading = normalize_heading(heading)
    if normalized_heading in _OUTLINE_NUMBER_HEADINGS or any(re.fullmatch(r"\d+([.,]\d+)+", text) for text in texts):
        return [len(re.split(r"[.,]", text)) for text in texts]
    # Depths repeat in any outline but a single chain, and outline numbers never do.
    if not normalized_heading.endswith(_DEPTH_HEADINGS) and 1 < len(set(texts)) == len(texts):
        message = f"The column {heading[:60]!r} of {source} may hold depths or outline numbers."
        raise NwdError("INVALID_FILE", message, "Rename it to Outline Level or Outline Number.")
    return _parse_numbers(cells, lines, source)


def _parse_periods(
    table: Table, columns: Mapping[str, int], cells: Mapping[str, Sequence[Cell]], date_order: DayOrder | None
) -> dict[str, list[Any]]:
    lines = [row.line for row in table.rows]
    names = [name for period in PERIOD_FIELDS for name in period if name in cells]
    stripped = [_strip_marks(cell) for name in names for cell in cells[name]]
    dates = iter(parse_dates(stripped, lines * len(names), table.source, date_order))
    values: dict[str, list[Any]] = {}
    for name in names:
        column: list[Any] = list(islice(dates, len(lines)))
        for line, timestamp in zip(lines, column, strict=True):
            if isinstance(timestamp, UnreadableCell):
                message = table.describe_unreadable(line, columns[name], timestamp)
                raise NwdError("INVALID_FILE", message, "Write it as 2027-03-31.")
        # An end date without a time includes that whole day.
        if name.endswith("end") and all(timestamp.time() == time.min for timestamp in column if timestamp):
            column = [timestamp and datetime.combine(timestamp, _END_OF_DAY) for timestamp in column]
        values[name] = column
    # Primavera shows an actual date in the Start or Finish column, marked " A", in place of the planned one.
    for name in filter(cells.__contains__, PERIOD_FIELDS[0]):
        for row_index, cell in enumerate(cells[name]):
            if isinstance(cell, str) and _ACTUAL_MARK.search(_CONSTRAINT_MARK.sub("", cell)):
                if f"actual_{name}" not in values:
                    values[f"actual_{name}"] = [UNSTATED] * len(lines)
                if not isinstance(values[f"actual_{name}"][row_index], datetime):
                    values[f"actual_{name}"][row_index] = values[name][row_index]
                values[name][row_index] = UNSTATED
    return values


def _strip_marks(cell: Cell) -> Cell:
    if not isinstance(cell, str):
        return cell
    return None if cell.lower() in _NO_VALUE else _ACTUAL_MARK.sub("", _CONSTRAINT_MARK.sub("", cell))
