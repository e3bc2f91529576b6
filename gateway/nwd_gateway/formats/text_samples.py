"""Bounded excerpts of the names and problems in an input file, for replies."""

from collections.abc import Sequence

from nwd_gateway.core.results import Result

_MAX_LISTED_NAMES = 30
_MAX_SAMPLED_NAMES = 10
_MAX_NAME_LENGTH = 100


class TextSample(Result):
    """The length of a list of texts, and its first members."""

    count: int
    first: Sequence[str]


def sample_texts(texts: Sequence[str], limit: int) -> TextSample | None:
    """Return the count and the first `limit` of `texts`, or None if there are none."""
    return TextSample(count=len(texts), first=texts[:limit]) if texts else None


def sample_names(names: Sequence[str]) -> TextSample | None:
    """Return the count and the first ten of `names`, each of bounded length, or None if there are none."""
    first = [name[:_MAX_NAME_LENGTH] for name in names[:_MAX_SAMPLED_NAMES]]
    return TextSample(count=len(names), first=first) if names else None


def truncate_names(names: Sequence[str]) -> list[str]:
    """Return a bounded prefix of `names`, ending in the count of those omitted."""
    omitted_count = len(names) - _MAX_LISTED_NAMES
    listed = [name[:_MAX_NAME_LENGTH] for name in names[:_MAX_LISTED_NAMES]]
    return listed + [f"and {omitted_count:,} more"] * (omitted_count > 0)
