"""A writer of IFC4 files of extruded solids, fast enough for 100,000 of them."""

import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import ifcopenshell

from nwd_gateway.model.index.ifc_names import to_global_id
from nwd_host.contract.primitive import Point

Entity = Any

_AXES = {"x": ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0)), "y": ((0.0, 1.0, 0.0), (-1.0, 0.0, 0.0))}
_QUANTITY_CLASSES = {"Length": "IfcQuantityLength", "NetArea": "IfcQuantityArea", "NetVolume": "IfcQuantityVolume"}
_LABEL_CLASSES = {str: "IfcLabel", bool: "IfcBoolean", int: "IfcInteger", float: "IfcReal"}


class Solid(NamedTuple):
    """An extrusion from `start` along `axis`, in metres. Its profile is a circle if `height` is None."""

    start: Point
    axis: Literal["x", "y", "z"]
    length: float
    width: float
    height: float | None
    color: tuple[float, float, float]


class IfcWriter:
    """An IFC file under construction. Lengths are passed in metres, whatever unit the file has."""

    def __init__(self, name: str, *, millimeters: bool, guid_seed: str) -> None:
        self._file = ifcopenshell.file(schema="IFC4")
        self._file.header.file_name.originating_system = "nwd-mcp demo"
        self._file.header.file_name.time_stamp = "2027-01-01T00:00:00"
        self.create_entity = self._file.create_entity
        self._scale = 1000.0 if millimeters else 1.0
        self._guid_seed = f"{guid_seed}/{name}"
        self._shared_entities: dict[tuple[object, ...], Entity] = {}
        self._members: defaultdict[tuple[str, int], list[Entity]] = defaultdict(list)
        self._entities_by_name: dict[tuple[str, str], Entity] = {}
        self._element_count = 0

        origin = self.create_entity("IfcAxis2Placement3D", self._create_point((0, 0, 0)))
        self._context = self.create_entity("IfcGeometricRepresentationContext", "Body", "Model", 3, 1e-5, origin)
        units = [
            self.create_entity("IfcSIUnit", None, "LENGTHUNIT", "MILLI" if millimeters else None, "METRE"),
            self.create_entity("IfcSIUnit", None, "AREAUNIT", None, "SQUARE_METRE"),
            self.create_entity("IfcSIUnit", None, "VOLUMEUNIT", None, "CUBIC_METRE"),
        ]
        project = self._create_rooted("IfcProject", "Demo office", RepresentationContexts=[self._context])
        project.UnitsInContext = self.create_entity("IfcUnitAssignment", units)
        site = self._create_rooted("IfcSite", "Site", ObjectPlacement=self._create_placement((0, 0, 0)))
        self._building = self._create_rooted("IfcBuilding", "Office", ObjectPlacement=self._create_placement((0, 0, 0)))
        self._add_relationship("IfcRelAggregates", project, site)
        self._add_relationship("IfcRelAggregates", site, self._building)

    def add_storey(self, name: str, elevation: float) -> Entity:
        """Add and return the storey `name` at `elevation` metres."""
        placement = self._create_placement((0, 0, elevation))
        storey = self._create_rooted(
            "IfcBuildingStorey", name, ObjectPlacement=placement, Elevation=elevation * self._scale
        )
        self._add_relationship("IfcRelAggregates", self._building, storey)
        return storey

    def add_product(self, ifc_class: str, name: str, parent: Entity, solid: Solid | None) -> Entity:
        """Add and return an `ifc_class` with the shape `solid` to `parent`. Its GlobalId is derived from `name`."""
        product = self._create_rooted(ifc_class, name)
        if solid:
            product.ObjectPlacement = self._create_placement(solid.start, solid.axis)
            shape = self.create_entity(
                "IfcShapeRepresentation", self._context, "Body", "SweptSolid", [self._get_extrusion(solid)]
            )
            product.Representation = self.create_entity("IfcProductDefinitionShape", None, None, [shape])
        if ifc_class != "IfcSpace":
            self._element_count += 1
            product.Tag = str(100_000 + self._element_count)
        contained = ifc_class != "IfcSpace" and parent.is_a("IfcBuildingStorey")
        self._add_relationship(
            "IfcRelContainedInSpatialStructure" if contained else "IfcRelAggregates", parent, product
        )
        return product

    def add_properties(self, product: Entity, set_name: str, values: Mapping[str, str | bool | int | float]) -> None:
        """Give `product` the property set `set_name` with `values`."""
        members = [
            self.create_entity(
                "IfcPropertySingleValue", name, None, self.create_entity(_LABEL_CLASSES[type(value)], value)
            )
            for name, value in values.items()
        ]
        self._attach_definition(
            product,
            self.create_entity("IfcPropertySet", self._derive_guid(set_name, product), None, set_name, None, members),
        )

    def add_quantities(self, product: Entity, set_name: str, values: Mapping[str, float]) -> None:
        """Give `product` the quantity set `set_name` with `values` in m, m2 or m3."""
        members = [
            self.create_entity(
                _QUANTITY_CLASSES[name], name, None, None, value * (self._scale if name == "Length" else 1.0)
            )
            for name, value in values.items()
        ]
        guid = self._derive_guid(set_name, product)
        self._attach_definition(
            product, self.create_entity("IfcElementQuantity", guid, None, set_name, None, None, members)
        )

    def assign_material(self, product: Entity, name: str) -> None:
        """Associate `product` with the material `name`."""
        if ("IfcMaterial", name) not in self._entities_by_name:
            self._entities_by_name["IfcMaterial", name] = self.create_entity("IfcMaterial", name)
        self._add_relationship("IfcRelAssociatesMaterial", self._entities_by_name["IfcMaterial", name], product)

    def assign_group(self, product: Entity, ifc_class: Literal["IfcDistributionSystem", "IfcZone"], name: str) -> None:
        """Add `product` to the group `name` of `ifc_class`."""
        if (ifc_class, name) not in self._entities_by_name:
            self._entities_by_name[ifc_class, name] = self._create_rooted(ifc_class, name)
        self._add_relationship("IfcRelAssignsToGroup", self._entities_by_name[ifc_class, name], product)

    def add_grid(self, storey: Entity, xs: Mapping[str, float], ys: Mapping[str, float]) -> None:
        """Add a grid to `storey`. `xs` and `ys` map coordinate axis label to its coordinate in metres."""

        def create_axis(tag: str, *ends: Sequence[float]) -> Entity:
            return self.create_entity(
                "IfcGridAxis", tag, self.create_entity("IfcPolyline", [self._create_point(end) for end in ends]), True
            )

        width, depth = max(xs.values()), max(ys.values())
        grid = self._create_rooted("IfcGrid", "Grid", ObjectPlacement=self._create_placement((0, 0, 0)))
        grid.UAxes = [create_axis(tag, (x, -1), (x, depth + 1)) for tag, x in xs.items()]
        grid.VAxes = [create_axis(tag, (-1, y), (width + 1, y)) for tag, y in ys.items()]
        self._add_relationship("IfcRelContainedInSpatialStructure", storey, grid)

    def write(self, path: Path) -> Path:
        """Create the collected relationships, write the file to `path`, and return `path`."""
        for (relationship, relating_id), members in self._members.items():
            relating, guid = self._file.by_id(relating_id), self._derive_guid(f"{relationship}{relating_id}")
            ends = (relating, members) if relationship == "IfcRelAggregates" else (members, relating)
            if relationship == "IfcRelAssignsToGroup":
                self.create_entity(relationship, guid, None, None, None, members, None, relating)
            else:
                self.create_entity(relationship, guid, None, None, None, *ends)
        self._file.write(path)
        return path

    def _derive_guid(self, name: str, owner: Entity = None) -> str:
        return to_global_id(uuid.uuid5(uuid.NAMESPACE_OID, f"{self._guid_seed}/{name}/{owner and owner.id()}"))

    def _create_rooted(self, ifc_class: str, name: str, **attributes: object) -> Entity:
        return self.create_entity(ifc_class, self._derive_guid(f"{ifc_class} {name}"), None, name, **attributes)

    def _add_relationship(self, relationship: str, relating: Entity, member: Entity) -> None:
        self._members[relationship, relating.id()].append(member)

    def _attach_definition(self, product: Entity, definition: Entity) -> None:
        guid = self._derive_guid("defines", definition)
        self.create_entity("IfcRelDefinesByProperties", guid, None, None, None, [product], definition)

    def _create_point(self, coordinates_m: Sequence[float]) -> Entity:
        return self.create_entity(
            "IfcCartesianPoint", [round(coordinate * self._scale, 6) for coordinate in coordinates_m]
        )

    def _get_direction(self, ratios: Point) -> Entity:
        if ratios not in self._shared_entities:
            self._shared_entities[ratios] = self.create_entity("IfcDirection", ratios)
        return self._shared_entities[ratios]

    def _create_placement(self, origin: Point, axis: str = "z") -> Entity:
        axes = map(self._get_direction, _AXES.get(axis, ()))
        return self.create_entity(
            "IfcLocalPlacement", None, self.create_entity("IfcAxis2Placement3D", self._create_point(origin), *axes)
        )

    def _get_extrusion(self, solid: Solid) -> Entity:
        key = solid[2:]
        if key not in self._shared_entities:
            width = solid.width * self._scale
            if solid.height is None:
                profile = self.create_entity("IfcCircleProfileDef", "AREA", None, None, width / 2)
            else:
                profile = self.create_entity(
                    "IfcRectangleProfileDef", "AREA", None, None, width, solid.height * self._scale
                )
            up = self._get_direction((0.0, 0.0, 1.0))
            body = self._shared_entities[key] = self.create_entity(
                "IfcExtrudedAreaSolid", profile, None, up, solid.length * self._scale
            )
            shading = self.create_entity(
                "IfcSurfaceStyleShading", self.create_entity("IfcColourRgb", None, *solid.color), 0.0
            )
            self.create_entity("IfcStyledItem", body, [self.create_entity("IfcSurfaceStyle", None, "BOTH", [shading])])
        return self._shared_entities[key]
