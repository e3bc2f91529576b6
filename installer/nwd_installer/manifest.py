"""`manifest.json`: the SHA-256 of every file of a runtime."""

import hashlib
import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PureWindowsPath
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from nwd_host.common.errors import NwdError, format_validation_error
from nwd_host.common.format_version import check_format_version

MANIFEST_NAME = "manifest.json"
FILE_THREAD_COUNT = 8
"""On Windows a virus scanner briefly blocks each file, so the waits are overlapped."""
_FORMAT_VERSION = 1


def _check_format(version: int) -> int:
    check_format_version(MANIFEST_NAME, version, _FORMAT_VERSION)
    return version


def _check_relative_path(name: str) -> str:
    if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
        raise ValueError("a file name resolves outside the directory")
    return name


Hashes = dict[Annotated[str, AfterValidator(_check_relative_path)], str]
"""SHA-256 digests by relative path, with forward slashes."""


class Manifest(BaseModel):
    format: Annotated[int, Field(ge=1), AfterValidator(_check_format)] = _FORMAT_VERSION
    version: str = Field(pattern=r"^\d[\w.+-]*$")
    files: Hashes

    @property
    def runtime_name(self) -> str:
        """The directory name. It differs between two builds of one version."""
        return f"{self.version}-{hashlib.sha256(json.dumps(self.files, sort_keys=True).encode()).hexdigest()[:8]}"


def read_manifest(directory: Path) -> Manifest:
    """Read the manifest in `directory`. Raise INVALID_FILE if it is missing, invalid or in a newer format."""
    hint = "Download and unpack the set-up ZIP again."
    try:
        return Manifest.model_validate_json((directory / MANIFEST_NAME).read_bytes())
    except FileNotFoundError:
        raise NwdError("INVALID_FILE", f"{directory} has no {MANIFEST_NAME}.", hint) from None
    except ValidationError as error:
        message = f"{MANIFEST_NAME} is damaged. {format_validation_error(error)}"
        raise NwdError("INVALID_FILE", message, hint) from None


def compute_hash(source: Path | bytes) -> str:
    """Return the SHA-256 of `source` in hexadecimal, or an empty string for a missing file."""
    if isinstance(source, bytes):
        return hashlib.sha256(source).hexdigest()
    try:
        with source.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError, NotADirectoryError:
        return ""


def compute_hashes(sources: Mapping[str, Path | bytes]) -> Hashes:
    """Return the hash of each of `sources`, computed concurrently."""
    with ThreadPoolExecutor(FILE_THREAD_COUNT) as executor:
        return dict(zip(sources, executor.map(compute_hash, sources.values()), strict=True))


def list_files(directory: Path) -> dict[str, Path]:
    """Return the files below `directory`, by relative path with forward slashes."""
    return {path.relative_to(directory).as_posix(): path for path in sorted(directory.rglob("*")) if path.is_file()}


def find_damaged_files(directory: Path, expected: Hashes) -> list[str]:
    """Return the names in `expected` whose files in `directory` are missing or have another hash."""
    actual = compute_hashes({name: directory / name for name in expected}) if directory.is_dir() else {}
    return [name for name in expected if actual.get(name) != expected[name]]
