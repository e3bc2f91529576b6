"""The process in which DuckDB runs, so that no statement can hang or exhaust the gateway."""

import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import duckdb
import psutil

from nwd_gateway.features.query.sql.limits import MEMORY_LIMIT_MB, OUT_OF_MEMORY, TIME_LIMIT_S, TIMED_OUT
from nwd_host.common.worker_pipes import ParentConnection

_FETCH_ROW_COUNT = 10_000
_MAX_ERROR_LENGTH = 1000
_ARROW_TYPES = frozenset({"boolean", "varchar", "integer", "bigint", "hugeint", "float", "double", "decimal"})
"""DuckDB writes every other type as JSON: Arrow corrupts some, and Python cannot hold or pickle others."""
_FILE_EXPRESSIONS = {
    **dict.fromkeys((*_ARROW_TYPES, "date", "timestamp"), "{}"),
    # A sum of integers is a HUGEINT, which Power BI would load as a decimal.
    **dict.fromkeys(("tinyint", "smallint", "hugeint", "utinyint", "usmallint", "uinteger", "ubigint"), "{}::BIGINT"),
    **dict.fromkeys(("timestamp_s", "timestamp_ms", "timestamp_ns", "timestamp with time zone"), "{}::TIMESTAMP"),
}
"""By type: the expression for a column of a file. Every other type becomes text."""


class Engine:
    """An in-memory database without access to files or the network. The gateway calls its methods by name."""

    def __init__(self) -> None:
        self._database = duckdb.connect(
            config={
                "enable_external_access": False,
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "allow_community_extensions": False,
                "memory_limit": f"{MEMORY_LIMIT_MB}MiB",
                "temp_directory": "",
                "threads": 1,  # so that the pages of a statement without ORDER BY are consistent
            }
        )
        self._database.execute("SET python_enable_replacements = false; SET lock_configuration = true")

    def parse(self, sql: str) -> Any:
        """Return the syntax tree of `sql`. DuckDB serializes only SELECT statements."""
        (tree,) = self._database.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()[0]
        return json.loads(tree)

    def load(self, name: str, table: Any) -> None:
        """Register the Arrow `table` as `name`, replacing any table of that name."""
        self._database.register(name, table)

    def run(self, sql: str, start: int, size: int) -> tuple[list[str], list[Any], int]:
        """Run `sql` and return its column names, at most `size` rows from row `start`, and its total row count."""
        rows: list[Any] = []
        row_count = 0
        with self._read_only_transaction():
            relation = self._database.sql(sql)
            json_flags = [column_type.id not in _ARROW_TYPES for column_type in relation.types]
            expressions = (
                f"to_json(#{index})::VARCHAR" if is_json else f"#{index}" for index, is_json in enumerate(json_flags, 1)
            )
            # `relation.project` fails on a statement that has a comment after its semicolon.
            projection = self._database.sql(f"SELECT {', '.join(expressions)} FROM query(?)", params=[sql])
            for batch in projection.to_arrow_reader(_FETCH_ROW_COUNT):
                if row_count + len(batch) > start and len(rows) < size:
                    part = batch.slice(max(start - row_count, 0), size - len(rows))
                    rows += zip(*map(_read_column, part.columns, json_flags, strict=True), strict=True)
                row_count += len(batch)
            return relation.columns, rows, row_count

    def fetch_table(self, sql: str) -> Any:
        """Run `sql` and return its whole result as an Arrow table, with types that every file format has."""
        with self._read_only_transaction():
            relation = self._database.sql(sql)
            expressions = (
                _FILE_EXPRESSIONS.get(column_type.id, "to_json({}) ->> '$'").format(f"#{index}")
                for index, column_type in enumerate(relation.types, 1)
            )
            projection = self._database.sql(f"SELECT {', '.join(expressions)} FROM query(?)", params=[sql])
            table = projection.to_arrow_reader(_FETCH_ROW_COUNT).read_all()
            return table.rename_columns(_make_unique(relation.columns))

    @contextmanager
    def _read_only_transaction(self) -> Iterator[None]:
        self._database.execute("BEGIN TRANSACTION READ ONLY")
        try:
            yield
        finally:
            self._database.execute("ROLLBACK")


def _make_unique(names: list[str]) -> list[str]:
    """Append an underscore to a repeated name, as after a join: readers of Parquet reject duplicates."""
    unique: dict[str, str] = {}
    for name in names:
        while name.casefold() in unique:
            name += "_"
        unique[name.casefold()] = name
    return list(unique.values())


def _read_column(column: Any, is_json: bool) -> list[Any]:
    values: list[Any] = column.to_pylist()
    return [None if text is None else json.loads(text) for text in values] if is_json else values


def _enforce_limits(started: threading.Event, finished: threading.Event) -> None:
    # DuckDB's own limits miss a single huge string, and a long call of one function.
    process = psutil.Process()
    while started.wait():
        deadline = time.monotonic() + TIME_LIMIT_S
        max_rss = process.memory_info().rss + MEMORY_LIMIT_MB * 2**20 * 3 // 2
        started.clear()
        while not finished.wait(0.02) and not started.is_set():
            if process.memory_info().rss > max_rss:
                os._exit(OUT_OF_MEMORY)
            if time.monotonic() > deadline:
                os._exit(TIMED_OUT)


def main() -> None:
    """Send the gateway the result or the exception of each request, until the pipe closes."""
    parent = ParentConnection()
    import pyarrow  # noqa: F401 - loaded before a statement's time limit starts

    engine, started, finished = Engine(), threading.Event(), threading.Event()
    threading.Thread(target=_enforce_limits, args=(started, finished), daemon=True).start()
    with suppress(EOFError):
        while True:
            method, arguments = parent.receive_message()
            finished.clear()
            started.set()
            try:
                reply = getattr(engine, method)(*arguments)
            except Exception as error:
                # Unpickling the original would import DuckDB or Arrow into the gateway.
                reply = RuntimeError(str(error)[:_MAX_ERROR_LENGTH])
            finished.set()
            parent.send_message(reply)


if __name__ == "__main__":
    main()
