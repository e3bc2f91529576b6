"""The context of a benchmark case, and timing functions."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.sample_items import SampleItems
from nwd_gateway.cli.mcp_client import ToolResponse
from tests.support.harness import Host

WARM_RUNS = 5
_WARM_BUDGET_S = 5.0


class TimingRow(NamedTuple):
    label: str
    cold_s: float
    warm_s: float | None
    reply_bytes: int
    peak_mb: float


def time_call(function: Callable[[], Any]) -> tuple[float, Any]:
    """Call `function`, and return the elapsed seconds and its result."""
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def measure_median(function: Callable[[], Any], max_runs: int = WARM_RUNS) -> float:
    """Return the median seconds of up to `max_runs` calls of `function`; fewer if each takes seconds."""
    times = [time_call(function)[0]]
    while len(times) < max_runs and sum(times) < _WARM_BUDGET_S:
        times.append(time_call(function)[0])
    return statistics.median(times)


@dataclass
class CaseContext:
    """A host on which `files` were just opened, and the timings of one case."""

    host: Host
    files: list[Path]
    samples: SampleItems
    directory: Path
    """The directory for the files that a case writes."""
    take_peak_mb: Callable[[], float]
    """Returns the peak memory of gateway and host since the previous call."""
    rows: list[TimingRow] = field(default_factory=list)

    def call(self, tool: str, /, **arguments: object) -> dict[str, Any]:
        """Call `tool` with `arguments` as untimed set-up."""
        return self.host.agent.call(tool, **arguments)

    def find_sample_element(self) -> str:
        return str(self.host.agent.find_item_id(self.samples.names[0]))

    def get_clash_sides(self) -> dict[str, object]:
        first, *other_models = (f"model:{path.name}" for path in self.files)
        return {"a": first, "b": other_models}

    def time_tool(self, tool: str, note: str = "", /, **arguments: object) -> dict[str, Any]:
        """Record the first time and the warm median of a repeatable call of `tool`, labeled with `note`."""
        reply = self.time_tool_once(tool, note, **arguments)
        warm_s = measure_median(lambda: self._request(tool, arguments))
        self.rows[-1] = self.rows[-1]._replace(warm_s=warm_s, peak_mb=max(self.rows[-1].peak_mb, self.take_peak_mb()))
        return reply

    def time_tool_once(self, tool: str, note: str = "", /, **arguments: object) -> dict[str, Any]:
        """Record the time of a call of `tool` that is not repeatable, labeled with `note`."""
        self.take_peak_mb()
        seconds, response = time_call(lambda: self._request(tool, arguments))
        size = len(response.text.encode()) + len(response.png or b"")
        self.rows.append(TimingRow(f"{tool} {note}".strip(), seconds, None, size, self.take_peak_mb()))
        return response.body

    def _request(self, tool: str, arguments: dict[str, object]) -> ToolResponse:
        response = self.host.agent.request(tool, **arguments)
        if response.is_error:
            raise RuntimeError(f"{tool} failed: {response.text[:400]}")
        return response
