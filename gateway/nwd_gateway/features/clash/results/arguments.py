"""Tool arguments that select and review clashes."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated

from pydantic import AfterValidator, Field, WithJsonSchema

from nwd_gateway.core.arguments import ArgumentGroup
from nwd_gateway.core.quantities import Length
from nwd_gateway.features.clash.results.records import ClashKind
from nwd_gateway.model.filters.arguments import Filter
from nwd_host.contract.clash import Status

TestName = Annotated[str | None, "Default: all"]
TestNames = Annotated[Sequence[str], "Default: all"]

_CompactFilters = Annotated[
    Sequence[Filter], WithJsonSchema({"type": "array", "items": {"type": "object"}}), Field(max_length=200)
]
"""Its schema omits the fields of a filter, which would cost 600 bytes each time."""


class ClashChoice(ArgumentGroup):
    """Which clashes, whatever their review. Everything given must hold."""

    clash_ids: Sequence[str] = ()
    group: Sequence[str] = Field((), description="Ids or names")
    kind: Sequence[ClashKind] = ()
    level: Sequence[str] = ()
    grid: Sequence[str] = ()
    min_depth: Length | None = None
    max_depth: Length | None = None
    within: Sequence[str] = Field((), description="Spaces or a box round the clash point")
    near: Sequence[str] = Field((), description="Items, or x, y, z")
    radius: Length | None = None
    scope: Sequence[str] = Field((), description="Items that either element is among")
    filters: _CompactFilters = Field((), description="On one element, as in nwd_find_items")
    other_filters: _CompactFilters = Field((), description="On the other")


class ClashFilter(ClashChoice):
    status: Sequence[Status] = ()
    assignee: Sequence[str] = Field((), description='"" is nobody')

    def is_empty(self) -> bool:
        """Return whether no criterion is set."""
        return all(value is None or value in ((), []) for _, value in self)


def _normalize_date(text: str) -> str:
    try:
        return text and date.fromisoformat(text.strip()).isoformat()
    except ValueError:
        raise ValueError(f"write the date as 2027-03-31; received {text[:40]!r}") from None


def _limit_length(max_length: int) -> AfterValidator:
    """Return a validator, which unlike a constraint of `Field` adds nothing to the tool's schema."""

    def check_length(text: str) -> str:
        if len(text) > max_length:
            raise ValueError(f"at most {max_length:,} characters; received {len(text):,}")
        return text

    return AfterValidator(check_length)


class Review(ArgumentGroup):
    """What to set. What is None stays."""

    status: Status | None = None
    assignee: Annotated[str, _limit_length(200)] | None = None
    priority: int | None = Field(None, ge=0, le=9, description="1 first, 0 none")
    due: Annotated[str, AfterValidator(_normalize_date)] | None = Field(None, description="YYYY-MM-DD")
    comment: Annotated[str, _limit_length(10_000)] | None = None
