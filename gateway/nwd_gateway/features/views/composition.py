"""Converts the framing arguments of `set_view` and `capture_image` to a camera and a section."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field, ValidationError

from nwd_gateway.core.arguments import ArgumentGroup, Arguments
from nwd_gateway.core.quantities import Length
from nwd_gateway.features.views.cameras import (
    Preset,
    build_box,
    choose_up_vector,
    create_default_camera,
    create_preset_camera,
    fit_camera,
    to_point,
)
from nwd_gateway.features.views.clash_scenes import build_close_up, split_sides
from nwd_gateway.features.views.level_content import find_level
from nwd_gateway.features.views.plan_span import compute_plan_span
from nwd_gateway.features.views.viewpoints import resolve_current_camera
from nwd_gateway.model.index.boxes import Boxes, compute_union_box
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.items.references import resolve_references
from nwd_host.common.errors import NwdError, format_validation_error
from nwd_host.contract.keys import Key
from nwd_host.contract.primitive import Box, Point
from nwd_host.contract.views import Camera, Clipping, ClipPlane, ReadExtent, ReadView

_BOX_MARGIN_M = 0.5
_CONTEXT_MARGIN_M = 0.15
_MAX_COORDINATE_M = 1e9

Coordinates = Annotated[list[Length], Field(min_length=3, max_length=3)]


class CameraArgument(Arguments):
    position: Coordinates
    target: Coordinates
    up: Annotated[list[float], Field(min_length=3, max_length=3)] | None = None
    field_of_view: float | None = None
    view_height: Length | None = Field(None, description="Makes it orthographic")
    projection: str | None = Field(None, pattern="^(perspective|orthographic)$", exclude=True)


class Framing(ArgumentGroup):
    item_ids: Sequence[str] = Field((), description="Frame these. A clash:<id> shows each side in a colour")
    preset: Preset | None = Field(None, description="front looks along +Y")
    level: str | None = Field(None, description="Show this level alone, as a plan")
    section_box: bool | None = Field(None, description="true: round item_ids; false: no section")


class Composition:
    """The subject, section and camera for one `Framing`. `extra_keys` are framed in addition to its items."""

    def __init__(self, model: Model, framing: Framing, extra_keys: Sequence[Key] = ()) -> None:
        if framing.level and framing.section_box is not None:
            message = (
                "level and section_box are mutually exclusive."
                f" Received level={framing.level[:80]!r} and section_box={framing.section_box}."
            )
            raise NwdError("INVALID_ARGUMENT", message, "Give one of them.")
        self._model, self._framing = model, framing
        self.view = model.call(ReadView())
        split = split_sides(model, framing.item_ids)
        self.sides, references = split.sides, split.other_references
        self.close_up = build_close_up(model, self.sides) if self.sides else None
        self.item_keys = resolve_references(model, references).get_keys() if references else []
        """The keys of the references that are not clashes."""
        self._framed_keys = [*self.item_keys, *extra_keys]
        self.has_subject = bool(framing.item_ids or extra_keys)

    @property
    def subject_keys(self) -> list[Key]:
        sides = [*self.sides.a, *self.sides.b] if self.sides else []
        return [*self._framed_keys, *sides]

    @cached_property
    def subject_boxes(self) -> Boxes:
        """The boxes to frame, in metres."""
        items = self._model.get_items(self._framed_keys)
        boxes = items.index.boxes.read_boxes(items.positions) if items.total else np.empty((0, 6))
        if self.close_up and self.close_up.box:
            boxes = np.vstack([boxes, self.close_up.box])
        return boxes[~np.isnan(boxes[:, 0])]

    @cached_property
    def subject_box(self) -> Box | None:
        """The union of `subject_boxes`, or None without a subject. Raises NOT_FOUND if that has no geometry."""
        if not self.has_subject:
            return None
        if (box := compute_union_box(self.subject_boxes)) is None:
            message = f"The items to frame have no geometry. Received item_ids={list(self._framing.item_ids)!r:.200}."
            raise NwdError("NOT_FOUND", message, "Find others with nwd_find_items.")
        return build_box(box[:3], box[3:])

    @cached_property
    def clipping(self) -> Clipping | None:
        """The section to apply, or None to keep the current one."""
        framing, box = self._framing, self.subject_box
        if framing.level:
            low, high = compute_plan_span(
                self._model, find_level(self._model, framing.level).elevation, self._framed_keys
            )
            planes = [ClipPlane(normal=(0, 0, -1), distance=-high), ClipPlane(normal=(0, 0, 1), distance=low)]
            return Clipping(planes=planes)
        if framing.section_box is False:
            return Clipping()
        if self.close_up and not self._framed_keys:
            return self.close_up.build_clipping()
        if framing.section_box:
            if box is None:
                raise NwdError(
                    "INVALID_ARGUMENT",
                    "section_box=true requires item_ids, which is empty.",
                    "Pass the items to enclose.",
                )
            return Clipping(box=build_box(np.subtract(box[:3], _BOX_MARGIN_M), np.add(box[3:], _BOX_MARGIN_M)))
        return Clipping() if box and not _contains_center(self.view.clipping, box) else None

    def compute_camera(self, aspect: float, *, keep_direction: bool, fit_all: bool = False) -> Camera | None:
        """Return the camera for an image of ratio `aspect`, or None to keep the current one.

        `keep_direction` keeps the current view direction, and `fit_all` frames the whole model if there is no subject.
        """
        framing, view = self._framing, self.view
        if not (framing.preset or framing.level or self.has_subject or fit_all):
            return None
        if preset := framing.preset or ("plan" if framing.level else None):
            oriented = create_preset_camera(preset, view.world_up)
        else:
            oriented = view.camera if keep_direction and view.camera else create_default_camera(view.world_up)
        clipping = self.clipping or view.clipping
        needs_extent = not self.has_subject or oriented.projection == "orthographic"
        visible_boxes = _clip_boxes(self._model.call(ReadExtent()) if needs_extent else [], clipping)
        if not self.has_subject:
            if not len(visible_boxes):
                raise NwdError("NOT_FOUND", "Nothing is visible.", "Show the model with nwd_unhide_all.")
            return fit_camera(oriented, visible_boxes, aspect)
        if framing.section_box and clipping.box:
            return fit_camera(oriented, clipping.box, aspect, visible_boxes)
        return fit_camera(
            oriented, self.subject_boxes + np.repeat((-_CONTEXT_MARGIN_M, _CONTEXT_MARGIN_M), 3), aspect, visible_boxes
        )

    def get_current_camera(self, aspect: float) -> Camera:
        """Return the host's current camera, or a default one for the ratio `aspect` if it has none."""
        return resolve_current_camera(self._model, self.view, aspect)


def build_explicit_camera(camera: CameraArgument, world_up: Point) -> Camera:
    """Validate the argument `camera` and convert it. `world_up` determines the default up vector."""
    is_orthographic = camera.view_height is not None
    if max(map(abs, (*camera.position, *camera.target, camera.view_height or 0))) > _MAX_COORDINATE_M:
        problem = f"position, target and view_height must be within {_MAX_COORDINATE_M:.0e} m."
    elif camera.field_of_view is not None if is_orthographic else camera.projection == "orthographic":
        problem = "an orthographic camera requires view_height, and accepts no field_of_view."
    elif not (direction := np.subtract(camera.target, camera.position)).any():
        problem = "position and target are the same point."
    else:
        height = camera.view_height if is_orthographic else camera.field_of_view
        try:
            return Camera(
                position=to_point(camera.position),
                direction=to_point(direction),
                up=to_point(camera.up) if camera.up else choose_up_vector(to_point(direction), world_up),
                projection="orthographic" if is_orthographic else "perspective",
                height=45 if height is None else height,
                focal_distance=float(np.linalg.norm(direction)),
            )
        except ValidationError as error:
            problem = format_validation_error(error)
    received = {name: value for name, value in camera if value is not None}
    raise NwdError("INVALID_ARGUMENT", f"camera: {problem} Received {received}.")


def _contains_center(clipping: Clipping, box: Box) -> bool:
    center = np.add(box[:3], box[3:]) / 2
    if clipping.box:
        return bool(np.all(clipping.box[:3] <= center) and np.all(center <= clipping.box[3:]))
    return all(np.dot(plane.normal, center) >= plane.distance for plane in clipping.planes)


def _clip_boxes(extent: Sequence[Box], clipping: Clipping) -> Boxes:
    """Clip the boxes of `extent` by the axis-aligned parts of `clipping`. Return them unclipped if none remains."""
    boxes = np.array(extent, float).reshape(-1, 6)
    low, high = boxes[:, :3], boxes[:, 3:]
    if clipping.box and not any(clipping.rotation):
        low, high = np.maximum(low, clipping.box[:3]), np.minimum(high, clipping.box[3:])
    for plane in clipping.planes:
        low = np.where(np.isclose(plane.normal, 1), np.maximum(low, plane.distance), low)
        high = np.where(np.isclose(plane.normal, -1), np.minimum(high, -plane.distance), high)
    clipped = np.hstack([low, high])[(low <= high).all(axis=1)]
    return clipped if len(clipped) else boxes
