"""Starting ifcopenshell-mcp and ifc-lite behind a real MCP client."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mcp import StdioServerParameters

from nwd_gateway.cli.mcp_client import connect_client

_SILENT_LAUNCH_SCRIPT = (
    "import sys, os, runpy; sys.stderr = open(os.devnull, 'w'); runpy.run_module('ifcmcp', run_name='__main__')"
)


@contextmanager
def start_ifcmcp(python: str) -> Iterator[Callable[..., int]]:
    """Start ifcopenshell-mcp with `python`. Yield a function that calls a tool and counts its reply's blocks."""
    with connect_client(
        StdioServerParameters(command=python, args=["-c", _SILENT_LAUNCH_SCRIPT]), mode="legacy"
    ) as client:

        def call_tool(tool: str, **arguments: str) -> int:
            result = client.portal.call(client.client.call_tool, tool, arguments)
            assert not result.is_error, result.content
            return len(result.content)

        client.list_tools()
        yield call_tool


@contextmanager
def start_ifclite(executable: str, path: Path) -> Iterator[Callable[[float], int]]:
    """Start ifc-lite's MCP server on `path`. Yield a function that counts hard clashes at a tolerance in metres."""
    with connect_client(StdioServerParameters(command=executable, args=[str(path)]), mode="legacy") as client:

        def count_clashes(tolerance: float) -> int:
            arguments = {"mode": "hard", "tolerance": tolerance}
            result = client.portal.call(client.client.call_tool, "clash_check", arguments)
            assert not result.is_error, result.content
            return int(result.structured_content["summary"]["total"])

        yield count_clashes
