"""Clustering points by proximity. The extent bounds each cluster, so a line of close neighbors does not chain.

This uses a grid, not `box_tree`: it visits only the neighbors of each seed, and listing all close pairs is far slower.
"""

import math
from itertools import product

import numpy as np
from numpy.typing import NDArray

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.model.index.factorize import Labels, find_key_runs

_CELLS_PER_AXIS = 2**20
_FORWARD_OFFSETS = [
    (x * _CELLS_PER_AXIS + y) * _CELLS_PER_AXIS + z
    for x, y, z in product((-1, 0, 1), repeat=3)
    if (x, y, z) >= (0,) * 3
]
"""A cell and its neighbors with higher keys. Those with lower keys have no unassigned points."""


def cluster_points(points: NDArray[np.float64], labels: Labels, extent: float) -> Labels:
    """Return a cluster label for each of `points`, which is unique only within its group in `labels`.

    The diagonal of a cluster's bounding box is at most `extent` meters.
    """
    clusters = np.zeros(len(points), np.int64)
    if not len(points):
        return clusters
    # Far beyond any site, cells share a key. That costs time, but the bound still holds.
    cells = np.floor((points - points.min(axis=0)) / extent).clip(max=_CELLS_PER_AXIS - 3).astype(np.int64) + 1
    cell_keys = (cells[:, 0] * _CELLS_PER_AXIS + cells[:, 1]) * _CELLS_PER_AXIS + cells[:, 2]
    order, starts = find_key_runs(labels)
    sorted_points = points[order]
    sizes = np.maximum.reduceat(sorted_points, starts) - np.minimum.reduceat(sorted_points, starts)
    ends = np.append(starts[1:], len(order))
    is_too_large = np.linalg.norm(sizes, axis=1) > extent
    for start, end in zip(starts[is_too_large].tolist(), ends[is_too_large].tolist(), strict=True):
        raise_if_cancelled()
        rows = order[start:end]
        rows = rows[np.lexsort((*points[rows].T[::-1], cell_keys[rows]))]
        coordinates = list(zip(*points[rows].T.tolist(), strict=True))
        clusters[rows] = _grow_clusters(coordinates, cell_keys[rows].tolist(), extent)
    return clusters


def _grow_clusters(points: list[tuple[float, ...]], cell_keys: list[int], extent: float) -> list[int]:
    """Seed a cluster at the first unassigned point, and add the nearest points that fit."""
    rows_by_cell: dict[int, list[int]] = {}
    for row, key in enumerate(cell_keys):
        rows_by_cell.setdefault(key, []).append(row)
    labels = [-1] * len(points)
    for seed, origin in enumerate(points):
        if labels[seed] >= 0:
            continue
        neighbors = []
        for offset in _FORWARD_OFFSETS:
            if rows := rows_by_cell.get(cell_keys[seed] + offset):
                rows[:] = [row for row in rows if labels[row] < 0]
                neighbors += [(gap, row) for row in rows if (gap := math.dist(origin, points[row])) <= extent]
        x0, y0, z0 = x1, y1, z1 = origin
        for _, row in sorted(neighbors):
            x, y, z = points[row]
            low = (x if x < x0 else x0, y if y < y0 else y0, z if z < z0 else z0)
            high = (x if x > x1 else x1, y if y > y1 else y1, z if z > z1 else z1)
            if math.dist(low, high) <= extent:
                (x0, y0, z0), (x1, y1, z1), labels[row] = low, high, seed
    return labels
