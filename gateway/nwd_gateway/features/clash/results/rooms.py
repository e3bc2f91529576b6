"""The room of a clash point, from the meshes of the spaces."""

import numpy as np

from nwd_gateway.core.jobs import report_progress
from nwd_gateway.features.clash.results.separation import read_bodies
from nwd_gateway.model.index.column import Positions
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.index.values import to_text
from nwd_host.geometry.arrays import Floats
from nwd_host.geometry.box_tree import compute_box_distances

_SEARCH_RADIUS_M = 1.0
"""Clashes are in walls and ceiling voids, just outside a room's own volume."""
_TIE_M = 1e-4


def find_rooms(model: Model, spaces: Positions, points: Floats) -> list[str]:
    """Return for each of `points` the name of the nearest of `spaces` within 1 m, or an empty string.

    Of spaces that are equally near, such as an apartment and a room in it, the smallest is chosen.
    """
    index = model.get_index()
    boxes = index.boxes.read_boxes(spaces)
    x_order = np.argsort(points[:, 0])
    sorted_x = points[x_order, 0]
    rows_by_space = {}
    for space in np.argsort(np.prod(boxes[:, 3:] - boxes[:, :3], axis=1)).tolist():
        box = boxes[space]
        rows = x_order[slice(*np.searchsorted(sorted_x, (box[0] - _SEARCH_RADIUS_M, box[3] + _SEARCH_RADIUS_M)))]
        if len(rows := rows[compute_box_distances(np.tile(points[rows], 2), box) <= _SEARCH_RADIUS_M]):
            rows_by_space[space] = rows
    all_bodies = zip(rows_by_space, read_bodies(model, spaces[list(rows_by_space)]), strict=True)
    bodies = {space: body for space, body in all_bodies if body is not None}

    nearest, distances = np.full(len(points), -1), np.full(len(points), _SEARCH_RADIUS_M + 2 * _TIE_M)
    # A point inside a space needs no distance to any other.
    for space, body in bodies.items():
        rows = rows_by_space[space]
        rows = rows[nearest[rows] < 0]
        rows = rows[body.contains(points[rows])]
        nearest[rows], distances[rows] = space, 0
    for done_count, (space, body) in enumerate(bodies.items()):
        report_progress("Finding the rooms of the clashes", done_count, len(bodies))
        rows = rows_by_space[space]
        rows = rows[compute_box_distances(np.tile(points[rows], 2), boxes[space]) < distances[rows] - _TIE_M]
        gaps = body.compute_distances(points[rows])
        is_nearer = gaps < distances[rows] - _TIE_M
        nearest[rows[is_nearer]], distances[rows[is_nearer]] = space, gaps[is_nearer]

    columns = (column.to_list() for column in index.read_columns(["name", "IFC::LongName"], spaces, must_exist=False))
    names = [" ".join(dict.fromkeys(to_text(part) for part in parts if part)) for parts in zip(*columns, strict=True)]
    names.append("")
    return [names[space] for space in nearest.tolist()]
