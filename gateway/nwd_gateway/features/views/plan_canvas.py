"""Draws the layers of a plan: areas, the host's rendering, grid lines, room names and pins."""

import math
import textwrap
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import PIL.Image
import PIL.ImageChops
import PIL.ImageDraw
import PIL.ImageFilter
import shapely
from numpy.typing import ArrayLike, NDArray

from nwd_gateway.features.views.captions import INK_COLOR, MUTED_COLOR
from nwd_gateway.features.views.pin_layout import Rectangle, place_pins
from nwd_gateway.formats.text_bitmaps import Text, render_texts
from nwd_host.contract.views import Camera, GridLine
from nwd_host.contract.visibility import RgbColor

_SUPERSAMPLING = 2
_GRID_COLOR, _WHITE = (150, 160, 172), (255, 255, 255)
_BACKGROUND_TOLERANCE = 3  # of 255
_GRID_DASHES = (12, 3, 2, 3)  # pixels: a dash, a gap, a dot and a gap
_GRID_MERGE_M = 0.05
_HALO_OPACITIES = [min(8 * coverage, 235) for coverage in range(256)]


class Room(NamedTuple):
    """A room's section in metres, and its number and name where it has them."""

    area: shapely.Geometry
    names: Sequence[str]


class PlanCanvas:
    """An image of `size` through the orthographic `camera`, with text of `font_size` or none if 0. All in pixels."""

    def __init__(self, camera: Camera, size: tuple[int, int], font_size: int) -> None:
        self.pixels_per_meter = size[1] / camera.height
        self._size, self._font_size = size, font_size
        right, up, _ = camera.compute_axes()
        self._origin = np.array(camera.position[:2])
        self._matrix = np.array([right[:2], np.negative(up[:2])]).T * self.pixels_per_meter
        corners = (np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * np.add(size, 10) / 2) @ np.linalg.inv(self._matrix)
        self._world_bounds = np.concatenate([corners.min(axis=0), corners.max(axis=0)]) + np.tile(self._origin, 2)
        # Pillow does not antialias shapes.
        self._bitmap = PIL.Image.new("RGB", (size[0] * _SUPERSAMPLING, size[1] * _SUPERSAMPLING), "white")
        self._draw = PIL.ImageDraw.Draw(self._bitmap)
        self._labels: list[Rectangle] = []

    def to_pixels(self, points: ArrayLike) -> NDArray[np.float64]:
        """Return the image coordinates of the world `points`, whose x and y are in metres."""
        pixels: NDArray[np.float64] = (np.asarray(points)[..., :2] - self._origin) @ self._matrix
        return pixels + np.divide(self._size, 2)

    def draw_areas(self, areas: Sequence[shapely.Geometry], fill: RgbColor | None, stroke: RgbColor | None) -> None:
        """Draw the union of `areas`, in metres, with the colors `fill` and `stroke`."""
        in_view = list(compress(areas, self._test_in_view(areas)))
        union = shapely.transform(shapely.union_all(in_view), lambda points: self.to_pixels(points) * _SUPERSAMPLING)
        width, height = self._bitmap.size
        for polygon in shapely.get_parts(
            shapely.intersection(shapely.make_valid(union), shapely.box(-9, -9, width + 9, height + 9))
        ):
            if polygon.is_empty or not isinstance(polygon, shapely.Polygon):
                continue
            rings = [shapely.get_coordinates(ring) for ring in shapely.get_rings(polygon)]
            if fill:
                left, top, right, bottom = map(math.floor, polygon.bounds)
                mask = PIL.Image.new("1", (right - left + 1, bottom - top + 1))
                for index, ring in enumerate(rings):
                    PIL.ImageDraw.Draw(mask).polygon((ring - (left, top)).ravel().tolist(), int(index == 0))
                self._bitmap.paste(fill, (left, top), mask)
            for ring in rings if stroke else ():
                self._draw.line(ring.ravel().tolist(), stroke, max(2, self._font_size // 7))

    def draw_rendering(self, rendering: PIL.Image.Image, opacity: float) -> None:
        """Multiply the canvas by the host's `rendering` at `opacity` from 0 to 1, without its background."""
        # Navisworks' background is plain or graduated, and the section leaves the first column empty.
        background = rendering.crop((0, 0, 1, rendering.height)).resize(rendering.size, PIL.Image.Resampling.NEAREST)
        difference = PIL.ImageChops.difference(rendering, background).convert("L")
        foreground = difference.point(lambda value: 255 * (value > _BACKGROUND_TOLERANCE))
        if not (bounds := foreground.getbbox()):
            return
        layer = PIL.Image.new("RGB", (bounds[2] - bounds[0], bounds[3] - bounds[1]), "white")
        layer.paste(rendering.crop(bounds), mask=foreground.crop(bounds))
        layer = layer.point(lambda value: round(255 - (255 - value) * opacity))
        # Solid colors replace what is below them, so that they match the legend. Faint ones let it show through.
        solidity = layer.convert("L").point(lambda value: min(255, max(0, 5 * (205 - value))))
        # A capture of the window has its own size, but the same vertical extent.
        scale = self._bitmap.height / rendering.height
        offset = (self._bitmap.width - round(rendering.width * scale)) // 2
        left, top, right, bottom = (round(coordinate * scale) for coordinate in bounds)
        region = self._bitmap.crop((left + offset, top, right + offset, bottom))
        if region.width and region.height:
            region.paste("white", mask=solidity.resize(region.size, PIL.Image.Resampling.NEAREST))
            region = PIL.ImageChops.multiply(region, layer.resize(region.size, PIL.Image.Resampling.NEAREST))
            self._bitmap.paste(region, (left + offset, top))

    def draw_grid(self, lines: Sequence[GridLine], bounds: Rectangle) -> None:
        """Draw `lines` up to the rectangle `bounds` in pixels, each with its name in a bubble at one end."""
        radius, frame = self._font_size, shapely.box(*bounds)
        paths: list[tuple[str, shapely.LineString]] = []
        for line in lines:
            points = self.to_pixels(np.reshape(line.segments, (-1, 2)))
            if (path := _extend_to_frame(points, frame)) and not any(
                name == line.name and path.hausdorff_distance(other) < _GRID_MERGE_M * self.pixels_per_meter
                for name, other in paths
            ):
                paths.append((line.name, path))
        for _, path in paths:
            offsets = np.cumsum([0, *_GRID_DASHES * int(path.length / sum(_GRID_DASHES))])[:-1]
            for dash in shapely.get_coordinates(shapely.line_interpolate_point(path, offsets)).reshape(-1, 4):
                self._draw.line((dash * _SUPERSAMPLING).tolist(), _GRID_COLOR, 2)
        if not radius:
            return
        texts = [Text(name[:6], radius * min(0.95, 2.4 / max(len(name[:6]), 1))) for name, _ in paths]
        for (_, path), mask in zip(paths, self._render_texts(texts), strict=True):
            for end in sorted((path.coords[0], path.coords[-1]), key=sum):
                if self._reserve_label(end, 2 * radius, 2 * radius):
                    self._draw_circle(end, radius, _WHITE, MUTED_COLOR)
                    self._paste_text(mask, end, INK_COLOR)
                    break

    def draw_room_names(self, rooms: Sequence[Room]) -> None:
        """Write in each of `rooms` the longest form of its names that fits there."""
        frame, size = shapely.box(0, 0, *self._size), max(10, 0.75 * self._font_size)
        rooms = list(compress(rooms, self._test_in_view([room.area for room in rooms])))
        areas = [shapely.make_valid(shapely.transform(room.area, self.to_pixels)) & frame for room in rooms]
        # Small rooms come first, because a zone around them has other space for its name.
        entries = [(area, _list_name_forms(room.names)) for area, room in zip(areas, rooms, strict=True)]
        entries = sorted((entry for entry in entries if entry[0].area > 2 * size**2), key=lambda entry: entry[0].area)
        masks = iter(self._render_texts([Text(form, size) for _, forms in entries for form in forms]))
        for area, forms in entries:
            form_masks, allowed = [next(masks) for _ in forms], area.buffer(size / 4)
            centers = (area.centroid.coords[0], shapely.maximum_inscribed_circle(area.buffer(0), 1).coords[0])
            for mask, center in ((mask, center) for mask in form_masks for center in centers):
                width, height = mask.width / _SUPERSAMPLING, mask.height / _SUPERSAMPLING
                is_inside = allowed.covers(shapely.box(*_build_rectangle(center, width, height)))
                if is_inside and self._reserve_label(center, width, height):
                    padded = mask.crop((-6, -6, mask.width + 6, mask.height + 6))
                    halo = padded.filter(PIL.ImageFilter.BoxBlur(4)).point(_HALO_OPACITIES)
                    self._paste_text(halo, center, _WHITE)
                    self._paste_text(mask, center, INK_COLOR)
                    break

    def draw_axis_arrow(self) -> None:
        """Draw the direction of the world's Y axis in the top right corner, if that is not up."""
        direction, length = self._matrix[1] / self.pixels_per_meter, self._font_size
        if length and abs(direction[0]) > 1e-6:
            center, across = np.array([self._size[0] - 2.5 * length, 3.2 * length]), direction[::-1] * (0.5, -0.5)
            corners = center + length * np.array([direction, across - direction, -direction / 2, -across - direction])
            self._draw.polygon((corners * _SUPERSAMPLING).ravel().tolist(), INK_COLOR)
            self._paste_text(self._render_texts([Text("Y", length)])[0], center + 1.8 * length * direction, INK_COLOR)

    def draw_dots(self, points: ArrayLike, color: RgbColor) -> None:
        """Draw a dot of `color` at each of the world `points`, in metres."""
        for center in np.unique(self.to_pixels(np.reshape(points, (-1, 3))).round(), axis=0):
            self._draw_circle(center, max(2.5, self._font_size / 4), color, INK_COLOR)

    def draw_pins(self, labels: Sequence[str], points: ArrayLike, colors: Sequence[RgbColor]) -> None:
        """Draw a pin with each of `labels` and `colors`, with a leader line to its row of the world `points`."""
        anchors = self.to_pixels(np.reshape(points, (-1, 3)))
        rows = np.flatnonzero(((anchors >= 0) & (anchors < self._size)).all(axis=1)).tolist()
        if not rows or not self._font_size:
            return
        # Pins shrink when there are many, to leave the plan visible.
        radius_factor = max(1.0, 0.25 + 0.36 * max(len(labels[row]) for row in rows))
        font_size = float(
            np.clip(math.sqrt(math.prod(self._size) / 100 / len(rows)) / radius_factor, 9, self._font_size)
        )
        radius = font_size * radius_factor
        centers = place_pins(anchors[rows], radius, self._size, self._labels)
        for row, center in zip(rows, centers, strict=False):
            ends = (np.array([anchors[row], center]) * _SUPERSAMPLING).ravel().tolist()
            self._draw.line(ends, colors[row], max(3, round(font_size / 4)))
        for row in rows:
            self._draw_circle(anchors[row], font_size / 4, colors[row], _WHITE)
        masks = self._render_texts([Text(labels[row], font_size, True) for row in rows[: len(centers)]])
        for row, center, mask in zip(rows, centers, masks, strict=False):
            self._draw_circle(center, radius, colors[row], _WHITE)
            self._paste_text(mask, center, _WHITE)

    def to_bitmap(self) -> PIL.Image.Image:
        """Return the antialiased image."""
        return self._bitmap.reduce(_SUPERSAMPLING)

    def _test_in_view(self, areas: Sequence[shapely.Geometry]) -> NDArray[np.bool_]:
        """Return a mask of the `areas`, in metres, whose bounds overlap those of the image."""
        bounds, low, high = shapely.bounds(areas).reshape(-1, 4), self._world_bounds[:2], self._world_bounds[2:]
        return np.asarray(((bounds[:, :2] <= high) & (bounds[:, 2:] >= low)).all(axis=1))

    def _render_texts(self, texts: Sequence[Text]) -> list[PIL.Image.Image]:
        return render_texts([text._replace(size=text.size * _SUPERSAMPLING) for text in texts])

    def _reserve_label(self, center: ArrayLike, width: float, height: float) -> bool:
        """Record a label's rectangle and return True, unless it overlaps a recorded one."""
        left, top, right, bottom = rectangle = _build_rectangle(center, width, height)
        if any(left < other[2] and other[0] < right and top < other[3] and other[1] < bottom for other in self._labels):
            return False
        self._labels.append(rectangle)
        return True

    def _draw_circle(self, center: ArrayLike, radius: float, fill: RgbColor, stroke: RgbColor) -> None:
        self._draw.circle((np.asarray(center) * _SUPERSAMPLING).tolist(), radius * _SUPERSAMPLING, fill, stroke, 2)

    def _paste_text(self, mask: PIL.Image.Image, center: ArrayLike, color: RgbColor) -> None:
        left, top = np.asarray(center) * _SUPERSAMPLING - np.divide(mask.size, 2)
        self._bitmap.paste(color, (round(left), round(top)), mask)


def _build_rectangle(center: ArrayLike, width: float, height: float) -> Rectangle:
    x, y = np.asarray(center).tolist()
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def _list_name_forms(names: Sequence[str]) -> list[str]:
    """Return the texts for a room with `names`, the most complete first."""
    wrapped = [
        "\n".join(line for name in names for line in textwrap.wrap(name, width, break_long_words=False))
        for width in (24, 12)
    ]
    return [form for form in dict.fromkeys([*wrapped, *names[:1]]) if form]


def _extend_to_frame(points: NDArray[np.float64], frame: shapely.Polygon) -> shapely.LineString | None:
    """Return the longest part in `frame` of the polyline `points`, lengthened to leave the building."""
    points = points[np.append(True, np.diff(points, axis=0).any(axis=1))]
    if len(points) < 2 or not frame.intersects(shapely.LineString(points)):
        return None
    for end, neighbor in ((0, 1), (-1, -2)):
        direction = points[end] - points[neighbor]
        points[end] += direction / np.linalg.norm(direction) * frame.length / 16
    parts = [part for part in shapely.get_parts(shapely.LineString(points) & frame) if part.length]
    return max(parts, key=lambda part: part.length, default=None)
