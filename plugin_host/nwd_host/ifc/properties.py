"""The categories and properties of IFC items: `Item`, `IFC`, and one category per property or quantity set."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property

import ifcopenshell

from nwd_host.contract.bulk_reads import ANY_PROPERTY, PropertyName, TypedValue, Value, fold_name
from nwd_host.ifc.associations import Associations, NamedSets, NamesById
from nwd_host.ifc.placement import read_storey_elevations
from nwd_host.ifc.property_values import (
    collapse_values,
    flatten_members,
    get_members,
    merge_values,
    read_attribute_values,
    read_value,
)
from nwd_host.ifc.tree import Entity, ModelTree, get_attribute_indices
from nwd_host.ifc.units import ModelUnits

Getter = Callable[[Entity, int], Value | None]
"""Takes an entity and its STEP id."""
ValuesByName = dict[tuple[str, str], Value]
"""Values by (category, name)."""


class PropertySelector:
    """The properties that a read requests; all of them when `names` is None."""

    def __init__(self, names: Sequence[PropertyName] | None) -> None:
        self.names = names
        self._folded = [(category and fold_name(category), fold_name(name)) for category, name in names or ()]
        self._indices: dict[tuple[str, str], list[int]] = {}
        self._categories: dict[str, bool] = {}

    def get_indices(self, category: str, name: str) -> list[int]:
        """Return the indices in `names` that match the property `name` of `category`."""
        if (indices := self._indices.get((category, name))) is None:
            spellings = (
                (fold_name(category), fold_name(name)),
                (None, fold_name(name)),
                (fold_name(category), ANY_PROPERTY),
            )
            indices = (
                [0]
                if self.names is None
                else [index for index, requested in enumerate(self._folded) if requested in spellings]
            )
            self._indices[category, name] = indices
        return indices

    def includes_category(self, category: str) -> bool:
        """Return whether any property of `category` is requested."""
        if (is_included := self._categories.get(category)) is None:
            is_included = self.names is None or any(
                requested in (None, fold_name(category)) for requested, _ in self._folded
            )
            self._categories[category] = is_included
        return is_included

    def has_only_categories(self, *categories: str) -> bool:
        """Return whether every requested property is in one of the case-folded `categories`."""
        return self.names is not None and all(category in categories for category, _ in self._folded)


class ModelProperties:
    """The property values of one model's items."""

    def __init__(
        self, file: ifcopenshell.file, file_name: str, tree: ModelTree, units: ModelUnits, elevation_offset: float
    ) -> None:
        self._elevation_offset = elevation_offset
        self._file = file
        self._file_name = file_name
        self._tree = tree
        self._units = units
        self.associations = Associations(file)
        self._schema: str = file.schema_identifier
        self._storey_names = {storey.id(): storey.Name or "" for storey in file.by_type("IfcBuildingStorey")}

    def build_reader(self, selector: PropertySelector) -> Callable[[Entity], ValuesByName]:
        """Return a function from an entity (None for the file's root) to its values that `selector` requests."""
        needs_sets = not selector.has_only_categories("item", "ifc")
        root = {"Name": self._file_name, "Type": "File", "Source File": self._file_name}

        @cache
        def select_getters(ifc_class: str) -> list[tuple[tuple[str, str], Getter]]:
            return [
                (key, getter)
                for key, getter in self._build_getters(ifc_class).items()
                if getter and selector.get_indices(*key)
            ]

        @cache  # types and some exporters share one set among thousands of elements
        def read_set(category: str, set_id: int) -> ValuesByName:
            return self._read_set(category, self._file.by_id(set_id), selector)

        def read_sets(sets: NamedSets) -> ValuesByName:
            values: ValuesByName = {}
            for category, set_id in sets:
                if selector.includes_category(category) and (set_values := read_set(category, set_id)):
                    if values.keys().isdisjoint(set_values):
                        values |= set_values
                    else:
                        _add_values(values, set_values.items())
            return values

        read_inherited_sets = cache(read_sets)
        get_material_sets, get_property_sets = self.associations.get_material_sets, self.associations.get_property_sets

        def read_entity(entity: Entity) -> ValuesByName:
            if entity is None:
                return {("Item", name): value for name, value in root.items()}
            entity_id, getters = entity.id(), select_getters(entity.is_a())
            values = {key: value for key, getter in getters if (value := getter(entity, entity_id)) is not None}
            if needs_sets:
                if material_sets := get_material_sets(entity_id):
                    values |= read_sets([(_get_material_category(name), set_id) for name, set_id in material_sets])
                inherited, direct = get_property_sets(entity)
                if inherited:
                    values |= read_inherited_sets(inherited)
                values |= read_sets(direct)
            return values

        return read_entity

    def _build_getters(self, ifc_class: str) -> dict[tuple[str, str], Getter | None]:
        """Return the getters of the `Item` and `IFC` properties; None for an attribute that `ifc_class` lacks."""
        associations, indices = self.associations, get_attribute_indices(self._schema, ifc_class)

        def build_text_getter(name: str) -> Getter | None:
            index = indices.get(name)
            return None if index is None else lambda entity, _: entity.get_argument(index)

        def build_length_getter(name: str) -> Getter | None:
            def get_length(entity: Entity, _: int) -> Value | None:
                length = entity.get_argument(indices[name])
                return None if length is None else self._units.convert_attribute(length, "IfcLengthMeasure")

            return get_length if name in indices else None

        def get_type_name(_: Entity, entity_id: int) -> Value | None:
            return None if (element_type := associations.types.get(entity_id)) is None else element_type.get_argument(2)

        def get_materials(_: Entity, entity_id: int) -> Value | None:
            return _collect_names(
                part.get_argument(0)
                for part in associations.get_material_parts(entity_id)
                if part.is_a() == "IfcMaterial"
            )

        def get_classifications(_: Entity, entity_id: int) -> Value | None:
            classifications = associations.get_classifications(entity_id)
            return (
                _collect_names(classification.codes[0] for classification in classifications if classification.codes)
                if classifications
                else None
            )

        return {
            ("Item", "Name"): lambda entity, _: entity.get_argument(2) or "",
            ("Item", "Type"): lambda *_: ifc_class,
            ("Item", "GUID"): build_text_getter("GlobalId"),
            ("Item", "Source File"): lambda *_: self._file_name,
            **{
                ("IFC", name): build_text_getter(name)
                for name in ("GlobalId", "Tag", "LongName", "Description", "ObjectType")
            },
            ("IFC", "PredefinedType"): lambda entity, _: associations.get_predefined_type(entity).name,
            **{("IFC", name): build_length_getter(name) for name in ("OverallWidth", "OverallHeight", "Elevation")},
            ("IFC", "WorldElevation"): lambda _, entity_id: self._elevations.get(entity_id),
            ("IFC", "Storey"): lambda _, entity_id: self._storey_names.get(self._tree.find_storey_id(entity_id)),
            ("IFC", "TypeName"): get_type_name,
            ("IFC", "Material"): get_materials,
            ("IFC", "Classification"): get_classifications,
            ("IFC", "Layer"): lambda entity, _: _collect_names(associations.get_layers(entity)),
            ("IFC", "System"): lambda _, entity_id: self._get_associated_names(entity_id, associations.systems),
            ("IFC", "Zone"): lambda _, entity_id: self._get_associated_names(entity_id, associations.zones),
        }

    @cached_property
    def _elevations(self) -> dict[int, Value]:
        elevations = read_storey_elevations(self._file, self._units.meters_per_unit)
        return {
            storey_id: TypedValue("m", elevation + self._elevation_offset)
            for storey_id, elevation in elevations.items()
        }

    def _get_associated_names(self, entity_id: int, table: NamesById) -> Value | None:
        names = table.get(entity_id)
        if table and not names and (element_type := self.associations.types.get(entity_id)) is not None:
            names = table.get(element_type.id())
        return _collect_names(names) if names else None

    def _read_set(self, category: str, definition: Entity, selector: PropertySelector) -> ValuesByName:
        if (members := get_members(definition)) is None:
            return {(category, name): stored.value for name, stored in read_attribute_values(definition, self._units)}
        pairs = [
            ((category, name), read_value(member, self._units))
            for name, member in flatten_members(members)
            if selector.get_indices(category, name)
        ]
        if len(values := dict(pairs)) < len(pairs):
            _add_values(values := {}, pairs)
        return values


def _add_values(values: ValuesByName, additions: Iterable[tuple[tuple[str, str], Value]]) -> None:
    for key, value in additions:
        values[key] = merge_values(values[key], value) if key in values else value


def _collect_names(names: Iterable[str | None]) -> Value | None:
    return collapse_values([name for name in dict.fromkeys(names) if name]) or None


def _get_material_category(set_name: str) -> str:
    """Return a category distinct from element sets: Revit gives both the same names, such as "Identity Data"."""
    return set_name if "material" in set_name.casefold() else f"Material {set_name}"
