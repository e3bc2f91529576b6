"""Finding the earlier state of the tests that a comparison or a restore refers to."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from operator import attrgetter
from typing import NamedTuple

from nwd_gateway.core.pagination import Page, TablePage
from nwd_gateway.features.clash.results.records import ResultSet, flatten_clashes, parse_time
from nwd_gateway.features.clash.results.snapshots import (
    AFTER_RUN,
    SNAPSHOT_SUFFIX,
    Snapshot,
    SnapshotCatalog,
    find_snapshots_by_id,
    read_snapshot,
)
from nwd_gateway.storage.user_files import resolve_input_file
from nwd_host.common.errors import NwdError
from nwd_host.contract.clash import STATUSES, ClashTest

LISTING_HINT = "nwd_compare_clashes(list_snapshots=true) lists the snapshots."

_SNAPSHOT_ID = re.compile(r"\d{8}-\d{6}-\d{3}")


class ClashState(NamedTuple):
    """The results of some tests at one time."""

    name: str
    tests: list[ResultSet]
    timestamp: datetime
    snapshot_id: str | None = ""
    """None for the current results, and empty for a report."""


def list_snapshots_before_last_run(
    catalog: SnapshotCatalog, test: ClashTest, latest_id: str | None = None
) -> list[Snapshot]:
    """Return the snapshots of `test` that precede its last run, newest first. Those after `latest_id` are ignored."""
    history = [entry for entry in catalog.iter_history(test.id) if latest_id is None or entry.header.id <= latest_id]
    for index, snapshot in enumerate(history):
        if snapshot.header.test.last_run != test.last_run:
            # A user ran it in Clash Detective, or a run was undone.
            return [old for old in history[index:] if old.header.test.last_run <= test.last_run or not test.last_run]
        if snapshot.header.reason == AFTER_RUN:
            return history[index + 1 :]
    return []


def load_named_state(reference: str, argument: str = "source") -> ClashState:
    """Load `reference`: a snapshot id, a snapshot file or a Navisworks XML report. Errors call it `argument`."""
    reference = reference.strip()
    if _SNAPSHOT_ID.fullmatch(reference):
        if not (snapshots := find_snapshots_by_id(reference)):
            raise NwdError("NOT_FOUND", f"There is no snapshot {reference}.", LISTING_HINT)
        return load_snapshot_state(snapshots)
    if reference.lower().endswith(SNAPSHOT_SUFFIX):
        return load_snapshot_state([read_snapshot(resolve_input_file(reference))])
    if not reference.lower().endswith(".xml"):
        message = f"{argument}={reference[:80]!r} is neither a snapshot id nor an XML report."
        raise NwdError("INVALID_ARGUMENT", message, LISTING_HINT)
    from nwd_gateway.features.clash.xml_report_reader import read_report

    path = resolve_input_file(reference)
    tests = read_report(path)
    times = [time for clash in flatten_clashes(tests) if (time := parse_time(clash.created))]
    return ClashState(path.name, tests, max(times, default=datetime.now(UTC)))


def load_snapshot_state(snapshots: Sequence[Snapshot]) -> ClashState:
    """Load `snapshots` as one state, which is named after the newest."""
    newest = max(snapshots, key=lambda snapshot: snapshot.header.id)
    result_sets = [snapshot.read_results() for snapshot in snapshots]
    return ClashState(newest.header.id, result_sets, newest.timestamp, newest.header.id)


def pair_tests(
    earlier: Sequence[ResultSet], later: Sequence[ResultSet]
) -> list[tuple[ResultSet | None, ResultSet | None]]:
    """Pair `earlier` with `later` by test id, then by name. If each holds one test, the two are paired."""
    if len(earlier) == len(later) == 1:
        return [(earlier[0], later[0])]
    unpaired = {old.test.id: old for old in earlier}
    partners = [unpaired.pop(new.test.id, None) for new in later]
    ids_by_name = {old.test.name: test_id for test_id, old in reversed(unpaired.items())}
    for index, new in enumerate(later):
        if partners[index] is None:
            partners[index] = unpaired.pop(ids_by_name.get(new.test.name, ""), None)
    return [*zip(partners, later, strict=True), *((old, None) for old in unpaired.values())]


def list_snapshots(tests: Sequence[ClashTest], page: Page) -> TablePage:
    """Return `page` of the snapshots of `tests`, or of all documents if `tests` is empty."""
    catalog, test_ids = SnapshotCatalog(), [test.id for test in tests] or [""]
    headers = [snapshot.header for test_id in test_ids for snapshot in catalog.iter_history(test_id)]
    rows = [
        (header.id, header.reason, header.document, header.test.name, *(header.counts.get(s, 0) for s in STATUSES))
        for header in sorted(headers, key=attrgetter("id"), reverse=True)
    ]
    return page.paginate(("snapshot", "reason", "document", "test", *STATUSES), rows)
