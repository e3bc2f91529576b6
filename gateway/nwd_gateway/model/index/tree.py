"""The model's tree as columns, in tree order: a node's descendants are the rows that follow it."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from nwd_gateway.core.jobs import FairLock, report_progress
from nwd_gateway.model.index.column import Codes, Column, Dictionary, Mask, Positions, mask_to_positions
from nwd_gateway.model.index.host_reader import HostReader
from nwd_host.common.errors import NwdError
from nwd_host.contract.bulk_reads import NodeFlag, Nodes, ReadNodes, ReadTree
from nwd_host.contract.keys import Key, get_key_lineage


class TreeBuilder:
    """Collects slices compactly, in any order."""

    def __init__(self) -> None:
        self.node_count = 0
        self.dictionaries = (Dictionary(), Dictionary(), Dictionary())
        self.keys = [np.empty(0, "S1")]
        self.fields: list[Codes] = [np.empty((5, 0), np.int32)]

    def add_nodes(self, nodes: Nodes) -> None:
        """Append the slice `nodes`."""
        names, classes, guids = self.dictionaries
        self.node_count += len(nodes.keys)
        self.keys.append(np.array(nodes.keys, "S"))
        codes = (
            names.encode(nodes.names),
            classes.encode(nodes.classes),
            guids.encode([guid or None for guid in nodes.guids]),
        )
        self.fields.append(np.array([nodes.depths, nodes.flags, *codes], np.int32))


class Tree:
    """The whole tree, or a part of it that holds every ancestor of each of its nodes."""

    def __init__(self, builder: TreeBuilder) -> None:
        self._keys, order = np.unique(np.concatenate(builder.keys), return_index=True)
        self.depths, self._flags, *codes = np.concatenate(builder.fields, axis=1).take(order, axis=1)
        self.names, self.classes, self.guids = map(Column, codes, builder.dictionaries, strict=True)
        self.all_positions: Positions = np.arange(len(order), dtype=np.int32)
        self.roots = mask_to_positions(self.depths == 0)
        self.parents: Positions = np.full(len(order), -1, np.int32)
        self.ends: Positions = np.zeros(len(order), np.int32)
        """One past each node's last descendant."""
        previous_level = self.roots
        for depth in range(int(self.depths.max(initial=-1)) + 1):
            level = mask_to_positions(self.depths == depth)
            boundaries = np.append(mask_to_positions(self.depths <= depth), np.int32(len(order)))
            self.ends[level] = boundaries[np.searchsorted(boundaries, level, "right")]
            if depth:
                self.parents[level] = previous_level[np.searchsorted(previous_level, level) - 1]
            previous_level = level

    def __len__(self) -> int:
        return len(self.all_positions)

    def get_keys(self, positions: Positions) -> list[Key]:
        """Return the key of each of `positions`."""
        keys: list[Key] = self._keys[positions].astype("U").tolist()
        return keys

    def find_positions(self, keys: Sequence[Key]) -> Positions:
        """Return the position of each of `keys`, or -1."""
        requested = np.array(keys, "S")
        positions = np.searchsorted(self._keys, requested).clip(max=len(self) - 1)
        if not len(self):
            return np.full(len(keys), -1, np.int32)
        return np.where(self._keys[positions] == requested, positions, -1).astype(np.int32)

    def get_positions(self, keys: Sequence[Key]) -> Positions:
        """Return the position of each of `keys`. Raise NOT_FOUND if one is not in the tree."""
        positions = self.find_positions(keys)
        if (positions < 0).any():
            message = f"No item has that id. Received an id that ends in -{keys[int(positions.argmin())][:80]}."
            raise NwdError("NOT_FOUND", message, "Take ids from nwd_find_items.")
        return positions

    def has_flag(self, flag: NodeFlag, positions: Positions) -> Mask:
        """Return the mask of `positions` that have any bit of `flag`."""
        mask: Mask = (self._flags[positions] & int(flag)) != 0
        return mask

    def get_roots(self, positions: Positions) -> Positions:
        """Return the root above each of `positions`."""
        return self.roots[np.searchsorted(self.roots, positions, "right") - 1]

    def expand_subtrees(self, positions: Positions) -> Positions:
        """Return `positions` and all their descendants, in tree order."""
        topmost = self.select_topmost(positions)
        sizes = self.ends[topmost] - topmost
        offsets = np.repeat(topmost - (np.cumsum(sizes) - sizes), sizes)
        rows: Positions = (np.arange(len(offsets)) + offsets).astype(np.int32)
        return rows

    def select_topmost(self, positions: Positions) -> Positions:
        """Return the `positions` that have no ancestor among the others, in tree order."""
        ordered = np.sort(positions)
        covered_until = np.maximum.accumulate(self.ends[ordered])
        return ordered[ordered >= np.append(np.int32(0), covered_until)[:-1]]

    def expand_ancestors(self, positions: Positions) -> Positions:
        """Return `positions` and all their ancestors, in tree order."""
        is_visited = np.zeros(len(self), np.bool_)
        while len(positions := positions[~is_visited[positions]]):
            is_visited[positions] = True
            positions = self.parents[positions]
            positions = positions[positions >= 0]
        return mask_to_positions(is_visited)

    def to_mask(self, positions: Positions) -> Mask:
        """Return a mask over all nodes that is true at `positions`."""
        mask = np.zeros(len(self), np.bool_)
        mask[positions] = True
        return mask


def read_subtree_slices(reader: HostReader, root: Key, max_depth: int | None) -> Iterator[Nodes]:
    """Yield the subtree of `root` down to `max_depth`, in the slices in which `reader` returns it."""
    after = None
    while True:
        nodes = reader.call(ReadTree(root=root, max_depth=max_depth, after=after))
        yield nodes
        if not nodes.more:
            return
        after = nodes.keys[-1]


def read_ancestor_slices(reader: HostReader, keys: Iterable[Key]) -> Iterator[Nodes]:
    """Yield the nodes of `keys` and their ancestors, in the slices in which `reader` returns them."""
    pending = sorted({ancestor for key in keys for ancestor in get_key_lineage(key)})
    while pending:
        nodes = reader.call(ReadNodes(keys=pending))
        yield nodes
        pending = pending[len(nodes.keys) :]


def build_tree(slices: Iterable[Nodes]) -> Tree:
    """Return the tree of `slices`, reporting progress."""
    builder = TreeBuilder()
    for nodes in slices:
        builder.add_nodes(nodes)
        report_progress("Reading the model tree", builder.node_count)
    return Tree(builder)


class WholeTreeLoader:
    """Reads the whole tree once. After a cancelled job, the next resumes from the slices already read."""

    def __init__(self) -> None:
        self.tree: Tree | None = None
        self._builder = TreeBuilder()
        self._last_key: Key | None = None
        self._lock = FairLock()

    def load_tree(self, reader: HostReader) -> Tree:
        """Return the whole tree, reading its remaining slices through `reader`."""
        while self.tree is None:
            report_progress("Reading the model tree", self._builder.node_count)
            with self._lock.hold():
                if self.tree is None:
                    self._read_slice(reader)
        return self.tree

    def _read_slice(self, reader: HostReader) -> None:
        nodes = reader.call(ReadTree(after=self._last_key))
        self._builder.add_nodes(nodes)
        if nodes.more:
            self._last_key = nodes.keys[-1]
        else:
            self.tree, self._builder = Tree(self._builder), TreeBuilder()
