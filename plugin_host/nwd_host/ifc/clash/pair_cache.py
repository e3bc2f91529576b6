"""The outcome of a test's last run on disk, so that the next run tests only pairs with a changed element.

An element is identified by a digest of its reference, triangles and placement, so an entry is never stale.
"""

import hashlib
import logging
import time
import zipfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nwd_host.common.atomic_file import replace_atomically
from nwd_host.common.settings import ensure_data_directory
from nwd_host.geometry.clashes import Hit
from nwd_host.ifc.clash.bodies import compute_shape_digests
from nwd_host.ifc.document import ItemRef
from nwd_host.ifc.geometry.mesh import Mesh

log = logging.getLogger(__name__)

Digests = NDArray[np.int64]
Rows = NDArray[np.intp]

_MAX_AGE_S = 90 * 24 * 3600
_HIT_DTYPE = np.dtype(
    [("a", "i8"), ("b", "i8"), ("distance", "f8"), ("point", "f8", 3), ("volume", "f8"), ("decided", "?")]
)


class CachedRun(NamedTuple):
    a: Digests
    b: Digests
    hits: NDArray[np.void]
    """Of `_HIT_DTYPE`, with digests in place of rows and NaN for no volume."""


class PairResults(NamedTuple):
    hits: list[Hit]
    changed_rows: Rows
    """The elements that the cached run had not tested."""


def compute_digests(refs: Sequence[ItemRef], meshes: Sequence[Mesh]) -> Digests:
    """Return a 64-bit digest for each element, of its reference in `refs` and its mesh in `meshes`."""
    digests = []
    for ref, mesh, shape_digest in zip(refs, meshes, compute_shape_digests(meshes), strict=True):
        content = shape_digest + mesh.matrix.tobytes() + ascii(tuple(ref)).encode()
        digests.append(hashlib.sha256(content).digest()[:8])
    return np.frombuffer(b"".join(digests), np.int64)


def find_incrementally(
    cache_key: object, digests: Digests, a: Rows, b: Rows, find_hits: Callable[[Rows, Rows], Iterable[Hit]]
) -> PairResults:
    """Return the hits between rows `a` and `b` of `digests`, calling `find_hits` only for pairs that are not cached.

    `cache_key` must identify the test and everything except geometry that `find_hits` depends on.
    """
    path = ensure_data_directory("cache/clashes") / f"{hashlib.sha256(ascii(cache_key).encode()).hexdigest()[:32]}.npz"
    cached = _read_run(path)
    is_cached_a, is_cached_b = np.isin(digests[a], cached.a), np.isin(digests[b], cached.b)
    hits = _select_hits(cached, digests, a[is_cached_a], b[is_cached_b])
    for first, second in ((a[~is_cached_a], b), (a[is_cached_a], b[~is_cached_b])):
        if len(first) and len(second):
            hits += find_hits(first, second)
    hits = list({frozenset((hit.a, hit.b)): hit for hit in hits}.values())
    _write_run(path, CachedRun(digests[a], digests[b], _encode_hits(hits, digests)))
    return PairResults(hits, np.union1d(a[~is_cached_a], b[~is_cached_b]))


def remove_unused_runs() -> None:
    """Delete the cached runs that no test has used for `_MAX_AGE_S`."""
    for path in ensure_data_directory("cache/clashes").glob("*.npz"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _MAX_AGE_S:
                path.unlink()


def _select_hits(cached: CachedRun, digests: Digests, a: Rows, b: Rows) -> list[Hit]:
    rows_a, rows_b = (dict(zip(digests[rows].tolist(), rows.tolist(), strict=True)) for rows in (a, b))
    hits = []
    columns = (cached.hits[name].tolist() for name in _HIT_DTYPE.names or ())
    for first, second, distance, (x, y, z), volume, decided in zip(*columns, strict=True):
        if first not in rows_a or second not in rows_b:
            first, second = second, first
        if first in rows_a and second in rows_b:
            overlap_volume = None if np.isnan(volume) else volume
            hits.append(Hit(rows_a[first], rows_b[second], distance, (x, y, z), overlap_volume, decided))
    return hits


def _encode_hits(hits: Sequence[Hit], digests: Digests) -> NDArray[np.void]:
    volumes = (np.nan if hit.overlap_volume is None else hit.overlap_volume for hit in hits)
    records = [
        (digests[hit.a], digests[hit.b], hit.distance, hit.point, volume, hit.decided)
        for hit, volume in zip(hits, volumes, strict=True)
    ]
    return np.array(records, _HIT_DTYPE)


def _read_run(path: Path) -> CachedRun:
    try:
        with path.open("rb") as stream, np.load(stream) as arrays:
            return CachedRun(**arrays)
    except OSError, EOFError, ValueError, TypeError, zipfile.BadZipFile:
        return CachedRun(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, _HIT_DTYPE))


def _write_run(path: Path, run: CachedRun) -> None:
    try:
        with replace_atomically(path) as temporary_path:
            np.savez(temporary_path, **run._asdict())
    except OSError as error:
        log.warning("The clash cache cannot be written: %s", error)
