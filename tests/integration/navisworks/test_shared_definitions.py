"""Hiding or coloring one instance of a Revit family does not affect its other instances."""

import pytest

# Doors 1, 21 and 41 share a definition, and so do doors 6, 26 and 46.
DOORS = ["Door 1", "Door 21", "Door 41", "Door 6"]
RED, GREEN, BLUE, UNCOLORED = [1, 0, 0], [0, 1, 0], [0, 0, 1], [0.7, 0.7, 0.7]
READ_LEAVES = """
doors = {item.DisplayName: item for item in doc.Models.RootItemDescendantsAndSelf}
[[%s for leaf in doors[name].Descendants if leaf.HasGeometry] for name in %r]
"""


@pytest.fixture
def element_count():
    return 50


def read_leaves(agent, expression):
    return agent.call("send_code", code=READ_LEAVES % (expression, DOORS), language="python")["result"]


def get_visibility(agent):
    return read_leaves(agent, "not any(item.IsHidden for item in leaf.AncestorsAndSelf)")


def get_colors(agent, layer="Permanent"):
    return read_leaves(agent, f"[round(getattr(leaf.Geometry.{layer}Color, channel), 2) for channel in 'RGB']")


def get_node_id(agent, door_name, depth):
    """Return the id at `depth`: 0 is the element, 1 its instance, 2 the shared definition and 3 the Glass solid."""
    return agent.fetch_rows("get_model_tree", item_id=agent.find_item_id(door_name), max_depth=3)[depth]["id"]


@pytest.mark.parametrize("depth", range(4))
def test_hiding_any_node_of_a_door_hides_only_that_door(agent, depth):
    reply = agent.call("hide_items", item_ids=get_node_id(agent, "Door 21", depth))
    assert (reply["changed"], reply["hidden"]) == (2, 2)
    assert get_visibility(agent) == [[True, True], [False, False], [True, True], [True, True]]
    assert agent.call("hide_items", item_ids=get_node_id(agent, "Door 21", depth), hidden=False)["hidden"] == 0


@pytest.mark.parametrize("depth", range(4))
def test_isolating_any_node_of_a_door_shows_only_that_door(agent, depth):
    assert agent.call("isolate_items", item_ids=get_node_id(agent, "Door 21", depth))["visible"] == 2
    assert get_visibility(agent) == [[False, False], [True, True], [False, False], [False, False]]


def test_part_that_is_named_in_every_instance_is_hidden_alone(agent):
    glass = agent.call("find_items_by_name", name="Glass", exact=True)
    assert agent.call("hide_items", item_ids=glass["handle"])["hidden"] == glass["total"] == 10
    assert get_visibility(agent) == [[False, True]] * 4


def test_showing_one_door_of_a_hidden_definition_keeps_the_others_hidden(agent):
    agent.call(
        "send_code",
        code="doc.Models.SetHidden(items[0].Self, True)",
        language="python",
        item_ids=get_node_id(agent, "Door 1", 2),
    )
    assert agent.call("hide_items", item_ids=agent.find_item_id("Door 21"), hidden=False)["changed"] == 2
    assert get_visibility(agent) == [[False, False], [True, True], [False, False], [True, True]]


@pytest.mark.parametrize("depth", range(4))
def test_coloring_and_resetting_any_node_of_a_door_reaches_only_that_door(agent, user, depth):
    user("colour", names=["Door 41"], rgb=[0, 0, 255])
    agent.call("set_appearance", item_ids=agent.find_item_id("Door 1"), color="lime")
    assert agent.call("set_appearance", item_ids=get_node_id(agent, "Door 21", depth), color="red")["changed"] == 2
    assert get_colors(agent) == [[GREEN] * 2, [RED] * 2, [BLUE] * 2, [UNCOLORED] * 2]
    assert agent.call("set_appearance", item_ids=get_node_id(agent, "Door 21", depth), reset="mine")["changed"] == 2
    assert get_colors(agent) == [[GREEN] * 2, [UNCOLORED] * 2, [BLUE] * 2, [UNCOLORED] * 2]


def test_reset_restores_the_users_color_of_a_shared_part(agent, user):
    user("colour", names=["Glass"], rgb=[0, 0, 255])
    agent.call("set_appearance", item_ids=agent.find_item_id("Door 1"), color="lime")
    agent.call("set_appearance", item_ids=agent.find_item_id("Door 21"), color="red")
    agent.call("set_appearance", item_ids=agent.find_item_id("Door 21"), reset="mine")
    assert get_colors(agent) == [[GREEN] * 2, [BLUE, UNCOLORED], [BLUE, UNCOLORED], [UNCOLORED] * 2]


def test_image_of_one_door_restores_visibility_and_temporary_colors(agent, user):
    user("colour", names=["Door 1"], rgb=[0, 0, 255], temporary=True)
    user("hide", names=["Glass"])
    expected = get_visibility(agent), get_colors(agent, "Active")
    for others_mode in ("ghost", "hide"):
        agent.call("capture_image", item_ids=get_node_id(agent, "Door 21", 3), others=others_mode, width=64, height=64)
        assert (get_visibility(agent), get_colors(agent, "Active")) == expected
