"""Selecting the visible triangles of a document, and their colors."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from nwd_host.contract.keys import Key
from nwd_host.contract.primitive import Box
from nwd_host.contract.views import Camera, CaptureImage, Clipping, Image
from nwd_host.contract.visibility import AppearanceOverride
from nwd_host.ifc import appearance_overrides
from nwd_host.ifc.appearance_overrides import Appearance, Override, Visibility
from nwd_host.ifc.document import IfcDocument, Item
from nwd_host.ifc.model import IfcModel
from nwd_host.ifc.rendering.flat_model import FlatModel, Int32s, Mask, get_flat_model
from nwd_host.ifc.rendering.projection import Projection
from nwd_host.ifc.rendering.ray_tracer import Triangles
from nwd_host.ifc.rendering.shader import render_png
from nwd_host.server.sliced_work import Sliced
from nwd_host.server.work_queue import run_in_background

_NO_OVERRIDE = -1
_RANK_COUNT = 24
_RENDER_THREADS = ThreadPoolExecutor(2, "nwd-render")
"""Rendering works on copies of the triangles, so short reads need not queue behind it."""


class _GeometryMasks(NamedTuple):
    volumes: Mask
    solids: Mask
    """The other items with geometry."""


class _MaskCache:
    masks: _GeometryMasks | None = None


class ModelView:
    """One model's visibility and overrides, by tree position."""

    def __init__(self, model: IfcModel) -> None:
        self.model = model
        self.masks = _get_geometry_masks(model)
        self.hidden = np.zeros_like(self.masks.solids)
        self.overridden = np.zeros_like(self.hidden)
        self.overrides = np.full((len(self.hidden), 4), _NO_OVERRIDE, np.int16)
        self.visible = self.masks.solids

    def mask_subtrees(self, positions: Iterable[int]) -> Mask:
        """Return the mask of the nodes at `positions` and their descendants."""
        mask = np.zeros_like(self.hidden)
        for position in positions:
            if position == 0:
                return np.ones_like(mask)
            subtree = self.model.tree.get_subtree(position)
            mask[subtree.start : subtree.stop] = True
        return mask

    def apply_override(self, positions: list[int], override: Override, *, include_descendants: bool) -> None:
        """Apply `override` at `positions`, and with `include_descendants` below them, except to spaces."""
        affected = (
            self.mask_subtrees(positions) & ~self.masks.volumes if include_descendants else np.zeros_like(self.hidden)
        )
        affected[positions] = self.overridden[positions] = True
        if override.color:
            self.overrides[affected, :3] = override.color
        if override.transparency is not None:
            self.overrides[affected, 3] = round(255 * (1 - override.transparency))

    def get_flat_model(self) -> FlatModel:
        """Return the flattened meshes of at least the visible items."""
        return get_flat_model(self.model, self.visible)


def build_model_views(
    document: IfcDocument, hidden: Sequence[Key] | None, paints: Sequence[AppearanceOverride]
) -> list[ModelView]:
    """Return the state of each model of `document` with `paints` applied. `hidden` replaces the hidden items."""
    views = {model: ModelView(model) for model in document.models}

    def group_by_model(items: Iterable[Item | None]) -> list[tuple[ModelView, list[int]]]:
        existing = [item for item in items if item]
        return [(view, [item.position for item in existing if item.model is model]) for model, view in views.items()]

    hidden_items = (
        map(document.find_item, document.get_section(Visibility).hidden)
        if hidden is None
        else map(document.get_item, hidden)
    )
    for view, positions in group_by_model(hidden_items):
        view.hidden = view.mask_subtrees(positions)
    for group in document.get_section(Appearance).painted:
        for view, positions in group_by_model(map(document.find_item, group.items)):
            view.apply_override(positions, group.override, include_descendants=False)
    for paint in paints:
        for view, positions in group_by_model(map(document.get_item, paint.keys)):
            view.apply_override(positions, Override().merge_paint(paint), include_descendants=True)

    only_volumes = not any((view.masks.solids & ~view.hidden).any() for view in views.values())
    for view in views.values():
        view.visible = (view.masks.solids | (view.masks.volumes & (view.overridden | only_volumes))) & ~view.hidden
    return list(views.values())


def compute_visible_extent(document: IfcDocument) -> list[Box]:
    """Return boxes, in metres, around the visible items of `document`: one per cell of a coarse grid.

    Together they follow a building's outline.
    """
    boxes = np.vstack(
        [
            np.empty((0, 6)),
            *(view.get_flat_model().boxes[view.visible] for view in build_model_views(document, None, ())),
        ]
    )
    boxes = boxes[~np.isnan(boxes[:, 0])]
    if not len(boxes):
        return []
    centers = boxes[:, :3] + boxes[:, 3:]
    cells = ((centers - centers.min(axis=0)) / (np.ptp(centers, axis=0) + 1e-6) * 6).astype(int) @ (36, 6, 1)
    order = np.argsort(cells)
    starts = np.unique(cells[order], return_index=True)[1]
    low, high = np.minimum.reduceat(boxes[order, :3], starts), np.maximum.reduceat(boxes[order, 3:], starts)
    return list(map(tuple, np.hstack([low, high]).tolist()))


def render_document(document: IfcDocument, request: CaptureImage, camera: Camera, clipping: Clipping) -> Sliced[Image]:
    """Render `document` at the size and with the overrides of `request`, through `camera` and `clipping`."""
    scene = request.scene
    projection = Projection(camera, clipping, request.width, request.height)
    views = build_model_views(
        document, scene.hidden, appearance_overrides.get_highlights(document) if scene.paints is None else scene.paints
    )
    parts, first_owner = [], 0
    for view in views:
        parts.append(_collect_triangles(view, projection, first_owner))
        first_owner += len(view.visible)
    without_mesh = {
        document.get_key(Item(view.model, position)): reason
        for view in views
        for position, reason in view.get_flat_model().missing.items()
        if view.visible[position]
    }
    triangles = Triangles(*map(np.concatenate, zip(*parts, strict=True)))
    png = yield from run_in_background(_RENDER_THREADS, partial(render_png, projection, triangles))
    return Image(png=png, without_mesh=without_mesh)


def _collect_triangles(view: ModelView, projection: Projection, first_owner: int) -> Triangles:
    flat_model = view.get_flat_model()
    is_in_view, is_cut = projection.classify_boxes(flat_model.boxes)
    is_drawn = is_in_view & view.visible & (view.overrides[:, 3] != 0)
    positions = np.flatnonzero(is_drawn)
    face_indices, _ = _expand_ranges(flat_model.face_ranges[positions])
    vertex_indices, vertex_offsets = _expand_ranges(flat_model.vertex_ranges[positions])
    vertices = projection.to_camera(flat_model.vertices.take(vertex_indices, axis=0)).astype(np.float32)
    face_counts = flat_model.face_ranges[positions, 1]
    faces = flat_model.faces.take(face_indices, axis=0) - vertex_offsets.repeat(face_counts)[:, None]
    # Building Embree's scene costs more per triangle than tracing costs per ray, and most fittings are below a pixel.
    rows = np.flatnonzero(projection.find_sampled_faces(vertices, faces))
    faces, face_indices = faces.take(rows, axis=0), face_indices[rows]
    owners = flat_model.owners[face_indices]
    overrides = view.overrides.take(owners, axis=0)
    # Items with a color override rank highest; among the others any fixed order is sufficient.
    ranks = (np.arange(len(is_in_view)) + first_owner) % (_RANK_COUNT - 1) + _RANK_COUNT * (
        view.overrides[:, 0] != _NO_OVERRIDE
    )
    return Triangles(
        corners=vertices.take(faces, axis=0),
        colors=np.where(overrides == _NO_OVERRIDE, flat_model.colors.take(face_indices, axis=0), overrides).astype(
            np.uint8
        ),
        owners=owners + first_owner,
        is_closed=flat_model.is_closed[owners],
        is_cut=is_cut[owners],
        ranks=ranks.astype(np.int32)[owners],
    )


def _expand_ranges(ranges: Int32s) -> tuple[Int32s, Int32s]:
    """Return the indices in `ranges`, rows of start and count, and each start minus its index in that result."""
    starts, counts = ranges.T
    offsets = starts - (np.cumsum(counts, dtype=np.int32) - counts)
    return np.arange(counts.sum(), dtype=np.int32) + offsets.repeat(counts), offsets


def _get_geometry_masks(model: IfcModel) -> _GeometryMasks:
    cache = model.tree.caches.get(_MaskCache)
    if cache.masks is None:
        masks = _GeometryMasks(*np.zeros((2, len(model.tree.entities)), np.bool_))
        for item in appearance_overrides.iterate_paintable_items(Item(model, 0), include_volumes=True):
            is_volume = item.entity.is_a() in appearance_overrides.SPATIAL_VOLUME_CLASSES
            (masks.volumes if is_volume else masks.solids)[item.position] = True
        cache.masks = masks
    return cache.masks
