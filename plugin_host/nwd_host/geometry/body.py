"""One element's geometry, with everything derived from it computed on first use."""

from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
from manifold3d import Manifold
from numpy.typing import NDArray

from nwd_host.common.caches import Caches
from nwd_host.geometry import triangles
from nwd_host.geometry.arrays import Floats, Indices, Mask, compute_lengths
from nwd_host.geometry.box_tree import BoxTree, compute_box_distances, compute_triangle_boxes
from nwd_host.geometry.solid import Solid, build_solid, is_convex, restore_volume

_ORIGIN_GRID_M = 1024.0
_RIGID_ERROR = 1e-4
_MAX_PROJECTIONS = 100_000

_serial_numbers = count()


class Body:
    """The union of the solids that a triangle mesh bounds. The mesh may be open, inside out or not manifold."""

    def __init__(
        self, vertices: Floats, faces: NDArray[np.integer[Any]], matrix: Floats | None = None, box: Floats | None = None
    ) -> None:
        """Wrap `faces` (m, 3) over `vertices` (n, 3), which the 4 by 4 `matrix` takes to world meters.

        Pass the world `box` if it is known: a body that is near no other is then never transformed.
        """
        self._source_vertices = vertices
        self._source_faces = faces
        self.matrix = np.eye(4) if matrix is None else matrix
        self.box = self._compute_box() if box is None else box
        self.prototype: Body | None = None
        """The body that this one is an instance of."""
        self._prototype_matrix = self.matrix
        """From the world coordinates of `prototype` to those of this body."""
        self.serial_number = next(_serial_numbers)
        """Unique in the process that created the body, and preserved by pickling."""

    def __reduce__(self) -> tuple[object, ...]:
        arguments = self._source_vertices, self._source_faces, self.matrix, self.box
        state = {name: getattr(self, name) for name in ("prototype", "_prototype_matrix", "serial_number")}
        return Body, arguments, state

    def create_instance(self, matrix: Floats, box: Floats | None = None) -> Body:
        """Return an instance of this untransformed body under the 4 by 4 `matrix`. Rigid instances share one solid."""
        instance = Body(self._source_vertices, self._source_faces, matrix, box)
        instance.prototype = self
        return instance

    @property
    def is_rigid_instance(self) -> bool:
        return self.prototype is not None and self._rigid_motion is not None

    def transform(self, motion: Floats) -> Body:
        """Return this body moved by the rigid 4 by 4 `motion`. It shares this body's solid."""
        moved = Body(self._source_vertices, self._source_faces, motion @ self.matrix)
        moved.prototype = self
        moved._prototype_matrix = motion
        return moved

    @cached_property
    def caches(self) -> Caches:
        return Caches()

    @cached_property
    def independent_copy(self) -> Body:
        """The same body with a solid of its own, whose faces can be distinguished from those of other instances."""
        return Body(self._source_vertices, self._source_faces, self.matrix, self.box)

    @classmethod
    def from_triangles(cls, corners: Floats) -> Body:
        """Create a body from world coordinates by triangle, corner and axis."""
        return cls(corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3))

    @property
    def source_mesh(self) -> tuple[Floats, NDArray[np.integer[Any]]]:
        """The vertices and faces as given, before `matrix` is applied."""
        return self._source_vertices, self._source_faces

    @property
    def triangle_count(self) -> int:
        return len(self._source_faces)

    @cached_property
    def origin(self) -> Floats:
        """The world point that `vertices`, `corners` and `solid` are relative to, which keeps their numbers small."""
        return np.rint(self.box[:3] / _ORIGIN_GRID_M) * _ORIGIN_GRID_M if self.triangle_count else np.zeros(3)

    @cached_property
    def vertices(self) -> Floats:
        vertices: Floats = self._source_vertices @ self.matrix[:3, :3].T + (self.matrix[:3, 3] - self.origin)
        return vertices

    @cached_property
    def faces(self) -> Indices:
        faces = self._source_faces.astype(np.intp)
        return faces[:, ::-1] if np.linalg.det(self.matrix[:3, :3]) < 0 else faces

    @property
    def corners(self) -> Floats:
        corners: Floats = self.vertices.take(self._source_faces, axis=0)
        return corners

    @cached_property
    def triangle_tree(self) -> BoxTree:
        """The tree over the world boxes of the triangles."""
        return BoxTree(compute_triangle_boxes(self.corners + self.origin))

    @cached_property
    def solid(self) -> Solid:
        if self.prototype and (motion := self._rigid_motion) is not None:
            return self.prototype.solid.transform(motion)
        return build_solid(self.vertices, self.faces)

    @cached_property
    def hull(self) -> Manifold:
        """The convex hull, relative to `origin` and not eroded."""
        if self.prototype and (motion := self._rigid_motion) is not None:
            return self.prototype.hull.transform(motion)
        return Manifold.hull_points(self.vertices)

    @cached_property
    def main_normals(self) -> Floats:
        """Unit normals of the largest flat areas."""
        if self.prototype and (motion := self._rigid_motion) is not None:
            normals: Floats = self.prototype.main_normals @ motion[:, :3].T
            return normals
        return triangles.find_main_normals(self.corners)

    @cached_property
    def is_convex(self) -> bool:
        """Whether the body is known to fill its convex hull."""
        if self.prototype:
            return self.prototype.is_convex
        return self.solid.is_closed and is_convex(self.solid.manifold)

    @property
    def volume(self) -> float | None:
        """The volume in cubic meters, or None if the mesh is open."""
        return restore_volume(self.solid.manifold) if self.solid.is_closed else None

    def contains(self, points: Floats) -> Mask:
        """Return which world `points` (n, 3) are inside. One within 0.05 mm of the surface counts as outside."""
        is_inside = ((points >= self.box[:3]) & (points <= self.box[3:])).all(axis=1)
        if is_inside.any():
            is_inside[is_inside] = np.array(self.solid.manifold.winding_number(points[is_inside] - self.origin)) > 0
        return is_inside

    def compute_distances(self, points: Floats) -> Floats:
        """Return the distance in meters from each world point of `points` (n, 3), which is 0 inside the body."""
        distances = np.where(self.contains(points), 0.0, np.inf)
        corners = self.corners
        step = _MAX_PROJECTIONS // (len(corners) + 1) + 1
        boxes = compute_triangle_boxes(corners)
        outside = np.flatnonzero(distances) if len(corners) else np.empty(0, np.intp)
        for start in range(0, len(outside), step):
            rows = outside[start : start + step]
            local = points[rows] - self.origin
            lower_bounds = compute_box_distances(boxes, np.tile(local, 2)[:, None])
            nearest = triangles.project_points(local, corners[lower_bounds.argmin(axis=1)])
            distances[rows] = compute_lengths(nearest - local)
            i, j = np.nonzero(lower_bounds < distances[rows, None])
            np.minimum.at(
                distances, rows[i], compute_lengths(triangles.project_points(local[i], corners[j]) - local[i])
            )
        return distances

    @cached_property
    def _rigid_motion(self) -> Floats | None:
        """The 3 by 4 matrix from the prototype's `vertices` to this body's, if it preserves lengths."""
        assert self.prototype
        motion = self._prototype_matrix[:3].copy()
        motion[:, 3] += motion[:, :3] @ self.prototype.origin - self.origin
        return motion if abs(motion[:, :3] @ motion[:, :3].T - np.eye(3)).max() < _RIGID_ERROR else None

    def _compute_box(self) -> Floats:
        if not self.triangle_count:
            return np.full(6, np.nan)
        coordinates = self.matrix[:3, :3] @ self._source_vertices.T + self.matrix[:3, 3:]
        return np.concatenate([coordinates.min(axis=1), coordinates.max(axis=1)])
