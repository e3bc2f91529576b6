"""The elements that people stand on, from which headroom is measured."""

import re

import numpy as np

from nwd_gateway.model.index.column import Mask
from nwd_gateway.model.index.model import Items
from nwd_gateway.model.index.values import to_text
from nwd_gateway.model.items.roles import read_roles
from nwd_host.geometry.box_tree import find_box_pairs

STAIR_TYPES = r"ifcstair(flight)?|stairs|(stairs - )?(runs|landings)"

_RAMP_TYPES = r"ifcramp(flight)?|ramps"
_MAX_FINISH_HEIGHT_M = 0.3
"""A covering that ends at most this far above a slab is a floor finish."""


def select_types(elements: Items, pattern: str) -> Mask:
    """Return which of `elements` have a `type` that matches the lowercase regular expression `pattern`."""
    return elements.read_column("type").test_values(lambda name: bool(re.fullmatch(pattern, to_text(name).lower())))


def select_floors(elements: Items) -> Mask:
    """Return which of `elements` are slabs, roofs, stairs, ramps or floor finishes."""
    index = elements.index
    parts = np.array([role.part for role in read_roles(index, elements.positions)], np.str_)
    is_floor = np.isin(parts, ("slab", "roof")) | select_types(elements, f"{STAIR_TYPES}|{_RAMP_TYPES}")
    if len(coverings := np.flatnonzero(parts == "covering")):
        stated = index.read_column("*::PredefinedType", elements.positions[coverings], must_exist=False)
        is_floor[coverings] = stated.test_values(lambda name: to_text(name).lower() == "flooring")
        tops, bases = (index.boxes.read_boxes(elements.positions[rows]) for rows in (coverings, parts == "slab"))
        tops, bases = tops[:, [0, 1, 5, 3, 4, 5]], bases[:, [0, 1, 5, 3, 4, 5]]
        bases[:, 5] += _MAX_FINISH_HEIGHT_M
        is_floor[coverings[find_box_pairs(tops, bases, 0)[0]]] = True
    return is_floor
