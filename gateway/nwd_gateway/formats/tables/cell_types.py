"""The values that a table's cell can hold."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class UnreadableCell:
    """A cell whose value is unknown. It must never be treated as an empty cell."""

    reason: str
    """A noun phrase, such as "the formula error #REF!"."""


MERGED_CELL = UnreadableCell("a cell merged with its left neighbor")


class FormattedNumber:
    """A number whose cell has a number format, such as `000` or `0.00`."""

    number_format: str


class FormattedInteger(FormattedNumber, int):
    pass


class FormattedFloat(FormattedNumber, float):
    pass


class Percentage(FormattedFloat):
    """A fraction that the workbook formats as a percentage: 0.5 for 50%."""


Cell = str | bool | int | float | datetime | UnreadableCell | None
"""A CSV holds only text. An empty cell is None."""
