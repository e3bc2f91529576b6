"""Integer labels in place of values, so that numpy can count, sort and group them.

A million records exceed the CPU cache, where random access costs several times as much as sequential access. So
records are read in order, and only their labels are permuted.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import count

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.int64]


def factorize_values[H: Hashable](values: Iterable[H]) -> tuple[Labels, list[H]]:
    """Return a label for each of `values`, and the distinct values in order of first occurrence."""
    labels: defaultdict[H, int] = defaultdict(count().__next__)
    return np.fromiter(map(labels.__getitem__, values), np.int64), list(labels)


def combine_labels(major: Labels, minor: Labels) -> Labels:
    """Return a dense label for each pair of `major` and `minor`, in the lexicographic order of the pairs."""
    return compute_dense_ranks(major * (int(minor.max(initial=0)) + 1) + minor)


def compute_dense_ranks(keys: Labels) -> Labels:
    """Return the index of each of the non-negative `keys` among the sorted distinct keys."""
    if keys.max(initial=0) < 4 * len(keys):  # a lookup table avoids the sort
        return np.asarray((np.cumsum(np.bincount(keys) > 0) - 1)[keys])
    order, starts = find_key_runs(keys)
    ranks = np.empty_like(keys)
    ranks[order] = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(keys)))
    return ranks


def find_key_runs(keys: Labels) -> tuple[Labels, Labels]:
    """Return the rows in the stable order of `keys`, and the offset in that order of each run of equal keys."""
    # Sorting integers is several times faster than argsort, so each key carries its row in its low bits. Keys too
    # long for the remaining bits take a second pass.
    rows, row_bits = np.arange(len(keys)), len(keys).bit_length()
    key_bits, relative_keys = 63 - row_bits, keys - keys.min() if len(keys) else keys
    order = rows
    for shift in range(0, int(relative_keys.max(initial=0)).bit_length(), key_bits):
        permutation = (relative_keys >> shift & 2**key_bits - 1) << row_bits | rows
        permutation.sort()
        permutation &= 2**row_bits - 1
        order, relative_keys = order[permutation] if shift else permutation, relative_keys[permutation]
    return order, np.flatnonzero(np.diff(relative_keys, prepend=-1))


def find_first_rows(keys: NDArray[np.integer]) -> Labels:
    """Return the first row of each distinct value of `keys`, in the order of the values."""
    order, starts = find_key_runs(keys.astype(np.int64, copy=False))
    return order[starts]


def drop_duplicates[T: np.integer](keys: NDArray[T]) -> NDArray[T]:
    """Return the distinct `keys` in order of first occurrence."""
    distinct: NDArray[T] = keys[np.sort(find_first_rows(keys))]
    return distinct
