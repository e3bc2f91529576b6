"""Reads set definitions from a spreadsheet with one row per filter or item. Rows with the same name form one set."""

from collections.abc import Iterator, Sequence
from dataclasses import field
from datetime import datetime, time
from pathlib import Path
from typing import Any, NamedTuple

from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.sets.set_writer import SetDefinition, parse_definitions
from nwd_gateway.formats.tables.cell_types import Cell, FormattedFloat, FormattedInteger, UnreadableCell
from nwd_gateway.formats.tables.cells import parse_boolean
from nwd_gateway.formats.tables.reader import (
    Table,
    TableSource,
    get_cell_text,
    get_displayed_text,
    normalize_heading,
    read_tables,
)
from nwd_gateway.formats.text_samples import truncate_names
from nwd_gateway.model.saved_items import paths
from nwd_host.common.errors import NwdError

_HEADINGS = {
    "name": ("Set", "Set name", "Name", "Path"),
    "folder": ("Folder",),
    "category": ("Category", "Tab"),
    "property": ("Property",),
    "operator": ("Operator", "Condition"),
    "value": ("Value",),
    "group": ("Group",),
    "case_sensitive": ("Case sensitive",),
    "match": ("Match",),
    "scope": ("Scope",),
    "topmost_only": ("Topmost only",),
    "item": ("GUID", "GlobalId", "Item", "Item id"),
}
_FILTER_FIELDS = ("category", "property", "operator", "value")


class SpreadsheetSummary(Result):
    """How a spreadsheet was read, and which of its columns were ignored."""

    source: TableSource = field(metadata=INLINE)
    unused_columns: Sequence[str] = ()


class SetSpreadsheet(NamedTuple):
    """The set definitions in a spreadsheet."""

    definitions: list[SetDefinition]
    summary: SpreadsheetSummary


class _SetRow(NamedTuple):
    location: str
    set_path: str
    cells: dict[str, Cell]
    """The non-empty cells, by key of `_HEADINGS`."""


def read_set_spreadsheet(path: Path, encoding: str | None = None) -> SetSpreadsheet:
    """Read the set definitions at `path`. `encoding` applies to a CSV file."""
    content_headings = (*_HEADINGS["property"], *_HEADINGS["value"], *_HEADINGS["item"])
    file = read_tables(path, _HEADINGS["name"], content_headings, encoding=encoding)
    sets: dict[str, dict[str, Any]] = {}
    for table in file.tables:
        for row in _iterate_rows(table):
            try:
                _merge_row(sets.setdefault(row.set_path, {"name": row.set_path}), row.cells)
            except NwdError as error:
                raise NwdError("INVALID_FILE", f"{row.location}: {error.message}", "Correct that row.") from None
    if not sets:
        raise NwdError("INVALID_FILE", f"{path.name} has a header but no sets.", "Add a row for each filter.")
    recognized = {normalize_heading(heading) for headings in _HEADINGS.values() for heading in headings}
    headings = dict.fromkeys(heading for table in file.tables for heading in table.headings if heading)
    unused = [heading for heading in headings if normalize_heading(heading) not in recognized]
    summary = SpreadsheetSummary(source=file.describe_source(), unused_columns=truncate_names(unused))
    return SetSpreadsheet(parse_definitions(list(sets.values())), summary)


def _iterate_rows(table: Table) -> Iterator[_SetRow]:
    """Yield the rows of `table`. A row without a name continues the previous set."""
    columns = {key: index for key, names in _HEADINGS.items() if (index := table.find_column(*names)) is not None}
    name = ""
    for line, cells in table.rows:
        row = {key: cells[index] for key, index in columns.items() if cells[index] is not None}
        location = f"Line {line} of {table.source}"
        for key, cell in row.items():
            if isinstance(cell, UnreadableCell):
                message = table.describe_unreadable(line, columns[key], cell)
                raise NwdError("INVALID_FILE", message, "Correct that cell, and save the file in Excel.")
            if key in ("case_sensitive", "topmost_only") and (flag := parse_boolean(cell)) is not None:
                row[key] = flag
        if "name" in row:
            name = get_displayed_text(row["name"])
            if "folder" in columns:
                name = paths.join_path([*paths.split_path(get_displayed_text(row.get("folder"))), name])
        if not name:
            raise NwdError("INVALID_FILE", f"{location} names no set.", "Fill in its name.")
        yield _SetRow(location, name, row)


def _merge_row(definition: dict[str, Any], row: dict[str, Cell]) -> None:
    arguments: dict[str, Any] = {key: row[key] for key in ("match", "topmost_only") if key in row}
    if any(key in row for key in _FILTER_FIELDS):
        item_filter = {
            key: get_displayed_text(row[key]) for key in ("category", "property", "operator", "group") if key in row
        }
        item_filter["operator"] = "_".join(item_filter.get("operator", "contains").split())
        arguments["filters"] = [
            item_filter | {"value": _to_operand(row.get("value")), "case_sensitive": row.get("case_sensitive")}
        ]
    for key, argument in (("scope", "scope"), ("item", "item_ids")):
        if key in row:
            arguments[argument] = [get_cell_text(row[key])]
    if not arguments:
        raise NwdError("INVALID_ARGUMENT", "it has neither a filter nor an item.")
    if "item_ids" not in arguments or len(arguments) > 1:
        parse_definitions([arguments])
    for argument, value in arguments.items():
        if isinstance(value, list):
            definition.setdefault(argument, []).extend(value)
        else:
            definition[argument] = value


def _to_operand(cell: Cell) -> object:
    if isinstance(cell, datetime):
        return cell.date().isoformat() if cell.time() == time() else cell.isoformat()
    return cell.real if isinstance(cell, FormattedInteger | FormattedFloat) else cell
