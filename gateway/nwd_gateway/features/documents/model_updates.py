"""Adding, refreshing, removing and replacing the models of a federation."""

from collections.abc import Sequence
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from nwd_gateway.core.jobs import get_current_job
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.documents.undo_history import describe_undo_step
from nwd_gateway.model.index.model import Model, UndoStep
from nwd_gateway.session.document_opener import check_can_add, find_current_target, open_document
from nwd_gateway.session.documents import DocumentDescription, describe_document, resolve_model_index
from nwd_gateway.session.session import Session
from nwd_gateway.storage.user_files import resolve_input_file
from nwd_host.common.errors import NwdError
from nwd_host.contract.capabilities import Capability
from nwd_host.contract.document import UNDO_PREFIX, ImportModel, OpenFile, ReadDocument, UpdateModels
from nwd_host.contract.wire import ExpectedRevisions

if TYPE_CHECKING:
    from nwd_gateway.features.documents.model_references import ReplacementSummary
    from nwd_gateway.features.model_positions.movement import MovedModels

UpdateAction = Literal["refresh", "remove", "replace", "accept_position"]

_CLASH_NOTE = "Run the clash tests, then nwd_restore_clash_reviews."


class AcceptedPositions(Result):
    """The models whose current positions are now the expected ones."""

    changed: bool
    accepted: Sequence[str]


class ModelUpdate(Result):
    """The document after its models changed. `changed` is absent if adding a model opened a new document."""

    changed: bool | None = None
    document: DocumentDescription = field(metadata=INLINE)
    replacement: ReplacementSummary | None = field(default=None, metadata=INLINE)
    undo: UndoStep | None = field(default=None, metadata=INLINE)
    moved_models: MovedModels | None = field(default=None, metadata=INLINE)


def update_document_models(
    session: Session, action: UpdateAction, name: str | None, path: str | None, *, discard_changes: bool
) -> ModelUpdate | AcceptedPositions:
    """Apply `action` to the model `name`, or to all where that is allowed. `path` is the file of a replacement.

    `discard_changes` permits the loss of unsaved changes, and of state that cannot be transferred.
    """
    from nwd_gateway.features.model_positions.movement import ModelUpdateMonitor, accept_positions

    if (path is not None) != (action == "replace"):
        message = (
            f"path and action=replace require each other. Received action={action} and path={path and path[:120]!r}."
        )
        raise NwdError("INVALID_ARGUMENT", message, "Pass both or neither.")
    if action == "remove" and not name:
        message = f"action=remove requires model. Received model={name!r}."
        raise NwdError("INVALID_ARGUMENT", message, "nwd_get_document_info lists the files.")
    target, model = session.get_target(), session.read_model()
    files = model.document.models
    applies_to_all = action in ("refresh", "accept_position") and not name
    indexes = list(range(len(files))) if applies_to_all else [resolve_model_index(model.document, name)]
    if action == "accept_position":
        accept_positions(model, indexes)
        return AcceptedPositions(changed=False, accepted=[files[index].name for index in indexes])
    label = f"{UNDO_PREFIX}{action.capitalize()} {files[indexes[0]].name if len(indexes) == 1 else 'the models'}"
    if path is not None:
        check_can_add(target, new_file := resolve_input_file(path))
        path = str(new_file)
    was_saved = not model.document.unsaved_changes
    is_undoable = was_saved or model.connection.supports(Capability.UNDOABLE_MODEL_CHANGES)
    if action != "refresh" and not (is_undoable or discard_changes):
        message = f"{model.document.title} has unsaved changes, and Navisworks can undo this only back to its file."
        hint = "Call nwd_save_file first, or pass discard_changes=true to continue without undo."
        raise NwdError("UNSAVED_CHANGES", message, hint)
    request = UpdateModels(
        label=label, action=action, models=indexes, path=path, discard_changes=discard_changes, was_saved=was_saved
    )
    monitor = ModelUpdateMonitor(model, indexes, path) if action != "remove" else None
    replacement = None
    if action == "replace":
        replacement = _replace_model(session, model, request)
    else:
        model.call(request)
    document = target.call(ReadDocument())
    changed = document.revisions.tree != model.document.revisions.tree
    return ModelUpdate(
        changed=changed,
        document=describe_document(target, document),
        replacement=replacement,
        undo=describe_undo_step(target, label) if changed else None,
        moved_models=monitor.describe_motions(session.read_model()) if changed and monitor else None,
    )


def add_model(session: Session, path: str, mode: Literal["append", "merge"]) -> ModelUpdate:
    """Append or merge the file `path`, as `mode` says. If `session` has no target, open it instead."""
    file = resolve_input_file(path)
    if (target := find_current_target(session.targets)) is None:
        opened = open_document(session.targets, OpenFile(path=str(file)), new_target=False)
        return ModelUpdate(document=describe_document(*opened))
    check_can_add(target, file)
    before = target.call(ReadDocument())
    document = target.call(ImportModel(path=str(file), mode=mode))
    changed = document.revisions != before.revisions
    undo = describe_undo_step(target, f"{UNDO_PREFIX}Append {file.name}") if changed else None
    return ModelUpdate(changed=changed, document=describe_document(target, document), undo=undo)


def _replace_model(session: Session, model: Model, request: UpdateModels) -> ReplacementSummary:
    from nwd_gateway.features.documents.model_references import ModelReferences

    [model_index], path, job = request.models, Path(str(request.path)), get_current_job()
    if any(Path(file.path) == path for index, file in enumerate(model.document.models) if index != model_index):
        message = f"path names {path.name}, which is in the document already."
        raise NwdError("INVALID_ARGUMENT", message, "Remove it first, then replace the old model with it.")
    references = ModelReferences(model, model_index, allow_loss=request.discard_changes)
    label = f"Point sets and tests at {path.name}"
    if model.connection.supports(Capability.UNDOABLE_MODEL_CHANGES):
        model.call(request)
        job.undo_label = request.label
        references.redirect(session.read_model(), model_index, label)
        return references.build_summary()

    # The old file is removed last, so that no set loses its items if a step fails.
    new_index = len(model.document.models)
    appended = model.call(ImportModel(path=str(path)))
    added_indexes = list(range(new_index, len(appended.models)))
    removal = request.model_copy(update={"action": "remove", "path": None})
    try:
        if len(added_indexes) != 1:
            message = f"path names {path.name}, which holds {len(added_indexes)} models."
            raise NwdError("INVALID_ARGUMENT", message, "Give a single model.")
        model = session.read_model()
        references.redirect(model, new_index, label)
    except NwdError:
        rollback = removal.model_copy(update={"models": added_indexes, "was_saved": False})
        with job.roll_back():
            model.connection.call(rollback, ExpectedRevisions(tree=appended.revisions.tree))
        raise
    with job.suppress_cancellation():  # stopping now would leave both files in the document
        model.call(removal)
    return references.build_summary(_CLASH_NOTE)
