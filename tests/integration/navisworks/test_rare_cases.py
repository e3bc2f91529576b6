"""Cases that a real document or PC can have and the demo building does not."""

import numpy as np
import pytest
import trimesh

from nwd_host.common.errors import NwdError
from nwd_host.contract.bulk_reads import ReadBoxes, ReadNodes, ReadPlacement, ReadProperties, Spelling
from nwd_host.contract.clash import SIDE_PREVIEW_COUNT, ReadClashSide, ReadClashTests
from nwd_host.contract.saved_items import ListSavedItems
from nwd_host.contract.selection import ReadSelection
from nwd_host.contract.sets import ReadSearchValues, ReadSets
from nwd_host.contract.visibility import ReadHidden
from tests.standin import DEFAULT_YEAR, scenes
from tests.support.polling import wait_until

DOORS = [f"Door {number}" for number in range(1, 1500, 5)]


@pytest.fixture
def element_count():
    return 1500


def run_script(agent, code):
    return agent.call("send_code", code=code)["result"]


def test_the_rarer_types_of_value_are_read(user, connection):
    values_by_type = {
        "None": "",
        "IdentifierString": "a\U0001f6aa",
        "Point2D": "1 2.5",
        "Point3D": "1 2 3",
        "99": "new",
    }
    expected = ["", "a\U0001f6aa", [1, 2.5], [1, 2, 3], "new"]
    if DEFAULT_YEAR >= 2026:
        values_by_type |= {"Nat32": str(2**32 - 1), "Nat64": str(2**64 - 1)}
        expected += [2**32 - 1, 2**64 - 1]
    for kind, value in values_by_type.items():
        user("edit_property", name="Door 1", tab="Rare", property=kind, value=value, type=kind)
    user("select", names=["Door 1"])
    keys = connection.call(ReadSelection()).keys

    result = connection.call(ReadProperties(keys=keys))
    values = [result.values[hits.values[0]] for hits in result.hits if hits.spelling.category == "Rare"]
    unwrapped = [getattr(value, "data", value) for value in values]
    assert [
        [part.data for part in value] if isinstance(value, list | tuple) else value for value in unwrapped
    ] == expected
    for kind, expected_kind in (("None", "text"), ("Point3D", "other")):
        assert connection.call(ReadSearchValues(keys=keys, spelling=Spelling("Rare", kind)))[0].kind == expected_kind


@pytest.mark.parametrize("culture", ["tr-TR", "th-TH"])
def test_regional_settings_change_no_value(request, agent, user, culture):
    def read_door():
        return agent.call("get_item_properties", item_id=agent.find_item_id("Door 1"))

    values = {"WIDTH": 0.9, "Fitted": "2027-03-04", "Count": -3}
    agent.call("set_properties", item_ids=agent.find_item_id("Door 1"), category="SITE", values=values)
    before = read_door()
    user("undo")
    request.addfinalizer(lambda: user("set_culture", name=""))
    user("set_culture", name=culture)
    agent.call("set_properties", item_ids=agent.find_item_id("Door 1"), category="SITE", values=values)
    assert read_door() == before
    assert agent.call("find_items", filters=[{"property": "site::width", "operator": "lt", "value": 1}])["total"] == 1


def test_many_hidden_items_are_read_in_slices(agent, user, connection):
    user("hide", names=DOORS)
    user("charge_costs")
    first = connection.call(ReadHidden())
    assert len(first.keys) < first.total == len(DOORS)
    assert agent.call("get_current_viewpoint")["hidden_branches"] == len(DOORS)


def test_the_garbage_of_a_long_read_is_collected_when_idle(user, connection):
    user("hide", names=DOORS)
    user("charge_costs")
    assert connection.call(ReadHidden()).rest
    before = user("full_collections")
    wait_until(lambda: user("full_collections") > before)


def test_a_clash_side_of_many_items_is_read_past_its_preview(user, connection):
    user("add_clash_test", folder="Weekly", name="Doors", a=DOORS, b=["Duct 2"])
    (test,) = connection.call(ReadClashTests())
    keys = list(test.a.keys)
    assert len(keys) <= SIDE_PREVIEW_COUNT < test.a.key_count
    while len(keys) < test.a.key_count:
        part = connection.call(ReadClashSide(test=test.id, side="a", start=len(keys)))
        keys += part.keys
    assert (len(set(keys)), part.more) == (len(DOORS), False)


def test_a_search_within_a_set_that_was_deleted_does_not_become_unscoped(agent, user, connection):
    user("save_selection", name="Scope", names=["Door 1"])
    code = """
sets, search = doc.SelectionSets, Search()
search.Selection.SelectionSources.Add(sets.CreateSelectionSource(sets.RootItem.Children[0]))
search.SearchConditions.Add(SearchCondition.HasPropertyByDisplayName("Element", "Id"))
sets.AddCopy(sets.RootItem, SelectionSet(search))
sets.RemoveAt(sets.RootItem, 0)
sets.RootItem.Children.Count
"""
    assert run_script(agent, code) == 1
    (stored,) = connection.call(ReadSets(ids=[entry.id for entry in connection.call(ListSavedItems(kind="set"))]))
    assert len(stored.content.in_sets) == 1


def test_a_search_within_a_branch_of_the_properties_tab_keeps_its_scope(user, connection):
    user("save_search_in_branch", name="Doors", names=DOORS[:3])
    (stored,) = connection.call(ReadSets(ids=[entry.id for entry in connection.call(ListSavedItems(kind="set"))]))
    assert connection.call(ReadNodes(keys=stored.content.keys)).names == DOORS[:3]


def test_items_get_their_ids_when_index_paths_are_inconsistent(agent, user):
    door = agent.find_item_id("Door 11")
    user("number_index_paths", first=0, stride=2)
    try:
        user("select", names=["Door 11"])
        assert [row["id"] for row in agent.fetch_rows("get_current_selection")] == [door]
    finally:
        user("number_index_paths", first=0, stride=1)


def test_a_script_can_return_the_apis_own_objects(agent, user):
    user("save_selection", name="Doors", names=["Door 1"])
    objects = "doc, doc.Models.First.RootItem.BoundingBox(False), doc.SelectionSets.RootItem.Children[0]"
    interfaces = "System.Collections.IEnumerable(System.Array[System.Int32]([7])), System.Exception('No')"
    document, box, saved, numbers, error = run_script(agent, f"[{objects}, {interfaces}]")
    assert document == {"type": "Document", "title": "tower.nwc"}
    assert len(box["min"]) == 3 and box["min"] < box["max"]
    assert (saved, numbers, error) == ({"type": "SelectionSet", "name": "Doors"}, [7], "Exception: No")


def test_an_image_removes_its_section_even_if_restoring_the_camera_does_not(agent, user):
    before = user("view")
    user("section_outlives_camera", outlives=True)
    try:
        agent.call("capture_image", item_ids=agent.find_item_id("Door 1"), section_box=True, width=64, height=64)
    finally:
        user("section_outlives_camera", outlives=False)
    assert user("view") == before


def test_other_add_ins_colors_are_recorded_in_slices_and_restored(agent, user, tmp_path):
    user("open", path=scenes.generate_scene(tmp_path / "large.nwc", "revit", 8000))
    user("colour", names=["Wall 0", "Beam 7999"], rgb=[9, 9, 9], temporary=True)
    before = user("colours", temporary=True)
    user("charge_costs")
    agent.call("capture_image", item_ids=agent.find_item_id("Door 1"), width=64, height=64)
    assert user("colours", temporary=True) == before != {}


def test_the_instances_of_one_geometry_are_listed_once_and_each_keeps_its_own_position(agent, user, tmp_path):
    user("open", path=scenes.generate_scene(tmp_path / "large.nwc", "revit", 20_000))
    before = user("fragments_listed")
    agent.call("export_model", path=str(stl := tmp_path / "all.stl"), item_ids="model:large")
    mesh = trimesh.load_mesh(stl)
    assert user("fragments_listed") - before == len(mesh.faces) // 6
    assert len(np.unique(mesh.triangles_center.round(3), axis=0)) > 20_000 * 6


def test_unknown_keys_and_ids_are_not_found(connection):
    assert connection.call(ReadPlacement(key="0")) is None
    for request in (ReadBoxes(keys=["0v"]), ReadSets(ids=["no id"]), ReadSets(ids=[32 * "1"])):
        with pytest.raises(NwdError) as raised:
            connection.call(request)
        assert raised.value.code == "NOT_FOUND"


def test_a_refresh_is_refused_while_a_file_is_missing(agent, tmp_path):
    (tmp_path / "tower.nwc").unlink()
    assert "tower.nwc" in agent.expect_error("update_models", action="refresh")["message"]
