"""Clients and hosts with which tests use the product through MCP."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from nwd_gateway.cli.mcp_client import McpClient, build_gateway_command, connect_client

SHARED_DIRECTORY = Path(__file__).resolve().parents[3] / "shared"

# nwd_show_window must never open a real browser.
os.environ["BROWSER"] = f'"{sys.executable}" -I -S -c pass %s'


def require_shared_file(relative_path):
    """Return the public test file at `relative_path`, or skip the test: a user's clone does not have it."""
    path = SHARED_DIRECTORY / relative_path
    if not path.exists():
        pytest.skip(f"The public test data ../shared/{relative_path} is missing")
    return path


class Agent(McpClient):
    """An MCP client with assertions for tests."""

    def expect_error(self, tool, /, **arguments):
        """Call `tool` with `arguments`, assert that it fails, and return its `error`."""
        response = self.request(tool, **arguments)
        assert response.is_error, response.text[:500]
        assert response.body["ok"] is False
        assert response.body["error"]["hint"]
        return response.body["error"]

    def find_item_id(self, name):
        """Return the id of the topmost item with `name`."""
        return self.fetch_rows("find_items_by_name", name=name, exact=True)[0]["id"]


@contextmanager
def start_gateway(home, *options, **variables):
    """Yield a stdio client of a gateway with the data directory `home`, `options` and environment `variables`."""
    with connect_client(build_gateway_command(options, {"NWD_MCP_HOME": str(home), **variables})) as client:
        yield Agent(client.portal, client.client)


@contextmanager
def start_http_gateway(home, *options):
    """Yield the URL and token of an HTTP gateway with the data directory `home` and `options`."""
    command = [sys.executable, "-m", "nwd_gateway", "--http", *map(str, options)]
    with subprocess.Popen(command, env=os.environ | {"NWD_MCP_HOME": str(home)}, stderr=subprocess.PIPE) as process:
        try:
            assert b"serves http://127.0.0.1:" in process.stderr.readline()
            yield json.loads((home / "http.json").read_bytes())
        finally:
            process.kill()


@dataclass
class Host:
    """One of the two hosts, with a gateway that the tests of a run share."""

    kind: str
    home: Path
    agent: Agent
    standin: Any = None

    def prepare_file(self, ifc_path):
        """Return the path with which this host opens the file `ifc_path`."""
        return str(self.standin.prepare_scene(ifc_path) if self.standin else ifc_path)

    def open(self, *ifc_paths):
        """Open `ifc_paths` as one federation in place of the current document, and return the client."""
        first, *appended = map(self.prepare_file, ifc_paths)
        self.agent.call("open_file", path=first, discard_changes=True)
        for path in appended:
            self.agent.call("import_model", path=path)
        return self.agent
