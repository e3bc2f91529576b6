"""`python -m benchmarks.beside_ifcmcp [FILE.ifc CLASS CATEGORY PROPERTY VALUE]`: beside ifcopenshell-mcp.

NWD_BENCH_PEER_PYTHON names the Python of an environment that has ifcopenshell-mcp and mcp 1.x.
"""

import json
import os
import statistics
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.case_context import measure_median
from benchmarks.models import generate_building
from benchmarks.peers import start_ifcmcp
from tests.support.harness import SHARED_DIRECTORY, start_gateway

LAUNCH_COUNT = 3


class Query(NamedTuple):
    model: Path
    ifc_class: str
    category: str
    name: str
    value: str


class Measurement(NamedTuple):
    times_s: list[float]
    """The time from launch to the first result, then the warm times if they were measured."""
    match_counts: list[int]


def measure_gateway(query: Query, directory: Path, *, warm: bool) -> Measurement:
    by_class = [{"property": "type", "operator": "equals", "value": query.ifc_class}]
    by_property = [{"category": query.category, "property": query.name, "operator": "equals", "value": query.value}]
    start = time.perf_counter()
    with start_gateway(Path(tempfile.mkdtemp(dir=directory))) as agent:
        agent.list_tools()
        agent.call("open_file", path=str(query.model))
        match_counts = [agent.call("find_items", filters=by_property)["total"]]
        times = [time.perf_counter() - start]
        if warm:
            agent.call("get_model_statistics")
            match_counts.append(agent.call("find_items", filters=by_class)["total"])
            times.append(measure_median(lambda: agent.call("get_model_statistics"), 15))
            times += [
                measure_median(lambda filters=filters: agent.call("find_items", filters=filters), 15)
                for filters in (by_class, by_property)
            ]
    return Measurement(times, match_counts)


def measure_peer(query: Query, python: str, *, warm: bool) -> Measurement:
    by_property = f'IfcElement, "{query.category}"."{query.name}"="{query.value}"'
    start = time.perf_counter()
    with start_ifcmcp(python) as call_tool:
        call_tool("ifc_load", path=str(query.model))
        match_counts = [call_tool("ifc_select", query=by_property)]
        times = [time.perf_counter() - start]
        if warm:
            call_tool("ifc_summary")
            match_counts.append(call_tool("ifc_select", query=query.ifc_class))
            times.append(measure_median(lambda: call_tool("ifc_summary"), 15))
            times += [
                measure_median(lambda selector=selector: call_tool("ifc_select", query=selector), 15)
                for selector in (query.ifc_class, by_property)
            ]
    return Measurement(times, match_counts)


def print_comparison(query: Query, python: str, directory: Path) -> None:
    gateway_runs, peer_runs = [], []
    for index in range(LAUNCH_COUNT):
        gateway_runs.append(measure_gateway(query, directory, warm=index == 0))
        peer_runs.append(measure_peer(query, python, warm=index == 0))
    gateway_times, peer_times = (
        [statistics.median(run.times_s[0] for run in runs), *runs[0].times_s[1:]] for runs in (gateway_runs, peer_runs)
    )
    gateway_counts, peer_counts = (json.dumps(runs[0].match_counts) for runs in (gateway_runs, peer_runs))
    print(f"\n{query.model.name}: matches {gateway_counts} here, {peer_counts} in the peer\n")
    print("| Work | nwd-mcp ms | ifcopenshell-mcp ms | Times faster |\n| --- | ---: | ---: | ---: |")
    labels = ("Launch, open, first property search", "Warm summary", "Warm select by class", "Warm select by property")
    for label, gateway_s, peer_s in zip(labels, gateway_times, peer_times, strict=True):
        print(f"| {label} | {gateway_s * 1000:,.1f} | {peer_s * 1000:,.1f} | {peer_s / gateway_s:.1f} |")
    ratios = [peer_s / gateway_s for gateway_s, peer_s in zip(gateway_times[1:], peer_times[1:], strict=True)]
    print(f"| Geometric mean of the warm three | | | {statistics.geometric_mean(ratios):.1f} |", flush=True)


def main() -> None:
    python = os.environ["NWD_BENCH_PEER_PYTHON"]
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        if sys.argv[1:]:
            return print_comparison(Query(Path(sys.argv[1]), *sys.argv[2:]), python, directory)
        if (tekla := SHARED_DIRECTORY / "data/ifc/tekla-mini-project.ifczip").exists():
            with zipfile.ZipFile(tekla) as archive:
                (model := directory / "tekla-mini-project.ifc").write_bytes(archive.read(archive.namelist()[0]))
            print_comparison(Query(model, "IfcBeam", "Pset_BeamCommon", "Reference", "Z/96"), python, directory)
        # The structure holds five of the building's eight elements in each bay.
        generated = generate_building(67_000).structure
        return print_comparison(Query(generated, "IfcDoor", "Pset_DoorCommon", "FireRating", "EI60"), python, directory)


if __name__ == "__main__":
    main()
