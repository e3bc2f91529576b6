"""The host's end of one gateway connection: the handshake, then requests and replies."""

import logging
import queue
import threading
import time
from collections.abc import Callable

from pydantic import ValidationError

from nwd_host.common.errors import NwdError
from nwd_host.contract import wire
from nwd_host.contract.primitive import Access
from nwd_host.server.dispatch import encode_error

log = logging.getLogger(__name__)

_UNREAD_REPLIES_LIMIT = 1024


class GatewayConnection:
    def __init__(
        self,
        line_socket: wire.LineSocket,
        token: str,
        welcome: wire.Welcome,
        on_request: Callable[[GatewayConnection, wire.Request], None],
        on_close: Callable[[GatewayConnection], None],
    ) -> None:
        self.access: Access | None = None
        """None until the gateway has proved that it knows the token."""
        self._socket = line_socket
        self._token = token
        self._welcome = welcome
        self._on_request = on_request
        self._on_close = on_close
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self.thread = threading.Thread(target=self._serve, name="nwd-connection", daemon=True)

    def send(self, line: bytes) -> None:
        """Queue `line` without blocking: a gateway that stops reading must not freeze the host's thread."""
        self._outbox.put(line)
        if self._outbox.qsize() > _UNREAD_REPLIES_LIMIT:
            self.close()

    def close(self) -> None:
        """Close the socket, which ends the connection's threads."""
        self._socket.close()

    def _serve(self) -> None:
        try:
            self._authenticate()
            self._read_requests()
        except OSError as error:
            log.debug("Connection ended: %s", error)
        finally:
            self.close()
            self._on_close(self)

    def _authenticate(self) -> None:
        deadline = time.monotonic() + wire.HANDSHAKE_TIMEOUT_S
        try:
            hello = wire.Hello.model_validate_json(self._socket.read_line(wire.HANDSHAKE_LINE_LIMIT, deadline))
            nonce = wire.generate_nonce()
            host_proof = wire.compute_proof(self._token, "host", hello, nonce)
            self._socket.send_message(wire.Challenge(protocol=wire.PROTOCOL, nonce=nonce, proof=host_proof))
            gateway_proof = wire.Proof.model_validate_json(self._socket.read_line(wire.HANDSHAKE_LINE_LIMIT, deadline))
        except ValidationError:
            raise self._reject("This is not the nwd-mcp handshake.") from None
        if not wire.is_proof_valid(gateway_proof.proof, wire.compute_proof(self._token, "gateway", hello, nonce)):
            raise self._reject("The token is wrong.")
        if hello.protocol != wire.PROTOCOL:
            raise self._reject(f"This host speaks protocol {wire.PROTOCOL}.")
        self.access = hello.access
        self._socket.send_message(self._welcome)

    def _reject(self, reason: str) -> OSError:
        log.warning("Refused a connection: %s", reason)
        self._socket.write_line(encode_error(wire.NO_REPLY, NwdError("UNAUTHORIZED", reason)))
        return ConnectionError(reason)

    def _read_requests(self) -> None:
        writer = threading.Thread(target=self._write_replies, name="nwd-replies", daemon=True)
        writer.start()
        try:
            while True:
                try:
                    request = wire.Request.model_validate_json(self._socket.read_line())
                except ValidationError:
                    self.send(
                        encode_error(wire.NO_REPLY, NwdError("INVALID_ARGUMENT", "The line is not a valid request."))
                    )
                else:
                    self._on_request(self, request)
        finally:
            self.close()
            self._outbox.put(None)
            writer.join()

    def _write_replies(self) -> None:
        try:
            while (line := self._outbox.get()) is not None:
                self._socket.write_line(line)
        except OSError:
            self.close()
