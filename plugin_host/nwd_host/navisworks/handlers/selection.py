"""The current selection."""

from nwd_host.contract.selection import KeySlice, ReadMoreKeys, ReadSelection, SetSelection
from nwd_host.navisworks import loops
from nwd_host.navisworks.adapter import NavisworksAdapter
from nwd_host.navisworks.key_slices import read_first_slice, read_next_slice
from nwd_host.server.adapter import handler
from nwd_host.server.sliced_work import Sliced


@handler
def read_selection(host: NavisworksAdapter, request: ReadSelection) -> KeySlice:
    """Return the first slice of the selected items' keys."""
    return read_first_slice(host, host.document.CurrentSelection.SelectedItems)


@handler
def read_more_keys(host: NavisworksAdapter, request: ReadMoreKeys) -> KeySlice:
    """Return the slice of keys that the token `request.rest` identifies."""
    return read_next_slice(host, request.rest)


@handler
def set_selection(host: NavisworksAdapter, request: SetSelection) -> Sliced[int]:
    """Select exactly `request.keys`, and return the number of selected items."""
    items = yield from loops.resolve_items(host, request.keys)
    selection = host.document.CurrentSelection
    selection.CopyFrom(items)
    return int(selection.SelectedItems.Count)
