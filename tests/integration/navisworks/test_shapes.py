"""Elements, levels, identities and values on trees shaped as Navisworks' readers shape them."""

import pytest

from tests.standin import scenes
from tests.support.harness import require_shared_file

SHAPES = {"revit": "tower.nwc", "ifc": "tower.ifc", "dwg": "tower.dwg"}
DOOR = {
    "revit": {"type": "Doors", "source_id": "100011", "guid": f"1{100011:021}", "level": "Level 2"},
    "ifc": {"type": "IfcDoor", "source_id": "100011", "guid": f"{11:022}", "level": "Level 2"},
    "dwg": {"source_id": "100B", "guid": None, "level": None},
}


@pytest.fixture
def open_generated(navisworks_host, tmp_path):
    send_command = navisworks_host.standin.run_command

    def open_scene(shape, elements=30, language="en-US"):
        send_command("set_language", language=language)
        send_command("open", path=scenes.generate_scene(tmp_path / SHAPES[shape], shape, elements))
        return navisworks_host.agent

    yield open_scene
    send_command("set_language", language="en-US")
    send_command("number_index_paths", first=0, stride=1)


@pytest.mark.parametrize("language", ["en-US", "de-DE", "ru-RU"])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_leaf_belongs_to_its_element_in_any_language(open_generated, shape, language):
    agent = open_generated(shape, language=language)
    assert agent.call("get_model_statistics")["elements"] == 30
    door = agent.find_item_id("Door 11")
    for leaf in agent.fetch_rows("get_model_tree", item_id=door)[1:]:
        element = agent.call("get_item_properties", item_id=leaf["id"])["element"]
        assert element | DOOR[shape] | {"id": door} == element
    assert agent.call("get_item_properties", item_id=f"element:{DOOR[shape]['source_id']}")["id"] == door
    assert [row["id"] for row in agent.fetch_rows("find_items", filters=[{"value": "door 11"}])] == [door]


@pytest.mark.parametrize("shape", ["revit", "ifc"])
def test_a_drawing_takes_its_levels_from_the_model_beside_it(open_generated, tmp_path, shape):
    agent = open_generated(shape)
    agent.call("import_model", path=str(scenes.generate_scene(tmp_path / "site.dwg", "dwg", 15)))
    statistics = agent.call("get_model_statistics")
    assert statistics["levels"] == [{"name": f"Level {n + 1}", "elevation": 4 * n} for n in range(3)]
    assert statistics["by_level"] == {"Level 1": 15, "Level 2": 15, "Level 3": 15}
    assert agent.fetch_rows("summarize_items", measures="sum:*::Volume")[0]["sum:*::Volume"] == pytest.approx(18.25 + 9)


def test_the_files_inside_an_nwd_keep_their_levels(open_generated, navisworks_host, tmp_path):
    agent, send_command = open_generated("revit"), navisworks_host.standin.run_command
    send_command("append", path=scenes.generate_scene(tmp_path / "wing.ifc", "ifc", 15))
    send_command("save", path=tmp_path / "site.nwd")
    send_command("open", path=tmp_path / "site.nwd")
    assert agent.call("get_model_statistics")["by_level"] == {"Level 1": 15, "Level 2": 15, "Level 3": 15}


def test_every_type_of_value_arrives_typed_and_in_meters(open_generated):
    agent = open_generated("revit")
    item = agent.call("get_item_properties", item_id=agent.find_item_id("Door 11"))
    element = item["categories"]["Element"]
    assert [element[name] for name in ("Length", "Area", "Volume", "Slope")] == [
        {"value": value, "unit": unit} for value, unit in [(4, "m"), (8, "m2"), (1, "m3"), (45, "deg")]
    ]
    unitless = {"Id": 100011, "Level": "Level 2", "Structural": False, "Installed": "2026-01-12T00:00:00"}
    assert element | unitless == element
    assert item["categories"]["Item"]["Internal Type"] == "LcRevitComposite"
    assert item["placement"] == {"origin": [5, 0, 4], "x_axis": [1, 0, 0], "z_axis": [0, 0, 1]}


def test_special_characters_and_nan_are_read_intact(open_generated, navisworks_host):
    agent, send_command = open_generated("revit"), navisworks_host.standin.run_command
    text = 'Tür "A"\\\n\t日本 🚪 \u2028'
    send_command("edit_property", name="Door 1", tab="Maße", property="Größe", value=text)
    send_command("edit_property", name="Door 1", tab="Maße", property="Ratio", value="NaN", type="Double")
    row = agent.fetch_rows(
        "batch_get_properties", item_ids=agent.find_item_id("Door 1"), columns=["MASSE::größe", "Maße::Ratio"]
    )[0]
    assert (row["MASSE::größe"], row["Maße::Ratio"]) == (text, "")


@pytest.mark.parametrize("models", [1, 2])
@pytest.mark.parametrize(("first", "stride"), [(0, 1), (1, 1), (1, 2)], ids=["from 0", "from 1", "not understood"])
def test_ids_are_valid_however_index_paths_are_numbered(
    open_generated, navisworks_host, tmp_path, models, first, stride
):
    agent, send_command = open_generated("ifc", 1200), navisworks_host.standin.run_command
    if models == 2:
        send_command("append", path=scenes.generate_scene(tmp_path / "site.dwg", "dwg", 15))
    send_command("number_index_paths", first=first, stride=stride)
    assert agent.call("get_model_statistics")["items"] == send_command("document")["items"]
    rows = agent.fetch_rows("find_items", filters=[{"property": "*::Mark", "operator": "ends_with", "value": "M-1199"}])
    assert [row["name"] for row in rows] == ["Beam 1199"]
    send_command("select", names=["Beam 1199"])
    assert [row["id"] for row in agent.fetch_rows("batch_get_properties", item_ids="selection")] == [rows[0]["id"]]


def test_the_first_page_of_the_tree_costs_no_walk(open_generated, navisworks_host):
    agent, send_command = open_generated("revit", 20_000), navisworks_host.standin.run_command
    before = send_command("items_handed_out")
    assert agent.call("get_model_tree")["total"] == 19
    assert send_command("items_handed_out") - before < 1000


def prepare_index(agent, cached):
    """Make the gateway read nothing, the `tree`, or the tree and the `names` of all properties."""
    if cached != "nothing":
        agent.call("query", sql="select count(*) from items")
    if cached == "names":
        agent.call("find_items", filters={"property": "Element::Slope", "operator": "gt", "value": 0})


@pytest.mark.parametrize("cached", ["nothing", "tree", "names"])
@pytest.mark.parametrize(
    ("name", "operator", "value", "total", "is_narrowed"),
    [
        ("Element::Comments", "contains", "REVIEWED", 50, True),
        ("*::Comments", "contains", "reviewed", 50, True),
        ("lcldrevit_parameter_Comments", "contains", "reviewed", 50, True),
        ("Element::Id", "contains", "10499", 10, False),
        ("Element::Level", "equals", "level 3", 1666, False),
    ],
)
def test_native_search_narrows_but_never_loses_a_match(
    open_generated, navisworks_host, cached, name, operator, value, total, is_narrowed
):
    agent, send_command = open_generated("revit", 5000), navisworks_host.standin.run_command
    prepare_index(agent, cached)
    before = send_command("items_handed_out")
    reply = agent.call("find_items", filters=[{"property": name, "operator": operator, "value": value}])
    assert reply["total"] == total
    if is_narrowed:
        assert reply["properties"][name]["narrowed_by_search"]
        assert send_command("items_handed_out") - before < 1200


def test_only_items_that_have_a_property_are_read_for_it(open_generated, navisworks_host):
    agent, send_command = open_generated("revit", 5000), navisworks_host.standin.run_command
    items = agent.call("get_model_statistics")["items"]
    prepare_index(agent, "names")
    before = send_command("items_handed_out")
    reply = agent.call("find_items", filters=[{"property": "element::fire rating", "operator": "exists"}])
    assert reply["total"] == 1000 and send_command("items_handed_out") - before < 1300
    assert reply["properties"]["element::fire rating"]["missing"] == items - 1000


def test_native_search_finds_a_match_below_a_match_and_a_number_under_another_spelling(open_generated, navisworks_host):
    agent, send_command = open_generated("revit", 5000), navisworks_host.standin.run_command
    for name in ("Doors", "Door type"):
        send_command("edit_property", name=name, tab="Review", property="Comments", value="A-4711")
    send_command("edit_property", name="Ducts", tab="Review", property="COMMENTS", value="4711", type="Int32")
    prepare_index(agent, "names")
    reply = agent.call("find_items", filters=[{"property": "*::Comments", "value": "471"}])
    assert [row[1] for row in reply["rows"]] == ["Doors", "Door type", "Ducts"]
    assert reply["properties"]["*::Comments"]["narrowed_by_search"] is True


def test_many_matches_are_transferred_in_slices(open_generated, navisworks_host):
    agent, send_command = open_generated("revit", 40_000), navisworks_host.standin.run_command
    agent.call("get_model_statistics")
    send_command("charge_costs")
    try:
        assert (
            agent.call("find_items", filters=[{"property": "Element::Comments", "value": "reviewed"}])["total"] == 400
        )
    finally:
        send_command("charge_costs", on=False)


def test_a_name_that_no_item_has_is_confirmed_without_a_walk(open_generated, navisworks_host):
    agent, send_command = open_generated("revit", 5000), navisworks_host.standin.run_command
    prepare_index(agent, "tree")
    before = send_command("items_handed_out")
    error = agent.expect_error("find_items", filters=[{"property": "Element::Coments", "value": "no such text"}])
    assert "Element::Comments" in error["message"] and send_command("items_handed_out") - before < 1000


@pytest.mark.parametrize(
    ("name", "value", "total", "narrowed"),
    [("Element::Comments", "reviewed", 300, True), ("element::LEVEL", "level 3", 10_000, False)],
    ids=["a text", "a constant"],
)
def test_a_cold_filter_reads_little_more_than_its_matches(open_generated, name, value, total, narrowed):
    reply = open_generated("revit", 30_000).call("find_items", filters=[{"property": name, "value": value}])
    assert reply["total"] == total
    assert (
        reply["properties"][name]["candidates"] < 4 * total and "narrowed_by_search" in reply["properties"][name]
    ) == narrowed


@pytest.mark.parametrize("name", ["pcert-architecture.ifc", "revit2026-ifc4x3-feet.ifc", "bcf-testcase-mep.ifc"])
def test_a_real_export_has_the_same_elements_and_levels_on_both_hosts(navisworks_host, ifc_host, name):
    path = require_shared_file(f"data/ifc/{name}")
    navisworks_statistics, ifc_statistics = (
        host.open(path).call("get_model_statistics") for host in (navisworks_host, ifc_host)
    )
    assert navisworks_statistics["elements"] > 0
    assert navisworks_statistics | {"items": None} == ifc_statistics | {"items": None}
