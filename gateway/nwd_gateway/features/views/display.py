"""Shows items on the user's screen, or renders them to an image without changing the screen."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import field
from itertools import cycle
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import Field

from nwd_gateway.core.arguments import Arguments
from nwd_gateway.core.replies import ReplyImage
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.views import images
from nwd_gateway.features.views.composition import CameraArgument, Composition, Framing, build_explicit_camera
from nwd_gateway.features.views.descriptions import ViewDescription, describe_view
from nwd_gateway.features.visibility.colors import (
    HIGHLIGHT_COLORS,
    SIDE_A_COLOR,
    SIDE_B_COLOR,
    ColorArgument,
    build_ghost_paint,
    format_hex_color,
)
from nwd_gateway.features.visibility.hidden_items import HiddenFlags, is_any_hidden
from nwd_gateway.features.visibility.legends import Legend, LegendKey, find_current_legend
from nwd_gateway.model.index.column import mask_to_positions
from nwd_gateway.model.index.levels import Level
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.index.values import to_text
from nwd_gateway.model.items.key_slices import read_keys
from nwd_gateway.model.items.references import resolve_references
from nwd_gateway.storage.spill import write_spill_file
from nwd_gateway.storage.user_files import write_output_atomically
from nwd_host.common.errors import NwdError
from nwd_host.contract.keys import Key
from nwd_host.contract.views import Camera, Image, ReadView, Scene, SetView
from nwd_host.contract.visibility import AppearanceOverride, ReadHidden, RgbColor, SetHighlights

OtherItemsMode = Literal["ghost", "hide", "keep"]


class ColorGroup(Arguments):
    item_ids: Sequence[str]
    color: ColorArgument | None = None
    label: str | None = Field(None, description="For the legend")


class ImageRequest(NamedTuple):
    groups: Sequence[ColorGroup]
    other_items: OtherItemsMode
    """How the items appear that are neither framed nor in `groups`."""
    size: tuple[int, int]
    """The width and the height in pixels."""
    max_bytes: int
    """The size limit of the image in the reply."""
    file: Path | None
    """The user's file to write; None for a spill file."""


class LevelPins(NamedTuple):
    pins: Sequence[images.PlanPin]
    summary: str
    """What the pins are, for the caption."""


PinFinder = Callable[[Level], LevelPins]


class SideColors(Result):
    """The colors of the two sides of a clash."""

    a_color: str
    b_color: str


class ColorLegend(Result):
    """The highlight colors of an image."""

    color: str | None = None
    group_colors: Sequence[str] = ()
    sides: SideColors | None = field(default=None, metadata=INLINE)


class UnmeshedItems(Result):
    """The items that an image omits because they have no mesh, with counts by reason."""

    total: int
    handle: str
    reasons: dict[str, int]


class ViewChange(Result):
    """The view after `set_view`."""

    view: ViewDescription = field(metadata=INLINE)
    sides: SideColors | None = field(default=None, metadata=INLINE)
    note: str | None = None


class CapturedImage(Result):
    """An image for the reply. The file at `path` has the full `width` and `height`, in pixels."""

    legend: ColorLegend | None = field(default=None, metadata=INLINE)
    image: ReplyImage
    path: str
    width: int
    height: int
    sent_size: tuple[int, int] | None = None
    view: ViewDescription = field(metadata=INLINE)
    note: str | None = None
    without_mesh: UnmeshedItems | None = None


class _Highlights(NamedTuple):
    paints: list[AppearanceOverride]
    legend: ColorLegend
    group_colors: list[RgbColor]


class _Appearance(NamedTuple):
    other_items: OtherItemsMode
    paints: list[AppearanceOverride]
    legend: Legend
    """The legend of the colors on screen, where the image shows them."""
    keys: list[LegendKey]
    """The keys of the groups, and those of `legend`."""


_SIDE_COLORS = SideColors(a_color=format_hex_color(SIDE_A_COLOR), b_color=format_hex_color(SIDE_B_COLOR))


def set_view(model: Model, framing: Framing, camera: CameraArgument | None) -> ViewChange:
    """Apply `framing` to the user's view of `model`. An explicit `camera` replaces the computed one."""
    if camera and framing.preset:
        message = f"camera and preset are mutually exclusive. Received a camera and preset={framing.preset!r}."
        raise NwdError("INVALID_ARGUMENT", message, "Give one of them.")
    composition = Composition(model, framing)
    new_camera: Camera | None
    if camera:
        new_camera = build_explicit_camera(camera, composition.view.world_up)
    else:
        new_camera = composition.compute_camera(
            composition.view.aspect, keep_direction=not composition.sides, fit_all=framing.section_box is None
        )
    model.call(SetView(camera=new_camera, clipping=composition.clipping))
    close_up = composition.close_up
    model.call(SetHighlights(paints=[build_ghost_paint(model), *close_up.paints] if close_up else []))

    view = model.call(ReadView())
    note = None
    if composition.has_subject and is_any_hidden(read_keys(model, ReadHidden()), composition.subject_keys):
        note = "Some of these items are hidden; nwd_hide_items with hidden=false shows them."
    return ViewChange(
        view=describe_view(view.camera, view.clipping), sides=_SIDE_COLORS if close_up else None, note=note
    )


def capture_image(model: Model, framing: Framing, request: ImageRequest, find_pins: PinFinder | None) -> CapturedImage:
    """Render `framing` as `request` specifies. A plan has the pins that `find_pins` returns for its level."""
    groups = request.groups
    group_keys = [resolve_references(model, group.item_ids).get_keys() if group.item_ids else [] for group in groups]
    composition = Composition(model, framing, [key for keys in group_keys for key in keys])
    if groups and not composition.has_subject:
        message = f"groups matches no item. Received item_ids={[list(group.item_ids) for group in groups]!r:.200}."
        raise NwdError("NOT_FOUND", message, "Find some with nwd_find_items.")
    other_items = request.other_items if composition.has_subject else "keep"
    highlights = _build_highlights(composition, groups, group_keys, recolor=other_items != "hide")
    legend = (find_current_legend(model) if other_items == "keep" else None) or Legend("", ())
    group_legend = [
        LegendKey(group.label or _describe_group(model, keys), color)
        for group, keys, color in zip(groups, group_keys, highlights.group_colors, strict=True)
        if keys
    ]
    appearance = _Appearance(other_items, highlights.paints, legend, [*group_legend, *legend.keys])
    if framing.level and framing.preset in (None, "plan"):
        image, scene = _render_plan(model, framing.level, composition, appearance, request.size, find_pins)
    else:
        image, scene = _render_view(model, composition, appearance, request.size)

    sent_png = images.shrink_png(image.png, request.max_bytes)
    (width, height), sent_size = images.get_png_size(image.png), images.get_png_size(sent_png)
    if request.file:
        with write_output_atomically(request.file) as temporary_path:
            temporary_path.write_bytes(image.png)
    return CapturedImage(
        legend=highlights.legend,
        image=ReplyImage(sent_png),
        path=str(request.file or write_spill_file("picture", ".png", image.png)),
        width=width,
        height=height,
        sent_size=None if sent_size == (width, height) else sent_size,
        view=describe_view(scene.camera, scene.clipping or composition.view.clipping),
        note="Navisworks rendered a blank image, so this is a grab of its window."
        if image.source == "window"
        else None,
        without_mesh=_describe_unmeshed_items(model, image),
    )


def _render_view(
    model: Model, composition: Composition, appearance: _Appearance, size: tuple[int, int]
) -> tuple[Image, Scene]:
    band = None
    if appearance.legend.title or appearance.keys:
        from nwd_gateway.features.views import captions

        band = captions.render_caption(size, appearance.legend.title or "Legend", "", appearance.keys)
        size = (size[0], size[1] - band.height)
    aspect = size[0] / size[1]
    camera = composition.compute_camera(aspect, keep_direction=False) or composition.get_current_camera(aspect)
    scene = Scene(camera=camera, clipping=composition.clipping)
    if composition.has_subject:
        other_items = appearance.other_items
        compute_hidden_keys = _compute_isolation_keys if other_items == "hide" else images.compute_hidden_keys
        hidden = compute_hidden_keys(model, composition.subject_keys)
        paints = [build_ghost_paint(model), *appearance.paints] if other_items == "ghost" else appearance.paints
        scene = Scene(camera=camera, clipping=composition.clipping, hidden=hidden, paints=paints)
    image = images.render_scene(model, scene, *size, composition.sides.points if composition.sides else ())
    if band and band.height:
        png = images.encode_png(captions.append_caption(images.decode_png(image.png), band))
        image = image.model_copy(update={"png": png})
    return image, scene


def _render_plan(
    model: Model,
    level: str,
    composition: Composition,
    appearance: _Appearance,
    size: tuple[int, int],
    find_pins: PinFinder | None,
) -> tuple[Image, Scene]:
    from nwd_gateway.features.views.plans import LevelPlan, PlanOptions

    plan = LevelPlan(model, level)
    pins, pin_summary = find_pins(plan.level) if find_pins else LevelPins((), "")
    options = PlanOptions(
        pins=pins,
        points=composition.sides.points if composition.sides else (),
        highlights=appearance.paints,
        other_items=appearance.other_items,
        hidden=images.compute_hidden_keys(model, composition.subject_keys),
        subject_boxes=composition.subject_boxes if composition.subject_box else None,
        detail=" · ".join(filter(None, (appearance.legend.title, pin_summary))),
        legend=appearance.keys,
        has_element_colors=bool(appearance.legend.keys),
    )
    return plan.render_image(size, options)


def _describe_group(model: Model, keys: Sequence[Key]) -> str:
    """Return the name of the one item of `keys`, or else their most frequent types."""
    values = model.get_items(keys).read_column("name" if len(keys) == 1 else "type").to_list()
    ranked = [to_text(value) for value, _ in Counter(filter(None, values)).most_common(3)]
    return ", ".join(ranked[:2]) + (", …" if len(ranked) > 2 else "")


def _build_highlights(
    composition: Composition, groups: Sequence[ColorGroup], group_keys: Sequence[list[Key]], *, recolor: bool
) -> _Highlights:
    """Assign a color to each part of the subject. Isolated items need none: without `recolor`, they keep their own."""
    used_colors = {group.color for group in groups} | ({SIDE_A_COLOR, SIDE_B_COLOR} if composition.sides else set())
    free_colors = cycle([color for color in HIGHLIGHT_COLORS if color not in used_colors] or HIGHLIGHT_COLORS)
    paints: list[AppearanceOverride] = []
    item_color = next(free_colors) if composition.item_keys and recolor else None
    if composition.item_keys:
        paints.append(
            AppearanceOverride(keys=composition.item_keys, colour=item_color, transparency=0 if recolor else None)
        )
    group_colors = [group.color or next(free_colors) for group in groups]
    paints += [
        AppearanceOverride(keys=keys, colour=color, transparency=0)
        for keys, color in zip(group_keys, group_colors, strict=True)
    ]
    if composition.close_up:
        paints += composition.close_up.paints
    legend = ColorLegend(
        color=format_hex_color(item_color) if item_color else None,
        group_colors=list(map(format_hex_color, group_colors)),
        sides=_SIDE_COLORS if composition.close_up else None,
    )
    return _Highlights(paints, legend, group_colors)


def _compute_isolation_keys(model: Model, keys: Sequence[Key]) -> list[Key]:
    flags = HiddenFlags(model)
    return flags.tree.get_keys(mask_to_positions(flags.plan_isolate(flags.tree.get_positions(keys))))


def _describe_unmeshed_items(model: Model, image: Image) -> UnmeshedItems | None:
    if not image.without_mesh:
        return None
    return UnmeshedItems(
        total=len(image.without_mesh),
        handle=model.create_handle(model.get_items(list(image.without_mesh))),
        reasons=dict(Counter(image.without_mesh.values()).most_common(5)),
    )
