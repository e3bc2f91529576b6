"""Items as files: what `export_items` writes, and the spill files of `output=file`."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from nwd_gateway.core.jobs import report_progress
from nwd_gateway.core.replies import encode_json
from nwd_gateway.core.results import Result
from nwd_gateway.features.query.outline import build_outline_table
from nwd_gateway.formats.tables.writer import XLSX_ROW_LIMIT, write_csv, write_xlsx
from nwd_gateway.model.index.arrow import to_arrow_array
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.index.values import get_unit, to_quantity, to_text
from nwd_gateway.model.items.item_table import build_item_table, list_column_names
from nwd_gateway.storage.spill import create_spill_path, write_spill_atomically
from nwd_gateway.storage.user_files import write_output_atomically
from nwd_host.common.errors import NwdError
from nwd_host.contract.bulk_reads import Value

EXPORT_EXTENSIONS = (".csv", ".xlsx", ".parquet")
_PREVIEW_ROW_COUNT = 3
_BATCH_SIZE = 50_000


class ItemExport(Result):
    path: str
    total: int
    columns: list[str]
    units: dict[str, str]
    bytes: int


class ItemSpill(Result):
    path: str
    format: str
    bytes: int
    total: int
    handle: str
    schema: dict[str, list[str]]
    """The column names of each part of the file."""
    preview: list[dict[str, object]]
    """The first rows, by column name."""


def export_item_table(items: Items, extra_columns: Sequence[str], path: Path) -> ItemExport:
    """Write `items` with `extra_columns` to `path`, in the format of its extension."""
    names, extension = list_column_names(extra_columns), path.suffix.lower()
    if extension == ".xlsx" and items.total > XLSX_ROW_LIMIT:
        message = f"path is an .xlsx file, and a sheet holds {XLSX_ROW_LIMIT:,} rows. Received {items.total:,} items."
        raise NwdError("INVALID_ARGUMENT", message, "Use .csv or .parquet.")
    if extension == ".parquet":
        units = _write_parquet(items, names, path)
    else:
        table = build_item_table(items, extra_columns)
        units, rows = table.units, (list(map(flatten_cell, row)) for row in table.rows)
        with write_output_atomically(path) as temporary_path:
            if extension == ".csv":
                write_csv(temporary_path, names, rows)
            else:
                write_xlsx(temporary_path, "Items", names, rows, units)
    return ItemExport(path=str(path), total=items.total, columns=names, units=units, bytes=path.stat().st_size)


def spill_rows(model: Model, items: Items) -> ItemSpill:
    """Write `items` to a spill file as NDJSON."""
    path = create_spill_path("items", ".ndjson")
    with write_spill_atomically(path) as temporary_path, temporary_path.open("wb") as lines:
        for table in map(build_item_table, _iterate_batches(items)):
            lines.writelines(encode_json(dict(zip(table.columns, row, strict=True))) + b"\n" for row in table.rows)
    return _describe_spill(model, items, path, {"each line": list_column_names(())})


def spill_tree(model: Model, items: Items) -> ItemSpill:
    """Stream `items` to a spill file as nested JSON: a million nested objects would not fit in memory twice."""
    path = create_spill_path("tree", ".json")
    open_depths: list[int] = []
    with write_spill_atomically(path) as temporary_path, temporary_path.open("wb") as stream:
        stream.write(b"[")
        for table in map(build_outline_table, _iterate_batches(items)):
            for row in table.rows:
                node = dict(zip(table.columns, row, strict=True))
                closed_count, depth = 0, node["depth"]
                while open_depths and open_depths[-1] >= depth:
                    closed_count += 1
                    open_depths.pop()
                stream.write(
                    b"]}" * closed_count + (b",\n" if closed_count else b"") + encode_json(node)[:-1] + b',"children":['
                )
                open_depths.append(depth)
        stream.write(b"]}" * len(open_depths) + b"]")
    return _describe_spill(
        model, items, path, {"a list of nodes": [*list_column_names(()), "depth", "has_children", "children"]}
    )


def spill_database(model: Model, items: Items, extra_columns: Sequence[str]) -> ItemSpill:
    """Write `items` to an SQLite spill file, with the properties `extra_columns`, or all if there are none."""
    path = create_spill_path("properties", ".sqlite")
    schema = {"items": list_column_names(()), "properties": ["item_id", "category", "name", "value", "number", "unit"]}
    with write_spill_atomically(path) as temporary_path, closing(sqlite3.connect(temporary_path)) as database, database:
        database.execute("PRAGMA journal_mode=OFF")
        for name, columns in schema.items():
            database.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
        for batch in _iterate_batches(items):
            database.executemany("INSERT INTO items VALUES (?, ?, ?, ?, ?)", build_item_table(batch).rows)
            database.executemany(
                "INSERT INTO properties VALUES (?, ?, ?, ?, ?, ?)", _iterate_property_rows(batch, extra_columns)
            )
        database.execute("CREATE INDEX properties_by_item ON properties (item_id)")
    return _describe_spill(model, items, path, schema)


def _iterate_property_rows(items: Items, extra_columns: Sequence[str]) -> Iterator[tuple[object, ...]]:
    def to_cells(value: Value) -> tuple[object, ...]:
        quantity = None if isinstance(value, str) else to_quantity(value)
        return to_text(value), quantity and float(quantity.number), get_unit(value)

    for name, column in zip(extra_columns, items.index.read_columns(extra_columns, items.positions), strict=True):
        category, _, property_name = ("", "", name) if "|" in name else name.rpartition("::")
        for item_id, value in zip(items.get_ids(), column.to_list(), strict=True):
            if value is not None:
                yield item_id, category or None, property_name, *to_cells(value)
    for batch, value_slice in () if extra_columns else items.index.properties.scan_slices(items.positions):
        ids, values = items.index.get_ids(batch), list(map(to_cells, value_slice.values))
        for hits in value_slice.hits:
            for item, code in zip(hits.items, hits.values, strict=True):
                yield ids[item], hits.spelling.category, hits.spelling.name, *values[code]


def _iterate_batches(items: Items) -> Iterator[Items]:
    for start in range(0, items.total, _BATCH_SIZE):
        report_progress("Writing the file", start, items.total)
        yield items.take(slice(start, start + _BATCH_SIZE))


def _describe_spill(model: Model, items: Items, path: Path, schema: dict[str, list[str]]) -> ItemSpill:
    preview = build_item_table(items.take(slice(_PREVIEW_ROW_COUNT)))
    return ItemSpill(
        path=str(path),
        format=path.suffix[1:],
        bytes=path.stat().st_size,
        total=items.total,
        handle=model.create_handle(items),
        schema=schema,
        preview=[dict(zip(preview.columns, row, strict=True)) for row in preview.rows],
    )


def flatten_cell(cell: object) -> object:
    """Return the JSON value `cell` as a CSV or XLSX export holds it: a list becomes one text."""
    return "; ".join(map(str, cell)) if isinstance(cell, list) else cell


def _write_parquet(items: Items, names: list[str], path: Path) -> dict[str, str]:
    import pyarrow
    import pyarrow.parquet

    arrays, units = zip(*map(to_arrow_array, items.index.read_columns(names, items.positions)), strict=True)
    fields = [
        pyarrow.field(name, array.type, metadata={"unit": unit} if unit else None)
        for name, array, unit in zip(names, arrays, units, strict=True)
    ]
    with write_output_atomically(path) as temporary_path:
        pyarrow.parquet.write_table(pyarrow.table(list(arrays), schema=pyarrow.schema(fields)), temporary_path)
    return {name: unit for name, unit in zip(names, units, strict=True) if unit}
