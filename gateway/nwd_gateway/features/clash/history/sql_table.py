"""The SQL table `clash_history`: a row per clash per run."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from operator import attrgetter
from typing import TYPE_CHECKING

from nwd_gateway.core.jobs import report_progress
from nwd_gateway.features.clash.history.runs import ClashRun, iter_run_changes, list_runs
from nwd_gateway.features.clash.history.trend import assign_rounds
from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.results.elements import ELEMENT_FIELDS
from nwd_gateway.features.clash.results.records import parse_time, shorten_id
from nwd_gateway.features.clash.results.snapshots import SnapshotCatalog
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.sql_table import SqlTable
from nwd_host.common.errors import NwdError

if TYPE_CHECKING:
    from nwd_gateway.features.clash.history.causes import CauseFinder

ROW_LIMIT = 2_000_000

_TEXT_FIELDS = ("name", "assignee", "due", "level", "grid", "room")
_ELEMENT_PATHS = tuple(f"{side}.{name}" for side in "ab" for name in ELEMENT_FIELDS)
_get_texts = attrgetter(*_TEXT_FIELDS, *_ELEMENT_PATHS)
_TYPES: dict[str, type] = {
    "run": int,
    "run_time": datetime,
    **dict.fromkeys(("test", "id", "first_id", "change", "cause", "status", "group"), str),
    "priority": int,
    "created": datetime,
    **dict.fromkeys(("distance", "x", "y", "z"), float),
    **dict.fromkeys((*_TEXT_FIELDS, *(path.replace(".", "_") for path in _ELEMENT_PATHS)), str),
}


def build_history_table(model: Model, name: str) -> SqlTable:
    """Return the table `name`: a row per clash per run of the tests in `model`, and one where a clash disappeared."""
    from nwd_gateway.features.clash.history.causes import CauseFinder

    catalog, tests = SnapshotCatalog(model.document), loader.read_tests(model)
    histories = [list_runs(model, catalog, test) for test in tests]
    if (row_count := sum(run.clash_count for runs in histories for run in runs)) > ROW_LIMIT:
        message = f"{name} would have {row_count:,} rows, and the limit is {ROW_LIMIT:,}."
        raise NwdError("INVALID_ARGUMENT", message, "Move old files out of snapshots/ in the data directory.")
    round_indexes, _ = assign_rounds(histories)
    finder = CauseFinder(model)
    streams = [
        _iter_run_rows(finder, test.name, runs, round_indexes) for test, runs in zip(tests, histories, strict=True)
    ]
    # Run by run rather than test by test, so that the tests of one call share one matching of elements.
    schedule = sorted((run.time, index) for index, runs in enumerate(histories) for run in runs)
    rows: list[Sequence[object]] = []
    for done_count, (_, index) in enumerate(schedule):
        report_progress("Reading the clash history", done_count, len(schedule))
        rows += next(streams[index], ())
    return SqlTable(_TYPES, rows)


def _iter_run_rows(
    finder: CauseFinder, test_name: str, runs: Sequence[ClashRun], round_indexes: dict[int, int]
) -> Iterator[list[Sequence[object]]]:
    first_ids: dict[str, str] = {}
    for run, previous, changes in iter_run_changes(runs):
        causes = (previous and finder.explain_changes(previous, run, changes)) or [None] * len(changes)
        head = (round_indexes[id(run)] + 1, run.time.replace(tzinfo=None), test_name)
        rows: list[Sequence[object]] = []
        for change, cause in zip(changes, causes, strict=True):
            clash, created = change.clash, parse_time(change.first_found)
            clash_id = shorten_id(clash.id)
            first_id = first_ids[clash.id] = first_ids.get(change.previous_id or clash.id, clash_id)
            status = "resolved" if change.is_gone else clash.status
            state = (
                change.kind,
                cause and cause.text,
                status,
                clash.group and clash.group.name,
                clash.priority or None,
            )
            measurement = (clash.distance, *(clash.point if clash.has_point else (None,) * 3))
            texts = [text or None for text in _get_texts(clash)]
            rows.append(
                (*head, clash_id, first_id, *state, created and created.replace(tzinfo=None), *measurement, *texts)
            )
        yield rows
