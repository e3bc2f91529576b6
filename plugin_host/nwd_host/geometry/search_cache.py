"""Reuse of separation searches between instances of one shape in equal surroundings, as windows along a wall are.

A translation of at most the search radius can only bring an instance into contact with what lies within that radius
of its box. If the other body is the same there, so is the result, however the two pairs differ elsewhere.
"""

from functools import cached_property

import numpy as np
from manifold3d import Manifold

from nwd_host.geometry.arrays import CONTACT_M, Floats, compute_lengths
from nwd_host.geometry.overlap import BodyPair, OverlapPart
from nwd_host.geometry.separation import SearchResult, find_separation

_POSITION_ERROR_M = CONTACT_M / 10
_ROTATION_ERROR = 1e-6
_MIN_CACHED_INTERSECTIONS = 4
"""A shorter search costs less than the comparison of two surroundings."""
_MAX_CACHED_SEARCHES = 16
_MAX_COMPARED_TRIANGLES = 500
_PROBE_WEIGHTS = 0.05 + 0.85 * np.eye(3)
"""Barycentric coordinates."""


class _Surroundings:
    """The part of a solid within `radius` meters of a shape's box, in the coordinates of that shape."""

    def __init__(self, manifold: Manifold, shape_box: Floats, radius: float, overlap: OverlapPart) -> None:
        self._manifold, self._shape_box, self._radius = manifold, shape_box, radius
        self._overlap_volume, self._overlap_area = overlap.manifold.volume(), overlap.manifold.surface_area()

    def matches(self, other: _Surroundings) -> bool:
        """Return whether `other`, of the same shape, is the same solid to within `_POSITION_ERROR_M`."""
        if abs(self._radius - other._radius) > _POSITION_ERROR_M:
            return False
        if abs(self._overlap_volume - other._overlap_volume) > _POSITION_ERROR_M * self._overlap_area:
            return False
        own_crop, other_crop = self._crop, other._crop
        if max(own_crop.num_tri(), other_crop.num_tri()) > _MAX_COMPARED_TRIANGLES:
            return False
        # Triangulations differ, so both solids are probed at the faces of each.
        probes = np.concatenate([self._probes, other._probes])
        return bool(own_crop.winding_number(probes) == other_crop.winding_number(probes))

    @cached_property
    def _crop(self) -> Manifold:
        low, high = self._shape_box[:3] - self._radius - CONTACT_M, self._shape_box[3:] + self._radius + CONTACT_M
        return self._manifold ^ Manifold.cube(high - low).translate(low)

    @cached_property
    def _probes(self) -> Floats:
        """Points just inside and just outside each face of `_crop`, near its three corners."""
        crop = OverlapPart(self._crop)
        areas = compute_lengths(crop.area_vectors)
        # A probe of a sliver would lie in the plane of a neighboring face, where rounding decides.
        perimeters = compute_lengths(crop.corners - np.roll(crop.corners, 1, axis=1)).sum(axis=1)
        is_wide = areas > _POSITION_ERROR_M * perimeters
        offsets = _POSITION_ERROR_M * crop.area_vectors[is_wide, None] / areas[is_wide, None, None]
        points = _PROBE_WEIGHTS @ crop.corners[is_wide]
        return np.concatenate([points + offsets, points - offsets]).reshape(-1, 3)


class _SearchCache(list[tuple[_Surroundings, SearchResult]]):
    """The results for the instances of one prototype, by their surroundings, newest first."""


def find_cached_separation(pair: BodyPair, parts: list[OverlapPart], radius: float, max_nodes: int) -> SearchResult:
    """Return the result of `find_separation`, from an earlier conclusive search in equal surroundings if possible."""
    instance, other = sorted((pair.a, pair.b), key=lambda body: float(compute_lengths(body.box[3:] - body.box[:3])))
    prototype = instance
    while prototype.prototype:
        prototype = prototype.prototype
    to_prototype = prototype.matrix @ np.linalg.inv(instance.matrix)
    rotation = to_prototype[:3, :3]
    if not other.solid.is_closed or abs(rotation @ rotation.T - np.eye(3)).max() > _ROTATION_ERROR:
        return find_separation(pair, parts, radius, max_nodes)

    to_prototype[:3, 3] += rotation @ other.origin - prototype.origin
    shape_box = prototype.box - np.tile(prototype.origin, 2)
    surroundings = _Surroundings(other.solid.manifold.transform(to_prototype[:3]), shape_box, radius, parts[0])
    searches = prototype.caches.get(_SearchCache)
    for earlier, result in searches:
        if earlier.matches(surroundings):
            return result
    result = find_separation(pair, parts, radius, max_nodes)
    if result.is_conclusive and result.intersection_count >= _MIN_CACHED_INTERSECTIONS:
        searches[:] = [(surroundings, result), *searches[: _MAX_CACHED_SEARCHES - 1]]
    return result
