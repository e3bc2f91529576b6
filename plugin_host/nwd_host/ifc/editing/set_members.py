"""Creating the property or quantity that holds a value, in the type and the units that the file has for it.

Text stays text, unless the property that it replaces, buildingSMART's template or a quantity set states a type.
"""

from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any

import ifcopenshell.util.pset

from nwd_host.contract.bulk_reads import TypedValue, Value
from nwd_host.contract.ranges import parse_range
from nwd_host.contract.units import parse_quantity
from nwd_host.ifc.changes import encode_value
from nwd_host.ifc.editing.attributes import (
    InvalidValueError,
    ValueReader,
    create_entity,
    get_default_type,
    get_underlying_type,
    quote_value,
)
from nwd_host.ifc.model import IfcModel
from nwd_host.ifc.property_values import QUANTITY_MEASURES, get_list_members, get_wrapped_values, read_value
from nwd_host.ifc.tree import Entity
from nwd_host.ifc.units import create_si_unit, get_measure_class, get_measure_kind

_QUANTITY_CLASSES = {get_measure_kind(measure): name for name, measure in QUANTITY_MEASURES.items()} | {
    "number": "IfcQuantityCount"
}
_STANDARD_QUANTITY_MEASURES = {
    f"Q_{name.removeprefix('IfcQuantity').upper()}": measure for name, measure in QUANTITY_MEASURES.items()
}
_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
_DATE_TYPES = ("IfcDate", "IfcDateTime")
_TEXT_TYPES = ("IfcLabel", "IfcIdentifier", "IfcText")


@cache
def _get_standard_types(schema: str, set_name: str) -> dict[str, str]:
    """Return the value type that buildingSMART gives each member of a set such as Pset_WallCommon, by folded name."""
    is_standard = set_name.startswith(("Pset_", "Qto_"))
    if schema == "IFC2X3" and set_name.startswith("Qto_"):
        schema = "IFC4"  # IFC2X3 has no quantity templates, and its exporters use IFC4's names.
    template = is_standard and ifcopenshell.util.pset.get_template(schema).get_by_name(set_name)
    return {
        member.Name.casefold(): data_type
        for member in (template.HasPropertyTemplates if template else ())
        if (
            data_type := _STANDARD_QUANTITY_MEASURES.get(member.TemplateType or "")
            or getattr(member, "PrimaryMeasureType", None)
        )
    }


class MemberFactory:
    """Creates the members of one set. A `prototype` supplies type and unit: the replaced or inherited member."""

    def __init__(self, model: IfcModel, set_name: str) -> None:
        self._file, self._units = model.file, model.units
        self._schema = ifcopenshell.schema_by_name(model.file.schema_identifier)
        self._set_name = set_name
        self._value_reader = ValueReader(model.file, lambda _: None)
        self._created_members: dict[str, Entity] = {}
        self._created_units: dict[str, Entity] = {}

    def make_property(self, name: str, value: Value, prototype: Entity) -> Entity:
        """Return an IfcProperty `name` that holds `value`: `prototype` itself if it already does."""
        if prototype is None:
            return self._make_new_property((name, None), value)
        if read_value(prototype, self._units) == value:
            return prototype
        member_class, leading_attributes = prototype.is_a(), (prototype[0], prototype[1])
        wrapped_values, unit = get_wrapped_values(prototype)
        data_type = next(
            (wrapped.is_a() for wrapped in wrapped_values if isinstance(wrapped, ifcopenshell.entity_instance)), None
        )
        if member_class == "IfcPropertyTableValue":
            raise InvalidValueError("is a table, which only nwd_edit_instances can change")
        if member_class == "IfcPropertyEnumeratedValue":
            return self._make_enumerated_property(prototype, value, data_type, unit)
        if member_class == "IfcPropertyListValue":
            members = tuple(self._parse_and_wrap(member, data_type, unit) for member in _split_list(value))
            return self._reuse_or_create(member_class, (*leading_attributes, members or None, unit), prototype)
        if member_class == "IfcPropertyBoundedValue":
            return self._make_bounded_property(prototype, value, data_type, unit)
        if data_type:
            with suppress(InvalidValueError):
                return self._reuse_or_create(
                    member_class, (*leading_attributes, self._wrap_value(value, data_type, unit), unit), prototype
                )
        elif unit is not None:
            with suppress(InvalidValueError):
                return self._reuse_or_create(
                    member_class, (*leading_attributes, self._parse_and_wrap(value, None, unit), unit)
                )
        return self._make_new_property(leading_attributes, value, parse_text=data_type is None)

    def make_quantity(self, name: str, value: Value, prototype: Entity) -> Entity:
        """Return an IfcPhysicalSimpleQuantity `name` that holds `value`, with the class and unit of `prototype`."""
        if isinstance(number := _parse_number(value), str):
            raise InvalidValueError(f'is a quantity, and needs a number such as "2.5 m2", not {_quote_data(value)}')
        if prototype is None:
            standard_type = self._get_standard_type(name)
            standard_class = next((key for key, measure in QUANTITY_MEASURES.items() if measure == standard_type), None)
            quantity_class, leading_attributes = (
                standard_class or _QUANTITY_CLASSES.get(number.kind),
                [name, None, None],
            )
        else:
            quantity_class, leading_attributes = prototype.is_a(), list(prototype)[:3]
        if quantity_class not in QUANTITY_MEASURES:
            raise InvalidValueError(f"is a quantity, and cannot hold a value of the kind {number.kind}")
        measure_class = QUANTITY_MEASURES[quantity_class]
        leading_attributes[2] = leading_attributes[2] or self._get_explicit_unit(number.kind, measure_class)
        stored = self._wrap_value(number, measure_class, leading_attributes[2])[0]
        if stored < 0:
            raise InvalidValueError(f"is a quantity, and cannot be negative. Received {_quote_data(value)}")
        return self._reuse_or_create(quantity_class, (*leading_attributes, stored), prototype)

    def is_standard_text(self, name: str) -> bool:
        """Return whether buildingSMART defines the property `name` of this set as text."""
        return self._get_standard_type(name) in _TEXT_TYPES

    def _get_standard_type(self, name: str) -> str | None:
        return _get_standard_types(self._schema.name(), self._set_name).get(name.casefold())

    def _make_new_property(
        self, leading_attributes: tuple[str, str | None], value: Value, *, parse_text: bool = True
    ) -> Entity:
        if isinstance(value, TypedValue) and isinstance(value.data, tuple):
            if value.kind != "list" or not value.data or len({_get_kind(member) for member in value.data}) > 1:
                raise InvalidValueError(f"needs a list whose members are of one kind, not {_quote_data(value)}")
            unit = self._get_explicit_unit(_get_kind(value.data[0]), self._infer_type(value.data[0]))
            members = tuple(self._wrap_value(member, self._infer_type(member), unit) for member in value.data)
            return self._reuse_or_create("IfcPropertyListValue", (*leading_attributes, members, unit))
        if standard_type := self._get_standard_type(leading_attributes[0]):
            if standard_type in _TEXT_TYPES and isinstance(value, TypedValue) and value.kind == "number":
                value = f"{value.data:.15g}"
            with suppress(InvalidValueError):
                return self._make_single_property(
                    leading_attributes, self._parse_value(value, standard_type) if parse_text else value, standard_type
                )
        return self._make_single_property(leading_attributes, value, self._infer_type(value))

    def _make_single_property(self, leading_attributes: tuple[str, str | None], value: Value, data_type: str) -> Entity:
        unit = self._get_explicit_unit(_get_kind(value), data_type)
        return self._reuse_or_create(
            "IfcPropertySingleValue", (*leading_attributes, self._wrap_value(value, data_type, unit), unit)
        )

    def _make_enumerated_property(self, old: Entity, value: Value, data_type: str | None, unit: Entity) -> Entity:
        enumeration = old.EnumerationReference
        choices = (
            {self._units.convert_wrapped(choice, unit): choice for choice in enumeration[1]} if enumeration else {}
        )
        data_type = next((choice.is_a() for choice in choices.values()), data_type)
        members = [value] if value in choices else _split_list(value)
        wrapped_values = tuple(self._parse_and_wrap(member, data_type, unit) for member in members)
        if choices and any(self._units.convert_wrapped(wrapped, unit) not in choices for wrapped in wrapped_values):
            allowed = ", ".join(str(choice[0]) for choice in choices.values())
            raise InvalidValueError(f"must be one of {allowed}, not {_quote_data(value)}")
        return self._reuse_or_create(old.is_a(), (old[0], old[1], wrapped_values or None, enumeration), old)

    def _make_bounded_property(self, old: Entity, value: Value, data_type: str | None, unit: Entity) -> Entity:
        bounds = parse_range(value) if isinstance(value, str) else value.data if value.kind == "range" else None
        if not isinstance(bounds, tuple):
            examples = '"10 to 20", ">= 10" or "<= 20"'
            raise InvalidValueError(f"is a range, and needs a value such as {examples}, not {_quote_data(value)}")
        lower, upper, set_point = (self._parse_and_wrap(bound, data_type, unit) if bound else None for bound in bounds)
        if set_point is not None and not hasattr(old, "SetPointValue"):
            raise InvalidValueError(f"cannot have a set point in IFC2X3. Received {_quote_data(value)}")
        return self._reuse_or_create(old.is_a(), (old[0], old[1], upper, lower, unit, set_point)[: len(old)], old)

    def _infer_type(self, value: Value) -> str:
        if isinstance(value, str):
            return get_default_type(value)
        if value.kind == "date":
            return "IfcLabel" if self._file.schema == "IFC2X3" else _DATE_TYPES["T" in str(value.data)]
        if isinstance(value.data, tuple):
            raise InvalidValueError(f"cannot hold the nested list {_quote_data(value)}")
        if value.kind in ("number", "boolean"):
            return get_default_type(value.data)
        is_currency = value.kind.isupper() and len(value.kind) == 3
        return get_measure_class(value.kind) or ("IfcMonetaryMeasure" if is_currency else "IfcReal")

    def _get_explicit_unit(self, kind: str, data_type: str) -> Entity:
        """Return a unit for a property of `kind` where the project's unit for `data_type` is not of that kind."""
        if kind in ("text", "number", "boolean", "date") or self._units.get_unit(data_type).kind == kind:
            return None
        if get_measure_kind(data_type) != kind and data_type not in ("IfcReal", "IfcMonetaryMeasure"):
            raise InvalidValueError(f"is an {data_type}, which cannot hold a value in {kind}")
        if kind not in self._created_units:
            self._created_units[kind] = create_si_unit(self._file, kind)
        return self._created_units[kind]

    def _parse_value(self, value: Value, data_type: str) -> Value:
        """Return text as a value of `data_type`, where it is one. Other values are returned unchanged."""
        if not isinstance(value, str):
            return value
        if data_type in _DATE_TYPES:
            with suppress(ValueError):
                timestamp = datetime.fromisoformat(value)
                if data_type == "IfcDateTime" or timestamp.date().isoformat() == value:
                    return TypedValue("date", timestamp.isoformat() if data_type == "IfcDateTime" else value)
        try:
            declaration = get_underlying_type(self._schema.declaration_by_name(data_type))
        except RuntimeError:
            return value
        simple_type = declaration.declared_type() if hasattr(declaration, "declared_type") else None
        if simple_type in ("boolean", "logical") and value.strip().lower() in _BOOLEANS:
            return TypedValue("boolean", _BOOLEANS[value.strip().lower()])
        return _parse_number(value) if simple_type in ("real", "number", "integer") else value

    def _parse_and_wrap(self, value: Value, data_type: str | None, unit: Entity) -> Entity:
        if data_type is None and unit is not None:
            data_type = get_measure_class(self._units.get_unit("IfcReal", unit).kind) or "IfcReal"
        data_type = data_type or self._infer_type(value)
        return self._wrap_value(self._parse_value(value, data_type), data_type, unit)

    def _wrap_value(self, value: Value, data_type: str, unit: Entity) -> Entity:
        """Return `value` as an IfcValue of `data_type` in `unit`. Raise if it would be read back as another value."""
        data = value if isinstance(value, str) else value.data
        if isinstance(value, str):
            if data_type in _DATE_TYPES or (data_type == "IfcLabel" and get_default_type(value) != data_type):
                raise InvalidValueError(f"is an {data_type}, which cannot hold {quote_value(value)}")
        elif isinstance(data, int | float) and not isinstance(data, bool):
            stored_unit = self._units.get_unit(data_type, unit)
            if value.kind not in ("number", stored_unit.kind):
                raise InvalidValueError(f"cannot take {value.kind}: it has another unit, or the file states none")
            data = stored_unit.from_si(data)
        wrapped = self._value_reader.create_typed_value(data_type, data)
        if isinstance(wrapped[0], str) != isinstance(data, str):
            raise InvalidValueError(f"is an {data_type}, which cannot hold {quote_value(data)}")
        return wrapped

    def _reuse_or_create(self, ifc_class: str, attributes: tuple[Any, ...], old: Entity = None) -> Entity:
        encoded = encode_value(attributes)
        if old is not None and old.is_a() == ifc_class and encode_value(tuple(old)[: len(attributes)]) == encoded:
            return old
        if (key := repr((ifc_class, encoded))) not in self._created_members:
            self._created_members[key] = create_entity(self._file, ifc_class, attributes)
        return self._created_members[key]


def _quote_data(value: Value) -> str:
    return quote_value(value if isinstance(value, str) else value.data)


def _get_kind(value: Value) -> str:
    return "text" if isinstance(value, str) else value.kind


def _parse_number(value: Value) -> Value:
    quantity = parse_quantity(value) if isinstance(value, str) else None
    return TypedValue(quantity.unit or "number", quantity.number) if quantity else value


def _split_list(value: Value) -> list[Value]:
    if isinstance(value, str):
        return [member.strip() for member in value.split(";") if member.strip()]
    return list(get_list_members(value))
