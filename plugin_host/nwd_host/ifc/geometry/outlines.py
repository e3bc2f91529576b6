"""Plane curves of lines and conic arcs as polygons. Points are complex numbers.

ifclite divides an arc into a fixed number of chords whatever its radius, and decimates dense polylines, so outlines
are evaluated here. Attributes are read by index: names cost six times as much.
"""

import cmath
import math

import numpy as np

from nwd_host.ifc.geometry.recipe import CHORD_TOLERANCE_M, Outline, UnsupportedGeometryError
from nwd_host.ifc.tree import Entity

_MAX_CHORD_ANGLE = math.tau / 24
"""Keeps the area of a small circle within 1.2%."""
_MERGE_DISTANCE_M = 1e-6
_MAX_GAP_M = 0.002


class OutlineReader:
    """Converts IFC curves to polygons whose chords are within `CHORD_TOLERANCE_M` of the curve."""

    def __init__(self, meters_per_unit: float, radians_per_unit: float, scale: float) -> None:
        """Take the file's units, and the `scale` that is later applied to the outlines."""
        self._meters_per_unit = meters_per_unit
        self._radians_per_unit = radians_per_unit
        self._tolerance = CHORD_TOLERANCE_M / (meters_per_unit * scale)

    def read_outline(self, curve: Entity) -> Outline:
        """Return the polygon of the closed `curve`, in meters."""
        path = self._read_curve(curve)
        points = np.array([path[-1], *path], np.complex128) * self._meters_per_unit
        outline: Outline = points[1:][np.abs(points[1:] - points[:-1]) > _MERGE_DISTANCE_M]
        return outline

    def build_circle(self, radius: float) -> Outline:
        """Return the polygon, in meters, of a circle about the origin whose `radius` is in file units."""
        return np.array(self._sample_unit_arc(radius, 0, math.tau)[:-1]) * (radius * self._meters_per_unit)

    def _read_curve(self, curve: Entity) -> list[complex]:
        match ifc_class := curve.is_a():
            case "IfcPolyline":
                return [_read_point(point) for point in curve.get_argument(0)]
            case "IfcIndexedPolyCurve":
                return self._read_indexed_curve(curve)
            case "IfcCompositeCurve":
                return self._read_composite_curve(curve)
            case "IfcTrimmedCurve":
                return self._read_trimmed_curve(curve)
            case "IfcCircle" | "IfcEllipse":
                return self._read_conic(curve, 0, math.tau, True)
        raise UnsupportedGeometryError(ifc_class)

    def _read_indexed_curve(self, curve: Entity) -> list[complex]:
        points = [complex(point[0], point[1]) for point in curve.get_argument(0).get_argument(0)]
        if not (segments := curve.get_argument(1)):
            return points
        path: list[complex] = []
        for segment in segments:
            corners = [points[index - 1] for index in segment.get_argument(0)]
            path += self._sample_arc_through(*corners) if segment.is_a() == "IfcArcIndex" else corners
        return path

    def _read_composite_curve(self, curve: Entity) -> list[complex]:
        path: list[complex] = []
        for segment in curve.get_argument(0):
            if not segment.is_a("IfcCompositeCurveSegment"):
                raise UnsupportedGeometryError(segment.is_a())
            points = self._read_curve(segment.get_argument(2))
            if not segment.get_argument(1):
                points.reverse()
            if path and abs(points[0] - path[-1]) * self._meters_per_unit > _MAX_GAP_M:
                raise UnsupportedGeometryError("disconnected IfcCompositeCurve")
            path += points[1:] if path else points
        return path

    def _read_trimmed_curve(self, curve: Entity) -> list[complex]:
        basis = curve.get_argument(0)
        prefers_points = curve.get_argument(4) != "PARAMETER"
        start, end = (_read_trim(curve.get_argument(index), prefers_points) for index in (1, 2))
        if basis.is_a() == "IfcLine":
            origin, vector = _read_point(basis.get_argument(0)), basis.get_argument(1)
            direction = _read_point(vector.get_argument(0))
            step = direction / abs(direction) * vector.get_argument(1)
            return [trim if isinstance(trim, complex) else origin + trim * step for trim in (start, end)]
        if not basis.is_a("IfcConic"):
            raise UnsupportedGeometryError(f"trimmed {basis.is_a()}")
        start, end = (trim if isinstance(trim, complex) else trim * self._radians_per_unit for trim in (start, end))
        return self._read_conic(basis, start, end, curve.get_argument(3))

    def _read_conic(self, conic: Entity, start: complex, end: complex, is_counterclockwise: bool) -> list[complex]:
        """Sample `conic` from `start` to `end`, which are points if complex, and angles in radians if real."""
        position = conic.get_argument(0)
        if position.is_a() != "IfcAxis2Placement2D":
            raise UnsupportedGeometryError(f"conic in an {position.is_a()}")
        center, x_axis = _read_point(position.get_argument(0)), position.get_argument(1)
        rotation = cmath.rect(1, cmath.phase(_read_point(x_axis))) if x_axis else 1
        x_radius = conic.get_argument(1)
        y_radius = conic.get_argument(2) if conic.is_a() == "IfcEllipse" else x_radius

        def get_angle(trim: complex) -> float:
            if not isinstance(trim, complex):
                return trim
            local = (trim - center) / rotation
            return math.atan2(local.imag / y_radius, local.real / x_radius)

        sign = 1 if is_counterclockwise else -1
        sweep = (sign * (get_angle(end) - get_angle(start))) % math.tau
        # Equal trims, to the rounding of the file's angle unit, mean the whole conic.
        is_full_turn = sweep < 1e-6 and (sweep < 1e-12 or abs(get_angle(end) - get_angle(start)) > math.pi)
        arc = self._sample_unit_arc(
            max(x_radius, y_radius), get_angle(start), sign * (math.tau if is_full_turn else sweep)
        )
        return [center + rotation * complex(point.real * x_radius, point.imag * y_radius) for point in arc]

    def _sample_arc_through(self, start: complex, middle: complex, end: complex) -> list[complex]:
        ratio = (end - start) / (middle - start) if middle != start else 0j
        if abs(ratio.imag) < 1e-9:
            return [start, middle, end]
        center = start + (middle - start) * (ratio - abs(ratio) ** 2) / (2j * ratio.imag)
        sign = math.copysign(1, ratio.imag)
        sweep = sign * (sign * cmath.phase((end - center) / (start - center)) % math.tau)
        arc = self._sample_unit_arc(abs(start - center), 0, sweep)
        return [start, *(center + (start - center) * point for point in arc[1:-1]), end]

    def _sample_unit_arc(self, radius: float, start: float, sweep: float) -> list[complex]:
        """Return points on the unit circle, both ends included, dense enough for a circle of `radius`."""
        chord_angle = min(_MAX_CHORD_ANGLE, math.sqrt(8 * self._tolerance / abs(radius)))
        # Whole quadrants get vertices at their ends, which keeps the bounding box of a circle exact.
        quadrant_count = max(1, round(abs(sweep) / (math.pi / 2)))
        chord_count = quadrant_count * max(1, math.ceil(abs(sweep) / quadrant_count / chord_angle - 1e-3))
        return [cmath.rect(1, start + sweep * index / chord_count) for index in range(chord_count + 1)]


def _read_point(point: Entity) -> complex:
    coordinates = point.get_argument(0)
    return complex(coordinates[0], coordinates[1])


def _read_trim(selects: tuple[Entity, ...], prefers_points: bool) -> complex:
    """Return a point as a complex number, or a parameter as a real one."""
    select = max(selects, key=lambda candidate: (candidate.is_a() == "IfcCartesianPoint") == prefers_points)
    return _read_point(select) if select.is_a() == "IfcCartesianPoint" else float(select.get_argument(0))
