"""The elements that belong in the plan of a level, by their role in it."""

import math
import re
from typing import NamedTuple

import numpy as np

from nwd_gateway.model.geometry.meshes import get_space_mask
from nwd_gateway.model.index.column import Mask, Positions
from nwd_gateway.model.index.element_forms import get_form, is_service
from nwd_gateway.model.index.levels import Level
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.index.values import to_text
from nwd_host.common.errors import NwdError, find_nearest_names
from nwd_host.contract.bulk_reads import Value

CUT_HEIGHT_M = 1.2
FLOOR_FINISH_M = 0.1
"""A service this far below a level's elevation is in its floor finish, not under its slab."""

_FLOOR_TOLERANCE_M = 0.6
_MIN_COVER_SIZE_M, _MAX_COVER_THICKNESS_M = 3.0, 1.0
_MIN_MASS_SIZE_M = 10.0
"""A generic element that is this wide in both directions is terrain or a mass."""
_COLUMN_TYPES = re.compile(r"ifccolumn.*|(structural )?columns")
_SLAB_TYPES = re.compile(r"ifc(slab|roof|covering).*|floors|roofs|ceilings|structural foundations")


class LevelContent(NamedTuple):
    """Elevations in metres, and positions in the whole tree."""

    low: float
    high: float
    walls: Positions
    """The walls and columns that the cut crosses."""
    floors: Positions
    rooms: Positions
    rendered: Positions
    """The elements that the host renders from above, such as services, doors and stairs."""
    services: Positions
    members: Positions
    """These two are subsets of `rendered`: the parts of runs, and beams and braces."""
    omitted: Positions
    """All other elements between `low` and `high`, which would cover those."""


def find_level(model: Model, name: str) -> Level:
    """Return the level or else the storey `name` of `model`, ignoring letter case. Raise NOT_FOUND if there is none."""
    levels = model.get_levels()
    elevations = {storey.name: storey.elevation for storey in levels.storeys if not np.isnan(storey.elevation)}
    elevations |= dict(levels.levels)
    by_folded_name = {level_name.strip().casefold(): level_name for level_name in elevations}
    if (match := name if name in elevations else by_folded_name.get(name.strip().casefold())) is None:
        nearest = ", ".join(find_nearest_names(name, elevations, 5))
        suggestion = f"Nearest: {nearest}." if elevations else "The model has none."
        raise NwdError(
            "NOT_FOUND", f"level={name[:80]!r} matches no level. {suggestion}", "See nwd_get_model_statistics."
        )
    return Level(match, elevations[match])


def read_level_content(model: Model, elevation: float) -> LevelContent:
    """Return the content of the level at `elevation` in metres: from its floor finish up to that of the next level."""
    index, levels = model.get_index(), model.get_levels().levels
    tree, cut = index.tree, elevation + CUT_HEIGHT_M
    elements = index.elements.find_distinct_owners(tree.all_positions)
    boxes = index.boxes.read_boxes(elements)
    bottoms, tops = boxes[:, 2], boxes[:, 5]
    is_lowest = all(level.elevation > elevation - CUT_HEIGHT_M for level in levels)
    low = (np.fmin.reduce(bottoms, initial=elevation) if is_lowest else elevation) - FLOOR_FINISH_M
    high = min((level.elevation - FLOOR_FINISH_M for level in levels if level.elevation > cut), default=math.inf)
    high = min(high, float(np.fmax.reduce(tops, initial=cut)) + FLOOR_FINISH_M)

    def include_parts(mask: Mask) -> Mask:
        return tree.to_mask(tree.expand_subtrees(elements[mask]))[elements]

    types, sizes = index.elements.read_types(elements), boxes[:, 3:] - boxes[:, :3]
    is_assembly = tree.to_mask(tree.expand_ancestors(tree.parents[elements].clip(0)))[elements]
    is_service_run = types.test_values(is_service)
    # Files without element types, such as DWG, have slabs too.
    is_formless = ~is_assembly & ~is_service_run & types.test_values(lambda name: get_form(name) == "other")
    widths = sizes[:, :2].min(axis=1)
    is_flat = is_formless & (widths > _MIN_COVER_SIZE_M) & (sizes[:, 2] < _MAX_COVER_THICKNESS_M)
    is_wall = include_parts(types.test_values(_is_wall_or_column))
    is_slab = include_parts(types.test_values(_is_slab) | is_flat) & ~is_wall
    is_volume = index.elements.is_space_or_site[elements] | (is_formless & (widths > _MIN_MASS_SIZE_M))
    is_cut = (bottoms < cut) & (tops > cut)
    is_in_range = (tops > low) & (bottoms < high)
    # What merely ends at the floor, such as a window or a stair, is of the level below.
    is_of_level = is_service_run | is_lowest | (tops > elevation + 2 * FLOOR_FINISH_M) | (bottoms > low)
    is_rendered = is_in_range & is_of_level & ~(is_wall | is_slab | is_volume)
    is_floor = is_slab & (np.abs(tops - elevation) < _FLOOR_TOLERANCE_M)
    return LevelContent(
        low=float(low),
        high=float(high),
        walls=elements[is_wall & is_cut],
        floors=elements[is_floor],
        rooms=elements[get_space_mask(index)[elements] & is_cut],
        rendered=elements[is_rendered],
        services=elements[is_rendered & is_service_run],
        members=elements[is_rendered & types.test_values(lambda name: get_form(name) == "member")],
        omitted=elements[is_in_range & ~is_rendered],
    )


def _is_wall_or_column(element_type: Value) -> bool:
    return get_form(element_type) == "wall" or bool(_COLUMN_TYPES.fullmatch(to_text(element_type).lower()))


def _is_slab(element_type: Value) -> bool:
    return bool(_SLAB_TYPES.fullmatch(to_text(element_type).lower()))
