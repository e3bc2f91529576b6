"""The depth of an overlap between bodies that are not convex, by moving one along the normals of flat areas."""

import heapq
import math

import numpy as np
from manifold3d import Manifold

from nwd_host.geometry import triangles
from nwd_host.geometry.arrays import CONTACT_M, NOISE_M, Floats
from nwd_host.geometry.overlap import BodyPair, OverlapPart

_MAX_INTERSECTIONS = 8
_MAX_PARTS = 4
_MIN_GAIN_M = 2 * CONTACT_M
_SEAM_M = 3 * CONTACT_M
"""Erosion opens gaps up to this wide between layers that touch."""


def search_depth(pair: BodyPair, parts: list[OverlapPart], body_axes: Floats, upper_bound: float) -> float:
    """Return the length in meters of the shortest translation found that separates `pair`, at most `upper_bound`.

    `parts` is the pair's intersection, whose normals are tried as well as the unit vectors `body_axes`.
    A result below `upper_bound` has been verified with another intersection.
    """
    normals = triangles.find_main_normals(np.concatenate([part.corners for part in parts[:_MAX_PARTS]]))
    axes = triangles.drop_parallel_axes(np.concatenate([normals, body_axes]))
    directions = np.concatenate([axes, -axes])
    max_length = upper_bound - _MIN_GAIN_M - CONTACT_M
    forward, backward = _estimate_steps(pair, parts, axes, np.zeros(3), max_length)
    queue = [(step, index) for index, step in enumerate(forward + backward)]
    heapq.heapify(queue)
    for _ in range(_MAX_INTERSECTIONS):
        length, index = heapq.heappop(queue)
        if length > max_length:
            break
        translation = (length + NOISE_M) * directions[index]
        if not (parts := pair.intersect(translation)):
            return length + CONTACT_M
        (step,), _ = _estimate_steps(pair, parts, directions[index, None], translation, max_length - length)
        heapq.heappush(queue, (length + step, index))
    return upper_bound


def _estimate_steps(
    pair: BodyPair, parts: list[OverlapPart], axes: Floats, translation: Floats, max_step: float
) -> tuple[list[float], list[float]]:
    """Return how far `a`, already moved by `translation`, must go along and against each axis to clear `parts`.

    A ray through each part finds where both bodies end, so that one step crosses a whole wall.
    A step of more than `max_step` meters is only a lower bound.
    """
    reach = math.dist(np.minimum(pair.a.box, pair.b.box)[:3], np.maximum(pair.a.box, pair.b.box)[3:])
    rays = reach * np.array([-axes, axes]).swapaxes(0, 1)
    forward, backward = [0.0] * len(axes), [0.0] * len(axes)
    for part in parts[:_MAX_PARTS]:
        if not (indices := [index for index in range(len(axes)) if min(forward[index], backward[index]) <= max_step]):
            break
        point = part.interior_point
        heights = axes @ (part.vertices - point).T
        lows, highs = heights.min(axis=1).tolist(), heights.max(axis=1).tolist()
        segments_a, segments_b = (rays + (point - translation)).tolist(), (rays + point).tolist()
        for index in indices:
            low, high = lows[index], highs[index]
            entry_a, exit_a = _find_chord(pair.manifold_a, segments_a[index], reach)
            entry_b, exit_b = _find_chord(pair.b.solid.manifold, segments_b[index], reach)
            forward[index] = max(forward[index], max(exit_b, high) - min(entry_a, low))
            backward[index] = max(backward[index], max(exit_a, high) - min(entry_b, low))
    return forward, backward


def _find_chord(manifold: Manifold, segment: list[list[float]], reach: float) -> tuple[float, float]:
    """Return where `segment`, twice `reach` long, enters and leaves the solid at its midpoint, measured from there."""
    entry, exit_, winding_number = 0.0, -math.inf, 0
    for hit in manifold.ray_cast(*segment):
        position = (2 * hit.distance - 1) * reach
        if not winding_number and position > exit_ + _SEAM_M:
            if position > 0:
                break
            entry = position
        winding_number += hit.crossing
        exit_ = position
    return (entry, exit_) if exit_ > 0 else (0.0, 0.0)
