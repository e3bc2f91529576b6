"""`python -m benchmarks`: every tool through stdio, cold and warm, on each host, on generated models or your own."""

import argparse
import os
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.case_context import CaseContext
from benchmarks.cases import (
    audit,
    clash,
    clash_history,
    clash_reports,
    commands,
    files,
    fixes,
    geometry,
    geometry_rules,
    health,
    ids,
    jobs,
    launch,
    openings,
    queries,
    schedule,
    scripts,
    sets,
    takeoff,
    views,
)
from benchmarks.models import generate_building, generate_campus
from benchmarks.sample_items import SampleItems, select_sample_items
from benchmarks.table import MemoryMonitor, print_heading, print_row
from nwd_gateway.core.registry import TOOL_PREFIX
from nwd_gateway.server.app import TOOLS
from tests.support.harness import Host, start_gateway

ELEMENT_COUNTS = {"small": 250, "usual": 10_000, "large": 100_000}
CASES = {
    "audit": audit,
    "clash": clash,
    "clash_history": clash_history,
    "clash_reports": clash_reports,
    "commands": commands,
    "files": files,
    "fixes": fixes,
    "geometry": geometry,
    "geometry_rules": geometry_rules,
    "health": health,
    "ids": ids,
    "jobs": jobs,
    "launch": launch,
    "openings": openings,
    "queries": queries,
    "schedule": schedule,
    "scripts": scripts,
    "sets": sets,
    "takeoff": takeoff,
    "views": views,
}


class Federation(NamedTuple):
    title: str
    paths: list[Path]
    samples: SampleItems


@contextmanager
def start_host(kind: str, home: Path) -> Iterator[Host]:
    if kind == "ifc":
        with start_gateway(home) as agent:
            yield Host(kind, home, agent)
    else:
        from tests.standin import start_navisworks_host

        with start_navisworks_host(home) as host:
            yield host


def generate_federations(options: argparse.Namespace) -> Iterator[Federation]:
    if options.files:
        samples = select_sample_items(options.files)
        for copies in map(int, options.copies.split(",")):
            title = f"{len(options.files)} files, {copies} times"
            yield Federation(title, generate_campus(options.files, copies), samples)
    else:
        samples = select_sample_items(generate_building(ELEMENT_COUNTS["small"]))
        for size in options.sizes.split(","):
            element_count = ELEMENT_COUNTS.get(size) or int(size)
            yield Federation(f"about {element_count:,} elements", list(generate_building(element_count)), samples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", default="ifc,navisworks")
    parser.add_argument("--sizes", default="small,large", help=f"Of {ELEMENT_COUNTS}, or numbers of elements.")
    parser.add_argument("--files", nargs="+", type=Path, help="Two or more IFC files, in place of the generated ones.")
    parser.add_argument("--copies", default="1,10", help="The sizes of --files: the number of copies of each building.")
    parser.add_argument("--cases", help="Modules of benchmarks/cases; all if left out.")
    options = parser.parse_args()
    cases = [CASES[name] for name in options.cases.split(",")] if options.cases else list(CASES.values())
    memory, timed_tools, has_failed = MemoryMonitor(), set(), False

    for federation in generate_federations(options):
        for kind in options.hosts.split(","):
            print_heading(f"{'IFC host' if kind == 'ifc' else 'Stand-in Navisworks'}, {federation.title}")
            for case in cases:
                with tempfile.TemporaryDirectory() as directory, start_host(kind, Path(directory) / "home") as host:
                    host.open(*federation.paths)
                    context = CaseContext(
                        host, federation.paths, federation.samples, Path(directory), memory.take_peak_mb
                    )
                    try:
                        case.run_case(context)
                    except Exception:
                        traceback.print_exc()
                        has_failed = True
                    for row in context.rows:
                        print_row(row)
                    timed_tools |= {TOOL_PREFIX + row.label.split()[0] for row in context.rows}

    if not options.cases:
        print("\nNot timed:", ", ".join(sorted(set(TOOLS) - timed_tools)) or "nothing")
        if os.environ.get("NWD_BENCH_PEER_PYTHON"):
            subprocess.run([sys.executable, "-m", "benchmarks.beside_ifcmcp"], check=True)
    sys.exit(has_failed)


main()
