"""What a run tested: the identity, box and shape of the elements, so that a later run can tell which changed.

Each run has one small file. It refers to one model snapshot per file by content hash, so unchanged models share theirs.
"""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic_core import to_json

from nwd_gateway.core.jobs import report_progress
from nwd_gateway.features.clash.definitions.sides import SIDE_NAMES, SideResolver
from nwd_gateway.features.clash.results.records import ResultSet, shorten_id
from nwd_gateway.features.model_diff import snapshots
from nwd_gateway.features.model_diff.outlines import read_outlines
from nwd_gateway.features.model_diff.revision import Revision
from nwd_gateway.model.index.column import Mask, Positions, mask_to_positions
from nwd_gateway.model.index.model import Items
from nwd_gateway.storage.snapshot_file import (
    READ_ERRORS,
    FormatHeader,
    read_snapshot_body,
    read_snapshot_header,
    write_snapshot_file,
)
from nwd_host.common.atomic_file import replace_atomically
from nwd_host.common.errors import NwdError
from nwd_host.common.settings import ensure_data_directory
from nwd_host.contract.clash import ClashTest
from nwd_host.contract.primitive import Message

RECORD_VERSION = 1
_MAX_BODY_BYTES = 2**30


class TestedElements(Message):
    """One test's part of a record. Rows count through the elements of all the record's models, in order."""

    tested: bytes
    """A bit for each row."""
    clashes: dict[str, tuple[int, int]]
    """The rows of the two elements of each unresolved clash, by its short id."""


class RunRecord(NamedTuple):
    models: list[Revision]
    tests: dict[str, TestedElements]
    """By test id."""


class _Header(FormatHeader):
    format: Literal["nwd-mcp clash run"]


class _Body(Message):
    digests: list[str]
    tests: dict[str, TestedElements]


def capture_record(resolver: SideResolver, result_sets: Sequence[ResultSet]) -> RunRecord:
    """Read the current state of the elements that the tests of `result_sets` cover in the model of `resolver`."""
    report_progress("Recording the tested elements")
    index = resolver.model.get_index()
    tested = {entry.test.id: find_tested_elements(resolver, entry.test) for entry in result_sets}
    is_tested = np.zeros(len(index.tree), np.bool_)
    for positions in tested.values():
        is_tested[positions] = True
    models, positions = read_outlines(resolver.model, Items(index, mask_to_positions(is_tested)))
    rows = np.full(len(index.tree), -1, np.int32)
    rows[positions] = np.arange(len(positions))
    tests = {}
    for test, clashes in result_sets:
        clashes = [clash for clash in clashes if clash.status != "resolved" and clash.a.key and clash.b.key]
        pairs = rows[index.tree.get_positions([side.key for clash in clashes for side in (clash.a, clash.b)])]
        tests[test.id] = TestedElements.model_construct(
            tested=np.packbits(index.tree.to_mask(tested[test.id])[positions]).tobytes(),
            clashes={
                shorten_id(clash.id): (a, b)
                for clash, (a, b) in zip(clashes, pairs.reshape(-1, 2).tolist(), strict=True)
                if min(a, b) >= 0
            },
        )
    return RunRecord(models, tests)


def find_tested_elements(resolver: SideResolver, test: ClashTest) -> Positions:
    """Return the elements that a run of `test` covers in the model of `resolver`."""
    index = resolver.model.get_index()
    nodes = index.tree.expand_subtrees(resolver.get_positions(test, *SIDE_NAMES))
    return index.elements.find_distinct_owners(nodes[~resolver.skipped_as_hidden[nodes]])


def unpack_tested(record: RunRecord, test_id: str) -> Mask:
    """Return which rows of `record` the test `test_id` covered."""
    bits = np.frombuffer(record.tests[test_id].tested, np.uint8)
    return np.unpackbits(bits, count=sum(map(len, record.models))).astype(np.bool_)


def write_record(snapshot_id: str, record: RunRecord) -> None:
    """Store `record` for the run whose results are the snapshot `snapshot_id`."""
    digests = [_compute_digest(revision) for revision in record.models]
    for digest, revision in zip(digests, record.models, strict=True):
        if not (path := _get_model_path(digest)).exists():
            try:
                snapshots.write_snapshot(path, revision)
            except NwdError as error:
                if error.code != "FILE_EXISTS":  # another process has just stored the same content
                    raise
    body = _Body.model_construct(digests=digests, tests=record.tests).model_dump_json().encode()
    with replace_atomically(_get_record_path(snapshot_id), private=True) as temporary_path:
        write_snapshot_file(temporary_path, _Header(format="nwd-mcp clash run", version=RECORD_VERSION), [body])


def read_record(snapshot_id: str) -> RunRecord | None:
    """Return the record of the run whose results are the snapshot `snapshot_id`; None if it is missing or damaged."""
    path = _get_record_path(snapshot_id)
    try:
        read_snapshot_header(path, _Header, RECORD_VERSION, path.name)
        body = _Body.model_validate_json(read_snapshot_body(path, _MAX_BODY_BYTES))
    except READ_ERRORS:
        return None
    with suppress(NwdError):
        return RunRecord([snapshots.read_snapshot(_get_model_path(digest)) for digest in body.digests], body.tests)
    return None


def _compute_digest(revision: Revision) -> str:
    digest = hashlib.sha256(to_json([revision.reader, revision.identities]))
    digest.update(revision.boxes.tobytes())
    digest.update(revision.get_shapes(np.arange(len(revision), dtype=np.int32)).tobytes())
    return digest.hexdigest()[:32]


def _get_record_path(snapshot_id: str) -> Path:
    return ensure_data_directory("snapshots") / f"{snapshot_id}.run.gz"


def _get_model_path(digest: str) -> Path:
    return ensure_data_directory("snapshots") / f"{digest}.outline.gz"
