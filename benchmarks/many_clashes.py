"""`python -m benchmarks.many_clashes [--standin | --matrix [--quick]]`: how clash work grows with the results.

The pure functions are timed in CPU seconds on generated clashes, at one density. `--standin` instead takes
the two larger counts through MCP and the stand-in Navisworks. `--matrix` does that for many tests, and
`--quick` at a tenth of the size.
"""

import math
import statistics
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pydantic_core import to_json

from benchmarks.case_context import time_call
from nwd_gateway.features.clash.groups.group_edits import plan_groups
from nwd_gateway.features.clash.groups.group_steps import DEFAULT_EXTENT_M, DEFAULT_STEPS
from nwd_gateway.features.clash.groups.step_inputs import StepInputs
from nwd_gateway.features.clash.history.clash_matcher import match_clashes
from nwd_host.common.process_options import tune_process
from tests.standin import scenes, start_navisworks_host
from tests.support.clash_records import generate_clashes, get_element_types, simulate_reexport
from tests.support.harness import Host

RESULT_COUNTS = (10_000, 100_000, 1_000_000)
_MAX_MATCH_COUNT = 100_000
MATRIX_SIZE = (1830, 300_000)
"""The tests and results of a real job."""


class Measurement(NamedTuple):
    seconds: float
    hold_seconds: float
    """The longest time for which the UI thread handled no message; NaN if it was not measured."""
    reply_bytes: int


class Call(NamedTuple):
    label: str
    tool: str
    arguments: dict[str, object]


_FILTER_AND_GROUP_CALLS = [
    Call("A filtered page", "get_clashes", {"min_depth": 0.1}),
    Call("Preview the groups", "group_clashes", {"dry_run": True}),
    Call("Group, with a snapshot", "group_clashes", {}),
]
_SINGLE_TEST_CALLS = [
    Call("Read the results", "list_clash_tests", {}),
    Call("First page, with elements and places", "get_clashes", {}),
    *_FILTER_AND_GROUP_CALLS,
    Call("Group again", "group_clashes", {}),
    Call("Review them all", "update_clashes", {"test": "All", "status": "reviewed", "assignee": "Ana"}),
]
_MATRIX_CALLS = [
    Call("List the tests", "list_clash_tests", {}),
    Call("First page", "get_clashes", {}),
    *_FILTER_AND_GROUP_CALLS,
    Call("Page of groups", "get_clashes", {"as_groups": True}),
    Call("List the snapshots", "compare_clashes", {"list_snapshots": True}),
    Call("Review one test", "update_clashes", {"test": "Trade 0 against trade 1", "status": "reviewed"}),
]


def measure_cpu_seconds(function: Callable[[], object]) -> float:
    """Return the median CPU seconds of three calls of `function`."""
    return statistics.median(timeit.repeat(function, "gc.enable()", time.process_time, repeat=3, number=1))


def report_pure_functions() -> None:
    """Print the CPU seconds of grouping and matching for each of `RESULT_COUNTS`."""
    tune_process()  # as the gateway does
    print("| Results | Triage s | Proximity s | Level, type, element s | Match a re-export s |\n|" + " ---: |" * 5)
    for count in RESULT_COUNTS:
        clashes = generate_clashes(count)
        chains = (DEFAULT_STEPS, ["proximity"], ["level", "type", "element"])
        times = [
            measure_cpu_seconds(partial(plan_groups, clashes, steps, DEFAULT_EXTENT_M, StepInputs(get_element_types)))
            for steps in chains
        ]
        if count <= _MAX_MATCH_COUNT:
            times.append(measure_cpu_seconds(partial(match_clashes, clashes, simulate_reexport(clashes))))
        print(f"| {count:,} | {' | '.join(f'{seconds:.2f}' for seconds in times)} |", flush=True)


@contextmanager
def open_generated_scene(element_count: int) -> Iterator[Host]:
    """Yield a stand-in on which a generated Revit scene with `element_count` elements is open."""
    with tempfile.TemporaryDirectory() as directory, start_navisworks_host(Path(directory)) as host:
        path = scenes.generate_scene(Path(directory, "tower.nwc"), "revit", element_count)
        host.agent.call("open_file", path=str(path))
        yield host


def measure_calls(host: Host, calls: Sequence[Call], *, watch_holds: bool) -> dict[str, Measurement]:
    """Time `calls` on `host` in order, by label. `watch_holds` also measures the UI thread, which adds load to it."""
    measurements = {}
    for call in calls:
        if watch_holds:
            host.standin.run_command("watch_holds")
        seconds, reply = time_call(partial(host.agent.call, call.tool, **call.arguments))
        hold_seconds = host.standin.run_command("longest_hold") if watch_holds else math.nan
        measurements[call.label] = Measurement(seconds, hold_seconds, len(to_json(reply)))
    return measurements


def measure_single_test(result_count: int) -> dict[str, Measurement]:
    """Time `_SINGLE_TEST_CALLS` on one test with `result_count` results."""
    with open_generated_scene(result_count // 4) as host:
        host.agent.call("save_clash_test", name="All", a="model:tower")
        host.standin.run_command("invent_clashes", test="All", count=result_count)
        return measure_calls(host, _SINGLE_TEST_CALLS, watch_holds=False)


def report_single_test() -> None:
    """Print the medians of three rounds that alternate the sizes, so that a temporary slowdown affects both."""
    rounds = [[measure_single_test(count) for count in RESULT_COUNTS[1:]] for _ in range(3)]
    small_count, large_count = RESULT_COUNTS[1:]
    print(
        f"| Call | {small_count:,} results, s | {large_count:,}, s | Ratio | In each round |\n| --- |" + " ---: |" * 4
    )
    for label in rounds[0][0]:
        small, large = (statistics.median(run[size][label].seconds for run in rounds) for size in (0, 1))
        ratios = ", ".join(f"{many[label].seconds / few[label].seconds:.1f}" for few, many in rounds)
        print(f"| {label} | {small:.2f} | {large:.1f} | {large / small:.1f} | {ratios} |")


def measure_matrix(test_count: int, result_count: int) -> dict[str, Measurement]:
    """Time `_MATRIX_CALLS` on `test_count` tests that share `result_count` results, none with a Guid."""
    with open_generated_scene(result_count // 10) as host:
        host.standin.run_command("generate_clash_tests", testCount=test_count, resultCount=result_count)
        host.standin.run_command("charge_costs")
        return measure_calls(host, _MATRIX_CALLS, watch_holds=True)


def report_matrix(divisor: int) -> None:
    """Print `measure_matrix` for a tenth and for all of `MATRIX_SIZE`, both divided by `divisor`."""
    small, large = (measure_matrix(*(count // (divisor * scale) for count in MATRIX_SIZE)) for scale in (10, 1))
    print("| Call | A tenth, s | All, s | Ratio | Longest hold, ms | Reply, KB |\n| --- |" + " ---: |" * 5)
    for label, measurement in large.items():
        seconds = measurement.seconds
        growth = f"{small[label].seconds:.2f} | {seconds:.2f} | {seconds / small[label].seconds:.1f}"
        print(f"| {label} | {growth} | {measurement.hold_seconds * 1000:.0f} | {measurement.reply_bytes / 1000:.1f} |")


if __name__ == "__main__":
    if "--matrix" in sys.argv:
        report_matrix(10 if "--quick" in sys.argv else 1)
    elif "--standin" in sys.argv:
        report_single_test()
    else:
        report_pure_functions()
