"""Maps a filter column to the properties that a Navisworks search can test, and to their value types."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from nwd_gateway.model.index.column import Positions, mask_to_positions
from nwd_gateway.model.index.column_names import NODE_CLASS, PropertyReference, parse_column
from nwd_gateway.model.index.condition_algebra import SEARCH_UNITS, InexpressibleSearchError
from nwd_gateway.model.index.elements import TYPE_PROPERTIES
from nwd_gateway.model.index.ifc_names import is_ifc_class
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.index.native_conditions import exclude_internal_classes
from nwd_gateway.model.index.property_names import select_stratified_sample
from nwd_gateway.model.index.revit import FAMILY_CLASSES
from nwd_gateway.model.index.values import get_members
from nwd_host.contract.bulk_reads import ANY_PROPERTY, NodeFlag, PropertyName, Spelling, Value
from nwd_host.contract.sets import (
    INTEGER_RANGES,
    ReadSearchValues,
    SearchCondition,
    SearchName,
    SearchOption,
    SearchTest,
    SearchValue,
)

_SAMPLE_SIZE = 200
_BY_DISPLAY_NAMES = SearchOption.IGNORE_CATEGORY_NAME | SearchOption.IGNORE_PROPERTY_NAME
_BY_INTERNAL_NAMES = SearchOption.IGNORE_CATEGORY_DISPLAY_NAME | SearchOption.IGNORE_PROPERTY_DISPLAY_NAME
# Many IFC tabs share one internal name, and a Revit parameter's varies by file. These tabs' names are stable.
_TABS_WITH_FIXED_NAMES = ("LcOaNode", "LcRevitData_Element", "LcRevitData_Type", "LcRevitId")
_CATEGORY_TESTS: dict[SearchTest, SearchTest] = {"prop": "attrib", "no_prop": "no_attrib"}

_TREE_SPELLINGS = {
    "name": Spelling("Item", "Name", "LcOaNode", "LcOaSceneBaseUserName"),
    NODE_CLASS: Spelling("Item", "Type", "LcOaNode", "LcOaSceneBaseClassUserName"),
}
_BUILT_IN_SOURCES = {
    "guid": "IFC::GlobalId|*::IfcGUID|Item::GUID",
    "source_id": "Element ID::Value|Entity Handle::Value|IFC::Tag",
    "storey": "IFC::Storey|Item::Layer",
}


class SearchField(NamedTuple):
    """One property that a Navisworks search can test."""

    spelling: Spelling
    samples: list[SearchValue]
    """Sample values, with the host's types."""
    guard: tuple[SearchCondition, ...] = ()
    """The conditions under which this property supplies an item's value of the column."""

    def build_condition(self, test: SearchTest, value: SearchValue | None = None, options: int = 0) -> SearchCondition:
        """Return the condition that applies `test` to this field, with `value` and the flags `options`."""
        category, name, internal_category, internal_name = self.spelling
        is_stable = internal_category in _TABS_WITH_FIXED_NAMES and (
            name == ANY_PROPERTY or internal_name.startswith("Lc")
        )
        return SearchCondition(
            category=SearchName(category, internal_category),
            property=None if name == ANY_PROPERTY else SearchName(name, internal_name),
            test=_CATEGORY_TESTS[test] if name == ANY_PROPERTY else test,
            value=value or SearchValue(),
            options=int(options | (_BY_INTERNAL_NAMES if is_stable else _BY_DISPLAY_NAMES)),
        )


class SearchFieldResolver:
    """Use it after the filter engine has run: the values that the engine read determine the spellings and types."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._cache: dict[tuple[PropertyName, int], list[SearchField]] = {}

    def resolve_column(self, column: str) -> list[SearchField]:
        """Return the fields of the filter column `column`. Raise InexpressibleSearchError for a computed column."""
        fields: list[SearchField] = []
        for part in parse_column(column):
            if isinstance(part, PropertyReference):
                fields += self._resolve_property(part)
            elif part in _TREE_SPELLINGS:
                fields.append(SearchField(_TREE_SPELLINGS[part], [SearchValue()]))
            elif part == "type":
                fields += self._get_type_fields()
            elif part in _BUILT_IN_SOURCES:
                fields += self.resolve_column(_BUILT_IN_SOURCES[part])
            else:
                raise InexpressibleSearchError(
                    f"{part} is computed by nwd-mcp, and is not a property that Navisworks can search"
                )
        return list({field.spelling: field for field in fields}.values())

    def _get_type_fields(self) -> list[SearchField]:
        """Return the fields of `type`. In a Revit model, the class is the type only of nodes outside a family."""
        tree = self._model.get_index().tree
        property_fields = [
            field
            for lookup in TYPE_PROPERTIES
            for field in self._resolve_property(PropertyReference("type", (lookup,), False))
        ]
        revit_classes = tree.classes.take(tree.has_flag(NodeFlag.REVIT, tree.all_positions))
        guard: tuple[SearchCondition, ...] = ()
        if len(revit_classes.codes) and not revit_classes.test_values(is_ifc_class).any():
            guard = (
                *(field.build_condition("no_prop") for field in property_fields),
                *exclude_internal_classes(FAMILY_CLASSES),
            )
        return [SearchField(_TREE_SPELLINGS[NODE_CLASS], [SearchValue()], guard), *property_fields]

    @cached_property
    def _sample(self) -> Positions:
        tree = self._model.get_index().tree
        return select_stratified_sample(tree, tree.all_positions, _SAMPLE_SIZE)

    def _resolve_property(self, reference: PropertyReference) -> list[SearchField]:
        self._model.get_index().properties.read_properties(reference.lookups, self._sample)
        return [field for lookup in reference.lookups for field in self._resolve_lookup(lookup)]

    def _resolve_lookup(self, lookup: PropertyName) -> list[SearchField]:
        index = self._model.get_index()
        stored = index.properties.get_stored(lookup)
        positions = mask_to_positions(stored.column.present)
        if (lookup, len(positions)) not in self._cache:
            # A reference to one name has another id in each file.
            model_indexes = index.get_model_indexes(positions)
            pairs = stored.column.codes[positions].astype(np.int64) * (len(index.tree) + 1) + model_indexes
            one_per_value = positions[np.sort(np.unique(pairs, return_index=True)[1])]
            sample = np.union1d(
                *(select_stratified_sample(index.tree, nodes, _SAMPLE_SIZE) for nodes in (positions, one_per_value))
            )
            values = [
                member for value in stored.column.take(sample).get_distinct_values()[1] for member in get_members(value)
            ]
            self._cache[lookup, len(positions)] = [
                SearchField(
                    spelling,
                    self._read_host_values(spelling, index.tree.get_keys(sample))
                    or list(dict.fromkeys(map(_to_search_value, values))),
                )
                for spelling in list(stored.spellings)
            ]
        return self._cache[lookup, len(positions)]

    def _read_host_values(self, spelling: Spelling, keys: list[str]) -> list[SearchValue]:
        is_supported = self._model.has_primitive(ReadSearchValues)
        return self._model.call(ReadSearchValues(keys=keys, spelling=spelling)) if is_supported else []


def _to_search_value(value: Value) -> SearchValue:
    if isinstance(value, str):
        return SearchValue(data=value)
    is_integer = isinstance(value.data, int) and value.kind == "number" and value.data in INTEGER_RANGES["integer"]
    numeric_kind = "integer" if is_integer else "number"
    kind = value.kind if value.kind in (*SEARCH_UNITS, "boolean", "date") else numeric_kind
    return SearchValue.model_validate({"kind": kind, "data": value.data})
