"""Discovery files, through which a gateway finds the running hosts."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

import psutil
from pydantic import BaseModel, Field, ValidationError

from nwd_host.common.atomic_file import replace_atomically
from nwd_host.common.processes import is_process_running
from nwd_host.common.settings import ensure_data_directory
from nwd_host.contract.status import HostKind

_MAX_FILE_BYTES = 64 * 1024


class HostRecord(BaseModel):
    format: Literal[1] = 1
    kind: HostKind
    year: int | None = None
    pid: int = Field(gt=0, lt=2**31)
    started: float
    """The process start time, in seconds since the Unix epoch. A pid alone may have been reused."""


class TargetFile(HostRecord):
    """The content of `targets/<id>.json`."""

    id: str
    port: int = Field(gt=0, lt=65536)
    token: str = Field(pattern="^[0-9a-f]{64}$", repr=False)
    private: bool = False
    """The host belongs to the gateway that started it, and other gateways ignore it."""


class StartFailure(HostRecord):
    """The content of `targets/*.failed`, written by a Navisworks whose plug-in failed to start."""

    reason: str


def get_process_start_time() -> float:
    """Return this process's `HostRecord.started`, in seconds since the Unix epoch."""
    return psutil.Process().create_time()


def get_target_path(target_id: str) -> Path:
    """Return the path of the discovery file of `target_id`."""
    return ensure_data_directory("targets") / f"{target_id}.json"


def publish_target(target: TargetFile) -> Path:
    """Write the discovery file of `target`, readable only by the user, and return its path."""
    path = get_target_path(target.id)
    with replace_atomically(path, private=True) as temporary_path:
        temporary_path.write_text(target.model_dump_json(), encoding="utf-8")
    return path


def find_running_targets() -> list[TargetFile]:
    """Return the discovery files of the running hosts."""
    return [target for path, target in _read_live_records("*.json", TargetFile) if path.stem == target.id]


def find_start_failures() -> list[StartFailure]:
    """Return the start failures of the Navisworks processes that are still running."""
    return [failure for _, failure in _read_live_records("*.failed", StartFailure)]


def _read_live_records[Record: HostRecord](pattern: str, record_class: type[Record]) -> Iterator[tuple[Path, Record]]:
    for path in sorted(ensure_data_directory("targets").glob(pattern)):
        try:
            status = path.stat()
            has_other_owner = hasattr(os, "getuid") and status.st_uid != os.getuid()
            if has_other_owner or not path.is_file() or status.st_size > _MAX_FILE_BYTES:
                continue
            record = record_class.model_validate_json(path.read_bytes())
        except OSError, ValidationError:
            continue
        if is_process_running(record.pid, record.started):
            yield path, record
        elif not psutil.pid_exists(record.pid):
            with suppress(OSError):
                path.unlink()
