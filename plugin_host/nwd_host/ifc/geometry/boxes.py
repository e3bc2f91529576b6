"""World bounding boxes of the subtrees of items."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from nwd_host.contract.primitive import Box
from nwd_host.ifc.document import Item
from nwd_host.ifc.geometry.meshes import get_meshes
from nwd_host.ifc.model import IfcModel


def compute_boxes(items: Sequence[Item]) -> list[Box | None]:
    """Return the box in meters of each of `items` with its descendants, or None if they have no mesh."""
    subtrees = [item.model.tree.get_subtree(item.position) for item in items]
    positions_by_model: defaultdict[IfcModel, set[int]] = defaultdict(set)
    for item, subtree in zip(items, subtrees, strict=True):
        positions_by_model[item.model].update(subtree)
    meshes = {model: get_meshes(model, sorted(positions)).meshes for model, positions in positions_by_model.items()}

    item_boxes: list[Box | None] = []
    for item, subtree in zip(items, subtrees, strict=True):
        boxes = [mesh.box for mesh in map(meshes[item.model].get, subtree) if mesh]
        if len(boxes) > 1:
            stacked = np.array(boxes)
            boxes = [np.concatenate([stacked[:, :3].min(axis=0), stacked[:, 3:].max(axis=0)])]
        item_boxes.append(tuple(boxes[0].tolist()) if boxes else None)
    return item_boxes
