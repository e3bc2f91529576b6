"""`python -m benchmarks.coordination [REVISION]`: DigitalHub from open files to issues, openings and suggestions."""

import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.clash_speed import get_trade_paths, start_gateway
from nwd_gateway.cli.mcp_client import McpClient, to_records

LISTED_ROW_COUNT = 20


class TimedCall(NamedTuple):
    """A call's duration in seconds, its reply's size in bytes, and the reply's rows."""

    tool: str
    seconds: float
    byte_count: int
    records: list[dict[str, object]]


def run_coordination(client: McpClient, paths: list[Path]) -> list[TimedCall]:
    """Make a coordinator's calls on the open files `paths`."""
    steps: list[tuple[str, dict[str, object]]] = [
        ("check_federation", {}),
        ("save_clash_test", {"matrix": [f"model:{path.name}" for path in paths]}),
        ("run_clash_tests", {}),
        ("group_clashes", {"max_items": LISTED_ROW_COUNT}),
        ("list_openings", {"max_items": LISTED_ROW_COUNT}),
        ("suggest_fixes", {}),
    ]
    calls = []
    for tool, arguments in steps:
        started = time.perf_counter()
        reply = client.request(tool, **arguments)
        assert not reply.is_error, reply.text
        records = to_records(reply.body) if "rows" in reply.body else []
        calls.append(TimedCall(tool, time.perf_counter() - started, len(reply.text.encode()), records))
    return calls


def main() -> None:
    """Print the calls of a second process, which finds the meshes cached by a first."""
    paths = get_trade_paths(sys.argv[1] if sys.argv[1:] else "rev1")
    with tempfile.TemporaryDirectory() as home:
        for _ in range(2):
            with start_gateway(sys.executable, paths, home) as client:
                calls = run_coordination(client, paths)
    print("| Call | Seconds | Bytes | Rows |\n| --- | ---: | ---: | ---: |")
    for call in calls:
        print(f"| {call.tool} | {call.seconds:.2f} | {call.byte_count:,} | {len(call.records)} |")
    total_s, total_bytes = sum(call.seconds for call in calls), sum(call.byte_count for call in calls)
    print(f"| {len(calls)} calls | {total_s:.2f} | {total_bytes:,} | |")


if __name__ == "__main__":
    main()
