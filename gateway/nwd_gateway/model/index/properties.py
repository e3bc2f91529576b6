"""The cache of requested properties, each read once per item."""

import threading
from collections.abc import Iterator, Sequence

import numpy as np
from cachetools import LRUCache

from nwd_gateway.core.jobs import FairLock, prefetch_slices, report_progress
from nwd_gateway.model.index.column import Column, Dictionary, Mask, Positions, sort_unique
from nwd_gateway.model.index.host_reader import HostReader, read_missing
from nwd_gateway.model.index.property_presence import PropertyPresenceIndex
from nwd_gateway.model.index.revit import ELEMENT_TABS, REFERENCE_TAB, normalize_values
from nwd_gateway.model.index.tree import Tree
from nwd_host.contract.bulk_reads import (
    ANY_PROPERTY,
    PropertyName,
    ReadProperties,
    ReadValues,
    Spelling,
    Value,
    ValueSlice,
)

_MAX_CACHED_CELL_COUNT = 60_000_000  # about 400 MB
_SCAN_BATCH_SIZE = 1000


def _get_case_mismatch(name: PropertyName, spelling: Spelling) -> int:
    """Return 0 if `spelling` is exactly `name`, 1 if only the category differs in letter case, else 2 or 3."""
    names = (spelling.name.strip(), spelling.internal_name, ANY_PROPERTY)
    categories = (spelling.category.strip(), spelling.internal_category)
    category_differs = name.category is not None and name.category.strip() not in categories
    return 2 * (name.name.strip() not in names) + category_differs


def _get_precedence(name: PropertyName, spelling: Spelling) -> tuple[int, bool, str, bool, str]:
    """Order an item's matches for `name`, so that its value does not depend on the rest of the slice."""
    is_other_tab = spelling.internal_category not in ELEMENT_TABS
    # A host may stop reading a tab at the exact display name.
    is_other_name = spelling.name != name.name
    return _get_case_mismatch(name, spelling), is_other_tab, spelling.category, is_other_name, spelling.name


class StoredProperty:
    """The values of one property name, for the items read so far."""

    def __init__(self, name: PropertyName, item_count: int) -> None:
        self.name = name
        self.column = Column(np.zeros(item_count, np.int32), Dictionary())
        self.is_read = np.zeros(item_count, np.bool_)
        self.spellings: dict[Spelling, int] = {}
        self._spelling_codes = np.zeros(item_count, np.int16)
        self._ambiguous_items: dict[int, Mask] = {}
        """By spelling code: the items that have that spelling besides the one whose value is stored."""

    def store_values(self, spelling: Spelling, positions: Positions, values: Sequence[Value]) -> None:
        """Store `values` of `spelling` for `positions`. An item keeps the first value that it is given."""
        code = self.spellings.setdefault(spelling, len(self.spellings) + 1)
        codes = self.column.dictionary.encode(values)
        is_first = self.column.codes[positions] == 0
        self.column.codes[positions[is_first]] = codes[is_first]
        self._spelling_codes[positions[is_first]] = code
        if not is_first.all():
            # A spelling with a greater case mismatch than the stored one does not make the name ambiguous.
            mismatches = np.array(
                [0, *(_get_case_mismatch(self.name, known_spelling) for known_spelling in self.spellings)]
            )
            tied = positions[~is_first & (mismatches[self._spelling_codes[positions]] == mismatches[code])]
            self._ambiguous_items.setdefault(code, np.zeros_like(self.is_read))[tied] = True

    def copy_to(self, target: StoredProperty, target_positions: Positions) -> None:
        """Fill the empty `target`, in which this property's items are at `target_positions`."""
        # Another job may still be storing values, and marks them as read last.
        is_read = self.is_read.copy()
        positions = target_positions[is_read]
        target.column = Column(target.column.codes, self.column.dictionary)
        target.column.codes[positions] = self.column.codes[is_read]
        target.is_read[positions] = True
        target.spellings = dict(self.spellings)
        target._spelling_codes[positions] = self._spelling_codes[is_read]
        for code, items in list(self._ambiguous_items.items()):
            target._ambiguous_items.setdefault(code, np.zeros_like(target.is_read))[positions] = items[is_read]

    def list_spellings(self, positions: Positions) -> list[Spelling]:
        """Return the spellings that the items at `positions` have for this name."""
        used_codes = set(sort_unique(self._spelling_codes[positions].astype(np.int32)).tolist())
        used_codes |= {code for code, items in list(self._ambiguous_items.items()) if items[positions].any()}
        return [spelling for spelling, code in list(self.spellings.items()) if code in used_codes]


class PropertyStore:
    def __init__(self, reader: HostReader, tree: Tree) -> None:
        self._reader = reader
        self._tree = tree
        capacity = max(_MAX_CACHED_CELL_COUNT // (len(tree) + 1), 32)
        self._stored: LRUCache[PropertyName, StoredProperty] = LRUCache(capacity)
        self._lock = threading.Lock()
        self._read_lock = FairLock()
        self.presence = PropertyPresenceIndex(len(tree))

    def get_stored(self, name: PropertyName) -> StoredProperty:
        """Return the cached values of `name`, without reading any."""
        with self._lock:
            if (stored := self._stored.get(name)) is None:
                stored = self._stored[name] = StoredProperty(name, len(self._tree))
        return stored

    def copy_to(self, target: PropertyStore) -> None:
        """Fill the empty `target`, whose tree contains this store's, with the values read so far."""
        positions = target._tree.get_positions(self._tree.get_keys(self._tree.all_positions))
        with self._lock:
            properties = list(self._stored.values())
        for stored_property in properties:
            stored_property.copy_to(target.get_stored(stored_property.name), positions)

    def read_properties(self, names: Sequence[PropertyName], positions: Positions) -> list[StoredProperty]:
        """Read the properties `names` of `positions` in one pass.

        Where an item has a name in several letter cases, the exact one counts. A name without a category never means a
        property of a referenced element.
        """
        stored = [self.get_stored(name) for name in names]
        targets = [
            stored_property for stored_property in dict.fromkeys(stored) if not stored_property.is_read[positions].all()
        ]
        requested = [stored_property.name for stored_property in targets]

        def is_unread(batch: Positions) -> Mask:
            return np.logical_or.reduce([~stored_property.is_read[batch] for stored_property in targets])

        def read_slice(batch: Positions) -> int:
            value_slice = self._reader.call(ReadValues(keys=self._tree.get_keys(batch), names=requested))
            self.store_slice(targets, batch, value_slice)
            return value_slice.done

        if targets:
            read_missing(positions, is_unread, read_slice, self._read_lock, "Reading properties")
        return stored

    def store_slice(self, targets: Sequence[StoredProperty], positions: Positions, value_slice: ValueSlice) -> None:
        """Store `value_slice`, the host's reply for the names of `targets` and the items at `positions`."""
        normalize_values(value_slice)
        for hits in sorted(
            value_slice.hits, key=lambda hits: _get_precedence(targets[hits.wanted].name, hits.spelling)
        ):
            items, target = positions[hits.items], targets[hits.wanted]
            if target.name.category is None and hits.spelling.internal_category == REFERENCE_TAB:
                continue
            is_new = ~target.is_read[items]
            values = [value_slice.values[code] for code in np.array(hits.values)[is_new].tolist()]
            target.store_values(hits.spelling, items[is_new], values)
        for target in targets:
            target.is_read[positions[: value_slice.done]] = True
        self.presence.add_slice(positions, value_slice)

    def read_columns(self, names: Sequence[PropertyName], positions: Positions) -> list[Column]:
        """Return a column of `positions` for each of `names`, read in one pass."""
        return [stored_property.column.take(positions) for stored_property in self.read_properties(names, positions)]

    def scan_slices(
        self, positions: Positions, names: list[PropertyName] | None = None
    ) -> Iterator[tuple[Positions, ValueSlice]]:
        """Yield batches of `positions` with their properties `names`, or all if that is None. Nothing is cached."""
        slices = self._read_slices(positions, names)
        return prefetch_slices(slices) if len(positions) > _SCAN_BATCH_SIZE else slices

    def _read_slices(
        self, positions: Positions, names: list[PropertyName] | None
    ) -> Iterator[tuple[Positions, ValueSlice]]:
        offset = 0
        while offset < len(positions):
            report_progress("Reading properties", offset, len(positions))
            batch = positions[offset : offset + _SCAN_BATCH_SIZE]
            keys = self._tree.get_keys(batch)
            value_slice = self._reader.call(
                ReadProperties(keys=keys) if names is None else ReadValues(keys=keys, names=names)
            )
            yield batch[: value_slice.done], normalize_values(value_slice)
            offset += value_slice.done

    def scan_items(
        self, positions: Positions, names: list[PropertyName] | None = None
    ) -> Iterator[dict[Spelling, Value]]:
        """Yield for each of `positions` its properties `names`, or all if that is None. Nothing is cached."""
        for batch, value_slice in self.scan_slices(positions, names):
            items: list[dict[Spelling, Value]] = [{} for _ in batch]
            for hits in value_slice.hits:
                for item, code in zip(hits.items, hits.values, strict=True):
                    items[item][hits.spelling] = value_slice.values[code]
            yield from items
