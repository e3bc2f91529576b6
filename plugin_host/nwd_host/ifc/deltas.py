"""The difference between two values of a section, as steps that transform the JSON of one into the other's."""

from collections.abc import Iterator, Sequence
from itertools import compress, count
from operator import is_not
from typing import Any

from pydantic import BaseModel

JsonPath = tuple[str | int, ...]
DeltaStep = tuple[Any, ...]
"""As the recovery file stores it: ("set", path, value), ("drop", path) or ("splice", path, start, end, values)."""

_MAX_RECURSED_CHANGES = 16


def compute_delta(old: Any, new: Any, path: JsonPath) -> Iterator[DeltaStep]:
    """Yield the steps that turn `old` into `new`, both located at `path`. Their values are not yet serialized."""
    if old is new:
        return
    if type(old) is not type(new):
        yield "set", path, new
    elif isinstance(new, BaseModel):
        for name in type(new).model_fields:
            yield from compute_delta(getattr(old, name), getattr(new, name), (*path, name))
    elif isinstance(new, list | tuple):
        yield from _diff_sequences(old, new, path)
    elif isinstance(new, dict):
        yield from _diff_mappings(old, new, path)
    elif old != new:
        yield "set", path, new


def _diff_sequences(old: Sequence[Any], new: Sequence[Any], path: JsonPath) -> Iterator[DeltaStep]:
    if len(old) == len(new):
        changed = list(compress(count(), map(is_not, old, new, strict=True)))
        if len(changed) <= _MAX_RECURSED_CHANGES:
            for index in changed:
                yield from compute_delta(old[index], new[index], (*path, index))
        elif len(changed) < len(new) // 2:
            yield from (("set", (*path, index), new[index]) for index in changed)
        else:
            yield "set", path, new
        return
    # Each run between two retained members is one splice, so the size depends only on insertions and removals.
    old_indices = {id(member): index for index, member in enumerate(old)}
    old_next = new_next = 0
    for new_index, old_index in enumerate([*map(old_indices.get, map(id, new)), len(old)]):
        if old_index is not None and old_index >= old_next:
            if (old_index, new_index) != (old_next, new_next):
                yield "splice", path, new_next, new_next + old_index - old_next, new[new_next:new_index]
            old_next, new_next = old_index + 1, new_index + 1


def _diff_mappings(old: dict[Any, Any], new: dict[Any, Any], path: JsonPath) -> Iterator[DeltaStep]:
    retained = [key for key in old if key in new]
    if {*map(type, old), *map(type, new)} != {str} or retained != list(new)[: len(retained)]:
        yield "set", path, new
        return
    yield from (("drop", (*path, key)) for key in old if key not in new)
    changed = [key for key, value in new.items() if old.get(key, old) is not value]
    for key in changed:
        if key in old and len(changed) <= _MAX_RECURSED_CHANGES:
            yield from compute_delta(old[key], new[key], (*path, key))
        else:
            yield "set", (*path, key), new[key]


def apply_delta_step(root: Any, step: Sequence[Any]) -> None:
    """Apply `step` in place to the JSON value `root`."""
    action, (*parents, last), *values = step
    for name in parents:
        root = root[name]
    if action == "set":
        root[last] = values[0]
    elif action == "drop":
        del root[last]
    else:
        root[last][values[0] : values[1]] = values[2]
