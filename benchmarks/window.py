"""Times the IFC host's window on DigitalHub, from nwd_show_window to the first drawn frame in headless Chromium.

Run `python -m benchmarks.window`. Each run starts a new host and browser, with the meshes cached on disk.
"""

import tempfile
import time
from contextlib import suppress

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.clash_speed import get_trade_paths
from tests.support.canvas import BROWSER_OPTIONS, find_browser
from tests.support.harness import start_gateway

_RUN_COUNT = 3


def read_cpu_seconds() -> float:
    """Return the CPU time of all descendant processes: the gateway, the host and the browser."""
    seconds = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:2])
    return seconds


def time_window(home: str) -> tuple[float, float]:
    """Return the wall and CPU seconds that the window takes, in a gateway with the data directory `home`."""
    with start_gateway(home) as agent, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_browser(), args=BROWSER_OPTIONS).new_page()
        first, *appended_paths = get_trade_paths("rev1")
        agent.call("open_file", path=str(first))
        for path in appended_paths:
            agent.call("import_model", path=str(path))
        start, start_cpu = time.perf_counter(), read_cpu_seconds()
        page.goto(agent.call("show_window")["url"])
        page.wait_for_selector("h1:not(:text-is('nwd-mcp'))", timeout=300_000)
        page.wait_for_selector("canvas[aria-busy=false]")
        page.screenshot(clip={"x": 0, "y": 100, "width": 1, "height": 1})  # waits for the rasterizer
        return time.perf_counter() - start, read_cpu_seconds() - start_cpu


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        for label in ["meshing", *["cached"] * _RUN_COUNT]:
            print("{}: {:.1f} s, {:.1f} s of CPU".format(label, *time_window(home)))


if __name__ == "__main__":
    main()
