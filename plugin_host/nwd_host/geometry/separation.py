"""The exact search for a short translation that separates two bodies.

The translations at which two triangles cross form a convex polytope, and a separating translation lies outside all
such polytopes. The search is a best-first branch and bound over their facets. It learns polytopes as it goes, from
the intersection at each candidate that the known ones allow.
"""

import heapq
import math
from itertools import product
from typing import NamedTuple

import numpy as np

from nwd_host.geometry.arrays import NOISE_M, Floats
from nwd_host.geometry.overlap import BodyPair, OverlapPart

_NODES_PER_INTERSECTION = 8
_MAX_PAIRS_PER_PART = 48
_MAX_PARTS = 8
_EPSILON = 1e-10
_MIN_GAIN_M = 1e-5
_NEXT, _PREVIOUS = np.array([1, 2, 0]), np.array([2, 0, 1])
_EDGE_ENDS = np.array([1, 2, 0, 4, 5, 3])
_FIRST_EDGES, _SECOND_EDGES = np.array([(0, 1), (3, 4), *product((0, 1, 2), (3, 4, 5))]).T
"""Of the six edges of two triangles, the pairs whose cross products are the candidate separating axes."""
_AXIS_INDICES = np.arange(len(_FIRST_EDGES))
_BEVEL_M = 10 * NOISE_M
"""Facets are moved out by `NOISE_M`. The other planes limit how far that moves a sharp edge."""

_Vector = tuple[float, float, float]
_HalfSpace = tuple[float, float, float, float]
"""(x, y, z, offset) holds the translations t with (x, y, z) · t ≥ offset."""


class SearchResult(NamedTuple):
    length: float | None
    """Of the shortest separating translation, if one was found."""
    is_conclusive: bool
    intersection_count: int


def find_separation(pair: BodyPair, parts: list[OverlapPart], radius: float, max_nodes: int) -> SearchResult:
    """Search for a translation of at most `radius` meters that separates `pair`, whose intersection is `parts`.

    The search is inconclusive if it needs more than `max_nodes` candidates.
    """
    polytopes = _build_polytopes(pair, parts, radius)
    queue: list[tuple[float, _Vector, tuple[_HalfSpace, ...]]] = [(0.0, (0.0, 0.0, 0.0), ())]
    intersection_count = 0
    for _ in range(max_nodes):
        if not queue:
            return SearchResult(None, is_conclusive=True, intersection_count=intersection_count)
        length, translation, constraints = heapq.heappop(queue)
        facets = _select_branches(polytopes, translation, radius)
        if facets is None and constraints:
            if (intersection_count := intersection_count + 1) > max_nodes // _NODES_PER_INTERSECTION:
                break
            if not (parts := pair.intersect(np.array(translation))):
                return SearchResult(length, is_conclusive=True, intersection_count=intersection_count)
            polytopes = np.concatenate([polytopes, _build_polytopes(pair, parts, radius)], axis=2)
            facets = _select_branches(polytopes, translation, radius)
        # Without crossing triangles, one shell is wholly inside the other body, and this branch ends.
        for facet in facets or ():
            candidate = _minimize_on_plane(facet, constraints)
            if candidate is not None and (candidate_length := math.hypot(*candidate)) <= radius:
                heapq.heappush(queue, (candidate_length, candidate, (facet, *constraints)))
                # Later siblings exclude this half-space, so that no translation is searched twice.
                # The newest constraints are the likeliest to bind, and Seidel's method is fastest if those are first.
                constraints = ((-facet[0], -facet[1], -facet[2], -facet[3]), *constraints)
    return SearchResult(None, is_conclusive=not queue, intersection_count=intersection_count)


def _build_polytopes(pair: BodyPair, parts: list[OverlapPart], radius: float) -> Floats:
    """Return 22 outer half-spaces for each of n crossing triangle pairs; those beyond `radius` are empty.

    The shape is (5, 22, n), because numpy reduces along a short last axis several times more slowly. The first four
    rows are a `_HalfSpace`, and the fifth is 1 for a facet and 0 for a plane that only touches an edge or a vertex.
    """
    corners = np.ascontiguousarray(pair.find_crossing_triangles(parts[:_MAX_PARTS], _MAX_PAIRS_PER_PART).T)
    edges = corners.take(_EDGE_ENDS, 1) - corners
    edges /= np.sqrt((edges * edges).sum(axis=0)) + 1e-300
    first, second = edges.take(_FIRST_EDGES, 1), edges.take(_SECOND_EDGES, 1)
    axes = first.take(_NEXT, 0) * second.take(_PREVIOUS, 0) - first.take(_PREVIOUS, 0) * second.take(_NEXT, 0)
    sines = np.sqrt((axes * axes).sum(axis=0))
    axes /= sines + 1e-300
    heights = np.einsum("ikn,ian->kan", corners, axes)
    a, b = heights[:3], heights[3:]
    offsets = np.array([b.max(axis=0) - a.min(axis=0), a.max(axis=0) - b.min(axis=0)])
    # A plane holds a facet if it is parallel to a triangle, or if the two edges that span it are the extreme ones.
    edge_offsets = heights[_SECOND_EDGES, _AXIS_INDICES] - heights[_FIRST_EDGES, _AXIS_INDICES]
    is_facet = offsets < np.array([edge_offsets, -edge_offsets]) + _EPSILON
    is_facet[:, :2] = True
    offsets += np.where(is_facet, NOISE_M, _BEVEL_M)
    offsets[(offsets > radius) | (sines < 1e-9)] = np.inf
    scalars = np.array([offsets, is_facet]).reshape(2, 2 * len(sines), -1)
    return np.concatenate([np.concatenate([axes, -axes], axis=1), scalars])


def _select_branches(polytopes: Floats, translation: _Vector, radius: float) -> list[_HalfSpace] | None:
    """Return the facets within `radius` of the polytope around `translation` that is hardest to leave.

    Returns None if no polytope holds `translation`.
    """
    along = (translation @ polytopes[:3].reshape(3, -1)).reshape(polytopes.shape[1:])
    (enclosing,) = ((polytopes[3] - along).min(axis=0) > NOISE_M / 2).nonzero()
    if not len(enclosing):
        return None
    along = along.take(enclosing, 1)
    offsets = np.minimum(polytopes[3].take(enclosing, 1), 2 * radius)
    # `translation` is the shortest of its branch, so the branch lies beyond the plane normal to it. The distance to
    # where that plane meets a facet bounds what the facet can give.
    squared_length = math.sumprod(translation, translation)
    squared_sines = np.maximum(1 - along**2 / (squared_length + 1e-300), _EPSILON)
    to_edge = np.sqrt(squared_length + (offsets - along) ** 2 / squared_sines)
    bounds = np.where((offsets > 0) & (offsets * along >= squared_length), offsets, to_edge)
    is_facet = polytopes[4].take(enclosing, 1)
    # Every facet within reach is a branch, and one that lengthens the translation little has a large subtree.
    gains = bounds - math.sqrt(squared_length) + _MIN_GAIN_M
    hardest = ((bounds <= radius) * is_facet / gains).sum(axis=0).argmin()
    bounds = bounds[:, hardest]
    # After the facets, the other planes seldom leave anything to branch on.
    order = np.lexsort([bounds, -is_facet[:, hardest]])
    order = order[bounds[order] <= radius]
    return list(zip(*polytopes[:4, :, enclosing[hardest]].take(order, 1).tolist(), strict=True))


def _minimize_on_plane(plane: _HalfSpace, constraints: tuple[_HalfSpace, ...]) -> _Vector | None:
    """Return the shortest vector on the boundary of `plane` that meets `constraints`, by Seidel's method."""
    nx, ny, nz, distance = plane
    x, y, z = nx * distance, ny * distance, nz * distance
    for index, (cx, cy, cz, offset) in enumerate(constraints):
        if cx * x + cy * y + cz * z >= offset - _EPSILON:
            continue
        # The optimum is now on the line in which the two planes meet.
        cosine = nx * cx + ny * cy + nz * cz
        if (squared_sine := 1 - cosine * cosine) < _EPSILON:
            return None
        along_n, along_c = (distance - offset * cosine) / squared_sine, (offset - distance * cosine) / squared_sine
        x, y, z = along_n * nx + along_c * cx, along_n * ny + along_c * cy, along_n * nz + along_c * cz
        dx, dy, dz = ny * cz - nz * cy, nz * cx - nx * cz, nx * cy - ny * cx
        low, high = -math.inf, math.inf
        for ex, ey, ez, earlier_offset in constraints[:index]:
            rate, deficit = ex * dx + ey * dy + ez * dz, earlier_offset - (ex * x + ey * y + ez * z)
            if rate > _EPSILON:
                if deficit > low * rate:
                    low = deficit / rate
            elif rate < -_EPSILON:
                if deficit > high * rate:
                    high = deficit / rate
            elif deficit > _EPSILON:
                return None
        if low > high + _EPSILON:
            return None
        step = min(max(low, 0.0), high)
        x, y, z = x + step * dx, y + step * dy, z + step * dz
    return x, y, z
