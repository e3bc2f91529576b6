"""The user-facing exception, and functions that format its messages."""

import difflib
from collections.abc import Iterable
from typing import Literal

from pydantic import ValidationError

ErrorCode = Literal[
    "INVALID_ARGUMENT",
    "NOT_FOUND",
    "STALE_ID",
    "NO_TARGET",
    "AMBIGUOUS_TARGET",
    "TARGET_LOST",
    "NO_DOCUMENT",
    "DOCUMENT_CHANGED",
    "HOST_BUSY",
    "UNSAVED_CHANGES",
    "FILE_EXISTS",
    "INVALID_FILE",
    "UNSUPPORTED",
    "READ_ONLY",
    "RESPONSE_TOO_LARGE",
    "SCRIPT_ERROR",
    "HOST_ERROR",
    "CANCELLED",
    "UNAUTHORIZED",
    "INTERNAL_ERROR",
]


class NwdError(Exception):
    """A failure with a code, a message, and a hint that names the next useful call.

    `details` are JSON values that are added to the error reply beside `error`.
    """

    def __init__(self, code: ErrorCode, message: str, hint: str = "", **details: object) -> None:
        super().__init__(message)
        self.code: ErrorCode = code
        self.message = message
        self.hint = hint
        self.details = details


def format_validation_error(error: ValidationError) -> str:
    """Return the locations and reasons in `error`, without the values, which may be scripts or secrets."""
    problems = [
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg'].removeprefix('Value error, ')}".lstrip(": ")
        for problem in error.errors(include_url=False)[:4]
    ]
    return "; ".join(problems) + "."


def join_names(names: Iterable[str], limit: int = 30) -> str:
    """Join the first `limit` of `names` with commas, for a message, and say how many more there are."""
    name_list = list(names)
    return ", ".join(name_list[:limit]) + (f" and {len(name_list) - limit:,} more" if len(name_list) > limit else "")


def find_nearest_names(word: str, candidates: Iterable[str], count: int = 1) -> list[str]:
    """Return the `count` `candidates` that are most similar to the misspelled `word`, ignoring case."""
    by_folded = {name.casefold(): name for name in candidates}
    return [by_folded[name] for name in difflib.get_close_matches(word.casefold()[:200], by_folded, count, 0)]
