"""The position of points relative to the nearest grid lines."""

from collections.abc import Sequence

import numpy as np

from nwd_host.contract.views import GridLine
from nwd_host.geometry.arrays import Floats, compute_lengths, dot

_MAX_CROSSING_COSINE = np.cos(np.radians(30))


def describe_grid_offsets(lines: Sequence[GridLine], points: Floats) -> list[str]:
    """Return a text such as "B +1.250, 3 -0.400" for each world point of `points` (n, 3); empty without `lines`.

    It has the nearest line and the nearest that crosses it, each with the perpendicular offset in meters. An offset
    is positive towards +x or +y, whichever it is more nearly along.
    """
    named = [(line.name, segment) for line in lines for segment in line.segments if segment[:2] != segment[2:]]
    if not named:
        return [""] * len(points)
    segments = np.array([segment for _, segment in named])
    starts, vectors = segments[:, :2], segments[:, 2:] - segments[:, :2]
    lengths = compute_lengths(vectors)
    directions = vectors / lengths[:, None]
    normals = directions[:, ::-1] * (-1, 1)
    normals *= np.sign(normals[np.arange(len(normals)), abs(normals).argmax(axis=1)])[:, None]
    texts = []
    for point in points[:, :2]:
        along, offsets = dot(point - starts, directions), dot(point - starts, normals)
        distances = np.hypot(along - along.clip(0, lengths), offsets)
        nearest = [int(distances.argmin())]
        if len(crossing := np.flatnonzero(abs(directions @ directions[nearest[0]]) < _MAX_CROSSING_COSINE)):
            nearest.append(int(crossing[distances[crossing].argmin()]))
        nearest.sort(key=lambda index: (named[index][0][:1].isdigit(), named[index][0]))
        texts.append(", ".join(f"{named[index][0]} {offsets[index]:+z.3f}" for index in nearest))
    return texts
