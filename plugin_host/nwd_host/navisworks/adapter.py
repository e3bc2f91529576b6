"""The server's view of Navisworks. `nwd_host.navisworks.app` supplies the handlers and the document watchers."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import System
from Autodesk.Navisworks.Api import Application, UnitConversion, Units
from NwdMcp import ApiCompatibility, ItemKeys, UnknownKeyException

from nwd_host import __version__
from nwd_host.common.caches import Caches
from nwd_host.common.errors import NwdError
from nwd_host.contract.document import DocumentInfo, ModelInfo, RevisionClock, Revisions
from nwd_host.contract.keys import Key
from nwd_host.contract.status import Dialog, HostIdentity
from nwd_host.navisworks.changes import ChangeTracker
from nwd_host.navisworks.document_path import DocumentPathTracker
from nwd_host.navisworks.reopen_undo import FileUndoStack
from nwd_host.server.adapter import Handlers

if sys.platform == "win32":
    from nwd_host.navisworks.win32_dialogs import Dialogs
else:
    from nwd_host.navisworks.winforms_dialogs import Dialogs

type DocumentWatcher = Callable[[NavisworksAdapter, Any], None]
"""Subscribes to one subject's events through `host.changes`. Called with each document that becomes active."""

_UNIT_NAMES = {"feet": "foot", "inches": "inch", "microinches": "microinch"}


class NavisworksAdapter:
    def __init__(self, handlers: Handlers, watchers: Sequence[DocumentWatcher]) -> None:
        self.year: int = ApiCompatibility.Year
        self.edition = "Simulate" if "simulate" in Application.Version.RuntimeProductName.lower() else "Manage"
        product = f"Navisworks {self.edition} {self.year}"
        self.identity = HostIdentity(kind="navisworks", year=self.year, product=product, version=__version__)
        self.handlers = handlers
        self.main_window: int = Application.Gui.MainWindow.Handle.ToInt64()
        self.dialogs = Dialogs(self.main_window)
        self.state = Caches()
        """The state of each subject, by its class, which the subject's module defines."""
        self.path_tracker = DocumentPathTracker()
        self.file_undo = FileUndoStack(self.path_tracker)
        self.changes = ChangeTracker(RevisionClock())
        self.changes.watchers = [
            partial(self.path_tracker.watch_document, self.changes),
            partial(self.file_undo.watch_document, self.changes),
            *(partial(watcher, self) for watcher in watchers),
        ]
        self._models: list[ModelInfo] = []
        self._models_cache_key: object = None
        self._attach_active_document()
        Application.ActiveDocumentChanged += self._attach_active_document

    @property
    def document(self) -> Any:
        if self.changes.document is None:
            raise NwdError("HOST_BUSY", "Navisworks has no document yet.", "Try again shortly.")
        return self.changes.document

    @property
    def meters_per_unit(self) -> float:
        """The length of the document's unit, in which the API expresses every length."""
        return float(UnitConversion.ScaleFactor(self.document.Units, Units.Meters))

    def get_item(self, key: Key) -> Any:
        """Return the `ModelItem` of `key`, or raise NOT_FOUND."""
        with translate_unknown_key():
            return ItemKeys(self.document).GetItem(key)

    def describe_document(self) -> DocumentInfo:
        """Return the document's title, path, units, models and revisions."""
        document, revisions = self.document, self.get_revisions()
        # Cached, because every call starts with this and a federation can have hundreds of files.
        if self._models_cache_key != (cache_key := (revisions, document.FileName)):
            self._models, self._models_cache_key = [_describe_model(model) for model in document.Models], cache_key
        return DocumentInfo(
            title=self.get_title() or "",
            path=self.path_tracker.get_path(document) or None,
            units=_get_unit_name(document.Units),
            unsaved_changes=document.IsModified and not document.IsClear,
            models=self._models,
            revisions=revisions,
            may_have_changed=self.changes.may_have_changed(),
        )

    def get_revisions(self) -> Revisions:
        """Return the document's current revisions."""
        return self.changes.get_revisions()

    def get_title(self) -> str | None:
        """Return the document's title, or None if no document is open."""
        document = self.changes.document
        if document is None or document.IsClear:
            return None
        file_name = "" if document.FileName else Path(self.path_tracker.get_path(document)).name
        return str(file_name or document.Title)

    def get_dialog(self) -> Dialog | None:
        """Return the open modal dialog, if any. Safe on any thread."""
        return self.dialogs.get_current()

    def check_no_active_transaction(self) -> None:
        """Raise HOST_BUSY if the user or another add-in has a transaction open."""
        if self.document.IsActiveTransaction:
            message = "The user, or another add-in, is in the middle of an edit. Nothing was applied."
            raise NwdError("HOST_BUSY", message, "Try again shortly.")

    @contextmanager
    def open_transaction(self, label: str) -> Iterator[None]:
        """Record the block's edits as one undo step named `label`, and roll them back if the block raises.

        Navisworks cannot abort a transaction, so it is committed, and then rolled back if it left the last step.
        """
        self.check_no_active_transaction()
        document = self.document
        # A transaction that changes nothing leaves no step, and the previous step may have the same label.
        previous_label = document.NextUndo or ""
        distinct_label = f"{previous_label} " if previous_label.rstrip(" ") == label.rstrip(" ") else label
        transaction = document.BeginTransaction(distinct_label)
        self.changes.mark_own_transaction()
        has_failed = True
        try:
            yield
            has_failed = False
        finally:
            transaction.Commit()
            transaction.Dispose()
            if has_failed and document.NextUndo == distinct_label:
                document.Rollback()

    def get_next_undo_label(self) -> str | None:
        """Return the label of the step that undo would revert, without the padding that made it distinct."""
        return str(self.document.NextUndo or "").rstrip(" ") or None

    def describe_error(self, error: Exception) -> str:
        """Return a one-line description of `error`."""
        return describe_exception(error)

    def close(self) -> None:
        """Unsubscribe from all events, because Navisworks raises them while it disposes of the document."""
        Application.ActiveDocumentChanged -= self._attach_active_document
        self.changes.attach(None)

    def _attach_active_document(self, sender: object = None, arguments: object = None) -> None:
        self.changes.attach(Application.ActiveDocument)


def describe_exception(error: Exception) -> str:
    """Return a one-line description of `error`. `str()` of a .NET exception includes its stack trace."""
    message = error.Message if isinstance(error, System.Exception) else str(error)
    return f"{type(error).__name__}: {' '.join(message.split())[:300]}"


@contextmanager
def translate_unknown_key() -> Iterator[None]:
    """Raise NOT_FOUND for the bundle's `UnknownKeyException`. Use it around each bundle call that takes keys."""
    try:
        yield
    except UnknownKeyException:
        raise NwdError("NOT_FOUND", "No item has that id.", "Take ids from nwd_find_items.") from None


def _describe_model(model: Any) -> ModelInfo:
    path, source = model.FileName or "", model.SourceFileName
    return ModelInfo(
        name=PureWindowsPath(path).name or model.RootItem.DisplayName,
        path=path,
        source_path=source if source and source != path else None,
        application=model.Creator or None,
        units=_get_unit_name(model.Units),
    )


def _get_unit_name(units: Any) -> str:
    plural = str(units).lower()
    return _UNIT_NAMES.get(plural, plural.removesuffix("s").replace("meter", "metre"))
