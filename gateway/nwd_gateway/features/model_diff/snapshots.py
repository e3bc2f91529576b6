"""Model snapshots: named revisions in the data directory."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from nwd_gateway.core.pagination import Page, Row, TablePage
from nwd_gateway.features.model_diff.revision import Identities, PropertyColumn, Revision
from nwd_gateway.features.model_diff.version_1 import migrate_revision
from nwd_gateway.storage.snapshot_file import (
    READ_ERRORS,
    FormatHeader,
    read_snapshot_body,
    read_snapshot_header,
    write_snapshot_file,
)
from nwd_gateway.storage.user_files import write_output_atomically
from nwd_host.common.errors import NwdError
from nwd_host.common.settings import ensure_data_directory
from nwd_host.contract.bulk_reads import Value
from nwd_host.contract.document import ReferenceSystem
from nwd_host.contract.primitive import Message
from nwd_host.contract.status import HostKind
from nwd_host.geometry.surface_moments import SHAPE_DTYPE

SNAPSHOT_VERSION = 2
SNAPSHOT_PREFIX = "snapshot:"
LISTING_HINT = "nwd_compare_models without arguments lists the snapshots."

_SUFFIX = ".model.gz"
_VALID_NAME = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))\w[\w .-]{0,79}")
_BODY_LIMIT = 2**31


class _Header(FormatHeader):
    format: Literal["nwd-mcp model snapshot"]
    saved: str
    title: str
    reader: HostKind
    whole_document: bool
    elements: int


class _StoredProperty(NamedTuple):
    label: str
    rows: bytes
    codes: bytes


class _Body(Message):
    """Arrays are little-endian bytes."""

    identities: Identities
    boxes: bytes
    shapes: bytes
    values: list[Value | None]
    properties: list[_StoredProperty]
    reference_systems: dict[str, ReferenceSystem] = {}  # noqa: RUF012 - pydantic copies defaults


def get_snapshot_path(name: str) -> Path:
    """Return the file of the snapshot `name`. Names are case-insensitive, as Windows would make them anyway."""
    name = name.strip().lower().removeprefix(SNAPSHOT_PREFIX).strip()
    if not _VALID_NAME.fullmatch(name):
        hint = "Use up to 80 letters, digits, spaces, dots and dashes."
        raise NwdError("INVALID_ARGUMENT", f"{name[:100]!r} is not a valid snapshot name.", hint)
    return ensure_data_directory("snapshots") / f"{name}{_SUFFIX}"


def format_snapshot_reference(path: Path) -> str:
    """Return `snapshot:<name>` for the file `path`."""
    return SNAPSHOT_PREFIX + path.name.removesuffix(_SUFFIX)


def check_name_unused(path: Path) -> None:
    """Raise FILE_EXISTS if there is a snapshot at `path`."""
    if path.exists():
        message = f"{format_snapshot_reference(path)} exists, and is never replaced."
        raise NwdError("FILE_EXISTS", message, "Choose another name.")


def write_snapshot(path: Path, revision: Revision) -> None:
    """Store `revision` at `path`, which must not exist."""
    from filelock import FileLock

    header = _Header(
        format="nwd-mcp model snapshot",
        version=1 if revision.is_version_1 else SNAPSHOT_VERSION,
        saved=datetime.now(UTC).isoformat(timespec="seconds"),
        title=revision.title,
        reader=revision.reader,
        whole_document=revision.whole_document,
        elements=len(revision),
    )
    body = _Body.model_construct(
        identities=revision.identities,
        boxes=revision.boxes.astype("<f8").tobytes(),
        shapes=revision.get_shapes(np.arange(len(revision), dtype=np.int32)).tobytes(),
        values=list(revision.values),
        reference_systems=revision.reference_systems,
        properties=[
            _StoredProperty(column.label, column.rows.astype("<i4").tobytes(), column.codes.astype("<i4").tobytes())
            for column in revision.properties.values()
        ],
    )
    if len(encoded := body.model_dump_json().encode()) >= _BODY_LIMIT:
        message = "The snapshot would be larger than 2 GiB, and could not be read back."
        raise NwdError("INVALID_ARGUMENT", message, "Save one model at a time.")
    with FileLock(path.with_name(".models.lock")):
        check_name_unused(path)
        with write_output_atomically(path) as temporary_path:
            write_snapshot_file(temporary_path, header, [encoded, b"\n"])


def read_snapshot(path: Path) -> Revision:
    """Read the snapshot at `path`, or raise NOT_FOUND or INVALID_FILE."""
    header = _read_header(path)
    with _translate_read_errors(path):
        revision = _decode_body(header, _Body.model_validate_json(read_snapshot_body(path, _BODY_LIMIT)))
    return migrate_revision(revision) if header.version == 1 else revision


def list_snapshots(page: Page) -> TablePage:
    """Return `page` of the snapshots, newest first."""
    paths = sorted(ensure_data_directory("snapshots").glob(f"[!.]*{_SUFFIX}"), key=lambda path: -path.stat().st_mtime)
    rows = [_build_row(path) for path in paths[page.get_slice(len(paths))]]
    return page.build_table(("snapshot", "saved", "of", "elements"), rows, len(paths))


def _decode_body(header: _Header, body: _Body) -> Revision:
    row_count = header.elements
    columns = [
        PropertyColumn(stored.label, np.frombuffer(stored.rows, "<i4"), np.frombuffer(stored.codes, "<i4"))
        for stored in body.properties
    ]
    if any(len(texts) != row_count for texts in body.identities) or any(
        len(c.rows) != len(c.codes) or (c.rows >= row_count).any() or (c.codes >= len(body.values)).any()
        for c in columns
    ):
        raise ValueError("The lengths and indexes of the columns are inconsistent.")
    return Revision(
        title=header.title,
        reader=header.reader,
        whole_document=header.whole_document,
        identities=body.identities,
        boxes=np.frombuffer(body.boxes, "<f8").reshape(row_count, 6),
        properties={column.label.casefold(): column for column in columns},
        values=body.values,
        get_shapes=np.frombuffer(body.shapes, SHAPE_DTYPE).reshape(row_count).__getitem__,
        reference_systems=body.reference_systems,
    )


def _build_row(path: Path) -> Row:
    try:
        header = _read_header(path)
    except NwdError as error:
        return format_snapshot_reference(path), None, error.message, None
    return format_snapshot_reference(path), header.saved, header.title, header.elements


def _read_header(path: Path) -> _Header:
    with _translate_read_errors(path):
        return read_snapshot_header(path, _Header, SNAPSHOT_VERSION, format_snapshot_reference(path))


@contextmanager
def _translate_read_errors(path: Path) -> Iterator[None]:
    reference = format_snapshot_reference(path)
    try:
        yield
    except FileNotFoundError:
        raise NwdError("NOT_FOUND", f"There is no {reference}.", LISTING_HINT) from None
    except READ_ERRORS:
        raise NwdError("INVALID_FILE", f"{reference} is damaged or unreadable.", LISTING_HINT) from None
