"""The intersection of two bodies, with the first one optionally translated."""

from functools import cached_property

import numpy as np
from manifold3d import Manifold

from nwd_host.geometry import triangles
from nwd_host.geometry.arrays import NOISE_M, Floats, Indices, compute_area_vectors, compute_lengths, dot
from nwd_host.geometry.body import Body
from nwd_host.geometry.box_tree import compute_box_distances, compute_triangle_boxes
from nwd_host.geometry.solid import EROSION_M

_MIN_THICKNESS_M = EROSION_M / 2
"""Thinner parts of an intersection come from caps and cracks that nearly cancel."""
_INSET_M = _MIN_THICKNESS_M / 2
_LARGE_TRIANGLE_COUNT = 2000
_MAX_PROBES = 200

FACETING_ERROR_M = 1e-3
"""How far the facets of a curved surface may be from it."""
_MAX_FILM_THICKNESS_M = 0.7 * FACETING_ERROR_M
"""The mean thickness of a circular segment is two thirds of its height."""
_MIN_FILM_FACING_SHARE = 0.4
"""Each body bounds one side of a film. One body bounds both sides of a thin wall inside the other."""
_FILM_PARALLEL_COSINE = 1 - 1e-4
_MAX_FILM_PARALLEL_SHARE = 0.8


class OverlapPart:
    """One connected part of an intersection."""

    def __init__(self, manifold: Manifold) -> None:
        self.manifold = manifold
        self.mesh = manifold.to_mesh64()
        self.vertices: Floats = self.mesh.vert_properties
        self.faces: Indices = self.mesh.tri_verts.astype(np.intp)
        self.corners: Floats = self.vertices.take(self.faces, axis=0)

    @cached_property
    def area_vectors(self) -> Floats:
        return compute_area_vectors(self.corners)

    @cached_property
    def mesh_ids(self) -> Indices:
        """The `Solid.mesh_id` that each face comes from."""
        run_ids: Indices = self.mesh.run_original_id.astype(np.intp)
        return run_ids.repeat(np.diff(self.mesh.run_index).astype(np.intp) // 3)

    @cached_property
    def first_moment(self) -> Floats:
        """The centroid multiplied by the volume."""
        origin = self.vertices[0]
        volumes = dot(self.area_vectors, self.corners[:, 0] - origin) / 6
        corner_sums = (volumes @ self.corners.reshape(-1, 9)).reshape(3, 3).sum(axis=0)
        first_moment: Floats = (corner_sums + volumes.sum() * origin) / 4
        return first_moment

    @cached_property
    def interior_point(self) -> Floats:
        centroid: Floats = self.first_moment / self.manifold.volume()
        if self.manifold.winding_number(centroid[None])[0] > 0:
            return centroid
        point: Floats = self.inset_centers[dot(self.area_vectors, self.area_vectors).argmax()]
        return point

    @cached_property
    def inset_centers(self) -> Floats:
        """A point just inside the center of each face."""
        normals = self.area_vectors / (compute_lengths(self.area_vectors)[:, None] + 1e-300)
        centers: Floats = np.full(3, 1 / 3) @ self.corners - _INSET_M * normals
        return centers


class BodyPair:
    """Two bodies in one frame: every coordinate here is relative to `b.origin`."""

    def __init__(self, a: Body, b: Body) -> None:
        self.a, self.b = a.independent_copy if a.prototype and a.prototype is b.prototype else a, b
        self.offset_a = a.origin - b.origin
        self._shares_origin = not self.offset_a.any()

    @property
    def vertices_a(self) -> Floats:
        return self.a.vertices if self._shares_origin else self.a.vertices + self.offset_a

    @cached_property
    def manifold_a(self) -> Manifold:
        return self.a.solid.manifold if self._shares_origin else self.a.solid.manifold.translate(self.offset_a)

    def intersect(self, translation: Floats | None = None) -> list[OverlapPart]:
        """Return the parts of the intersection, largest first, with `a` moved by `translation` meters."""
        # Translating copies a mesh, so the smaller one moves.
        if self.a.triangle_count <= self.b.triangle_count:
            moved = self.manifold_a if translation is None else self.manifold_a.translate(translation)
            return _split_into_parts([moved ^ piece for piece in self.b.solid.select_pieces(moved)])
        offset = self.offset_a if translation is None else self.offset_a + translation
        if not offset.any():
            manifold_b = self.b.solid.manifold
            return _split_into_parts([piece ^ manifold_b for piece in self.a.solid.select_pieces(manifold_b)])
        moved = self.b.solid.manifold.translate(-offset)
        return _split_into_parts([(piece ^ moved).translate(offset) for piece in self.a.solid.select_pieces(moved)])

    def unite_parts(self, parts: list[OverlapPart]) -> list[OverlapPart]:
        """Return the intersection `parts` so that they cover nothing twice where an element's own solids overlap."""
        if self.a.solid.shell_count == self.b.solid.shell_count == 1:
            return parts
        probes = np.concatenate([part.inset_centers for part in parts])
        samples = probes[:: len(probes) // _MAX_PROBES + 1]
        union_a, union_b = (
            solid.unite_shells(probes - offset)
            if solid.shell_count > 1 and max(solid.manifold.winding_number(samples - offset)) > 1
            else None
            for solid, offset in ((self.a.solid, self.offset_a), (self.b.solid, np.zeros(3)))
        )
        if union_a is None and union_b is None:
            return parts
        union_a = self.manifold_a if union_a is None else union_a.translate(self.offset_a)
        return _split_into_parts([union_a ^ (self.b.solid.manifold if union_b is None else union_b)]) or parts

    def is_hull_clear(self) -> bool:
        """Return True if a large mesh's hull misses the other body, which saves building that mesh's solid."""
        if self.a.triangle_count > max(_LARGE_TRIANGLE_COUNT, 4 * self.b.triangle_count):
            hull, other = self.a.hull.translate(self.offset_a), self.b.solid.manifold
        elif self.b.triangle_count > max(_LARGE_TRIANGLE_COUNT, 4 * self.a.triangle_count):
            hull, other = self.b.hull, self.manifold_a
        else:
            return False
        return bool(hull.volume() > 0 and (hull ^ other).is_empty())

    def is_faceting_error(self, part: OverlapPart) -> bool:
        """Return whether `part` is a tapering film between two facetings of one curve, as of a pipe in its hole."""
        area = part.manifold.surface_area()
        if 2 * part.manifold.volume() > _MAX_FILM_THICKNESS_M * area:
            return False
        facing = part.area_vectors[part.mesh_ids == self.a.solid.mesh_id].sum(axis=0) / 2
        if (facing_area := compute_lengths(facing)) < _MIN_FILM_FACING_SHARE * area:
            return False
        areas = compute_lengths(part.area_vectors)
        is_parallel = abs(part.area_vectors @ facing) >= _FILM_PARALLEL_COSINE * facing_area * areas
        return bool(areas[is_parallel].sum() / 2 < _MAX_FILM_PARALLEL_SHARE * area)

    def find_crossing_triangles(self, parts: list[OverlapPart], max_pairs_per_part: int) -> Floats:
        """Return pairs of triangles (n, 6, 3) that cross on the boundaries of `parts`; `a` is first, untranslated."""
        solid_a, solid_b = self.a.solid, self.b.solid
        samples = []
        for part in parts:
            source_faces = np.full((2, len(part.vertices)), -1)
            sides = (part.mesh_ids == solid_b.mesh_id).astype(np.intp)
            source_faces[sides[:, None], part.faces] = part.mesh.face_id[:, None]
            (crossings,) = ((source_faces[0] | source_faces[1]) >= 0).nonzero()
            samples.append(source_faces.take(crossings[:: len(crossings) // max_pairs_per_part + 1], 1))
        faces_a, faces_b = np.concatenate(samples, axis=1)
        corners_a = solid_a.vertices.take(solid_a.faces[faces_a], 0) + self.offset_a
        return np.concatenate([corners_a, solid_b.vertices.take(solid_b.faces[faces_b], 0)], axis=1)


def _split_into_parts(intersections: list[Manifold]) -> list[OverlapPart]:
    parts = [
        part
        for intersection in intersections
        if not intersection.is_empty()
        for part in intersection.decompose()
        if 2 * part.volume() > _MIN_THICKNESS_M * part.surface_area()
    ]
    return [OverlapPart(part) for part in sorted(parts, key=Manifold.volume, reverse=True)]


def locate_overlap(parts: list[OverlapPart]) -> Floats:
    """Return the centroid of `parts`, or if it is outside them, the nearest point of the nearest part."""
    centroid: Floats = np.sum([part.first_moment for part in parts], axis=0) / sum(
        part.manifold.volume() for part in parts
    )
    if any(part.manifold.winding_number(centroid[None])[0] > 0 for part in parts):
        return centroid
    corners = np.concatenate([part.corners for part in parts])
    box_distances = compute_box_distances(compute_triangle_boxes(corners), np.concatenate([centroid, centroid]))
    is_near = box_distances <= compute_lengths(corners[:, 0] - centroid).min() + NOISE_M
    candidates = triangles.project_points(centroid, corners[is_near])
    nearest: Floats = candidates[compute_lengths(candidates - centroid).argmin()]
    return nearest
