"""Upright boxes aligned with an element, and the triangles that reach into them."""

from typing import NamedTuple

import numpy as np

from nwd_host.geometry.arrays import Floats, compute_area_vectors, compute_lengths

WIDTH, DEPTH, HEIGHT = range(3)
"""The axes of a `Frame`."""

_MAX_FACE_COUNT = 64
_ALIGNED_COSINE = np.cos(np.radians(4))


class Frame(NamedTuple):
    """An upright coordinate system. `axes` has the world directions of width, depth and height as rows."""

    origin: Floats
    axes: Floats

    def to_local(self, points: Floats) -> Floats:
        """Convert the world `points` (..., 3) to this frame."""
        local: Floats = (points - self.origin) @ self.axes.T
        return local

    def to_world(self, points: Floats) -> Floats:
        """Convert `points` (..., 3) of this frame to world coordinates."""
        world: Floats = points @ self.axes + self.origin
        return world

    def rotate_quarter_turn(self) -> Frame:
        """Return this frame rotated by 90 degrees about its height."""
        return Frame(self.origin, np.array([self.axes[DEPTH], -self.axes[WIDTH], self.axes[HEIGHT]]))

    def compute_world_box(self, box: Floats) -> Floats:
        """Return the world box around `box`, which is in this frame."""
        center, half_size = self.to_world((box[:3] + box[3:]) / 2), (box[3:] - box[:3]) / 2 @ abs(self.axes)
        return np.concatenate([center - half_size, center + half_size])


def compute_bounds(points: Floats) -> Floats:
    """Return the box around `points` (..., 3)."""
    points = points.reshape(-1, 3)
    return np.concatenate([points.min(axis=0), points.max(axis=0)])


def fit_frame(corners: Floats) -> Frame:
    """Return the frame aligned with the vertical faces of the triangles `corners`, with the smaller extent as depth."""
    normals = compute_area_vectors(corners) @ np.array((1, 1j, 0))
    areas = abs(normals)
    direction = 1 + 0j
    if areas.any():
        # The fourth power identifies directions at right angles.
        keys = (normals[areas > 0] / areas[areas > 0]) ** 4
        areas = areas[areas > 0]
        candidates = keys[np.argsort(-areas)[:_MAX_FACE_COUNT]]
        aligned_areas = ((candidates[:, None] * keys.conj()).real > _ALIGNED_COSINE) @ areas
        direction = candidates[aligned_areas.argmax()] ** 0.25
    x, y = direction.real, direction.imag
    frame = Frame(corners[0, 0], np.array([(x, y, 0), (-y, x, 0), (0, 0, 1)]))
    extents = np.ptp(frame.to_local(corners).reshape(-1, 3), axis=0)
    return frame if extents[DEPTH] <= extents[WIDTH] else frame.rotate_quarter_turn()


def clip_to_box(corners: Floats, box: Floats) -> Floats:
    """Return triangles that cover the part of the triangles `corners` (n, 3, 3) inside `box`, which may be infinite."""
    corners = corners[((corners.max(axis=1) > box[:3]) & (corners.min(axis=1) < box[3:])).all(axis=1)]
    for axis in range(3):
        if box[axis] > -np.inf:
            corners = clip_to_half_space(corners, corners[..., axis] - box[axis])
        if box[axis + 3] < np.inf:
            corners = clip_to_half_space(corners, box[axis + 3] - corners[..., axis])
    return corners


def clip_to_half_space(corners: Floats, heights: Floats) -> Floats:
    """Return triangles that cover the part of `corners` (n, 3, 3) where their `heights` (n, 3) are positive."""
    is_inside = heights > 0
    if is_inside.all():
        return corners
    inside_counts = is_inside.sum(axis=1)
    rows = np.flatnonzero((inside_counts == 1) | (inside_counts == 2))
    is_tip = inside_counts[rows] == 1
    # The corner that is alone on its side of the plane comes first.
    order = ((is_inside[rows] == is_tip[:, None]).argmax(axis=1)[:, None] + np.arange(3)) % 3
    (a, b, c), (to_a, to_b, to_c) = corners[rows[:, None], order].swapaxes(0, 1), heights[rows[:, None], order].T
    on_ab, on_ac = a + (b - a) * (to_a / (to_a - to_b))[:, None], a + (c - a) * (to_a / (to_a - to_c))[:, None]
    return np.concatenate(
        [
            corners[inside_counts == 3],
            np.stack([a, on_ab, on_ac], axis=1)[is_tip],
            np.stack([on_ab, b, c], axis=1)[~is_tip],
            np.stack([on_ab, c, on_ac], axis=1)[~is_tip],
        ]
    )


def select_facing(corners: Floats, axis: int, min_cosine: float) -> Floats:
    """Return the triangles of `corners` whose normal has a cosine above `min_cosine` with `axis`, in either sense."""
    area_vectors = compute_area_vectors(corners)
    facing: Floats = corners[abs(area_vectors[:, axis]) > min_cosine * compute_lengths(area_vectors)]
    return facing


def find_lowest_point(corners: Floats, axis: int) -> Floats:
    """Return a point of the triangles `corners` with the least coordinate on `axis`, central among equal ones."""
    points = corners.reshape(-1, 3)
    lowest = points[points[:, axis] <= points[:, axis].min() + 1e-6]
    point: Floats = (lowest.min(axis=0) + lowest.max(axis=0)) / 2
    return point
