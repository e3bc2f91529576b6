"""Paths on Windows: mapped drives, and directory names in native libraries."""

import locale
import sys
from pathlib import Path


def resolve_path(path: Path) -> Path:
    """Return `path.resolve()`, but on its own drive letter where Windows would substitute the mapped UNC path."""
    resolved, drive = path.resolve(), path.absolute().drive
    if drive.endswith(":") and drive.upper() != resolved.drive.upper():
        root = Path(f"{drive.upper()}\\")
        if resolved.is_relative_to(mapped_directory := root.resolve()):
            return root / resolved.relative_to(mapped_directory)
    return resolved


def use_utf8_in_native_code() -> None:
    """Set the C locale's encoding to UTF-8 on Windows. It affects the whole process, so never call it in Navisworks.

    IfcOpenShell locates its DLLs by narrow-character paths, and crashes if they are outside the ANSI code page.
    """
    if sys.platform == "win32":
        locale.setlocale(locale.LC_CTYPE, ".UTF-8")
