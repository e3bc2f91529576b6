"""The disk cache of meshes, keyed by the content of their IFC file.

A file's meshes are stored in one or more parts, each written once under a unique name, so that several hosts share
the directory without a lock. The products of an unreadable part are meshed again.
"""

import logging
import os
import secrets
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

from nwd_host.common.settings import ensure_data_directory, load_mesh_cache_mb
from nwd_host.ifc.geometry.mesh import MeshBatch, MeshOutcome

log = logging.getLogger(__name__)

_FORMAT_VERSION = 5
"""Part of each file name, so that no version of nwd-mcp opens the parts of another."""
_MAX_PART_COUNT = 16


def find_parts(geometry_hash: str) -> list[Path]:
    """Return the files that hold meshes of the model with `geometry_hash`."""
    return list(_ensure_directory().glob(f"{_format_prefix(geometry_hash)}-*.npz"))


def create_part_path(geometry_hash: str) -> Path:
    """Return an unused path for more meshes of the model with `geometry_hash`."""
    return _ensure_directory() / f"{_format_prefix(geometry_hash)}-{secrets.token_hex(4)}.npz"


def load_outcomes(geometry_hash: str) -> dict[int, MeshOutcome]:
    """Return the cached outcomes for `geometry_hash` by STEP id. Unreadable parts are deleted, and many are merged."""
    outcomes: dict[int, MeshOutcome] = {}
    parts = find_parts(geometry_hash)
    for part in parts:
        try:
            with part.open("rb") as stream, np.load(stream) as arrays:
                outcomes.update(MeshBatch(**arrays).iterate_outcomes())
            os.utime(part)
        except (OSError, EOFError, ValueError, TypeError, zipfile.BadZipFile) as error:
            log.warning("Dropping %s from the mesh cache: %s", part.name, error)
            _remove_part(part)
    if len(parts) > _MAX_PART_COUNT:
        for part in parts:
            _remove_part(part)
    if parts:
        # The worker writes a prefetched part without checking the size limit.
        store_outcomes(geometry_hash, outcomes if len(parts) > _MAX_PART_COUNT else {})
    return outcomes


def store_outcomes(geometry_hash: str, outcomes: Mapping[int, MeshOutcome]) -> None:
    """Add `outcomes`, which may be empty, under `geometry_hash`, and evict parts that exceed the size limit."""
    max_bytes = load_mesh_cache_mb() * 1024**2
    batch = MeshBatch.from_outcomes(outcomes)
    try:
        if outcomes and sum(array.nbytes for array in batch) < max_bytes:
            batch.save(create_part_path(geometry_hash))
        _evict_oldest_parts(max_bytes)
    except OSError as error:
        log.warning("The mesh cache cannot be written: %s", error)


def _evict_oldest_parts(max_bytes: int) -> None:
    """Delete the least recently used parts until the cache fits in `max_bytes`."""
    parts = [(part.stat(), part) for part in _ensure_directory().glob("*.npz")]
    for stat, part in sorted(parts, key=lambda entry: -entry[0].st_mtime_ns):
        max_bytes -= stat.st_size
        if max_bytes < 0:
            _remove_part(part)


def _remove_part(part: Path) -> None:
    # On Windows another host may be reading it.
    with suppress(OSError):
        part.unlink()


def _ensure_directory() -> Path:
    return ensure_data_directory("cache/meshes")


def _format_prefix(geometry_hash: str) -> str:
    return f"{geometry_hash[:32]}-{_FORMAT_VERSION}-{_get_kernel_versions()}"


@cache
def _get_kernel_versions() -> str:
    return "-".join(map(version, ("ifcopenshell", "ifclite-geom", "manifold3d")))
