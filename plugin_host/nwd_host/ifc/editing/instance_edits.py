"""One batch of additions, changes and deletions, validated against the schema."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import ifcopenshell
import ifcopenshell.guid
from ifcopenshell.validate import validate_guid

from nwd_host.common.errors import NwdError, find_nearest_names
from nwd_host.contract.instances import AffectedReference, Effect, InstanceEdit, InstancesEdited
from nwd_host.ifc.changes import get_entity_or_none
from nwd_host.ifc.editing.attributes import (
    InvalidValueError,
    ValueReader,
    find_entity,
    get_entity_declaration,
    get_underlying_type,
    quote_value,
)
from nwd_host.ifc.tree import Entity
from nwd_host.server.work_queue import raise_if_cancelled

_MAX_LISTED_PROBLEMS = 8
_GUID_LENGTH = 22


def _build_edit_error(problem: str, hint: str = "nwd_get_instances shows the entities as they are.") -> NwdError:
    return NwdError("INVALID_ARGUMENT", f"{problem}. Nothing was changed.", hint)


def get_owner_history(file: ifcopenshell.file) -> Entity:
    """Return the owner history for a new rooted entity of `file`, or None: only IFC2X3 requires one."""
    return next(iter(file.by_type("IfcOwnerHistory")), None) if file.schema == "IFC2X3" else None


class EditBatch:
    """Additions are applied first and deletions last, so that the order of the edits does not matter."""

    def __init__(self, file: ifcopenshell.file) -> None:
        self._file = file
        self._added_by_alias: dict[str, Entity] = {}
        self._value_reader = ValueReader(file, self._find_entity)
        self._edited_ids: set[int] = set()
        self._referenced_ids: set[int] = set()
        self._affected: list[AffectedReference] = []

    def apply_edits(self, edits: Sequence[InstanceEdit]) -> InstancesEdited:
        """Apply `edits` to the file. After an NwdError the caller's transaction must revert it."""
        numbered = list(enumerate(edits, 1))
        added = {
            edit_number: self._add_entity(edit_number, edit) for edit_number, edit in numbered if edit.action == "add"
        }
        entities = {
            edit_number: added.get(edit_number) or self._get_existing_entity(edit_number, edit)
            for edit_number, edit in numbered
        }
        for edit_number, edit in numbered:
            raise_if_cancelled()
            for name, value in edit.attributes.items():
                self._set_attribute(edit_number, entities[edit_number], name, value)
        for edit_number, entity in added.items():
            self._check_complete(edit_number, entity)
        added_ids = [entity.id() for entity in added.values()]
        changed_ids = {entities[edit_number].id() for edit_number, edit in numbered if edit.action == "set"}
        deleted_count = self._delete_entities(
            {entities[edit_number].id() for edit_number, edit in numbered if edit.action == "delete"}
        )
        self._check_inverses()
        return InstancesEdited(
            added=[f"#{entity_id}" for entity_id in added_ids],
            changed=len(changed_ids),
            deleted=deleted_count,
            affected=self._affected,
        )

    def _find_entity(self, name: object) -> Entity:
        return self._added_by_alias.get(str(name).strip()) or find_entity(self._file, name)

    def _add_entity(self, edit_number: int, edit: InstanceEdit) -> Entity:
        if not edit.type:
            raise _build_edit_error(f"Edit {edit_number} adds an entity, and needs its type")
        if edit.id and (not edit.id.startswith("@") or edit.id in self._added_by_alias):
            raise _build_edit_error(
                f"Edit {edit_number}: a new id must be a unique alias such as @wall, not {quote_value(edit.id)}"
            )
        declaration = get_entity_declaration(self._file, edit.type)
        if declaration.is_abstract():
            subtypes = ", ".join(subtype.name() for subtype in declaration.subtypes())
            raise _build_edit_error(
                f"Edit {edit_number}: {declaration.name()} is abstract", f"Its subtypes are {subtypes}."
            )
        entity = self._added_by_alias[edit.id or f"@{edit_number}"] = self._file.create_entity(declaration.name())
        if entity.is_a("IfcRoot"):
            entity.GlobalId, entity.OwnerHistory = ifcopenshell.guid.new(), get_owner_history(self._file)
        return entity

    def _get_existing_entity(self, edit_number: int, edit: InstanceEdit) -> Entity:
        if not edit.id or bool(edit.attributes) != (edit.action == "set"):
            received = f"action={edit.action!r}, id={edit.id and edit.id[:40]!r} and {len(edit.attributes)} attributes"
            raise _build_edit_error(
                f"Edit {edit_number}: set takes id and attributes, and delete only id. Received {received}"
            )
        if (entity := self._find_entity(edit.id)) is None:
            message = f"Edit {edit_number}: there is no entity {edit.id[:40]}. Nothing was changed."
            raise NwdError("NOT_FOUND", message, "Find it with nwd_get_instances.")
        if edit.type and not entity.is_a(get_entity_declaration(self._file, edit.type).name()):
            hint = "To change an entity's class, use nwd_run_command with root.reassign_class."
            raise _build_edit_error(f"Edit {edit_number}: {edit.id} is an {entity.is_a()}, not an {edit.type}", hint)
        if len(edit.id.strip()) == _GUID_LENGTH and edit.id.strip() in self._repeated_guids:
            raise _build_edit_error(f"Edit {edit_number}: several entities have the GlobalId {edit.id}; give a STEP id")
        return entity

    @cached_property
    def _repeated_guids(self) -> set[str]:
        counts = Counter(entity.get_argument(0) for entity in self._file.by_type("IfcRoot"))
        return {guid for guid, count in counts.items() if count > 1}

    def _set_attribute(self, edit_number: int, entity: Entity, name: str, value: object) -> None:
        declaration = entity.declaration
        names = [attribute.name() for attribute in declaration.all_attributes()]
        index = next(
            (index for index, candidate in enumerate(names) if candidate.casefold() == name.strip().casefold()), None
        )
        if index is None:
            hint = f"The nearest are {', '.join(find_nearest_names(name, names, 3))}. It has: {', '.join(names)}."
            raise _build_edit_error(f"Edit {edit_number}: {entity.is_a()} has no attribute {name[:60]!r}", hint)
        attribute = declaration.attribute_by_index(index)
        try:
            if declaration.derived()[index]:
                raise InvalidValueError("is derived, and cannot be set")
            if value is None and not attribute.optional():
                raise InvalidValueError("is required, and cannot be null")
            new_value = None if value is None else self._value_reader.read_value(value, attribute.type_of_attribute())
            if index == 0 and entity.is_a("IfcRoot"):
                self._check_guid(entity, str(new_value))
        except InvalidValueError as error:
            raise _build_edit_error(f"Edit {edit_number}: {entity.is_a()}.{names[index]} {error}") from None
        self._referenced_ids |= _collect_references(new_value) - _collect_references(entity.get_argument(index))
        self._edited_ids.add(entity.id())
        entity[index] = new_value

    def _check_guid(self, entity: Entity, guid: str) -> None:
        if problem := validate_guid(guid):
            raise InvalidValueError(f"is no GlobalId: {problem.rstrip('.')} (received {quote_value(guid)})")
        with suppress(RuntimeError):
            if (holder := self._file.by_guid(guid)).id() != entity.id() and holder.GlobalId == guid:
                raise InvalidValueError(f"must be unique, and #{holder.id()} has {guid}")

    def _check_complete(self, edit_number: int, entity: Entity) -> None:
        declaration = entity.declaration
        missing_names = [
            attribute.name()
            for attribute, is_derived, value in zip(
                declaration.all_attributes(), declaration.derived(), entity, strict=True
            )
            if value is None and not is_derived and not attribute.optional()
        ]
        if missing_names:
            raise _build_edit_error(
                f"Edit {edit_number}: an {entity.is_a()} needs {', '.join(missing_names)}", "Add those attributes."
            )

    def _delete_entities(self, deleted_ids: set[int]) -> int:
        """Delete `deleted_ids` and their dependents, such as relationships, shapes and openings; return the count.

        Raise NwdError if any other entity would lose a required reference.
        """
        broken: dict[int, str] = {}
        frontier = sorted(deleted_ids)
        while frontier:
            raise_if_cancelled()
            referrers = {
                referrer.id(): referrer
                for deleted_id in frontier
                for referrer in self._file.get_inverse(self._file.by_id(deleted_id), True)
            }
            frontier = self._find_dependents(frontier, deleted_ids)
            deleted_ids.update(frontier)
            for entity_id, entity in sorted(referrers.items()):
                if entity_id not in deleted_ids and (attribute := self._remove_references(entity, deleted_ids)):
                    if entity.is_a("IfcRelationship"):
                        frontier.append(entity_id)
                    else:
                        broken[entity_id] = f"#{entity_id} {entity.is_a()}.{attribute}"
            deleted_ids.update(frontier)
        if broken:
            listed = ", ".join(list(broken.values())[:_MAX_LISTED_PROBLEMS])
            hint = "Delete those too, or point them elsewhere in the same call."
            raise _build_edit_error(f"{len(broken)} required references would be left empty: {listed}", hint)
        for entity_id in sorted(deleted_ids, reverse=True):
            self._file.remove(self._file.by_id(entity_id))
        return len(deleted_ids)

    def _find_dependents(self, frontier: list[int], deleted_ids: set[int]) -> list[int]:
        """Return the entities whose required owner is in `frontier`, and that only relationships still refer to."""
        owner_by_id = {
            referenced_id: owner_id
            for owner_id in frontier
            for referenced_id in _collect_references(tuple(self._file.by_id(owner_id)))
        }
        dependent_ids = []
        for entity in map(self._file.by_id, sorted(owner_by_id.keys() - deleted_ids)):
            for inverse in entity.declaration.all_inverse_attributes():
                owner_ids = {owner.id() for owner in getattr(entity, inverse.name())} if inverse.bound1() else set()
                if owner_ids and owner_ids <= deleted_ids:
                    referrers = self._file.get_inverse(entity, True)
                    if all(referrer.id() in deleted_ids or referrer.is_a("IfcRelationship") for referrer in referrers):
                        location = (f"#{entity.id()}", entity.is_a(), inverse.name())
                        self._affected.append(
                            AffectedReference(f"#{owner_by_id[entity.id()]}", *location, "deleted too")
                        )
                        dependent_ids.append(entity.id())
                    break
        return dependent_ids

    def _remove_references(self, entity: Entity, deleted_ids: set[int]) -> str | None:
        """Remove `deleted_ids` from the attributes of `entity`; return the first attribute that requires one."""
        for index, attribute in enumerate(entity.declaration.all_attributes()):
            value = entity.get_argument(index)
            if not (removed_ids := _collect_references(value) & deleted_ids):
                continue
            remaining = None
            if isinstance(value, tuple) and not isinstance(value[0], tuple):
                members = [member for member in value if member.id() not in removed_ids]
                remaining = (
                    members if len(members) >= get_underlying_type(attribute.type_of_attribute()).bound1() else None
                )
            is_required = remaining is None and not attribute.optional()
            effect: Effect = (
                "deleted too" if is_required else "cleared" if remaining is None else "taken out of the list"
            )
            location = (f"#{entity.id()}", entity.is_a(), attribute.name(), effect)
            self._affected += (AffectedReference(f"#{removed_id}", *location) for removed_id in sorted(removed_ids))
            if is_required:
                return str(attribute.name())
            entity[index] = remaining
        return None

    def _check_inverses(self) -> None:
        """Check upper bounds such as one storey per element. Violations that predate this batch are ignored."""
        for entity in filter(
            None, (get_entity_or_none(self._file, entity_id) for entity_id in sorted(self._referenced_ids))
        ):
            for inverse in entity.declaration.all_inverse_attributes():
                max_count = 1 if (inverse.bound1(), inverse.bound2()) == (-1, -1) else inverse.bound2()
                referrer_ids = (
                    {referrer.id() for referrer in getattr(entity, inverse.name())} if max_count > 0 else set()
                )
                if len(referrer_ids) > max_count > 0 and referrer_ids & self._edited_ids:
                    listed = ", ".join(f"#{referrer_id}" for referrer_id in sorted(referrer_ids)[:_MAX_LISTED_PROBLEMS])
                    problem = (
                        f"#{entity.id()} {entity.is_a()} may have {max_count} {inverse.name()}, and would have {listed}"
                    )
                    raise _build_edit_error(problem, "Remove it from the other one in the same call.")


def _collect_references(value: object) -> set[int]:
    if isinstance(value, ifcopenshell.entity_instance):
        return {value.id()} if value.id() else _collect_references(value.get_argument(0))
    if isinstance(value, tuple | list):
        return {entity_id for member in value for entity_id in _collect_references(member)}
    return set()
