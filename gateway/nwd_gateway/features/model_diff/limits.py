"""Limiting a comparison to some files, to geometry or to chosen properties."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from glob import escape

import numpy as np

from nwd_gateway.features.model_diff.element_matcher import group_rows_by_model, pair_models
from nwd_gateway.features.model_diff.revision import Revision, select_rows
from nwd_gateway.model.index.column import Positions, to_positions
from nwd_gateway.model.index.levels import find_file_names
from nwd_host.common.errors import NwdError, find_nearest_names, join_names


def find_model_rows(before: Revision, after: Revision, names: Sequence[str]) -> tuple[Positions, Positions]:
    """Return the rows of `before` and of `after` in the files `names`. A renamed file may have either name."""
    groups = [group_rows_by_model(side) for side in (before, after)]
    old_parts, new_parts = (
        [
            replace(select_rows(replace(side, properties={}), to_positions(rows)), title=name)
            for name, rows in group.items()
        ]
        for side, group in zip((before, after), groups, strict=True)
    )
    files = [list(group) for group in groups]
    selected: list[set[int]] = [set(), set()]
    for name in names:
        matches = [find_file_names(side, name.strip().removeprefix("model:")) for side in files]
        if not any(matches):
            hint = f"They have: {join_names(dict.fromkeys([*files[1], *files[0]]), 30)}."
            raise NwdError("NOT_FOUND", f"models contains {name[:120]!r}, which neither side has.", hint)
        selected = [indexes | set(matched_indexes) for indexes, matched_indexes in zip(selected, matches, strict=True)]
    for old_index, new_index in pair_models(old_parts, new_parts):
        if old_index in selected[0] or new_index in selected[1]:
            selected[0].add(old_index)
            selected[1].add(new_index)
    old, new = (
        np.sort(to_positions(row for index in indexes for row in group[side[index]]))
        for indexes, group, side in zip(selected, groups, files, strict=True)
    )
    return old, new


def select_properties(before: Revision, after: Revision, patterns: Sequence[str]) -> tuple[Revision, Revision]:
    """Return `before` and `after` with only the properties that `patterns` name.

    A pattern is `Category::Property` or a bare name, in any letter case, and may contain `*`.
    """
    columns, keys = before.properties | after.properties, set()
    for text in (alternative for pattern in patterns for alternative in pattern.split("|")):
        pattern = "*".join(map(escape, "::".join(map(str.strip, text.casefold().split("::"))).split("*")))
        matches = {key for key in columns if fnmatchcase(key if "::" in text else key.rpartition("::")[2], pattern)}
        if not matches:
            nearest = find_nearest_names(text, [column.label for column in columns.values()], 3)
            hint = f"Nearest: {', '.join(nearest)}." if nearest else "Write Category::Property, or Category::*."
            raise NwdError("NOT_FOUND", f"properties contains {text[:120]!r}, which neither side has.", hint)
        keys |= matches
    old, new = (
        replace(side, properties={key: column for key, column in side.properties.items() if key in keys})
        for side in (before, after)
    )
    return old, new
