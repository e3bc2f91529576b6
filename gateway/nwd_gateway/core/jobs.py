"""Jobs: every call runs on its own thread, and continues in the background once it exceeds the time limit."""

import math
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from pathlib import Path
from typing import Any

from nwd_gateway.core.replies import Outcome, build_success_outcome
from nwd_gateway.core.results import Result, build_reply
from nwd_host.common.errors import NwdError

_MAX_FINISHED_JOBS = 100
_CANCELLATION_POLL_INTERVAL_S = 0.1


class Progress(Result):
    """The current step of a job. It is empty until the job reports one."""

    step: str | None = None
    done: int | None = None
    total: int | None = None
    its_progress: Progress | None = None
    """The progress of the write that this job is queued behind."""


NO_PROGRESS = Progress()


class _RunningJob(Result):
    state: str
    job_id: str
    tool: str
    elapsed_s: float
    progress: Progress
    hint: str


class Job:
    """The state of one tool call."""

    def __init__(self, tool: str, time_limit_s: float) -> None:
        self.id = f"job-{secrets.token_hex(4)}"
        self.tool = tool
        self.started = time.monotonic()
        self.deadline = self.started + time_limit_s
        self.outcome: Future[Outcome] = Future()
        self.reply_ready: Future[None] = Future()
        """Done when the job has finished or is blocked on the user, so that the client need not wait longer."""
        self.progress = NO_PROGRESS
        self.detached = False
        """The client was told that the job is still running, and may never request its outcome."""
        self.reached_host = False
        self.wrote = False
        """The document or a user's file has changed."""
        self.exclusive_paths: set[Path] = set()
        """Output files that the call may create but not replace, even if they appear while it runs."""
        self.undo_label: str | None = None
        """The label of the job's first undo step. Later steps continue it, and are undone with it."""
        self.target: Any = None
        """The target that the job first used. The job keeps it even if the session switches."""
        self.revisions: object = None
        """The revisions of the document that the job read last, which page cursors encode."""
        self._cancel_requested = False
        self._cancellable = True

    @property
    def cancelled(self) -> bool:
        """Whether the job must stop at its next cancellation point."""
        return self._cancel_requested and self._cancellable

    def cancel(self) -> None:
        """Request that the job stop. This does not wait for it."""
        self._cancel_requested = True

    @contextmanager
    def suppress_cancellation(self) -> Iterator[None]:
        """Run a clean-up that must complete. Cancellation requests made before or during it are discarded."""
        was_cancellable, self._cancellable = self._cancellable, False
        try:
            yield
        finally:
            self._cancel_requested = False
            self._cancellable = was_cancellable

    @contextmanager
    def roll_back(self) -> Iterator[None]:
        """Run a non-cancellable clean-up that reverts the job's writes. If it succeeds, the job has changed nothing."""
        with self.suppress_cancellation():
            yield
        self.wrote = False

    @contextmanager
    def isolate_effects(self) -> Iterator[None]:
        """Work on a temporary document, whose writes and revisions must not count as those of the user's."""
        wrote, revisions = self.wrote, self.revisions
        try:
            yield
        finally:
            self.wrote, self.revisions = wrote, revisions

    def finish(self, outcome: Outcome) -> None:
        """Publish the final `outcome`."""
        self.outcome.set_result(outcome)
        self.mark_reply_ready()

    def mark_reply_ready(self) -> None:
        """Let the server reply to the client now, without waiting for the time limit."""
        with suppress(InvalidStateError):
            self.reply_ready.set_result(None)

    def get_outcome(self) -> Outcome:
        """Return the final outcome, or one with `state=running` if there is none yet."""
        if self.outcome.done():
            return self.outcome.result()
        running = _RunningJob(
            state="running",
            job_id=self.id,
            tool=self.tool,
            elapsed_s=round(time.monotonic() - self.started, 1),
            progress=self.progress,
            hint="Wait with nwd_get_job; do not repeat the call.",
        )
        return build_success_outcome(build_reply(running))

    def wait(self, timeout_s: float) -> Outcome:
        """Wait up to `timeout_s` seconds for the job to finish, and return `get_outcome()`."""
        with suppress(TimeoutError):
            self.outcome.result(max(timeout_s, 0))
        return self.get_outcome()


class JobRegistry:
    """The jobs whose ids a client has received."""

    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}

    def register(self, job: Job) -> None:
        """Add `job` and mark it as detached. Only finished jobs are ever evicted."""
        job.detached = True
        self._jobs[job.id] = job
        finished_jobs = [other for other in list(self._jobs.values()) if other.outcome.done()]
        for evicted in finished_jobs[:-_MAX_FINISHED_JOBS]:
            self._jobs.pop(evicted.id, None)

    def get(self, job_id: str) -> Job:
        """Return the job with `job_id`, or raise NOT_FOUND."""
        if job := self._jobs.get(job_id.strip()):
            return job
        running_ids = ", ".join(job.id for job in self.list_running()) or "none"
        raise NwdError("NOT_FOUND", f"No job has job_id={job_id[:40]!r}.", f"Running jobs: {running_ids}.")

    def list_running(self) -> list[Job]:
        """Return the registered jobs that have not finished."""
        return [job for job in list(self._jobs.values()) if not job.outcome.done()]


_current_job: ContextVar[Job | None] = ContextVar("job", default=None)


def get_current_job() -> Job:
    """Return the job of this context. Outside a call, return a new job with no time limit."""
    return _current_job.get() or Job("", math.inf)


def run_job(job: Job, callback: Callable[[], Outcome]) -> None:
    """Run `callback` with `job` as the current job, and finish `job` with its outcome."""
    token = _current_job.set(job)
    try:
        job.finish(callback())
    finally:
        _current_job.reset(token)


def raise_if_cancelled() -> None:
    """Raise CANCELLED if the current job was cancelled. Long loops call this or `report_progress`."""
    if get_current_job().cancelled:
        raise NwdError("CANCELLED", "The job was cancelled.")


def report_progress(step: str, done: int | None = None, total: int | None = None) -> None:
    """Record that the current job has finished `done` of `total` units of `step`. Raise if it was cancelled."""
    get_current_job().progress = Progress(step=step, done=done, total=total)
    raise_if_cancelled()


def prefetch_slices[T](slices: Iterator[T]) -> Iterator[T]:
    """Yield `slices`, fetching the next one in the background so that host and gateway work concurrently."""
    context = copy_context()
    with ThreadPoolExecutor(1, "nwd-prefetch") as executor:
        pending = executor.submit(context.run, lambda: next(slices, None))
        while (current_slice := pending.result()) is not None:
            pending = executor.submit(context.run, lambda: next(slices, None))
            yield current_slice


class FairLock:
    """A lock for work done in slices: a waiting job acquires it before the holder can do so again."""

    def __init__(self) -> None:
        self._queue_lock = threading.Lock()
        self._work_lock = threading.Lock()

    @contextmanager
    def hold(self) -> Iterator[None]:
        """Hold the lock. Raise CANCELLED if the current job is cancelled while it waits."""
        _acquire_cancellably(self._queue_lock)
        try:
            _acquire_cancellably(self._work_lock)
        finally:
            self._queue_lock.release()
        try:
            yield
        finally:
            self._work_lock.release()


def _acquire_cancellably(lock: threading.Lock) -> None:
    while not lock.acquire(timeout=_CANCELLATION_POLL_INTERVAL_S):
        raise_if_cancelled()
