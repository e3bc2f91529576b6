"""The scene for a clash: a close-up in a section box, with a color for each side and other items ghosted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nwd_gateway.features.views.cameras import build_box, create_default_camera, fit_camera
from nwd_gateway.features.visibility.colors import SIDE_A_COLOR, SIDE_B_COLOR, build_ghost_paint
from nwd_gateway.model.index.boxes import compute_union_box
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.index.resolvers import ClashSides
from nwd_host.contract.primitive import Box
from nwd_host.contract.views import Clipping, Scene
from nwd_host.contract.visibility import AppearanceOverride

_MIN_MARGIN_M, _MAX_MARGIN_M = 0.35, 2.0
_LARGER_SIDE_TRANSPARENCY = 0.62


class SplitReferences(NamedTuple):
    """Item references, separated into the two-sided ones and the others."""

    sides: ClashSides | None
    """The union of all two-sided references."""
    other_references: list[str]


def split_sides(model: Model, references: Sequence[str]) -> SplitReferences:
    """Resolve the two-sided `references`, such as `clash:<id>`, in `model` and merge them."""
    clashes, other_references = [], []
    for reference in references:
        prefix, _, detail = reference.partition(":")
        resolver = model.resolvers.get(prefix.strip().lower())
        if resolver and resolver.resolve_sides:
            clashes.append(resolver.resolve_sides(model, detail))
        else:
            other_references.append(reference)
    if not clashes:
        return SplitReferences(None, other_references)
    a = list(dict.fromkeys(key for clash in clashes for key in clash.a if key))
    b = list(dict.fromkeys(key for clash in clashes for key in clash.b if key))
    return SplitReferences(ClashSides(a, b, [point for clash in clashes for point in clash.points]), other_references)


class CloseUp(NamedTuple):
    """The region and the colors that show a clash."""

    box: Box | None
    """The region of the clash, in metres. None if there is neither geometry nor a point."""
    paints: list[AppearanceOverride]
    """The overrides of the two sides."""

    def build_clipping(self) -> Clipping:
        """Return a section box with a margin around `box`, or no section if `box` is None."""
        if self.box is None:
            return Clipping()
        margin = np.subtract(self.box[3:], self.box[:3]).min() / 2
        return Clipping(box=build_box(np.subtract(self.box[:3], margin), np.add(self.box[3:], margin)))


def build_close_up(model: Model, sides: ClashSides) -> CloseUp:
    """Return the close-up of `sides` in `model`: around the clash points, or around the items if there are none."""
    keys = [[key for key in side if key] for side in (sides.a, sides.b)]
    items = model.get_items([*keys[0], *keys[1]])
    boxes = items.index.boxes.read_boxes(items.positions)
    diagonals = np.nan_to_num(np.linalg.norm(boxes[:, 3:] - boxes[:, :3], axis=1))
    sizes = [float(np.median(side)) if len(side) else 0.0 for side in np.split(diagonals, [len(keys[0])])]
    # The side with the larger elements often encloses the other, as a slab does its bolts.
    larger = int(sizes[1] > sizes[0]) if all(sizes) else None
    paints = [
        AppearanceOverride(
            keys=keys[side], colour=color, transparency=_LARGER_SIDE_TRANSPARENCY if side == larger else 0
        )
        for side, color in enumerate((SIDE_A_COLOR, SIDE_B_COLOR))
    ]
    if not sides.points:
        union_box = compute_union_box(boxes)
        return CloseUp(None if union_box is None else build_box(union_box[:3], union_box[3:]), paints)
    margin = np.clip(min(filter(None, sizes), default=_MAX_MARGIN_M) / 4, _MIN_MARGIN_M, _MAX_MARGIN_M)
    return CloseUp(build_box(np.min(sides.points, axis=0) - margin, np.max(sides.points, axis=0) + margin), paints)


def build_clash_scene(model: Model, sides: ClashSides, aspect: float = 16 / 9, *, ghosted: bool = True) -> Scene:
    """Return the scene of `sides` for an image of ratio `aspect` or a saved viewpoint.

    With `ghosted`, all other items are ghosted.
    """
    close_up = build_close_up(model, sides)
    camera = fit_camera(create_default_camera(), close_up.box, aspect) if close_up.box else None
    paints = [build_ghost_paint(model), *close_up.paints] if ghosted else close_up.paints
    return Scene(camera=camera, clipping=close_up.build_clipping(), paints=paints)
