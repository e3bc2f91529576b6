"""The entry point of `server/current/nwd-mcp.exe`, which runs the gateway of the active runtime.

Windows cannot replace a running launcher, so a launcher built for an older runtime must find the newer one. This module
runs at every start, and uses only the standard library.
"""

import hashlib
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

RUNTIMES = "runtimes"
STATE_FILE = "server/state.json"


def get_python_path(runtime: Path) -> Path:
    """Return the interpreter of the runtime directory `runtime`."""
    return runtime / ("python.exe" if os.name == "nt" else "bin/python3")


def select_installed_record(stored: dict[str, Any]) -> Any:
    """Return the effective record of the state file's content `stored`.

    A pending record takes effect as soon as Navisworks' manifest has that record's hash.
    """
    if pending := stored.get("pending"):
        manifest = Path(pending["manifest"])
        if hashlib.sha256(manifest.read_bytes() if manifest.exists() else b"").hexdigest() == pending["manifest_hash"]:
            return pending["installed"]
    return stored["installed"]


def find_active_runtime(launcher_runtime: Path) -> Path:
    """Return the directory of the active runtime in the installation that contains `launcher_runtime`."""
    # If the state is unreadable, fall back to the launcher's runtime, so that `doctor` and `install` still run.
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        stored = json.loads((launcher_runtime.parents[1] / STATE_FILE).read_bytes())
        active = launcher_runtime.with_name(select_installed_record(stored)["current"]["runtime"])
        if get_python_path(active).is_file():
            return active
    return launcher_runtime


def main() -> None:
    """Run the gateway in this process if its runtime is the active one, and otherwise in a child process."""
    launcher_runtime = Path(sys.prefix)
    active = find_active_runtime(launcher_runtime)
    if active == launcher_runtime:
        from nwd_gateway.cli import main as run_gateway

        return run_gateway()
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call([get_python_path(active), "-I", "-m", "nwd_gateway", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
