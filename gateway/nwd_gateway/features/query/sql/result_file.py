"""Writing the result of a statement as CSV, XLSX or Parquet."""

from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.core.results import Result
from nwd_gateway.formats.tables.writer import XLSX_ROW_LIMIT, write_csv, write_xlsx
from nwd_gateway.model.index.values import round_conversion_error
from nwd_gateway.storage.user_files import write_output_atomically
from nwd_host.common.errors import NwdError

RESULT_EXTENSIONS = (".csv", ".xlsx", ".parquet")


class QueryFile(Result):
    """The file that holds all rows of a statement's result."""

    path: str
    total: int
    columns: list[str]
    bytes: int


def write_result(table: Any, path: Path) -> QueryFile:
    """Write the Arrow `table` to `path`, in the format of its extension."""
    extension = path.suffix.lower()
    if extension == ".xlsx" and len(table) > XLSX_ROW_LIMIT:
        message = f"The result has {len(table):,} rows, and a sheet holds {XLSX_ROW_LIMIT:,}."
        raise NwdError("INVALID_ARGUMENT", message, "Use .csv or .parquet.")
    with write_output_atomically(path) as temporary_path:
        if extension == ".parquet":
            import pyarrow.parquet

            pyarrow.parquet.write_table(table, temporary_path)
        elif extension == ".csv":
            write_csv(temporary_path, table.column_names, _iter_rows(table))
        else:
            write_xlsx(temporary_path, "Query", table.column_names, _iter_rows(table))
    return QueryFile(path=str(path), total=len(table), columns=table.column_names, bytes=path.stat().st_size)


def _iter_rows(table: Any) -> Iterator[tuple[object, ...]]:
    for batch in table.to_batches():
        raise_if_cancelled()
        yield from zip(*map(_read_cells, batch.columns), strict=True)


def _read_cells(column: Any) -> list[object]:
    import pyarrow

    try:
        values: list[object] = column.to_pylist()
    except OverflowError, ValueError:
        message = "The result has a date outside the years 1 to 9999, which CSV and XLSX cannot hold."
        raise NwdError("INVALID_ARGUMENT", message, "Cast that column to VARCHAR.") from None
    return values if pyarrow.types.is_string(column.type) else list(map(_to_cell, values))


def _to_cell(value: object) -> object:
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, float):
        return round_conversion_error(value) if abs(value) < float("inf") else None
    return value.replace(microsecond=0) if isinstance(value, datetime) else value
