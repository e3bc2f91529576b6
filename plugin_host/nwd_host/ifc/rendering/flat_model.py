"""A model's meshes as a few flat arrays, cached between images."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nwd_host.geometry.arrays import Floats
from nwd_host.ifc.geometry.mesh import Shape
from nwd_host.ifc.geometry.meshes import get_meshes
from nwd_host.ifc.model import IfcModel

Mask = NDArray[np.bool_]
Int32s = NDArray[np.int32]


class FlatModel(NamedTuple):
    covered: Mask
    """The tree positions that were requested."""
    missing: dict[int, str]
    boxes: Floats
    """By position; NaN without a mesh."""
    is_closed: Mask
    """By position: whether the mesh encloses a volume. Then its faces are wound outwards."""
    vertices: Floats
    faces: Int32s
    colors: NDArray[np.uint8]
    owners: Int32s
    """The tree position of each face's item."""
    vertex_ranges: Int32s
    face_ranges: Int32s
    """By position, these two have the start index and the count."""


class _FlatModelCache:
    flat_model: FlatModel | None = None


def get_flat_model(model: IfcModel, requested: Mask) -> FlatModel:
    """Return the flattened meshes of `model`, for at least the tree positions in the mask `requested`."""
    cache = model.tree.caches.get(_FlatModelCache)
    cached = cache.flat_model
    if cached is None or (requested & ~cached.covered).any():
        cached = cache.flat_model = _flatten_meshes(model, requested | cached.covered if cached else requested)
    return cached


def _flatten_meshes(model: IfcModel, covered: Mask) -> FlatModel:
    meshes, missing = get_meshes(model, np.flatnonzero(covered).tolist())
    positions_by_shape: dict[int, list[int]] = {}
    for position, mesh in meshes.items():
        positions_by_shape.setdefault(id(mesh.shape), []).append(position)

    boxes, is_closed = np.full((len(covered), 6), np.nan), np.zeros_like(covered)
    vertex_ranges, face_ranges = np.zeros((2, len(covered), 2), np.int32)
    shapes = [meshes[positions[0]].shape for positions in positions_by_shape.values()]
    counts = [len(positions) for positions in positions_by_shape.values()]
    vertex_count = sum(count * len(shape.vertices) for shape, count in zip(shapes, counts, strict=True))
    face_count = sum(count * len(shape.faces) for shape, count in zip(shapes, counts, strict=True))
    vertices, faces = np.empty((vertex_count, 3)), np.empty((face_count, 3), np.int32)
    colors, owners = np.empty((face_count, 4), np.uint8), np.empty(face_count, np.int32)
    first_vertex = first_face = 0
    for shape, positions in zip(shapes, positions_by_shape.values(), strict=True):
        volume = _compute_signed_volume(shape)
        is_closed[positions] = volume != 0
        matrices = np.array([meshes[position].matrix for position in positions])
        for position, matrix, is_inverted in zip(
            positions, matrices, np.linalg.det(matrices) * volume < 0, strict=True
        ):
            vertex_rows = slice(first_vertex, first_vertex + len(shape.vertices))
            face_rows = slice(first_face, first_face + len(shape.faces))
            np.add(shape.vertices @ matrix[:3, :3].T, matrix[:3, 3], out=vertices[vertex_rows])
            np.add(shape.faces[:, ::-1] if is_inverted else shape.faces, first_vertex, out=faces[face_rows])
            colors[face_rows], owners[face_rows], boxes[position] = shape.colors, position, meshes[position].box
            vertex_ranges[position] = first_vertex, len(shape.vertices)
            face_ranges[position] = first_face, len(shape.faces)
            first_vertex, first_face = vertex_rows.stop, face_rows.stop
    return FlatModel(covered, missing, boxes, is_closed, vertices, faces, colors, owners, vertex_ranges, face_ranges)


def _compute_signed_volume(shape: Shape) -> float:
    """Return the volume of `shape`: negative if its faces are wound inwards, and 0 if its surface is open.

    The area vectors of an open surface do not cancel.
    """
    corners = np.ascontiguousarray((shape.vertices - shape.vertices[0]).T).take(shape.faces.T, axis=1)
    origins, u, v = corners[:, 0], corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    areas = np.array([u[i] * v[j] - u[j] * v[i] for i, j in ((1, 2), (2, 0), (0, 1))])
    if np.abs(areas.sum(axis=1)).max() > 1e-4 * np.abs(areas).sum():
        return 0.0
    return float((origins * areas).sum() / 6)
