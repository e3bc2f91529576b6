"""The causes of the changes between two runs: the elements that moved, changed, came or went."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nwd_gateway.features.clash.definitions.sides import SideResolver
from nwd_gateway.features.clash.history.comparison import ClashChange, ClashChangeKind
from nwd_gateway.features.clash.history.element_changes import NO_ROW, ElementCause, ElementChanges, RecordedElements
from nwd_gateway.features.clash.history.missing_results import TEST_CHANGED, have_same_criteria
from nwd_gateway.features.clash.history.run_records import RunRecord, capture_record, read_record, unpack_tested
from nwd_gateway.features.clash.history.runs import ClashRun, iter_run_changes, list_runs
from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.results.records import Clash, shorten_id
from nwd_gateway.features.clash.results.snapshots import SnapshotCatalog
from nwd_gateway.model.index.column import Mask
from nwd_gateway.model.index.model import Model
from nwd_host.contract.clash import ClashTest
from nwd_host.geometry.arrays import Floats

_MAX_SEARCHED_RUNS = 30
_MAX_CACHED_RECORDS = 4
_MISSING_SHAPE_TEXTS = {True: "gained geometry", False: "lost its geometry"}
_PARTS_TEXTS = {True: "exported as one piece instead of as parts", False: "exported as parts instead of as one piece"}
"""Both by whether the clash is in the later run."""
_MAX_SENTENCES: dict[ClashChangeKind, int] = {"new": 8, "reopened": 3, "fixed": 3, "vanished": 3}


class ClashCause(NamedTuple):
    """Why a clash appeared, grew or disappeared."""

    text: str
    """Such as `beam B12, lowered 80 mm`."""
    elements: tuple[ElementCause, ...] = ()
    """One, or both if neither change explains it alone. Empty if the test's criteria changed."""


def find_causes(model: Model, clashes: Sequence[Clash]) -> dict[str, ClashCause]:
    """Return by clash id what made each of `clashes` of `model` appear, in whichever of the recent runs it did.

    A clash is omitted if it has existed since the first recorded run, or if no change explains it.
    """
    catalog, finder = SnapshotCatalog(model.document), CauseFinder(model)
    requested_ids, test_ids = {clash.id for clash in clashes}, {clash.test for clash in clashes}
    origins = [
        origin
        for test in loader.read_tests(model)
        if test.id in test_ids
        for origin in _iter_origins(list_runs(model, catalog, test), requested_ids)
    ]
    causes: dict[str, ClashCause] = {}
    # In order of time, so that the tests of one call share one matching of elements.
    for before, after, changes in sorted(origins, key=lambda origin: origin[1].time):
        pairs = zip(changes, finder.explain_changes(before, after, list(changes.values())) or (), strict=False)
        causes |= {clash_id: cause for clash_id, cause in pairs if cause}
    return causes


def _iter_origins(
    runs: Sequence[ClashRun], clash_ids: Collection[str]
) -> Iterator[tuple[ClashRun, ClashRun, dict[str, ClashChange]]]:
    """Yield consecutive `runs` between which some of `clash_ids` appeared, with those changes by current id."""
    current_ids = {clash_id: clash_id for clash_id in clash_ids}  # by the id in the run under examination
    for index in range(len(runs) - 1, max(len(runs) - _MAX_SEARCHED_RUNS - 1, 0), -1):
        if not current_ids:
            return
        # Whether a clash is new or reopened makes no difference here, so no older run is read.
        for run, previous, changes in iter_run_changes(runs[index - 1 : index + 1], 1):
            present = {current_ids[c.clash.id]: c for c in changes if c.clash.id in current_ids and not c.is_gone}
            appeared = {key: change for key, change in present.items() if change.kind in ("new", "reopened")}
            if previous and appeared:
                yield previous, run, appeared
            current_ids = {change.previous_id: key for key, change in present.items() if key not in appeared}


def needs_cause(change: ClashChange) -> bool:
    """Return whether the clash of `change` appeared, grew or disappeared."""
    return change.kind != "not_tested" and (change.kind != "persisting" or bool(change.remark))


def describe_issue_cause(causes: Collection[ClashCause]) -> str:
    """Return the most frequent of `causes`, those of one issue's clashes, as text. Empty if there are none."""
    groups = _group_causes(causes)
    if not groups:
        return ""
    other_count = len(groups) - 1
    return _describe_group(groups[0]) + (
        f"; and {other_count} more change{'s' * (other_count > 1)}" if other_count else ""
    )


def summarize_causes(changes: Sequence[tuple[ClashChangeKind, ClashCause | None]]) -> list[str]:
    """Return sentences on the most frequent causes in `changes`. The counts of each kind add up to its total."""
    sentences = []
    for kind, max_count in _MAX_SENTENCES.items():
        causes = [cause for change_kind, cause in changes if change_kind == kind]
        groups = _group_causes(list(filter(None, causes)))
        origins = [(len(group), _describe_group(group)) for group in groups]
        if len(minor_groups := groups[max_count:]) > 1:
            origins[max_count:] = [(sum(map(len, minor_groups)), f"{len(minor_groups)} other changes")]
        origins.append((causes.count(None), "no change that was recorded"))
        for count, origin in origins:
            subject = f"1 {kind} clash comes" if count == 1 else f"{count} {kind} clashes come"
            sentences += [f"{subject} from {origin}"] if count else []
    return sentences


class CauseFinder:
    """Explains changes between runs. `model` is the open document, if any, whose state a run without a record has."""

    def __init__(self, model: Model | None) -> None:
        self._model = model
        self._records: dict[str, RunRecord | None] = {}
        self._matchings: dict[tuple[str | None, str | None], ElementChanges] = {}

    def explain_changes(
        self, before: ClashRun, after: ClashRun, changes: Sequence[ClashChange]
    ) -> list[ClashCause | None] | None:
        """Return the cause of each of `changes` from the run `before` to `after`; None if a run has no record."""
        if not any(map(needs_cause, changes)):
            return [None] * len(changes)
        if not ((old := self._get_record(before)) and (new := self._get_record(after))):
            return None
        key = before.snapshot_id, after.snapshot_id
        if key not in self._matchings:
            self._matchings = {key: ElementChanges(old.models, new.models)}
        elements = self._matchings[key]
        old_state = _RunState(before.test, elements.old, unpack_tested(old, before.test.id))
        new_state = _RunState(after.test, elements.new, unpack_tested(new, after.test.id))
        redefined = None if have_same_criteria(before.test, after.test) else ClashCause(TEST_CHANGED)
        causes: list[ClashCause | None] = []
        for change in changes:
            if not needs_cause(change):
                causes.append(None)
                continue
            is_gone = change.is_gone
            record, present, absent = (old, old_state, new_state) if is_gone else (new, new_state, old_state)
            rows = record.tests[present.test.id].clashes.get(shorten_id(change.clash.id))
            culprits = _find_culprits(elements, present, absent, rows) if rows else ()
            causes.append(ClashCause("; ".join(c.text for c in culprits), culprits) if culprits else redefined)
        return causes

    @cached_property
    def _current_record(self) -> RunRecord | None:
        if not self._model:
            return None
        tests = [test for test in loader.read_tests(self._model) if test.state == "current"]
        return capture_record(SideResolver(self._model), loader.load_results(self._model, tests))

    def _get_record(self, run: ClashRun) -> RunRecord | None:
        if run.snapshot_id is None:
            record = self._current_record if run.is_current else None
        else:
            if run.snapshot_id not in self._records:
                if len(self._records) == _MAX_CACHED_RECORDS:
                    del self._records[next(iter(self._records))]
                self._records[run.snapshot_id] = read_record(run.snapshot_id)
            record = self._records[run.snapshot_id]
        return record if record and run.test.id in record.tests else None


class _RunState(NamedTuple):
    test: ClashTest
    elements: RecordedElements
    is_tested: Mask


def _find_culprits(
    changes: ElementChanges, present: _RunState, absent: _RunState, rows: tuple[int, int]
) -> tuple[ElementCause, ...]:
    """Return the changes of the elements at `rows`, which clash in the run `present` and not, or less, in `absent`."""
    is_new = present.elements is changes.new
    partners = present.elements.partners[list(rows)].tolist()
    existence = []
    for row, partner in zip(rows, partners, strict=True):
        if partner == NO_ROW:
            existence.append(present.elements.build_cause(row, *(("added",) * 2 if is_new else ("removed",) * 2)))
        elif not absent.is_tested[partner]:
            existence.append(
                present.elements.build_cause(row, "scope", "newly tested" if is_new else "no longer tested")
            )
        elif not absent.elements.has_shape[partner]:
            texts = _MISSING_SHAPE_TEXTS if np.isnan(absent.elements.boxes[partner, 0]) else _PARTS_TEXTS
            existence.append(present.elements.build_cause(row, "export", texts[is_new]))
    if existence:
        return tuple(existence)
    a, b = map(changes.describe_change, rows if is_new else partners)
    if not (a and b):
        return tuple(filter(None, (a, b)))
    # Both changed. One is the cause alone if the pair is clear without its change, but not without the other's.
    boxes, other_boxes = present.elements.shapes["box"][list(rows)], absent.elements.shapes["box"][partners]
    needs_a, needs_b = (_are_clear(absent.test, other_boxes[side], boxes[1 - side]) for side in (0, 1))
    return (a, b) if needs_a == needs_b else (a,) if needs_a else (b,)


def _are_clear(test: ClashTest, first: Floats, second: Floats) -> bool:
    gap = float(np.maximum(first[:3] - second[3:], second[:3] - first[3:]).max())
    return gap > test.tolerance if test.type in ("clearance", "duplicate") else gap >= -test.tolerance


def _group_causes(causes: Collection[ClashCause]) -> list[list[ClashCause]]:
    """Group `causes` by file and change, largest first, so that a duct run that was lowered is one cause."""
    groups: defaultdict[object, list[ClashCause]] = defaultdict(list)
    for cause in causes:
        groups[tuple((element.model, element.change) for element in cause.elements)].append(cause)
    return sorted(groups.values(), key=len, reverse=True)


def _describe_group(causes: Sequence[ClashCause]) -> str:
    if not causes[0].elements:
        return "a change to the test"
    parts = []
    for elements in zip(*(cause.elements for cause in causes), strict=True):
        counts = Counter(elements)
        first, other_count = counts.most_common(1)[0][0], len(counts) - 1
        suffix = f" and {other_count} more element{'s' * (other_count > 1)} of {first.model}" if other_count else ""
        parts.append(f"{first.label}{suffix}, {first.change}")
    return "; ".join(parts)
