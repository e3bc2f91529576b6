"""The round and rectangular holes that clear the crossings of one host."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import shapely
from manifold3d import Manifold

from nwd_host.geometry.arrays import Floats, compute_lengths, label_components
from nwd_host.geometry.body import Body
from nwd_host.geometry.box_tree import find_box_pairs
from nwd_host.geometry.crossings import Crossing, build_axes, is_wall_normal

HoleShape = Literal["round", "rectangular"]

_SIZE_STEP_M = 0.001
_SIZE_NOISE_M = 0.00005
_PARALLEL_COSINE = math.cos(math.radians(15))
_MAX_CONCENTRIC_GROWTH = 1.1
_MAX_TURNED_AREA_SHARE = 0.85
"""A hole in a slab follows the slab's edges, unless turning it leaves less than this share of its area."""
_ANGLES = np.linspace(0, 2 * np.pi, 96, endpoint=False)
_UNIT_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_UNIT_SQUARE = np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]])


class Hole(NamedTuple):
    """A hole through the whole thickness of a host, in meters and world coordinates."""

    shape: HoleShape
    center: Floats
    axes: Floats
    """Rows: the unit vectors of `width`, `height` and `depth`."""
    width: float
    height: float
    depth: float

    @property
    def area(self) -> float:
        return self.width * self.height * (math.pi / 4 if self.shape == "round" else 1)

    def compute_corners(self) -> Floats:
        """Return the world vertices of the outline on one face of the host, and then those on the other."""
        unit_outline = _UNIT_CIRCLE if self.shape == "round" else _UNIT_SQUARE
        outline: Floats = self.center + (unit_outline * (self.width / 2, self.height / 2)) @ self.axes[:2]
        offset = self.depth / 2 * self.axes[2]
        return np.concatenate([outline - offset, outline + offset])

    def compute_box(self) -> Floats:
        """Return the world bounding box."""
        corners = self.compute_corners()
        return np.concatenate([corners.min(axis=0), corners.max(axis=0)])

    def measure_shift(self, other: Hole) -> float:
        """Return the greatest distance in meters from the outline of this hole or `other` to the other's outline.

        Both are seen along this hole's axis, so a host that only becomes thicker changes nothing.
        """
        outlines = _project_outline(self, self), _project_outline(other, self)
        face_gap = abs((other.center - self.center) @ self.axes[2]) - abs(self.depth - other.depth) / 2
        growth = max(outlines[1 - index].distance(shapely.points(shapely.get_coordinates(outline))).max()
                     for index, outline in enumerate(outlines))  # fmt: skip
        return float(max(growth, face_gap))

    def overlaps_body(self, body: Body) -> bool:
        """Return whether part of `body` is inside the hole."""
        prism = Manifold.hull_points(self.compute_corners() - body.origin)
        return not (prism ^ body.solid.manifold).is_empty()

    def is_near(self, other: Hole, distance: float) -> bool:
        """Return whether `other` is in the same part of a host, and overlaps or leaves less than `distance` meters."""
        if abs(self.axes[2] @ other.axes[2]) < _PARALLEL_COSINE:
            return False
        if abs((other.center - self.center) @ self.axes[2]) > (self.depth + other.depth) / 2:
            return False
        gap = _project_outline(self, self).distance(_project_outline(other, self))
        return bool(gap == 0 or gap < distance - _SIZE_NOISE_M)


def plan_holes(
    crossings: Sequence[Crossing], margins: Sequence[float], merge_distance: float
) -> list[tuple[Hole, list[int]]]:
    """Return the holes for the `crossings` of one host, each with the indexes of its crossings.

    A hole clears each crossing by its entry in `margins`. No two holes are nearer than `merge_distance`. Both are in
    meters.
    """
    groups = [[index] for index in range(len(crossings))]
    holes = [_fit_hole([crossing], [margin]) for crossing, margin in zip(crossings, margins, strict=True)]
    # A merged hole is larger than its parts, and so can reach another.
    while len(holes) > 1:
        boxes = np.array([hole.compute_box() for hole in holes])
        pairs = zip(*(indexes.tolist() for indexes in find_box_pairs(boxes, boxes, merge_distance)), strict=True)
        near_pairs = [(i, j) for i, j in pairs if i < j and holes[i].is_near(holes[j], merge_distance)]
        if not near_pairs:
            break
        merged: dict[int, list[int]] = {}
        for label, group in zip(label_components(len(holes), *np.array(near_pairs).T).tolist(), groups, strict=True):
            merged.setdefault(label, []).extend(group)
        holes = [
            holes[label]
            if group == groups[label]
            else _fit_hole([crossings[index] for index in group], [margins[index] for index in group])
            for label, group in merged.items()
        ]
        groups = list(merged.values())
    return list(zip(holes, groups, strict=True))


def _project_outline(hole: Hole, reference: Hole) -> shapely.Geometry:
    corners = (hole.compute_corners() - reference.center) @ reference.axes[:2].T
    return shapely.polygons(corners.reshape(2, -1, 2).mean(axis=0))


def _fit_hole(crossings: Sequence[Crossing], margins: Sequence[float]) -> Hole:
    origin, axes = crossings[0].origin, crossings[0].axes
    if len(crossings) > 1:
        normals = np.array([crossing.axes[2] for crossing in crossings])
        normal = np.sign(normals @ axes[2]) @ normals
        axes = build_axes(normal / compute_lengths(normal), axes[:2])
    prisms = [(crossing.compute_corners() - origin) @ axes.T for crossing in crossings]
    low, high = min(prism[:, 2].min() for prism in prisms), max(prism[:, 2].max() for prism in prisms)
    # Each section is its vertices and the distance to keep from them. That of a round one is its center.
    sections = []
    for crossing, prism, margin in zip(crossings, prisms, margins, strict=True):
        points, radius = _find_circle(prism[:, :2]) if crossing.is_round else (prism[:, :2], 0.0)
        sections.append((points, radius + margin))
    center, radius = sections[0]
    is_round = all(crossing.is_round for crossing in crossings)
    if is_round and len(sections) > 1:
        center, radius = _find_circle(np.concatenate([point + reach * _UNIT_CIRCLE for point, reach in sections]))
        radius = max(float(compute_lengths(point - center)[0]) + reach for point, reach in sections)
        is_round = radius <= _MAX_CONCENTRIC_GROWTH * max(reach for _, reach in sections)
    if is_round:
        rotation, middle, sizes = np.eye(2), center[0], np.full(2, 2 * radius)
    else:
        rotation, middle, sizes = _fit_rectangle(sections, can_turn=not is_wall_normal(axes[2]))
    width, height = (np.ceil((sizes - _SIZE_NOISE_M) / _SIZE_STEP_M) * _SIZE_STEP_M).round(6).tolist()
    return Hole(
        "round" if is_round else "rectangular",
        origin + np.array([*middle, (low + high) / 2]) @ axes,
        np.vstack([rotation @ axes[:2], axes[2]]),
        width,
        height,
        float(high - low),
    )


def _find_circle(points: Floats) -> tuple[Floats, float]:
    """Return the center (1, 2) and the radius of the smallest circle around `points` (n, 2)."""
    left, bottom, right, top = shapely.minimum_bounding_circle(shapely.linestrings(points)).bounds
    return np.array([[(left + right) / 2, (bottom + top) / 2]]), (right - left) / 2


def _fit_rectangle(sections: Sequence[tuple[Floats, float]], *, can_turn: bool) -> tuple[Floats, Floats, Floats]:
    """Return the axes as rows, the center and the sizes of a rectangle around `sections`.

    With `can_turn`, it may follow an edge of their hull, and its first size is the larger.
    """
    points = np.concatenate([points for points, _ in sections])
    reaches = np.repeat([reach for _, reach in sections], [len(points) for points, _ in sections])
    directions = np.array([[1.0, 0.0]])
    if can_turn:
        edges = np.diff(shapely.get_coordinates(shapely.convex_hull(shapely.multipoints(points))), axis=0)
        edges = edges[compute_lengths(edges) > _SIZE_STEP_M]
        directions = np.concatenate([directions, edges / compute_lengths(edges)[:, None]])
    rotations = np.stack([directions, directions[:, ::-1] * (-1, 1)], axis=1)
    coordinates = rotations @ points.T
    lows, highs = (coordinates - reaches).min(axis=2), (coordinates + reaches).max(axis=2)
    areas = (highs - lows).prod(axis=1)
    best = int(areas.argmin()) if areas.min() < _MAX_TURNED_AREA_SHARE * areas[0] else 0
    rotation, sizes = rotations[best], highs[best] - lows[best]
    center = (lows[best] + highs[best]) / 2 @ rotation
    if can_turn and sizes[1] > sizes[0] + _SIZE_NOISE_M:
        return np.array([rotation[1], -rotation[0]]), center, sizes[::-1]
    return rotation, center, sizes
