"""The table of times, reply sizes and memory."""

import threading
from contextlib import suppress

import psutil

from benchmarks.case_context import TimingRow


class MemoryMonitor:
    """The peak total resident memory of this process's descendants, sampled four times a second."""

    def __init__(self) -> None:
        self._peak_mb = 0.0
        threading.Thread(target=self._sample_forever, daemon=True).start()

    def take_peak_mb(self) -> float:
        """Return the peak in MiB since the previous call, and reset it."""
        peak, self._peak_mb = max(self._peak_mb, self._read_current_mb()), 0.0
        return peak

    def _read_current_mb(self) -> float:
        resident_bytes = 0
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                resident_bytes += 0 if child.name() == "Xvfb" else child.memory_info().rss
        return resident_bytes / 2**20

    def _sample_forever(self) -> None:
        while not threading.Event().wait(0.25):
            self._peak_mb = max(self._peak_mb, self._read_current_mb())


def print_heading(title: str) -> None:
    print(f"\n{title}\n\n| Tool | Cold ms | Warm ms | Reply bytes | Peak MB |\n| --- | ---: | ---: | ---: | ---: |")


def print_row(row: TimingRow) -> None:
    warm = "" if row.warm_s is None else f"{row.warm_s * 1000:,.1f}"
    print(f"| {row.label} | {row.cold_s * 1000:,.1f} | {warm} | {row.reply_bytes:,} | {row.peak_mb:,.0f} |", flush=True)
