"""The slope of a straight pipe, duct or tray."""

import math

import numpy as np

from nwd_host.geometry.arrays import Floats, compute_area_vectors, compute_lengths
from nwd_host.geometry.proximity import Span
from nwd_host.geometry.sizes import RunHint, measure_shape

_LATERAL_SINE = 0.1
_MAX_BEND_SINE = 0.002
"""The root mean square deviation of the lateral faces from the axis. Above it, a run has no single slope."""


def find_center_line(corners: Floats, hint: RunHint | None = None) -> Span | None:
    """Return the axis of the segment with the triangles `corners`, from its upper end; None if it is not straight."""
    shape = measure_shape(corners, "segment", hint)
    if math.isnan(shape.dimensions.length):
        return None
    area_vectors = compute_area_vectors(corners)
    areas = compute_lengths(area_vectors)
    is_lateral = abs(area_vectors @ shape.axes[0]) < _LATERAL_SINE * areas
    # The shape's axis may be the normal of an end that is not cut square, which is off by a drain's whole fall.
    lateral, areas = area_vectors[is_lateral], areas[is_lateral]
    variances, directions = np.linalg.eigh(lateral.T @ (lateral / areas[:, None]) / (areas.sum() or 1))
    if variances[0] > _MAX_BEND_SINE**2 or variances[1] < _LATERAL_SINE**2:
        return None
    axis = directions[:, 0] * math.copysign(1, directions[2, 0])
    points = corners.reshape(-1, 3)
    center, length = (points.min(axis=0) + points.max(axis=0)) / 2, float(np.ptp((points - points[0]) @ axis))
    return Span(length, center + axis * length / 2, center - axis * length / 2)
