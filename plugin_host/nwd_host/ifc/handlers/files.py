"""Opening and closing documents, changing their models, and undo."""

from pathlib import Path

from nwd_host.common.errors import NwdError, join_names
from nwd_host.common.recent_files import RECOVERY_EXTENSION, find_recovery_files, record_recent_file
from nwd_host.contract.document import (
    UNDO_PREFIX,
    CloseFile,
    DocumentInfo,
    History,
    ImportModel,
    OpenFile,
    ReadDocument,
    ReadHistory,
    StartDocument,
    StepHistory,
    UpdateModels,
    check_no_unsaved_changes,
)
from nwd_host.ifc.document import IfcDocument
from nwd_host.ifc.geometry.worker_process import mesh_worker
from nwd_host.ifc.host import IfcHost
from nwd_host.ifc.model import IfcModel
from nwd_host.ifc.project_file import ProjectFile
from nwd_host.ifc.recovery import read_recovery, remove_recovery
from nwd_host.ifc.templates import create_model
from nwd_host.server.adapter import handler


@handler
def read_document(host: IfcHost, request: ReadDocument) -> DocumentInfo:
    """Return the description of the open document."""
    return host.document.get_info()


@handler
def open_file(host: IfcHost, request: OpenFile) -> DocumentInfo:
    """Replace the document with the IFC, project or recovery file `request.path`, and `request.append`."""
    current, path = host.document.get_info(), Path(request.path)
    if current.path == request.path and not request.append and not request.discard_changes:
        return current
    check_no_unsaved_changes(current, discard_changes=request.discard_changes)
    mesh_worker.start()
    # Consumed after the first file is read, so that models are meshed in the order in which they are queried.
    appended = (_load_federated_model(Path(appended_path)) for appended_path in request.append)
    if path.suffix.lower() == RECOVERY_EXTENSION:
        content = read_recovery(path)
        document = IfcDocument(host.clock, (*content.models, *appended), content.sections, content.project)
        document.saved_content = None
        if not request.read_only:
            document.update_recovery_file()
            remove_recovery(path)
    elif path.suffix.lower() == ".nwdproj":
        appended_models = tuple(appended)
        content = ProjectFile(path).read_content()
        document = IfcDocument(host.clock, content.models, content.sections, content.project)
        document.set_models(document.models + appended_models)
        record_recent_file(path)
    else:
        first_model = _load_federated_model(path) if request.append else IfcModel(path)
        document = IfcDocument(host.clock, (first_model, *appended))
        if request.list_as_recent:
            record_recent_file(path)
    _replace_document(host, document)
    if any(recovery_file.name == document.title for recovery_file in find_recovery_files()):
        document.notes.append(f"Earlier work on {document.title} was never saved; nwd_list_recent_files offers it.")
    if document.project and not request.read_only:
        document.project.acquire_lock()
    return document.get_info()


def _load_federated_model(path: Path) -> IfcModel:
    """Read the model at `path` and start meshing it: a federation is opened for its geometry."""
    from nwd_host.ifc.geometry.meshes import prefetch_meshes

    prefetch_meshes(model := IfcModel(path))
    return model


def _replace_document(host: IfcHost, document: IfcDocument) -> None:
    host.document.close()
    host.document = document


@handler
def close_file(host: IfcHost, request: CloseFile) -> DocumentInfo:
    """Close the document. Unsaved work requires `request.discard_changes`."""
    check_no_unsaved_changes(host.document.get_info(), discard_changes=request.discard_changes)
    _replace_document(host, IfcDocument(host.clock))
    return host.document.get_info()


@handler
def start_document(host: IfcHost, request: StartDocument) -> DocumentInfo:
    """Replace the document with a new model from `request.template`."""
    check_no_unsaved_changes(host.document.get_info(), discard_changes=request.discard_changes)
    _replace_document(host, IfcDocument(host.clock, (create_model(request.template),)))
    return host.document.get_info()


@handler
def import_model(host: IfcHost, request: ImportModel) -> DocumentInfo:
    """Add the file `request.path` to the document; unless `request.mode` is "append", only if it is not loaded."""
    document = host.document
    if document.title is None:
        return open_file(host, OpenFile(path=request.path))
    model = _load_federated_model(Path(request.path))
    is_loaded = any(
        model.content_hash == loaded.content_hash or model.path == loaded.path for loaded in document.models
    )
    if request.mode == "append" or not is_loaded:
        with document.open_transaction(f"{UNDO_PREFIX}Append {model.path.name}"):
            document.set_models((*document.models, model))
    return document.get_info()


@handler
def update_models(host: IfcHost, request: UpdateModels) -> DocumentInfo:
    """Refresh, replace or remove the models at the indices `request.models`, as one undo step."""
    document = host.document
    selected = [document.models[index] for index in request.models]
    if request.action == "refresh":
        selected = [model for model in selected if _needs_refresh(model, discard_changes=request.discard_changes)]
    if not request.discard_changes and (edited_names := [model.path.name for model in selected if model.is_edited]):
        hint = "Save them with nwd_save_file, or pass discard_changes=true."
        raise NwdError("UNSAVED_CHANGES", f"{join_names(edited_names)} has unsaved edits.", hint)
    replacements = {
        model: None if request.action == "remove" else IfcModel(Path(request.path or model.path), model.id)
        for model in selected
    }
    with document.open_transaction(request.label):
        document.set_models(tuple(filter(None, (replacements.get(model, model) for model in document.models))))
    return document.get_info()


def _needs_refresh(model: IfcModel, *, discard_changes: bool) -> bool:
    """Return whether a refresh would change `model`. A model whose file was deleted is left unchanged."""
    return (
        model.path.is_absolute()
        and model.path.is_file()
        and (model.changed_on_disk or (model.is_edited and discard_changes))
    )


@handler
def read_history(host: IfcHost, request: ReadHistory) -> History:
    """Return the labels of the next undo and redo steps."""
    redo_steps = host.document.redo_steps
    return History(undo=host.get_next_undo_label(), redo=redo_steps[-1].label if redo_steps else None)


@handler
def step_history(host: IfcHost, request: StepHistory) -> History:
    """Undo one step, or redo one with `request.redo`, and return the new history."""
    request.check_against(read_history(host, ReadHistory()))
    host.document.step_history(redo=request.redo)
    return read_history(host, ReadHistory())
