"""Ranking groups by urgency."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from nwd_gateway.features.clash.results.kinds import Classification, classify_by_type
from nwd_gateway.features.clash.results.records import CLASH_KINDS, OPEN_STATUSES, Clash
from nwd_gateway.model.index.factorize import Labels

_DEPTH_STEP_M = 0.05
_DEPTH_CAP_M = 0.25
_LOAD_BEARING_FACTOR = 4
_TWO_SERVICES_FACTOR = 4
_NO_PRIORITY = 10
_KIND_RANKS = {kind: rank for rank, kind in enumerate(CLASH_KINDS)} | {None: 0}
"""A clash that could not be measured may be a collision."""
_ROW_TYPE = np.dtype(
    [("open", "?"), ("kind", "i8"), ("bearing", "?"), ("services", "?"), ("priority", "i8"), ("distance", "f8")]
)


class GroupRank(NamedTuple):
    """Sorts with the most urgent first."""

    is_closed: bool
    priority: int
    kind_rank: int
    """The lowest index in `CLASH_KINDS` among the open clashes."""
    negative_weight: float
    open_count: int
    distance: float
    load_bearing_count: int
    two_services_count: int

    @property
    def reason(self) -> str:
        """Return the explanation of the rank that replies show."""
        if self.is_closed:
            return "none open"
        depth = round(-self.distance * 1000) if self.distance < np.inf else 0
        parts = (
            f"priority {self.priority}" if self.priority != _NO_PRIORITY else "",
            f"{self.open_count} open",
            f"up to {depth} mm deep" if depth > 0 else f"gap of {-depth} mm" if depth else "",
            f"{self.load_bearing_count} with structure" if self.load_bearing_count else "",
            f"{self.two_services_count} between services" if self.two_services_count else "",
        )
        return ", ".join(filter(None, parts))


def rank_groups(
    clashes: Iterable[Clash], labels: Labels, group_count: int, classifications: Iterable[Classification] | None = None
) -> list[GroupRank]:
    """Rank `group_count` groups. `labels` has the group of each of `clashes`, or a negative value for none.

    An explicit priority comes first, then the most urgent kind, then the weight of the open clashes of that kind.
    Without `classifications`, one for each clash, only the elements' types are used.
    """
    if classifications is None:
        clashes = list(clashes)
        classifications = map(classify_by_type, clashes)
    rows = np.fromiter(map(_to_row, clashes, classifications, strict=True), _ROW_TYPE, len(labels))
    is_counted = rows["open"] & (labels >= 0)
    rows, labels = rows[is_counted], labels[is_counted]
    kind_ranks = np.full(group_count, len(CLASH_KINDS))
    priorities, distances = np.full(group_count, _NO_PRIORITY), np.full(group_count, np.inf)
    for minimums, name in ((kind_ranks, "kind"), (priorities, "priority"), (distances, "distance")):
        np.minimum.at(minimums, labels, rows[name].copy())
    factors = np.select([rows["bearing"], rows["services"]], [_LOAD_BEARING_FACTOR, _TWO_SERVICES_FACTOR], 1)
    weights = (1 + (-rows["distance"]).clip(0, _DEPTH_CAP_M) / _DEPTH_STEP_M) * factors
    weights[rows["kind"] != kind_ranks[labels]] = 0
    # A root sum of squares, so that a few shallow clashes do not outrank a severe one.
    open_counts = np.bincount(labels, minlength=group_count)
    columns = (
        *(open_counts == 0, priorities, kind_ranks, -np.sqrt(np.bincount(labels, weights**2, group_count)).round(3)),
        *(open_counts, distances),
        *(np.bincount(labels[rows[name]], minlength=group_count) for name in ("bearing", "services")),
    )
    return list(map(GroupRank, *(column.tolist() for column in columns), strict=True))


def _to_row(clash: Clash, classification: Classification) -> tuple[bool, int, bool, bool, int, float]:
    kind, a, b = classification
    distance = np.inf if clash.distance is None else clash.distance
    roles = (a.bears_load or b.bears_load, a.category == b.category == "service")
    return clash.status in OPEN_STATUSES, _KIND_RANKS[kind], *roles, clash.priority or _NO_PRIORITY, distance
