"""Clash snapshots: timestamped copies of tests with their reviews, in the data directory.

A file holds one test. Its name derives from the test's id, so it follows the test through renaming and Save As.
"""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, cached_property, lru_cache
from itertools import chain, islice
from pathlib import Path
from types import GenericAlias
from typing import Any, Literal, NamedTuple, get_type_hints

from pydantic import TypeAdapter
from pydantic_core import to_json

from nwd_gateway.features.clash.results.factorize import factorize_elements
from nwd_gateway.features.clash.results.partition import NO_GROUP, get_current_partition
from nwd_gateway.features.clash.results.records import Clash, Element, Group, ResultSet, count_statuses
from nwd_gateway.storage.snapshot_file import (
    READ_ERRORS,
    FormatHeader,
    read_snapshot_body,
    read_snapshot_header,
    write_snapshot_file,
)
from nwd_host.common.atomic_file import replace_atomically
from nwd_host.common.errors import NwdError
from nwd_host.common.settings import ensure_data_directory, get_data_root
from nwd_host.contract.clash import ClashTest, Comment, Status
from nwd_host.contract.document import DocumentInfo
from nwd_host.contract.primitive import Point

SNAPSHOT_VERSION = 3
"""Version 3 added `Group.issue`."""
SNAPSHOT_SUFFIX = ".clashes.gz"
AFTER_RUN = "after run"

_ID_FORMAT = "%Y%m%d-%H%M%S-%f"
_MAX_BODY_BYTES = 2**30
_NAME_BASED_UUID = re.compile(r"\w{8}-\w{4}-5.*")
_ROWS_PER_CHUNK = 1000
"""Rows are streamed: holding a million at once costs far more than a thousand chunks do."""

ElementCompleter = Callable[[list[Element]], list[Element]]
"""Returns the same elements, with every field that a snapshot stores."""


class SnapshotHeader(FormatHeader):
    format: Literal["nwd-mcp clash snapshot"]
    id: str
    """The time of the snapshot, in UTC to the millisecond. The tests of one call share it."""
    reason: str
    document: str
    test: ClashTest
    counts: dict[Status, int]
    model_paths: tuple[str, ...] = ()


class _ClashRow(NamedTuple):
    """A stored `Clash`: a JSON array in this order. Version 2 added the fields that have defaults."""

    id: str
    name: str
    status: Status
    distance: float | None
    point: Point
    a_index: int
    b_index: int
    level: str
    grid: str
    room: str
    group_index: int
    created: str
    assignee: str
    priority: int
    due: str
    comments: tuple[Comment, ...]
    origin: str
    overlap_volume: float | None = None
    engine: int = 0
    not_tested: str = ""
    approved_distance: float | None = None
    approved_volume: float | None = None
    not_fixed: str = ""
    suspended_status: Status | None = None


class Snapshot(NamedTuple):
    path: Path
    header: SnapshotHeader

    @property
    def timestamp(self) -> datetime:
        """Return the time at which the snapshot was taken."""
        return datetime.strptime(self.header.id, _ID_FORMAT).replace(tzinfo=UTC)

    def read_results(self) -> ResultSet:
        """Read the test's clashes, or raise INVALID_FILE."""
        return ResultSet(self.header.test, _read_clashes(self.path, self.header.test.id, self.header.version))


class SnapshotCatalog:
    """The snapshot files as they were at first use. One directory listing serves any number of tests."""

    def __init__(self, document: DocumentInfo | None = None) -> None:
        self._title = document and document.title
        self._model_paths = {model.path for model in document.models} if document else set()

    @cached_property
    def _paths_by_hash(self) -> dict[str, list[Path]]:
        paths: dict[str, list[Path]] = {}
        for path in (get_data_root() / "snapshots").glob(f"[0-9]*_*{SNAPSHOT_SUFFIX}"):
            paths.setdefault(path.name.removesuffix(SNAPSHOT_SUFFIX).rpartition("_")[2], []).append(path)
        return paths

    def iter_history(self, test_id: str | None = None) -> Iterator[Snapshot]:
        """Yield the snapshots of `test_id`, or of every test, newest first. Damaged files are skipped."""
        by_hash = self._paths_by_hash
        paths = by_hash.get(_hash_test_id(test_id), []) if test_id else chain.from_iterable(by_hash.values())
        for path in sorted(paths, reverse=True):
            if (header := _read_header(path)) and not self._is_of_another_document(header):
                yield Snapshot(path, header)

    def read_latest(self, test_id: str) -> ResultSet | None:
        """Return the newest snapshot of `test_id`; None if there is none or it is damaged."""
        if snapshot := next(self.iter_history(test_id), None):
            with suppress(NwdError):
                return snapshot.read_results()
        return None

    def _is_of_another_document(self, header: SnapshotHeader) -> bool:
        # A test without a Guid has a name-based id, which tests of the same name in other documents share.
        if not (self._title and header.model_paths and _NAME_BASED_UUID.fullmatch(header.test.id)):
            return False
        return header.document != self._title and self._model_paths.isdisjoint(header.model_paths)


def create_snapshot_id() -> str:
    """Return the id of a snapshot that is taken now."""
    return datetime.now(UTC).strftime(_ID_FORMAT)[:-3]


def write_snapshot(
    snapshot_id: str,
    reason: str,
    document_title: str,
    result_set: ResultSet,
    complete_elements: ElementCompleter = list,
    model_paths: Sequence[str] = (),
) -> None:
    """Store `result_set` under `snapshot_id`. `reason`, `document_title` and `model_paths` go into the header."""
    header = SnapshotHeader(
        format="nwd-mcp clash snapshot",
        version=SNAPSHOT_VERSION,
        id=snapshot_id,
        reason=reason,
        document=document_title,
        test=result_set.test,
        counts=count_statuses(result_set.clashes),
        model_paths=tuple(model_paths),
    )
    path = ensure_data_directory("snapshots") / f"{snapshot_id}_{_hash_test_id(result_set.test.id)}{SNAPSHOT_SUFFIX}"
    with replace_atomically(path, private=True) as temporary_path:
        write_snapshot_file(temporary_path, header, _encode_body(result_set.clashes, complete_elements))


def find_snapshots_by_id(snapshot_id: str) -> list[Snapshot]:
    """Return the snapshot of each test that was stored under `snapshot_id`."""
    paths = (get_data_root() / "snapshots").glob(f"{snapshot_id}_*{SNAPSHOT_SUFFIX}")
    return [read_snapshot(path) for path in sorted(paths)]


def read_snapshot(path: Path) -> Snapshot:
    """Read the header of the snapshot at `path`, or raise INVALID_FILE."""
    if header := _read_header(path):
        return Snapshot(path, header)
    raise _build_damaged_error(path)


def _read_header(path: Path) -> SnapshotHeader | None:
    """Return None for a damaged file. A newer format raises."""
    try:
        return read_snapshot_header(path, SnapshotHeader, SNAPSHOT_VERSION, path.name)
    except READ_ERRORS:
        return None


def _hash_test_id(test_id: str) -> str:
    """Return a safe part of a file name, which an id from a document is not."""
    return hashlib.sha256(test_id.encode()).hexdigest()[:16]


def _encode_body(clashes: list[Clash], complete_elements: ElementCompleter) -> Iterator[bytes]:
    """Yield the JSON array of the elements, the groups and the rows."""
    element_indexes, elements = factorize_elements(clashes)
    partition = get_current_partition(clashes)
    indexes = (*element_indexes.T.tolist(), (partition.labels - NO_GROUP).tolist())
    yield b"["
    yield from _encode_list(element._replace(key="") for element in complete_elements(elements))
    yield b","
    yield from _encode_list(chain([None], partition.groups))
    yield b","
    yield from _encode_list(map(_to_row, clashes, *indexes, strict=True))
    yield b"]"


def _encode_list(items: Iterator[object]) -> Iterator[bytes]:
    yield b"[" + to_json(list(islice(items, _ROWS_PER_CHUNK)))[1:-1]
    while chunk := list(islice(items, _ROWS_PER_CHUNK)):
        yield b"," + to_json(chunk)[1:-1]
    yield b"]"


# These two run for every row, and `tuple.__new__` is much faster than a NamedTuple's constructor.
def _to_row(clash: Clash, a_index: int, b_index: int, group_index: int) -> _ClashRow:
    return tuple.__new__(_ClashRow, (
        clash.id, clash.name, clash.status, clash.distance, clash.point, a_index, b_index,
        clash.level, clash.grid, clash.room, group_index, clash.created,
        clash.assignee, clash.priority, clash.due, clash.comments, clash.origin,
        clash.overlap_volume, clash.engine, clash.not_tested,
        clash.approved_distance, clash.approved_volume, clash.not_fixed, clash.suspended_status,
    ))  # fmt: skip


def _from_row(row: _ClashRow, test_id: str, elements: list[Element], groups: list[Group | None]) -> Clash:
    return tuple.__new__(Clash, (
        row.id, test_id, row.name, row.status, row.distance, row.point, elements[row.a_index], elements[row.b_index],
        row.level, row.grid, row.room, groups[row.group_index], row.created,
        row.assignee, row.priority, row.due, row.comments, row.origin,
        row.overlap_volume, row.engine, row.not_tested,
        row.approved_distance, row.approved_volume, row.not_fixed, row.suspended_status,
    ))  # fmt: skip


@cache
def _get_body_codec(version: int) -> TypeAdapter[Any]:
    """Validate rows as plain tuples, which is faster and requires the exact field count of `version`."""
    field_count = len(_ClashRow._fields) - (len(_ClashRow._field_defaults) if version < 2 else 0)
    row_type = GenericAlias(tuple, tuple(get_type_hints(_ClashRow).values())[:field_count])
    body_type: Any = GenericAlias(tuple, (list[Element], list[Group | None], GenericAlias(list, row_type)))
    return TypeAdapter(body_type)


@lru_cache(maxsize=2)
def _read_clashes(path: Path, test_id: str, version: int) -> list[Clash]:
    try:
        elements, groups, rows = _get_body_codec(version).validate_json(read_snapshot_body(path, _MAX_BODY_BYTES))
        defaults = tuple(_ClashRow._field_defaults.values()) if version < 2 else ()
        return [_from_row(tuple.__new__(_ClashRow, row + defaults), test_id, elements, groups) for row in rows]
    except (*READ_ERRORS, IndexError):
        raise _build_damaged_error(path) from None


def _build_damaged_error(path: Path) -> NwdError:
    return NwdError("INVALID_FILE", f"{path.name} is damaged, or is not a clash snapshot.", "Choose another snapshot.")
