"""The comparison of two states of some tests, as counts and a table."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import field
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, get_args

from nwd_gateway.core.pagination import Page, TablePage
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.clash.history.comparison import ClashChange, ClashChangeKind, compare_runs
from nwd_gateway.features.clash.history.missing_results import DocumentContext, explain_missing_results
from nwd_gateway.features.clash.history.runs import MAX_EARLIER_RUNS, find_run
from nwd_gateway.features.clash.history.states import (
    LISTING_HINT,
    ClashState,
    list_snapshots_before_last_run,
    load_named_state,
    load_snapshot_state,
    pair_tests,
)
from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.results.name_lists import OutdatedTests, describe_outdated_tests
from nwd_gateway.features.clash.results.records import Clash, ResultSet, parse_time, shorten_id
from nwd_gateway.features.clash.results.snapshots import AFTER_RUN, Snapshot, SnapshotCatalog
from nwd_gateway.model.index.model import Model
from nwd_host.common.errors import NwdError, join_names

if TYPE_CHECKING:
    from nwd_gateway.features.model_positions.movement import MovedModels

CURRENT = "current"
_KINDS: tuple[ClashChangeKind, ...] = get_args(ClashChangeKind)
_COLUMNS = ("change", "id", "name", "test", "status", "age_days", "assignee", "level", "grid", "remark", "cause")
_MAX_BREAKDOWN_ENTRIES = 50
_UNRECORDED_NOTE = "Causes are unknown for {}: they need the elements that nwd_run_clash_tests records at each run."

type KindCounts = dict[ClashChangeKind, int]


class _ExplainedChange(NamedTuple):
    test_name: str
    change: ClashChange
    cause: str | None


class ClashComparison(Result):
    """The changes between two states."""

    before: str
    after: str
    counts: KindCounts
    causes: Sequence[str] = ()
    causes_note: str | None = None
    vanished_because: dict[str, int] = field(default_factory=dict)
    by_assignee: dict[str, KindCounts]
    by_level: dict[str, KindCounts]
    outdated: OutdatedTests | None = field(default=None, metadata=INLINE)
    moved_models: MovedModels | None = field(default=None, metadata=INLINE)
    table: TablePage = field(metadata=INLINE)


def compare_states(
    read_model: Callable[[], Model],
    names: Sequence[str],
    before: str | None,
    after: str,
    show: Sequence[ClashChangeKind],
    page: Page,
) -> ClashComparison:
    """Compare the tests `names`, or all, between the states `before` (default: the previous run) and `after`.

    The table is `page` of the kinds in `show`, or of all. `read_model` is called only if a state is `CURRENT`.
    """
    from nwd_gateway.features.clash.history.causes import CauseFinder, ClashCause, summarize_causes

    model = read_model() if CURRENT in (before, after) else None
    catalog = SnapshotCatalog(model.document if model else None)
    later = _load_state(model, after, "after", names)
    tests = [result_set.test for result_set in later.tests]
    if before:
        earlier, history = _load_state(model, before, "before", names, {test.id for test in tests}), {}
    else:
        latest_id = None if after == CURRENT else later.name
        history = {test.id: list_snapshots_before_last_run(catalog, test, latest_id) for test in tests}
        if not any(history.values()):
            hint = f"Pass a snapshot or an XML report as before. {LISTING_HINT}"
            raise NwdError("NOT_FOUND", "There is no snapshot from before the last run.", hint)
        earlier = load_snapshot_state([snapshots[0] for snapshots in history.values() if snapshots])

    named_changes: list[_ExplainedChange] = []
    attributed: list[tuple[ClashChangeKind, ClashCause | None]] = []
    finder, unrecorded_names = CauseFinder(model), []
    document = DocumentContext(model) if model and after == CURRENT else None
    for old, new in pair_tests(earlier.tests, later.tests):
        test = (new or old or later.tests[0]).test
        explain_missing = partial(explain_missing_results, document, old.test if old else test, new)
        earlier_clashes = _iter_earlier_clashes(history.get(test.id, []))
        test_changes = compare_runs(
            old.clashes if old else (), new.clashes if new else (), explain_missing, earlier_clashes
        )
        causes = None
        # A test that had not run has no earlier state in which to look for a cause.
        if old and new:
            old_id = history[test.id][0].header.id if history.get(test.id) else earlier.snapshot_id
            runs = find_run(catalog, old, old_id), find_run(catalog, new, later.snapshot_id)
            if (causes := finder.explain_changes(*runs, test_changes)) is None:
                unrecorded_names.append(test.name)
        attributed += zip([change.kind for change in test_changes], causes or (), strict=False)
        pairs = zip(test_changes, causes or [None] * len(test_changes), strict=True)
        named_changes += [_ExplainedChange(test.name, change, cause.text if cause else None) for change, cause in pairs]
    changes = [entry.change for entry in named_changes]
    counts = Counter(change.kind for change in changes)
    selected = [entry for entry in named_changes if not show or entry.change.kind in show]
    return ClashComparison(
        before=earlier.name,
        after=later.name,
        counts={kind: counts[kind] for kind in _KINDS if counts[kind] or kind != "not_tested"},
        causes=summarize_causes(attributed),
        causes_note=_UNRECORDED_NOTE.format(join_names(unrecorded_names, 5)) if unrecorded_names else None,
        vanished_because=dict(
            Counter(change.remark for change in changes if change.kind == "vanished").most_common(20)
        ),
        by_assignee=_count_by_field(changes, "assignee"),
        by_level=_count_by_field(changes, "level"),
        outdated=describe_outdated_tests([test.name for test in tests if test.state == "outdated"]) if model else None,
        moved_models=document.moved_models if document and document.model.document.models else None,
        table=_build_table(selected, later.timestamp, page),
    )


def _load_state(
    model: Model | None, reference: str, argument: str, names: Sequence[str], test_ids: Container[str] = ()
) -> ClashState:
    """Load the tests that `names` or `test_ids` select, or all if `names` is empty."""
    if model and reference == CURRENT:
        tests = loader.load_named_results(model, names)
        loader.prefetch_boxes(model, tests)
        tests = [ResultSet(entry.test, loader.add_clash_boxes(model, entry.clashes)) for entry in tests]
        return ClashState(CURRENT, tests, datetime.now(UTC), None)
    state = load_named_state(reference, argument)
    requested = {name.strip().casefold() for name in names}
    tests = [entry for entry in state.tests if entry.test.name.casefold() in requested or entry.test.id in test_ids]
    if names and not tests and len(state.tests) > 1:
        available = join_names([repr(entry.test.name) for entry in state.tests], 20)
        message = f"{state.name} holds none of these tests: {', '.join(names)[:120]}."
        raise NwdError("NOT_FOUND", message, f"It has: {available}.")
    return state._replace(tests=tests) if names and tests else state


def _iter_earlier_clashes(snapshots: Sequence[Snapshot]) -> Iterator[Clash]:
    runs = [snapshot for snapshot in snapshots if snapshot.header.reason == AFTER_RUN]
    for snapshot in runs[:MAX_EARLIER_RUNS]:
        yield from snapshot.read_results().clashes


def _count_by_field(changes: Sequence[ClashChange], field_name: str) -> dict[str, KindCounts]:
    counts: defaultdict[str, Counter[ClashChangeKind]] = defaultdict(Counter)
    for change in changes:
        counts[getattr(change.clash, field_name) or "(none)"][change.kind] += 1
    by_size = sorted(counts, key=lambda name: -counts[name].total())
    breakdown = {name: dict(counts[name]) for name in sorted(by_size[:_MAX_BREAKDOWN_ENTRIES])}
    if others := by_size[_MAX_BREAKDOWN_ENTRIES:]:
        breakdown[f"({len(others)} others)"] = dict(sum((counts[name] for name in others), Counter()))
    return breakdown


def _build_table(named_changes: list[_ExplainedChange], timestamp: datetime, page: Page) -> TablePage:
    """Sort by kind, then oldest first. Ages are counted up to `timestamp`."""
    named_changes.sort(key=lambda entry: (_KINDS.index(entry.change.kind), entry.change.first_found))
    rows = []
    for test_name, change, cause in named_changes[page.get_slice(len(named_changes))]:
        clash, first_found = change.clash, parse_time(change.first_found)
        age_days = max((timestamp - first_found).days, 0) if first_found else None
        texts = (text or None for text in (clash.assignee, clash.level, clash.location, change.remark, cause))
        rows.append((change.kind, shorten_id(clash.id), clash.name, test_name, clash.status, age_days, *texts))
    return page.build_table(_COLUMNS, rows, len(named_changes))
