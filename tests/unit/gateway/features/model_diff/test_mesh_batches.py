"""However a host cuts its triangles into slices, batch element is measured whole."""

from types import SimpleNamespace

import numpy as np
import pytest

from nwd_gateway.features.model_diff.meshes import _iter_triangle_batches
from nwd_host.contract.meshes import MeshSlice

COUNTS = [3, 0, 7, 1, 0, 0, 12, 2, 0]
ROWS = np.array([0, 0, 0, 1, 2, 3, 3, 5, 6], np.int32)


@pytest.mark.parametrize("capacity", [1, 2, 3, 5, 10, 11, 100])
def test_no_element_is_split_between_batches(capacity):
    def call(request):
        counts, start, resume = [], request.resume, 0
        for key in request.keys:
            counts.append(min(COUNTS[int(key)] - start, capacity - sum(counts)))
            if sum(counts) == capacity:
                resume = (start + counts[-1]) % COUNTS[int(key)]
                break
            start = 0
        corners = np.repeat(np.array(request.keys[: len(counts)], "<f8"), np.array(counts) * 9)
        return MeshSlice(counts=counts, resume=resume, corners=corners.tobytes(), colours=bytes(4 * sum(counts)))

    nodes = SimpleNamespace(total=len(COUNTS), get_keys=lambda: list(map(str, range(len(COUNTS)))))
    triangles, owners = zip(*_iter_triangle_batches(SimpleNamespace(call=call), nodes, ROWS), strict=True)
    assert [row for batch in owners for row in np.unique(batch)] == [0, 1, 3, 5]
    assert np.concatenate(owners).tolist() == np.repeat(ROWS, COUNTS).tolist()
    assert np.concatenate(triangles)[:, 0, 0].tolist() == np.repeat(range(len(COUNTS)), COUNTS).tolist()
