"""Checking whether a recorded process is still running."""

import psutil

_START_TIME_TOLERANCE_S = 2.0


def is_process_running(pid: int, started: float) -> bool:
    """Return whether process `pid` exists and has the start time `started`, in seconds since the Unix epoch."""
    try:
        process = psutil.Process(pid)
        is_same_process = abs(process.create_time() - started) < _START_TIME_TOLERANCE_S
        return is_same_process and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
