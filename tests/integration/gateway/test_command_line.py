"""The `nwd-mcp` command, as a shell and an MCP client start it."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import psutil
import pytest

from nwd_host import __version__
from tests.support.harness import start_gateway

COMMAND = [sys.executable, "-m", "nwd_gateway"]


def run_gateway(*arguments, **variables):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, env=os.environ | variables, stdin=subprocess.DEVNULL)


def test_version():
    assert run_gateway("--version").stdout.split() == [b"nwd-mcp", __version__.encode()]


def test_call_prints_the_reply_in_utf8_and_exits_1_on_a_tool_error(building, tmp_path):
    path = shutil.copy(building.services, tmp_path / "Отопление é.ifc")
    options = ["--open", path, "--open", building.structure]
    succeeded = run_gateway("call", "find_items_by_name", "name=отопление", *options, PYTHONIOENCODING="cp1252")
    assert (succeeded.returncode, json.loads(succeeded.stdout)["rows"][0][1]) == (0, "Отопление é.ifc")
    refused = run_gateway("--read-only", "call", "nwd_import_model", f"path={path}", *options)
    assert (refused.returncode, json.loads(refused.stdout)["error"]["code"]) == (1, "READ_ONLY")


@pytest.mark.parametrize(
    ("arguments", "variables", "expected_text"),
    [
        ([], {"NWD_MCP_READ_ONLY": "maybe"}, "read_only"),
        (["--toolsets", "qeury"], {}, "qeury"),
        (["--open", "absent.ifc"], {}, "absent.ifc"),
        (["--allow-write"], {}, "--http"),
    ],
)
def test_an_invalid_option_fails_start_up_with_a_message(arguments, variables, expected_text):
    result = run_gateway(*arguments, **variables)
    assert (result.returncode, result.stdout) == (2, b"")
    assert expected_text in result.stderr.decode()
    assert b"Traceback" not in result.stderr


def test_nothing_but_mcp_reaches_stdout(building):
    source = (
        "import os; from nwd_gateway.server.app import APPLICATION; from nwd_gateway.cli import main;"
        "APPLICATION.call_observers.append(lambda _: (print('stray', flush=True), os.write(1, b'native'))); main()"
    )
    hello = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "é", "version": "1"}}
    requests = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "nwd_get_item_properties", "arguments": {"item_id": "Ж"}}},
    ]
    with subprocess.Popen(
        [sys.executable, "-c", source, "--open", str(building.services)],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
    ) as process:
        process.stdin.write(
            "".join(
                json.dumps(request | {"jsonrpc": "2.0"}, ensure_ascii=False) + "\n" for request in requests
            ).encode()
        )
        process.stdin.flush()
        first, second = (json.loads(process.stdout.readline()) for _ in range(2))
        remaining_output, errors = process.communicate()
    assert len(first["result"]["instructions"]) < 1500
    assert "Ж" in second["result"]["content"][0]["text"]
    assert (remaining_output, b"native" in errors, process.returncode) == (b"", True, 0)


@pytest.mark.skipif(sys.version_info < (3, 15), reason="Lazy imports came with Python 3.15")
def test_a_server_on_stdio_loads_no_web_server():
    loaded = {line.rpartition(b"|")[2].strip() for line in run_gateway(PYTHONPROFILEIMPORTTIME="1").stderr.splitlines()}
    assert b"mcp.server.stdio" in loaded
    assert not loaded & {b"uvicorn", b"httpx2", b"mcp.client.client"}


def test_with_no_host_health_still_names_the_gateway(home, tmp_path):
    (nwd := tmp_path / "model.nwd").write_bytes(b"#LcUStream")
    with start_gateway(home) as agent:
        health = agent.request("health_check").body
        assert (health["ok"], health["host_connected"], health["gateway"]["version"]) == (False, False, __version__)
        assert agent.expect_error("get_document_info")["code"] == "NO_TARGET"
        assert "Navisworks" in agent.expect_error("open_file", path=str(nwd))["message"]
        assert agent.fetch_rows("list_available_targets") == []


def test_an_invalid_file_gets_a_clear_error_and_the_document_stays_open(ifc_host, building, tmp_path):
    agent = ifc_host.open(building.services)
    before = agent.call("find_items_by_name", name="Duct")
    ifc_bytes = building.structure.read_bytes()
    with zipfile.ZipFile(tmp_path / "whole.ifczip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("cut.ifc", ifc_bytes[: len(ifc_bytes) // 2])
    with zipfile.ZipFile(tmp_path / "bomb.ifczip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("bomb.ifc", b" " * 50_000_000)
    contents = {
        "empty.ifc": (b"", "empty"),
        "cut.ifc": (ifc_bytes[: len(ifc_bytes) // 2], "truncated"),
        "text.ifc": (b"hello", "not an IFC file"),
        "future.ifc": (ifc_bytes.replace(b"'IFC4'", b"'IFC9'"), "IFC9"),
        "cut.ifczip": ((tmp_path / "whole.ifczip").read_bytes()[:500], "cut short"),
        "whole.ifczip": (None, "truncated"),
        "bomb.ifczip": (None, "expands"),
        "absent.ifc": (None, "does not exist"),
    }
    for name, (content, cause) in contents.items():
        if content is not None:
            (tmp_path / name).write_bytes(content)
        for tool in ("open_file", "import_model"):
            message = agent.expect_error(tool, path=str(tmp_path / name))["message"]
            assert name in message
            assert cause in message
            assert tmp_path.name not in message
    assert agent.call("find_items_by_name", name="Duct") == before


def test_a_killed_host_is_reported_once_before_another_target_is_bound(home, building):
    with start_gateway(home, "--open", building.services) as agent:
        first = agent.call("get_current_target")["target"]
        agent.call("open_file", path=str(building.structure), new_target=True)
        second = agent.call("get_current_target")["target"]
        assert {row["document"] for row in agent.fetch_rows("list_available_targets")} == {
            "services.ifc",
            "structure.ifc",
        }
        psutil.Process(second["pid"]).kill()
        assert agent.expect_error("get_model_statistics")["code"] == "TARGET_LOST"
        assert agent.call("get_document_info")["target"] == first["id"]


def test_the_ifc_host_ends_with_its_gateway(home, building):
    with start_gateway(home, "--open", building.services) as agent:
        host = psutil.Process(agent.call("get_current_target")["target"]["pid"])
        agent.call("get_item_properties", item_id=agent.find_item_id("Duct 1.A1"))
        agent.call("query", sql="SELECT 1")
        descendants = host.parent().children(recursive=True)
        host.parent().kill()
        _, alive = psutil.wait_procs(descendants, timeout=15)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []


def test_a_pinned_year_is_never_another_target(home, building):
    with start_gateway(home, "--target", 2024) as agent:
        for tool, arguments in (("get_document_info", {}), ("open_file", {"path": str(building.services)})):
            error = agent.expect_error(tool, **arguments)
            assert (error["code"], "Navisworks 2024" in error["message"]) == ("NO_TARGET", True)


def test_slow_work_becomes_a_job_that_can_be_awaited_or_cancelled(home, building):
    slow_query = "SELECT sum(hash(range) % 2) > 0 FROM range({})"
    with start_gateway(home, "--open", building.services, NWD_MCP_TIME_LIMIT_S="0.2") as agent:
        agent.call("get_document_info")
        running = agent.request_once("query", sql=slow_query.format(10**13)).body
        assert (running["ok"], running["state"]) == (True, "running")
        assert agent.request_once("get_job", job_id=running["job_id"], wait_s=0).body["state"] == "running"
        assert agent.call("health_check")["host_connected"]
        agent.call("cancel_job", job_id=running["job_id"])
        assert agent.expect_error("get_job", job_id=running["job_id"])["code"] == "CANCELLED"
        assert agent.call("query", sql=slow_query.format(10**8))["rows"] == [[True]]
        assert agent.expect_error("get_job", job_id="job-0")["code"] == "NOT_FOUND"
