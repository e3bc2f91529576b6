"""The tables of Navisworks' Quantification workbook."""

from typing import Literal

from nwd_host.contract.primitive import Message, Read

TableName = Literal[
    "item_groups",
    "items",
    "objects",
    "steps",
    "step_resources",
    "resource_groups",
    "resources",
    "object_steps",
    "object_resources",
]

Amount = tuple[float | str | None, str]
"""A value and its unit: m, m2, m3, kg or deg if convertible, otherwise Navisworks' unit name, or empty."""


class QuantificationRows(Message):
    columns: list[str]
    """The first is `id`. Those that end in `_id` hold the id of a row, and the others text."""
    variables: list[str]
    rows: list[tuple[list[int | str | None], list[Amount]]]
    """In ascending order of id. Empty after the last row."""


class ReadQuantification(Read[QuantificationRows]):
    table: TableName
    after: int | None = None
    """The last id of the previous slice."""
