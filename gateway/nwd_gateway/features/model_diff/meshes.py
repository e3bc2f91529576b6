"""Measuring the shapes of elements from the host's triangles, of which a bounded number are in memory."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nwd_gateway.model.geometry.meshes import read_mesh_batches
from nwd_gateway.model.index.column import Positions, to_positions
from nwd_gateway.model.index.model import Items, Model
from nwd_host.contract.bulk_reads import NodeFlag
from nwd_host.contract.meshes import ReadMeshes
from nwd_host.geometry.arrays import Floats
from nwd_host.geometry.surface_moments import Shapes, create_empty_shapes, measure_surfaces


class _MeasuredShapes(NamedTuple):
    elements: Positions
    """In tree order."""
    shapes: Shapes
    owners: Positions
    """Of the nodes below those elements. A new property can make a part an element of its own."""


_NO_SHAPES = _MeasuredShapes(to_positions(()), create_empty_shapes(0), to_positions(()))


class _ShapeCache:
    """Belongs to a `BoxStore`, since shapes are valid for as long as boxes are."""

    measured = _NO_SHAPES


def read_shapes(model: Model, elements: Items) -> Shapes:
    """Return the cached or measured shape of each of `elements`, without the parts that are elements themselves."""
    index = elements.index

    def get_subtree_owners(positions: Positions) -> Positions:
        return index.elements.get_owners(index.tree.expand_subtrees(positions))

    cache = index.boxes.caches.get(_ShapeCache)
    cached = cache.measured
    if not np.array_equal(cached.owners, get_subtree_owners(cached.elements)):
        cached = _NO_SHAPES
    if len(unread := np.setdiff1d(elements.positions, cached.elements)):
        offsets = np.searchsorted(cached.elements, unread)
        shapes = np.insert(cached.shapes, offsets, measure_shapes(model, elements.with_positions(unread)))
        positions = np.insert(cached.elements, offsets, unread)
        cached = cache.measured = _MeasuredShapes(positions, shapes, get_subtree_owners(positions))
    return cached.shapes[np.searchsorted(cached.elements, elements.positions)]


def measure_shapes(model: Model, elements: Items, transform: Floats | None = None) -> Shapes:
    """Read the shapes of `elements`, in world coordinates or after the 4x4 `transform` in meters."""
    index, tree = elements.index, elements.index.tree
    rows_by_position = np.full(len(tree) + 1, -1, np.int32)  # the last is for nodes of no element
    rows_by_position[elements.positions] = np.arange(elements.total)
    nodes = tree.expand_subtrees(elements.positions)
    nodes = nodes[tree.has_flag(NodeFlag.GEOMETRY, nodes)]
    rows = rows_by_position[index.elements.get_owners(nodes)]
    order = np.argsort(rows, kind="stable")[(rows < 0).sum() :]
    nodes, rows = nodes[order], rows[order]

    shapes = create_empty_shapes(elements.total)
    # Lines and point clouds give no triangles, and keep this box.
    shapes["box"][rows] = index.boxes.read_boxes(elements.positions[rows])
    if model.has_primitive(ReadMeshes):
        for triangles, owners in _iter_triangle_batches(model, elements.with_positions(nodes), rows):
            measured, counts = np.unique(owners, return_counts=True)
            corners = triangles if transform is None else triangles @ transform[:3, :3].T + transform[:3, 3]
            shapes[measured] = measure_surfaces(corners, counts)
    return shapes


def _iter_triangle_batches(model: Model, nodes: Items, rows: Positions) -> Iterator[tuple[Floats, Positions]]:
    """Yield the triangles of whole elements, and each triangle's row. `rows` has one for each node, and ascends."""
    pending: list[tuple[Floats, Positions]] = []
    for batch in read_mesh_batches(model, nodes):
        start, end = batch.first_index, batch.first_index + len(batch.triangle_counts)
        corners, owners = batch.mesh.corners, np.repeat(rows[start:end], batch.triangle_counts)
        next_index = end - batch.is_continued
        if next_index < len(rows) and rows[next_index] == rows[start]:
            pending.append((corners, owners))
            continue
        split = np.searchsorted(owners, rows[next_index]) if next_index < len(rows) else len(owners)
        corner_parts, owner_parts = zip(*pending, (corners[:split], owners[:split]), strict=True)
        pending = [(corners[split:], owners[split:])]
        if any(map(len, owner_parts)):
            yield np.concatenate(corner_parts), np.concatenate(owner_parts)
