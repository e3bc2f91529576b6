"""The host's server: accepts loopback connections, publishes the discovery file and queues requests."""

import logging
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from nwd_host.common.errors import NwdError
from nwd_host.common.live_settings import LiveSettings
from nwd_host.common.settings import load_settings
from nwd_host.contract import discovery, wire
from nwd_host.contract.activity import RECORD_SWITCH, CallSummary
from nwd_host.contract.commands import RunCommand
from nwd_host.contract.primitive import Access, Edit, Primitive
from nwd_host.contract.scripts import RunScript
from nwd_host.contract.status import HostStatus
from nwd_host.server import dispatch
from nwd_host.server.adapter import Adapter, Handler, collect_handlers
from nwd_host.server.caller import Caller
from nwd_host.server.connection import GatewayConnection
from nwd_host.server.diagnostics import ClientInfo, RecentLines, capture_recent_log
from nwd_host.server.handlers import activity, build, commands, requests
from nwd_host.server.sliced_work import Sliced, as_sliced, run_in_time_slices
from nwd_host.server.work_queue import PostFunction, WorkItem, WorkQueue, raise_if_cancelled

log = logging.getLogger(__name__)

CONNECTION_LIMIT = 64

_COMMON_HANDLERS = collect_handlers([activity, build, commands, requests])
"""The primitives that every host handles identically. These handlers take a `Caller`."""


class HostServer:
    def __init__(self, adapter: Adapter, post: PostFunction, *, target_id: str, private: bool = False) -> None:
        self.adapter = adapter
        self.paused = False
        """While set, every write is refused, whatever the connection's access."""
        self.post = post
        self.queue = WorkQueue(post)
        self.live_settings: LiveSettings | None = None
        """The recording and activity card settings, on a host that has a GUI."""
        self.show_call: Callable[[CallSummary], None] = lambda _: None
        """Called on a connection's thread; must not block."""
        self.log_lines = capture_recent_log()
        self.command_output = RecentLines()
        self._title: str | None = None
        self._connections: dict[GatewayConnection, ClientInfo] = {}
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._stopping = False
        self._accept_thread = threading.Thread(target=self._accept_connections, name="nwd-listener", daemon=True)
        self.target = discovery.TargetFile(
            id=target_id,
            kind=adapter.identity.kind,
            year=adapter.identity.year,
            pid=os.getpid(),
            started=discovery.get_process_start_time(),
            port=self._listener.getsockname()[1],
            token=secrets.token_hex(32),
            private=private,
        )

    def start(self) -> None:
        """Start accepting connections, and publish the discovery file."""
        self._accept_thread.start()
        discovery.publish_target(self.target)
        log.info("%s serves as %s", self.adapter.identity.product, self.target.id)

    def stop(self) -> None:
        """End every thread of the server: a Python thread that stays blocked would hang Navisworks' exit."""
        self._stopping = True
        with suppress(OSError):
            discovery.get_target_path(self.target.id).unlink()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self._accept_thread.join(0.5)
        connections = list(self._connections)
        for connection in connections:
            connection.close()
        self.queue.close()
        for connection in connections:
            connection.thread.join(0.5)

    def attach_live_settings(self, live_settings: LiveSettings) -> None:
        """Adopt `live_settings`, and broadcast its `record_calls` now and at each change."""
        self.live_settings = live_settings
        live_settings.listeners.append(self._broadcast_record_switch)
        self._broadcast_record_switch()

    def get_clients(self) -> dict[GatewayConnection, ClientInfo]:
        """Return the client of each authenticated connection."""
        return {
            connection: client
            for connection, client in list(self._connections.items())
            if connection.access is not None
        }

    def update_title(self) -> None:
        """Cache the document's title for `get_status`. Call it on the host's thread."""
        self._title = self.adapter.get_title()

    def get_status(self) -> HostStatus:
        """Return the state of the queue, the dialog and the clients. Safe on any thread."""
        running = self.queue.running
        return HostStatus(
            running=running.name if running else None,
            running_s=round(time.monotonic() - running.started_at, 1) if running else 0,
            queued=len(self.queue),
            dialog=self.adapter.get_dialog(),
            clients=len(self.get_clients()),
            paused=self.paused,
            document=self._title,
        )

    def _accept_connections(self) -> None:
        primitive_names = sorted({*_COMMON_HANDLERS, *self.adapter.handlers})
        welcome = wire.Welcome(host=self.adapter.identity, capabilities=primitive_names)
        while not self._stopping:
            try:
                client_socket, _ = self._listener.accept()
                line_socket = wire.LineSocket(client_socket)
            except OSError:
                time.sleep(0.01)
                continue
            if len(self._connections) >= CONNECTION_LIMIT:
                line_socket.close()
                continue
            connection = GatewayConnection(
                line_socket, self.target.token, welcome, self._handle_request, self._remove_connection
            )
            self._connections[connection] = ClientInfo()
            self._broadcast_record_switch()
            connection.thread.start()

    def _broadcast_record_switch(self) -> None:
        """Send `record_calls` on every connection. A connection defers the line until its gateway has authenticated."""
        if self.live_settings:
            response = wire.Response(id=RECORD_SWITCH, result=self.live_settings.get_current().record_calls)
            line = response.model_dump_json().encode()
            for connection in list(self._connections):
                connection.send(line)

    def _remove_connection(self, connection: GatewayConnection) -> None:
        self._connections.pop(connection, None)
        self.queue.withdraw(connection, interrupt=True)

    def _handle_request(self, connection: GatewayConnection, message: wire.Request) -> None:
        def send_response(response: bytes) -> None:
            if message.id != wire.NO_REPLY:
                connection.send(response)

        def run_slice() -> bool:
            try:
                next(slices)
            except StopIteration as stop:
                send_response(stop.value)
                return False
            return True

        if self.live_settings:
            # Reload first, so that a change to config.json reaches the gateway before the reply that it affects.
            self.live_settings.get_current()
        try:
            handler = dispatch.find_handler(self.adapter, message, _COMMON_HANDLERS)
            self._check_access(connection, handler.primitive)
            if issubclass(handler.primitive, Edit):
                raise NwdError("INVALID_ARGUMENT", f"{message.op} must be sent inside ApplyEdits.")
            request = dispatch.parse_request(handler, message)
            steps = self._run_handler(connection, handler, request, message.plan)
            slices = dispatch.build_response(self.adapter, message.id, request, steps)
            if request.immediate:
                run_slice()
            else:
                self.queue.submit(WorkItem(connection, message.id, message.op, run_slice))
        except NwdError as error:
            send_response(dispatch.encode_error(message.id, error))

    def _run_handler(
        self,
        connection: GatewayConnection,
        handler: Handler,
        request: Primitive[Any],
        expected_revisions: wire.ExpectedRevisions | None,
    ) -> Sliced[object]:
        def check_preconditions(expected: wire.ExpectedRevisions | None) -> None:
            raise_if_cancelled()
            # The user may have paused writes while this request was queued.
            self._check_access(connection, handler.primitive)
            dispatch.check_ready(self.adapter, request, expected)

        def suspend_and_recheck() -> Sliced[None]:
            """Yield the host's thread, then check that what the handler has read so far is still valid."""
            revisions = self.adapter.get_revisions()
            yield
            check_preconditions(wire.ExpectedRevisions(**dict(revisions)))

        is_common = handler.primitive.__name__ in _COMMON_HANDLERS
        receiver = Caller(self, connection) if is_common else self.adapter
        if request.immediate:
            return handler.function(receiver, request)
        check_preconditions(expected_revisions)
        try:
            return (yield from run_in_time_slices(as_sliced(handler.function(receiver, request)), suspend_and_recheck))
        finally:
            self.update_title()

    def _check_access(self, connection: GatewayConnection, primitive: type[Primitive[Any]]) -> None:
        if connection.access is None or primitive.access > connection.access:
            raise NwdError(
                "READ_ONLY",
                f"This connection may not do {primitive.__name__}.",
                "The user can start the server with write access.",
            )
        if primitive in (RunScript, RunCommand) and not load_settings().enable_send_code:
            message = f"Scripts are turned off in {self.adapter.identity.product}: enable_send_code is false."
            raise NwdError("UNSUPPORTED", message, "Only the user can turn them on.")
        if self.paused and primitive.access == Access.WRITE:
            raise NwdError(
                "READ_ONLY",
                "The user has paused agent writes on this instance.",
                "They can resume them in the Status window of the nwd-mcp ribbon tab.",
            )
