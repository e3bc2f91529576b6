"""Bulk reads of the tree and the properties."""

import time
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from nwd_host.contract.bulk_reads import (
    NodeFlag,
    Nodes,
    Placement,
    PropertyHits,
    ReadNodes,
    ReadPlacement,
    ReadProperties,
    ReadTree,
    ReadValues,
    Spelling,
    TypedValue,
    Value,
    ValueSlice,
)
from nwd_host.contract.keys import Key, encode_key_step, get_subtree_end
from nwd_host.ifc.document import IfcDocument, Item
from nwd_host.ifc.host import IfcHost
from nwd_host.ifc.model import IfcModel
from nwd_host.ifc.placement import get_world_placement
from nwd_host.ifc.properties import PropertySelector, ValuesByName
from nwd_host.ifc.source_file import SCHEMA_ERRORS, build_schema_error
from nwd_host.ifc.tree import REPRESENTATION_INDEX, Entity
from nwd_host.server.adapter import handler

# This host has no UI thread to yield to: a slice only has to be short enough for cancellation.
_SLICE_S = 0.5
_NODES_PER_SLICE = 50_000


@handler
def read_tree(host: IfcHost, request: ReadTree) -> Nodes:
    """Return the next slice of the subtree `request.root`, or of the document, in tree order."""
    rows = list(islice(_walk_tree(host.document, request), _NODES_PER_SLICE + 1))
    return _build_nodes(rows[:_NODES_PER_SLICE], more=len(rows) > _NODES_PER_SLICE)


@handler
def read_nodes(host: IfcHost, request: ReadNodes) -> Nodes:
    """Return the nodes `request.keys`."""
    return _build_nodes([(key, *host.document.get_item(key)) for key in request.keys], more=False)


@handler
def read_values(host: IfcHost, request: ReadValues) -> ValueSlice:
    """Return the properties `request.names` of as many of `request.keys` as fit in one time slice."""
    return _read_value_slice(host.document, request.keys, PropertySelector(request.names))


@handler
def read_properties(host: IfcHost, request: ReadProperties) -> ValueSlice:
    """Return all properties of as many of `request.keys` as fit in one time slice."""
    return _read_value_slice(host.document, request.keys, PropertySelector(None))


@handler
def read_placement(host: IfcHost, request: ReadPlacement) -> Placement | None:
    """Return the placement of the item `request.key` in world coordinates, in metres."""
    item = host.document.get_item(request.key)
    return get_world_placement(item.entity, item.model.units.meters_per_unit, item.model.to_world)


def _walk_tree(document: IfcDocument, request: ReadTree) -> Iterator[tuple[Key, IfcModel, int]]:
    """Yield a row of key, model and position for each node that `request` selects."""
    root: Item | None = document.get_item(request.root) if request.root else None
    after = request.after or ""
    for model_index, model in enumerate(document.models):
        prefix = encode_key_step(model_index)
        if (root and root.model is not model) or get_subtree_end(prefix) < after:
            continue
        paths, depths = model.tree.paths, model.tree.depths
        start = root.position if root else 0
        end = bisect_left(paths, get_subtree_end(paths[start]))
        if after.startswith(prefix):
            start = max(start, bisect_right(paths, after[len(prefix) :]))
        for position in range(start, end):
            if request.max_depth is None or depths[position] <= request.max_depth:
                yield prefix + paths[position], model, position


def _build_nodes(rows: Iterable[tuple[Key, IfcModel, int]], *, more: bool) -> Nodes:
    nodes = Nodes(keys=[], depths=[], names=[], classes=[], guids=[], flags=[], more=more)
    geometry, has_children = int(NodeFlag.GEOMETRY), int(NodeFlag.HAS_CHILDREN)
    for key, model, position in rows:
        entity, depths = model.tree.entities[position], model.tree.depths
        ifc_class = entity.is_a() if position else "File"
        flags = has_children if position + 1 < len(depths) and depths[position + 1] > depths[position] else 0
        if ifc_class not in ("File", "IfcProject") and entity.get_argument(REPRESENTATION_INDEX) is not None:
            flags |= geometry
        nodes.keys.append(key)
        nodes.depths.append(depths[position])
        nodes.names.append(str(entity.get_argument(2) or "") if position else model.path.name)
        nodes.classes.append(ifc_class)
        nodes.guids.append(model.tree.get_global_id(position))
        nodes.flags.append(flags)
    return nodes


def _read_value_slice(document: IfcDocument, keys: list[Key], selector: PropertySelector) -> ValueSlice:
    readers: dict[IfcModel, Callable[[Entity], ValuesByName]] = {}
    codes: dict[Value, int] = {}
    columns: dict[tuple[str, str], tuple[list[int], list[int]]] = {}
    item_index, deadline = 0, time.monotonic() + _SLICE_S
    for key in keys:
        item = document.get_item(key)
        if item.model not in readers:
            readers[item.model] = item.model.properties.build_reader(selector)
        try:
            item_values = readers[item.model](item.entity)
        except SCHEMA_ERRORS:
            raise build_schema_error(item.model.path.name, f"the data of #{item.entity.id()}") from None
        for spelling, value in item_values.items():
            if spelling not in columns:
                columns[spelling] = ([], [])
            items, values = columns[spelling]
            items.append(item_index)
            values.append(codes.setdefault(value, len(codes)))
        item_index += 1
        if time.monotonic() > deadline:
            break
    hits = [
        PropertyHits.model_construct(wanted=name_index, spelling=Spelling(*spelling), items=items, values=values)
        for spelling, (items, values) in columns.items()
        for name_index in selector.get_indices(*spelling)
    ]
    # Where the schema wants text, a file may still have a number.
    distinct = [value if isinstance(value, str | TypedValue) else str(value) for value in codes]
    return ValueSlice.model_construct(done=item_index, values=distinct, hits=hits)
