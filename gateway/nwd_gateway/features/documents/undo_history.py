"""Undo and redo that stop at the user's own edits."""

from collections.abc import Sequence

from nwd_gateway.core.results import Result
from nwd_gateway.core.undo_labels import build_continuation_label, get_first_step_label
from nwd_gateway.model.index.model import UndoStep
from nwd_gateway.session.target import Target
from nwd_host.common.errors import NwdError
from nwd_host.contract.document import UNDO_PREFIX, History, ReadHistory, StepHistory


class HistoryResult(Result):
    """The steps that were undone or redone, the next ones, and why fewer than requested were taken."""

    undone: Sequence[str] | None = None
    redone: Sequence[str] | None = None
    next_undo: str | None
    next_redo: str | None
    stopped: str | None = None


def step_history(target: Target, step_count: int, *, redo: bool, include_user_edits: bool) -> HistoryResult:
    """Undo or `redo` up to `step_count` calls on `target`. A user's edit stops it, unless `include_user_edits`."""
    history = target.call(ReadHistory())
    completed: list[str] = []
    stop_reason = None
    try:
        while len(completed) < step_count:
            label = _get_next_label(history, redo=redo, include_user_edits=include_user_edits)
            history = target.call(StepHistory(label=label, redo=redo))
            completed.append(first_label := get_first_step_label(label))
            while label := _get_continuation(first_label, label, history, redo=redo):
                history = target.call(StepHistory(label=label, redo=redo))
    except NwdError as error:
        if not completed:
            raise
        # An error now would make the agent repeat the completed steps.
        stop_reason = f"{error.message} {error.hint}"
    return HistoryResult(
        undone=None if redo else completed,
        redone=completed if redo else None,
        next_undo=history.undo and get_first_step_label(history.undo),
        next_redo=history.redo and get_first_step_label(history.redo),
        stopped=stop_reason,
    )


def describe_undo_step(target: Target, label: str) -> UndoStep:
    """Describe the latest change of `target`, which the host may or may not have recorded as the undo step `label`."""
    is_recorded = get_first_step_label(target.call(ReadHistory()).undo or "") == label
    return UndoStep(undo=label) if is_recorded else UndoStep(undoable=False)


def _get_continuation(first_label: str, last_label: str, history: History, *, redo: bool) -> str:
    """Return the label of the next step if it belongs to the same call as `last_label`, else an empty string."""
    if redo:
        return history.redo if history.redo == build_continuation_label(first_label) else ""
    return history.undo if last_label != first_label and history.undo in (first_label, last_label) else ""


def _get_next_label(history: History, *, redo: bool, include_user_edits: bool) -> str:
    verb, label = ("redo", history.redo) if redo else ("undo", history.undo)
    if label is None:
        raise NwdError("NOT_FOUND", f"There is nothing to {verb}.", "Opening a file starts a new history.")
    if not label.startswith(UNDO_PREFIX) and not include_user_edits:
        message = f"The next step to {verb}, {label!r}, is the user's own."
        raise NwdError("DOCUMENT_CHANGED", message, "Ask them; then pass include_user_edits=true.")
    return label
