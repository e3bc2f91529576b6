"""Backups of files that are about to be overwritten."""

import shutil
from itertools import count
from pathlib import Path

from nwd_host.common.atomic_file import replace_atomically, retry_while_locked
from nwd_host.common.private_file import copy_permissions


def create_backup(path: Path) -> Path:
    """Copy `path` (`name.ifc`) and its permissions to `name.backup.ifc` or the first free numbered name."""
    names = (f"{path.stem}.backup{f'-{number}' if number > 1 else ''}{path.suffix}" for number in count(1))
    backup = next(candidate for candidate in map(path.with_name, names) if not candidate.exists())
    with replace_atomically(backup, exclusive=True) as temporary_path:
        copy_permissions(path, temporary_path)
        retry_while_locked(lambda: shutil.copyfile(path, temporary_path))
    return backup
