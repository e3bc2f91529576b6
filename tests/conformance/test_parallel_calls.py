"""Agents send several calls at once."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tests.support.clash_models import make_type_filter


def call_in_parallel(calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: call(), calls))


def test_parallel_writes_all_succeed_as_one_undo_step_each(agent):
    names = [f"Set {index}" for index in range(8)]
    call_in_parallel(
        [partial(agent.call, "save_set", name=name, filters=[make_type_filter("IfcDoor")]) for name in names]
    )
    assert sorted(row["name"] for row in agent.fetch_rows("list_sets")) == names
    agent.call("undo", steps=3)
    assert len(agent.fetch_rows("list_sets")) == 5


def test_reads_and_selections_succeed_during_parallel_property_edits(agent):
    doors = agent.call("find_items", filters=[make_type_filter("IfcDoor")])
    edits = [
        partial(agent.call, "set_properties", item_ids=doors["handle"], category="Site", values={f"P{index}": index})
        for index in range(8)
    ]
    reads = [partial(agent.call, tool) for tool in ("list_properties", "get_model_statistics")]
    select = partial(agent.call, "select_items_by_search", filters=[make_type_filter("IfcDoor")])
    call_in_parallel([*edits[:2], *reads, select, *edits[2:]])
    columns = [f"Site::P{index}" for index in range(8)]
    rows = agent.fetch_rows("batch_get_properties", item_ids=doors["handle"], columns=columns)
    assert [[row[column] for column in columns] for row in rows] == [list(range(8))] * doors["total"]


def test_one_of_ten_exports_to_one_path_succeeds(agent, tmp_path):
    responses = call_in_parallel([partial(agent.request, "export_items", path=str(tmp_path / "items.csv"))] * 10)
    assert sorted(response.body.get("error", {}).get("code", "") for response in responses) == [
        "",
        *["FILE_EXISTS"] * 9,
    ]
