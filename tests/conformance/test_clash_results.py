import io
import math
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from nwd_gateway.features.visibility.colors import SIDE_A_COLOR, SIDE_B_COLOR
from tests.support.clash_models import (
    DUCT_CLASH_COUNT,
    PIPE_CLASH_COUNT,
    TEST_NAME,
    TOTAL_CLASH_COUNT,
    get_clashes_by_pair,
    make_type_filter,
    run_clash_test,
    save_and_run_test,
)


@pytest.fixture
def agent(agent, host):
    if host.standin:
        host.standin.run_command("set_grid", xs=list("ABCD"), ys=list("1234"), spacing=6)
    save_and_run_test(agent)
    return agent


def count_clashes(agent, **filters):
    return agent.call("get_clashes", **filters)["total"]


def count_group_members(agent):
    return Counter(row["group"] for row in agent.fetch_rows("get_clashes"))


@pytest.mark.revit
def test_a_clash_names_both_elements_and_its_location(agent):
    row = get_clashes_by_pair(agent, columns="Services::System")["Beam 2.B2 north", "Duct 2.B2"]
    duct = agent.fetch_rows("batch_get_properties", item_ids=row["b_id"], columns="source_id")[0]
    assert (row["b_type"], row["b_guid"], row["b_source_id"]) == ("IfcDuctSegment", duct["guid"], duct["source_id"])
    assert (row["a_type"], row["level"], row["test"]) == ("IfcBeam", "Level 2", TEST_NAME)
    assert (row["a_Services::System"], row["b_Services::System"]) == (None, "Supply air")
    assert row["distance"] < -0.05
    assert math.dist(row["point"], (6, 9, 6.3)) < 0.4
    assert get_clashes_by_pair(agent)["Partition 3.C2", "Pipe 3.C2"]["grid"] == "C-2"


@pytest.mark.revit
def test_filters_narrow_the_clashes(agent):
    beams, ducts = [make_type_filter("IfcBeam")], [make_type_filter("IfcDuctSegment")]
    assert count_clashes(agent, level="level 2") == TOTAL_CLASH_COUNT / 3
    assert (
        count_clashes(agent, filters=beams, other_filters=ducts)
        == count_clashes(agent, filters=ducts, other_filters=beams)
        == DUCT_CLASH_COUNT
    )
    assert count_clashes(agent, filters=beams, other_filters=beams) == 0
    assert count_clashes(agent, filters=[{"property": "Services::System", "value": "Chilled"}]) == PIPE_CLASH_COUNT / 3
    assert count_clashes(agent, scope=agent.find_item_id("Duct 1.A1")) == 1
    assert count_clashes(agent, near="1.5, 0, 2.15", radius="500 mm") == 1
    assert count_clashes(agent, within=[-1, -1, 0, 20, 20, 3.4]) == TOTAL_CLASH_COUNT / 3
    assert count_clashes(agent, grid="C-2", filters=[make_type_filter("IfcWall")]) == 3
    depths = sorted(-row["distance"] for row in agent.fetch_rows("get_clashes"))
    middle = (depths[0] + depths[-1]) / 2
    assert (
        count_clashes(agent, min_depth=middle)
        == sum(depth > middle for depth in depths)
        == TOTAL_CLASH_COUNT - count_clashes(agent, max_depth=middle)
    )
    assert "Level 2" in agent.call("get_clashes", level="Levle 2")["warnings"][0]
    assert (
        agent.expect_error("get_clashes", filters=[{"property": "Services::Sistem", "value": "x"}])["code"]
        == "NOT_FOUND"
    )
    assert agent.expect_error("get_clashes", clash_ids="0123456789ab")["code"] == "NOT_FOUND"
    assert agent.expect_error("get_clashes", test="Nothing")["code"] == "NOT_FOUND"


def test_pages_hold_every_clash_once(agent):
    assert len({row["id"] for row in agent.fetch_rows("get_clashes", max_items=10)}) == TOTAL_CLASH_COUNT


@pytest.mark.revit
def test_a_clash_or_a_group_names_its_elements(agent):
    row = get_clashes_by_pair(agent)["Beam 1.A1 north", "Duct 1.A1"]
    named = agent.fetch_rows("batch_get_properties", item_ids=f"clash:{row['id']}", columns="model")
    assert [element["id"] for element in named] == [row["a_id"], row["b_id"]]
    group = agent.fetch_rows("group_clashes", by="level")[0]
    assert (
        agent.call("batch_get_properties", item_ids=f"clash:{group['id']}", columns="model")["total"]
        == 2 * TOTAL_CLASH_COUNT / 3
    )


def test_clashes_are_a_table_in_sql(agent):
    sql = "select a_type, count(*) from clashes c join items i on i.id = c.b_id where z > 0 group by 1 order by 1"
    assert agent.call("query", sql=sql)["rows"] == [["IfcBeam", DUCT_CLASH_COUNT], ["IfcWall", PIPE_CLASH_COUNT]]


@pytest.mark.parametrize(
    ("by", "groups", "one_name"),
    [
        (["level"], 3, "Level 2"),
        (["system", "level"], 9, "Level 1, Supply air"),
        (["level", "system"], 9, "Level 3, Heating"),
        (["type"], 2, "IfcBeam vs IfcDuctSegment"),
        (["Services::Size", "model"], 2, None),
        (["element"], TOTAL_CLASH_COUNT, "Level 3, C-2, Pipe 3.C2"),
    ],
)
@pytest.mark.revit
def test_groups_cover_all_clashes_and_are_named_by_location(agent, by, groups, one_name):
    reply = agent.fetch_rows("group_clashes", by=by)
    assert count_group_members(agent) == {row["name"]: row["count"] for row in reply}
    assert len(reply) == groups
    assert one_name is None or one_name in count_group_members(agent)


def test_the_default_triage_previews_then_applies_once(agent):
    names = {row["id"]: row["name"] for row in agent.fetch_rows("get_clashes")}
    preview = agent.fetch_rows("group_clashes", dry_run=True)
    assert count_group_members(agent) == {None: TOTAL_CLASH_COUNT}

    applied = agent.fetch_rows("group_clashes")

    assert [row | {"id": None} for row in applied] == preview
    assert 3 < len(applied) < TOTAL_CLASH_COUNT
    assert sum(row["count"] for row in applied) == TOTAL_CLASH_COUNT
    assert all(row["reason"].startswith(f"{row['count']} open, up to ") for row in applied)
    assert {row["id"]: row["name"] for row in agent.fetch_rows("get_clashes")} == names
    again = agent.call("group_clashes")
    assert (again["changed"], "undo" in again) == (False, False)
    assert agent.fetch_rows("get_clashes", as_groups=True) == applied
    agent.call("undo")
    assert count_group_members(agent) == {None: TOTAL_CLASH_COUNT}


def test_a_long_list_of_new_groups_points_to_the_read_that_pages_it(agent):
    reply = agent.call("group_clashes", by="element", max_items=5)
    assert (reply["total"], "next_cursor" in reply, "as_groups" in reply["more"]) == (TOTAL_CLASH_COUNT, False, True)


@pytest.mark.revit
def test_an_image_of_a_clash_shows_each_side_in_its_own_color(agent):
    row = get_clashes_by_pair(agent)["Beam 2.B2 north", "Duct 2.B2"]
    agent.call("set_view", item_ids=f"clash:{row['id']}")
    image = Image.open(io.BytesIO(agent.request("capture_image", item_ids=f"clash:{row['id']}").png))
    # Measured from white, which shows through the larger side.
    pixels = 255 - np.array(image.convert("RGB"), float).reshape(-1, 3)
    hues = pixels / np.linalg.norm(pixels, axis=1, keepdims=True).clip(1)
    for color in 255 - np.array([SIDE_A_COLOR, SIDE_B_COLOR]):
        assert (hues @ color / np.linalg.norm(color) > 0.97).mean() > 0.005


def test_a_rerun_keeps_the_groups_and_none_removes_them(agent):
    before = {row["id"]: row["name"] for row in agent.fetch_rows("group_clashes")}
    run_clash_test(agent)
    assert {row["id"]: row["name"] for row in agent.fetch_rows("group_clashes")} == before
    assert agent.call("group_clashes", by="none")["ungrouped"] == TOTAL_CLASH_COUNT
    assert agent.fetch_rows("list_clash_tests")[0]["groups"] == 0


def test_a_group_is_reviewed_in_one_step_and_then_ranks_first(agent):
    last = agent.fetch_rows("group_clashes", by="level")[-1]
    review = {"status": "reviewed", "assignee": "Søren", "priority": 1, "due": "2027-02-01", "comment": "=1+1\nü"}
    assert (
        agent.call("update_clashes", clash_ids=last["id"], dry_run=True, **review)["changed"] == TOTAL_CLASH_COUNT / 3
    )
    assert count_clashes(agent, status="reviewed") == 0

    agent.call("update_clashes", clash_ids=last["id"], **review)

    rows = agent.fetch_rows("get_clashes", assignee="søren")
    assert {(r["group"], r["status"], r["priority"], r["due"], r["comments"][0][0]) for r in rows} == {
        (last["name"], "reviewed", 1, "2027-02-01", "=1+1\nü")
    }
    assert agent.call("update_clashes", group=last["name"], **review)["changed"] == 0
    assert agent.fetch_rows("get_clashes", as_groups=True)[0]["id"] == last["id"]
    agent.call("update_clashes", if_assignee="Søren", assignee="", priority=0, due="")
    assert not {"priority", "due"} & set(agent.call("get_clashes")["columns"])
    assert count_clashes(agent, assignee="") == TOTAL_CLASH_COUNT
    agent.call("undo", steps=2)
    assert count_clashes(agent, status="new") == TOTAL_CLASH_COUNT


def test_all_results_are_reviewed_at_once(agent):
    agent.call("update_clashes", test=TEST_NAME, status="approved", assignee="Ana", priority=3, comment="Fine")
    rows = agent.fetch_rows("get_clashes")
    assert {(r["status"], r["assignee"], r["priority"], len(r["comments"])) for r in rows} == {
        ("approved", "Ana", 3, 1)
    }


@pytest.mark.parametrize("operator", ["lt", "not_equals"])
def test_a_missing_property_satisfies_no_rule(agent, operator):
    small = [{"property": "Services::Size", "operator": operator, "value": 600}]
    reply = agent.call("update_clashes", filters=small, status="approved")
    assert reply["changed"] == PIPE_CLASH_COUNT
    assert reply["properties"]["Services::Size"]["missing"] == TOTAL_CLASH_COUNT
    assert {row["b_type"] for row in agent.fetch_rows("get_clashes", status="approved")} == {"IfcPipeSegment"}


def test_a_saved_rule_reviews_the_new_results_of_later_runs(agent):
    agent.call("save_clash_test", name="Later", a="model:structure", b="model:services")
    rule = {"test": "Later", "filters": [make_type_filter("IfcPipeSegment")], "status": "approved", "comment": "Sleeve"}
    agent.call("update_clashes", **rule, save_rule="Sleeves")
    counts = run_clash_test(agent, "Later")
    assert (counts["approved"], counts["changed_by_rules"], counts["new"]) == (
        PIPE_CLASH_COUNT,
        PIPE_CLASH_COUNT,
        DUCT_CLASH_COUNT,
    )

    overruled = agent.fetch_rows("get_clashes", test="Later", status="approved")[0]["id"]
    agent.call("update_clashes", clash_ids=overruled, status="active")
    assert run_clash_test(agent, "Later")["approved"] == PIPE_CLASH_COUNT - 1
    agent.call("save_clash_test", name="Later", delete_rules="Sleeves")
    assert [row["rules"] for row in agent.fetch_rows("list_clash_tests")] == [[], []]


def test_a_filter_leaves_resolved_clashes_alone(agent):
    agent.call("update_clashes", level="Level 1", status="resolved")
    assert agent.call("update_clashes", test=TEST_NAME, status="reviewed")["changed"] == TOTAL_CLASH_COUNT * 2 / 3


def test_bad_updates_change_nothing(agent):
    clash_id = agent.fetch_rows("get_clashes")[0]["id"]
    for arguments in (
        {"status": "approved"},
        {"test": TEST_NAME},
        {"test": TEST_NAME, "due": "31/03/2027"},
        {"clash_ids": [clash_id, "0123456789ab"], "status": "approved"},
        {"clash_ids": clash_id, "status": "approved", "save_rule": "By id"},
    ):
        assert agent.expect_error("update_clashes", **arguments)["code"] in ("INVALID_ARGUMENT", "NOT_FOUND")
    assert count_clashes(agent, status="new") == TOTAL_CLASH_COUNT
