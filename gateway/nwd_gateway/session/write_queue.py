"""One client's writes, run one at a time per target and in order of arrival.

Each write expects the document's revisions, so two that overlapped would refuse each other with DOCUMENT_CHANGED.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from nwd_gateway.core.jobs import NO_PROGRESS, Job, Progress, raise_if_cancelled

_POLL_INTERVAL_S = 0.1


@dataclass(eq=False)
class _Entry:
    job: Job
    target: object
    """The target that the write is meant for; None if none was bound when it arrived."""

    def blocks(self, target: object) -> bool:
        """Return whether a later call on `target` must wait for this write."""
        return target is None or self.target in (None, target) or self.job.target is target


class WriteQueue:
    """The writes of one session. `get_bound_target` returns the target that a new write is meant for."""

    def __init__(self, get_bound_target: Callable[[], object]) -> None:
        self._get_bound_target = get_bound_target
        self._entries: dict[Job, _Entry] = {}
        self._changed = threading.Condition()
        self.finished_count = 0

    def add(self, job: Job) -> None:
        """Append `job`, which is meant for the target that is bound now."""
        with self._changed:
            self._entries[job] = _Entry(job, self._get_bound_target())

    def remove(self, job: Job) -> None:
        """Remove `job`, if it is queued. If it opened a file in another target, the writes behind it follow."""
        with self._changed:
            if (finished := self._entries.pop(job, None)) is None:
                return
            if job.target is not None:
                for entry in self._entries.values():
                    if entry.target is finished.target and entry.job.target is None:
                        entry.target = job.target
            self.finished_count += 1
            self._changed.notify_all()

    def wait_until_first(self, job: Job) -> None:
        """Block until no earlier write is queued for the target of `job`. Raise CANCELLED if `job` is cancelled."""
        with self._changed:
            entry = self._entries[job]
            earlier = list(self._entries)
            self._wait_for_blockers(earlier[: earlier.index(job)], entry)
            # A switch or a lost connection during the wait must not send the write to another document.
            if entry.target is not self._get_bound_target():
                job.target = entry.target

    def wait_for_writes(self, job: Job) -> bool:
        """Block the read `job` until the writes now queued for its target end. Return whether there were any."""
        with self._changed:
            return self._wait_for_blockers(list(self._entries), _Entry(job, job.target))

    def cancel_all(self) -> None:
        """Cancel every queued and running write."""
        with self._changed:
            for job in self._entries:
                job.cancel()

    def _wait_for_blockers(self, writes: list[Job], waiter: _Entry) -> bool:
        waited = False
        while blocker := next(
            (write for write in writes if write in self._entries and self._entries[write].blocks(waiter.target)), None
        ):
            waited = True
            raise_if_cancelled()
            waiter.job.progress = Progress(step=f"Queued behind {blocker.tool}", its_progress=blocker.progress)
            if blocker.reply_ready.done():  # it is blocked by a dialog
                waiter.job.mark_reply_ready()
            self._changed.wait(_POLL_INTERVAL_S)
        waiter.job.progress = NO_PROGRESS
        raise_if_cancelled()
        return waited
