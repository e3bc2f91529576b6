"""The plan of a level. The host renders the services from above; all else is drawn here, alike for both hosts."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
import shapely

from nwd_gateway.features.views import captions
from nwd_gateway.features.views.cameras import to_point
from nwd_gateway.features.views.grid_lines import read_grid_lines
from nwd_gateway.features.views.images import PlanPin, decode_png, encode_png
from nwd_gateway.features.views.level_content import CUT_HEIGHT_M, find_level, read_level_content
from nwd_gateway.features.views.plan_canvas import PlanCanvas, Room
from nwd_gateway.features.views.plan_outlines import Outline, find_dominant_angle, read_outlines
from nwd_gateway.features.visibility.colors import CATEGORICAL_COLORS, build_ghost_paint
from nwd_gateway.features.visibility.hidden_items import HiddenFlags
from nwd_gateway.features.visibility.legends import LegendKey
from nwd_gateway.model.index.boxes import Boxes
from nwd_gateway.model.index.column import Mask, Positions
from nwd_gateway.model.index.files import find_model_index
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.index.triangles import Floats
from nwd_gateway.model.index.values import to_text
from nwd_host.contract.keys import Key
from nwd_host.contract.primitive import Point
from nwd_host.contract.views import Camera, CaptureImage, Clipping, ClipPlane, GridLine, Image, Scene
from nwd_host.contract.visibility import AppearanceOverride, RgbColor

_PIN_COLOR, _CLASH_POINT_COLOR = (190, 24, 45), (255, 230, 0)
_FLOOR_COLOR, _FLOOR_EDGE_COLOR = (246, 245, 241), (190, 190, 186)
_WALL_COLOR, _WALL_EDGE_COLOR = (150, 156, 164), (58, 64, 72)
_MIN_WALL_CHROMA, _MIN_FLOOR_CHROMA = 90, 150  # of 255
"""A more saturated color was probably set to mark the element, so the plan keeps it."""
_PINNED_OPACITY = 0.8
_MIN_SUBJECT_VIEW_M, _SUBJECT_MARGIN_M = 12.0, 2.0
_OUTLIER_DISTANCE_M, _SITE_GAP_M = 30.0, 0.5


@dataclass(frozen=True, kw_only=True)
class PlanOptions:
    """What a plan shows besides the building."""

    pins: Sequence[PlanPin] = ()
    points: Sequence[Point] = ()
    """Clash points, in metres."""
    highlights: Sequence[AppearanceOverride] = ()
    other_items: str = "keep"
    """`keep`, `ghost` or `hide`. Walls, floors and rooms are always drawn."""
    hidden: list[Key] | None = None
    """The complete list of hidden items, or None for the current one."""
    subject_boxes: Boxes | None = None
    """What to frame, in metres; None for the building."""
    detail: str = ""
    legend: Sequence[LegendKey] = ()
    is_height_fitted: bool = False
    """Whether the image is made lower if the building does not need its height."""
    has_element_colors: bool = False
    """Whether walls and floors are filled with their own colors, because `legend` explains them."""


class PlanImage(NamedTuple):
    """A plan, its section, and the camera that spans the whole image including the caption."""

    image: Image
    scene: Scene


class LevelPlan:
    """The level `name` of `model`, whose outlines are read once for any number of images."""

    def __init__(self, model: Model, name: str) -> None:
        self._model, self._index = model, model.get_index()
        self.level = find_level(model, name)
        self._content = content = read_level_content(model, self.level.elevation)
        self._walls = read_outlines(model, content.walls, self.level.elevation + CUT_HEIGHT_M)
        self._floors = read_outlines(model, content.floors, None)
        angle = find_dominant_angle(self._walls)
        self._axes = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
        """The image's right and up directions in the world."""

    def render_image(self, size: tuple[int, int], options: PlanOptions) -> PlanImage:
        """Return the plan with `options` at `size`, a width and a height in pixels."""
        font_size = captions.get_font_size(size)
        band = captions.render_caption(size, self.level.name, options.detail, options.legend)
        size = (size[0], size[1] - band.height)
        margin = max(2.0, 0.02 * min(size), font_size * (4 if self._grid_lines else 1.5))
        low, high = self._compute_bounds(options)
        if options.is_height_fitted:
            width, depth = high - low
            # The extra space is for the pins at the building's edge.
            size = (size[0], min(size[1], math.ceil(depth / width * size[0] + 2 * margin + 4 * font_size)))
        camera = self._create_camera(low, high, size, margin)
        canvas = PlanCanvas(camera, size, font_size)

        tree, is_hidden = self._index.tree, HiddenFlags(self._model, options.hidden).compute_invisible_mask()
        highlighted = tree.get_positions([key for paint in options.highlights for key in paint.keys])
        is_highlighted = tree.to_mask(tree.expand_subtrees(highlighted))
        self._draw_building(canvas, is_hidden, is_highlighted, options)
        scene = Scene(
            camera=camera,
            clipping=self._build_clipping(camera, size),
            hidden=options.hidden,
            paints=self._build_paints(options),
        )
        image = Image(png=b"")
        # Navisworks treats a blank image as a failure.
        if self._has_rendered_items(is_hidden, highlighted, options):
            image = self._model.call(CaptureImage(scene=scene, width=size[0], height=size[1]))
            canvas.draw_rendering(decode_png(image.png), _PINNED_OPACITY if options.pins and not options.points else 1)

        half_size = (
            np.minimum((high - low) / 2 * canvas.pixels_per_meter + margin, np.divide(size, 2)) - 1.3 * font_size
        )
        canvas.draw_grid(self._grid_lines, (*np.divide(size, 2) - half_size, *np.divide(size, 2) + half_size))
        canvas.draw_dots(options.points, _CLASH_POINT_COLOR)
        if font_size:
            canvas.draw_room_names(self._rooms)
            canvas.draw_axis_arrow()
            captions.draw_scale_bar(band, font_size, canvas.pixels_per_meter)
        pins = options.pins
        canvas.draw_pins(
            [pin.label for pin in pins], [pin.point for pin in pins], [pin.color or _PIN_COLOR for pin in pins]
        )
        png = encode_png(captions.append_caption(canvas.to_bitmap(), band))
        planes = scene.clipping.planes[:2] if scene.clipping else []
        band_height = band.height / canvas.pixels_per_meter
        position = to_point(np.subtract(camera.position, np.multiply(camera.up, band_height / 2)))
        camera = camera.model_copy(update={"position": position, "height": camera.height + band_height})
        return PlanImage(
            Image(png=png, source=image.source, without_mesh=image.without_mesh),
            Scene(
                camera=camera, clipping=Clipping(planes=planes), hidden=options.hidden, paints=list(options.highlights)
            ),
        )

    def render_key_plan(self, size: tuple[int, int], pins: Sequence[PlanPin], detail: str) -> bytes:
        """Return a PNG of at most `size` pixels with `pins`, the caption `detail` and a color for each model."""
        tree, models = self._index.tree, self._model.list_models()
        keys_by_model: defaultdict[int, list[Key]] = defaultdict(list)
        for key in tree.get_keys(self._content.services):
            keys_by_model[find_model_index(models, key)].append(key)
        # The color depends on the model alone, so that it is the same on every level.
        colors = {index: CATEGORICAL_COLORS[(index - 1) % len(CATEGORICAL_COLORS)] for index in sorted(keys_by_model)}
        options = PlanOptions(
            pins=pins,
            highlights=[AppearanceOverride(keys=keys_by_model[index], colour=color) for index, color in colors.items()],
            other_items="ghost",
            detail=detail,
            legend=[LegendKey(PurePath(models[index].name).stem, color) for index, color in colors.items()],
            is_height_fitted=True,
        )
        return self.render_image(size, options).image.png

    @cached_property
    def _grid_lines(self) -> list[GridLine]:
        return read_grid_lines(self._model)

    @cached_property
    def _rooms(self) -> list[Room]:
        outlines = read_outlines(self._model, self._content.rooms, self.level.elevation + CUT_HEIGHT_M)
        if not outlines:
            return []
        elements = np.array([outline.element for outline in outlines], np.int32)
        columns = self._index.read_columns(["name", "IFC::LongName"], elements, must_exist=False)
        return [
            Room(outline.area, list(dict.fromkeys(to_text(name) for name in names if name)))
            for outline, *names in zip(outlines, *(column.to_list() for column in columns), strict=True)
        ]

    @cached_property
    def _building_points(self) -> Floats:
        """Points in the image's axes that enclose the building, without its site and stray elements far from it."""
        content = self._content
        areas = [wall.area for wall in self._walls] + [room.area for room in self._rooms]
        if not self._rooms:
            walls = shapely.union_all(areas)
            areas += [
                floor.area for floor in self._floors if not areas or shapely.dwithin(floor.area, walls, _SITE_GAP_M)
            ]
        elements = np.concatenate([content.services, content.members]) if self._walls else content.rendered
        boxes, outline_points = self._index.boxes.read_boxes(elements), shapely.get_coordinates(areas)
        is_turned = self._axes[0, 1] != 0
        # The world box of a turned element is much larger than the element.
        element_points = (boxes[:, :2] + boxes[:, 3:5]) / 2 if is_turned else _list_box_corners(boxes)
        points: Floats = np.vstack([outline_points, element_points]) @ self._axes.T
        if not len(points):
            return np.zeros((1, 2))
        low, high = (
            np.quantile(points, 0.05, axis=0, method="higher"),
            np.quantile(points, 0.95, axis=0, method="lower"),
        )
        max_distance = max(_OUTLIER_DISTANCE_M, 2 * (high - low).max())
        return points[((points > low - max_distance) & (points < high + max_distance)).all(axis=1)]

    @cached_property
    def _is_on_site(self) -> Mask:
        """For each node, whether it is a rendered element outside the building, such as a tree."""
        rendered, points = self._content.rendered, self._building_points
        corners = (_list_box_corners(self._index.boxes.read_boxes(rendered)) @ self._axes.T).reshape(-1, 4, 2)
        gaps = np.maximum(corners.min(axis=1) - points.max(axis=0), points.min(axis=0) - corners.max(axis=1))
        return self._index.tree.to_mask(rendered[(gaps > _SITE_GAP_M).any(axis=1)])

    def _compute_bounds(self, options: PlanOptions) -> tuple[Floats, Floats]:
        """Return the lowest and highest coordinates to show along the image's axes, in metres."""
        if options.subject_boxes is None:
            pins = np.reshape([pin.point for pin in options.pins], (-1, 3))[:, :2] @ self._axes.T
            points = np.vstack([self._building_points, pins])
            padding = np.maximum(1 - np.ptp(points, axis=0), 0) / 2
        else:
            points = _list_box_corners(options.subject_boxes) @ self._axes.T
            padding = np.maximum((_MIN_SUBJECT_VIEW_M - np.ptp(points, axis=0)) / 2, _SUBJECT_MARGIN_M)
        return points.min(axis=0) - padding, points.max(axis=0) + padding

    def _create_camera(self, low: Floats, high: Floats, size: tuple[int, int], margin: float) -> Camera:
        meters_per_pixel = ((high - low) / np.subtract(size, 2 * margin)).max()
        return Camera(
            position=to_point([*(low + high) / 2 @ self._axes, self._content.high + 1]),
            direction=(0, 0, -1),
            up=to_point([*self._axes[1], 0]),
            projection="orthographic",
            height=meters_per_pixel * size[1],
            focal_distance=self._content.high + 1 - self.level.elevation,
        )

    def _build_clipping(self, camera: Camera, size: tuple[int, int]) -> Clipping:
        """Return the level's two planes, and one that leaves the background in the first column of the image."""
        right = camera.compute_axes()[0]
        left = np.dot(right, camera.position) - camera.height / size[1] * (size[0] / 2 - 2)
        return Clipping(
            planes=[
                ClipPlane(normal=(0, 0, -1), distance=-self._content.high),
                ClipPlane(normal=(0, 0, 1), distance=self._content.low),
                ClipPlane(normal=right, distance=left),
            ]
        )

    def _build_paints(self, options: PlanOptions) -> list[AppearanceOverride]:
        """Omit elements by transparency, because hiding them would mark a Navisworks document as modified."""
        ghost, tree = build_ghost_paint(self._model), self._index.tree
        highlights = [
            paint.model_copy(update={"transparency": paint.transparency or 0}) for paint in options.highlights
        ]
        if options.other_items == "hide":
            return [AppearanceOverride(keys=ghost.keys, transparency=1), *highlights]
        omitted, rendered = self._content.omitted, self._content.rendered
        if options.subject_boxes is None:
            omitted = np.concatenate([omitted, rendered[self._is_on_site[rendered]]])
            rendered = rendered[~self._is_on_site[rendered]]
        # An override applies to descendants too, such as the furniture in a space.
        nested = rendered[tree.to_mask(tree.expand_subtrees(omitted))[rendered]]
        is_ghosted = options.other_items == "ghost"
        paints = [
            *([ghost] if is_ghosted else []),
            AppearanceOverride(keys=tree.get_keys(omitted), transparency=1),
            AppearanceOverride(keys=tree.get_keys(nested), transparency=ghost.transparency if is_ghosted else 0),
        ]
        return [paint for paint in (*paints, *highlights) if paint.keys]

    def _has_rendered_items(self, is_hidden: Mask, highlighted: Positions, options: PlanOptions) -> bool:
        boxes = self._index.boxes.read_boxes(highlighted)
        if ((boxes[:, 5] > self._content.low) & (boxes[:, 2] < self._content.high)).any():
            return True
        return options.other_items != "hide" and not is_hidden[self._content.rendered].all()

    def _draw_building(self, canvas: PlanCanvas, is_hidden: Mask, is_highlighted: Mask, options: PlanOptions) -> None:
        def draw_outlines(outlines: Sequence[Outline], fill: RgbColor, stroke: RgbColor, min_chroma: int) -> None:
            areas_by_color: defaultdict[RgbColor, list[shapely.Geometry]] = defaultdict(list)
            for position, _, area, color in outlines:
                if not is_hidden[position]:
                    has_own_color = options.has_element_colors or max(color) - min(color) > min_chroma
                    color = color if has_own_color and options.other_items == "keep" else fill
                    areas_by_color[_FLOOR_COLOR if is_highlighted[position] else color].append(area)
            for color, areas in areas_by_color.items():
                canvas.draw_areas(areas, color, stroke)

        building = shapely.multipoints(self._building_points @ self._axes).convex_hull
        floors = [
            floor for floor in self._floors if options.subject_boxes is not None or building.intersects(floor.area)
        ]
        draw_outlines(floors, _FLOOR_COLOR, _FLOOR_EDGE_COLOR, _MIN_FLOOR_CHROMA)
        draw_outlines(self._walls, _WALL_COLOR, _WALL_EDGE_COLOR, _MIN_WALL_CHROMA)


def _list_box_corners(boxes: Boxes) -> Floats:
    return boxes[:, [0, 1, 0, 4, 3, 1, 3, 4]].reshape(-1, 2)
