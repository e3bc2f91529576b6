"""The open document as one call sees it: its index, its handles and its edits."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from nwd_gateway.core.jobs import get_current_job
from nwd_gateway.core.results import Result
from nwd_gateway.core.undo_labels import build_continuation_label
from nwd_gateway.hosts.connection import Connection
from nwd_gateway.model.index.boxes import BoxStore
from nwd_gateway.model.index.column import Column, Mask, Positions
from nwd_gateway.model.index.element_search import ElementSearch
from nwd_gateway.model.index.element_tree import read_element_tree
from nwd_gateway.model.index.files import DocumentFiles, FileRoot, read_files
from nwd_gateway.model.index.handles import HandleTable, ItemFinder, StoredItems
from nwd_gateway.model.index.host_reader import HostReader
from nwd_gateway.model.index.index import Index, Stores, create_stores, list_prefetch_names
from nwd_gateway.model.index.levels import Levels
from nwd_gateway.model.index.memo import Memo
from nwd_gateway.model.index.resolvers import ReferenceResolver
from nwd_gateway.model.index.tree import Tree, WholeTreeLoader, build_tree, read_ancestor_slices, read_subtree_slices
from nwd_gateway.model.index.upper_tree import UpperTree, read_upper_tree
from nwd_host.common.settings import Settings
from nwd_host.contract.document import UNDO_PREFIX, ApplyEdits, Call, DocumentInfo
from nwd_host.contract.keys import Key, decode_key
from nwd_host.contract.primitive import Edit, Primitive, get_result_codec
from nwd_host.contract.wire import ExpectedRevisions

_MAX_PARTIAL_KEY_COUNT = 5000

_MAX_MEMO_COUNT = 64


class Items(NamedTuple):
    """A sequence of items, with the index that their positions belong to."""

    index: Index  # type: ignore[assignment]
    positions: Positions

    @property
    def total(self) -> int:
        return len(self.positions)

    def get_keys(self) -> list[Key]:
        """Return the host's key of each item."""
        return self.index.tree.get_keys(self.positions)

    def get_ids(self) -> list[str]:
        """Return the id of each item."""
        return self.index.get_ids(self.positions)

    def read_column(self, name: str) -> Column:
        """Return the column `name` of these items."""
        return self.index.read_column(name, self.positions)

    def with_positions(self, positions: Positions) -> Items:
        """Return the items at `positions` of the same index."""
        return Items(self.index, positions)

    def take(self, rows: NDArray[np.integer] | Mask | slice) -> Items:
        """Return the items at `rows` of this sequence."""
        return Items(self.index, self.positions[rows])

    def select_topmost(self) -> Items:
        """Return the items that have no ancestor among the others, in tree order."""
        return Items(self.index, self.index.tree.select_topmost(self.positions))


class UndoStep(Result):
    """The label of an edit's undo step, or `undoable=False` if the host cannot undo the edit."""

    undo: str | None = None
    undoable: bool | None = None


class EditOutcome(NamedTuple):
    results: list[Any]
    """Each edit's result, in order."""
    undo: UndoStep


# Successive models share these caches. None refers to a `Model`, so each is freed without the cycle collector.
class _TreeCache:
    """Valid for one revision of the tree."""

    def __init__(self, connection: Connection, document: DocumentInfo) -> None:
        reader = HostReader(connection, ExpectedRevisions(tree=document.revisions.tree))
        self.loader = WholeTreeLoader()
        self.handles = HandleTable(document.revisions.tree)
        self.get_upper_tree = partial(Memo[UpperTree]().get, partial(read_upper_tree, reader))
        self.get_files = partial(Memo[DocumentFiles]().get, partial(read_files, reader, document.models))


class _GeometryCache:
    """Valid for one revision of the tree and the geometry."""

    def __init__(self, connection: Connection, document: DocumentInfo) -> None:
        revisions = document.revisions
        self.reader = HostReader(connection, ExpectedRevisions(tree=revisions.tree, geometry=revisions.geometry))
        self.boxes = Memo[BoxStore]()


class _PropertyCache:
    """Valid for one revision of the tree, the geometry and the properties, and for one reference model."""

    def __init__(self, reader: HostReader, tree_cache: _TreeCache, reference_model: str | None) -> None:
        read_levels = partial(Levels, reader, tree_cache.get_upper_tree, tree_cache.get_files, reference_model)
        self.get_levels = partial(Memo[Levels]().get, read_levels)
        self.search = ElementSearch(reader, tree_cache.get_upper_tree)
        self.index = Memo[Index]()
        self.element_tree = Memo[Stores | None]()
        self.memos: LRUCache[str, Memo[Any]] = LRUCache(_MAX_MEMO_COUNT)
        self.memos_lock = threading.Lock()


class Model:
    """One call's view of a document. It shares each cache of the `previous` model that is still valid."""

    def __init__(
        self,
        connection: Connection,
        document: DocumentInfo,
        settings: Settings,
        resolvers: Mapping[str, ReferenceResolver],
        previous: Model | None,
    ) -> None:
        revisions = document.revisions
        self.document = document
        self.connection = connection
        self.resolvers = resolvers
        self.settings = settings
        self._reference_model = settings.reference_model
        self._reader = HostReader(connection, ExpectedRevisions(tree=revisions.tree, properties=revisions.properties))
        if previous and previous.document.revisions.tree != revisions.tree:
            previous = None
        self._tree_cache: _TreeCache = previous._tree_cache if previous else _TreeCache(connection, document)
        if previous and (document.may_have_changed or previous.document.revisions.geometry != revisions.geometry):
            previous = None
        self._geometry_cache: _GeometryCache = (
            previous._geometry_cache if previous else _GeometryCache(connection, document)
        )
        if previous and (
            previous.document.revisions.properties != revisions.properties
            or previous._reference_model != self._reference_model
        ):
            previous = None
        self._property_cache: _PropertyCache = (
            previous._property_cache
            if previous
            else _PropertyCache(self._reader, self._tree_cache, self._reference_model)
        )
        self._tree_reader = HostReader(connection, ExpectedRevisions(tree=revisions.tree))
        self.element_search = self._property_cache.search
        self.get_files = self._tree_cache.get_files
        self.get_levels = self._property_cache.get_levels

    @property
    def has_whole_tree(self) -> bool:
        return self._tree_cache.loader.tree is not None

    def memoize[T](self, key: str, compute: Callable[[], T]) -> T:
        """Return `compute()`, cached under `key` until the properties change. The result must hold no `Index`."""
        with self._property_cache.memos_lock:
            memo: Memo[T] = self._property_cache.memos.setdefault(key, Memo())
        return memo.get(compute)

    def list_models(self) -> list[FileRoot]:
        """Return the models in tree order. An NWD is replaced by the files inside it."""
        return self.get_files().models

    def call[R](self, request: Primitive[R]) -> R:
        """Send `request` to the host, which raises DOCUMENT_CHANGED if the tree, and so its keys, has changed."""
        return self._tree_reader.call(request)

    def has_primitive(self, primitive: type) -> bool:
        """Return whether the host implements `primitive`."""
        return self._reader.has_primitive(primitive)

    def apply_edits(self, label: str, edits: Sequence[Edit[Any]]) -> EditOutcome:
        """Apply `edits` as one undo step named `label`, unless the document has changed since this call began."""
        calls = [Call(op=type(edit).__name__, args=edit.model_dump(mode="json")) for edit in edits]
        job = get_current_job()
        step_label = build_continuation_label(job.undo_label) if job.undo_label else f"{UNDO_PREFIX}{label}"
        outcome = self.connection.call(
            ApplyEdits(label=step_label, edits=calls), ExpectedRevisions(**dict(self.document.revisions))
        )
        results = [
            get_result_codec(type(edit)).validate_python(result)
            for edit, result in zip(edits, outcome.results, strict=True)
        ]
        if outcome.undoable:
            job.undo_label = job.undo_label or step_label
        return EditOutcome(results, UndoStep(undo=job.undo_label) if outcome.undoable else UndoStep(undoable=False))

    def get_index(self) -> Index:
        """Return the index of the whole tree, which the first call reads."""
        if index := self._property_cache.index.cached_value:
            return index
        # Outside the memo's lock, so that concurrent jobs share the walk and each reports its progress.
        tree = self._tree_cache.loader.load_tree(self._tree_reader)
        boxes = self._geometry_cache.boxes.get(partial(BoxStore, self._geometry_cache.reader, tree))
        return self._property_cache.index.get(partial(self._create_whole_index, boxes))

    def _create_whole_index(self, boxes: BoxStore) -> Index:
        stores = create_stores(self._reader, boxes, self.element_search)
        memo, self._property_cache.element_tree = self._property_cache.element_tree, Memo()
        if element_stores := memo.cached_value:
            element_stores.properties.copy_to(stores.properties)
        return Index(self._reader, self.document, stores, self.get_files, self.get_levels)

    def read_element_nodes(self, column_names: Sequence[str]) -> Items:
        """Return a superset of the elements. While the tree is unread, `column_names` are read in the same pass."""
        if self.has_whole_tree:
            return self.get_all_items()
        lookups = list_prefetch_names(self._reader, column_names)
        stores = self._property_cache.element_tree.get(
            partial(read_element_tree, self._reader, self.element_search, lookups, self._create_partial_stores)
        )
        if stores is None:
            return self.get_all_items()
        return Items(self._create_partial_index(stores), stores.boxes.tree.all_positions)

    def get_all_items(self) -> Items:
        """Return every node, in tree order."""
        return Items(self.get_index(), self.get_index().tree.all_positions)

    def get_all_elements(self) -> Items:
        """Return every element except sites and spaces."""
        index = self.get_index()
        owners = index.elements.find_distinct_owners(index.tree.all_positions)
        return Items(index, owners[~index.elements.is_space_or_site[owners]])

    def get_items(self, keys: Sequence[Key]) -> Items:
        """Return the items of `keys`, in that order. While the tree is unread, a few keys need no walk."""
        if len(keys) > _MAX_PARTIAL_KEY_COUNT:
            self.get_index()
        return self.read_items_without_walk(keys)

    def read_items_without_walk(self, keys: Sequence[Key]) -> Items:
        """Return the items of `keys`, in that order, without walking the tree however many they are."""
        if self._tree_cache.loader.tree:
            index = self.get_index()
        else:
            index = self._index_partial_tree(build_tree(read_ancestor_slices(self._tree_reader, keys)))
        return Items(index, index.tree.get_positions(keys))

    def to_whole_tree(self, items: Items) -> Items:
        """Return `items` as positions in the index of the whole tree."""
        index = self.get_index()
        return items if items.index is index else Items(index, index.tree.get_positions(items.get_keys()))

    def read_branch(self, root: Key, depth: int) -> Items:
        """Return `root` (the models' roots if empty) and at most `depth` generations below it, without a walk."""
        max_depth = (len(decode_key(root)) - 1 if root else 0) + depth
        if self._tree_cache.loader.tree:
            index = self.get_index()
        else:
            ancestors = read_ancestor_slices(self._tree_reader, [root] if root else [])
            index = self._index_partial_tree(
                build_tree(chain(ancestors, read_subtree_slices(self._tree_reader, root, max_depth)))
            )
        nodes = index.tree.expand_subtrees(index.tree.get_positions([root])) if root else index.tree.all_positions
        return Items(index, nodes[index.tree.depths[nodes] <= max_depth])

    def get_item_id(self, key: Key) -> str:
        """Return the item id of `key`."""
        return f"{self.document.revisions.tree}-{key}"

    def create_handle(self, items: Items) -> str:
        """Return a handle for `items`, valid until the tree changes."""
        tree = items.index.tree
        content = items.positions.tobytes() if tree is self._tree_cache.loader.tree else str(items.get_keys()).encode()
        return self._tree_cache.handles.add(content, StoredItems(tree, items.positions))

    def create_deferred_handle(self, content: str, find_items: ItemFinder) -> str:
        """Return a handle for the items that `find_items` returns when it is used. `content` identifies them."""
        return self._tree_cache.handles.add(content.encode(), find_items)

    def resolve_handle(self, handle: str) -> Items | None:
        """Return the items of `handle`; None if it is stale or unknown."""
        target = self._tree_cache.handles.find(handle)
        if not isinstance(target, StoredItems):
            return target(self) if target else None
        if target.tree is self._tree_cache.loader.tree:
            return Items(self.get_index(), target.positions)
        return self.get_items(target.tree.get_keys(target.positions))

    def _index_partial_tree(self, tree: Tree) -> Index:
        return self._create_partial_index(self._create_partial_stores(tree))

    def _create_partial_stores(self, tree: Tree) -> Stores:
        return create_stores(self._reader, BoxStore(self._geometry_cache.reader, tree))

    def _create_partial_index(self, stores: Stores) -> Index:
        return Index(self._reader, self.document, stores, self.get_files, self.get_levels, self.get_index)
