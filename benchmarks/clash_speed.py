"""`python -m benchmarks.clash_speed`: clash tests through MCP, from process start with an empty cache.

self: each public file against itself, beside ifc-lite. matrix: DigitalHub's four trades, beside another version.
rerun: the matrix again after one trade's file changed. scale: ten times the elements.

ifc-lite skips the pairs within an assembly and between a host and its fillings. nwd-mcp tests those too, extracts the
archive and stores its results, all within its measured time.
"""

import argparse
import logging
import os
import shutil
import statistics
import sys
import tempfile
import threading
import time
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from mcp.shared.exceptions import MCPError

from benchmarks.models import generate_campus
from benchmarks.peers import start_ifclite
from nwd_gateway.cli.mcp_client import McpClient, build_gateway_command, connect_client
from tests.support.harness import SHARED_DIRECTORY

TOLERANCE_M = 0.01
PEER_THRESHOLD_S = 4.0
SAMPLE_INTERVAL_S = 0.2
ROWS = ("self", "matrix", "rerun", "scale")
DATA_DIRECTORY = SHARED_DIRECTORY / "data/ifc"
TRADES = ("architecture", "heating", "plumbing", "ventilation")

Workload = Callable[[McpClient, Sequence[Path]], int]


@dataclass
class Usage:
    """Resources of this process's descendants. CPU time and memory are sampled, so they are approximate."""

    wall_s: float = 0.0
    cpu_s: float = 0.0
    peak_mb: float = 0.0
    clash_count: int = 0

    def __str__(self) -> str:
        return f"{self.wall_s:.1f} s ({self.cpu_s:.1f} s CPU), {self.clash_count} clashes"


@contextmanager
def measure_usage() -> Iterator[Usage]:
    """Yield a record that holds the usage of the `with` block after it ends."""
    usage, finished = Usage(), threading.Event()
    cpu_by_pid: dict[int, float] = {}

    def sample_usage() -> None:
        resident_bytes = 0
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                cpu_by_pid[process.pid] = sum(process.cpu_times()[:2])
                resident_bytes += process.memory_info().rss
        usage.peak_mb = max(usage.peak_mb, resident_bytes / 1e6)

    def sample_until_finished() -> None:
        while not finished.wait(SAMPLE_INTERVAL_S):
            sample_usage()

    sample_usage()
    initial_cpu_s, start = sum(cpu_by_pid.values()), time.perf_counter()
    sampler = threading.Thread(target=sample_until_finished)
    sampler.start()
    try:
        yield usage
    finally:
        usage.wall_s = time.perf_counter() - start
        finished.set()
        sampler.join()
        sample_usage()
        usage.cpu_s = sum(cpu_by_pid.values()) - initial_cpu_s


@contextmanager
def start_gateway(python: str, paths: Sequence[Path], home: str) -> Iterator[McpClient]:
    """Start the gateway installed for `python` with `paths` open and `home` as its data directory."""
    options = [argument for path in paths for argument in ("--open", path)]
    command = build_gateway_command(options, {"NWD_MCP_HOME": home}).model_copy(update={"command": python})
    with connect_client(command) as client:
        yield client


def run_tests(client: McpClient) -> int:
    """Run every clash test and return the number of open clashes."""
    return sum(row["new"] + row["active"] for row in client.fetch_rows("run_clash_tests"))


def run_self_test(client: McpClient, paths: Sequence[Path]) -> int:
    """Test all of `paths` against themselves and return the number of clashes."""
    client.call("save_clash_test", name="Self", a=[f"model:{path.name}" for path in paths], tolerance=TOLERANCE_M)
    return run_tests(client)


def run_matrix(client: McpClient, paths: Sequence[Path]) -> int:
    """Check the federation, test each pair of `paths`, group the results and return the number of clashes."""
    client.call("check_federation")
    client.call("save_clash_test", matrix=[f"model:{path.name}" for path in paths], tolerance=TOLERANCE_M)
    clash_count = run_tests(client)
    for test in client.fetch_rows("list_clash_tests"):
        client.call("group_clashes", test=test["name"])
    return clash_count


def measure_gateway(python: str, paths: Sequence[Path], workload: Workload) -> Usage:
    """Measure `workload` from the start of the gateway to its last reply."""
    with tempfile.TemporaryDirectory() as home, ExitStack() as processes, measure_usage() as usage:
        usage.clash_count = workload(processes.enter_context(start_gateway(python, paths, home)), paths)
    return usage


def measure_ifclite(executable: str, path: Path) -> Usage:
    """Measure ifc-lite's test of `path` against itself. An archive is extracted first, outside the measurement."""
    with tempfile.TemporaryDirectory() as directory:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                path = Path(archive.extract(archive.namelist()[0], directory))
        with ExitStack() as processes, measure_usage() as usage:
            usage.clash_count = processes.enter_context(start_ifclite(executable, path))(TOLERANCE_M)
    return usage


def warm_up(pythons: Sequence[str], ifclite: str | None) -> None:
    """Run each program once on small files, so that no measurement includes compiling bytecode or a cold disk."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    paths = [DATA_DIRECTORY / f"pcert-{trade}.ifc" for trade in ("architecture", "structural")]
    for python in pythons:
        measure_gateway(python, paths, run_matrix)
    if ifclite:
        measure_ifclite(ifclite, paths[0])


def get_trade_paths(revision: str) -> list[Path]:
    """Return the four DigitalHub files of `revision`."""
    return [DATA_DIRECTORY / f"digitalhub/{trade}-{revision}.ifczip" for trade in TRADES]


def print_self_tests(patterns: Sequence[str], ifclite: str | None) -> None:
    """Print a row for each public file whose name contains one of `patterns`, or for all if there are none."""
    print("\n| File against itself | nwd-mcp | ifc-lite | Times faster |\n| --- | --- | --- | ---: |")
    ratios = []
    for path in sorted(DATA_DIRECTORY.rglob("*.ifc*")):
        if patterns and not any(pattern in path.name for pattern in patterns):
            continue
        gateway_usage = measure_gateway(sys.executable, [path], run_self_test)
        if not ifclite:
            print(f"| {path.stem} | {gateway_usage} | | |", flush=True)
            continue
        try:
            peer = measure_ifclite(ifclite, path)
        except (AssertionError, MCPError) as error:
            print(f"| {path.stem} | {gateway_usage} | failed: {str(error)[:80]!r} | |", flush=True)
            continue
        speedup = peer.wall_s / gateway_usage.wall_s
        print(f"| {path.stem} | {gateway_usage} | {peer} | {speedup:.1f} |", flush=True)
        if peer.wall_s > PEER_THRESHOLD_S:
            ratios.append(speedup)
    if ratios:
        print(
            f"\nOn the {len(ratios)} files that take ifc-lite over {PEER_THRESHOLD_S:.0f} s: at least "
            f"{min(ratios):.1f} times faster, {statistics.geometric_mean(ratios):.1f} in the geometric mean."
        )


def print_matrices(revisions: Sequence[str], baseline_python: str | None) -> None:
    """Print a row for each DigitalHub revision, beside the version installed for `baseline_python`."""
    print("\n| Open, check, matrix, group | nwd-mcp | Baseline | Share of its time |\n| --- | --- | --- | ---: |")
    for revision in revisions:
        gateway_usage = measure_gateway(sys.executable, get_trade_paths(revision), run_matrix)
        baseline = measure_gateway(baseline_python, get_trade_paths(revision), run_matrix) if baseline_python else None
        comparison = f"{baseline} | {gateway_usage.wall_s / baseline.wall_s:.2f}" if baseline else "|"
        print(f"| DigitalHub {revision} | {gateway_usage} | {comparison} |", flush=True)


def print_rerun() -> None:
    """Print the matrix's first run, a re-run without changes, and one after the ventilation file was replaced."""
    print("\n| Run of the DigitalHub matrix | nwd-mcp |\n| --- | --- |")
    with tempfile.TemporaryDirectory() as directory, ExitStack() as processes:
        sources = zip(get_trade_paths("rev1"), TRADES, strict=True)
        paths = [shutil.copyfile(source, Path(directory, f"{trade}.ifczip")) for source, trade in sources]
        with measure_usage() as first:
            client = processes.enter_context(start_gateway(sys.executable, paths, str(Path(directory, "home"))))
            first.clash_count = run_matrix(client, paths)
        with measure_usage() as unchanged:
            unchanged.clash_count = run_tests(client)
        shutil.copyfile(get_trade_paths("rev2")[-1], paths[-1])
        with measure_usage() as changed:
            client.call("update_models")
            changed.clash_count = run_tests(client)
    print(f"| First | {first} |\n| Nothing changed | {unchanged} |\n| Ventilation replaced | {changed} |", flush=True)


def print_scaling() -> None:
    """Print time and memory for 2 and for 20 copies of Schependomlaan's structure and steel."""
    print("\n| Copies of Schependomlaan | nwd-mcp | Peak MB |\n| ---: | --- | ---: |")
    sources = [DATA_DIRECTORY / f"schependomlaan-{name}.ifczip" for name in ("structure-revit", "steel-tekla")]
    usages = {
        copies: measure_gateway(sys.executable, generate_campus(sources, copies), run_self_test) for copies in (2, 20)
    }
    for copies, usage in usages.items():
        print(f"| {copies} | {usage} | {usage.peak_mb:.0f} |")
    small, large = usages.values()
    print(f"\n{large.wall_s / small.wall_s:.1f} times the time, {large.peak_mb / small.peak_mb:.1f} times the memory.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    parser.add_argument("--files", nargs="+", default=[], help="for self: parts of file names")
    parser.add_argument("--revisions", nargs="+", choices=("rev1", "rev2"), default=("rev1", "rev2"))
    parser.add_argument("--ifclite", default=os.environ.get("NWD_BENCH_IFCLITE"), help="the ifc-lite-mcp executable")
    parser.add_argument(
        "--baseline-python",
        default=os.environ.get("NWD_BENCH_BASELINE_PYTHON"),
        help="the Python of an environment with another version of nwd-mcp",
    )
    options = parser.parse_args()
    # ifc-lite prints diagnostics into its MCP stream, and the client would log a traceback for each line.
    logging.disable(logging.ERROR)
    warm_up([sys.executable, *filter(None, [options.baseline_python])], options.ifclite)
    if "self" in options.rows:
        print_self_tests(options.files, options.ifclite)
    if "matrix" in options.rows:
        print_matrices(options.revisions, options.baseline_python)
    if "rerun" in options.rows:
        print_rerun()
    if "scale" in options.rows:
        print_scaling()


if __name__ == "__main__":
    main()
