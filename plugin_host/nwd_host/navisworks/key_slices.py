"""Reading a collection's keys in slices: building an item's path costs far more than finding the item."""

import secrets
from typing import Any, NamedTuple

from Autodesk.Navisworks.Api import ModelItemCollection
from cachetools import FIFOCache

from nwd_host.common.errors import NwdError
from nwd_host.contract.selection import KeySlice
from nwd_host.navisworks.adapter import NavisworksAdapter
from nwd_host.navisworks.loops import read_key_batch

_MAX_OPEN_CURSORS = 16


class _Cursor(NamedTuple):
    items: Any
    start: int


class _OpenCursors:
    def __init__(self) -> None:
        self.by_token: FIFOCache[str, _Cursor] = FIFOCache(_MAX_OPEN_CURSORS)


def read_first_slice(host: NavisworksAdapter, items: Any) -> KeySlice:
    """Return the first keys of `items`. It reads a copy, so that a click between slices cannot mix two selections."""
    return _read_slice(host, _Cursor(ModelItemCollection(items), 0))


def read_next_slice(host: NavisworksAdapter, token: str) -> KeySlice:
    """Return the keys that follow the slice whose `rest` was `token`."""
    if (cursor := host.state.get(_OpenCursors).by_token.pop(token, None)) is None:
        raise NwdError("HOST_BUSY", "Too many long lists of items are being read at once.", "Try again shortly.")
    return _read_slice(host, cursor)


def _read_slice(host: NavisworksAdapter, cursor: _Cursor) -> KeySlice:
    batch = read_key_batch(host, cursor.items, cursor.start)
    if (end := cursor.start + len(batch.keys)) >= batch.total:
        return KeySlice(keys=batch.keys, total=batch.total)
    token = secrets.token_hex(8)
    host.state.get(_OpenCursors).by_token[token] = _Cursor(cursor.items, end)
    return KeySlice(keys=batch.keys, total=batch.total, rest=token)
