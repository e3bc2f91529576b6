"""The items, and parts of items, that an import or export could not convert."""

from collections.abc import Sequence
from dataclasses import field
from typing import NamedTuple

from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.model.saved_items.truncated_table import TruncatedTable, truncate_table


class ConversionLoss(NamedTuple):
    kind: str
    path: str
    is_partial: bool
    """Whether the item was converted without the part that `description` names, rather than skipped."""
    description: str


class LossSummary(Result):
    table: TruncatedTable = field(metadata=INLINE)
    left_out: int
    """The number of items that were skipped entirely."""


def summarize_losses(losses: Sequence[ConversionLoss]) -> LossSummary:
    """Return `losses` as a table with cells of bounded length."""
    rows = [
        (
            loss.kind[:40],
            loss.path if len(loss.path) <= 120 else f"…{loss.path[-119:]}",
            (loss.description if loss.is_partial else f"all of it: {loss.description}")[:180],
        )
        for loss in losses
    ]
    table = truncate_table(("kind", "path", "not_carried"), rows)
    return LossSummary(table=table, left_out=sum(not loss.is_partial for loss in losses))
