"""What a search reports besides its matches."""

from dataclasses import field

from nwd_gateway.core.results import Result


class PropertyCoverage(Result):
    """How many candidates were tested for a property, and how many of them lack it or have it blank."""

    candidates: int
    missing: int
    blank: int
    narrowed_by_search: bool = False


class SearchNotes(Result):
    note: str = ""
    """Names the properties that no item has."""
    read_as: list[str] = field(default_factory=list)
    """How each numeric or spatial condition was interpreted."""
    properties: dict[str, PropertyCoverage] = field(default_factory=dict)
