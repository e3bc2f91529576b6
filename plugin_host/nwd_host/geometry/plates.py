"""A wall, slab or roof as a plate: the direction and the extent of its thickness at a point."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from nwd_host.geometry.arrays import Floats, compute_area_vectors, compute_lengths, cross, dot
from nwd_host.geometry.triangles import drop_parallel_axes, find_main_normals, project_points

_PARALLEL_COSINE = 0.9999
_UNIFORM_ERROR = 0.05
_MAX_CAVITY_M = 0.15
"""Layers that are at most this far apart form one thickness."""
_NEAREST_TRIANGLE_COUNT = 12
_MAIN_NORMAL_PREFERENCE = 2.0
"""A pier between two openings may be narrower than its wall is thick."""
_EDGE_ERROR = 1e-7


class Section(NamedTuple):
    """The plate near a point. Coordinates are relative to `Plate.origin`."""

    frame: Floats
    """Three orthonormal rows. The last is the direction of the thickness."""
    box: Floats
    """In `frame`: the extent of the whole plate along the first two axes, and the local thickness along the third."""


class Plate:
    """A mesh that is thin in one direction at every point. It may be curved, folded, stepped or layered."""

    def __init__(self, corners: Floats) -> None:
        """Wrap the world triangles `corners` (n, 3, 3), of which at least one has an area."""
        self.origin: Floats = corners[0, 0]
        area_vectors = compute_area_vectors(corners - self.origin)
        has_area = compute_lengths(area_vectors) > 1e-12
        self._corners, self._area_vectors = (corners - self.origin)[has_area], area_vectors[has_area]
        self._main_normals = find_main_normals(self._corners)
        self.main_section = self._build_section(self._main_normals[0])

    def find_section(self, point: Floats) -> Section:
        """Return the section at `point`, which is in or near the plate and relative to `origin`."""
        if self._is_uniform:
            return self.main_section
        distances = compute_lengths(project_points(point, self._corners) - point)
        vectors = self._area_vectors[np.argsort(distances)[:_NEAREST_TRIANGLE_COUNT]]
        normals = np.vstack([self._main_normals[0], vectors / compute_lengths(vectors)[:, None]])
        best, best_score = self.main_section, self.main_section.box[5] - self.main_section.box[2]
        for index, normal in enumerate(drop_parallel_axes(normals)):
            if chord := self.find_chord(point, normal):
                gap = max(chord[0] - point @ normal, point @ normal - chord[1], 0)
                score = (chord[1] - chord[0]) / (1 if index else _MAIN_NORMAL_PREFERENCE) + gap
                if score < best_score:
                    best, best_score = self._build_section(normal), score
                    best.box[2::3] = chord
        return best

    def find_chord(self, point: Floats, normal: Floats) -> tuple[float, float] | None:
        """Return the offsets along the unit `normal` between which the line through `point` is in the plate.

        Of several such intervals it is the nearest to `point`. Return None if the line misses the plate.
        """
        facing = self._area_vectors @ normal
        relative = self._corners - point
        weights = cross(relative, np.roll(relative, -1, axis=1)) @ normal * np.sign(facing)[:, None]
        is_hit = (weights >= -_EDGE_ERROR).all(axis=1) & (np.abs(facing) > 1e-9)
        if not is_hit.any():
            return None
        offsets = dot(relative[is_hit, 0], self._area_vectors[is_hit]) / facing[is_hit]
        # A line through an edge hits both triangles of one face.
        offsets, signs = np.unique(np.column_stack([offsets.round(6), np.sign(facing[is_hit])]), axis=0).T
        is_break = (np.cumsum(signs)[:-1] == 0) & (np.diff(offsets) > _MAX_CAVITY_M)
        lows, highs = offsets[np.append(True, is_break)], offsets[np.append(is_break, True)]
        nearest = np.maximum(lows, -highs).argmin()
        start = float(point @ normal)
        return (start + lows[nearest], start + highs[nearest]) if highs[nearest] > lows[nearest] else None

    @cached_property
    def _is_uniform(self) -> bool:
        """Return whether the plate is flat, and has one thickness."""
        frame, box = self.main_section
        facing = np.abs(self._area_vectors @ frame[2])
        face_area = facing[facing > _PARALLEL_COSINE * compute_lengths(self._area_vectors)].sum() / 4
        volume = abs(dot(self._corners[:, 0], self._area_vectors).sum()) / 6
        expected = face_area * (box[5] - box[2])
        return bool(abs(volume - expected) <= _UNIFORM_ERROR * expected)

    def _build_section(self, normal: Floats) -> Section:
        # The plate's own edges, where it has any, so that the frame turns with the model.
        candidates = np.vstack([self._main_normals, np.eye(3)])
        first = cross(normal, candidates[np.argmax(np.abs(candidates @ normal) < 0.7)])
        first /= compute_lengths(first)
        frame = np.array([first, cross(normal, first), normal])
        coordinates = frame @ self._corners.reshape(-1, 3).T
        return Section(frame, np.concatenate([coordinates.min(axis=1), coordinates.max(axis=1)]))
