"""Items as table rows."""

from collections.abc import Sequence
from dataclasses import field
from typing import Annotated, Any, NamedTuple

from nwd_gateway.core.pagination import Page, TablePage
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.model.index.column import Column
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.index.values import get_shared_unit, to_json_value, to_json_with_unit
from nwd_host.common.errors import NwdError

STANDARD_COLUMNS = ("id", "name", "type", "guid", "level")
COLUMN_LIMIT = 500

Columns = Annotated[
    Sequence[str], "More columns: Category::Property, A|B, source_id, model, storey, bbox, length, volume"
]


class ItemTable(NamedTuple):
    columns: list[str]
    rows: list[tuple[Any, ...]]
    units: dict[str, str]


class ItemPage(Result):
    """One page of items, with the handle that stands for the items of all pages."""

    table: TablePage = field(metadata=INLINE)
    handle: str
    units: dict[str, str] = field(default_factory=dict)


def to_json_cells(column: Column) -> tuple[list[object], str | None]:
    """Return the JSON values of `column` and their shared unit. With mixed units, each value carries its own."""
    codes, values = column.get_distinct_values()
    unit, is_uniform = get_shared_unit(values)
    cells_by_code = dict(
        zip(codes.tolist(), map(to_json_value if is_uniform else to_json_with_unit, values), strict=True)
    )
    return list(map(cells_by_code.get, column.codes.tolist())), unit


def list_column_names(extra_columns: Sequence[str]) -> list[str]:
    """Return the standard columns followed by the distinct `extra_columns`."""
    if len(extra_columns) > COLUMN_LIMIT:
        raise NwdError(
            "INVALID_ARGUMENT", f"columns takes at most {COLUMN_LIMIT} names. Received {len(extra_columns)}."
        )
    return [
        *STANDARD_COLUMNS,
        *(name for name in dict.fromkeys(extra_columns) if name.lower() not in STANDARD_COLUMNS),
    ]


def build_item_table(items: Items, extra_columns: Sequence[str] = ()) -> ItemTable:
    """Return a row for each of `items`, with the standard columns and `extra_columns`."""
    names = list_column_names(extra_columns)
    cell_columns = [to_json_cells(column) for column in items.index.read_columns(names[1:], items.positions)]
    units = {name: unit for name, (_, unit) in zip(names[1:], cell_columns, strict=True) if unit}
    return ItemTable(names, list(zip(items.get_ids(), *(values for values, _ in cell_columns), strict=True)), units)


def list_items(model: Model, items: Items, page: Page, extra_columns: Sequence[str] = ()) -> ItemPage:
    """Return `page` of `items`, with `extra_columns` after the standard ones."""
    page_items = items.take(page.get_slice(items.total))
    return build_item_page(page_items, items.total, model.create_handle(items), page, extra_columns)


def build_item_page(page_items: Items, total: int, handle: str, page: Page, extra_columns: Sequence[str]) -> ItemPage:
    """Return `page`, whose rows are `page_items` with `extra_columns`, out of the `total` items of `handle`."""
    table = build_item_table(page_items, extra_columns)
    return ItemPage(table=page.build_table(table.columns, table.rows, total), handle=handle, units=table.units)
