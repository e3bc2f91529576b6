"""The table that a write returns for many saved items. It has no cursor: a repeated call would write again."""

from collections.abc import Sequence

from nwd_gateway.core.pagination import DEFAULT_PAGE_SIZE, Row
from nwd_gateway.core.results import Result


class TruncatedTable(Result):
    columns: Sequence[str]
    rows: Sequence[Row]
    total: int
    rows_not_shown: int = 0


def truncate_table(columns: Sequence[str], rows: Sequence[Row]) -> TruncatedTable:
    """Return the first `DEFAULT_PAGE_SIZE` of `rows` under `columns`, with the number omitted."""
    first_rows = list(rows[:DEFAULT_PAGE_SIZE])
    omitted_count = len(rows) - len(first_rows)
    return TruncatedTable(columns=list(columns), rows=first_rows, total=len(rows), rows_not_shown=omitted_count)
