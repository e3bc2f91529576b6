"""Bulk reviews, and the saved rules that repeat them after every run."""

import re
from collections.abc import Sequence
from dataclasses import field
from typing import Any

from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.results.arguments import ClashFilter, Review
from nwd_gateway.features.clash.results.clash_filter import FilterNotes, filter_clashes, normalize_clash_id
from nwd_gateway.features.clash.results.notes import ReviewRule, TestNote, parse_note
from nwd_gateway.features.clash.results.records import (
    DECIDED_STATUSES,
    Clash,
    count_statuses,
    flatten_clashes,
    shorten_id,
)
from nwd_gateway.features.clash.reviews.review_edits import (
    ReviewChange,
    find_new_comments,
    get_current_user,
    is_change,
    plan_edits,
    plan_note_edits,
)
from nwd_gateway.features.clash.snapshot_capture import take_snapshot
from nwd_gateway.model.index.model import Model, UndoStep
from nwd_host.common.errors import NwdError
from nwd_host.contract.clash import ClashTest, Comment, SaveClashTest, Status
from nwd_host.contract.primitive import Edit

_TRANSIENT_REFERENCE = re.compile(r"\s*(h:.*|clash:.*|selection|[0-9a-z]{4}-[0-9a-z]+)\s*")
_MAX_EXAMPLES = 10


class ReviewUpdate(Result):
    """The effect of one bulk review."""

    matched: int
    changed: int
    were: dict[Status, int]
    """The statuses of the matched clashes before the update."""
    notes: FilterNotes = field(metadata=INLINE)
    rule: str | None = None
    dry_run: bool = False
    examples: Sequence[str] | None = None
    snapshot: str | None = None
    undo: UndoStep | None = field(default=None, metadata=INLINE)


def update_reviews(
    model: Model, test: str | None, clash_filter: ClashFilter, review: Review, rule_name: str | None, *, dry_run: bool
) -> ReviewUpdate:
    """Apply `review` to the clashes of `test`, or of all tests, that satisfy `clash_filter`.

    With `rule_name`, also save both as a rule. `dry_run` leaves the document unchanged.
    """
    if all(value is None for _, value in review):
        message = "Nothing to set: no review field was received."
        raise NwdError("INVALID_ARGUMENT", message, "Pass status, assignee, priority, due or comment.")
    if not test and clash_filter.is_empty():
        message = "Received neither test nor a filter, so the update would change every clash."
        raise NwdError("INVALID_ARGUMENT", message, "Pass test, clash_ids or a filter.")
    result_sets = loader.load_named_results(model, [test] if test else [])
    filtered = filter_clashes(model, flatten_clashes(result_sets), clash_filter)
    matches = filtered.clashes
    if not clash_filter.status:
        # A filter or a group would otherwise reopen fixed clashes.
        ids = set(map(normalize_clash_id, clash_filter.clash_ids))
        matches = [c for c in matches if c.status != "resolved" or not ids.isdisjoint((c.id, shorten_id(c.id), c.key))]
    changes = list(filter(is_change, apply_review(matches, review)))
    edits: list[Edit[Any]] = [*plan_edits(changes)]
    if rule_name:
        rule = ReviewRule(name=rule_name, when=clash_filter, then=review)
        edits += _plan_rule_edits(model, [result_set.test for result_set in result_sets], rule)
    snapshot_id = undo = None
    if not dry_run:
        overwritten_ids = {change.before.test for change in changes if _overwrites_review(change)}
        at_risk = [result_set for result_set in result_sets if rule_name or result_set.test.id in overwritten_ids]
        snapshot_id = take_snapshot(model, at_risk, "before update")
        undo = model.apply_edits("Update clashes", edits).undo if edits else None
    return ReviewUpdate(
        matched=len(matches),
        changed=len(changes),
        were={status: count for status, count in count_statuses(matches).items() if count},
        notes=filtered.notes,
        rule=rule_name or None,
        dry_run=dry_run,
        examples=[shorten_id(change.before.id) for change in changes[:_MAX_EXAMPLES]] if dry_run else None,
        snapshot=snapshot_id,
        undo=undo,
    )


def apply_review(clashes: Sequence[Clash], review: Review) -> list[ReviewChange]:
    """Return each of `clashes` with its state after `review`."""
    fields = {name: value for name, value in review if value is not None and name != "comment"}
    if review.status:
        fields |= {"approved_distance": None, "not_fixed": "", "suspended_status": None}
    if review.assignee:
        fields["assignee"] = review.assignee.strip()
    added = (Comment(review.comment, get_current_user()),) if review.comment else ()
    # A repeated call or rule must not add its comment a second time.
    threads = (c.comments + find_new_comments(c.comments, added) if added else c.comments for c in clashes)
    pairs = zip(clashes, threads, strict=True)
    return [ReviewChange(clash, clash._replace(**fields, comments=thread)) for clash, thread in pairs]


def apply_rules(
    model: Model, clashes: list[Clash], rules: Sequence[ReviewRule], warnings: list[str]
) -> list[ReviewChange]:
    """Apply `rules` to `clashes` in order. A rule that no longer fits `model` is skipped, and added to `warnings`."""
    current = {clash.id: clash for clash in clashes}
    for rule in rules:
        try:
            matches = filter_clashes(model, list(current.values()), rule.when).clashes
        except NwdError as error:
            if error.code not in ("NOT_FOUND", "INVALID_ARGUMENT"):
                raise
            warnings.append(f"The rule {rule.name!r} was not applied: {error.message}")
        else:
            current |= {change.after.id: change.after for change in apply_review(matches, rule.then)}
    return list(filter(is_change, map(ReviewChange, clashes, current.values(), strict=True))) if rules else []


def _overwrites_review(change: ReviewChange) -> bool:
    old, new = change.before, change.after
    old_values = (old.status in DECIDED_STATUSES and old.status, old.assignee, old.priority, old.due)
    new_values = (new.status, new.assignee, new.priority, new.due)
    return any(
        old_value and old_value != new_value for old_value, new_value in zip(old_values, new_values, strict=True)
    )


def _plan_rule_edits(model: Model, tests: Sequence[ClashTest], rule: ReviewRule) -> list[SaveClashTest]:
    references = (*rule.when.scope, *rule.when.within, *rule.when.near)
    if transient := [*rule.when.clash_ids, *filter(_TRANSIENT_REFERENCE.fullmatch, references)]:
        message = (
            "save_rule cannot store ids, handles or the selection, which are invalid at the next run. "
            f"Received {transient[0][:80]!r}."
        )
        raise NwdError("INVALID_ARGUMENT", message, "Use filters, set:<path>, model:<file> or GUIDs.")
    if not tests:
        raise NwdError("NOT_FOUND", "A rule is saved with a test, and there is none.", "Call nwd_save_clash_test.")
    notes = {test.id: parse_note(TestNote, test.note) for test in tests}
    for test_id, note in notes.items():
        notes[test_id] = note.copy_with(rules=tuple({saved.name: saved for saved in (*note.rules, rule)}.values()))
    return plan_note_edits(model, notes)
