"""Saving the project file, or one edited IFC file."""

from pathlib import Path

from nwd_host.common.atomic_file import replace_atomically
from nwd_host.common.backups import create_backup
from nwd_host.common.errors import NwdError
from nwd_host.common.file_stamp import build_exists_error, check_file_unchanged, read_file_stamp
from nwd_host.common.recent_files import record_recent_file
from nwd_host.contract.document import SaveFile, SaveOutcome
from nwd_host.ifc.document import IfcDocument
from nwd_host.ifc.host import IfcHost
from nwd_host.ifc.model import IfcModel
from nwd_host.ifc.project_file import ProjectFile
from nwd_host.ifc.relocation import find_moved_file
from nwd_host.server.adapter import handler


@handler
def save_file(host: IfcHost, request: SaveFile) -> SaveOutcome:
    """Write the project, or the model at the index `request.model`, to `request.path`."""
    document, path = host.document, Path(request.path)
    try:
        if request.model is None:
            backup = _save_project(document, path, overwrite=request.overwrite)
        else:
            backup = _save_model(document, document.models[request.model], path, overwrite=request.overwrite)
    except FileExistsError:
        raise build_exists_error(path) from None
    except OSError as error:
        message = f"{path.name} could not be written: {error.strerror or error}. Nothing was replaced."
        raise NwdError("HOST_ERROR", message, "Check free space and permissions, or choose another path.") from None
    document.mark_saved()
    record_recent_file(path)
    return SaveOutcome(document=document.get_info(), backup=backup and str(backup))


def _save_project(document: IfcDocument, path: Path, *, overwrite: bool) -> Path | None:
    if unsaved_names := [model.path.name for model in document.models if not model.path.is_absolute()]:
        message = f"A project refers to files, and {unsaved_names[0]} is not one yet."
        raise NwdError("INVALID_ARGUMENT", message, "Save that model first, with a path that ends in .ifc.")
    old_project = document.project
    project = old_project if old_project and old_project.path == path else ProjectFile(path)
    for model in document.models:
        if moved_path := find_moved_file(model, document.path, path):
            _set_model_path(document, model, moved_path)
    if old_project and old_project is not project:
        old_project.release_lock()  # in a directory that was moved, both paths name one lock
    try:
        backup = project.write_state(document.state, overwrite=overwrite)
    except BaseException:
        if project is not old_project:
            project.release_lock()
            if old_project:
                old_project.acquire_lock()
        raise
    document.project, document.saved_content = project, document.project_content
    return backup


def _set_model_path(document: IfcDocument, model: IfcModel, path: Path) -> None:
    model.path = path
    model.invalidate_derived()
    document.clock.advance(tree=True)


def _save_model(document: IfcDocument, model: IfcModel, path: Path, *, overwrite: bool) -> Path | None:
    model.check_editable()
    model.check_lossless_save()
    if not overwrite:
        check_file_unchanged(path, model.stamp if path == model.path else None)
    is_exclusive = not overwrite and path != model.path
    with replace_atomically(path, exclusive=is_exclusive) as temporary_path:
        model.write_file(temporary_path, f"{path.stem}.ifc")
        is_last_write = path in model.written_stamps and read_file_stamp(path) == model.written_stamps[path]
        backup = create_backup(path) if path.exists() and not is_last_write and not is_exclusive else None
    model.stamp = model.written_stamps[path] = read_file_stamp(path)
    model.saved_version = model.version
    if path != model.path:
        is_only_change = not document.project and (len(document.models) == 1 or not document.is_project_modified)
        _set_model_path(document, model, path)
        if is_only_change and document.saved_content:
            document.saved_content = document.saved_content._replace(model_paths=document.project_content.model_paths)
    if not document.project and len(document.models) == 1 and not document.state.sections:
        document.saved_content = document.project_content
    return backup
