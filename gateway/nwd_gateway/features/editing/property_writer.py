"""Computes which properties change, and applies the changes as one undo step."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Literal, NamedTuple

from pydantic import Field

from nwd_gateway.core.arguments import ArgumentGroup
from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.core.pagination import Row
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.editing.conversion import CellInput, ColumnContext, ValueType, convert_column, get_value_kind
from nwd_gateway.features.editing.current_values import read_current_values, resolve_categories
from nwd_gateway.formats.tables.cell_types import Cell, FormattedNumber
from nwd_gateway.formats.tables.dates import DayOrder
from nwd_gateway.formats.tables.reader import get_displayed_text
from nwd_gateway.model.index.column_names import ANY_CATEGORY
from nwd_gateway.model.index.model import Items, Model, UndoStep
from nwd_gateway.model.index.values import get_value_type, to_json_with_unit
from nwd_host.common.errors import NwdError, join_names
from nwd_host.contract.bulk_reads import ANY_PROPERTY, PropertyName, TypedValue, Value, fold_name
from nwd_host.contract.capabilities import Capability
from nwd_host.contract.custom_properties import PropertyChange, WriteProperties

_PREVIEW_ROWS = 20
_PREVIEW_CHARACTERS = 200
_MAX_REPORTED_COLUMNS = 50
_MAX_NAME_LENGTH = 255


class WriteOptions(ArgumentGroup):
    types: dict[str, ValueType] | None = Field(
        None, description="Name: text, number, boolean or date. Else a property keeps its type, and new text is text"
    )
    date_order: DayOrder | None = Field(None, description="Only if the dates are ambiguous")
    dry_run: bool = False


class Assignment(NamedTuple):
    """One column of values. An item may occur more than once."""

    name: PropertyName
    items: Items
    cells: Sequence[Cell]
    """One for each item; None removes the property."""
    source: str = "values"
    lines: Sequence[int] | None = None
    """The line number of each cell, if the cells come from a table."""


class ChangePreview(Result):
    """The first changes, as a table."""

    columns: Sequence[str]
    rows: Sequence[Row]


class PropertyWriteResult(Result):
    """What a write changed, and the types that its values were converted to."""

    items_changed: int
    values_changed: int
    values_unchanged: int
    first_changes: ChangePreview
    read_as: dict[str, dict[str, int]]
    """The number of values by property name, then by type."""
    read_as_not_shown: int = 0
    dry_run: bool = False
    note: str | None = None
    undo: UndoStep | None = field(default=None, metadata=INLINE)


def parse_property_name(text: str, category: str | None) -> PropertyName:
    """Parse `text` as `Category::Name`, or as a name within `category`."""
    prefix, separator, name = (part.strip() for part in text.partition("::"))
    category, name = (prefix, name) if separator else ((category or "").strip(), prefix)
    if not category:
        raise NwdError(
            "INVALID_ARGUMENT",
            f"The property name {text[:80]!r} has no category.",
            "Pass category, or write Category::Name.",
        )
    if not all(0 < len(part) <= _MAX_NAME_LENGTH and part.isprintable() for part in (category, name)):
        message = f"{text[:80]!r} is not a valid property name."
        raise NwdError("INVALID_ARGUMENT", message, f"Use 1 to {_MAX_NAME_LENGTH} printable characters.")
    if category == ANY_CATEGORY or name == ANY_PROPERTY:
        message = f"{f'{category}::{name}'[:80]!r} has a wildcard, and cannot be written."
        raise NwdError("INVALID_ARGUMENT", message, "Name the one Category::Name to write.")
    return PropertyName(category, name)


def _are_values_equal(new: Value | None, old: Value | None) -> bool:
    if isinstance(new, TypedValue) and isinstance(old, TypedValue) and new.kind == old.kind:
        if isinstance(new.data, int | float) and isinstance(old.data, int | float):
            return math.isclose(new.data, old.data, rel_tol=1e-12)
        if new.kind == "date":
            return new.data == old.data or str(old.data).rstrip("Z") == f"{new.data}T00:00:00"
    return new == old


def _resolve_types(types: Mapping[str, ValueType], names: Sequence[PropertyName]) -> list[ValueType | None]:
    """Return the type that `types` requests for each of `names`, by its full or its bare name."""
    spellings = [(f"{category}::{name}", name) for category, name in names]
    all_spellings = {spelling for pair in spellings for spelling in pair}
    requested: dict[str, ValueType] = {}
    for text, kind in types.items():
        trimmed = "::".join(map(str.strip, text.split("::", 1)))
        matches = all_spellings & {trimmed} or {
            spelling for spelling in all_spellings if fold_name(spelling) == fold_name(trimmed)
        }
        if not matches:
            hint = f"Use one of: {join_names([name.name for name in names], 30)}."
            raise NwdError("INVALID_ARGUMENT", f"types names {trimmed[:80]!r}, which is not being written.", hint)
        requested |= dict.fromkeys(matches, kind)
    return [requested.get(full_name) or requested.get(bare_name) for full_name, bare_name in spellings]


def write_properties(model: Model, assignments: Sequence[Assignment], options: WriteOptions) -> PropertyWriteResult:
    """Write the values of `assignments` that differ from those in `model`, converted according to `options`."""
    names = [assignment.name for assignment in assignments]
    requested_types = _resolve_types(options.types or {}, names)
    stores_units = model.connection.supports(Capability.PROPERTY_UNITS)
    planned: defaultdict[str, defaultdict[str, dict[str, Value | None]]] = defaultdict(lambda: defaultdict(dict))
    number_texts: defaultdict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    categories = list(dict.fromkeys(str(name.category) for name in names))
    assigned: dict[tuple[str, str, str], tuple[str, Value | None]] = {}
    type_counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    preview: list[list[object]] = []
    changed_count = unchanged_count = 0
    for assignment, requested_type in zip(assignments, requested_types, strict=True):
        raise_if_cancelled()
        name, items, source = assignment.name, assignment.items, assignment.source
        variants = [category for category in categories if fold_name(category) == fold_name(str(name.category))]
        item_categories = resolve_categories(items, str(name.category), variants)
        current_values = read_current_values(items, name)
        existing = [current.value for current in current_values]
        existing_kinds = set(map(get_value_kind, existing)) - {None}
        default_kind = existing_kinds.pop() if len(existing_kinds) == 1 else None
        context = ColumnContext(source, name.name, requested_type, default_kind, options.date_order, stores_units)
        inputs = list(map(CellInput, assignment.cells, assignment.lines or [0] * items.total, existing, strict=True))
        for key, item_category, current, (cell, line, old), new in zip(
            items.get_keys(), item_categories, current_values, inputs, convert_column(inputs, context), strict=True
        ):
            category = current.category or item_category
            property_key = category, key, current.name or fold_name(name.name)
            if property_key in assigned:
                first_name, first_value = assigned[property_key]
                if _are_values_equal(new, first_value):
                    continue
                raise _build_conflict_error(first_name, name.name, source, line)
            assigned[property_key] = name.name, new
            if new is not None:
                type_counts[name.name][get_value_type(new)] += 1
            if _are_values_equal(new, old):
                unchanged_count += 1
                continue
            changed_count += 1
            planned[category][key][current.name or name.name] = new
            if isinstance(cell, FormattedNumber) and isinstance(new, TypedValue) and not (old or requested_type):
                number_texts[category, key][current.name or name.name] = get_displayed_text(cell)
            if len(preview) < _PREVIEW_ROWS:
                preview.append(
                    [model.get_item_id(key), f"{category}::{name.name}", _format_preview(old), _format_preview(new)]
                )

    note = undo = None
    if planned and not options.dry_run:
        edits = [
            WriteProperties(category=category, changes=_group_changes(category, by_key, number_texts))
            for category, by_key in planned.items()
        ]
        outcome = model.apply_edits(f"Set properties of {', '.join(planned)}"[:200], edits)
        undo = outcome.undo
        removal_count = sum(None in values.values() for by_key in planned.values() for values in by_key.values())
        if count := min(removal_count, sum(map(len, planned.values())) - sum(outcome.results)):
            note = f"{count} items keep a value that belongs to their type, and cannot be removed from one item."
    return PropertyWriteResult(
        items_changed=len({key for by_key in planned.values() for key in by_key}),
        values_changed=changed_count,
        values_unchanged=unchanged_count,
        first_changes=ChangePreview(columns=["id", "property", "old", "new"], rows=preview),
        read_as={name[:100]: dict(counts) for name, counts in list(type_counts.items())[:_MAX_REPORTED_COLUMNS]},
        read_as_not_shown=max(len(type_counts) - _MAX_REPORTED_COLUMNS, 0),
        dry_run=options.dry_run,
        note=note,
        undo=undo,
    )


def _build_conflict_error(first_name: str, second_name: str, source: str, line: int) -> NwdError:
    location = f"Line {line} of {source}" if line else source
    code: Literal["INVALID_FILE", "INVALID_ARGUMENT"] = "INVALID_FILE" if line else "INVALID_ARGUMENT"
    if first_name == second_name:
        message = f"{location} gives its item a second, different {second_name}."
        return NwdError(code, message, "Keep one row for each GUID, and one column for each property.")
    message = f"{location} names one property of an item twice, as {first_name!r} and {second_name!r}."
    return NwdError(code, message, "Keep one of them, or give both the same value.")


def _format_preview(value: Value | None) -> object:
    preview = to_json_with_unit(value)
    return preview if len(str(preview)) <= _PREVIEW_CHARACTERS else str(preview)[:_PREVIEW_CHARACTERS] + "…"


def _group_changes(
    category: str, by_key: dict[str, dict[str, Value | None]], number_texts: Mapping[tuple[str, str], dict[str, str]]
) -> list[PropertyChange]:
    groups: dict[tuple[object, ...], PropertyChange] = {}
    for key, values in by_key.items():
        texts = number_texts.get((category, key), {})
        groups.setdefault((*values.items(), *texts.items()), PropertyChange([], values, texts)).keys.append(key)
    return list(groups.values())
