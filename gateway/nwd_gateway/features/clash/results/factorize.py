"""Integer labels in place of the elements of clashes, so that numpy can count and sort them.

A million records exceed the CPU cache. Sequential access costs no more per record than for a few; random access
costs several times as much. So records are read in order, and only labels are permuted.
"""

from collections.abc import Sequence

import numpy as np

from nwd_gateway.features.clash.results.records import Clash, Element
from nwd_gateway.model.index.factorize import Labels, compute_dense_ranks, find_key_runs


def factorize_elements(clashes: Sequence[Clash]) -> tuple[Labels, list[Element]]:
    """Return the labels (n, 2) of the two elements of each of `clashes`, and the distinct elements."""
    # Equal elements are mostly one object, and an object's address is far cheaper to sort than to hash its fields.
    addresses = np.fromiter((id(side) for clash in clashes for side in (clash.a, clash.b)), np.int64, 2 * len(clashes))
    object_labels, first_rows = _label_by_first_row(_find_first_equal_rows(addresses))
    elements = [clashes[row // 2].b if row % 2 else clashes[row // 2].a for row in first_rows.tolist()]

    # Only elements that share a hash can be equal, which keeps the dictionary small.
    hashes = compute_dense_ranks(np.fromiter(map(hash, elements), np.int64, len(elements)) & (2**40 - 1))
    first_equal_rows = np.arange(len(elements))
    rows = np.flatnonzero(np.bincount(hashes)[hashes] > 1)
    seen: dict[Element, int] = {}
    first_equal_rows[rows] = [seen.setdefault(elements[row], row) for row in rows.tolist()]
    labels, first_rows = _label_by_first_row(first_equal_rows)
    return labels[object_labels].reshape(-1, 2), [elements[row] for row in first_rows.tolist()]


def _find_first_equal_rows(keys: Labels) -> Labels:
    order, starts = find_key_runs(keys)
    first_rows = np.empty_like(keys)
    first_rows[order] = np.repeat(order[starts], np.diff(starts, append=len(keys)))
    return first_rows


def _label_by_first_row(first_equal_rows: Labels) -> tuple[Labels, Labels]:
    """Return labels from 0 in order of first occurrence, and the first row of each label."""
    is_first = first_equal_rows == np.arange(len(first_equal_rows))
    return (np.cumsum(is_first) - 1)[first_equal_rows], np.flatnonzero(is_first)
