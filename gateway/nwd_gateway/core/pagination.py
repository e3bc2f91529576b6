"""Pagination of tables."""

import zlib
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

from nwd_gateway.core.replies import encode_json
from nwd_gateway.core.results import Result
from nwd_host.common.errors import NwdError

DEFAULT_PAGE_SIZE = 100
_DEFAULT_PAGE_BYTES = 28_000  # leaves room for the rest of a 32 KB reply

Row = Sequence[Any]


class TablePage(Result):
    """One page of a table."""

    columns: Sequence[str]
    rows: Sequence[Row]
    total: int
    next_cursor: str | None = None
    more: str | None = None

    def replace_cursor(self, hint: str) -> TablePage:
        """Return this page with `hint` in place of its cursor, for a write, which invalidates its own cursor."""
        return TablePage(columns=self.columns, rows=self.rows, total=self.total, more=self.next_cursor and hint)


class Page:
    """The page that a call requests. Its cursor is stateless: an offset, and checksums of the query and document."""

    def __init__(
        self, max_items: int | None, cursor: str | None, query: object, get_revision: Callable[[], object]
    ) -> None:
        self.is_default = max_items is None
        self._query_checksum = _compute_checksum(query)
        self._get_revision = get_revision
        cursor = cursor or f"0.{self._query_checksum}"
        offset, cursor_query, self._cursor_state = [*cursor.split("."), "", ""][:3]
        if not (offset.isascii() and offset.isdigit() and len(offset) < 12) or cursor_query != self._query_checksum:
            raise NwdError(
                "INVALID_ARGUMENT",
                f"cursor={cursor[:40]!r} does not belong to these arguments.",
                "Repeat the call that returned it, with the same arguments and its next_cursor.",
            )
        self.start = int(offset)
        self.size = max_items or DEFAULT_PAGE_SIZE

    def get_slice(self, total: int) -> slice:
        """Return the part of `total` rows that this page holds, so that callers build only those."""
        return slice(min(self.start, total), min(self.start + self.size, total))

    def paginate(self, columns: Sequence[str], rows: Sequence[Row]) -> TablePage:
        """Return this page of the table with `columns` and all of `rows`."""
        return self.build_table(columns, rows[self.get_slice(len(rows))], len(rows))

    def build_table(self, columns: Sequence[str], page_rows: Sequence[Row], total: int) -> TablePage:
        """Return the page with `columns` and `page_rows`, which are `get_slice(total)` of `total` rows."""
        state = _compute_checksum((total, self._get_revision()))
        if self._cursor_state not in ("", state):
            raise NwdError(
                "DOCUMENT_CHANGED",
                "The document changed since the last page.",
                "Start again without a cursor.",
            )
        rows = list(page_rows)
        if self.is_default and len(encode_json(rows)) > _DEFAULT_PAGE_BYTES:
            sizes = accumulate(len(encode_json(row)) + 1 for row in rows)
            rows = rows[: max(1, sum(size <= _DEFAULT_PAGE_BYTES for size in sizes))]
        end = self.start + len(rows)
        next_cursor = f"{end}.{self._query_checksum}.{state}" if end < total else None
        return TablePage(columns=list(columns), rows=rows, total=total, next_cursor=next_cursor)


def _compute_checksum(value: object) -> str:
    return f"{zlib.crc32(ascii(value).encode()) & 0xFFFFF:05x}"
