"""Recently used files: recovery files first, then the lists of the IFC host and of Navisworks."""

import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import field
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path, PureWindowsPath

from nwd_gateway.core.pagination import Page, TablePage
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.session.target_manager import TargetManager
from nwd_host.common.errors import NwdError
from nwd_host.common.installations import EDITIONS, YEARS, Edition, get_registry_key
from nwd_host.common.recent_files import RecentFile, find_recovery_files, read_recent_ifc_files

_FILETIME_EPOCH = datetime(1601, 1, 1, tzinfo=UTC)
_STAT_TIMEOUT_S = 1.5
_RECOVERY_HINT = "Open unsaved work by its path with nwd_open_file, then save it."


class RecentFilePage(Result):
    """A page of recent files."""

    table: TablePage = field(metadata=INLINE)
    hint: str | None = None


def resolve_year(targets: TargetManager, requested: int | None) -> int | None:
    """Return `requested`, else the year of the bound or pinned one of `targets`, else that of the only Navisworks."""
    if requested is not None and requested not in YEARS:
        message = f"year={requested} is not a supported Navisworks version."
        raise NwdError("INVALID_ARGUMENT", message, f"Use {YEARS[0]} to {YEARS[-1]}.")
    if requested or targets.bound:
        return requested or (targets.bound.file.year if targets.bound else None)
    pinned = {year for year in YEARS if str(year) == targets.pin}
    years = pinned or {file.year for file in targets.list_available() if file.year}
    return years.pop() if len(years) == 1 else None


def list_recent_documents(year: int | None, page: Page) -> RecentFilePage:
    """Return `page` of the recent files of Navisworks `year`, or if it is None, of the IFC host and every year."""
    recovery_files = sorted(find_recovery_files(), key=lambda file: str(file.last_used), reverse=True)
    entries = [("unsaved work", file) for file in recovery_files]
    if year is None:
        entries += [("IFC host", file) for file in read_recent_ifc_files()]
    for version, edition in product(reversed(YEARS) if year is None else [year], EDITIONS):
        entries += [
            (f"Navisworks {edition} {version}", file) for file in read_navisworks_recent_files(edition, version)
        ]
    page_entries = entries[page.get_slice(len(entries))]
    existence = _probe_files([file.path for _, file in page_entries])
    rows = [
        [file.name, file.path, source, file.last_used and file.last_used.isoformat(timespec="seconds"), exists]
        for (source, file), exists in zip(page_entries, existence, strict=True)
    ]
    table = page.build_table(["name", "path", "source", "last_used", "exists"], rows, len(entries))
    return RecentFilePage(table=table, hint=_RECOVERY_HINT if recovery_files else None)


def read_navisworks_recent_files(edition: Edition, year: int) -> Iterator[RecentFile]:
    """Yield the recent files of `edition` and `year` in menu order, which is the numeric order of the subkeys."""
    subkeys = _read_registry_subkeys(rf"{get_registry_key(edition, year)}\Recent File List")
    for subkey in sorted(filter(str.isdecimal, subkeys), key=int):
        values = subkeys[subkey]
        if isinstance(path := values.get("path"), str) and path.strip():
            name = str(values.get("displayname") or PureWindowsPath(path).name)
            yield RecentFile(name, path, _parse_filetime(values.get("lastopened")))


def _read_registry_subkeys(key_name: str) -> dict[str, dict[str, object]]:
    subkeys: dict[str, dict[str, object]] = {}
    if sys.platform == "win32":
        import winreg

        with suppress(OSError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, key_name) as key:
            for name in [winreg.EnumKey(key, index) for index in range(winreg.QueryInfoKey(key)[0])]:
                with suppress(OSError), winreg.OpenKey(key, name) as subkey:
                    values = (winreg.EnumValue(subkey, index) for index in range(winreg.QueryInfoKey(subkey)[1]))
                    subkeys[name] = {value_name.lower(): data for value_name, data, _ in values}
    return subkeys


def _parse_filetime(stored: object) -> datetime | None:
    """Accept bytes, an integer or a string, since the value's registry type is not documented."""
    with suppress(ValueError, OverflowError):
        ticks = int.from_bytes(stored, "little") if isinstance(stored, bytes) else int(str(stored))
        if ticks > 0:
            return _FILETIME_EPOCH + timedelta(microseconds=ticks // 10)
    return None


def _probe_files(paths: Sequence[str]) -> list[bool | None]:
    """Return whether each file exists, or None on timeout: Windows waits a minute for an unreachable server."""
    results: list[bool | None] = [None] * len(paths)

    def probe_file(index: int) -> None:
        with suppress(OSError, ValueError):
            results[index] = Path(paths[index]).is_file()

    threads = [threading.Thread(target=probe_file, args=[index], daemon=True) for index in range(len(paths))]
    deadline = time.monotonic() + _STAT_TIMEOUT_S
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    return list(results)
