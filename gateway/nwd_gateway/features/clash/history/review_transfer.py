"""Transfer of reviews to the results that a run creates anew after a re-export."""

import uuid
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import field
from typing import Any, NamedTuple

from nwd_gateway.core.pagination import Page, Row, TablePage
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.clash.history.clash_matcher import ClashMatch, match_clashes
from nwd_gateway.features.clash.history.comparison import describe_growth
from nwd_gateway.features.clash.history.states import (
    LISTING_HINT,
    ClashState,
    list_snapshots_before_last_run,
    load_named_state,
    load_snapshot_state,
    pair_tests,
)
from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.results.clash_filter import normalize_clash_id
from nwd_gateway.features.clash.results.notes import TestNote, parse_note
from nwd_gateway.features.clash.results.records import DECIDED_STATUSES, Clash, Group, ResultSet, shorten_id
from nwd_gateway.features.clash.results.snapshots import Snapshot, SnapshotCatalog
from nwd_gateway.features.clash.reviews.review_edits import ReviewChange, apply_changes, is_change, subtract_comments
from nwd_gateway.features.clash.snapshot_capture import take_snapshot
from nwd_gateway.model.index.model import Model, UndoStep
from nwd_host.common.errors import NwdError

_COLUMNS = ("outcome", "id", "name", "was", "was_status", "was_assignee", "reason")
_MAX_SEARCHED_SNAPSHOTS = 20
"""How many of a test's snapshots are searched for the default source."""


class RestoreOptions(NamedTuple):
    accept: Collection[str] = ()
    """The ids of the new clashes whose doubtful matches are applied."""
    overwrite: bool = False
    is_explicit_source: bool = False
    """The user chose the snapshot, so it also applies to results that kept their identity."""


class RestorePlan(NamedTuple):
    changes: list[ReviewChange]
    superseded: list[Clash]
    """Resolved results whose review moves to another result."""
    counts: Counter[str]
    """By field of `RestoreCounts`."""
    flagged: list[tuple[str, ClashMatch]]
    """The matches that the user must check, each with its outcome."""


class RestoreCounts(Result):
    """Counts of clashes by outcome, and of the restored ones by how they were matched."""

    restored: int
    doubtful: int
    no_longer_found: int
    accepted: int = 0
    by_key: int = 0
    by_identity: int = 0
    by_position: int = 0
    by_accepted: int = 0
    unreviewed_matched: int = 0
    not_approved_again: int = 0


class RestoreResult(Result):
    """The effect of a restore, with a table of the matches that the user must check."""

    source: str
    counts: RestoreCounts = field(metadata=INLINE)
    table: TablePage = field(metadata=INLINE)
    dry_run: bool = False
    snapshot: str | None = None
    undo: UndoStep | None = field(default=None, metadata=INLINE)


def restore_reviews(
    model: Model, names: Sequence[str], source: str | None, options: RestoreOptions, page: Page, *, dry_run: bool
) -> RestoreResult:
    """Restore the reviews of the tests `names`, or of all, from `source`, and return `page` of the flagged matches.

    The default source is the latest snapshot with reviews that are now lost. `dry_run` leaves the document unchanged.
    """
    result_sets = loader.load_named_results(model, names)
    state = load_named_state(source, "source") if source else _find_default_source(model, result_sets)
    pairs = [(old, new) for old, new in pair_tests(state.tests, result_sets) if old and new]
    if not pairs:
        raise NwdError("NOT_FOUND", f"{state.name} holds none of these tests.", LISTING_HINT)

    options = options._replace(accept=set(map(normalize_clash_id, options.accept)), is_explicit_source=bool(source))
    plans = [
        plan_restore(old.clashes, ResultSet(new.test, loader.add_clash_boxes(model, new.clashes)), options)
        for old, new in pairs
    ]
    counts = Counter(restored=0, doubtful=0, no_longer_found=0)
    for plan in plans:
        counts.update(plan.counts)
    if counts["accepted"] < len(options.accept):
        message = (
            f"accept contains an id that is not a doubtful match. Received {', '.join(sorted(options.accept))[:120]}."
        )
        raise NwdError("NOT_FOUND", message, "Call it with dry_run=true to list them.")
    table = page.paginate(_COLUMNS, [_build_row(outcome, match) for plan in plans for outcome, match in plan.flagged])
    changes = [change for plan in plans for change in plan.changes]
    snapshot_id = undo = None
    if changes and not dry_run:
        table = table.replace_cursor("Call it again with dry_run=true to list them all.")
        snapshot_id = take_snapshot(model, [new for _, new in pairs], "before restore")
        superseded = [clash for plan in plans for clash in plan.superseded]
        undo = apply_changes(model, "Restore clash reviews", changes, superseded)
    return RestoreResult(
        source=state.name, counts=RestoreCounts(**counts), table=table, dry_run=dry_run, snapshot=snapshot_id, undo=undo
    )


def plan_restore(earlier: Sequence[Clash], current: ResultSet, options: RestoreOptions) -> RestorePlan:
    """Plan the transfer of the reviews in `earlier` to `current` under `options`, as a pure function.

    Unreviewed clashes are matched too, so that no review goes to a neighbor's successor.
    """
    old_unresolved = [clash for clash in earlier if clash.status != "resolved"]
    matches = match_clashes(old_unresolved, [clash for clash in current.clashes if clash.status != "resolved"])
    plan = RestorePlan([], [], Counter(), [])
    accepted: dict[str, ClashMatch] = {}
    for match in matches.doubtful:
        if {match.new.id, shorten_id(match.new.id)}.isdisjoint(options.accept):
            if _has_review(match.old):
                plan.flagged.append(("doubtful", match))
        elif (first := accepted.setdefault(match.old.id, match._replace(reason="accepted")).new) is not match.new:
            ids = f"{shorten_id(first.id)} and {shorten_id(match.new.id)}"
            raise NwdError(
                "INVALID_ARGUMENT", f"accept contains {ids}, which would both inherit from {match.old.name}."
            )
    plan.counts.update(doubtful=len(plan.flagged), accepted=len(accepted))

    merger = _ReviewMerger(current, overwrite=options.overwrite)
    resolved = {clash.id: clash for clash in current.clashes if clash.status == "resolved"}
    for match in (*matches.certain, *accepted.values()):
        old, new = match.old, match.new
        if match.reason == "key" and not options.is_explicit_source and new.status != "new":
            continue
        if is_change(change := ReviewChange(new, merger.merge_review(old, new))):
            plan.changes.append(change)
            plan.counts.update(("restored", f"by_{match.reason}") if _has_review(old) else ("unreviewed_matched",))
            if old.id in resolved:
                plan.superseded.append(resolved[old.id])
        if old.status == "approved" and change.after.status != "approved" and (growth := describe_growth(old, new)):
            plan.flagged.append(("not_approved_again", match._replace(reason=f"{growth} than when it was approved")))
            plan.counts["not_approved_again"] += 1
    matched_ids = {match.old.id for match in (*matches.certain, *matches.doubtful)}
    plan.counts["no_longer_found"] = sum(_has_review(clash) for clash in old_unresolved if clash.id not in matched_ids)
    return plan


class _ReviewMerger:
    def __init__(self, current: ResultSet, *, overwrite: bool) -> None:
        self._test_id, self._overwrite = current.test.id, overwrite
        groups = {clash.group for clash in current.clashes if clash.group}
        self._groups = {group.name: group for group in groups} | {group.id: group for group in groups}
        self._rule_values = {item for rule in parse_note(TestNote, current.test.note).rules for item in rule.then}

    def merge_review(self, old: Clash, new: Clash) -> Clash:
        """Return `new` with the review of `old`. Values that a user set since are kept; those of a rule are not."""
        fields: dict[str, Any] = {
            name: getattr(old, name)
            for name in ("assignee", "priority", "due")
            if self._overwrite or (getattr(old, name) and self._is_replaceable(new, name))
        }
        is_valid = old.status in DECIDED_STATUSES and not (old.status == "approved" and describe_growth(old, new))
        if (is_valid and (new.status not in DECIDED_STATUSES or self._is_replaceable(new, "status"))) or (
            self._overwrite and old.status not in DECIDED_STATUSES and new.status in DECIDED_STATUSES
        ):
            fields["status"] = old.status
        elif new.status == "new" and old.key != new.key and old.status != "approved":
            fields["status"] = "active"
        if old.group and (self._overwrite or not new.group or (new.group.automatic and old.key != new.key)):
            fields["group"] = self._resolve_group(old.group, is_same_test=old.test == self._test_id)
        if old.key != new.key:
            fields |= {"origin": old.key, "created": old.created or new.created}
        return new._replace(**fields, comments=new.comments + subtract_comments(new.comments, old.comments))

    def _is_replaceable(self, clash: Clash, field_name: str) -> bool:
        value = getattr(clash, field_name)
        return self._overwrite or not value or ((field_name, value) in self._rule_values and not clash.origin)

    def _resolve_group(self, old: Group, *, is_same_test: bool) -> Group:
        # No two saved items of a document may share a GUID.
        copy = old if is_same_test else old._replace(id=str(uuid.uuid5(uuid.NAMESPACE_OID, self._test_id + old.id)))
        return self._groups.get(old.id) or self._groups.get(old.name) or copy


def _has_review(clash: Clash) -> bool:
    has_details = any((clash.assignee, clash.priority, clash.due, clash.comments, clash.group))
    return clash.status in DECIDED_STATUSES or has_details


def _build_row(outcome: str, match: ClashMatch) -> Row:
    old, new = match.old, match.new
    return outcome, shorten_id(new.id), new.name, old.name, old.status, old.assignee or None, match.reason


def _find_default_source(model: Model, result_sets: Sequence[ResultSet]) -> ClashState:
    catalog = SnapshotCatalog(model.document)
    if snapshots := [snapshot for current in result_sets if (snapshot := _find_lost_reviews(catalog, current))]:
        return load_snapshot_state(snapshots)
    hint = f"Pass a snapshot or an XML report as source. {LISTING_HINT}"
    raise NwdError("NOT_FOUND", "There is no snapshot from before the last run.", hint)


def _find_lost_reviews(catalog: SnapshotCatalog, current: ResultSet) -> Snapshot | None:
    """Search several snapshots, since the test may have been run more than once after the re-export."""
    reviewed_keys = {clash.key for clash in current.clashes if clash.status != "resolved" and _has_review(clash)}
    snapshots = list_snapshots_before_last_run(catalog, current.test)[:_MAX_SEARCHED_SNAPSHOTS]
    for snapshot in snapshots:
        clashes = snapshot.read_results().clashes
        if any(
            clash.status != "resolved" and clash.key not in reviewed_keys and _has_review(clash) for clash in clashes
        ):
            return snapshot
    return next(iter(snapshots), None)
