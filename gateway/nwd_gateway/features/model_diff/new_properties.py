"""Telling the properties that an exporter has started to write from those that a designer has added."""

import numpy as np

from nwd_gateway.features.model_diff.revision import PropertyColumn, Revision
from nwd_gateway.model.index.column import Dictionary, Mask, Positions

_MIN_ELEMENT_COUNT = 3
_MIN_TYPE_SHARE = 0.9
_MIN_FILE_SHARE = 0.5


def find_newly_exported(before: Revision, after: Revision, pairs: Positions) -> dict[str, Mask]:
    """Return by property key which of `pairs`, the matched rows of `before` and `after`, have it merely newly exported.

    That is so if no element of a type had it, and nearly all have it now. Once most elements of a file have gained a
    property, its export settings have changed, and every property that is new to the file counts.
    """
    models, types = (
        [column[row] for row in pairs[1].tolist()] for column in (after.identities.model, after.identities.type)
    )
    files = Dictionary().encode(models)
    groups = Dictionary().encode([f"{model}/{type_name}" for model, type_name in zip(models, types, strict=True)])
    file_sizes, group_sizes = np.bincount(files), np.bincount(groups)
    has_new_settings = np.zeros(len(file_sizes), np.bool_)
    gains = {}
    for key, column in after.properties.items():
        had, has = (
            _mark_rows(before.properties.get(key), len(before))[pairs[0]],
            _mark_rows(column, len(after))[pairs[1]],
        )
        if (has & ~had).any():
            file_counts, group_counts = _count_gains(files, had, has), _count_gains(groups, had, has)
            has_new_settings |= file_counts >= np.maximum(_MIN_FILE_SHARE * file_sizes, _MIN_ELEMENT_COUNT)
            gains[key] = file_counts > 0, group_counts >= np.maximum(_MIN_TYPE_SHARE * group_sizes, _MIN_ELEMENT_COUNT)
    masks = (
        (key, (by_file & has_new_settings)[files] | by_group[groups]) for key, (by_file, by_group) in gains.items()
    )
    return {key: mask for key, mask in masks if mask.any()}


def _mark_rows(column: PropertyColumn | None, row_count: int) -> Mask:
    """Include blank values, since filling one in is a change of the design."""
    is_present = np.zeros(row_count, np.bool_)
    if column:
        is_present[column.rows] = True
    return is_present


def _count_gains(labels: Positions, had: Mask, has: Mask) -> Positions:
    """Return for each label how many of its elements have the property; 0 if any of them had it."""
    return (np.bincount(labels, has) * (np.bincount(labels, had) == 0)).astype(np.int32)
