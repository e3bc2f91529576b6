"""Exact measures between pairs of triangles. A triangle may be degenerate: a line or a point.

All results are computed from differences, in double precision, so they are accurate far from the origin.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nwd_host.geometry.arrays import CONTACT_M, Floats, Indices, compute_area_vectors, compute_lengths, cross, dot

_EPSILON = 1e-9
_MAX_SOLID_ANGLES = 100_000
_MAIN_NORMAL_COUNT = 3
_MAIN_NORMAL_SAMPLE_COUNT = 48
_PARALLEL_COSINE = 1 - 1e-6


class Spans(NamedTuple):
    """For each pair, a length and its two ends. The length is infinite where there is none."""

    lengths: Floats
    on_a: Floats
    on_b: Floats


def find_closest_points(a: Floats, b: Floats) -> Spans:
    """Return the shortest line between each pair of triangles of `a` and `b` (n, 3, 3)."""
    # The closest points are on two edges, or one is a corner, or an edge pierces the other triangle.
    with np.errstate(all="ignore"):
        edge_a, edge_b = _find_closest_on_edges(*_pair_edges(a, b))
        from_a = np.hstack([a, _find_plane_crossings(a, b)])
        from_b = np.hstack([b, _find_plane_crossings(b, a)])
        on_a = np.hstack([edge_a, from_a, _project_onto_faces(from_b, a, 3)])
        on_b = np.hstack([edge_b, _project_onto_faces(from_a, b, 3), from_b])
        return _select_shortest(np.sqrt(dot(on_a - on_b, on_a - on_b)), on_a, on_b)


def find_vertical_drops(a: Floats, b: Floats) -> Spans:
    """Return the least height of `a` above `b`, where they overlap in plan."""
    on_a, on_b = find_plan_overlaps(a, b)
    heights = on_a[..., 2] - on_b[..., 2]
    return _select_shortest(np.where(heights >= -CONTACT_M, np.maximum(heights, 0), np.nan), on_a, on_b)


def find_plan_overlaps(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """Return the corners of the area that both cover in plan, on `a` and on `b`. Unused entries are NaN."""
    with np.errstate(all="ignore"):
        start_a, direction_a, start_b, direction_b = _pair_edges(a, b)
        determinant = _compute_plan_cross_products(direction_a, direction_b)
        s = _compute_plan_cross_products(start_b - start_a, direction_b) / determinant
        t = _compute_plan_cross_products(start_b - start_a, direction_a) / determinant
        is_parallel = determinant**2 <= _EPSILON**2 * dot(direction_a, direction_a) * dot(direction_b, direction_b)
        s[is_parallel | (np.maximum(abs(s - 0.5), abs(t - 0.5)) > 0.5 + _EPSILON)] = np.nan
        on_a = np.hstack([start_a + s[..., None] * direction_a, a, _project_onto_faces(b, a, 2)])
        on_b = np.hstack([start_b + t[..., None] * direction_b, _project_onto_faces(a, b, 2), b])
        is_unused = np.isnan(on_a[..., 2] + on_b[..., 2]) | ~_have_plan_overlap(a, b)[:, None]
    on_a[is_unused] = on_b[is_unused] = np.nan
    return on_a, on_b


def project_points(points: Floats, corners: Floats) -> Floats:
    """Return the point of each triangle (n, 3, 3) that is closest to its row of `points`, or to a single point."""
    point = points.reshape(-1, 1, 3)
    edges = _compute_edges(corners)
    with np.errstate(all="ignore"):
        parameters = np.fmin(np.fmax(dot(point - corners, edges) / dot(edges, edges), 0), 1)
        candidates = np.hstack([corners + parameters[..., None] * edges, _project_onto_faces(point, corners, 3)])
    return _select_shortest(compute_lengths(candidates - point), candidates, candidates).on_a


def clip_to_heights(coordinates: Floats, low: float, high: float) -> tuple[Floats, Indices]:
    """Clip triangles to `low` <= z <= `high`. `coordinates` (3, 3n) has a column for each corner, in triangle order.

    Return the vertices (3, m) of the clipped parts, and the index of the triangle of each.
    """
    heights = coordinates[2]
    following = coordinates.reshape(3, -1, 3)[:, :, (1, 2, 0)].reshape(3, -1)
    columns = [np.flatnonzero((heights >= low) & (heights <= high))]
    parts = [coordinates[:, columns[0]]]
    for height in (low, high):
        columns.append(np.flatnonzero((heights < height) != (following[2] < height)))
        starts, ends = coordinates[:, columns[-1]], following[:, columns[-1]]
        parts.append(starts + (ends - starts) * ((height - starts[2]) / (ends[2] - starts[2])))
    return np.concatenate(parts, axis=1), np.concatenate(columns) // 3


def compute_winding_numbers(corners: Floats, points: Floats) -> Floats:
    """Return the winding number of the triangles `corners` at each of `points`, fractional if they are open."""
    winding_numbers = np.empty(len(points))
    step = max(_MAX_SOLID_ANGLES // len(corners), 1)
    for start in range(0, len(points), step):
        # The solid angle of Van Oosterom and Strackee.
        rays = corners.swapaxes(0, 1)[:, None] - points[start : start + step, None]
        (a, b, c), (to_a, to_b, to_c) = rays, compute_lengths(rays)
        denominators = to_a * to_b * to_c + dot(a, b) * to_c + dot(b, c) * to_a + dot(c, a) * to_b
        winding_numbers[start : start + step] = np.arctan2(dot(a, cross(b, c)), denominators).sum(axis=1) / (2 * np.pi)
    return winding_numbers


def find_main_normals(corners: Floats) -> Floats:
    """Return up to three unit normals, none parallel to another, of the largest flat areas among `corners`."""
    area_vectors = compute_area_vectors(corners)
    areas = compute_lengths(area_vectors)
    largest = (-areas).argsort()[: min(_MAIN_NORMAL_SAMPLE_COUNT, np.count_nonzero(areas))]
    normals = area_vectors[largest] / areas[largest, None]
    parallel_areas = (abs(normals @ normals.T) > _PARALLEL_COSINE) @ areas[largest]
    return drop_parallel_axes(normals[(-parallel_areas).argsort(kind="stable")])[:_MAIN_NORMAL_COUNT]


def drop_parallel_axes(axes: Floats) -> Floats:
    """Return the unit vectors `axes` without those that are parallel or opposite to an earlier one."""
    if not len(axes):
        return axes
    return axes.compress((abs(axes @ axes.T) > _PARALLEL_COSINE).argmax(axis=1) == np.arange(len(axes)), axis=0)


def _have_plan_overlap(a: Floats, b: Floats) -> NDArray[np.bool_]:
    """Return where no edge separates `a` from `b` in plan. Vertical faces and abutting triangles do not overlap."""
    edges = np.hstack([_compute_edges(a), _compute_edges(b)])
    edges = (edges / np.hypot(edges[..., :1], edges[..., 1:2]))[:, :, None]
    heights_a, heights_b = (_compute_plan_cross_products(edges, (corners - a[:, :1])[:, None]) for corners in (a, b))
    overlaps = np.minimum(heights_a.max(axis=2), heights_b.max(axis=2)) - np.maximum(
        heights_a.min(axis=2), heights_b.min(axis=2)
    )
    return np.asarray((overlaps > CONTACT_M).all(axis=1))


def _select_shortest(lengths: Floats, on_a: Floats, on_b: Floats) -> Spans:
    lengths = np.where(np.isnan(lengths), np.inf, lengths)
    best = np.arange(len(lengths)), lengths.argmin(axis=1)
    return Spans(lengths[best], on_a[best], on_b[best])


def _compute_edges(triangles: Floats) -> Floats:
    return triangles[:, [1, 2, 0]] - triangles


def _pair_edges(a: Floats, b: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    indices_a, indices_b = np.divmod(np.arange(9), 3)
    return a[:, indices_a], _compute_edges(a)[:, indices_a], b[:, indices_b], _compute_edges(b)[:, indices_b]


def _find_closest_on_edges(
    start_a: Floats, direction_a: Floats, start_b: Floats, direction_b: Floats
) -> tuple[Floats, Floats]:
    def compute_parameter(numerator: Floats, denominator: Floats) -> Floats:
        return np.clip(np.where(denominator > 0, numerator / denominator, 0), 0, 1)[..., None]

    offset, normal = start_b - start_a, cross(direction_a, direction_b)
    s = compute_parameter(dot(cross(offset, direction_b), normal), dot(normal, normal))
    t = compute_parameter(dot(s * direction_a - offset, direction_b), dot(direction_b, direction_b))
    s = compute_parameter(dot(t * direction_b + offset, direction_a), dot(direction_a, direction_a))
    return start_a + s * direction_a, start_b + t * direction_b


def _find_plane_crossings(triangles: Floats, planes: Floats) -> Floats:
    """Return the point of each edge of `triangles` that is closest to the plane of its row of `planes`."""
    normal = cross(planes[:, 1] - planes[:, 0], planes[:, 2] - planes[:, 0])[:, None]
    edges = _compute_edges(triangles)
    parameters = np.clip(dot(planes[:, :1] - triangles, normal) / dot(edges, normal), 0, 1)
    crossings: Floats = triangles + parameters[..., None] * edges
    return crossings


def _project_onto_faces(points: Floats, triangles: Floats, dimension_count: int) -> Floats:
    """Project `points` onto `triangles`, orthogonally in 3 dimensions or vertically in 2. A miss gives NaN."""
    origin = triangles[:, :1]
    u, v, offset = triangles[:, 1:2] - origin, triangles[:, 2:] - origin, points - origin
    normal = cross(u, v)
    direction = normal if dimension_count == 3 else np.broadcast_to([0.0, 0.0, 1.0], normal.shape)
    denominator = dot(normal, direction)
    s, t = dot(offset, cross(v, direction)) / denominator, dot(offset, cross(direction, u)) / denominator
    s[~((s >= -_EPSILON) & (t >= -_EPSILON) & (s + t <= 1 + _EPSILON))] = np.nan
    return origin + (s[..., None] * u + t[..., None] * v)


def _compute_plan_cross_products(a: Floats, b: Floats) -> Floats:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
