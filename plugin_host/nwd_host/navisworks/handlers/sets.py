"""Selection sets and search sets, which Navisworks evaluates itself."""

import uuid
from collections.abc import Callable
from typing import Any

from Autodesk.Navisworks.Api import SelectionSet

from nwd_host.common.errors import NwdError
from nwd_host.contract.keys import encode_key_step
from nwd_host.contract.saved_items import SavedId, build_missing_item_error
from nwd_host.contract.selection import KeySlice
from nwd_host.contract.sets import (
    EvaluateSet,
    NativeSearch,
    ReadSearchValues,
    ReadSets,
    RunSearch,
    SaveSet,
    SearchValue,
    SetContent,
    StoredSet,
)
from nwd_host.navisworks import loops, searches
from nwd_host.navisworks.adapter import NavisworksAdapter
from nwd_host.navisworks.key_slices import read_first_slice
from nwd_host.navisworks.saved_trees import SavedTree
from nwd_host.server.adapter import handler
from nwd_host.server.sliced_work import Sliced

_DELETED_SET = str(uuid.UUID(int=0))


def watch_sets(host: NavisworksAdapter, document: Any) -> None:
    """Classify changes to the sets of `document` as changes of saved items."""
    host.changes.classify_event(document.SelectionSets.Changed, saved_items=True)


@handler
def read_sets(host: NavisworksAdapter, request: ReadSets) -> Sliced[list[StoredSet]]:
    """Return the definitions of the sets `request.ids`, with their keys if `request.with_items` is set."""
    tree, stored_sets = SavedTree(host, "set"), []
    for saved_id in request.ids:
        stored_sets.append((yield from _describe_set(host, tree, _find_set(tree, saved_id), request.with_items)))
        yield
    return stored_sets


@handler
def evaluate_set(host: NavisworksAdapter, request: EvaluateSet) -> KeySlice:
    """Return the first slice of the keys in the set `request.id`."""
    return read_first_slice(host, _find_set(SavedTree(host, "set"), request.id).GetSelectedItems(host.document))


@handler
def run_search(host: NavisworksAdapter, request: RunSearch) -> Sliced[KeySlice]:
    """Return the first slice of the keys that match the search `request.content`."""
    search = yield from _build_scoped_search(host, request.content)
    _add_scope_sets(search, SavedTree(host, "set"), request.content)
    return read_first_slice(host, search.FindAll(host.document, False))


@handler
def save_set(host: NavisworksAdapter, request: SaveSet) -> Sliced[Callable[[], SavedId]]:
    """Prepare to store `request.content` at `request.slot`, preserving the comments of a set that it replaces."""
    tree, content = SavedTree(host, "set"), request.content
    definition = (
        yield from _build_scoped_search(host, content)
        if content.search
        else loops.resolve_items(host, content.keys or [])
    )

    def apply() -> SavedId:
        _add_scope_sets(definition, tree, content)
        item = SelectionSet(definition)
        if (existing := tree.lookup(request.slot.id)) is not None and existing.Comments.Count:
            item.Comments.CopyFrom(existing.Comments)
        return tree.save(request.slot, item)

    return apply


@handler
def read_search_values(host: NavisworksAdapter, request: ReadSearchValues) -> Sliced[list[SearchValue]]:
    """Return the distinct typed values of the property `request.spelling` on `request.keys`."""
    spelling, meters_per_unit, values = request.spelling, host.meters_per_unit, []
    for item in (yield from loops.resolve_items(host, request.keys)):
        if (
            data_property := item.PropertyCategories.FindPropertyByDisplayName(spelling.category, spelling.name)
        ) is not None:
            values.append(searches.to_search_value(data_property.Value, meters_per_unit))
        yield
    return list(dict.fromkeys(values))


def _find_set(tree: SavedTree, saved_id: SavedId) -> Any:
    if not isinstance(item := tree.find(saved_id), SelectionSet):
        raise build_missing_item_error("set", saved_id)
    return item


def _build_scoped_search(host: NavisworksAdapter, content: SetContent) -> Sliced[Any]:
    if not isinstance(content.search, NativeSearch):
        raise NwdError("UNSUPPORTED", "content.search must be a native search: Navisworks stores no other kind.")
    search = searches.build_search(content.search, host.meters_per_unit)
    if content.keys is not None:
        search.Selection.CopyFrom((yield from loops.resolve_items(host, content.keys)))
    elif not content.in_sets:
        # A new search has an empty scope. SelectAll, unlike the roots, includes files that are appended later.
        search.Selection.SelectAll()
    return search


def _add_scope_sets(search: Any, tree: SavedTree, content: SetContent) -> None:
    for set_id in content.in_sets:
        search.Selection.SelectionSources.Add(tree.part.CreateSelectionSource(tree.find(set_id)))


def _describe_set(host: NavisworksAdapter, tree: SavedTree, item: Any, with_items: bool) -> Sliced[StoredSet]:
    if not item.HasSearch:
        items = item.GetSelectedItems(host.document)
        item_keys = (yield from loops.read_keys(host, items)) if with_items else None
        return StoredSet(content=SetContent(keys=item_keys), count=items.Count)
    search = item.Search
    scope = search.Selection
    keys = (yield from loops.read_keys(host, scope.ExplicitSelection)) if scope.HasExplicitSelection else []
    in_sets = []
    for source in scope.SelectionSources:
        if (target := tree.part.ResolveSelectionSource(source)) is not None:
            in_sets.append(tree.get_id(target))
        elif (items := source.TryGetSelectedItems(host.document)) is not None:
            keys += yield from loops.read_keys(host, items)
        else:
            in_sets.append(_DELETED_SET)
    is_unscoped = set(keys) >= set(map(encode_key_step, range(host.document.Models.Count)))
    content = SetContent(
        search=searches.describe_search(search, host.meters_per_unit),
        keys=None if is_unscoped or (in_sets and not keys) else keys,
        in_sets=() if is_unscoped else tuple(in_sets),
    )
    return StoredSet(content=content)
