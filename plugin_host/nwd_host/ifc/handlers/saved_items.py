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
    SavedKind,
)
from nwd_host.ifc.clash.stored_tests import ClashTests
from nwd_host.ifc.handlers.sets import Sets
from nwd_host.ifc.handlers.views import Viewpoints
from nwd_host.ifc.host import IfcHost
from nwd_host.ifc.saved_tree import SavedTree
from nwd_host.server.adapter import handler

_TREE_CLASSES: dict[SavedKind, type[SavedTree[Any]]] = {
    Sets.kind: Sets,
    Viewpoints.kind: Viewpoints,
    ClashTests.kind: ClashTests,
}


def _get_tree(host: IfcHost, kind: SavedKind) -> SavedTree[Any]:
    """Return the tree of `kind`. Call this when an edit is applied: an earlier one in its batch may add a folder."""
    return host.document.get_section(_TREE_CLASSES[kind])


@handler
def list_saved_items(host: IfcHost, request: ListSavedItems) -> list[SavedEntry]:
    """Return the folders and items of `request.kind`, in tree order."""
    return _get_tree(host, request.kind).list_descendants() if request.kind in _TREE_CLASSES else []


@handler
def create_folder(host: IfcHost, request: CreateFolder) -> Callable[[], SavedId]:
    """Return an edit that creates a folder at `request.slot`."""

    def apply() -> SavedId:
        host.document.put_section(_get_tree(host, request.kind).with_folder(request.slot))
        return request.slot.id

    return apply


@handler
def rename_saved_item(host: IfcHost, request: RenameSavedItem) -> Callable[[], None]:
    """Return an edit that renames the folder or item `request.id` to `request.name`."""
    return lambda: host.document.put_section(_get_tree(host, request.kind).with_name(request.id, request.name))


@handler
def move_saved_item(host: IfcHost, request: MoveSavedItem) -> Callable[[], None]:
    """Return an edit that moves the folder or item `request.id` into `request.parent`."""
    return lambda: host.document.put_section(_get_tree(host, request.kind).with_parent(request.id, request.parent))


@handler
def delete_saved_item(host: IfcHost, request: DeleteSavedItem) -> Callable[[], None]:
    """Return an edit that deletes the folder or item `request.id`, with its descendants."""
    return lambda: host.document.put_section(_get_tree(host, request.kind).without_entry(request.id))
