"""Project files and recovery, across hosts that are killed."""

import json
import shutil
import threading
from itertools import count

import psutil
import pytest

from nwd_host.common.errors import NwdError
from nwd_host.common.processes import is_process_running
from tests.support.clash_models import get_clashes_by_pair, make_type_filter, save_and_run_test
from tests.support.harness import start_gateway
from tests.support.polling import wait_until


@pytest.fixture
def files(building, tmp_path):
    (tmp_path / "job" / "models").mkdir(parents=True)
    return [shutil.copy(path, tmp_path / "job" / "models" / path.name) for path in building]


@pytest.fixture
def project(ifc_host, files, tmp_path):
    """Saved with a set of ducts, and closed."""
    agent, path = ifc_host.open(*files), tmp_path / "job" / "week.nwdproj"
    agent.call(
        "save_set",
        name="Ducts",
        item_ids=[agent.call("find_items", filters=[make_type_filter("IfcDuctSegment")])["handle"]],
    )
    agent.call("save_file", path=str(path))
    agent.call("close_file")
    return path


def count_ducts(agent):
    return agent.call("get_selection_set_items", name="Ducts")["total"]


def list_recovery_files(agent):
    return [row for row in agent.fetch_rows("list_recent_files") if row["source"] == "unsaved work"]


def kill_process(process):
    started = process.create_time()
    process.kill()
    wait_until(lambda: not is_process_running(process.pid, started))


def get_host_process(agent):
    return psutil.Process(agent.call("get_current_target")["target"]["pid"])


def read_visible_state(agent):
    """Return the parts of the document that a user can see."""
    return [
        [(key, row["status"], row["group"], row["assignee"]) for key, row in get_clashes_by_pair(agent).items()],
        [row["path"] for row in agent.fetch_rows("list_sets")],
        [row["path"] for row in agent.fetch_rows("list_viewpoints")],
        [
            row["name"]
            for row in agent.fetch_rows("find_items", filters=[{"category": "Review", "property": "By", "value": "AB"}])
        ],
        agent.call("find_items_by_name", name="Renamed")["total"],
    ]


def test_every_kind_of_acknowledged_write_survives_a_killed_gateway_and_a_changed_source(home, project, files):
    with start_gateway(home) as agent:
        agent.call("open_file", path=str(project))
        save_and_run_test(agent)
        agent.call("group_clashes", by="level")
        agent.call(
            "update_clashes",
            clash_ids=[next(iter(get_clashes_by_pair(agent).values()))["id"]],
            status="approved",
            assignee="MEP",
        )
        agent.call("hide_items", item_ids=["set:Ducts"])
        agent.call("set_appearance", item_ids=["set:Ducts"], color="red")
        agent.call("save_viewpoint", name="Meeting/Ducts")
        agent.call("set_properties", item_ids=[agent.find_item_id("Door 1.A1")], values={"Review::By": "AB"})
        door = agent.fetch_rows("get_instances", type="IfcDoor")[1]["id"]
        agent.call(
            "edit_instances",
            model="structure",
            edits=[{"action": "set", "id": door, "attributes": {"Name": "Renamed"}}],
        )
        agent.call("save_set", name="Taken back", item_ids=["set:Ducts"])
        agent.call("undo")
        before, host = read_visible_state(agent), get_host_process(agent)
        assert list_recovery_files(agent) == []
        started = host.create_time()
        kill_process(host.parent())
    wait_until(lambda: not is_process_running(host.pid, started))
    files[0].write_text("exported anew, and badly", encoding="ascii")

    with start_gateway(home) as agent:
        assert "never saved" in agent.call("open_file", path=str(project))["notes"][0]
        [recovery] = list_recovery_files(agent)
        reply = agent.call("open_file", path=recovery["path"])
        assert (recovery["name"], reply["path"], reply["unsaved_changes"]) == (project.name, str(project), True)
        assert read_visible_state(agent) == before and before[-1] == 1
        assert "structure.ifc" in agent.call("save_file")["still_unsaved"]
        assert "Somebody else" in agent.expect_error("save_file", model="structure")["message"]
        assert not agent.call("save_file", model="structure", overwrite=True)["unsaved_changes"]
    assert list((home / "recovery").iterdir()) == []


def test_a_host_killed_in_the_middle_of_writing_loses_nothing_acknowledged(home, files):
    acknowledged = {}
    with start_gateway(home) as agent:
        agent.call("open_file", path=str(files[0]))
        door = agent.fetch_rows("find_items_by_name", name="Door 1.A1")[0]["guid"]
        for attempt in range(3):
            host = get_host_process(agent)
            with pytest.raises(NwdError) as lost:
                for index in count():
                    if index == 3:
                        threading.Timer(0.013 * (attempt + 1), host.kill).start()
                    agent.call(
                        "set_properties", item_ids=[door], values={(name := f"Log::Entry {attempt}.{index}"): index}
                    )
                    acknowledged[name] = index
            assert lost.value.code == "TARGET_LOST"
            [recovery] = wait_until(lambda: list_recovery_files(agent))
            agent.call("open_file", path=recovery["path"])
            [row] = agent.fetch_rows("batch_get_properties", item_ids=[door], columns=list(acknowledged))
            assert {name: row[name] for name in acknowledged} == acknowledged
        agent.call("close_file", discard_changes=True)
    assert list((home / "recovery").iterdir()) == []


def test_a_recovery_error_fails_neither_a_save_nor_later_writes(home, files, tmp_path):
    with start_gateway(home) as agent:
        agent.call("open_file", path=str(files[0]))
        door = agent.fetch_rows("find_items_by_name", name="Door 1.A1")[0]["guid"]
        agent.call("set_properties", item_ids=[door], values={"Log::First": 1})
        [directory] = (home / "recovery").iterdir()
        moved = directory.rename(tmp_path / "aside")
        directory.touch()
        assert "structure.ifc" in agent.call("save_file", path=str(tmp_path / "week.nwdproj"))["still_unsaved"]
        directory.unlink()
        moved.rename(directory)

        agent.call("set_properties", item_ids=[door], values={"Log::Second": 2})
        next(directory.glob("*.ifc")).unlink()
        agent.call("set_properties", item_ids=[door], values={"Log::Third": 3})
        kill_process(get_host_process(agent))
        assert agent.expect_error("get_document_info")["code"] == "TARGET_LOST"
        agent.call("open_file", path=list_recovery_files(agent)[0]["path"])
        names = ["Log::First", "Log::Second", "Log::Third"]
        assert agent.call("batch_get_properties", item_ids=[door], columns=names)["rows"][0][-3:] == [1, 2, 3]


def test_a_project_moves_with_its_directory_and_is_listed_as_recent(ifc_host, project, tmp_path):
    moved = project.parent.rename(tmp_path / "moved") / project.name
    agent = ifc_host.agent
    agent.call("open_file", path=str(moved))
    assert count_ducts(agent) == 27 and str(tmp_path) not in moved.read_text(encoding="utf-8")
    recent = [(row["path"], row["exists"]) for row in agent.fetch_rows("list_recent_files")]
    assert recent[:2] == [(str(moved), True), (str(project), False)]


def test_a_project_reports_a_moved_model_and_keeps_its_references(ifc_host, project, files, tmp_path):
    agent, moved_path = ifc_host.agent, files[1].rename(tmp_path / "elsewhere.ifc")
    reply = agent.call("open_file", path=str(project))
    assert reply["files"][1]["missing"] and "services.ifc does not exist" in reply["notes"][0]
    assert count_ducts(agent) == 0 and agent.call("get_model_statistics")["ok"]
    assert agent.expect_error("save_file", model="services", path=str(tmp_path / "empty.ifc"))["code"] == "NOT_FOUND"
    agent.call("save_file")
    agent.call("open_file", path=str(project), discard_changes=True)
    agent.call("update_models", action="replace", model="services", path=str(moved_path))
    assert count_ducts(agent) == 27


@pytest.mark.parametrize(
    ("change", "expected_text"),
    [
        ({"version": 99}, "newer version of nwd-mcp"),
        ({"format": "other"}, "not an nwd-mcp"),
        ({"models": [{"id": "a"}]}, "damaged"),
    ],
)
def test_a_newer_or_damaged_project_is_refused(ifc_host, project, change, expected_text):
    project.write_text(json.dumps(json.loads(project.read_bytes()) | change), encoding="utf-8")
    error = ifc_host.agent.expect_error("open_file", path=str(project))
    assert error["code"] == "INVALID_FILE" and expected_text in error["message"]


def test_an_unknown_section_is_preserved(ifc_host, project):
    stored = json.loads(project.read_bytes())
    stored["sections"]["markups"] = {"lines": [[1, 2.5]]}
    project.write_text(json.dumps(stored), encoding="utf-8-sig")
    ifc_host.agent.call("open_file", path=str(project))
    ifc_host.agent.call("save_file")
    assert json.loads(project.read_bytes()) == stored


def test_one_host_at_a_time_writes_a_project_and_opening_it_again_switches_there(ifc_host, home, project, files):
    with start_gateway(home) as first:
        target = first.call("open_file", path=str(project))["target"]
        assert first.call("open_file", path=str(files[0]), new_target=True)["target"] != target
        assert first.call("open_file", path=str(project))["target"] == target

        second = ifc_host.agent
        assert "Another host" in second.call("open_file", path=str(project))["notes"][0]
        assert count_ducts(second) == 27 and second.expect_error("save_file")["code"] == "HOST_BUSY"
        kill_process(get_host_process(first))
        assert "notes" not in second.call("save_file")
