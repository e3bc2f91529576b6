"""Error text for item references that resolve to no item."""

from collections.abc import Sequence


def describe_empty_references(item_ids: Sequence[str]) -> str:
    """Return the error message for an `item_ids` argument that matches no item."""
    return f"item_ids={list(item_ids)!r:.200} matches no item."
