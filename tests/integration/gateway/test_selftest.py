import json
import shutil
import subprocess
import sys

import pytest

from nwd_gateway.cli.demo.building import write_building
from nwd_gateway.cli.selftest import api_probes, toolsets
from nwd_gateway.cli.selftest.check_context import BAY_COUNT, STOREY_COUNT
from nwd_gateway.cli.selftest.runner import run_selftest
from nwd_gateway.core.registry import TOOL_PREFIX
from nwd_gateway.server.app import TOOLS
from nwd_host.common.errors import NwdError
from nwd_host.common.settings import Settings


def get_outcomes(report):
    return {result["check"]: (result["outcome"], result["note"]) for result in report["results"]}


def get_notes_by_outcome(report, expected):
    return {check: note for check, (outcome, note) in get_outcomes(report).items() if outcome == expected}


def get_called_toolsets(report):
    return {TOOLS[TOOL_PREFIX + call["tool"]].toolset for result in report["results"] for call in result["calls"]}


@pytest.fixture
def users_model(building, tmp_path):
    return shutil.copy(building.structure, tmp_path / "Confidential tower.ifc")


@pytest.fixture
def navisworks(navisworks_host, users_model, tmp_path, monkeypatch):
    """The stand-in, with the user's model open and able to read the scratch building."""
    monkeypatch.setenv("NWD_MCP_HOME", str(navisworks_host.home))
    for reissued in (False, True):
        for path in write_building(tmp_path / "scratch", BAY_COUNT, STOREY_COUNT, reissued=reissued):
            navisworks_host.prepare_file(path)
    navisworks_host.open(users_model)
    return navisworks_host


def test_with_no_navisworks_every_toolset_passes_on_the_ifc_host(home, tmp_path):
    command = [sys.executable, "-m", "nwd_gateway", "selftest", "--report", tmp_path / "report.json"]
    process = subprocess.run(command, input="", capture_output=True, encoding="utf-8", check=False)
    assert process.returncode == 0, process.stdout + process.stderr
    report = json.loads((tmp_path / "report.json").read_bytes())
    assert get_called_toolsets(report) == {tool.toolset for tool in TOOLS.values()}
    assert not {"baked", "snapshots", "recovery", "recent.json"} & {path.name for path in home.iterdir()}


def test_it_passes_in_navisworks_and_reopens_the_users_document(navisworks, tmp_path):
    text = run_selftest(Settings(), len).model_dump_json()
    report = json.loads(text)
    assert (get_notes_by_outcome(report, "failed"), report["stopped"]) == ({}, None)
    assert list(get_notes_by_outcome(report, "skipped")) == ["other python add ins"]
    assert all(call["seconds"] > 0 for result in report["results"] for call in result["calls"])
    assert "Confidential" not in text
    assert "nwd-mcp-selftest-" not in text
    assert [file["name"] for file in navisworks.agent.call("get_document_info")["files"]] == ["Confidential tower.ifc"]


def test_it_does_not_start_over_unsaved_work_or_when_read_only(navisworks):
    navisworks.agent.call("save_set", name="Mine", item_ids=navisworks.agent.find_item_id("Door 1.A1"))
    with pytest.raises(NwdError, match="has unsaved changes"):
        run_selftest(Settings(), len)
    with pytest.raises(NwdError, match="edits a scratch document"):
        run_selftest(Settings(read_only=True), len)
    with pytest.raises(NwdError, match="2022 is not running"):
        run_selftest(Settings(target="2022"), len)
    assert navisworks.agent.call("get_selection_set_items", name="Mine")["total"] == 1


def test_a_wrong_result_fails_and_a_model_opened_meanwhile_is_unchanged(navisworks, users_model, monkeypatch):
    def simulate_user_edit(context):
        navisworks.open(users_model).call("save_set", name="Mine", item_ids=navisworks.agent.find_item_id("Door 1.A1"))

    monkeypatch.setattr(toolsets, "ROOM_COUNT", 7)
    monkeypatch.setattr(toolsets, "CHECKS", [toolsets.check_selection, simulate_user_edit, toolsets.check_files])
    report = run_selftest(Settings(), len)
    assert report.failed
    assert get_notes_by_outcome(report.model_dump(), "failed") == {"selection": "Mismatch: selected: 8, not 7"}
    assert report.stopped == "The scratch document is no longer the open one."
    assert navisworks.agent.call("get_selection_set_items", name="Mine")["total"] == 1


def test_close_checks_that_navisworks_exits(navisworks, start_navisworks, monkeypatch):
    host = start_navisworks()
    monkeypatch.setenv("NWD_MCP_HOME", str(host.home))
    monkeypatch.setattr(toolsets, "CHECKS", [])
    monkeypatch.setattr(api_probes, "CHECKS", [])
    assert get_outcomes(run_selftest(Settings(), len, close=True).model_dump())["exit with python loaded"] == (
        "passed",
        "",
    )
    assert host.standin.process.poll() is not None
