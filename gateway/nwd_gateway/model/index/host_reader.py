"""Reads from a host in slices, for one revision of its document."""

from collections.abc import Callable

import numpy as np

from nwd_gateway.core.jobs import FairLock, report_progress
from nwd_gateway.hosts.connection import Connection
from nwd_gateway.model.index.column import Mask, Positions, sort_unique
from nwd_host.contract.primitive import Primitive
from nwd_host.contract.wire import ExpectedRevisions

_INITIAL_BATCH_SIZE = 2048
_MIN_BATCH_SIZE = 128
_MAX_BATCH_SIZE = 65_536


class HostReader:
    """The host rejects every read once the revisions have changed, so slices of two revisions are never mixed."""

    def __init__(self, connection: Connection, expected_revisions: ExpectedRevisions) -> None:
        self.connection = connection
        self._expected_revisions = expected_revisions

    def call[R](self, request: Primitive[R]) -> R:
        """Send `request` and return its result. Raise DOCUMENT_CHANGED if the revisions have changed."""
        return self.connection.call(request, self._expected_revisions)

    def has_primitive(self, primitive: type) -> bool:
        """Return whether the host implements `primitive`."""
        return primitive.__name__ in self.connection.primitive_names


def read_missing(
    positions: Positions,
    is_unread: Callable[[Positions], Mask],
    read_batch: Callable[[Positions], int],
    lock: FairLock,
    progress_label: str,
) -> None:
    """Call `read_batch` for the `positions` that `is_unread` selects, reporting progress as `progress_label`.

    `read_batch` returns how many leading positions of its batch it read. `lock` is held per batch, so jobs that need
    the same items share the work.
    """
    pending = sort_unique(positions[is_unread(positions)])
    offset, batch_size = 0, _INITIAL_BATCH_SIZE
    while offset < len(pending):
        report_progress(progress_label, offset, len(pending))
        with lock.hold():
            window = pending[offset : offset + batch_size]
            batch = window[is_unread(window)]
            read_count = read_batch(batch) if len(batch) else 0
        if read_count < len(batch):
            offset = int(np.searchsorted(pending, batch[read_count]))
            batch_size = max(read_count + read_count // 2, _MIN_BATCH_SIZE)
        else:
            offset += len(window)
            batch_size = min(batch_size * 2, _MAX_BATCH_SIZE)
