"""The range of elevations that the section of a level shows on screen."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nwd_gateway.features.views.level_content import CUT_HEIGHT_M, FLOOR_FINISH_M
from nwd_gateway.model.index.boxes import Boxes
from nwd_gateway.model.index.element_forms import is_service
from nwd_gateway.model.index.levels import LEVEL_SNAP_M
from nwd_gateway.model.index.model import Items, Model
from nwd_host.contract.keys import Key

_BELOW_FLOOR_M = 0.5
_MIN_OVERHEAD_FRACTION = 0.25
_MAX_TREE_DEPTH = 200


class _LevelContent(NamedTuple):
    element_count: int
    overhead_service_boxes: Boxes


def compute_plan_span(model: Model, elevation: float, subject_keys: Sequence[Key]) -> tuple[float, float]:
    """Return the lowest and highest elevation to show, in metres, for the level at `elevation`.

    The cut is at 1.2 m. If that would hide a quarter or more of the level's elements, or of those below
    `subject_keys`, because they are overhead services, it is at the top of those, and so below the slab.
    """
    levels = model.get_levels()
    higher = (level.elevation for level in levels.levels if level.elevation > elevation + CUT_HEIGHT_M)
    ceiling = min(higher, default=math.inf)
    keys = [
        storey.key
        for storey in levels.storeys
        if levels.get_storey_level(storey) is None or abs(storey.elevation - elevation) <= LEVEL_SNAP_M
    ]
    if subject_keys:
        subject = model.to_whole_tree(model.get_items(subject_keys))
        branches = [subject.with_positions(subject.index.tree.expand_subtrees(subject.positions))]
    else:
        branches = [model.read_branch(key, _MAX_TREE_DEPTH) for key in keys]
    contents = [_read_level_content(branch, elevation, ceiling) for branch in branches]
    element_count = sum(content.element_count for content in contents)
    boxes = np.concatenate([np.empty((0, 6)), *(content.overhead_service_boxes for content in contents)])
    if not len(boxes) or len(boxes) < _MIN_OVERHEAD_FRACTION * element_count:
        return elevation - _BELOW_FLOOR_M, elevation + CUT_HEIGHT_M
    # The quantile ignores services that rise into the slab. The small margin excludes those of the level below.
    return elevation - FLOOR_FINISH_M, float(np.quantile(boxes[:, 5], 0.95, method="lower")) + 0.001


def _read_level_content(nodes: Items, elevation: float, ceiling: float) -> _LevelContent:
    """Return how many elements of `nodes` lie between the two elevations, and the boxes of the overhead services."""
    index = nodes.index
    elements = index.elements.find_distinct_owners(nodes.positions)
    boxes = index.boxes.read_boxes(elements)
    is_on_level = (boxes[:, 5] > elevation) & (boxes[:, 2] < ceiling)
    is_overhead = (boxes[:, 2] > elevation + CUT_HEIGHT_M) & (boxes[:, 5] < ceiling)
    service_mask = index.elements.read_types(elements[is_overhead]).test_values(is_service)
    return _LevelContent(int(is_on_level.sum()), boxes[is_overhead][service_mask])
