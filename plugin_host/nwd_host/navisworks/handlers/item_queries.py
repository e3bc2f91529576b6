"""Chains of native searches, whose intermediate results stay in Navisworks."""

import threading
from typing import Any

from NwdMcp import CandidateReader

from nwd_host.contract.item_queries import CountMatches, CountMatchesByRoot, CountValues, ItemQuery, ReadMatchKeys
from nwd_host.contract.sets import NativeSearch, SearchOption, SearchValue
from nwd_host.navisworks import loops, searches
from nwd_host.navisworks.adapter import NavisworksAdapter
from nwd_host.navisworks.replies import copy_reply
from nwd_host.server.adapter import RawJson, handler
from nwd_host.server.sliced_work import Sliced

_CACHE_TIMEOUT_S = 3.0


class _MatchCache:
    """The native collections of recent queries. They can be large, so they are released once the gateway is idle."""

    def __init__(self) -> None:
        self.collections: dict[object, Any] = {}
        self._timer: threading.Timer | None = None

    def restart_timer(self) -> None:
        """Postpone the release of the collections by `_CACHE_TIMEOUT_S`."""
        if self._timer:
            self._timer.cancel()
        self._timer = threading.Timer(_CACHE_TIMEOUT_S, self.collections.clear)
        self._timer.daemon = True
        self._timer.start()


def watch_match_cache(host: NavisworksAdapter, document: Any) -> None:
    """Clear the cache when the models of `document` change."""
    host.changes.subscribe(
        document.Models.CollectionChanged, lambda *_: host.state.get(_MatchCache).collections.clear()
    )


@handler
def count_matches(host: NavisworksAdapter, request: CountMatches) -> Sliced[int]:
    """Return the number of items that match `request.query`."""
    matches = yield from _run_query(host, request.query)
    return int(matches.Count)


@handler
def count_matches_by_root(host: NavisworksAdapter, request: CountMatchesByRoot) -> Sliced[list[int]]:
    """Return the number of matches of `request.search` under each of `request.roots`."""
    search, counts = searches.build_search(request.search, host.meters_per_unit), []
    for key in request.roots:
        scope = yield from loops.resolve_items(host, [key])
        counts.append(int((yield from searches.find_all(host.document, search, scope)).Count))
    return counts


@handler
def count_values(host: NavisworksAdapter, request: CountValues) -> Sliced[dict[str, int] | None]:
    """Count the matches of `request.query` by their text value of `request.field`, or return None if that fails.

    It reads the first match's value and searches for the matches with another value, until none is left.
    """
    field, counts = request.field, dict[str, int]()
    if field.category is None or field.property is None:
        return None
    remaining = yield from _run_query(host, request.query)
    while remaining.Count:
        data_property = remaining.First.PropertyCategories.FindPropertyByName(
            field.category.internal, field.property.internal
        )
        if data_property is None or not data_property.Value.IsDisplayString or len(counts) == request.limit:
            return None
        value = SearchValue(data=data_property.Value.ToDisplayString())
        inequality = field.model_copy(
            update={"test": "equals", "value": value, "options": field.options | SearchOption.NEGATE}
        )
        search = searches.build_search(
            NativeSearch(conditions=[inequality], topmost_only=True, locations="selected"), host.meters_per_unit
        )
        different = yield from searches.find_all(host.document, search, remaining)
        if different.Count == remaining.Count:
            return None
        counts[str(value.data)] = remaining.Count - different.Count
        remaining = different
    return counts


@handler
def read_match_keys(host: NavisworksAdapter, request: ReadMatchKeys) -> Sliced[RawJson]:
    """Return the keys of the matches of `request.query`, from index `request.start` up to `request.stop`."""
    matches = yield from _run_query(host, request.query)
    return copy_reply(CandidateReader.Read(host.document, matches, request.start, request.stop))


def _run_query(host: NavisworksAdapter, query: ItemQuery) -> Sliced[Any]:
    """Return the matches of `query` as a `ModelItemCollection`, reusing those of its prefixes."""
    cache = host.state.get(_MatchCache)
    cache.restart_timer()
    cache_key: tuple[object, ...] = (host.get_revisions(), query.within)
    matches = None
    for step in query.steps:
        cache_key += (step.model_dump_json(),)
        if (cached := cache.collections.get(cache_key)) is None:
            if matches is None and query.within:
                matches = yield from loops.resolve_items(host, query.within)
            cached = yield from searches.find_all(
                host.document, searches.build_search(step, host.meters_per_unit), matches
            )
            cache.collections[cache_key] = cached
        matches = cached
    return matches
