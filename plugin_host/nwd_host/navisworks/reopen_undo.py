"""Undo steps for file operations, which Navisworks cannot undo.

An append is undone by removing its models. A removal from a saved document is undone by reopening the file.
"""

from pathlib import Path
from typing import Any, NamedTuple

from nwd_host.common.file_stamp import FileStamp, read_file_stamp
from nwd_host.navisworks.changes import ChangeTracker
from nwd_host.navisworks.document_path import DocumentPathTracker


class _DocumentState(NamedTuple):
    path: str
    stamp: FileStamp | None
    model_guids: list[str]
    next_undo: str | None


class FileStep(NamedTuple):
    label: str
    state: _DocumentState
    """The document's state just after the step."""
    files: list[str]
    """For a removal: the files that the saved document refers to."""
    model_count: int | None = None
    """For an append: the number of models before it."""


class FileUndoStack:
    """The adapter's own undo steps, which lie below those that Navisworks records later."""

    def __init__(self, path_tracker: DocumentPathTracker) -> None:
        self.steps: list[FileStep] = []
        self._path_tracker = path_tracker

    def record_removal(self, document: Any, label: str, files: list[str]) -> None:
        """Record, as the only step, the removal `label` from `document`, whose saved file refers to `files`."""
        self.steps = [FileStep(label, self._read_state(document), files)]

    def record_append(self, document: Any, label: str, model_count: int, earlier_steps: list[FileStep]) -> None:
        """Record the append `label` to `document`, which had `model_count` models, on top of `earlier_steps`."""
        self.steps = [*earlier_steps, FileStep(label, self._read_state(document), [], model_count)]

    def clear(self) -> None:
        """Discard every step."""
        self.steps = []

    def get_label(self, document: Any) -> str | None:
        """Return the last step's label, provided that `document` and its file are as that step left them."""
        return self.steps[-1].label if self.steps and self.steps[-1].state == self._read_state(document) else None

    def watch_document(self, changes: ChangeTracker, document: Any) -> None:
        """Discard the steps when `changes` reports an edit of `document` that has no undo step.

        Reopening the file would revert that edit too.
        """
        initial_revisions, initial_undo_label = changes.get_revisions(), document.NextUndo

        def on_transaction_beginning(*_: object) -> None:
            nonlocal initial_revisions, initial_undo_label
            initial_revisions, initial_undo_label = changes.get_revisions(), document.NextUndo

        def on_transaction_ended(*_: object) -> None:
            if changes.get_revisions() != initial_revisions and initial_undo_label == document.NextUndo:
                self.clear()

        self.clear()
        changes.subscribe(document.TransactionBeginning, on_transaction_beginning)
        changes.subscribe(document.TransactionEnded, on_transaction_ended)
        changes.subscribe(document.FilesUpdated, lambda _, update: self.clear() if update.AnyFilesUpdated else None)

    def _read_state(self, document: Any) -> _DocumentState:
        model_guids = [str(model.Guid) for model in document.Models]
        path = self._path_tracker.get_path(document)
        return _DocumentState(path, read_file_stamp(Path(path)) if path else None, model_guids, document.NextUndo)
