"""Writing the values of one property or quantity set on the given elements only.

Exporters share sets among elements and properties among sets. A property is therefore never changed in place, and a set
only if all its elements receive the same values.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import ifcopenshell.guid

from nwd_host.common.errors import NwdError
from nwd_host.contract.bulk_reads import Value, fold_name
from nwd_host.contract.names import select_name
from nwd_host.ifc.associations import MEMBERS_INDEX, get_assigned_sets
from nwd_host.ifc.editing.attributes import InvalidValueError, create_entity
from nwd_host.ifc.editing.instance_edits import get_owner_history
from nwd_host.ifc.editing.set_members import MemberFactory
from nwd_host.ifc.model import IfcModel
from nwd_host.ifc.property_values import COMPLEX_MEMBERS_INDEX, flatten_members, get_members
from nwd_host.ifc.tree import Entity

Values = dict[str, Value | None]
Members = dict[str, Entity]
"""By exact name."""

_RELATED_OBJECTS_INDEX = 4
_NO_RELATIONSHIP = 0  # no STEP entity has this id


class _GroupKey(NamedTuple):
    """Elements with equal keys receive the same set."""

    relationship_id: int
    set_name: str
    inherited_ids: tuple[int, ...]


class _Group(NamedTuple):
    elements: list[Entity]
    inherited: Members


class SetWriter:
    """A writer of the set `name` in one model."""

    def __init__(self, model: IfcModel, name: str) -> None:
        self._file, self._name = model.file, name
        self._member_factory = MemberFactory(model, name)
        self._owner_history = get_owner_history(model.file)
        self._types = model.properties.associations.types
        self._type_members: dict[int, dict[str, Members]] = {}
        self._set_names: dict[int, list[str]] = {}
        self._removal_candidates: dict[int, Entity] = {}
        self._detached_ids: defaultdict[int, set[int]] = defaultdict(set)
        self._element_counts: dict[int, int] = {}
        """The element count of each relationship met so far that has a set of this name, in any letter case."""

    def write_values(
        self, elements: Iterable[Entity], values: Values, number_texts: Mapping[str, str] | None = None
    ) -> int:
        """Write `values` on `elements`, and return how many changed. Call `remove_unused` after the last write.

        `values` and `number_texts` are those of `PropertyChange`.
        """
        values = values | {
            name: text for name, text in (number_texts or {}).items() if self._member_factory.is_standard_text(name)
        }
        groups: dict[_GroupKey, _Group] = {}
        folded_names = set(map(fold_name, values))
        for element in elements:
            inherited_sets, relationship_ids = self._get_inherited_sets(element), self._get_relationship_ids(element)
            direct_names = [name for entity_id in relationship_ids for name in self._set_names[entity_id]]
            set_name = select_name(self._name, [*direct_names, *inherited_sets]) or self._name
            inherited = inherited_sets.get(set_name, {})
            inherited_ids = tuple(member.id() for name, member in inherited.items() if fold_name(name) in folded_names)
            selected_ids = [entity_id for entity_id in relationship_ids if set_name in self._set_names[entity_id]]
            for relationship_id in selected_ids or [_NO_RELATIONSHIP]:
                key = _GroupKey(relationship_id, set_name, inherited_ids)
                if key not in groups:
                    groups[key] = _Group([], inherited)
                groups[key].elements.append(element)
        changed = (group for key, group in groups.items() if self._write_group(key, group, values))
        return len({element.id() for group in changed for element in group.elements})

    def remove_unused(self) -> None:
        """Detach the written elements from their old sets, and delete the sets and members that are left unused."""
        for relationship_id, detached_ids in self._detached_ids.items():
            relationship = self._file.by_id(relationship_id)
            if remaining := [
                element
                for element in relationship.get_argument(_RELATED_OBJECTS_INDEX)
                if element.id() not in detached_ids
            ]:
                relationship[_RELATED_OBJECTS_INDEX] = remaining
                continue
            sets = get_assigned_sets(relationship)
            self._file.remove(relationship)
            for definition in sets:
                if definition.is_a() in MEMBERS_INDEX and not self._file.get_total_inverses(definition):
                    self._removal_candidates |= {
                        member.id(): member
                        for member in definition.get_argument(MEMBERS_INDEX[definition.is_a()]) or ()
                    }
                    self._file.remove(definition)
        # Complex properties go first, the newest first, because they refer to their members.
        removal_order = sorted(
            self._removal_candidates.items(), key=lambda item: (item[1].is_a() not in COMPLEX_MEMBERS_INDEX, -item[0])
        )
        for _, member in removal_order:
            if not self._file.get_total_inverses(member):
                self._file.remove(member)

    def _get_relationship_ids(self, element: Entity) -> list[int]:
        relationships = {relationship.id(): relationship for relationship in element.IsDefinedBy}
        for relationship_id, relationship in relationships.items():
            if relationship_id not in self._element_counts:
                # In IFC2X3 the relationship to the element's type is among them.
                sets = get_assigned_sets(relationship) if relationship.is_a() == "IfcRelDefinesByProperties" else ()
                self._set_names[relationship_id] = [
                    definition[2] for definition in filter(self._has_matching_name, sets)
                ]
                self._element_counts[relationship_id] = (
                    len(relationship.get_argument(_RELATED_OBJECTS_INDEX)) if self._set_names[relationship_id] else 0
                )
        return [relationship_id for relationship_id in relationships if self._element_counts[relationship_id]]

    def _has_matching_name(self, definition: Entity) -> bool:
        return fold_name(definition.get_argument(2) or "") == fold_name(self._name)

    def _get_inherited_sets(self, element: Entity) -> dict[str, Members]:
        """Return the sets of the type of `element` that have this name in any letter case, by exact name."""
        if (element_type := self._types.get(element.id())) is None:
            return {}
        if element_type.id() not in self._type_members:
            sets = self._type_members.setdefault(element_type.id(), {})
            for definition in filter(self._has_matching_name, element_type.HasPropertySets or ()):
                members = {member[0] or "": member for member in get_members(definition) or ()}
                sets.setdefault(definition[2], {}).update(members)
        return self._type_members[element_type.id()]

    def _write_group(self, key: _GroupKey, group: _Group, values: Values) -> bool:
        relationship_id, set_name, elements, inherited = (
            key.relationship_id,
            key.set_name,
            group.elements,
            group.inherited,
        )
        sets = get_assigned_sets(self._file.by_id(relationship_id)) if relationship_id else ()
        old_set = next((definition for definition in sets if definition[2] == set_name), None)
        holds_quantities = self._name.startswith("Qto_") or any(
            member.is_a("IfcPhysicalQuantity") for member in inherited.values()
        )
        set_class = old_set.is_a() if old_set else "IfcElementQuantity" if holds_quantities else "IfcPropertySet"
        if set_class not in MEMBERS_INDEX:
            message = f"{self._name} is an {set_class}, which keeps its values in attributes."
            raise NwdError("INVALID_ARGUMENT", message, "Set them with nwd_edit_instances.")
        old_members = list(old_set.get_argument(MEMBERS_INDEX[set_class]) or ()) if old_set else []
        members = old_members
        names = [
            *(member[0] or "" for member in old_members),
            *(name for name, _ in flatten_members(old_members)),
            *inherited,
        ]
        for requested_name, value in values.items():
            name = select_name(requested_name, names) or requested_name
            try:
                members = self._replace_member(members, name, value, inherited.get(name), set_class)
            except InvalidValueError as error:
                message = f"{self._name}::{name} {error}. Nothing was changed."
                hint = "Give another value, or remove the property first with null."
                raise NwdError("INVALID_ARGUMENT", message, hint) from None
        if [member.id() for member in members] == [member.id() for member in old_members]:
            return False
        self._removal_candidates |= {member.id(): member for member in old_members}
        is_unshared = (
            relationship_id
            and self._element_counts[relationship_id] == len(elements)
            and self._file.get_total_inverses(old_set) == 1
        )
        if old_set and members and is_unshared:
            old_set[MEMBERS_INDEX[set_class]] = members
            return True
        if relationship_id:
            self._detached_ids[relationship_id].update(element.id() for element in elements)
        new_sets = [definition for definition in sets if definition.id() != old_set.id()] if old_set else []
        if members:
            leading_attributes = (
                list(old_set)[2 : MEMBERS_INDEX[set_class]]
                if old_set
                else [set_name, *[None] * (MEMBERS_INDEX[set_class] - 3)]
            )
            new_sets.append(self._create_rooted(set_class, *leading_attributes, members))
        for definition in new_sets:
            self._create_rooted("IfcRelDefinesByProperties", None, None, elements, definition)
        return True

    def _replace_member(
        self, members: Sequence[Entity], name: str, value: Value | None, inherited: Entity, set_class: str
    ) -> list[Entity]:
        """Return `members` with `value` under the exact `name`; `Outer.Inner` names a member of a complex property."""
        member_names = [member.get_argument(0) or "" for member in members]
        indices = [index for index, member_name in enumerate(member_names) if member_name == name]
        exact_first = sorted(enumerate(members), key=lambda entry: not name.startswith(f"{member_names[entry[0]]}."))
        for index, outer in () if indices else exact_first:
            if (
                fold_name(name).startswith(f"{fold_name(member_names[index])}.")
                and outer.is_a() in COMPLEX_MEMBERS_INDEX
            ):
                attributes, members_index = list(outer), COMPLEX_MEMBERS_INDEX[outer.is_a()]
                old_inner, inner_name = (
                    attributes[members_index] or (),
                    name.split(".", member_names[index].count(".") + 1)[-1],
                )
                attributes[members_index] = self._replace_member(old_inner, inner_name, value, None, set_class)
                if [member.id() for member in attributes[members_index]] == [member.id() for member in old_inner]:
                    return list(members)
                self._removal_candidates |= {member.id(): member for member in (outer, *old_inner)}
                rebuilt = [create_entity(self._file, outer.is_a(), attributes)] if attributes[members_index] else []
                self._removal_candidates |= {member.id(): member for member in rebuilt}
                return [*members[:index], *rebuilt, *members[index + 1 :]]
        remaining = [member for index, member in enumerate(members) if index not in indices]
        if value is not None:
            is_quantity = set_class == "IfcElementQuantity"
            make_member = self._member_factory.make_quantity if is_quantity else self._member_factory.make_property
            can_inherit = inherited is not None and inherited.is_a("IfcPhysicalQuantity") == is_quantity
            prototype = members[indices[0]] if indices else inherited if can_inherit else None
            remaining.insert(indices[0] if indices else len(remaining), make_member(name, value, prototype))
        return remaining

    def _create_rooted(self, ifc_class: str, *attributes: Any) -> Entity:
        return create_entity(self._file, ifc_class, (ifcopenshell.guid.new(), self._owner_history, *attributes))
