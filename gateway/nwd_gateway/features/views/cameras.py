"""Camera geometry: preset directions, fitting to boxes, and projection to pixels."""

import itertools
import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nwd_host.contract.primitive import Box, Point
from nwd_host.contract.views import Camera

Preset = Literal["plan", "front", "back", "left", "right", "isometric"]

_Z_UP = (0.0, 0.0, 1.0)
_DIRECTIONS: dict[Preset, Point] = {
    "plan": (0, 0, -1),
    "front": (0, 1, 0),
    "back": (0, -1, 0),
    "left": (1, 0, 0),
    "right": (-1, 0, 0),
    "isometric": (-1, 1, -1),
}
_MARGIN = 1.08
_MIN_EXTENT_M = 0.01
_CORNER_INDEXES = list(itertools.product((0, 3), (1, 4), (2, 5)))


def to_point(vector: ArrayLike) -> Point:
    """Return `vector` as a tuple of floats, without negative zeros."""
    x, y, z = (np.asarray(vector, float) + 0.0).tolist()
    return x, y, z


def build_box(low: ArrayLike, high: ArrayLike) -> Box:
    """Return the box with the corners `low` and `high`."""
    return (*to_point(low), *to_point(high))


def _convert_up_axis(vector: Point, world_up: Point) -> Point:
    """Convert a Z-up `vector` for a model whose `world_up` is Y, as some exporters write."""
    x, y, z = vector
    return (x, z, -y) if abs(world_up[1]) > abs(world_up[2]) else vector


def create_preset_camera(preset: Preset, world_up: Point = _Z_UP) -> Camera:
    """Return an orthographic camera in the direction `preset` for `world_up`. `fit_camera` positions it."""
    direction = _convert_up_axis(_DIRECTIONS[preset], world_up)
    return Camera(
        position=(0, 0, 0), direction=direction, up=choose_up_vector(direction, world_up), projection="orthographic"
    )


def create_default_camera(world_up: Point = _Z_UP) -> Camera:
    """Return a perspective camera from the upper front right for `world_up`. `fit_camera` positions it."""
    return Camera(position=(0, 0, 0), direction=_convert_up_axis((-0.7, 1, -0.6), world_up), up=world_up, height=35)


def choose_up_vector(direction: Point, world_up: Point) -> Point:
    """Return `world_up`, or north if `direction` is vertical."""
    is_vertical = np.linalg.norm(np.cross(direction, world_up)) < 1e-6 * np.linalg.norm(direction)
    return _convert_up_axis((0, 1, 0), world_up) if is_vertical else world_up


def fit_camera(camera: Camera, boxes: ArrayLike, aspect: float, clear_of: ArrayLike = ()) -> Camera:
    """Return `camera`, with its direction unchanged, positioned so that `boxes` fill an image of ratio `aspect`.

    An orthographic camera is also placed outside the boxes `clear_of`, so that none is behind it.
    """
    axes = np.array(camera.compute_axes())
    corners = _compute_corners(boxes) @ axes.T
    low, high = corners.min(axis=0), corners.max(axis=0)
    eye = (low + high) / 2
    if camera.projection == "orthographic":
        height = max(*(high - low)[:2] / (aspect, 1), _MIN_EXTENT_M) * _MARGIN
        eye[2] = (_compute_corners(clear_of) @ axes[2]).min(initial=low[2]) - height / 2
    else:
        height = camera.height
        slopes = math.tan(math.radians(height) / 2) / _MARGIN * np.array([aspect, 1])
        # Each frustum plane touches the outermost corner; the eye is where opposite planes intersect.
        half_extents = corners[:, 2:] * slopes
        upper, lower = (corners[:, :2] - half_extents).max(axis=0), (corners[:, :2] + half_extents).min(axis=0)
        eye = np.append((upper + lower) / 2, min(*(lower - upper) / (2 * slopes), low[2] - _MIN_EXTENT_M))
    return Camera(
        position=to_point(eye @ axes),
        direction=to_point(axes[2]),
        up=to_point(axes[1]),
        projection=camera.projection,
        height=height,
        focal_distance=(low[2] + high[2]) / 2 - eye[2],
    )


def project_to_pixels(camera: Camera, point: Point, width: int, height: int) -> tuple[float, float] | None:
    """Return the pixel coordinates of `point` from the top left of a `width` × `height` image.

    Return None if it is behind `camera`.
    """
    right, up, depth = np.array(camera.compute_axes()) @ (np.array(point) - camera.position)
    if depth <= 0:
        return None
    is_perspective = camera.projection == "perspective"
    scale = height / (2 * depth * math.tan(math.radians(camera.height) / 2) if is_perspective else camera.height)
    return width / 2 + right * scale, height / 2 - up * scale


def _compute_corners(boxes: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(boxes, float).reshape(-1, 6)[:, _CORNER_INDEXES].reshape(-1, 3)
