"""Worker processes that outlive one clash test, so that the tests of a matrix share their start-up and their solids."""

import ctypes
import importlib
import multiprocessing
import os
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress

from manifold3d import Manifold

from nwd_host.common.process_options import tune_process

_MAX_WORKERS = 7
_IDLE_TIMEOUT_S = 15.0

_parent_claimed_id = ctypes.c_int64()
"""In a worker process, the shared memory that `WorkerPool.claim_tasks` writes."""


class WorkerPool:
    """A process pool that starts on demand and stops `_IDLE_TIMEOUT_S` after its last use."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._executor: ProcessPoolExecutor | None = None
        self._idle_timer: threading.Timer | None = None
        self._user_count = 0
        self._claimed_id = ctypes.c_int64()

    @property
    def is_running(self) -> bool:
        return self._executor is not None

    @contextmanager
    def acquire_executor(self) -> Iterator[ProcessPoolExecutor | None]:
        """Yield the executor, or None if there is only one processor or no process can be started."""
        with self._lock:
            if self._idle_timer:
                self._idle_timer.cancel()
            self._start_workers()
            self._user_count += 1
        try:
            yield self._executor
        finally:
            with self._lock:
                self._user_count -= 1
                if self._executor and not self._user_count:
                    self._idle_timer = threading.Timer(_IDLE_TIMEOUT_S, self.stop_workers)
                    self._idle_timer.daemon = True
                    self._idle_timer.start()

    def claim_tasks(self, last_task_id: int) -> None:
        """Make the workers skip the tasks up to `last_task_id`, also in batches that they have received."""
        self._claimed_id.value = last_task_id

    def stop_workers(self) -> None:
        """Kill the worker processes, unless the executor is acquired."""
        with self._lock:
            if self._executor and not self._user_count:
                executor, self._executor = self._executor, None
                executor.kill_workers()

    def _start_workers(self) -> None:
        if self._executor:
            try:
                self._executor.submit(os.getpid)
            except OSError, BrokenProcessPool:
                self.stop_workers()
        worker_count = min((os.process_cpu_count() or 1) - 1, _MAX_WORKERS)
        if worker_count and not self._executor:
            _limit_manifold_threads()
            with suppress(OSError, BrokenProcessPool):
                context = multiprocessing.get_context("spawn")
                self._claimed_id = context.RawValue(ctypes.c_int64)
                self._executor = ProcessPoolExecutor(worker_count, context, _initialize_worker, (self._claimed_id,))
                # The executor spawns one process per submission while none is idle.
                for _ in range(worker_count):
                    self._executor.submit(os.getpid)


def is_task_claimed(task_id: int) -> bool:
    """Return, in a worker process, whether the parent process has claimed `task_id`."""
    return task_id <= _parent_claimed_id.value


def _limit_manifold_threads() -> None:
    """Keep manifold3d to one thread on Linux, unless this process has used it already.

    Its idle TBB threads spin on the processors that the other processes need. It has no setting for them, but TBB
    counts the processors in the affinity mask once, at the first operation.
    """
    if sys.platform == "linux":
        processors = os.sched_getaffinity(0)
        os.sched_setaffinity(0, [max(processors)])
        try:
            Manifold.cube().volume()
        finally:
            os.sched_setaffinity(0, processors)


def _initialize_worker(claimed_id: ctypes.c_int64) -> None:
    global _parent_claimed_id
    _parent_claimed_id = claimed_id

    def wait_and_exit() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    tune_process()
    _limit_manifold_threads()
    threading.Thread(target=wait_and_exit, daemon=True).start()
    # Imported before the first batch arrives, while the parent still prepares its bodies.
    importlib.import_module("nwd_host.geometry.clashes")
