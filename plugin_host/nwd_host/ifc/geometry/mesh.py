"""Meshes, and their serialized form for the worker's replies and the disk cache."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nwd_host.common.atomic_file import replace_atomically
from nwd_host.geometry.arrays import Floats


class Shape(NamedTuple):
    """Triangles in their own coordinates, in meters. Elements with identical geometry and colors share one."""

    vertices: Floats
    faces: NDArray[np.int32]
    colors: NDArray[np.uint8]
    """Red, green, blue and opacity of each face."""


class Mesh(NamedTuple):
    """One instance of a shape."""

    shape: Shape
    matrix: Floats
    """4 by 4, from the shape's coordinates to the world's."""
    box: Floats
    """In the world: minimum x, y, z, then maximum."""

    @classmethod
    def from_shape(cls, shape: Shape, matrix: Floats) -> Mesh:
        """Return `shape` transformed by the 4x4 `matrix`, with its bounding box."""
        coordinates = matrix[:3, :3] @ shape.vertices.T + matrix[:3, 3:]
        return cls(shape, matrix, np.concatenate((coordinates.min(axis=1), coordinates.max(axis=1))))

    def compute_world_vertices(self) -> Floats:
        """Return the shape's vertices (n, 3) in world meters."""
        return transform_points(self.shape.vertices, self.matrix)


def transform_points(vertices: Floats, matrix: Floats) -> Floats:
    """Return `vertices` (n, 3) transformed by the 4x4 `matrix`."""
    transformed: Floats = vertices @ matrix[:3, :3].T + matrix[:3, 3]
    return transformed


MeshOutcome = Mesh | str
"""An element's mesh, or the reason why it has none."""


class MeshBatch(NamedTuple):
    """The outcomes of several products as flat arrays. The field names are those of the arrays in the disk cache."""

    vertices: Floats
    faces: NDArray[np.int32]
    colors: NDArray[np.uint8]
    shape_sizes: NDArray[np.int64]
    """The vertex count and face count of each shape."""
    product_ids: NDArray[np.int64]
    shape_indices: NDArray[np.int64]
    matrices: Floats
    boxes: Floats
    failed_ids: NDArray[np.int64]
    reasons: NDArray[np.str_]

    @classmethod
    def from_outcomes(cls, outcomes: Mapping[int, MeshOutcome]) -> MeshBatch:
        """Flatten `outcomes`, which are keyed by STEP id. A shared shape is stored once."""
        meshes = {product_id: mesh for product_id, mesh in outcomes.items() if isinstance(mesh, Mesh)}
        failures = {product_id: reason for product_id, reason in outcomes.items() if isinstance(reason, str)}
        shapes = {id(mesh.shape): mesh.shape for mesh in meshes.values()}
        shape_indices = {identity: index for index, identity in enumerate(shapes)}
        return cls(
            np.concatenate([np.empty((0, 3)), *(shape.vertices for shape in shapes.values())]),
            np.concatenate([np.empty((0, 3), np.int32), *(shape.faces for shape in shapes.values())]),
            np.concatenate([np.empty((0, 4), np.uint8), *(shape.colors for shape in shapes.values())]),
            np.array([(len(shape.vertices), len(shape.faces)) for shape in shapes.values()], np.int64),
            np.array(list(meshes), np.int64),
            np.array([shape_indices[id(mesh.shape)] for mesh in meshes.values()], np.int64),
            np.array([mesh.matrix for mesh in meshes.values()]),
            np.array([mesh.box for mesh in meshes.values()]),
            np.array(list(failures), np.int64),
            np.array(list(failures.values()), np.str_),
        )

    def save(self, path: Path) -> None:
        """Write the arrays to the .npz file `path`, atomically."""
        with replace_atomically(path) as temporary_path:
            np.savez(temporary_path, **self._asdict())

    def iterate_outcomes(self) -> Iterator[tuple[int, MeshOutcome]]:
        """Yield each STEP id with its outcome. The shapes are views of this batch's arrays."""
        shapes, vertex_offset, face_offset = [], 0, 0
        for vertex_count, face_count in self.shape_sizes.tolist():
            faces = slice(face_offset, face_offset + face_count)
            shapes.append(
                Shape(
                    self.vertices[vertex_offset : vertex_offset + vertex_count], self.faces[faces], self.colors[faces]
                )
            )
            vertex_offset, face_offset = vertex_offset + vertex_count, faces.stop
        placements = zip(self.product_ids.tolist(), self.shape_indices.tolist(), self.matrices, self.boxes, strict=True)
        for product_id, index, matrix, box in placements:
            yield product_id, Mesh(shapes[index], matrix, box)
        yield from zip(self.failed_ids.tolist(), self.reasons.tolist(), strict=True)
