"""`python -m benchmarks.meeting_pack`: DigitalHub's PDF pack of 30 issues, beside another version's HTML report.

Each version runs and groups the clash matrix, and then exports with 30 images. Only the export is measured.
"""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.clash_speed import Usage, get_trade_paths, measure_usage, run_matrix, start_gateway

ISSUE_COUNT = 30


def measure_export(python: str, revision: str, directory: Path, file_name: str, **arguments: object) -> Usage:
    """Measure the first export to `file_name` in `directory` of a new gateway that is installed for `python`."""
    paths = get_trade_paths(revision)
    with start_gateway(python, paths, str(directory / f"{file_name}.home")) as client:
        run_matrix(client, paths)
        with measure_usage() as usage:
            reply = client.call("export_clashes", path=str(directory / file_name), overwrite=True, **arguments)
    assert reply["pictures"] == ISSUE_COUNT, reply
    return usage


def compute_median(usages: list[Usage]) -> Usage:
    """Return the median wall time and the median CPU time of `usages`."""
    return Usage(
        statistics.median(usage.wall_s for usage in usages), statistics.median(usage.cpu_s for usage in usages)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--revision", choices=("rev1", "rev2"), default="rev1")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument(
        "--baseline-python",
        default=os.environ.get("NWD_BENCH_BASELINE_PYTHON"),
        help="the Python of an environment with another version of nwd-mcp",
    )
    options = parser.parse_args()
    packs, reports = [], []
    with tempfile.TemporaryDirectory() as name:
        directory, baseline_python = Path(name), options.baseline_python or sys.executable
        for _ in range(options.runs):
            packs.append(measure_export(sys.executable, options.revision, directory, "pack.pdf", top=ISSUE_COUNT))
            reports.append(
                measure_export(baseline_python, options.revision, directory, "report.html", max_pictures=ISSUE_COUNT)
            )
    pack, report = compute_median(packs), compute_median(reports)
    print("| Median | PDF pack | Baseline's HTML report | Share of its time |\n| --- | ---: | ---: | ---: |")
    for label, pack_s, report_s in (("Wall", pack.wall_s, report.wall_s), ("CPU", pack.cpu_s, report.cpu_s)):
        print(f"| {label} | {pack_s:.1f} s | {report_s:.1f} s | {pack_s / report_s:.2f} |")


if __name__ == "__main__":
    main()
