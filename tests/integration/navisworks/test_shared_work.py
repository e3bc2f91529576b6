"""A long read is done once, however many calls need it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.standin import scenes


@pytest.fixture
def count_item_reads(navisworks_host, tmp_path):
    """A function that opens a new model, runs `callback`, and returns how many items Navisworks handed out."""

    def count_reads(callback):
        send_command = navisworks_host.standin.run_command
        send_command("open", path=scenes.generate_scene(tmp_path / "tower.nwc", "revit", 5000))
        before = send_command("items_handed_out")
        callback(navisworks_host.agent)
        return send_command("items_handed_out") - before

    return count_reads


def count_elements(agent):
    assert agent.call("get_model_statistics")["elements"] == 5000


def read_all_property_names(agent):
    """Run a numeric filter, which reads every item and so finds all property names."""
    assert (
        agent.call("find_items", filters={"property": "Element::Slope", "operator": "gt", "value": 0})["total"] == 5000
    )


@pytest.mark.parametrize("call", [count_elements, read_all_property_names])
def test_calls_that_need_the_same_work_share_it(count_item_reads, call):
    def call_concurrently(agent):
        with ThreadPoolExecutor(3) as calls:
            list(calls.map(call, [agent] * 3))

    assert count_item_reads(call_concurrently) < 1.2 * count_item_reads(call)


@pytest.mark.parametrize("are_names_cached", [True, False])
def test_a_filter_finds_every_spelling_of_a_name(navisworks_host, tmp_path, are_names_cached):
    send_command, agent = navisworks_host.standin.run_command, navisworks_host.agent
    send_command("open", path=scenes.generate_scene(tmp_path / "tower.nwc", "revit", 5000))
    for name, spelling in (("Door 1", "Checked by"), ("Door 3771", "cHECKED bY")):
        send_command("edit_property", name=name, tab="Review", property=spelling, value="Maureen")
    if are_names_cached:
        read_all_property_names(agent)
    reply = agent.call("find_items", filters={"property": "Review::checked by", "value": "maureen"})
    assert [row[1] for row in reply["rows"]] == ["Door 1", "Door 3771"]
    assert reply["properties"]["Review::checked by"].get("narrowed_by_search", False) != are_names_cached
    read_all_property_names(agent)
    later = agent.call("find_items", filters={"property": "Element::Comments", "value": "reviewed"})
    assert later["properties"]["Element::Comments"]["narrowed_by_search"]
    before = send_command("items_handed_out")
    assert (
        "Review::" in agent.expect_error("find_items", filters={"property": "Review::Chekced", "value": "x"})["message"]
    )
    assert send_command("items_handed_out") - before < 10
