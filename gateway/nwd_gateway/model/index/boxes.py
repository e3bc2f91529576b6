"""World bounding boxes, read once per item."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from nwd_gateway.core.jobs import FairLock
from nwd_gateway.model.index.column import Positions
from nwd_gateway.model.index.host_reader import HostReader, read_missing
from nwd_gateway.model.index.sizes import SizeStore
from nwd_gateway.model.index.tree import Tree
from nwd_host.common.caches import Caches
from nwd_host.contract.bulk_reads import ReadBoxes

Boxes = NDArray[np.float64]
"""One row of minimum x, y, z and maximum x, y, z per item; NaN for an item without geometry."""

_NO_BOX = (np.nan,) * 6


class BoxStore:
    def __init__(self, reader: HostReader, tree: Tree) -> None:
        self._reader = reader
        self.tree = tree
        self._is_read = np.zeros(len(tree), np.bool_)
        self._lock = FairLock()
        self.caches = Caches()

    @cached_property
    def _boxes(self) -> Boxes:
        return np.empty((len(self.tree), 6))

    @cached_property
    def sizes(self) -> SizeStore:
        """The size columns, which are valid as long as the boxes are."""
        return SizeStore(self._reader, self.tree)

    def read_boxes(self, positions: Positions) -> Boxes:
        """Return the boxes of `positions` in meters, reading those that are not cached."""
        read_missing(positions, lambda batch: ~self._is_read[batch], self._read_batch, self._lock, "Measuring items")
        return self._boxes[positions]

    def _read_batch(self, batch: Positions) -> int:
        boxes = self._reader.call(ReadBoxes(keys=self.tree.get_keys(batch))).boxes
        self._boxes[batch[: len(boxes)]] = [box or _NO_BOX for box in boxes]
        self._is_read[batch[: len(boxes)]] = True
        return len(boxes)


def compute_union_box(boxes: Boxes) -> Boxes | None:
    """Return the box that encloses all `boxes`, or None if none has geometry."""
    valid = boxes[~np.isnan(boxes[:, 0])]
    return np.concatenate([valid[:, :3].min(axis=0), valid[:, 3:].max(axis=0)]) if len(valid) else None
