"""The evaluation of filters over items."""

from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from nwd_gateway.model.filters import spatial
from nwd_gateway.model.filters.arguments import Criteria, Filter, Search
from nwd_gateway.model.filters.condition import Condition
from nwd_gateway.model.filters.prefilter import narrow_candidates
from nwd_gateway.model.filters.search_notes import PropertyCoverage, SearchNotes
from nwd_gateway.model.index.column import Column, sort_unique
from nwd_gateway.model.index.column_names import NODE_CLASS, parse_column
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.index.sizes import SIZE_COLUMNS
from nwd_gateway.model.index.values import is_blank
from nwd_gateway.model.items.references import resolve_scope

_TREE_COLUMNS = ("name", NODE_CLASS, "model", "id")


class Matches(NamedTuple):
    items: Items
    notes: SearchNotes


class _Cost(IntEnum):
    """What a condition must read, cheapest first."""

    TREE = auto()
    BUILT_IN = auto()
    PROPERTY = auto()
    GEOMETRY = auto()


def find_matches(model: Model, criteria: Criteria) -> Matches:
    """Return the items of `model` that satisfy `criteria`, in tree order."""
    search = criteria if isinstance(criteria, Search) else Search.model_construct(**dict(criteria))
    groups = build_condition_groups(search.filters, search.match, search.case_sensitive)
    items, notes = apply_conditions(resolve_scope(model, search.scope), groups)
    items, descriptions = spatial.apply_spatial_filters(model, items, search)
    notes = replace(notes, read_as=[*notes.read_as, *descriptions])
    return Matches(items.select_topmost() if search.topmost_only else items, notes)


def build_condition_groups(
    filters: Sequence[Filter], match: str = "all", case_sensitive: bool = False
) -> list[list[Condition]]:
    """Return `filters` as alternatives, each a list of conditions that must all hold.

    Filters without a group combine by `match`. `case_sensitive` applies to every filter.
    """
    groups: dict[object, list[Condition]] = {}
    for index, item_filter in enumerate(filters):
        key = index if item_filter.group is None and match == "any" else item_filter.group
        groups.setdefault(key, []).append(Condition(item_filter, case_sensitive))
    return list(groups.values())


def apply_conditions(candidates: Items, groups: Sequence[Sequence[Condition]]) -> Matches:
    """Return the `candidates` that satisfy any of `groups`; all of them if there is no group."""
    index, group_matches = candidates.index, []
    warnings: list[str] = []
    descriptions: list[str] = []
    coverage: dict[str, PropertyCoverage] = {}
    for group in groups:
        positions = candidates.positions
        # Cheap conditions go first, and leave fewer items to read.
        for condition in sorted(group, key=_estimate_cost):
            tested, by_search = narrow_candidates(index, condition, positions)
            column = index.read_column(condition.column, tested, must_exist=False)
            if not column.codes.any() and (error := index.get_unknown_property_error(parse_column(condition.column))):
                if condition.operator != "missing":
                    raise error
                warnings.append(error.message)
            if description := condition.describe_comparison(column):
                descriptions.append(description)
            if _estimate_cost(condition) == _Cost.PROPERTY and condition.column not in coverage:
                coverage[condition.column] = _count_coverage(column, len(tested if by_search else positions), by_search)
            if condition.operator == "missing":
                positions = positions[~index.tree.to_mask(tested[column.present])[positions]]
            else:
                positions = tested[condition.test_column(column)]
        group_matches.append(positions)
    if len(group_matches) > 1:
        group_matches = [sort_unique(np.concatenate(group_matches))]
    notes = SearchNotes(note=" ".join(warnings), read_as=descriptions, properties=coverage)
    return Matches(candidates.with_positions(group_matches[0]) if group_matches else candidates, notes)


def _estimate_cost(condition: Condition) -> _Cost:
    parts = parse_column(condition.column)
    if not all(isinstance(part, str) for part in parts):
        return _Cost.PROPERTY
    if any(part in SIZE_COLUMNS for part in parts):
        return _Cost.GEOMETRY
    return _Cost.TREE if all(part in _TREE_COLUMNS for part in parts) else _Cost.BUILT_IN


def _count_coverage(column: Column, candidate_count: int, by_search: bool) -> PropertyCoverage:
    return PropertyCoverage(
        candidates=candidate_count,
        missing=candidate_count - int(np.count_nonzero(column.present)),
        blank=int(np.count_nonzero(column.test_values(is_blank))),
        narrowed_by_search=by_search,
    )
