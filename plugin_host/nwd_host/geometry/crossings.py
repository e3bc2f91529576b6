"""The prism that a service occupies between the two faces of the wall or slab that it crosses."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import shapely

from nwd_host.geometry.arrays import Floats, Indices, compute_area_vectors, compute_lengths, cross
from nwd_host.geometry.body import Body
from nwd_host.geometry.overlap import OverlapPart
from nwd_host.geometry.solid import EROSION_M
from nwd_host.geometry.triangles import clip_to_heights

_FIT_TOLERANCE_M = 0.002
_MIN_PIECE_GAP_M = 0.02
_MAX_THICKNESS_M = 2.0
_MAX_CAVITY_M = 0.2
"""Layers of one host that are at most this far apart belong to one thickness."""
_FACE_COSINE = np.cos(np.radians(25))
_SNAP_SINE = np.sin(np.radians(3))
"""A hole in a slab with a smaller fall than this is vertical, and one in a wall with a smaller batter horizontal."""
_WALL_MAX_NORMAL_Z = np.sqrt(0.5)
_MIN_CIRCLE_FILL = 0.8
"""A regular hexagon fills 0.83 of its circle, and a square 0.64."""
_UP = np.array([0.0, 0.0, 1.0])


class Crossing(NamedTuple):
    """A right prism, in meters, with a convex section."""

    origin: Floats
    """A world point on one face of the host."""
    axes: Floats
    """Rows: the unit vectors of the section's x and y, and of the host's normal."""
    section: Floats
    """The section's vertices (n, 2), relative to `origin`."""
    depth: float
    is_round: bool
    overlaps_opening: bool = False
    """Part of the section lies in a hole that the host has already."""

    def compute_corners(self) -> Floats:
        """Return the world vertices (2n, 3) of the prism."""
        base: Floats = self.origin + self.section @ self.axes[:2]
        return np.concatenate([base, base + self.depth * self.axes[2]])


def is_wall_normal(normal: Floats) -> bool:
    """Return whether a face with the unit `normal` is nearer to vertical than to horizontal."""
    return bool(abs(normal[2]) < _WALL_MAX_NORMAL_Z)


def build_axes(normal: Floats, directions: Iterable[Floats] = ()) -> Floats:
    """Return right-handed axes as rows, with z along the unit `normal`.

    In a wall, x is horizontal and y points up. In a slab, x is the first of the unit `directions` that lies in it.
    """
    if is_wall_normal(normal):
        x_axis = cross(_UP, normal)
    else:
        x_axis = next((axis for axis in directions if abs(axis @ normal) < 0.5), np.array([1.0, 0.0, 0.0]))
        x_axis = x_axis - (x_axis @ normal) * normal
    x_axis = x_axis / compute_lengths(x_axis)
    return np.array([x_axis, cross(normal, x_axis), normal])


def find_crossings(service: Body, host: Body) -> list[Crossing]:
    """Return a crossing for each separate place where `service` overlaps `host`; none if they do not overlap."""
    # The hull locates the host's faces. Repairing a service's own mesh into a solid would take ten times as long.
    overlap = service.hull.translate(service.origin - host.origin) ^ host.solid.manifold
    pieces = [piece for piece in overlap.decompose() if 2 * piece.volume() > EROSION_M * piece.surface_area()]
    crossings: list[Crossing] = []
    for part in map(OverlapPart, sorted(pieces, key=lambda piece: -piece.volume())):
        for crossing in _measure_crossings(service, host, part):
            if not any(_contains_points(other, crossing.compute_corners()) for other in crossings):
                crossings.append(crossing)
    return crossings


def fit_to_sleeve(crossing: Crossing, sleeve: Body) -> Crossing | None:
    """Return `crossing` with the outer section of `sleeve`, or None if `sleeve` does not surround it in the host."""
    points, _ = _clip_to_depth(sleeve, crossing.origin, crossing.axes, crossing.depth)
    if not len(points) or np.ptp(points[:, 2]) < crossing.depth / 2:
        return None
    outline = _compute_hull(points)
    if not outline.buffer(_FIT_TOLERANCE_M).covers(shapely.multipoints(crossing.section)):
        return None
    return crossing._replace(section=shapely.get_coordinates(outline), is_round=_is_round(outline))


def _measure_crossings(service: Body, host: Body, part: OverlapPart) -> Iterator[Crossing]:
    """Yield the crossings of `service` within `part`, where its convex hull overlaps `host`."""
    face_vectors = part.area_vectors[part.mesh_ids == host.solid.mesh_id]
    axes = build_axes(_find_host_normal(host, face_vectors), host.main_normals)
    anchor = part.vertices.mean(axis=0)
    low, high = _measure_thickness(host, part, axes[2], anchor)
    anchor = anchor + low * axes[2]
    to_local = np.column_stack([axes, -axes @ anchor])
    has_reveal = (abs(face_vectors @ axes[2]) < _FACE_COSINE * compute_lengths(face_vectors) - 1e-9).any()
    if has_reveal:
        material = shapely.build_area(_join_rings(part.manifold.transform(to_local).project().to_polygons()))
    else:
        material = _compute_hull((part.vertices - anchor) @ axes.T)
    for points in _split_pieces(*_clip_to_depth(service, host.origin + anchor, axes, high - low)):
        outline = _compute_hull(points)
        if not outline.area or not outline.intersects(material):
            continue
        is_round, overlaps_opening = _is_round(outline), False
        if has_reveal:
            rings = host.solid.manifold.transform(to_local).slice((high - low) / 2).to_polygons()
            overlaps_opening = any(
                not ring.exterior.is_ccw and ring.intersects(outline) for ring in map(shapely.Polygon, rings)
            )
            # A notch in the host's edge needs only the part that lies in the host.
            inside = outline.intersection(_compute_hull((host.vertices - anchor) @ axes.T))
            outline = inside if inside.area and not is_round else outline
        section = shapely.get_coordinates(outline)
        yield Crossing(host.origin + anchor, axes, section, high - low, is_round, overlaps_opening)


def _find_host_normal(host: Body, face_vectors: Floats) -> Floats:
    """Return the unit normal of `host` at an overlap, which the host's faces with `face_vectors` bound.

    A service can touch more of a reveal than of the faces, so the direction in which the host has most area wins.
    """
    areas = compute_lengths(face_vectors)
    if not areas.any():
        normal = host.main_normals[0]
    else:
        normal = face_vectors[areas.argmax()] / areas.max()
        if (abs(face_vectors @ normal) < _FACE_COSINE * areas).any():
            largest = (-areas).argsort()[: min(64, np.count_nonzero(areas > 1e-4 * areas.max()))]
            candidates = face_vectors[largest] / areas[largest, None]
            normal = candidates[_measure_parallel_areas(host, candidates).argmax()]
        heights = face_vectors @ normal
        normal = (np.sign(heights) * (abs(heights) >= _FACE_COSINE * areas)) @ face_vectors
        normal /= compute_lengths(normal)
    if np.hypot(*normal[:2]) < _SNAP_SINE:
        return _UP
    if abs(normal[2]) < _SNAP_SINE:
        normal = np.array([*normal[:2], 0]) / np.hypot(*normal[:2])
    signed: Floats = normal * np.sign(normal[abs(normal).argmax() if is_wall_normal(normal) else 2])
    return signed


def _measure_parallel_areas(host: Body, normals: Floats) -> Floats:
    vectors = compute_area_vectors(host.corners)
    projected = abs(normals @ vectors.T)
    areas: Floats = (projected * (projected >= _FACE_COSINE * compute_lengths(vectors))).sum(axis=1)
    return areas


def _measure_thickness(host: Body, part: OverlapPart, normal: Floats, anchor: Floats) -> tuple[float, float]:
    """Return the offsets of the host's faces from `anchor` along `normal`, across all its layers at `part`."""
    heights = (part.vertices - anchor) @ normal
    low, high = float(heights.min()), float(heights.max())
    center, reach = part.interior_point, _MAX_THICKNESS_M * normal
    hits = host.solid.manifold.ray_cast(center - reach, center + reach)
    layers, open_starts = [], []
    for hit in hits:
        height = float((hit.position - anchor) @ normal)
        if hit.normal @ normal < 0:
            open_starts.append(height)
        elif open_starts:
            layers.append((open_starts.pop(), height))
    for start, end in sorted(layers):
        if start <= high + _MAX_CAVITY_M:
            high = max(high, end)
    for start, end in sorted(layers, key=lambda layer: -layer[1]):
        if end >= low - _MAX_CAVITY_M:
            low = min(low, start)
    return low - EROSION_M, high + EROSION_M


def _clip_to_depth(body: Body, origin: Floats, axes: Floats, depth: float) -> tuple[Floats, Indices]:
    """Clip the triangles of `body` to 0 <= z <= `depth` in the frame of `axes` at the world point `origin`.

    Return the vertices (n, 3) in that frame, and for each a number that the vertices of one triangle share.
    """
    # The inset excludes what only touches a face, as a flange does.
    low, high = EROSION_M / 2, depth - EROSION_M / 2
    corners = ((body.vertices + (body.origin - origin)) @ axes.T).take(body.faces, axis=0)
    first, second, third = corners[..., 2].T
    is_outside = ((first < low) & (second < low) & (third < low)) | ((first > high) & (second > high) & (third > high))
    points, triangle_ids = clip_to_heights(corners[~is_outside].reshape(-1, 3).T, low, high)
    return points.T, triangle_ids


def _split_pieces(points: Floats, triangle_ids: Indices) -> Iterator[Floats]:
    """Yield the groups of `points` that a gap along x or y separates, as it does the two legs of a bend."""
    if not len(points):
        return
    for values in points.T[:2]:
        ends = np.full(triangle_ids.max() + 1, -np.inf)
        np.maximum.at(ends, triangle_ids, values)
        order = values.argsort()
        reached = np.maximum.accumulate(ends[triangle_ids[order]])
        if len(gaps := np.flatnonzero(values[order[1:]] - reached[:-1] > _MIN_PIECE_GAP_M)):
            for rows in np.split(order, gaps + 1):
                yield from _split_pieces(points[rows], triangle_ids[rows])
            return
    if len(points) > 2:
        yield points


def _join_rings(rings: Iterable[Floats]) -> shapely.Geometry:
    return shapely.union_all([shapely.linearrings(ring) for ring in rings])


def _contains_points(crossing: Crossing, points: Floats) -> bool:
    local = (points - crossing.origin) @ crossing.axes.T
    if local[:, 2].min() < -_FIT_TOLERANCE_M or local[:, 2].max() > crossing.depth + _FIT_TOLERANCE_M:
        return False
    return bool(_compute_hull(crossing.section).buffer(_FIT_TOLERANCE_M).covers(_compute_hull(local)))


def _compute_hull(points: Floats) -> shapely.Geometry:
    # A line string is one geometry, where a multipoint has one for each point.
    return shapely.convex_hull(shapely.linestrings(points[:, :2]))


def _is_round(outline: shapely.Geometry) -> bool:
    return bool(outline.area >= _MIN_CIRCLE_FILL * np.pi * shapely.minimum_bounding_radius(outline) ** 2)
