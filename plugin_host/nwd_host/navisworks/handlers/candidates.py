"""Candidate items from Navisworks' own Search, with only those conditions for which it returns a superset."""

from collections.abc import Iterable, Iterator
from typing import Any

from Autodesk.Navisworks.Api import (
    NamedConstant,
    Search,
    SearchCondition,
    SearchConditionComparison,
    SearchConditionOptions,
    VariantData,
    VariantDataType,
)
from System import Array, Enum
from System import Exception as DotNetException

from nwd_host.contract.bulk_reads import ANY_PROPERTY, Candidates, SearchCandidates, Spelling
from nwd_host.navisworks import loops, searches
from nwd_host.navisworks.adapter import NavisworksAdapter
from nwd_host.server.adapter import handler
from nwd_host.server.sliced_work import Sliced

_ANY = Spelling("", "")
# pythonnet compiles an enum's operators on first use. At import, that does not block the UI thread.
_ANY_CATEGORY = SearchConditionOptions.IgnoreCategoryDisplayName | SearchConditionOptions.IgnoreCategoryName
_ANY_NAME = SearchConditionOptions.IgnorePropertyDisplayName | SearchConditionOptions.IgnorePropertyName
_NON_TEXT_TYPES = [kind for kind in Enum.GetValues(VariantDataType) if kind != VariantDataType.DisplayString]


class _CandidateCache(dict[object, Any]):
    """The one native collection whose keys are still being read, by its query. It holds no ModelItem."""


def watch_candidate_cache(host: NavisworksAdapter, document: Any) -> None:
    """Clear the cache when the models of `document` change."""
    host.changes.subscribe(document.Models.CollectionChanged, lambda *_: host.state.get(_CandidateCache).clear())


@handler
def search_candidates(host: NavisworksAdapter, request: SearchCandidates) -> Sliced[Candidates | None]:
    """Return the keys from `request.start` of a superset of the matching items.

    Return None if there are more than `request.limit`, or if Navisworks cannot run the search.
    """
    query = (host.get_revisions(), repr(request.spellings), request.contains, request.under_any_name, request.within)
    cache = host.state.get(_CandidateCache)
    matches = cache.pop(query, None)
    cache.clear()
    if matches is None:
        if not (yield from _supports_wildcard_names(host.document, request)):
            return None
        yield
        search = yield from _build_search(
            _build_any_name_groups(request) if request.under_any_name else _build_condition_groups(request)
        )
        scope = (yield from loops.resolve_items(host, request.within)) if request.within else None
        matches = yield from searches.find_all(host.document, search, scope)
        if matches.Count <= request.limit:
            matches = yield from searches.add_nested_matches(host.document, search, matches)
    if matches.Count > request.limit:
        return None
    batch = loops.read_key_batch(host, matches, request.start)
    if request.start + len(batch.keys) < batch.total:
        cache[query] = matches
    return batch


def _build_any_name_groups(request: SearchCandidates) -> Iterator[list[Any]]:
    yield [_build_presence_condition(_ANY).DisplayStringContains(request.contains).IgnoreStringValueCase()]
    for presence in map(_build_presence_condition, request.spellings):
        yield from (
            [presence.SameType(kind)] for kind in (VariantDataType.NamedConstant, VariantDataType.IdentifierString)
        )


def _build_condition_groups(request: SearchCandidates) -> Iterator[list[Any]]:
    """Yield the OR groups of `request`. A text test skips values of other types, so those get their own groups."""
    text = VariantDataType.DisplayString
    for index, presence in enumerate(map(_build_presence_condition, request.spellings)):
        if request.contains is None:
            yield [presence]
            continue
        yield [presence.DisplayStringContains(request.contains).IgnoreStringValueCase()]
        if index:
            yield [presence, presence.SameType(text).Negate()]
        else:
            # An item can have two properties of one name; a negation would miss a number beside a text.
            yield from ([presence.SameType(kind)] for kind in _NON_TEXT_TYPES)


def _build_presence_condition(spelling: Spelling) -> Any:
    options = SearchConditionOptions
    by_category = options.IgnoreCategoryDisplayName if _is_internal(spelling.category) else options.IgnoreCategoryName
    by_name = options.IgnorePropertyDisplayName if _is_internal(spelling.name) else options.IgnorePropertyName
    if not spelling.category:
        by_category = _ANY_CATEGORY
    if not spelling.name:
        by_name = _ANY_NAME
    names = (NamedConstant(name, name) for name in (spelling.category, spelling.name))
    comparisons = SearchConditionComparison
    comparison = comparisons.HasCategory if spelling.name == ANY_PROPERTY else comparisons.HasProperty
    return SearchCondition(*names, by_category | by_name, comparison, VariantData())


def _is_internal(name: str) -> bool:
    return name.startswith(("LcOa", "LcOp", "LcRevit", "LcIFC", "LcATF", "lcld"))


def _build_search(condition_groups: Iterable[list[Any]]) -> Sliced[Any]:
    search = Search()
    search.Selection.SelectAll()
    search.PruneBelowMatch = True
    for conditions in condition_groups:
        search.SearchConditions.AddGroup(Array[SearchCondition](conditions))
        yield
    return search


def _supports_wildcard_names(document: Any, request: SearchCandidates) -> Sliced[bool]:
    """Test on an existing text value whether a condition can omit its category or name, which is undocumented."""
    if all(spelling.category for spelling in request.spellings) and not request.under_any_name:
        return True
    tabs = document.Models.First.RootItem.PropertyCategories
    texts = (data_property for tab in tabs for data_property in tab.Properties if data_property.Value.IsDisplayString)
    try:
        if (sample := next(texts, None)) is None:
            return False
        name, text = sample.DisplayName, sample.Value.ToDisplayString()
        yield
        presence = _build_presence_condition(_ANY if request.under_any_name else Spelling("", name))
        probe = yield from _build_search([[presence.DisplayStringContains(text)]])
        return probe.FindFirst(document, False) is not None
    except DotNetException:
        return False
