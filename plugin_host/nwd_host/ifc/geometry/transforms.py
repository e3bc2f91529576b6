"""IFC placements and transformation operators as 4x4 matrices in meters.

Attributes are read by index: names cost six times as much.
"""

import math

import numpy as np

from nwd_host.common.vectors import Vector, compute_cross_product, normalize_vector
from nwd_host.geometry.arrays import Floats
from nwd_host.ifc.geometry.recipe import IDENTITY, UnsupportedGeometryError
from nwd_host.ifc.tree import Entity

_X, _Y, _Z = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)


def read_vector(entity: Entity, default: Vector = _Z) -> Vector:
    """Return the coordinates of a 2D or 3D point or direction, or `default` if `entity` is None."""
    if entity is None:
        return default
    coordinates = entity.get_argument(0)
    return coordinates[0], coordinates[1], coordinates[2] if len(coordinates) > 2 else 0.0


def _build_frame(origin: Vector, meters_per_unit: float, z_axis: Vector, x_hint: Vector) -> Floats:
    z = normalize_vector(z_axis)
    y = compute_cross_product(z, x_hint)
    if math.hypot(*y) < 1e-9:
        y = compute_cross_product(z, _Y if abs(z[0]) > 0.9 else _X)
    y = normalize_vector(y)
    x = compute_cross_product(y, z)
    return np.array(
        (
            (x[0], y[0], z[0], origin[0] * meters_per_unit),
            (x[1], y[1], z[1], origin[1] * meters_per_unit),
            (x[2], y[2], z[2], origin[2] * meters_per_unit),
            (0.0, 0.0, 0.0, 1.0),
        )
    )


def read_axes(position: Entity, meters_per_unit: float) -> Floats:
    """Return the matrix of the IfcAxis2Placement2D or 3D `position`, with lengths scaled by `meters_per_unit`."""
    if position is None:
        return IDENTITY
    ifc_class = position.is_a()
    if ifc_class == "IfcAxis2Placement3D":
        z_axis, x_hint = position.get_argument(1), position.get_argument(2)
    elif ifc_class == "IfcAxis2Placement2D":
        z_axis, x_hint = None, position.get_argument(1)
    else:
        raise UnsupportedGeometryError(ifc_class)
    return _build_frame(
        read_vector(position.get_argument(0)), meters_per_unit, read_vector(z_axis), read_vector(x_hint, _X)
    )


def read_operator(operator: Entity, meters_per_unit: float) -> tuple[Floats, float]:
    """Return the matrix of `operator`, with lengths scaled by `meters_per_unit`, and its largest scale factor."""
    ifc_class = operator.is_a()
    is_3d = "3D" in ifc_class
    x_hint, y_hint = operator.get_argument(0), operator.get_argument(1)
    y_axis = read_vector(y_hint, _Y)
    x_axis = read_vector(x_hint, _X if is_3d else (y_axis[1], -y_axis[0], 0.0))
    z_axis = read_vector(operator.get_argument(4) if is_3d else None)
    matrix = _build_frame(read_vector(operator.get_argument(2)), meters_per_unit, z_axis, x_axis)
    scale = operator.get_argument(3) or 1.0
    scales = [scale, scale, scale if is_3d else 1.0]
    if ifc_class.endswith("nonUniform"):
        for axis, index in ((1, 5), (2, 6)) if is_3d else ((1, 4),):
            scales[axis] = operator.get_argument(index) or scale
    if y_hint is not None and matrix[:3, 1] @ y_axis < 0:
        scales[1] = -scales[1]
    if scales != [1.0, 1.0, 1.0]:
        matrix[:3, :3] *= scales
    return matrix, max(map(abs, scales))


class PlacementResolver:
    """Resolves IfcObjectPlacement chains, each placement once."""

    def __init__(self, meters_per_unit: float) -> None:
        self._meters_per_unit = meters_per_unit
        self._matrices: dict[int, Floats] = {}

    def resolve(self, placement: Entity) -> Floats:
        """Return the matrix from the coordinates of `placement` to the file's."""
        if placement is None:
            return IDENTITY
        if (matrix := self._matrices.get(placement.id())) is None:
            matrix = self._matrices[placement.id()] = self._compute_matrix(placement)
        return matrix

    def _compute_matrix(self, placement: Entity) -> Floats:
        ifc_class = placement.is_a()
        if ifc_class == "IfcLocalPlacement":
            relative = read_axes(placement.get_argument(1), self._meters_per_unit)
            matrix: Floats = self.resolve(placement.get_argument(0)) @ relative
            return matrix
        if ifc_class == "IfcGridPlacement":
            return self._resolve_grid_placement(placement)
        raise UnsupportedGeometryError(ifc_class)

    def _resolve_grid_placement(self, placement: Entity) -> Floats:
        location, reference = placement.PlacementLocation, placement.PlacementRefDirection
        origin = _intersect_grid_axes(location)
        if reference is not None and reference.is_a("IfcVirtualGridIntersection"):
            target = _intersect_grid_axes(reference)
            x_axis = (target[0] - origin[0], target[1] - origin[1], 0.0)
        else:
            x_axis = read_vector(reference, _X)
        axis = location.IntersectingAxes[0]
        grid = (axis.PartOfU or axis.PartOfV or axis.PartOfW)[0]
        matrix: Floats = self.resolve(grid.ObjectPlacement) @ _build_frame(origin, self._meters_per_unit, _Z, x_axis)
        return matrix


def _intersect_grid_axes(intersection: Entity) -> Vector:
    """Return the point of an IfcVirtualGridIntersection of straight axes, in the grid's coordinates and file units."""
    offsets = (*(intersection.OffsetDistances or (0.0, 0.0)), 0.0)
    normals, distances = [], []
    for axis, offset in zip(intersection.IntersectingAxes, offsets, strict=False):
        point, direction = _read_straight_line(axis.AxisCurve)
        normal = compute_cross_product(_Z, normalize_vector(direction))[:2]
        normals.append(normal)
        # A positive offset is to the left of the axis.
        distances.append(np.dot(normal, point[:2]) + (offset if axis.SameSense else -offset))
    x, y = np.linalg.solve(normals, distances).tolist()
    return x, y, offsets[2]


def _read_straight_line(curve: Entity) -> tuple[Vector, Vector]:
    """Return a point on `curve` and its direction."""
    if curve.is_a("IfcTrimmedCurve"):
        point, (x, y, z) = _read_straight_line(curve.BasisCurve)
        return point, (x, y, z) if curve.SenseAgreement else (-x, -y, -z)
    if curve.is_a("IfcLine"):
        return read_vector(curve.Pnt), read_vector(curve.Dir.Orientation)
    points = []
    if curve.is_a("IfcPolyline"):
        points = [point.Coordinates for point in curve.Points]
    elif curve.is_a("IfcIndexedPolyCurve"):
        points = curve.Points.CoordList
    if len(points) != 2:
        raise UnsupportedGeometryError(f"grid axis {curve.is_a()}")
    (x, y, *_), (end_x, end_y, *_) = points
    return (x, y, 0.0), (end_x - x, end_y - y, 0.0)
