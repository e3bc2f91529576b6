"""A large edit is prepared in slices. Whatever happens between two slices, it is applied atomically."""

import pytest

from tests.standin import scenes
from tests.support.clash_models import make_type_filter

ELEMENT_COUNT = 20_000


@pytest.fixture
def element_count():
    return ELEMENT_COUNT


def test_a_color_that_the_user_sets_between_slices_survives_the_reset(agent, user):
    user("charge_costs")
    user("after_items", count=5000, command="colour", arguments={"names": ["Door 1"], "rgb": [1, 2, 3]})
    assert agent.expect_error("set_appearance", item_ids="model:tower", color="red")["code"] == "DOCUMENT_CHANGED"
    user("charge_costs", on=False)
    assert user("colours") == {"Door 1": "#010203 -"}
    agent.call("set_appearance", item_ids="model:tower", color="red")
    assert set(user("colours").values()) == {"#FF0000 -"}
    agent.call("set_appearance", reset="mine")
    assert user("colours") == {"Door 1": "#010203 -"}


def test_items_are_not_hidden_by_the_keys_of_a_tree_that_has_changed(agent, user, tmp_path):
    user("append", path=scenes.generate_scene(tmp_path / "wing.nwc", "revit", ELEMENT_COUNT))
    doors = agent.call("find_items", filters=[make_type_filter("Doors")])["handle"]
    user("charge_costs")
    user("after_items", count=500, command="remove_model", arguments={"index": 0})
    assert agent.expect_error("hide_items", item_ids=doors)["code"] in ("DOCUMENT_CHANGED", "STALE_ID")
    assert user("document")["hidden"] == []
