"""The execution of one tool call, for any transport."""

import logging
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from cachetools import FIFOCache

from nwd_gateway.core import replies
from nwd_gateway.core.jobs import Job, get_current_job, run_job
from nwd_gateway.core.pagination import Page
from nwd_gateway.core.registry import TOOL_PREFIX, Tool
from nwd_gateway.core.replies import Outcome
from nwd_gateway.core.toolsets import get_disabling_setting
from nwd_gateway.server.truncation import truncate_lists
from nwd_gateway.session.application import FinishedCall
from nwd_gateway.session.session import Session
from nwd_host.common.errors import NwdError, find_nearest_names
from nwd_host.contract.primitive import Access

log = logging.getLogger(__name__)

_MAX_READ_ATTEMPTS = 3
_MAX_CURSOR_COUNT = 200
_INTERRUPTION_CODES = {
    "TARGET_LOST",
    "HOST_BUSY",
    "HOST_ERROR",
    "DOCUMENT_CHANGED",
    "READ_ONLY",
    "CANCELLED",
    "INTERNAL_ERROR",
}
_workers = ThreadPoolExecutor(max_workers=128, thread_name_prefix="nwd-job")
# Queued writes block their threads, and must leave some for nwd_get_job and nwd_cancel_job.
_write_workers = ThreadPoolExecutor(max_workers=128, thread_name_prefix="nwd-write")
_submission_lock = threading.Lock()


class _CursorArguments:
    """The arguments of the calls that returned a session's latest cursors."""

    def __init__(self) -> None:
        self._arguments: FIFOCache[str, dict[str, Any]] = FIFOCache(_MAX_CURSOR_COUNT)
        self._lock = threading.Lock()

    def add(self, cursor: str, arguments: dict[str, Any]) -> None:
        """Store the `arguments` of the call that returned `cursor`."""
        with self._lock:
            self._arguments[cursor] = arguments

    def get(self, cursor: str) -> dict[str, Any]:
        """Return the arguments stored for `cursor`, or none."""
        with self._lock:
            return self._arguments.get(cursor, {})


def start_call(session: Session, name: str, arguments: dict[str, Any]) -> Job:
    """Start the tool `name` with a client's `arguments` in `session`, and return its job."""
    job = Job(name, session.settings.time_limit_s)
    queued = (tool := session.tools.get(name)) is not None and tool.queued
    # The pool must start writes in the order of the queue, or its threads could all wait for one without a thread.
    with _submission_lock:
        if queued:
            session.write_queue.add(job)
        (_write_workers if queued else _workers).submit(run_job, job, lambda: _run_and_notify(session, job, arguments))
    return job


def get_initial_outcome(session: Session, job: Job) -> Outcome:
    """Return the reply to the call that started `job`, and register it in `session` if it is still running."""
    if not job.outcome.done():
        session.jobs.register(job)
    return job.get_outcome()


def call_tool(session: Session, name: str, arguments: dict[str, Any]) -> Outcome:
    """Call the tool `name` with `arguments` in `session`, and wait for its outcome with no timeout."""
    return start_call(session, name, arguments).outcome.result()


def _run_and_notify(session: Session, job: Job, arguments: dict[str, Any]) -> Outcome:
    outcome = _run_catching_errors(session, job, arguments)
    session.write_queue.remove(job)
    finished = FinishedCall(session, job, arguments, outcome, time.monotonic() - job.started)
    if outcome.failed:
        log.info("%s: %s", job.tool[:80], outcome.body.get("error", {}).get("code"))
    for observer in session.application.call_observers:
        try:
            observer(finished)
        except Exception as error:
            _log_exception("An observer", error)
    return outcome


def _run_catching_errors(session: Session, job: Job, arguments: dict[str, Any]) -> Outcome:
    """Run `job` and convert every exception to a failure, because one that escaped would never finish it."""
    try:
        try:
            return _run_tool(session, find_tool(session, job.tool), arguments)
        except NwdError as error:
            session.handle_failure(error, job.target)
            return _build_failure(job, error)
    except OSError as error:
        _log_exception(job.tool, error)
        message = f"The system refused a file operation: {error}"
        return _build_failure(job, NwdError("HOST_ERROR", message, "Check free space, locks and permissions."))
    except BaseException as error:  # a panic in a Rust library is not an Exception
        _log_exception(job.tool, error)
        message = f"nwd-mcp failed unexpectedly ({type(error).__name__})."
        return _build_failure(job, NwdError("INTERNAL_ERROR", message, "logs/gateway.log has the traceback."))


def _build_failure(job: Job, error: NwdError) -> Outcome:
    """Return `error` as a failure, marked if `job` has written, so that the agent does not repeat applied steps."""
    error.details = truncate_lists(error.details, paged=False)
    if job.wrote and error.code in _INTERRUPTION_CODES:
        message = f"An earlier step of this call was applied, and then it stopped. {error.message}"
        error = NwdError(error.code, message, error.hint, partly_applied=True)
    return replies.build_failure_outcome(error)


def _log_exception(source: str, error: BaseException) -> None:
    # Without the exception's text, which may quote a script or model data.
    log.error("%s raised %s\n%s", source, type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))


def find_tool(session: Session, name: str) -> Tool:
    """Return the tool `name` of `session`, or raise an error that says why the session lacks it."""
    if tool := session.tools.get(name):
        return tool
    if (tool := session.application.tools.get(name)) is None:
        hint = f"The nearest is {find_nearest_names(name, session.tools)[0]}; every name starts with {TOOL_PREFIX}."
        raise NwdError("NOT_FOUND", f"There is no tool {name[:80]!r}.", hint)
    if tool.access > session.access:
        raise NwdError(
            "READ_ONLY",
            f"{name} needs {tool.access.name.lower()} access; this server has {session.access.name.lower()}.",
            "The user can start it without --read-only (over HTTP: with --allow-write).",
        )
    if setting := get_disabling_setting(tool, session.settings):
        raise NwdError("UNSUPPORTED", f"{name} is turned off: {setting} is false.", "Only the user can turn it on.")
    raise NwdError("UNSUPPORTED", f"{name} is not among this server's toolsets.", f"Add {tool.toolset} to --toolsets.")


def _run_tool(session: Session, tool: Tool, raw_arguments: dict[str, Any]) -> Outcome:
    job, cursors = get_current_job(), session.caches.get(_CursorArguments)
    if raw_arguments.keys() <= {"cursor", "max_items"}:
        # Agents often send a cursor alone.
        raw_arguments = cursors.get(str(raw_arguments.get("cursor"))) | raw_arguments
    arguments = tool.signature.parse_arguments(raw_arguments)
    if tool.signature.paged:
        max_items, cursor = arguments.pop("max_items"), arguments.pop("cursor")
        arguments["page"] = Page(max_items, cursor, (tool.name, dict(arguments)), lambda: job.revisions)

    if tool.queued:
        session.write_queue.wait_until_first(job)
        find_tool(session, tool.name)  # the session may have become read-only during the wait
    reply = _call_with_retries(session, tool, arguments)
    if isinstance(reply, Outcome):
        return reply
    outcome = replies.build_success_outcome(truncate_lists(reply, paged=tool.signature.paged), wrote=job.wrote)
    if next_cursor := outcome.body.get("next_cursor"):
        cursors.add(next_cursor, raw_arguments)
    return outcome


def _call_with_retries(session: Session, tool: Tool, arguments: dict[str, Any]) -> Any:
    """Run `tool`. A read that a document change interrupted is retried; a write never is."""
    job, queue, attempt_count = get_current_job(), session.write_queue, 0
    while True:
        finished_count = queue.finished_count
        try:
            return tool.function(session, **arguments)
        except NwdError as error:
            if error.code != "DOCUMENT_CHANGED" or tool.access != Access.READ or job.wrote:
                raise
            # Only a change by someone else counts as a failed attempt.
            if not queue.wait_for_writes(job) and queue.finished_count == finished_count:
                attempt_count += 1
            if attempt_count == _MAX_READ_ATTEMPTS:
                raise
