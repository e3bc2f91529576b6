"""Recipes from a parsed IFC file. Attributes are read by index: names cost six times as much."""

from functools import cached_property

import ifcopenshell
import ifcopenshell.util.unit
import numpy as np

from nwd_host.common.vectors import normalize_vector
from nwd_host.geometry.arrays import Floats
from nwd_host.ifc.geometry.outlines import OutlineReader
from nwd_host.ifc.geometry.recipe import (
    IDENTITY,
    Boolean,
    Color,
    HalfSpace,
    Operation,
    Part,
    Parts,
    Prism,
    Recipe,
    StepSolid,
    UnsupportedGeometryError,
)
from nwd_host.ifc.geometry.representations import get_bodies
from nwd_host.ifc.geometry.solid_kinds import classify_item, classify_profile
from nwd_host.ifc.geometry.styles import StyleIndex
from nwd_host.ifc.geometry.transforms import (
    PlacementResolver,
    read_axes,
    read_operator,
    read_vector,
)
from nwd_host.ifc.source_file import SCHEMA_ERRORS
from nwd_host.ifc.tree import Entity, iterate_related

_SURFACELESS_CLASSES = ("IfcCurve", "IfcPoint", "IfcGeometricCurveSet", "IfcTextLiteral", "IfcStyledItem")
_UNIT_SQUARE = Prism(np.array((-0.5 - 0.5j, 0.5 - 0.5j, 0.5 + 0.5j, -0.5 + 0.5j)), [])
_UNIT_CUBE = Prism(np.array((0, 1, 1 + 1j, 1j)), [])
_MIRROR_X = np.diag((-1.0, 1.0, 1.0, 1.0))
_MIRROR_Z = np.diag((1.0, 1.0, -1.0, 1.0))


class Planner:
    """Builds the recipes of products. It holds entities of `file`, so it must not outlive an edit."""

    def __init__(self, file: ifcopenshell.file, meters_per_unit: float) -> None:
        self._file = file
        self._meters_per_unit = meters_per_unit
        self._styles = StyleIndex(file)
        self._placements = PlacementResolver(meters_per_unit)
        self._openings: dict[int, list[Entity]] = {}
        for host, opening in iterate_related(file, "IfcRelVoidsElement", 4, 5):
            self._openings.setdefault(host.id(), []).append(opening)
        self._assembly_ids = {
            part.id(): assembly.id() for assembly, part in iterate_related(file, "IfcRelAggregates", 4, 5)
        }
        self._item_lists: dict[tuple[float, ...], Parts] = {}
        self._items: dict[tuple[int, float], Parts] = {}
        self._profiles: dict[tuple[int, float], Parts] = {}

    def plan_product(self, product: Entity) -> Recipe | None:
        """Return the recipe of the body of `product`, or None if only OpenCASCADE can evaluate it."""
        try:
            parts, matrix, color = self._plan_body(product)
            if cutters := self._plan_openings(product, matrix):
                parts = (Part(Boolean(parts, [Operation("DIFFERENCE", cutters)]), IDENTITY),)
            return Recipe(parts, matrix, color or self._styles.get_element_color(product))
        # RecursionError, from a cycle of references, is a RuntimeError.
        except (UnsupportedGeometryError, ArithmeticError, *SCHEMA_ERRORS):
            return None

    def _plan_body(self, product: Entity) -> tuple[Parts, Floats, Color | None]:
        # Some exporters list a representation twice.
        items = list({item.id(): item for body in get_bodies(product) for item in body.get_argument(3)}.values())
        placement = self._placements.resolve(product.get_argument(5))
        if len(items) == 1 and items[0].is_a() == "IfcMappedItem":
            # Occurrences of a type then share one tuple of parts, and so one shape.
            parts, mapping = self._plan_mapped_item(items[0], 1.0)
            return parts, placement @ mapping, self._styles.item_colors.get(items[0].id())
        return self._plan_items(items, 1.0), placement, None

    def _plan_openings(self, product: Entity, matrix: Floats) -> Parts:
        """Return the bodies of the openings of `product` and of its assembly, in the coordinates of `matrix`."""
        owner_ids = (product.id(), self._assembly_ids.get(product.id(), 0))
        cutters: list[Part] = []
        for opening in (opening for owner_id in owner_ids for opening in self._openings.get(owner_id, ())):
            if get_bodies(opening):
                parts, opening_matrix, _ = self._plan_body(opening)
                cutters += _transform_parts(parts, np.linalg.solve(matrix, opening_matrix))
        return tuple(cutters)

    def _plan_items(self, items: list[Entity], scale: float) -> Parts:
        key = (scale, *(item.id() for item in items))
        if key not in self._item_lists:
            self._item_lists[key] = tuple(part for item in items for part in self._plan_item(item, scale))
        return self._item_lists[key]

    def _plan_item(self, item: Entity, scale: float) -> Parts:
        if (parts := self._items.get((item.id(), scale))) is None:
            parts = self._plan_unstyled_item(item, scale)
            if color := self._styles.item_colors.get(item.id()):
                parts = tuple(Part(source, matrix, own_color or color) for source, matrix, own_color in parts)
            self._items[item.id(), scale] = parts
        return parts

    def _plan_unstyled_item(self, item: Entity, scale: float) -> Parts:
        ifc_class = item.is_a()
        if ifc_class == "IfcExtrudedAreaSolid":
            return self._plan_extrusion(item, scale)
        if ifc_class == "IfcMappedItem":
            return _transform_parts(*self._plan_mapped_item(item, scale))
        if item.is_a("IfcBooleanResult"):
            return (Part(self._plan_boolean(item, scale), IDENTITY),)
        if ifc_class == "IfcCsgSolid":
            return self._plan_item(item.get_argument(0), scale)
        if ifc_class == "IfcBlock":
            size = (*(item.get_argument(index) * self._meters_per_unit for index in (1, 2, 3)), 1.0)
            return (Part(_UNIT_CUBE, read_axes(item.get_argument(0), self._meters_per_unit) * size),)
        if ifc_class == "IfcRightCircularCylinder":
            circle = OutlineReader(self._meters_per_unit, self._radians_per_unit, scale).build_circle(
                item.get_argument(2)
            )
            size = (1.0, 1.0, item.get_argument(1) * self._meters_per_unit, 1.0)
            return (Part(Prism(circle, []), read_axes(item.get_argument(0), self._meters_per_unit) * size),)
        if ifc_class == "IfcGeometricSet":
            return self._plan_items(item.get_argument(0), scale)
        if any(map(item.is_a, _SURFACELESS_CLASSES)):
            return ()
        return (Part(StepSolid(item.id(), classify_item(item), scale), IDENTITY),)

    def _plan_mapped_item(self, item: Entity, scale: float) -> tuple[Parts, Floats]:
        source = item.get_argument(0)
        target, target_scale = read_operator(item.get_argument(1), self._meters_per_unit)
        parts = self._plan_items(source.get_argument(1).get_argument(3), scale * target_scale)
        return parts, target @ read_axes(source.get_argument(0), self._meters_per_unit)

    def _plan_boolean(self, result: Entity, scale: float) -> Boolean:
        # Exporters chain hundreds of cuts through the first operand, which would exhaust the stack.
        operations: dict[int, Operation] = {}
        color = None
        while result.is_a("IfcBooleanResult"):
            if result.id() in operations:
                raise UnsupportedGeometryError("cyclic IfcBooleanResult")
            operand = result.get_argument(2)
            plan_operand = self._plan_half_space if operand.is_a("IfcHalfSpaceSolid") else self._plan_item
            operations[result.id()] = Operation(result.get_argument(0), plan_operand(operand, scale))
            color = color or self._styles.item_colors.get(result.id())
            result = result.get_argument(1)
        base = tuple(part._replace(color=color or part.color) for part in self._plan_item(result, scale))
        return Boolean(base, list(reversed(operations.values())))

    def _plan_half_space(self, half_space: Entity, scale: float) -> HalfSpace:
        if (surface := half_space.get_argument(0)).is_a() != "IfcPlane":
            raise UnsupportedGeometryError(surface.is_a())
        plane = read_axes(surface.get_argument(0), self._meters_per_unit)
        boundary = None
        if half_space.is_a() == "IfcPolygonalBoundedHalfSpace":
            outline = OutlineReader(self._meters_per_unit, self._radians_per_unit, scale).read_outline(
                half_space.get_argument(3)
            )
            boundary = Part(Prism(outline, []), read_axes(half_space.get_argument(2), self._meters_per_unit))
        # AgreementFlag says that the normal points away from the material.
        return HalfSpace(plane @ _MIRROR_Z if half_space.get_argument(1) else plane, boundary)

    def _plan_extrusion(self, solid: Entity, scale: float) -> Parts:
        x, y, z = normalize_vector(read_vector(solid.get_argument(2)))
        if not (depth := solid.get_argument(3) * self._meters_per_unit):
            return ()
        sweep = IDENTITY.copy()
        sweep[:3, 2] = x * depth, y * depth, z * depth
        position = read_axes(solid.get_argument(1), self._meters_per_unit)
        return _transform_parts(self._plan_profile(solid.get_argument(0), scale), position @ sweep)

    def _plan_profile(self, profile: Entity, scale: float) -> Parts:
        """Return `profile` extruded from z = 0 to z = 1."""
        if (parts := self._profiles.get((profile.id(), scale))) is None:
            try:
                parts = self._plan_polygonal_profile(profile, scale)
            except UnsupportedGeometryError:
                solid = StepSolid(profile.id(), classify_profile(profile), scale, is_profile=True)
                parts = (Part(solid, IDENTITY),)
            self._profiles[profile.id(), scale] = parts
        return parts

    def _plan_polygonal_profile(self, profile: Entity, scale: float) -> Parts:
        reader = OutlineReader(self._meters_per_unit, self._radians_per_unit, scale)
        get_argument = profile.get_argument
        match ifc_class := profile.is_a():
            case "IfcRectangleProfileDef":
                size = (get_argument(3) * self._meters_per_unit, get_argument(4) * self._meters_per_unit, 1.0, 1.0)
                return (Part(_UNIT_SQUARE, read_axes(get_argument(2), self._meters_per_unit) * size),)
            case "IfcCircleProfileDef" | "IfcCircleHollowProfileDef":
                radius = get_argument(3)
                inner_radius = radius - get_argument(4) if "Hollow" in ifc_class else 0
                holes = [reader.build_circle(inner_radius)] if inner_radius > 0 else []
                return (
                    Part(Prism(reader.build_circle(radius), holes), read_axes(get_argument(2), self._meters_per_unit)),
                )
            case "IfcArbitraryClosedProfileDef" | "IfcArbitraryProfileDefWithVoids":
                holes = [reader.read_outline(curve) for curve in get_argument(3)] if "Voids" in ifc_class else []
                return (Part(Prism(reader.read_outline(get_argument(2)), holes), IDENTITY),)
            case "IfcDerivedProfileDef":
                matrix, operator_scale = read_operator(get_argument(3), self._meters_per_unit)
                return _transform_parts(self._plan_profile(get_argument(2), scale * operator_scale), matrix)
            case "IfcMirroredProfileDef":
                return _transform_parts(self._plan_profile(get_argument(2), scale), _MIRROR_X)
            case "IfcCompositeProfileDef":
                return tuple(part for member in get_argument(2) for part in self._plan_profile(member, scale))
        raise UnsupportedGeometryError(ifc_class)

    @cached_property
    def _radians_per_unit(self) -> float:
        return float(ifcopenshell.util.unit.calculate_unit_scale(self._file, "PLANEANGLEUNIT"))


def _transform_parts(parts: Parts, matrix: Floats) -> Parts:
    return tuple(Part(source, matrix @ own_matrix, color) for source, own_matrix, color in parts)
