"""The property names of a model, found without reading every property of every item."""

import threading
from functools import cached_property

import numpy as np
from cachetools import FIFOCache

from nwd_gateway.model.index.candidate_search import list_common_cases, search_positions, search_under_any_name
from nwd_gateway.model.index.column import Positions
from nwd_gateway.model.index.column_names import BUILT_IN_COLUMNS, PropertyReference, format_property_name
from nwd_gateway.model.index.element_search import NATIVE_SEARCH_THRESHOLD
from nwd_gateway.model.index.factorize import find_first_rows
from nwd_gateway.model.index.host_reader import HostReader
from nwd_gateway.model.index.named_constants import list_constant_holders
from nwd_gateway.model.index.properties import PropertyStore
from nwd_gateway.model.index.sizes import SIZE_COLUMNS
from nwd_gateway.model.index.tree import Tree
from nwd_host.common.errors import NwdError, find_nearest_names
from nwd_host.contract.bulk_reads import ANY_PROPERTY, SearchCandidates, Spelling

_SAMPLE_SIZE = 600
_MAX_CACHED_SEARCH_COUNT = 32


def select_stratified_sample(tree: Tree, positions: Positions, size: int) -> Positions:
    """Return at most `size` of `positions` in `tree`: one per model, depth and class, then one per parent's name."""
    if len(positions) <= size:
        return positions
    strata = tree.get_roots(positions).astype(np.int64) * 64 + tree.depths[positions] % 64
    strata = strata * len(tree.classes.dictionary.values) + tree.classes.codes[positions]
    substrata = strata * 1_000_003 + tree.names.codes[tree.parents[positions]]
    sample_rows = np.empty(0, np.int64)
    for rows in (find_first_rows(strata), find_first_rows(substrata), None):
        # Seeded, so that equal requests get equal replies; random, since models repeat in strides.
        pool = np.setdiff1d(np.arange(len(positions)) if rows is None else rows, sample_rows, assume_unique=True)
        count = min(size - len(sample_rows), len(pool))
        sample_rows = np.append(sample_rows, np.random.default_rng(0).choice(pool, count, replace=False))
    return positions[np.sort(sample_rows)]


class PropertyNameIndex:
    def __init__(self, reader: HostReader, tree: Tree, properties: PropertyStore, *, is_whole: bool) -> None:
        self._is_whole = is_whole
        self._reader = reader
        self._tree = tree
        self._properties = properties
        self._searches: FIFOCache[tuple[PropertyReference, str], Positions | None] = FIFOCache(_MAX_CACHED_SEARCH_COUNT)
        self._lock = threading.Lock()

    @property
    def is_complete(self) -> bool:
        """Whether all names are known, as they are once a name without a category has been read from every item."""
        return self._properties.presence.is_complete

    @property
    def is_searchable(self) -> bool:
        return (
            self._is_whole
            and len(self._tree) > NATIVE_SEARCH_THRESHOLD
            and self._reader.has_primitive(SearchCandidates)
        )

    @property
    def known_spellings(self) -> list[Spelling]:
        return [*self._properties.presence.spelling_codes, *([] if self.is_complete else self._sampled_spellings)]

    @cached_property
    def _sampled_spellings(self) -> list[Spelling]:
        sample = select_stratified_sample(self._tree, self._tree.all_positions, _SAMPLE_SIZE)
        return list(
            {hits.spelling: 0 for _, value_slice in self._properties.scan_slices(sample) for hits in value_slice.hits}
        )

    def list_read_spellings(self, reference: PropertyReference) -> list[Spelling]:
        """Return the spellings of `reference` among the items read so far."""
        return [
            spelling for name in reference.lookups for spelling in list(self._properties.get_stored(name).spellings)
        ]

    def has_property(self, reference: PropertyReference) -> bool:
        """Return whether any item has `reference`, searching or reading only if the known names do not decide."""
        if self.list_read_spellings(reference) or any(map(reference.matches, self.known_spellings)):
            return True
        if self.is_complete:
            return False
        request = SearchCandidates(spellings=self._list_common_spellings(reference), limit=len(self._tree) // 4)
        holders = search_positions(self._reader, self._tree, request) if self.is_searchable else None
        self._properties.read_properties(reference.lookups, self._tree.all_positions if holders is None else holders)
        return bool(self.list_read_spellings(reference))

    def select_holders(self, reference: PropertyReference, positions: Positions) -> Positions:
        """Return the `positions` that have `reference`. Requires `is_complete`."""
        return positions[self._properties.presence.has_property(reference.matches, positions)]

    def search_containing(self, reference: PropertyReference, fragment: str) -> Positions | None:
        """Return a superset of the items whose `reference` contains `fragment`; None if the search saves few reads."""
        with self._lock:
            if (reference, fragment) in self._searches:
                return self._searches[reference, fragment]
        matches = (self._search_by_name if self.is_complete else self._search_by_text)(reference, fragment)
        with self._lock:
            self._searches[reference, fragment] = matches
        return matches

    def create_unknown_error(self, reference: PropertyReference) -> NwdError:
        """Return the NOT_FOUND error for `reference`, which no item has."""
        return NwdError(
            "NOT_FOUND", self._describe_unknown(reference), "nwd_list_properties lists and searches the names."
        )

    def _describe_unknown(self, reference: PropertyReference) -> str:
        """Return the message that no item has `reference`, with the nearest known names."""
        category, name = reference.lookups[0]
        if name == ANY_PROPERTY:
            categories = find_nearest_names(
                category or "", dict.fromkeys(spelling.category for spelling in self.known_spellings), 5
            )
            return f"No item has the category {(category or '')[:120]!r}. Nearest: {', '.join(categories)}."
        labels = {format_property_name(spelling): spelling.name for spelling in self.known_spellings}
        close_names = find_nearest_names(name, labels.values(), 3)
        by_name = [
            label
            for close_name in close_names
            for label, property_name in labels.items()
            if property_name == close_name
        ]
        suggestions = dict.fromkeys(
            [*find_nearest_names(reference.text, [*labels, *BUILT_IN_COLUMNS, *SIZE_COLUMNS], 2), *by_name]
        )
        return f"No item has the property {reference.text[:120]!r}. Nearest: {', '.join(list(suggestions)[:6])}."

    def _search_by_name(self, reference: PropertyReference, fragment: str) -> Positions | None:
        if (holder_count := len(self.select_holders(reference, self._tree.all_positions))) <= NATIVE_SEARCH_THRESHOLD:
            return None
        # Listing a match costs more than reading it.
        request = SearchCandidates(
            spellings=self._list_known_spellings(reference), contains=fragment, limit=holder_count * 2 // 5
        )
        return search_positions(self._reader, self._tree, request)

    def _search_by_text(self, reference: PropertyReference, fragment: str) -> Positions | None:
        """Search for `fragment` in every property: the search needs exact names, and some are still unknown."""
        names = [
            spelling.name
            for spelling in (*self._list_known_spellings(reference), *self._list_common_spellings(reference))
        ]
        if (matches := search_under_any_name(self._reader, self._tree, names, fragment)) is None:
            return None
        holders = list_constant_holders(self._reader, [reference], len(self._tree))
        return None if holders is None else np.concatenate([matches, self._tree.get_positions(holders)])

    def _list_known_spellings(self, reference: PropertyReference) -> list[Spelling]:
        any_category = not reference.lookups[0].category
        spellings = filter(reference.matches, self.known_spellings)
        return list(
            dict.fromkeys(Spelling("" if any_category else spelling.category, spelling.name) for spelling in spellings)
        )

    @staticmethod
    def _list_common_spellings(reference: PropertyReference) -> list[Spelling]:
        """Return `reference` in the common letter cases."""
        category, name = reference.lookups[0]
        categories = list_common_cases(category or "")
        return [
            Spelling(category_case, name_case) for category_case in categories for name_case in list_common_cases(name)
        ]
