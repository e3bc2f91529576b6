"""The first run of the current engine on results that 0.1.0 measured. `record_clashes.py` wrote the files."""

import shutil
from pathlib import Path

import pytest

from nwd_gateway.cli.demo.ifc_writer import Solid
from nwd_gateway.features.clash.results.records import EARLIER_ENGINE
from tests.integration.released import recorded_data
from tests.integration.released.recorded_data import NEUTRAL_DIRECTORY, build_bars
from tests.support.clash_models import run_clash_test, write_bars
from tests.support.harness import start_gateway

SERVICES = build_bars(recorded_data.SERVICES, Solid)
REVIEW_COLUMNS = ("id", "name", "status", "group", "assignee", "comments")


@pytest.fixture
def directory(tmp_path, home):
    directory = shutil.copytree(Path(__file__).with_name("0.1.0-clashes"), tmp_path / "project")
    shutil.copytree(directory / "snapshots", home / "snapshots")
    return directory


def get_results(agent):
    return {row["b_name"]: row for row in agent.fetch_rows("get_clashes")}


def get_changes(agent, **arguments):
    names = {row["id"]: name for name, row in get_results(agent).items()}
    return {
        names[row["id"]]: (row["change"], row["remark"]) for row in agent.fetch_rows("compare_clashes", **arguments)
    }


@pytest.mark.parametrize("source", ["project", "recovery"])
def test_first_run_keeps_reviews_and_credits_no_fix(directory, home, source):
    path = directory / "week.nwdproj"
    if source == "recovery":
        path = home / "recovery" / "0123abcd" / "work.nwdrecovery"
        path.parent.mkdir(parents=True)
        content = (directory / path.name).read_bytes()
        path.write_bytes(content.replace(NEUTRAL_DIRECTORY.encode(), directory.as_posix().encode()))
    with start_gateway(home, "--open", path) as agent:
        before = get_results(agent)
        old_snapshot = agent.fetch_rows("compare_clashes", list_snapshots=True)[0]["snapshot"]
        assert agent.fetch_rows("list_clash_tests")[0]["outdated"]

        counts = run_clash_test(agent)

        after = get_results(agent)
        assert [counts[name] for name in ("approved", "new", "resolved", "reopened")] == [2, 1, 2, 0]
        assert (before["Through"]["distance"], after["Through"]["distance"]) == (-0.4, -1.1)
        for name, row in before.items():
            expected = row | ({"status": "resolved"} if name in ("Graze", "Virtual") else {})
            assert [after[name][column] for column in REVIEW_COLUMNS] == [expected[column] for column in REVIEW_COLUMNS]
        expected_changes = {
            "Through": ("persisting", None),
            "Movable": ("persisting", None),
            "Flush": ("new", None),
            "Graze": ("vanished", EARLIER_ENGINE),
            "Virtual": ("vanished", EARLIER_ENGINE),
        }
        new_snapshot = agent.fetch_rows("compare_clashes", list_snapshots=True)[0]["snapshot"]
        assert get_changes(agent) == expected_changes
        assert get_changes(agent, before=old_snapshot) == expected_changes
        assert get_changes(agent, before=old_snapshot, after=new_snapshot) == expected_changes
        assert run_clash_test(agent)["approved"] == 2


def test_first_run_on_a_changed_file_credits_only_what_was_moved_clear(directory, home):
    ifc_class, solid = SERVICES["Movable"]
    write_bars(directory / "services.ifc", SERVICES | {"Movable": (ifc_class, solid._replace(start=(19, 0, 4)))})
    with start_gateway(home, "--open", directory / "week.nwdproj") as agent:
        assert run_clash_test(agent)["approved"] == 1
        assert [name for name, (change, _) in get_changes(agent).items() if change == "fixed"] == ["Movable"]


def test_reviews_of_a_released_snapshot_are_restored_at_any_depth(directory, home):
    with start_gateway(home, "--open", directory / "week.nwdproj") as agent:
        old_snapshot = agent.fetch_rows("compare_clashes", list_snapshots=True)[0]["snapshot"]
        write_bars(directory / "services.ifc", SERVICES, seed="reexported")
        agent.call("update_models")
        run_clash_test(agent)
        agent.call("restore_clash_reviews", source=old_snapshot)
        approved = agent.fetch_rows("get_clashes", status="approved", assignee="Zoë")
        assert {row["b_name"] for row in approved} == {"Through", "Movable"}
