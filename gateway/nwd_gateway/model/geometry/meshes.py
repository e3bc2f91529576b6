"""The geometry nodes of items, and their triangles."""

from collections.abc import Iterator

import numpy as np

from nwd_gateway.core.results import Result
from nwd_gateway.model.index.column import Mask, Positions
from nwd_gateway.model.index.index import Index
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.index.triangles import Mesh, MeshBatch, fetch_mesh_batches, fetch_meshes
from nwd_gateway.model.index.values import to_text
from nwd_host.contract.bulk_reads import NodeFlag


class MissingMeshes(Result):
    """The elements that were omitted because they have no triangles."""

    total: int
    handle: str


def describe_missing_meshes(model: Model, nodes: Positions) -> MissingMeshes | None:
    """Return the elements of `nodes`, which are positions in the whole tree; None if there are none."""
    if not len(nodes):
        return None
    index = model.get_index()
    elements = Items(index, np.unique(index.elements.get_owners_or_self(nodes)))
    return MissingMeshes(total=elements.total, handle=model.create_handle(elements))


def find_geometry_nodes(items: Items) -> Positions:
    """Return the nodes with geometry at or below `items`, in tree order. A space counts only if it is in `items`."""
    tree, elements = items.index.tree, items.index.elements
    descendants = tree.expand_subtrees(items.positions)
    nodes = descendants[tree.has_flag(NodeFlag.GEOMETRY, descendants)]
    is_space = get_space_mask(items.index)
    if not is_space[descendants].any():
        return nodes
    owners, is_requested = elements.get_owners_or_self(nodes), tree.to_mask(items.positions)
    return nodes[~is_space[owners] | is_requested[owners] | is_requested[nodes]]


def get_space_mask(index: Index) -> Mask:
    """Return for every node of `index` whether it is a space, such as a room."""
    return index.elements.is_space_or_site & ~index.tree.classes.test_values(
        lambda name: to_text(name).lower() == "ifcsite"
    )


def read_meshes(model: Model, nodes: Items) -> Iterator[Mesh]:
    """Yield the own mesh of each of `nodes`, in order."""
    return fetch_meshes(model.call, nodes.get_keys())


def read_mesh_batches(model: Model, nodes: Items) -> Iterator[MeshBatch]:
    """Yield the triangles of `nodes` in the slices in which the host sends them."""
    return fetch_mesh_batches(model.call, nodes.get_keys())
