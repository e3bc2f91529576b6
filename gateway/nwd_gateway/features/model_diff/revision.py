"""One side of a comparison: a row for each element, whatever it was read from."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from nwd_gateway.features.model_diff.meshes import measure_shapes, read_shapes
from nwd_gateway.model.index.boxes import Boxes
from nwd_gateway.model.index.column import Codes, Dictionary, Positions, to_positions
from nwd_gateway.model.index.column_names import format_property_name
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.index.values import is_blank, to_text
from nwd_host.contract.bulk_reads import NodeFlag, Spelling, Value
from nwd_host.contract.document import ReferenceSystem
from nwd_host.contract.status import HostKind
from nwd_host.geometry.arrays import Floats
from nwd_host.geometry.map_conversion import compute_relative_transform
from nwd_host.geometry.surface_moments import Shapes, create_empty_shapes

_VIEWER_CATEGORIES = {"LcOaNode", "LcOaExMaterial", "LcOaTransform", "LcOaTimeLiner"}
"""Navisworks' own tabs, which hiding, coloring, renaming a file or a schedule change."""
_REDUNDANT_PROPERTIES = {"ifc::globalid", "ifc::storey", "ifc::worldelevation"}
"""Their changes are reported as changes of GUID, storey and position."""
_COMPARED_COLUMNS = ("name", "type", "storey")


class PropertyColumn(NamedTuple):
    label: str
    rows: Positions
    codes: Codes
    """For each of `rows`, an index in `Revision.values`."""


class Identities(NamedTuple):
    """Columns with one string for each element; empty where it has none."""

    model: list[str]
    guid: list[str]
    source_id: list[str]
    name: list[str]
    type: list[str]


@dataclass(frozen=True, eq=False)
class Revision:
    """Geometry is in each file's own coordinates, so that it does not depend on what the file is federated with."""

    title: str
    reader: HostKind
    whole_document: bool
    identities: Identities
    boxes: Boxes
    """Including each element's descendants."""
    properties: dict[str, PropertyColumn]
    """By case-folded label."""
    values: Sequence[Value | None]
    get_shapes: Callable[[Positions], Shapes]
    """Returns the shapes of the given rows, without their parts. It reads meshes, so it is expensive."""
    reference_systems: dict[str, ReferenceSystem] = field(default_factory=dict)
    """By model name."""
    to_world: dict[str, Floats] = field(default_factory=dict)
    """By name, for the open models that their map conversions move: a 4x4 transform in meters."""
    is_version_1: bool = False
    """It was read from a snapshot of that format."""

    def __len__(self) -> int:
        return len(self.boxes)


class _PropertyData(NamedTuple):
    model_index: int | None
    identities: Identities
    properties: dict[str, PropertyColumn]
    values: Sequence[Value | None]


class _PropertyDataCache:
    """The latest read of an `Index`. Users typically compare a document with a snapshot, then save it as the next."""

    latest: _PropertyData | None = None


def get_model_elements(model: Model, model_index: int | None) -> Items:
    """Return the elements of the model at `model_index`, or of all. Spaces count, and so does a site with terrain."""
    index = model.get_index()
    nodes = (
        index.tree.all_positions
        if model_index is None
        else index.tree.expand_subtrees(index.tree.get_positions([model.list_models()[model_index].key]))
    )
    elements = index.elements.find_distinct_owners(nodes)
    is_site = index.tree.classes.take(elements).test_values(lambda name: to_text(name).lower() == "ifcsite")
    with_geometry = index.elements.get_owners(nodes[index.tree.has_flag(NodeFlag.GEOMETRY, nodes)])
    return Items(index, elements[~is_site | np.isin(elements, with_geometry)])


def read_revision(model: Model, model_index: int | None, *, with_properties: bool = True) -> Revision:
    """Read the model at `model_index` in `model.list_models()`, or the whole document if it is None.

    Without `with_properties`, the revision may have none.
    """
    items = get_model_elements(model, model_index)
    cache = items.index.caches.get(_PropertyDataCache)
    if (data := cache.latest) is None or data.model_index != model_index:
        if with_properties:
            data = cache.latest = _read_property_data(items, model_index)
        else:
            data = _PropertyData(model_index, read_identities(items), {}, [None])
    systems = {
        file.name: model.document.models[file.document_index].reference_system
        for index, file in enumerate(model.list_models())
        if model_index in (None, index)
    }
    reference_systems = {name: system for name, system in systems.items() if system}
    boxes = items.index.boxes.read_boxes(items.positions)
    get_shapes: Callable[[Positions], Shapes] = partial(_read_row_shapes, model, items)
    if to_world := _compute_world_transforms(model, reference_systems):
        boxes, shapes = _measure_in_file_coordinates(model, items, data.identities.model, to_world)
        get_shapes = shapes.__getitem__
    return Revision(
        title=model.document.title if model_index is None else model.list_models()[model_index].name,
        reader=model.connection.host.kind,
        whole_document=model_index is None,
        identities=data.identities,
        boxes=boxes,
        properties=data.properties,
        values=data.values,
        get_shapes=get_shapes,
        reference_systems=reference_systems,
        to_world=to_world,
    )


def select_rows(revision: Revision, rows: Positions) -> Revision:
    """Return the part of `revision` that has its ascending `rows`."""
    new_rows, row_list = np.full(len(revision), -1, np.int32), rows.tolist()
    new_rows[rows] = np.arange(len(rows))
    identities = Identities._make([column[row] for row in row_list] for column in revision.identities)
    names, properties = set(identities.model), {}
    for key, column in revision.properties.items():
        if (is_selected := new_rows[column.rows] >= 0).any():
            properties[key] = PropertyColumn(
                column.label, new_rows[column.rows[is_selected]], column.codes[is_selected]
            )
    return replace(
        revision,
        identities=identities,
        boxes=revision.boxes[rows],
        properties=properties,
        get_shapes=lambda selected: revision.get_shapes(rows[selected]),
        reference_systems={name: system for name, system in revision.reference_systems.items() if name in names},
    )


def read_identities(elements: Items) -> Identities:
    """Read the columns that identify each of `elements`."""
    columns = elements.index.read_columns(Identities._fields, elements.positions)
    return Identities(*([to_text(value or "") for value in column.to_list()] for column in columns))


def _compute_world_transforms(model: Model, systems: dict[str, ReferenceSystem]) -> dict[str, Floats]:
    applied = [system for file in model.document.models if (system := file.reference_system) and system.applied]
    matrices = {
        name: compute_relative_transform(system, applied[0]) for name, system in systems.items() if system.applied
    }
    return {name: matrix for name, matrix in matrices.items() if not np.array_equal(matrix, np.eye(4))}


def _measure_in_file_coordinates(
    model: Model, items: Items, model_names: list[str], to_world: dict[str, Floats]
) -> tuple[Boxes, Shapes]:
    """Return each element's box with its parts, and its own shape. A world box cannot be rotated back."""
    shapes, names = create_empty_shapes(items.total), np.array(model_names)
    for name in dict.fromkeys(model_names):
        inverse = np.linalg.inv(to_world[name]) if name in to_world else None
        shapes[names == name] = measure_shapes(model, items.take(names == name), inverse)
    boxes = shapes["box"].copy()
    end_rows = items.positions.searchsorted(items.index.tree.ends[items.positions])
    for row in np.flatnonzero(end_rows > np.arange(items.total) + 1).tolist():
        parts = shapes["box"][row : end_rows[row]]
        boxes[row] = *np.fmin.reduce(parts[:, :3]), *np.fmax.reduce(parts[:, 3:])
    return boxes, shapes


def _read_property_data(items: Items, model_index: int | None) -> _PropertyData:
    dictionary = Dictionary()
    identities = read_identities(items)
    properties = _read_properties(items, dictionary)
    for name in _COMPARED_COLUMNS:
        codes = items.read_column(name).recode(dictionary, lambda value: value or None)
        properties[name] = PropertyColumn(name, np.arange(items.total, dtype=np.int32), codes)
    return _PropertyData(model_index, identities, properties, dictionary.values)


def _read_row_shapes(model: Model, items: Items, rows: Positions) -> Shapes:
    return read_shapes(model, items.take(rows))


def _read_properties(items: Items, dictionary: Dictionary) -> dict[str, PropertyColumn]:
    chunks: defaultdict[str, list[PropertyColumn]] = defaultdict(list)
    offset = 0
    for batch, scan in items.index.properties.scan_slices(items.positions):
        codes = dictionary.encode([None if is_blank(value) else value for value in scan.values])
        for hits in scan.hits:
            if _is_design_data(hits.spelling):
                label, rows = format_property_name(hits.spelling), to_positions(hits.items) + offset
                chunks[label.casefold()].append(PropertyColumn(label, rows, codes[hits.values]))
        offset += len(batch)
    return {key: _concatenate_columns(columns) for key, columns in chunks.items()}


def _concatenate_columns(columns: list[PropertyColumn]) -> PropertyColumn:
    rows, codes = [column.rows for column in columns], [column.codes for column in columns]
    return PropertyColumn(columns[0].label, np.concatenate(rows), np.concatenate(codes))


def _is_design_data(spelling: Spelling) -> bool:
    is_item_tab = spelling.category == "Item" and not spelling.internal_category
    return not (
        is_item_tab
        or spelling.internal_category in _VIEWER_CATEGORIES
        or format_property_name(spelling).casefold() in _REDUNDANT_PROPERTIES
    )
