"""`python -m benchmarks.round_trip`: the cheapest calls on both hosts, beside an empty tool of a bare mcp server."""

import statistics
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from mcp import StdioServerParameters

from benchmarks.case_context import time_call
from benchmarks.models import generate_building
from nwd_gateway.cli.mcp_client import connect_client
from tests.standin import start_navisworks_host
from tests.support.harness import Host, start_gateway

ROUND_COUNT = 500
_BARE_SERVER = """
from mcp.server import MCPServer
server = MCPServer("bare")
@server.tool(structured_output=False)
async def nwd_empty() -> str:
    return "{}"
server.run()
"""


def main(directory: Path) -> None:
    with (
        connect_client(StdioServerParameters(command=sys.executable, args=["-c", _BARE_SERVER])) as bare,
        start_gateway(directory / "ifc") as agent,
        start_navisworks_host(directory / "navisworks") as navisworks,
    ):
        calls: dict[str, Callable[[], object]] = {"An empty tool": partial(bare.call, "empty")}
        for host in (Host("ifc", directory / "ifc", agent), navisworks):
            host.open(*generate_building(250))
            calls[f"get_document_info, {host.kind}"] = partial(host.agent.call, "get_document_info")
            calls[f"send_code of `1`, {host.kind}"] = partial(host.agent.call, "send_code", code="1")
        # Interleaved, so that a temporary slowdown of the machine affects all calls equally.
        rounds = [[time_call(call)[0] for call in calls.values()] for _ in range(ROUND_COUNT)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    print("| Call | Median ms | Times the empty tool |\n| --- | ---: | ---: |")
    for name, median in zip(calls, medians, strict=True):
        print(f"| {name} | {median * 1000:.2f} | {median / medians[0]:.2f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
