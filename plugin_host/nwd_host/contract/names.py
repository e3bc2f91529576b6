"""Choosing among category or property names that differ only in letter case or surrounding spaces."""

from collections.abc import Iterable

from nwd_host.common.errors import NwdError, join_names
from nwd_host.contract.bulk_reads import fold_name


def select_name(requested: str, names: Iterable[str]) -> str | None:
    """Return the member of `names` that `requested` denotes, or None. Raise NwdError if that is ambiguous.

    An exact match takes precedence over a trimmed match, and a trimmed match over a case-insensitive one.
    """
    folded = fold_name(requested)
    matches = {name for name in names if fold_name(name) == folded}
    if requested in matches:
        return requested
    matches = {name for name in matches if name.strip() == requested.strip()} or matches
    if len(matches) > 1:
        choices = join_names([repr(name) for name in sorted(matches)], 10)
        message = f"The name {requested[:80]!r} is ambiguous: an item has {choices}. Nothing was changed."
        raise NwdError("INVALID_ARGUMENT", message, "Use the exact letter case of one of them.")
    return next(iter(matches), None)
