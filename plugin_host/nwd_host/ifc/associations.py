"""Lookup tables of IFC relationships, each built in one pass over its relationship class."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import ifcopenshell

from nwd_host.ifc.tree import Entity, get_attribute_indices, iterate_instances, iterate_related

NamesById = dict[int, list[str]]
NamedSets = Sequence[tuple[str, int]]
"""The names and STEP ids of property sets."""

PROPERTY_CLASSES = (
    "IfcRelDefinesByProperties",
    "IfcPropertySet",
    "IfcElementQuantity",
    "IfcProperty",
    "IfcPhysicalQuantity",
)
"""No geometry depends on these classes or their subclasses."""
MEMBERS_INDEX = {"IfcPropertySet": 4, "IfcElementQuantity": 5}
"""The index of the attribute in which a set lists its properties or quantities."""

_BULK_SCAN_THRESHOLD = 200
_NESTING_LIMIT = 8
_CLASSIFICATION_DEPTH_LIMIT = 32
_FALLBACK_RANKS = {"USERDEFINED": 1, "NOTDEFINED": 2, None: 3}
_USER_DEFINED_ATTRIBUTES = ("ElementType", "ProcessType", "ResourceType", "ObjectType")


class Classification(NamedTuple):
    system: str
    codes: tuple[str, ...]
    """The reference's code, then those of its ancestors. Empty for an association with the system itself."""


class PredefinedType(NamedTuple):
    name: str | None
    """The enumeration value, or the text that a USERDEFINED one stands for."""
    is_user_defined: bool = False


class ElementSets(NamedTuple):
    inherited: NamedSets
    """From the element's type."""
    direct: NamedSets
    """Assigned to the element. Their values replace the inherited ones."""


class Associations:
    """The types, sets, materials, classifications, layers and groups of one file's entities, by STEP id."""

    def __init__(self, file: ifcopenshell.file) -> None:
        self._file = file
        self._schema: str = file.schema_identifier
        self._lookup_count = 0
        self._type_sets: dict[int, NamedSets] = {}
        self._type_predefined_types: dict[int, PredefinedType] = {}
        self._material_parts: dict[int, list[Entity]] = {}

    @cached_property
    def types(self) -> dict[int, Entity]:
        return {
            element.id(): element_type
            for element_type, element in iterate_related(self._file, "IfcRelDefinesByType", 5, 4)
        }

    def get_property_sets(self, entity: Entity) -> ElementSets:
        """Return the property and quantity sets of the element `entity`."""
        self._lookup_count += 1
        if self._lookup_count > _BULK_SCAN_THRESHOLD:
            entity_id = entity.id()
            return ElementSets(self._get_type_sets(self.types.get(entity_id)), self._direct_sets.get(entity_id, ()))
        relationships = sorted(self._file.get_inverse(entity, True), key=lambda relationship: relationship.id())
        element_types = [
            relationship.get_argument(5) for relationship in relationships if relationship.is_a("IfcRelDefinesByType")
        ]
        direct = [
            named_set
            for relationship in relationships
            if relationship.is_a("IfcRelDefinesByProperties")
            for named_set in _name_sets(get_assigned_sets(relationship))
        ]
        return ElementSets(self._get_type_sets(element_types[-1] if element_types else None), direct)

    def get_resource_sets(self, resource: Entity) -> NamedSets:
        """Return the sets of `resource`: a type, material or profile, which no IfcRelDefinesByProperties assigns."""
        return (
            self._get_type_sets(resource)
            if resource.is_a("IfcTypeObject")
            else self._resource_sets.get(resource.id(), ())
        )

    def get_material_sets(self, entity_id: int) -> NamedSets:
        """Return the sets of the materials of the element `entity_id`."""
        if not self._resource_sets:
            return ()
        parts = self.get_material_parts(entity_id)
        return [named_set for part in parts for named_set in self._resource_sets.get(part.id(), ())]

    def get_material_parts(self, entity_id: int) -> list[Entity]:
        """Return the material definition of `entity_id`, or else of its type, with all its nested parts."""
        definitions = self._materials.get(entity_id)
        if self._materials and not definitions and (element_type := self.types.get(entity_id)) is not None:
            definitions = self._materials.get(element_type.id())
        parts = []
        for definition in definitions or ():
            if definition.id() not in self._material_parts:
                self._material_parts[definition.id()] = list(_iterate_material_parts(definition))
            parts += self._material_parts[definition.id()]
        return parts

    def get_classifications(self, entity_id: int) -> list[Classification]:
        """Return the classifications of `entity_id`, and those of its type in each system where it has none."""
        direct = self._classifications.get(entity_id, [])
        if not self._classifications or (element_type := self.types.get(entity_id)) is None:
            return direct
        overridden = {classification.system for classification in direct} - {""}
        return direct + [
            inherited
            for inherited in self._classifications.get(element_type.id(), ())
            if inherited.system not in overridden
        ]

    def get_predefined_type(self, entity: Entity, *, type_first: bool = False) -> PredefinedType:
        """Return the predefined type of `entity`, or else that of its type; the reverse with `type_first`."""
        direct = self._read_predefined_type(entity)
        if (element_type := self.types.get(entity.id())) is None:
            return direct
        if (inherited := self._type_predefined_types.get(element_type.id())) is None:
            inherited = self._type_predefined_types[element_type.id()] = self._read_predefined_type(element_type)
        first, second = (inherited, direct) if type_first else (direct, inherited)
        return second if _FALLBACK_RANKS.get(second.name, 0) < _FALLBACK_RANKS.get(first.name, 0) else first

    def get_layers(self, product: Entity) -> list[str]:
        """Return the names of the presentation layers of the shape of `product`."""
        index = get_attribute_indices(self._schema, product.is_a()).get("Representation")
        if index is None or not self._layers or (shape := product.get_argument(index)) is None:
            return []
        return [name for representation in shape.get_argument(2) or () for name in self._find_layers(representation)]

    @cached_property
    def systems(self) -> NamesById:
        return self._get_group_names(zones=False)

    @cached_property
    def zones(self) -> NamesById:
        return self._get_group_names(zones=True)

    def _get_type_sets(self, element_type: Entity) -> NamedSets:
        if element_type is None:
            return ()
        if (sets := self._type_sets.get(element_type.id())) is None:
            sets = self._type_sets[element_type.id()] = tuple(_name_sets(element_type.HasPropertySets or ()))
        return sets

    @cached_property
    def _direct_sets(self) -> dict[int, list[tuple[str, int]]]:
        sets: defaultdict[int, list[tuple[str, int]]] = defaultdict(list)
        for relationship in iterate_instances(self._file, "IfcRelDefinesByProperties"):
            named_sets = _name_sets(get_assigned_sets(relationship))
            for element in relationship.get_argument(4) or ():
                sets[element.id()] += named_sets
        return dict(sets)

    @cached_property
    def _resource_sets(self) -> dict[int, list[tuple[str, int]]]:
        sets: defaultdict[int, list[tuple[str, int]]] = defaultdict(list)
        for set_class, attribute in (
            ("IfcMaterialProperties", "Material"),
            ("IfcProfileProperties", "ProfileDefinition"),
        ):
            for definition in iterate_instances(self._file, set_class):
                if (owner := getattr(definition, attribute)) is not None:
                    sets[owner.id()].append((getattr(definition, "Name", None) or definition.is_a(), definition.id()))
        return dict(sets)

    @cached_property
    def _materials(self) -> dict[int, list[Entity]]:
        definitions = defaultdict(list)
        for definition, element in iterate_related(self._file, "IfcRelAssociatesMaterial", 5, 4):
            definitions[element.id()].append(definition)
        return dict(definitions)

    @cached_property
    def _classifications(self) -> dict[int, list[Classification]]:
        classifications = defaultdict(list)
        cached: dict[int, Classification] = {}
        for reference, entity in (
            *iterate_related(self._file, "IfcRelAssociatesClassification", 5, 4),
            *iterate_related(self._file, "IfcExternalReferenceRelationship", 2, 3),
        ):
            if reference.is_a() in ("IfcClassification", "IfcClassificationReference"):
                if reference.id() not in cached:
                    cached[reference.id()] = _read_classification(reference)
                classifications[entity.id()].append(cached[reference.id()])
        return dict(classifications)

    @cached_property
    def _layers(self) -> NamesById:
        names = defaultdict(list)
        for layer in iterate_instances(self._file, "IfcPresentationLayerAssignment"):
            for item in (layer.AssignedItems or ()) if (name := layer.Name) else ():
                names[item.id()].append(name)
        return dict(names)

    def _find_layers(self, representation: Entity, depth: int = 0) -> Iterator[str]:
        """Yield the layers assigned to `representation`, to its items, or within the representations that they map."""
        if names := self._layers.get(representation.id()):
            yield from names
            return
        for item in representation.get_argument(3) or ():
            if names := self._layers.get(item.id()):
                yield from names
            elif depth < _NESTING_LIMIT and item.is_a() == "IfcMappedItem":
                mapped = getattr(item.MappingSource, "MappedRepresentation", None)
                yield from () if mapped is None else self._find_layers(mapped, depth + 1)

    def _get_group_names(self, *, zones: bool) -> NamesById:
        names = defaultdict(list)
        for relationship in iterate_instances(self._file, "IfcRelAssignsToGroup"):
            group = relationship.get_argument(6)
            if (
                group is not None
                and (group.is_a("IfcSystem") or zones)
                and group.is_a("IfcZone") == zones
                and group.Name
            ):
                name = group.Name
                for member in relationship.get_argument(4) or ():
                    names[member.id()].append(name)
        return dict(names)

    def _read_predefined_type(self, entity: Entity) -> PredefinedType:
        indices = get_attribute_indices(self._schema, entity.is_a())
        name = entity.get_argument(indices["PredefinedType"]) if "PredefinedType" in indices else None
        if name != "USERDEFINED":
            return PredefinedType(name)
        texts = (
            entity.get_argument(indices[attribute]) for attribute in _USER_DEFINED_ATTRIBUTES if attribute in indices
        )
        return PredefinedType(next(filter(None, texts), name), is_user_defined=True)


def get_assigned_sets(relationship: Entity) -> tuple[Entity, ...]:
    """Return the sets that the IfcRelDefinesByProperties `relationship` assigns. IFC4 allows several."""
    definition = relationship.get_argument(5)
    if definition is None or isinstance(definition, tuple):
        return definition or ()
    return (definition,) if definition.id() else tuple(definition.get_argument(0) or ())


def _name_sets(sets: Iterable[Entity]) -> list[tuple[str, int]]:
    return [(definition.get_argument(2) or definition.is_a(), definition.id()) for definition in sets]


_MATERIAL_PARTS = (
    "ForLayerSet",
    "ForProfileSet",
    "MaterialLayers",
    "MaterialProfiles",
    "MaterialConstituents",
    "Materials",
    "Material",
)


def _iterate_material_parts(definition: Entity, depth: int = 0) -> Iterator[Entity]:
    yield definition
    if depth < _NESTING_LIMIT and not definition.is_a("IfcMaterial"):
        parts = next(filter(None, (getattr(definition, name, None) for name in _MATERIAL_PARTS)), ())
        for part in parts if isinstance(parts, tuple) else (parts,):
            yield from _iterate_material_parts(part, depth + 1)


def _read_classification(reference: Entity) -> Classification:
    codes: list[str] = []
    while reference is not None and reference.is_a("IfcClassificationReference"):
        if len(codes) == _CLASSIFICATION_DEPTH_LIMIT:
            return Classification("", tuple(codes))
        # Attribute 1 is ItemReference in IFC2X3 and Identification later.
        codes.append(reference.get_argument(1) or reference.Name or "")
        reference = reference.ReferencedSource
    return Classification(getattr(reference, "Name", None) or "", tuple(codes))
