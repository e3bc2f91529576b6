"""Saving as NWF or NWD. Navisworks writes in place, so an existing file is backed up first."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from NwdMcp import ApiCompatibility

from nwd_host.common.atomic_file import retry_while_locked
from nwd_host.common.backups import create_backup
from nwd_host.common.errors import NwdError
from nwd_host.common.file_stamp import FileStamp, check_file_unchanged, read_file_stamp
from nwd_host.contract.document import SaveFile, SaveOutcome
from nwd_host.navisworks.adapter import NavisworksAdapter
from nwd_host.server.adapter import handler


class _WrittenFile(NamedTuple):
    stamp: FileStamp | None
    model_guids: set[str]


@dataclass
class _SaveState:
    written_files: dict[Path, _WrittenFile] = field(default_factory=dict)
    """The files that the adapter wrote. They need no permanent backup, unless a later save drops a model."""
    expected_stamps: dict[Path, FileStamp | None] = field(default_factory=dict)
    """The stamp of the document's own file, as Navisworks last read or wrote it."""


def watch_document_file(host: NavisworksAdapter, document: Any) -> None:
    """Record the stamp of the file of `document` whenever Navisworks opens or saves it."""
    expected_stamps = host.state.get(_SaveState).expected_stamps

    def update_stamp(sender: object = None, arguments: object = None) -> None:
        if document.FileName or document.IsClear:
            expected_stamps.clear()
        if document.FileName:
            expected_stamps[Path(document.FileName)] = read_file_stamp(Path(document.FileName))

    for event in (document.FileNameChanged, document.FileSaved):
        host.changes.subscribe(event, update_stamp)


@handler
def save_file(host: NavisworksAdapter, request: SaveFile) -> SaveOutcome:
    """Save the document to `request.path`. A file that changed on disk is an error without `request.overwrite`."""
    host.check_no_active_transaction()
    state = host.state.get(_SaveState)
    expected_stamps = state.expected_stamps
    path, document_info = Path(request.path), host.describe_document()
    is_own_file = document_info.path is not None and Path(document_info.path) == path
    if not is_own_file and any(Path(model.path) == path for model in document_info.models):
        raise NwdError("INVALID_ARGUMENT", f"{path.name} is a model of this document.", "Choose another name.")
    stamp = read_file_stamp(path)
    if not request.overwrite and (path in expected_stamps or not is_own_file):
        check_file_unchanged(path, expected_stamps.get(path))
    try:
        backup = create_backup(path) if stamp else None
    except OSError as error:
        message = f"No backup of {path.name} could be made ({error.strerror}), so it was not overwritten."
        raise NwdError("HOST_ERROR", message, "Check free space and permissions, or choose another path.") from None
    try:
        if path.suffix.lower() == ".nwd" and not is_own_file:
            ApiCompatibility.WriteNwd(host.document, request.path)
        else:
            host.document.SaveFile(request.path)
    except Exception as error:
        outcome = _restore_backup(path, stamp, backup, expected_stamps)
        message = f"{path.name} could not be saved ({host.describe_error(error)}). {outcome}"
        raise NwdError("HOST_ERROR", message, "Close it in other programs, or choose another path.") from None
    model_guids = {str(model.Guid) for model in host.document.Models}
    written = state.written_files.get(path)
    if backup and written and written.stamp == stamp and written.model_guids <= model_guids:
        with suppress(OSError):
            retry_while_locked(backup.unlink)
            backup = None
    expected_stamps[path] = read_file_stamp(path)
    state.written_files[path] = _WrittenFile(expected_stamps[path], model_guids)
    return SaveOutcome(document=host.describe_document(), backup=backup and str(backup))


def _restore_backup(
    path: Path, stamp: FileStamp | None, backup: Path | None, expected_stamps: dict[Path, FileStamp | None]
) -> str:
    try:
        if backup is None:
            path.unlink(missing_ok=True)
        elif read_file_stamp(path) == stamp:
            retry_while_locked(backup.unlink)
        else:
            retry_while_locked(partial(backup.replace, path))
            if path in expected_stamps:
                expected_stamps[path] = read_file_stamp(path)
    except OSError:
        return f"Its previous content is in {backup.name}." if backup else "It may be incomplete."
    return "Nothing was replaced."
