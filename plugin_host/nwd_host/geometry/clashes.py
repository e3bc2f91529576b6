"""Hard, clearance and duplicate tests between two sides."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from nwd_host.geometry.arrays import CONTACT_M, NOISE_M, CancellationCheck, Floats, Indices, never_cancel
from nwd_host.geometry.body import Body
from nwd_host.geometry.box_tree import find_box_pairs
from nwd_host.geometry.congruence import CongruentPair, group_congruent_pairs
from nwd_host.geometry.duplicates import are_duplicates
from nwd_host.geometry.parallel import RowPair, map_pairs
from nwd_host.geometry.penetration import UndecidedError, compute_penetration
from nwd_host.geometry.proximity import find_gap

ClashKind = Literal["hard", "clearance", "duplicate"]


class Hit(NamedTuple):
    """A clashing or undecided pair of bodies, by their rows `a` and `b`."""

    a: int
    b: int
    distance: float
    """In meters: minus the depth of an overlap, or the gap."""
    point: tuple[float, float, float]
    overlap_volume: float | None = None
    """In cubic meters, where two closed meshes overlap."""
    decided: bool = True
    """False if the pair could not be tested; `distance` and `point` are then undefined."""


class _Finding(NamedTuple):
    distance: float
    point: Floats
    overlap_volume: float | None = None
    decided: bool = True


def find_clashes(
    bodies: Sequence[Body],
    rows_a: Indices,
    rows_b: Indices,
    kind: ClashKind,
    tolerance: float,
    raise_if_cancelled: CancellationCheck = never_cancel,
) -> Iterator[Hit]:
    """Yield each unordered pair of `bodies`, one from `rows_a` and one from `rows_b`, that clashes or is undecided.

    The order is not fixed.
    `tolerance` is in meters: the depth that a hard test allows, the gap that a clearance test requires, or the
    deviation that a duplicate test allows.
    """
    pairs = _find_candidates(bodies, rows_a, rows_b, kind, tolerance, raise_if_cancelled)
    # A duplicate is located by its world box, which a rotation changes.
    if kind == "duplicate":
        groups = {pair: [CongruentPair(pair, None)] for pair in pairs}
    else:
        groups = group_congruent_pairs(bodies, pairs)
    for pair, finding in map_pairs(partial(_test_pair, kind, tolerance), bodies, list(groups), raise_if_cancelled):
        if finding is not None:
            for (row_a, row_b), motion in groups[pair]:
                point = finding.point if motion is None else motion[:3, :3] @ finding.point + motion[:3, 3]
                x, y, z = point.tolist()
                yield Hit(row_a, row_b, finding.distance, (x, y, z), finding.overlap_volume, finding.decided)


def check_pair(a: Body, b: Body, kind: ClashKind, tolerance: float) -> bool | None:
    """Return whether `find_clashes` with `kind` and `tolerance` would report `a` and `b`; None if it is undecided."""
    finding = _test_pair(kind, tolerance, a, b)
    return finding is not None and (finding.decided or None)


def measure_pairs(
    bodies: Sequence[Body],
    first: Indices,
    second: Indices,
    raise_if_cancelled: CancellationCheck = never_cancel,
    reach: float = 0.0,
) -> Floats:
    """Return the signed distance in meters between the rows `first` and `second` of `bodies`: overlaps are negative.

    A gap of more than `reach` meters is infinite, and an undecided pair gives NaN.
    """
    distances = np.full(len(first), np.inf)
    for index, (row_a, row_b) in enumerate(zip(first.tolist(), second.tolist(), strict=True)):
        raise_if_cancelled()
        a, b = bodies[row_a], bodies[row_b]
        try:
            if not (a.triangle_count and b.triangle_count):
                distances[index] = np.nan
            elif penetration := compute_penetration(a, b):
                distances[index] = -penetration.depth
            elif gap := find_gap(a, b, reach + NOISE_M):
                distances[index] = gap.length
        except UndecidedError:
            distances[index] = np.nan
    return distances


def _find_candidates(
    bodies: Sequence[Body],
    rows_a: Indices,
    rows_b: Indices,
    kind: ClashKind,
    tolerance: float,
    raise_if_cancelled: CancellationCheck,
) -> list[RowPair]:
    boxes = np.array([body.box for body in bodies]).reshape(-1, 6)
    reach = -max(tolerance, CONTACT_M) if kind == "hard" else tolerance + CONTACT_M
    indices_a, indices_b = find_box_pairs(boxes[rows_a], boxes[rows_b], reach, raise_if_cancelled)
    first, second = rows_a[indices_a], rows_b[indices_b]
    is_candidate = (first < second) | ~(np.isin(second, rows_a) & np.isin(first, rows_b))
    if kind == "duplicate":
        is_candidate &= (abs(boxes[first] - boxes[second]) <= reach).all(axis=1)
    first, second = np.unique([first[is_candidate], second[is_candidate]], axis=1)
    # The pairs of one large shape stay together, so that one process builds its solid.
    triangle_counts = np.array([body.triangle_count for body in bodies])
    larger = np.where(triangle_counts[first] >= triangle_counts[second], first, second)
    order = np.lexsort([larger, triangle_counts[larger]])
    return list(zip(first[order].tolist(), second[order].tolist(), strict=True))


def _test_pair(kind: ClashKind, tolerance: float, a: Body, b: Body) -> _Finding | None:
    try:
        return {"hard": _test_hard, "clearance": _test_clearance, "duplicate": _test_duplicate}[kind](a, b, tolerance)
    except UndecidedError:
        return _Finding(0.0, np.zeros(3), decided=False)


def _test_hard(a: Body, b: Body, tolerance: float) -> _Finding | None:
    penetration = compute_penetration(a, b, tolerance)
    return None if penetration is None else _Finding(-penetration.depth, penetration.point, penetration.volume)


def _test_clearance(a: Body, b: Body, tolerance: float) -> _Finding | None:
    if finding := _test_hard(a, b, 0.0):
        return finding
    gap = find_gap(a, b, tolerance - NOISE_M)
    return None if gap is None else _Finding(gap.length, (gap.on_a + gap.on_b) / 2)


def _test_duplicate(a: Body, b: Body, tolerance: float) -> _Finding | None:
    if not are_duplicates(a, b, tolerance):
        return None
    center_a, center_b = ((body.box[:3] + body.box[3:]) / 2 for body in (a, b))
    return _Finding(math.dist(center_a, center_b), (center_a + center_b) / 2)
