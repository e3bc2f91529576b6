"""The current activity of a host. Nothing here waits for the host's UI thread."""

from collections.abc import Mapping, Sequence

from nwd_gateway.core.jobs import Progress
from nwd_gateway.core.replies import ErrorDescription, describe_error, redact_paths_and_tokens
from nwd_gateway.core.results import Result
from nwd_gateway.features.host_control.options import get_option_values
from nwd_gateway.session.session import Session
from nwd_gateway.session.target import TargetDescription
from nwd_host.common.errors import NwdError
from nwd_host.contract.activity import ReadHostState
from nwd_host.contract.status import Dialog


class JobSummary(Result):
    """A job of this session that has not finished."""

    job_id: str
    tool: str
    progress: Progress


class NoHostState(Result):
    """The state of a session that has no target."""

    target: None
    why: ErrorDescription
    jobs: Sequence[JobSummary]
    options: Mapping[str, object]


class UnresponsiveHostState(Result):
    """The state of a host that does not respond to status requests."""

    target: TargetDescription
    busy: bool
    busy_with: str
    jobs: Sequence[JobSummary]
    options: Mapping[str, object]


class ResponsiveHostState(Result):
    """The state that a host reports."""

    target: TargetDescription
    document: str | None
    busy: bool
    busy_with: str | None
    busy_s: float
    queued: int
    dialog: Dialog | None
    clients: int
    jobs: Sequence[JobSummary]
    log: Sequence[str]
    command_output: Sequence[str]
    options: Mapping[str, object]


def read_host_state(session: Session) -> NoHostState | UnresponsiveHostState | ResponsiveHostState:
    """Return the state of the target of `session`, with the session's jobs and options."""
    jobs = [JobSummary(job_id=job.id, tool=job.tool, progress=job.progress) for job in session.jobs.list_running()]
    try:
        target = session.get_target()
    except NwdError as error:
        if error.code != "NO_TARGET":
            raise
        return NoHostState(target=None, why=describe_error(error), jobs=jobs, options=get_option_values(session))
    status = target.connection.read_status()
    if status is None:
        return UnresponsiveHostState(
            target=target.describe(),
            busy=True,
            busy_with="a native call, during which the plug-in cannot answer",
            jobs=jobs,
            options=get_option_values(session),
        )
    state = target.call(ReadHostState())
    busy_with = status.running or ("a dialog" if status.dialog else None if state.thread_free else "work of its own")
    return ResponsiveHostState(
        target=target.describe(),
        document=status.document,
        busy=busy_with is not None,
        busy_with=busy_with,
        busy_s=status.running_s,
        queued=status.queued,
        dialog=status.dialog,
        clients=status.clients,
        jobs=jobs,
        log=[redact_paths_and_tokens(line) for line in state.log],
        command_output=[redact_paths_and_tokens(line) for line in state.command_output],
        options=get_option_values(session, status, state),
    )
