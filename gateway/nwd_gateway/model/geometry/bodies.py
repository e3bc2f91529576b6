"""Items as bodies of the geometry package, whose triangles are read from the host on demand."""

from collections.abc import Iterable

import numpy as np

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.model.geometry.meshes import read_meshes
from nwd_gateway.model.index.model import Items, Model
from nwd_host.geometry.arrays import Floats, Indices
from nwd_host.geometry.proximity import BodyGroup


def create_body_group(model: Model, nodes: Items) -> tuple[BodyGroup, Items]:
    """Return a group with a body for each of `nodes` that has a box, and those nodes in the same order."""
    boxes = nodes.index.boxes.read_boxes(nodes.positions)
    has_box = ~np.isnan(boxes[:, 0])
    boxed_nodes = nodes.take(has_box)

    def read_triangles(rows: Indices) -> Iterable[Floats]:
        return (mesh.corners for mesh in read_meshes(model, boxed_nodes.take(rows)))

    return BodyGroup(boxes[has_box], read_triangles, raise_if_cancelled), boxed_nodes
