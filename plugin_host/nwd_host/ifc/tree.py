"""The tree of one IFC file: its root, the spatial structure, the elements and their parts."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any

import ifcopenshell

from nwd_host.common.caches import Caches
from nwd_host.contract.keys import encode_key_step

Entity = Any
"""An `ifcopenshell.entity_instance`; its attributes depend on the schema."""

REPRESENTATION_INDEX = 6
"""The attribute index of IfcProduct.Representation."""

_ROOT = 0  # no STEP entity has this id
_DEPTH_LIMIT = 200


def iterate_instances(file: ifcopenshell.file, *classes: str) -> Iterator[Entity]:
    """Yield the instances of `classes` in `file`, skipping classes that its schema lacks."""
    for name in classes:
        try:
            yield from file.by_type(name)
        except RuntimeError:
            continue


@cache
def get_attribute_indices(schema: str, ifc_class: str) -> dict[str, int]:
    """Return the index of each attribute of `ifc_class` in `schema`, by name."""
    attributes = ifcopenshell.schema_by_name(schema).declaration_by_name(ifc_class).all_attributes()
    return {attribute.name(): index for index, attribute in enumerate(attributes)}


@cache
def get_class_lineage(schema: str, ifc_class: str) -> tuple[str, ...]:
    """Return the name of `ifc_class` as `schema` spells it, followed by its supertypes, nearest first."""
    names, declaration = [], ifcopenshell.schema_by_name(schema).declaration_by_name(ifc_class)
    while declaration is not None:
        names.append(declaration.name())
        declaration = declaration.supertype()
    return tuple(names)


def iterate_related(
    file: ifcopenshell.file, relationship: str, relating_index: int, related_index: int
) -> Iterator[tuple[Entity, Entity]]:
    """Yield each (relating, related) pair of the class `relationship` in `file`.

    `relating_index` and `related_index` are attribute indices, because access by name is six times slower.
    """
    for instance in iterate_instances(file, relationship):
        relating, members = instance.get_argument(relating_index), instance.get_argument(related_index)
        if relating is not None and members is not None:
            for member in members if isinstance(members, tuple) else (members,):
                yield relating, member


class ModelTree:
    """Nodes in tree order. Position 0 is the file, which has no entity."""

    def __init__(self, file: ifcopenshell.file) -> None:
        projects = file.by_type("IfcProject")
        spatial = iterate_instances(file, "IfcSpatialStructureElement", "IfcSpatialElement")
        nodes = {
            entity.id(): entity for entity in (*projects, *spatial, *iterate_instances(file, "IfcElement", "IfcProxy"))
        }
        for void in file.by_type("IfcFeatureElementSubtraction"):
            del nodes[void.id()]

        def read_parents(relationship: str, relating_index: int, related_index: int) -> dict[int, int]:
            pairs = reversed(list(iterate_related(file, relationship, relating_index, related_index)))
            return {member.id(): parent_entity.id() for parent_entity, member in pairs}

        self._file = file
        self._containers = read_parents("IfcRelContainedInSpatialStructure", 5, 4)
        self._assemblies = read_parents("IfcRelNests", 4, 5) | read_parents("IfcRelAggregates", 4, 5)
        self._opening_hosts = read_parents("IfcRelVoidsElement", 4, 5) | read_parents("IfcRelFillsElement", 4, 5)
        self._storeys = {storey.id() for storey in file.by_type("IfcBuildingStorey")}

        self.caches = Caches()
        """For what depends on the tree or the geometry: an edit to either replaces this object."""
        self.entities: list[Entity] = []
        self.paths: list[str] = []
        """Each node's key without its model's step."""
        self.depths: list[int] = []
        self._build_nodes(nodes, projects[0].id() if projects else _ROOT)

    def _build_nodes(self, nodes: dict[int, Entity], project_id: int) -> None:
        children: defaultdict[int, list[int]] = defaultdict(list)
        for entity_id in nodes:
            parent = self._assemblies.get(entity_id)
            if parent not in nodes:
                parent = self._containers.get(entity_id) or self.find_storey_id(entity_id)
            children[parent if parent in nodes else _ROOT if entity_id == project_id else project_id].append(entity_id)

        unvisited = dict(nodes)
        stack = [(_ROOT, "", 0)]
        root_count = len(children[_ROOT])
        while stack:
            entity_id, path, depth = stack.pop()
            self.entities.append(nodes.get(entity_id))
            self.paths.append(path)
            self.depths.append(depth)
            child_ids = [
                child_id for child_id in children.get(entity_id, ()) if depth < _DEPTH_LIMIT and child_id in unvisited
            ]
            for index in range(len(child_ids) - 1, -1, -1):
                del unvisited[child_ids[index]]
                stack.append((child_ids[index], path + encode_key_step(index), depth + 1))
            if not stack and unvisited:
                # Only a cycle of relationships, or nesting beyond the limit, leaves nodes unvisited.
                stack.append((next(iter(unvisited)), encode_key_step(root_count), 1))
                del unvisited[stack[0][0]]
                root_count += 1

    @cached_property
    def by_path(self) -> dict[str, int]:
        return {path: position for position, path in enumerate(self.paths)}

    @cached_property
    def by_entity_id(self) -> dict[int, int]:
        return {entity.id(): position for position, entity in enumerate(self.entities) if position}

    @cached_property
    def by_global_id(self) -> dict[str, list[int]]:
        """The positions with each GlobalId, which exporters do repeat. The file's root has the empty one."""
        positions = defaultdict(list)
        for position in range(len(self.entities)):
            positions[self.get_global_id(position)].append(position)
        return dict(positions)

    def get_global_id(self, position: int) -> str:
        """Return the GlobalId of the node at `position`; empty for the file's root."""
        return (self.entities[position].get_argument(0) or "") if position else ""

    def get_subtree(self, position: int) -> range:
        """Return the positions of the node at `position` and of its descendants."""
        end = position + 1
        while end < len(self.depths) and self.depths[end] > self.depths[position]:
            end += 1
        return range(position, end)

    def find_storey_id(self, entity_id: int) -> int | None:
        """Return the id of the storey of `entity_id`, through containment, aggregation or a filled opening."""
        current_id: int | None = entity_id
        for _ in range(_DEPTH_LIMIT):
            if current_id is None or current_id in self._storeys:
                return current_id
            current_id = (
                self._containers.get(current_id)
                or self._assemblies.get(current_id)
                or self._opening_hosts.get(current_id)
            )
        return None
