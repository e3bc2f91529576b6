"""Entities and their attributes as users write and read them: `#12`, plain JSON, and `{"type", "value"}`."""

import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import ifcopenshell
import ifcopenshell.ifcopenshell_wrapper as schema_types
from ifcopenshell.validate import get_select_members

from nwd_host.common.errors import NwdError, find_nearest_names
from nwd_host.ifc.changes import get_entity_or_none
from nwd_host.ifc.tree import Entity

Declaration = Any
"""A type of the schema, as IfcOpenShell describes it."""

_STEP_ID = re.compile(r"#?([1-9][0-9]{0,9})")
_DEFAULT_VALUE_TYPES = {str: "IfcLabel", bool: "IfcBoolean", int: "IfcInteger", float: "IfcReal"}
_MAX_LABEL_LENGTH = 255


class InvalidValueError(ValueError):
    """Its message continues a sentence whose subject is the attribute or property, such as "is required"."""


def quote_value(value: object) -> str:
    """Return `value` as quoted text for an error message, truncated to 40 characters."""
    return repr(str(value)[:40])


def format_attribute(value: Any, max_list_length: int = 2**31) -> Any:
    """Return the attribute `value` as JSON, with each list truncated to `max_list_length` members."""
    if isinstance(value, ifcopenshell.entity_instance):
        return (
            f"#{value.id()}"
            if value.id()
            else {"type": value.is_a(), "value": format_attribute(value[0], max_list_length)}
        )
    if isinstance(value, tuple | list):
        overflow = [f"… {len(value) - max_list_length} more"] if len(value) > max_list_length else []
        return [*(format_attribute(member, max_list_length) for member in value[:max_list_length]), *overflow]
    return value


def find_entity(file: ifcopenshell.file, name: object) -> Entity:
    """Return the entity of `file` that `name` identifies as `#12`, 12 or a GlobalId; None if there is none."""
    text = str(name).strip()
    if step_id := _STEP_ID.fullmatch(text):
        return get_entity_or_none(file, int(step_id[1]))
    try:
        return file.by_guid(text)
    except RuntimeError:
        return None


def get_entity_declaration(file: ifcopenshell.file, name: str) -> Declaration:
    """Return the declaration of the class `name` in the schema of `file`, or raise INVALID_ARGUMENT."""
    schema = ifcopenshell.schema_by_name(file.schema_identifier)
    with suppress(RuntimeError):
        if declaration := schema.declaration_by_name(name.strip()).as_entity():
            return declaration
    nearest = find_nearest_names(name, (candidate.name() for candidate in schema.entities()), 3)
    hint = f"The nearest are {', '.join(nearest)}."
    raise NwdError("INVALID_ARGUMENT", f"{file.schema_identifier} has no entity type {name[:80]!r}.", hint)


def create_entity(file: ifcopenshell.file, ifc_class: str, attributes: Iterable[Any]) -> Entity:
    """Create an `ifc_class` with `attributes` in `file`, without a recorder notification for each attribute.

    The recorder detects a new entity by its id.
    """
    entity = file.create(ifc_class, -1)
    for index, value in enumerate(attributes):
        if value is not None:
            entity.set_attribute_value_py(index, value)
    return entity


def get_underlying_type(declaration: Declaration) -> Declaration:
    """Return the type that `declaration` resolves to, through any named types."""
    while isinstance(declaration, schema_types.named_type | schema_types.type_declaration):
        declaration = declaration.declared_type()
    return declaration


class ValueReader:
    """A converter from JSON to attribute values of a schema type. It raises InvalidValueError."""

    def __init__(self, file: ifcopenshell.file, resolve_entity: Callable[[object], Entity]) -> None:
        self._file = file
        self._resolve_entity = resolve_entity
        self._schema = ifcopenshell.schema_by_name(file.schema_identifier)

    def read_value(self, value: Any, declared: Declaration) -> Any:
        """Convert the JSON `value` to the schema type `declared`."""
        declaration = get_underlying_type(declared)
        if isinstance(declaration, schema_types.aggregation_type):
            return self._read_aggregate(value, declaration)
        if isinstance(declaration, schema_types.select_type):
            return self._read_select(value, declaration)
        if isinstance(declaration, schema_types.entity):
            if not (entity := self._read_reference(value)).is_a(declaration.name()):
                raise InvalidValueError(f"needs an {declaration.name()}, and #{entity.id()} is an {entity.is_a()}")
            return entity
        if isinstance(declaration, schema_types.enumeration_type):
            if (item := str(value).strip(". ").upper()) not in declaration.enumeration_items():
                raise InvalidValueError(
                    f"must be one of {', '.join(declaration.enumeration_items())}, not {quote_value(value)}"
                )
            return item
        return _read_simple_value(value, declaration.declared_type())

    def create_typed_value(self, type_name: str, value: Any) -> Entity:
        """Create a typed value such as IfcLabel('A') from `type_name` and the JSON `value`."""
        try:
            declaration = self._schema.declaration_by_name(type_name)
        except RuntimeError:
            declaration = None
        if declaration is None or declaration.as_entity() or declaration.as_select_type():
            raise InvalidValueError(f"names {type_name[:60]!r}, which is not a value type")
        return create_entity(self._file, declaration.name(), [self.read_value(value, declaration)])

    def _read_reference(self, value: Any) -> Entity:
        entity = self._resolve_entity(value) if type(value) in (str, int) else None
        if entity is None:
            raise InvalidValueError(f'needs an entity such as "#12", and {quote_value(value)} is not one')
        return entity

    def _read_aggregate(self, value: Any, declaration: Declaration) -> list[Any]:
        min_count, max_count = declaration.bound1(), declaration.bound2()
        if declaration.type_of_aggregation_string() == "array":
            min_count = max_count = max_count - min_count + 1
        if not isinstance(value, list) or len(value) < min_count or 0 <= max_count < len(value):
            upper_bound = max_count if max_count >= 0 else "any number of"
            raise InvalidValueError(f"needs a list of {min_count} to {upper_bound} members, not {quote_value(value)}")
        members = [self.read_value(member, declaration.type_of_element()) for member in value]
        if declaration.type_of_aggregation_string() == "set" and len(
            {repr(format_attribute(member)) for member in members}
        ) < len(members):
            raise InvalidValueError(f"is a set, and may hold each member once, not {quote_value(value)}")
        return members

    def _read_select(self, value: Any, declaration: Declaration) -> Entity:
        allowed = get_select_members(self._schema, declaration)
        default_type = _DEFAULT_VALUE_TYPES.get(type(value))
        if isinstance(value, dict) and value.keys() == {"type", "value"}:
            entity = self.create_typed_value(str(value["type"]), value["value"])
        elif default_type in allowed and (declaration.name() == "IfcValue" or not str(value).startswith(("#", "@"))):
            entity = self.create_typed_value(get_default_type(value), value)
        else:
            entity = self._read_reference(value)
        if entity.is_a() not in allowed:
            raise InvalidValueError(f"needs an {declaration.name()}, which an {entity.is_a()} is not")
        return entity


def get_default_type(value: str | bool | float) -> str:
    """Return the IFC value type for the JSON scalar `value`, where nothing else states one."""
    if type(value) is int and abs(value) >= 2**31:
        return "IfcReal"
    return "IfcText" if isinstance(value, str) and len(value) > _MAX_LABEL_LENGTH else _DEFAULT_VALUE_TYPES[type(value)]


def _read_simple_value(value: Any, simple_type: str) -> Any:
    is_number = type(value) in (int, float) and abs(value) < 1e300 and math.isfinite(value)
    if simple_type in ("real", "number") and is_number:
        return float(value)
    if simple_type == "integer" and is_number and value == int(value) and abs(value) < 2**31:
        return int(value)
    if simple_type in ("boolean", "logical") and isinstance(value, bool):
        return value
    if simple_type == "logical" and str(value).upper() == "UNKNOWN":
        return "UNKNOWN"
    if simple_type == "string" and (isinstance(value, str) or is_number) and "\0" not in str(value):
        return str(value)
    if simple_type == "binary" and isinstance(value, str) and set(value) <= {"0", "1"}:
        return value
    raise InvalidValueError(f"needs a value of the type {simple_type}, not {quote_value(value)}")
