"""Running tests: check the sides, take a snapshot, run, then apply the ignore rules and the saved rules."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING

from nwd_gateway.core.jobs import report_progress
from nwd_gateway.core.pagination import Row, TablePage
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.clash.definitions.ignore_rules import find_ignored_clashes
from nwd_gateway.features.clash.definitions.sides import SIDE_NAMES, SideResolver
from nwd_gateway.features.clash.history.reconciliation import reconcile_results
from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.results.name_lists import count_if_limited, limit_names
from nwd_gateway.features.clash.results.notes import TestNote, parse_note
from nwd_gateway.features.clash.results.records import (
    DECIDED_STATUSES,
    EARLIER_ENGINE,
    Clash,
    ResultSet,
    count_statuses,
    flatten_clashes,
)
from nwd_gateway.features.clash.results.snapshots import AFTER_RUN, SnapshotCatalog
from nwd_gateway.features.clash.reviews.review_edits import ReviewChange, apply_changes
from nwd_gateway.features.clash.reviews.rules import apply_rules
from nwd_gateway.features.clash.snapshot_capture import take_snapshot
from nwd_gateway.model.index.model import Model, UndoStep
from nwd_host.common.errors import NwdError, join_names
from nwd_host.common.file_stamp import read_file_stamp
from nwd_host.contract.bulk_reads import NodeFlag, Value
from nwd_host.contract.clash import STATUSES, ClashTest, RunClashTest, RunOutcome
from nwd_host.contract.keys import Key
from nwd_host.contract.loaded_files import ReadLoadedFiles
from nwd_host.contract.sets import EvaluateSet

if TYPE_CHECKING:
    from nwd_gateway.features.model_positions.movement import MovedModels

_COLUMNS = ("test", "total", *STATUSES, "ignored", "changed_by_rules", "not_tested", "reopened")
_MAX_EXAMPLES = 5
_MAX_ROWS = 100
_CHANGED_FILES_NOTE = "These results are for the files as they were loaded. Call nwd_update_models and run again."


class UntestedElements(Result):
    """The elements that a run could not test, and the number of results that it therefore left unchanged."""

    reason: str
    results: int
    handle: str | None = None
    examples: Sequence[Value | None] | None = None


class RunSummary(Result):
    """The counts of each test that ran."""

    table: TablePage = field(metadata=INLINE)
    totals: dict[str, int] | None = None
    not_tested: UntestedElements | None = None
    reopened: int = 0
    unchanged_elements: int = 0
    warnings: Sequence[str] = ()
    warnings_total: int | None = None
    undo: UndoStep = field(metadata=INLINE)


class RunResult(Result):
    """A run, with everything that makes its results incomplete or stale."""

    summary: RunSummary = field(metadata=INLINE)
    skipped: Sequence[str] = ()
    skipped_total: int | None = None
    snapshot: str | None = None
    hint: str | None = None
    changed_on_disk: Sequence[str] = ()
    changed_on_disk_total: int | None = None
    note: str | None = None
    missing_files: Sequence[str] = ()
    missing_files_total: int | None = None
    moved_models: MovedModels | None = field(default=None, metadata=INLINE)


def run_tests(
    read_model: Callable[[], Model], names: Sequence[str], *, skip_empty: bool, skip_hidden: bool
) -> RunResult:
    """Run the tests `names`, or all. Each is its own edit, so a cancelled job keeps the tests that it finished.

    `read_model` returns the current revision. An empty side, or a hidden element that the host would skip,
    is an error unless `skip_empty` or `skip_hidden` is set.
    """
    from nwd_gateway.features.clash.history.run_records import capture_record, write_record
    from nwd_gateway.features.model_positions.movement import describe_moved_models

    model = read_model()
    tests = loader.read_tests(model, names)
    if not tests:
        raise NwdError("NOT_FOUND", "There is no clash test to run.", "Make one with nwd_save_clash_test.")
    resolver = SideResolver(model)
    missing_files = [file.name for file in model.document.models if file.missing]
    problems = {test.id: problem for test in tests if (problem := _find_side_problem(resolver, test))}
    skipped = [f"{test.name}: {problems[test.id]}" for test in tests if test.id in problems]
    tests = [test for test in tests if test.id not in problems]
    if skipped and not (skip_empty and tests):
        hint = "Correct the side with nwd_save_clash_test, or pass skip_empty=true to run the other tests."
        cause = f" Missing files: {join_names(missing_files, 20)}." if missing_files else ""
        raise NwdError("INVALID_ARGUMENT", f"Nothing was run. {join_names(skipped, 20)}.{cause}", hint)

    hidden = {test.id: _find_hidden_elements(resolver, test) for test in tests}
    if not skip_hidden and (affected := [f"{len(hidden[t.id])} of {t.name}" for t in tests if hidden[t.id]]):
        listed = join_names(affected, 20)
        message = f"Nothing was run. Navisworks would skip hidden elements and resolve their clashes: {listed}."
        raise NwdError("INVALID_ARGUMENT", message, "Call nwd_unhide_all, or pass skip_hidden=true.")

    before = loader.load_results(model, tests)
    catalog = SnapshotCatalog(model.document)
    baselines = [_get_baseline(catalog, result_set) for result_set in before]
    snapshot_id = take_snapshot(model, before, "before run")
    label = f"Run clash test {tests[0].name}" if len(tests) == 1 else f"Run {len(tests)} clash tests"
    runner = _TestRunner(read_model, resolver, label)
    for index, (test, baseline) in enumerate(zip(tests, baselines, strict=True)):
        report_progress(f"Running {test.name}", index, len(tests))
        runner.run_test(test, baseline, hidden[test.id])

    model = read_model()
    after = loader.load_named_results(model, [test.id for test in tests])
    if after_id := take_snapshot(model, after, AFTER_RUN):
        write_record(after_id, capture_record(SideResolver(model), after))
    changed_files = _find_changed_files(model)
    return RunResult(
        summary=runner.build_summary(),
        skipped=limit_names(skipped),
        skipped_total=count_if_limited(skipped),
        snapshot=snapshot_id,
        hint=_describe_lost_reviews(before, after),
        changed_on_disk=limit_names(changed_files),
        changed_on_disk_total=count_if_limited(changed_files),
        note=_CHANGED_FILES_NOTE if changed_files else None,
        missing_files=limit_names(missing_files),
        missing_files_total=count_if_limited(missing_files),
        moved_models=describe_moved_models(model),
    )


class _TestRunner:
    """Runs tests one after another, and accumulates their counts."""

    def __init__(self, read_model: Callable[[], Model], resolver: SideResolver, label: str) -> None:
        self._read_model, self._resolver, self._label = read_model, resolver, label
        self._rows: list[Row] = []
        self._warnings: list[str] = []
        self._undo = UndoStep()
        self._counts: Counter[str] = Counter()
        self._untested_keys: dict[Key, None] = {}
        self._untested_reasons: dict[str, None] = {}

    def run_test(self, test: ClashTest, before: dict[str, Clash], hidden: list[Key]) -> None:
        """Run `test`, then correct its statuses and apply its rules.

        `before` has its earlier results by id, and `hidden` the elements that the host will skip.
        """
        resolver = self._resolver
        evaluates_sets = resolver.model.has_primitive(EvaluateSet)
        keys = {} if evaluates_sets else {name: resolver.get_keys(test, name) for name in SIDE_NAMES}
        edit = self._read_same_tree().apply_edits(self._label, [RunClashTest(test=test.id, **keys)])
        outcome: RunOutcome = edit.results[0]
        self._undo = UndoStep(
            undo=edit.undo.undo or self._undo.undo, undoable=self._undo.undoable if edit.undo.undo else False
        )

        model = self._read_same_tree()
        clashes = loader.load_test_results(model, test).clashes
        ignored = find_ignored_clashes(resolver, test, clashes)
        ignored_ids = {clash.id for clash in ignored}
        corrected = reconcile_results(before, [clash for clash in clashes if clash.id not in ignored_ids], set(hidden))
        final = {clash.id: clash for clash in corrected.clashes}
        final |= {clash.id: clash for clash in _mark_false_fixes(model, test, before, final.values(), outcome)}
        new_clashes = [clash for clash in final.values() if clash.status == "new" and not clash.not_tested]
        rule_changes = apply_rules(model, new_clashes, parse_note(TestNote, test.note).rules, self._warnings)
        final |= {change.after.id: change.after for change in rule_changes}
        changes = [
            ReviewChange(clash, after) for clash in clashes if (after := final.get(clash.id, clash)) is not clash
        ]
        apply_changes(model, f"Apply the rules of {test.name}", changes, [*ignored, *corrected.duplicates])

        untested_count = self._record_untested(outcome.not_tested | {"hidden": hidden}, final.values())
        self._counts.update(reopened=corrected.reopened_count, unchanged_elements=outcome.unchanged_count)
        counts = (len(ignored), len(rule_changes), untested_count, corrected.reopened_count)
        self._rows.append((test.name, len(final), *count_statuses(final.values()).values(), *counts))

    def build_summary(self) -> RunSummary:
        """Summarize the tests that have run."""
        totals = more = None
        if len(self._rows) > _MAX_ROWS:
            _, *columns = zip(*self._rows, strict=True)
            totals = dict(zip(_COLUMNS[1:], map(sum, columns), strict=True))
            more = "nwd_list_clash_tests lists the counts of every test."
        warnings = list(dict.fromkeys(self._warnings))
        return RunSummary(
            table=TablePage(columns=_COLUMNS, rows=self._rows[:_MAX_ROWS], total=len(self._rows), more=more),
            totals=totals,
            not_tested=self._describe_untested() if self._untested_reasons else None,
            reopened=self._counts["reopened"],
            unchanged_elements=self._counts["unchanged_elements"],
            warnings=limit_names(warnings),
            warnings_total=count_if_limited(warnings),
            undo=self._undo,
        )

    def _describe_untested(self) -> UntestedElements:
        handle = examples = None
        if self._untested_keys:
            items = self._resolver.model.get_items(list(self._untested_keys))
            examples = items.take(slice(_MAX_EXAMPLES)).read_column("name").to_list()
            handle = self._resolver.model.create_handle(items)
        reason = ", ".join(self._untested_reasons)
        return UntestedElements(reason=reason, results=self._counts["untested"], handle=handle, examples=examples)

    def _record_untested(self, keys_by_reason: dict[str, list[Key]], clashes: Collection[Clash]) -> int:
        """Return the number of elements that were not tested, with those of missing files that a result names."""
        keys = dict.fromkeys(key for group in keys_by_reason.values() for key in group)
        untested = [clash for clash in clashes if clash.not_tested]
        self._untested_keys |= keys
        self._untested_reasons |= dict.fromkeys(reason for reason, group in keys_by_reason.items() if group)
        self._untested_reasons |= dict.fromkeys(clash.not_tested for clash in untested)
        self._counts["untested"] += len(untested)
        return len(keys) + len({side for clash in untested for side in (clash.a, clash.b) if not side.key})

    def _read_same_tree(self) -> Model:
        model = self._read_model()
        if model.document.revisions.tree != self._resolver.model.document.revisions.tree:
            raise NwdError("DOCUMENT_CHANGED", "The models changed between two tests.", "Run the tests again.")
        return model


def _find_changed_files(model: Model) -> list[str]:
    """Return the names of the loaded models whose files have changed on disk, or are gone."""
    files = zip(model.document.models, model.call(ReadLoadedFiles()), strict=True)
    return [
        file.name
        for file, loaded in files
        if not (file.missing or loaded.embedded) and read_file_stamp(Path(file.path)) != loaded.stamp
    ]


def _get_baseline(catalog: SnapshotCatalog, current: ResultSet) -> dict[str, Clash]:
    """Return the results by id. An approved one has the measurements of the last snapshot, since a user may have
    run the test in Clash Detective after it.
    """
    clashes = {clash.id: clash for clash in current.clashes}
    if any(clash.status == "approved" for clash in current.clashes):
        snapshot = catalog.read_latest(current.test.id)
        for old in snapshot.clashes if snapshot and snapshot.test.last_run <= current.test.last_run else ():
            if (clash := clashes.get(old.id)) and (old.status, clash.status) == ("approved", "approved"):
                clashes[old.id] = clash._replace(
                    distance=old.distance, overlap_volume=old.overlap_volume, engine=old.engine
                )
    return clashes


def _mark_false_fixes(
    model: Model, test: ClashTest, before: dict[str, Clash], clashes: Collection[Clash], outcome: RunOutcome
) -> list[Clash]:
    """Return the clashes that this run resolved although they are not fixed, with `not_fixed` set.

    A later comparison of two snapshots has no model to measure.
    """
    resolved = [c for c in clashes if c.status == "resolved" and c.id in before and before[c.id].status != "resolved"]
    if not (resolved := [clash for clash in resolved if clash.a.key and clash.b.key]):
        return []
    from nwd_gateway.features.clash.results.separation import explain_contacts

    is_earlier_engine = [clash.engine != outcome.engine for clash in resolved]
    tree = model.get_index().tree
    first = tree.get_positions([clash.a.key for clash in resolved])
    second = tree.get_positions([clash.b.key for clash in resolved])
    reasons = explain_contacts(model, test, first, second, is_earlier_engine)
    if outcome.same_inputs:
        reasons = [EARLIER_ENGINE if old else reason for old, reason in zip(is_earlier_engine, reasons, strict=True)]
    return [clash._replace(not_fixed=reason) for clash, reason in zip(resolved, reasons, strict=True) if reason]


def _describe_lost_reviews(before: Sequence[ResultSet], after: Sequence[ResultSet]) -> str | None:
    reviewed_ids = {
        clash.id
        for clash in flatten_clashes(before)
        if clash.status in DECIDED_STATUSES or (clash.assignee and clash.status != "resolved")
    }
    with_new = (result_set for result_set in after if any(clash.status == "new" for clash in result_set.clashes))
    if lost_count := sum(
        clash.status == "resolved" and clash.id in reviewed_ids for clash in flatten_clashes(with_new)
    ):
        return (
            f"{lost_count} reviewed clashes were resolved while new ones appeared. "
            "If a model was re-exported, call nwd_restore_clash_reviews."
        )
    return None


def _find_side_problem(resolver: SideResolver, test: ClashTest) -> str | None:
    """Return why a run of `test` would miss clashes and appear clean, or None."""
    tree = resolver.model.get_index().tree
    for name, side, other in zip(SIDE_NAMES, (test.a, test.b), (test.b, test.a), strict=True):
        if side.lost_sets:
            return f"side {name} refers to a set that was deleted"
        if other.self_intersect and not (side.sets or side.key_count):
            continue
        nodes = tree.expand_subtrees(resolver.get_positions(test, name))
        if not (tree.has_flag(NodeFlag.GEOMETRY, nodes) & ~resolver.skipped_as_hidden[nodes]).any():
            return f"side {name} is empty" + (" of visible geometry" if len(nodes) else "")
    return None if len(resolver.get_positions(test, *SIDE_NAMES)) else "both sides are empty"


def _find_hidden_elements(resolver: SideResolver, test: ClashTest) -> list[Key]:
    index = resolver.model.get_index()
    nodes = index.tree.expand_subtrees(resolver.get_positions(test, *SIDE_NAMES))
    hidden_nodes = nodes[resolver.skipped_as_hidden[nodes] & index.tree.has_flag(NodeFlag.GEOMETRY, nodes)]
    elements = index.elements.find_distinct_owners(hidden_nodes)
    return index.tree.get_keys(elements[~index.elements.is_space_or_site[elements]])
