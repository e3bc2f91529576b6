"""Primitives for the host's user interface: activity notifications, switches, dialogs and logs."""

from typing import Any, ClassVar

from pydantic import Field

from nwd_host.contract.primitive import Message, Read, Write
from nwd_host.contract.status import Dialog

RECORD_SWITCH = -1
"""The id of the unsolicited response that tells each gateway whether Record is on."""


class CallSummary(Message):
    """A summary of one tool call. It contains no request, reply or script."""

    tool: str = Field(max_length=80)
    summary: str = Field(max_length=300)
    failed: bool
    seconds: float


class NoteActivity(Read[None]):
    """Report a finished tool call. The gateway does not wait for a response."""

    immediate = True
    needs_document = False
    client: str = Field(max_length=80)
    recording: bool
    """The gateway's Record setting."""
    call: CallSummary | None
    """None for a call that the card does not show."""


class HostState(Message):
    thread_free: bool
    log: list[str]
    command_output: list[str]
    switches: dict[str, Any]
    """The card's settings and Record, where the host has them."""


class ReadHostState(Read[HostState]):
    immediate = True
    needs_document = False


class SetSwitch(Write[str | None]):
    """Change a card setting, or turn on `record_calls` or `paused`. Returns the error message if saving failed."""

    ONLY_ON: ClassVar = ("record_calls", "paused")
    immediate = True
    needs_document = False
    name: str
    value: Any


class PressButton(Write[None]):
    """Press a button of `dialog`. Fails with DOCUMENT_CHANGED unless that dialog is still open."""

    immediate = True
    needs_document = False
    dialog: Dialog
    button: str | None
    """None cancels the dialog."""
