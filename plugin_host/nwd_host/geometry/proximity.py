"""Distances between bodies and between groups of them. Boxes select the bodies, then the triangles, to measure."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from nwd_host.geometry import triangles
from nwd_host.geometry.arrays import CONTACT_M, NOISE_M, CancellationCheck, Floats, Indices, Mask, never_cancel
from nwd_host.geometry.body import Body
from nwd_host.geometry.box_tree import (
    BoxTree,
    GapFunction,
    compute_axis_gaps,
    compute_box_distances,
    compute_separations,
    compute_triangle_boxes,
    iterate_close_pairs,
)
from nwd_host.geometry.penetration import Penetration, UndecidedError, compute_penetration
from nwd_host.geometry.triangles import Spans

_MAX_CACHED_TRIANGLES = 3_000_000
_UNLIMITED_M = 1e12
_PROBE_OFFSET = np.array([0, 0, CONTACT_M])


class BodyGroup:
    """The boxes of many bodies, and the triangles of those that a query turns out to need."""

    def __init__(
        self,
        boxes: Floats,
        read_triangles: Callable[[Indices], Iterable[Floats]],
        raise_if_cancelled: CancellationCheck = never_cancel,
    ) -> None:
        """Wrap the world `boxes`. `read_triangles` returns the world corners (n, 3, 3) of each requested row."""
        self.boxes = boxes
        self.raise_if_cancelled = raise_if_cancelled
        self.is_empty = np.zeros(len(boxes), np.bool_)
        """Loaded, and found to have no triangles."""
        self._read_triangles = read_triangles
        self._corners: dict[int, Floats] = {}
        self._bodies: dict[int, Body] = {}
        self._triangle_count = 0

    @classmethod
    def from_points(cls, points: Floats, raise_if_cancelled: CancellationCheck = never_cancel) -> BodyGroup:
        """Create a group in which each of the world `points` (n, 3) is a body."""
        return cls(np.tile(points, 2), lambda rows: np.repeat(points[rows, None, None], 3, axis=2), raise_if_cancelled)

    def load(self, rows: Indices) -> None:
        """Read the triangles of `rows` in one request. Other rows may be evicted."""
        if self._triangle_count > _MAX_CACHED_TRIANGLES:
            self._corners, self._bodies, self._triangle_count = {}, {}, 0
        unread = np.array(sorted(set(rows.tolist()) - self._corners.keys()), np.intp)
        for row, corners in zip(unread.tolist(), self._read_triangles(unread), strict=True):
            self._corners[row] = corners
            self._triangle_count += len(corners)
            self.is_empty[row] = not len(corners)

    def get_body(self, row: int) -> Body:
        """Return the body of the loaded `row`."""
        if row not in self._bodies:
            self._bodies[row] = Body.from_triangles(self._corners[row])
        return self._bodies[row]

    def get_first_corners(self, rows: Indices) -> Floats:
        """Return one surface point of each of the loaded, non-empty `rows`."""
        return np.array([self._corners[row][0, 0] for row in rows.tolist()])

    def collect_triangles(self, rows: Indices) -> tuple[Floats, Indices]:
        """Return the triangles of all loaded `rows`, and the row of each."""
        rows = np.unique(rows)
        parts = [self._corners[row] for row in rows.tolist()]
        return np.concatenate([np.empty((0, 3, 3)), *parts]), np.repeat(rows, [len(part) for part in parts])


class Span(NamedTuple):
    """A line segment from a point of one body to a point of another, in world meters."""

    length: float
    on_a: Floats
    on_b: Floats
    row_a: int = 0
    row_b: int = 0
    penetration: Penetration | None = None


class _Metric(NamedTuple):
    compute_body_gaps: GapFunction
    compute_triangle_gaps: GapFunction
    measure_triangles: Callable[[Floats, Floats, Indices], Spans]
    """Takes pairs of triangles, and the row of each first one's body."""


def find_gap(a: Body, b: Body, limit: float, *, is_exact: bool = True) -> Span | None:
    """Return the shortest line between the surfaces of `a` and `b`, or None if it is over `limit` meters long.

    Without `is_exact`, return the first line found that is at most `limit` meters long.
    """
    best: Span | None = None

    def get_limit() -> float:
        return best.length - NOISE_M if best else limit

    for i, j in iterate_close_pairs(a.triangle_tree, b.triangle_tree, compute_box_distances, get_limit):
        spans = triangles.find_closest_points(a.vertices[a.faces[i]] + a.origin, b.vertices[b.faces[j]] + b.origin)
        if spans.lengths[index := spans.lengths.argmin()] <= get_limit():
            best = Span(float(spans.lengths[index]), spans.on_a[index], spans.on_b[index])
            if not is_exact:
                break
    return best


def find_solid_gap(a: Body, b: Body, limit: float, *, is_exact: bool = True) -> Span | None:
    """Return the result of `find_gap` for `limit` and `is_exact`, but a length of 0 if one body is inside the other."""
    for inner, outer in ((a, b), (b, a)):
        point = inner.vertices[inner.faces[0, :1]] + inner.origin
        if ((inner.box - outer.box) * (1, 1, 1, -1, -1, -1) >= 0).all() and outer.contains(point)[0]:
            return Span(0.0, point[0], point[0])
    return find_gap(a, b, limit, is_exact=is_exact)


def find_shortest_distance(a: BodyGroup, b: BodyGroup) -> Span | None:
    """Return the deepest overlap between the groups, or else the shortest line from `a` to `b`."""
    metric = _Metric(compute_box_distances, compute_box_distances, lambda m, n, _: triangles.find_closest_points(m, n))
    return _find_deepest_overlap(a, b) or _find_shortest_span(a, b, metric)


def find_clearance_below(a: BodyGroup, b: BodyGroup) -> Span | None:
    """Return the deepest overlap between the groups, or else the shortest vertical line from `a` down to `b`."""
    metric = _Metric(_compute_body_drops, compute_box_drops, partial(_measure_drops, a))
    return _find_deepest_overlap(a, b) or _find_shortest_span(a, b, metric)


def select_within_distance(a: BodyGroup, b: BodyGroup, reach: float) -> Mask:
    """Return which bodies of `a` are at most `reach` meters from any of `b`. An empty body is taken as its box."""
    is_reached = np.zeros(len(a.boxes), np.bool_)
    tree, reach = BoxTree(a.boxes), reach + NOISE_M
    for batch, j in iterate_close_pairs(
        tree, BoxTree(b.boxes), compute_box_distances, lambda: reach, a.raise_if_cancelled
    ):
        farthest = np.maximum(a.boxes[batch, 3:] - b.boxes[j, :3], b.boxes[j, 3:] - a.boxes[batch, :3])
        is_reached[batch[np.linalg.norm(farthest, axis=1) <= reach]] = True
        rows_a, rows_b = batch[~is_reached[batch]], j[~is_reached[batch]]
        a.load(rows_a)
        b.load(rows_b)
        is_reached[rows_a[a.is_empty[rows_a] | b.is_empty[rows_b]]] = True
        rows_a, rows_b = rows_a[~is_reached[rows_a]], rows_b[~is_reached[rows_a]]
        is_reached[rows_a[_select_enclosed(a, b, rows_a, rows_b) | _select_enclosed(b, a, rows_b, rows_a)]] = True
        _mark_reached(a, b, rows_a[~is_reached[rows_a]], rows_b[~is_reached[rows_a]], reach, is_reached)
        tree.drop(batch[is_reached[batch]])
    return is_reached


def _mark_reached(a: BodyGroup, b: BodyGroup, rows_a: Indices, rows_b: Indices, reach: float, is_reached: Mask) -> None:
    (corners_a, owners), (corners_b, _) = a.collect_triangles(rows_a), b.collect_triangles(rows_b)
    tree_a, tree_b = BoxTree(compute_triangle_boxes(corners_a)), BoxTree(compute_triangle_boxes(corners_b))
    for i, j in iterate_close_pairs(tree_a, tree_b, compute_box_distances, lambda: reach, a.raise_if_cancelled):
        reached = i[triangles.find_closest_points(corners_a[i], corners_b[j]).lengths <= reach]
        if len(reached):
            is_reached[owners[reached]] = True
            tree_a.drop(np.flatnonzero(is_reached[owners]))


def _select_enclosed(inner: BodyGroup, outer: BodyGroup, inner_rows: Indices, outer_rows: Indices) -> Mask:
    """Return in which pairs a point of the inner body is inside the outer, which their surfaces would not show."""
    is_enclosed = ((inner.boxes[inner_rows] - outer.boxes[outer_rows]) * (1, 1, 1, -1, -1, -1) >= 0).all(axis=1)
    for row in np.unique(outer_rows[is_enclosed]).tolist():
        inner.raise_if_cancelled()
        pairs = np.flatnonzero(is_enclosed & (outer_rows == row))
        is_enclosed[pairs] = outer.get_body(row).contains(inner.get_first_corners(inner_rows[pairs]))
    return is_enclosed


def _find_deepest_overlap(a: BodyGroup, b: BodyGroup) -> Span | None:
    deepest: Span | None = None

    def get_depth() -> float:
        return deepest.penetration.depth + NOISE_M if deepest and deepest.penetration else CONTACT_M

    trees = BoxTree(a.boxes), BoxTree(b.boxes)
    for rows_a, rows_b in iterate_close_pairs(*trees, compute_axis_gaps, lambda: -get_depth(), a.raise_if_cancelled):
        a.load(rows_a)
        b.load(rows_b)
        has_triangles = ~a.is_empty[rows_a] & ~b.is_empty[rows_b]
        for row_a, row_b in zip(rows_a[has_triangles].tolist(), rows_b[has_triangles].tolist(), strict=True):
            a.raise_if_cancelled()
            if -compute_axis_gaps(a.boxes[row_a], b.boxes[row_b]) <= get_depth():
                continue
            # The surfaces of an undecided pair are measured instead.
            with suppress(UndecidedError):
                penetration = compute_penetration(a.get_body(row_a), b.get_body(row_b))
                if penetration and penetration.depth > get_depth():
                    deepest = Span(0.0, penetration.point, penetration.point, row_a, row_b, penetration)
    return deepest


def _find_shortest_span(a: BodyGroup, b: BodyGroup, metric: _Metric) -> Span | None:
    best: Span | None = None

    def get_limit() -> float:
        # Less than the best, or each of a building's thousands of equal gaps would be measured.
        return best.length - NOISE_M if best else _UNLIMITED_M

    body_trees = BoxTree(a.boxes), BoxTree(b.boxes)
    for rows_a, rows_b in iterate_close_pairs(*body_trees, metric.compute_body_gaps, get_limit, a.raise_if_cancelled):
        a.load(rows_a)
        b.load(rows_b)
        (corners_a, owners_a), (corners_b, owners_b) = a.collect_triangles(rows_a), b.collect_triangles(rows_b)
        trees = BoxTree(compute_triangle_boxes(corners_a)), BoxTree(compute_triangle_boxes(corners_b))
        for i, j in iterate_close_pairs(*trees, metric.compute_triangle_gaps, get_limit, a.raise_if_cancelled):
            lengths, on_a, on_b = metric.measure_triangles(corners_a[i], corners_b[j], owners_a[i])
            if lengths[index := lengths.argmin()] <= get_limit():
                rows = int(owners_a[i[index]]), int(owners_b[j[index]])
                best = Span(float(lengths[index]), on_a[index], on_b[index], *rows)
    return best


def _measure_drops(group: BodyGroup, upper: Floats, lower: Floats, rows: Indices) -> Spans:
    spans = triangles.find_vertical_drops(upper, lower)
    # A body that rests on another's top face touches it, but is not below it.
    touching = np.flatnonzero(spans.lengths <= CONTACT_M)
    probes = np.nanmean(triangles.find_plan_overlaps(upper[touching], lower[touching])[0], axis=1) - _PROBE_OFFSET
    for row in np.unique(rows[touching]).tolist():
        is_own = rows[touching] == row
        spans.lengths[touching[is_own][group.get_body(row).contains(probes[is_own])]] = np.inf
    return spans


def compute_box_drops(a: Floats, b: Floats) -> Floats:
    """Return the vertical gap from each box of `a` down to its box of `b`; NaN where that is not below it."""
    is_below = (compute_separations(a, b)[:, :2] < 0).all(axis=1) & (b[:, 2] <= a[:, 5] + CONTACT_M)
    return np.where(is_below, np.maximum(a[:, 2] - b[:, 5], 0), np.nan)


def _compute_body_drops(a: Floats, b: Floats) -> Floats:
    return np.where(b[:, 2] < a[:, 5] - CONTACT_M, compute_box_drops(a, b), np.nan)
