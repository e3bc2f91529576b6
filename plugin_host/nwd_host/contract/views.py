"""The camera, the section, saved viewpoints and images."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from nwd_host.common.vectors import compute_cross_product, normalize_vector
from nwd_host.contract.clash import Comment
from nwd_host.contract.keys import Key
from nwd_host.contract.primitive import Box, Edit, Message, Point, Read, View
from nwd_host.contract.saved_items import SavedId, Slot
from nwd_host.contract.visibility import AppearanceOverride

Quaternion = tuple[float, float, float, float]
"""x, y, z, w: Navisworks' A, B, C, D."""
Pixels = Annotated[int, Field(ge=16, le=4096)]


class Camera(Message):
    position: Point
    direction: Point
    up: Point
    projection: Literal["perspective", "orthographic"] = "perspective"
    height: float = Field(45, gt=0)
    """The vertical extent of the view: degrees in perspective, meters in an orthographic view."""
    focal_distance: float | None = Field(None, gt=0)
    """The distance to the orbit pivot, in meters."""

    @model_validator(mode="after")
    def _check_geometry(self) -> Self:
        if not math.isfinite(sum(self.position) + self.height):
            raise ValueError(f"position and height must be finite; received {self.position} and {self.height}")
        if not 1e-12 < math.hypot(*compute_cross_product(self.direction, self.up)) < math.inf:
            raise ValueError(f"direction and up must not be zero or parallel; received {self.direction} and {self.up}")
        if self.projection == "perspective" and self.height >= 180:
            raise ValueError(f"the field of view must be below 180 degrees; received {self.height:g}")
        return self

    def compute_axes(self) -> tuple[Point, Point, Point]:
        """Return the orthonormal right, up and forward vectors."""
        forward = normalize_vector(self.direction)
        right = normalize_vector(compute_cross_product(forward, self.up))
        return right, compute_cross_product(right, forward), forward

    def to_quaternion(self) -> Quaternion:
        """Return the rotation from a camera that looks along -Z with +Y up."""
        (xx, yx, zx), (xy, yy, zy), forward = self.compute_axes()
        xz, yz, zz = (-component for component in forward)
        # Each row is the quaternion times one of its components; the largest component has the least rounding error.
        rows = (
            (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
            (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
            (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
            (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
        )
        x, y, z, w = row = rows[max(range(4), key=lambda index: rows[index][index])]
        length = math.copysign(math.hypot(*row), w)
        return x / length, y / length, z / length, w / length


def compute_direction_and_up(rotation: Quaternion) -> tuple[Point, Point]:
    """Return the view direction and the up vector of `rotation`: the inverse of `Camera.to_quaternion`."""
    x, y, z, w = rotation
    scale = 2 / (x * x + y * y + z * z + w * w or math.nan)
    direction = (-scale * (x * z + y * w), -scale * (y * z - x * w), scale * (x * x + y * y) - 1)
    return direction, (scale * (x * y - z * w), 1 - scale * (x * x + z * z), scale * (y * z + x * w))


class ClipPlane(Message):
    """Keeps the points p with `normal · p >= distance`. The normal is a unit vector."""

    normal: Point
    distance: float


class Clipping(Message):
    """A section: either planes or a box. With neither, nothing is cut."""

    planes: list[ClipPlane] = Field(default_factory=list, max_length=6)
    box: Box | None = None
    rotation: Point = (0, 0, 0)
    """The rotation of the box about its center: degrees about x, then y, then z."""


class Scene(Message):
    """The content of a view. A field that is None keeps its current state on screen."""

    camera: Camera | None = None
    clipping: Clipping | None = None
    hidden: list[Key] | None = None
    """The complete list of hidden items."""
    paints: list[AppearanceOverride] | None = None


class SavedView(Scene):
    """A saved viewpoint. Recalling it replaces all appearance overrides with `paints`."""

    comments: list[Comment] = Field(default_factory=list)


class CurrentView(Message):
    camera: Camera | None
    """None on a host without a window, until a camera is set."""
    clipping: Clipping
    aspect: float
    """Width divided by height."""
    world_up: Point = (0, 0, 1)


class ReadView(Read[CurrentView]):
    pass


class ReadExtent(Read[list[Box]]):
    """Read a few boxes that together enclose all visible items."""


class GridLine(Message):
    name: str
    segments: list[tuple[float, float, float, float]]
    """The start x, start y, end x and end y of each straight segment, in meters and world coordinates."""


class ReadGridLines(Read[list[GridLine]]):
    """Read at least the grid lines in `box`. In Navisworks, a line ends at its outermost intersections there."""

    box: Box


class SetView(View[None]):
    camera: Camera | None = None
    clipping: Clipping | None = None


class ReadViewpoints(Read[list[SavedView | None]]):
    """Read each leading id that the time slice allows. None for a non-viewpoint, such as an animation's cut."""

    ids: list[SavedId]
    overrides: bool = True
    """If false, only the camera and the comments are guaranteed to be read, which is much faster."""


class SaveViewpoint(Edit[SavedId]):
    """Save `view` without changing the screen. A camera or a section that is None defaults to the current one.

    Navisworks records hidden items and colors together, and applies `view.paints` on top of the overrides on screen.
    """

    slot: Slot
    view: SavedView = Field(default_factory=SavedView)
    current_overrides: bool = False
    """Record the hidden items and colors that are on screen, instead of those of `view`."""


class GoToViewpoint(Edit[None]):
    id: SavedId


class Image(Message):
    png: bytes
    source: Literal["render", "window"] = "render"
    without_mesh: dict[Key, str] = Field(default_factory=dict)
    """Visible items that could not be drawn, with the reason."""


class CaptureImage(Read[Image]):
    """Render `scene`, then restore the previous state. `scene.paints` temporarily replace the highlights."""

    scene: Scene
    width: Pixels
    height: Pixels
