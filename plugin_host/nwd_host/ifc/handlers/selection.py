"""The selection, which is neither saved nor undone."""

from nwd_host.contract.document import CountSelection
from nwd_host.contract.selection import KeySlice, ReadSelection, SetSelection
from nwd_host.ifc.document import ItemRef
from nwd_host.ifc.host import IfcHost
from nwd_host.server.adapter import handler


class Selection(list[ItemRef]):
    """The selected items, in order."""


@handler
def count_selection(host: IfcHost, request: CountSelection) -> int:
    """Return the number of selected items that exist."""
    return sum(host.document.find_item(ref) is not None for ref in host.document.get_view_state(Selection))


@handler
def read_selection(host: IfcHost, request: ReadSelection) -> KeySlice:
    """Return the keys of the selected items."""
    keys = host.document.refs_to_keys(host.document.get_view_state(Selection))
    return KeySlice(keys=keys, total=len(keys))


@handler
def set_selection(host: IfcHost, request: SetSelection) -> int:
    """Select the items `request.keys`, and return their number."""
    document = host.document
    selection = document.get_view_state(Selection)
    selection[:] = document.keys_to_refs(dict.fromkeys(request.keys))
    return len(selection)
