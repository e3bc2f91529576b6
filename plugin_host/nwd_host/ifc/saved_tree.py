"""The project file's section for a tree of sets, viewpoints or clash tests."""

from collections import defaultdict
from typing import ClassVar, Self

from pydantic import Field

from nwd_host.common.errors import NwdError
from nwd_host.contract.saved_items import SavedEntry, SavedId, SavedKind, Slot, build_missing_item_error
from nwd_host.ifc.document import Section


class SavedTree[C](Section):
    """An immutable tree of folders and of items with the content `C`. A subclass sets `section_name` and `kind`."""

    kind: ClassVar[SavedKind]
    entries: dict[SavedId, SavedEntry] = Field(default_factory=dict)
    """The order of this dict is the order of siblings."""
    contents: dict[SavedId, C] = Field(default_factory=dict)
    """The content of every entry that is not a folder."""

    def get_entry(self, saved_id: SavedId) -> SavedEntry:
        """Return the folder or item `saved_id`. Raise NOT_FOUND if there is none."""
        if saved_id not in self.entries:
            raise build_missing_item_error(self.kind, saved_id)
        return self.entries[saved_id]

    def get_content(self, saved_id: SavedId) -> C:
        """Return the content of the item `saved_id`. Raise NOT_FOUND if there is none."""
        if saved_id not in self.contents:
            raise build_missing_item_error(self.kind, saved_id)
        return self.contents[saved_id]

    def list_descendants(self, folder_id: SavedId | None = None) -> list[SavedEntry]:
        """Return the entries below `folder_id`, or all entries, in tree order."""
        children: defaultdict[SavedId | None, list[SavedEntry]] = defaultdict(list)
        for entry in reversed(self.entries.values()):
            children[entry.parent].append(entry)
        descendants, stack = [], children.pop(folder_id, [])
        while stack:
            descendants.append(stack.pop())
            stack += children.pop(descendants[-1].id, [])
        return descendants

    def with_item(self, slot: Slot, content: C) -> Self:
        """Return a copy with `content` at `slot`: appended to its folder, or replacing the item with that id."""
        return self._with_entry(slot, is_folder=False).with_content(slot.id, content)

    def with_content(self, saved_id: SavedId, content: C) -> Self:
        """Return a copy in which the item `saved_id` has `content`."""
        self.get_entry(saved_id)
        return self.model_copy(update={"contents": self.contents | {saved_id: content}})

    def with_folder(self, slot: Slot) -> Self:
        """Return a copy with a folder at `slot`."""
        return self._with_entry(slot, is_folder=True)

    def with_name(self, saved_id: SavedId, name: str) -> Self:
        """Return a copy in which the entry `saved_id` has `name`."""
        entry = self.get_entry(saved_id).model_copy(update={"name": name})
        return self.model_copy(update={"entries": self.entries | {saved_id: entry}})

    def with_parent(self, saved_id: SavedId, parent: SavedId | None) -> Self:
        """Return a copy with the entry `saved_id` moved to the end of the folder `parent`, or of the root."""
        self._require_folder(parent)
        if parent in (saved_id, *(descendant.id for descendant in self.list_descendants(saved_id))):
            name = self.get_entry(saved_id).name
            raise NwdError("INVALID_ARGUMENT", f"A folder cannot be moved into itself: {name!r}.")
        entry = self.get_entry(saved_id).model_copy(update={"parent": parent})
        other_entries = {key: other for key, other in self.entries.items() if key != saved_id}
        return self.model_copy(update={"entries": other_entries | {saved_id: entry}})

    def without_entry(self, saved_id: SavedId) -> Self:
        """Return a copy without the entry `saved_id` and its descendants."""
        removed_ids = {self.get_entry(saved_id).id, *(descendant.id for descendant in self.list_descendants(saved_id))}
        return self.model_copy(
            update={
                "entries": {key: entry for key, entry in self.entries.items() if key not in removed_ids},
                "contents": {key: content for key, content in self.contents.items() if key not in removed_ids},
            }
        )

    def _with_entry(self, slot: Slot, *, is_folder: bool) -> Self:
        old = self.entries.get(slot.id)
        if old and old.is_folder != is_folder:
            raise NwdError("INVALID_ARGUMENT", f"A folder and an item cannot replace each other: {old.name!r}.")
        parent = old.parent if old else slot.parent
        self._require_folder(parent)
        entry = SavedEntry(id=slot.id, parent=parent, name=slot.name, is_folder=is_folder)
        return self.model_copy(update={"entries": self.entries | {slot.id: entry}})

    def _require_folder(self, saved_id: SavedId | None) -> None:
        if saved_id is not None and not self.get_entry(saved_id).is_folder:
            raise NwdError("INVALID_ARGUMENT", f"{self.entries[saved_id].name!r} is not a folder.")
