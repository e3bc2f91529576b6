"""One tree of saved items as a call sees it: lookup of its items, and slots for new ones."""

import unicodedata
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from nwd_gateway.model.index.model import Model
from nwd_gateway.model.saved_items import paths
from nwd_host.common.errors import NwdError, find_nearest_names
from nwd_host.contract.saved_items import (
    LISTING_TOOLS,
    CreateFolder,
    ListSavedItems,
    SavedEntry,
    SavedId,
    SavedKind,
    Slot,
    format_saved_kind,
)


class SavedItems:
    def __init__(self, kind: SavedKind, entries: Sequence[SavedEntry]) -> None:
        self.kind = kind
        self.by_id: dict[SavedId, SavedEntry] = {}
        """Includes the slots reserved so far."""
        self.new_folders: list[CreateFolder] = []
        """The folders that those slots need. They must come first in the batch of edits."""
        self._children: defaultdict[SavedId | None, list[SavedEntry]] = defaultdict(list)
        self._by_name: defaultdict[tuple[SavedId | None, str], list[SavedEntry]] = defaultdict(list)
        self._paths: dict[SavedId, str] = {}
        for entry in entries:
            self._add_entry(entry)

    @classmethod
    def from_model(cls, model: Model, kind: SavedKind) -> SavedItems:
        """Read the saved items of `kind` from `model`."""
        return cls(kind, model.call(ListSavedItems(kind=kind)))

    def get_path(self, entry: Slot) -> str:
        """Return the escaped path of `entry`."""
        return self._paths[entry.id]

    def get_path_names(self, entry: Slot) -> list[str]:
        """Return the names of the folders above `entry` from the top, then its own."""
        names = [entry.name]
        while entry.parent is not None:
            entry = self.by_id[entry.parent]
            names.append(entry.name)
        return names[::-1]

    def list_children(self, folder: SavedId | None = None) -> list[SavedEntry]:
        """Return the entries directly in `folder`, or at the top if that is None."""
        return self._children.get(folder, [])

    def list_by_name(self, folder: SavedId | None, name: str) -> list[SavedEntry]:
        """Return the entries directly in `folder` whose name is exactly `name`."""
        return self._by_name.get((folder, name), [])

    def walk(self, start: SavedEntry | None = None) -> Iterator[SavedEntry]:
        """Yield `start` and its descendants, or the whole tree, in tree order."""
        stack = [start] if start else self.list_children()[::-1]
        while stack:
            yield (entry := stack.pop())
            stack += self.list_children(entry.id)[::-1]

    def list_leaves(self, start: SavedEntry | None = None) -> list[SavedEntry]:
        """Return the entries of `walk(start)` that are not folders."""
        return [entry for entry in self.walk(start) if not entry.is_folder]

    def get_entry(self, text: str, *, include_folders: bool = False) -> SavedEntry:
        """Return the entry whose id, path or name is `text`, or raise NOT_FOUND. Folders need `include_folders`."""
        if entry := self.find_entry(text, include_folders=include_folders):
            return entry
        all_paths = [
            self.get_path(candidate) for candidate in self.by_id.values() if include_folders or not candidate.is_folder
        ]
        suggestion = (
            f" Nearest: {', '.join(map(repr, find_nearest_names(text, all_paths, 3)))}."
            if all_paths
            else " The document has none."
        )
        problem = "is a folder, not a" if self.find_entry(text, include_folders=True) else "names no"
        message = f"{text[:120]!r} {problem} {format_saved_kind(self.kind)}.{suggestion}"
        raise NwdError("NOT_FOUND", message, f"{LISTING_TOOLS[self.kind]} lists them.")

    def find_entry(self, text: str, *, include_folders: bool = False) -> SavedEntry | None:
        """Return what `get_entry` does for `text` and `include_folders`, but None if nothing matches.

        The most exact interpretation that matches anything decides; a tie is an error.
        """
        if (entry := self._match_entry(text, include_folders)) or not self._is_reference(text):
            return entry
        return self._match_entry(text.removeprefix("set:"), include_folders)

    def _is_reference(self, text: str) -> bool:
        return self.kind == "set" and text.startswith("set:")

    def _match_entry(self, text: str, include_folders: bool) -> SavedEntry | None:
        if (entry := self.by_id.get(text.strip().lower())) and (include_folders or not entry.is_folder):
            return entry
        candidates = [candidate for candidate in self.by_id.values() if include_folders or not candidate.is_folder]
        normalized = _normalize_name(text.strip().strip("/"))
        predicates: tuple[Callable[[SavedEntry], bool], ...] = (
            lambda candidate: self.get_path(candidate) == text,
            lambda candidate: text in (candidate.name, "/".join(self.get_path_names(candidate))),
            lambda candidate: (
                normalized in (_normalize_name(self.get_path(candidate)), _normalize_name(candidate.name))
            ),
        )
        for predicate in predicates:
            if matches := list(filter(predicate, candidates)):
                return self._require_unique(text, matches)
        return None

    def reserve_slot(self, path: str | Sequence[str], *, overwrite: bool = False) -> Slot:
        """Return the slot for `path`, a path or a list of names. Missing folders are added to `new_folders`.

        An existing item at that path, or one that `path` names by id or as `set:`, is replaced only with `overwrite`.
        """
        existing = None
        if isinstance(path, str):
            existing = self.find_entry(path) if self._is_reference(path) else self.by_id.get(path.strip().lower())
        if existing is None or existing.is_folder:
            *folder_names, name = (paths.split_path(path) if isinstance(path, str) else path) or [""]
            parent = self.ensure_folder(folder_names)
            if not (matches := [candidate for candidate in self.list_by_name(parent, name) if not candidate.is_folder]):
                return self.create_slot(parent, name)
            existing = self._require_unique(name, matches)
        if not overwrite:
            message = f"The {format_saved_kind(self.kind)} {self.get_path(existing)!r} exists."
            raise NwdError("INVALID_ARGUMENT", message, "Choose another name, or pass overwrite=true.")
        return Slot(id=existing.id, parent=existing.parent, name=existing.name)

    def ensure_folder(self, names: Sequence[str]) -> SavedId | None:
        """Return the folder at `names`, or None if that is empty. Missing folders are added to `new_folders`."""
        if len(names) > paths.DEPTH_LIMIT:
            message = f"Folders can be nested at most {paths.DEPTH_LIMIT} deep. Received a path of {len(names)}."
            raise NwdError("INVALID_ARGUMENT", message)
        parent = None
        for name in names:
            matches = [candidate for candidate in self.list_by_name(parent, name) if candidate.is_folder] or [
                candidate
                for candidate in self.list_children(parent)
                if candidate.is_folder and _normalize_name(candidate.name) == _normalize_name(name)
            ]
            parent = self._require_unique(name, matches).id if matches else self.create_folder(parent, name)
        return parent

    def create_folder(self, parent: SavedId | None, name: str, preferred_id: SavedId | None = None) -> SavedId:
        """Add the folder `name` in `parent` to `new_folders`, and return its id: `preferred_id` if that is free."""
        slot = self.create_slot(parent, name, preferred_id, is_folder=True)
        self.new_folders.append(CreateFolder(kind=self.kind, slot=slot))
        return slot.id

    def create_slot(
        self, parent: SavedId | None, name: str, preferred_id: SavedId | None = None, *, is_folder: bool = False
    ) -> Slot:
        """Return a new slot `name` in `parent`, even if a sibling has that name, with `preferred_id` if unused."""
        saved_id = preferred_id if preferred_id and preferred_id not in self.by_id else str(uuid.uuid4())
        slot = Slot(id=saved_id, parent=parent, name=paths.check_name(name))
        self._add_entry(SavedEntry(**dict(slot), is_folder=is_folder))
        return slot

    def _add_entry(self, entry: SavedEntry) -> None:
        self.by_id[entry.id] = entry
        self._children[entry.parent].append(entry)
        self._by_name[entry.parent, entry.name].append(entry)
        prefix = "" if entry.parent is None else self._paths[entry.parent] + "/"
        self._paths[entry.id] = prefix + paths.join_path([entry.name])

    def _require_unique(self, text: str, matches: Sequence[SavedEntry]) -> SavedEntry:
        if len(matches) > 1:
            choices = ", ".join(f"{self.get_path(candidate)!r} ({candidate.id})" for candidate in matches[:10])
            message = f"{text[:120]!r} fits {len(matches)} saved items: {choices}."
            raise NwdError("INVALID_ARGUMENT", message, "Pass the id of the one that is meant.")
        return matches[0]


def _normalize_name(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold()
