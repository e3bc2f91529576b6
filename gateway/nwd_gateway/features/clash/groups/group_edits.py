"""Applying proposed groups to a document, without changing the groups that users made."""

import uuid
from collections import Counter
from collections.abc import Sequence
from dataclasses import field
from typing import NamedTuple

import numpy as np

from nwd_gateway.core.jobs import report_progress
from nwd_gateway.core.pagination import Page, TablePage
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.clash.groups.group_names import deduplicate_names
from nwd_gateway.features.clash.groups.group_steps import BUILT_IN_STEPS, DEFAULT_STEPS, GroupProposal, propose_groups
from nwd_gateway.features.clash.groups.group_table import Classifications, build_group_table, iterate_ranked_groups
from nwd_gateway.features.clash.groups.issue_numbers import IssueRegistry, find_source_tests
from nwd_gateway.features.clash.groups.manual_groups import plan_manual_group, plan_ungrouping
from nwd_gateway.features.clash.groups.step_inputs import StepInputs, create_step_inputs
from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.results.clash_filter import find_clashes_by_id
from nwd_gateway.features.clash.results.kinds import classify_clashes_by_id, count_kinds
from nwd_gateway.features.clash.results.partition import NO_GROUP, Partition, get_current_partition
from nwd_gateway.features.clash.results.records import Clash, Group, ResultSet, flatten_clashes
from nwd_gateway.features.clash.reviews.review_edits import plan_group_moves
from nwd_gateway.features.clash.snapshot_capture import take_snapshot
from nwd_gateway.model.index.column_names import SYSTEM
from nwd_gateway.model.index.factorize import Labels, combine_labels, factorize_values, find_key_runs
from nwd_gateway.model.index.model import Model, UndoStep
from nwd_host.common.errors import NwdError, join_names

_UNGROUP = "none"
_STEP_ALIASES = {"room": "grid", "elements": "element", "offender": "element"}
_MAX_STEPS = 8
_MIN_EXTENT_M = 0.01
_MAX_NAME_LENGTH = 200
_TRIAGE_PAGE_SIZE = 30


class GroupingRequest(NamedTuple):
    test: str | None
    by: Sequence[str]
    extent: float
    """Bounds a proximity group, in meters."""
    clash_ids: Sequence[str] = ()
    """These clashes form one group, or with `by=none` leave theirs."""
    name: str = ""


class GroupingCounts(Result):
    """Counts of clashes. Only `moved` is present if there is no test."""

    moved: int
    clashes: int | None = None
    grouped: int | None = None
    ungrouped: int | None = None
    in_hand_made_groups: int | None = None
    resolved: int | None = None


class GroupingResult(Result):
    """The groups after grouping."""

    table: TablePage = field(metadata=INLINE)
    by: Sequence[str]
    counts: GroupingCounts = field(metadata=INLINE)
    kinds: dict[str, int]
    """The unresolved clashes by kind."""
    changed: bool
    dry_run: bool = False
    snapshot: str | None = None
    undo: UndoStep | None = field(default=None, metadata=INLINE)


def regroup_clashes(model: Model, request: GroupingRequest, page: Page, *, dry_run: bool) -> GroupingResult:
    """Group the clashes as `request` says, number the groups, and return `page` of them.

    `dry_run` leaves the document unchanged.
    """
    steps = _parse_steps(request.by)
    _check_request(request, steps)
    result_sets = loader.load_named_results(model, [request.test] if request.test else [])
    if request.clash_ids:
        steps = steps if steps == [_UNGROUP] else []
        chosen_partitions = _plan_chosen(result_sets, request, steps)
        result_sets = [entry for entry in result_sets if entry.test.id in chosen_partitions]
        partitions = list(chosen_partitions.values())
        clashes = [clash for partition in partitions for clash in partition.clashes]
        classifications = classify_clashes_by_id(model, clashes)
    else:
        clashes = flatten_clashes(result_sets)
        classifications = classify_clashes_by_id(model, clashes)
        partitions = _plan_tests(model, result_sets, steps, request.extent, classifications)
    tests = loader.read_tests(model)
    source_tests = find_source_tests(tests, [result_set.test for result_set in result_sets])
    registry = IssueRegistry(tests, [*(loader.load_results(model, source_tests) if source_tests else ()), *result_sets])
    for result_set, partition in zip(result_sets, partitions, strict=True):
        registry.carry_numbers(result_set.test.id, partition)
    for entry in sorted(iterate_ranked_groups(partitions, classifications)):
        registry.assign_number(partitions[entry.partition_index], entry.group_index)

    all_moves = zip(result_sets, map(plan_group_moves, partitions), strict=True)
    pending = [(result_set, moves) for result_set, moves in all_moves if moves.are_needed]
    if page.is_default and steps == list(DEFAULT_STEPS):
        page.size = _TRIAGE_PAGE_SIZE
    table = build_group_table(partitions, result_sets, classifications, page, with_ids=not dry_run)
    snapshot_id = undo = None
    if pending and not dry_run:
        snapshot_id = take_snapshot(model, [result_set for result_set, _ in pending], "before grouping")
        edits = [moves.to_edit(result_set.test.id) for result_set, moves in pending]
        undo = model.apply_edits("Group clashes", registry.add_notes(edits)).undo
        table = table.replace_cursor("nwd_get_clashes(as_groups=true) lists them all.")
    counts = _count_clashes(partitions, len(clashes), steps) if result_sets else {}
    return GroupingResult(
        table=table,
        by=steps,
        counts=GroupingCounts(moved=sum(len(moves.rows) for _, moves in pending), **counts),
        kinds=count_kinds(classifications[clash.id] for clash in clashes if clash.status != "resolved"),
        changed=bool(pending),
        dry_run=dry_run,
        snapshot=snapshot_id,
        undo=undo,
    )


def plan_groups(clashes: Sequence[Clash], steps: Sequence[str], extent: float, inputs: StepInputs) -> Partition:
    """Partition those of `clashes` that are neither resolved nor in a manual group. See `propose_groups` for the rest.

    A group that keeps most members of an old group keeps its id, and its number if they are most of its own too.
    """
    eligible, retained_names = [], {}
    for clash in clashes:
        if clash.status != "resolved" and (clash.group is None or clash.group.automatic):
            eligible.append(clash)
        elif clash.group:
            retained_names[clash.group.id] = clash.group.name
    if list(steps) == [_UNGROUP]:
        return plan_ungrouping(eligible)
    proposal = _sort_proposal(eligible, propose_groups(eligible, steps, extent, inputs))
    predecessors = _find_predecessors(get_current_partition(_add_former_groups(eligible, clashes)), proposal.labels)
    for group in predecessors.values():
        retained_names.pop(group.id, None)
    groups = [
        predecessors[label]._replace(name=name) if label in predecessors else Group(str(uuid.uuid4()), name, (), True)
        for label, name in enumerate(deduplicate_names(proposal.names, set(retained_names.values())))
    ]
    return Partition(eligible, proposal.labels, groups)


def _check_request(request: GroupingRequest, steps: list[str]) -> None:
    message = None
    if request.extent < _MIN_EXTENT_M:
        message = f"extent must be at least 10 mm. Received {request.extent:g} m."
    elif request.clash_ids and request.by and steps != [_UNGROUP]:
        message = f"With clash_ids, by must be omitted or {_UNGROUP}. Received by={', '.join(steps)[:120]!r}."
    elif request.name and (not request.clash_ids or request.by):
        message = f"name requires clash_ids, and excludes by. Received name={request.name[:80]!r}."
    elif len(request.name) > _MAX_NAME_LENGTH:
        message = f"name has at most {_MAX_NAME_LENGTH} characters. Received {len(request.name):,}."
    if message:
        raise NwdError("INVALID_ARGUMENT", message)


def _plan_chosen(result_sets: Sequence[ResultSet], request: GroupingRequest, steps: list[str]) -> dict[str, Partition]:
    """Return the partition of the chosen clashes by test id, in the order of `result_sets`."""
    chosen: dict[str, list[Clash]] = {}
    for clash in find_clashes_by_id(flatten_clashes(result_sets), request.clash_ids):
        chosen.setdefault(clash.test, []).append(clash)
    if steps == [_UNGROUP]:
        return {test_id: plan_ungrouping(clashes) for test_id, clashes in chosen.items()}
    (test, clashes), *others = [entry for entry in result_sets if entry.test.id in chosen]
    if others:
        names = join_names([test.name, *(entry.test.name for entry in others)], 5)
        message = f"A group belongs to one test, but clash_ids has clashes of {names}."
        raise NwdError("INVALID_ARGUMENT", message, "Make one call per test.")
    return {test.id: plan_manual_group(clashes, chosen[test.id], " ".join(request.name.split()))}


def _plan_tests(
    model: Model, result_sets: Sequence[ResultSet], steps: list[str], extent: float, classifications: Classifications
) -> list[Partition]:
    """Return for each of `result_sets` the planned groups, followed by its manual groups."""
    inputs, partitions = create_step_inputs(model, classifications), []
    for test, clashes in result_sets:
        report_progress(f"Grouping {test.name}")
        planned = plan_groups(clashes, steps, extent, inputs)
        manual = get_current_partition(
            [clash for clash in clashes if clash.group and not clash.group.automatic and clash.status != "resolved"]
        )
        labels = np.concatenate([planned.labels, manual.labels + len(planned.groups)])
        partitions.append(Partition(planned.clashes + manual.clashes, labels, planned.groups + manual.groups))
    return partitions


def _count_clashes(partitions: Sequence[Partition], total: int, steps: list[str]) -> Counter[str]:
    counts = Counter(clashes=total, resolved=total, in_hand_made_groups=0)
    for clashes, labels, groups in partitions:
        # NO_GROUP indexes the last entry.
        manual_count = int(np.array([*(not group.automatic for group in groups), False])[labels].sum())
        counts["ungrouped" if steps == [_UNGROUP] else "grouped"] += len(clashes) - manual_count
        counts["in_hand_made_groups"] += manual_count
        counts["resolved"] -= len(clashes)
    return counts


def _add_former_groups(eligible: list[Clash], clashes: Sequence[Clash]) -> list[Clash]:
    """Give each ungrouped one of `eligible` the group of a resolved result between the same two GlobalIds.

    After a re-export, a host may resolve a result and report it again as a new one.
    """
    former_groups = {
        (clash.a.guid, clash.b.guid): clash.group
        for clash in clashes
        if clash.status == "resolved" and clash.group and clash.group.automatic and clash.a.guid and clash.b.guid
    }
    if not former_groups:
        return eligible
    return [c if c.group else c._replace(group=former_groups.get((c.a.guid, c.b.guid))) for c in eligible]


def _sort_proposal(clashes: Sequence[Clash], proposal: GroupProposal) -> GroupProposal:
    """Sort the groups by name, then by lowest clash id, which neither reviews nor the result order can change."""
    labels, names = proposal.labels, proposal.names
    name_codes, _ = factorize_values(names)
    rows = np.flatnonzero((np.bincount(name_codes) > 1)[name_codes][labels])
    lowest_ids = [""] * len(names)
    for row, label in zip(rows.tolist(), labels[rows].tolist(), strict=True):
        if not lowest_ids[label] or clashes[row].id < lowest_ids[label]:
            lowest_ids[label] = clashes[row].id
    # Two sorts by a string are much faster than one by a pair.
    order = sorted(sorted(range(len(names)), key=lowest_ids.__getitem__), key=names.__getitem__)
    new_labels, _ = find_key_runs(np.array(order, np.int64))
    return GroupProposal(new_labels[labels], [names[label] for label in order])


def _find_predecessors(current: Partition, labels: Labels) -> dict[int, Group]:
    """Map new labels to old groups. Of several candidates, the one that contributes more wins, then the earlier."""
    is_grouped = current.labels != NO_GROUP
    old, new = current.labels[is_grouped], labels[is_grouped]
    order, starts = find_key_runs(combine_labels(new, old))
    shared_counts, first_rows = np.diff(starts, append=len(order)), order[starts]
    is_majority = 2 * shared_counts > np.bincount(old)[old[first_rows]]
    shared_counts, first_rows = shared_counts[is_majority], first_rows[is_majority]
    best_last = np.lexsort((-first_rows, shared_counts, new[first_rows]))
    keeps_number = 2 * shared_counts > np.bincount(new)[new[first_rows]]
    columns = (column[best_last].tolist() for column in (new[first_rows], old[first_rows], keeps_number))
    return {
        new_label: current.groups[old_label] if is_kept else current.groups[old_label]._replace(issue=0)
        for new_label, old_label, is_kept in zip(*columns, strict=True)
    }


def _parse_steps(by: Sequence[str]) -> list[str]:
    keywords = (*BUILT_IN_STEPS, SYSTEM, _UNGROUP)
    names = [_STEP_ALIASES.get(text.strip().lower(), text.strip()) for text in by]
    steps = list(dict.fromkeys(name.lower() if name.lower() in keywords else name for name in names))
    if len(steps) > _MAX_STEPS or (_UNGROUP in steps and len(steps) > 1):
        message = f"by takes at most {_MAX_STEPS} steps, or {_UNGROUP} alone. Received {', '.join(steps)[:120]!r}."
        raise NwdError("INVALID_ARGUMENT", message)
    return steps or list(DEFAULT_STEPS)
