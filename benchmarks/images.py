"""`python -m benchmarks.images`: images of the Schependomlaan models, beside ifcopenshell-mcp's `ifc_render`.

NWD_BENCH_PEER_PYTHON names the Python of an environment that has ifcopenshell-mcp, mcp 1.x and pyvista.
The peer opens one file at a time and draws 1280 by 960, so that is what both do in the rows that compare.
"""

import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.case_context import measure_median, time_call
from benchmarks.peers import start_ifcmcp
from tests.support.harness import SHARED_DIRECTORY, start_gateway

MODELS = [
    SHARED_DIRECTORY / "data/ifc" / f"schependomlaan-{name}"
    for name in (
        "structure-revit.ifczip",
        "steel-tekla.ifczip",
        "limestone-walls-archicad.ifczip",
        "windows-archicad.ifczip",
        "floor1-rev2.ifc",
    )
]


def format_first_and_warm(function: Callable[[], object]) -> str:
    return f"{time_call(function)[0]:.2f} | {measure_median(function):.2f}"


def measure_gateway(models: Sequence[Path], height: int) -> str:
    with tempfile.TemporaryDirectory() as home, start_gateway(home) as agent:
        agent.call("open_file", path=str(models[0]))
        for path in models[1:]:
            agent.call("import_model", path=str(path))
        return format_first_and_warm(lambda: agent.call("capture_image", width=1280, height=height))


def measure_peer(model: Path, python: str) -> str:
    with start_ifcmcp(python) as call_tool:
        call_tool("ifc_load", path=str(model))
        return format_first_and_warm(lambda: call_tool("ifc_render"))


def main() -> None:
    python = os.environ.get("NWD_BENCH_PEER_PYTHON")
    print("| Picture | First, with meshing, s | Next, s | Peer's first, s | Peer's next, s |")
    print("| --- | ---: | ---: | ---: | ---: |")
    print(f"| All five files, 1280×720 | {measure_gateway(MODELS, 720)} | | |", flush=True)
    for model in MODELS[:2]:
        gateway_cells = measure_gateway([model], 960)
        print(f"| {model.stem}, 1280×960 | {gateway_cells} | {measure_peer(model, python) if python else '|'} |")


if __name__ == "__main__":
    main()
