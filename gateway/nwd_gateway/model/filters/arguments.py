"""Filters as clients write them."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from nwd_gateway.core.arguments import ArgumentGroup, Arguments
from nwd_gateway.core.quantities import Length
from nwd_gateway.model.index.column_names import BUILT_IN_COLUMNS
from nwd_host.common.errors import NwdError
from nwd_host.contract.bulk_reads import ANY_PROPERTY

Operator = Literal[
    "equals",
    "not_equals",
    "contains",
    "not_contains",
    "starts_with",
    "ends_with",
    "wildcard",
    "in",
    "gt",
    "gte",
    "lt",
    "lte",
    "exists",
    "missing",
    "blank",
    "has_category",
    "lacks_category",
]
Operand = str | bool | int | float

CATEGORY_OPERATORS: dict[Operator, Operator] = {"has_category": "exists", "lacks_category": "missing"}
"""The equivalent of each on the column `Category::*`."""

_OPERATOR_ALIASES = {
    "=": "equals",
    "==": "equals",
    "!=": "not_equals",
    "~": "contains",
    "startswith": "starts_with",
    "endswith": "ends_with",
    ">": "gt",
    ">=": "gte",
    "<": "lt",
    "<=": "lte",
}


def _normalize_operator(operator: object) -> object:
    return _OPERATOR_ALIASES.get(operator.strip().lower(), operator) if isinstance(operator, str) else operator


class Filter(Arguments):
    category: str | None = None
    property: str = Field("Name", description="Or Category::Property, type, level, model, length…")
    operator: Annotated[Operator, BeforeValidator(_normalize_operator)] = "contains"
    value: Operand | list[Operand] | None = Field(None, description='Text, number, "50 mm"; a JSON list for in')
    group: str | None = Field(None, description="Same group: AND; groups: OR")
    case_sensitive: bool = False

    def get_column_name(self) -> str:
        """Return the name of the column that this filter tests."""
        if self.operator in CATEGORY_OPERATORS:
            category = self.category or self.value
            if not isinstance(category, str) or not category.strip():
                message = f"The operator {self.operator} needs category. Received category={self.category!r}."
                raise NwdError("INVALID_ARGUMENT", message, "nwd_list_properties lists the categories.")
            return "|".join(f"{name}::{ANY_PROPERTY}" for name in category.split("|"))
        if self.category:
            parts = self.property.split("|")
            return "|".join(part if "::" in part else f"{self.category}::{part}" for part in parts)
        if self.property.strip().lower() == "source file":
            return "Item::Source File"
        return self.property.strip().lower() if self.property.strip().lower() in BUILT_IN_COLUMNS else self.property


class Criteria(ArgumentGroup):
    """Which items, by their properties."""

    filters: Sequence[Filter] = Field((), max_length=200)
    match: Literal["all", "any"] = "all"
    scope: Sequence[str] = Field((), description="Only these items and what is below them")


class Search(Criteria):
    """Which items, by their properties and their place."""

    case_sensitive: bool = False
    topmost_only: bool = Field(False, description="Leave out matches below another match")
    within: Sequence[str] = Field((), description="Spaces, items, zone:<name>, or a box of six numbers")
    near: Sequence[str] = Field((), description="Items, or a point x, y, z")
    radius: Length | None = Field(None, description="For near; 1 m if left out")

    @property
    def is_scoped(self) -> bool:
        """Whether `scope` or a spatial argument restricts the candidates."""
        return bool(self.scope or self.within or self.near or self.radius is not None)
