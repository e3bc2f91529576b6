"""Robust fitting (RANSAC) of one rotation and translation to pairs of corresponding points."""

import math
from typing import NamedTuple

import numpy as np

from nwd_host.geometry.arrays import Floats, Indices
from nwd_host.geometry.map_conversion import build_z_rotation

_TOLERANCE_M = 0.005
_MIN_POINT_COUNT = 3
_MIN_INLIER_SHARE = 0.5
"""A revision that moves a model also edits some of its elements."""
_MAX_STATIONARY_SHARE = 0.1
"""A raised storey leaves the others in position; a model that moved as a whole leaves almost nothing."""
_SAMPLE_COUNT = 64
"""With half of the points inliers, every sample of three has an outlier in 1 of 5,000 cases."""


class RigidMotion(NamedTuple):
    translation: tuple[float, ...]
    """Of the points' centroid, in meters."""
    rotation: float
    """The angle in degrees; positive is counterclockwise seen from above."""

    def describe(self) -> str:
        """Return the motion as a phrase, such as `moved by (3, 2, 0) m`."""
        moved = f"moved by ({', '.join(f'{length:.10g}' for length in self.translation)}) m"
        turned = f"turned by {self.rotation:g}°"
        return " and ".join(
            text for text, is_nonzero in ((moved, any(self.translation)), (turned, self.rotation)) if is_nonzero
        )


def fit_rigid_motion(before: Floats, after: Floats) -> RigidMotion | None:
    """Return the motion from `before` to `after` (n by 3, in meters), or None if they did not move as a whole."""
    stationary = np.linalg.norm(after - before, axis=1) <= 2 * _TOLERANCE_M
    if len(before) < _MIN_POINT_COUNT or stationary.mean() > _MAX_STATIONARY_SHARE:
        return None

    def find_inliers(sample: Indices) -> Indices:
        rotation = _fit_rotation(before[sample], after[sample])
        predicted = (before - before[sample].mean(axis=0)) @ rotation.T + after[sample].mean(axis=0)
        return np.flatnonzero(np.linalg.norm(predicted - after, axis=1) <= _TOLERANCE_M)

    generator = np.random.default_rng(0)
    samples = (generator.choice(len(before), _MIN_POINT_COUNT, replace=False) for _ in range(_SAMPLE_COUNT))
    inliers = max(map(find_inliers, samples), key=len)
    if len(inliers) < max(_MIN_POINT_COUNT, _MIN_INLIER_SHARE * len(before)):
        return None
    before, after = before[inliers], after[inliers]
    translation = (after - before).mean(axis=0).round(3) + 0.0
    return RigidMotion(tuple(translation.tolist()), _measure_angle(_fit_rotation(before, after)))


def _fit_rotation(before: Floats, after: Floats) -> Floats:
    """Return the least-squares rotation (Kabsch): about z, or none at all, where that fits every point."""
    before, after = before - before.mean(axis=0), after - after.mean(axis=0)
    covariance = after.T @ before
    yaw = math.atan2(covariance[1, 0] - covariance[0, 1], covariance[0, 0] + covariance[1, 1])
    # Collinear points fit any rotation about their line, so the simpler ones go first.
    for angle in (0.0, yaw):
        rotation = build_z_rotation(math.degrees(angle))[:3, :3]
        if np.linalg.norm(before @ rotation.T - after, axis=1).max() <= _TOLERANCE_M:
            return rotation
    left, _, right = np.linalg.svd(covariance)
    return np.asarray(left * [1, 1, np.linalg.det(left @ right)] @ right)


def _measure_angle(rotation: Floats) -> float:
    angle = math.degrees(math.acos(min(max((rotation.trace() - 1) / 2, -1.0), 1.0)))
    return round(-angle if rotation[1, 0] - rotation[0, 1] < -1e-9 else angle, 3) + 0.0
