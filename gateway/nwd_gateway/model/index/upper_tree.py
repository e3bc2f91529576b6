"""The top of the tree: the files and spatial containers with their children, down to storeys and layers."""

import importlib
import sys
import threading
from typing import NamedTuple

from nwd_gateway.model.index import ifc_names
from nwd_gateway.model.index.host_reader import HostReader
from nwd_gateway.model.index.tree import Tree, build_tree, read_subtree_slices
from nwd_host.contract.bulk_reads import NodeFlag
from nwd_host.contract.keys import Key

_NESTED_FILES = (".rvt", ".nwc", ".nwd", ".ifc")


class UpperTree(NamedTuple):
    tree: Tree
    storey_keys: list[Key]
    """IFC storeys and Revit layers, in tree order. A DWG's layers are not storeys."""
    layer_keys: list[Key]
    """The storeys and all other layers that have no geometry of their own."""
    object_keys: list[Key]
    """The remaining nodes whose children are unread: those that are on no storey or layer."""


def read_upper_tree(reader: HostReader) -> UpperTree:
    """Read the upper tree with one request per file or container."""
    slices = list(read_subtree_slices(reader, "", 0))
    storey_keys: list[Key] = []
    layer_keys: list[Key] = []
    object_keys: list[Key] = []
    pending = [(key, 0) for nodes in slices for key in nodes.keys]
    while pending:
        parent, depth = pending.pop()
        for nodes in read_subtree_slices(reader, parent, depth + 1):
            slices.append(nodes)
            for key, name, class_name, flags in zip(nodes.keys, nodes.names, nodes.classes, nodes.flags, strict=True):
                if key == parent:
                    continue
                class_name, is_layer = class_name.lower(), flags & NodeFlag.LAYER
                is_file = flags & NodeFlag.FILE or name.lower().endswith(_NESTED_FILES)
                if is_storey := class_name == ifc_names.STOREY or (is_layer and flags & NodeFlag.REVIT):
                    storey_keys.append(key)
                if not is_storey and (is_file or class_name in ifc_names.CONTAINERS or class_name == "ifcsite"):
                    pending.append((key, depth + 1))
                elif (is_storey or is_layer) and not flags & NodeFlag.GEOMETRY:
                    layer_keys.append(key)
                else:
                    object_keys.append(key)
    tree = build_tree(slices)
    # Only upper-case class names need the schema, in `to_schema_case`.
    if any(ifc_names.is_ifc_class(name) and str(name).isupper() for name in tree.classes.dictionary.values):
        _import_in_background("ifcopenshell")
    return UpperTree(tree, sorted(storey_keys), sorted(layer_keys), sorted(object_keys))


def _import_in_background(module_name: str) -> None:
    """Import `module_name`, which `ifc_names.to_schema_case` needs later, while the host runs the next searches."""
    if module_name not in sys.modules:
        threading.Thread(target=importlib.import_module, args=(module_name,), name="nwd-import").start()
