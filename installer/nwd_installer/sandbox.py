"""Microsoft Store applications and their child processes get a private AppData that Navisworks cannot access."""

import os
import sys
from pathlib import Path

from nwd_host.common.errors import NwdError


def glob_store_packages(pattern: str) -> list[Path]:
    """Return the paths that match `pattern` in `%LOCALAPPDATA%/Packages`."""
    local = os.environ.get("LOCALAPPDATA")
    return sorted(Path(local, "Packages").glob(pattern)) if local else []


def find_sandboxed_target_directories() -> list[Path]:
    """Return the private copies of the discovery directory that Store applications have created."""
    return glob_store_packages("*/LocalCache/Local/nwd-mcp/targets")


def is_in_store_package() -> bool:
    """Return whether this process runs with the identity of a Store package."""
    if sys.platform == "win32":
        import ctypes  # pywin32 does not wrap GetCurrentPackageFullName

        insufficient_buffer = 122
        status: int = ctypes.windll.kernel32.GetCurrentPackageFullName(ctypes.byref(ctypes.c_uint32(0)), None)
        return status == insufficient_buffer
    return False


def check_not_in_store_package() -> None:
    """Raise UNSUPPORTED if this process runs inside a Store package."""
    if is_in_store_package():
        message = "This Python runs inside a Microsoft Store package, whose files Navisworks cannot see."
        raise NwdError("UNSUPPORTED", message, "Use the set-up ZIP, from an ordinary PowerShell window.")
