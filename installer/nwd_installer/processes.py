"""Finding the processes that use an installation."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from nwd_host.common.settings import get_data_root
from nwd_host.contract import discovery


class ProcessInfo(NamedTuple):
    pid: int
    path: Path
    started: float


def find_processes_in_directory(directory: Path) -> list[ProcessInfo]:
    """Return the user's processes whose executable is below `directory`."""
    resolved = directory.resolve()
    return list(_find_processes(lambda path: path.is_relative_to(directory) or path.is_relative_to(resolved)))


def find_navisworks_processes() -> list[ProcessInfo]:
    """Return the user's Navisworks processes, except Freedom, which has the same name and loads no plug-ins."""
    return list(
        _find_processes(lambda path: path.name.lower() == "roamer.exe" and "freedom" not in path.parent.name.lower())
    )


def find_plugin_pids() -> set[int]:
    """Return the ids of the Navisworks processes that may have loaded a runtime. Which runtime is not recorded."""
    pids = {process.pid for process in find_navisworks_processes()}
    if (get_data_root() / "targets").is_dir():
        records = [*discovery.find_running_targets(), *discovery.find_start_failures()]
        pids |= {record.pid for record in records if record.kind == "navisworks"}
    return pids


def read_environment_variable(pid: int, name: str) -> str | None:
    """Return the variable `name` of the process `pid`, or None if it is unset or inaccessible."""
    with suppress(psutil.Error, OSError):
        return psutil.Process(pid).environ().get(name)
    return None


def get_self_and_ancestor_pids() -> set[int]:
    """Return the ids of this process and its ancestors, which include the launcher."""
    return {os.getpid(), *(parent.pid for parent in psutil.Process().parents())}


def _find_processes(predicate: Callable[[Path], bool]) -> Iterator[ProcessInfo]:
    """Yield the user's matching processes. User names are looked up last: each can query a domain controller."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if predicate(path := _get_executable_path(process)) and process.username() == psutil.Process().username():
                yield ProcessInfo(process.pid, path, process.create_time())


def _get_executable_path(process: psutil.Process) -> Path:
    try:
        return Path(process.exe())
    except OSError:
        # Wine does not report the executable.
        return Path(*process.cmdline()[:1])
