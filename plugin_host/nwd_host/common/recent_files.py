"""The IFC host's list of recent files, and the recovery files that hold its unsaved work."""

import logging
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from nwd_host.common.atomic_file import replace_atomically
from nwd_host.common.file_stamp import FileStamp
from nwd_host.common.processes import is_process_running
from nwd_host.common.settings import ensure_data_directory

log = logging.getLogger(__name__)

RECOVERY_EXTENSION = ".nwdrecovery"
RECOVERY_VERSION = 2
_LIST_VERSION = 1
_MAX_FILE_COUNT = 30


class RecentFile(NamedTuple):
    name: str
    path: str
    last_used: datetime | None


class RecoveryHeader(BaseModel):
    """The first line of `recovery/<id>/work.nwdrecovery`."""

    version: int
    title: str
    pid: int
    started: float
    project: str | None = None
    project_stamp: FileStamp | None = None


class _RecentList(BaseModel):
    version: int = _LIST_VERSION
    files: tuple[RecentFile, ...] = ()


def find_recovery_files(pid: int | None = None) -> Iterator[RecentFile]:
    """Yield the recovery files of the hosts that have exited, or of only the one whose process was `pid`."""
    for path in ensure_data_directory("recovery").glob(f"*/work{RECOVERY_EXTENSION}"):
        try:
            with path.open("rb") as lines:
                header = RecoveryHeader.model_validate_json(lines.readline(65536))
            modified = datetime.fromtimestamp(path.stat().st_mtime, UTC)
        except OSError, ValidationError:
            continue
        if pid in (None, header.pid) and not is_process_running(header.pid, header.started):
            yield RecentFile(header.title, str(path), modified)


def read_recent_ifc_files() -> tuple[RecentFile, ...]:
    """Return the recent files, newest first; none if a newer version wrote the list."""
    stored = _read_list()
    return stored.files if stored.version <= _LIST_VERSION else ()


def record_recent_file(path: Path) -> None:
    """Move `path` to the front of the recent files, unless a newer version wrote the list."""
    from filelock import FileLock

    try:
        with FileLock(ensure_data_directory("") / "recent.lock", timeout=2):
            if (stored := _read_list()).version > _LIST_VERSION:
                return
            other_files = (file for file in stored.files if file.path != str(path))
            files = (RecentFile(path.name, str(path), datetime.now(UTC)), *other_files)[:_MAX_FILE_COUNT]
            with replace_atomically(ensure_data_directory("") / "recent.json") as temporary_path:
                temporary_path.write_text(_RecentList(files=files).model_dump_json(), encoding="utf-8")
    except OSError as error:
        log.warning("The list of recent files was not updated: %s", error.strerror)


def _read_list() -> _RecentList:
    try:
        return _RecentList.model_validate_json((ensure_data_directory("") / "recent.json").read_bytes())
    except OSError, ValidationError:
        return _RecentList()
