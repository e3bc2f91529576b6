"""The models' grid axes and their intersections, in plan."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

import ifcopenshell.geom
import numpy as np
from ifcopenshell.util.placement import get_local_placement
from ifcopenshell.util.unit import calculate_unit_scale

from nwd_host.contract.primitive import Point
from nwd_host.contract.views import GridLine
from nwd_host.geometry.arrays import Floats
from nwd_host.ifc.geometry.mesh import transform_points
from nwd_host.ifc.model import IfcModel
from nwd_host.ifc.tree import Entity

_OVERSHOOT_M = 1.0
"""Axes are often drawn slightly too short to intersect."""
_MAX_DISTANCE_COUNT = 4_000_000


class GridIntersection(NamedTuple):
    name: str
    x: float
    y: float


class _Axis(NamedTuple):
    tag: str
    segments: tuple[tuple[float, ...], ...]
    """The start x, start y, end x and end y of each segment, in metres."""


class _GridCache:
    intersections: list[GridIntersection] | None = None


def find_nearest_intersections(models: Sequence[IfcModel], points: Sequence[Point]) -> list[str] | None:
    """Return the name of the grid intersection of `models` nearest to each of `points` (metres); None without a grid.

    To bound memory, the result may cover only the first of `points`.
    """
    intersections = [intersection for model in models for intersection in _get_intersections(model)]
    if not intersections:
        return None
    coordinates = np.array([(intersection.x, intersection.y) for intersection in intersections])
    origin = coordinates[0]
    offsets = coordinates - origin
    queries = np.array(points[: max(1, _MAX_DISTANCE_COUNT // len(offsets))]).reshape(-1, 3)[:, :2] - origin
    nearest = ((offsets**2).sum(axis=1) - 2 * queries @ offsets.T).argmin(axis=1)
    return [intersections[index].name for index in nearest.tolist()]


def list_grid_lines(models: Sequence[IfcModel]) -> list[GridLine]:
    """Return the distinct grid axes of `models`."""
    axes = {axis: None for model in models for grid in _read_grids(model) for family in grid for axis in family}
    return [GridLine(name=axis.tag, segments=axis.segments) for axis in axes if axis.segments]


def _get_intersections(model: IfcModel) -> list[GridIntersection]:
    cache = model.tree.caches.get(_GridCache)
    if cache.intersections is None:
        cache.intersections = _compute_intersections(model)
    return cache.intersections


def _compute_intersections(model: IfcModel) -> list[GridIntersection]:
    # Exporters repeat the whole grid on every storey.
    pairs: dict[tuple[_Axis, _Axis], None] = {}
    for families in _read_grids(model):
        for first, second in combinations(families, 2):
            pairs |= dict.fromkeys(product(first, second))
    return [intersection for first, second in pairs for intersection in _intersect_axes(first, second)]


def _read_grids(model: IfcModel) -> Iterator[list[list[_Axis]]]:
    """Yield the U, V and W axes of each grid of `model`."""
    meters_per_unit = calculate_unit_scale(model.file)
    for grid in model.file.by_type("IfcGrid"):
        is_local = grid.ObjectPlacement and grid.ObjectPlacement.is_a("IfcLocalPlacement")
        matrix = get_local_placement(grid.ObjectPlacement) if is_local else np.eye(4)
        matrix[:3, 3] *= meters_per_unit
        if model.to_world is not None:
            matrix = model.to_world @ matrix
        yield [
            [_read_axis(axis, matrix, meters_per_unit) for axis in axes or ()]
            for axes in (grid.UAxes, grid.VAxes, grid.WAxes)
        ]


def _read_axis(axis: Entity, matrix: Floats, meters_per_unit: float) -> _Axis:
    endpoints = (
        transform_points(_read_segment_endpoints(axis.AxisCurve, meters_per_unit), matrix)[:, :2]
        .round(3)
        .reshape(-1, 4)
    )
    return _Axis(axis.AxisTag or "?", tuple(map(tuple, endpoints.tolist())))


def _read_segment_endpoints(curve: Entity, meters_per_unit: float) -> Floats:
    """Return two rows of x, y, z in metres for each straight segment of `curve`."""
    if curve.is_a("IfcPolyline"):
        corners = np.array([(*point.Coordinates, 0)[:3] for point in curve.Points]) * meters_per_unit
        return np.repeat(corners, 2, axis=0)[1:-1]
    try:
        shape = ifcopenshell.geom.create_shape(ifcopenshell.geom.settings(), curve)
    except RuntimeError:
        return np.empty((0, 3))
    endpoints: Floats = np.array(shape.verts).reshape(-1, 3)[list(shape.edges)]
    return endpoints


def _intersect_axes(first: _Axis, second: _Axis) -> Iterator[GridIntersection]:
    name = "-".join(sorted((first.tag, second.tag), key=lambda tag: tag[0].isdigit()))
    for (x, y, x2, y2), (u, v, u2, v2) in product(first.segments, second.segments):
        first_vector, second_vector = complex(x2 - x, y2 - y), complex(u2 - u, v2 - v)
        if abs(cross := (first_vector.conjugate() * second_vector).imag) > 1e-9:
            offset = complex(u - x, v - y).conjugate()
            first_fraction, second_fraction = (
                (offset * second_vector).imag / cross,
                (offset * first_vector).imag / cross,
            )
            if _is_within_segment(first_fraction, abs(first_vector)) and _is_within_segment(
                second_fraction, abs(second_vector)
            ):
                yield GridIntersection(
                    name, x + first_fraction * first_vector.real, y + first_fraction * first_vector.imag
                )


def _is_within_segment(fraction: float, length: float) -> bool:
    return -_OVERSHOOT_M <= fraction * length <= length + _OVERSHOOT_M
