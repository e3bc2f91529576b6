"""Calling the bundle's bulk loops."""

from collections.abc import Sequence
from typing import Any

from Autodesk.Navisworks.Api import ModelItemCollection
from NwdMcp import CandidateReader, ItemKeys

from nwd_host.contract.bulk_reads import Candidates
from nwd_host.contract.keys import Key
from nwd_host.navisworks.adapter import NavisworksAdapter, translate_unknown_key
from nwd_host.navisworks.replies import copy_reply
from nwd_host.server.sliced_work import Sliced


def run_loop(loop: Any) -> Sliced[None]:
    """Advance `loop`, a `SlicedLoop` of the bundle, until it finishes, yielding after each step."""
    finished = False
    while not finished:
        with translate_unknown_key():
            finished = loop.Advance()
        yield


def resolve_items(host: NavisworksAdapter, keys: Sequence[Key]) -> Sliced[Any]:
    """Return the items of `keys` as a `ModelItemCollection`."""
    items = ModelItemCollection()
    yield from run_loop(ItemKeys(host.document).CollectItems(",".join(keys), items))
    return items


def read_keys(host: NavisworksAdapter, items: Any) -> Sliced[list[Key]]:
    """Return the keys of the `ModelItemCollection` `items`."""
    keys: list[Key] = []
    while len(keys) < items.Count:
        keys += read_key_batch(host, items, len(keys)).keys
        yield
    return keys


def read_key_batch(host: NavisworksAdapter, items: Any, start: int) -> Candidates:
    """Return the keys of `items` from the index `start`, as many as fit in one time slice."""
    return Candidates.model_validate_json(copy_reply(CandidateReader.Read(host.document, items, start)).text)
