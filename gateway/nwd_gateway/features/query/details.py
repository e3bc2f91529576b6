"""Every property of one item, or of a page of items in a compact encoding."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import field

import numpy as np

from nwd_gateway.core.pagination import Page, TablePage
from nwd_gateway.core.replies import encode_json
from nwd_gateway.core.results import INLINE, Result, build_reply
from nwd_gateway.model.index.column_names import format_property_name
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.index.values import (
    get_shared_unit,
    get_unit,
    round_conversion_error,
    to_json_value,
    to_json_with_unit,
)
from nwd_gateway.model.items.item_table import ItemTable, build_item_table
from nwd_host.common.errors import NwdError, find_nearest_names
from nwd_host.contract.bulk_reads import ReadPlacement, Spelling, Value

_DEFAULT_PAGE_BYTES = 30_000


class ItemProperties(Result):
    id: str
    name: object
    type: object
    guid: object
    level: object
    source_id: object
    model: object
    storey: object
    categories: dict[str, dict[str, object]]
    """By category and property name: a JSON value, or a `Measured` one."""


class Measured(Result):
    value: object
    unit: str


class BoundingBox(Result):
    min: list[float]
    max: list[float]


class ItemDetails(Result):
    properties: ItemProperties = field(metadata=INLINE)
    path: list[list[Value | None]]
    """The id and the name of each ancestor, and of the item."""
    bbox: BoundingBox | None
    placement: dict[str, list[float]] | None
    length_unit: str
    element: ItemProperties | None = None
    """Set for an item inside an element."""


class PropertyLayout(Result):
    """The property names that some rows share."""

    same: dict[str, dict[str, object]]
    """By category and name: the values that are equal in all of those rows."""
    properties: list[str]
    """The names of each row's `values`."""
    equal_to: dict[str, str] = field(default_factory=dict)
    """For a property that is omitted: the column or property whose values it repeats."""


class PropertyPage(Result):
    table: TablePage = field(metadata=INLINE)
    handle: str
    layouts: list[PropertyLayout]
    note: str


def describe_item(model: Model, item: Items, category: str | None) -> ItemDetails:
    """Return the properties of the single `item` and of its element, limited to `category` if that is set."""
    index = item.index
    owner = item.with_positions(index.elements.get_owners_or_self(item.positions))
    is_own_element = owner.positions[0] == item.positions[0]
    path = index.tree.expand_ancestors(item.positions)
    properties = _read_properties(item, category, must_exist=is_own_element)
    box = index.boxes.read_boxes(item.positions)[0].round(4).tolist()
    placement = model.call(ReadPlacement(key=item.get_keys()[0]))
    return ItemDetails(
        properties=properties,
        path=[list(pair) for pair in zip(index.get_ids(path), index.tree.names.take(path).to_list(), strict=True)],
        bbox=None if np.isnan(box[0]) else BoundingBox(min=_round_vector(box[:3]), max=_round_vector(box[3:])),
        placement={name: _round_vector(vector) for name, vector in placement} if placement else None,
        length_unit="m",
        element=None if is_own_element else _read_properties(owner, category, must_exist=not properties.categories),
    )


def _round_vector(vector: Sequence[float]) -> list[float]:
    return [round_conversion_error(round(coordinate, 6)) for coordinate in vector]


def _read_properties(item: Items, category: str | None, *, must_exist: bool) -> ItemProperties:
    table = build_item_table(item, ["source_id", "model", "storey"])
    properties = next(item.index.properties.scan_items(item.positions))
    requested = category and category.strip().casefold()
    categories: dict[str, dict[str, object]] = {}
    for spelling, value in properties.items():
        if not requested or requested in (spelling.category.casefold(), spelling.internal_category.casefold()):
            values, unit = categories.setdefault(spelling.category, {}), get_unit(value)
            # Revit lets two parameters share a display name.
            name = f"{spelling.name} ({spelling.internal_name})" if spelling.name in values else spelling.name
            values[name] = Measured(value=to_json_value(value), unit=unit) if unit else to_json_value(value)
    if category and must_exist and not categories:
        names = find_nearest_names(category, (spelling.category for spelling in properties), 30)
        raise NwdError("NOT_FOUND", f"This item has no category {category[:80]!r}.", f"It has: {', '.join(names)}.")
    return ItemProperties(**dict(zip(table.columns, table.rows[0], strict=True)), categories=categories)


def list_all_properties(model: Model, items: Items, page: Page) -> PropertyPage:
    """Return `page` of `items` with every property. Items with the same property names share a layout."""
    page_items = items.take(page.get_slice(items.total))
    table = build_item_table(page_items)
    properties = list(page_items.index.properties.scan_items(page_items.positions))
    row_count = len(properties)
    while True:
        layouts, rows = _group_by_layout(table, properties[:row_count])
        byte_count = len(encode_json([list(map(build_reply, layouts)), rows]))
        if not page.is_default or byte_count <= _DEFAULT_PAGE_BYTES or row_count <= 1:
            break
        row_count = max(1, min(row_count - 1, row_count * _DEFAULT_PAGE_BYTES // byte_count))
    return PropertyPage(
        table=page.build_table([*table.columns, "layout", "values"], rows, items.total),
        handle=model.create_handle(items),
        layouts=layouts,
        note="values follow layouts[layout].properties; `same` holds for every row of that layout",
    )


def _group_by_layout(
    table: ItemTable, properties: list[dict[Spelling, Value]]
) -> tuple[list[PropertyLayout], list[list[object]]]:
    """Return the layouts, and the rows of `table` extended by their layout's index and their varying values."""
    rows = [list(row) for row in table.rows[: len(properties)]]
    rows_by_spellings: defaultdict[tuple[Spelling, ...], list[int]] = defaultdict(list)
    for row_index, item_properties in enumerate(properties):
        rows_by_spellings[tuple(item_properties)].append(row_index)
    layouts: list[PropertyLayout] = []
    for spellings, row_indexes in rows_by_spellings.items():
        constants: defaultdict[str, dict[str, object]] = defaultdict(dict)
        varying_names: list[str] = []
        varying_columns: list[list[object]] = []
        duplicates: dict[str, str] = {}
        names_by_values = {
            tuple(table.rows[row_index][column_index] for row_index in row_indexes): name
            for column_index, name in enumerate(table.columns)
        }
        for spelling in spellings:
            name = format_property_name(spelling)
            values = tuple(properties[row_index][spelling] for row_index in row_indexes)
            if len(set(values)) == 1 and spelling.name not in constants[spelling.category]:
                constants[spelling.category][spelling.name] = to_json_with_unit(values[0])
            elif (original := names_by_values.setdefault(values, name)) != name:
                duplicates[name] = original
            else:
                unit, is_uniform = get_shared_unit(values)
                varying_names.append(f"{name} [{unit}]" if unit else name)
                varying_columns.append(list(map(to_json_value if is_uniform else to_json_with_unit, values)))
        for offset, row_index in enumerate(row_indexes):
            rows[row_index] += [len(layouts), [column[offset] for column in varying_columns]]
        layouts.append(PropertyLayout(same=dict(constants), properties=varying_names, equal_to=duplicates))
    return layouts, rows
