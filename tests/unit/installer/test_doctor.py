"""Doctor's findings for faults on disk. tests/integration/installer covers those that need a running Navisworks."""

import json
import os
import shutil
import socket

import pytest

from nwd_host.common.installations import API_ASSEMBLY
from nwd_host.common.settings import ensure_data_directory
from nwd_host.contract import discovery
from nwd_installer.processes import ProcessInfo

THIS_PROCESS = {"kind": "navisworks", "year": 2026, "pid": os.getpid(), "started": discovery.get_process_start_time()}


@pytest.fixture
def diagnosis(setup, command):
    """A function that returns doctor's conclusion about an installation that passed before the test damaged it."""
    command("install", "--client", "cursor")
    assert command("doctor").endswith("No link is broken.\n")
    return lambda: command("doctor", status=1).partition("First broken link: ")[2]


def test_only_the_first_failure_gets_a_fix(setup, diagnosis, profile):
    shutil.rmtree(setup.layout.bundle)
    (profile / ".cursor/mcp.json").write_text("{", encoding="utf-8")
    assert diagnosis().splitlines() == [
        f"bundle. The bundle is missing from {setup.layout.bundle.parent}",
        "Fix: Run `nwd-mcp install`, then restart Navisworks.",
    ]


def test_a_navisworks_update_is_detected_and_the_fix_works(setup, diagnosis, command):
    (setup.navisworks[2022] / API_ASSEMBLY).write_bytes(b"update 1")
    assert "2022 has a plug-in that was built for another Navisworks update" in diagnosis()
    command("install")
    command("doctor")


def test_missing_files_are_named(setup, diagnosis, home):
    next(setup.layout.builds.glob("2026-*/**/NwdMcp.dll")).unlink()
    assert diagnosis().startswith("bundle. Navisworks Manage 2026 has a plug-in with missing")
    next(setup.layout.runtimes.glob("*/a/b")).unlink()
    assert "such as a/b" in diagnosis()
    (home / "config.json").write_text('{"read_only": "maybe"}', encoding="utf-8")
    assert diagnosis().startswith("settings.")


@pytest.mark.parametrize(
    ("change", "expected_text"),
    [
        ({"command": "C:/old/nwd-mcp.exe"}, "which is not there"),
        ({"command": "wsl.exe"}, "in a sandbox"),
        ({"env": {"NWD_MCP_HOME": "elsewhere"}}, "looks for discovery files in elsewhere"),
        ({"args": ["--target", "2024"]}, "Navisworks 2024, which is not installed"),
        ({"disabled": True}, "switched off"),
        ({"url": "http://127.0.0.1:1/mcp"}, "another address or token"),
    ],
)
def test_an_invalid_client_entry_is_explained(diagnosis, profile, change, expected_text):
    path = profile / ".cursor/mcp.json"
    entry = json.loads(path.read_bytes())["mcpServers"]["nwd-mcp"]
    path.write_text(json.dumps({"mcpServers": {"nwd-mcp": entry | change}}), encoding="utf-8")
    assert expected_text in diagnosis()


def test_an_entry_in_the_file_that_the_store_build_does_not_read_is_reported(diagnosis, command, profile):
    command("configure", "claude-desktop")
    private_path = profile / "Local/Packages/Claude_x/LocalCache/Roaming/Claude/claude_desktop_config.json"
    private_path.parent.mkdir(parents=True)
    private_path.write_text("{}", encoding="utf-8")
    assert "The Store build of Claude Desktop reads" in diagnosis()
    command("configure", "claude-desktop")
    command("doctor")


def test_a_gateway_with_a_private_copy_of_the_discovery_directory_is_reported(diagnosis, profile):
    (profile / "Local/Packages/Claude_x/LocalCache/Local/nwd-mcp/targets").mkdir(parents=True)
    assert diagnosis().startswith("discovery. A gateway was sandboxed away")


@pytest.mark.parametrize(
    ("reason", "fix"),
    [
        ("No module named 'pydantic'", "Fix: Run `nwd-mcp install`"),
        ("Another add-in has already loaded pythonnet 2.5", "Fix: A process can hold only one Python"),
    ],
)
def test_a_failed_start_comes_with_its_log(diagnosis, reason, fix):
    failure = discovery.StartFailure(reason=reason, **THIS_PROCESS)
    (ensure_data_directory("targets") / "navisworks.failed").write_text(failure.model_dump_json(), encoding="utf-8")
    (ensure_data_directory("logs") / "navisworks.log").write_text("older\n" * 50 + "the last line", encoding="utf-8")
    output = diagnosis()
    assert reason in output
    assert f"the last line\n{fix}" in output


def test_a_navisworks_that_did_not_load_the_plug_in_is_reported(setup, diagnosis):
    setup.processes = [ProcessInfo(os.getpid(), setup.navisworks[2026] / "Roamer.exe", 0)]
    assert "has not loaded the plug-in" in diagnosis()


def test_a_port_on_which_nothing_listens_is_reported(diagnosis):
    with socket.socket() as unconnected_socket:
        unconnected_socket.bind(("127.0.0.1", 0))
        discovery.publish_target(
            discovery.TargetFile(id="nw", port=unconnected_socket.getsockname()[1], token="0" * 64, **THIS_PROCESS)
        )
        assert diagnosis().startswith("connection. nw is running, but no nwd-mcp host responds")
