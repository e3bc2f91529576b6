"""The runs of a test, reconstructed from its snapshots and its current results."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.features.clash.history.comparison import ClashChange, compare_runs
from nwd_gateway.features.clash.history.missing_results import explain_from_results
from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.results.records import ResultSet, parse_time
from nwd_gateway.features.clash.results.snapshots import AFTER_RUN, Snapshot, SnapshotCatalog
from nwd_gateway.model.index.model import Model
from nwd_host.common.errors import NwdError
from nwd_host.contract.clash import ClashTest

MAX_EARLIER_RUNS = 4
"""How many earlier runs are searched for a clash before it counts as new rather than reopened."""


class ClashRun(NamedTuple):
    """One run of one test."""

    test: ClashTest
    time: datetime
    snapshot_id: str | None
    """The snapshot that was taken right after it. None for a run in Clash Detective."""
    read_results: Callable[[], ResultSet]
    """Returns the results with the reviews that they had last, before the next run."""
    is_current: bool = False
    clash_count: int = 0
    """The number of unresolved clashes in its last snapshot."""


class RunChanges(NamedTuple):
    """A run, compared with the one before it."""

    run: ClashRun
    previous: ClashRun | None
    changes: list[ClashChange]


def list_runs(model: Model, catalog: SnapshotCatalog, test: ClashTest) -> list[ClashRun]:
    """Return the runs of `test` in `model` that `catalog` knows, and the current one, oldest first."""
    groups: list[list[Snapshot]] = []
    for snapshot in reversed(list(catalog.iter_history(test.id))):
        header = snapshot.header
        if test.last_run and header.test.last_run > test.last_run:
            continue  # undone, or closed without saving
        while header.reason != AFTER_RUN and groups and groups[-1][0].header.test.last_run > header.test.last_run:
            groups.pop()  # likewise, but the test has run again since
        if header.reason == AFTER_RUN or not groups or groups[-1][0].header.test.last_run != header.test.last_run:
            groups.append([])
        groups[-1].append(snapshot)
    runs = [_build_run(group[0], group[-1]) for group in groups]
    read_current = partial(_read_current_results, model, test)
    if runs and runs[-1].test.last_run == test.last_run:
        runs[-1] = runs[-1]._replace(read_results=read_current, is_current=True)
    elif test.last_run or loader.load_test_results(model, test).clashes:
        runs.append(ClashRun(test, parse_time(test.last_run) or datetime.now(UTC), None, read_current, is_current=True))
    return runs


def find_run(catalog: SnapshotCatalog, results: ResultSet, snapshot_id: str | None) -> ClashRun:
    """Return the run that produced `results`: those of the snapshot `snapshot_id`, or for None the current."""
    test = results.test
    for snapshot in catalog.iter_history(test.id):
        header = snapshot.header
        is_same_run = header.reason == AFTER_RUN and header.test.last_run == test.last_run
        if is_same_run and (snapshot_id is None or header.id <= snapshot_id):
            return ClashRun(header.test, snapshot.timestamp, header.id, lambda: results)
    time = parse_time(test.last_run) or datetime.now(UTC)
    return ClashRun(test, time, None, lambda: results, is_current=snapshot_id is None)


def iter_run_changes(runs: Sequence[ClashRun], start: int = 0) -> Iterator[RunChanges]:
    """Compare each of `runs` from the index `start` with its predecessor. A run with a damaged snapshot is skipped."""
    previous: ClashRun | None = None
    history: list[ResultSet] = []
    for index in range(max(start - MAX_EARLIER_RUNS - 1, 0), len(runs)):
        raise_if_cancelled()
        if (results := _try_read_results(runs[index])) is None:
            continue
        if index >= start:
            before = history[0] if history else ResultSet(results.test, [])
            earlier = (clash for result_set in history[1:] for clash in result_set.clashes)
            explain_missing = partial(explain_from_results, before.test, results)
            yield RunChanges(
                runs[index], previous, compare_runs(before.clashes, results.clashes, explain_missing, earlier)
            )
        previous, history = runs[index], [results, *history[:MAX_EARLIER_RUNS]]


def _try_read_results(run: ClashRun) -> ResultSet | None:
    try:
        return run.read_results()
    except NwdError as error:
        if error.code != "INVALID_FILE":
            raise
        return None


def _build_run(first: Snapshot, last: Snapshot) -> ClashRun:
    test = first.header.test
    clash_count = sum(count for status, count in last.header.counts.items() if status != "resolved")
    if first.header.reason == AFTER_RUN:
        return ClashRun(test, first.timestamp, first.header.id, last.read_results, clash_count=clash_count)
    return ClashRun(
        test, parse_time(test.last_run) or first.timestamp, None, last.read_results, clash_count=clash_count
    )


def _read_current_results(model: Model, test: ClashTest) -> ResultSet:
    return ResultSet(test, loader.add_clash_boxes(model, loader.load_test_results(model, test).clashes))
