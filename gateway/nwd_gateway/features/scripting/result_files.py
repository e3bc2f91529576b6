"""Writes a script's result to a spill file, in the format that suits its structure."""

from typing import Any, NamedTuple

from nwd_gateway.core.replies import encode_json
from nwd_gateway.core.results import Result
from nwd_gateway.formats.tables.writer import write_csv
from nwd_gateway.storage.spill import create_spill_path, write_spill_atomically, write_spill_file

_FILE_STEM = "script-result"
_COLUMN_LIMIT = 1000


class ResultFile(Result):
    """A file that contains a script's result."""

    result_file: str
    format: str
    bytes: int
    row_count: int | None = None


class _FlatTable(NamedTuple):
    headings: list[str]
    rows: list[list[Any]]


def write_result_file(result: Any, *, by_shape: bool) -> ResultFile:
    """Write `result` as plain text if it is a string, and otherwise as JSON.

    With `by_shape`, a flat table is written as CSV and any other list as JSON Lines.
    """
    row_count = None
    if by_shape and (table := _convert_to_table(result)):
        path, row_count = create_spill_path(_FILE_STEM, ".csv"), len(table.rows)
        with write_spill_atomically(path) as temporary_path:
            write_csv(temporary_path, table.headings, table.rows)
    elif by_shape and isinstance(result, list):
        path = write_spill_file(_FILE_STEM, ".ndjson", b"".join(encode_json(member) + b"\n" for member in result))
        row_count = len(result)
    elif isinstance(result, str):
        path = write_spill_file(_FILE_STEM, ".txt", result.encode())
    else:
        path = write_spill_file(_FILE_STEM, ".json", encode_json(result))
    return ResultFile(result_file=str(path), format=path.suffix[1:], bytes=path.stat().st_size, row_count=row_count)


def _convert_to_table(result: Any) -> _FlatTable | None:
    match result:
        case {"columns": list(headings), "rows": list(rows), **other_keys} if not other_keys:
            if not all(isinstance(row, list) and len(row) == len(headings) for row in rows):
                return None
        case [dict(), *_] if all(isinstance(member, dict) for member in result):
            headings = list(dict.fromkeys(key for member in result for key in member))
            if len(headings) > _COLUMN_LIMIT:
                return None
            rows = [[member.get(key) for key in headings] for member in result]
        case _:
            return None
    is_nested = any(isinstance(cell, list | dict) for row in rows for cell in row)
    return None if is_nested or not headings else _FlatTable(list(map(str, headings)), rows)
