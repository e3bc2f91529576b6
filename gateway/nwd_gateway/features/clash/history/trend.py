"""The trend of clash counts over runs."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from nwd_gateway.features.clash.history.runs import ClashRun, iter_run_changes, list_runs
from nwd_gateway.features.clash.results.records import OPEN_STATUSES
from nwd_gateway.features.clash.results.snapshots import SnapshotCatalog
from nwd_gateway.model.index.model import Model
from nwd_host.contract.clash import ClashTest

DEFAULT_POINT_COUNT = 30
_MAX_ROUND_SPAN = timedelta(hours=12)


class TrendPoint(NamedTuple):
    """The counts after one round of runs. A test that did not run in it contributes its last `open` and `approved`."""

    time: datetime
    open: int
    """New, active or reviewed."""
    approved: int
    new: int
    """This and the following fields are as in `nwd_compare_clashes`. In a test's first run, every clash is new."""
    reopened: int
    fixed: int
    vanished: int


def compute_trend(model: Model, tests: Sequence[ClashTest], max_points: int = DEFAULT_POINT_COUNT) -> list[TrendPoint]:
    """Return a point for each of the last `max_points` rounds of `tests` in `model`, oldest first."""
    catalog = SnapshotCatalog(model.document)
    histories = [list_runs(model, catalog, test) for test in tests]
    round_indexes, times = assign_rounds(histories)
    first_round = max(len(times) - max_points, 0)
    totals: list[Counter[str]] = [Counter() for _ in times]
    for runs in histories:
        start = max(sum(round_indexes[id(run)] <= first_round for run in runs) - 1, 0)
        previous: Counter[str] = Counter()
        for run, _, changes in iter_run_changes(runs, start):
            index = round_indexes[id(run)]
            totals[index].update(change.kind for change in changes)
            present = (change.clash for change in changes if not change.is_gone)
            current = Counter("open" if clash.status in OPEN_STATUSES else "approved" for clash in present)
            for total in totals[index:]:
                total.update(current)
                total.subtract(previous)
            previous = current
    points = zip(times[first_round:], totals[first_round:], strict=True)
    return [TrendPoint(time, *(total[name] for name in TrendPoint._fields[1:])) for time, total in points]


def assign_rounds(histories: Sequence[Sequence[ClashRun]]) -> tuple[dict[int, int], list[datetime]]:
    """Return the index of each run's round by `id(run)`, and each round's end. `histories` has the runs of each test.

    A round is a series of runs within `_MAX_ROUND_SPAN` in which no test repeats. The runs of one call stay together.
    """
    calls: dict[datetime, list[ClashRun]] = {}
    for runs in histories:
        for run in runs:
            calls.setdefault(run.time, []).append(run)
    indexes: dict[int, int] = {}
    starts: list[datetime] = []
    ends: list[datetime] = []
    round_test_ids: set[str] = set()
    for time, runs in sorted(calls.items()):
        test_ids = {run.test.id for run in runs}
        if not starts or test_ids & round_test_ids or time - starts[-1] > _MAX_ROUND_SPAN:
            starts.append(time)
            ends.append(time)
            round_test_ids.clear()
        ends[-1] = time
        round_test_ids |= test_ids
        indexes |= dict.fromkeys(map(id, runs), len(starts) - 1)
    return indexes, ends
