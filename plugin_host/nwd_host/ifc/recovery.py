"""Persisting unsaved work, so that a killed host loses no edit that it acknowledged.

A recovery file has a header line, a line with the full document, and one delta line per later write. An edited IFC file
is copied into the same directory once, so the original may then be changed or deleted.
"""

import os
import secrets
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from nwd_host.common.atomic_file import append_atomically, replace_atomically, retry_while_locked
from nwd_host.common.errors import NwdError
from nwd_host.common.format_version import check_format_version
from nwd_host.common.processes import is_process_running
from nwd_host.common.recent_files import RECOVERY_EXTENSION, RECOVERY_VERSION, RecoveryHeader
from nwd_host.common.settings import ensure_data_directory
from nwd_host.contract.discovery import get_process_start_time
from nwd_host.ifc.changes import Snapshots
from nwd_host.ifc.deltas import apply_delta_step, compute_delta
from nwd_host.ifc.model import IfcModel
from nwd_host.ifc.project_file import DocumentContent, ProjectFile, load_model_or_placeholder
from nwd_host.ifc.reference_migration import migrate_item_references
from nwd_host.ifc.source_file import read_ifc
from nwd_host.ifc.state import DocumentState, Section, Sections, serialize_section, store_sections
from nwd_host.ifc.versions import Version

_FILE_NAME = f"work{RECOVERY_EXTENSION}"
_MIN_APPEND_BYTES = 32 * 1024**2


class _ModelCopy(NamedTuple):
    """An IFC file in the recovery directory."""

    name: str
    base_version: Version
    journaled_version: Version
    """The version that results from applying the lines written so far."""


class RecoveryJournal:
    """The writer of one document's recovery file."""

    def __init__(self) -> None:
        self._directory: Path | None = None
        self._sections: Sections = {}
        self._copies: dict[IfcModel, _ModelCopy] = {}
        self._remaining_bytes = 0
        """How many bytes may be appended before the file is rewritten."""

    def write_state(self, title: str, project: ProjectFile | None, state: DocumentState) -> None:
        """Durably record `state` of the document `title`, whose project file is `project`."""
        remaining_bytes, self._remaining_bytes = (
            self._remaining_bytes,
            0,
        )  # after a failure, the last line may be incomplete
        try:
            directory = self._directory = self._directory or ensure_data_directory(f"recovery/{secrets.token_hex(4)}")
            path = directory / _FILE_NAME
            if (
                remaining_bytes > 0
                and path.exists()
                and all((directory / copy.name).exists() for copy in self._copies.values())
            ):
                line = self._encode_line(directory, state)
                append_atomically(path, line, durable=True)
                self._remaining_bytes = remaining_bytes - len(line)
            else:
                self._rewrite_file(path, title, project, state)
        except OSError as error:
            message = f"The recovery file could not be written ({error.strerror}), so the change was not made."
            raise NwdError("HOST_ERROR", message, "Free some space in the nwd-mcp data folder.") from None

    def schedule_rewrite(self) -> None:
        """Make the next write replace the file instead of appending to it."""
        self._remaining_bytes = 0

    def remove_files(self) -> None:
        """Delete the recovery file and its model copies."""
        if self._directory:
            remove_recovery(self._directory / _FILE_NAME)
        self._directory, self._remaining_bytes, self._sections, self._copies = None, 0, {}, {}

    def _rewrite_file(self, path: Path, title: str, project: ProjectFile | None, state: DocumentState) -> None:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._sections = {}
        self._copies = {
            model: copy._replace(journaled_version=copy.base_version)
            for model, copy in self._copies.items()
            if model in state.models and (path.parent / copy.name).exists()
        }
        header = RecoveryHeader(
            version=RECOVERY_VERSION,
            title=title,
            pid=os.getpid(),
            started=get_process_start_time(),
            project=str(project.path) if project else None,
            project_stamp=project.stamp if project else None,
        )
        line = self._encode_line(path.parent, state)
        with replace_atomically(path, private=True) as temporary_path:
            temporary_path.write_bytes(header.model_dump_json().encode() + b"\n" + line)
        self._remaining_bytes = max(_MIN_APPEND_BYTES, 3 * len(line))

    def _encode_line(self, directory: Path, state: DocumentState) -> bytes:
        models = [self._build_model_entry(directory, model) for model in state.models]
        steps = [to_json(("drop", [name])) for name in self._sections if name not in state.sections]
        for name, section in state.sections.items():
            old = self._sections.get(name)
            if isinstance(old, Section) and isinstance(section, Section):
                steps += (to_json(step, bytes_mode="base64") for step in compute_delta(old, section, (name,)))
            elif old is not section:
                steps.append(b'["set",%b,%b]' % (to_json([name]), serialize_section(section)))
        self._sections = state.sections
        return b'{"models":%b,"steps":[%b]}\n' % (to_json(models), b",".join(steps))

    def _build_model_entry(self, directory: Path, model: IfcModel) -> dict[str, Any]:
        entry: dict[str, Any] = {"id": model.id, "path": str(model.path), "stamp": model.stamp}
        if model.is_edited:
            copy = self._copies.get(model) or _copy_model(directory, model)
            entry |= {"copy": copy.name, "images": copy.journaled_version.compute_patch(model.version)}
            self._copies[model] = copy._replace(journaled_version=model.version)
        return entry


def _copy_model(directory: Path, model: IfcModel) -> _ModelCopy:
    name = secrets.token_hex(4) + model.path.suffix
    if model.saved_version and not model.changed_on_disk:
        with replace_atomically(directory / name, private=True) as temporary_path:
            shutil.copyfile(model.path, temporary_path)
        if not model.changed_on_disk:
            return _ModelCopy(name, model.saved_version, model.saved_version)
    with replace_atomically(directory / name, private=True) as temporary_path:
        model.write_file(temporary_path, f"{model.path.stem}.ifc")
    return _ModelCopy(name, model.version, model.version)


def remove_recovery(path: Path) -> None:
    """Delete the recovery file `path` and its directory, unless it is a user's copy outside the data directory."""
    if path.parent.parent.resolve() == ensure_data_directory("recovery").resolve():
        retry_while_locked(lambda: path.unlink(missing_ok=True))
        shutil.rmtree(path.parent, ignore_errors=True)


def read_recovery(path: Path) -> DocumentContent:
    """Return the document that the recovery file `path` holds. Raise HOST_BUSY while its writer is running."""
    try:
        # Text after the last newline is from an interrupted write, which was never acknowledged.
        header_line, *lines = path.read_bytes().split(b"\n")[:-1]
        header = RecoveryHeader.model_validate_json(header_line)
        check_format_version(path.name, header.version, RECOVERY_VERSION)
        if is_process_running(header.pid, header.started):
            message = f"The host that works on {header.title} is still running."
            raise NwdError("HOST_BUSY", message, "Go on there, or try again once it has ended.")
        sections: dict[str, Any] = {}
        snapshots: dict[str, Snapshots] = {}
        for line in map(from_json, lines):
            for step in line["steps"]:
                apply_delta_step(sections, step)
            for entry in line["models"]:
                if "copy" in entry:
                    snapshots.setdefault(entry["copy"], {}).update(
                        (int(entity_id), snapshot) for entity_id, snapshot in entry["images"].items()
                    )
        models = tuple(_recover_model(path.parent, entry, snapshots) for entry in from_json(lines[-1])["models"])
        if header.version == 1 and sections:
            migrate_item_references(sections, models)
    except OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError:
        raise NwdError("INVALID_FILE", f"{path.name} is damaged.", "Open the last saved file.") from None
    project = ProjectFile(Path(header.project), header.project_stamp) if header.project else None
    return DocumentContent(models, store_sections(sections), project)


def _recover_model(directory: Path, entry: dict[str, Any], snapshots: dict[str, Snapshots]) -> IfcModel:
    if "copy" not in entry:
        return load_model_or_placeholder(Path(entry["path"]), entry["id"])
    model = IfcModel(Path(entry["path"]), entry["id"], read_ifc(directory / Path(entry["copy"]).name))
    model.replay_edits(snapshots[entry["copy"]])
    model.stamp = entry["stamp"] and tuple(entry["stamp"])
    return model
