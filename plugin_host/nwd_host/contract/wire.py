"""The wire protocol between gateway and host: one JSON object per line, after a handshake.

The gateway sends `Hello`, the host `Challenge`, the gateway `Proof` and the host `Welcome`. Each proof
is an HMAC over both nonces, so the token never crosses the socket.
"""

import secrets
import socket
import time
from contextlib import suppress
from typing import Any, Literal

from cryptography.hazmat.primitives import constant_time, hashes, hmac
from pydantic import Field

from nwd_host.common.errors import ErrorCode, NwdError
from nwd_host.contract.document import Call, Revisions
from nwd_host.contract.primitive import Access, Message
from nwd_host.contract.status import HostIdentity

PROTOCOL = 1
HANDSHAKE_LINE_LIMIT = 16 * 1024
HANDSHAKE_TIMEOUT_S = 5.0
LINE_LIMIT = 256 * 1024 * 1024
NO_REPLY = 0
"""The id of a request that gets no response."""


class Hello(Message):
    protocol: int
    nonce: str = Field(min_length=32, max_length=128)
    access: Access


class Challenge(Message):
    protocol: int
    nonce: str = Field(min_length=32, max_length=128)
    proof: str


class Proof(Message):
    proof: str


class Welcome(Message):
    host: HostIdentity
    capabilities: list[str]
    """The names of the primitives that this host implements."""


class ExpectedRevisions(Message):
    """The revisions that a request requires. A field that is None matches any revision."""

    tree: str | None = None
    geometry: int | None = None
    properties: int | None = None
    saved_items: int | None = None

    def matches(self, current: Revisions) -> bool:
        """Return whether every required revision equals that in `current`."""
        return (
            self.tree in (None, current.tree)
            and self.geometry in (None, current.geometry)
            and self.properties in (None, current.properties)
            and self.saved_items in (None, current.saved_items)
        )


class Request(Call):
    id: int
    plan: ExpectedRevisions | None = None


class Failure(Message):
    code: ErrorCode
    message: str
    hint: str = ""
    details: dict[str, Any] = Field(default_factory=dict)

    @classmethod
    def from_error(cls, error: NwdError) -> Failure:
        """Create the wire form of `error`."""
        return cls(code=error.code, message=error.message, hint=error.hint, details=error.details)

    def to_error(self) -> NwdError:
        """Return the exception that this failure represents."""
        return NwdError(self.code, self.message, self.hint, **self.details)


class Response(Message):
    id: int
    result: Any = None
    error: Failure | None = None


def generate_nonce() -> str:
    """Return 32 random bytes in hexadecimal."""
    return secrets.token_hex(32)


def compute_proof(token: str, role: Literal["host", "gateway"], hello: Hello, host_nonce: str) -> str:
    """Return the HMAC-SHA256 of `role`, `hello` and `host_nonce` under the key `token`, in hexadecimal."""
    signer = hmac.HMAC(bytes.fromhex(token), hashes.SHA256())
    signer.update(f"{role}\n{hello.protocol}\n{hello.access:d}\n{hello.nonce}\n{host_nonce}".encode())
    return signer.finalize().hex()


def is_proof_valid(received: str, expected: str) -> bool:
    """Compare the proofs `received` and `expected` in constant time."""
    return constant_time.bytes_eq(received.encode(), expected.encode())


class LineSocket:
    """A line-oriented socket, with a length limit and an optional deadline for each line."""

    def __init__(self, connected_socket: socket.socket) -> None:
        connected_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket = connected_socket
        self._buffer = bytearray()

    def read_line(self, limit: int = LINE_LIMIT, deadline: float | None = None) -> bytes:
        """Return the next line, of at most `limit` bytes, by the monotonic time `deadline`.

        Raise OSError at the end of the stream, or if either is exceeded.
        """
        search_offset = 0
        while (end := self._buffer.find(b"\n", search_offset)) < 0 and len(self._buffer) <= limit:
            search_offset = len(self._buffer)
            # The deadline covers the entire line, so a sender cannot extend it by sending one byte at a time.
            if deadline is not None:
                self._socket.settimeout(max(deadline - time.monotonic(), 0.001))
            received = self._socket.recv(1 << 18)
            if not received:
                raise ConnectionError("the connection was closed")
            self._buffer += received
        if not 0 <= end <= limit:
            raise ConnectionError(f"a line is longer than {limit} bytes")
        if deadline is not None:
            self._socket.settimeout(None)
        line = bytes(self._buffer[:end])
        del self._buffer[: end + 1]
        return line

    def write_line(self, line: bytes) -> None:
        """Send `line` and a newline."""
        self._socket.sendall(line + b"\n")

    def send_message(self, message: Message) -> None:
        """Send `message` as one line of JSON."""
        self.write_line(message.model_dump_json().encode())

    def close(self) -> None:
        """Close the socket, and unblock any thread that is reading from it."""
        # Only shutdown wakes a thread that is blocked on the socket.
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()
