"""The overlap test of two bodies, and their penetration depth."""

from typing import NamedTuple

import numpy as np
from manifold3d import ManifoldError

from nwd_host.geometry import triangles
from nwd_host.geometry.arrays import CONTACT_M, NOISE_M, Floats, compute_area_vectors, compute_lengths, dot
from nwd_host.geometry.body import Body
from nwd_host.geometry.box_tree import compute_axis_gaps
from nwd_host.geometry.depth import search_depth
from nwd_host.geometry.hulls import find_axis_separation, find_hull_separation
from nwd_host.geometry.overlap import FACETING_ERROR_M, BodyPair, OverlapPart, locate_overlap
from nwd_host.geometry.search_cache import find_cached_separation
from nwd_host.geometry.separation import find_separation
from nwd_host.geometry.solid import Solid, is_convex, restore_volume

_OUTSIDE_WINDING_NUMBERS = (-0.95, 0.6)
"""The range is wider where a surface faces the point, as an excavation faces the basement in it."""
_HULL_ERROR = 0.05
_MAX_HULL_TRIANGLES = 1000
_MIN_STATIONARY_TRIANGLES = 1000
_MAX_DECISION_NODES = 3000
_MAX_REFINEMENT_NODES = 200
_MAX_REFINED_FACES = 150
_MAX_REFINED_CORNERS = 32


class UndecidedError(Exception):
    """The meshes do not determine whether the bodies overlap."""


class Penetration(NamedTuple):
    depth: float
    """The length in meters of the shortest translation found that separates the bodies."""
    point: Floats
    """A world point of the overlap."""
    volume: float | None
    """Of the overlap in cubic meters, if both meshes are closed."""


def compute_penetration(a: Body, b: Body, tolerance: float = 0.0) -> Penetration | None:
    """Return the overlap of `a` and `b`, or None if a translation of at most `tolerance` meters separates them.

    Raises `UndecidedError` if that cannot be determined.
    """
    large = a if a.triangle_count > b.triangle_count else b
    if large.triangle_count < _MIN_STATIONARY_TRIANGLES or a.prototype is b.prototype or not large.is_rigid_instance:
        return _compute_penetration(a, b, tolerance)
    # In its prototype's coordinates a large mesh is never copied, and all its instances share what is cached on it.
    assert large.prototype
    to_prototype = np.linalg.inv(large.matrix)
    a, b = (large.prototype if body is large else body.transform(to_prototype) for body in (a, b))
    if penetration := _compute_penetration(a, b, tolerance):
        return penetration._replace(point=large.matrix[:3, :3] @ penetration.point + large.matrix[:3, 3])
    return None


def _compute_penetration(a: Body, b: Body, tolerance: float) -> Penetration | None:
    limit = max(tolerance, CONTACT_M) + NOISE_M
    pair = BodyPair(a, b)
    axes = np.concatenate([b.main_normals, a.main_normals])
    if (depth := find_axis_separation(pair.vertices_a, b.vertices, axes)) <= limit:
        return None
    try:
        is_hull_clear = pair.is_hull_clear()
        parts = [] if is_hull_clear else pair.intersect()
        if not parts and (_may_enclose(a, b) or _may_enclose(b, a)):
            raise UndecidedError("One body lies among loose surfaces of the other, which bound no solid.")
        if not parts or (depth := _compute_depth(pair, parts, axes, depth, limit)) <= limit:
            if not is_hull_clear and any(_meets_ambiguous_layer(*bodies, axes, limit) for bodies in ((a, b), (b, a))):
                raise UndecidedError("One body reaches an inside-out layer of the other that could not be repaired.")
            return None
        volume = None
        if a.solid.is_closed and b.solid.is_closed:
            parts = pair.unite_parts(parts)
            volume = sum(restore_volume(part.manifold) for part in parts)
    except ManifoldError as error:
        raise UndecidedError(f"A mesh could not be made a solid: {error}") from error
    return Penetration(depth, locate_overlap(parts) + b.origin, volume)


def _compute_depth(pair: BodyPair, parts: list[OverlapPart], axes: Floats, upper_bound: float, limit: float) -> float:
    """Return the depth in meters of the overlap `parts`, or any separating length if one is at most `limit`."""
    a, b, depth = pair.a, pair.b, upper_bound
    if a.is_convex and b.is_convex:
        return find_hull_separation(pair.vertices_a, b.vertices, axes, depth, relative_error=0)
    if max(a.triangle_count, b.triangle_count) <= _MAX_HULL_TRIANGLES:
        depth = find_hull_separation(pair.vertices_a, b.vertices, axes, depth, _HULL_ERROR)
    if depth > FACETING_ERROR_M and all(map(pair.is_faceting_error, parts)):
        return 0.0
    if depth > limit:
        depth = search_depth(pair, parts, axes, depth)
    return _refine_depth(pair, parts, depth, limit) if depth > limit else depth


def _meets_ambiguous_layer(layered: Body, other: Body, axes: Floats, limit: float) -> bool:
    """Return whether the hull of `other` is more than `limit` meters into that of the unrepaired layers."""
    if not len(vertices := layered.solid.ambiguous_vertices):
        return False
    vertices = vertices + (layered.origin - other.origin)
    return find_hull_separation(vertices, other.vertices, axes, 2 * limit, relative_error=0) > limit


def _may_enclose(outer: Body, inner: Body) -> bool:
    if ((inner.box - outer.box) * (1, 1, 1, -1, -1, -1) < -CONTACT_M).any() or not len(outer.solid.sheets):
        return False
    point = (inner.box[None, :3] + inner.box[3:]) / 2 - outer.origin
    winding_number = triangles.compute_winding_numbers(outer.solid.sheets, point)[0]
    return not _OUTSIDE_WINDING_NUMBERS[0] < winding_number < _OUTSIDE_WINDING_NUMBERS[1]


def _refine_depth(pair: BodyPair, parts: list[OverlapPart], depth: float, limit: float) -> float:
    """Return the length of a separating translation shorter than `depth`, if there is one, and otherwise `depth`.

    One of at most `limit` is always found. A longer one is searched for only where the overlap has few faces.
    """
    if _is_worth_refining(parts):
        radius = depth - 2 * CONTACT_M
        if depth - CONTACT_M >= limit and _are_shells_deeper_than(pair, parts[0], radius):
            return depth
        result = find_cached_separation(pair, parts, radius, _MAX_REFINEMENT_NODES)
        if result.length is not None:
            return result.length + CONTACT_M
        if result.is_conclusive and depth - CONTACT_M >= limit:
            return depth
    radius = limit - CONTACT_M
    if radius <= 2 * NOISE_M or _is_deeper_than(pair, parts[0], radius):
        return depth
    if _are_shells_deeper_than(pair, parts[0], radius):
        return depth
    result = find_separation(pair, parts, radius, _MAX_DECISION_NODES)
    if not result.is_conclusive:
        raise UndecidedError(f"The search for a separating translation within {radius:g} m did not end.")
    return depth if result.length is None else result.length + CONTACT_M


def _is_worth_refining(parts: list[OverlapPart]) -> bool:
    if sum(len(part.faces) for part in parts) > _MAX_REFINED_FACES:
        return False
    # A piece of pipe has many corners, and moves along and across the pipe have measured it already.
    manifold = parts[0].manifold
    if len(parts) > 1 or manifold.num_vert() <= _MAX_REFINED_CORNERS:
        return True
    return manifold.hull().num_vert() <= _MAX_REFINED_CORNERS or not is_convex(manifold)


def _are_shells_deeper_than(pair: BodyPair, part: OverlapPart, length: float) -> bool:
    """Return whether convex shells that meet in `part`, one of each body, take at least `length` meters to separate."""
    if pair.a.solid.shell_count == pair.b.solid.shell_count == 1:
        return False
    vertices_a = pair.a.solid.find_convex_shell(part.interior_point - pair.offset_a)
    if vertices_a is None or (vertices_b := pair.b.solid.find_convex_shell(part.interior_point)) is None:
        return False
    axes = np.concatenate([pair.b.main_normals, pair.a.main_normals])
    return find_hull_separation(vertices_a + pair.offset_a, vertices_b, axes, length, relative_error=0) >= length


def _is_deeper_than(pair: BodyPair, part: OverlapPart, length: float) -> bool:
    """Return whether balls about a point of `part`, one inside each body, take more than `length` to separate."""
    point = part.interior_point
    shared_radius = float(_compute_plane_distances(point, part.corners, part.area_vectors).min())
    radii = [shared_radius, shared_radius]
    sides = [(pair.a.solid, point - pair.offset_a), (pair.b.solid, point)]
    for index, (solid, local_point) in enumerate(sorted(sides, key=lambda side: len(side[0].faces))):
        if sum(radii) < length:
            radii[index] = _compute_inner_radius(solid, local_point, length)
    return sum(radii) >= length


def _compute_inner_radius(solid: Solid, point: Floats, limit: float) -> float:
    """Return a lower bound of the distance from `point` to the surface of `solid`, at most `limit`."""
    gaps = compute_axis_gaps(solid.triangle_boxes, np.concatenate([point, point]))
    if not (is_near := gaps < limit).any():
        return limit
    corners = solid.vertices[solid.faces[is_near]]
    plane_distances = _compute_plane_distances(point, corners, compute_area_vectors(corners))
    return float(np.maximum(gaps[is_near], plane_distances).min(initial=limit))


def _compute_plane_distances(point: Floats, corners: Floats, area_vectors: Floats) -> Floats:
    distances: Floats = abs(dot(corners[:, 0] - point, area_vectors)) / (compute_lengths(area_vectors) + 1e-300)
    return distances
