"""Any column of any items, read from the host on first use."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nwd_gateway.model.index.boxes import BoxStore
from nwd_gateway.model.index.column import Column, Dictionary, Positions, coalesce_columns, mask_to_positions
from nwd_gateway.model.index.column_names import (
    BOX_COLUMNS,
    NODE_CLASS,
    ColumnPart,
    PropertyReference,
    format_property_name,
    list_lookups,
    parse_column,
)
from nwd_gateway.model.index.element_search import ElementSearch
from nwd_gateway.model.index.elements import NO_ELEMENT, TYPE_PROPERTIES, ElementStore
from nwd_gateway.model.index.files import DocumentFiles
from nwd_gateway.model.index.host_reader import HostReader
from nwd_gateway.model.index.levels import Levels
from nwd_gateway.model.index.properties import PropertyStore
from nwd_gateway.model.index.property_names import PropertyNameIndex
from nwd_gateway.model.index.sizes import SIZE_COLUMNS
from nwd_host.common.caches import Caches
from nwd_host.common.errors import NwdError
from nwd_host.contract.bulk_reads import PropertyName, TypedValue, Value
from nwd_host.contract.capabilities import Capability
from nwd_host.contract.document import DocumentInfo

_OWN_STOREY = PropertyName("IFC", "Storey")
_NO_STOREY = -1


class Stores(NamedTuple):
    """What has been read about the nodes of one tree. Unlike a partial `Index`, it refers to no `Model`."""

    boxes: BoxStore
    properties: PropertyStore
    elements: ElementStore


def create_stores(reader: HostReader, boxes: BoxStore, search: ElementSearch | None = None) -> Stores:
    """Return empty stores, filled through `reader`, for the tree of `boxes`. Pass `search` for the whole tree."""
    properties = PropertyStore(reader, boxes.tree)
    has_native_identity = reader.connection.supports(Capability.NATIVE_IFC_IDENTITY)
    return Stores(boxes, properties, ElementStore(boxes.tree, properties, has_native_identity, search))


def list_prefetch_names(reader: HostReader, column_names: Sequence[str]) -> list[PropertyName]:
    """Return the properties to request from `reader` in one pass for `column_names`."""
    parts = [part for name in column_names for part in parse_column(name)]
    lookups = list_lookups(parts)
    if lookups and "type" in parts and not reader.connection.supports(Capability.NATIVE_IFC_IDENTITY):
        return [*lookups, *TYPE_PROPERTIES]
    return lookups


class Index:
    """The columns of one tree, for one revision of the tree and the properties. The tree may be partial."""

    def __init__(
        self,
        reader: HostReader,
        document: DocumentInfo,
        stores: Stores,
        get_files: Callable[[], DocumentFiles],
        get_levels: Callable[[], Levels],
        get_whole_index: Callable[[], Index] | None = None,
    ) -> None:
        self.boxes, self.properties, self.elements = stores
        self.tree = tree = self.boxes.tree
        self.get_levels = get_levels
        self.property_names = PropertyNameIndex(reader, tree, self.properties, is_whole=get_whole_index is None)
        self.token = object()
        """Equal only to itself, so that data derived from another index can be recognized as stale."""
        self._reader = reader
        self._document = document
        self._get_files = get_files

        self._has_native_storeys = reader.connection.supports(Capability.NATIVE_STOREYS)
        self._get_whole_index = get_whole_index
        self.caches = Caches()

    def get_ids(self, positions: Positions) -> list[str]:
        """Return the item ids of `positions`."""
        prefix = f"{self._document.revisions.tree}-"
        return [prefix + key for key in self.tree.get_keys(positions)]

    def get_model_indexes(self, positions: Positions) -> Positions:
        """Return for each of `positions` its index in `Model.list_models()`; -1 for the root of an NWD."""
        roots = self.tree.find_positions([model.key for model in self._get_files().models])
        indexes = np.append(mask_to_positions(roots >= 0), np.int32(-1))
        roots = roots[roots >= 0]
        rows = np.searchsorted(roots, positions, "right") - 1
        ends = np.append(self.tree.ends[roots], np.int32(0))
        return np.where(positions < ends[rows], indexes[rows], np.int32(-1))

    def _get_model_names(self, positions: Positions) -> Column:
        models, containers = self._get_files()
        indexes = self.get_model_indexes(positions)
        container_indexes = {file.key: index for index, file in enumerate(containers, len(models))}
        indexes[indexes < 0] = [container_indexes[key] for key in self.tree.get_keys(positions[indexes < 0])]
        return Column.from_values([file.name for file in (*models, *containers)]).take(indexes)

    def read_column(self, name: str, positions: Positions, *, must_exist: bool = True) -> Column:
        """Return the column `name` for `positions`, as `read_columns` does."""
        return self.read_columns([name], positions, must_exist=must_exist)[0]

    def read_columns(self, names: Sequence[str], positions: Positions, *, must_exist: bool = True) -> list[Column]:
        """Return the columns `names` for `positions`, read in one pass.

        With `must_exist`, a name that no item in the model has raises NOT_FOUND.
        """
        parsed = [parse_column(name) for name in names]
        self.prefetch(names, positions)
        columns = [coalesce_columns([self._read_part(part, positions) for part in parts]) for parts in parsed]
        for parts, column in zip(parsed, columns, strict=True):
            if must_exist and not column.codes.any():
                self.require_property(parts)
        return columns

    def prefetch(self, names: Sequence[str], positions: Positions) -> None:
        """Read the properties behind the columns `names` in one pass over `positions`."""
        self.properties.read_properties(list_prefetch_names(self._reader, names), positions)

    def require_property(self, parts: Sequence[ColumnPart]) -> None:
        """Raise NOT_FOUND if no item in the model has any of `parts`."""
        if error := self.get_unknown_property_error(parts):
            raise error

    def get_unknown_property_error(self, parts: Sequence[ColumnPart]) -> NwdError | None:
        """Return the NOT_FOUND error if no item in the model has any of `parts`, else None."""
        references = [part for part in parts if isinstance(part, PropertyReference)]
        if len(references) < len(parts) or any(map(self.property_names.list_read_spellings, references)):
            return None
        names = self._get_whole_index().property_names if self._get_whole_index else self.property_names
        return None if any(map(names.has_property, references)) else names.create_unknown_error(references[0])

    def _read_part(self, part: ColumnPart, positions: Positions) -> Column:
        if isinstance(part, str):
            return self._read_built_in(part, positions)
        stored = self.properties.read_properties(part.lookups, positions)
        if part.is_unqualified:
            spellings = {
                spelling.category.casefold(): spelling
                for stored_property in stored
                for spelling in stored_property.list_spellings(positions)
            }
            if len(spellings) > 1:
                choices = "|".join(map(format_property_name, list(spellings.values())[:12]))
                raise NwdError(
                    "INVALID_ARGUMENT",
                    f"{part.text!r} is in {len(spellings)} categories among these items: {choices}.",
                    f"Name one, join several with |, or write *::{part.text} for whichever an item has.",
                )
        return coalesce_columns([stored_property.column.take(positions) for stored_property in stored])

    def _read_built_in(self, name: str, positions: Positions) -> Column:
        if name == "bbox" or name in BOX_COLUMNS:
            return self._read_box_column(name, positions)
        if name in SIZE_COLUMNS:
            # A partial tree lacks the nodes below its items.
            whole_index = self._get_whole_index() if self._get_whole_index else self
            rows = positions if whole_index is self else whole_index.tree.get_positions(self.tree.get_keys(positions))
            return whole_index.boxes.sizes.read_column(name, rows, whole_index.elements, whole_index.properties)
        readers: dict[str, Callable[[Positions], Column]] = {
            "id": lambda rows: Column.from_values(self.get_ids(rows)),
            "name": self.tree.names.take,
            NODE_CLASS: self.tree.classes.take,
            "type": self.elements.read_types,
            "guid": self.elements.read_guids,
            "source_id": self.elements.read_source_ids,
            "model": self._get_model_names,
            "storey": self._read_storeys,
            "level": self._read_levels,
        }
        return readers[name](positions)

    def _read_box_column(self, name: str, positions: Positions) -> Column:
        def to_value(box: list[float]) -> Value:
            if name in BOX_COLUMNS:
                return TypedValue("m", box[BOX_COLUMNS.index(name)])
            return TypedValue("list", tuple(TypedValue("m", coordinate) for coordinate in box))

        boxes = self.boxes.read_boxes(positions).round(4).tolist()
        return Column.from_values([None if box[0] != box[0] else to_value(box) for box in boxes])

    @cached_property
    def _storeys_by_tree(self) -> Positions:
        storey_indexes = np.full(len(self.tree), _NO_STOREY, np.int32)
        for storey_index, position in enumerate(
            self.tree.find_positions([storey.key for storey in self.get_levels().storeys])
        ):
            if position >= 0:
                storey_indexes[position : self.tree.ends[position]] = storey_index
        return storey_indexes

    def _get_storey_indexes(self, positions: Positions) -> Positions:
        storey_indexes = self._storeys_by_tree[positions]
        if not self._has_native_storeys:
            return storey_indexes
        # A part is a child of its assembly, but may be contained in another storey.
        storeys = self.get_levels().storeys
        parents = self.tree.parents[positions]
        parts = np.flatnonzero((parents >= 0) & (self.elements.get_owners(parents.clip(0)) != NO_ELEMENT))
        stated = self.properties.read_columns([_OWN_STOREY], positions[parts])[0]
        by_tree = stated.dictionary.encode([*(storey.name for storey in storeys), None])[storey_indexes[parts]]
        differs = stated.present & (stated.codes != by_tree)
        by_name = {(storey.model_index, storey.name): storey_index for storey_index, storey in enumerate(storeys)}
        stated_storeys = zip(
            self.get_model_indexes(positions[parts[differs]]).tolist(), stated.take(differs).to_list(), strict=True
        )
        storey_indexes[parts[differs]] = [
            by_name.get((model_index, str(name)), _NO_STOREY) for model_index, name in stated_storeys
        ]
        return storey_indexes

    def _read_storeys(self, positions: Positions) -> Column:
        names = [*(storey.name for storey in self.get_levels().storeys), None]
        return Column.from_values(names).take(self._get_storey_indexes(positions))

    def _read_levels(self, positions: Positions) -> Column:
        levels, dictionary = self.get_levels(), Dictionary()
        codes = dictionary.encode([*map(levels.get_storey_level, levels.storeys), None])[
            self._get_storey_indexes(positions)
        ]
        undecided = np.flatnonzero(codes == 0)
        if len(undecided) and levels.levels:
            owners = self.elements.get_owners(positions[undecided])
            # A site contains the whole building, so it has no level.
            has_level = (owners != NO_ELEMENT) & ~self.elements.is_space_or_site[owners]
            names = dictionary.encode([*(level.name for level in levels.levels), None])
            codes[undecided[has_level]] = names[
                levels.find_level_indexes(self.boxes.read_boxes(owners[has_level])[:, 2])
            ]
        return Column(codes, dictionary)
