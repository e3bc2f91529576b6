"""Sets contain the same items on both hosts, and a search set contains the matches of its filters."""

import pytest

from tests.support.harness import start_gateway


def build_filter(column, operator, value=None, **extra_arguments):
    return {"property": column, "operator": operator, "value": value, **extra_arguments}


DOORS = build_filter("type", "equals", "IfcDoor")
DUCTS = build_filter("type", "equals", "IfcDuctSegment")
RATING = "Pset_DoorCommon::FireRating"
LENGTH = "Qto_BeamBaseQuantities::Length|Qto_ColumnBaseQuantities::Length"

SEARCHES = {
    "class in another case": {"filters": [build_filter("type", "equals", "ifcdoor")]},
    "name": {"filters": [{"value": "DOOR 2."}]},
    "exact case": {"filters": [build_filter("name", "contains", "door", case_sensitive=True)]},
    "matches below matches": {"filters": [build_filter("name", "wildcard", "*l*")]},
    "topmost": {"filters": [build_filter("name", "wildcard", "*l*")], "topmost_only": True},
    "start and end": {
        "filters": [build_filter("name", "starts_with", "beam 1"), build_filter("name", "ends_with", "EAST")]
    },
    "name without": {"filters": [build_filter("name", "not_contains", "a")]},
    "other values": {"filters": [build_filter(RATING, "not_equals", "ei30")]},
    "names in another case": {"filters": [build_filter("pset_doorcommon::firerating", "in", ["EI30", "EI60"])]},
    "bare name": {"filters": [build_filter("Size", "exists")]},
    "missing": {"filters": [DOORS, build_filter(RATING, "missing")]},
    "blank": {"filters": [build_filter(RATING, "blank")]},
    "boolean": {"filters": [build_filter("*::IsExternal", "equals", "yes")]},
    "not a boolean": {"filters": [build_filter("*::LoadBearing", "not_equals", True)]},
    "integer": {"filters": [build_filter("Services::Size", "equals", "600")]},
    "integer against a fraction": {"filters": [build_filter("Services::Size", "lt", 100.5)]},
    "length": {"filters": [build_filter(LENGTH, "equals", "3250 mm")]},
    "length at the limit": {"filters": [build_filter(LENGTH, "gt", 3.25)]},
    "other lengths": {"filters": [build_filter(LENGTH, "not_equals", 5.6)]},
    "volume": {"filters": [build_filter("*::NetVolume", "lte", 0.52)]},
    "any": {"filters": [DOORS, DUCTS], "match": "any"},
    "groups": {
        "filters": [DOORS | {"group": "a"}, build_filter(RATING, "equals", "EI60", group="a"), DUCTS | {"group": "b"}]
    },
    "in one model": {"filters": [build_filter("name", "contains", "1.A1")], "scope": "model:services.ifc"},
    "all of one model": {"scope": "model:services.ifc"},
}


def list_member_ids(agent, name):
    return [row["id"] for row in agent.fetch_rows("get_selection_set_items", name=name, max_items=2000)]


def list_set_paths(agent):
    return [row["path"] for row in agent.fetch_rows("list_sets")]


@pytest.mark.revit
def test_a_search_set_contains_the_matches_of_its_filters(agent):
    agent.call("save_set", sets=[{"name": name, **search} for name, search in SEARCHES.items()])
    for name, search in SEARCHES.items():
        matches = [row["id"] for row in agent.fetch_rows("find_items", max_items=2000, **search)]
        assert bool(matches) == (name != "exact case"), name
        assert list_member_ids(agent, name) == matches, name


@pytest.mark.revit
def test_a_search_set_follows_the_model_and_a_selection_set_does_not(host, building):
    agent = host.open(building.structure)
    filters_by_name = [build_filter("name", "contains", "1.A1")]
    handle = agent.call("find_items", filters=filters_by_name)["handle"]
    before = agent.call("save_set", name="Live", filters=filters_by_name)["count"]
    assert agent.call("save_set", name="Fixed", item_ids=handle)["kind"] == "selection"
    agent.call("import_model", path=host.prepare_file(building.services))
    counts = {row["path"]: row["count"] for row in agent.fetch_rows("list_sets", counts=True)}
    assert counts == {"Live": before + 2, "Fixed": before}


@pytest.mark.revit
def test_a_search_within_a_set_follows_that_set(agent):
    agent.call("save_set", name="Area", item_ids=agent.find_item_id("L01"))
    assert agent.call("save_set", name="Ducts", filters=[DUCTS], scope="set:Area")["count"] == 9
    agent.call("save_set", name="Area", item_ids=[agent.find_item_id("L01"), agent.find_item_id("L02")], overwrite=True)
    ducts = agent.call("get_selection_set_items", name="Ducts")
    assert (ducts["total"], ducts["scope"]) == (18, ["set:Area"])
    cycle_error = agent.expect_error("save_set", name="Area", filters=[DOORS], scope="set:Ducts", overwrite=True)
    assert "itself" in cycle_error["message"]


def test_filters_that_navisworks_cannot_express_are_refused_there(host, agent):
    for filters in (
        [DOORS, build_filter("level", "equals", "Level 2")],
        [build_filter("Services::Size", "contains", "60")],
    ):
        if host.kind == "ifc":
            saved = agent.call("save_set", name="Set", filters=filters, overwrite=True)
            assert (
                len(list_member_ids(agent, "Set"))
                == saved["count"]
                == agent.call("find_items", filters=filters)["total"]
            )
        else:
            assert agent.expect_error("save_set", name="Set", filters=filters)["code"] == "UNSUPPORTED"
            assert list_set_paths(agent) == []


def test_sets_are_listed_through_folders_and_name_items_in_any_tool(agent):
    agent.call("save_set", name="Trades/Mechanical/Ducts", filters=[DUCTS])
    agent.call("save_set", name="trades/Doors", filters=[DOORS])
    assert [(row["path"], row["kind"]) for row in agent.fetch_rows("list_sets")] == [
        ("Trades", "folder"),
        ("Trades/Mechanical", "folder"),
        ("Trades/Mechanical/Ducts", "search"),
        ("Trades/Doors", "search"),
    ]
    assert agent.call("list_sets", folder="Mechanical")["total"] == 2
    assert agent.call("select_items", item_ids="set:ducts")["selected"] == 27
    assert agent.call("select_items", item_ids="set:Trades")["selected"] == 54
    assert agent.call("find_items", filters=[build_filter(RATING, "blank")], scope="set:Trades/Doors")["total"] > 0
    assert "Trades/Doors" in agent.expect_error("select_items", item_ids="set:Trades/Dors")["message"]


def test_executing_a_set_selects_only_on_request(agent):
    agent.call("save_set", name="Doors", filters=[DOORS])
    assert agent.call("execute_search_set", name="Doors")["total"] == 27
    assert agent.call("get_current_selection")["total"] == 0
    assert "read_only_enforced" not in agent.call("execute_search_set", name="Doors", select=True)
    assert agent.call("get_current_selection")["total"] == 27


def test_read_only_mode_executes_without_selecting(host, agent, tmp_path):
    agent.call("save_set", name="Doors", filters=[DOORS])
    options = ()
    if host.kind == "ifc":
        agent.call("save_file", path=str(tmp_path / "sets.nwdproj"))
        agent.call("close_file")
        options = ("--open", str(tmp_path / "sets.nwdproj"))
    with start_gateway(host.home, "--read-only", *options) as reader:
        reply = reader.call("execute_search_set", name="Doors", select=True)
        assert (reply["total"], reply["read_only_enforced"]) == (27, True)
        assert reader.call("get_current_selection")["total"] == 0
        assert reader.expect_error("save_set", name="More", filters=[DOORS])["code"] == "READ_ONLY"


def test_two_sets_with_one_name_are_never_confused(agent):
    door, duct, pipe = map(agent.find_item_id, ("Door 1.A1", "Duct 1.A1", "Pipe 1.A1"))
    first = agent.call("save_set", name="A/Review", item_ids=door)["id"]
    agent.call("save_set", name="B/Review", item_ids=duct)
    for tool, extra_arguments in (("get_selection_set_items", {}), ("edit_saved_item", {"delete": True})):
        assert first in agent.expect_error(tool, name="Review", **extra_arguments)["message"]
    agent.call("save_set", name=r"A\/Review", item_ids=pipe)
    agent.call("save_set", name="A/Review ", item_ids=duct)
    members_by_name = {name: list_member_ids(agent, name) for name in (first, "A/Review", r"A\/Review", "A/Review ")}
    assert list(members_by_name.values()) == [[door], [door], [pipe], [duct]]


def test_a_set_is_replaced_only_with_overwrite_and_keeps_its_id(agent):
    saved = agent.call("save_set", name="Set", filters=[DOORS])
    assert "overwrite" in agent.expect_error("save_set", name="Set", filters=[DUCTS])["hint"]
    assert (
        agent.call("save_set", name="Set", item_ids=agent.find_item_id("Duct 1.A1"), overwrite=True)["id"]
        == saved["id"]
    )
    assert [(row["kind"], row["count"]) for row in agent.fetch_rows("list_sets")] == [("selection", 1)]


def test_items_are_renamed_moved_and_deleted_and_each_step_undoes(agent):
    states = [list_set_paths(agent)]
    for tool, arguments, expected in (
        (
            "save_set",
            {"sets": [{"name": "A/Doors", "filters": [DOORS]}, {"name": "A/Ducts", "filters": [DUCTS]}]},
            ["A", "A/Doors", "A/Ducts"],
        ),
        ("edit_saved_item", {"name": "Doors", "new_name": "In/out"}, ["A", r"A/In\/out", "A/Ducts"]),
        (
            "edit_saved_item",
            {"name": "In/out", "folder": "B/C", "new_name": "Doors"},
            ["A", "A/Ducts", "B", "B/C", "B/C/Doors"],
        ),
        ("edit_saved_item", {"name": "A", "folder": "B"}, ["B", "B/C", "B/C/Doors", "B/A", "B/A/Ducts"]),
        ("edit_saved_item", {"name": "Ducts", "folder": "/"}, ["B", "B/C", "B/C/Doors", "B/A", "Ducts"]),
        ("edit_saved_item", {"name": "B", "kind": "set", "delete": True}, ["Ducts"]),
    ):
        agent.call(tool, **arguments)
        assert list_set_paths(agent) == expected
        states.append(expected)
    assert len(list_member_ids(agent, "Ducts")) == 27
    for expected in states[-2::-1]:
        agent.call("undo")
        assert list_set_paths(agent) == expected


@pytest.mark.parametrize(
    ("tool", "arguments", "expected_text"),
    [
        ("save_set", {"name": "X"}, "either filters or item_ids"),
        ("save_set", {"name": "X", "filters": [DOORS], "item_ids": "set:Doors"}, "either filters or item_ids"),
        ("save_set", {"name": "X", "item_ids": "selection"}, "matches no item"),
        ("save_set", {"name": "A//X", "filters": [DOORS]}, "cannot be empty"),
        ("save_set", {"name": "X\x00", "filters": [DOORS]}, "control characters"),
        ("save_set", {"name": "x/" * 40, "filters": [DOORS]}, "nested"),
        ("save_set", {"sets": [{"name": "X", "filter": [DOORS]}]}, "Did you mean 'filters'"),
        ("save_set", {"sets": [{"name": "X", "filters": [DOORS]}] * 2, "overwrite": True}, "given twice"),
        (
            "save_set",
            {
                "sets": [
                    {"name": "X", "filters": [DOORS]},
                    {"name": "Y", "filters": [build_filter("No::Such", "exists")]},
                ]
            },
            "Set 2 ('Y')",
        ),
        ("edit_saved_item", {"name": "Doors"}, "Exactly one action"),
        ("edit_saved_item", {"name": "Doors", "new_name": "X", "delete": True}, "Exactly one action"),
        ("edit_saved_item", {"name": "A", "folder": "A/B"}, "into itself"),
        ("edit_saved_item", {"name": "Doors", "new_name": "Ducts"}, "exists already"),
        ("edit_saved_item", {"name": "Windows", "delete": True}, "names no"),
    ],
)
def test_bad_input_changes_nothing(agent, tool, arguments, expected_text):
    agent.call(
        "save_set", sets=[{"name": f"A/{name}", "item_ids": "model:services.ifc"} for name in ("Doors", "Ducts")]
    )
    assert expected_text in agent.expect_error(tool, **arguments)["message"]
    assert list_set_paths(agent) == ["A", "A/Doors", "A/Ducts"]


def test_a_spreadsheet_makes_many_sets(agent, tmp_path):
    guid = agent.fetch_rows("find_items_by_name", name="Pipe 1.A1")[0]["guid"]
    sheet = tmp_path / "project sets.CSV"
    sheet.write_text(
        "Project sets\n"
        "Folder;Name;Category;Property;Operator;Value;GUID;Owner\n"
        "Fire;Doors 30/60;;type;equals;IfcDoor;;Kim\n"
        ";;Pset_DoorCommon;FireRating;Starts with;EI;;\n"
        "MEP/Air;Large;Services;Size;>;500;;\n"
        f"MEP;Picked;;;;;{guid};\n",
        encoding="utf-8-sig",
    )
    preview = agent.call("save_set", path=str(sheet), dry_run=True)
    assert (list_set_paths(agent), preview["unused_columns"]) == ([], ["Owner"])
    agent.call("save_set", path=str(sheet))
    rated = agent.call("find_items", filters=[build_filter(RATING, "starts_with", "EI")])["total"]
    counts = {
        row["path"]: row["count"] for row in agent.fetch_rows("list_sets", counts=True) if row["kind"] != "folder"
    }
    assert counts == {r"Fire/Doors 30\/60": rated, "MEP/Air/Large": 27, "MEP/Picked": 1}
    assert counts == {path: count for _, path, _, count in preview["rows"]}

    sheet.write_text("Name,Property,Operator,Value\nA,type,equals,IfcDoor\nB,type,resembles,x\n", encoding="utf-8")
    assert "Line 3 of project sets.CSV" in agent.expect_error("save_set", path=str(sheet))["message"]


def test_a_search_cannot_move_into_the_folder_that_it_searches(agent):
    agent.call("save_set", name="Areas/Ground", item_ids=agent.find_item_id("L01"))
    agent.call("save_set", name="Ducts", filters=[DUCTS], scope="set:Areas")
    assert "itself" in agent.expect_error("edit_saved_item", name="Ducts", folder="Areas/More")["message"]
    assert len(list_member_ids(agent, "Ducts")) == 9


def test_a_search_set_outlives_the_model_that_had_its_property(host, agent):
    sets = {"Large": build_filter("Services::Size", "gt", 500), "Unsized": build_filter("Services::Size", "missing")}
    agent.call("save_set", sets=[{"name": name, "filters": [item_filter]} for name, item_filter in sets.items()])
    agent.call("update_models", action="remove", model="services.ifc", discard_changes=True)
    assert [row["count"] for row in agent.fetch_rows("list_sets", counts=True)] == [
        0,
        agent.call("find_items")["total"],
    ]


def test_viewpoints_and_clash_tests_are_edited_like_sets(agent):
    agent.call("save_set", name="Ducts", filters=[DUCTS])
    agent.call("save_viewpoint", name="Ducts")
    agent.call("save_clash_test", name="Ducts", a="set:Ducts", b="model:structure.ifc")
    agent.call("run_clash_tests")
    clashes = agent.call("get_clashes")["total"]
    assert "names a set and a viewpoint" in agent.expect_error("edit_saved_item", name="Ducts", delete=True)["message"]
    for kind in ("set", "viewpoint", "clash_test"):
        agent.call("edit_saved_item", name="Ducts", kind=kind, new_name=kind, folder="Week 1")
    assert [row["path"] for row in agent.fetch_rows("list_viewpoints")] == ["Week 1", "Week 1/viewpoint"]
    assert [(row["name"], row["a"]) for row in agent.fetch_rows("list_clash_tests")] == [
        ("Week 1/clash_test", ["set:Week 1/set"])
    ]
    assert agent.call("get_clashes")["total"] == clashes > 0
    assert agent.call("edit_saved_item", name="set", delete=True)["tests_that_used_it"] == ["clash_test"]
    assert agent.call("edit_saved_item", name="Week 1", kind="clash_test", delete=True)["snapshot"]
    agent.call("edit_saved_item", name="viewpoint", delete=True)
    assert (agent.call("list_clash_tests")["total"], agent.call("list_viewpoints")["total"]) == (0, 1)
