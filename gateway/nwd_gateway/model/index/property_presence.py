"""Which properties each item has, which a host reports as a by-product of reading others."""

from collections.abc import Callable

import numpy as np

from nwd_gateway.model.index.column import Mask, Positions
from nwd_host.contract.bulk_reads import Spelling, ValueSlice

_NO_LAYOUT = -1


class PropertyPresenceIndex:
    """The *layout* of each item: the codes of the property names that it has."""

    def __init__(self, item_count: int) -> None:
        self.spelling_codes: dict[Spelling, int] = {}
        """The code of every property name reported so far."""
        self._layouts: dict[tuple[int, ...], int] = {}
        self._layout_codes = np.full(item_count, _NO_LAYOUT, np.int32)
        self._is_complete = False

    @property
    def is_complete(self) -> bool:
        self._is_complete = self._is_complete or bool((self._layout_codes != _NO_LAYOUT).all())
        return self._is_complete

    def add_slice(self, positions: Positions, value_slice: ValueSlice) -> None:
        """Record the layouts in `value_slice`, the host's reply for `positions`."""
        codes = [
            self.spelling_codes.setdefault(spelling, len(self.spelling_codes)) for spelling in value_slice.met or ()
        ]
        for name_indexes, items in value_slice.layouts:
            layout = tuple(map(codes.__getitem__, name_indexes))
            self._layout_codes[positions[items]] = self._layouts.setdefault(layout, len(self._layouts))

    def has_property(self, predicate: Callable[[Spelling], bool], positions: Positions) -> Mask:
        """Return the mask of `positions` with a name that satisfies `predicate`. Their layouts must be recorded."""
        matching_codes = {code for spelling, code in list(self.spelling_codes.items()) if predicate(spelling)}
        by_layout = np.array([not matching_codes.isdisjoint(layout) for layout in list(self._layouts)], np.bool_)
        return by_layout[self._layout_codes[positions]]
