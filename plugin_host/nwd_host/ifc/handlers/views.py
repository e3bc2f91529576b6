"""The viewport's camera and section, images, and the viewpoints of the project file."""

from collections.abc import Callable

from nwd_host.common.errors import NwdError
from nwd_host.contract.clash import Comment
from nwd_host.contract.primitive import Box, Message
from nwd_host.contract.saved_items import SavedId
from nwd_host.contract.views import (
    Camera,
    CaptureImage,
    Clipping,
    CurrentView,
    GoToViewpoint,
    GridLine,
    Image,
    ReadExtent,
    ReadGridLines,
    ReadView,
    ReadViewpoints,
    SavedView,
    SaveViewpoint,
    SetView,
)
from nwd_host.ifc import appearance_overrides
from nwd_host.ifc.appearance_overrides import Appearance, OverrideGroup, Visibility
from nwd_host.ifc.document import IfcDocument, ItemRef
from nwd_host.ifc.host import IfcHost
from nwd_host.ifc.saved_tree import SavedTree
from nwd_host.server.adapter import handler
from nwd_host.server.sliced_work import Sliced


class Viewport:
    """The current camera and section, which are neither saved nor undone."""

    camera: Camera | None = None
    clipping = Clipping()


class StoredView(Message):
    camera: Camera | None
    clipping: Clipping
    hidden: tuple[ItemRef, ...] | None
    painted: tuple[OverrideGroup, ...] | None
    comments: list[Comment]


class Viewpoints(SavedTree[StoredView]):
    section_name = "viewpoints"
    kind = "viewpoint"


@handler
def read_view(host: IfcHost, request: ReadView) -> CurrentView:
    """Return the current camera and section."""
    viewport = host.document.get_view_state(Viewport)
    return CurrentView(camera=viewport.camera, clipping=viewport.clipping, aspect=16 / 9)


@handler
def set_view(host: IfcHost, request: SetView) -> None:
    """Set `request.camera` and `request.clipping`, where they are given."""
    viewport = host.document.get_view_state(Viewport)
    viewport.camera, viewport.clipping = request.camera or viewport.camera, request.clipping or viewport.clipping


@handler
def read_extent(host: IfcHost, request: ReadExtent) -> list[Box]:
    """Return boxes, in metres, that together enclose the visible items."""
    from nwd_host.ifc.rendering.scene import compute_visible_extent

    return compute_visible_extent(host.document)


@handler
def read_grid_lines(host: IfcHost, request: ReadGridLines) -> list[GridLine]:
    """Return the distinct axes of the models' grids."""
    from nwd_host.ifc.clash.grids import list_grid_lines

    return list_grid_lines(host.document.models)


@handler
def capture_image(host: IfcHost, request: CaptureImage) -> Sliced[Image]:
    """Render `request.scene` as a PNG image of `request.width` by `request.height` pixels."""
    from nwd_host.ifc.rendering.scene import render_document

    viewport = host.document.get_view_state(Viewport)
    if not host.document.models:
        raise NwdError("NO_DOCUMENT", "The document has no model to draw.", "Add one with nwd_import_model.")
    if (camera := request.scene.camera or viewport.camera) is None:
        raise NwdError("INVALID_ARGUMENT", "There is no camera yet.", "Set one with nwd_set_view.")
    return (yield from render_document(host.document, request, camera, request.scene.clipping or viewport.clipping))


@handler
def read_viewpoints(host: IfcHost, request: ReadViewpoints) -> list[SavedView | None]:
    """Return the first 200 viewpoints of `request.ids`, with their overrides if `request.overrides`."""
    viewpoints = host.document.get_section(Viewpoints)
    return [
        _describe_viewpoint(host.document, viewpoints.get_content(viewpoint_id), request.overrides)
        for viewpoint_id in request.ids[:200]
    ]


def _describe_viewpoint(document: IfcDocument, stored: StoredView, include_overrides: bool) -> SavedView:
    hidden, paints = None, None
    if include_overrides and stored.hidden is not None:
        hidden = document.refs_to_keys(stored.hidden)
    if include_overrides and stored.painted is not None:
        paints = [group.override.to_paint(document.refs_to_keys(group.items)) for group in stored.painted]
    return SavedView(
        camera=stored.camera, clipping=stored.clipping, hidden=hidden, paints=paints, comments=stored.comments
    )


@handler
def save_viewpoint(host: IfcHost, request: SaveViewpoint) -> Callable[[], SavedId]:
    """Return an edit that stores `request.view` at `request.slot`, completed from the current view."""
    document, view = host.document, request.view
    viewport = document.get_view_state(Viewport)
    hidden = None if view.hidden is None else tuple(document.keys_to_refs(view.hidden))
    painted = (
        None
        if view.paints is None
        else appearance_overrides.group_overrides(appearance_overrides.apply_paints(document, {}, view.paints))
    )

    def apply() -> SavedId:
        stored = StoredView.model_construct(
            camera=view.camera or viewport.camera,
            clipping=view.clipping or viewport.clipping,
            hidden=document.get_section(Visibility).hidden if request.current_overrides else hidden,
            painted=_get_displayed_overrides(document) if request.current_overrides else painted,
            comments=view.comments,
        )
        document.put_section(document.get_section(Viewpoints).with_item(request.slot, stored))
        return request.slot.id

    return apply


def _get_displayed_overrides(document: IfcDocument) -> tuple[OverrideGroup, ...]:
    painted = document.get_section(Appearance).painted
    if paints := appearance_overrides.get_highlights(document):
        return appearance_overrides.group_overrides(
            appearance_overrides.apply_paints(document, appearance_overrides.index_overrides(painted), paints)
        )
    return painted


@handler
def go_to_viewpoint(host: IfcHost, request: GoToViewpoint) -> Callable[[], None]:
    """Return an edit that applies the camera, section and overrides of the viewpoint `request.id`."""
    document = host.document
    stored = document.get_section(Viewpoints).get_content(request.id)

    def apply() -> None:
        if stored.hidden not in (None, document.get_section(Visibility).hidden):
            document.put_section(Visibility.model_construct(hidden=stored.hidden))
        if stored.painted not in (None, document.get_section(Appearance).painted):
            document.put_section(Appearance.model_construct(painted=stored.painted))
        set_view(host, SetView(camera=stored.camera, clipping=stored.clipping))

    return apply
