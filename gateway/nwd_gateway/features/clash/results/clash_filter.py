"""Evaluation of a `ClashFilter`."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import field
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nwd_gateway.core.results import Result
from nwd_gateway.features.clash.results.arguments import ClashFilter
from nwd_gateway.features.clash.results.elements import read_element_column
from nwd_gateway.features.clash.results.kinds import classify_clashes
from nwd_gateway.features.clash.results.records import Clash, Element, shorten_id
from nwd_gateway.model.filters import spatial
from nwd_gateway.model.filters.arguments import Filter
from nwd_gateway.model.filters.engine import build_condition_groups
from nwd_gateway.model.index.column import Mask
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.items.references import resolve_scope
from nwd_host.common.errors import NwdError, find_nearest_names

_DEFAULT_RADIUS_M = 1.0
_EPSILON_M = 1e-6
_TEXT_READERS: dict[str, Callable[[Clash], tuple[str, ...]]] = {
    "group": lambda clash: (clash.group.name, shorten_id(clash.group.id), f"#{clash.issue}") if clash.group else ("",),
    "assignee": lambda clash: (clash.assignee,),
    "level": lambda clash: (clash.level,),
    "grid": lambda clash: (clash.location,),
}
"""By field of `ClashFilter`, the texts of a clash that the field is compared with."""


class PropertyCoverage(Result):
    """How many of the filtered elements lack a property."""

    elements: int
    missing: int


class FilterNotes(Result):
    """Values that no clash has, how numbers were interpreted, and the properties that some elements lack."""

    warnings: list[str] = field(default_factory=list)
    read_as: list[str] = field(default_factory=list)
    properties: dict[str, PropertyCoverage] = field(default_factory=dict)


class FilteredClashes(NamedTuple):
    clashes: list[Clash]
    notes: FilterNotes


def filter_clashes(model: Model, clashes: list[Clash], clash_filter: ClashFilter) -> FilteredClashes:
    """Return those of `clashes` that satisfy `clash_filter`. `model` resolves its references and properties."""
    notes = FilterNotes()
    matches = find_clashes_by_id(clashes, clash_filter.clash_ids) if clash_filter.clash_ids else clashes
    if clash_filter.status:
        matches = [clash for clash in matches if clash.status in clash_filter.status]
    for field_name, read_texts in _TEXT_READERS.items():
        if requested := {name.strip().casefold() for name in getattr(clash_filter, field_name)}:
            present = {text for clash in clashes for text in read_texts(clash)}
            notes.warnings.extend(_describe_unknown_names(field_name, requested, present))
            matches = [c for c in matches if any(text.strip().casefold() in requested for text in read_texts(c))]
    if clash_filter.min_depth is not None:
        matches = [clash for clash in matches if _get_depth(clash) >= clash_filter.min_depth - _EPSILON_M]
    if clash_filter.max_depth is not None:
        matches = [clash for clash in matches if _get_depth(clash) <= clash_filter.max_depth + _EPSILON_M]
    matches = _filter_by_position(model, matches, clash_filter)
    if clash_filter.scope:
        scope_keys = _resolve_scope_keys(model, clash_filter.scope)
        matches = [clash for clash in matches if clash.a.key in scope_keys or clash.b.key in scope_keys]
    if clash_filter.filters or clash_filter.other_filters:
        matches = _filter_by_properties(model, matches, clash_filter, notes)
    if clash_filter.kind:
        matches = list(compress(matches, (c.kind in clash_filter.kind for c in classify_clashes(model, matches))))
    return FilteredClashes(matches, notes)


def normalize_clash_id(text: str) -> str:
    """Return `text` in lower case, without whitespace or the `clash:` prefix."""
    return text.strip().lower().removeprefix("clash:").strip()


def find_clashes_by_id(clashes: Sequence[Clash], ids: Collection[str]) -> list[Clash]:
    """Return those of `clashes` whose id, key, group id or `#issue` is in `ids`. Raise unless each names one."""
    requested = set(map(normalize_clash_id, ids))
    guids_by_id: dict[str, set[str]] = {text: set() for text in requested}
    matches = []
    prefixes = {text[:8] for text in requested}
    numbers = {int(text[1:]): text for text in requested if re.fullmatch(r"#[1-9][0-9]{0,11}", text)}
    for clash in clashes:
        group_id = clash.group.id if clash.group else ""
        if clash.id[:8] in prefixes or group_id[:8] in prefixes or clash.origin in requested or clash.issue in numbers:
            aliases = {clash.id: clash.id, shorten_id(clash.id): clash.id, clash.origin: clash.id}
            aliases |= {group_id: group_id, shorten_id(group_id): group_id, numbers.get(clash.issue, ""): group_id}
            if hits := [text for text in aliases if text and text in requested]:
                matches.append(clash)
                for text in hits:
                    guids_by_id[text].add(aliases[text])
    if unknown := sorted(text for text, guids in guids_by_id.items() if not guids):
        listed = ", ".join(repr(text[:40]) for text in unknown[:5])
        hint = "Take ids from nwd_get_clashes."
        if unknown[0].startswith("#"):
            hint += " nwd_group_clashes numbers the groups, and the number of a dissolved group is not reused."
        raise NwdError("NOT_FOUND", f"No clash or group has the id {listed}.", hint)
    for text, guids in guids_by_id.items():
        if len(guids) > 1:
            message = f"The clash id {text!r} is ambiguous: it matches {', '.join(sorted(guids))}."
            raise NwdError("INVALID_ARGUMENT", message, "Pass one of these ids.")
    return matches


def _get_depth(clash: Clash) -> float:
    """Return NaN for an unknown distance, so that it passes neither depth filter."""
    return math.nan if clash.distance is None else -clash.distance


def _describe_unknown_names(field_name: str, requested: set[str], present: set[str]) -> Iterator[str]:
    for name in sorted(requested - {text.strip().casefold() for text in present})[:5]:
        nearest = ", ".join(map(repr, find_nearest_names(name, list(filter(None, present))[:2000], 3))) or "none"
        yield f"No clash has the {field_name} {name[:80]!r}; nearest: {nearest}."


def _filter_by_position(model: Model, clashes: list[Clash], clash_filter: ClashFilter) -> list[Clash]:
    if clash_filter.radius is not None and (not clash_filter.near or clash_filter.radius < 0):
        message = f"radius requires near, and cannot be negative. Received radius={clash_filter.radius:g} m."
        raise NwdError("INVALID_ARGUMENT", message)
    if clash_filter.within:
        region = spatial.resolve_region(model, clash_filter.within, 6)
        clashes, points = _select_with_points(clashes)
        is_inside, _ = spatial.select_points_within(model, points, region, _EPSILON_M)
        clashes = list(compress(clashes, is_inside))
    if clash_filter.near:
        region = spatial.resolve_region(model, clash_filter.near, 3)
        radius = _DEFAULT_RADIUS_M if clash_filter.radius is None else clash_filter.radius
        clashes, points = _select_with_points(clashes)
        clashes = list(compress(clashes, spatial.select_points_near(model, points, region, radius)))
    return clashes


def _select_with_points(clashes: list[Clash]) -> tuple[list[Clash], NDArray[np.float64]]:
    located = [clash for clash in clashes if clash.has_point]
    return located, np.array([clash.point for clash in located], np.float64).reshape(-1, 3)


def _resolve_scope_keys(model: Model, scope: Sequence[str]) -> set[str]:
    """Include the owning element of a geometry leaf in `scope`."""
    items = resolve_scope(model, scope)
    owners = items.index.elements.get_owners_or_self(items.index.tree.select_topmost(items.positions))
    return {*items.get_keys(), *items.with_positions(owners).get_keys()}


def _filter_by_properties(
    model: Model, clashes: list[Clash], clash_filter: ClashFilter, notes: FilterNotes
) -> list[Clash]:
    rows: dict[Element, int] = {}
    a = [rows.setdefault(clash.a, len(rows)) for clash in clashes]
    b = [rows.setdefault(clash.b, len(rows)) for clash in clashes]
    first = _test_elements(model, list(rows), clash_filter.filters, notes)
    second = _test_elements(model, list(rows), clash_filter.other_filters, notes)
    return list(compress(clashes, (first[a] & second[b]) | (first[b] & second[a])))


def _test_elements(model: Model, elements: list[Element], filters: Sequence[Filter], notes: FilterNotes) -> Mask:
    """Evaluate `filters`. An element that lacks a property satisfies no operator on it but `missing`."""
    matches_any = np.full(len(elements), not filters)
    for group in build_condition_groups(filters):
        matches_all = np.ones(len(elements), np.bool_)
        for condition in group:
            column = read_element_column(model, elements, condition.column)
            if comparison := condition.describe_comparison(column):
                notes.read_as.append(comparison)
            if missing_count := int(np.count_nonzero(~column.present)):
                notes.properties[condition.column] = PropertyCoverage(elements=len(elements), missing=missing_count)
            matches_all &= condition.test_column(column) & (column.present | (condition.operator == "missing"))
        matches_any |= matches_all
    return matches_any
