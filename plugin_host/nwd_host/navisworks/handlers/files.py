"""Opening and closing documents, changing their models, and undo."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from NwdMcp import ApiCompatibility

from nwd_host.common.errors import NwdError
from nwd_host.contract.document import (
    UNDO_PREFIX,
    CloseFile,
    DocumentInfo,
    History,
    ImportModel,
    OpenFile,
    ReadHistory,
    StepHistory,
    UpdateModels,
    check_no_unsaved_changes,
)
from nwd_host.navisworks.adapter import NavisworksAdapter
from nwd_host.navisworks.file_prompts import suppress_file_prompts
from nwd_host.server.adapter import handler


@handler
def open_file(host: NavisworksAdapter, request: OpenFile) -> DocumentInfo:
    """Open `request.path` and append `request.append`. If that fails, reopen the previous document."""
    current = host.describe_document()
    is_open = current.path is not None and Path(current.path) == Path(request.path)
    if is_open and not request.append and not request.discard_changes:
        return current
    check_no_unsaved_changes(current, discard_changes=request.discard_changes)
    host.check_no_active_transaction()
    for path in (request.path, *request.append):
        _check_readable(path)
    try:
        _open_paths(host, [request.path, *request.append])
    except Exception as error:
        if current.models and host.get_revisions().tree != current.revisions.tree:
            reason = error.message if isinstance(error, NwdError) else host.describe_error(error)
            message = f"{reason.rstrip('.')}. {_reopen_document(host, current)}"
            code = error.code if isinstance(error, NwdError) else "INVALID_FILE"
            raise NwdError(code, message, "nwd_get_document_info shows what is open now.") from None
        raise
    return host.describe_document()


def _open_paths(host: NavisworksAdapter, paths: list[str]) -> None:
    for index, path in enumerate(paths):
        with suppress_file_prompts(host, Path(path).name):
            (host.document.AppendFile if index else host.document.OpenFile)(path)


def _reopen_document(host: NavisworksAdapter, previous: DocumentInfo) -> str:
    has_project_file = previous.path and Path(previous.path).suffix.lower() in (".nwf", ".nwd")
    with suppress(NwdError):
        _open_paths(host, [str(previous.path)] if has_project_file else [model.path for model in previous.models])
        return f"{previous.title} was opened again" + (
            ", without its unsaved changes." if previous.unsaved_changes else "."
        )
    return f"{previous.title} could not be opened again."


@handler
def close_file(host: NavisworksAdapter, request: CloseFile) -> DocumentInfo:
    """Close the document. Unsaved changes are an error without `request.discard_changes`."""
    check_no_unsaved_changes(host.describe_document(), discard_changes=request.discard_changes)
    host.check_no_active_transaction()
    host.document.Clear()
    return host.describe_document()


@handler
def import_model(host: NavisworksAdapter, request: ImportModel) -> DocumentInfo:
    """Append or merge `request.path`, or open it if no document is open."""
    if host.get_title() is None:
        return open_file(host, OpenFile(path=request.path))
    _check_readable(request.path)
    host.check_no_active_transaction()
    document, name = host.document, Path(request.path).name
    model_count = document.Models.Count
    earlier_steps = host.file_undo.steps if host.file_undo.get_label(document) else []
    try:
        with suppress_file_prompts(host, name):
            (document.MergeFile if request.mode == "merge" else document.AppendFile)(request.path)
    except NwdError:
        _remove_models(host, range(model_count, document.Models.Count))
        raise
    # Merging an NWF also merges its sets, viewpoints and tests, which removing its models would not revert.
    if document.Models.Count > model_count and (request.mode == "append" or Path(name).suffix.lower() != ".nwf"):
        host.file_undo.record_append(document, f"{UNDO_PREFIX}Append {name}", model_count, earlier_steps)
    return host.describe_document()


@handler
def update_models(host: NavisworksAdapter, request: UpdateModels) -> DocumentInfo:
    """Refresh every model or remove `request.models`, as `request.action` specifies."""
    host.check_no_active_transaction()
    if request.action == "replace":
        raise NwdError("UNSUPPORTED", f"{host.identity.product} cannot replace a model in one step.")
    if request.action == "refresh":
        paths = [model.path for model in host.describe_document().models]
        _check_files_exist(paths, "refreshed", "Put it back, or use action=replace or action=remove.")
        with suppress_file_prompts(host, "a changed file"):
            host.document.UpdateFiles()
    elif len(request.models) >= host.document.Models.Count:
        raise NwdError("INVALID_ARGUMENT", "Navisworks cannot remove a document's last model.", "Use nwd_close_file.")
    else:
        model_paths = [model.path for model in host.describe_document().models]
        host.file_undo.clear()
        _remove_models(host, request.models)
        if request.was_saved:
            host.file_undo.record_removal(host.document, request.label, model_paths)
    return host.describe_document()


@handler
def read_history(host: NavisworksAdapter, request: ReadHistory) -> History:
    """Return the labels of the next undo and redo steps."""
    undo = host.file_undo.get_label(host.document) or host.get_next_undo_label()
    return History(undo=undo, redo=str(host.document.NextRedo or "").rstrip(" ") or None)


@handler
def step_history(host: NavisworksAdapter, request: StepHistory) -> History:
    """Undo one step, or redo one if `request.redo` is set."""
    host.check_no_active_transaction()
    request.check_against(read_history(host, ReadHistory()))
    if request.redo:
        host.document.Redo()
    elif host.file_undo.get_label(host.document):
        _undo_file_operation(host)
    else:
        host.document.Undo()
    # Between two steps with the same label, nothing else reveals that the document has changed.
    host.changes.advance(geometry=True)
    return read_history(host, ReadHistory())


def _undo_file_operation(host: NavisworksAdapter) -> None:
    step = host.file_undo.steps[-1]
    if step.model_count is not None:
        earlier_steps = host.file_undo.steps[:-1]
        _remove_models(host, range(step.model_count, host.document.Models.Count))
        host.file_undo.steps = earlier_steps
        return
    if Path(document_path := host.path_tracker.get_path(host.document)).suffix.lower() != ".nwd":
        _check_files_exist(step.files, "undone", "Put it back first.")
    open_file(host, OpenFile(path=document_path, discard_changes=True))
    host.file_undo.clear()


def _remove_models(host: NavisworksAdapter, model_indexes: Iterable[int]) -> None:
    for index in sorted(model_indexes, reverse=True):
        ApiCompatibility.RemoveModel(host.document, index)


def _check_files_exist(paths: list[str], verb: str, hint: str) -> None:
    """Raise NOT_FOUND if any of `paths` is missing: it would open the Resolve dialog and block every call."""
    if missing_names := [file.name for file in map(Path, paths) if file.is_absolute() and not file.exists()]:
        raise NwdError("NOT_FOUND", f"{', '.join(missing_names)} no longer exists. Nothing was {verb}.", hint)


def _check_readable(path: str) -> None:
    """Check `path` in advance: Navisworks may close the open document before it finds a file invalid."""
    try:
        with Path(path).open("rb") as file:
            problem = None if file.read(1) else "it is empty"
    except OSError as error:
        problem = error.strerror
    if problem:
        raise NwdError("INVALID_FILE", f"{Path(path).name} cannot be read: {problem}.", "Check the file.")
