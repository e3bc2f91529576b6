"""Moments of each element's surface, which distinguish a rotated element from a reshaped one.

They are integrals over the surface, so they depend neither on the triangulation of a flat face nor on winding order.
"""

from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nwd_host.geometry.arrays import Floats, Mask

Shapes = NDArray[np.void]

SHAPE_DTYPE = np.dtype(
    [
        ("box", "<f8", 6),
        ("centroid", "<f8", 3),  # of the surface
        ("covariance", "<f8", (3, 3)),  # of the surface
        ("facing_areas", "<f8", 3),  # the area that faces along each principal direction, ascending
        ("curved_area", "<f8"),  # the area outside the three main face directions
        ("vertex_count", "<f8"),  # distinct vertices; 0 where only the box is known
        ("vertex_mean", "<f8", 3),
        ("vertex_covariance", "<f8", (3, 3)),
    ]
)
"""Snapshots store these records as bytes, so their layout is fixed. Lengths are in meters."""

_WELD_DISTANCE_M = 1e-5
_NOISE_M = 1e-4
_FACETING_AREA_SHARE = 0.06
"""The share of a curved surface's area that may depend on the resolution of its tessellation."""
_MAX_STRAIN_SHARE = 0.05
"""A rotation preserves all lengths. A change by this share of the displacement is a deformation."""


def create_empty_shapes(count: int) -> Shapes:
    """Return `count` shapes without geometry: their boxes are NaN and their other fields zero."""
    shapes = np.zeros(count, SHAPE_DTYPE)
    shapes["box"] = np.nan
    return shapes


def measure_surfaces(triangles: Floats, counts: NDArray[np.int64]) -> Shapes:
    """Return a shape for each run of `triangles` (n, 3, 3), in meters. `counts` are the positive run lengths."""
    shapes, starts = create_empty_shapes(len(counts)), np.cumsum(counts) - counts
    owners = np.repeat(np.arange(len(counts)), counts)
    # By corner, axis and triangle: numpy is several times faster along a long last axis.
    local = np.ascontiguousarray(triangles.transpose(1, 2, 0))
    low = np.minimum.reduceat(local.min(axis=0), starts, axis=1)
    shapes["box"] = np.vstack([low, np.maximum.reduceat(local.max(axis=0), starts, axis=1)]).T
    local = local - np.repeat(low, counts, axis=1)  # rounding errors would dominate at map coordinates

    normals = np.cross(local[1] - local[0], local[2] - local[0], axis=0).copy()
    areas = np.linalg.norm(normals, axis=0).clip(1e-30) / 2
    normals /= 2 * areas
    total_areas = np.add.reduceat(areas, starts)
    weights, sums = areas / total_areas[owners], local.sum(axis=0)
    centroids = np.add.reduceat(sums * weights / 3, starts, axis=1)
    moments = sum(map(_compute_products, local), _compute_products(sums)) * (weights / 12)
    shapes["centroid"] = (centroids + low).T
    shapes["covariance"] = _to_symmetric_matrices(
        np.add.reduceat(moments, starts, axis=1) - _compute_products(centroids)
    )
    directions = _compute_products(normals)
    shapes["facing_areas"] = np.linalg.eigvalsh(
        _to_symmetric_matrices(np.add.reduceat(directions * areas, starts, axis=1))
    )
    shapes["curved_area"] = total_areas - _compute_flat_areas(directions, areas, owners)

    points, owners = local.transpose(1, 2, 0).reshape(3, -1), np.repeat(owners, 3)
    first = np.sort(_group_equal_keys(hash_rows(owners, np.rint(points / _WELD_DISTANCE_M).T))[0])
    shapes["vertex_count"] = vertex_counts = np.bincount(owners[first])
    points, starts = points.take(first, axis=1), np.cumsum(vertex_counts) - vertex_counts
    mean = np.add.reduceat(points, starts, axis=1) / vertex_counts
    shapes["vertex_mean"] = (mean + low).T
    shapes["vertex_covariance"] = _to_symmetric_matrices(
        np.add.reduceat(_compute_products(points), starts, axis=1) / vertex_counts - _compute_products(mean)
    )
    return shapes


def compute_radii(shapes: Shapes) -> Floats:
    """Return the three radii of gyration of each of `shapes` in meters, ascending."""
    covariances: Floats = shapes["covariance"]
    return _decompose_covariances(covariances)[0]


def hash_rows(kinds: NDArray[np.integer], cells: Floats) -> NDArray[np.int64]:
    """Return a 64-bit hash of each entry of `kinds` with its row of the integer-valued `cells`."""
    result = kinds.astype(np.int64)
    for column in cells.astype(np.int64).T:
        result = (result ^ (result >> 29)) * 6364136223846793005 + column
    return result


class ShapeChanges(NamedTuple):
    """Masks over pairs of shapes."""

    moved: Mask
    rotated: Mask
    """The subset of `moved` that was also rotated or mirrored."""
    reshaped: Mask


def classify_changes(old: Any, new: Any, shift: Floats, tolerance: float) -> ShapeChanges:
    """Return which shapes changed from `old` to `new` by more than `tolerance` meters, apart from the common `shift`.

    `old` and `new` are `Shapes`. With that type, their fields match every overload of NumPy's, and mypy takes minutes.
    """
    corner_offsets = (new["box"] - old["box"]).reshape(-1, 2, 3) - shift
    translation = corner_offsets.mean(axis=1) + shift
    size_change = np.abs(corner_offsets[:, 1] - corner_offsets[:, 0]).max(axis=1)
    has_meshes = (old["vertex_count"] > 0) & (new["vertex_count"] > 0)
    has_equal_vertex_count = has_meshes & (old["vertex_count"] == new["vertex_count"])

    # How much the shape differs within its box, and how much of that no rotation explains.
    change, strain = size_change.copy(), np.zeros(len(old))
    for center_field, covariance_field, is_comparable in (
        ("centroid", "covariance", has_meshes),
        ("vertex_mean", "vertex_covariance", has_equal_vertex_count),
    ):
        center_shift = np.linalg.norm(new[center_field] - old[center_field] - translation, axis=1)
        covariance_change = np.abs(new[covariance_field] - old[covariance_field]).max(axis=(1, 2))
        rows = is_comparable & ((center_shift > _WELD_DISTANCE_M) | (covariance_change > _WELD_DISTANCE_M**2))
        old_radii, old_root = _decompose_covariances(old[covariance_field][rows])
        new_radii, new_root = _decompose_covariances(new[covariance_field][rows])
        change[rows] = np.max([change[rows], center_shift[rows], np.abs(new_root - old_root).max(axis=(1, 2))], axis=0)
        strain[rows] = np.maximum(strain[rows], np.abs(new_radii - old_radii).max(axis=1))
    old_center_distance, new_center_distance = (
        np.linalg.norm(shapes["vertex_mean"] - shapes["centroid"], axis=1) for shapes in (old, new)
    )
    strain = np.maximum(strain, np.abs(new_center_distance - old_center_distance) * has_equal_vertex_count)

    changed = change > tolerance
    reshaped = changed & (~has_equal_vertex_count | (strain > np.minimum(tolerance, _MAX_STRAIN_SHARE * change)))
    # A small opening changes none of those lengths, but it adds vertices and changes the facing areas.
    perimeter = 2 * (old["box"][:, 3:] - old["box"][:, :3]).sum(axis=1)
    faceting_area = _FACETING_AREA_SHARE * np.maximum(old["curved_area"], new["curved_area"])
    area_tolerance = perimeter * (size_change + _NOISE_M) + faceting_area
    area_change = np.abs(new["facing_areas"] - old["facing_areas"]).max(axis=1)
    reshaped |= has_meshes & ~has_equal_vertex_count & (area_change > area_tolerance)
    reshaped |= np.isnan(old["box"][:, 0]) != np.isnan(new["box"][:, 0])

    rotated = changed & ~reshaped
    # Stretching one end moves the center too, so a reshaped element has moved only if both ends have.
    both_ends_moved = ((corner_offsets > tolerance).all(axis=1) | (corner_offsets < -tolerance).all(axis=1)).any(axis=1)
    displaced = np.linalg.norm(translation - shift, axis=1) > tolerance
    return ShapeChanges(np.where(reshaped, both_ends_moved, displaced | rotated), rotated, reshaped)


def _compute_products(vectors: Floats) -> Floats:
    """Return the rows xx, xy, xz, yy, yz and zz, from the rows x, y and z of `vectors`."""
    products = np.empty((6, vectors.shape[1]))
    for row, (first, second) in zip(products, combinations_with_replacement(vectors, 2), strict=True):
        np.multiply(first, second, out=row)
    return products


def _to_symmetric_matrices(products: Floats) -> Floats:
    return products.T[:, [[0, 1, 2], [1, 3, 4], [2, 4, 5]]]


def _group_equal_keys(keys: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """Return the first index of each distinct key, the indices that sort `keys`, and each key's offset in those.

    `np.unique` would use a stable sort, which is several times slower.
    """
    order = np.argsort(keys)
    sorted_keys = keys[order]
    starts = np.flatnonzero(np.append(True, sorted_keys[1:] != sorted_keys[:-1]))
    return np.minimum.reduceat(order, starts), order, starts


def _decompose_covariances(covariances: Floats) -> tuple[Floats, Floats]:
    """Return the radii of gyration and the matrix square root of each of `covariances`."""
    values, axes = np.linalg.eigh(covariances)
    radii = np.sqrt(values.clip(0))
    return radii, (axes * radii[:, None, :]) @ axes.transpose(0, 2, 1)


def _compute_flat_areas(directions: Floats, areas: Floats, owners: NDArray[np.int64]) -> Floats:
    first, key_order, starts = _group_equal_keys(hash_rows(owners, np.rint(directions[:5] * 50).T))
    sizes = np.add.reduceat(areas[key_order], starts)
    order = np.lexsort((-sizes, owners[first]))
    sorted_owners = owners[first][order]
    largest = np.arange(len(order)) - np.searchsorted(sorted_owners, sorted_owners) < 3
    return np.bincount(sorted_owners[largest], sizes[order][largest]).astype(np.float64)
