"""The content of the browser window, and clicks in it."""

from nwd_host.common.errors import NwdError
from nwd_host.contract.views import Camera
from nwd_host.contract.window import PickItem, ReadWindowMeshes, ReadWindowState, WindowMeshes, WindowState
from nwd_host.ifc import appearance_overrides
from nwd_host.ifc.appearance_overrides import Appearance, Visibility
from nwd_host.ifc.document import IfcDocument, Item
from nwd_host.ifc.handlers.selection import Selection
from nwd_host.ifc.handlers.views import Viewport
from nwd_host.ifc.host import IfcHost
from nwd_host.server.adapter import handler


class _StateWatcher:
    """Counts changes to the state on screen, which advance none of the document's revisions."""

    inputs: tuple[object, ...] = ()
    camera: Camera | None = None
    version = 0
    camera_version = 0


@handler
def read_window_meshes(host: IfcHost, request: ReadWindowMeshes) -> WindowMeshes:
    """Return the next packet of triangles, from the face index `request.start`."""
    from nwd_host.ifc.rendering.window_content import encode_meshes

    return encode_meshes(host.document, request.start)


@handler
def read_window_state(host: IfcHost, request: ReadWindowState) -> WindowState | None:
    """Return the state on screen, or None if it still has `request.version`."""
    from nwd_host.ifc.rendering.projection import build_clip_planes
    from nwd_host.ifc.rendering.window_content import describe_item, encode_item_states

    document, revisions = host.document, host.clock.current
    watcher, viewport = document.get_view_state(_StateWatcher), document.get_view_state(Viewport)
    selection = document.get_view_state(Selection)
    if viewport.camera is not watcher.camera:
        watcher.camera, watcher.camera_version = viewport.camera, watcher.camera_version + 1
    inputs = (
        *(document.title, revisions.properties, watcher.camera_version, viewport.clipping, tuple(selection)),
        *(document.get_section(Visibility), document.get_section(Appearance)),
        appearance_overrides.get_highlights(document),
    )
    if inputs != watcher.inputs:
        watcher.inputs, watcher.version = inputs, watcher.version + 1
    if (version := f"{revisions.tree}-{watcher.version}") == request.version:
        return None
    selected = [item for item in map(document.find_item, selection) if item]
    states = encode_item_states(document, selected)
    return WindowState(
        version=version,
        title=document.title or "",
        tree=revisions.tree,
        geometry=revisions.geometry,
        camera=viewport.camera,
        camera_version=watcher.camera_version,
        clip_planes=build_clip_planes(viewport.clipping).tolist(),
        flags=states.flags,
        overrides=states.overrides,
        selected_count=len(selected),
        selected=list(map(describe_item, selected[:5])),
        unmeshed_count=states.unmeshed_count,
    )


@handler
def pick_item(host: IfcHost, request: PickItem) -> None:
    """Replace the selection with the item `request.index`, or toggle that item if `request.toggle`."""
    document = host.document
    selection = document.get_view_state(Selection)
    refs = [] if request.index is None else [document.get_ref(_get_item(document, request.index))]
    if request.toggle:
        refs = [ref for ref in selection if ref not in refs] + [ref for ref in refs if ref not in selection]
    selection[:] = refs


def _get_item(document: IfcDocument, index: int) -> Item:
    position = index
    for model in document.models:
        if 0 <= position < len(model.tree.entities):
            return Item(model, position)
        position -= len(model.tree.entities)
    raise NwdError("NOT_FOUND", f"No item has index={index}.")
