"""Reading and changing the host's current selection."""

from collections.abc import Sequence
from dataclasses import field
from typing import Literal

import numpy as np

from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.model.filters.arguments import Search
from nwd_gateway.model.filters.engine import find_matches
from nwd_gateway.model.filters.search_notes import SearchNotes
from nwd_gateway.model.index.factorize import drop_duplicates
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.items.key_slices import read_keys
from nwd_host.common.errors import NwdError
from nwd_host.contract.keys import Key
from nwd_host.contract.selection import ReadSelection, SetSelection

SelectionMode = Literal["replace", "add", "remove"]


class SelectionCount(Result):
    selected: int


class SearchSelection(SelectionCount):
    matched: int
    handle: str
    notes: SearchNotes = field(metadata=INLINE)


def read_selection(model: Model) -> Items:
    """Return the selected nodes of `model`."""
    return model.get_items(read_keys(model, ReadSelection()))


def to_elements(nodes: Items) -> Items:
    """Return the distinct elements of `nodes`, in their order. A file or a storey is returned itself."""
    return nodes.with_positions(drop_duplicates(nodes.index.elements.get_owners_or_self(nodes.positions)))


def change_selection(model: Model, items: Items, mode: SelectionMode = "replace") -> SelectionCount:
    """Replace the selection with `items`, add them or remove them, according to `mode`."""
    keys = items.get_keys()
    if mode != "replace":
        selected_keys = read_keys(model, ReadSelection())
        keys = (
            list(dict.fromkeys(selected_keys + keys)) if mode == "add" else _subtract_items(model, selected_keys, items)
        )
    return SelectionCount(selected=model.call(SetSelection(keys=keys)))


def select_matches(model: Model, search: Search, mode: SelectionMode) -> SearchSelection:
    """Apply `change_selection` with `mode` to the matches of `search`, which must restrict the items."""
    if not (search.filters or search.scope or search.within or search.near):
        message = "One of filters, scope, within and near is required. Received none."
        raise NwdError("INVALID_ARGUMENT", message, "Give filters, scope, within or near.")
    items, notes = find_matches(model, search)
    selected_count = change_selection(model, items, mode).selected
    return SearchSelection(selected=selected_count, matched=items.total, handle=model.create_handle(items), notes=notes)


def _subtract_items(model: Model, selected_keys: Sequence[Key], removed: Items) -> list[Key]:
    """Return `selected_keys` without the subtrees of `removed`. A selected ancestor is split into its other nodes."""
    tree = model.get_index().tree
    selected, removed_positions = tree.get_positions(selected_keys), model.to_whole_tree(removed).positions
    is_ancestor = tree.to_mask(tree.expand_ancestors(removed_positions))
    is_dropped = is_ancestor | tree.to_mask(tree.expand_subtrees(removed_positions))
    descendants = tree.expand_subtrees(selected[is_ancestor[selected]])
    remaining = tree.select_topmost(descendants[~is_dropped[descendants]])
    return list(dict.fromkeys(tree.get_keys(np.concatenate([selected[~is_dropped[selected]], remaining]))))


def resolve_selection_reference(model: Model, detail: str) -> list[Key]:
    """Return the keys of the selected elements, or of the selected nodes if `detail` is `leaves`."""
    if detail.strip().lower() == "leaves":
        return read_keys(model, ReadSelection())
    if detail.strip():
        raise NwdError("NOT_FOUND", f"selection:{detail[:60]} names no item.", "Write selection or selection:leaves.")
    return to_elements(read_selection(model)).get_keys()
