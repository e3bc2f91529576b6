"""Dictionary-encoded columns: each distinct value is stored once, so a test runs per value and not per item."""

import threading
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nwd_host.contract.bulk_reads import Value

Positions = NDArray[np.int32]
"""Rows of a `Tree`."""
Codes = NDArray[np.int32]
Mask = NDArray[np.bool_]

MISSING = 0
"""The code of an item that lacks the value."""


def mask_to_positions(mask: Mask) -> Positions:
    """Return the indexes at which `mask` is true."""
    return np.flatnonzero(mask).astype(np.int32)


def to_positions(numbers: Iterable[int]) -> Positions:
    """Return `numbers` as an array of positions."""
    return np.fromiter(numbers, np.int32)


def sort_unique(numbers: Positions) -> Positions:
    """Return the distinct `numbers` in ascending order; much faster than `np.unique` on a million small numbers."""
    if len(numbers) < 2000:
        return np.unique(numbers)
    is_present = np.zeros(int(numbers.max()) + 1, np.bool_)
    is_present[numbers] = True
    return mask_to_positions(is_present)


class Dictionary:
    """The codes of distinct values. Codes are only added, so those handed out stay valid."""

    def __init__(self) -> None:
        self.values: list[Value | None] = [None]
        self._codes: dict[Value | None, int] = {None: MISSING}
        self._folded_texts: list[str] = []
        self._non_text_codes: list[int] = []
        self._lock = threading.Lock()

    def encode(self, values: Sequence[Value | None]) -> Codes:
        """Return the code of each of `values`, adding those that are new."""
        with self._lock:
            new_values = [value for value in dict.fromkeys(values) if value not in self._codes]
            self._codes.update(
                zip(new_values, range(len(self.values), len(self.values) + len(new_values)), strict=True)
            )
            self.values += new_values
        return np.fromiter(map(self._codes.__getitem__, values), np.int32, len(values))

    def find_code(self, value: Value) -> int | None:
        """Return the code of `value`, or None if it was never encoded."""
        return self._codes.get(value)

    def get_folded_texts(self) -> tuple[list[str], Codes]:
        """Return the case-folded text of each code, and the codes of the values that are not text."""
        with self._lock:
            start = len(self._folded_texts)
            new_values = self.values[start:]
            self._folded_texts += [_fold_case(value) if isinstance(value, str) else "" for value in new_values]
            self._non_text_codes += [
                start + offset for offset, value in enumerate(new_values) if not isinstance(value, str)
            ]
            return self._folded_texts, to_positions(self._non_text_codes)


def _fold_case(text: str) -> str:
    folded = text.casefold()
    return text if folded == text else folded  # shares the string where folding changes nothing


class Column(NamedTuple):
    """One value, or none, for each item of a sequence."""

    codes: Codes
    dictionary: Dictionary

    @classmethod
    def from_values(cls, values: Sequence[Value | None]) -> Column:
        """Return the column of `values`, with a new dictionary."""
        dictionary = Dictionary()
        return cls(dictionary.encode(values), dictionary)

    @property
    def present(self) -> Mask:
        return self.codes.astype(np.bool_)

    def take(self, rows: Positions | Mask | slice) -> Column:
        """Return the column of `rows`, which shares this dictionary."""
        return Column(self.codes[rows], self.dictionary)

    def to_list(self) -> list[Value | None]:
        """Return each item's value, or None."""
        return list(map(self.dictionary.values.__getitem__, self.codes.tolist()))

    def get_distinct_values(self) -> tuple[Codes, list[Value]]:
        """Return the codes in use except MISSING, and their values."""
        used_codes = sort_unique(self.codes)
        used_codes = used_codes[used_codes != MISSING]
        return used_codes, [value for value in self.decode(used_codes) if value is not None]

    def decode(self, codes: Codes) -> list[Value | None]:
        """Return the value of each of `codes`."""
        return Column(codes, self.dictionary).to_list()

    def test_values(self, predicate: Callable[[Value], bool]) -> Mask:
        """Return the mask of the items whose value satisfies `predicate`. A missing value never does."""
        used_codes, values = self.get_distinct_values()
        table = np.zeros(len(self.dictionary.values), np.bool_)
        table[used_codes] = np.fromiter(map(predicate, values), np.bool_, len(values))
        return table[self.codes]

    def to_numbers(self, convert: Callable[[Value], float]) -> NDArray[np.float64]:
        """Return `convert` of each item's value; NaN for an item that lacks the value."""
        used_codes, values = self.get_distinct_values()
        table: NDArray[np.float64] = np.full(len(self.dictionary.values), np.nan)
        table[used_codes] = np.fromiter(map(convert, values), np.float64, len(values))
        return table[self.codes]

    def recode(self, dictionary: Dictionary, convert: Callable[[Value], Value | None] | None = None) -> Codes:
        """Return the codes that the values have in `dictionary`, after `convert` if that is given."""
        used_codes, values = self.get_distinct_values()
        table = np.zeros(len(self.dictionary.values), np.int32)
        table[used_codes] = dictionary.encode(list(map(convert, values)) if convert else values)
        return table[self.codes]


def coalesce_columns(columns: Sequence[Column]) -> Column:
    """Return for each item its value in the first of `columns` that has one."""
    non_empty = [column for column in columns if column.codes.any()]
    if len(non_empty) <= 1:
        return (non_empty or columns)[0]
    merged = Column(np.zeros_like(non_empty[0].codes), Dictionary())
    for column in non_empty:
        is_missing = ~merged.present
        merged.codes[is_missing] = column.take(is_missing).recode(merged.dictionary)
    return merged
