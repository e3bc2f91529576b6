"""Renders scenes, draws markers on the images, and reduces their file size."""

import io
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from nwd_gateway.features.views.cameras import project_to_pixels
from nwd_gateway.features.views.clash_scenes import build_clash_scene
from nwd_gateway.features.visibility.hidden_items import HiddenFlags, is_any_hidden
from nwd_gateway.model.index.column import mask_to_positions
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.index.resolvers import ClashSides
from nwd_gateway.model.items.key_slices import read_keys
from nwd_host.contract.keys import Key
from nwd_host.contract.primitive import Point
from nwd_host.contract.views import CaptureImage, Image, Scene
from nwd_host.contract.visibility import ReadHidden, RgbColor

if TYPE_CHECKING:
    import PIL.Image

_MAX_MARKERS = 50


class PlanPin(NamedTuple):
    """A short label, such as an issue number, at a point in metres."""

    label: str
    point: Point
    color: RgbColor | None = None


class ClashImage(NamedTuple):
    """The rendered image of a clash."""

    png: bytes
    scene: Scene
    """Its camera and section, for a BCF viewpoint."""


def render_clash_image(model: Model, sides: ClashSides, width: int = 640, height: int = 480) -> ClashImage:
    """Render both `sides`, even if hidden, at `width` × `height` pixels. The user's view does not change."""
    scene = build_clash_scene(model, sides, width / height)
    scene = scene.model_copy(
        update={"hidden": compute_hidden_keys(model, [key for key in (*sides.a, *sides.b) if key])}
    )
    return ClashImage(render_scene(model, scene, width, height, sides.points).png, scene)


def compute_hidden_keys(model: Model, keys: Sequence[Key]) -> list[Key] | None:
    """Return the keys to hide so that the items `keys` become visible, or None if they already are."""
    hidden = read_keys(model, ReadHidden())
    if not is_any_hidden(hidden, keys):
        return None
    flags = HiddenFlags(model, hidden)
    return flags.tree.get_keys(mask_to_positions(flags.plan_show(flags.tree.get_positions(keys))))


def render_scene(model: Model, scene: Scene, width: int, height: int, marker_points: Sequence[Point] = ()) -> Image:
    """Render `scene` at `width` × `height` pixels, with a ring marker at each of `marker_points`, in metres."""
    image = model.call(CaptureImage(scene=scene, width=width, height=height))
    if not (marker_points and scene.camera) or image.source == "window":
        return image
    import PIL.Image
    import PIL.ImageDraw

    bitmap = decode_png(image.png)
    radius = max(bitmap.height // 28, 6)
    # Supersample by 4 for an antialiased outline.
    ring = PIL.Image.new("RGBA", (8 * radius, 8 * radius))
    draw = PIL.ImageDraw.Draw(ring)
    draw.circle((4 * radius, 4 * radius), 4 * radius - 1, outline="black", width=radius)
    draw.circle((4 * radius, 4 * radius), 3.78 * radius, outline="#FFE600", width=round(0.6 * radius))
    marker = ring.reduce(4)
    marker_centers: list[tuple[float, float]] = []
    for point in marker_points[:_MAX_MARKERS]:
        if center := project_to_pixels(scene.camera, point, *bitmap.size):
            x, y = center
            # Overlapping rings would hide what they mark.
            is_separate = all(math.dist(center, other) > 2 * radius for other in marker_centers)
            if is_separate and 0 <= x < bitmap.width and 0 <= y < bitmap.height:
                marker_centers.append(center)
                bitmap.paste(marker, (round(x) - radius, round(y) - radius), marker)
    return image.model_copy(update={"png": encode_png(bitmap)})


def encode_png(bitmap: PIL.Image.Image) -> bytes:
    """Return `bitmap` as a PNG file, compressed quickly."""
    bitmap.save(buffer := io.BytesIO(), "PNG", compress_level=2)
    return buffer.getvalue()


def decode_png(png: bytes) -> PIL.Image.Image:
    """Return the RGB bitmap of `png`."""
    import PIL.Image

    return PIL.Image.open(io.BytesIO(png)).convert("RGB")


def shrink_png(png: bytes, max_bytes: int) -> bytes:
    """Return `png` in at most `max_bytes`: quantized to 256 colors, and downscaled only if that is not enough."""
    import PIL.Image

    if len(png) <= max_bytes:
        return png
    bitmap = decode_png(png)
    scale = 1.0
    while True:
        size = (max(round(bitmap.width * scale), 1), max(round(bitmap.height * scale), 1))
        resized = bitmap.resize(size, PIL.Image.Resampling.LANCZOS)
        resized.quantize(256, PIL.Image.Quantize.MAXCOVERAGE).save(buffer := io.BytesIO(), "PNG")
        if buffer.tell() <= max_bytes:
            return buffer.getvalue()
        scale *= min(0.9, (max_bytes / buffer.tell()) ** 0.5)


def get_png_size(png: bytes) -> tuple[int, int]:
    """Return the width and the height of `png` in pixels."""
    import PIL.Image

    return PIL.Image.open(io.BytesIO(png)).size
