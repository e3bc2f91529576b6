"""The writer of IFC4 files of provisions for voids."""

import math
import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import ifcopenshell
from ifcopenshell import guid

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.formats.xml_files import sanitize_xml_text
from nwd_host.contract.document import ReferenceSystem
from nwd_host.geometry.holes import Hole

Entity = Any

PROTRUSION_M = 0.01
"""A body extends this far beyond each face of its host, so that it is visible and a cut leaves no skin."""
_MAX_LABEL_LENGTH = 255
_GUID_NAMESPACE = uuid.UUID("0d7a52c6-61f4-4b0e-9f55-3c1e8a7b2d94")


class Provision(NamedTuple):
    name: str
    """Unique. The GlobalId is derived from it."""
    description: str
    hole: Hole
    storey: str
    """A key of the `elevations` of `write_provisions`, or empty."""
    properties: Mapping[str, str | bool]
    """The members of the property set nwd_Opening."""


def write_provisions(
    path: Path,
    title: str,
    provisions: Sequence[Provision],
    elevations: Mapping[str, float],
    reference_system: ReferenceSystem | None,
) -> None:
    """Write `provisions` to `path` as the project `title`, in meters and world coordinates.

    `elevations` has each storey's elevation in meters. `reference_system` places the world on a map.
    """
    writer = _ProvisionWriter(title, reference_system)
    by_storey: defaultdict[str, list[Entity]] = defaultdict(list)
    for provision in provisions:
        raise_if_cancelled()
        by_storey[provision.storey].append(writer.add_provision(provision))
    writer.add_spatial_structure(elevations, by_storey)
    writer.file.header.file_name.name = _to_label(title)
    writer.file.header.file_name.originating_system = "nwd-mcp"
    path.write_text(writer.file.to_string(), encoding="utf-8")


def _to_label(text: str) -> str:
    return sanitize_xml_text(text)[:_MAX_LABEL_LENGTH]


class _ProvisionWriter:
    def __init__(self, title: str, reference_system: ReferenceSystem | None) -> None:
        self.file = ifcopenshell.file(schema="IFC4")
        self._create = create = self.file.create_entity
        self._origin = create("IfcAxis2Placement3D", create("IfcCartesianPoint", (0.0, 0.0, 0.0)))
        self._up = create("IfcDirection", (0.0, 0.0, 1.0))
        context = create("IfcGeometricRepresentationContext", None, "Model", 3, 1e-5, self._origin)
        self._body_context = create(
            "IfcGeometricRepresentationSubContext", "Body", "Model", ParentContext=context, TargetView="MODEL_VIEW"
        )
        meter = create("IfcSIUnit", UnitType="LENGTHUNIT", Name="METRE")
        units = create("IfcUnitAssignment", [meter, create("IfcSIUnit", UnitType="PLANEANGLEUNIT", Name="RADIAN")])
        self._project = self._create_rooted(
            "IfcProject", "", Name=_to_label(title), RepresentationContexts=[context], UnitsInContext=units
        )
        if system := reference_system:
            angle = math.radians(system.rotation)
            target = create("IfcProjectedCRS", _to_label(system.name or ""), MapUnit=meter)
            position = (system.easting, system.northing, system.height)
            create("IfcMapConversion", context, target, *position, math.cos(angle), math.sin(angle), system.scale)

    def add_provision(self, provision: Provision) -> Entity:
        """Add and return the proxy of `provision`, with its body and its property sets."""
        create, hole, name = self._create, provision.hole, provision.name
        if hole.shape == "round":
            profile = create("IfcCircleProfileDef", "AREA", Radius=hole.width / 2)
            shape_name, sizes = "Round", {"Diameter": hole.width}
        else:
            profile = create("IfcRectangleProfileDef", "AREA", XDim=hole.width, YDim=hole.height)
            shape_name, sizes = "Rectangle", {"Width": hole.width, "Height": hole.height}
        length = round(hole.depth + 2 * PROTRUSION_M, 6)
        solid = create("IfcExtrudedAreaSolid", profile, self._origin, self._up, length)
        body = create("IfcShapeRepresentation", self._body_context, "Body", "SweptSolid", [solid])
        base = create("IfcCartesianPoint", (hole.center - length / 2 * hole.axes[2]).round(6).tolist())
        axes = (create("IfcDirection", axis) for axis in hole.axes[::-2].round(9).tolist())
        proxy = self._create_rooted(
            "IfcBuildingElementProxy",
            name,
            Name=name,
            Description=sanitize_xml_text(provision.description),
            ObjectPlacement=create("IfcLocalPlacement", None, create("IfcAxis2Placement3D", base, *axes)),
            Representation=create("IfcProductDefinitionShape", Representations=[body]),
            Tag=name,
            PredefinedType="PROVISIONFORVOID",
        )
        values = {"Shape": create("IfcLabel", shape_name)} | {
            key: create("IfcPositiveLengthMeasure", size)
            for key, size in (sizes | {"Depth": round(hole.depth, 4)}).items()
        }
        self._add_property_set(proxy, "Pset_BuildingElementProxyProvisionForVoid", values)
        values = {
            key: create("IfcBoolean", value) if isinstance(value, bool) else create("IfcText", sanitize_xml_text(value))
            for key, value in provision.properties.items()
        }
        self._add_property_set(proxy, "nwd_Opening", values)
        return proxy

    def add_spatial_structure(self, elevations: Mapping[str, float], by_storey: Mapping[str, list[Entity]]) -> None:
        """Add a site, a building and the storeys of `elevations`, and put the proxies of `by_storey` in them."""
        site, building = self._create_container("IfcSite", "Site"), self._create_container("IfcBuilding", "Building")
        storeys = {
            name: self._create_container("IfcBuildingStorey", name, elevation, Elevation=elevation)
            for name, elevation in elevations.items()
        }
        for parent, children in ((self._project, [site]), (site, [building]), (building, list(storeys.values()))):
            if children:
                self._create_rooted("IfcRelAggregates", parent.GlobalId, RelatingObject=parent, RelatedObjects=children)
        for name, proxies in by_storey.items():
            self._create_rooted(
                "IfcRelContainedInSpatialStructure",
                name,
                RelatedElements=proxies,
                RelatingStructure=storeys.get(name, building),
            )

    def _create_container(self, ifc_class: str, name: str, elevation: float = 0, **attributes: object) -> Entity:
        position = self._create("IfcAxis2Placement3D", self._create("IfcCartesianPoint", (0.0, 0.0, float(elevation))))
        placement = self._create("IfcLocalPlacement", None, position)
        return self._create_rooted(ifc_class, name, Name=_to_label(name), ObjectPlacement=placement, **attributes)

    def _add_property_set(self, proxy: Entity, name: str, values: Mapping[str, Entity]) -> None:
        members = [self._create("IfcPropertySingleValue", key, None, value) for key, value in values.items()]
        seed = f"{proxy.Name}/{name}"
        definition = self._create_rooted("IfcPropertySet", seed, Name=name, HasProperties=members)
        self._create_rooted(
            "IfcRelDefinesByProperties", seed, RelatedObjects=[proxy], RelatingPropertyDefinition=definition
        )

    def _create_rooted(self, ifc_class: str, seed: str, **attributes: object) -> Entity:
        """Create an `ifc_class` whose GlobalId depends only on the class and `seed`, and so outlasts a re-export."""
        global_id = guid.compress(uuid.uuid5(_GUID_NAMESPACE, f"{ifc_class}/{sanitize_xml_text(seed)}").hex)
        return self._create(ifc_class, global_id, **attributes)
