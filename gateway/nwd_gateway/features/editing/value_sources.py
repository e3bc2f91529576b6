"""Builds assignments from literal values for `item_ids`, or from a table whose rows are matched by GUID."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import field
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.editing.conversion import matches_export
from nwd_gateway.features.editing.property_writer import Assignment, parse_property_name
from nwd_gateway.features.item_arguments import describe_empty_references
from nwd_gateway.formats.tables.cell_types import UnreadableCell
from nwd_gateway.formats.tables.reader import (
    Row,
    Table,
    TableSource,
    get_cell_text,
    read_tables,
    resolve_table_path,
)
from nwd_gateway.formats.text_samples import truncate_names
from nwd_gateway.model.index.column import to_positions
from nwd_gateway.model.index.column_names import BUILT_IN_COLUMNS, PropertyReference, parse_column
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.index.sizes import SIZE_COLUMNS
from nwd_gateway.model.items.references import find_by_guid, resolve_references
from nwd_host.common.errors import NwdError, join_names
from nwd_host.contract.bulk_reads import ANY_PROPERTY, PropertyName

_KEY_HEADINGS = ("guid", "GlobalId", "IfcGUID", "IfcGlobalId", "Item::GUID")
_MAX_REPORTED_ROWS = 50


class UnmatchedRow(Result):
    """A row whose GUID matches no item."""

    sheet: str | None = None
    line: int
    guid: str


class TableSummary(Result):
    """What was read from a table file, and what was skipped."""

    source: TableSource = field(metadata=INLINE)
    rows_read: int
    rows_unmatched: int
    unmatched: Sequence[UnmatchedRow] = ()
    ignored_columns: Sequence[str] = ()
    guids_of_several_items: Sequence[str] = ()


class TableAssignments(NamedTuple):
    """One assignment for each writable column of a table file."""

    assignments: list[Assignment]
    summary: TableSummary


class _RowMatch(NamedTuple):
    """A row, and one element that it applies to."""

    row: Row
    position: int
    source_positions: Sequence[int] = ()
    """The items that the row may have been exported from, unless that is known to be the element itself."""


def build_assignments(
    model: Model, item_ids: Sequence[str], values: Mapping[str, Any], category: str | None
) -> list[Assignment]:
    """Return an assignment of each of `values` to the elements of `item_ids`. `category` applies to bare names."""
    referenced = resolve_references(model, item_ids)
    if not referenced.total:
        raise NwdError("NOT_FOUND", describe_empty_references(item_ids), "Find the items with nwd_find_items.")
    # A user's selection contains geometry leaves, but the data belongs on their elements.
    items = referenced.with_positions(np.unique(referenced.index.elements.get_owners_or_self(referenced.positions)))
    names = _require_distinct_names([parse_property_name(text, category) for text in values], "values")
    for name, value in values.items():
        if not isinstance(value, str | int | float | None) or "\0" in str(value):
            message = f"values[{name[:80]!r}] is {str(value)[:60]!r}, which is not a valid property value."
            raise NwdError("INVALID_ARGUMENT", message, "Give a text, a number, true or false.")
    return [Assignment(name, items, [value] * items.total) for name, value in zip(names, values.values(), strict=True)]


def _require_distinct_names(names: list[PropertyName], source: str) -> list[PropertyName]:
    if len(set(names)) < len(names):
        duplicate = next(name for name in names if names.count(name) > 1)
        raise NwdError("INVALID_ARGUMENT", f"{source} names {duplicate.name!r} twice.", "Keep one of them.")
    return names


def read_assignments(
    model: Model, path: str, category: str | None, key_column: str | None, encoding: str | None
) -> TableAssignments:
    """Read an assignment for each column of the table at `path`, matching rows by the GUIDs in `key_column`.

    `category` applies to bare headings, and `encoding` to a CSV file.
    """
    key_headings = (key_column,) if key_column else _KEY_HEADINGS
    file = read_tables(resolve_table_path(path), key_headings, encoding=encoding)
    guids = [[get_cell_text(cell) for cell in table.get_column(*key_headings)] for table in file.tables]
    matches = find_by_guid(model, {guid for column in guids for guid in column if guid})
    owners = iter(
        model.get_index().elements.get_owners_or_self(np.concatenate([to_positions(()), *matches.values()])).tolist()
    )
    elements = {guid: sorted(set(islice(owners, len(positions)))) for guid, positions in matches.items()}
    assignments: list[Assignment] = []
    unmatched: list[UnmatchedRow] = []
    ignored: list[str] = []
    for table, keys in zip(file.tables, guids, strict=True):
        sheet = table.source if len(file.tables) > 1 else None
        rows = zip(table.rows, keys, strict=True)
        unmatched += [
            UnmatchedRow(sheet=sheet, line=row.line, guid=guid[:60]) for row, guid in rows if guid not in elements
        ]
        row_matches = _match_rows(model, table, keys, elements)
        key_index, table_assignments = table.find_column(*key_headings), []
        for column_index, heading in enumerate(table.headings):
            if column_index == key_index:
                continue
            is_built_in = heading.lower() in ("", *BUILT_IN_COLUMNS) or (heading in SIZE_COLUMNS and _is_export(table))
            if not is_built_in and (assignment := _read_column(model, table, column_index, row_matches, category)):
                table_assignments.append(assignment)
            else:
                ignored.append(heading or f"column {column_index + 1}")
        _require_distinct_names([assignment.name for assignment in table_assignments], table.source)
        assignments += table_assignments
    if not assignments and not any(map(_is_export, file.tables)):
        built_in = f": {join_names(ignored, 30)} are built in." if ignored else "."
        message = f"{file.tables[0].source} has no column to write{built_in}"
        raise NwdError("INVALID_FILE", message, "Add a column for each property, headed Name or Category::Name.")
    summary = TableSummary(
        source=file.describe_source(),
        rows_read=sum(map(len, guids)),
        rows_unmatched=len(unmatched),
        unmatched=unmatched[:_MAX_REPORTED_ROWS],
        ignored_columns=truncate_names(ignored),
        guids_of_several_items=truncate_names([guid for guid, positions in elements.items() if len(positions) > 1]),
    )
    return TableAssignments(assignments, summary)


def _is_export(table: Table) -> bool:
    return {"id", "guid"} <= set(table.headings)


def _match_rows(model: Model, table: Table, guids: Sequence[str], elements: Mapping[str, list[int]]) -> list[_RowMatch]:
    """Match rows to elements by GUID. The id column of an export distinguishes elements that share one."""
    item_ids = table.get_column("id") if _is_export(table) else [None] * len(guids)
    element_positions = to_positions(sorted({position for guid in guids for position in elements.get(guid, ())}))
    element_ids = dict(zip(model.get_index().get_ids(element_positions), element_positions.tolist(), strict=True))
    other_ids = sorted({get_cell_text(item_id) for item_id in item_ids if item_id} - element_ids.keys())
    node_positions = _find_nodes(model, other_ids)
    row_matches = []
    for row, guid, item_id in zip(table.rows, guids, map(get_cell_text, item_ids), strict=True):
        positions = elements.get(guid, [])
        if element_ids.get(item_id) in positions:
            row_matches.append(_RowMatch(row, element_ids[item_id]))
        elif item_id in node_positions:
            row_matches += [_RowMatch(row, position, [node_positions[item_id]]) for position in positions]
        else:
            row_matches += [
                _RowMatch(row, position, positions if item_id and len(positions) > 1 else ()) for position in positions
            ]
    return row_matches


def _find_nodes(model: Model, item_ids: Sequence[str]) -> dict[str, int]:
    """Return the position of each of the current `item_ids` that names a node below an element."""
    current_prefix = model.get_item_id("")
    current_ids = {item_id for item_id in item_ids if item_id.startswith(current_prefix)}
    if not current_ids:
        return {}
    index = model.get_index()
    nodes = index.tree.all_positions[
        index.elements.get_owners_or_self(index.tree.all_positions) != index.tree.all_positions
    ]
    pairs = zip(index.get_ids(nodes), nodes.tolist(), strict=True)
    return {item_id: position for item_id, position in pairs if item_id in current_ids}


def _is_writable_heading(heading: str) -> bool:
    """Return whether the exported column `heading` reads the same property that it would write."""
    with suppress(NwdError):
        name = parse_property_name(heading, None)
        return parse_column(heading) == [PropertyReference(heading, (name,), is_unqualified=False)]
    return False


def _read_column(
    model: Model, table: Table, column_index: int, row_matches: Sequence[_RowMatch], category: str | None
) -> Assignment | None:
    """Return None for an unedited exported column whose heading is not a plain `Category::Name`."""
    heading = table.headings[column_index]
    nonempty = [row_match for row_match in row_matches if row_match.row.cells[column_index] is not None]
    for row in (row_match.row for row_match in nonempty):
        cell = row.cells[column_index]
        cell = UnreadableCell("a NUL character") if isinstance(cell, str) and "\0" in cell else cell
        if isinstance(cell, UnreadableCell):
            message = table.describe_unreadable(row.line, column_index, cell)
            raise NwdError("INVALID_FILE", message, "Correct or empty that cell, and save the file in Excel.")

    if _is_export(table) and not _is_writable_heading(heading):
        with suppress(NwdError):  # an added column, which names no existing property
            if all(_find_unedited(model, heading, column_index, nonempty)):
                return None
        if "|" in heading or ANY_PROPERTY in map(str.strip, heading.split("::", 1)):
            message = f"The edited column {heading[:80]!r} of {table.source} names several properties."
            raise NwdError("INVALID_FILE", message, "Head it with the one Category::Name to write.")
    name = parse_property_name(heading, category)
    if ambiguous := [row_match for row_match in nonempty if row_match.source_positions]:
        with suppress(NwdError):  # also an added column
            unedited = _find_unedited(model, f"{name.category}::{name.name}", column_index, ambiguous)
            nonempty = [row_match for row_match in nonempty if not row_match.source_positions]
            nonempty += [
                row_match for row_match, is_unedited in zip(ambiguous, unedited, strict=True) if not is_unedited
            ]
    items = Items(model.get_index(), to_positions([row_match.position for row_match in nonempty]))
    rows = [row_match.row for row_match in nonempty]
    return Assignment(name, items, [row.cells[column_index] for row in rows], table.source, [row.line for row in rows])


def _find_unedited(model: Model, heading: str, column_index: int, row_matches: Sequence[_RowMatch]) -> list[bool]:
    """Return, for each of `row_matches`, whether its cell equals what export_items writes under `heading`."""
    candidates = [row_match.source_positions or [row_match.position] for row_match in row_matches]
    positions = sorted({position for group in candidates for position in group})
    values = dict(
        zip(positions, model.get_index().read_columns([heading], to_positions(positions))[0].to_list(), strict=True)
    )
    return [
        any(matches_export(row_match.row.cells[column_index], values[position]) for position in group)
        for row_match, group in zip(row_matches, candidates, strict=True)
    ]
