"""Changes that the user makes between calls: the next reply is correct, and a click invalidates no cache."""

import secrets
from contextlib import closing

import pytest

from nwd_gateway.hosts.connection import Connection
from nwd_host.contract.custom_properties import WriteProperties
from nwd_host.contract.document import ApplyEdits, Call, ReadDocument
from nwd_host.contract.primitive import Access
from tests.standin import scenes

CHECKED = [{"property": "Review::State", "operator": "equals", "value": "checked"}]


def set_review_state(user, name, state="checked"):
    user("edit_property", name=name, tab="Review", property="State", value=state)


def find_checked_names(agent):
    return [row["name"] for row in agent.fetch_rows("find_items", filters=CHECKED)]


def get_min_corner(agent, name):
    return agent.call("get_item_properties", item_id=agent.find_item_id(name))["bbox"]["min"]


def test_append_remove_refresh_and_open_expire_ids(agent, user, tmp_path):
    def assert_ids_expire(change, elements):
        door = agent.find_item_id("Door 1")
        agent.call("get_model_statistics")
        change()
        assert agent.expect_error("get_item_properties", item_id=door)["code"] == "STALE_ID"
        assert agent.call("get_model_statistics")["elements"] == elements

    site = scenes.generate_scene(tmp_path / "site.dwg", "dwg", 10)
    assert_ids_expire(lambda: user("append", path=site), 40)
    assert_ids_expire(lambda: user("remove_model", index=0), 10)
    assert_ids_expire(lambda: (scenes.generate_scene(site, "dwg", 15), user("refresh")), 15)
    assert_ids_expire(lambda: user("open", path=tmp_path / "tower.nwc"), 30)


def test_a_property_edit_its_undo_and_its_redo_are_detected_and_keep_ids(agent, user):
    door = agent.find_item_id("Door 6")
    set_review_state(user, "Door 1")
    assert find_checked_names(agent) == ["Door 1"]
    user("select", names=["Door 6"])
    set_review_state(user, "Door 6")
    user("select", names=[])
    assert find_checked_names(agent) == ["Door 1", "Door 6"]
    user("undo")
    user("hide", names=["Door 6"])
    assert find_checked_names(agent) == ["Door 1"]
    set_review_state(user, "Door 1", "open")
    assert find_checked_names(agent) == []
    user("undo")
    assert find_checked_names(agent) == ["Door 1"]
    user("redo")
    assert find_checked_names(agent) == []
    assert agent.find_item_id("Door 6") == door


def test_a_moved_item_is_detected_even_among_undo_steps_of_one_name(agent, user):
    assert get_min_corner(agent, "Door 1") == [5, 0, 0]
    user("select", names=["Door 1"])
    for _ in range(3):
        user("move", names=["Door 1"], metres=[0, 0, 4])
    assert get_min_corner(agent, "Door 1") == [5, 0, 12]
    user("undo")
    assert get_min_corner(agent, "Door 1") == [5, 0, 8]
    user("undo")
    assert get_min_corner(agent, "Door 1") == [5, 0, 4]


def test_each_undo_among_unselected_moves_of_one_label_is_detected(agent, user):
    def get_min_x():
        return agent.fetch_rows("batch_get_properties", item_ids=agent.find_item_id("Wall 0"), columns=["min_x"])[0][
            "min_x"
        ]

    for _ in range(4):
        user("move", names=["Wall 0"], metres=[1, 0, 0])
    agent.call("get_model_statistics")
    positions = [get_min_x()]
    for command in ("undo", "undo", "undo", "undo", "redo", "redo"):
        user(command)
        positions.append(get_min_x())
    assert positions == [4, 3, 2, 1, 0, 1, 2]


def test_an_undo_just_before_a_new_step_is_detected(agent, user):
    for name in ("Door 1", "Door 6", "Door 11", "Door 16"):
        set_review_state(user, name)
    user("undo")
    assert find_checked_names(agent) == ["Door 1", "Door 6", "Door 11"]
    user("undo")
    user("hide", names=["Duct 2"])
    assert find_checked_names(agent) == ["Door 1", "Door 6"]


def test_an_undo_between_distinct_labels_leaves_the_next_calls_cached(agent, user):
    set_review_state(user, "Door 1")
    user("hide", names=["Duct 2"])
    user("undo")
    assert find_checked_names(agent) == ["Door 1"]
    item_count = user("items_handed_out")
    assert find_checked_names(agent) == ["Door 1"]
    assert user("items_handed_out") == item_count


@pytest.mark.parametrize("command", ["select", "hide"])
def test_a_property_edit_is_detected_in_a_transaction_that_an_event_explains(agent, user, command):
    set_review_state(user, "Door 1")
    assert find_checked_names(agent) == ["Door 1"]
    user("begin_transaction", label="Review")
    try:
        set_review_state(user, "Door 6")
        assert find_checked_names(agent) == ["Door 1", "Door 6"]
        set_review_state(user, "Door 11")
        user(command, names=["Duct 2"])
    finally:
        user("end_transaction")
    assert find_checked_names(agent) == ["Door 1", "Door 6", "Door 11"]


def test_a_property_edit_is_detected_in_an_add_ins_transaction_of_one_turn(agent, user):
    set_review_state(user, "Door 1")
    assert find_checked_names(agent) == ["Door 1"]
    steps = [
        ["edit_property", {"name": "Door 6", "tab": "Review", "property": "State", "value": "checked"}],
        ["select", {"names": ["Door 6"]}],
    ]
    user("run_in_transaction", label="Review", steps=steps)
    assert find_checked_names(agent) == ["Door 1", "Door 6"]


def test_other_document_units_change_no_reply(agent, user):
    before = agent.call("get_item_properties", item_id=agent.find_item_id("Duct 2"))
    user("set_units", units="Millimeters")
    try:
        assert agent.call("get_item_properties", item_id=agent.find_item_id("Duct 2")) == before
    finally:
        user("set_units", units="Feet")


def test_a_click_a_hide_a_save_and_an_idle_refresh_keep_the_index(agent, user, tmp_path):
    arguments = {"group_by": ["type", "level"], "measures": ["sum:Element::Volume"]}
    expected = agent.call("summarize_items", **arguments)
    user("select", names=["Door 1"])
    user("hide", names=["Duct 2"])
    user("save", path=tmp_path / "tower.nwf")
    user("refresh")
    item_count = user("items_handed_out")
    assert agent.call("summarize_items", **arguments) == expected
    assert user("items_handed_out") == item_count


@pytest.mark.parametrize(
    ("command", "arguments", "advanced"),
    [
        ("select", {"names": ["Duct 2"]}, set()),
        ("hide", {"names": ["Duct 2"]}, set()),
        ("colour", {"names": ["Duct 2"], "rgb": [1, 0, 0]}, set()),
        ("save_selection", {"name": "Ducts", "names": ["Duct 2"]}, {"saved_items"}),
        ("add_clash_test", {"folder": None, "name": "Ducts", "a": ["Duct 2"], "b": ["Wall 0"]}, {"saved_items"}),
        ("move", {"names": ["Duct 2"], "metres": [1, 0, 0]}, {"geometry", "properties", "saved_items"}),
        ("remove_model", {"index": 0}, {"tree", "geometry", "properties", "saved_items"}),
    ],
)
def test_each_change_advances_only_its_own_revisions(connection, user, command, arguments, advanced):
    before = connection.call(ReadDocument()).revisions
    user(command, **arguments)
    after = connection.call(ReadDocument()).revisions
    assert {name for name, revision in after if revision != getattr(before, name)} == advanced


def test_cached_shapes_survive_the_agents_property_edit_but_not_a_move(agent, user):
    def get_changes():
        return {(row["change"], row["name"]) for row in agent.fetch_rows("compare_models", before=saved)}

    saved = agent.call("compare_models", save_as=f"week {secrets.token_hex(3)}")["saved"]
    fragment_count = user("fragments_listed")
    agent.call("set_properties", item_ids=agent.find_item_id("Door 1"), values={"Review::By": "AB"})
    assert get_changes() == {("property", "Door 1")}
    assert user("fragments_listed") == fragment_count
    user("move", names=["Duct 2"], metres=[1, 0, 0])
    assert get_changes() == {("property", "Door 1"), ("moved", "Duct 2")}
    assert user("fragments_listed") > fragment_count


def test_a_part_that_is_given_an_identity_leaves_its_elements_shape(navisworks_host, agent, user, tmp_path):
    user("open", path=scenes.generate_scene(tmp_path / "tower.ifc", "ifc", 30))
    user("move", names=["Glass"], metres=[1, 0, 0])
    saved = agent.call("compare_models", save_as=f"week {secrets.token_hex(3)}")["saved"]
    glass = agent.find_item_id("Glass")
    write = WriteProperties(category="Issued", changes=[([glass.partition("-")[2]], {"IfcGUID": "0" * 22}, {})])
    with closing(Connection(navisworks_host.standin.read_target_file(), Access.WRITE)) as connection:
        connection.call(
            ApplyEdits(label="Identify", edits=[Call(op="WriteProperties", args=write.model_dump(mode="json"))])
        )
    changes = {(row["change"], row["name"]) for row in agent.fetch_rows("compare_models", before=saved)}
    assert changes == {("added", "Glass"), ("reshaped", "Door 1")}


def test_the_cache_of_all_properties_has_no_hidden_values(agent):
    assert [row["commonest"] for row in agent.fetch_rows("list_properties", search="Item::Hidden")] == [[]]
    assert agent.fetch_rows("query", sql="SELECT * FROM properties WHERE lower(name) = 'hidden'") == []


def test_the_hidden_property_follows_a_hide(agent, user):
    hidden = [{"property": "Item::Hidden", "operator": "equals", "value": True}]
    assert agent.fetch_rows("find_items", filters=hidden) == []
    user("hide", names=["Duct 2"])
    assert [row["name"] for row in agent.fetch_rows("find_items", filters=hidden)] == ["Duct 2"]


@pytest.mark.parametrize(
    ("items_read", "filters"),
    [
        (500, [{"property": "name", "operator": "exists"}]),
        (11_000, [{"property": "name", "operator": "exists"}]),
        (2000, []),
    ],
    ids=["tree", "properties", "element tree"],
)
@pytest.mark.parametrize("change", ["remove_model", "edit_property"])
def test_a_change_in_the_middle_of_a_sliced_read_is_never_mixed_in(agent, user, tmp_path, items_read, filters, change):
    user("append", path=scenes.generate_scene(tmp_path / "wing.nwc", "revit", 4000))
    edit = {"name": "Wall 0", "tab": "Element", "property": "Extra", "value": "2", "type": "DoubleVolume"}
    arguments, volume = ({"index": 0}, 2500) if change == "remove_model" else (edit, 2500 + 18.25 + 2 - 0.25)
    user("charge_costs")
    try:
        user("after_items", count=items_read, command=change, arguments=arguments)
        reply = agent.call("summarize_items", filters=filters, measures=["sum:Element::Extra|Element::Volume"])
    finally:
        user("charge_costs", on=False)
    assert reply["rows"][0][0] == pytest.approx(volume)


def test_an_edit_is_refused_during_the_users_transaction(agent, user, tmp_path):
    user("begin_transaction", label="Move")
    try:
        site = scenes.generate_scene(tmp_path / "site.dwg", "dwg", 10)
        assert agent.expect_error("import_model", path=str(site))["code"] == "HOST_BUSY"
    finally:
        user("end_transaction")
    assert user("document")["models"] == ["tower.nwc"]


def test_a_failed_edit_rolls_back_no_earlier_step_of_the_same_name(agent, user, tmp_path):
    site = scenes.generate_scene(tmp_path / "site.dwg", "dwg", 10)
    agent.call("import_model", path=str(site))
    site.write_bytes(b"cut short")
    assert agent.expect_error("import_model", path=str(site))["code"] == "INVALID_FILE"
    assert user("document")["models"] == ["tower.nwc", "site.dwg"]
