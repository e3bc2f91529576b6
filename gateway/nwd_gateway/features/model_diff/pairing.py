"""One-to-one pairing of the old and new records of a re-export: the steps that all matchers share.

Each matcher chooses its own keys, candidates and order of steps.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

type KeyedRecords[T] = Iterable[tuple[Hashable, T]]
"""Pairs of a key and a record. A falsy key means that the record has none."""


def pair_unique_keys[T](old: KeyedRecords[T], new: KeyedRecords[T]) -> list[tuple[T, T]]:
    """Pair the records whose key occurs exactly once in `old` and once in `new`, in the order of `new`."""
    old_records, new_records = _index_unique_keys(old), _index_unique_keys(new)
    pairs = ((old_records.get(key), record) for key, record in new_records.items())
    return [(first, second) for first, second in pairs if first is not None and second is not None]


def group_shared_keys[T](old: KeyedRecords[T], new: KeyedRecords[T]) -> Iterator[tuple[list[T], list[T]]]:
    """Yield the records of `old` and of `new` for each key that both have, in the order of `old`."""
    groups: defaultdict[Hashable, tuple[list[T], list[T]]] = defaultdict(lambda: ([], []))
    for side, records in enumerate((old, new)):
        for key, record in records:
            if key:
                groups[key][side].append(record)
    return (group for group in groups.values() if all(group))


def pair_greedily(candidates: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """Accept each of `candidates`, pairs of an old and a new row with the best first, unless either row is taken."""
    partners: dict[int, int] = {}
    taken: set[int] = set()
    for old_row, new_row in candidates:
        if old_row not in partners and new_row not in taken:
            partners[old_row] = new_row
            taken.add(new_row)
    return list(partners.items())


def _index_unique_keys[T](records: KeyedRecords[T]) -> dict[Hashable, T | None]:
    """Map a repeated key to None."""
    by_key: dict[Hashable, T | None] = {}
    for key, record in records:
        if key:
            by_key[key] = None if key in by_key else record
    return by_key
