"""A mesh as a manifold3d solid, eroded so that bodies that only touch do not intersect."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from manifold3d import Manifold, ManifoldError, Mesh64, OpType

from nwd_host.geometry.arrays import CONTACT_M, Floats, Indices, compute_lengths, cross, dot
from nwd_host.geometry.box_tree import compute_axis_gaps, compute_triangle_boxes
from nwd_host.geometry.repair import find_boundary_edges, is_watertight, orient_welded_layers, repair_mesh

EROSION_M = CONTACT_M / 2
_SHEET_HALF_THICKNESS_M = 0.6 * EROSION_M
_SLIVER_HEIGHT_M = 2e-5
"""The normal of a thinner triangle is mostly rounding error."""
_DAMPING = 1e-3
_CONVEX_VOLUME_SHARE = 1 - 1e-4
_MAX_VERTICES_FOR_CONVEXITY = 600
_MIN_SPLIT_TRIANGLES = 2000
_PRODUCT_ROWS, _PRODUCT_COLUMNS = np.array([0, 0, 0, 1, 1, 2]), np.array([0, 1, 2, 1, 2, 2])
_SYMMETRIC_MATRIX = np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])


class _Placement(NamedTuple):
    """How a solid derives from `source`, which caches the results that all its transformed copies share."""

    source: Solid
    motion: Floats

    def map_to_source(self, points: Floats) -> Floats:
        mapped: Floats = (points - self.motion[:, 3]) @ np.linalg.inv(self.motion[:, :3]).T
        return mapped


@dataclass
class Solid:
    """`manifold` has these `vertices` and `faces`; its face ids are rows of `faces` and its run has `mesh_id`."""

    manifold: Manifold
    mesh_id: int
    vertices: Floats
    faces: Indices
    is_closed: bool
    """The source mesh bounded a volume without added caps."""
    has_volume: bool
    shell_count: int
    sheets: Floats
    """Source triangles (n, 3, 3) that enclose nothing. `manifold` holds them as thin plates."""
    ambiguous_vertices: Floats
    """Vertices (n, 3) of inside-out layers that could not be repaired, and that `manifold` may lack."""
    _unions: dict[tuple[int, ...], Manifold] = field(default_factory=dict, init=False)
    """By indices of `shells`."""
    _convex_vertices: dict[int, Floats | None] = field(default_factory=dict, init=False)
    """By index of `shells`; None for a shell that is not convex."""
    _placement: _Placement | None = field(default=None, init=False)

    def transform(self, motion: Floats) -> Solid:
        """Return this solid moved by the rigid 3 by 4 matrix `motion`."""
        rotation, translation = motion[:, :3].T, motion[:, 3]
        vertices, sheets = self.vertices @ rotation + translation, self.sheets @ rotation + translation
        if len(sheets) and np.linalg.det(rotation) < 0:
            sheets = sheets[:, ::-1]
        moved = replace(self, manifold=self.manifold.transform(motion), vertices=vertices, sheets=sheets)
        if len(self.ambiguous_vertices):
            moved.ambiguous_vertices = self.ambiguous_vertices @ rotation + translation
        moved._placement = _Placement(self, motion)
        return moved

    @cached_property
    def shells(self) -> list[Manifold]:
        """The connected parts, each with its cavities."""
        return list(self.manifold.decompose())

    def select_pieces(self, other: Manifold) -> list[Manifold]:
        """Return manifolds that together hold all of this solid that can intersect `other`.

        A boolean operation takes time for every triangle of its operands, however far from the other operand it is.
        """
        if self.shell_count == 1 or len(self.faces) < _MIN_SPLIT_TRIANGLES or self._shell_boxes is None:
            return [self.manifold]
        gaps = compute_axis_gaps(self._shell_boxes, np.array(other.bounding_box()))
        return [self.shells[index] for index in np.flatnonzero(gaps <= 0).tolist()]

    def unite_shells(self, points: Floats) -> Manifold | None:
        """Return the union of the shells that contain one of `points` (n, 3), or None if fewer than two do."""
        if placement := self._placement:
            union = placement.source.unite_shells(placement.map_to_source(points))
            return None if union is None else union.transform(placement.motion)
        indices = tuple(index for index, shell in enumerate(self.shells) if any(shell.winding_number(points)))
        if len(indices) > 1 and indices not in self._unions:
            self._unions[indices] = Manifold.batch_boolean([self.shells[index] for index in indices], OpType.Add)
        return self._unions.get(indices)

    def find_convex_shell(self, point: Floats) -> Floats | None:
        """Return the vertices of a convex shell that contains `point`, or None if there is none."""
        if placement := self._placement:
            vertices = placement.source.find_convex_shell(placement.map_to_source(point))
            return None if vertices is None else vertices @ placement.motion[:, :3].T + placement.motion[:, 3]
        if self._shell_boxes is None:
            return None
        for index in np.flatnonzero(compute_axis_gaps(self._shell_boxes, np.concatenate([point, point])) < 0).tolist():
            shell = self.shells[index]
            if index not in self._convex_vertices:
                self._convex_vertices[index] = np.array(shell.to_mesh64().vert_properties) if is_convex(shell) else None
            if self._convex_vertices[index] is not None and shell.winding_number(point[None])[0] > 0:
                return self._convex_vertices[index]
        return None

    @cached_property
    def _shell_boxes(self) -> Floats | None:
        """None if a negative shell is not inside one other shell, so that the shells are not independent."""
        if any(shell.volume() <= 0 for shell in self.shells):
            return None
        return np.array([shell.bounding_box() for shell in self.shells]).reshape(-1, 6)

    @cached_property
    def triangle_boxes(self) -> Floats:
        return compute_triangle_boxes(self.vertices.take(self.faces, axis=0))


def build_solid(vertices: Floats, faces: Indices) -> Solid:
    """Build the solid that the triangles `faces` bound, repairing them if they are no valid solid as given."""
    return _build_unrepaired(vertices, faces) or _build_repaired(vertices, faces)


def restore_volume(eroded: Manifold) -> float:
    """Return the volume in cubic meters that `eroded` had before erosion."""
    return float(eroded.volume() + EROSION_M * eroded.surface_area())


def is_convex(manifold: Manifold) -> bool:
    """Return whether `manifold` is small enough to check and fills its convex hull."""
    if manifold.num_vert() > _MAX_VERTICES_FOR_CONVEXITY or manifold.genus():
        return False
    return bool(manifold.volume() >= _CONVEX_VOLUME_SHARE * manifold.hull().volume())


def _build_unrepaired(vertices: Floats, faces: Indices) -> Solid | None:
    if not is_watertight(faces):
        return None
    layers = orient_welded_layers(vertices, faces)
    faces = layers.faces
    eroded = vertices - EROSION_M * compute_offset_directions(vertices, faces)
    try:
        manifold, mesh_id = _create_manifold(eroded, faces)
    except ManifoldError:
        return None
    shells = manifold.decompose()
    # The constructor cancels opposite triangles, and would so remove a double-sided part.
    if manifold.num_tri() < len(faces) or any(shell.volume() <= 0 for shell in shells):
        return None
    return Solid(
        manifold,
        mesh_id,
        eroded,
        faces,
        is_closed=True,
        has_volume=True,
        shell_count=len(shells),
        sheets=np.empty((0, 3, 3)),
        ambiguous_vertices=vertices[layers.ambiguous_faces.ravel()],
    )


def _build_repaired(vertices: Floats, faces: Indices) -> Solid:
    mesh = repair_mesh(vertices, faces)
    # Caps are not eroded: those of a tube's inner and outer surface must still cancel each other.
    vertices = mesh.vertices - EROSION_M * compute_offset_directions(mesh.vertices, mesh.faces)
    faces = np.concatenate([mesh.faces, mesh.caps])
    if len(mesh.sheets):
        plate_vertices, plate_faces = _thicken_sheets(mesh.vertices, mesh.sheets)
        faces = np.concatenate([faces, plate_faces + len(vertices)])
        vertices = np.concatenate([vertices, plate_vertices])
    manifold, mesh_id = _create_manifold(vertices, faces)
    return Solid(
        manifold,
        mesh_id,
        vertices,
        faces,
        mesh.is_closed,
        len(mesh.faces) > 0,
        mesh.shell_count,
        mesh.vertices[mesh.sheets],
        mesh.vertices[mesh.ambiguous_faces.ravel()],
    )


def _create_manifold(vertices: Floats, faces: Indices) -> tuple[Manifold, int]:
    mesh_id = Manifold.reserve_ids(1)
    mesh = Mesh64(
        np.ascontiguousarray(vertices),
        faces.astype(np.uint64, order="C"),
        run_index=np.array([0, faces.size], np.uint64),
        run_original_id=np.array([mesh_id], np.uint32),
        face_id=np.arange(len(faces), dtype=np.uint64),
    )
    return Manifold(mesh), mesh_id


def compute_offset_directions(vertices: Floats, faces: Indices) -> Floats:
    """Return for each vertex the least-squares displacement that moves each of its faces outward by one unit."""
    origins, second, third = vertices.take(faces.T, axis=0)
    edge, other_edge = second - origins, third - origins
    normals = cross(edge, other_edge)
    sliver_terms = _SLIVER_HEIGHT_M**2 * (dot(edge, edge) + dot(other_edge, other_edge))
    normals /= np.sqrt(dot(normals, normals) + sliver_terms + 1e-300)[:, None]
    terms = np.concatenate(
        [normals.T[_PRODUCT_ROWS] * normals.T[_PRODUCT_COLUMNS], normals.T * compute_lengths(normals)]
    )
    corner_vertices = faces.T.ravel()
    sums = np.array([np.bincount(corner_vertices, row, len(vertices)) for row in np.hstack([terms] * 3)], np.float64)
    sums[[0, 3, 5]] += _DAMPING
    rows = sums.T[:, _SYMMETRIC_MATRIX]
    cofactors = cross(rows[:, [1, 2, 0]], rows[:, [2, 0, 1]])
    return dot(cofactors, sums[6:].T[:, None]) / dot(rows[:, 0], cofactors[:, 0])[:, None]


def _thicken_sheets(vertices: Floats, faces: Indices) -> tuple[Floats, Indices]:
    offsets = _SHEET_HALF_THICKNESS_M * compute_offset_directions(vertices, faces)
    back = len(vertices)
    starts, ends = find_boundary_edges(faces).T
    rims = np.column_stack([ends, starts, starts + back]), np.column_stack([ends, starts + back, ends + back])
    plate_faces = np.concatenate([faces, faces[:, ::-1] + back, *rims])
    return np.concatenate([vertices + offsets, vertices - offsets]), plate_faces
