"""JSON Lines files that several gateways append to, capped in size by rotation."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from nwd_gateway.core.replies import encode_json
from nwd_host.common.atomic_file import append_atomically

FORMAT_VERSION = 1
MAX_FILE_BYTES = 5 * 1024 * 1024
BACKUP_COUNT = 3
_LOCK_TIMEOUT_S = 2


def append_entry(path: Path, entry: Mapping[str, object]) -> None:
    """Append `entry` to the journal at `path`, with the format version and the time."""
    from filelock import FileLock

    timestamp = datetime.now(UTC).isoformat(timespec="milliseconds")
    line = encode_json({"v": FORMAT_VERSION, "time": timestamp, **entry}) + b"\n"
    with FileLock(path.with_suffix(".lock"), timeout=_LOCK_TIMEOUT_S):
        # Windows refuses to rename a file that another process is reading; the next entry retries.
        with suppress(FileNotFoundError, PermissionError):
            if path.stat().st_size + len(line) > MAX_FILE_BYTES:
                _rotate_files(path)
        if not path.exists():
            path.touch(mode=0o600)
        append_atomically(path, line)


def _rotate_files(path: Path) -> None:
    backups = [path.with_suffix(f".{index}{path.suffix}") for index in range(BACKUP_COUNT + 1)]
    # The current file is renamed first: if it cannot be moved, no backup is overwritten.
    path.replace(backups[0])
    for index in reversed(range(BACKUP_COUNT)):
        with suppress(FileNotFoundError):
            backups[index].replace(backups[index + 1])
