"""Spill files: results too large for a reply. They last 24 hours, and at most 50 are kept."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Literal

from nwd_host.common.atomic_file import replace_atomically
from nwd_host.common.settings import ensure_data_directory

MAX_SPILL_AGE_S = 24 * 3600
MAX_SPILL_FILE_COUNT = 50

Output = Annotated[Literal["inline", "file"], "file writes every row to disk"]


def create_spill_path(stem: str, suffix: str) -> Path:
    """Return a new path with `stem` and `suffix` in the spill directory, for `write_spill_atomically`."""
    return ensure_data_directory("spill") / f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}{suffix}"


@contextmanager
def write_spill_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` once it is complete, and then prune old spill files."""
    with replace_atomically(path, private=True) as temporary_path:
        yield temporary_path
    prune_spill_files()


def write_spill_file(stem: str, suffix: str, content: bytes) -> Path:
    """Write `content` to a new spill file named with `stem` and `suffix`, and return its path."""
    path = create_spill_path(stem, suffix)
    with write_spill_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)
    return path


def prune_spill_files() -> None:
    """Delete expired spill files, and the oldest ones beyond the maximum count."""
    # Another gateway may be pruning too, and Windows refuses to delete a file that is open.
    modified_times = {}
    for path in ensure_data_directory("spill").iterdir():
        with suppress(OSError):
            modified_times[path] = path.stat().st_mtime
    finished = sorted(
        (path for path in modified_times if not path.name.startswith(".")), key=modified_times.__getitem__
    )
    expired = [path for path, modified_time in modified_times.items() if modified_time < time.time() - MAX_SPILL_AGE_S]
    for path in {*finished[:-MAX_SPILL_FILE_COUNT], *expired}:
        with suppress(OSError):
            path.unlink()
