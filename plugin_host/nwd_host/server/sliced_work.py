"""Cooperative time slicing, for work that would block the host's thread too long."""

import time
from collections.abc import Callable, Generator
from typing import Any

from nwd_host.server.work_queue import is_waiting

type Sliced[T] = Generator[None, None, T]
"""A handler that yields wherever it can be suspended. It must have changed nothing by then."""

_TIME_SLICE_S = 0.01


def as_sliced(outcome: Any) -> Sliced[Any]:
    """Adapt `outcome`, a handler's return value, for `yield from`, whether or not the handler is sliced."""
    if isinstance(outcome, Generator):
        return (yield from outcome)
    return outcome


def run_in_time_slices[T](steps: Sliced[T], suspend: Callable[[], Sliced[None]]) -> Sliced[T]:
    """Run `steps` to completion and return their result, calling `suspend` whenever a time slice has elapsed."""
    deadline = time.monotonic() + _TIME_SLICE_S
    while True:
        try:
            next(steps)
        except StopIteration as stop:
            result: T = stop.value
            return result
        if time.monotonic() > deadline or is_waiting():
            yield from suspend()
            deadline = time.monotonic() + _TIME_SLICE_S
