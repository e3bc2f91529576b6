"""A camera and a section in camera space: x right, y up, z forward, with the eye at the origin.

Embree uses single precision. Transforming to camera space first preserves the accuracy of a model far from the origin.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nwd_host.contract.views import Camera, Clipping
from nwd_host.geometry.arrays import Floats
from nwd_host.ifc.rendering.flat_model import Int32s, Mask

Float32s = NDArray[np.float32]
Pixels = NDArray[np.complex64]
"""Image coordinates: x in the real part and y in the imaginary part."""

_TILE_PIXELS = 8  # pixels
_MAX_ANTIALIASED_PIXELS = 4_200_000  # pixels


class Rays(NamedTuple):
    """Each direction has z = 1, so that distances along a ray are depths."""

    origins: Float32s
    directions: Float32s


class BoxClassification(NamedTuple):
    is_in_view: Mask
    """The box may be in the image."""
    is_cut: Mask
    """The box is in view, and a clip plane crosses it."""


class Projection:
    """The mapping between the pixels of an image of `width` by `height` and rays in camera space."""

    def __init__(self, camera: Camera, clipping: Clipping, width: int, height: int) -> None:
        self.width, self.height = width, height
        self.sample_scale = 2 if width * height <= _MAX_ANTIALIASED_PIXELS else 1
        """The number of samples along each side of a pixel."""
        self.axes = np.array(camera.compute_axes())
        self.is_perspective = camera.projection == "perspective"
        self._eye = np.array(camera.position)
        view_height = 2 * math.tan(math.radians(camera.height) / 2) if self.is_perspective else camera.height
        self.pixel_size = view_height / height
        """A pixel's size in metres; in perspective, at a depth of one."""
        world_planes = build_clip_planes(clipping)
        self.clip_planes = np.column_stack(
            [world_planes[:, :3] @ self.axes.T, world_planes[:, 3] - world_planes[:, :3] @ self._eye]
        )
        """One row of normal and distance per plane, in camera space."""

    def to_camera(self, points: Floats) -> Floats:
        """Return the world `points` in camera space, in metres."""
        return np.asarray((points - self._eye) @ self.axes.T)

    def classify_boxes(self, boxes: Floats) -> BoxClassification:
        """Test the world `boxes`, in metres, against the view frustum and the clip planes."""
        frustum = self._build_frustum()
        planes = np.vstack([frustum, self.clip_planes])
        distances = self.to_camera((boxes[:, :3] + boxes[:, 3:]) / 2) @ planes[:, :3].T - planes[:, 3]
        extent = (boxes[:, 3:] - boxes[:, :3]) / 2 @ np.abs(planes[:, :3] @ self.axes).T
        is_in_view = np.asarray((distances + extent >= 0).all(axis=1))
        return BoxClassification(is_in_view, is_in_view & (distances < extent)[:, len(frustum) :].any(axis=1))

    def project_segments(self, starts: Float32s, ends: Float32s) -> tuple[Pixels, Pixels]:
        """Return both ends of the part of each segment that is in view and in the section. Others are omitted."""
        planes = np.vstack([self._build_frustum(), self.clip_planes]).astype(np.float32)
        first, last = np.zeros(len(starts), np.float32), np.ones(len(starts), np.float32)
        for start, end in zip(*(planes[:, :3] @ points.T - planes[:, 3:] for points in (starts, ends)), strict=True):
            rows = np.flatnonzero((start < 0) | (end < 0))
            start, end = start[rows], end[rows]
            crossing = np.divide(start, start - end, out=np.full_like(start, 2), where=(start < 0) != (end < 0))
            first[rows] = np.maximum(first[rows], np.where(start < 0, crossing, 0))
            last[rows] = np.minimum(last[rows], np.where(end < 0, crossing, 1))
        is_visible = first <= last

        def to_pixels(fractions: Float32s) -> Pixels:
            x, y, z = (starts + fractions[:, None] * (ends - starts)).compress(is_visible, axis=0).T
            size = self.pixel_size * np.maximum(z, 1e-9) if self.is_perspective else self.pixel_size
            columns, rows = self.width / 2 + x / size, self.height / 2 - y / size
            return np.asarray(columns.clip(0, self.width) + 1j * rows.clip(0, self.height), np.complex64)

        return to_pixels(first), to_pixels(last)

    def find_clipped_triangles(self, corners: Float32s) -> Mask:
        """Return a mask of the triangles `corners`, in camera space, that are wholly outside one clip plane."""
        planes = self.clip_planes.astype(np.float32)
        is_outside = np.ones((len(planes), len(corners)), np.bool_)
        for points in corners.transpose(1, 2, 0):
            is_outside &= planes[:, :3] @ points < planes[:, 3:]
        return np.asarray(is_outside.any(axis=0))

    def _build_frustum(self) -> list[tuple[float, float, float, float]]:
        half_width, half_height = self.pixel_size * self.width / 2, self.pixel_size * self.height / 2
        sides = [(1, 0, half_width), (-1, 0, half_width), (0, 1, half_height), (0, -1, half_height), (0, 0, 1)]
        return [
            (x, y, extent, 0) if self.is_perspective or not (x or y) else (x, y, 0, -extent) for x, y, extent in sides
        ]

    def find_sampled_faces(self, vertices: Float32s, faces: Int32s) -> Mask:
        """Return a mask of the `faces` whose bounds contain a sample of the image. `vertices` are in camera space."""
        x, y, z = vertices.T
        size = self.pixel_size * np.maximum(z, 1e-9) if self.is_perspective else self.pixel_size
        first, second, third = np.ascontiguousarray(faces.T)
        is_sampled = np.ones(len(faces), np.bool_)
        for offsets, count in ((x / size, self.width), (-y / size, self.height)):
            # The index of the next sample. A face whose corners agree on it lies between two samples, or outside.
            indices = np.ceil((offsets + count / 2) * self.sample_scale - 0.5).clip(0, count * self.sample_scale)
            indices = indices.astype(np.int16)
            shared = indices.take(first)
            is_sampled &= (shared != indices.take(second)) | (shared != indices.take(third))
        if self.is_perspective and (is_behind := z <= 1e-9).any():
            is_sampled |= is_behind[first] | is_behind[second] | is_behind[third]
        return is_sampled

    def build_rays(self, x: Float32s, y: Float32s) -> Rays:
        """Return the rays through the image coordinates `x` and `y`, in pixels from the top left."""
        lateral, constant = np.zeros((len(x), 3), np.float32), np.zeros((len(x), 3), np.float32)
        lateral[:, 0] = (x - self.width / 2) * self.pixel_size
        lateral[:, 1] = (self.height / 2 - y) * self.pixel_size
        rays = Rays(constant, lateral) if self.is_perspective else Rays(lateral, constant)
        rays.directions[:, 2] = 1
        return rays

    def get_tile_indices(self, x: Float32s, y: Float32s) -> NDArray[np.intp]:
        """Return the index of the tile that contains each point of `x` and `y`, in pixels."""
        return y.astype(np.intp) // _TILE_PIXELS * (self.width // _TILE_PIXELS + 2) + x.astype(np.intp) // _TILE_PIXELS

    def find_covered_tiles(self, corners: Float32s) -> Mask:
        """Return a mask of the tiles that the boxes of the triangles `corners` touch. Others need no rays."""
        shape = (self.height // _TILE_PIXELS + 2, self.width // _TILE_PIXELS + 2)
        x, y, z = np.ascontiguousarray(corners.transpose(2, 1, 0))
        size = self.pixel_size * np.maximum(z, 1e-9) if self.is_perspective else self.pixel_size
        spans = []
        for pixels, count in ((self.height / 2 - y / size, shape[0]), (self.width / 2 + x / size, shape[1])):
            low, high = (pixels.min(axis=0) - 1) / _TILE_PIXELS, (pixels.max(axis=0) + 1) / _TILE_PIXELS + 1
            if self.is_perspective:
                crosses_eye_plane = z.min(axis=0) <= 1e-9
                low[crosses_eye_plane], high[crosses_eye_plane] = 0, count
            spans.append([end.clip(0, count - 1).astype(np.intp) for end in (low, high)])
        # Each box adds one at two opposite corners and subtracts one at the others; cumulative sums then fill it.
        counts = sum(
            (-1) ** (row_side + column_side) * np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1])
            for row_side, rows in enumerate(spans[0])
            for column_side, columns in enumerate(spans[1])
        )
        return np.asarray(np.reshape(counts, shape).cumsum(axis=0).cumsum(axis=1).ravel() > 0)

    def compute_depth_range(self, rays: Rays) -> tuple[Float32s, Float32s]:
        """Return the near and far depth, in metres, between which each of `rays` is inside the section."""
        near = np.zeros(len(rays.origins), np.float32)
        far = np.full_like(near, np.inf)
        for plane in self.clip_planes.astype(np.float32):
            rate = rays.directions @ plane[:3]
            rate[rate == 0] = 1e-20
            crossing = (plane[3] - rays.origins @ plane[:3]) / rate
            np.maximum(near, crossing, out=near, where=rate > 0)
            np.minimum(far, crossing, out=far, where=rate < 0)
        return near, far


def build_clip_planes(clipping: Clipping) -> Floats:
    """Return a row of normal and distance, in metres, for each plane of `clipping` or face of its box."""
    if clipping.box is None:
        return np.array([(*plane.normal, plane.distance) for plane in clipping.planes], float).reshape(-1, 4)
    axes = np.eye(3)
    for axis, degrees in enumerate(clipping.rotation):
        cos, sin, rotation = math.cos(math.radians(degrees)), math.sin(math.radians(degrees)), np.eye(3)
        rotation[np.ix_(*[[(axis + 1) % 3, (axis + 2) % 3]] * 2)] = [[cos, sin], [-sin, cos]]
        axes = axes @ rotation
    low, high = np.array(clipping.box).reshape(2, 3)
    normals = np.vstack([axes, -axes])
    return np.column_stack([normals, normals @ (low + high) / 2 - np.tile(high - low, 2) / 2])
