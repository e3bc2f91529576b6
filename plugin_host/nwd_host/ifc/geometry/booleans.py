"""Boolean operations on triangle meshes, with manifold3d. Runs in the worker only."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import manifold3d
import numpy as np
from manifold3d import Manifold, OpType

from nwd_host.geometry.arrays import Floats
from nwd_host.geometry.solid import compute_offset_directions
from nwd_host.ifc.geometry.recipe import IDENTITY, HalfSpace, Prism, UnsupportedGeometryError
from nwd_host.ifc.geometry.triangles import Triangles, extrude_prism

_CUTTER_MARGIN_M = 2e-5
"""Cutters grow by this. One that ends on a face, to within rounding, would otherwise leave a zero-thickness sheet."""


def subtract_solids(solid: Triangles, cutters: Sequence[Triangles]) -> list[Triangles]:
    """Return `solid` without `cutters`; no mesh if the difference is empty.

    Raises:
        UnsupportedGeometryError: `solid`, or a cutter that reaches its bounding box, cannot be made a closed manifold.
    """
    low, high = solid.vertices.min(axis=0), solid.vertices.max(axis=0)
    cutters = [
        cutter
        for cutter in cutters
        if (cutter.vertices.min(axis=0) < high).all() and (cutter.vertices.max(axis=0) > low).all()
    ]
    return _combine_solids(solid, [_inflate_solid(cutter) for cutter in cutters], OpType.Subtract)


def intersect_solids(solid: Triangles, other: Triangles) -> list[Triangles]:
    """Return the intersection of `solid` and `other`; no mesh if it is empty."""
    return _combine_solids(solid, [other], OpType.Intersect)


def bound_half_space(half_space: HalfSpace, points: Floats) -> list[Triangles]:
    """Return a solid that equals `half_space` in the neighborhood of `points`."""
    block = _enclose_points(half_space.plane, points, None, min_z=0)
    if half_space.boundary is None or not block:
        return block
    outline, matrix, _ = half_space.boundary
    assert isinstance(outline, Prism)
    return [part for column in _enclose_points(matrix, points, outline) for part in intersect_solids(block[0], column)]


def _enclose_points(frame: Floats, points: Floats, prism: Prism | None, min_z: float = -np.inf) -> list[Triangles]:
    """Return `prism`, or else a box, extended along the Z axis of the rigid `frame` to 1 m beyond `points`."""
    local_points = (points - frame[:3, 3]) @ frame[:3, :3]
    (left, front, bottom), (right, back, top) = local_points.min(axis=0) - 1, local_points.max(axis=0) + 1
    if (bottom := max(bottom, min_z)) >= top:
        return []
    corners = np.array((left, right, right, left)) + 1j * np.array((front, front, back, back))
    stretch = IDENTITY.copy()
    stretch[2, 2:] = top - bottom, bottom
    return [solid.transform(frame @ stretch) for solid in extrude_prism(prism or Prism(corners, []))]


def _combine_solids(solid: Triangles, other_solids: Sequence[Triangles], operator: OpType) -> list[Triangles]:
    if not other_solids:
        return [solid]
    # The library's tolerance grows with the coordinates.
    origin = solid.vertices[0]
    operands = [_convert_to_manifold(operand, origin) for operand in (solid, *other_solids)]
    mesh = Manifold.batch_boolean(operands, operator).remove_degenerates().to_mesh64()
    faces = np.array(mesh.tri_verts, np.int32)
    return [Triangles(mesh.vert_properties[:, :3] + origin, faces, solid.color)] if len(faces) else []


def _convert_to_manifold(solid: Triangles, origin: Floats) -> Manifold:
    def convert(mesh: Triangles) -> Manifold:
        return Manifold(manifold3d.Mesh64(mesh.vertices - origin, np.array(mesh.faces, np.uint64, order="C")))

    try:
        try:
            manifold = convert(solid)
        except manifold3d.ManifoldError:
            manifold = convert(solid := _close_holes(solid))
        return manifold if manifold.volume() >= 0 else convert(solid._replace(faces=solid.faces[:, ::-1]))
    except manifold3d.ManifoldError as error:
        raise UnsupportedGeometryError(str(error)) from None


def _close_holes(solid: Triangles) -> Triangles:
    """Fill each loop of unmatched edges, which is a T-junction or a missing face, with a fan of triangles."""
    edges = Counter(zip(solid.faces.ravel().tolist(), solid.faces[:, (1, 2, 0)].ravel().tolist(), strict=True))
    successors: dict[int, list[int]] = {}
    for start, end in (edges - Counter({(end, start): count for (start, end), count in edges.items()})).elements():
        successors.setdefault(start, []).append(end)
    fans = []
    for start in successors:
        path = [start]
        while successors[path[-1]]:
            if (vertex := successors[path[-1]].pop()) in path:
                fans += [(vertex, end, previous) for previous, end in pairwise(path[path.index(vertex) + 1 :])]
                del path[path.index(vertex) :]
            path.append(vertex)
    patches = solid._replace(faces=np.array(fans, np.int32).reshape(-1, 3))
    # Where faces are wound inconsistently or form a sheet, the fans would lie on top of them.
    max_area_ratio = 0.7 if max(edges.values()) == 1 else 1e-4
    if np.abs(patches.compute_area_vectors()).sum() > max_area_ratio * np.abs(solid.compute_area_vectors()).sum():
        raise UnsupportedGeometryError("a boolean operand is a sheet, or is wound inconsistently")
    return solid._replace(faces=np.concatenate((solid.faces, patches.faces)))


def _inflate_solid(solid: Triangles) -> Triangles:
    """Return `solid` with its faces moved outward by the margin."""
    is_inside_out = ((solid.vertices[solid.faces[:, 0]] - solid.vertices[0]) * solid.compute_area_vectors()).sum() < 0
    offsets = _CUTTER_MARGIN_M * compute_offset_directions(solid.vertices, solid.faces.astype(np.intp))
    return solid._replace(vertices=solid.vertices + (-offsets if is_inside_out else offsets))
