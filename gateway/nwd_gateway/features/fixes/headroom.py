"""The clear height below elements that have been moved."""

from collections.abc import Iterator, Mapping

import numpy as np

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.features.fixes.federation import Federation
from nwd_gateway.model.geometry.floors import select_floors
from nwd_host.geometry.arrays import Floats, Indices
from nwd_host.geometry.body import Body
from nwd_host.geometry.proximity import BodyGroup, find_clearance_below

_NO_TRIANGLES = np.empty((0, 3, 3))


def measure_headroom(federation: Federation, moved: Mapping[int, Body]) -> float | None:
    """Return the clear height in meters from the bodies `moved` down to a floor; None if no floor is below them."""
    bodies = list(moved.values())
    boxes = np.array([body.box for body in bodies])
    # A slab that starts above the underside is a soffit, even if the bodies reach into it.
    shaft = np.array([*boxes[:, :2].min(axis=0), -np.inf, *boxes[:, 3:5].max(axis=0), boxes[:, 2].min()])
    below = federation.get_items(element for element in federation.find_near(shaft, 0.0) if element not in moved)
    floors = below.positions[select_floors(below)]

    def read_floors(rows: Indices) -> Iterator[Floats]:
        elements = floors[rows].tolist()
        floor_bodies = federation.read_bodies(elements)
        return (_get_world_corners(floor_bodies.get(element)) for element in elements)

    span = find_clearance_below(
        BodyGroup(boxes, lambda rows: (_get_world_corners(bodies[row]) for row in rows), raise_if_cancelled),
        BodyGroup(federation.get_boxes(floors), read_floors),
    )
    return round(span.length, 3) if span else None


def _get_world_corners(body: Body | None) -> Floats:
    return body.corners + body.origin if body else _NO_TRIANGLES
