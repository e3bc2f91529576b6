"""Indexed triangle meshes of single solids. Runs in the worker only."""

from typing import NamedTuple

import manifold3d
import numpy as np
from numpy.typing import NDArray

from nwd_host.geometry.arrays import Floats, compute_area_vectors
from nwd_host.ifc.geometry.mesh import transform_points
from nwd_host.ifc.geometry.recipe import Color, Outline, Prism


class Triangles(NamedTuple):
    vertices: Floats
    faces: NDArray[np.int32]
    color: Color | None = None

    def transform(self, matrix: Floats, default_color: Color | None = None) -> Triangles:
        """Return a copy transformed by the 4x4 `matrix`, colored `default_color` if it has no color.

        The faces are reversed if `matrix` is a reflection.
        """
        (a, b, c, _), (d, e, f, _), (g, h, i, _), _ = matrix.tolist()
        is_mirrored = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g) < 0
        faces = self.faces[:, ::-1] if is_mirrored else self.faces
        return Triangles(transform_points(self.vertices, matrix), faces, self.color or default_color)

    def compute_area_vectors(self) -> Floats:
        """Return each face's normal, with twice its area as length."""
        return compute_area_vectors(self.vertices.take(self.faces, axis=0))


def extrude_prism(prism: Prism) -> list[Triangles]:
    """Return the closed mesh of `prism`, wound outward; no mesh if its outline has no area."""
    if len(prism.outer) < 3:
        return []
    holes = [_orient_outline(hole, -1) for hole in prism.holes if len(hole) > 2]
    outlines = [_orient_outline(prism.outer, 1), *holes]
    point_count = sum(map(len, outlines))
    vertices = np.zeros((2, point_count, 3))
    vertices[1, :, 2] = 1
    loops = []
    successors: list[int] = []
    for outline in outlines:
        start, stop = len(successors), len(successors) + len(outline)
        vertices[:, start:stop, :2] = outline.view(np.float64).reshape(-1, 2)
        # The triangulator's tolerance grows with the coordinates.
        loops.append((outline - prism.outer[0]).view(np.float64).reshape(-1, 2))
        successors += [*range(start + 1, stop), start]
    cap = np.asarray(manifold3d.triangulate(loops), np.int32).reshape(-1, 3)
    bottom, next_bottom = np.arange(point_count), np.array(successors)
    top, next_top = bottom + point_count, next_bottom + point_count
    sides = np.array((bottom, next_bottom, next_top, bottom, next_top, top), np.int32).T.reshape(-1, 3)
    return [Triangles(vertices.reshape(-1, 3), np.concatenate((cap[:, ::-1], cap + point_count, sides)))]


def _orient_outline(outline: Outline, sign: int) -> Outline:
    """Return `outline` counterclockwise if `sign` is 1, and clockwise if it is -1."""
    offsets = outline - outline[0]
    return outline if np.vdot(offsets[:-1], offsets[1:]).imag * sign >= 0 else outline[::-1].copy()
