"""Candidate items from the host's own search, so that fewer items are read."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, product

import numpy as np

from nwd_gateway.core.jobs import report_progress
from nwd_gateway.model.index.column import Positions, mask_to_positions
from nwd_gateway.model.index.host_reader import HostReader
from nwd_gateway.model.index.tree import Tree
from nwd_host.contract.bulk_reads import SearchCandidates, Spelling
from nwd_host.contract.item_queries import CountMatches, ItemQuery, ReadMatchKeys
from nwd_host.contract.keys import Key

ITEMS_PER_OPEN_SEARCH = 50_000
"""A search of every property is slow and cannot be interrupted, so each request covers this many items."""

_NUMERIC_FRAGMENT = re.compile(r"[-+.,;:\d et]*")
"""Text that may be part of a number, a date or a point."""
_OCCURRENCE_SUFFIX = re.compile(r" \(\d+\)$")
_WORD_START = re.compile(r"(?<![^\W\d_])(?=[^\W\d_])|(?<=[a-z])(?=[A-Z])")
_MAX_VARIED_WORD_COUNT = 5


def list_query_matches(reader: HostReader, query: ItemQuery, limit: int) -> list[Key]:
    """Return the keys of the first `limit` matches of `query`."""
    keys: list[Key] = []
    while len(keys) < limit:
        report_progress("Searching", len(keys), limit)
        response = reader.call(ReadMatchKeys(query=query, start=len(keys), stop=limit))
        keys += response.keys
        limit = min(limit, response.total)
    return keys


def list_all_matches(reader: HostReader, queries: list[ItemQuery], limit: int) -> list[Key] | None:
    """Return the keys of all matches of `queries`; None if there are more than `limit`."""
    counts = [reader.call(CountMatches(query=query)) for query in queries]
    if sum(counts) > limit:
        return None
    return [
        key for query, count in zip(queries, counts, strict=True) for key in list_query_matches(reader, query, count)
    ]


def search_keys(reader: HostReader, request: SearchCandidates) -> list[Key] | None:
    """Return the matches of `request`; None if there are too many, or the host cannot tell."""
    # The host's search knows a property that repeats in a tab only by its name without the number.
    unnumbered = (spelling._replace(name=_OCCURRENCE_SUFFIX.sub("", spelling.name)) for spelling in request.spellings)
    spellings = list(dict.fromkeys([*request.spellings, *unnumbered]))
    keys: list[Key] = []
    while (
        response := reader.call(request.model_copy(update={"start": len(keys), "spellings": spellings}))
    ) is not None:
        keys += response.keys
        if len(keys) >= response.total:
            return keys
        report_progress("Searching", len(keys), response.total)
    return None


def search_positions(reader: HostReader, tree: Tree, request: SearchCandidates) -> Positions | None:
    """Return the matches of `request` as positions in `tree`; None as for `search_keys`."""
    keys = search_keys(reader, request)
    return None if keys is None else tree.get_positions(keys)


def search_text(
    reader: HostReader, scopes: Iterable[Sequence[Key]], names: Iterable[str], text: str, limit: int
) -> list[Key] | None:
    """Return the items in `scopes` with `text` in any property, or with a named constant under one of `names`.

    The result is None past `limit` items, and where `text` could be part of a value that is not text.
    """
    if _NUMERIC_FRAGMENT.fullmatch(text) or text in "true false":
        return None
    keys: list[Key] = []
    spellings = [Spelling("", name) for name in dict.fromkeys(chain.from_iterable(map(_list_case_variants, names)))]
    for scope in scopes:
        report_progress("Searching", len(keys))
        # A text that is common in one scope is likely to be so in all: listing its matches would be wasted.
        scope_limit = min(limit - len(keys), ITEMS_PER_OPEN_SEARCH // 4)
        request = SearchCandidates(
            spellings=spellings, contains=text, under_any_name=True, within=tuple(scope), limit=scope_limit
        )
        if (matches := search_keys(reader, request)) is None:
            return None
        keys += matches
    return keys


def search_under_any_name(reader: HostReader, tree: Tree, names: Iterable[str], text: str) -> Positions | None:
    """Return a superset of `search_text` for `names` and `text` on the whole `tree`; None if it saves few reads."""
    sizes = tree.ends - tree.all_positions
    is_large = sizes > ITEMS_PER_OPEN_SEARCH
    branches = tree.select_topmost(mask_to_positions(~is_large))
    starts = np.flatnonzero(np.diff(np.cumsum(sizes[branches]) // ITEMS_PER_OPEN_SEARCH)) + 1
    keys = search_text(reader, map(tree.get_keys, np.split(branches, starts)), names, text, len(tree) // 4)
    return None if keys is None else np.concatenate([mask_to_positions(is_large), tree.get_positions(keys)])


def list_common_cases(name: str) -> list[str]:
    """Return `name` in the usual letter cases."""
    return list(dict.fromkeys(case(name) for case in (str, str.lower, str.upper, str.title, str.capitalize)))


def _list_case_variants(name: str) -> list[str]:
    """Return `name` in the usual letter cases, and with each combination of capitalized and lower-case words."""
    words = list(filter(None, _WORD_START.split(name)))
    if len(words) > _MAX_VARIED_WORD_COUNT:
        return list_common_cases(name)
    cases = [(word.lower(), word.capitalize()) for word in words]
    return [*list_common_cases(name), *map("".join, product(*cases))]
