"""Handles: short names for sets of items, valid for one revision of the tree."""

import hashlib
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from cachetools import FIFOCache

from nwd_gateway.model.index.column import Positions
from nwd_gateway.model.index.tree import Tree

if TYPE_CHECKING:
    from nwd_gateway.model.index.model import Items, Model

_MAX_HANDLE_COUNT = 1000
_MAX_ITEM_COUNT = 30_000_000

type ItemFinder = Callable[[Model], Items]


class StoredItems(NamedTuple):
    """Items without their `Index`, which a handle outlives."""

    tree: Tree
    positions: Positions


class HandleTable:
    """The handles of one revision of the tree. Those issued longest ago are evicted first."""

    def __init__(self, tree_revision: str) -> None:
        self._tree_revision = tree_revision
        self._stored: FIFOCache[str, StoredItems] = FIFOCache(_MAX_ITEM_COUNT, _count_items)
        self._deferred: FIFOCache[str, ItemFinder] = FIFOCache(_MAX_HANDLE_COUNT)
        self._lock = threading.Lock()

    def add(self, content: bytes, target: StoredItems | ItemFinder) -> str:
        """Register `target` and return its handle, which is derived from `content`."""
        handle = f"h:{self._tree_revision}{hashlib.sha1(content, usedforsecurity=False).hexdigest()[:8]}"
        with self._lock:
            if isinstance(target, StoredItems):
                self._stored[handle] = target
                if len(self._stored) > _MAX_HANDLE_COUNT:
                    self._stored.popitem()
            else:
                self._deferred[handle] = target
        return handle

    def find(self, handle: str) -> StoredItems | ItemFinder | None:
        """Return the target of `handle`; None if it is unknown or was evicted."""
        with self._lock:
            return self._stored.get(handle) or self._deferred.get(handle)


def _count_items(items: StoredItems) -> int:
    return min(len(items.positions), _MAX_ITEM_COUNT)  # the cache rejects an entry above its capacity
