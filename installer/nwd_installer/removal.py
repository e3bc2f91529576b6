"""Uninstalling, and deleting unused versions. Only names that nwd-mcp creates are ever removed."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from nwd_host.common.errors import NwdError
from nwd_host.common.settings import get_data_root
from nwd_installer import processes
from nwd_installer.launcher import read_launcher_runtime
from nwd_installer.layout import Layout
from nwd_installer.manifest import list_files
from nwd_installer.state import read_installed

_RUNTIME_NAME = re.compile(r"\d[\w.+-]*-[0-9a-f]{8}")
_WORKING_DATA = ("cache", "spill", "targets", "logs")
_USER_DATA = (
    "config.json",
    "config.lock",
    "http.json",
    "recent.json",
    "recent.lock",
    "baked",
    "snapshots",
    "recovery",
    "mcp-calls*",
)


def remove_unused(layout: Layout) -> None:
    """Delete the runtimes and builds of `layout` that no release needs. A later install retries those in use."""
    installed = read_installed(layout)
    releases = installed.releases if installed else []
    plugins = [plugin for release in releases for plugin in release.plugins]
    needed = {read_launcher_runtime(layout), *(release.runtime for release in releases)}
    needed |= {plugin.runtime for plugin in plugins}
    for directory in (layout.bundle, layout.state_file.parent, layout.launcher.parent):
        for orphaned_temporary_path in directory.glob(".draft-*"):
            with suppress(OSError):
                orphaned_temporary_path.unlink()
    # With no record of what is in use, a bundle that is there may still work.
    if processes.find_plugin_pids() or (installed is None and layout.package_contents.exists()):
        return
    unused = [directory for directory in _list_runtimes(layout) if directory.name not in needed]
    unused = [directory for directory in unused if not processes.find_processes_in_directory(directory)]
    needed_builds = {plugin.build for plugin in plugins}
    unused += [directory for directory in layout.builds.glob("*") if directory.name not in needed_builds]
    for directory in unused:
        shutil.rmtree(directory, ignore_errors=True)


def plan_uninstall(layout: Layout, *, purge: bool) -> list[Path]:
    """Return the paths of `layout` to remove, and with `purge` the user's data too.

    The bundle comes first, so that Navisworks never finds it without its runtime.
    """
    program_paths = [
        layout.package_contents,
        layout.bundle,
        layout.launcher.parent,
        layout.state_file,
        *_list_runtimes(layout),
    ]
    data_paths = _glob_data_root([*_WORKING_DATA, *(_USER_DATA if purge else ())])
    return [path for path in [*program_paths, *data_paths] if path.exists()]


def list_user_data() -> list[Path]:
    """Return the user's files and directories that only `--purge` removes."""
    return [path for path in _glob_data_root(_USER_DATA) if path.suffix != ".lock"]


def remove_installation(layout: Layout, paths: Sequence[Path]) -> list[Path]:
    """Delete `paths` of `layout`. Return the directories that remain because Windows locks this process's files."""
    runtime_pids = {process.pid for process in processes.find_processes_in_directory(layout.runtimes)}
    if other_pids := (runtime_pids | processes.find_plugin_pids()) - processes.get_self_and_ancestor_pids():
        message = f"nwd-mcp may be in use (process {', '.join(map(str, sorted(other_pids)))}), so nothing was removed."
        raise NwdError("HOST_BUSY", message, "Close Navisworks and the MCP client, then try again.")
    trash_directory = Path(tempfile.mkdtemp(prefix="nwd-mcp-removed-"))
    for path in paths:
        if path.is_file() or path.is_symlink():
            path.unlink()
            continue
        shutil.rmtree(path, ignore_errors=True)
        # A loaded DLL and the running launcher can be moved, though not deleted.
        for index, locked_path in enumerate(list_files(path).values()):
            with suppress(OSError):
                locked_path.rename(trash_directory / f"{path.name}-{index}-{locked_path.name}")
        shutil.rmtree(path, ignore_errors=True)
    for directory in (trash_directory, layout.runtimes, layout.state_file.parent, layout.root, get_data_root()):
        with suppress(OSError):
            directory.rmdir()
    return [path for path in [*paths, trash_directory] if path.exists()]


def _list_runtimes(layout: Layout) -> list[Path]:
    return [directory for directory in sorted(layout.runtimes.glob("*")) if _RUNTIME_NAME.fullmatch(directory.name)]


def _glob_data_root(patterns: Iterable[str]) -> list[Path]:
    return [path for pattern in patterns for path in sorted(get_data_root().glob(pattern))]
