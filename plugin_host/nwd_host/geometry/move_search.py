"""The shortest translation in a plane that takes some bodies clear of others.

A moving body is taken as a convex prism along the plane's normal, which is exact for a straight duct or pipe. Any
other shape is enclosed in a stack of prisms. The translations at which a prism overlaps an obstacle are a polygon: the
Minkowski difference of the obstacle's outline and the prism's section. The answer is the nearest point outside them.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from manifold3d import CrossSection, Manifold, OpType

from nwd_host.geometry.arrays import CONTACT_M, NOISE_M, Floats, Mask, compute_lengths, dot
from nwd_host.geometry.body import Body
from nwd_host.geometry.solid import EROSION_M

_STEP_M = 1e-3
"""Where there is room, a move's length or its two components are a whole number of steps."""
_DECIMALS = 5
_ARC_SEGMENTS = 64
_SLICE_COUNT = 6
_CONVEX_AREA_SHARE = 1 - 1e-6
_PRINCIPAL_DIRECTIONS = np.array([(0.0, -1.0), (0.0, 1.0), (-1.0, 0.0), (1.0, 0.0)])
_NEIGHBOR_OFFSETS = np.array(list(product((-1, 0, 1), repeat=2)))


class MovePlane(NamedTuple):
    """The translations to search."""

    axes: Floats
    """Three right-handed orthonormal rows: two in the plane, and its normal."""
    is_line: bool = False
    """Only the translations along the first axis."""


class MovingBody:
    """`body` as convex prisms along the normal of `plane`: one if it `is_prismatic`, and else one for each slice."""

    def __init__(self, body: Body, plane: MovePlane, *, is_prismatic: bool) -> None:
        self._axes, self._faces, self._is_prismatic = plane.axes, body.faces, is_prismatic
        self._center = (body.box[:3] + body.box[3:]) / 2
        self._points = (body.vertices + (body.origin - self._center)) @ plane.axes.T
        self._low, self._high = self._points.min(axis=0), self._points.max(axis=0)

    @cached_property
    def _whole_section(self) -> Floats:
        return _compute_hull(self._points[:, :2])

    def _compute_section(self, low: float, high: float) -> Floats:
        """Return the convex outline (n, 2) of the part between the heights `low` and `high` along the normal."""
        starts, ends = self._points[self._faces].reshape(-1, 3), self._points[self._faces[:, [1, 2, 0]]].reshape(-1, 3)
        parts = [starts[(starts[:, 2] >= low) & (starts[:, 2] <= high)]]
        for height in (low, high):
            crosses = (starts[:, 2] - height) * (ends[:, 2] - height) < 0
            steps = ends[crosses] - starts[crosses]
            parts.append(starts[crosses] + steps * ((height - starts[crosses, 2:]) / steps[:, 2:]))
        return _compute_hull(np.concatenate(parts)[:, :2])

    def select_boxes(self, boxes: Floats, start: Floats, end: Floats, reach: float) -> Mask:
        """Return which world `boxes` may be within `reach` meters of the body as it moves from `start` to `end`."""
        steps = np.array([start, end]) @ self._axes.T
        centers = ((boxes[:, :3] + boxes[:, 3:]) / 2 - self._center) @ self._axes.T
        radii = (boxes[:, 3:] - boxes[:, :3]) / 2 @ abs(self._axes.T) + reach
        low, high = self._low + steps.min(axis=0), self._high + steps.max(axis=0)
        return np.asarray(((centers + radii >= low) & (centers - radii <= high)).all(axis=1))

    def compute_blocked_region(self, obstacle: Body, gap: float, reach: float) -> CrossSection:
        """Return the translations that bring the body into `obstacle`, or within `gap` meters of it.

        The result is complete up to `reach` meters from zero. Raises `ManifoldError` if `obstacle` is no solid.
        """
        offset = self._axes @ (obstacle.origin - self._center)
        solid = obstacle.solid.manifold.transform(np.column_stack([self._axes, offset]))
        # An end face that only touches the obstacle slides along it.
        margin = gap + EROSION_M if gap else -EROSION_M
        bounds = solid.bounding_box()
        low, high = max(self._low[2], bounds[2] - margin), min(self._high[2], bounds[5] + margin)
        if low >= high:
            return CrossSection()
        padding = reach + gap + _STEP_M
        window = np.array([self._low[:2] - padding, self._high[:2] + padding])
        parts = []
        if not self._is_prismatic:
            # The slices are then cut from a small mesh, not each from a whole slab.
            solid = _crop_solid(solid, window, low - margin, high + margin)
        for start, end in pairwise(np.linspace(low, high, 2 if self._is_prismatic else _SLICE_COUNT + 1).tolist()):
            outline = _crop_solid(solid, window, start - margin, end + margin).project().simplify(NOISE_M)
            section = self._whole_section if self._is_prismatic else self._compute_section(start, end)
            if len(section):
                parts.append(_add_convex_polygon(outline, -section))
        region = _unite_regions(parts)
        if not gap:
            return region
        # The chords of a rounded corner must not be nearer than `gap`.
        return region.offset((gap + 2 * EROSION_M) / math.cos(math.pi / _ARC_SEGMENTS), quality=_ARC_SEGMENTS)


class Constraint(NamedTuple):
    region: CrossSection
    """The translations at which a move cannot end."""
    obstacle: int | None = None
    """The caller's id for it, if it is to be listed when it is in the way."""
    is_barrier: bool = False
    """A move cannot pass through `region` either."""

    def rules_out(self, end: Floats) -> bool:
        """Return whether this forbids the move to `end`, in meters along the two axes of the plane."""
        if not self.is_barrier:
            return _contains_point(self.region, end)
        path = CrossSection.hull_points(np.vstack([NOISE_M * _PRINCIPAL_DIRECTIONS, end]))
        return not (self.region ^ path).is_empty()


class MoveResult(NamedTuple):
    translation: Floats | None
    """In world meters; None if no move meets the constraints."""
    blockers: list[int]
    """The obstacles that ruled out a shorter move, the one against the shortest first."""


def compute_depth(region: CrossSection) -> float:
    """Return the distance in meters from the zero translation to the outside of `region`."""
    return math.hypot(*_find_nearest_boundary_point(region)) if _contains_point(region, np.zeros(2)) else 0.0


def shrink_to_deeper(region: CrossSection) -> CrossSection:
    """Return the part of `region` that is deeper in it than the zero translation is."""
    depth = compute_depth(region)
    return region.offset(-depth - CONTACT_M, quality=_ARC_SEGMENTS) if depth else region


def find_shortest_move(
    plane: MovePlane, max_length: float, find_constraints: Callable[[Floats], Iterable[Constraint]]
) -> MoveResult:
    """Search for the shortest translation in `plane`, of at most `max_length` meters, that meets all constraints.

    `find_constraints` takes a candidate, first the zero translation, and returns the constraints that may bear on it
    and that it has not returned before. So an obstacle that no candidate comes near is never read.
    """
    reach = max_length + _STEP_M
    free = reachable = CrossSection.square((2 * reach, 2 * (NOISE_M if plane.is_line else reach)), center=True)
    translation: Floats = np.zeros(3)
    blockers: dict[int, None] = {}
    while constraints := list(find_constraints(translation)):
        end = plane.axes[:2] @ translation
        blockers |= {c.obstacle: None for c in constraints if c.obstacle is not None and c.rules_out(end)}
        free -= _unite_regions(constraint.region for constraint in constraints)
        if barriers := [constraint.region for constraint in constraints if constraint.is_barrier]:
            parts = (reachable - _unite_regions(barriers)).decompose()
            reachable = min(parts, key=_compute_distance, default=CrossSection())
            free ^= reachable
        if (point := _select_point(free, max_length)) is None:
            return MoveResult(None, list(blockers))
        translation = (point @ plane.axes[:2]).round(_DECIMALS) + 0.0
    return MoveResult(translation, list(blockers))


def shorten_move(translation: Floats, is_clear: Callable[[Floats], bool]) -> Floats | None:
    """Bisect for a shorter move in the direction of `translation` at which `is_clear`; None if there is none."""
    length = float(compute_lengths(translation))

    def scale(step_count: int) -> Floats:
        return (translation * (step_count * _STEP_M / length)).round(_DECIMALS) + 0.0

    step_counts = range(1, round(length / _STEP_M))
    if not step_counts or not is_clear(scale(step_counts[-1])):
        return None
    return scale(step_counts[bisect_left(step_counts, True, key=lambda step_count: is_clear(scale(step_count)))])


def _select_point(free: CrossSection, max_length: float) -> Floats | None:
    """Return the point of `free` nearest to zero. One along an axis of the plane is preferred, within a step."""
    if free.is_empty():
        return None
    if _contains_point(free, np.zeros(2)):
        return np.zeros(2)
    nearest = _find_nearest_boundary_point(free)
    if (length := math.hypot(*nearest)) > max_length + NOISE_M:
        return None
    is_corner = compute_lengths(_list_edges(free)[:, 0] - nearest).min() < CONTACT_M
    directions = _PRINCIPAL_DIRECTIONS if is_corner else np.vstack([_PRINCIPAL_DIRECTIONS, nearest / (length or 1)])
    straight = np.outer(math.ceil(length / _STEP_M) + np.arange(2), directions).reshape(-1, 2)
    around = np.rint(nearest / _STEP_M) + _NEIGHBOR_OFFSETS
    for point in _STEP_M * np.vstack([straight, around[compute_lengths(around).argsort()]]):
        if math.hypot(*point) <= max_length + NOISE_M and _contains_point(free, point):
            return np.asarray(point)
    return nearest


def _add_convex_polygon(region: CrossSection, polygon: Floats) -> CrossSection:
    """Return the Minkowski sum of `region` and the convex `polygon` (n, 2)."""
    parts = []
    for component in region.decompose():
        contours = [np.asarray(contour) for contour in component.to_polygons()]
        if component.area() >= _CONVEX_AREA_SHARE * component.hull().area():
            point_sets = [np.concatenate(contours)]
        else:
            parts.append(component.translate(polygon[0]))
            point_sets = list(_list_edges(component))
        parts += [CrossSection.hull_points((points[:, None] + polygon).reshape(-1, 2)) for points in point_sets]
    return _unite_regions(parts)


def _crop_solid(solid: Manifold, window: Floats, low: float, high: float) -> Manifold:
    """Return the part of `solid` between the plan corners `window` (2, 2) and the heights `low` and `high`."""
    box = np.column_stack([window, (low, high)])
    bounds = np.reshape(solid.bounding_box(), (2, 3))
    if (bounds[0] >= box[0]).all() and (bounds[1] <= box[1]).all():
        return solid
    return solid ^ Manifold.cube(box[1] - box[0]).translate(box[0]) if low < high else Manifold()


def _compute_hull(points: Floats) -> Floats:
    polygons = CrossSection.hull_points(points).simplify(NOISE_M).to_polygons() if len(points) else []
    return np.asarray(polygons[0]) if polygons else points


def _unite_regions(regions: Iterable[CrossSection]) -> CrossSection:
    return CrossSection.batch_boolean(list(regions), OpType.Add)


def _contains_point(region: CrossSection, point: Floats) -> bool:
    return bool(region.winding_number(point[None])[0] > 0)


def _compute_distance(region: CrossSection) -> float:
    return 0.0 if _contains_point(region, np.zeros(2)) else math.hypot(*_find_nearest_boundary_point(region))


def _list_edges(region: CrossSection) -> Floats:
    """Return the edges of all contours of the non-empty `region`, by edge, end and axis."""
    return np.concatenate([np.stack([contour, np.roll(contour, -1, 0)], 1) for contour in region.to_polygons()])


def _find_nearest_boundary_point(region: CrossSection) -> Floats:
    starts, ends = _list_edges(region).swapaxes(0, 1)
    edges = ends - starts
    points = starts + (-dot(starts, edges) / (dot(edges, edges) + 1e-300)).clip(0, 1)[:, None] * edges
    nearest: Floats = points[compute_lengths(points).argmin()]
    return nearest
