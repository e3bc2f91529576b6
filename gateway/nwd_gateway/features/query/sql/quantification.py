"""Navisworks' Quantification workbook as tables of `query`."""

import re
from typing import NamedTuple, get_args

from nwd_gateway.core.jobs import report_progress
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.items.references import find_by_guid
from nwd_gateway.model.sql_table import SqlTable
from nwd_host.common.errors import NwdError
from nwd_host.contract.quantification import Amount, ReadQuantification, TableName

_PREFIX = "quantification_"
_TABLES: tuple[TableName, ...] = get_args(TableName)


class _SqlColumn(NamedTuple):
    python_type: type
    cells: list[object]


def build_quantification_sql_table(model: Model, name: str) -> SqlTable:
    """Return the Quantification table `name` of `model`, with an `item_id` column where it has GUIDs."""
    if not model.has_primitive(ReadQuantification):
        hint = "nwd_summarize_items totals the model's own quantities."
        raise NwdError("UNSUPPORTED", f"{model.connection.host.product} has no Quantification workbook.", hint)
    if (table := next((suffix for suffix in _TABLES if _PREFIX + suffix == name), None)) is None:
        table_names = ", ".join(_PREFIX + suffix for suffix in _TABLES)
        raise NwdError("NOT_FOUND", f"There is no table {name[:60]}.", f"Quantification has: {table_names}.")
    row_slice = model.call(ReadQuantification(table=table))
    rows = list(row_slice.rows)
    while row_slice.rows:
        report_progress(f"Reading {name}", len(rows))
        row_slice = model.call(ReadQuantification(table=table, after=int(rows[-1][0][0] or 0)))
        rows += row_slice.rows

    columns: dict[str, _SqlColumn] = {
        heading: _SqlColumn(int if heading.endswith("_id") or index == 0 else str, [cells[index] for cells, _ in rows])
        for index, heading in enumerate(row_slice.columns)
    }
    if "guid" in columns:
        columns["item_id"] = _SqlColumn(str, _find_item_ids(model, columns["guid"].cells))
    for index, variable in enumerate(row_slice.variables):
        heading = re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", variable).lower()
        columns |= _build_amount_columns(
            f"{heading}_value" if heading in columns else heading, [amounts[index] for _, amounts in rows]
        )
    types = {heading: column.python_type for heading, column in columns.items()}
    return SqlTable(types, list(zip(*(column.cells for column in columns.values()), strict=True)))


def _find_item_ids(model: Model, guids: list[object]) -> list[object]:
    """Return the item id of each of `guids`; None where no item, or more than one, has the GUID."""
    index = model.get_index()
    positions_by_guid = find_by_guid(model, {guid for guid in guids if isinstance(guid, str)})
    ids_by_guid = {
        guid: index.get_ids(index.tree.select_topmost(positions)) for guid, positions in positions_by_guid.items()
    }
    return [ids[0] if len(ids := ids_by_guid.get(str(guid), [])) == 1 else None for guid in guids]


def _build_amount_columns(heading: str, amounts: list[Amount]) -> dict[str, _SqlColumn]:
    values = [value for value, _ in amounts]
    if any(isinstance(value, str) for value in values) and not any(isinstance(value, float) for value in values):
        return {heading: _SqlColumn(str, list(values))}
    return {
        heading: _SqlColumn(float, [value if isinstance(value, float) else None for value in values]),
        f"{heading}_unit": _SqlColumn(str, [unit or None for _, unit in amounts]),
    }
