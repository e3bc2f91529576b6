"""Comparing with a snapshot of format version 1, whose writer read some elements, values and shapes wrongly."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nwd_gateway.features.model_diff.revision import Identities, PropertyColumn, Revision
from nwd_gateway.model.index.column import Mask, mask_to_positions
from nwd_gateway.model.index.revit import parse_reference
from nwd_gateway.model.index.values import get_members, get_unit, to_text
from nwd_host.contract.bulk_reads import TypedValue, Value
from nwd_host.contract.units import parse_unit
from nwd_host.geometry.arrays import Floats
from nwd_host.geometry.surface_moments import classify_changes, compute_radii, create_empty_shapes

_NO_LONGER_ELEMENTS = ("ifcvoidingfeature",)
_CELSIUS_OFFSET_K = 273.15
_SAME_SECTION_M = 0.001


class MesherDifferences(NamedTuple):
    is_same_surface: Mask
    is_undecided: Mask
    """The shapes differ, but only as they could by the mesher alone."""


def migrate_revision(revision: Revision) -> Revision:
    """Return `revision` with the elements, GUIDs, references and units that the current reader gives."""
    has_element_tab = np.zeros(len(revision), np.bool_)
    for key, stored in revision.properties.items():
        has_element_tab[stored.rows] |= key.startswith("element::")
    is_revit = revision.reader == "navisworks" and "element id::value" in revision.properties and any(has_element_tab)
    is_element = np.array([name.lower() not in _NO_LONGER_ELEMENTS for name in revision.identities.type], np.bool_)
    shapes = revision.get_shapes(np.arange(len(revision), dtype=np.int32))
    identities = revision.identities
    if is_revit:
        # A family's shared definition was an element, and had its instance's triangles.
        rows_with_id = revision.properties["element id::value"].rows
        is_element[rows_with_id] &= has_element_tab[rows_with_id]
        instances = mask_to_positions(has_element_tab[:-1] & ~is_element[1:])
        shapes[instances] = create_empty_shapes(len(instances))
        shapes["box"][instances] = revision.boxes[instances]
        identities = identities._replace(guid=_get_own_guids(revision, has_element_tab))
    rows, new_rows = mask_to_positions(is_element), np.cumsum(is_element, dtype=np.int32) - 1
    return replace(
        revision,
        identities=Identities(*([texts[row] for row in rows.tolist()] for texts in identities)),
        boxes=revision.boxes[rows],
        properties={
            key: PropertyColumn(stored.label, new_rows[stored.rows[is_retained]], stored.codes[is_retained])
            for key, stored in revision.properties.items()
            if (is_retained := is_element[stored.rows]).any()
        },
        values=[value and _migrate_value(value, is_revit=is_revit) for value in revision.values],
        get_shapes=shapes[rows].__getitem__,
        is_version_1=True,
    )


def _get_own_guids(revision: Revision, has_element_tab: Mask) -> list[str]:
    """Clear the GUID that an element without an IfcGUID took from its level, or from another element it refers to."""
    guids = list(revision.identities.guid)
    lacks_own = has_element_tab.copy()
    if own_guids := revision.properties.get("element::ifcguid"):
        lacks_own[own_guids.rows] = False
    for key, stored in revision.properties.items():
        if key.endswith("::ifcguid"):
            borrowed = lacks_own[stored.rows]
            for row, code in zip(stored.rows[borrowed].tolist(), stored.codes[borrowed].tolist(), strict=True):
                if guids[row] == revision.values[code]:
                    guids[row] = ""
    return guids


def _migrate_value(value: Value, *, is_revit: bool) -> Value:
    if isinstance(value, str):
        return parse_reference(value) if is_revit else value
    if isinstance(value.data, tuple):
        return TypedValue(value.kind, tuple(_migrate_value(member, is_revit=is_revit) for member in value.data))
    if isinstance(value.data, int | float) and get_unit(value) and (unit := parse_unit(value.kind)):
        return TypedValue(unit.kind, unit.to_si(value.data))
    return value


def _get_stored_side(before: Revision, after: Revision) -> Revision | None:
    """Return the side that is a version 1 snapshot, unless both or neither are."""
    return None if before.is_version_1 == after.is_version_1 else before if before.is_version_1 else after


def find_incomparable_keys(before: Revision, after: Revision) -> set[str]:
    """Return the keys of the IFC properties that a version 1 `before` or `after` lacks, or read by another rule."""
    if (stored := _get_stored_side(before, after)) is None or stored.reader != "ifc":
        return set()
    current = after if stored is before else before
    new_keys = current.properties.keys() - stored.properties
    keys = {key for key in new_keys if key == "ifc::layer" or "material" in key.partition("::")[0]}
    return keys | current.properties.keys() & {"ifc::predefinedtype"}


def is_reader_difference(before: Revision, after: Revision, key: str, old: Value | None, new: Value | None) -> bool:
    """Return whether `old` and `new` of the property `key` differ only because `before` or `after` is version 1."""
    if (stored := _get_stored_side(before, after)) is None:
        return False
    return is_misreading(key, old, new) if stored is before else is_misreading(key, new, old)


def is_misreading(key: str, stored: Value | None, current: Value | None) -> bool:
    """Return whether version 1 wrote `stored` where the current reader gives `current` for the property `key`."""
    if stored is None or current is None:
        # The files inside an NWD had no storeys, and a text with an escape beyond U+FFFF could be lost whole.
        return stored is None and (key == "storey" or min(to_text(current or " ")) > "\uffff")
    if key == "ifc::classification" or (isinstance(current, TypedValue) and current.kind == "range"):
        return all(_has_reading(member, get_members(current)) for member in get_members(stored))
    if len(get_members(current)) > len(get_members(stored)) == 1:
        # Of several sets with one name, only one was read.
        return _has_reading(stored, get_members(current))
    if isinstance(stored, str) and isinstance(current, str):
        pattern = ".{1,4}".join(map(re.escape, re.split("\ufffd+", stored)))
        within_bmp = re.sub("[\U00010000-\U0010ffff]", "", current)
        return stored == within_bmp or (stored.count("\ufffd") < 8 and re.fullmatch(pattern, current) is not None)
    return _is_unconverted(stored, current)


def _has_reading(stored: Value, candidates: Sequence[Value]) -> bool:
    return any(stored == candidate or _is_unconverted(stored, candidate) for candidate in candidates)


def _is_unconverted(stored: Value, current: Value) -> bool:
    """Return whether `stored` is `current` as a bare number, in a unit that version 1 did not know."""
    if isinstance(stored, str) or isinstance(current, str) or stored.kind != "number" or not get_unit(current):
        return False
    if not isinstance(stored.data, int | float) or not isinstance(current.data, int | float):
        return False
    if current.kind == "K" and math.isclose(current.data - stored.data, _CELSIUS_OFFSET_K):
        return True
    if stored.data * current.data <= 0:
        return stored.data == current.data
    exponents = (math.log10(current.data / stored.data * seconds) for seconds in (1, 60, 3600, 1 / 60, 1 / 3600))
    return any(math.isclose(exponent, round(exponent), abs_tol=1e-6) for exponent in exponents)


def find_mesher_differences(
    before: Revision, after: Revision, old: Any, new: Any, shift: Floats, tolerance: float
) -> MesherDifferences:
    """Classify the paired `Shapes` `old` and `new` by whether the mesher of a version 1 `before` or `after` explains
    their differences. `shift` is the translation of the whole model; it and `tolerance` are in meters.
    """
    if (stored := _get_stored_side(before, after)) is None or stored.reader != "ifc":
        return MesherDifferences(np.zeros(len(old), np.bool_), np.zeros(len(old), np.bool_))
    aligned = new.copy()
    aligned["box"] -= np.tile(shift, 2)
    aligned["centroid"] -= shift
    return _classify_shapes(old, aligned, tolerance) if stored is before else _classify_shapes(aligned, old, tolerance)


def _classify_shapes(stored: Any, current: Any, tolerance: float) -> MesherDifferences:
    """Allow for a mesher that faceted curves and split edges differently, and dropped open solids or left sheets."""
    retriangulated = stored.copy()
    retriangulated["vertex_count"] += 0.5 * (stored["vertex_count"] > 0)  # vertices are ignored if their counts differ
    moved, _, reshaped = classify_changes(retriangulated, current, np.zeros(3), tolerance)
    margins: Floats = (current["box"] - stored["box"]) * (-1, -1, -1, 1, 1, 1)
    growth = margins.max(axis=1)
    has_lost_parts = stored["vertex_count"] != current["vertex_count"]
    is_explained = (margins >= -tolerance).all(axis=1) & ((growth <= tolerance) | has_lost_parts)
    # A longer pipe or wall keeps its section and spreads further, unlike a door that has gained its handles.
    stored_radii, current_radii = compute_radii(stored), compute_radii(current)
    has_same_section = (np.abs(current_radii - stored_radii)[:, :2] <= _SAME_SECTION_M).all(axis=1)
    is_extended = has_same_section & (current_radii[:, 2] - stored_radii[:, 2] > np.maximum(growth, 4 * tolerance) / 4)
    was_unmeshed = np.isnan(stored["box"][:, 0]) & ~np.isnan(current["box"][:, 0])
    return MesherDifferences(~(moved | reshaped), (reshaped & is_explained & ~is_extended) | was_unmeshed)
