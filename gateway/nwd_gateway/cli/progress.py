"""Waiting for a tool call in a shell."""

import math
import sys
import time
from typing import Any

from nwd_gateway.core.jobs import Job
from nwd_gateway.core.registry import TOOL_PREFIX
from nwd_gateway.core.replies import Outcome, build_failure_outcome
from nwd_gateway.server.dispatch import start_call
from nwd_gateway.session.session import Session
from nwd_host.common.errors import NwdError

_PROGRESS_DELAY_S = 1
_CANCEL_TIMEOUT_S = 2


def call_with_progress(session: Session, tool: str, arguments: dict[str, Any], deadline: float = math.inf) -> Outcome:
    """Call `tool` with `arguments` in `session`, showing its progress on a terminal, and return its outcome.

    The call is cancelled on an interrupt, or at the monotonic time `deadline`. It then counts as failed.
    """
    job = start_call(session, TOOL_PREFIX + tool.removeprefix(TOOL_PREFIX), arguments)
    try:
        job.wait(_PROGRESS_DELAY_S)
        if not job.outcome.done():
            _show_progress(job, deadline)
        if job.outcome.done():
            return job.outcome.result()
        cause = "exceeded the time limit"
    except KeyboardInterrupt:
        cause = "was interrupted"
    job.cancel()
    job.wait(_CANCEL_TIMEOUT_S)
    has_succeeded = job.outcome.done() and not job.outcome.result().failed
    state = "It completed nevertheless." if has_succeeded else "Its work may be partly applied."
    return build_failure_outcome(NwdError("CANCELLED", f"{job.tool} {cause}. {state}"))


def _show_progress(job: Job, deadline: float) -> None:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(file=sys.stderr)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(job.tool, total=None)
        while not job.outcome.done() and time.monotonic() < deadline:
            progress = job.progress
            bar.update(task, description=progress.step, completed=progress.done, total=progress.total)
            job.wait(0.1)
