"""Conversion between BCF viewpoints and scenes."""

import math
import re
from collections.abc import Iterable
from itertools import chain

import numpy as np
from pydantic import ValidationError

from nwd_gateway.features.clash_reports.bcf_visibility import VisibilityResolver
from nwd_gateway.features.views.cameras import build_box, choose_up_vector, create_default_camera, fit_camera, to_point
from nwd_gateway.features.visibility.colors import SIDE_A_COLOR
from nwd_gateway.formats.bcf.topics import ClippingPlane, Component, TopicCamera, TopicView
from nwd_gateway.model.index.boxes import compute_union_box
from nwd_gateway.model.index.column import Positions, sort_unique, to_positions
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.items.references import find_by_guid, find_by_source_id
from nwd_host.contract.views import Camera, Clipping, ClipPlane, Scene
from nwd_host.contract.visibility import AppearanceOverride

_MAX_PLANE_COUNT = 6
_OUTWARD_NORMALS = [to_point(normal) for normal in (*-np.eye(3), *np.eye(3))]


def build_topic_view(camera: Camera, clipping: Clipping | None, aspect: float) -> TopicView:
    """Convert `camera`, with the ratio `aspect`, and `clipping`, an axis-aligned box or None, to a BCF view."""
    _, up, forward = camera.compute_axes()
    angle, height = (camera.height, None) if camera.projection == "perspective" else (None, camera.height)
    view = TopicView(TopicCamera(camera.position, forward, up, angle, height, aspect))
    if clipping and clipping.box:
        box = clipping.box
        x, y, z = ((low + high) / 2 for low, high in zip(box[:3], box[3:], strict=True))
        faces = (((corner[0], y, z), (x, corner[1], z), (x, y, corner[2])) for corner in (box[:3], box[3:]))
        view.planes = list(map(ClippingPlane, chain.from_iterable(faces), _OUTWARD_NORMALS, strict=True))
    return view


class TopicSceneBuilder:
    """A converter of BCF views that resolves the components of all views in one lookup."""

    def __init__(self, model: Model, views: Iterable[TopicView]) -> None:
        components = {
            component for view in views for component in chain(view.selected, view.exceptions, *view.colors.values())
        }
        by_guid = find_by_guid(model, {component.global_id for component in components} - {""})
        by_id = find_by_source_id(
            model, {component.source_id for component in components if component.global_id not in by_guid} - {""}
        )
        self._index = model.get_index()
        self._component_positions = {
            component: by_guid.get(
                component.global_id, self._verify_id_match(component, by_id.get(component.source_id))
            )
            for component in components
        }
        self._visibility = VisibilityResolver(self._index)
        self.missing_component_count = sum(positions is None for positions in self._component_positions.values())

    def build_scene(self, view: TopicView) -> Scene:
        """Convert `view` to a scene. A saved viewpoint has no selection, so the selected components are colored."""
        tree = self._index.tree
        selected, exceptions = self._get_positions(view.selected), self._get_positions(view.exceptions)
        overrides = [AppearanceOverride(keys=tree.get_keys(selected), colour=SIDE_A_COLOR)]
        for hex_color, components in view.colors.items():
            if re.fullmatch(r"([0-9A-Fa-f]{2}){3,4}", hex_color):
                *opacity, red, green, blue = bytes.fromhex(hex_color)
                keys = tree.get_keys(self._get_positions(components))
                transparency = 1 - opacity[0] / 255 if opacity else None
                overrides.append(AppearanceOverride(keys=keys, colour=(red, green, blue), transparency=transparency))
        planes = [
            ClipPlane(
                normal=to_point(normal := np.divide(plane.direction, -length)), distance=float(normal @ plane.location)
            )
            for plane in view.planes[:_MAX_PLANE_COUNT]
            if (length := math.hypot(*plane.direction))
        ]
        return Scene(
            camera=_convert_camera(view.camera) or self._frame_selection(selected),
            clipping=Clipping(planes=planes),
            hidden=tree.get_keys(self._visibility.find_hidden(view, exceptions)),
            paints=[override for override in overrides if override.keys],
        )

    def _verify_id_match(self, component: Component, matches: Positions | None) -> Positions | None:
        """Accept a source id match only if it is unique and no GUID contradicts it: models reuse source ids."""
        if matches is not None and component.global_id:
            matches = matches[self._index.elements.read_guids(matches).codes == 0]
        return matches if matches is not None and len(matches) == 1 else None

    def _get_positions(self, components: Iterable[Component]) -> Positions:
        matches = [
            positions for component in components if (positions := self._component_positions[component]) is not None
        ]
        return sort_unique(np.concatenate([to_positions(()), *matches]))

    def _frame_selection(self, selected: Positions) -> Camera:
        box = compute_union_box(self._index.boxes.read_boxes(selected if len(selected) else self._index.tree.roots))
        camera = create_default_camera()
        return camera if box is None else fit_camera(camera, build_box(box[:3], box[3:]), 16 / 9)


def _convert_camera(source: TopicCamera | None) -> Camera | None:
    """Return None if `source` is absent or invalid."""
    if source is None:
        return None
    try:
        return Camera(
            position=source.position,
            direction=source.direction,
            up=source.up
            if np.cross(source.direction, source.up).any()
            else choose_up_vector(source.direction, (0, 0, 1)),
            projection="orthographic" if source.field_of_view is None else "perspective",
            height=source.field_of_view or source.height or 0,
        )
    except ValidationError:
        return None
