"""The content of the browser window of a host that has no window of its own. All these primitives are optional.

An item index counts the nodes of the tree in order, over all models.
"""

from nwd_host.contract.primitive import Message, Read, View
from nwd_host.contract.views import Camera


class WindowMeshes(Message):
    packet: bytes
    """See `nwd_host.geometry.mesh_packets`. Empty if there are no triangles."""
    face_count: int
    total_face_count: int


class ReadWindowMeshes(Read[WindowMeshes]):
    """Read the next triangles of the document from the index `start`, in their own colors, hidden or not."""

    start: int = 0


class SelectedItem(Message):
    name: str
    type: str
    guid: str
    model: str


class WindowState(Message):
    version: str
    """Changes whenever any other field does."""
    title: str
    tree: str
    geometry: int
    """These two are the document's revisions."""
    camera: Camera | None
    camera_version: int
    """Advances whenever a camera is set, even an equal one."""
    clip_planes: list[tuple[float, float, float, float]]
    """Each keeps the points p with `normal · p >= distance`."""
    flags: bytes
    """A byte per item index: 1 if it is drawn, plus 2 if it is selected, plus 4 if it encloses a volume."""
    overrides: bytes
    """Red, green, blue and opacity per item index, as little-endian 16-bit integers; -1 for no override."""
    selected_count: int
    selected: list[SelectedItem]
    """The first few."""
    unmeshed_count: int
    """The number of visible items that have a body but no mesh."""


class ReadWindowState(Read[WindowState | None]):
    """Read everything but the triangles. Returns None if `version` is still current."""

    version: str = ""


class PickItem(View[None]):
    """Select only the item at `index`, or nothing. With `toggle`, add it to the selection or remove it."""

    index: int | None
    toggle: bool = False
