"""Grouping of pairs that are rigid copies or mirror images of one another, as the connections along a frame are."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from nwd_host.geometry.arrays import CONTACT_M, Floats, compute_area_vectors, compute_lengths, dot
from nwd_host.geometry.body import Body
from nwd_host.geometry.parallel import RowPair

_KEY_DECIMALS = 4
_POSITION_ERROR_M = CONTACT_M / 10
"""Allows for meshes that were rounded to single precision."""
_ROTATION_ERROR = 1e-7
_SURFACE_ERROR = 1e-5
_MIN_DETERMINANT = 1e-15
_MAX_COMPARED_TRIANGLES = 3000
_MAX_COMPARED_GROUPS = 8

_AXIS_PERMUTATIONS = np.array(
    [
        np.diag([*signs, 1.0])[:, [*order, 3]]
        for order in permutations(range(3))
        for signs in product((1.0, -1.0), repeat=3)
    ]
)
"""The 48 symmetries of a cube as 4 by 4 matrices. The identity is first."""
_PROBE_DIRECTIONS = np.sqrt([0.17, 0.31, 0.52]) @ _AXIS_PERMUTATIONS[:, :3, :3]
"""One unit vector that is parallel to no symmetry plane, in the coordinates of each permutation."""


class CongruentPair(NamedTuple):
    rows: RowPair
    motion: Floats | None
    """The 4 by 4 matrix from the first pair of the group to this one. None for the first."""


class _Shape:
    """A mesh in its own coordinates, centered on its box."""

    def __init__(self, body: Body) -> None:
        self._vertices, self._faces = body.source_mesh
        coordinates = np.ascontiguousarray(self._vertices.T)
        low, high = coordinates.min(axis=1), coordinates.max(axis=1)
        self.center: Floats = (low + high) / 2
        self.key = (len(self._faces), len(self._vertices), *sorted((high - low).round(_KEY_DECIMALS).tolist()))

    def find_permutations(self, target: _Shape) -> Floats:
        """Return those of `_AXIS_PERMUTATIONS` that map this shape to `target`, which has an equal `key`."""
        if len(self._faces) > _MAX_COMPARED_TRIANGLES:
            return _AXIS_PERMUTATIONS[: int(self is target)]
        is_match = abs(self._vertex_heights - target._vertex_heights[0]).max(axis=1) <= _POSITION_ERROR_M
        is_match &= abs(self._surface_signatures - target._surface_signatures[0]) <= _SURFACE_ERROR
        matches: Floats = _AXIS_PERMUTATIONS[is_match]
        return matches

    @cached_property
    def _vertex_heights(self) -> Floats:
        heights: Floats = np.sort(_PROBE_DIRECTIONS @ (self._vertices - self.center).T)
        return heights

    @cached_property
    def _surface_signatures(self) -> Floats:
        """An area-weighted mean over oriented planes. It depends on the surface, but not on its triangulation."""
        corners = (self._vertices - self.center).take(self._faces, axis=0)
        area_vectors = compute_area_vectors(corners)
        areas = compute_lengths(area_vectors) + 1e-300
        normals = area_vectors / areas[:, None]
        offsets = dot(normals, corners[:, 0]) / (abs(corners).max() + 1e-300)
        signatures: Floats = 1 / (1 + (_PROBE_DIRECTIONS @ normals.T + offsets + 1) ** 2) @ areas / areas.sum()
        return signatures


class _Group(NamedTuple):
    shapes: tuple[_Shape, _Shape]
    inverse_frame: Floats
    """From the world to the first shape."""
    relative_frame: Floats
    """From the second shape to the first."""
    members: list[CongruentPair]


def group_congruent_pairs(bodies: Sequence[Body], pairs: Sequence[RowPair]) -> dict[RowPair, list[CongruentPair]]:
    """Return the `pairs` of rows of `bodies` in groups that need one test, keyed by and in the order of their first."""
    get_shape, find_permutations = cache(_Shape), cache(_Shape.find_permutations)
    shapes = {row: get_shape(bodies[row].prototype or bodies[row]) for row in {row for pair in pairs for row in pair}}
    frames = np.zeros((len(bodies), 4, 4))
    for row, shape in shapes.items():
        frames[row] = bodies[row].matrix
        frames[row, :3, 3] += frames[row, :3, :3] @ shape.center
    is_invertible = (abs(np.linalg.det(frames)) >= _MIN_DETERMINANT).tolist()

    first, second = np.array(pairs, np.intp).reshape(-1, 2).T
    distances = compute_lengths(frames[first, :3, 3] - frames[second, :3, 3]).round(_KEY_DECIMALS).tolist()
    buckets: defaultdict[object, list[RowPair]] = defaultdict(list)
    for pair, distance in zip(pairs, distances, strict=True):
        key = (distance, *sorted(shapes[row].key for row in pair))
        buckets[key if is_invertible[pair[0]] and is_invertible[pair[1]] else pair].append(pair)

    members = {pair: [CongruentPair(pair, None)] for pair in pairs}
    for bucket in buckets.values():
        groups: list[_Group] = []
        for pair in bucket if len(bucket) > 1 else ():
            row_a, row_b = sorted(pair, key=lambda row: shapes[row].key)
            inverse_frame = np.linalg.inv(frames[row_a])
            relative_frame = inverse_frame @ frames[row_b]
            for group in groups[-_MAX_COMPARED_GROUPS:]:
                options_a = find_permutations(group.shapes[0], shapes[row_a])
                options_b = find_permutations(group.shapes[1], shapes[row_b])
                motion = _find_motion(group, frames[row_a], relative_frame @ options_b, options_a)
                if motion is not None:
                    group.members.append(CongruentPair(pair, motion))
                    del members[pair]
                    break
            else:
                groups.append(_Group((shapes[row_a], shapes[row_b]), inverse_frame, relative_frame, members[pair]))
    return members


def _find_motion(group: _Group, frame: Floats, relative_frames: Floats, options: Floats) -> Floats | None:
    """Return the rigid motion from `group` to a pair whose first shape has `frame`, or None if there is none.

    `options` are the permutations of the first shape, and `relative_frames` the equivalent frames of the second.
    """
    errors = abs(frame[:3] @ ((options @ group.relative_frame)[:, None] - relative_frames))
    is_match = (
        (errors <= (_ROTATION_ERROR, _ROTATION_ERROR, _ROTATION_ERROR, _POSITION_ERROR_M)).all(axis=(2, 3)).any(axis=1)
    )
    for option in options[is_match]:
        motion: Floats = frame @ option @ group.inverse_frame
        if abs(motion[:3, :3] @ motion[:3, :3].T - np.eye(3)).max() <= 2 * _ROTATION_ERROR:
            return motion
    return None
