"""The text form of a range value (lower, upper, set point): `10 to 20`, `≤ 80`, `≥ 5 (set point 7)`."""

import re
from typing import NamedTuple

_RANGE = re.compile(
    r"(?:(?P<lower>.+?) to (?P<upper>.+?)|(?:≥|>=)(?P<minimum>.+?)|(?:≤|<=)(?P<maximum>.+?))?"
    r" ?(?:\(set point (?P<set_point>.+)\))?"
)


class RangeText(NamedTuple):
    """The members of a range as text. An absent member is empty."""

    lower: str
    upper: str
    set_point: str


def format_range(lower: str, upper: str, set_point: str) -> str:
    """Format a range from the texts `lower`, `upper` and `set_point`, of which any may be empty."""
    bounds = f"{lower} to {upper}" if lower and upper else f"≥ {lower}" if lower else f"≤ {upper}" if upper else ""
    return f"{bounds} (set point {set_point})".lstrip() if set_point else bounds


def parse_range(text: str) -> RangeText | None:
    """Parse the output of `format_range`; return None if `text` is not a range."""
    if len(text) > 200 or not (match := _RANGE.fullmatch(text.strip())):
        return None
    parts = {name: part.strip() for name, part in match.groupdict("").items()}
    return RangeText(parts["lower"] or parts["minimum"], parts["upper"] or parts["maximum"], parts["set_point"])
