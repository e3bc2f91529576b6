"""Cold queries: those that Navisworks' own search serves before the tree has been read."""

import pytest

from tests.standin import scenes
from tests.support import json_scenes as build

DOOR_TYPES = {"revit": "Doors", "ifc": "IfcDoor", "dwg": "Insert"}
WALL_COUNT = 2000


def build_type_filter(value, operator="equals"):
    return {"property": "type", "operator": operator, "value": value}


@pytest.mark.parametrize("shape", DOOR_TYPES)
def test_counts_and_first_pages_need_no_walk(navisworks_host, tmp_path, shape):
    agent, send_command = navisworks_host.agent, navisworks_host.standin.run_command
    send_command("open", path=scenes.generate_scene(tmp_path / "tower.nwc", shape, 10_000))
    item_count, before = send_command("document")["items"], send_command("items_handed_out")
    statistics = agent.call("get_model_statistics")
    by_type = agent.call("find_items", filters=build_type_filter(DOOR_TYPES[shape]))
    second_page = agent.call("find_items", filters=build_type_filter(DOOR_TYPES[shape]), cursor=by_type["next_cursor"])
    by_name = agent.call("find_items_by_name", name="door 123")
    by_text = agent.call("find_items", filters={"property": "*::Comments", "value": "reviewed"})
    assert send_command("items_handed_out") - before < item_count / 4
    assert (statistics["items"], statistics["elements"]) == (item_count, 10_000)
    assert [reply["total"] for reply in (by_type, by_name, by_text)] == [10_000 if shape == "dwg" else 2000, 2, 100]
    for reply, rows in ((by_type, by_type["rows"] + second_page["rows"]), (by_text, by_text["rows"])):
        listed = agent.call("batch_get_properties", item_ids=reply["handle"], columns="name", max_items=len(rows))
        assert (listed["total"], listed["rows"]) == (reply["total"], rows)


@pytest.fixture
def irregular_agent(navisworks_host, tmp_path):
    """A client on an NWD with each kind of node that the search cannot count unread."""
    walls = [build.build_revit_element(n, "Walls") for n in range(WALL_COUNT)]
    curtain_wall = build.build_revit_element(5000, "Walls", children=[build.build_revit_element(5001, "Doors")])
    anonymous_door = build.build_node("Loose", "LcOaGroup", "Doors", "composite", build.build_solid(4))
    architecture = build.build_file(
        "architecture.nwc",
        build.build_revit_layer("<No level>", build.build_revit_element(5002, "Doors", z=4.1)),
        build.build_revit_layer("Ground", *walls, curtain_wall, build.build_revit_element(5004, "Rooms")),
        build.build_revit_layer("First", anonymous_door, build.build_revit_element(5003, "Doors", z=4)),
    )
    repeated_id = build.build_ifc_object(12, "IFCBEAM", build.build_ifc_object(12, "Body", build.build_mesh()))
    storey = build.build_ifc_object(
        3,
        "IFCBUILDINGSTOREY",
        build.build_ifc_object(
            10, "IFCSPACE", build.build_mesh(), build.build_ifc_object(11, "IFCFURNITURE", build.build_mesh())
        ),
        repeated_id,
        build.build_ifc_object(13, "IFCELEMENTASSEMBLY", build.build_ifc_object(14, "IFCBEAM", build.build_mesh())),
        build.build_mesh(),
        kind="layer",
    )
    building = build.build_ifc_object(2, "IFCBUILDING", storey, kind="group")
    site = build.build_ifc_object(
        1, "IFCSITE", building, build.build_ifc_object(15, "IFCBEAM", build.build_mesh(4)), kind="group"
    )
    drawing = build.build_file("plan.dwg", build.build_node("0", "LcOaLayer", "Layer", "layer", build.build_mesh(4)))
    root = build.build_file(
        "all.nwd", architecture, build.build_file("inner.nwd", build.build_file("frame.ifc", site), drawing)
    )
    navisworks_host.agent.call("open_file", path=build.write_scene(tmp_path, root), discard_changes=True)
    return navisworks_host.agent


def test_irregular_nodes_are_counted_by_the_element_rule(irregular_agent, navisworks_host):
    agent, send_command = irregular_agent, navisworks_host.standin.run_command
    before = send_command("items_handed_out")
    statistics = agent.call("get_model_statistics")
    searches = [
        build_type_filter("Doors"),
        build_type_filter("IfcBeam"),
        build_type_filter("mesh", "contains"),
        build_type_filter("IfcSpace"),
    ]
    cold_replies = [agent.call("find_items", filters=filters) for filters in searches]
    assert send_command("items_handed_out") - before < WALL_COUNT
    by_type = {"Walls": 2001, "Doors": 4, "IfcBeam": 3, "Mesh": 2, "IfcFurniture": 1, "IfcElementAssembly": 1}
    assert statistics["by_type"] == by_type
    assert statistics["by_level"] == {"Ground": 2007, "First": 5}
    assert statistics["by_model"] == {"architecture.nwc": 2005, "frame.ifc": 6, "plan.dwg": 1}
    assert (statistics["models"], statistics["spaces"]) == (3, 2)
    assert [reply["total"] for reply in cold_replies] == [4, 3, 7, 1]

    for name in ("type", "level", "model"):
        assert dict(agent.call("summarize_items", group_by=name)["rows"]) == statistics[f"by_{name}"]
    for filters, cold in zip(searches, cold_replies, strict=True):
        assert agent.call("find_items", filters=filters)["rows"] == cold["rows"]
    assert agent.call("summarize_items", scope="model:inner.nwd")["elements"] == 7


@pytest.mark.parametrize("group_by", ["type", "level", "model", "storey", "guid", "source_id", "Element::Category"])
def test_a_cold_total_equals_the_total_over_the_whole_tree(irregular_agent, navisworks_host, group_by):
    agent, send_command = irregular_agent, navisworks_host.standin.run_command
    cold = agent.call("summarize_items", group_by=group_by)
    before = send_command("items_handed_out")
    warm = agent.call("summarize_items", group_by=group_by, scope="model:all.nwd")
    assert send_command("items_handed_out") - before > 2 * WALL_COUNT, (
        "the cold total must not have read the whole tree"
    )
    for reply in (cold, warm):
        reply["handle"] = agent.call("batch_get_properties", item_ids=reply["handle"], columns="name")["rows"]
        reply.pop("next_cursor", None)
    assert cold == warm


@pytest.mark.parametrize(("shape", "level_count"), [("revit", 3), ("ifc", 250), ("dwg", 3)])
def test_a_cold_sum_visits_each_element_once(navisworks_host, tmp_path, shape, level_count):
    agent, send_command = navisworks_host.agent, navisworks_host.standin.run_command
    element_count = 10_000
    send_command("open", path=scenes.generate_scene(tmp_path / "tower.nwc", shape, element_count, levels=level_count))
    arguments = {"group_by": "type", "measures": "sum:*::Volume"}
    before = send_command("items_handed_out")
    for _ in range(2):
        reply = agent.call("summarize_items", **arguments)
        assert reply["elements"] == element_count
        assert reply["totals"]["sum:*::Volume"] == pytest.approx(0.625 * element_count)
    assert send_command("items_handed_out") - before < 1.25 * element_count

    # The index of the whole tree inherits the values.
    agent.call("find_items", filters={"property": "name", "operator": "exists"})
    before = send_command("items_handed_out")
    later = agent.call("summarize_items", **arguments)
    assert (later["rows"], later["measured"]) == (reply["rows"], reply["measured"])
    assert send_command("items_handed_out") - before < 0.1 * element_count


def test_a_cold_sum_reads_the_whole_tree_if_a_container_is_below_a_storey(navisworks_host, tmp_path):
    beams = [build.build_ifc_object(100 + n, "IFCBEAM", build.build_mesh()) for n in range(WALL_COUNT)]
    mezzanine = build.build_ifc_object(2, "IFCBUILDINGSTOREY", build.build_mesh(), kind="layer")
    storey = build.build_ifc_object(1, "IFCBUILDINGSTOREY", *beams, mezzanine, kind="layer")
    agent = navisworks_host.agent
    agent.call(
        "open_file", path=build.write_scene(tmp_path, build.build_file("frame.nwc", storey)), discard_changes=True
    )
    assert dict(agent.call("summarize_items", group_by="type")["rows"]) == {"IfcBeam": WALL_COUNT, "Mesh": 1}


def test_a_total_is_read_again_after_an_edit(navisworks_host, tmp_path):
    agent, send_command = navisworks_host.agent, navisworks_host.standin.run_command
    send_command("open", path=scenes.generate_scene(tmp_path / "tower.nwc", "revit", 2000))
    for count, name in enumerate(("Door 1", "Door 6"), 1):
        send_command("edit_property", name=name, tab="Review", property="Reviewer", value="Maureen")
        rows = agent.call("summarize_items", group_by="Review::Reviewer")["rows"]
        assert dict(rows) == {None: 2000 - count, "Maureen": count}


def test_a_deferred_handle_is_stale_once_the_tree_changes(navisworks_host, tmp_path):
    agent, send_command = navisworks_host.agent, navisworks_host.standin.run_command
    send_command("open", path=scenes.generate_scene(tmp_path / "tower.nwc", "revit", 2000))
    handle = agent.call("find_items", filters=build_type_filter("Doors"))["handle"]
    send_command("append", path=scenes.generate_scene(tmp_path / "wing.nwc", "revit", 10))
    assert agent.expect_error("batch_get_properties", item_ids=handle)["code"] == "STALE_ID"


def test_a_cold_filter_is_evaluated_again_after_an_edit(navisworks_host, tmp_path):
    agent, send_command = navisworks_host.agent, navisworks_host.standin.run_command
    send_command("open", path=scenes.generate_scene(tmp_path / "tower.nwc", "revit", 2000))
    filters = [build_type_filter("Doors"), {"property": "*::Reviewer", "value": "Maureen"}]
    for count, name in enumerate(("Door 1", "Door 6"), 1):
        send_command("edit_property", name=name, tab="Review", property="Reviewer", value="Maureen")
        reply = agent.call("find_items", filters=filters)
        assert reply["total"] == count
        assert reply["properties"]["*::Reviewer"] == {"candidates": 400, "missing": 400 - count, "blank": 0}


@pytest.mark.parametrize("is_tree_read", [False, True])
def test_a_cold_filter_finds_constants_whose_name_has_another_letter_case(navisworks_host, tmp_path, is_tree_read):
    def build_wall(element_id, name, type_name, value):
        return build.build_revit_element(element_id, "Walls", (f"parameter_{element_id}", name, type_name, value))

    walls = [build.build_revit_element(n, "Walls") for n in range(WALL_COUNT)]
    walls[700] = build_wall(700, "Base Level Name", "DisplayString", "Ground")
    walls[900] = build_wall(900, "base Level name", "NamedConstant", 'Level "Ground", #301')
    root = build.build_file("model.nwc", build.build_revit_layer("Storey", *walls))
    agent = navisworks_host.agent
    agent.call("open_file", path=build.write_scene(tmp_path, root), discard_changes=True)
    filters = {"property": "Element::Base Level Name", "value": "ground"}
    reply = agent.call("find_items", filters=filters, scope=["model:model.nwc"] if is_tree_read else [])
    assert reply["total"] == 2
    assert reply["properties"]["Element::Base Level Name"]["narrowed_by_search"]


@pytest.mark.parametrize("is_tree_read", [False, True])
@pytest.mark.parametrize(
    ("other_walls", "is_narrowed"),
    [("no constants", True), ("exact name", True), ("reference tabs", True), ("constants only", False)],
)
def test_a_cold_filter_finds_constants_under_any_spelling(
    navisworks_host, tmp_path, other_walls, is_narrowed, is_tree_read
):
    def build_wall(element_id, references, *properties):
        constants = [(f"parameter_{name}", name, "NamedConstant", f'Level "{to}", #1') for name, to in references]
        tabs = [
            build.build_tab("LcRevitData_Parameter", name, ("LcRevitPropertyElementName", "Name", "DisplayString", to))
            for name, to in (references if other_walls == "reference tabs" else ())
        ]
        return build.build_revit_element(element_id, "Walls", *constants, *properties, tabs=tabs)

    references = [] if other_walls == "no constants" else [("Top", "Roof")]
    properties = [("parameter_1", "Base Level", "DisplayString", "First")] if other_walls == "exact name" else []
    walls = [build_wall(n, references, *properties) for n in range(WALL_COUNT)]
    walls[700] = build_wall(700, references, ("parameter_1", "Base Level", "DisplayString", "Ground"))
    walls[900] = build_wall(900, [("bASE level", "Ground")])
    walls[901] = build_wall(901, [("Base Level ", "Ground")])
    walls[902] = build_wall(902, [("bASE level", "First")])
    root = build.build_file("model.nwc", build.build_revit_layer("Storey", *walls))
    agent = navisworks_host.agent
    agent.call("open_file", path=build.write_scene(tmp_path, root), discard_changes=True)
    filters = {"property": "Element::Base Level", "value": "ground"}
    reply = agent.call("find_items", filters=filters, scope=["model:model.nwc"] if is_tree_read else [])
    name_index = reply["columns"].index("name")
    assert [row[name_index] for row in reply["rows"]] == ["Element 700", "Element 900", "Element 901"]
    assert reply["properties"]["Element::Base Level"].get("narrowed_by_search", False) == is_narrowed


def test_a_cold_sum_reads_the_exact_names_wherever_they_are_in_the_tab(navisworks_host, tmp_path):
    def build_wall(element_id, *properties):
        tab = build.build_tab(
            "LcIFCProperty", "Quantities", *((*names, "Double", value) for *names, value in properties)
        )
        return build.build_revit_element(element_id, "Walls", tabs=[tab])

    layouts = [
        [("a", "VOLUME", 100), ("b", "Volume", 1), ("c", "Area", 2)],
        [("b", "Volume", 1), ("d", "Volume", 1), ("c", "Area", 2), ("e", "AREA", 100)],
        [("Volume", "Gross", 100), ("c", "Area", 2), ("b", "Volume", 1)],
        [("c", "Area", 2), ("a", "VOLUME", 1)],
    ]
    walls = [build_wall(n, *layouts[n % len(layouts)]) for n in range(WALL_COUNT)]
    root = build.build_file("model.nwc", build.build_revit_layer("Storey", *walls))
    agent = navisworks_host.agent
    agent.call("open_file", path=build.write_scene(tmp_path, root), discard_changes=True)
    expected = {"sum:Quantities::Volume": WALL_COUNT, "sum:Quantities::Area": 2 * WALL_COUNT}
    totals = agent.call("summarize_items", group_by="type", measures=list(expected))["totals"]
    assert {measure: totals[measure] for measure in expected} == expected
