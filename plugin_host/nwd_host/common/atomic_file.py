"""Atomic file writes: a crash leaves either the old content or the new content."""

import errno
import os
import secrets
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nwd_host.common.private_file import copy_permissions, create_private_file

LOCK_TIMEOUT_S = 5.0
_LOCK_POLL_INTERVAL_S = 0.05


def retry_while_locked[T](operation: Callable[[], T]) -> T:
    """Return `operation()`, repeating it for up to `LOCK_TIMEOUT_S` while Windows denies access to a file.

    Virus scanners, indexers and OneDrive open every new file briefly, which blocks renaming and writing it.
    """
    deadline = time.monotonic() + LOCK_TIMEOUT_S
    while sys.platform == "win32" and time.monotonic() < deadline:
        # `open` reports a sharing violation as a plain EACCES, so the two cannot be told apart.
        with suppress(PermissionError):
            return operation()
        time.sleep(_LOCK_POLL_INTERVAL_S)
    return operation()


def is_read_only(path: Path) -> bool:
    """Return whether `path` exists and is marked read-only. A rename would replace it regardless."""
    try:
        return not (path.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH) and os.access(path, os.W_OK))
    except FileNotFoundError:
        return False


@contextmanager
def replace_atomically(path: Path, *, private: bool = False, exclusive: bool = False) -> Iterator[Path]:
    """Yield a temporary file beside `path`, with its extension, that becomes `path` if the block succeeds.

    It gets the permissions of the file that it replaces, or with `private` is readable by its user only.
    Raises PermissionError if `path` is read-only, and with `exclusive` FileExistsError if `path` exists by then.
    """
    if is_read_only(path):
        raise PermissionError(errno.EACCES, "the file is read-only", str(path))
    temporary_path = path.with_name(f".draft-{secrets.token_hex(4)}{path.suffix}")
    if private:
        create_private_file(temporary_path)
    else:
        temporary_path.touch(exist_ok=False)
    try:
        if not private:
            copy_permissions(path, temporary_path)
        yield temporary_path
        if not private:  # again, because a library may delete the file and create its own
            copy_permissions(path, temporary_path)
        with retry_while_locked(lambda: temporary_path.open("r+b")) as file:
            os.fsync(file.fileno())
        retry_while_locked(lambda: (_rename_exclusively if exclusive else os.replace)(temporary_path, path))
    finally:
        with suppress(OSError):
            retry_while_locked(lambda: temporary_path.unlink(missing_ok=True))


def _rename_exclusively(source: Path, destination: Path) -> None:
    if sys.platform == "win32":
        source.rename(destination)
    else:
        try:
            destination.hardlink_to(source)
        except OSError:  # exFAT and some network shares have no hard links
            destination.touch(exist_ok=False)
            source.replace(destination)


def append_atomically(path: Path, line: bytes, *, durable: bool = False) -> None:
    """Append all of `line` to `path` or none of it, and flush it to disk if `durable`.

    On a full disk, a partial line would otherwise be joined to the next one.
    """
    size = path.stat().st_size
    file = retry_while_locked(lambda: path.open("ab"))
    try:
        with file:
            file.write(line)
            if durable:
                file.flush()
                os.fsync(file.fileno())
    except OSError:
        os.truncate(path, size)
        raise
