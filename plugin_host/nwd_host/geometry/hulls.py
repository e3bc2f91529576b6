"""The penetration depth of two convex hulls, by expanding a polytope inside their Minkowski difference."""

from itertools import product

import numpy as np
from manifold3d import Manifold

from nwd_host.geometry.arrays import Floats, compute_area_vectors, compute_lengths, dot

_CONVERGED_M = 1e-7
_MAX_ITERATIONS = 40
_MAX_DIRECT_DIFFERENCES = 100
_FACETS_PER_ITERATION = 12
_SEED_DIRECTIONS = np.array([direction for direction in product((-1.0, 0.0, 1.0), repeat=3) if any(direction)])
_SEED_DIRECTIONS /= compute_lengths(_SEED_DIRECTIONS)[:, None]


def find_axis_separation(vertices_a: Floats, vertices_b: Floats, axes: Floats) -> float:
    """Return the shortest translation in meters along or against one of the unit `axes` that separates the hulls."""
    heights_a, heights_b = axes @ vertices_a.T, axes @ vertices_b.T
    forward, backward = heights_b.max(axis=1) - heights_a.min(axis=1), heights_a.max(axis=1) - heights_b.min(axis=1)
    return float(np.minimum(forward, backward).min(initial=np.inf))


def find_hull_separation(
    vertices_a: Floats, vertices_b: Floats, axes: Floats, upper_bound: float, relative_error: float
) -> float:
    """Return the shortest translation in meters that separates the hulls, or `upper_bound` if that is no longer.

    `axes` are unit vectors to start from. The result may be too long by the share `relative_error`.
    """
    directions = np.concatenate([axes, -axes, _SEED_DIRECTIONS])
    length, lower_bound = upper_bound, -np.inf
    points = np.empty((0, 3))
    if len(vertices_a) * len(vertices_b) <= _MAX_DIRECT_DIFFERENCES:
        points = (vertices_b[:, None] - vertices_a).reshape(-1, 3)
    for _ in range(_MAX_ITERATIONS):
        support_a, support_b = (directions @ vertices_a.T).argmin(axis=1), (directions @ vertices_b.T).argmax(axis=1)
        supports = vertices_b.take(support_b, axis=0) - vertices_a.take(support_a, axis=0)
        length = min(length, float(dot(supports, directions).min()))
        if length * (1 - relative_error) <= max(lower_bound, 0) + _CONVERGED_M:
            break
        points = np.concatenate([points, supports])
        directions, lower_bound = _find_nearest_facets(points)
        if length * (1 - relative_error) <= lower_bound + _CONVERGED_M:
            break
    return length


def _find_nearest_facets(points: Floats) -> tuple[Floats, float]:
    """Return the normals of the facets of the hull of `points` nearest the origin, and the least signed distance."""
    center = points[0]
    mesh = Manifold.hull_points(points - center).to_mesh64()
    corners = mesh.vert_properties.take(mesh.tri_verts.astype(np.intp), axis=0)
    normals = compute_area_vectors(corners)
    areas = compute_lengths(normals)
    if not (is_valid := areas > 1e-16).any():
        # The points are coplanar, so the hull can only grow along their plane's normal.
        normals = np.linalg.svd(points - center, full_matrices=False).Vh
        return np.concatenate([normals, -normals]), -np.inf
    normals = normals[is_valid] / areas[is_valid, None]
    distances = dot(normals, corners[is_valid, 0] + center)
    nearest = distances.argsort()[:_FACETS_PER_ITERATION]
    return normals[nearest], float(distances[nearest[0]])
