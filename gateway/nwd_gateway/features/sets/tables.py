"""Lists sets and their items."""

from collections.abc import Sequence
from dataclasses import field

from pydantic import JsonValue

from nwd_gateway.core.jobs import report_progress
from nwd_gateway.core.pagination import Page, TablePage
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.selection import SelectionCount, change_selection
from nwd_gateway.features.sets.evaluator import SetEvaluator, read_stored_sets
from nwd_gateway.model.index.condition_algebra import describe_search
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.items.item_table import Columns, ItemPage, list_items
from nwd_host.common.errors import NwdError
from nwd_host.contract.saved_items import SavedEntry
from nwd_host.contract.sets import FilterSearch, StoredSet

_DESCRIPTION_LIMIT = 2000


class SetTable(Result):
    """One page of sets and folders."""

    table: TablePage = field(metadata=INLINE)
    not_counted: dict[str, str] = field(default_factory=dict)
    """The error message of each set that could not be evaluated, by path."""


class SetDescription(Result):
    """A set's definition: `filters` and `match` for a filter search, `search` for a Navisworks search."""

    path: str
    kind: str
    missing_items: int = 0
    filters: list[dict[str, JsonValue]] | None = None
    match: str | None = None
    search: str | None = None
    topmost_only: bool = False
    scope: Sequence[str] = ()


class SetItems(Result):
    """One page of a set's items, with its definition."""

    items: ItemPage = field(metadata=INLINE)
    description: SetDescription = field(metadata=INLINE)
    selection: SelectionCount | None = field(default=None, metadata=INLINE)


def list_sets(model: Model, page: Page, folder: str | None, *, counts: bool) -> SetTable:
    """Return `page` of the sets and folders below `folder`. With `counts`, also evaluate the search sets."""
    evaluator = SetEvaluator(model)
    tree = evaluator.tree
    entries = list(tree.walk(tree.get_entry(folder, include_folders=True) if folder else None))
    page_entries = entries[page.get_slice(len(entries))]
    ids = [entry.id for entry in page_entries if not entry.is_folder]
    stored = read_stored_sets(model, ids)
    rows: list[tuple[object, ...]] = []
    errors = {}
    for entry in page_entries:
        report_progress("Listing the sets", len(rows), len(page_entries))
        stored_set = stored.get(entry.id)
        count = stored_set and stored_set.count
        if stored_set and count is None and counts:
            try:
                count = len(evaluator.get_keys(entry))
            except NwdError as error:
                if error.code not in ("UNSUPPORTED", "INVALID_ARGUMENT"):
                    raise
                errors[tree.get_path(entry)] = error.message
        rows.append((entry.id, entry.name, tree.get_path(entry), _get_set_kind(stored_set), count))
    table = page.build_table(("id", "name", "path", "kind", "count"), rows, len(entries))
    return SetTable(table=table, not_counted=errors)


def list_set_items(model: Model, name: str, page: Page, columns: Columns, *, select: bool = False) -> SetItems:
    """Return `page` of the items of the set or folder `name`, with `columns`. With `select`, select all of them."""
    evaluator = SetEvaluator(model)
    entry = evaluator.find_entry(name)
    items = model.get_items(evaluator.get_keys(entry))
    return SetItems(
        items=list_items(model, items, page, columns),
        description=_describe_set(evaluator, entry),
        selection=change_selection(model, items) if select else None,
    )


def _get_set_kind(stored: StoredSet | None) -> str:
    return "folder" if stored is None else "search" if stored.content.search else "selection"


def _describe_set(evaluator: SetEvaluator, entry: SavedEntry) -> SetDescription:
    model, tree = evaluator.model, evaluator.tree
    stored = None if entry.is_folder else read_stored_sets(model, [entry.id])[entry.id]
    search = stored.content.search if stored else None
    filters = match = search_text = None
    scope = []
    if stored and search:
        if isinstance(search, FilterSearch):
            filters, match = search.filters, None if search.match == "all" else search.match
        elif len(search_text := describe_search(search)) > _DESCRIPTION_LIMIT:
            search_text = search_text[:_DESCRIPTION_LIMIT] + "…"
        scope = [
            f"set:{tree.get_path(tree.by_id[set_id])}" if set_id in tree.by_id else "a deleted set"
            for set_id in stored.content.in_sets
        ]
        if stored.content.keys is not None:
            scope.append(model.create_handle(model.get_items(stored.content.keys)))
    return SetDescription(
        path=tree.get_path(entry),
        kind=_get_set_kind(stored),
        missing_items=stored.missing if stored else 0,
        filters=filters,
        match=match,
        search=search_text,
        topmost_only=bool(search and search.topmost_only),
        scope=scope,
    )
