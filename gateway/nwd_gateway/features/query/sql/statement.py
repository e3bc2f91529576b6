"""The execution of one statement over the tables that it needs."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from nwd_gateway.core.pagination import Page, TablePage
from nwd_gateway.features.query.sql.engine import SqlEngine
from nwd_gateway.features.query.sql.limits import PROPERTY_ROW_LIMIT, STATEMENT_LIMIT
from nwd_gateway.features.query.sql.result_file import QueryFile, write_result
from nwd_gateway.features.query.sql.syntax_tree import extract_requirements
from nwd_gateway.model.index.arrow import to_arrow_array
from nwd_gateway.model.index.column import Positions
from nwd_gateway.model.index.column_names import BOX_COLUMNS
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.index.sizes import SIZE_COLUMNS
from nwd_gateway.model.index.values import get_unit, round_conversion_error, to_number, to_quantity, to_text
from nwd_gateway.model.items.references import resolve_scope
from nwd_gateway.model.sql_table import SqlTable, SqlTableProviders
from nwd_host.common.errors import NwdError
from nwd_host.contract.bulk_reads import PropertyName

_TEXT_COLUMNS = ("name", "type", "guid", "source_id", "model", "storey", "level")
_ITEM_COLUMNS = ("id", "parent_id", "element_id", "is_element", "depth", *_TEXT_COLUMNS)

_get_engine = cache(SqlEngine)


def run_query(model: Model, sql: str, scope: Sequence[str], page: Page, providers: SqlTableProviders) -> TablePage:
    """Return `page` of the result of `sql`. `scope` limits `items` and `properties`; `providers` add tables."""
    with _load_tables(model, sql, scope, providers) as engine:
        columns, rows, total = engine.send_request("run", sql, page.start, page.size)
    return page.build_table(columns, [list(map(_to_json_cell, row)) for row in rows], total)


def validate_query(sql: str) -> frozenset[str]:
    """Return the tables that `sql` reads, without running it. Raise INVALID_ARGUMENT unless it is one valid SELECT."""
    engine = _get_engine()
    with engine.acquire():
        return frozenset(extract_requirements(engine.send_request("parse", sql)).required_tables)


def export_query(model: Model, sql: str, scope: Sequence[str], path: Path, providers: SqlTableProviders) -> QueryFile:
    """Write the whole result of `sql` to `path`. The other parameters are those of `run_query`."""
    with _load_tables(model, sql, scope, providers) as engine:
        table = engine.send_request("fetch_table", sql)
    return write_result(table, path)


@contextmanager
def _load_tables(model: Model, sql: str, scope: Sequence[str], providers: SqlTableProviders) -> Iterator[SqlEngine]:
    """Yield the locked engine, with the tables that `sql` refers to."""
    if len(sql) > STATEMENT_LIMIT:
        message = f"sql is longer than {STATEMENT_LIMIT:,} characters. Received {len(sql):,}."
        raise NwdError("INVALID_ARGUMENT", message)
    engine = _get_engine()
    with engine.acquire():
        requirements = extract_requirements(engine.send_request("parse", sql))
        if requirements.tables & {"items", "properties"}:
            items = resolve_scope(model, scope)
            version = (model.create_handle(items), items.index.token)
        if "items" in requirements.tables:
            # Boxes and sizes may need meshing, so * leaves them out.
            names = [
                name
                for name in _ITEM_COLUMNS
                if requirements.uses_all_columns or name in requirements.identifiers or name == "id"
            ]
            names += [name for name in (*BOX_COLUMNS, *SIZE_COLUMNS) if name in requirements.identifiers]
            engine.load_table("items", (version, names), partial(_build_items_table, items, names))
        if "properties" in requirements.tables:
            property_names = requirements.property_names
            engine.load_table(
                "properties", (version, property_names), partial(_build_properties_table, items, property_names)
            )
        for name in requirements.tables:
            if provider := next((build for pattern, build in providers.items() if re.fullmatch(pattern, name)), None):
                engine.load_table(name, None, partial(_to_arrow_table, provider(model, name)))
        yield engine


def _build_id_array(items: Items, positions: Positions) -> Any:
    import pyarrow

    return pyarrow.array(items.index.get_ids(positions.clip(0)), pyarrow.string(), mask=positions < 0)


def _build_items_table(items: Items, names: list[str]) -> Any:
    import pyarrow

    index, positions = items

    def build_element_mask() -> Any:
        elements = index.tree.to_mask(index.elements.find_distinct_owners(positions)) & ~index.elements.is_space_or_site
        return elements[positions]

    builders: dict[str, Callable[[], Any]] = {
        "id": lambda: _build_id_array(items, positions),
        "parent_id": lambda: _build_id_array(items, index.tree.parents[positions]),
        "element_id": lambda: _build_id_array(items, index.elements.get_owners(positions)),
        "is_element": build_element_mask,
        "depth": lambda: index.tree.depths[positions],
    }

    def build_array(name: str) -> Any:
        if name in BOX_COLUMNS:
            lengths = index.boxes.read_boxes(positions)[:, BOX_COLUMNS.index(name)].round(6)
            return pyarrow.array(lengths, mask=np.isnan(lengths))
        if name in SIZE_COLUMNS:
            sizes = items.read_column(name).to_numbers(to_number)
            return pyarrow.array(sizes, mask=np.isnan(sizes))
        return builders[name]() if name in builders else to_arrow_array(items.read_column(name))[0]

    return pyarrow.table({name: build_array(name) for name in names})


def _build_properties_table(items: Items, names: set[str] | None) -> Any:
    import pyarrow

    text = pyarrow.string()
    schema = pyarrow.schema(
        {"item_id": text, "category": text, "name": text, "value": text, "number": pyarrow.float64(), "unit": text}
    )
    lookups = None if names is None else [PropertyName(None, name) for name in {name.casefold() for name in names}]
    batches, row_count = [], 0
    for batch, value_slice in items.index.properties.scan_slices(items.positions, lookups):
        # The table stays loaded while the user hides and colors items.
        hits = list({hit.spelling: hit for hit in value_slice.hits if not hit.appearance}.values())
        if (row_count := row_count + sum(len(hit.items) for hit in hits)) > PROPERTY_ROW_LIMIT:
            message = f"The query needs more than {PROPERTY_ROW_LIMIT:,} property values."
            raise NwdError("INVALID_ARGUMENT", message, "Add properties.name IN (...), or pass a scope.")
        if hits:
            owners = np.concatenate([hit.items for hit in hits])
            codes = np.concatenate([hit.values for hit in hits])
            spellings = np.repeat(np.arange(len(hits)), [len(hit.items) for hit in hits])
            numbers = [quantity and float(quantity.number) for quantity in map(to_quantity, value_slice.values)]
            units = [
                get_unit(value) or ((quantity := to_quantity(value)) and quantity.unit) for value in value_slice.values
            ]
            parts = (
                (items.index.get_ids(batch), owners),
                ([hit.spelling.category for hit in hits], spellings),
                ([hit.spelling.name for hit in hits], spellings),
                (list(map(to_text, value_slice.values)), codes),
                (numbers, codes),
                (units, codes),
            )
            arrays = [
                pyarrow.array(values, field.type).take(rows)
                for (values, rows), field in zip(parts, schema, strict=True)
            ]
            batches.append(pyarrow.record_batch(arrays, schema=schema))
    return pyarrow.Table.from_batches(batches, schema)


def _to_arrow_table(table: SqlTable) -> Any:
    import pyarrow

    arrow_types = {str: "string", int: "int64", float: "float64", bool: "bool", datetime: "timestamp[us]"}
    return pyarrow.table(
        {
            name: pyarrow.array([row[index] for row in table.rows], pyarrow.type_for_alias(arrow_types[python_type]))
            for index, (name, python_type) in enumerate(table.types.items())
        }
    )


def _to_json_cell(value: object) -> object:
    if isinstance(value, Decimal):
        value = int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, float):
        return round_conversion_error(value) if np.isfinite(value) else None
    if isinstance(value, list | tuple):
        return list(map(_to_json_cell, value))
    if isinstance(value, dict):
        return {str(key): _to_json_cell(member) for key, member in value.items()}
    return value if value is None or isinstance(value, str | int) else str(value)
