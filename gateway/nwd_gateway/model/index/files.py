"""The files of a document, including those nested in an NWD."""

from bisect import bisect_right
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from nwd_gateway.model.index.host_reader import HostReader
from nwd_gateway.model.index.tree import build_tree, read_ancestor_slices, read_subtree_slices
from nwd_host.contract.bulk_reads import NodeFlag
from nwd_host.contract.capabilities import Capability
from nwd_host.contract.document import ModelInfo
from nwd_host.contract.keys import Key, encode_key_step


class FileRoot(NamedTuple):
    """The root node of one file."""

    key: Key
    name: str
    document_index: int
    """The index in `DocumentInfo.models` of this file, or of the NWD that contains it."""

    @property
    def is_nested(self) -> bool:
        return self.key != encode_key_step(self.document_index)


class DocumentFiles(NamedTuple):
    models: list[FileRoot]
    """In tree order. None contains another."""
    containers: list[FileRoot]
    """The NWDs, whose children are all files."""


def read_files(reader: HostReader, infos: Sequence[ModelInfo]) -> DocumentFiles:
    """Read the file roots at and below the document's models `infos`, without walking any model."""
    pending = [FileRoot(encode_key_step(index), info.name, index) for index, info in enumerate(infos)]
    if not reader.connection.supports(Capability.NESTED_MODELS):
        return DocumentFiles(pending, [])
    files = DocumentFiles([], [])
    while pending:
        roots = build_tree(read_ancestor_slices(reader, [file.key for file in pending]))
        first_child_keys = [
            key + encode_key_step(0)
            for key in roots.get_keys(roots.all_positions[roots.has_flag(NodeFlag.HAS_CHILDREN, roots.all_positions)])
        ]
        tree = build_tree(read_ancestor_slices(reader, first_child_keys))
        file_keys = set(tree.get_keys(tree.all_positions[tree.has_flag(NodeFlag.FILE, tree.all_positions)]))
        nested: list[FileRoot] = []
        for file in pending:
            depth = int(roots.depths[roots.get_positions([file.key])[0]])
            children = _read_child_files(reader, file, depth) if file.key + encode_key_step(0) in file_keys else []
            (files.containers if children else files.models).append(file)
            nested += children
        pending = nested
    return DocumentFiles(sorted(files.models), sorted(files.containers))


def _read_child_files(reader: HostReader, parent: FileRoot, depth: int) -> list[FileRoot]:
    """Return the children of `parent` if all of them are files, else an empty list."""
    children = []
    for nodes in read_subtree_slices(reader, parent.key, depth + 1):
        for key, name, flags in zip(nodes.keys, nodes.names, nodes.flags, strict=True):
            if not flags & NodeFlag.FILE:
                return []
            if key != parent.key:
                children.append(FileRoot(key, name, parent.document_index))
    return children


def find_model_index(models: Sequence[FileRoot], key: Key) -> int:
    """Return the index in `models` of the model that contains `key`, or -1 for the root of an NWD."""
    index = bisect_right(models, key, key=attrgetter("key")) - 1
    return index if index >= 0 and key.startswith(models[index].key) else -1
