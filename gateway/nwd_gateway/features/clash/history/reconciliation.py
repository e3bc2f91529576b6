"""Corrections to the statuses that a host's run leaves: pure functions of the results before and after it."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from nwd_gateway.features.clash.history.comparison import describe_growth
from nwd_gateway.features.clash.results.records import DECIDED_STATUSES, Clash
from nwd_host.contract.clash import Comment
from nwd_host.contract.keys import Key

_SAME_RESULT_M = 0.001
_SAME_SIZE_RATIO = 1e-6
_NO_BASELINE: dict[str, Any] = {"approved_distance": None, "approved_volume": None}


class Reconciliation(NamedTuple):
    clashes: list[Clash]
    """The results as they should be, without `duplicates`."""
    duplicates: list[Clash]
    """New results that repeat an earlier one, which Clash Detective no longer recognized."""
    reopened_count: int


def reconcile_results(before: Mapping[str, Clash], after: Sequence[Clash], hidden: Collection[Key]) -> Reconciliation:
    """Reopen approved clashes that grew, and preserve the reviews of those that the run could not test.

    `before` maps result ids to the results before the run. `hidden` holds the elements that the run skipped.
    """
    duplicates = _find_duplicates(before, after)
    duplicate_ids = {duplicate.id for duplicate in duplicates.values()}
    clashes, reopened_count = [], 0
    for clash in after:
        if old := before.get(clash.id):
            if clash.id in duplicates:
                clash = clash._replace(status="active" if old.status == "new" else old.status)
            clash = _preserve_review(old, clash, hidden)
            if clash.status == "approved":
                clash = _check_approval(old._replace(status="approved"), clash)
                reopened_count += clash.status != "approved"
        if clash.id not in duplicate_ids:
            clashes.append(clash)
    return Reconciliation(clashes, list(duplicates.values()), reopened_count)


def _preserve_review(old: Clash, new: Clash, hidden: Collection[Key]) -> Clash:
    """Suspend and restore the status: a host resolves the result of a hidden or unloaded element, then calls it new."""
    if new.status == "resolved":
        is_untested = any(not element.key or element.key in hidden for element in (new.a, new.b))
        if is_untested and old.status in DECIDED_STATUSES:
            return new._replace(suspended_status=old.status)
        return new if is_untested or not new.suspended_status else new._replace(suspended_status=None)
    if new.suspended_status or new.not_fixed:
        status = new.suspended_status if new.suspended_status and new.status == "new" else new.status
        return new._replace(status=status, suspended_status=None, not_fixed="")
    return new


def _check_approval(old: Clash, new: Clash) -> Clash:
    if growth := describe_growth(old, new):
        comment = Comment(f"Reopened: {growth} than when it was approved.", "nwd-mcp")
        return new._replace(status="active", comments=(*new.comments, comment), **_NO_BASELINE)
    if old.engine != new.engine:
        return new._replace(**_NO_BASELINE)
    sizes = ((old.distance, new.distance), (old.overlap_volume, new.overlap_volume))
    is_unchanged = all(math.isclose(first or 0, second or 0, rel_tol=_SAME_SIZE_RATIO) for first, second in sizes)
    if new.approved_distance is None and not is_unchanged:
        return new._replace(approved_distance=old.distance, approved_volume=old.overlap_volume)
    return new


def _find_duplicates(before: Mapping[str, Clash], after: Sequence[Clash]) -> dict[str, Clash]:
    """Map the id of a result that the run resolved to the new result with the same elements, point and distance.

    Clash Detective makes such a pair of a result whose description was edited.
    """
    added: defaultdict[frozenset[Key], list[Clash]] = defaultdict(list)
    for clash in after:
        if clash.id not in before and clash.a.key and clash.b.key:
            added[frozenset((clash.a.key, clash.b.key))].append(clash)
    duplicates = {}
    for clash in after if added else ():
        if clash.status == "resolved" and clash.id in before and before[clash.id].status != "resolved":
            candidates = added.get(frozenset((clash.a.key, clash.b.key)), [])
            if duplicate := next((new for new in candidates if _is_same_contact(clash, new)), None):
                duplicates[clash.id] = duplicate
                candidates.remove(duplicate)
    return duplicates


def _is_same_contact(old: Clash, new: Clash) -> bool:
    return math.dist((*old.point, old.distance or 0), (*new.point, new.distance or 0)) <= _SAME_RESULT_M
