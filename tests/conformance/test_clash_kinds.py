"""Kinds, the default triage, issue numbers and manual groups."""

import math
from collections import Counter

import numpy as np
import pytest

from tests.support.clash_models import (
    TEST_NAME,
    Project,
    get_clashes_by_pair,
    run_clash_test,
    save_and_run_test,
)
from tests.support.harness import require_shared_file
from tests.support.kind_scenes import EXPECTED_KINDS, PIPE, WALL, write_scene
from tests.support.solids import create_box, create_cylinder


def get_issues(agent, **filters):
    return {pair: row["issue"] for pair, row in get_clashes_by_pair(agent, **filters).items()}


def measure_span(rows):
    points = [row["point"] for row in rows]
    return math.dist(np.min(points, axis=0), np.max(points, axis=0))


def split_by_issue(rows):
    issues = {}
    for row in rows:
        issues.setdefault(row["issue"], []).append(row)
    return list(issues.values())


@pytest.mark.revit
def test_planted_kinds_in_the_column_the_filter_sql_and_the_triage(host, tmp_path):
    agent = host.open(*write_scene(tmp_path))
    save_and_run_test(agent)
    assert {pair: row["kind"] for pair, row in get_clashes_by_pair(agent).items()} == EXPECTED_KINDS
    embedded = {pair for pair, kind in EXPECTED_KINDS.items() if kind == "embedded"}
    assert set(get_clashes_by_pair(agent, kind="embedded")) == embedded
    expected_counts = Counter(EXPECTED_KINDS.values())
    assert dict(agent.call("query", sql="select kind, count(*) from clashes group by 1")["rows"]) == expected_counts
    by_kind = agent.fetch_rows("group_clashes", by="kind", dry_run=True)
    assert {row["name"]: row["count"] for row in by_kind} == expected_counts

    assert agent.call("group_clashes")["kinds"] == expected_counts
    groups = agent.fetch_rows("get_clashes", as_groups=True)
    kinds = [row["kind"] for row in groups]
    assert kinds == sorted(kinds, key=["collision", "duplicate", "penetration", "embedded"].index)
    assert groups[0]["name"].endswith("Beam vs Through the beam")
    assert [row["issue"] for row in groups] == list(range(1, len(groups) + 1))


def test_kinds_turned_and_far_from_the_origin(ifc_host, tmp_path):
    agent = ifc_host.open(*write_scene(tmp_path, 37, (412_345, 5_654_321, 120)))
    save_and_run_test(agent, a="model:services", b="model:structure")
    (stub,) = agent.fetch_rows("get_clashes", filters=[{"value": "Stub"}])
    assert stub["kind"] == "embedded"
    assert {pair[::-1]: row["kind"] for pair, row in get_clashes_by_pair(agent).items()} == EXPECTED_KINDS


def test_only_an_embedded_run_spans_more_than_12_m(ifc_host, tmp_path):
    hosts = {"Wall": (WALL, create_box((0, 0, 0), (60, 0.2, 3)))}
    services = {f"Branch {x}": (PIPE, create_cylinder(0.05, (x, -1, 1), (x, 1, 1))) for x in range(1, 60, 2)}
    services |= {f"Main {x}": (PIPE, create_cylinder(0.03, (x, 0.1, 2), (x + 5, 0.1, 2))) for x in range(0, 50, 5)}
    services["Separate"] = PIPE, create_cylinder(0.03, (55, 0.1, 2), (59, 0.1, 2))
    agent = ifc_host.open(*write_scene(tmp_path, hosts=hosts, services=services))
    save_and_run_test(agent)
    agent.call("group_clashes")
    penetrations = split_by_issue(agent.fetch_rows("get_clashes", kind="penetration"))
    assert len(penetrations) == 5
    assert max(map(measure_span, penetrations)) <= 12.01
    assert sorted(map(len, split_by_issue(agent.fetch_rows("get_clashes", kind="embedded")))) == [1, 10]


def test_numbers_outlast_regrouping_and_a_reexport_and_are_not_reused(host, building, tmp_path):
    project = Project(host, tmp_path, *building)
    agent = project.agent
    save_and_run_test(agent)
    agent.call("group_clashes")
    issues = get_issues(agent)
    first = {name for pair, issue in issues.items() if issue == 1 for name in pair}
    assert {row["name"] for row in agent.fetch_rows("batch_get_properties", item_ids="clash:#1")} == first

    (everything,) = agent.fetch_rows("group_clashes", by=["status", "assignee"])
    assert (everything["name"], everything["issue"]) == ("new, Unassigned", max(issues.values()) + 1)
    assert agent.expect_error("get_clashes", clash_ids="#1")["code"] == "NOT_FOUND"
    agent.call("group_clashes")
    assert get_issues(agent) == issues

    project.reexport_services()
    run_clash_test(agent)
    agent.call("restore_clash_reviews")
    restored = get_issues(agent, status=["new", "active"])
    assert len(restored.keys() & issues.keys()) > len(issues) / 2
    assert all(restored[pair] == issues[pair] for pair in restored.keys() & issues.keys())


def test_numbers_are_saved_and_outlast_a_deleted_test(ifc_host, building, tmp_path):
    agent = ifc_host.open(*building)
    save_and_run_test(agent)
    save_and_run_test(agent, "Second")
    last_issue = agent.call("group_clashes", test=TEST_NAME)["total"]
    issues = get_issues(agent, test=TEST_NAME)
    agent.call("save_file", path=str(tmp_path / "week.nwdproj"))
    agent.call("close_file")
    agent.call("open_file", path=str(tmp_path / "week.nwdproj"))
    assert get_issues(agent, test=TEST_NAME) == issues
    agent.call("edit_saved_item", kind="clash_test", name=TEST_NAME, delete=True)
    assert agent.fetch_rows("group_clashes", dry_run=True)[0]["issue"] == last_issue + 1


def test_a_manual_group_grows_stays_and_dissolves(agent):
    save_and_run_test(agent)
    ids = [row["id"] for row in agent.fetch_rows("get_clashes")]
    (group,) = agent.fetch_rows("group_clashes", clash_ids=ids[:2], name="Plant room")
    assert (group["issue"], group["count"], group["hand_made"]) == (1, 2, True)
    assert agent.call("group_clashes")["in_hand_made_groups"] == 2
    (group,) = agent.fetch_rows("group_clashes", clash_ids=ids[-1:], name="plant room")
    assert (group["issue"], group["name"], group["count"]) == (1, "Plant room", 3)
    (group,) = agent.fetch_rows("group_clashes", clash_ids="#1", name="Riser")
    assert (group["issue"], group["name"], group["count"]) == (1, "Riser", 3)
    assert agent.call("group_clashes", clash_ids="clash:#1", by="none")["ungrouped"] == 3
    assert {row["issue"] for row in agent.fetch_rows("get_clashes", clash_ids=[*ids[:2], ids[-1]])} == {None}


def test_invalid_arguments_change_nothing(ifc_host, building):
    agent = ifc_host.open(*building)
    save_and_run_test(agent)
    save_and_run_test(agent, "Second")
    ids = [agent.fetch_rows("get_clashes", test=test)[0]["id"] for test in (TEST_NAME, "Second")]
    for arguments, code, expected_text in (
        ({"clash_ids": ids}, "INVALID_ARGUMENT", "one test"),
        ({"clash_ids": ids[:1], "by": "level"}, "INVALID_ARGUMENT", "by='level'"),
        ({"name": "Riser"}, "INVALID_ARGUMENT", "requires clash_ids"),
        ({"clash_ids": ids[:1], "name": "x" * 201}, "INVALID_ARGUMENT", "201"),
        ({"clash_ids": "#0"}, "NOT_FOUND", "#0"),
    ):
        error = agent.expect_error("group_clashes", **arguments)
        assert (error["code"], expected_text in error["message"]) == (code, True)
    assert "penetration" in agent.expect_error("get_clashes", kind="hole")["message"]
    assert agent.call("get_clashes", as_groups=True)["total"] == 0


def test_the_duct_against_the_drain_is_among_the_top_five_on_digitalhub(ifc_host):
    trades = ("architecture", "heating", "plumbing", "ventilation")
    agent = ifc_host.open(*(require_shared_file(f"data/ifc/digitalhub/{trade}-rev1.ifczip") for trade in trades))
    agent.call("save_clash_test", matrix=[f"model:{trade}-rev1" for trade in trades])
    agent.call("run_clash_tests")
    reply = agent.call("group_clashes")
    assert sum(reply["kinds"].values()) == reply["clashes"] == reply["grouped"]
    rows = agent.fetch_rows("get_clashes", max_items=1000)
    (clash,) = (row for row in rows if {row["a_type"], row["b_type"]} == {"IfcPipeFitting", "IfcDuctFitting"})
    assert clash["issue"] <= 5
    assert max(map(measure_span, split_by_issue(row for row in rows if row["kind"] != "embedded"))) <= 12.01


def test_clashes_taken_from_a_group_do_not_take_its_number(agent):
    save_and_run_test(agent)
    (group,) = agent.fetch_rows("group_clashes", by="status")
    ids = [row["id"] for row in agent.fetch_rows("get_clashes")[:2]]
    agent.call("group_clashes", clash_ids=ids, by="none")
    agent.call("group_clashes", clash_ids=ids, name="Riser")
    counts = {row["issue"]: row["count"] for row in agent.fetch_rows("get_clashes", as_groups=True)}
    assert counts == {1: group["count"] - 2, 2: 2}


def test_importing_a_report_again_keeps_the_numbers(ifc_host, building, tmp_path):
    agent, path = ifc_host.open(*building), str(tmp_path / "report.xml")
    save_and_run_test(agent)
    agent.call("export_clashes", path=path, max_pictures=0)
    agent.call("edit_saved_item", kind="clash_test", name=TEST_NAME, delete=True)
    agent.call("import_clashes", path=path)
    agent.call("group_clashes")
    issues = get_issues(agent)
    assert all(issues.values())
    agent.call("import_clashes", path=path)
    assert get_issues(agent) == issues
