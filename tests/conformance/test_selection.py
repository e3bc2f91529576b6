"""Selecting gives the same results on both hosts."""

import pytest

DOORS = {"property": "type", "operator": "equals", "value": "IfcDoor"}


def get_selected_names(agent, **arguments):
    return sorted(row["name"] for row in agent.fetch_rows("get_current_selection", **arguments))


def test_items_are_selected_added_removed_and_cleared(agent):
    door, wall, duct = map(agent.find_item_id, ("Door 1.A1", "Partition 1.A1", "Duct 1.A1"))
    assert agent.call("select_items", item_ids=[door, wall])["selected"] == 2
    assert agent.call("select_items", item_ids=[duct, door], mode="add")["selected"] == 3
    assert get_selected_names(agent) == ["Door 1.A1", "Duct 1.A1", "Partition 1.A1"]
    agent.call("select_items", item_ids=wall, mode="remove")
    assert get_selected_names(agent) == ["Door 1.A1", "Duct 1.A1"]
    agent.call("select_items", item_ids=wall)
    assert get_selected_names(agent) == ["Partition 1.A1"]
    assert agent.call("get_model_statistics")["selection"] == 1
    assert agent.call("clear_selection")["selected"] == 0
    assert get_selected_names(agent) == []


@pytest.mark.revit
def test_a_search_selects_what_find_items_finds(agent):
    assert agent.call("select_items_by_search", filters=[DOORS])["matched"] == 27
    upstairs = [DOORS, {"property": "level", "operator": "not_equals", "value": "Level 1"}]
    assert agent.call("select_items_by_search", filters=upstairs, mode="remove")["selected"] == 9
    assert get_selected_names(agent) == [f"Door 1.{column}{row}" for column in "ABC" for row in "123"]


def test_removing_an_item_from_a_selected_storey_keeps_the_rest_of_it(agent):
    agent.call("select_items", item_ids=agent.find_item_id("L01"))
    assert get_selected_names(agent) == ["L01"]
    agent.call("select_items", item_ids=agent.find_item_id("Duct 1.A1"), mode="remove")
    names = get_selected_names(agent)
    assert len(names) == 17
    assert "Duct 1.A1" not in names


@pytest.mark.revit
def test_a_clicked_leaf_is_read_as_its_element(agent):
    door = agent.find_item_id("Door 2.B2")
    leaf = agent.fetch_rows("get_model_tree", item_id=door, max_depth=9)[-1]["id"]
    agent.call("select_items", item_ids=leaf)
    assert [row["id"] for row in agent.fetch_rows("get_current_selection")] == [door]
    assert [row["id"] for row in agent.fetch_rows("get_current_selection", leaves=True)] == [leaf]
    assert [
        row["id"] for row in agent.fetch_rows("batch_get_properties", item_ids="selection:leaves", columns="name")
    ] == [leaf]
    assert agent.call("get_item_properties", item_id="selection")["name"] == "Door 2.B2"
    agent.call("select_items", item_ids=door, mode="remove")
    assert get_selected_names(agent) == []


def test_an_empty_selection_as_scope_matches_nothing(agent):
    agent.call("clear_selection")
    assert agent.call("find_items", filters=[DOORS], scope="selection")["total"] == 0
    assert agent.expect_error("get_item_properties", item_id="selection")["code"] == "NOT_FOUND"


def test_invalid_input_leaves_the_selection_unchanged(agent):
    door = agent.find_item_id("Door 1.A1")
    agent.call("select_items", item_ids=door)
    assert (
        agent.expect_error("select_items", item_ids=[agent.find_item_id("Duct 1.A1"), "nothing"])["code"] == "NOT_FOUND"
    )
    assert agent.expect_error("select_items", item_ids=door + "vvv")["code"] == "NOT_FOUND"
    assert agent.expect_error("select_items", item_ids=door, mode="toggle")["code"] == "INVALID_ARGUMENT"
    assert agent.expect_error("select_items_by_search")["code"] == "INVALID_ARGUMENT"
    assert get_selected_names(agent) == ["Door 1.A1"]
