"""The changes between two states of a test, as a pure function of the two."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from nwd_gateway.features.clash.history.clash_matcher import match_clashes
from nwd_gateway.features.clash.results.records import Clash

ClashChangeKind = Literal["reopened", "new", "vanished", "not_tested", "fixed", "persisting"]

GROWTH_THRESHOLD_M = 0.002
"""A larger increase in depth is not meshing noise."""
_VOLUME_NOISE_RATIO = 0.01
_GROWTH_RATIO = 0.25
_GROWTH_M3 = 1e-5
"""At the same depth, the overlap volume must gain both this and `_GROWTH_RATIO` of itself."""


class ClashChange(NamedTuple):
    kind: ClashChangeKind
    clash: Clash
    """Its current state, or its last state if it is gone."""
    first_found: str
    remark: str = ""
    previous_id: str = ""
    """Its id in the earlier run, unless it is new or gone."""

    @property
    def is_gone(self) -> bool:
        """Return whether the later run lacks the clash."""
        return self.kind in ("fixed", "vanished")


def compare_runs(
    before: Sequence[Clash],
    after: Sequence[Clash],
    explain_missing: Callable[[list[Clash]], Sequence[str | None]],
    history: Iterable[Clash] = (),
) -> list[ClashChange]:
    """Classify the clashes of `before` and `after`. `explain_missing` returns why each missing one is not fixed.

    `history` has the clashes of still earlier runs, whose resolved results may have been compacted away.
    """
    old_unresolved = [clash for clash in before if clash.status != "resolved"]
    old_resolved = [clash for clash in before if clash.status == "resolved"]
    resolved_ids = {clash.id for clash in old_resolved}
    new_unresolved = [clash for clash in after if clash.status != "resolved"]

    matches = match_clashes(old_unresolved, [clash for clash in new_unresolved if clash.id not in resolved_ids])
    changes = [_classify_match(match.old, match.new) for match in matches.certain]
    matched_new_ids = {match.new.id for match in matches.certain}
    if appeared := [clash for clash in new_unresolved if clash.id not in matched_new_ids]:
        old_keys = {clash.key for clash in before}
        compacted = {clash.key: clash for clash in history if clash.key not in old_keys}
        returned = {m.new.id: m.old for m in match_clashes([*old_resolved, *compacted.values()], appeared).certain}
        hints = {match.new.id: f"may be {match.old.name}: {match.reason}" for match in matches.doubtful}
        changes += [
            ClashChange("reopened", clash, old.created, previous_id=old.id)
            if (old := returned.get(clash.id))
            else ClashChange("new", clash, clash.created, hints.get(clash.id, ""))
            for clash in appeared
        ]

    matched_old_ids = {match.old.id for match in matches.certain}
    missing = [clash for clash in old_unresolved if clash.id not in matched_old_ids]
    for clash, reason in zip(missing, explain_missing(missing) if missing else (), strict=True):
        changes.append(ClashChange("vanished" if reason else "fixed", clash, clash.created, reason or ""))
    return changes


def describe_growth(old: Clash, new: Clash) -> str:
    """Return how `new` has grown since `old`, or since the approval of `old`; an empty string if it has not.

    The depth of a pipe in a wall rises with the wall's length, so known overlap volumes must confirm a deeper clash.
    Measurements of different engines are not compared.
    """
    distance, volume = old.distance, old.overlap_volume
    if old.status == "approved" and old.approved_distance is not None:
        distance, volume = old.approved_distance, old.approved_volume
    if distance is None or new.distance is None or old.engine != new.engine:
        return ""
    deeper = (
        f"{round((distance - new.distance) * 1000)} mm deeper" if distance - new.distance > GROWTH_THRESHOLD_M else ""
    )
    if not volume or new.overlap_volume is None:
        return deeper
    gain = new.overlap_volume - volume
    if deeper and gain > _VOLUME_NOISE_RATIO * volume:
        return deeper
    return f"{gain / volume:.0%} larger" if gain > max(_GROWTH_RATIO * volume, _GROWTH_M3) else ""


def _classify_match(old: Clash, new: Clash) -> ClashChange:
    remark = describe_growth(old, new)
    if old.assignee and not new.assignee and old.id != new.id:
        new = new._replace(assignee=old.assignee)
    kind: ClashChangeKind = "not_tested" if new.not_tested else "persisting"
    if remark and old.status == "approved" != new.status:
        kind = "reopened"
    first_found = min(filter(None, (old.created, new.created)), default="")
    return ClashChange(kind, new, first_found, new.not_tested or remark, old.id)
