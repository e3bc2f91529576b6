"""Reads of a key list that a host returns in slices."""

from nwd_gateway.core.jobs import report_progress
from nwd_gateway.model.index.model import Model
from nwd_host.contract.keys import Key
from nwd_host.contract.primitive import Read
from nwd_host.contract.selection import KeySlice, ReadMoreKeys


def read_keys(model: Model, request: Read[KeySlice]) -> list[Key]:
    """Send `request` to the host of `model`, and return the keys of all its slices."""
    key_slice = model.call(request)
    keys = key_slice.keys
    while key_slice.rest:
        report_progress("Reading the items", len(keys), key_slice.total)
        key_slice = model.call(ReadMoreKeys(rest=key_slice.rest))
        keys += key_slice.keys
    return keys
