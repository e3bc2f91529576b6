"""The size limits of an input table."""

from nwd_host.common.errors import NwdError

TABLE_SIZE_LIMIT = 200 * 2**20
CELL_LIMIT = 20_000_000
ROW_LIMIT = 2_000_000


def check_extent(source: str, row_count: int, cell_count: int) -> None:
    """Raise INVALID_FILE, naming `source`, if `row_count` or `cell_count` exceeds its limit."""
    if row_count > ROW_LIMIT or cell_count > CELL_LIMIT:
        message = f"{source} has more than {ROW_LIMIT:,} rows or {CELL_LIMIT:,} cells."
        raise NwdError("INVALID_FILE", message, "Split it.")
