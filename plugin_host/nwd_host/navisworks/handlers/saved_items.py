"""Names and folders of sets, viewpoints and clash tests."""

from collections.abc import Callable
from typing import Any

from nwd_host.contract.saved_items import (
    CreateFolder,
    DeleteSavedItem,
    ListSavedItems,
    MoveSavedItem,
    RenameSavedItem,
    SavedEntry,
    SavedId,
)
from nwd_host.navisworks.adapter import NavisworksAdapter
from nwd_host.navisworks.saved_trees import IdAliases, SavedTree
from nwd_host.server.adapter import handler
from nwd_host.server.sliced_work import Sliced


def watch_id_aliases(host: NavisworksAdapter, document: Any) -> None:
    """Clear a batch's id aliases when a transaction of `document` ends."""
    host.changes.subscribe(document.TransactionEnded, lambda *_: host.state.get(IdAliases).clear())


@handler
def list_saved_items(host: NavisworksAdapter, request: ListSavedItems) -> Sliced[list[SavedEntry]]:
    """Return the entries of the tree `request.kind`, in tree order."""
    if request.kind == "clash_test" and host.edition != "Manage":
        return []
    entries = yield from SavedTree(host, request.kind).scan()
    return [entry for entry, _ in entries]


@handler
def create_folder(host: NavisworksAdapter, request: CreateFolder) -> Callable[[], SavedId]:
    """Prepare to create a folder at `request.slot`."""
    tree = SavedTree(host, request.kind)
    return lambda: tree.create_folder(request.slot)


@handler
def rename_saved_item(host: NavisworksAdapter, request: RenameSavedItem) -> Callable[[], None]:
    """Prepare to rename `request.id` to `request.name`."""
    tree = SavedTree(host, request.kind)
    return lambda: tree.rename(request.id, request.name)


@handler
def move_saved_item(host: NavisworksAdapter, request: MoveSavedItem) -> Callable[[], None]:
    """Prepare to move `request.id` into the folder `request.parent`."""
    tree = SavedTree(host, request.kind)
    return lambda: tree.move(request.id, request.parent)


@handler
def delete_saved_item(host: NavisworksAdapter, request: DeleteSavedItem) -> Callable[[], None]:
    """Prepare to delete `request.id`."""
    tree = SavedTree(host, request.kind)
    return lambda: tree.delete(request.id)
