"""The official TypeScript SDK and the MCP Inspector's command line, against a gateway on stdio and on HTTP."""

import base64
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, LATEST_PROTOCOL_VERSION, OLDEST_SUPPORTED_VERSION

from nwd_gateway.cli.mcp_client import build_gateway_command
from tests.support.harness import start_http_gateway

PACKAGES = ("@modelcontextprotocol/client@2.6.0", "@modelcontextprotocol/inspector@2.19.0")
INSPECTOR = "node_modules/@modelcontextprotocol/inspector/clients/launcher/build/index.js"
SNAPSHOT = Path(__file__).parents[1] / "gateway" / "tool_list.jsonl"
DOORS = [{"property": "type", "operator": "equals", "value": "IfcDoor"}]


def run_command(*command, **options):
    process = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, check=False, **options)
    assert process.returncode == 0, process.stdout[-2000:] + process.stderr[-2000:]
    return process.stdout


@pytest.fixture(scope="module")
def packages():
    """A directory outside the checkout, filled once for each choice of versions."""
    npm = shutil.which("npm")
    if not npm or int(run_command("node", "-p", "parseInt(process.versions.node)")) < 26:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Node.js 26 or later, with npm, is not installed")
    versions = "-".join(package.rpartition("@")[2] for package in PACKAGES)
    directory = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "nwd-mcp-tests", f"clients-{versions}")
    if not (directory / "installed").exists():
        directory.mkdir(parents=True, exist_ok=True)
        npm_options = ("--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund")
        run_command(npm, "install", "--prefix", directory, *npm_options, *PACKAGES, cwd=directory)
        (directory / "installed").touch()
    # Node looks for an import beside the script that names it.
    shutil.copy(Path(__file__).with_name("sdk_client.mjs"), directory)
    return directory


@pytest.fixture(scope="module", params=["stdio", "http"])
def server(request, tmp_path_factory):
    """An entry of a client's configuration."""
    home = tmp_path_factory.mktemp(request.param)
    if request.param == "stdio":
        command = build_gateway_command()
        inherited = {name: value for name, value in os.environ.items() if name == "PYTHONPATH"}
        yield {"command": command.command, "args": command.args, "env": inherited | {"NWD_MCP_HOME": str(home)}}
        return
    with start_http_gateway(home, "--port", 0, "--allow-write") as address:
        yield {"type": "http", "url": address["url"], "headers": {"Authorization": f"Bearer {address['token']}"}}


def parse_reply(result):
    return json.loads(next(block["text"] for block in result["content"] if block["type"] == "text"))


def assert_all_listed(tools):
    """Compare `tools` with the snapshot, because a client silently drops a tool whose schema it rejects."""
    expected = map(json.loads, SNAPSHOT.read_text(encoding="utf-8").splitlines())
    assert {tool["name"]: tool["inputSchema"] for tool in tools} == {
        expected_tool["name"]: expected_tool["inputSchema"] for expected_tool in expected
    }


@pytest.mark.parametrize("version", [OLDEST_SUPPORTED_VERSION, LATEST_PROTOCOL_VERSION])
def test_the_typescript_sdk_lists_and_calls(packages, server, building, version):
    calls = [
        ("nwd_open_file", {"path": str(building.structure), "discard_changes": True}),
        ("nwd_find_items", {"filters": DOORS}),
        ("nwd_get_item_properties", {"item_id": "set:Двери"}),
        ("nwd_capture_image", {"width": 64, "height": 64}),
    ]
    request = {
        "server": server,
        "version": version,
        "handshake": version in HANDSHAKE_PROTOCOL_VERSIONS,
        "calls": calls,
    }

    output = json.loads(run_command("node", packages / "sdk_client.mjs", input=json.dumps(request)))

    assert output["version"] == version
    assert_all_listed(output["tools"])
    opened, doors, refused, captured = output["results"]
    assert parse_reply(opened)["title"] == "structure.ifc"
    assert {row[2] for row in parse_reply(doors)["rows"]} == {"IfcDoor"}
    assert refused["isError"] and "Двери" in parse_reply(refused)["error"]["message"]
    image = next(block for block in captured["content"] if block["type"] == "image")
    assert base64.b64decode(image["data"]).startswith(b"\x89PNG")


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_the_inspector_lists_and_calls(packages, server, building, tmp_path, era):
    """It has no version option: `legacy` is the newest with a handshake, and `modern` the newest of all."""
    config = tmp_path / "mcp.json"
    config.write_text(json.dumps({"mcpServers": {"nwd": server}}), encoding="utf-8")
    environment = os.environ | {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}

    def run_inspector(*arguments):
        options = ("--config", config, "--server", "nwd", "--protocol-era", era, "--stored-auth-only")
        return json.loads(
            run_command("node", packages / INSPECTOR, "--cli", *options, "--method", *arguments, env=environment)
        )

    assert_all_listed(run_inspector("tools/list", "--strict")["tools"])
    arguments = (f"path={building.structure}", "discard_changes=true")
    opened = run_inspector("tools/call", "--tool-name", "nwd_open_file", "--tool-arg", *arguments)
    assert parse_reply(opened)["title"] == "structure.ifc"
