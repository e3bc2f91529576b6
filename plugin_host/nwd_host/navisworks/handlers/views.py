"""The current view, and images of it."""

import base64
from contextlib import ExitStack
from typing import Any

from NwdMcp import ViewImages

from nwd_host.common.errors import NwdError
from nwd_host.contract.document import UNDO_PREFIX
from nwd_host.contract.primitive import Box
from nwd_host.contract.views import CaptureImage, CurrentView, Image, ReadExtent, ReadView, SetView
from nwd_host.navisworks import appearance_overrides, temporary_scene
from nwd_host.navisworks.adapter import NavisworksAdapter
from nwd_host.navisworks.appearance_overrides import Highlights
from nwd_host.navisworks.cameras import read_camera, read_clipping
from nwd_host.server.adapter import handler
from nwd_host.server.sliced_work import Sliced


def watch_view(host: NavisworksAdapter, document: Any) -> None:
    """Classify camera moves in `document` as changes that advance no revision."""
    host.changes.classify_event(document.CurrentViewpoint.Changed)


@handler
def read_view(host: NavisworksAdapter, request: ReadView) -> CurrentView:
    """Return the current camera, section, aspect ratio and up vector."""
    view, up = temporary_scene.get_active_view(host), host.document.UpVector
    return CurrentView(
        camera=read_camera(host.document.CurrentViewpoint.CreateCopy(), host.meters_per_unit),
        clipping=read_clipping(view.GetClippingPlanes(), host.meters_per_unit),
        aspect=view.Width / view.Height if view.Width > 0 and view.Height > 0 else 16 / 9,
        world_up=(0, 0, 1) if up.IsZero else (up.X, up.Y, up.Z),
    )


@handler
def read_extent(host: NavisworksAdapter, request: ReadExtent) -> list[Box]:
    """Return the bounding box of each model's visible geometry, in meters."""
    meters_per_unit = host.meters_per_unit
    boxes = (model.RootItem.BoundingBox(True) for model in host.document.Models)
    corners = ((box.Min, box.Max) for box in boxes if not box.IsEmpty)
    return [
        tuple(length * meters_per_unit for corner in pair for length in (corner.X, corner.Y, corner.Z))
        for pair in corners
    ]


@handler
def set_view(host: NavisworksAdapter, request: SetView) -> None:
    """Apply `request.camera` and `request.clipping` to the active view."""
    # If Navisworks records the move for undo, the step must not be mistaken for the user's.
    with host.open_transaction(f"{UNDO_PREFIX}Set the view"):
        temporary_scene.move_view(host, request.camera, request.clipping)


@handler
def capture_image(host: NavisworksAdapter, request: CaptureImage) -> Sliced[Image]:
    """Render `request.scene` at `request.width` by `request.height` pixels, and restore the view."""
    scene, view = request.scene, temporary_scene.get_active_view(host)
    highlights = host.state.get(Highlights)
    overrides = yield from highlights.prepare(host, scene.paints or ())
    hide = yield from appearance_overrides.plan_hiding(host, scene.hidden)

    def set_up(cleanup: ExitStack) -> None:
        temporary_scene.restore_view_on_exit(host, cleanup)
        temporary_scene.move_view(host, scene.camera, scene.clipping, request.width / request.height)
        hide(cleanup)
        if scene.paints is not None:
            # The selection color would cover the overrides.
            temporary_scene.clear_selection(host, cleanup)
            cleanup.callback(highlights.show, host, highlights.get_overrides(host))
            highlights.show(host, overrides)

    with temporary_scene.apply_temporarily(host, set_up):
        if png := ViewImages.Render(view, request.width, request.height):
            return Image(png=base64.b64decode(png))
        if png := ViewImages.CaptureWindow(view, host.main_window):
            return Image(png=base64.b64decode(png), source="window")
    raise NwdError(
        "HOST_ERROR",
        "Navisworks rendered a blank image, and a capture of its window is blank too.",
        "If nothing is in view, pass item_ids or a preset. If the window is hidden or minimised, call nwd_show_window.",
    )
