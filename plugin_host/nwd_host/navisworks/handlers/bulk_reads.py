"""The document, its tree and its properties. The loops are in bundle/Readers."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from NwdMcp import BoxReader, PropertyReader, TreeReader
from System import Array, String

from nwd_host.contract.bulk_reads import (
    Placement,
    PropertyName,
    ReadBoxes,
    ReadNodes,
    ReadPlacement,
    ReadProperties,
    ReadTree,
    ReadValues,
)
from nwd_host.contract.document import CountSelection, DocumentInfo, ReadDocument
from nwd_host.contract.item_queries import ReadLayerObjects
from nwd_host.navisworks.adapter import NavisworksAdapter, translate_unknown_key
from nwd_host.navisworks.replies import copy_reply
from nwd_host.server.adapter import RawJson, handler

_ANY_DEPTH = 2**31 - 1


@handler
def read_document(host: NavisworksAdapter, request: ReadDocument) -> DocumentInfo:
    """Return the description of the open document."""
    return host.describe_document()


@handler
def count_selection(host: NavisworksAdapter, request: CountSelection) -> int:
    """Return the number of selected items."""
    return int(host.document.CurrentSelection.SelectedItems.Count)


@handler
def read_tree(host: NavisworksAdapter, request: ReadTree) -> RawJson:
    """Return one slice of the tree under `request.root`, resuming after the key `request.after`."""
    max_depth = _ANY_DEPTH if request.max_depth is None else min(request.max_depth, _ANY_DEPTH)
    with translate_unknown_key():
        return copy_reply(TreeReader(host.document).ReadTree(request.root, max_depth, request.after or ""))


@handler
def read_nodes(host: NavisworksAdapter, request: ReadNodes) -> RawJson:
    """Return the tree nodes of `request.keys`."""
    with translate_unknown_key():
        return copy_reply(TreeReader(host.document).ReadNodes(",".join(request.keys)))


@handler
def read_values(host: NavisworksAdapter, request: ReadValues) -> RawJson:
    """Return the values of the properties `request.names` for `request.keys`."""
    with _open_property_reader(host, request.names) as reader:
        return copy_reply(reader.Read(host.document, ",".join(request.keys)))


@handler
def read_layer_objects(host: NavisworksAdapter, request: ReadLayerObjects) -> RawJson:
    """Return one slice of the objects under `request.layer_keys`, with the properties `request.names`."""
    layer_keys = ",".join(request.layer_keys)
    with _open_property_reader(host, request.names) as reader:
        return copy_reply(TreeReader(host.document).ReadLayerObjects(layer_keys, request.after or "", reader))


@contextmanager
def _open_property_reader(host: NavisworksAdapter, names: list[PropertyName]) -> Iterator[Any]:
    """Yield the `PropertyReader` of `names`, and record whether it read a value that hiding or coloring changes."""
    categories = Array[String]([name.category for name in names])
    reader = PropertyReader.ForProperties(categories, Array[String]([name.name for name in names]))
    with translate_unknown_key():
        yield reader
    host.changes.appearance_was_read |= reader.HasReadAppearance


@handler
def read_properties(host: NavisworksAdapter, request: ReadProperties) -> RawJson:
    """Return all properties of `request.keys`."""
    with translate_unknown_key():
        return copy_reply(PropertyReader.ForAllProperties().Read(host.document, ",".join(request.keys)))


@handler
def read_boxes(host: NavisworksAdapter, request: ReadBoxes) -> RawJson:
    """Return the bounding boxes of `request.keys`."""
    with translate_unknown_key():
        return copy_reply(BoxReader.Read(host.document, ",".join(request.keys)))


@handler
def read_placement(host: NavisworksAdapter, request: ReadPlacement) -> Placement | None:
    """Return the placement of `request.key` in meters, or None unless its geometry is a single fragment.

    Navisworks stores no placement for an element, only the transform of its geometry, whose rows are the axes.
    """
    item = host.get_item(request.key)
    geometry = item.FindFirstGeometry() if item.HasGeometry or item.IsComposite or item.IsInsert else None
    if geometry is None or geometry.FragmentCount != 1:
        return None
    transform = geometry.ActiveTransform
    axes = [[transform.Linear.Get(row, column) for column in range(3)] for row in (0, 2)]
    x_axis, z_axis = ([component / (math.hypot(*axis) or 1) for component in axis] for axis in axes)
    origin = transform.Translation.Multiply(host.meters_per_unit)
    return Placement(origin=(origin.X, origin.Y, origin.Z), x_axis=x_axis, z_axis=z_axis)
