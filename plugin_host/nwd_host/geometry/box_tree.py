"""The spatial search for pairs of axis-aligned boxes. A box is a row of minimum x, y, z and maximum x, y, z."""

from collections.abc import Callable, Iterator

import numpy as np

from nwd_host.geometry.arrays import CancellationCheck, Floats, Indices, compute_lengths, never_cancel

GapFunction = Callable[[Floats, Floats], Floats]
"""For each pair of boxes, a lower bound of the measure between their contents. NaN rules a pair out."""

_MAX_BATCH_SIZE = 4096
_FIRST_BATCH_SIZE = 16
_FIRST_LEVEL_SIZE = 16
_GRID_BITS = 16


class BoxTree:
    """A binary tree over boxes that are sorted along a Z-order curve. Node n has the children 2n and 2n + 1."""

    def __init__(self, boxes: Floats) -> None:
        self.order = _sort_by_z_order(boxes)
        self._leaf_of = np.empty_like(self.order)
        self._leaf_of[self.order] = np.arange(len(boxes))
        leaves = np.full((1 << max(len(boxes) - 1, 0).bit_length(), 6), np.nan)
        leaves[: len(boxes)] = boxes[self.order]
        self.levels = [leaves]
        while len(self.levels[-1]) > _FIRST_LEVEL_SIZE:
            self.levels.append(_unite_boxes(self.levels[-1][::2], self.levels[-1][1::2]))

    def drop(self, indices: Indices) -> None:
        """Exclude the boxes at `indices` from now on, also in a search that is in progress."""
        nodes = self._leaf_of[indices]
        nodes = nodes[~np.isnan(self.levels[0][nodes, 0])]
        self.levels[0][nodes] = np.nan
        for below, level in zip(self.levels, self.levels[1:], strict=False):
            nodes = np.unique(nodes // 2)
            level[nodes] = _unite_boxes(below[2 * nodes], below[2 * nodes + 1])


def iterate_close_pairs(
    a: BoxTree,
    b: BoxTree,
    compute_gaps: GapFunction,
    get_limit: Callable[[], float],
    raise_if_cancelled: CancellationCheck = never_cancel,
) -> Iterator[tuple[Indices, Indices]]:
    """Yield batches of the pairs whose gap is at most `get_limit()`, which may shrink. Close pairs come early."""
    roots = np.divmod(np.arange(len(a.levels[-1]) * len(b.levels[-1])), len(b.levels[-1]))
    stack = [(len(a.levels) - 1, len(b.levels) - 1, *roots)]
    batch_size = _FIRST_BATCH_SIZE
    while stack:
        raise_if_cancelled()
        level_a, level_b, i, j = stack.pop()
        gaps = compute_gaps(a.levels[level_a][i], b.levels[level_b][j])
        close = np.flatnonzero(gaps <= get_limit())
        if not len(close):
            continue
        close = close[np.argsort(gaps[close])]
        size = _MAX_BATCH_SIZE if level_a or level_b else batch_size
        if len(close) > size:
            stack.append((level_a, level_b, i[close[size:]], j[close[size:]]))
        i, j = i[close[:size]], j[close[:size]]
        if not (level_a or level_b):
            yield a.order[i], b.order[j]
            batch_size = min(4 * batch_size, _MAX_BATCH_SIZE)
            continue
        if level_a >= level_b:
            level_a, i, j = level_a - 1, np.concatenate([2 * i, 2 * i + 1]), np.concatenate([j, j])
        if level_b > level_a:
            level_b, i, j = level_b - 1, np.concatenate([i, i]), np.concatenate([2 * j, 2 * j + 1])
        stack.append((level_a, level_b, i, j))


def find_box_pairs(
    boxes_a: Floats, boxes_b: Floats, reach: float, raise_if_cancelled: CancellationCheck = never_cancel
) -> tuple[Indices, Indices]:
    """Return the rows of `boxes_a` and of `boxes_b` that are at most `reach` meters apart on every axis.

    A negative `reach` asks for boxes that no shorter translation separates. A NaN box is in no pair.
    """
    batches = iterate_close_pairs(
        BoxTree(boxes_a), BoxTree(boxes_b), compute_axis_gaps, lambda: reach, raise_if_cancelled
    )
    rows_a, rows_b = np.hstack([np.empty((2, 0), np.intp), *map(np.array, batches)])
    return rows_a, rows_b


def compute_separations(a: Floats, b: Floats) -> Floats:
    """Return the gap between boxes along each axis, negative where they overlap. Either may be a single box."""
    return np.maximum(a[..., :3] - b[..., 3:], b[..., :3] - a[..., 3:])


def compute_box_distances(a: Floats, b: Floats) -> Floats:
    """Return the Euclidean distance between boxes. Either may be a single box."""
    return compute_lengths(np.maximum(compute_separations(a, b), 0))


def compute_triangle_boxes(corners: Floats) -> Floats:
    """Return the box of each triangle of `corners` (n, 3, 3)."""
    first, second, third = corners.swapaxes(0, 1)
    return np.hstack([np.minimum(np.minimum(first, second), third), np.maximum(np.maximum(first, second), third)])


def compute_axis_gaps(a: Floats, b: Floats) -> Floats:
    """Return the largest gap along an axis; for boxes that overlap, minus their penetration depth."""
    x, y, z = compute_separations(a, b).T
    gaps: Floats = np.maximum(np.maximum(x, y), z)
    return gaps


def _unite_boxes(a: Floats, b: Floats) -> Floats:
    return np.hstack([np.fmin(a[:, :3], b[:, :3]), np.fmax(a[:, 3:], b[:, 3:])])


def _sort_by_z_order(boxes: Floats) -> Indices:
    if len(boxes) <= _FIRST_LEVEL_SIZE:
        return np.arange(len(boxes))
    centers = boxes[:, :3] + boxes[:, 3:]
    centers = np.nan_to_num(centers - np.fmin.reduce(centers), posinf=0)
    extent = centers.max()
    if extent > 2**_GRID_BITS:
        # One outlier kilometers away would put a whole building into a few cells.
        centers = np.argsort(np.argsort(centers, axis=0), axis=0).astype(np.float64)
        extent = len(centers)
    cells = (centers * ((2**_GRID_BITS - 1) / (extent or 1))).astype(np.int64)
    # Each step spreads a number's bits further, until two zeros lie between any two.
    for shift, mask in ((16, 0xFF0000FF), (8, 0xF00F00F00F), (4, 0xC30C30C30C3), (2, 0x249249249249)):
        cells = (cells | cells << shift) & mask
    return np.argsort(cells[:, 0] | cells[:, 1] << 1 | cells[:, 2] << 2)
