"""Shading traced surfaces: lighting, outlines, ambient occlusion and antialiasing."""

import io

import numpy as np
import PIL.Image
import PIL.ImageChops
from numpy.typing import NDArray

from nwd_host.ifc.rendering.flat_model import Int32s, Mask
from nwd_host.ifc.rendering.projection import Float32s, Projection
from nwd_host.ifc.rendering.ray_tracer import NO_HIT, RayTracer, Triangles
from nwd_host.ifc.rendering.sampling import SampleTable

_KEY_LIGHT = np.array([-0.42, 0.55, -0.72], np.float32)  # from over the viewer's left shoulder
_CREASE_COSINE = np.cos(np.radians(32))


def render_png(projection: Projection, triangles: Triangles) -> bytes:
    """Return a PNG image of `triangles` as seen through `projection`."""
    shader = _Shader(projection, triangles)
    shader.render_image().save(png := io.BytesIO(), "PNG", compress_level=2)
    return png.getvalue()


class _Shader:
    def __init__(self, projection: Projection, triangles: Triangles) -> None:
        self._projection = projection
        self._tracer = RayTracer(projection, triangles)
        self._table, self._triangles = SampleTable(self._tracer, projection), triangles
        normals, base_colors = self._tracer.planes[:, :3], triangles.colors.astype(np.float32) / 255
        sky_light = normals @ projection.axes[:, 2].astype(np.float32)
        # Exporters favour dark greys, which shading would turn to black. Hues stay as they are.
        base_colors[:, :3] *= np.maximum(base_colors[:, :3].max(axis=1, keepdims=True), 0.02) ** -0.3
        lit_colors = base_colors.copy()
        lit_colors[:, :3] *= (0.60 + 0.33 * np.maximum(normals @ _KEY_LIGHT, 0) + 0.09 * sky_light)[:, None]
        # Tables by surface id. The last row is for NO_HIT: white as the background, transparent as a layer.
        cap_colors = base_colors * np.array([0.5, 0.5, 0.5, 1], np.float32)
        self._colors = np.vstack([lit_colors.clip(max=1), cap_colors, np.array([[1, 1, 1, 0]], np.float32)])
        self._channels = np.ascontiguousarray(self._colors.T)
        self._owners = np.concatenate([triangles.owners, -2 - triangles.owners, [NO_HIT]])

    def render_image(self) -> PIL.Image.Image:
        width, table = self._projection.width, self._table
        index_image, depths = table.sample_pixels(self._triangles)
        indices = index_image.ravel()
        signatures = table.signatures.take(indices)
        is_on_edge = np.zeros(len(indices), np.bool_)
        for stride in (1, width):
            pixels = np.flatnonzero(signatures[:-stride] != signatures[stride:])
            for layer in self._tracer.outlined_layers:
                current, neighbors = (table.surfaces[layer].take(indices[pixel]) for pixel in (pixels, pixels + stride))
                edges = pixels[self._find_edges(current, neighbors, pixels, 1)]
                is_on_edge[edges] = is_on_edge[edges + stride] = True
        edges = np.flatnonzero(is_on_edge)
        colors = np.vstack([self._blend_layers(table.surfaces), self._resample_edges(index_image, signatures, edges)])
        is_background = (table.surfaces[0] == NO_HIT).take(index_image)
        indices[edges] = np.arange(len(colors) - len(edges), len(colors))
        image = PIL.Image.fromarray((colors * 255 + 0.5).astype(np.uint8, order="C").take(index_image, axis=0))
        occlusion = _compute_occlusion(depths, self._projection).resize(image.size, PIL.Image.Resampling.BILINEAR)
        occlusion.paste(255, mask=PIL.Image.fromarray(is_background))
        return PIL.ImageChops.multiply(image, occlusion.convert("RGB"))

    def _resample_edges(self, index_image: Int32s, signatures: NDArray[np.uint64], edges: NDArray[np.intp]) -> Float32s:
        """Return the colors of the pixels `edges`, supersampled and with outlines drawn."""
        width, height, scale = self._projection.width, self._projection.height, self._projection.sample_scale
        rows, columns = np.divmod(edges, width)
        row_offset, column_offset = np.divmod(np.arange(scale * scale), scale)
        # A sample between pixels that show the same surfaces needs no ray.
        right, below = columns < width - 1, (rows < height - 1) * width
        differs = [signatures[edges] != signatures[edges + offset] for offset in (0, right, below, right + below)]
        differs[3] |= differs[1] | differs[2]
        is_traced = np.column_stack(differs[: scale * scale]).ravel()
        rows, columns = (rows[:, None] * scale + row_offset).ravel(), (columns[:, None] * scale + column_offset).ravel()
        samples = rows * width * scale + columns
        upscaled = index_image.repeat(scale, axis=1).repeat(scale, axis=0).ravel()
        upscaled[samples[is_traced]] = self._table.trace_samples(rows[is_traced], columns[is_traced])
        indices = upscaled[samples]
        surfaces = self._table.surfaces.take(indices, axis=1)

        lines = {layer: np.zeros(len(samples), np.float32) for layer in self._tracer.outlined_layers}
        outlined_surfaces = surfaces.copy()
        for stride, inside in ((1, columns < width * scale - 1), (width * scale, rows < height * scale - 1)):
            neighbor_indices = upscaled[samples + stride * inside]
            for layer, strength in lines.items():
                current, neighbors = surfaces[layer], self._table.surfaces[layer].take(neighbor_indices)
                edge_rows = self._find_edges(current, neighbors, samples, scale)
                opacity = np.maximum(self._colors[current[edge_rows], 3], self._colors[neighbors[edge_rows], 3])
                strength[edge_rows] = 0.22 + 0.4 * opacity
                if layer == 0:
                    # A silhouette has its element's hue, or a thin pipe would be gray.
                    edge_rows = edge_rows[current[edge_rows] == NO_HIT]
                    outlined_surfaces[0, edge_rows] = neighbors[edge_rows]
                    strength[edge_rows] /= 2
        blended = self._blend_layers(outlined_surfaces, lines)
        return np.asarray(sum(blended[offset :: scale**2] for offset in range(scale**2)) / scale**2, np.float32)

    def _find_edges(
        self, current: Int32s, neighbors: Int32s, samples: NDArray[np.intp], scale: int
    ) -> NDArray[np.intp]:
        """Return the indices of the `samples` whose surface `current` is outlined against its one of `neighbors`."""
        differing = np.flatnonzero(current != neighbors)
        current, neighbors, samples = current[differing], neighbors[differing], samples[differing]
        owners = self._owners[current]
        is_edge: Mask = owners != self._owners[neighbors]
        same_owner = np.flatnonzero(~is_edge & (owners >= 0))
        first, second = self._tracer.planes[current[same_owner]], self._tracer.planes[neighbors[same_owner]]
        rows, columns = np.divmod(samples[same_owner], self._projection.width * scale)
        origins, directions = self._projection.build_rays(
            (columns.astype("f4") + 0.5) / scale, (rows.astype("f4") + 0.5) / scale
        )
        depths = (first[:, 3] - _dot_rows(first, origins)) / np.minimum(_dot_rows(first, directions), -1e-9)
        depth_gap = np.abs(_dot_rows(second, origins + directions * depths[:, None]) - second[:, 3])
        pixel_size = self._projection.pixel_size * (depths if self._projection.is_perspective else 1)
        is_edge[same_owner] = (_dot_rows(first, second[:, :3]) < _CREASE_COSINE) | (depth_gap > 1.5 * pixel_size)
        return differing[is_edge]

    def _blend_layers(self, surfaces: Int32s, lines: dict[int, Float32s] | None = None) -> Float32s:
        # One row per channel, which numpy processes several times faster than rows of three values.
        pixels: Float32s = self._channels[:3].take(surfaces[0], axis=1)
        for layer, row in enumerate(surfaces):
            if layer and row.max(initial=NO_HIT) != NO_HIT:
                source = self._channels.take(row, axis=1)
                pixels += (source[:3] - pixels) * source[3]
            if lines and layer in lines:
                pixels *= 1 - lines[layer]
        return pixels.T


def _dot_rows(planes: Float32s, vectors: Float32s) -> Float32s:
    products: Float32s = np.einsum("ij,ij->i", planes[:, :3], vectors)
    return products


def _compute_occlusion(coarse: Float32s, projection: Projection) -> PIL.Image.Image:
    """Return a brightness factor that darkens each pixel behind the midpoint of its opposite neighbors.

    `coarse` has the depths at half the resolution, and the result has a quarter of it.
    """
    size = projection.pixel_size * (coarse if projection.is_perspective else np.float32(1))
    radii = [max(round(projection.height * fraction), 1) for fraction in (0.003, 0.008)]
    pad, (height, width) = radii[-1], coarse.shape
    padded = np.pad(coarse, pad, mode="edge")
    concavity = np.zeros_like(coarse)
    with np.errstate(invalid="ignore"):
        for radius in radii:
            for row_offset, column_offset in ((0, radius), (radius, 0), (radius, radius), (radius, -radius)):
                first, second = (
                    padded[pad + sign * row_offset :, pad + sign * column_offset :][:height, :width] for sign in (1, -1)
                )
                concavity += np.fmin(np.fmax((coarse - (first + second) / 2) / (size * 2 * radius), 0), 1)
    concavity[np.isinf(coarse)] = 0
    return PIL.Image.fromarray((255 * (1 - concavity * np.float32(0.04))).astype(np.uint8)).reduce(2)
