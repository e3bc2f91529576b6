"""Writing properties: a custom tab in Navisworks, a property set in IFC."""

from typing import NamedTuple

from nwd_host.contract.bulk_reads import Value
from nwd_host.contract.keys import Key
from nwd_host.contract.primitive import Edit


class PropertyChange(NamedTuple):
    keys: list[Key]
    values: dict[str, Value | None]
    """By name, as `select_name` matches it. None removes the property; other properties are unchanged."""
    number_texts: dict[str, str]
    """By name: a new number as its spreadsheet displays it, for a property that the host knows to be text."""


class WriteProperties(Edit[int]):
    """Apply `changes`, of which each item occurs in at most one. Returns the number of changed items."""

    category: str
    changes: list[PropertyChange]
