"""`python -m benchmarks.million [--shapes SHAPE...] [--sizes ITEMS...]`: first answers beside plain C# walks.

The figures are simulated: the stand-in charges published per-call costs of the real API, to both sides alike.
Each question goes to a fresh gateway. The baselines are what a plug-in would write without further thought:
one loop over all items, which disposes no wrapper and looks each property up by name.
"""

import argparse
import math
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.case_context import measure_median, time_call
from tests.standin import run_standin, scenes
from tests.standin.instance import Standin
from tests.support.harness import start_gateway

_TARGET_SPEEDUP = 2
_TARGET_HOLD_S = 0.05
_HOST_CACHE_TIMEOUT_S = 3.2
"""The plug-in keeps the results of native searches for 3 s, which must not serve the next fresh gateway."""


class Shape(NamedTuple):
    file_name: str
    items_per_element: float
    tab: str
    """The tab with Comments and Volume."""
    door_type: str
    type_share: float
    """The fraction of the elements whose type is `door_type`."""
    type_property: str = ""
    """Where a plain walk finds the type; empty for the item's class, which costs no lookup."""


SHAPES = {
    "revit": Shape("tower.nwc", 2.4, "Element", "Doors", 0.2, "Category"),
    "ifc": Shape("tower.ifc", 2, "Pset_Generated", "IfcDoor", 0.2),
    "dwg": Shape("tower.dwg", 2, "General", "Insert", 1),
}


class Timing(NamedTuple):
    first_s: float
    warm_s: float
    longest_hold_s: float
    reply: dict[str, Any]


def time_first_call(standin: Standin, home: Path, tool: str, **arguments: Any) -> Timing:
    """Time `tool` as the first question to a fresh gateway that has connected, and then warm."""
    ready_at = time.monotonic() + _HOST_CACHE_TIMEOUT_S
    with start_gateway(home) as agent:
        agent.call("get_document_info")
        time.sleep(max(0, ready_at - time.monotonic()))
        standin.run_command("watch_holds")
        first_s, reply = time_call(lambda: agent.call(tool, **arguments))
        longest_hold_s = standin.run_command("longest_hold")
        return Timing(first_s, measure_median(lambda: agent.call(tool, **arguments), 3), longest_hold_s, reply)


def print_row(label: str, query_label: str, timing: Timing, baseline_s: float) -> None:
    speedup = baseline_s / timing.first_s
    verdict = "met" if speedup >= _TARGET_SPEEDUP and timing.longest_hold_s <= _TARGET_HOLD_S else "missed"
    times = " | ".join(f"{seconds * 1000:,.0f}" for seconds in (timing.first_s, baseline_s))
    other_times = " | ".join(f"{seconds * 1000:,.0f}" for seconds in (timing.longest_hold_s, timing.warm_s))
    print(f"| {label} | {query_label} | {times} | {speedup:.1f} | {other_times} | {verdict} |", flush=True)


def measure_scene(shape_name: str, item_count: int, directory: Path) -> None:
    """Print the rows of one scene, after checking each answer against the scene's definition or the baseline."""
    shape, home = SHAPES[shape_name], directory / "home"
    element_count = int(item_count / shape.items_per_element) // 100 * 100
    scene = scenes.generate_scene(directory / shape.file_name, shape_name, element_count, levels=20)
    with run_standin(home) as standin:
        standin.run_command("open", path=scene)
        standin.run_command("memory", collect=True)
        standin.run_command("charge_costs")
        count = standin.run_command("walk_count")
        label = f"{shape_name}, {count['answer']:,}"

        timing = time_first_call(standin, home, "get_model_statistics")
        assert (timing.reply["items"], timing.reply["elements"]) == (count["answer"], element_count), timing.reply
        print_row(label, "Statistics", timing, count["seconds"])

        named_count = sum(str(index).startswith("12") for index in range(1, element_count, 5))
        for query_label, condition, total in (
            ("By type", ("type", "equals", shape.door_type), round(element_count * shape.type_share)),
            ("By name", ("name", "contains", "door 12"), named_count),
            ("By text property", (f"{shape.tab}::Comments", "contains", "reviewed"), element_count // 100),
        ):
            filters = dict(zip(("property", "operator", "value"), condition, strict=True))
            timing = time_first_call(standin, home, "find_items", filters=filters)
            assert timing.reply["total"] == total, (query_label, timing.reply["total"], total)
            print_row(label, f"{query_label}, {total:,} matches", timing, count["seconds"])

        walk = standin.run_command("walk_volumes", category=shape.tab, by=shape.type_property, volume="Volume")
        timing = time_first_call(standin, home, "summarize_items", group_by="type", measures=f"sum:{shape.tab}::Volume")
        sums = {name.casefold(): volume for name, volume in timing.reply["rows"]}
        assert len(sums) == len(walk["answer"])
        assert all(math.isclose(sums[name.casefold()], volume) for name, volume in walk["answer"].items()), sums
        print_row(label, "Sum by type", timing, walk["seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--sizes", nargs="+", type=int, default=[60_000, 1_000_000], metavar="ITEMS")
    options = parser.parse_args()
    print("Simulated costs. The baseline is a C# count of all items; for the sum, a C# walk that answers it.\n")
    print("| Scene, items | First answer | ms | Baseline ms | Speed-up | Longest UI hold ms | Warm ms | Target |")
    print("| --- | --- | ---: | ---: | ---: | ---: | ---: | --- |")
    for item_count in options.sizes:
        for shape_name in options.shapes:
            with tempfile.TemporaryDirectory() as directory:
                measure_scene(shape_name, item_count, Path(directory))


if __name__ == "__main__":
    main()
