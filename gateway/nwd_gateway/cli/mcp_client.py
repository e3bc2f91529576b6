"""A blocking MCP client of the gateway, for the demo, the self-test and the tests."""

import base64
import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import mcp_types as types
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, StdioServerParameters

from nwd_gateway.core.registry import TOOL_PREFIX
from nwd_host.common.errors import NwdError


class ToolResponse(NamedTuple):
    """A tool's reply as a client receives it. `body` is `text` parsed."""

    body: dict[str, Any]
    text: str
    is_error: bool
    png: bytes | None


class McpClient:
    """A blocking wrapper of `client`. Its methods take tool names without the `nwd_` prefix."""

    def __init__(self, portal: BlockingPortal, client: Client) -> None:
        self.portal = portal
        self.client = client

    def request_once(self, tool: str, /, **arguments: object) -> ToolResponse:
        """Call `tool` with `arguments` and return the first response, even if its job is still running."""
        result = self.portal.call(self.client.call_tool, TOOL_PREFIX + tool, arguments)
        text = "".join(block.text for block in result.content if isinstance(block, types.TextContent))
        images = (base64.b64decode(block.data) for block in result.content if isinstance(block, types.ImageContent))
        return ToolResponse(json.loads(text), text, result.is_error, next(images, None))

    def request(self, tool: str, /, **arguments: object) -> ToolResponse:
        """Call `tool` with `arguments` and return the final response, waiting for its job if necessary."""
        response = self.request_once(tool, **arguments)
        while response.body.get("state") == "running":
            response = self.request_once("get_job", job_id=response.body["job_id"])
        return response

    def call(self, tool: str, /, **arguments: object) -> dict[str, Any]:
        """Return the final reply of `tool` to `arguments`. Raise NwdError if the call fails."""
        response = self.request(tool, **arguments)
        if response.is_error:
            raise NwdError(**response.body["error"])
        return response.body

    def fetch_rows(self, tool: str, /, **arguments: object) -> list[dict[str, Any]]:
        """Return the rows of all pages of the table that `tool` returns for `arguments`."""
        rows: list[dict[str, Any]] = []
        while True:
            reply = self.call(tool, **arguments)
            rows += to_records(reply)
            if "next_cursor" not in reply:
                return rows
            arguments["cursor"] = reply["next_cursor"]

    def list_tools(self) -> list[types.Tool]:
        """Return the server's tools."""
        return self.portal.call(self.client.list_tools).tools


def to_records(table: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return the rows of the reply `table` as dictionaries by column name."""
    return [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]]


@contextmanager
def connect_client(server: Any, **options: Any) -> Iterator[McpClient]:
    """Yield a client of `server`. Both `server` and `options` are passed to `mcp.Client`."""
    failure = None
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server, **options)) as client:
        try:
            yield McpClient(portal, client)
        except Exception as error:
            # Raised here, it would be wrapped in the exception groups of the client's task groups.
            failure = error
    if failure:
        raise failure


def build_gateway_command(
    options: Sequence[object] = (), variables: Mapping[str, str] | None = None
) -> StdioServerParameters:
    """Return the command that starts a gateway with `options` and the additional environment `variables`."""
    arguments = ["-P", "-m", "nwd_gateway", *map(str, options)]
    return StdioServerParameters(command=sys.executable, args=arguments, env={**os.environ, **(variables or {})})
