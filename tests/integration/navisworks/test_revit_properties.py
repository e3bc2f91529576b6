"""Revit's references, repeated names, center lines and older exports, in filters, totals and sets."""

import pytest

from tests.standin import scenes
from tests.support import json_scenes as build


@pytest.fixture
def open_elements(navisworks_host, tmp_path):
    def open_scene(*elements):
        path = build.write_scene(tmp_path, build.build_file("model.nwc", build.build_revit_layer("Ground", *elements)))
        navisworks_host.agent.call("open_file", path=path, discard_changes=True)
        return navisworks_host.agent

    return open_scene


@pytest.fixture
def tower_agent(navisworks_host, tmp_path):
    path = scenes.generate_scene(tmp_path / "tower.nwc", "revit", 30)
    navisworks_host.agent.call("open_file", path=str(path), discard_changes=True)
    return navisworks_host.agent


@pytest.mark.parametrize(
    ("name", "operator", "value", "count"),
    [
        ("type", "equals", "Doors", 6),
        ("type", "in", ["doors", "Solid"], 36),
        ("type", "contains", "door", 6),
        ("type", "contains", "family", 15),
        ("type", "not_equals", "Doors", 103),
        ("type", "missing", None, 12),
        ("system", "equals", "sprinkler", 6),
        ("Element::Level", "equals", "Level 2", 10),
        ("Level::Elevation", "gt", 5, 10),
        ("Category", "equals", "Levels", 0),
        ("guid", "equals", f"1{100001:021}", 1),
        ("source_id", "equals", "100001", 1),
    ],
)
def test_filters_and_search_sets_use_the_elements_own_values(tower_agent, name, operator, value, count):
    filters = {"property": name, "operator": operator, "value": value}
    assert tower_agent.call("find_items", filters=filters)["total"] == count
    assert tower_agent.call("save_set", name="Set", filters=filters)["kind"] == "search"
    assert tower_agent.call("execute_search_set", name="Set", select=False)["total"] == count


def test_a_referenced_elements_properties_are_reached_by_their_tab(tower_agent):
    columns = ["*::Id", "Level::Id", "Phase Created::Name", "Element::System Type"]
    row = tower_agent.fetch_rows("batch_get_properties", item_ids="element:100013", columns=columns)[0]
    assert [row[name] for name in columns] == [100013, 301, "New Construction", "Sprinkler"]
    error = tower_agent.expect_error("batch_get_properties", item_ids=row["id"], columns="LcRevitData_Parameter::Name")
    assert "Level::Name" in error["message"] and "Phase Created::Name" in error["message"]
    for foreign_identity in (f"1{301:021}", "element:90000001"):
        assert tower_agent.expect_error("get_item_properties", item_id=foreign_identity)["code"] == "NOT_FOUND"


def test_a_property_that_repeats_in_an_item_is_numbered(open_elements):
    tabs = [build.build_tab("LcRevitData_Custom", "Data", ("code", "Code", "DisplayString", text)) for text in "AB"]
    agent = open_elements(build.build_revit_element(1, "Walls", tabs=tabs))
    assert agent.call("get_item_properties", item_id="element:1")["categories"]["Data"] == {
        "Code": "A",
        "Code (2)": "B",
    }
    assert agent.call("find_items", filters={"property": "Data::Code (2)", "value": "B"})["total"] == 1


def test_center_lines_are_left_out_of_totals_unless_nothing_else_matches(open_elements):
    properties = [("length", "Length", "DoubleLength", 2), ("system", "System Name", "DisplayString", "CW 1")]
    categories = ("Pipes", "Pipe Fittings", "Center line")
    agent = open_elements(*(build.build_revit_element(n, name, *properties) for n, name in enumerate(categories)))
    reply = agent.call("summarize_items", group_by="system", measures=["count", "sum:Length"])
    assert (reply["rows"], reply["center_lines_left_out"]) == ([["CW 1", 2, 4]], 1)
    assert agent.call("summarize_items", filters={"property": "type", "value": "center"})["elements"] == 1


def test_a_sum_of_sizes_counts_the_parts_of_a_group_only(open_elements):
    parts = [build.build_revit_element(n, "Structural Framing", z=2 * n) for n in (1, 2)]
    agent = open_elements(build.build_revit_element(3, "Assemblies", children=parts))
    reply = agent.call("summarize_items", group_by="type", measures="sum:volume")
    assert reply["rows"] == [["Structural Framing", 2], ["Assemblies", None]]


def test_older_exports_hold_measures_as_plain_feet(open_elements):
    def build_wall(element_id, length_ft):
        measures = [(f"revit_{name}", name, "Double", length_ft) for name in ("Length", "Area", "Volume", "Ratio")]
        return build.build_revit_element(element_id, "Walls", *measures, tab_name="LcRevitData")

    agent = open_elements(build_wall(1, 10), build_wall(2, 20))
    reply = agent.call(
        "summarize_items", group_by="type", measures=[f"sum:{name}" for name in ("Length", "Area", "Volume", "Ratio")]
    )
    assert reply["rows"] == [["Walls", 9.144, pytest.approx(2.787091), pytest.approx(0.849505), 30]]
    assert reply["units"] == {"sum:Length": "m", "sum:Area": "m2", "sum:Volume": "m3"}
    assert (
        agent.call("save_set", name="Long", filters={"property": "Length", "operator": "gt", "value": "5 m"})["count"]
        == 1
    )


def test_an_element_id_identifies_an_element_exported_without_properties(open_elements):
    definition = build.build_node(
        "Leaf", "LcRevitComposite", "Doors", "composite", build.build_solid(), tabs=[build.build_id_tab(9)]
    )
    agent = open_elements(
        *(
            build.build_node("Door", "LcRevitComposite", "Doors", "composite", definition, tabs=[build.build_id_tab(n)])
            for n in (1, 2)
        )
    )
    assert agent.call("summarize_items", group_by="source_id")["rows"] == [["1", 1], ["2", 1]]
