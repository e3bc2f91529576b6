"""What only Navisworks has: users working in Clash Detective, and an API that differs by year."""

import pytest

from tests.standin import YEARS
from tests.support.clash_models import (
    DUCT_CLASH_COUNT,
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


@pytest.fixture
def host(navisworks_host):
    return navisworks_host


def read_stored_test(host, test=TEST_NAME):
    return host.standin.run_command("clash_test", test=test)


@pytest.mark.parametrize("year", YEARS)
def test_each_year_runs_groups_and_reviews(start_navisworks, building, year):
    host = start_navisworks(year)
    agent = host.open(*building)
    assert save_and_run_test(agent, tolerance="0.05 ft")["total"] == TOTAL_CLASH_COUNT
    assert read_stored_test(host)["tolerance"] == pytest.approx(0.05)
    agent.call("group_clashes")
    review = {"status": "approved", "priority": 2, "due": "2027-05-01", "comment": "Agreed"}
    agent.call("update_clashes", filters=[make_type_filter("IfcBeam")], assignee="Ana", **review)
    clash_id = agent.fetch_rows("get_clashes", status="new")[0]["id"]
    agent.call("update_clashes", clash_ids=clash_id, assignee="Ana")
    agent.call("update_clashes", clash_ids=clash_id, **review)

    approved = [result for result in read_stored_test(host)["results"].values() if result["status"] == "Approved"]
    assert len(approved) == DUCT_CLASH_COUNT + 1
    for result in approved:
        assert (result["assignee"], result["approved"], result["priority"]) == ("Ana", True, 2 if year == 2027 else 0)
        assert result["comments"] == ["Agreed", '[nwd-mcp] {"v":1,"priority":2,"due":"2027-05-01"}']
    rows = agent.fetch_rows("get_clashes", status="approved")
    assert {(row["priority"], row["due"], len(row["comments"])) for row in rows} == {(2, "2027-05-01", 1)}
    assert all(text and author and date for row in rows for text, author, date in row["comments"])


def test_simulate_has_no_clash_detective(start_navisworks, building):
    agent = start_navisworks(2025, "Simulate").open(*building)
    for tool in ("list_clash_tests", "run_clash_tests", "get_clashes", "group_clashes", "compare_clashes"):
        error = agent.expect_error(tool)
        assert (error["code"], "Simulate" in error["message"]) == ("UNSUPPORTED", True)
    assert agent.expect_error("save_clash_test", name="New", a="model:structure")["code"] == "UNSUPPORTED"


@pytest.mark.parametrize("keep_guids", [True, False])
def test_grouping_and_bulk_reviews_commit_once_and_keep_ids(host, agent, keep_guids):
    save_and_run_test(agent)
    ids = {row["name"]: row["id"] for row in agent.fetch_rows("get_clashes")}
    host.standin.run_command("copies_keep_guids", keep=keep_guids)
    try:
        for tool, arguments in (("group_clashes", {}), ("update_clashes", {"status": "reviewed"})):
            host.standin.run_command("clash_edits")
            agent.call(tool, test=TEST_NAME, **arguments)
            assert host.standin.run_command("clash_edits") == {"commits": 1, "live": 0}
        agent.call("save_clash_test", name=TEST_NAME, tolerance=0.02)
    finally:
        host.standin.run_command("copies_keep_guids", keep=True)
    assert {row["name"]: row["id"] for row in agent.fetch_rows("get_clashes", status="reviewed")} == ids


def test_groups_that_a_user_made_or_renamed_stay(host, agent):
    save_and_run_test(agent)
    run_command = host.standin.run_command
    run_command("group_clashes", test=TEST_NAME, name="Riser", members=["Clash1"])
    run_command("rename_clash", test=TEST_NAME, name="Clash1", to="Ask Ana")
    last = agent.fetch_rows("get_clashes", group="")[-1]["name"]
    run_command("group_clashes", test=TEST_NAME, name="Core", members=["Riser", last])
    agent.call("group_clashes", by="level")
    run_command("rename_clash", test=TEST_NAME, name="Level 2", to="Thursday")
    thursday = read_stored_test(host)["groups"]["Thursday"]

    reply = agent.call("group_clashes", by="system")

    groups = read_stored_test(host)["groups"]
    assert (groups["Riser"], set(groups["Core"]), groups["Thursday"]) == (["Ask Ana"], {"Riser", last}, thursday)
    assert (reply["in_hand_made_groups"], reply["grouped"]) == (
        len(thursday) + 2,
        TOTAL_CLASH_COUNT - len(thursday) - 2,
    )
    assert not {"Level 1", "Level 3"} & set(groups)


def test_a_test_that_a_user_made_keeps_its_folder_and_rules(host, agent):
    host.standin.run_command("add_clash_test", folder="Weekly", name="Own", a=["structure.ifc"], b=["services.ifc"])
    agent.call("save_set", name="Beams", filters=[make_type_filter("IfcBeam")])
    agent.call("save_clash_test", name="Own", a="set:Beams", ignore="same_assembly")
    assert run_clash_test(agent, "Weekly")["total"] == DUCT_CLASH_COUNT
    agent.call("group_clashes")
    agent.call("update_clashes", test="Own", status="reviewed", save_rule="All")

    test = agent.fetch_rows("list_clash_tests")[0]
    assert (test["name"], test["ignore"]) == ("Weekly/Own", ["same_assembly", "Items in same file"])
    assert read_stored_test(host, "Own")["rules"] == ["Items in same file", "Items in same layer"]
    assert read_stored_test(host, "Own")["follows_sets"]


@pytest.mark.parametrize("year", [2025, 2026])
def test_a_test_in_a_folder_runs_without_its_disabled_rules(start_navisworks, tmp_path, year):
    host = start_navisworks(year)
    frame = write_bars(tmp_path / "frame.ifc", {"Beam": make_beam(), "Own duct": make_duct(y=-1)})
    agent = host.open(frame, write_bars(tmp_path / "ducts.ifc", {"Duct": make_duct(y=1)}))
    for name, enabled in (("Off", False), ("On", True)):
        host.standin.run_command(
            "add_clash_test", folder=name, name=name, a=["Beam"], b=["Own duct", "Duct"], enabled=enabled
        )
    tests = [row["name"] for row in agent.fetch_rows("list_clash_tests")]

    assert [run_clash_test(agent, name)["total"] for name in ("Off/Off", "On/On")] == [2, 1]

    assert [row["name"] for row in agent.fetch_rows("list_clash_tests")] == tests
    assert read_stored_test(host, "Off")["rules"] == ["Items in same file", "Items in same layer"]
    agent.call("undo")
    assert not read_stored_test(host, "On")["results"]


def test_a_result_whose_description_was_edited_keeps_its_review(host, agent):
    save_and_run_test(agent)
    agent.call("update_clashes", test=TEST_NAME, status="approved", assignee="Ana")
    before = agent.fetch_rows("get_clashes")
    host.standin.run_command("edit_clash_description", test=TEST_NAME, name="Clash1")
    for _ in range(2):
        run_clash_test(agent)
        assert agent.fetch_rows("get_clashes") == before


def test_the_results_of_a_users_run_keep_their_ids_when_their_points_move(host, tmp_path):
    frame, ducts = write_bars(tmp_path / "frame.ifc", {"Beam": make_beam()}), tmp_path / "ducts.ifc"
    project = Project(host, tmp_path, frame, write_bars(ducts, {"Duct": make_duct()}))
    host.standin.run_command("add_clash_test", folder="Weekly", name="Own", a=["frame.ifc"], b=["ducts.ifc"])
    host.standin.run_command("run_clash_test", test="Own")
    (before,) = project.agent.fetch_rows("get_clashes")
    project.replace_file("ducts.ifc", write_bars(ducts, {"Duct": make_duct(y=0.5)}))
    run_clash_test(project.agent, "Own")
    (after,) = project.agent.fetch_rows("get_clashes")
    assert (after["id"], after["point"][1]) == (before["id"], 0.5)


def test_a_new_test_can_take_the_name_of_a_renamed_one(agent):
    save_and_run_test(agent)
    agent.call("edit_saved_item", name=TEST_NAME, kind="clash_test", new_name="Last week")
    assert save_and_run_test(agent)["total"] == TOTAL_CLASH_COUNT
    assert len({row["id"] for row in agent.fetch_rows("get_clashes")}) == 2 * TOTAL_CLASH_COUNT


def test_tests_of_one_name_without_guids_in_two_documents_share_no_history(host, tmp_path):
    for name in ("school", "clinic"):
        agent = host.open(write_bars(tmp_path / f"{name}.ifc", {"Beam": make_beam(), "Duct": make_duct()}, seed=name))
        host.standin.run_command(
            "add_clash_test", folder="Weekly", name="Test 1", a=["Beam"], b=["Duct"], enabled=False
        )
        assert run_clash_test(agent, "Test 1")["total"] == 1
        assert agent.expect_error("compare_clashes")["code"] == "NOT_FOUND"


def test_overlap_volumes_are_measured_on_request(host, tmp_path):
    agent = host.open(write_bars(tmp_path / "bars.ifc", {"Beam": make_beam(), "Duct": make_duct()}))
    save_and_run_test(agent, a="model:bars", b=None)
    (row,) = agent.fetch_rows("get_clashes", columns="overlap_volume")
    assert row["overlap_volume"] == pytest.approx(0.3 * 0.6 * 0.05)


def test_hidden_elements_stop_a_run_unless_they_may_be_skipped(host, agent):
    save_and_run_test(agent)
    agent.call("update_clashes", test=TEST_NAME, status="approved")
    host.standin.run_command("hide", names=["Duct 1.A1"])
    assert "hidden" in agent.expect_error("run_clash_tests")["message"]
    assert agent.call("run_clash_tests", skip_hidden=True)["not_tested"]["examples"] == ["Duct 1.A1"]
    assert agent.call("compare_clashes")["counts"]["vanished"] == 1
    host.standin.run_command("hide", names=["services.ifc"])
    assert "side b is empty" in agent.expect_error("run_clash_tests", skip_hidden=True)["message"]
    agent.call("unhide_all")
    assert run_clash_test(agent)["approved"] == TOTAL_CLASH_COUNT


def test_reviews_come_back_after_a_user_has_run_and_compacted(host, building, tmp_path):
    project = Project(host, tmp_path, *building)
    agent = project.agent
    agent.call("save_set", name="Walls", filters=[make_type_filter("IfcWall")])
    save_and_run_test(agent, a="set:Walls")
    agent.call("update_clashes", test=TEST_NAME, status="approved")
    run_clash_test(agent)
    project.reexport_services()
    host.standin.run_command("run_clash_test", test=TEST_NAME)
    assert all(pair[1].startswith("Pipe") for pair in get_clashes_by_pair(agent, status="resolved"))
    host.standin.run_command("compact_clash_test", test=TEST_NAME)

    assert agent.call("restore_clash_reviews")["restored"] == PIPE_CLASH_COUNT
    assert agent.call("get_clashes")["counts"]["approved"] == PIPE_CLASH_COUNT


def test_many_results_without_guids_cross_in_slices_and_keep_their_ids(host, agent):
    agent.call("save_clash_test", name=TEST_NAME, a="model:structure", b="model:services")
    host.standin.run_command("invent_clashes", test=TEST_NAME, count=8000, guids=False)
    summary_sql = "select count(distinct id), min(id), max(id), count(distinct group_id) from clashes"
    before = agent.call("query", sql=summary_sql)["rows"][0]
    assert agent.call("group_clashes", by="model", max_items=1)["grouped"] == before[0] == 8000
    assert agent.call("query", sql=summary_sql)["rows"][0] == [*before[:3], 3]
    assert agent.fetch_rows("list_clash_tests")[0]["groups"] == 3


def test_many_tests_are_read_in_batches_and_give_short_replies(host, agent):
    test_count, result_count = 250, 3000
    host.standin.run_command("generate_clash_tests", testCount=test_count, resultCount=result_count)
    calls = {"list_clash_tests": {}, "get_clashes": {}, "group_clashes": {"by": "model"}}
    responses = {tool: agent.request(tool, **arguments) for tool, arguments in calls.items()}
    assert max(len(response.text.encode()) for response in responses.values()) < 32_000
    assert responses["get_clashes"].body["outdated_tests_total"] == test_count
    assert [row["total"] for row in agent.fetch_rows("list_clash_tests")] == [result_count // test_count] * test_count
    assert agent.call("get_clashes", group="")["total"] == 0
