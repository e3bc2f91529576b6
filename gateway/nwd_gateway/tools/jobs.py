"""The `jobs` toolset."""

import time
from typing import Annotated

from pydantic import Field

from nwd_gateway.core.jobs import get_current_job
from nwd_gateway.core.registry import tool
from nwd_gateway.core.replies import Outcome, Reply
from nwd_gateway.session.session import Session
from nwd_host.common.errors import NwdError

_CANCEL_TIMEOUT_S = 3.0


def _get_remaining_seconds() -> float:
    """Return the time until just before this call's deadline, so that waiting never becomes a job itself."""
    job = get_current_job()
    return (job.deadline - time.monotonic()) - min(0.5, (job.deadline - job.started) / 2)


@tool(core=True)
def get_job(
    session: Session, job_id: str, wait_s: Annotated[float, Field(ge=0), "How long to wait for it"] = 20
) -> Outcome:
    """Wait for a call that answered state=running. Gives its progress again, or its final reply."""
    job = session.jobs.get(job_id)
    outcome = job.wait(min(wait_s, _get_remaining_seconds()))
    if outcome.failed:
        session.handle_failure(NwdError(**outcome.body["error"]), job.target)
    return outcome


@tool(core=True, mixed=True)
def cancel_job(session: Session, job_id: str) -> Reply:
    """Stop a running job. Work already inside Navisworks, such as a clash run, goes on to its end."""
    job = session.jobs.get(job_id)
    job.cancel()
    outcome = job.wait(min(_CANCEL_TIMEOUT_S, _get_remaining_seconds()))
    if not job.outcome.done():
        return {"job_id": job.id, "state": "cancelling", "hint": "nwd_get_job tells how it ended."}
    if outcome.body.get("error", {}).get("code") == "CANCELLED":
        return {"job_id": job.id, "state": "cancelled"}
    return {"job_id": job.id, "state": "finished", "hint": "It had ended; nwd_get_job gives its reply."}
