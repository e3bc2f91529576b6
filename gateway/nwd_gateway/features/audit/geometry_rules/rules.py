"""Geometric rules as clients write them."""

import math
import re
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from nwd_gateway.core.arguments import Arguments
from nwd_gateway.core.quantities import Length
from nwd_gateway.model.filters.arguments import Filter

type RuleKind = Literal["free_space", "headroom", "distance", "slope"]
type Side = Literal["front", "both", "either", "above", "around"]

MAX_RULE_COUNT = 500
LENGTH_FIELDS = ("min_distance", "max_distance", "min_height", "width")
SLOPE_FIELDS = ("min_slope", "max_slope")

_MAX_CLEARANCE_M = 50
"""A larger minimum is nearly always a number of millimeters without its unit."""
_MAX_DISTANCE_M = 500
_LIMIT_FIELDS: dict[RuleKind, tuple[str, ...]] = {
    "free_space": ("min_distance",),
    "headroom": ("min_height",),
    "distance": ("min_distance", "max_distance"),
    "slope": SLOPE_FIELDS,
}
"""A rule needs at least one of those of its kind."""
_OPTIONAL_FIELDS: dict[RuleKind, tuple[str, ...]] = {
    "free_space": ("side", "width", "min_height", "ignore", "ignore_filters"),
    "headroom": ("to", "to_filters", "ignore", "ignore_filters"),
    "distance": ("to", "to_filters", "ignore", "ignore_filters"),
    "slope": (),
}
_COMMON_FIELDS = ("name", "kind", "filters", "scope")
_NUMBER = r"(\d+(?:[.,]\d+)?|\.\d+)"
_SLOPE_UNITS = {"%": 0.01, "‰": 0.001, "mm/m": 0.001, "cm/m": 0.01, "in/ft": 1 / 12, '"/ft': 1 / 12}


def _parse_slope(value: object) -> float:
    """Return the rise per unit of run. A bare number is refused: 0.02 and 2 are both common for 2%."""
    text = re.sub(r"\s", "", str(value).lower()).replace("per", "/")
    if match := re.fullmatch(rf"{_NUMBER}(?::|/|in){_NUMBER}", text):
        rise, run = (float(number.replace(",", ".")) for number in match.groups())
        if run:
            return rise / run
    elif match := re.fullmatch(rf"{_NUMBER}(?:/([1-9]\d*))?(\D+)", text):
        number, unit = float(match[1].replace(",", ".")) / int(match[2] or 1), match[3]
        if unit in _SLOPE_UNITS:
            return number * _SLOPE_UNITS[unit]
        if unit in ("°", "deg", "degree", "degrees") and number < 90:
            return math.tan(math.radians(number))
    raise ValueError('expected a slope with its unit, such as "1%", "1:100", "10 mm/m" or "0.6°"')


def _normalize_filter(fields: object) -> object:
    """Return the `fields` of a filter without nulls, and with its operator spelled as in `Operator`."""
    if not isinstance(fields, dict):
        return fields
    return {
        name: "_".join(value.lower().split()) if name == "operator" and isinstance(value, str) else value
        for name, value in fields.items()
        if value is not None
    }


Slope = Annotated[float, BeforeValidator(_parse_slope), WithJsonSchema({"type": "string"})]
# The tool list is limited in size, so it shows only a filter's main fields. `anyOf` leaves validation to `Filter`.
_FILTER_OUTLINE = {"type": "object", "properties": {name: {} for name in ("property", "operator", "value")}}
_Filters = Annotated[
    Sequence[Annotated[Filter, BeforeValidator(_normalize_filter)]],
    Field(max_length=200),
    WithJsonSchema({"type": "array", "items": {"anyOf": [_FILTER_OUTLINE, {"type": "object"}]}}),
]


class Rule(Arguments):
    """Lengths are in meters, and slopes are rise per unit of run."""

    name: Annotated[str, Field(min_length=1, max_length=200), WithJsonSchema({"type": "string"})] = Field(
        description="A label"
    )
    kind: RuleKind = Field(description="What to measure")
    filters: _Filters = Field((), description="As in nwd_find_items")
    scope: Sequence[str] = Field((), description="Items to check")
    side: Side | None = Field(None, description="Of free_space")
    min_distance: Length | None = Field(None, description="Of free_space or distance")
    max_distance: Length | None = Field(None, description="Of distance")
    min_height: Length | None = Field(None, description="Of headroom, or of the space in front")
    width: Length | None = Field(None, description="Of the space in front")
    min_slope: Slope | None = Field(None, description='"1%" or "1:100"')
    max_slope: Slope | None = Field(None, description="As min_slope")
    to: Sequence[str] = Field((), description="The other group of distance")
    to_filters: _Filters = Field((), description="Filters for to")
    ignore: Sequence[str] = Field((), description="Not obstacles")
    ignore_filters: _Filters = Field((), description="Filters for ignore")

    @model_validator(mode="after")
    def _check_fields(self) -> Self:
        set_names = [name for name, value in self if value is not None and value not in ((), [])]
        limits = _LIMIT_FIELDS[self.kind]
        allowed = (*limits, *_OPTIONAL_FIELDS[self.kind])
        subject = f"the {self.kind} rule {self.name[:60]!r}"
        if unexpected := [name for name in set_names if name not in (*_COMMON_FIELDS, *allowed)]:
            raise ValueError(f"{subject} takes {', '.join(allowed)}, not {', '.join(unexpected)}")
        if not set(limits) & set(set_names):
            raise ValueError(f"{subject} needs {' or '.join(limits)}")
        if not (self.filters or self.scope):
            raise ValueError(f"{subject} needs filters or scope")
        if self.kind == "distance" and not (self.to or self.to_filters):
            raise ValueError(f"{subject} needs to or to_filters")
        if self.side in ("above", "around") and {"width", "min_height"} & set(set_names):
            raise ValueError(f"{subject} has side={self.side}, which takes neither width nor min_height")
        for name in LENGTH_FIELDS:
            maximum = _MAX_DISTANCE_M if name == "max_distance" else _MAX_CLEARANCE_M
            if name in set_names and not 0 < (length := getattr(self, name)) <= maximum:
                message = f"{subject} has {name}={length:g} m, which must be above 0 and at most {maximum} m"
                raise ValueError(f'{message}; a number without a unit such as "mm" is in meters')
        if len(limits) == 2 and set(limits) <= set(set_names) and getattr(self, limits[0]) > getattr(self, limits[1]):
            raise ValueError(f"{subject} has {limits[0]} above {limits[1]}")
        return self
