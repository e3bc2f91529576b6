"""Finding, saving and moving items in Navisworks' trees of sets, viewpoints and clash tests.

Any edit may invalidate any handle, so an item is looked up by its id before each use, and no handle is stored.
Navisworks gives no item a Guid. The id of such an item derives from its name, and is resolved through its index path.
"""

import uuid
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from Autodesk.Navisworks.Api import FolderItem, GroupItem
from System import Guid

from nwd_host.common.errors import NwdError
from nwd_host.contract.saved_items import SavedEntry, SavedId, SavedKind, Slot, build_missing_item_error
from nwd_host.navisworks.adapter import NavisworksAdapter
from nwd_host.server.sliced_work import Sliced

_EMPTY_GUID = str(uuid.UUID(int=0))
_DERIVED_ID_NAMESPACE = uuid.UUID("b3a7c0de-52f1-4c4b-8f6e-0d9e1a6c7f21")

type _IndexPath = tuple[int, ...]


class _Location(NamedTuple):
    index_path: _IndexPath
    names: tuple[str, ...]
    """The display name at each step of `index_path`."""
    has_unique_names: bool
    """No step has a sibling of the same name, so `names` alone identifies the item."""


@dataclass
class _LocationIndex:
    """The items of one tree, as of its last scan."""

    revision: int = -1
    locations: dict[SavedId, _Location] = field(default_factory=dict)
    ids: dict[_IndexPath, SavedId] = field(default_factory=dict)
    """Only of the items without a Guid."""


class _LocationIndexes(dict[SavedKind, _LocationIndex]):
    """The index of each tree."""


class _Position(NamedTuple):
    parent_id: SavedId | None
    child_index: int


class IdAliases(dict[SavedId, SavedId]):
    """Maps an id that the current batch uses to the different id that Navisworks has given the item."""


class SavedTree:
    """One of the document's trees of saved items, addressed by id."""

    def __init__(self, host: NavisworksAdapter, kind: SavedKind) -> None:
        self.kind = kind
        self._host = host
        self._indexes = host.state.get(_LocationIndexes)
        self._aliases = host.state.get(IdAliases)
        self._folder_class = FolderItem
        if kind == "clash_test":
            if host.edition != "Manage":
                raise NwdError("UNSUPPORTED", f"{host.identity.product} has no Clash Detective.", "Use Manage.")
            from Autodesk.Navisworks.Api.Clash import ClashTestFolder, DocumentClash

            self.part = DocumentClash.ClashInstance(host.document).TestsData
            self._folder_class = ClashTestFolder
        else:
            self.part = host.document.SelectionSets if kind == "set" else host.document.SavedViewpoints

    @property
    def root(self) -> Any:
        return self.part.Value.TestsRoot if self.kind == "clash_test" else self.part.RootItem

    def scan(self) -> Sliced[list[tuple[SavedEntry, Any]]]:
        """Return each entry with its handle, in tree order, pausing between items."""
        entries: list[tuple[SavedEntry, Any]] = []
        index = _LocationIndex(self._host.get_revisions().saved_items)

        def scan_folder(folder: Any, folder_id: SavedId | None, folder_location: _Location) -> Sliced[None]:
            items = []
            for item in folder.Children:
                items.append((item.DisplayName or "", item))
                yield
            name_counts = Counter(name for name, _ in items)
            occurrences: Counter[str] = Counter()
            for child_index, (name, item) in enumerate(items):
                occurrences[name] += 1
                is_unique = folder_location.has_unique_names and name_counts[name] == 1
                location = _Location(
                    (*folder_location.index_path, child_index), (*folder_location.names, name), is_unique
                )
                if (saved_id := str(item.Guid)) == _EMPTY_GUID:
                    # It includes the count of same-named siblings, so it expires rather than naming one of those.
                    description = f"{self.kind}/{folder_id}/{name}/{occurrences[name]}/{name_counts[name]}"
                    saved_id = str(uuid.uuid5(_DERIVED_ID_NAMESPACE, ascii(description)))
                    index.ids[location.index_path] = saved_id
                index.locations[saved_id] = location
                entry = SavedEntry(id=saved_id, parent=folder_id, name=name, is_folder=self._is_folder(item))
                entries.append((entry, item))
                yield
                if entry.is_folder:
                    yield from scan_folder(item, saved_id, location)

        yield from scan_folder(self.root, None, _Location((), (), has_unique_names=True))
        self._indexes[self.kind] = index
        return entries

    def find(self, saved_id: SavedId) -> Any:
        """Return a read-only handle of `saved_id`, valid until the next edit, or raise NOT_FOUND."""
        if (item := self.lookup(saved_id)) is None:
            raise build_missing_item_error(self.kind, saved_id)
        return item

    def lookup(self, saved_id: SavedId) -> Any | None:
        """Return a read-only handle of `saved_id`, or None if the tree has no such item."""
        saved_id = self._aliases.get(saved_id, saved_id)
        guid = _parse_guid(self.kind, saved_id)
        if (item := self._resolve_location(saved_id)) is None:
            item = self.part.ResolveGuid(guid)
        if item is None and uuid.UUID(saved_id).version == 5 and not self._is_index_current():
            self._rebuild_index()
            return self._resolve_location(saved_id)
        return item

    def get_id(self, item: Any) -> SavedId:
        """Return the id of the handle `item`."""
        if item.Guid != Guid.Empty:
            return str(item.Guid)
        index_path = self._get_index_path(item)
        if (saved_id := self._index.ids.get(index_path)) and self._resolve_location(saved_id) is not None:
            return saved_id
        self._rebuild_index()
        return self._index.ids[index_path]

    def save(self, slot: Slot, item: Any) -> SavedId:
        """Store a copy of the detached `item` and return its id.

        It replaces the item with the id of `slot`, or else is appended to the folder of `slot`.
        """
        item.DisplayName = slot.name
        existing = self.lookup(slot.id)
        item.Guid = (
            _parse_guid(self.kind, slot.id) if existing is None or existing.Guid == Guid.Empty else existing.Guid
        )
        if existing is None:
            parent = self._find_folder(slot.parent)
            position = _Position(slot.parent, parent.Children.Count)
            self._call_edit_method("AddCopy", parent, item)
        else:
            if self._is_folder(existing) != self._is_folder(item):
                raise NwdError("INVALID_ARGUMENT", f"A folder and an item cannot replace each other: {slot.name!r}.")
            position = self._get_position(existing)
            self._call_edit_method("ReplaceWithCopy", self._find_folder(position.parent_id), position.child_index, item)
        return self._read_back_id(slot.id, position)

    def create_folder(self, slot: Slot) -> SavedId:
        """Create an empty folder at `slot` and return its id."""
        return self.save(slot, self._folder_class())

    def rename(self, saved_id: SavedId, name: str) -> None:
        """Set the display name of `saved_id` to `name`."""
        position = self._get_position(self.find(saved_id))
        self._call_edit_method("EditDisplayName", self.find(saved_id), name)
        self._read_back_id(saved_id, position)

    def move(self, saved_id: SavedId, parent_id: SavedId | None) -> None:
        """Move `saved_id` to the end of the folder `parent_id`, or of the root if that is None."""
        origin = self._get_position(self.find(saved_id))
        source, target = self._find_folder(origin.parent_id), self._find_folder(parent_id)
        index = target.Children.Count - (origin.parent_id == self._aliases.get(parent_id or "", parent_id))
        self._call_edit_method("Move", source, origin.child_index, target, index)
        self._read_back_id(saved_id, _Position(parent_id, index))

    def delete(self, saved_id: SavedId) -> None:
        """Remove `saved_id` with its descendants."""
        position = self._get_position(self.find(saved_id))
        self._call_edit_method("RemoveAt", self._find_folder(position.parent_id), position.child_index)

    def _call_edit_method(self, method: str, *arguments: object) -> None:
        """Call the tree's edit `method`, always in an overload that takes a parent: 2027 dropped some others."""
        # Appending or replacing an item moves no other, so a long batch of those needs one scan.
        keeps_index = method in ("AddCopy", "ReplaceWithCopy") and self._is_index_current()
        getattr(self.part, f"Tests{method}" if self.kind == "clash_test" else method)(*arguments)
        if keeps_index:
            self._index.revision = self._host.get_revisions().saved_items
        else:
            self._indexes.pop(self.kind, None)

    def _is_folder(self, item: Any) -> bool:
        # An animation is a group of viewpoints, and is listed as their folder. A clash test is a group too.
        return isinstance(item, FolderItem if self.kind == "clash_test" else GroupItem)

    def _find_folder(self, saved_id: SavedId | None) -> Any:
        folder = self.root if saved_id is None else self.find(saved_id)
        if saved_id is not None and not self._is_folder(folder):
            raise NwdError("INVALID_ARGUMENT", f"{folder.DisplayName!r} is not a folder.")
        return folder

    def _get_position(self, item: Any) -> _Position:
        parent = item.Parent
        if parent is None or parent.Parent is None or parent.Equals(self.root):
            return _Position(None, self.root.Children.IndexOf(item))
        return _Position(self.get_id(parent), parent.Children.IndexOf(item))

    def _read_back_id(self, saved_id: SavedId, position: _Position) -> SavedId:
        """Return the id of the item at `position`, aliasing `saved_id` to it: a copy need not retain its Guid."""
        item = self._find_folder(position.parent_id).Children[position.child_index]
        if (actual_id := self.get_id(item)) != saved_id:
            self._aliases[saved_id] = actual_id
        return actual_id

    @property
    def _index(self) -> _LocationIndex:
        return self._indexes.setdefault(self.kind, _LocationIndex())

    def _is_index_current(self) -> bool:
        return self._index.revision == self._host.get_revisions().saved_items

    def _resolve_location(self, saved_id: SavedId) -> Any | None:
        """Return the item at the indexed location of `saved_id`, or None unless that is provably still the item."""
        if (location := self._index.locations.get(saved_id)) is None:
            return None
        item, has_same_names = self.root, True
        for index, name in zip(location.index_path, location.names, strict=True):
            if not item.IsGroup or index >= item.Children.Count:
                return None
            item = item.Children[index]
            has_same_names &= (item.DisplayName or "") == name
        if (guid := str(item.Guid)) != _EMPTY_GUID:
            return item if guid == saved_id else None
        is_unambiguous = location.has_unique_names or self._is_index_current()
        had_no_guid = location.index_path in self._index.ids
        return item if had_no_guid and has_same_names and is_unambiguous else None

    def _get_index_path(self, item: Any) -> _IndexPath:
        parent = item.Parent
        if parent is None or parent.Parent is None or parent.Equals(self.root):
            return (self.root.Children.IndexOf(item),)
        return (*self._get_index_path(parent), parent.Children.IndexOf(item))

    def _rebuild_index(self) -> None:
        for _ in self.scan():
            pass


def _parse_guid(kind: SavedKind, saved_id: SavedId) -> Any:
    try:
        return Guid(str(uuid.UUID(saved_id)))
    except ValueError:
        raise build_missing_item_error(kind, saved_id) from None
