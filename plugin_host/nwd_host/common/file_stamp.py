"""Detecting whether a file has been modified since it was read."""

from pathlib import Path

from nwd_host.common.errors import NwdError

FileStamp = tuple[int, int]
"""The size in bytes and the modification time in nanoseconds."""


def read_file_stamp(path: Path) -> FileStamp | None:
    """Return the stamp of `path`, or None if it is inaccessible."""
    try:
        status = path.stat()
    except OSError, ValueError:
        return None
    return status.st_size, status.st_mtime_ns


def build_exists_error(path: Path) -> NwdError:
    """Return the error for writing to the existing `path` without `overwrite`."""
    return NwdError("FILE_EXISTS", f"{path.name} exists.", "Choose another name, or pass overwrite=true.")


def check_file_unchanged(path: Path, stamp: FileStamp | None) -> None:
    """Raise FILE_EXISTS if `path` exists and no longer has `stamp`."""
    if read_file_stamp(path) not in (None, stamp):
        message = f"Somebody else has written {path.name} since it was opened."
        raise NwdError("FILE_EXISTS", message, "Save under another name, or pass overwrite=true to replace theirs.")
