"""Each IFC file's map conversion, and the rigid transform from its coordinates to the federation's."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import ifcopenshell
import numpy as np
from ifcopenshell.util.placement import get_axis2placement
from ifcopenshell.util.unit import get_unit_scale

from nwd_host.contract.document import ContextOffset, ReferenceSystem
from nwd_host.geometry.map_conversion import compute_relative_transform
from nwd_host.ifc.placement import Matrix, get_world_placement
from nwd_host.ifc.tree import Entity

_LOCAL_RANGE_M = 10_000.0
"""Coordinates within this distance of zero are local to a building; map coordinates are larger."""
_MAX_GRID_SCALE_ERROR = 0.01
_EPSG_CODE = re.compile(r"EPSG\D{0,3}(\d+)|^(\d+)$", re.IGNORECASE)
_UNIT_NAMES_M = {"metre": 1.0, "meter": 1.0, "m": 1.0, "millimetre": 0.001, "millimeter": 0.001, "mm": 0.001}
_UNIT_NAMES_M |= {"foot": 0.3048, "feet": 0.3048, "ft": 0.3048, "ussurveyfoot": 1200 / 3937}


class Georeference(NamedTuple):
    reference_system: ReferenceSystem | None
    context_offset: ContextOffset | None
    has_map_coordinates: bool
    """The file's own placements are far from zero."""


NO_GEOREFERENCE = Georeference(None, None, has_map_coordinates=False)


def read_georeference(file: ifcopenshell.file, meters_per_unit: float) -> Georeference:
    """Read the map conversion and WorldCoordinateSystem of `file`, in metres and degrees.

    `meters_per_unit` is the size of the file's length unit.
    """
    contexts = file.by_type("IfcGeometricRepresentationContext", include_subtypes=False)
    context = max(contexts, key=lambda candidate: candidate.CoordinateSpaceDimension == 3, default=None)
    attributes = _read_property_sets(file) if file.schema == "IFC2X3" else _read_operation(file, context)
    if not attributes:
        return Georeference(None, _read_context_offset(context, meters_per_unit), has_map_coordinates=False)
    products = [product for name in ("IfcSite", "IfcBuilding", "IfcElement") for product in file.by_type(name)[:1]]
    placements = [get_world_placement(product, meters_per_unit) for product in products]
    return Georeference(
        _build_reference_system(attributes, meters_per_unit),
        _read_context_offset(context, meters_per_unit),
        has_map_coordinates=any(
            math.hypot(*placement.origin) > _LOCAL_RANGE_M for placement in placements if placement
        ),
    )


def compute_world_transforms(georeferences: Sequence[Georeference]) -> list[Matrix | None]:
    """Return a 4x4 transform to world coordinates, in metres, for each of `georeferences`; None where it is not used.

    The world is the first georeferenced model's. Only models in that model's reference system are placed.
    """
    systems = [georeference.reference_system for georeference in georeferences]
    if any(system and math.hypot(system.easting, system.northing) > _LOCAL_RANGE_M for system in systems):
        # Exporters write a zero conversion by default. Applying it would move an aligned model across the map.
        systems = [
            system if system and (system.easting or system.northing or georeference.has_map_coordinates) else None
            for system, georeference in zip(systems, georeferences, strict=True)
        ]
    if (anchor := next(filter(None, systems), None)) is None:
        return [None] * len(systems)
    # An unnamed system contradicts no other.
    name = next((_normalize_name(system.name) for system in systems if system and system.name), None)
    return [
        compute_relative_transform(system, anchor)
        if system and (not system.name or _normalize_name(system.name) == name)
        else None
        for system in systems
    ]


def _normalize_name(name: str) -> str:
    code = _EPSG_CODE.search(name.strip())
    return code[1] or code[2] if code else re.sub(r"\W", "", name.casefold())


def _read_operation(file: ifcopenshell.file, context: Entity) -> dict[str, Any]:
    """Return the attributes of the IFC4 operation and of its target, by lower-case name."""
    operations = file.by_type("IfcCoordinateOperation")
    operation = max(operations, key=lambda candidate: candidate.SourceCRS == context, default=None)
    if operation is None or (operation.TargetCRS and not operation.TargetCRS.is_a("IfcProjectedCRS")):
        return {}
    attributes = (operation.TargetCRS.get_info() if operation.TargetCRS else {}) | operation.get_info()
    if operation.is_a("IfcRigidOperation"):
        attributes |= {
            "Eastings": operation.FirstCoordinate.get_argument(0),
            "Northings": operation.SecondCoordinate.get_argument(0),
            "OrthogonalHeight": operation.Height,
        }
    return {name.lower(): value for name, value in attributes.items()}


def _read_property_sets(file: ifcopenshell.file) -> dict[str, Any]:
    """Return the values of IFC2x3's ePSet_MapConversion and ePSet_ProjectedCRS, by lower-case name."""
    values: dict[str, Any] = {}
    for owner in file.by_type("IfcSite") + file.by_type("IfcProject"):
        for relationship in owner.IsDefinedBy:
            property_set = getattr(relationship, "RelatingPropertyDefinition", None)
            if (getattr(property_set, "Name", None) or "").lower() in ("epset_mapconversion", "epset_projectedcrs"):
                for member in property_set.HasProperties:  # type: ignore[union-attr]
                    if (value := getattr(member, "NominalValue", None)) is not None:
                        values[member.Name.lower()] = value.get_argument(0)
    return {"name": values.get("targetcrs")} | values if values.keys() >= {"eastings", "northings"} else {}


def _build_reference_system(attributes: dict[str, Any], meters_per_unit: float) -> ReferenceSystem:
    def get_number(name: str, default: float = 0.0) -> float:
        return default if attributes.get(name) in (None, "") else float(attributes[name])

    scale = get_number("scale", 1.0) * get_number("factorx", 1.0)
    # Without MapUnit the map has the project's unit, unless Scale converts that unit to metres.
    meters_per_map_unit = 1.0 if abs(scale / meters_per_unit - 1) < _MAX_GRID_SCALE_ERROR else meters_per_unit
    if isinstance(map_unit := attributes.get("mapunit"), str):
        meters_per_map_unit = _UNIT_NAMES_M.get(re.sub(r"[\W_]", "", map_unit.lower()), meters_per_map_unit)
    elif map_unit:
        meters_per_map_unit = get_unit_scale(map_unit)
    # Scale should be the unit ratio times the grid's scale factor. Exporters also omit the ratio, or invert it.
    unit_ratio = meters_per_unit / meters_per_map_unit
    factors = (scale / unit_ratio, scale, scale * unit_ratio)
    return ReferenceSystem(
        name=str(attributes.get("name") or "").strip() or None,
        easting=round(get_number("eastings") * meters_per_map_unit, 9),
        northing=round(get_number("northings") * meters_per_map_unit, 9),
        height=round(get_number("orthogonalheight") * meters_per_map_unit, 9),
        rotation=round(math.degrees(math.atan2(get_number("xaxisordinate"), get_number("xaxisabscissa", 1.0))), 12),
        scale=next((round(factor, 12) for factor in factors if abs(factor - 1) < _MAX_GRID_SCALE_ERROR), 1.0),
    )


def _read_context_offset(context: Entity, meters_per_unit: float) -> ContextOffset | None:
    if context is None or context.WorldCoordinateSystem is None:
        return None
    matrix = get_axis2placement(context.WorldCoordinateSystem)
    if np.allclose(matrix, np.eye(4), rtol=0, atol=1e-9):
        return None
    rotation = math.degrees(math.atan2(matrix[1, 0], matrix[0, 0]))
    return ContextOffset(origin=(matrix[:3, 3] * meters_per_unit).round(6).tolist(), rotation=round(rotation, 9))
