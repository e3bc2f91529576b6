"""Color overrides: one color for all items, or a color for each value of a column, with a legend."""

import math
from collections.abc import Sequence
from dataclasses import field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nwd_gateway.core.pagination import TablePage
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.item_arguments import describe_empty_references
from nwd_gateway.features.visibility.colors import (
    CATEGORICAL_COLORS,
    NO_VALUE_COLOR,
    OTHER_VALUES_COLOR,
    build_color_ramp,
    format_hex_color,
)
from nwd_gateway.features.visibility.legends import Legend, LegendKey, record_legend
from nwd_gateway.model.index.column import Column, Mask
from nwd_gateway.model.index.model import Items, Model, UndoStep
from nwd_gateway.model.index.values import (
    get_value_type,
    is_blank,
    round_conversion_error,
    to_json_with_unit,
    to_quantity,
    to_text,
)
from nwd_gateway.model.items.references import resolve_references, resolve_scope
from nwd_host.common.errors import NwdError
from nwd_host.contract.bulk_reads import Value
from nwd_host.contract.primitive import Edit
from nwd_host.contract.units import parse_quantity
from nwd_host.contract.visibility import AppearanceOverride, ResetAppearance, RgbColor, SetAppearance, SetHighlights

_AUTOMATIC_RANGE_COUNT = 5


class LegendEntry(NamedTuple):
    """One color of a legend, and the mask of the elements that have it."""

    label: object
    color: RgbColor
    mask: Mask


class AppearanceChange(Result):
    """The number of items whose appearance changed, and the legend if they were colored by a column."""

    legend: TablePage | None = field(default=None, metadata=INLINE)
    changed: int
    undo: UndoStep | None = field(default=None, metadata=INLINE)


def set_color(
    model: Model, item_ids: Sequence[str], color: RgbColor | None, transparency: float | None
) -> AppearanceChange:
    """Override the `color` and the `transparency`, from 0 to 1, of `item_ids`. None leaves that value unchanged."""
    items = resolve_references(model, item_ids)
    if not items.total:
        raise NwdError("NOT_FOUND", describe_empty_references(item_ids), "Find some with nwd_find_items.")
    paints = [AppearanceOverride(keys=items.get_keys(), colour=color, transparency=transparency)]
    return _apply_edit(model, "Colour items", SetAppearance(paints=paints))


def reset_colors(model: Model, item_ids: Sequence[str], *, include_user_overrides: bool) -> AppearanceChange:
    """Remove the overrides of `item_ids`, or of all items if it is empty.

    `include_user_overrides` also removes those that the user made.
    """
    keys = resolve_references(model, item_ids).get_keys() if item_ids else None
    return _apply_edit(model, "Reset colours", ResetAppearance(keys=keys, users_too=include_user_overrides))


def color_by_column(
    model: Model, item_ids: Sequence[str], column_name: str, ranges: Sequence[str], transparency: float | None
) -> AppearanceChange:
    """Color the elements of `item_ids` by their values of `column_name`, with `transparency` from 0 to 1.

    Numbers are grouped by the bounds `ranges`, or by automatic ones if there are more values than colors.
    """
    elements = _resolve_elements(model, item_ids)
    column = elements.read_column(column_name)
    blank_mask = column.test_values(is_blank)
    nonblank = Column(column.codes * ~blank_mask, column.dictionary)
    values = nonblank.get_distinct_values()[1]
    is_continuous = len(values) > len(CATEGORICAL_COLORS) and all(get_value_type(value) == "number" for value in values)
    entries = _group_by_range(nonblank, column_name, ranges) if ranges or is_continuous else _group_by_value(nonblank)
    empty_entries = [
        LegendEntry("(blank)", NO_VALUE_COLOR, blank_mask),
        LegendEntry("(missing)", NO_VALUE_COLOR, ~column.present),
    ]
    entries += [entry for entry in empty_entries if entry.mask.any()]

    paints = _build_paints(elements, entries, transparency)
    rows = [(entry.label, format_hex_color(entry.color), int(entry.mask.sum())) for entry in entries]
    legend = TablePage(columns=[column_name, "color", "elements"], rows=rows, total=len(rows))
    keys = [LegendKey(str(entry.label), entry.color) for entry in entries if entry.mask.any()]
    layers = [(elements.index.tree.get_positions(paint.keys), paint.colour) for paint in paints]
    change = _apply_edit(model, f"Colour by {column_name}", SetAppearance(paints=paints), legend)
    record_legend(model, Legend(column_name, keys), layers)
    return change


def _apply_edit(model: Model, label: str, edit: Edit[int], legend: TablePage | None = None) -> AppearanceChange:
    outcome = model.apply_edits(label, [edit])
    # Highlights would cover the new colors.
    model.call(SetHighlights(paints=[]))
    changed_count = outcome.results[0]
    return AppearanceChange(legend=legend, changed=changed_count, undo=outcome.undo if changed_count else None)


def _resolve_elements(model: Model, item_ids: Sequence[str]) -> Items:
    """Return the elements below `item_ids`. Spaces and sites are included only if they are referenced directly."""
    scope = resolve_scope(model, item_ids)
    elements, tree = scope.index.elements, scope.index.tree
    positions = elements.find_distinct_owners(scope.positions)
    referenced = (
        elements.get_owners_or_self(model.to_whole_tree(resolve_references(model, item_ids)).positions)
        if item_ids
        else positions[:0]
    )
    positions = positions[~elements.is_space_or_site[positions] | tree.to_mask(referenced)[positions]]
    if not len(positions):
        raise NwdError(
            "NOT_FOUND",
            f"item_ids={list(item_ids)!r:.200} contains no element to color.",
            "Find some with nwd_find_items.",
        )
    return scope.with_positions(positions)


def _build_paints(
    elements: Items, entries: Sequence[LegendEntry], transparency: float | None
) -> list[AppearanceOverride]:
    """Order the overrides by depth, so that parts follow their assemblies.

    A part without a value inherits its color.
    """
    tree, positions = elements.index.tree, elements.positions
    depths = tree.depths[positions]
    has_value = np.any([entry.mask for entry in entries if entry.color != NO_VALUE_COLOR] or [depths < 0], axis=0)
    inherits = ~has_value & tree.to_mask(tree.expand_subtrees(positions[has_value]))[positions]
    return [
        AppearanceOverride(keys=tree.get_keys(group), colour=entry.color, transparency=transparency)
        for depth in np.unique(depths)
        for entry in entries
        if len(group := positions[entry.mask & ~inherits & (depths == depth)])
    ]


def _group_by_value(column: Column) -> list[LegendEntry]:
    """Assign colors in value order, not by frequency, so that another revision of the model gets the same colors."""
    codes, values = column.get_distinct_values()
    counts = np.bincount(column.codes)[codes]
    by_frequency = sorted(range(len(values)), key=lambda index: (-counts[index], _get_sort_key(values[index])))
    listed = sorted(by_frequency[: len(CATEGORICAL_COLORS)], key=lambda index: _get_sort_key(values[index]))
    entries = [
        LegendEntry(to_json_with_unit(values[index]), CATEGORICAL_COLORS[rank], column.codes == codes[index])
        for rank, index in enumerate(listed)
    ]
    if unlisted := by_frequency[len(CATEGORICAL_COLORS) :]:
        entries.append(
            LegendEntry(f"({len(unlisted)} other values)", OTHER_VALUES_COLOR, np.isin(column.codes, codes[unlisted]))
        )
    return entries


def _get_sort_key(value: Value) -> tuple[float, str, str]:
    quantity = to_quantity(value)
    return quantity.number if quantity else math.inf, to_text(value).casefold(), to_text(value)


def _group_by_range(column: Column, column_name: str, ranges: Sequence[str]) -> list[LegendEntry]:
    quantities = [quantity for quantity in map(to_quantity, column.get_distinct_values()[1]) if quantity]
    units = {quantity.unit for quantity in quantities}
    if len(units) != 1:
        problem = (
            f"mixes units ({', '.join(sorted(unit or 'none' for unit in units))})" if units else "contains no numbers"
        )
        raise NwdError(
            "INVALID_ARGUMENT",
            f"color_by={column_name!r} {problem} among these items.",
            "Narrow item_ids, or drop ranges.",
        )
    unit = units.pop()
    # Rounded as replies show them, so that a 3 m wall from a file in millimetres is not below 3 m.
    numbers = column.to_numbers(
        lambda value: round_conversion_error(quantity.number) if (quantity := to_quantity(value)) else math.nan
    )
    bounds = sorted({_parse_bound(text, column_name, unit) for text in ranges}) or _compute_automatic_bounds(
        numbers[~np.isnan(numbers)]
    )
    suffix = f" {unit}" if unit else ""
    labels = [f"< {bounds[0]}", *(f"{low} to < {high}" for low, high in pairwise(bounds)), f">= {bounds[-1]}"]
    range_indexes = np.where(np.isnan(numbers), -1, np.digitize(numbers, bounds))
    colors = build_color_ramp(len(labels))
    entries = [LegendEntry(label + suffix, colors[index], range_indexes == index) for index, label in enumerate(labels)]
    is_text = column.present & np.isnan(numbers)
    return [*entries, LegendEntry("(not a number)", OTHER_VALUES_COLOR, is_text)] if is_text.any() else entries


def _parse_bound(text: str, column_name: str, unit: str | None) -> float:
    quantity = parse_quantity(text)
    if quantity is None or quantity.unit not in (None, unit):
        expected = f"in {unit}" if unit else "a plain number"
        message = f"ranges contains {text[:40]!r}, which is not a valid bound: {column_name} is {expected}."
        raise NwdError("INVALID_ARGUMENT", message)
    return round_conversion_error(quantity.number)


def _compute_automatic_bounds(numbers: NDArray[np.float64]) -> list[float]:
    """Return bounds of three significant digits, with about the same number of distinct values in each range."""
    fractions = np.arange(1, _AUTOMATIC_RANGE_COUNT) / _AUTOMATIC_RANGE_COUNT
    exact = np.quantile(np.unique(numbers), fractions)
    rounded = {round_conversion_error(float(f"{bound:.3g}")) for bound in exact}
    return sorted(rounded if len(rounded) == len(exact) else set(map(round_conversion_error, exact.tolist())))
