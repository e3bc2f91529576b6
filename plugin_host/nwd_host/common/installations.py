"""Finding the installations of Navisworks on this computer."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from nwd_host.common.errors import NwdError

Edition = Literal["Manage", "Simulate"]

YEARS = range(2022, 2028)
EDITIONS: tuple[Edition, ...] = ("Manage", "Simulate")
API_ASSEMBLY = "Autodesk.Navisworks.Api.dll"
DIRECTORIES_VARIABLE = "NWD_MCP_NAVISWORKS_DIR"
"""Program directories, separated as in PATH, that are used instead of the registry."""

_FIRST_SERIES_YEAR = 2003
_FILE_VERSION_MAJOR = re.compile(rb"\xbd\x04\xef\xfe\x00\x00\x01\x00..(..)", re.DOTALL)
"""The start of the VS_FIXEDFILEINFO in a DLL's version resource."""


class Installation(NamedTuple):
    year: int
    edition: Edition
    directory: Path

    @property
    def product(self) -> str:
        return f"Navisworks {self.edition} {self.year}"

    @property
    def executable(self) -> Path:
        return self.directory / "Roamer.exe"


def get_registry_key(edition: Edition, year: int) -> str:
    """Return the key of `edition` and `year`. It holds the location in HKLM, and the recent files in HKCU."""
    return rf"SOFTWARE\Autodesk\Navisworks {edition}\{year - _FIRST_SERIES_YEAR}.0"


def find_installations() -> list[Installation]:
    """Return the installations in order of year, with Manage before Simulate."""
    directories = [
        directory for directory in os.environ.get(DIRECTORIES_VARIABLE, "").split(os.pathsep) if directory.strip()
    ]
    return sorted(map(read_installation, directories) if directories else _read_registry())


def read_installation(path: str | Path) -> Installation:
    """Identify the Navisworks in the directory `path`. The year comes from its name, or the API's file version."""
    directory = Path(str(path).strip().strip('"')).expanduser().resolve()
    hint = "Pass the directory that contains Roamer.exe, such as 'Navisworks Manage 2025'."
    if not (directory / API_ASSEMBLY).is_file():
        raise NwdError("NOT_FOUND", f"There is no {API_ASSEMBLY} in {directory}.", hint)
    if year_match := re.search(r"(?<!\d)20\d\d(?!\d)", directory.name):
        year = int(year_match[0])
    elif major := _FILE_VERSION_MAJOR.search((directory / API_ASSEMBLY).read_bytes()):
        year = _FIRST_SERIES_YEAR + int.from_bytes(major[1], "little")
    else:
        raise NwdError("INVALID_FILE", f"Neither the name of {directory} nor its {API_ASSEMBLY} states a year.", hint)
    if year not in YEARS:
        message = f"{directory} holds Navisworks {year}; nwd-mcp serves {YEARS[0]} to {YEARS[-1]}."
        raise NwdError("UNSUPPORTED", message, hint)
    return Installation(year, "Simulate" if "simulate" in directory.name.lower() else "Manage", directory)


def _read_registry() -> Iterator[Installation]:
    if sys.platform == "win32":
        import winreg

        for year in YEARS:
            for edition in EDITIONS:
                location = rf"{get_registry_key(edition, year)}\Location"
                access = winreg.KEY_READ | winreg.KEY_WOW64_64KEY
                with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, location, access=access) as key:
                    directory = Path(os.path.expandvars(str(winreg.QueryValueEx(key, "Path")[0])))
                    # Uninstalling Navisworks can leave its key behind.
                    if (directory / API_ASSEMBLY).is_file():
                        yield Installation(year, edition, directory)
    yield from ()
