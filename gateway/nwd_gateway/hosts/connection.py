"""An authenticated connection to a host, which carries concurrent requests."""

import itertools
import math
import socket
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from pydantic import ValidationError

from nwd_gateway.core.jobs import Job, Progress, get_current_job, raise_if_cancelled
from nwd_host.common.caches import Caches
from nwd_host.common.errors import NwdError
from nwd_host.contract import wire
from nwd_host.contract.activity import RECORD_SWITCH
from nwd_host.contract.capabilities import HOST_CAPABILITIES, Capability
from nwd_host.contract.discovery import TargetFile
from nwd_host.contract.primitive import Access, Primitive, get_result_codec
from nwd_host.contract.status import HostStatus, ReadStatus, Withdraw

_POLL_INTERVAL_S = 0.25
_IMMEDIATE_TIMEOUT_S = 1.0
_WITHDRAW_MARGIN_S = 0.6


class _PendingRequest(NamedTuple):
    id: int
    response: Future[wire.Response]


class Connection:
    """A connection with `access` to the host `target`. A background thread receives the responses."""

    def __init__(self, target: TargetFile, access: Access) -> None:
        self.alive = True
        self.recording = False
        """The host's Record switch."""
        self._target_id = target.id
        self._request_ids = itertools.count(1)
        self._pending: dict[int, Future[wire.Response]] = {}
        self._lock = threading.Lock()
        self._write_lock = threading.Lock()
        self._socket, welcome = _open_socket(target, access)
        self.host = welcome.host
        self.primitive_names = frozenset(welcome.capabilities)
        self.caches = Caches()
        threading.Thread(target=self._receive_responses, name="nwd-connection", daemon=True).start()

    def supports(self, capability: Capability) -> bool:
        """Return whether the host has `capability`."""
        return capability in HOST_CAPABILITIES[self.host.kind]

    def call[R](self, request: Primitive[R], expected_revisions: wire.ExpectedRevisions | None = None) -> R:
        """Send `request` and return its result. The host refuses it unless `expected_revisions` are current.

        A request is sent again only if a dialog prevented it from starting.
        """
        job = get_current_job()
        while True:
            try:
                return self._call_once(job, request, expected_revisions)
            except NwdError as error:
                # Failing between two steps of a write would leave it partly applied.
                if not (job.wrote and error.code == "HOST_BUSY" and "dialog" in error.details):
                    raise
                _report_dialog(job, str(error.details["dialog"]))
            time.sleep(_POLL_INTERVAL_S)

    def _call_once[R](self, job: Job, request: Primitive[R], expected_revisions: wire.ExpectedRevisions | None) -> R:
        raise_if_cancelled()
        pending = self._send(request, expected_revisions)
        response = self._wait_for_response(job, pending, request)
        job.reached_host = job.reached_host or not request.immediate
        if response.error:
            raise response.error.to_error()
        job.wrote = job.wrote or request.access > Access.READ
        result: R = get_result_codec(type(request)).validate_python(response.result)
        return result

    def notify(self, request: Primitive[Any]) -> None:
        """Send `request` without waiting for a response, and ignore failures."""
        with suppress(NwdError):
            self._send(request, None, wire.NO_REPLY)

    def read_status(self) -> HostStatus | None:
        """Return the host's status, or None if its listener does not respond, as when native code holds the GIL."""
        response = self._call_immediate(ReadStatus())
        return None if response is None else HostStatus.model_validate(response)

    def close(self) -> None:
        """Close the socket. Pending calls raise TARGET_LOST."""
        self.alive = False
        self._socket.close()

    def _send(
        self, request: Primitive[Any], expected_revisions: wire.ExpectedRevisions | None, request_id: int | None = None
    ) -> _PendingRequest:
        name = type(request).__name__
        if name not in self.primitive_names:
            raise NwdError("UNSUPPORTED", f"{self.host.product} cannot do this ({name}).")
        request_id = next(self._request_ids) if request_id is None else request_id
        line = b'{"id":%d,"op":"%b","plan":%b,"args":%b}' % (
            request_id,
            name.encode(),
            expected_revisions.model_dump_json().encode() if expected_revisions else b"null",
            request.model_dump_json().encode(),
        )
        if len(line) > wire.LINE_LIMIT:
            message = f"The request is too large for the host: {len(line):,} bytes; the limit is {wire.LINE_LIMIT:,}."
            raise NwdError("INVALID_ARGUMENT", message, "Split the call into smaller ones.")
        pending: Future[wire.Response] = Future()
        # A large request to a host that has stopped reading holds the lock, but must not block status or cancellation.
        while not self._write_lock.acquire(timeout=_POLL_INTERVAL_S):
            if request.immediate:
                raise self._build_busy_error("is not reading requests", "Call again.")
            raise_if_cancelled()
        try:
            with self._lock:
                if not self.alive:
                    raise self._build_lost_error("The request was not sent.")
                if request_id != wire.NO_REPLY:
                    self._pending[request_id] = pending
            self._socket.write_line(line)
        except OSError:
            self.close()
        finally:
            self._write_lock.release()
        return _PendingRequest(request_id, pending)

    def _wait_for_response(self, job: Job, pending: _PendingRequest, request: Primitive[Any]) -> wire.Response:
        withdrawal_time = _get_withdrawal_time(job)
        while True:
            try:
                return pending.response.result(_POLL_INTERVAL_S)
            except TimeoutError:
                self._withdraw_if_stalled(job, pending.id, request, withdrawal_time)
            except ConnectionError:
                warning = "The change may or may not have been applied: check before you repeat it."
                raise self._build_lost_error(warning if request.access == Access.WRITE else "") from None

    def _withdraw_if_stalled(self, job: Job, request_id: int, request: Primitive[Any], withdrawal_time: float) -> None:
        """Withdraw a request that is unlikely to start. If it has started and a dialog blocks it, tell `job`."""
        status = self.read_status()
        dialog = status.dialog if status else None
        if not (dialog or time.monotonic() > withdrawal_time or job.cancelled):
            return
        if self._call_immediate(Withdraw(request=request_id, interrupt=job.cancelled)):
            self._pending.pop(request_id, None)
            raise_if_cancelled()
            if dialog:
                raise self._build_busy_error(
                    f"is waiting at the dialog {dialog.title!r}", "Ask the user to close it.", dialog=dialog.title
                )
            work = f" with {status.running}" if status and status.running else ""
            raise self._build_busy_error(f"is busy{work}", "Try again when nwd_health_check shows that it is free.")
        if dialog and not request.immediate:
            _report_dialog(job, dialog.title)

    def _call_immediate(self, request: Primitive[Any]) -> Any:
        try:
            pending = self._send(request, None)
        except NwdError:
            return None
        try:
            return pending.response.result(_IMMEDIATE_TIMEOUT_S).result
        except TimeoutError, ConnectionError:
            if isinstance(request, Withdraw):
                pending.response.add_done_callback(partial(self._handle_late_withdrawal, request.request))
            return None
        finally:
            if not isinstance(request, Withdraw):
                self._pending.pop(pending.id, None)

    def _handle_late_withdrawal(self, request_id: int, withdrawal: Future[wire.Response]) -> None:
        """Fail the request `request_id` if the host withdrew it after our timeout, since it will get no response."""
        if not withdrawal.exception() and withdrawal.result().result:
            failure = wire.Failure.from_error(self._build_busy_error("was busy", "Call again."))
            self._deliver_response(wire.Response(id=request_id, error=failure))

    def _build_busy_error(self, state: str, hint: str, **details: object) -> NwdError:
        message = f"{self.host.product} {state}. The request was withdrawn unstarted."
        return NwdError("HOST_BUSY", message, hint, **details)

    def _build_lost_error(self, consequence: str) -> NwdError:
        return NwdError(
            "TARGET_LOST",
            f"The connection to {self._target_id} ({self.host.product}) ended. {consequence}".strip(),
            "nwd_list_available_targets shows what is running now.",
        )

    def _deliver_response(self, response: wire.Response) -> None:
        if response.id == RECORD_SWITCH:
            self.recording = response.result is True
        elif pending := self._pending.pop(response.id, None):
            pending.set_result(response)

    def _receive_responses(self) -> None:
        with suppress(OSError, ValidationError):
            while True:
                self._deliver_response(wire.Response.model_validate_json(self._socket.read_line()))
        self.close()
        with self._lock:
            for request_id in list(self._pending):
                if pending := self._pending.pop(request_id, None):
                    pending.set_exception(ConnectionError())


def _report_dialog(job: Job, title: str) -> None:
    job.progress = Progress(step=f"Waiting at the dialog {title!r}")
    job.mark_reply_ready()


def _get_withdrawal_time(job: Job) -> float:
    """Return the monotonic time at which a request that `job` sends now is withdrawn if it has not started.

    Return `math.inf` if `job` has written, or has reached the host and used over half its time limit.
    """
    halfway = time.monotonic() + (job.deadline - job.started) / 2
    if job.wrote or (job.reached_host and halfway > job.deadline):
        return math.inf
    return max(job.deadline, halfway) - _WITHDRAW_MARGIN_S


def _open_socket(target: TargetFile, access: Access) -> tuple[wire.LineSocket, wire.Welcome]:
    try:
        line_socket = wire.LineSocket(socket.create_connection(("127.0.0.1", target.port), wire.HANDSHAKE_TIMEOUT_S))
        try:
            return line_socket, _perform_handshake(line_socket, target, access)
        except BaseException:
            line_socket.close()
            raise
    except TimeoutError:
        raise NwdError("HOST_BUSY", f"{target.id} did not respond to the handshake.", "Try again shortly.") from None
    except OSError, ValidationError:
        raise NwdError(
            "NO_TARGET",
            f"{target.id} is running, but no nwd-mcp host responds on its port.",
            "Run `nwd-mcp doctor`, or restart Navisworks.",
        ) from None


def _perform_handshake(line_socket: wire.LineSocket, target: TargetFile, access: Access) -> wire.Welcome:
    deadline = time.monotonic() + wire.HANDSHAKE_TIMEOUT_S
    hello = wire.Hello(protocol=wire.PROTOCOL, nonce=wire.generate_nonce(), access=access)
    line_socket.send_message(hello)
    challenge = wire.Challenge.model_validate_json(line_socket.read_line(wire.HANDSHAKE_LINE_LIMIT, deadline))
    if not wire.is_proof_valid(challenge.proof, wire.compute_proof(target.token, "host", hello, challenge.nonce)):
        raise NwdError(
            "UNAUTHORIZED",
            f"Authentication failed: the listener for {target.id} does not have the token in its discovery file.",
            "Restart that Navisworks, which writes a new file.",
        )
    if challenge.protocol != wire.PROTOCOL:
        raise NwdError(
            "UNSUPPORTED",
            f"{target.id} uses protocol {challenge.protocol} and this gateway {wire.PROTOCOL}.",
            "Run `nwd-mcp install`, then restart Navisworks and the MCP client.",
        )
    line_socket.send_message(wire.Proof(proof=wire.compute_proof(target.token, "gateway", hello, challenge.nonce)))
    return wire.Welcome.model_validate_json(line_socket.read_line(wire.HANDSHAKE_LINE_LIMIT, deadline))
