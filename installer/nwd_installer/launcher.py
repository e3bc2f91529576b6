"""The executable at the fixed path that MCP clients start. It runs `launch.py`."""

import os
import re
import shlex
import sys
import tempfile
from pathlib import Path

from nwd_host.common.atomic_file import replace_atomically
from nwd_installer.launch import RUNTIMES, get_python_path
from nwd_installer.layout import Layout


def read_launcher_runtime(layout: Layout) -> str | None:
    """Return the name of the runtime that the launcher of `layout` starts, or None if either is missing."""
    content = layout.launcher.read_bytes() if layout.launcher.is_file() else b""
    matches = re.findall(RUNTIMES.encode() + rb"[\\/]([\w.+-]+)[\\/](?:python\.exe|bin/python3)", content)
    name = matches[-1].decode() if matches else None
    return name if name and get_python_path(layout.runtimes / name).is_file() else None


def write_launcher(layout: Layout, runtime: str) -> None:
    """Make the launcher of `layout` start `runtime`. A locked launcher is kept: it delegates to the active one."""
    previous_runtime = read_launcher_runtime(layout)
    if previous_runtime == runtime:
        return
    layout.launcher.parent.mkdir(parents=True, exist_ok=True)
    try:
        with replace_atomically(layout.launcher) as temporary_path:
            temporary_path.write_bytes(_build_launcher(get_python_path(layout.runtimes / runtime)))
            temporary_path.chmod(0o755)
        layout.launcher.chmod(0o755)  # a replaced file keeps its mode, which may have been damaged
    except PermissionError:
        if previous_runtime is None:
            raise


def _build_launcher(python: Path) -> bytes:
    if sys.platform == "win32":
        from distlib.scripts import ScriptMaker

        with tempfile.TemporaryDirectory() as directory:
            maker = ScriptMaker(None, directory)
            maker.executable, maker.variants = f'"{python}"', {""}
            [script_path] = maker.make("nwd-mcp = nwd_installer.launch:main", {"interpreter_args": ["-I"]})
            return Path(script_path).read_bytes()
    return os.fsencode(f'#!/bin/sh\nexec {shlex.quote(str(python))} -I -m nwd_installer.launch "$@"\n')
