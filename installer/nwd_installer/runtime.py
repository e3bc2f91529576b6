"""Writing a runtime to its directory, and verifying that it starts before it is activated."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from nwd_host.common.atomic_file import replace_atomically
from nwd_host.common.errors import NwdError
from nwd_installer.launch import get_python_path
from nwd_installer.manifest import FILE_THREAD_COUNT, MANIFEST_NAME, compute_hash, find_damaged_files, read_manifest
from nwd_installer.payload import Payload
from nwd_installer.python_runtime import PythonRuntime, describe_runtime

_START_TIMEOUT_S = 300
# This also writes the byte code, without which a client's first start could time out.
_IMPORT_SCRIPT = """
import nwd_gateway.cli, nwd_gateway.server.app, nwd_gateway.server.mcp_server
import nwd_host.common.settings_sources, nwd_host.ifc.adapter, nwd_host.server.host_server
import duckdb, ifcopenshell.geom, ssl
nwd_host.ifc.adapter.IfcAdapter()
"""


def list_files_to_write(directory: Path, payload: Payload) -> list[str]:
    """Return the files of `payload`, including its manifest, that are missing or differ in `directory`."""
    recorded = {MANIFEST_NAME: compute_hash(_serialize_manifest(payload))}
    return find_damaged_files(directory, payload.manifest.files | recorded)


def write_files(directory: Path, payload: Payload, names: Sequence[str]) -> None:
    """Copy the files `names` of `payload` to `directory`, verifying each. The manifest, written last, completes it."""
    files = [name for name in names if name != MANIFEST_NAME]
    for parent in sorted({directory, *((directory / name).parent for name in files)}):
        parent.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(FILE_THREAD_COUNT) as executor:
        list(executor.map(lambda name: _write_verified_file(directory / name, payload, name), files))
    with replace_atomically(directory / MANIFEST_NAME) as temporary_path:
        temporary_path.write_bytes(_serialize_manifest(payload))


def verify_runtime(directory: Path) -> list[str]:
    """Return the files of the runtime in `directory` that do not match its manifest."""
    try:
        return find_damaged_files(directory, read_manifest(directory).files)
    except NwdError:
        return [MANIFEST_NAME]


def check_runtime_starts(directory: Path) -> None:
    """Raise HOST_ERROR unless the runtime in `directory` can import the gateway and the IFC host."""
    command = [str(get_python_path(directory)), "-I", "-c", _IMPORT_SCRIPT]
    try:
        result = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_START_TIMEOUT_S, check=False
        )
        reason = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        failure = result.returncode and (reason or f"exit status {result.returncode}")
    except (OSError, subprocess.TimeoutExpired) as error:
        failure = str(error)
    if failure:
        hint = "A virus scanner or an application-control policy may be blocking programs in that directory."
        raise NwdError("HOST_ERROR", f"The runtime in {directory} does not start: {failure}", hint)


def describe_embedded_runtime(directory: Path) -> PythonRuntime:
    """Return the paths with which the plug-in starts the runtime in `directory`."""
    description = describe_runtime(get_python_path(directory))
    # Outside Windows a copied Python still names the library of its original.
    copied_library = directory / "lib" / description.library.name
    return description.model_copy(update={"library": copied_library}) if copied_library.is_file() else description


def _serialize_manifest(payload: Payload) -> bytes:
    manifest = payload.manifest.model_copy(update={"files": dict(sorted(payload.manifest.files.items()))})
    return manifest.model_dump_json(indent=0).encode()


def _write_verified_file(path: Path, payload: Payload, name: str) -> None:
    source, expected_hash = payload.sources[name], payload.manifest.files[name]
    content = None
    with suppress(FileNotFoundError):
        content = source if isinstance(source, bytes) else source.read_bytes()
    if content is None or compute_hash(content) != expected_hash:
        hint = "Install from a fresh copy of the set-up ZIP; a virus scanner may have removed or changed the file."
        raise NwdError("INVALID_FILE", f"{name} is missing or does not match the manifest of hashes.", hint)
    # Only the content is copied: .NET refuses an assembly that keeps the mark of a downloaded file.
    path.write_bytes(content)
    if os.name != "nt" and isinstance(source, Path):
        shutil.copymode(source, path)
