"""Restrictions written for the bimwright server hold here, or stop the start."""

import json
import os
import subprocess
import sys
from contextlib import closing

import pytest

from nwd_gateway.core.toolsets import select_tools
from nwd_gateway.server.app import TOOLS, create_session
from nwd_gateway.server.dispatch import call_tool
from nwd_host.common.errors import NwdError
from nwd_host.common.settings import Settings, load_settings
from tests.support.harness import start_gateway
from tests.support.in_process_host import serve_ifc_host

SCRIPT_TOOLS = {"send_code", "run_baked_tool", "run_command"}
JOB_TOOLS = {"get_job", "cancel_job"}
ALL_TOOLS = {name.removeprefix("nwd_") for name in TOOLS}


@pytest.fixture
def get_tool_names(monkeypatch):
    def select(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return {name.removeprefix("nwd_") for name in select_tools(TOOLS, load_settings())}

    return select


def run_command_line(*arguments):
    command = [sys.executable, "-m", "nwd_gateway", *map(str, arguments)]
    return subprocess.run(command, input="", capture_output=True, encoding="utf-8", env=os.environ, check=False)


@pytest.mark.parametrize(
    "variables",
    [
        {"BIMWRIGHT_NWD_ENABLE_SEND_CODE": "0"},
        {"BIMWRIGHT_NWD_ENABLE_SEND_CODE": " Off ", "BIMWRIGHT_NWD_PLUGIN_ENABLE_SEND_CODE": "1"},
        {"BIMWRIGHT_NWD_ENABLE_SEND_CODE": "1", "BIMWRIGHT_NWD_PLUGIN_ENABLE_SEND_CODE": "false"},
        {"NWD_MCP_ENABLE_SEND_CODE": "no"},
    ],
)
def test_scripts_are_turned_off(get_tool_names, variables):
    assert ALL_TOOLS - get_tool_names(**variables) == SCRIPT_TOOLS


def test_toolbaker_is_turned_off(get_tool_names):
    missing = ALL_TOOLS - get_tool_names(BIMWRIGHT_NWD_ENABLE_TOOLBAKER="0")
    assert missing == {name for name in ALL_TOOLS if "bake" in name}


@pytest.mark.parametrize(
    ("toolsets", "expected"),
    [
        ("files", {"list_recent_files"}),
        ("files_write", {"open_file", "import_model"}),
        ("Sets, selection", {"list_sets", "get_selection_set_items", "execute_search_set", "get_current_selection"}),
        (
            "selection_write,view_write",
            {"clear_selection", "select_items_by_search", "goto_viewpoint", "save_viewpoint"},
        ),
        ("visibility,code", {"hide_items", "unhide_all", "send_code"}),
        ("toolbaker", {"list_baked_tools", "list_bake_suggestions", "create_bake_issue_draft"}),
        ("all", ALL_TOOLS),
    ],
)
def test_a_bimwright_toolset_allows_no_write_that_it_did_not(get_tool_names, toolsets, expected):
    assert get_tool_names(BIMWRIGHT_NWD_TOOLSETS=toolsets) == expected | JOB_TOOLS


def test_tuning_variables_and_empty_ones_are_ignored(get_tool_names):
    assert (
        get_tool_names(BIMWRIGHT_NWD_TIMEOUT_MS="60000", BIMWRIGHT_NWD_FUTURE="", NWD_MCP_STAMP_FEED="x") == ALL_TOOLS
    )


@pytest.mark.parametrize(
    ("variable", "value", "expected_text"),
    [
        ("BIMWRIGHT_NWD_ALLOW_EXPORT", "0", "BIMWRIGHT_NWD_ALLOW_EXPORT"),
        ("BIMWRIGHT_NWD_READONLY", "1", "BIMWRIGHT_NWD_READONLY"),
        ("BIMWRIGHT_NWD_ENABLE_SEND_CODE", "never", "enable_send_code"),
        ("BIMWRIGHT_NWD_TOOLSETS", "query,clash", "clash"),
        ("NWD_MCP_READONLY", "1", "NWD_MCP_READ_ONLY"),
    ],
)
def test_a_restriction_that_is_not_understood_is_an_error(get_tool_names, variable, value, expected_text):
    with pytest.raises(NwdError) as caught:
        get_tool_names(**{variable: value})
    assert expected_text in caught.value.message + caught.value.hint


def test_an_unknown_variable_stops_the_server(monkeypatch):
    monkeypatch.setenv("BIMWRIGHT_NWD_ALLOW_EXPORT", "0")
    process = run_command_line()
    assert (process.returncode, "BIMWRIGHT_NWD_ALLOW_EXPORT" in process.stderr) == (2, True)


@pytest.mark.parametrize(
    ("options", "variables"), [(["--disable-send-code"], {}), ([], {"BIMWRIGHT_NWD_TOOLSETS": "query"})]
)
def test_a_client_can_neither_list_nor_call_send_code(home, options, variables):
    with start_gateway(home, *options, **variables) as agent:
        assert {tool.name for tool in agent.list_tools()} & {"nwd_send_code", "nwd_find_items"} == {"nwd_find_items"}
        assert agent.expect_error("send_code", code="1")["code"] == "UNSUPPORTED"


def test_a_host_with_scripts_off_refuses_any_gateway(building, monkeypatch):
    with serve_ifc_host("ifc-first"), closing(create_session(Settings())) as session:
        call_tool(session, "nwd_open_file", {"path": str(building.services)})
        assert call_tool(session, "nwd_send_code", {"code": "1"}).body["result"] == 1
        monkeypatch.setenv("BIMWRIGHT_NWD_PLUGIN_ENABLE_SEND_CODE", "0")
        assert "turned off" in call_tool(session, "nwd_send_code", {"code": "1"}).body["error"]["message"]


def test_configure_keeps_the_restrictions_of_a_bimwright_entry(tmp_path):
    def configure(*arguments):
        entry = {"command": r"C:\Users\Ana\AppData\Local\Bimwright\nwd\nwd-mcp.exe", "args": arguments}
        path.write_text(json.dumps({"mcpServers": {"nwd-mcp": entry}}), encoding="utf-8")
        status = run_command_line("configure", "cursor", "--file", path).returncode
        return status, json.loads(path.read_bytes())["mcpServers"]["nwd-mcp"]["args"][-3:]

    path = tmp_path / "mcp.json"
    assert configure("--disable-send-code", "--toolsets", "meta,sets") == (
        0,
        ["--toolsets", "bimwright:meta,bimwright:sets", "--disable-send-code"],
    )
    assert configure("--config", "locked.json") == (2, ["--config", "locked.json"])
