"""Sets as Navisworks evaluates them: typed searches, UI languages, and the items that users leave in its trees."""

import pytest

from tests.conformance.test_sets import DOORS, build_filter, list_member_ids, list_set_paths
from tests.standin import scenes

ELEMENT_COUNT = 60
KINDS = ("Wall", "Door", "Duct", "Pipe", "Beam")

REVIT_SEARCHES = {
    "category": (build_filter("type", "in", ["doors", "PIPES"]), lambda index: index % 5 in (1, 3)),
    "English names": (build_filter("Element::Category", "starts_with", "duc"), lambda index: index % 5 == 2),
    "source id": (build_filter("source_id", "equals", 100_007), lambda index: index == 7),
    "int32": (build_filter("Element::LcRevitPropertyElementId", "gte", 100_050), lambda index: index >= 50),
    "wide integer": (
        build_filter("Element::lcldrevit_parameter_Serial", "equals", 5_000_000_003),
        lambda index: index == 3,
    ),
    "length": (build_filter("Element::lcldrevit_parameter_Length", "equals", "3000 mm"), lambda index: index % 4 == 2),
    "area": (build_filter("Element::lcldrevit_parameter_Area", "lt", 4), lambda index: index % 4 == 0),
    "volume": (build_filter("Element::lcldrevit_parameter_Volume", "not_equals", 0.25), lambda index: index % 4),
    "angle": (build_filter("Element::lcldrevit_parameter_Slope", "equals", "45 deg"), lambda index: True),
    "boolean": (build_filter("Element::lcldrevit_parameter_Structural", "equals", True), lambda index: index % 5 == 4),
    "date": (build_filter("Element::lcldrevit_parameter_Installed", "lte", "2026-01-10"), lambda index: index < 10),
    "named constant": (
        build_filter("Element::lcldrevit_parameter_-1002062", "equals", "level 2"),
        lambda index: index // 20 == 1,
    ),
}


@pytest.fixture
def revit_path(tmp_path):
    return str(scenes.generate_scene(tmp_path / "tower.nwc", "revit", ELEMENT_COUNT))


def read_set_members(host):
    return {saved_set["name"]: saved_set["items"] for saved_set in host.standin.run_command("sets")}


def check_revit_searches(host, revit_path):
    host.agent.call("open_file", path=revit_path, discard_changes=True)
    host.agent.call(
        "save_set", sets=[{"name": name, "filters": [condition]} for name, (condition, _) in REVIT_SEARCHES.items()]
    )
    assert read_set_members(host) == {
        name: [
            f"{KINDS[index % 5]} {index}"
            for index in sorted(range(ELEMENT_COUNT), key=lambda index: (index // 20, index % 5))
            if is_expected(index)
        ]
        for name, (_, is_expected) in REVIT_SEARCHES.items()
    }


def test_each_type_of_value_is_searched_in_its_own_type(navisworks_host, revit_path):
    check_revit_searches(navisworks_host, revit_path)


@pytest.mark.parametrize(("year", "edition"), [(2022, "Simulate"), (2027, "Manage")])
def test_other_years_and_languages_hold_the_same_sets(start_navisworks, revit_path, year, edition):
    host = start_navisworks(year, edition)
    host.standin.run_command("set_language", language="de-DE")
    check_revit_searches(host, revit_path)
    host.agent.call("edit_saved_item", name="date", folder="Checks", new_name="Early")
    assert len(list_member_ids(host.agent, "Checks/Early")) == 10


@pytest.mark.parametrize(
    ("condition", "expected_message"),
    [
        (build_filter("Element ID::Value", "gt", 900_000), "contains text"),
        (build_filter("Element::Level", "contains", "2"), "named values"),
        (build_filter("Element::Length", "contains", "2"), "contains numbers"),
        (build_filter("Element::Mark", "starts_with", "M*"), "as a wildcard"),
        (build_filter("min_z", "gt", 3), "not a property"),
        (build_filter("Element::Mark|Element::Comments", "equals", "Agreed"), "would miss 0 of the 0 items and add 59"),
        (build_filter("Element::Mark", "in", list(map(str, range(2001)))), "2,000 conditions"),
    ],
)
def test_a_filter_that_a_native_search_cannot_express_is_refused(
    navisworks_host, revit_path, condition, expected_message
):
    navisworks_host.agent.call("open_file", path=revit_path, discard_changes=True)
    assert (
        expected_message in navisworks_host.agent.expect_error("save_set", name="Set", filters=[condition])["message"]
    )
    assert read_set_members(navisworks_host) == {}


def test_a_set_saved_in_one_language_finds_a_file_read_in_another(navisworks_host, revit_path, tmp_path):
    agent = navisworks_host.agent
    agent.call("open_file", path=revit_path, discard_changes=True)
    agent.call("save_set", name="Doors", filters=[build_filter("Element::Category", "equals", "Doors")])
    navisworks_host.standin.run_command("set_language", language="de-DE")
    try:
        agent.call("import_model", path=str(scenes.generate_scene(tmp_path / "annex.nwc", "revit", 10)))
    finally:
        navisworks_host.standin.run_command("set_language", language="en-US")
    assert len(read_set_members(navisworks_host)["Doors"]) == 14


@pytest.mark.parametrize("guid", [True, False])
def test_a_users_sets_of_one_name_are_distinguished(navisworks_host, building, guid):
    agent = navisworks_host.open(*building)
    for door in ("Door 1.A1", "Door 1.A2", "Door 1.A3"):
        navisworks_host.standin.run_command("save_selection", name="Selection Set", names=[door], guid=guid)
    first, second, _ = (row["id"] for row in agent.fetch_rows("list_sets"))
    assert "fits 3" in agent.expect_error("edit_saved_item", name="Selection Set", delete=True)["message"]
    agent.call("edit_saved_item", name=second, new_name="Middle", folder="Kept")
    assert read_set_members(navisworks_host)["Middle"] == ["Door 1.A2"]
    if not guid:
        assert agent.expect_error("edit_saved_item", name=first, delete=True)["code"] == "NOT_FOUND"
        first = agent.fetch_rows("list_sets")[0]["id"]
    agent.call("edit_saved_item", name=first, delete=True)
    assert read_set_members(navisworks_host) == {"Selection Set": ["Door 1.A3"], "Middle": ["Door 1.A2"]}
    assert list_set_paths(agent) == ["Selection Set", "Kept", "Kept/Middle"]


def test_replacing_a_set_keeps_its_comments(navisworks_host, building):
    agent = navisworks_host.open(*building)
    navisworks_host.standin.run_command("save_selection", name="Doors", names=["Door 1.A1"], comment="Ask Kim")
    agent.call("save_set", name="Doors", filters=[DOORS], overwrite=True)
    (doors,) = navisworks_host.standin.run_command("sets")
    assert (doors["comments"], doors["conditions"], len(doors["items"])) == (["Ask Kim"], 1, 27)


def test_the_selection_is_the_one_on_screen(navisworks_host, building):
    agent = navisworks_host.open(*building)
    navisworks_host.standin.run_command("select", names=["Oak"])
    assert [row["name"] for row in agent.fetch_rows("get_current_selection")] == ["Door 1.A1"]
    agent.call("select_items", item_ids=agent.find_item_id("Duct 1.A1"), mode="add")
    assert navisworks_host.standin.run_command("document")["selected"] == ["Oak", "Duct 1.A1"]


def test_a_set_that_takes_many_slices_is_read_completely(navisworks_host, tmp_path):
    agent = navisworks_host.agent
    agent.call("open_file", path=str(scenes.generate_scene(tmp_path / "big.nwc", "revit", 5000)), discard_changes=True)
    matches = agent.call("find_items", filters=[{"value": "Pipe "}], scope="model:big.nwc")
    navisworks_host.standin.run_command("charge_costs")
    try:
        agent.call("save_set", name="Pipes", filters=[{"value": "Pipe "}])
        assert agent.call("execute_search_set", name="Pipes", select=True)["handle"] == matches["handle"]
        assert agent.call("get_current_selection", leaves=True)["handle"] == matches["handle"]
    finally:
        navisworks_host.standin.run_command("charge_costs", on=False)
    assert matches["total"] > 1000
