"""Reads of triangles from a host, a slice at a time."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nwd_gateway.core.jobs import prefetch_slices, report_progress
from nwd_host.contract.keys import Key
from nwd_host.contract.meshes import MeshSlice, ReadMeshes

Floats = NDArray[np.float64]
type MeshReader = Callable[[ReadMeshes], MeshSlice]

_KEYS_PER_REQUEST = 2048
_PREFETCH_THRESHOLD = 32


class Mesh(NamedTuple):
    corners: Floats
    """By triangle, corner and axis, in meters and world coordinates. Lines and points give none."""
    colors: NDArray[np.uint8]
    """Red, green, blue and opacity of each triangle."""


class MeshBatch(NamedTuple):
    """The triangles of consecutive nodes."""

    first_index: int
    """The index of its first node among the requested keys."""
    triangle_counts: list[int]
    is_continued: bool
    """Whether the last node's triangles continue in the next batch."""
    mesh: Mesh


def fetch_meshes(call: MeshReader, keys: list[Key]) -> Iterator[Mesh]:
    """Yield the mesh of each of `keys` through `call`. Nothing is cached: colors change without a new revision."""
    parts: list[Mesh] = []
    for batch in fetch_mesh_batches(call, keys):
        corners, colors, start = batch.mesh.corners, batch.mesh.colors, 0
        for ordinal, count in enumerate(batch.triangle_counts, 1):
            parts.append(Mesh(corners[start : start + count], colors[start : start + count]))
            start += count
            if ordinal < len(batch.triangle_counts) or not batch.is_continued:
                yield concatenate_meshes(parts)
                parts = []


def fetch_mesh_batches(call: MeshReader, keys: list[Key]) -> Iterator[MeshBatch]:
    """Yield the triangles of `keys` in the batches that `call` returns, for work on many nodes at once."""
    batches = _read_batches(call, keys)
    return prefetch_slices(batches) if len(keys) > _PREFETCH_THRESHOLD else batches


def _read_batches(call: MeshReader, keys: list[Key]) -> Iterator[MeshBatch]:
    done_count, resume = 0, 0
    while done_count < len(keys):
        report_progress("Reading geometry", done_count, len(keys))
        mesh_slice = call(ReadMeshes(keys=keys[done_count : done_count + _KEYS_PER_REQUEST], resume=resume))
        corners = np.frombuffer(mesh_slice.corners, "<f8").reshape(-1, 3, 3)
        resume = mesh_slice.resume
        yield MeshBatch(
            done_count,
            mesh_slice.counts,
            bool(resume),
            Mesh(corners, np.frombuffer(mesh_slice.colours, np.uint8).reshape(-1, 4)),
        )
        done_count += len(mesh_slice.counts) - bool(resume)


def concatenate_meshes(meshes: list[Mesh]) -> Mesh:
    """Return one mesh with the triangles of all `meshes`."""
    if len(meshes) == 1:
        return meshes[0]
    return Mesh(np.concatenate([mesh.corners for mesh in meshes]), np.concatenate([mesh.colors for mesh in meshes]))
