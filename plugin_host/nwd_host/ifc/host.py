"""The state of the IFC host, which every handler receives."""

from contextlib import AbstractContextManager

import ifcopenshell

from nwd_host import __version__
from nwd_host.contract.document import RevisionClock, Revisions
from nwd_host.contract.status import Dialog, HostIdentity
from nwd_host.ifc.document import IfcDocument
from nwd_host.server.adapter import Handlers


class IfcHost:
    """The server's `Adapter` protocol, implemented on one `IfcDocument`."""

    def __init__(self, handlers: Handlers) -> None:
        self.identity = HostIdentity(
            kind="ifc", product=f"The IFC host (IfcOpenShell {ifcopenshell.version})", version=__version__
        )
        self.handlers = handlers
        self.clock = RevisionClock()
        self.document = IfcDocument(self.clock)

    def get_revisions(self) -> Revisions:
        """Return the document's current revisions."""
        return self.clock.current

    def get_title(self) -> str | None:
        """Return the document's title, or None when nothing is open."""
        return self.document.title

    def get_dialog(self) -> Dialog | None:
        """Return None: this host has no user interface."""
        return None

    def open_transaction(self, label: str) -> AbstractContextManager[None]:
        """Return a context manager that records its edits as one undo step named `label`."""
        return self.document.open_transaction(label)

    def get_next_undo_label(self) -> str | None:
        """Return the label of the step that undo would revert, if any."""
        return self.document.undo_steps[-1].label if self.document.undo_steps else None

    def describe_error(self, error: Exception) -> str:
        """Return a one-line description of the unexpected `error`."""
        return f"{type(error).__name__}: {str(error)[:300]}"
