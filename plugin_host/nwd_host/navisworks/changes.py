"""Advancing the revisions whenever the document changes, whoever changes it.

Navisworks has no event for a property edit or a moved item (`ModelItemPropertiesChanged` is about Hidden and
Required). So the default is inverted: every transaction, undo or redo advances the revisions of geometry, properties
and saved items, unless it is a single operation that an event classifies as something else. Undo and redo raise no
event either, and are detected only from the labels of the next steps.
"""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from NwdMcp import TransactionMonitor
from System import ObjectDisposedException

from nwd_host.contract.document import RevisionClock, Revisions

log = logging.getLogger(__name__)


class _HistoryLabels(NamedTuple):
    undo: str | None = None
    redo: str | None = None


class ChangeTracker:
    def __init__(self, clock: RevisionClock) -> None:
        self.document: Any = None
        self.appearance_was_read = False
        """True once the gateway has cached a value such as Item::Hidden, which hiding and coloring change."""
        self.appearance_change_count = 0
        """The number of hide, show and color operations, which advance no revision."""
        self.on_title_changed: Callable[[], None] = lambda: None
        self.watchers: Sequence[Callable[[Any], None]] = ()
        """Called with each attached document, to subscribe to the events of their subjects."""
        self._clock = clock
        self._subscriptions: list[tuple[Any, Callable[[object, object], None]]] = []
        self._history = _HistoryLabels()
        self._adjacent_labels: Counter[tuple[str | None, str | None]] = Counter()
        """For two undo labels, an upper bound on how often the second follows the first in the history."""
        self._was_ambiguous = False
        self._monitor: Any = None
        self._is_own_transaction = False
        self._is_classified = False

    def attach(self, document: Any) -> None:
        """Track `document` instead of the previous one, or nothing if it is None."""
        for event, handler in self._subscriptions:
            with suppress(ObjectDisposedException):
                event -= handler
        self._subscriptions.clear()
        if self._monitor is not None:
            with suppress(ObjectDisposedException):
                self._monitor.Dispose()
        self._monitor = None if document is None else TransactionMonitor(document)
        self.document = document
        self.advance(tree=True)
        self.on_title_changed()
        if document is None:
            return
        models = document.Models
        self.subscribe(document.TransactionBeginning, self._on_transaction_beginning)
        self.subscribe(document.TransactionEnded, self._on_transaction_ended)
        for event in (models.CollectionChanged, document.ActiveSheetChanged):
            self.classify_event(event, tree=True)
        self.subscribe(document.FilesUpdated, lambda _, update: self.advance(tree=update.AnyFilesUpdated))
        for event in (models.CollectionChanged, document.FileNameChanged):
            self.subscribe(event, lambda *_: self.on_title_changed())
        self.classify_event(document.UnitsChanged, geometry=True, saved_items=True)
        self.classify_event(document.CurrentSelection.Changed)
        for event in (models.ModelItemPropertiesChanged, models.ModelGeometryMaterialChanged):
            self.subscribe(event, self._on_appearance_changed)
        for watcher in self.watchers:
            try:
                watcher(document)
            except Exception:
                # Its subject's changes now count as unclassified, which only invalidates more caches.
                log.exception("A document watcher failed")
        self._history = self._read_history()

    def classify_event(self, event: Any, **revision_flags: bool) -> None:
        """Make `event` advance only the revisions in `revision_flags`: none for a harmless change, such as a click."""
        self.subscribe(event, lambda *_: self.classify_transaction(**revision_flags))

    def classify_transaction(self, **revision_flags: bool) -> None:
        """Declare that the open transaction advances the revisions in `revision_flags` and no others."""
        self._is_classified = True
        self.advance(**revision_flags)

    def advance(self, **revision_flags: bool) -> None:
        """Advance the revisions that are true in `revision_flags`, whose keys are the fields of `Revisions`."""
        if any(revision_flags.values()):
            previous = self._clock.current
            self._clock.advance(**revision_flags)
            self.appearance_was_read &= self._clock.current.properties == previous.properties

    def get_revisions(self) -> Revisions:
        """Return the current revisions, after checking for an undo or redo."""
        if self.document is not None and not self.document.IsActiveTransaction:
            self._detect_undo()
        return self._clock.current

    def may_have_changed(self) -> bool:
        """Return whether properties or geometry can have changed although no revision has moved."""
        return bool(self.document.IsActiveTransaction) or self._is_history_ambiguous()

    def mark_own_transaction(self) -> None:
        """Mark the open transaction as the adapter's: its events, or its handler, report all that it changes."""
        self._is_own_transaction = True

    def mark_own_rollback(self) -> None:
        """Accept the undo history as it is: the step that was just rolled back changed only the view."""
        self._history = self._read_history()

    def subscribe(self, event: Any, handler: Callable[[Any, Any], None]) -> None:
        """Call `handler` on `event` until another document is attached. No exception of it may reach Navisworks."""

        def guarded_handler(sender: object, arguments: object) -> None:
            try:
                handler(sender, arguments)
            except Exception:
                log.exception("An event handler failed")
                self._advance_if_unclassified(True)

        event += guarded_handler
        self._subscriptions.append((event, guarded_handler))

    def _advance_if_unclassified(self, is_unclassified: bool) -> None:
        self.advance(geometry=is_unclassified, saved_items=is_unclassified)

    def _on_appearance_changed(self, sender: object, arguments: object) -> None:
        self.appearance_change_count += 1
        self.classify_transaction(properties=self.appearance_was_read)

    def _on_transaction_beginning(self, sender: object, arguments: object) -> None:
        self._detect_undo()
        self._was_ambiguous = self._is_history_ambiguous()
        self._is_own_transaction = self._is_classified = False

    def _on_transaction_ended(self, sender: object, arguments: object) -> None:
        previous_label, self._history = self._history.undo, self._read_history()
        self._adjacent_labels[previous_label, self._history.undo] += 1
        is_classified = self._is_classified and (self._is_own_transaction or self._monitor.IsSingleOperation)
        # A new step drops the redo list, and with it the sign that an undo may have gone unnoticed.
        lost_ambiguity = self._was_ambiguous and not self._is_history_ambiguous()
        self._advance_if_unclassified(not is_classified or lost_ambiguity)

    def _detect_undo(self) -> None:
        history = self._read_history()
        self._advance_if_unclassified(history != self._history)
        self._history = history

    def _read_history(self) -> _HistoryLabels:
        labels = _HistoryLabels(self.document.NextUndo or None, self.document.NextRedo or None)
        if not any(labels):
            self._adjacent_labels.clear()
        return labels

    def _is_history_ambiguous(self) -> bool:
        """Return whether another position in the undo history can have the same two labels as the current one."""
        return all(self._history) and self._adjacent_labels[self._history] != 1
