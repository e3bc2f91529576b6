"""Triangle meshes, and FBX, the one 3D format that only a host can write."""

from nwd_host.contract.keys import Key
from nwd_host.contract.primitive import Message, Point, Read, Write


class MeshSlice(Message):
    counts: list[int]
    """The number of triangles for each leading key of the request."""
    resume: int
    """Nonzero if the last item has more triangles: request it again, as the first key, with this value."""
    corners: bytes
    """Nine little-endian doubles per triangle: three corners, in meters and world coordinates."""
    colours: bytes
    """Red, green, blue and opacity per triangle, with permanent overrides."""


class ReadMeshes(Read[MeshSlice]):
    """Read each item's own triangles, even if it is hidden, without those of its descendants."""

    keys: list[Key]
    resume: int = 0


class RunAxis(Message):
    direction: Point
    """In world coordinates, of any length."""
    is_from_ports: bool
    """If false, this is only the direction in which the body is extruded."""


class ReadRunAxes(Read[list[RunAxis | None]]):
    """Read the axis of each duct, pipe or tray, as the source file states it. Optional."""

    keys: list[Key]


class ReadUnmeshed(Read[dict[Key, str]]):
    """List the items at or below `keys` that have a body but no mesh, each with the reason. Optional."""

    keys: list[Key]


class PrefetchMeshes(Read[None]):
    """Start meshing the document's models in the background. Optional."""


class ExportFbx(Write[None]):
    """Export the visible items with the host's native exporter, and leave the document unchanged. Optional."""

    path: str
    hidden: list[Key] | None = None
    """The items to hide during the export, instead of those that are currently hidden."""
