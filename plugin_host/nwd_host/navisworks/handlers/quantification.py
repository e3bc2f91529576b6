"""Quantification's tables, from the document's own database."""

import math
from typing import Any, NamedTuple

from NwdMcp import TimeSlice

from nwd_host.common.errors import NwdError
from nwd_host.contract.quantification import Amount, QuantificationRows, ReadQuantification, TableName
from nwd_host.contract.units import METERS_PER_UNIT
from nwd_host.navisworks.adapter import NavisworksAdapter
from nwd_host.server.adapter import handler


class _Table(NamedTuple):
    member: str
    """The table's member of DocumentTakeoff."""
    columns: dict[str, str]
    """For each of our column names, the member that gives the column's name in the database."""


class _Conversion(NamedTuple):
    factor: float
    unit: str


_NAME_COLUMNS = {"name": "Name", "description": "Description"}
_TABLES: dict[TableName, _Table] = {
    "item_groups": _Table("ItemGroups", {"parent_id": "Parent", "wbs": "WBS", **_NAME_COLUMNS}),
    "items": _Table("Items", {"parent_id": "Parent", "wbs": "WBS", **_NAME_COLUMNS}),
    "objects": _Table("Objects", {"parent_id": "Parent", "wbs": "WBS", "guid": "ModelItemId"}),
    "steps": _Table("Steps", {"parent_id": "ItemId", **_NAME_COLUMNS}),
    "step_resources": _Table("StepResources", {"step_id": "StepId", "resource_id": "ResourceId"}),
    "resource_groups": _Table("ResourceGroups", {"parent_id": "Parent", "rbs": "RBS", **_NAME_COLUMNS}),
    "resources": _Table("Resources", {"parent_id": "Parent", "rbs": "RBS", **_NAME_COLUMNS}),
    "object_steps": _Table("ObjectSteps", {"object_id": "ObjectId", "step_id": "StepId"}),
    "object_resources": _Table(
        "ObjectResources", {"object_step_id": "ObjectStepId", "step_resource_id": "StepResourceId"}
    ),
}

_LENGTH_SYMBOLS = {
    **{"Meter": "m", "Kilometer": "km", "Centimeter": "cm", "Millimeter": "mm", "Micrometer": "um"},
    **{"Inch": "in", "Feet": "ft", "Yard": "yrd", "Mile": "mi", "Mil": "mils", "MicroInch": "uin"},
}
_METERS = {name: METERS_PER_UNIT[symbol] for name, symbol in _LENGTH_SYMBOLS.items()}
_KILOGRAMS = {"Kilogram": 1.0, "Gram": 1e-3, "MetricTon": 1e3, "Pound": 0.45359237, "Ounce": 0.028349523125}
# Ton and Gallon are not converted: it is undocumented whether they are US or imperial units.
_CONVERSIONS: dict[str, _Conversion] = {
    **{name: _Conversion(factor, "m") for name, factor in _METERS.items()},
    **{f"Square{name}": _Conversion(factor**2, "m2") for name, factor in _METERS.items()},
    **{f"Cubic{name}": _Conversion(factor**3, "m3") for name, factor in _METERS.items()},
    **{name: _Conversion(factor, "kg") for name, factor in _KILOGRAMS.items()},
    **dict.fromkeys(("Unspecified", "Count", "UnitLess"), _Conversion(1.0, "")),
    "Radian": _Conversion(180 / math.pi, "deg"),
    "Degree": _Conversion(1.0, "deg"),
}
_BATCH_SIZE = 100


@handler
def read_quantification(host: NavisworksAdapter, request: ReadQuantification) -> QuantificationRows:
    """Return the rows of `request.table` after the id `request.after`, as many as fit in one time slice."""
    takeoff, time_slice = _get_takeoff(host), TimeSlice()
    columns = _TABLES[request.table].columns
    table = getattr(takeoff, _TABLES[request.table].member)
    names = [getattr(table, member).Name for member in ("RowId", *columns.values())]
    where_clause = "" if request.after is None else f" WHERE {names[0]} > {request.after}"
    statement = (
        f"SELECT {', '.join(names)} FROM {table.DbTableName}{where_clause} ORDER BY {names[0]} LIMIT {_BATCH_SIZE}"
    )
    variables = [variable.Name for variable in table.Variables]
    rows: list[tuple[list[int | str | None], list[Amount]]] = []
    for cells in _select_rows(takeoff.Database.Value, statement):
        if rows and time_slice.IsExpired:
            break
        # The API must evaluate formulas: their results need not be in the database.
        amounts = (
            {variable.Definition.Name: _read_amount(variable) for variable in table.SelectVariables(cells[0])}
            if variables
            else {}
        )
        rows.append((cells, [amounts.get(name, (None, "")) for name in variables]))
    return QuantificationRows(columns=["id", *columns], variables=variables, rows=rows)


def _get_takeoff(host: NavisworksAdapter) -> Any:
    try:
        from Autodesk.Navisworks.Api.Interop import DocumentTakeoffExtensions
        from Autodesk.Navisworks.Api.Takeoff import DocumentTakeoff
    except ImportError:
        raise NwdError("UNSUPPORTED", f"{host.identity.product} has no Quantification.") from None
    takeoff = DocumentTakeoff.TakeoffInstance(host.document)
    if takeoff is None or not (takeoff.HasDatabaseInitialized and DocumentTakeoffExtensions.GetHasSetUp(takeoff)):
        hint = "nwd_summarize_items totals the model's own quantities."
        raise NwdError("NOT_FOUND", "Quantification is not set up in this document.", hint)
    return takeoff


def _select_rows(connection: Any, statement: str) -> list[list[int | str | None]]:
    command = connection.CreateCommand()
    try:
        command.CommandText = statement
        reader, rows = command.ExecuteReader(), []
        try:
            while reader.Read():
                cells = (
                    None if reader.IsDBNull(index) else reader.GetValue(index) for index in range(reader.FieldCount)
                )
                rows.append([cell if cell is None or isinstance(cell, int) else str(cell) for cell in cells])
        finally:
            reader.Close()
        return rows
    finally:
        command.Dispose()


def _read_amount(variable: Any) -> Amount:
    value = variable.ActiveValue
    if value is None or not (value.IsAnyDouble or value.IsInt32):
        return (value.ToDisplayString() if value is not None and value.IsDisplayString else None), ""
    unit = str(variable.ActiveUnits)
    conversion = _CONVERSIONS.get(unit, _Conversion(1.0, unit.lower()))
    number = conversion.factor * (value.ToInt32() if value.IsInt32 else value.ToAnyDouble())
    return (number if math.isfinite(number) else None), conversion.unit
