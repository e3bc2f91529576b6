import numpy as np

from nwd_gateway.model.index import handles
from nwd_gateway.model.index.handles import HandleTable, StoredItems


def add_items(table, content, item_count):
    return table.add(content, StoredItems(None, np.zeros(item_count, np.int32)))


def test_the_handle_issued_longest_ago_is_evicted(monkeypatch):
    monkeypatch.setattr(handles, "_MAX_HANDLE_COUNT", 2)
    table = HandleTable("abcd")
    issued = [add_items(table, content, 1) for content in (b"a", b"b", b"a", b"c")]
    assert [table.find(handle) is not None for handle in issued] == [True, False, True, True]


def test_a_handle_above_the_item_limit_replaces_all_others(monkeypatch):
    monkeypatch.setattr(handles, "_MAX_ITEM_COUNT", 10)
    table = HandleTable("abcd")
    small, large = add_items(table, b"a", 3), add_items(table, b"b", 11)
    assert table.find(small) is None
    assert len(table.find(large).positions) == 11
