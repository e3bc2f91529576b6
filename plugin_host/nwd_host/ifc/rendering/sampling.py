"""Adaptive sampling: rays are traced on a coarse lattice, which is refined only where the surfaces change."""

import numpy as np
from numpy.typing import NDArray

from nwd_host.ifc.rendering.flat_model import Int32s, Mask
from nwd_host.ifc.rendering.projection import Float32s, Projection
from nwd_host.ifc.rendering.ray_tracer import MAX_FAINT_ALPHA, RayTracer, Triangles

_LATTICE_PIXELS = 4
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)


class SampleTable:
    """The traced samples of an image. Pixels that show the same surfaces can share one sample."""

    def __init__(self, tracer: RayTracer, projection: Projection) -> None:
        self._tracer, self._projection = tracer, projection
        self.surfaces: Int32s = np.empty((tracer.outlined_layers[-1] + 1, 0), np.int32)
        """One row per layer, from back to front."""
        self.depths: Float32s = np.empty(0, np.float32)
        self.signatures = np.empty(0, np.uint64)
        """A hash of each sample's surfaces."""

    def trace_samples(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Int32s:
        """Trace the points at `rows` and `columns` of the supersampled image, and return their sample indices."""
        scale = self._projection.sample_scale
        surfaces, depths = self._tracer.trace_pixels(*((axis.astype("f4") + 0.5) / scale for axis in (columns, rows)))
        signatures = np.zeros(len(rows), np.uint64)
        for layer in surfaces:
            signatures = (signatures + layer.view(np.uint32)) * _HASH_FACTOR
        start = len(self.depths)
        self.surfaces = np.concatenate([self.surfaces, surfaces], axis=1)
        self.depths = np.concatenate([self.depths, depths])
        self.signatures = np.concatenate([self.signatures, signatures])
        return np.arange(start, len(self.depths), dtype=np.int32)

    def sample_pixels(self, triangles: Triangles) -> tuple[Int32s, Float32s]:
        """Return the sample index of each pixel, and the depth of every second pixel in both directions.

        Those of `triangles` that could pass between lattice points are traced at every pixel, or if they are faint at
        every second one.
        """
        projection, step = self._projection, _LATTICE_PIXELS
        height, width = projection.height, projection.width

        def trace_pixels(rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Int32s:
            scale = projection.sample_scale
            return self.trace_samples(np.minimum(rows, height - 1) * scale, np.minimum(columns, width - 1) * scale)

        shape = (-(-height // step) + 1, -(-width // step) + 1)
        indices = trace_pixels(*np.indices(shape).reshape(2, -1) * step).reshape(shape)
        depths = self.depths[indices]
        is_faint = triangles.colors[:, 3] <= MAX_FAINT_ALPHA
        has_faint_detail, has_detail = (
            _find_detailed_cells(projection, triangles.corners[mask & self._tracer.is_drawn], shape)[:-1, :-1]
            for mask in (is_faint, ~is_faint)
        )
        is_detailed = has_detail | has_faint_detail
        while step > 1:
            step //= 2
            signatures = self.signatures.take(indices)
            first = signatures[:-1, :-1]
            is_mixed = is_detailed | (first != signatures[1:, :-1])
            is_mixed |= (first != signatures[:-1, 1:]) | (first != signatures[1:, 1:])
            indices = _double_resolution(indices)[:-1, :-1].copy()
            is_traced = np.zeros(indices.shape, np.bool_)
            is_traced[1::2, 1::2] = is_traced[1::2, :-1:2] = is_traced[:-1:2, 1::2] = is_mixed
            is_traced[1::2, 2::2] |= is_mixed
            is_traced[2::2, 1::2] |= is_mixed
            rows, columns = np.divmod(np.flatnonzero(is_traced), indices.shape[1])
            indices[rows, columns] = traced = trace_pixels(rows * step, columns * step)
            if step > 1:
                depths = _interpolate_midpoints(_interpolate_midpoints(depths).T).T
                depths[rows, columns] = self.depths[traced]
                is_detailed = _double_resolution(has_detail)
        return np.ascontiguousarray(indices[:height, :width]), depths[: (height + 1) // 2, : (width + 1) // 2]


def _double_resolution[T: np.generic](image: NDArray[T]) -> NDArray[T]:
    return image.repeat(2, axis=1).repeat(2, axis=0)


def _interpolate_midpoints(image: Float32s) -> Float32s:
    """Return `image` with the mean of each two consecutive rows between them."""
    result = image.repeat(2, axis=0)[:-1]
    result[1::2] = (image[:-1] + image[1:]) / 2
    return result


def _find_detailed_cells(projection: Projection, corners: Float32s, shape: tuple[int, int]) -> Mask:
    """Return a mask, of `shape`, of the lattice cells with a vertex or the longest edge of a narrow triangle."""
    edges = np.roll(corners, -1, axis=1) - corners
    squared_lengths = np.einsum("ijk,ijk->ij", edges, edges)
    rows, longest = np.arange(len(corners)), squared_lengths.argmax(axis=1)
    normals = np.cross(edges[:, 0], edges[:, 1])
    depths = np.maximum(np.maximum(corners[:, 0, 2], corners[:, 1, 2]), corners[:, 2, 2])
    # Twice the lattice's spacing, as a surface is usually seen at an angle.
    max_width = 2 * _LATTICE_PIXELS * projection.pixel_size * (depths if projection.is_perspective else 1)
    is_narrow = np.einsum("ij,ij->i", normals, normals) < max_width**2 * squared_lengths[rows, longest]
    rows, longest, vertices = rows[is_narrow], longest[is_narrow], corners[~is_narrow].reshape(-1, 3)
    starts, ends = projection.project_segments(
        np.vstack([corners[rows, longest], vertices]), np.vstack([corners[rows, (longest + 1) % 3], vertices])
    )
    counts = (np.abs(ends - starts) / (_LATTICE_PIXELS / 2)).astype(np.intp) + 2
    ordinals = np.arange(counts.sum()) - (np.cumsum(counts) - counts).repeat(counts)
    cells = (starts.repeat(counts) + ((ends - starts) / (counts - 1)).repeat(counts) * ordinals) / _LATTICE_PIXELS
    is_detailed = np.zeros(shape, np.bool_)
    is_detailed[cells.imag.astype(np.intp).clip(0, shape[0] - 1), cells.real.astype(np.intp).clip(0, shape[1] - 1)] = (
        True
    )
    return is_detailed
