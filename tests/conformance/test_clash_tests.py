import pytest

from nwd_gateway.cli.demo.ifc_writer import Solid
from tests.support.clash_models import (
    DUCT_CLASH_COUNT,
    GRAY,
    PIPE_CLASH_COUNT,
    TEST_NAME,
    TOTAL_CLASH_COUNT,
    Project,
    get_clashes_by_pair,
    make_beam,
    make_duct,
    make_type_filter,
    run_clash_test,
    save_and_run_test,
    write_bars,
)


def get_tests_by_name(agent):
    return {row["name"]: row for row in agent.fetch_rows("list_clash_tests")}


def save_sets(agent, *types):
    for name in types:
        agent.call("save_set", name=f"Trades/{name}", filters=[make_type_filter(f"Ifc{name}")])


def test_a_test_is_outdated_until_it_runs_and_again_once_edited(agent):
    assert agent.call("save_clash_test", name=TEST_NAME, a="model:structure", b="model:services")["created"] == [
        TEST_NAME
    ]
    test = get_tests_by_name(agent)[TEST_NAME]
    assert (test["type"], test["tolerance"], test["outdated"], test["last_run"]) == ("hard", 0.01, True, None)
    assert test["a"][0].startswith("model:structure")

    assert run_clash_test(agent)["new"] == TOTAL_CLASH_COUNT
    assert (get_tests_by_name(agent)[TEST_NAME]["outdated"], get_tests_by_name(agent)[TEST_NAME]["new"]) == (
        False,
        TOTAL_CLASH_COUNT,
    )

    assert agent.call("save_clash_test", name=TEST_NAME, tolerance="2 ft")["snapshot"]
    test = get_tests_by_name(agent)[TEST_NAME]
    assert (test["tolerance"], test["outdated"], test["total"]) == (0.6096, True, TOTAL_CLASH_COUNT)
    assert run_clash_test(agent)["resolved"] == TOTAL_CLASH_COUNT


def test_a_rerun_keeps_reviews_and_moves_statuses_as_clash_detective_does(agent):
    save_and_run_test(agent)
    first, second, third, *_ = (row["id"] for row in agent.fetch_rows("get_clashes"))
    agent.call("update_clashes", clash_ids=first, status="approved", assignee="Ana", comment="Sleeved")
    agent.call("update_clashes", clash_ids=second, status="resolved")
    agent.call("update_clashes", clash_ids=third, status="reviewed")

    counts = run_clash_test(agent)

    assert [counts[column] for column in ("total", "new", "active", "reviewed", "approved")] == [
        TOTAL_CLASH_COUNT,
        1,
        TOTAL_CLASH_COUNT - 3,
        1,
        1,
    ]
    rows = {row["id"]: row for row in agent.fetch_rows("get_clashes")}
    assert (rows[first]["assignee"], rows[first]["comments"][0][0]) == ("Ana", "Sleeved")
    assert rows[second]["status"] == "new"


def test_a_list_of_sets_makes_the_matrix_and_the_tests_follow_the_sets(agent):
    save_sets(agent, "Beam", "Wall", "DuctSegment", "PipeSegment")
    assert len(agent.call("save_clash_test", matrix="set:Trades")["created"]) == 6
    totals = {row["test"]: row["total"] for row in agent.fetch_rows("run_clash_tests")}
    assert {name: n for name, n in totals.items() if n} == {
        "Beam vs DuctSegment": DUCT_CLASH_COUNT,
        "Wall vs PipeSegment": PIPE_CLASH_COUNT,
    }
    assert get_tests_by_name(agent)["Beam vs Wall"]["a"] == ["set:Trades/Beam"]
    assert agent.call("get_clashes")["total"] == TOTAL_CLASH_COUNT

    lowest = [make_type_filter("IfcDuctSegment"), {"value": "Duct 1."}]
    agent.call("save_set", name="Trades/DuctSegment", filters=lowest, overwrite=True)
    assert run_clash_test(agent, "Beam vs DuctSegment")["resolved"] == DUCT_CLASH_COUNT - 5


def test_an_empty_side_is_an_error_and_runs_nothing(agent):
    save_sets(agent, "Beam", "Stair", "DuctSegment")
    agent.call("save_clash_test", matrix=["set:Beam", "set:DuctSegment", "set:Stair"])

    assert "Beam vs Stair: side b is empty" in agent.expect_error("run_clash_tests")["message"]
    assert not any(row["last_run"] for row in get_tests_by_name(agent).values())
    assert "empty" in agent.expect_error("run_clash_tests", tests="Beam vs Stair", skip_empty=True)["message"]

    reply = agent.call("run_clash_tests", skip_empty=True)
    assert (len(reply["rows"]), len(reply["skipped"])) == (1, 2)
    agent.call("edit_saved_item", name="Trades/Beam", kind="set", delete=True)
    assert "deleted" in agent.expect_error("run_clash_tests", tests="Beam vs DuctSegment")["message"]


def test_running_without_tests_is_refused(agent):
    assert agent.expect_error("run_clash_tests")["code"] == "NOT_FOUND"


def test_clearance_gives_gaps_and_depths(host, tmp_path):
    bars = {
        "Beam": make_beam(),
        "Into": make_duct(y=-1.2),
        "Near": make_duct(depth=-0.03),
        "Far": make_duct(y=1.2, depth=-0.2),
    }
    agent = host.open(write_bars(tmp_path / "bars.ifc", bars))
    ducts = agent.call("find_items", filters=[make_type_filter("IfcDuctSegment")])["handle"]
    save_and_run_test(agent, a=agent.find_item_id("Beam"), b=ducts, type="clearance")
    by_pair = get_clashes_by_pair(agent)
    assert set(by_pair) == {("Beam", "Into"), ("Beam", "Near")}
    assert by_pair["Beam", "Near"]["distance"] == pytest.approx(0.03)
    assert by_pair["Beam", "Into"]["distance"] < 0


def test_duplicates_are_found_within_one_side(host, tmp_path):
    bars = {"Beam": make_beam(), "Copy": make_beam(), "Beside": make_beam(0.1), "Duct": make_duct()}
    agent = host.open(write_bars(tmp_path / "bars.ifc", bars))
    save_and_run_test(agent, a="model:bars", b=None, type="duplicate")
    assert list(map(set, get_clashes_by_pair(agent))) == [{"Beam", "Copy"}]


def test_ignore_rules_accumulate_and_survive_edits(host, tmp_path):
    frame = {
        "Truss": {"Chord": make_beam(), "Web": make_duct()},
        "Loose beam": make_beam(5),
        "Loose duct": make_duct(5),
        "Far": make_beam(10),
    }
    ducts = {"Crossing": make_duct(10, -1), "Hanger": make_duct(10, 1)}
    agent = host.open(write_bars(tmp_path / "frame.ifc", frame), write_bars(tmp_path / "ducts.ifc", ducts))
    agent.call("save_set", name="Hangers", filters=[{"value": "Hanger"}])

    def run_and_get_element_names():
        run_clash_test(agent)
        return {name for pair in get_clashes_by_pair(agent) for name in pair}

    assert save_and_run_test(agent, a=["model:frame", "model:ducts"], b=None)["total"] == 4
    agent.call("save_clash_test", name=TEST_NAME, ignore="same_assembly")
    assert run_and_get_element_names() == {"Loose beam", "Loose duct", "Far", "Crossing", "Hanger"}
    agent.call("save_clash_test", name=TEST_NAME, ignore=["same_file", "same_set:Hangers"])
    assert run_and_get_element_names() == {"Far", "Crossing", "Hanger"}
    agent.call("save_clash_test", name=TEST_NAME, ignore="set:Hangers")
    agent.call("save_clash_test", name=TEST_NAME, tolerance="5 mm")
    agent.call("group_clashes")
    assert get_tests_by_name(agent)[TEST_NAME]["ignore"] == [
        "same_file",
        "same_assembly",
        "same_set:Hangers",
        "set:Hangers",
    ]
    assert run_and_get_element_names() == {"Far", "Crossing"}
    agent.call("save_clash_test", name=TEST_NAME, ignore="none")
    assert run_clash_test(agent)["total"] == 4


def test_a_refreshed_model_outdates_the_test(host, building, tmp_path):
    project = Project(host, tmp_path, *building)
    save_and_run_test(project.agent)
    project.reexport_services()
    assert get_tests_by_name(project.agent)[TEST_NAME]["outdated"]
    assert project.agent.call("get_clashes")["outdated_tests"] == [TEST_NAME]


def test_tests_reviews_and_rules_are_saved_with_the_document(host, agent, tmp_path):
    save_and_run_test(agent, ignore="same_file")
    agent.call("update_clashes", filters=[make_type_filter("IfcBeam")], priority=2, due="2027-03-31", save_rule="Beams")
    agent.call("group_clashes")
    before = [{k: v for k, v in row.items() if k not in ("a_id", "b_id")} for row in agent.fetch_rows("get_clashes")]
    tests = get_tests_by_name(agent)
    path = str(tmp_path / ("week.nwdproj" if host.kind == "ifc" else "week.nwf"))
    agent.call("save_file", path=path)
    agent.call("close_file")
    agent.call("open_file", path=path)

    assert [{key: row[key] for key in before[0]} for row in agent.fetch_rows("get_clashes")] == before
    assert get_tests_by_name(agent) == tests
    assert tests[TEST_NAME]["rules"] == ["Beams"]
    assert not agent.call("group_clashes")["changed"]


def test_a_slash_in_a_name_makes_no_folder_and_a_test_can_be_renamed_and_deleted(agent):
    save_and_run_test(agent, "Frame/MEP")
    agent.call("edit_saved_item", name="Frame/MEP", kind="clash_test", new_name="Week 12")
    assert get_tests_by_name(agent)["Week 12"]["total"] == TOTAL_CLASH_COUNT
    agent.call("edit_saved_item", name="Week 12", kind="clash_test", delete=True)
    assert not get_tests_by_name(agent)


def test_a_room_is_the_location_where_there_are_no_grids(host, tmp_path):
    rooms = {f"Plant {n}": ("IfcSpace", Solid((x, 0, 0), "z", 2.5, 4, 4, GRAY)) for n, x in enumerate((0, 5), 1)}
    bars = {"Beam": make_beam(5), "Duct": make_duct(5), "Outside": make_beam(20), "Flue": make_duct(20)}
    agent = host.open(write_bars(tmp_path / "bars.ifc", rooms | bars))
    save_and_run_test(
        agent,
        a=[agent.find_item_id("Beam"), agent.find_item_id("Outside")],
        b=[agent.find_item_id("Duct"), agent.find_item_id("Flue")],
    )
    assert {pair: (row["grid"], row["room"]) for pair, row in get_clashes_by_pair(agent).items()} == {
        ("Beam", "Duct"): (None, "Plant 2"),
        ("Outside", "Flue"): (None, None),
    }


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"name": "New"}, "INVALID_ARGUMENT"),
        ({"a": "model:structure"}, "INVALID_ARGUMENT"),
        ({"name": "New", "a": "set:Nothing"}, "NOT_FOUND"),
        ({"name": "New", "a": "selection"}, "INVALID_ARGUMENT"),
        ({"name": "New", "a": "model:structure", "tolerance": "-5 mm"}, "INVALID_ARGUMENT"),
        ({"name": "New", "a": "model:structure", "ignore": "hangers"}, "INVALID_ARGUMENT"),
        ({"matrix": ["model:structure"]}, "INVALID_ARGUMENT"),
    ],
)
def test_a_bad_definition_saves_nothing(agent, arguments, code):
    assert agent.expect_error("save_clash_test", **arguments)["code"] == code
    assert not get_tests_by_name(agent)
