"""Centroids of elements' surfaces, from the host's triangles."""

import numpy as np

from nwd_gateway.model.geometry.meshes import read_mesh_batches
from nwd_gateway.model.index.column import to_positions
from nwd_gateway.model.index.model import Items, Model
from nwd_host.contract.bulk_reads import NodeFlag
from nwd_host.contract.meshes import ReadMeshes
from nwd_host.contract.primitive import Point
from nwd_host.geometry.arrays import Floats, compute_area_vectors, compute_lengths, sum_by_label


class _MomentCache(dict[int, Floats]):
    """Surface moments by node position. The box store owns it, because both depend on the same geometry."""


def read_centroids(model: Model, elements: Items) -> list[Point | None]:
    """Return the surface centroid of each of `elements` in metres, or None for one without triangles.

    A part that is an element itself does not count towards its assembly.
    """
    if not model.has_primitive(ReadMeshes):
        return [None] * elements.total
    index = elements.index
    nodes = index.tree.expand_subtrees(elements.positions)
    nodes = nodes[
        index.tree.has_flag(NodeFlag.GEOMETRY, nodes) & np.isin(index.elements.get_owners(nodes), elements.positions)
    ]
    node_moments = index.boxes.caches.get(_MomentCache)
    uncached = [node for node in nodes.tolist() if node not in node_moments]
    node_moments.update(
        zip(uncached, _read_moments(model, elements.with_positions(to_positions(uncached))), strict=True)
    )
    totals = {element: np.zeros(4) for element in elements.positions.tolist()}
    for node, element in zip(nodes.tolist(), index.elements.get_owners(nodes).tolist(), strict=True):
        totals[element] += node_moments[node]
    moments = (totals[element].tolist() for element in elements.positions.tolist())
    return [(x / area, y / area, z / area) if area else None for x, y, z, area in moments]


def _read_moments(model: Model, nodes: Items) -> Floats:
    """Return a row for each of `nodes`: the first moments of its surface in x, y and z, then its area."""
    moments = np.zeros((nodes.total, 4))
    for batch in read_mesh_batches(model, nodes):
        start, counts, corners = batch.first_index, batch.triangle_counts, batch.mesh.corners
        areas = compute_lengths(compute_area_vectors(corners)) / 2
        centers = (corners[:, 0] + corners[:, 1] + corners[:, 2]) / 3
        labels = np.repeat(np.arange(len(counts)), counts)
        rows = np.column_stack((centers * areas[:, None], areas))
        moments[start : start + len(counts)] += sum_by_label(labels, rows, len(counts))
    return moments
