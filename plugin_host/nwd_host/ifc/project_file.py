"""The .nwdproj file: the IFC files of a federation, and the sections that are saved with them."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json, to_json

from nwd_host.common.atomic_file import replace_atomically, retry_while_locked
from nwd_host.common.backups import create_backup
from nwd_host.common.errors import NwdError, format_validation_error
from nwd_host.common.file_stamp import FileStamp, check_file_unchanged, read_file_stamp
from nwd_host.common.format_version import check_format_version
from nwd_host.common.native_paths import resolve_path
from nwd_host.ifc.model import IfcModel
from nwd_host.ifc.reference_migration import migrate_item_references
from nwd_host.ifc.state import DocumentState, Sections, serialize_section, store_sections

FORMAT = "nwdproj"
VERSION = 2
SIZE_LIMIT = 1024**3
_LOCK_TIMEOUT_S = 0.75  # the host of a killed gateway holds its lock until it detects the exit


class _ModelReference(BaseModel):
    id: str = Field(min_length=1)
    path: str = Field(min_length=1, pattern=r"^[^\x00]*$")


class _Content(BaseModel):
    models: list[_ModelReference] = Field(max_length=10_000)
    sections: dict[str, dict[str, Any]]


class DocumentContent(NamedTuple):
    """What a project file or a recovery file yields."""

    models: tuple[IfcModel, ...]
    sections: Sections
    project: ProjectFile | None


def load_model_or_placeholder(path: Path, model_id: str) -> IfcModel:
    """Return the model `model_id` from `path`, or a placeholder if that file cannot be read."""
    try:
        return IfcModel(path, model_id)
    except NwdError as error:
        advice = "What refers to it is kept; give its new place to nwd_update_models with action=replace."
        return IfcModel.create_placeholder(path, model_id, f"{error.message} {advice}")


class ProjectFile:
    """A project file on disk, with its write lock."""

    def __init__(self, path: Path, stamp: FileStamp | None = None) -> None:
        self.path = path
        self.stamp = stamp
        """The stamp of the file when it was last read or written."""
        self.is_locked_elsewhere = False
        self._stored_version = VERSION
        self._lock = FileLock(path.with_name(f".{path.name}.lock"))

    def acquire_lock(self) -> None:
        """Take the write lock, or set `is_locked_elsewhere`. It is an OS lock, so a killed host releases it."""
        try:
            if not self._lock.is_locked and self.path.parent.is_dir():
                self._lock.acquire(timeout=_LOCK_TIMEOUT_S)
            self.is_locked_elsewhere = False
        except Timeout:
            self.is_locked_elsewhere = True
        except OSError:
            # If the lock file cannot be created then neither can the project file, and the save reports that.
            self.is_locked_elsewhere = False

    def release_lock(self) -> None:
        """Release the write lock, if it is held."""
        self._lock.release()

    def read_content(self) -> DocumentContent:
        """Read the file and load its models, with a placeholder for each one that cannot be read."""
        self.stamp = read_file_stamp(self.path)
        content = self._parse_content()
        if len({reference.id for reference in content.models}) < len(content.models):
            raise self._build_invalid_error("gives two models one id")
        models = tuple(
            load_model_or_placeholder(resolve_path(self.path.parent / reference.path), reference.id)
            for reference in content.models
        )
        if self._stored_version == 1 and content.sections:
            migrate_item_references(content.sections, models)
        return DocumentContent(models, store_sections(content.sections), self)

    def write_state(self, state: DocumentState, *, overwrite: bool = False) -> Path | None:
        """Save `state`. Without `overwrite`, raise if the file has changed since this object read or wrote it.

        Return the path of the backup, which is made of another writer's content and of an older format version.
        """
        self.acquire_lock()
        if not overwrite:
            check_file_unchanged(self.path, self.stamp)
        if self.is_locked_elsewhere:
            message = f"Another host has {self.path.name} open for writing. Nothing was saved."
            raise NwdError("HOST_BUSY", message, "Close it there, or save under another name.")
        models = [{"id": model.id, "path": self._get_relative_path(model.path)} for model in state.models]
        head = to_json({"format": FORMAT, "version": VERSION, "models": models})[:-1]
        sections = b",\n".join(
            to_json(name) + b":" + serialize_section(section) for name, section in state.sections.items()
        )
        with replace_atomically(self.path) as temporary_path:
            temporary_path.write_bytes(b'%b,"sections":{\n%b\n}}\n' % (head, sections))
            needs_no_backup = read_file_stamp(self.path) == self.stamp and self._stored_version == VERSION
            backup = create_backup(self.path) if self.path.exists() and not needs_no_backup else None
        self.stamp, self._stored_version = read_file_stamp(self.path), VERSION
        return backup

    def _get_relative_path(self, path: Path) -> str:
        on_same_drive = path.anchor.lower() == self.path.anchor.lower()
        return (Path(os.path.relpath(path, self.path.parent)) if on_same_drive else path).as_posix()

    def _parse_content(self) -> _Content:
        if self.stamp and self.stamp[0] > SIZE_LIMIT:
            raise self._build_invalid_error("is larger than 1 GiB")
        try:
            stored = from_json(retry_while_locked(lambda: self.path.read_text(encoding="utf-8-sig")))
        except OSError as error:
            raise self._build_invalid_error(f"cannot be read: {error.strerror}") from None
        except ValueError as error:
            raise self._build_invalid_error(f"is empty, truncated or not JSON in UTF-8 ({str(error)[:100]})") from None
        if not isinstance(stored, dict) or stored.get("format") != FORMAT or type(stored.get("version")) is not int:
            raise self._build_invalid_error("is not an nwd-mcp project file")
        check_format_version(self.path.name, stored["version"], VERSION)
        self._stored_version = stored["version"]
        try:
            return _Content.model_validate(stored)
        except ValidationError as error:
            raise self._build_invalid_error(f"is damaged: {format_validation_error(error)[:-1]}") from None

    def _build_invalid_error(self, problem: str) -> NwdError:
        return NwdError("INVALID_FILE", f"{self.path.name} {problem}.", "Open an earlier copy, or the IFC files.")
