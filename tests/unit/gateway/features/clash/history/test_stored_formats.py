import gzip
import json

import pytest

from nwd_gateway.features.clash.history.states import load_named_state
from nwd_gateway.features.clash.results import snapshots
from nwd_gateway.features.clash.results.notes import ResultNote, parse_note
from nwd_gateway.features.clash.results.records import Group, ResultSet
from nwd_host.common.errors import NwdError
from nwd_host.contract.clash import ClashTest, Comment
from tests.support.clash_records import make_clash, make_element

ID = "20270102-030405-678"


@pytest.fixture
def saved():
    review = {"group": Group("g", "Ærø", (Comment("Why?"),)), "comments": (Comment("a\nb", "Ana", "2027"),), "due": "x"}
    results = ResultSet(
        ClashTest(id="test", name="../Hard"), [make_clash(make_element("A", box=(0,) * 6), make_element("B"), **review)]
    )
    snapshots.write_snapshot(ID, "before run", "week.nwf", results)
    return results, next(snapshots.SnapshotCatalog().iter_history("test")).path


def get_error_code(path):
    with pytest.raises(NwdError) as caught:
        load_named_state(str(path))
    return caught.value.code


def test_a_snapshot_reads_back_by_id_and_by_file(saved):
    results, path = saved
    assert load_named_state(ID).tests == load_named_state(str(path)).tests == [results]


def test_a_newer_snapshot_is_refused(saved):
    _, path = saved
    path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes()).replace(b'"version":3', b'"version":4')))
    assert get_error_code(path) == "INVALID_FILE"
    with pytest.raises(NwdError, match="newer version"):
        snapshots.SnapshotCatalog().read_latest("test")  # and not skipped as damaged


@pytest.mark.parametrize("damage", [lambda data: data[:-30], lambda data: b"", gzip.decompress, lambda data: data[:20]])
def test_a_damaged_snapshot_is_named_and_does_not_stop_later_work(saved, damage):
    _, path = saved
    path.write_bytes(damage(path.read_bytes()))
    assert get_error_code(path) == "INVALID_FILE"
    assert snapshots.SnapshotCatalog().read_latest("test") is None


def test_rows_are_stored_as_arrays_in_the_order_of_the_format(saved):
    result_set, path = saved
    _, _, rows = json.loads(gzip.decompress(path.read_bytes()).splitlines()[1])
    version_1 = [result_set.clashes[0].id, "Clash", "new", -0.05, [1, 1, 1], 0, 1, "", "", "", 1, "", "", 0, "x"]
    assert rows == [[*version_1, [["a\nb", "Ana", "2027"]], "", None, 0, "", None, None, "", None]]


def test_an_overwritten_note_is_empty_and_a_newer_one_is_refused():
    assert parse_note(ResultNote, ResultNote(priority=2).to_text()).priority == 2
    assert parse_note(ResultNote, "ask Ana") == ResultNote()
    with pytest.raises(NwdError, match="newer"):
        parse_note(ResultNote, '{"v":3}')
