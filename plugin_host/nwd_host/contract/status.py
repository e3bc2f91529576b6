"""A host's identity and status, which it reports even while its thread is blocked."""

from typing import Literal

from nwd_host.contract.primitive import Message, Read

HostKind = Literal["navisworks", "ifc"]


class HostIdentity(Message):
    kind: HostKind
    year: int | None = None
    product: str
    """For display: `Navisworks Manage 2025`, `IfcOpenShell 0.9.0`."""
    version: str
    """The version of nwd-mcp inside the host."""


class Dialog(Message):
    title: str
    text: str = ""
    buttons: list[str] = []  # noqa: RUF012 - pydantic copies defaults


class HostStatus(Message):
    running: str | None
    """The name of the primitive that is running on the host's thread."""
    running_s: float
    queued: int
    dialog: Dialog | None
    clients: int
    paused: bool
    document: str | None
    """The document's title at the time of the host's last request."""


class ReadStatus(Read[HostStatus]):
    immediate = True
    needs_document = False


class Withdraw(Read[bool]):
    """Withdraw one of this connection's requests. Returns True if it had not started; it then never runs."""

    immediate = True
    needs_document = False
    request: int
    interrupt: bool = False
    """If the request has started, interrupt it; it still sends its own response."""
