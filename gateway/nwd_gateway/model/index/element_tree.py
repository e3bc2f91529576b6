"""The *element tree*: the model's tree without the nodes inside regular elements, which a total does not need.

The host reads each element's node and properties through one wrapper, in one pass.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import compress

import numpy as np

from nwd_gateway.core.jobs import prefetch_slices, report_progress
from nwd_gateway.model.index.element_search import ElementSearch
from nwd_gateway.model.index.host_reader import HostReader
from nwd_gateway.model.index.index import Stores
from nwd_gateway.model.index.tree import Tree, TreeBuilder, read_ancestor_slices
from nwd_host.contract.bulk_reads import NodeFlag, PropertyName, ValueSlice
from nwd_host.contract.item_queries import LayerObjects, ReadLayerObjects
from nwd_host.contract.keys import Key

_LAYERS_PER_REQUEST = 200


def read_element_tree(
    reader: HostReader, search: ElementSearch, names: Sequence[PropertyName], create_stores: Callable[[Tree], Stores]
) -> Stores | None:
    """Read the element tree with the properties `names` of its objects. Return None if the whole tree is needed."""
    if not reader.has_primitive(ReadLayerObjects) or search.irregular_keys is None:
        return None
    unique_names = list(dict.fromkeys(names))
    builder = TreeBuilder()
    for nodes in read_ancestor_slices(reader, search.irregular_keys):
        builder.add_nodes(nodes)
    object_keys: list[Key] = []
    value_slices: list[ValueSlice] = []
    for objects in prefetch_slices(_read_object_slices(reader, search.layer_keys, unique_names)):
        builder.add_nodes(nodes := objects.nodes)
        object_keys += compress(nodes.keys, (np.array(nodes.flags, np.int32) & NodeFlag.COLLECTION.value) == 0)
        value_slices.append(objects.values)
        report_progress("Reading the elements", len(object_keys))
    stores = create_stores(tree := Tree(builder))
    if not stores.elements.assign_regular_elements(search):
        return None
    positions = tree.get_positions(object_keys)
    targets = list(map(stores.properties.get_stored, unique_names))
    for values in value_slices:
        stores.properties.store_slice(targets, positions, values)
        positions = positions[values.done :]
    return stores


def _read_object_slices(reader: HostReader, layer_keys: list[Key], names: list[PropertyName]) -> Iterator[LayerObjects]:
    start = 0
    after: Key | None = None
    while batch := layer_keys[start : start + _LAYERS_PER_REQUEST]:
        objects = reader.call(ReadLayerObjects(layer_keys=batch, after=after, names=names))
        yield objects
        after = objects.nodes.keys[-1] if objects.nodes.more else None
        start = bisect_right(layer_keys, after) - 1 if after else start + len(batch)
