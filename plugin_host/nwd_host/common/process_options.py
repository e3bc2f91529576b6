"""Interpreter options for the processes that nwd-mcp starts. They are never applied to Navisworks."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager


def tune_process() -> None:
    """Configure the garbage collector, OpenBLAS and pydantic. Call it before importing numpy."""
    # With its default thresholds, the cycle collector slows every large read and frees nothing. These scan objects
    # while they are in the CPU cache, and rarely afterwards, so no large object may be part of a reference cycle.
    gc.set_threshold(50_000, 0, 1000)
    # Our matrices are small, and each idle thread would spin while the process starts.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # pydantic would read the entry points of every installed distribution to find plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")


@contextmanager
def freeze_allocations() -> Iterator[None]:
    """Suspend the cycle collector for a block of imports, then exclude all existing objects from its later scans."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
