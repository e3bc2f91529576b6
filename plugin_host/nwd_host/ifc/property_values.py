"""The values in IFC property sets, quantity sets and predefined sets, in SI units."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import ifcopenshell

from nwd_host.contract.bulk_reads import TypedValue, Value
from nwd_host.ifc.associations import MEMBERS_INDEX
from nwd_host.ifc.tree import Entity
from nwd_host.ifc.units import ModelUnits

QUANTITY_MEASURES = {
    "IfcQuantityLength": "IfcLengthMeasure",
    "IfcQuantityArea": "IfcAreaMeasure",
    "IfcQuantityVolume": "IfcVolumeMeasure",
    "IfcQuantityWeight": "IfcMassMeasure",
    "IfcQuantityTime": "IfcTimeMeasure",
    "IfcQuantityCount": "IfcCountMeasure",
    "IfcQuantityNumber": "IfcNumericMeasure",
}
COMPLEX_MEMBERS_INDEX = {"IfcComplexProperty": 3, "IfcPhysicalComplexQuantity": 2}
"""The index of the attribute in which a complex property or quantity lists its members."""

_OTHER_MEMBER_ATTRIBUTES = ("Properties", "ExtendedProperties")
_HEADING_ATTRIBUTES = frozenset({"GlobalId", "OwnerHistory", "Name", "Description", "Material", "ProfileDefinition"})
_NESTING_LIMIT = 8


class StoredValue(NamedTuple):
    data_type: str
    """The IFC type, such as IfcLabel; empty where the file states none."""
    value: Value


class Bounds(NamedTuple):
    """The IfcValues of an IfcPropertyBoundedValue. Each may be None."""

    lower: Entity
    upper: Entity
    set_point: Entity


class WrappedValues(NamedTuple):
    values: Sequence[Entity]
    """IfcValues, some of which may be None."""
    unit: Entity
    """The property's explicit unit, or None."""


def get_members(definition: Entity) -> Sequence[Entity] | None:
    """Return the properties or quantities of the set `definition`; None if it keeps its values in attributes."""
    if (index := MEMBERS_INDEX.get(definition.is_a())) is not None:
        return definition.get_argument(index) or ()
    return next(
        (getattr(definition, name) or () for name in _OTHER_MEMBER_ATTRIBUTES if hasattr(definition, name)), None
    )


def flatten_members(members: Iterable[Entity], prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Entity]]:
    """Yield the simple properties among `members` with their names; those of a complex one as `Outer.Inner`."""
    for member in members:
        name = prefix + (member.get_argument(0) or "")
        if (index := COMPLEX_MEMBERS_INDEX.get(member.is_a())) is None:
            yield name, member
        elif depth < _NESTING_LIMIT:
            yield from flatten_members(member.get_argument(index) or (), f"{name}.", depth + 1)


def read_value(member: Entity, units: ModelUnits) -> Value:
    """Return the value of the simple property or quantity `member`, converted to SI by `units`."""
    member_class = member.is_a()
    if member_class == "IfcPropertySingleValue":
        return units.convert_wrapped(member.get_argument(2), member.get_argument(3))
    if member_class in QUANTITY_MEASURES:
        return units.convert_attribute(member.get_argument(3), QUANTITY_MEASURES[member_class], member.get_argument(2))
    if member_class == "IfcPropertyBoundedValue":
        bounds = tuple(units.convert_wrapped(bound, member.Unit) for bound in get_bounds(member))
        return TypedValue("range", bounds) if any(bounds) else ""
    if member_class == "IfcPropertyReferenceValue":
        return getattr(member.PropertyReference, "Name", None) or ""
    wrapped_values, unit = get_wrapped_values(member)
    return collapse_values([units.convert_wrapped(wrapped, unit) for wrapped in wrapped_values])


def read_stored_values(member: Entity, units: ModelUnits) -> list[StoredValue]:
    """Return the typed values of `member`, converted by `units`. A null, reference or complex property has none."""
    if measure_class := QUANTITY_MEASURES.get(member.is_a()):
        return [] if member.get_argument(3) is None else [StoredValue(measure_class, read_value(member, units))]
    columns = [get_wrapped_values(member)]
    if member.is_a() == "IfcPropertyTableValue":
        columns.append(WrappedValues(member.DefiningValues or (), member.DefiningUnit))
    return [
        StoredValue(
            wrapped.is_a() if isinstance(wrapped, ifcopenshell.entity_instance) else "",
            units.convert_wrapped(wrapped, unit),
        )
        for wrapped_values, unit in columns
        for wrapped in wrapped_values
        if wrapped is not None
    ]


def read_attribute_values(definition: Entity, units: ModelUnits) -> Iterator[tuple[str, StoredValue]]:
    """Yield the named values, converted by `units`, of a set `definition` that stores them in attributes."""
    for index in range(len(definition)):
        name, data = definition.attribute_name(index), definition.get_argument(index)
        if isinstance(data, str | int | float) and name not in _HEADING_ATTRIBUTES:
            data_type = get_attribute_type(definition, index)
            yield name, StoredValue(data_type, units.convert_attribute(data, data_type))


def get_attribute_type(entity: Entity, index: int) -> str:
    """Return the name of the declared type of attribute `index` of `entity`; empty for an unnamed type."""
    named_type = entity.declaration.attribute_by_index(index).type_of_attribute().as_named_type()
    return named_type.declared_type().name() if named_type else ""


def get_bounds(member: Entity) -> Bounds:
    """Return the bounds and the set point of the IfcPropertyBoundedValue `member`."""
    return Bounds(member.LowerBoundValue, member.UpperBoundValue, getattr(member, "SetPointValue", None))


def get_wrapped_values(member: Entity) -> WrappedValues:
    """Return the IfcValues of the property `member`, with their unit."""
    match member.is_a():
        case "IfcPropertySingleValue":
            return WrappedValues((member.get_argument(2),), member.get_argument(3))
        case "IfcPropertyEnumeratedValue":
            return WrappedValues(member.EnumerationValues or (), getattr(member.EnumerationReference, "Unit", None))
        case "IfcPropertyListValue":
            return WrappedValues(member.ListValues or (), member.Unit)
        case "IfcPropertyBoundedValue":
            return WrappedValues(get_bounds(member), member.Unit)
        case "IfcPropertyTableValue":
            return WrappedValues(member.DefinedValues or (), member.DefinedUnit)
    return WrappedValues((), None)


def collapse_values(values: Sequence[Value]) -> Value:
    """Return a list of several `values`, the only one, or the empty text for none."""
    return TypedValue("list", tuple(values)) if len(values) > 1 else next(iter(values), "")


def merge_values(first: Value, second: Value) -> Value:
    """Return the distinct, non-blank values of a property that one owner states twice, as `first` and `second`."""
    members = (member for value in (first, second) for member in get_list_members(value))
    return collapse_values(
        [member for member in dict.fromkeys(members) if not isinstance(member, str) or member.strip()]
    )


def get_list_members(value: Value) -> tuple[Value, ...]:
    """Return the members of `value` if it is a list, else `value` alone."""
    if isinstance(value, TypedValue) and value.kind == "list" and isinstance(value.data, tuple):
        return value.data
    return (value,)
