"""Pages of matches, computed without reading the tree where Navisworks' search allows.

That search proposes the candidates, or counts the elements of each type. The conditions are then tested here, on the
candidates' values or on the distinct types.
"""

from collections.abc import Iterable, Sequence
from dataclasses import field, replace
from functools import partial
from itertools import compress
from typing import NamedTuple

from nwd_gateway.core.pagination import Page
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.model.filters.arguments import Search
from nwd_gateway.model.filters.condition import Condition
from nwd_gateway.model.filters.engine import apply_conditions, build_condition_groups, find_matches
from nwd_gateway.model.filters.prefilter import get_search_fragment
from nwd_gateway.model.filters.search_notes import SearchNotes
from nwd_gateway.model.index.candidate_search import list_common_cases
from nwd_gateway.model.index.column import Column
from nwd_gateway.model.index.column_names import PropertyReference, parse_column
from nwd_gateway.model.index.element_search import NATIVE_SEARCH_THRESHOLD
from nwd_gateway.model.index.elements import format_type_name
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.items.item_table import ItemPage, build_item_page, list_items
from nwd_host.contract.keys import Key


class MatchPage(Result):
    items: ItemPage = field(metadata=INLINE)
    notes: SearchNotes | None = field(default=None, metadata=INLINE)


class _TypeMatches(NamedTuple):
    categories: list[str]
    classes: list[str]
    """With `categories`: the regular elements that match."""
    other_keys: list[Key]
    """The matches that are not regular elements."""
    total: int


class _KeyMatches(NamedTuple):
    keys: list[Key]
    notes: SearchNotes


def list_matches(model: Model, search: Search, page: Page, columns: Sequence[str] = ()) -> MatchPage:
    """Return `page` of the matches of `search` with the extra `columns`, their exact total and their handle."""
    if search.filters and not search.is_scoped and not model.has_whole_tree and model.element_search.is_available:
        groups = build_condition_groups(search.filters, search.match, search.case_sensitive)
        search_json = search.model_dump_json()
        if len(search.filters) == 1 and groups[0][0].column == "type" and not search.topmost_only:
            if item_page := _list_by_type(model, search, groups[0][0], page, columns):
                return MatchPage(items=item_page)
        elif matches := model.memoize(search_json, partial(_match_candidates, model, search, groups)):
            keys = matches.keys
            page_items = model.get_items(keys[page.get_slice(len(keys))])
            handle = model.create_deferred_handle(search_json + str(keys), partial(Model.get_items, keys=keys))
            return MatchPage(items=build_item_page(page_items, len(keys), handle, page, columns), notes=matches.notes)
    items, notes = find_matches(model, search)
    return MatchPage(items=list_items(model, items, page, columns), notes=notes)


def _find_items(search: Search, model: Model) -> Items:
    return find_matches(model, search).items


def _list_by_type(
    model: Model, search: Search, condition: Condition, page: Page, columns: Sequence[str]
) -> ItemPage | None:
    search_json = search.model_dump_json()
    matches = model.memoize(search_json, partial(_match_types, model, condition))
    if matches is None or (page_slice := page.get_slice(matches.total)).stop > NATIVE_SEARCH_THRESHOLD:
        return None
    list_regular = partial(model.element_search.list_regular, matches.categories, matches.classes, page_slice.stop)
    regular_keys = model.memoize(f"{search_json} up to {page_slice.stop}", list_regular)
    # Nothing documents that a search lists its matches in tree order.
    if regular_keys != sorted(regular_keys):
        return None
    keys = sorted([*regular_keys, *matches.other_keys])
    # No edit changes an item's type, so the filter finds the same items for as long as the tree holds.
    handle = model.create_deferred_handle(search_json, partial(_find_items, search))
    return build_item_page(model.get_items(keys[page_slice]), matches.total, handle, page, columns)


def _match_types(model: Model, condition: Condition) -> _TypeMatches | None:
    search, fragment = model.element_search, get_search_fragment(condition)
    if fragment is None or search.irregular_keys is None or (counts := search.type_counts) is None:
        return None
    if (unidentified := search.list_unidentified_by_class(fragment, search.item_count // 10)) is None:
        return None
    irregular_items = model.read_items_without_walk(sorted({*search.irregular_keys, *unidentified}))
    other_keys = list(compress(irregular_items.get_keys(), condition.test_column(irregular_items.read_column("type"))))
    categories = list(compress(counts.by_category, condition.test_column(Column.from_values(list(counts.by_category)))))
    class_types = Column.from_values([format_type_name(name) for name in counts.by_class])
    classes = list(compress(counts.by_class, condition.test_column(class_types)))
    regular_count = sum(map(counts.by_category.__getitem__, categories)) + sum(
        map(counts.by_class.__getitem__, classes)
    )
    return _TypeMatches(categories, classes, other_keys, regular_count + len(other_keys))


def _match_candidates(model: Model, search: Search, groups: list[list[Condition]]) -> _KeyMatches | None:
    candidates: list[Items] = []
    is_narrowed = False
    for group in groups:
        if (keys := _get_first(_search_built_in(model, condition) for condition in group)) is not None:
            candidates.append(model.read_items_without_walk(sorted(keys)))
        elif (holders := _get_first(_search_property(model, condition) for condition in group)) is not None:
            candidates.append(holders)
            is_narrowed = True
        else:
            return None
    if len(candidates) > 1:
        candidates = [model.read_items_without_walk(sorted({key for items in candidates for key in items.get_keys()}))]
    items, notes = apply_conditions(candidates[0], groups)
    if is_narrowed:
        coverage = {name: replace(counts, narrowed_by_search=True) for name, counts in notes.properties.items()}
        notes = replace(notes, properties=coverage)
    return _KeyMatches((items.select_topmost() if search.topmost_only else items).get_keys(), notes)


def _get_first[T](results: Iterable[T | None]) -> T | None:
    return next((result for result in results if result is not None), None)


def _search_built_in(model: Model, condition: Condition) -> list[Key] | None:
    """Return a superset of the matches of a condition on the name or the type."""
    search, parts = model.element_search, parse_column(condition.column)
    if parts == ["name"] and (fragment := get_search_fragment(condition)):
        return search.list_by_name(fragment, search.item_count // 10)
    if parts == ["type"] and (matches := _match_types(model, condition)) and matches.total <= NATIVE_SEARCH_THRESHOLD:
        return [*search.list_regular(matches.categories, matches.classes, matches.total), *matches.other_keys]
    return None


def _search_property(model: Model, condition: Condition) -> Items | None:
    """Return a superset of the matches of a text condition on properties."""
    parts, fragment = parse_column(condition.column), get_search_fragment(condition)
    properties = [part for part in parts if isinstance(part, PropertyReference)]
    if fragment is None or len(properties) < len(parts):
        return None
    lookups = [lookup for reference in properties for lookup in reference.lookups]
    names = {spelling for lookup in lookups for spelling in list_common_cases(lookup.name)}
    while (keys := model.element_search.list_by_text(sorted(names), fragment)) is not None:
        if (holders := model.element_search.list_constant_holders(properties)) is None:
            return None
        candidates = model.read_items_without_walk(sorted({*keys, *holders}))
        stored = candidates.index.properties.read_properties(lookups, candidates.positions)
        spellings = [spelling for stored_property in stored for spelling in stored_property.spellings]
        # Named constants are found by their property's exact name, so that name must have been among those tried.
        if not spellings:
            return None
        if all({spelling.name, spelling.internal_name} & names for spelling in spellings):
            return candidates
        names.update(spelling.name for spelling in spellings)
    return None
