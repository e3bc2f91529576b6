"""The three trees of saved items: sets, viewpoints and clash tests, each with folders.

Each subject's module defines the content of its items; names, folders and ids are common to all three.
"""

from typing import Literal

from nwd_host.common.errors import NwdError
from nwd_host.contract.primitive import Edit, Message, Read

SavedKind = Literal["set", "viewpoint", "clash_test"]

SavedId = str
"""A GUID in lower case. It is stable across renaming, moving and saving."""


class Slot(Message):
    """The current or requested location of an item. Saving to an existing id replaces that item in place.

    The gateway generates the ids of new items, so that one batch can create a folder and fill it. A host that cannot
    store such an id resolves it within the batch, and returns the id that it assigned instead.
    """

    id: SavedId
    parent: SavedId | None = None
    name: str
    """Unescaped: it may contain slashes, end in a space, and equal a sibling's name."""


class SavedEntry(Slot):
    is_folder: bool = False


class ListSavedItems(Read[list[SavedEntry]]):
    """List the items in tree order, each folder before its content. Clash results are not listed."""

    kind: SavedKind


class CreateFolder(Edit[SavedId]):
    kind: SavedKind
    slot: Slot


class RenameSavedItem(Edit[None]):
    kind: SavedKind
    id: SavedId
    name: str


class MoveSavedItem(Edit[None]):
    """Move an item to the end of the folder `parent`, or of the top level."""

    kind: SavedKind
    id: SavedId
    parent: SavedId | None


class DeleteSavedItem(Edit[None]):
    """Delete an item, or a folder with all of its content."""

    kind: SavedKind
    id: SavedId


LISTING_TOOLS: dict[SavedKind, str] = {
    "set": "nwd_list_sets",
    "viewpoint": "nwd_list_viewpoints",
    "clash_test": "nwd_list_clash_tests",
}


def format_saved_kind(kind: SavedKind) -> str:
    """Return the display name of `kind`, for messages."""
    return kind.replace("_", " ")


def build_missing_item_error(kind: SavedKind, saved_id: SavedId) -> NwdError:
    """Return the NOT_FOUND error for the item of `kind` with the id `saved_id`."""
    return NwdError(
        "NOT_FOUND", f"No {format_saved_kind(kind)} has the id {saved_id[:40]}.", f"{LISTING_TOOLS[kind]} lists them."
    )
