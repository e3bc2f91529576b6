import math

import pytest

from tests.support.clash_models import (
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
from tests.support.harness import require_shared_file

FIXED_COUNT = 5
"""The ducts of the lowest storey, in the services' second export."""
UNRESOLVED_STATUSES = ["new", "active", "reviewed", "approved"]


def get_reviews(agent):
    fields = ("status", "assignee", "group", "priority", "due")
    return {
        pair: (*map(row.get, fields), [comment[0] for comment in row.get("comments", ())])
        for pair, row in get_clashes_by_pair(agent, status=UNRESOLVED_STATUSES).items()
    }


def count_changes(agent, **arguments):
    return {kind: count for kind, count in agent.call("compare_clashes", **arguments)["counts"].items() if count}


@pytest.fixture
def project(host, building, tmp_path):
    project = Project(host, tmp_path, *building)
    save_and_run_test(project.agent)
    return project


@pytest.mark.parametrize("runs", [1, 2])
def test_reviews_are_restored_after_a_reexport(project, runs):
    agent = project.agent
    agent.call("group_clashes")
    agent.call("update_clashes", filters=[make_type_filter("IfcPipeSegment")], status="approved", comment="Sleeved")
    agent.call(
        "update_clashes", filters=[make_type_filter("IfcBeam")], status="reviewed", assignee="Ana", due="2027-02-01"
    )
    before = get_reviews(agent)
    project.reexport_services()
    for _ in range(runs):
        assert run_clash_test(agent)["resolved"] == TOTAL_CLASH_COUNT
    assert agent.call("restore_clash_reviews", dry_run=True)["restored"] == TOTAL_CLASH_COUNT - FIXED_COUNT
    assert agent.call("get_clashes", status="approved")["total"] == 0

    reply = agent.call("restore_clash_reviews")

    assert (reply["restored"], reply["doubtful"], reply["no_longer_found"]) == (
        TOTAL_CLASH_COUNT - FIXED_COUNT,
        0,
        FIXED_COUNT,
    )
    assert get_reviews(agent) == {pair: review for pair, review in before.items() if not pair[1].startswith("Duct 1.")}
    assert agent.call("get_clashes")["total"] == TOTAL_CLASH_COUNT
    assert "undo" not in agent.call("restore_clash_reviews")
    assert agent.call("undo")["undone"] == [reply["undo"]]
    assert agent.call("get_clashes", status="approved")["total"] == 0


def test_a_comparison_matches_across_new_global_ids(project):
    agent = project.agent
    agent.call("update_clashes", filters=[make_type_filter("IfcBeam")], assignee="Ana")
    project.reexport_services()
    run_clash_test(agent)
    reply = agent.call("compare_clashes", show="fixed")
    assert reply["counts"] == {
        "new": 0,
        "persisting": TOTAL_CLASH_COUNT - FIXED_COUNT,
        "fixed": FIXED_COUNT,
        "reopened": 0,
        "vanished": 0,
    }
    assert reply["by_assignee"]["Ana"] == {"fixed": FIXED_COUNT, "persisting": 10}
    assert reply["by_level"]["Level 1"] == {"fixed": FIXED_COUNT, "persisting": 9}
    assert reply["total"] == FIXED_COUNT
    assert {row["age_days"] for row in agent.fetch_rows("compare_clashes")} == {0}


def test_a_clash_that_comes_back_is_reopened(project, building):
    agent = project.agent
    project.reexport_services()
    run_clash_test(agent)
    agent.call("restore_clash_reviews")
    project.replace_file("services.ifc", building.services)
    run_clash_test(agent)
    assert count_changes(agent) == {"persisting": TOTAL_CLASH_COUNT - FIXED_COUNT, "reopened": FIXED_COUNT}


def test_what_is_no_longer_tested_has_vanished_and_is_not_fixed(agent):
    agent.call("save_set", name="Services", filters=[{"property": "type", "value": "Segment"}])
    save_and_run_test(agent, b="set:Services")
    agent.call("save_set", name="Services", filters=[make_type_filter("IfcPipeSegment")], overwrite=True)
    run_clash_test(agent)
    assert agent.call("compare_clashes")["vanished_because"] == {"an element is no longer tested": 15}
    agent.call("save_clash_test", name=TEST_NAME, tolerance=1)
    run_clash_test(agent)
    assert agent.call("compare_clashes")["vanished_because"] == {"the test was changed": 27}


def test_the_clashes_of_a_removed_file_have_vanished(host, tmp_path):
    files = {"frame": {"Beam": make_beam()}, "air": {"Supply": make_duct(y=-1)}, "smoke": {"Flue": make_duct(y=1)}}
    agent = host.open(*(write_bars(tmp_path / f"{name}.ifc", bars) for name, bars in files.items()))
    save_and_run_test(agent, a="model:frame", b=["model:air", "model:smoke"])
    agent.call("update_models", action="remove", model="smoke.ifc", discard_changes=True)
    run_clash_test(agent)
    assert count_changes(agent) == {"persisting": 1, "vanished": 1}
    assert agent.fetch_rows("compare_clashes", show="vanished")[0]["remark"] == "smoke.ifc is not loaded"


def test_a_loaded_report_is_filtered_grouped_and_compared_without_a_model(ifc_host, building):
    report = str(require_shared_file("data/navisworks-xml/report-2015-paths-and-rules.xml"))
    agent = ifc_host.open(building.structure)
    agent.call("close_file", discard_changes=True)
    agent.call("import_clashes", path=report)
    first = agent.fetch_rows("get_clashes")[0]
    assert 0 < agent.call("get_clashes", near=first["point"], level=first["level"])["total"] < 60
    assert 0 < agent.call("get_clashes", filters=[{"property": "model", "value": "PLUM"}])["total"] < 60
    assert agent.call("group_clashes", by=["model", "grid", "system"])["grouped"] == 60
    assert count_changes(agent, before=report) == {"persisting": 60}
    assert "empty" in agent.expect_error("run_clash_tests")["message"]


def test_snapshots_are_listed_compared_and_restored(agent):
    save_and_run_test(agent)
    assert agent.expect_error("compare_clashes")["code"] == "NOT_FOUND"
    agent.call("update_clashes", test=TEST_NAME, status="approved")
    snapshot = agent.call("update_clashes", level="Level 1", status="active")["snapshot"]

    listed = agent.fetch_rows("compare_clashes", tests=TEST_NAME, list_snapshots=True)

    assert [(row["reason"], row["approved"]) for row in listed] == [
        ("before update", TOTAL_CLASH_COUNT),
        ("after run", 0),
    ]
    assert listed[0]["snapshot"] == snapshot
    assert count_changes(agent, before=listed[1]["snapshot"], after=snapshot) == {"persisting": TOTAL_CLASH_COUNT}
    agent.call("restore_clash_reviews", source=snapshot)
    assert agent.call("get_clashes")["counts"]["approved"] == TOTAL_CLASH_COUNT
    assert agent.expect_error("compare_clashes", before="20200101-000000-000")["code"] == "NOT_FOUND"
    assert agent.expect_error("restore_clash_reviews", source="last week")["code"] == "INVALID_ARGUMENT"


def test_doubtful_matches_are_listed_and_a_deeper_clash_is_not_approved_again(host, tmp_path):
    def write_ducts(seed, **members):
        return write_bars(tmp_path / "ducts.ifc", members, seed)

    def make_pipe(x, y=0.0, depth=0.05):
        """Return a pipe that ends in the beam from below, so that every engine measures the same depth."""
        return "IfcPipeSegment", make_beam()[1]._replace(
            start=(x, y, 1.75 + depth), axis="z", length=1, width=0.1, height=0.1
        )

    frame = write_bars(tmp_path / "frame.ifc", {f"Beam {x}": make_beam(x) for x in (0, 5, 10, 15)})
    first = write_ducts("first", Same=make_duct(), Deeper=make_pipe(5), Moved=make_pipe(10), Taken=make_duct(15))
    project = Project(host, tmp_path, frame, first)
    agent = project.agent
    save_and_run_test(agent, a="model:frame", b="model:ducts")
    agent.call("update_clashes", test=TEST_NAME, status="approved", assignee="Ana")
    project.replace_file(
        "ducts.ifc",
        write_ducts(
            "next", Same=make_duct(), Deeper=make_pipe(5, depth=0.09), Other=make_pipe(10, 0.3), Taken=make_duct(15)
        ),
    )
    agent.call("save_clash_test", name=TEST_NAME, a="model:ducts", b="model:frame")
    run_clash_test(agent)
    agent.call("update_clashes", scope=agent.find_item_id("Taken"), assignee="Ben")

    flagged = {row["outcome"]: row for row in agent.fetch_rows("restore_clash_reviews")}

    def get_states():
        return {pair[0]: review[:2] for pair, review in get_reviews(agent).items()}

    assert get_states() == {
        "Same": ("approved", "Ana"),
        "Deeper": ("new", "Ana"),
        "Other": ("new", None),
        "Taken": ("approved", "Ben"),
    }
    assert flagged["not_approved_again"]["reason"].startswith("40 mm deeper")
    assert agent.expect_error("restore_clash_reviews", accept="0123456789ab")["code"] == "NOT_FOUND"
    agent.call("restore_clash_reviews", accept=flagged["doubtful"]["id"])
    assert (get_states()["Other"], get_states()["Deeper"]) == (("approved", "Ana"), ("new", "Ana"))


def test_two_reports_compare_with_no_model(agent):
    first, second = (
        str(require_shared_file(f"data/navisworks-xml/report-2015-{name}.xml"))
        for name in ("structure-vs-mep", "paths-and-rules")
    )
    assert count_changes(agent, before=first, after=first) == {"persisting": 54}
    counts = agent.call("compare_clashes", before=first, after=second)["counts"]
    assert counts["persisting"] + counts["fixed"] + counts["vanished"] == 54
    assert counts["persisting"] + counts["new"] == 60


def test_the_reviews_of_a_real_reissued_floor_are_restored_to_the_same_clashes(ifc_host, tmp_path):
    steel, first, second = (
        require_shared_file(f"data/ifc/schependomlaan-{name}")
        for name in ("steel-tekla.ifczip", "floor1-rev1.ifc", "floor1-rev2.ifc")
    )
    project = Project(ifc_host, tmp_path, steel, first)
    agent = project.agent
    save_and_run_test(agent, a=f"model:{steel.name}", b=f"model:{first.name}")
    before = {row["id"]: row for row in agent.fetch_rows("get_clashes", columns="bbox")}
    for clash_id in before:
        agent.call("update_clashes", clash_ids=clash_id, status="reviewed", assignee=clash_id)
    project.replace_file(first.name, second)
    assert "nwd_restore_clash_reviews" in agent.call("run_clash_tests")["hint"]

    reply = agent.call("restore_clash_reviews")

    restored = agent.fetch_rows("get_clashes", status="reviewed", columns="bbox")
    assert (len(before), reply["restored"], reply["doubtful"], reply["no_longer_found"]) == (18, 17, 1, 0)
    assert len({row["assignee"] for row in restored}) == 17
    for row in restored:
        old = before[row["assignee"]]
        assert (old["a_guid"], old["b_guid"] == row["b_guid"]) == (row["a_guid"], False)
        assert math.dist(old["b_bbox"], row["b_bbox"]) < 0.02
        # The point is in the middle of the overlap, so it follows the slab's faces.
        assert math.dist(old["point"], row["point"]) < 0.002 + math.dist(old["b_bbox"], row["b_bbox"])


def test_a_real_floor_reissued_under_another_name_has_fixed_its_clashes(ifc_host):
    walls, first, second = (
        require_shared_file(f"data/ifc/schependomlaan-{name}")
        for name in ("limestone-walls-archicad.ifczip", "floor1-rev1.ifc", "floor1-rev2.ifc")
    )
    agent = ifc_host.open(walls, first)
    save_and_run_test(agent, a=f"model:{walls.name}", b=f"model:{first.name}")
    # The slabs lie 90 mm below the top of walls that are 214 mm thick.
    assert min(row["distance"] for row in agent.fetch_rows("get_clashes")) == -0.09
    agent.call("update_models", action="replace", model=first.name, path=str(second), discard_changes=True)
    run_clash_test(agent)
    assert count_changes(agent) == {"fixed": 65}
