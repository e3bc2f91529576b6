"""The queue of work for the host's thread, and the cancellation of that work."""

import ctypes
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from nwd_host.common.errors import NwdError

QUEUE_LIMIT = 256

PostFunction = Callable[[Callable[[], None]], None]
"""Schedules a function on the host's thread. Called on any thread."""


class Interrupted(BaseException):
    """Raised inside an `allow_interruption` block when the gateway cancels its request."""


@dataclass(eq=False)
class WorkItem:
    owner: object
    request_id: int
    name: str
    run: Callable[[], bool]
    """Returns True if it needs another time slice, which it gets after the work that is pending."""
    started_at: float = 0.0
    cancelled: bool = False
    interruptible_thread_id: int | None = None
    background_task: Future[Any] | None = None

    @property
    def is_waiting(self) -> bool:
        return self.background_task is not None and not self.background_task.done()


_lock = threading.Lock()
_thread_state = threading.local()


def is_cancelled() -> bool:
    """Return whether the gateway has cancelled the work on this thread. Long-running handlers poll it."""
    work: WorkItem | None = getattr(_thread_state, "work", None)
    return work is not None and work.cancelled


def raise_if_cancelled() -> None:
    """Raise CANCELLED if the gateway has cancelled the work on this thread."""
    if is_cancelled():
        raise NwdError("CANCELLED", "The work was cancelled.")


def is_waiting() -> bool:
    """Return whether the work on this thread is waiting for `run_in_background`."""
    work: WorkItem | None = getattr(_thread_state, "work", None)
    return work is not None and work.is_waiting


def run_in_background[T](executor: Executor, function: Callable[[], T]) -> Generator[None, None, T]:
    """Return the result of `function`, which runs on `executor` while the host's thread serves other requests.

    `function` must not read the document. It may poll for cancellation.
    """
    work: WorkItem = _thread_state.work

    def run_task() -> T:
        _thread_state.work = work
        try:
            raise_if_cancelled()
            return function()
        finally:
            _thread_state.work = None

    task = executor.submit(run_task)
    work.background_task = task
    while not task.done():
        yield
    return task.result()


@contextmanager
def allow_interruption() -> Iterator[None]:
    """Let a cancellation raise `Interrupted` anywhere in the block, for code that does not poll."""
    work: WorkItem = _thread_state.work
    try:
        with _lock:
            raise_if_cancelled()
            work.interruptible_thread_id = threading.get_ident()
        yield
    finally:
        disallow_interruption()


def disallow_interruption() -> None:
    """Stop asynchronous interruptions. Call it on catching `Interrupted` too, which may have skipped the cleanup."""
    with _lock:
        _thread_state.work.interruptible_thread_id = None
        # An exception that is still pending would otherwise be raised in the next work item.
        _raise_in_thread(threading.get_ident(), None)


def _raise_in_thread(thread_id: int, exception: type[BaseException] | None) -> None:
    exception_object = ctypes.py_object(exception) if exception else None
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread_id), exception_object)


class WorkQueue:
    """Runs one work item at a time, and lets the host process its own messages between items."""

    def __init__(self, post: PostFunction) -> None:
        self._post = post
        self._pending: deque[WorkItem] = deque()
        self._closed = False
        self._ping_received = threading.Event()
        self.running: WorkItem | None = None

    def __len__(self) -> int:
        return len(self._pending)

    def submit(self, work: WorkItem) -> None:
        """Queue `work`, or raise HOST_BUSY if the queue is full or closed."""
        with _lock:
            if self._closed or len(self._pending) >= QUEUE_LIMIT:
                raise NwdError("HOST_BUSY", "The host's request queue is full or closed.", "Try again shortly.")
            self._pending.append(work)
        self._post(self._run_next)

    def withdraw(self, owner: object, request_id: int | None = None, *, interrupt: bool = False) -> bool:
        """Drop the unstarted request `request_id` of `owner`, or all of them for None. Return whether any was dropped.

        With `interrupt`, a request that has already started is cancelled.
        """

        def is_selected(work: WorkItem) -> bool:
            return work.owner is owner and request_id in (None, work.request_id)

        with _lock:
            dropped = [work for work in self._pending if is_selected(work) and not work.started_at]
            for work in dropped:
                self._pending.remove(work)
            for suspended in filter(is_selected, self._pending):
                suspended.cancelled |= interrupt
            if interrupt and self.running and is_selected(self.running):
                self.running.cancelled = True
                if self.running.interruptible_thread_id is not None:
                    _raise_in_thread(self.running.interruptible_thread_id, Interrupted)
            return bool(dropped)

    def is_thread_responsive(self, timeout_s: float) -> bool:
        """Return whether the host's thread responds within `timeout_s`. It does not while, say, it loads a file."""
        self._ping_received.clear()
        self._post(self._ping_received.set)
        return self._ping_received.wait(timeout_s)

    def close(self) -> None:
        """Drop the pending work and refuse any more."""
        with _lock:
            self._closed = True
            self._pending.clear()

    def _run_next(self) -> None:
        with _lock:
            # A dialog or a progress bar pumps messages inside a running work item, which re-enters this method.
            if self.running or not (work := next((item for item in self._pending if not item.is_waiting), None)):
                return
            self._pending.remove(work)
            self.running = _thread_state.work = work
            work.started_at = work.started_at or time.monotonic()
        is_unfinished = False
        try:
            is_unfinished = work.run()
        finally:
            with _lock:
                if is_unfinished and not self._closed:
                    self._pending.append(work)
                self.running = _thread_state.work = None
            if is_unfinished and work.background_task:
                work.background_task.add_done_callback(lambda _: self._post(self._run_next))
            if self._pending:
                self._post(self._run_next)
