"""Size limits for the lists in a reply, such as the names of what a call created or skipped.

Pages and the values that a caller requested have their own limits. Everything else is limited here, for every tool.
"""

from collections import Counter
from contextlib import suppress
from itertools import islice
from typing import Any

from pydantic_core import from_json

from nwd_gateway.core.replies import Reply, ReplyImage, encode_json
from nwd_gateway.storage.spill import write_spill_file

MAX_REPLY_BYTES = 32_000

_MARKER_BYTES = 600
_MIN_BUDGET_BYTES = 3_000
_REQUESTED_KEYS = frozenset({"columns", "layouts", "categories", "element", "result", "stdout"})
"""A table's heading, one item's properties, and a script's or command's output."""
_LIST_LIMITS = (1000, 300, 100, 50, 20, 10, 6)
"""The lowest is the length of a bounding box."""
_MIN_MAPPING_LIMIT = 30
"""Smaller mappings are records, whose fields must all stay."""
_CHARACTERS_PER_ENTRY = 100


def truncate_lists(reply: Reply, *, paged: bool) -> Reply:
    """Return `reply`, with its longest lists, mappings and texts shortened if it exceeds `MAX_REPLY_BYTES`.

    `omitted` then counts the entries or characters left out under each key, and `full_reply_file` holds them all.
    The `rows` of a `paged` reply stay whole, because its cursor counts them.
    """
    exempt_keys = _REQUESTED_KEYS | {"rows"} if paged else _REQUESTED_KEYS
    fields = {key: value for key, value in reply.items() if not isinstance(value, ReplyImage)}
    text = encode_json({key: value for key, value in fields.items() if key not in exempt_keys})
    if len(text) <= _MIN_BUDGET_BYTES:
        return reply
    requested = {key: value for key, value in fields.items() if key in exempt_keys}
    available = MAX_REPLY_BYTES - len(encode_json(requested))
    if len(text) + _MARKER_BYTES <= available:
        return reply
    complete = from_json(text)
    for limit in _LIST_LIMITS:
        omitted: Counter[str] = Counter()
        shortened = {key: _truncate_value(value, key, limit, omitted) for key, value in complete.items()}
        if len(encode_json([shortened, omitted])) + _MARKER_BYTES <= max(available, _MIN_BUDGET_BYTES):
            break
    if not omitted:
        return reply
    if "rows" in omitted:
        shortened["rows_not_shown"] = shortened.get("rows_not_shown", 0) + omitted["rows"]
    shortened["omitted"] = dict(omitted)
    with suppress(OSError):  # the call has succeeded, and `omitted` still shows what is missing
        shortened["full_reply_file"] = str(write_spill_file("reply", ".json", encode_json(requested | complete)))
    return reply | shortened


def _truncate_value(value: Any, path: str, limit: int, omitted: Counter[str], *, is_row: bool = False) -> Any:
    """Shorten `value` and what it holds to `limit` entries each, adding what is left out to `omitted`."""
    if isinstance(value, str):
        size = limit * _CHARACTERS_PER_ENTRY
        shortened: Any = value if len(value) <= size else f"{value[:size]}…"
    elif isinstance(value, list):
        size = len(value) if is_row else limit  # a row's cells must match the columns
        shortened = [_truncate_value(entry, f"{path}[]", limit, omitted, is_row=not is_row) for entry in value[:size]]
    elif isinstance(value, dict):
        size = max(limit, _MIN_MAPPING_LIMIT)
        is_record = len(value) <= _MIN_MAPPING_LIMIT
        shortened = {
            key: _truncate_value(entry, f"{path}.{key if is_record else '*'}", limit, omitted, is_row=key == "columns")
            for key, entry in islice(value.items(), size)
        }
    else:
        return value
    if len(value) > size:
        omitted[path] += len(value) - size
    return shortened
