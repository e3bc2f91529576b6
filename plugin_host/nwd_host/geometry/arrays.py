"""Array types and the vector operations that the package shares."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
CancellationCheck = Callable[[], None]
"""Called between units of work; raises to abandon the computation."""

CONTACT_M = 1e-4
"""Surfaces that overlap by less than this only touch."""
NOISE_M = 1e-6
"""Lengths that differ by less than this are equal."""

_NEXT_AXIS, _PREVIOUS_AXIS = np.array([1, 2, 0]), np.array([2, 0, 1])


def never_cancel() -> None:
    """Do nothing: the `CancellationCheck` of a computation that cannot be cancelled."""


def cross(first: Floats, second: Floats) -> Floats:
    """Return cross products along the last axis. `np.cross` costs several times as much on small arrays."""
    forward = first.take(_NEXT_AXIS, -1) * second.take(_PREVIOUS_AXIS, -1)
    return forward - first.take(_PREVIOUS_AXIS, -1) * second.take(_NEXT_AXIS, -1)


def dot(first: Floats, second: Floats) -> Floats:
    """Return dot products along the last axis."""
    products: Floats = np.vecdot(first, second)
    return products


def compute_lengths(vectors: Floats) -> Floats:
    """Return Euclidean lengths along the last axis."""
    return np.sqrt(dot(vectors, vectors))


def compute_area_vectors(corners: Floats) -> Floats:
    """Return the normals of triangles `corners` (n, 3, 3), each as long as twice the triangle's area."""
    return cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def sum_by_label(labels: Indices, rows: Floats, label_count: int) -> Floats:
    """Return the sum of the `rows` (n, k) of each label below `label_count`."""
    return np.array([np.bincount(labels, column, label_count) for column in rows.T], np.float64).T


def label_components(node_count: int, first: Indices, second: Indices) -> Indices:
    """Return for each node the lowest node that the edges from `first` to `second` connect it to."""
    labels = np.arange(node_count)
    while (unmerged := labels[first] != labels[second]).any():
        first, second = labels[first[unmerged]], labels[second[unmerged]]
        labels[np.maximum(first, second)] = np.minimum(first, second)
        while ((parents := labels[labels]) != labels).any():
            labels = parents
    return labels
