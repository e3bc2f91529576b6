"""The reader of geometric rules from a CSV or XLSX file, a rule to a row."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from nwd_gateway.features.audit.geometry_rules.rules import LENGTH_FIELDS, MAX_RULE_COUNT, SLOPE_FIELDS, Rule
from nwd_gateway.formats.tables.cell_types import Cell, Percentage, UnreadableCell
from nwd_gateway.formats.tables.reader import (
    Row,
    Table,
    TableSource,
    get_cell_text,
    get_displayed_text,
    normalize_heading,
    read_tables,
)
from nwd_host.common.errors import NwdError, find_nearest_names, format_validation_error

_NAME_HEADINGS = ("Name", "Rule", "Rule name")
_KIND_HEADINGS = ("Kind", "Check", "Rule kind")
_GROUP_FIELDS = {"": ("scope", "filters"), "to_": ("to", "to_filters"), "ignore_": ("ignore", "ignore_filters")}
"""By the prefix of a group's headings, its fields of `Rule`."""
_FILTER_PARTS = ("category", "property", "operator", "value")
_COLUMNS = (
    *("name", "kind", "side", *LENGTH_FIELDS, *SLOPE_FIELDS),
    *(references for references, _ in _GROUP_FIELDS.values()),
    *(prefix + part for prefix in _GROUP_FIELDS for part in ("type", *_FILTER_PARTS)),
)
_COLUMNS_BY_HEADING = (
    {normalize_heading(column): column for column in _COLUMNS}
    | {normalize_heading(heading): "name" for heading in _NAME_HEADINGS}
    | {normalize_heading(heading): "kind" for heading in _KIND_HEADINGS}
    | {"toscope": "to", "ignorescope": "ignore", "types": "type"}
)
_CHOICE_ALIASES = {"freespace": "free_space", "infront": "front", "infrontof": "front", "bothsides": "both"}
_HEADING_WITH_UNIT = re.compile(r"(.*?)[\s_]*(?:[(\[]\s*(.+?)\s*[)\]]|(?<=[\s_])(mm|cm|m|ft|%))\s*", re.IGNORECASE)
_BARE_NUMBER = re.compile(r"[\d.,]+")
_GROUPED_MILLIMETERS = re.compile(r"[1-9]\d?[.,]\d{3}\s*[cm]m", re.IGNORECASE)
_HINT = f"The columns are: {', '.join(_COLUMNS)}."


class RuleFile(NamedTuple):
    rules: list[Rule]
    source: TableSource
    unused_headings: list[str]
    """The columns that are no part of a rule, such as notes."""


class _Column(NamedTuple):
    position: int
    unit: str
    """The unit that the heading states for bare numbers."""


def read_rule_file(path: Path) -> RuleFile:
    """Read the rules on every visible sheet at `path`. Any invalid row raises INVALID_FILE."""
    file = read_tables(path, _NAME_HEADINGS, _KIND_HEADINGS)
    if not 0 < (row_count := sum(len(table.rows) for table in file.tables)) <= MAX_RULE_COUNT:
        message = f"{path.name} has {row_count:,} rows below its header; expected 1 to {MAX_RULE_COUNT} rules."
        raise NwdError("INVALID_FILE", message, _HINT)
    rules: list[Rule] = []
    unused_headings: list[str] = []
    for table in file.tables:
        columns = _map_columns(table)
        positions = {column.position for column in columns.values()}
        unused_headings += [text for index, text in enumerate(table.headings) if text and index not in positions]
        rules += [_parse_rule(table, row, columns) for row in table.rows]
    return RuleFile(rules, file.describe_source(), list(dict.fromkeys(unused_headings)))


def _map_columns(table: Table) -> dict[str, _Column]:
    columns: dict[str, _Column] = {}
    for position, heading in enumerate(table.headings):
        match = _HEADING_WITH_UNIT.fullmatch(heading)
        text, unit = (match[1], match[2] or match[3]) if match else (heading, "")
        normalized = re.sub("^(min|max)imum", r"\1", normalize_heading(text))
        if (name := _COLUMNS_BY_HEADING.get(normalized)) in columns:
            raise NwdError("INVALID_FILE", f"{table.source} has two columns for {name}.", "Rename or delete one.")
        if name:
            columns[name] = _Column(position, unit.lower())
        elif normalized.startswith(("min", "max")) or get_close_matches(normalized, _COLUMNS_BY_HEADING, cutoff=0.85):
            # Skipping a misspelled limit or condition would change the rule.
            nearest = "".join(f" Did you mean {name!r}?" for name in find_nearest_names(text, _COLUMNS)[:1])
            raise NwdError("INVALID_FILE", f"{table.source} has the unknown column {heading[:60]!r}.{nearest}", _HINT)
    return columns


def _parse_rule(table: Table, row: Row, columns: dict[str, _Column]) -> Rule:
    texts = {}
    for name, column in columns.items():
        if isinstance(cell := row.cells[column.position], UnreadableCell):
            raise NwdError("INVALID_FILE", table.describe_unreadable(row.line, column.position, cell), _HINT)
        is_limit = name in (*LENGTH_FIELDS, *SLOPE_FIELDS)
        if text := _format_limit(cell, column.unit) if is_limit else get_displayed_text(cell):
            texts[name] = text
        if is_limit and isinstance(cell, str) and _GROUPED_MILLIMETERS.fullmatch(text):
            message = f"Line {row.line} of {table.source} has {name}={text!r}, which is ambiguous."
            raise NwdError("INVALID_FILE", message, "Remove the thousands separator.")
    fields: dict[str, object] = {name: texts[name] for name in ("name", *LENGTH_FIELDS, *SLOPE_FIELDS) if name in texts}
    for name in texts.keys() & {"kind", "side"}:
        fields[name] = _CHOICE_ALIASES.get(choice := normalize_heading(texts[name]), choice)
    for prefix, (references, filters) in _GROUP_FIELDS.items():
        fields[references] = _split_list(texts.get(references, ""), ";\n")
        fields[filters] = list(_iterate_filters(texts, prefix))
    try:
        return Rule.model_validate(fields)
    except ValidationError as error:
        received = ", ".join(f"{name}={text[:40]!r}" for name, text in texts.items())
        message = f"Line {row.line} of {table.source}: {format_validation_error(error)} Received {received}."
        raise NwdError("INVALID_FILE", message, _HINT) from None


def _format_limit(cell: Cell, unit: str) -> str:
    """Return `cell` as text with its unit. A dash, which marks a cell that does not apply, gives an empty string."""
    if isinstance(cell, Percentage):
        return f"{cell * 100:f}%"
    text = get_cell_text(cell)
    if text.lower() in ("-", "–", "—", "n/a"):
        return ""
    return f"{text} {unit}".strip() if _BARE_NUMBER.fullmatch(text) else text


def _iterate_filters(texts: dict[str, str], prefix: str) -> Iterator[dict[str, object]]:
    if types := _split_list(texts.get(f"{prefix}type", ""), ",;\n"):
        yield {"property": "type", "operator": "in", "value": types}
    parts: dict[str, object] = {part: texts[prefix + part] for part in _FILTER_PARTS if prefix + part in texts}
    if str(parts.get("operator")).lower() == "in":
        parts["value"] = _split_list(str(parts.get("value", "")), ",;\n")
    if parts:
        yield parts


def _split_list(text: str, separators: str) -> list[str]:
    return [member.strip() for member in re.split(f"[{separators}]", text) if member.strip()]
