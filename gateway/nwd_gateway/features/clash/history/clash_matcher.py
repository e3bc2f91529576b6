"""Matching the clashes of two runs: by key, by the identity of both elements, then by position."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.features.clash.results.records import Clash, Element
from nwd_gateway.features.model_diff.pairing import KeyedRecords, pair_unique_keys
from nwd_gateway.model.index.boxes import Boxes
from nwd_gateway.model.index.column import Mask
from nwd_host.contract.primitive import Box, Point
from nwd_host.geometry.box_tree import BoxTree, compute_axis_gaps, iterate_close_pairs

SAME_POSITION_M = 0.05
NEARBY_M = 0.5
_SAME_BOX_M = 0.01
_SOURCE_ID_RADIUS_M = 1.0
"""Exporters reuse and renumber source ids, so they are trusted only for a clash that has moved less than this."""
_MIN_BOX_OVERLAP = 0.6
_MAX_NEIGHBORS = 100
"""More neighbors than this cannot be distinguished by position, and would make the search quadratic."""
_UNKNOWN_ELEMENT = Element()


class ClashMatch(NamedTuple):
    old: Clash
    new: Clash
    reason: str
    """For a certain match `key`, `identity` or `position`; for a doubtful one, the doubt."""


class ClashMatches(NamedTuple):
    certain: list[ClashMatch]
    doubtful: list[ClashMatch]
    """The most likely candidate for each new clash that has any."""


class _Candidate[T](NamedTuple):
    distance: float
    old: T
    new: T
    is_truncated: bool
    """The search stopped at `_MAX_NEIGHBORS`, so either record may have further candidates."""


def match_clashes(old: Sequence[Clash], new: Sequence[Clash]) -> ClashMatches:
    """Match the clashes of the run `old` with those of the run `new`."""
    by_key = pair_unique_keys(((clash.key, clash) for clash in old), ((clash.key, clash) for clash in new))
    certain = [ClashMatch(*pair, "key") for pair in by_key]
    old, new = _remove_matched(old, new, certain)
    if not old or not new:
        return ClashMatches(certain, [])
    identities = _ElementIdentities(_list_elements(old), _list_elements(new))
    for first, second in identities.pair_clashes(old, new):
        if {first.a.guid, first.b.guid} == {second.a.guid, second.b.guid} - {""}:
            certain.append(ClashMatch(first, second, "identity"))
        elif identities.is_linked_by_guid_or_box(first):
            certain.append(ClashMatch(first, second, "position"))
        elif math.dist(first.point, second.point) <= _SOURCE_ID_RADIUS_M:
            certain.append(ClashMatch(first, second, "identity"))
    raise_if_cancelled()

    old, new = _remove_matched(old, new, certain)
    by_position = _select_unambiguous(identities.find_candidates(old, new, 2 * SAME_POSITION_M))
    certain += [ClashMatch(*pair, "position") for pair in by_position if identities.are_similar(*pair)]
    raise_if_cancelled()

    old, new = _remove_matched(old, new, certain)
    doubtful: dict[str, ClashMatch] = {}
    for candidate in sorted(identities.find_candidates(old, new, NEARBY_M), key=attrgetter("distance")):
        if candidate.new.id not in doubtful:
            doubtful[candidate.new.id] = ClashMatch(
                candidate.old, candidate.new, _describe_doubt(candidate, identities)
            )
    for first, second in identities.pair_clashes(old, new):
        doubtful.setdefault(second.id, ClashMatch(first, second, "same source ids, but elsewhere"))
    return ClashMatches(certain, list(doubtful.values()))


class _ElementIdentities:
    """A shared identity for each element that is known to be in both runs: by GUID, by box, then by source id."""

    def __init__(self, old: list[Element], new: list[Element]) -> None:
        shared_guids = {element.guid for element in old} & {element.guid for element in new} - {""}
        self._old: dict[Element, Hashable] = {element: element.guid for element in old if element.guid in shared_guids}
        self._new: dict[Element, Hashable] = {element: element.guid for element in new if element.guid in shared_guids}
        self._link_pairs(_pair_equal_boxes(*self._remove_linked(old, new)))
        self._linked_by_guid_or_box = set(self._old)
        renamed_models = {element.model for element in old} ^ {element.model for element in new}

        def get_source_key(element: Element) -> Hashable:
            model = element.model in renamed_models or element.model
            return element.source_id and (element.source_id, element.type, element.name, model)

        keyed = (zip(map(get_source_key, side), side, strict=True) for side in self._remove_linked(old, new))
        self._link_pairs(pair_unique_keys(*keyed))

    def pair_clashes(self, old: list[Clash], new: list[Clash]) -> list[tuple[Clash, Clash]]:
        """Pair the clashes of `old` and `new` that are each the only one between the same two elements."""
        return pair_unique_keys(_key_by_elements(self._old, old), _key_by_elements(self._new, new))

    def is_linked_by_guid_or_box(self, old: Clash) -> bool:
        """Return whether neither element of `old` needed its source id."""
        return old.a in self._linked_by_guid_or_box and old.b in self._linked_by_guid_or_box

    def find_candidates(self, old: list[Clash], new: list[Clash], radius: float) -> list[_Candidate[Clash]]:
        """Return the pairs of `old` and `new` within `radius` meters whose elements could be the same."""
        old, new = ([clash for clash in side if clash.has_point] for side in (old, new))
        nearby = _find_nearby(old, new, attrgetter("point"), radius)
        return [pair for pair in nearby if _test_either_order(pair.old, pair.new, self._is_compatible)]

    def are_similar(self, old: Clash, new: Clash) -> bool:
        """Return whether the elements of `old` and `new` agree in identity, or else in box or name."""
        return _test_either_order(old, new, lambda a, b: self._is_compatible(a, b) and self._is_similar(a, b))

    def _remove_linked(self, old: list[Element], new: list[Element]) -> tuple[list[Element], list[Element]]:
        return [e for e in old if e not in self._old], [e for e in new if e not in self._new]

    def _link_pairs(self, pairs: Iterable[tuple[Element, Element]]) -> None:
        for old, new in pairs:
            self._old[old] = self._new[new] = len(self._old)

    def _is_compatible(self, old: Element, new: Element) -> bool:
        if old == _UNKNOWN_ELEMENT:
            return True
        if old in self._old and new in self._new:
            return self._old[old] == self._new[new]
        return old.type == new.type

    def _is_similar(self, old: Element, new: Element) -> bool:
        if old in self._old or (new in self._new and old != _UNKNOWN_ELEMENT):
            return self._old.get(old) == self._new.get(new)
        if old.box and new.box:
            return _compute_overlap_ratio(old.box, new.box) >= _MIN_BOX_OVERLAP
        return old == _UNKNOWN_ELEMENT or old.name == new.name


def _describe_doubt(candidate: _Candidate[Clash], identities: _ElementIdentities) -> str:
    if not identities.are_similar(candidate.old, candidate.new):
        return "an element changed"
    return f"{round(candidate.distance * 1000)} mm away" if candidate.distance > SAME_POSITION_M else "several fit"


def _key_by_elements(identities: dict[Element, Hashable], clashes: list[Clash]) -> KeyedRecords[Clash]:
    for clash in clashes:
        pair = identities.get(clash.a), identities.get(clash.b)
        if None not in pair:
            yield frozenset(pair), clash


def _list_elements(clashes: Iterable[Clash]) -> list[Element]:
    return list(dict.fromkeys(side for clash in clashes for side in (clash.a, clash.b)))


def _remove_matched(
    old: Sequence[Clash], new: Sequence[Clash], matches: list[ClashMatch]
) -> tuple[list[Clash], list[Clash]]:
    old_ids, new_ids = {match.old.id for match in matches}, {match.new.id for match in matches}
    return [clash for clash in old if clash.id not in old_ids], [clash for clash in new if clash.id not in new_ids]


def _test_either_order(old: Clash, new: Clash, predicate: Callable[[Element, Element], bool]) -> bool:
    return (predicate(old.a, new.a) and predicate(old.b, new.b)) or (
        predicate(old.a, new.b) and predicate(old.b, new.a)
    )


def _find_nearby[T](old: list[T], new: list[T], get_point: Callable[[T], Point], radius: float) -> list[_Candidate[T]]:
    """Return the pairs whose points are within `radius` meters, in the order of `new`."""
    if not old or not new:
        return []
    old_points, new_points = list(map(get_point, old)), list(map(get_point, new))
    old_boxes, new_boxes = (np.tile(np.array(points, np.float64), 2) for points in (old_points, new_points))
    pairs, is_truncated = _search_boxes(old_boxes, new_boxes, radius, _MAX_NEIGHBORS)
    is_affected = np.zeros(len(old), np.bool_)
    if is_truncated.any():
        _, is_affected = _search_boxes(new_boxes[is_truncated], old_boxes, radius, 0)
    old_rows, new_rows = pairs[:, np.lexsort(pairs)]
    flags = (is_affected[old_rows] | is_truncated[new_rows]).tolist()
    return [
        _Candidate(distance, old[old_row], new[new_row], flag)
        for old_row, new_row, flag in zip(old_rows.tolist(), new_rows.tolist(), flags, strict=True)
        if (distance := math.dist(old_points[old_row], new_points[new_row])) <= radius
    ]


def _search_boxes(targets: Boxes, queries: Boxes, radius: float, max_count: int) -> tuple[NDArray[np.intp], Mask]:
    """Return the rows (2, n) of close `targets` and `queries`, and which queries stopped beyond `max_count` hits."""
    query_tree, counts = BoxTree(queries), np.zeros(len(queries), np.int64)
    batches = [np.empty((2, 0), np.intp)]
    for target_rows, query_rows in iterate_close_pairs(BoxTree(targets), query_tree, compute_axis_gaps, lambda: radius):
        batches.append(np.array([target_rows, query_rows]))
        np.add.at(counts, query_rows, 1)
        if len(saturated := query_rows[counts[query_rows] > max_count]):
            query_tree.drop(saturated)
    return np.hstack(batches), counts > max_count


def _select_unambiguous[T](candidates: list[_Candidate[T]]) -> list[tuple[T, T]]:
    """Return the pairs within `SAME_POSITION_M` in which neither record has another candidate."""
    old_counts, new_counts = Counter(id(pair.old) for pair in candidates), Counter(id(pair.new) for pair in candidates)
    return [
        (pair.old, pair.new)
        for pair in candidates
        if pair.distance <= SAME_POSITION_M
        and not pair.is_truncated
        and old_counts[id(pair.old)] == new_counts[id(pair.new)] == 1
    ]


def _pair_equal_boxes(old: list[Element], new: list[Element]) -> list[tuple[Element, Element]]:
    old, new = ([element for element in side if element.box] for side in (old, new))
    candidates = [
        pair
        for pair in _find_nearby(old, new, _get_min_corner, _SAME_BOX_M)
        if pair.old.type == pair.new.type
        and pair.old.box
        and pair.new.box
        and math.dist(pair.old.box[3:], pair.new.box[3:]) <= _SAME_BOX_M
    ]
    return _select_unambiguous(candidates)


def _get_min_corner(element: Element) -> Point:
    assert element.box
    return element.box[:3]


def _compute_overlap_ratio(first: Box, second: Box) -> float:
    """Return the ratio of intersection to union on the axis where it is lowest."""
    spans = zip(first[:3], first[3:], second[:3], second[3:], strict=True)
    return min((min(b, d) - max(a, c) + _SAME_BOX_M) / (max(b, d) - min(a, c) + _SAME_BOX_M) for a, b, c, d in spans)
