"""The path of the document's own file. Navisworks clears `Document.FileName` when a model is appended."""

from typing import Any

from nwd_host.navisworks.changes import ChangeTracker


class DocumentPathTracker:
    def __init__(self) -> None:
        self._last_path = ""
        self._model_guids: set[str] = set()

    def get_path(self, document: Any) -> str:
        """Return the path that `document` was opened from or last saved to, or "" if there is none."""
        return str(document.FileName or self._last_path)

    def watch_document(self, changes: ChangeTracker, document: Any) -> None:
        """Subscribe, through `changes`, to the events that can change the path of `document`."""

        def update_last_path(*_: object) -> None:
            model_guids = {str(model.Guid) for model in document.Models}
            # A document that has none of its previous models is another document.
            if document.FileName or model_guids.isdisjoint(self._model_guids):
                self._last_path = document.FileName or ""
            self._model_guids = model_guids

        update_last_path()
        for event in (document.Models.CollectionChanged, document.FileNameChanged, document.FileSaved):
            changes.subscribe(event, update_last_path)
