"""Evaluating each IDS facet on an IFC entity. `specification_check` applies the cardinality."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from typing import NamedTuple

import ifcopenshell

from nwd_host.contract.bulk_reads import Value
from nwd_host.contract.ids import Constraint, Facet, get_comparable_value
from nwd_host.ifc.associations import NamedSets
from nwd_host.ifc.model import IfcModel
from nwd_host.ifc.property_values import (
    StoredValue,
    get_attribute_type,
    get_members,
    read_attribute_values,
    read_stored_values,
)
from nwd_host.ifc.tree import Entity, get_attribute_indices, get_class_lineage, iterate_related


class _Relationship(NamedTuple):
    ifc_class: str
    parent_index: int
    """The attribute index of the whole, in the terms of IDS."""
    parts_index: int


_RELATIONSHIPS = {
    "IFCRELAGGREGATES": [_Relationship("IfcRelAggregates", 4, 5)],
    "IFCRELNESTS": [_Relationship("IfcRelNests", 4, 5)],
    "IFCRELCONTAINEDINSPATIALSTRUCTURE": [_Relationship("IfcRelContainedInSpatialStructure", 5, 4)],
    "IFCRELASSIGNSTOGROUP": [_Relationship("IfcRelAssignsToGroup", 6, 4)],
    "IFCRELVOIDSELEMENT IFCRELFILLSELEMENT": [
        _Relationship("IfcRelVoidsElement", 4, 5),
        _Relationship("IfcRelFillsElement", 4, 5),
    ],
}
"""By IDS relation."""
_CONTAINMENT = "IFCRELCONTAINEDINSPATIALSTRUCTURE"
_MATERIAL_NAME_ATTRIBUTES = ("Name", "Category", "LayerSetName")
_MAX_LISTED_VALUES = 5


class Observation(NamedTuple):
    """The outcome of one facet on one entity. A problem is the reason for a failure, or None."""

    required_problem: str | None
    optional_problem: str | None
    matches: bool
    """Something satisfies the facet, which makes the entity applicable."""
    exists: bool
    """The attribute, property or relation that the facet names exists, even if it is empty."""


Observer = Callable[[Entity], Observation]
PropertyValues = dict[tuple[str, str], list[StoredValue]]
"""By set name and property name."""

_SATISFIED = Observation(None, None, matches=True, exists=True)


def _report_missing(problem: str = "is missing") -> Observation:
    return Observation(problem, None, matches=False, exists=False)


def _report_mismatch(actual: Iterable[object]) -> Observation:
    problem = _describe_values(actual)
    return Observation(problem, problem, matches=False, exists=True)


def _describe_values(values: Iterable[object]) -> str:
    texts = (f"{value:.12g}" if isinstance(value, float) else repr(value)[:60] for value in values)
    return "is " + ", ".join(list(dict.fromkeys(texts))[:_MAX_LISTED_VALUES])


class FacetObservers:
    """Builds the observers of one model, which share its relationship tables."""

    def __init__(self, model: IfcModel) -> None:
        self._file, self._units = model.file, model.units
        self._associations = model.properties.associations
        self._schema: str = model.file.schema_identifier
        self._is_ifc2x3 = model.file.schema == "IFC2X3"

    def build_observer(self, facet: Facet) -> Observer:
        """Return the function that evaluates `facet` on an entity."""
        return {
            "entity": self._build_entity_observer,
            "attribute": self._build_attribute_observer,
            "classification": self._build_classification_observer,
            "property": self._build_property_observer,
            "material": self._build_material_observer,
            "partOf": self._build_part_of_observer,
        }[facet.kind](facet)

    def find_candidates(self, facet: Facet) -> Iterator[Entity]:
        """Yield a superset of the entities that `facet` matches, possibly with repeats."""
        name = facet.parameters.get("name", Constraint())
        for ifc_class in self._file.types():
            if facet.kind == "entity":
                is_candidate = name.accepts(ifc_class.upper())
            elif facet.kind == "attribute":
                is_candidate = any(map(name.accepts, get_attribute_indices(self._schema, ifc_class)))
            else:
                lineage = get_class_lineage(self._schema, ifc_class)
                is_resource = lineage[-1].startswith(("IfcMaterial", "IfcProfileDef"))
                is_candidate = is_resource or "IfcObjectDefinition" in lineage
            if is_candidate:
                yield from self._file.by_type(ifc_class, include_subtypes=False)
        if facet.kind == "entity":
            yield from (self._file.by_id(key) for key, mapped in self._mapped_classes.items() if name.accepts(mapped))

    @cached_property
    def _mapped_classes(self) -> dict[int, str]:
        """IFC2X3 has no IfcPump, so IDS finds pumps as the occurrences of an IfcPumpType."""
        if not self._is_ifc2x3:
            return {}
        existing = {entity.name() for entity in ifcopenshell.schema_by_name(self._schema).entities()}
        names = {
            key: element_type.is_a().removesuffix("Type").removesuffix("Style")
            for key, element_type in self._associations.types.items()
        }
        return {key: name.upper() for key, name in names.items() if name not in existing}

    def _build_entity_observer(self, facet: Facet) -> Observer:
        accepts_class, predefined_type = cache(facet.parameters["name"].accepts), facet.parameters.get("predefinedType")

        def observe(entity: Entity) -> Observation:
            ifc_class = entity.is_a().upper()
            if not accepts_class(ifc_class) and not accepts_class(self._mapped_classes.get(entity.id())):
                return _report_mismatch([ifc_class])
            if predefined_type is None:
                return _SATISFIED
            name, is_user_defined = self._associations.get_predefined_type(entity, type_first=True)
            if predefined_type.accepts(name) or (is_user_defined and "USERDEFINED" in predefined_type.one_of):
                return _SATISFIED
            return _report_mismatch([name]) if name else _report_missing("has no predefined type")

        return observe

    def _build_attribute_observer(self, facet: Facet) -> Observer:
        @cache
        def get_indices(ifc_class: str) -> list[int]:
            indices = get_attribute_indices(self._schema, ifc_class)
            return [index for name, index in indices.items() if facet.parameters["name"].accepts(name)]

        def observe(entity: Entity) -> Observation:
            present = [
                (index, data)
                for index in get_indices(entity.is_a())
                if (data := entity.get_argument(index)) is not None
            ]
            if not present:
                return _report_missing()
            values = [self._read_attribute(entity, index, data) for index, data in present]
            if not (filled := [value for value in values if value != ""]):
                return Observation("is blank", "is blank", matches=False, exists=True)
            if (constraint := facet.parameters.get("value")) is None:
                return _SATISFIED
            rejected = [value for value in filled if not constraint.accepts(value)]
            return _report_mismatch(rejected)._replace(matches=len(rejected) < len(filled)) if rejected else _SATISFIED

        return observe

    def _read_attribute(self, entity: Entity, index: int, data: object) -> object:
        """Return the attribute's comparable value: "" if it is empty, and None for a list or a reference."""
        if data == () or (data == "UNKNOWN" and entity.attribute_type(index) == "LOGICAL"):
            return ""
        if type(data) is float:
            return get_comparable_value(self._units.convert_attribute(data, get_attribute_type(entity, index)))
        return data if isinstance(data, str | int) else None

    def _build_classification_observer(self, facet: Facet) -> Observer:
        system, code = facet.parameters.get("system", Constraint()), facet.parameters.get("value")

        def observe(entity: Entity) -> Observation:
            if not (classifications := self._associations.get_classifications(entity.id())):
                return _report_missing()
            in_system = [classification for classification in classifications if system.accepts(classification.system)]
            if any(code is None or any(map(code.accepts, codes)) for _, codes in in_system):
                return _SATISFIED
            if in_system:
                return _report_mismatch(next(iter(codes), "") for _, codes in in_system)
            # An optional facet is about its own system only, but a nameless system might be that one.
            problem = "has only systems named " + ", ".join(sorted({repr(name) for name, _ in classifications}))
            has_nameless_system = not all(name for name, _ in classifications)
            return Observation(problem, problem if has_nameless_system else None, matches=False, exists=False)

        return observe

    def _build_material_observer(self, facet: Facet) -> Observer:
        constraint = facet.parameters.get("value")

        @cache
        def get_names(part_id: int) -> list[str]:
            part = self._file.by_id(part_id)
            return [name for attribute in _MATERIAL_NAME_ATTRIBUTES if (name := getattr(part, attribute, None))]

        def observe(entity: Entity) -> Observation:
            if not (parts := self._associations.get_material_parts(entity.id())):
                return _report_missing()
            names = [name for part in parts for name in get_names(part.id())]
            return (
                _SATISFIED
                if constraint is None or any(map(constraint.accepts, names))
                else _report_mismatch(names or [""])
            )

        return observe

    def _build_part_of_observer(self, facet: Facet) -> Observer:
        observe_parent = self._build_entity_observer(facet)
        parents = self._read_parents([facet.relation] if facet.relation else _RELATIONSHIPS)
        # The parts of an assembly are contained where the assembly is.
        assemblies = self._read_parents(["IFCRELAGGREGATES", "IFCRELNESTS"]) if facet.relation == _CONTAINMENT else {}

        def observe(entity: Entity) -> Observation:
            start_ids = [entity.id()]
            if entity.id() not in parents:
                start_ids += (parent.id() for parent in _find_ancestors(start_ids, assemblies))
            if not (ancestors := _find_ancestors(start_ids, parents)):
                return _report_missing("is part of nothing")
            if any(observe_parent(parent).matches for parent in ancestors):
                return _SATISFIED
            problem = "is part of " + ", ".join(dict.fromkeys(parent.is_a() for parent in ancestors))
            return Observation(problem, problem, matches=False, exists=True)

        return observe

    def _read_parents(self, relations: Iterable[str]) -> dict[int, list[Entity]]:
        parents = defaultdict(list)
        for relation in relations:
            for relationship in _RELATIONSHIPS[relation]:
                for parent, part in iterate_related(self._file, *relationship):
                    parents[part.id()].append(parent)
        return dict(parents)

    def _build_property_observer(self, facet: Facet) -> Observer:
        accepts_set, accepts_name = (cache(facet.parameters[name].accepts) for name in ("propertySet", "baseName"))

        @cache  # Types and some exporters share one set among thousands of elements.
        def read_set(set_id: int) -> list[tuple[str, list[StoredValue]]]:
            definition = self._file.by_id(set_id)
            if (members := get_members(definition)) is None:
                return [
                    (name, [stored])
                    for name, stored in read_attribute_values(definition, self._units)
                    if accepts_name(name)
                ]
            return [
                (name, read_stored_values(member, self._units))
                for member in members
                if accepts_name(name := member.get_argument(0))
            ]

        def read_sets(sets: NamedSets) -> PropertyValues:
            values: PropertyValues = {}
            for set_name, set_id in sets:
                for name, stored in read_set(set_id) if accepts_set(set_name) else ():
                    values[set_name, name] = values.get((set_name, name), []) + stored
            return values

        def observe(entity: Entity) -> Observation:
            if entity.is_a("IfcObjectDefinition") and not entity.is_a("IfcTypeObject"):
                inherited, direct = self._associations.get_property_sets(entity)
            else:
                inherited, direct = (), self._associations.get_resource_sets(entity)
            set_names = [name for name, _ in (*inherited, *direct) if accepts_set(name)]
            return _observe_properties(facet, set_names, read_sets(inherited) | read_sets(direct))

        return observe


def _find_ancestors(start_ids: list[int], parents: dict[int, list[Entity]]) -> list[Entity]:
    ancestors: dict[int, Entity] = {}
    pending = list(start_ids)
    while pending:
        for parent in parents.get(pending.pop(), ()):
            if parent.id() not in ancestors:
                ancestors[parent.id()] = parent
                pending.append(parent.id())
    return list(ancestors.values())


def _observe_properties(facet: Facet, set_names: list[str], properties: PropertyValues) -> Observation:
    """Evaluate `facet`: every matching set needs a matching property with a value, and each value must satisfy it."""
    if not set_names:
        return _report_missing("the property set is missing")
    mismatch, blank_mismatch, matches = None, None, False
    filled_sets = set()
    for (set_name, _), stored_values in properties.items():
        if filled := [stored for stored in stored_values if not _is_blank(stored)]:
            filled_sets.add(set_name)
            problem = _find_value_problem(facet, filled)
            mismatch, matches = mismatch or problem, matches or problem is None
        elif stored_values and _find_value_problem(facet, stored_values):
            blank_mismatch = "is blank"
    unfilled = next((name for name in set_names if name not in filled_sets), None)
    absence = (
        None if unfilled is None else "is blank" if any(name == unfilled for name, _ in properties) else "is missing"
    )
    if absence and not facet.parameters["propertySet"].simple_value:
        absence += f" in {unfilled}"
    return Observation(mismatch or absence, mismatch or blank_mismatch, matches, exists=bool(properties))


def _is_blank(stored: StoredValue) -> bool:
    return stored.value == "" or stored == ("IfcLogical", "UNKNOWN")


def _find_value_problem(facet: Facet, stored_values: list[StoredValue]) -> str | None:
    values: list[Value] = [
        value
        for data_type, value in stored_values
        if not facet.data_type or data_type.upper() == facet.data_type.upper()
    ]
    if not values:
        return f"is an {stored_values[0].data_type or 'untyped value'}, not an {facet.data_type}"
    comparable = list(map(get_comparable_value, values))
    constraint = facet.parameters.get("value")
    return None if constraint is None or any(map(constraint.accepts, comparable)) else _describe_values(comparable)
