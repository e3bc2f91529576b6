"""Openings as plain records, as measured and as stored with the document."""

from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict

from nwd_gateway.features.clash.results.records import Clash, Element
from nwd_gateway.features.openings.arguments import OpeningStatus
from nwd_host.contract.clash import Comment
from nwd_host.contract.primitive import Point
from nwd_host.geometry.holes import Hole

OPENING_RECORD_VERSION = 1

DECIDED_STATUSES: frozenset[OpeningStatus] = frozenset({"approved", "rejected"})
Existing = Literal["opening", "sleeve", "provision"]
"""What the model has at an opening: a hole that does not clear the service, or an element that surrounds it."""


class Sizing(NamedTuple):
    """The parameters that determine the holes, in meters."""

    margin: float = 0.05
    merge_distance: float = 0.1


class MeasuredOpening(NamedTuple):
    """A hole that the current geometry needs."""

    hole: Hole
    host: Element
    services: tuple[Element, ...]
    clashes: tuple[Clash, ...]
    existing: Existing | None
    service_points: tuple[Point, ...] = ()
    """The center of each crossing in the hole, if there are several."""


class OpeningRecord(BaseModel):
    """An opening's identity and review. A stored format."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    v: int
    id: str
    host: str
    """As `get_identity` returns it, like each of `services`."""
    host_name: str
    services: tuple[str, ...]
    service_source_ids: tuple[str, ...] = ()
    tests: tuple[str, ...]
    """The ids of the tests whose notes store the record."""
    hole: tuple[float, ...]
    """As `encode_hole` returns it. While the status is decided, this is the hole that was decided on."""
    service_points: tuple[Point, ...] = ()
    """Those of `MeasuredOpening`, from the same time as `hole`."""
    sizing: Sizing
    status: OpeningStatus = "new"
    remark: str = ""
    """The reason why it was reopened or closed."""
    assignee: str = ""
    due: str = ""
    comments: tuple[Comment, ...] = ()


class Opening(NamedTuple):
    """A row of the schedule."""

    record: OpeningRecord
    """Up to date with `measured`, and so possibly not yet stored."""
    measured: MeasuredOpening
    level: str
    grid_offsets: str
    fire_rating: str
    is_load_bearing: bool | None


def get_identity(element: Element) -> str:
    """Return the text that identifies `element` across revisions of its file."""
    return element.guid or f"{element.model}/{element.source_id or element.name}"


def encode_hole(hole: Hole) -> tuple[float, ...]:
    """Return the center, the axes of width and depth, the three sizes, and 1 if `hole` is round."""
    lengths = np.round([*hole.center, hole.width, hole.height, hole.depth], 4).tolist()
    return (*lengths[:3], *hole.axes[::2].round(5).ravel().tolist(), *lengths[3:], float(hole.shape == "round"))


def decode_hole(numbers: tuple[float, ...]) -> Hole:
    """Return the hole for which `encode_hole` returned `numbers`."""
    center, x_axis, normal, (width, height, depth) = np.reshape(numbers[:12], (4, 3))
    axes = np.array([x_axis, np.cross(normal, x_axis), normal])
    return Hole("round" if numbers[12] else "rectangular", center, axes, float(width), float(height), float(depth))
