"""Loading a file without prompts. A dialog inside a handler would block every request until the user closed it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any

from Autodesk.Navisworks.Api import Application, FileResolutionResponse
from System import Exception as DotNetException

from nwd_host.common.errors import NwdError
from nwd_host.navisworks.adapter import NavisworksAdapter

_POLL_INTERVAL_S = 0.05


class _PromptHandler:
    """Cancels each prompt through its event, and closes the dialogs that some readers show regardless."""

    def __init__(self, host: NavisworksAdapter) -> None:
        self.missing_references: list[str] = []
        self.error_messages: list[str] = []
        self.finished = threading.Event()
        self._dialogs = host.dialogs
        self._pending_reference: str | None = None
        self._progress_title: str | None = None

    def on_resolving(self, sender: object, arguments: Any) -> None:
        """Record the reference in `arguments` if its file is missing."""
        # From 2027 the resolver opens between this event and FileInteractiveResolving.
        if not Path(reference := arguments.FileReference or "").exists():
            self._progress_title = dialog.title if (dialog := self._dialogs.get_current()) else None
            self._pending_reference = reference

    def on_resolved(self, sender: object, arguments: Any) -> None:
        """Clear the pending reference."""
        self._pending_reference = None

    def on_interactive_resolving(self, sender: object, arguments: Any) -> None:
        """Record the missing reference in `arguments`, and cancel the load."""
        self.missing_references.append(arguments.FileReference or arguments.DisplayString)
        # Ignore would open the document without that model, and its next save would drop the reference.
        arguments.Response = FileResolutionResponse.Cancel
        arguments.Handled = True

    def on_error(self, sender: object, arguments: Any) -> None:
        """Record the error in `arguments`, and cancel the load."""
        self.error_messages.append(arguments.Message or "")
        arguments.Canceled = arguments.Handled = True

    def close_dialogs(self) -> None:
        """Run on a thread of its own until `finished`. A progress dialog is left alone while the load can succeed."""
        while not self.finished.wait(_POLL_INTERVAL_S):
            reference, has_failed = self._pending_reference, bool(self.error_messages or self.missing_references)
            if not (reference or has_failed) or (dialog := self._dialogs.get_current()) is None:
                continue
            if has_failed or dialog.title != self._progress_title:
                if reference:
                    self.missing_references.append(reference)
                self._dialogs.close()


@contextmanager
def suppress_file_prompts(host: NavisworksAdapter, file_name: str) -> Iterator[None]:
    """Run a block that loads `file_name`, raising NOT_FOUND or INVALID_FILE where Navisworks would prompt."""
    handler = _PromptHandler(host)
    subscriptions = [
        (Application.FileResolving, handler.on_resolving),
        (Application.FileResolved, handler.on_resolved),
        (Application.FileInteractiveResolving, handler.on_interactive_resolving),
        (Application.ProgressErrorReporting, handler.on_error),
    ]
    for event, callback in subscriptions:
        event += callback
    (watchdog := threading.Thread(target=handler.close_dialogs, name="nwd-file-prompts", daemon=True)).start()
    try:
        yield
    except DotNetException as error:
        handler.error_messages.append(error.Message)
    finally:
        handler.finished.set()
        watchdog.join()
        for event, callback in subscriptions:
            event -= callback
    if handler.missing_references:
        names = ", ".join(dict.fromkeys(PureWindowsPath(path).name for path in handler.missing_references))
        hint = "Put it back, or have the user open the file in Navisworks and resolve the reference."
        raise NwdError("NOT_FOUND", f"{file_name} refers to {names}, which Navisworks cannot find.", hint)
    if handler.error_messages:
        hint = "Check that the file is complete, not open in another program, and not of a newer year."
        raise NwdError("INVALID_FILE", f"Navisworks cannot read {file_name}: {handler.error_messages[0]}", hint)
