"""The binary form in which triangles reach the browser. viewer.js in the gateway's page templates decodes it.

A packet is the 32-bit length of a JSON header, the header, and the arrays that it lists, each padded to four bytes.
Packets can be concatenated. A part is a run of faces with the same item and color.
"""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nwd_host.geometry.arrays import Floats


def encode_mesh_packet(
    vertices: Floats, faces: NDArray[Any], items: NDArray[Any], colors: NDArray[np.uint8], step: float | None = None
) -> bytes:
    """Return the packet of `faces`, which index `vertices` in meters. `items` and RGBA `colors` are per face.

    With `step`, coordinates are rounded to its multiples and all indexes are stored as differences, to compress well.
    """
    packed_colors = np.ascontiguousarray(colors).view("<u4")[:, 0]
    is_start = np.append(True, (np.diff(items) != 0) | (np.diff(packed_colors) != 0))
    starts = np.flatnonzero(is_start)
    # Single precision is only accurate near the origin.
    origin = np.median(vertices[:: len(vertices) // 1000 + 1], axis=0).round()
    if step:
        coordinates = _shrink_integers(np.diff(np.rint((vertices - origin) / step), axis=0, prepend=0))
        indexes = _shrink_integers(np.diff(faces.ravel(), prepend=0))
    else:
        coordinates, indexes = (vertices - origin).astype("<f4"), faces.astype("<i4")
    arrays = {
        "vertices": coordinates,
        "faces": indexes,
        "starts": starts.astype("<i4"),
        "items": items[starts].astype("<i4"),
        "colors": colors[starts],
    }
    layout = [(name, array.dtype.name, array.size) for name, array in arrays.items()]
    header = _pad_bytes(json.dumps({"origin": origin.tolist(), "step": step, "arrays": layout}).encode())
    return b"".join([len(header).to_bytes(4, "little"), header, *(_pad_bytes(a.tobytes()) for a in arrays.values())])


def _shrink_integers(values: NDArray[Any]) -> NDArray[Any]:
    magnitude = np.abs(values).max()
    return values.astype("<i2" if magnitude < 2**15 else "<i4")


def _pad_bytes(content: bytes) -> bytes:
    return content + b" " * (-len(content) % 4)
