"""A step's reply as the SQL table `reply`."""

import json
from collections.abc import Sequence
from typing import Any

from nwd_gateway.core.replies import Outcome
from nwd_gateway.model.sql_table import SqlTable
from nwd_host.common.errors import NwdError

REPLY_TABLE = "reply"


def build_reply_table(pages: Sequence[Outcome]) -> SqlTable:
    """Return the rows of all `pages` of a reply that is a table, or else one row with the reply's keys as columns."""
    replies = [json.loads(page.text) for page in pages]
    first = replies[0]
    if "rows" in first:
        names, rows = first["columns"], [row for reply in replies for row in reply["rows"]]
        if len(rows) < first.get("total", 0):
            message = f"The reply has only {len(rows):,} of its {first['total']:,} rows, so fail_if could miss one."
            raise NwdError("INVALID_ARGUMENT", message, "Raise max_items, or put fail_if on a step that lists them.")
    else:
        names, rows = list(first), [list(first.values())]
    types = {name: _infer_type([row[index] for row in rows]) for index, name in enumerate(names)}
    return SqlTable(types, [list(map(_convert_cell, row, types.values(), strict=True)) for row in rows])


def _infer_type(values: list[Any]) -> type:
    types = {type(value) for value in values if value is not None}
    if types == {int, float}:
        return float
    return types.pop() if types in ({int}, {float}, {bool}) else str


def _convert_cell(value: Any, column_type: type) -> Any:
    is_json = column_type is str and value is not None and not isinstance(value, str)
    return json.dumps(value, ensure_ascii=False) if is_json else value
