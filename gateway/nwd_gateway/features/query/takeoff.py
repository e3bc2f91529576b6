"""Quantity take-off: totals over elements, each counted once."""

import math
from collections.abc import Sequence
from dataclasses import field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nwd_gateway.core.pagination import Page, TablePage
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.model.filters.arguments import Search
from nwd_gateway.model.filters.engine import Matches, find_matches
from nwd_gateway.model.filters.search_notes import SearchNotes
from nwd_gateway.model.index.column import Column, Dictionary, Mask, Positions, mask_to_positions
from nwd_gateway.model.index.column_names import format_property_name, list_lookups, parse_column
from nwd_gateway.model.index.factorize import combine_labels, find_first_rows
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.index.revit import is_center_line
from nwd_gateway.model.index.sizes import SIZE_COLUMNS
from nwd_gateway.model.index.values import (
    is_blank,
    round_conversion_error,
    round_value,
    to_number_in_unit,
    to_quantity,
    to_text,
)
from nwd_gateway.model.items.item_table import to_json_cells
from nwd_host.common.errors import NwdError
from nwd_host.contract.bulk_reads import NodeFlag, Value

Numbers = NDArray[np.float64]

_FUNCTIONS = ("sum", "min", "max", "avg")
_PART_SUM_TOLERANCE = 0.005
_MAX_ARGUMENT_COUNT = 50
_GROUP_TYPES = ("ifcelementassembly", "assemblies", "model groups")


class Measure(NamedTuple):
    function: str
    column: str


class MeasureNotes(Result):
    """Which properties a measured column was read from, and which elements it leaves out."""

    from_: list[str]
    missing: int
    missing_handle: str | None = None
    no_number_or_no_unit: int = 0
    no_number_handle: str | None = None
    counted_in_assembly_or_parts: int = 0


class ExcludedCounts(Result):
    spaces_and_sites_left_out: int = 0
    center_lines_left_out: int = 0


type MeasureValues = dict[str, float | None]
"""The result of each measure, by its text."""


class Takeoff(Result):
    table: TablePage = field(metadata=INLINE)
    elements: int
    totals: MeasureValues
    units: dict[str, str] = field(default_factory=dict)
    measured: dict[str, MeasureNotes] = field(default_factory=dict)
    by_model: dict[Value | None, MeasureValues] = field(default_factory=dict)
    excluded: ExcludedCounts = field(metadata=INLINE)
    handle: str
    search_notes: SearchNotes = field(metadata=INLINE)


class Amounts(NamedTuple):
    """One property of the elements, as numbers that can be summed."""

    numbers: Numbers
    """NaN for an element that has none, or whose assembly or parts count instead."""
    unit: str | None
    notes: MeasureNotes


def summarize_elements(
    model: Model, search: Search, group_by: Sequence[str], measures: Sequence[str], page: Page
) -> Takeoff:
    """Return `page` of the `measures` of the elements that match `search`, with a row per value of `group_by`."""
    if (argument_count := len(group_by) + len(measures)) > _MAX_ARGUMENT_COUNT:
        message = f"group_by and measures take at most {_MAX_ARGUMENT_COUNT} entries in all. Received {argument_count}."
        raise NwdError("INVALID_ARGUMENT", message)
    measures = measures or ["count"]
    parsed = list(map(_parse_measure, measures))
    measured_names = list(dict.fromkeys(measure.column for measure in parsed if measure.column))
    column_names = [*group_by, *measured_names]
    matches, search_notes = _find_candidates(model, search, column_names)
    elements, excluded = _select_counted_elements(matches, column_names)
    columns = elements.index.read_columns(column_names, elements.positions)
    groupings = list(map(_round_column, columns[: len(group_by)]))
    amounts = {
        name: _read_amounts(model, elements, name, column)
        for name, column in zip(measured_names, columns[len(group_by) :], strict=True)
    }

    def aggregate_measures(groups: Positions, group_count: int) -> list[Numbers]:
        operands = (amounts[measure.column].numbers if measure.column else None for measure in parsed)
        return [
            _aggregate_groups(measure.function, numbers, groups, group_count)
            for measure, numbers in zip(parsed, operands, strict=True)
        ]

    def get_values(results: list[Numbers], group: int) -> MeasureValues:
        return {text: _to_json_number(numbers[group]) for text, numbers in zip(measures, results, strict=True)}

    groups, first_rows = _assign_groups(groupings, elements.total)
    results = aggregate_measures(groups, len(first_rows))
    order = _sort_groups(model, group_by, [column.take(first_rows) for column in groupings], results[0])
    order = order[page.get_slice(len(first_rows))]
    labels = [to_json_cells(column.take(first_rows[order])) for column in groupings]
    result_cells = (map(_to_json_number, numbers[order].tolist()) for numbers in results)
    rows = list(zip(*(cells for cells, _ in labels), *result_cells, strict=True))
    table = page.build_table([*group_by, *measures], rows, len(first_rows))

    units = {name: unit for name, (_, unit) in zip(group_by, labels, strict=True)}
    units |= {
        text: amounts[measure.column].unit for text, measure in zip(measures, parsed, strict=True) if measure.column
    }
    models, by_model = elements.read_column("model"), {}
    if len(model_codes := models.get_distinct_values()[0]) > 1 and list(group_by) != ["model"]:
        # Trades often model the same wall.
        shares = aggregate_measures(models.codes, len(models.dictionary.values))
        by_model = {models.dictionary.values[code]: get_values(shares, code) for code in model_codes}
    return Takeoff(
        table=table,
        elements=elements.total,
        totals=get_values(aggregate_measures(np.zeros_like(groups), 1), 0),
        units={name: unit for name, unit in units.items() if unit},
        measured={name: amounts[name].notes for name in measured_names},
        by_model=by_model,
        excluded=excluded,
        handle=model.create_handle(elements),
        search_notes=search_notes,
    )


def _find_candidates(model: Model, search: Search, columns: Sequence[str]) -> Matches:
    """Return the matches of `search`; for the whole model, without the nodes inside elements if `columns` allow."""
    is_restricted = search.filters or search.topmost_only or search.is_scoped
    if is_restricted or any(part in SIZE_COLUMNS for name in columns for part in parse_column(name)):
        return find_matches(model, search)
    return Matches(model.read_element_nodes(["type", *columns]), SearchNotes())


def _parse_measure(text: str) -> Measure:
    function, _, column = map(str.strip, text.partition(":"))
    if (function.lower() == "count" and not column) or (function.lower() in _FUNCTIONS and column):
        return Measure(function.lower(), column)
    hint = "Write count, or sum, min, max or avg with a property: sum:Qto_WallBaseQuantities::NetVolume."
    raise NwdError("INVALID_ARGUMENT", f"measures has an invalid entry. Received {text[:80]!r}.", hint)


def _select_counted_elements(matches: Items, columns: Sequence[str]) -> tuple[Items, ExcludedCounts]:
    """Return the elements of `matches`. Spaces, sites and center lines are no material, so they count only alone."""
    index = matches.index
    owners = index.elements.find_distinct_owners(matches.positions)
    index.prefetch(["type", *columns], owners)
    is_center = index.tree.has_flag(NodeFlag.REVIT, owners)
    is_center[is_center] = index.elements.read_types(owners[is_center]).test_values(is_center_line)
    is_space_or_site = index.elements.is_space_or_site[owners]
    is_counted = ~(is_space_or_site | is_center)
    if not is_counted.any():
        return matches.with_positions(owners), ExcludedCounts()
    excluded = ExcludedCounts(
        spaces_and_sites_left_out=int(is_space_or_site.sum()), center_lines_left_out=int(is_center.sum())
    )
    return matches.with_positions(owners[is_counted]), excluded


def _round_column(column: Column) -> Column:
    dictionary = Dictionary()
    return Column(column.recode(dictionary, round_value), dictionary)


def _read_amounts(model: Model, elements: Items, name: str, column: Column) -> Amounts:
    units = {quantity.unit for value in column.get_distinct_values()[1] if (quantity := to_quantity(value))}
    if len(stated_units := sorted(filter(None, units))) > 1:
        message = f"measures: {name} is in {' and '.join(stated_units)} among these elements, which cannot be added up."
        raise NwdError("INVALID_ARGUMENT", message, "Narrow the elements with filters.")
    unit = stated_units[0] if stated_units else None
    numbers = column.to_numbers(lambda value: to_number_in_unit(value, unit))
    is_missing = ~column.present | column.test_values(is_blank)
    is_unusable = np.isnan(numbers) & ~is_missing
    is_group = _find_measured_groups(elements, numbers) if name in SIZE_COLUMNS else np.zeros(elements.total, np.bool_)
    is_repeated = is_group | _find_double_counted(elements, np.where(is_group, np.nan, numbers))
    notes = MeasureNotes(
        from_=_list_source_properties(elements, name),
        missing=int(is_missing.sum()),
        missing_handle=model.create_handle(elements.take(is_missing)) if is_missing.any() else None,
        no_number_or_no_unit=int(is_unusable.sum()),
        no_number_handle=model.create_handle(elements.take(is_unusable)) if is_unusable.any() else None,
        counted_in_assembly_or_parts=int(is_repeated.sum()),
    )
    return Amounts(np.where(is_repeated, np.nan, numbers), unit, notes)


def _list_source_properties(elements: Items, name: str) -> list[str]:
    spellings = (
        spelling
        for lookup in list_lookups(parse_column(name))
        for spelling in elements.index.properties.get_stored(lookup).list_spellings(elements.positions)
    )
    return list(dict.fromkeys(map(format_property_name, spellings)))[:20]


def _find_measured_groups(elements: Items, numbers: Numbers) -> Mask:
    """Return the mask of groups whose parts have `numbers`. A group's extent is not a quantity, unlike a stair's."""
    tree = elements.index.tree
    parents = tree.parents[elements.positions[~np.isnan(numbers)]]
    has_measured_parts = tree.to_mask(tree.expand_ancestors(parents[parents >= 0]))[elements.positions]
    return has_measured_parts & elements.read_column("type").test_values(
        lambda name: to_text(name).lower() in _GROUP_TYPES
    )


def _find_double_counted(elements: Items, numbers: Numbers) -> Mask:
    """Return the mask of elements to exclude where an assembly and its parts both have `numbers`.

    The parts count if they sum to the assembly, as they split it by type or material; else the assembly does.
    """
    tree, carriers = elements.index.tree, elements.positions[~np.isnan(numbers)]
    is_repeated = np.zeros(len(tree), np.bool_)
    amounts = np.zeros(len(tree))
    amounts[carriers] = numbers[~np.isnan(numbers)]
    while len(assemblies := tree.select_topmost(carriers)) < len(carriers):
        descendants = carriers[~tree.to_mask(assemblies)[carriers]]
        parts = tree.select_topmost(descendants)
        subtotals = np.bincount(np.searchsorted(assemblies, parts, "right") - 1, amounts[parts], len(assemblies))
        # Exporters write a zero where they have not worked out an assembly's quantity.
        is_split = (subtotals != 0) & (
            np.isclose(subtotals, amounts[assemblies], rtol=_PART_SUM_TOLERANCE) | (amounts[assemblies] == 0)
        )
        is_in_split = is_split[np.searchsorted(assemblies, descendants, "right") - 1]
        is_repeated[assemblies[is_split]] = is_repeated[descendants[~is_in_split]] = True
        carriers = descendants[is_in_split]
    return is_repeated[elements.positions]


def _assign_groups(groupings: list[Column], element_count: int) -> tuple[Positions, Positions]:
    """Return each element's group and each group's first row. Without `groupings` there is one group, even if empty."""
    groups = np.zeros(element_count, np.int64)
    for column in groupings:
        groups = combine_labels(groups, column.codes.astype(np.int64))
    first_rows = find_first_rows(groups) if groupings else np.zeros(1, np.int64)
    return groups.astype(np.int32), first_rows.astype(np.int32)


def _aggregate_groups(function: str, numbers: Numbers | None, groups: Positions, group_count: int) -> Numbers:
    if numbers is None:
        return np.bincount(groups, minlength=group_count).astype(np.float64)
    rows = mask_to_positions(~np.isnan(numbers))
    results = np.full(group_count, np.nan)
    if function in ("min", "max"):
        (np.fmin if function == "min" else np.fmax).at(results, groups[rows], numbers[rows])
        return results
    sizes = np.bincount(groups[rows], minlength=group_count)
    sums = np.bincount(groups[rows], numbers[rows], group_count)
    np.divide(sums, sizes if function == "avg" else 1, out=results, where=sizes > 0)
    return results


def _sort_groups(model: Model, group_by: Sequence[str], labels: list[Column], first_measure: Numbers) -> Positions:
    """Return the order of the groups: levels from the bottom up, and otherwise the largest `first_measure` first."""
    keys = [-first_measure]
    if group_by and group_by[0].strip().lower() in ("level", "storey"):
        elevations: dict[Value, float] = {storey.name: storey.elevation for storey in model.get_levels().storeys}
        elevations |= {level.name: level.elevation for level in model.get_levels().levels}
        keys.append(labels[0].to_numbers(lambda name: elevations.get(name, math.inf)))
    return np.lexsort(keys).astype(np.int32)


def _to_json_number(number: float) -> float | None:
    return None if math.isnan(number) else round_conversion_error(float(number))
