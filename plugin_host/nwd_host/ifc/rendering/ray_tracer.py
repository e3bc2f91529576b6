"""Finding the triangles that each ray hits: the first opaque one, and the translucent ones in front of it."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore import EmbreeDevice
from embreex.rtcore_scene import EmbreeScene
from numpy.typing import NDArray

from nwd_host.ifc.rendering.flat_model import Int32s, Mask
from nwd_host.ifc.rendering.projection import Float32s, Projection, Rays
from nwd_host.server.work_queue import raise_if_cancelled

NO_HIT = -1

_MIN_OPAQUE_ALPHA, MAX_FAINT_ALPHA = 250, 50  # of 255
_TINTED_LAYERS, _FAINT_LAYERS = 3, 1
_DEPTH_BIAS = 3e-6  # relative to the depth: about twenty ULPs of single precision
_RAYS_PER_BATCH = 16_384
_MAX_THREADS = 8


class Triangles(NamedTuple):
    """The triangles to render, in camera space."""

    corners: Float32s
    colors: NDArray[np.uint8]
    owners: Int32s
    is_closed: Mask
    is_cut: Mask
    """Whether a clip plane crosses the box of the triangle's owner."""
    ranks: Int32s
    """Of two coplanar triangles, the one with the higher rank is visible. Trades often model the same wall."""


class TracedPixels(NamedTuple):
    surfaces: Int32s
    """One row per layer, from back to front."""
    depths: Float32s
    """The depth of the opaque surface, in metres."""


class _Hits(NamedTuple):
    ray_indices: NDArray[np.intp]
    triangles: Int32s
    depths: Float32s


class RayTracer:
    """A surface id is a triangle's index, plus the triangle count where the section caps that triangle's solid."""

    def __init__(self, projection: Projection, triangles: Triangles) -> None:
        self._projection, self._triangles = projection, triangles
        a, b, c = triangles.corners.transpose(1, 0, 2)
        # The camera's space is left-handed.
        normals = np.cross(c - a, b - a)
        normals /= np.maximum(np.sqrt(np.einsum("ij,ij->i", normals, normals)), 1e-30)[:, None]
        offsets = np.einsum("ij,ij->i", normals, a)
        self._is_back = (offsets if projection.is_perspective else normals[:, 2]) > 0
        self.planes: Float32s = (
            np.column_stack([normals, offsets]) * np.where(self._is_back, -1, 1).astype("f4")[:, None]
        )
        """Each triangle's normal and distance, oriented towards the camera."""
        self._extent = float(np.abs(triangles.corners).max(initial=0))

        opacity = triangles.colors[:, 3]
        # The back faces of a solid are visible only where it is cut open.
        is_drawn = ~(self._is_back & triangles.is_closed & ~triangles.is_cut)
        is_opaque = is_drawn & (opacity >= _MIN_OPAQUE_ALPHA)
        is_in_section = ~projection.find_clipped_triangles(triangles.corners)
        is_translucent = is_drawn & is_in_section & ~is_opaque & (opacity > 0)
        self._opaque = self._build_scene(is_opaque & is_in_section, triangles.ranks)
        # A back face must occlude the coplanar face of the element that it rests on.
        self._capped = self._build_scene(
            is_opaque & triangles.is_cut & triangles.is_closed, self._is_back.astype(np.int32)
        )
        self.is_drawn = (is_opaque & is_in_section) | is_translucent
        # Separate scenes, so that faint surfaces cannot exhaust the layers of the tinted ones behind them.
        opacity_classes = ((opacity > MAX_FAINT_ALPHA, _TINTED_LAYERS), (opacity <= MAX_FAINT_ALPHA, _FAINT_LAYERS))
        scenes = [
            (self._build_scene(is_translucent & is_in_class, triangles.ranks), layer_count)
            for is_in_class, layer_count in opacity_classes
        ]
        self._translucent = [(scene, layer_count) for scene, layer_count in scenes if scene]
        self.outlined_layers = [0, *np.cumsum([layer_count for _, layer_count in self._translucent]).tolist()]
        """The front layer of each opacity class."""

    def trace_pixels(self, x: Float32s, y: Float32s) -> TracedPixels:
        """Trace one ray through each point of `x` and `y`, in pixels from the top left."""
        surfaces = np.full((self.outlined_layers[-1] + 1, len(x)), NO_HIT, np.int32)
        depths = np.empty(len(x), np.float32)

        def trace_slice(start: int) -> None:
            batch = slice(start, start + _RAYS_PER_BATCH)
            depths[batch] = self._trace_batch(
                self._projection.build_rays(x[batch], y[batch]),
                self._projection.get_tile_indices(x[batch], y[batch]),
                surfaces[:, batch],
            )

        # Embree releases the GIL.
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as threads:
            for _ in threads.map(trace_slice, range(0, len(x), _RAYS_PER_BATCH)):
                raise_if_cancelled()
        return TracedPixels(surfaces, depths)

    def _trace_batch(self, rays: Rays, tiles: NDArray[np.intp], surfaces: Int32s) -> Float32s:
        near, far = self._projection.compute_depth_range(rays)
        is_in_section = near < far
        depths = np.full_like(near, np.inf)
        if self._opaque:
            ray_indices = np.flatnonzero(is_in_section & self._opaque.tiles[tiles])
            ray_indices, triangles, depth = self._opaque.find_first_hits(rays, ray_indices, near[ray_indices], far)
            surfaces[0, ray_indices], depths[ray_indices] = triangles, depth
        if self._capped:
            clipped_rays = np.flatnonzero(is_in_section & (near > 0) & self._capped.tiles[tiles])
            inside, triangles = self._find_rays_inside(self._capped, rays, clipped_rays, near)
            surfaces[0, inside], depths[inside] = triangles + len(self.planes), near[inside]
        far = np.minimum(far, depths)
        for (scene, layer_count), front in zip(self._translucent, self.outlined_layers[1:], strict=True):
            ray_indices = np.flatnonzero(is_in_section & scene.tiles[tiles])
            start = near[ray_indices]
            for layer in range(front, front - layer_count, -1):
                ray_indices, surfaces[layer, ray_indices], depth = scene.find_first_hits(rays, ray_indices, start, far)
                start = depth + 20 * _DEPTH_BIAS * self._extent
        return depths

    def _find_rays_inside(
        self, solids: _Scene, rays: Rays, ray_indices: NDArray[np.intp], near: Float32s
    ) -> tuple[NDArray[np.intp], Int32s]:
        """Return the rays that start inside one of `solids`, and the back face through which each leaves it."""
        infinite = np.full_like(near, np.inf)
        ray_indices, triangles, _ = solids.find_first_hits(rays, ray_indices, near[ray_indices], infinite)
        ray_indices, triangles = ray_indices[self._is_back[triangles]], triangles[self._is_back[triangles]]
        # A ray that grazes an outline may also hit a back face first, but it has no solid behind it.
        reversed_rays = Rays(rays.origins, -rays.directions)
        enclosed = solids.find_first_hits(reversed_rays, ray_indices, -near[ray_indices], infinite).ray_indices
        return enclosed, triangles[np.searchsorted(ray_indices, enclosed)]

    def _build_scene(self, mask: Mask, bias_steps: Int32s) -> _Scene | None:
        """Build a scene of the triangles in `mask`, moved along the rays, which changes occlusion but not the image."""
        if not mask.any():
            return None
        corners, biases = self._triangles.corners[mask], (bias_steps[mask] * _DEPTH_BIAS).astype(np.float32)
        if self._projection.is_perspective:
            corners *= 1 - biases[:, None, None]
        else:
            corners[:, :, 2] -= biases[:, None] * self._extent
        return _Scene(corners, np.flatnonzero(mask).astype(np.int32), self._projection.find_covered_tiles(corners))


@cache
def _get_device() -> EmbreeDevice:
    """Return the device of all scenes, so that its thread pool starts only once."""
    return EmbreeDevice()


class _Scene:
    def __init__(self, corners: Float32s, triangle_indices: Int32s, tiles: Mask) -> None:
        self.tiles = tiles
        self._scene = EmbreeScene(_get_device(), robust=False)
        TriangleMesh(self._scene, corners)
        # The first ray builds the scene, which two threads must not do at once.
        self._scene.run(np.zeros((1, 3), np.float32), np.ones((1, 3), np.float32))
        self._triangle_indices = triangle_indices

    def find_first_hits(self, rays: Rays, ray_indices: NDArray[np.intp], near: Float32s, far: Float32s) -> _Hits:
        """Return the first hit between `near` and `far` of those `rays` at `ray_indices` that have one."""
        directions, far = rays.directions.take(ray_indices, axis=0), far[ray_indices]
        origins = rays.origins.take(ray_indices, axis=0) + directions * near[:, None]
        result = self._scene.run(origins, directions, dists=np.maximum(far - near, 0), output=True)
        depths = result["tfar"] + near
        hit_rows = np.flatnonzero((result["primID"] >= 0) & (depths < far))
        return _Hits(ray_indices[hit_rows], self._triangle_indices[result["primID"][hit_rows]], depths[hit_rows])
