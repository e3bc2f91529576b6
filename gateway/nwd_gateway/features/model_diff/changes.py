"""The differences between two revisions."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from nwd_gateway.core.jobs import report_progress
from nwd_gateway.features.model_diff import version_1
from nwd_gateway.features.model_diff.element_matcher import (
    ElementMatching,
    get_box_centers,
    get_box_sizes,
    get_identity,
    match_models,
)
from nwd_gateway.features.model_diff.new_properties import find_newly_exported
from nwd_gateway.features.model_diff.revision import PropertyColumn, Revision
from nwd_gateway.model.index.column import Codes, Mask, Positions, mask_to_positions
from nwd_gateway.model.index.values import get_members, to_quantity, to_text
from nwd_host.contract.bulk_reads import TypedValue, Value
from nwd_host.contract.document import ReferenceSystem
from nwd_host.geometry.arrays import Floats
from nwd_host.geometry.surface_moments import classify_changes

ModelChangeKind = Literal["added", "removed", "moved", "reshaped", "property", "guid", "undecided", "newly_exported"]

NO_ROW = -1
_RELATIVE_TOLERANCE = 1e-5


class ElementChange(NamedTuple):
    kind: ModelChangeKind
    old_row: int
    new_row: int
    attribute: str | None = None
    old: Value | None = None
    new: Value | None = None


class MapConversionChange(NamedTuple):
    old: ReferenceSystem
    new: ReferenceSystem


class RevisionDiff(NamedTuple):
    changes: list[ElementChange]
    matchings: dict[str, ElementMatching]
    not_compared: list[str]
    """Properties that only one of two different readers shows."""
    map_changes: dict[str, MapConversionChange]
    """By model name."""
    newly_exported: dict[str, int]
    """The number of values of each property that is set apart."""


def compare_revisions(
    before: Revision,
    after: Revision,
    tolerance: float,
    *,
    with_geometry: bool = True,
    new_properties: Literal["count", "list", "compare"] = "count",
) -> RevisionDiff:
    """Return the changes from `before` to `after`. Geometry within `tolerance` meters counts as unchanged.

    Shapes are read only `with_geometry`. `new_properties` says whether a newly exported property is only counted, is
    also listed as `newly_exported`, or is compared like any other.
    """
    report_progress("Matching elements")
    matchings = match_models(before, after, tolerance)
    changes: list[ElementChange] = []
    for matching in matchings.values():
        changes += [ElementChange("added", NO_ROW, row) for row in matching.new.tolist()]
        changes += [ElementChange("removed", row, NO_ROW) for row in matching.old.tolist()]
        if with_geometry:
            changes += _find_geometry_changes(before, after, matching, tolerance)
        if not matching.by_position:
            changes += _find_identity_changes(before, after, matching.pairs)
    pairs = np.hstack([np.empty((2, 0), np.int32), *(matching.pairs for matching in matchings.values())])
    properties = before.properties | after.properties
    skipped_keys = version_1.find_incomparable_keys(before, after) | _find_reader_specific_keys(before, after)
    is_new_by_key = {} if new_properties == "compare" else find_newly_exported(before, after, pairs)
    new_counts = {}
    for index, key in enumerate(keys := sorted(properties.keys() - skipped_keys)):
        report_progress("Comparing properties", index, len(keys))
        compared_pairs = pairs
        if (is_new := is_new_by_key.get(key)) is not None:
            compared_pairs, new_pairs = pairs[:, ~is_new], pairs[:, is_new]
            if count := np.count_nonzero(_expand_codes(after.properties[key], len(after))[new_pairs[1]]):
                new_counts[after.properties[key].label] = int(count)
            if new_properties == "list":
                listed = _find_property_changes(before, after, key, new_pairs)
                changes += (change._replace(kind="newly_exported") for change in listed)
        changes += _find_property_changes(before, after, key, compared_pairs)
    not_compared = sorted(properties[key].label for key in skipped_keys)
    return RevisionDiff(changes, matchings, not_compared, _find_map_changes(before, after), new_counts)


def _find_identity_changes(before: Revision, after: Revision, pairs: Positions) -> Iterator[ElementChange]:
    for old_row, new_row in pairs.T.tolist():
        if (old := get_identity(before, old_row)) != (new := get_identity(after, new_row)):
            yield ElementChange("guid", old_row, new_row, "guid", old, new)


def _find_map_changes(before: Revision, after: Revision) -> dict[str, MapConversionChange]:
    old, new = (
        {name: system.model_copy(update={"applied": True}) for name, system in side.reference_systems.items()}
        for side in (before, after)
    )
    if len(old) == len(new) == 1:
        old = dict(zip(new, old.values(), strict=True))
    return {
        name: MapConversionChange(old[name], system) for name, system in new.items() if old.get(name, system) != system
    }


def _find_geometry_changes(
    before: Revision, after: Revision, matching: ElementMatching, tolerance: float
) -> Iterator[ElementChange]:
    old_rows, new_rows = matching.pairs
    old, new = before.get_shapes(old_rows), after.get_shapes(new_rows)
    mesher = version_1.find_mesher_differences(before, after, old, new, matching.shift, tolerance)
    is_reliable = ~(mesher.is_same_surface | mesher.is_undecided)
    moved, rotated, reshaped = (mask & is_reliable for mask in classify_changes(old, new, matching.shift, tolerance))

    resized = ~(np.abs(get_box_sizes(new["box"]) - get_box_sizes(old["box"])) <= tolerance).all(axis=1)
    masks: dict[tuple[ModelChangeKind, str], Mask] = {
        ("moved", "centre"): moved & ~rotated,
        ("moved", "centre (rotated)"): rotated,
        ("reshaped", "size"): reshaped & resized,
        ("reshaped", "shape, within the same size"): reshaped & ~resized,
        ("undecided", "size"): mesher.is_undecided,
    }
    for (kind, attribute), mask in masks.items():
        measure: Callable[[Floats], Floats] = get_box_sizes
        if kind == "moved":
            measure = partial(_compute_world_centers, after, new_rows[mask])
        values = (map(_to_length_list, measure(shapes["box"][mask]).round(4).tolist()) for shapes in (old, new))
        rows = zip(old_rows[mask].tolist(), new_rows[mask].tolist(), *values, strict=True)
        for old_row, new_row, old_value, new_value in rows:
            yield ElementChange(kind, old_row, new_row, attribute, old_value, new_value)


def _compute_world_centers(side: Revision, rows: Positions, boxes: Floats) -> Floats:
    """Return the centers of `boxes` in world coordinates, each placed as the model of its row of `side` is."""
    points = get_box_centers(boxes)
    for name, matrix in side.to_world.items():
        is_in_model = np.array([side.identities.model[row] == name for row in rows.tolist()], np.bool_)
        points[is_in_model] = points[is_in_model] @ matrix[:3, :3].T + matrix[:3, 3]
    return points


def _to_length_list(lengths: list[float]) -> Value | None:
    if math.isnan(lengths[0]):
        return None
    return TypedValue("list", tuple(TypedValue("number", length) for length in lengths))


def _find_reader_specific_keys(before: Revision, after: Revision) -> set[str]:
    """Return the properties that differ only because Navisworks and the IFC host lay out a file's data differently."""
    if before.reader == after.reader:
        return set()
    old, new = ({key.partition("::")[0] for key in side.properties} - {"ifc"} for side in (before, after))
    return {
        key for key in before.properties.keys() ^ after.properties.keys() if key.partition("::")[0] not in old & new
    }


def _find_property_changes(before: Revision, after: Revision, key: str, pairs: Positions) -> Iterator[ElementChange]:
    old_column, new_column = before.properties.get(key), after.properties.get(key)
    label = next(column.label for column in (new_column, old_column) if column)
    old_codes, new_codes = _expand_codes(old_column, len(before)), _expand_codes(new_column, len(after))
    code_pairs = old_codes[pairs[0]].astype(np.int64) << 32 | new_codes[pairs[1]]
    present = mask_to_positions(code_pairs != 0)
    distinct, inverse = np.unique(code_pairs[present], return_inverse=True)
    values = [(before.values[pair >> 32], after.values[pair & 0xFFFFFFFF]) for pair in distinct.tolist()]
    is_unchanged = [
        _are_equivalent(old, new) or version_1.is_reader_difference(before, after, key, old, new) for old, new in values
    ]
    is_changed = ~np.array(is_unchanged, np.bool_)[inverse]
    rows = zip(pairs.T[present[is_changed]].tolist(), inverse[is_changed].tolist(), strict=True)
    for (old_row, new_row), value_index in rows:
        # Some exporters repeat the GUID in a property; its change is reported once.
        if values[value_index] != (before.identities.guid[old_row], after.identities.guid[new_row]):
            yield ElementChange("property", old_row, new_row, label, *values[value_index])


def _expand_codes(column: PropertyColumn | None, row_count: int) -> Codes:
    codes = np.zeros(row_count, np.int32)
    if column:
        codes[column.rows] = column.codes
    return codes


def _are_equivalent(old: Value | None, new: Value | None) -> bool:
    if old == new:
        return True
    if old is None or new is None or (isinstance(old, str) and isinstance(new, str)):
        return False
    if len(get_members(old)) > 1 or len(get_members(new)) > 1:
        # Navisworks shows a list as one string.
        old_members, new_members = (v.split("; ") if isinstance(v, str) else get_members(v) for v in (old, new))
        return len(old_members) == len(new_members) and all(map(_are_equivalent, old_members, new_members, strict=True))
    first, second = to_quantity(old), to_quantity(new)
    if first is None or second is None:
        return to_text(old).casefold() == to_text(new).casefold()
    if first.unit and second.unit and first.unit != second.unit:
        return False
    if first.unit is second.unit is None and first.number == int(first.number) and second.number == int(second.number):
        return first.number == second.number
    return math.isclose(first.number, second.number, rel_tol=_RELATIVE_TOLERANCE, abs_tol=1e-9)
