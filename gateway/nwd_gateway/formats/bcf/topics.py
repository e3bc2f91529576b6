"""The version-independent content of a BCF file. Lengths are meters in world coordinates, and times are UTC."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from nwd_host.contract.primitive import Point


class Component(NamedTuple):
    global_id: str = ""
    source_id: str = ""


class TopicCamera(NamedTuple):
    position: Point
    direction: Point
    up: Point
    field_of_view: float | None
    """Vertical, in degrees; None for an orthographic camera."""
    height: float | None = None
    """The height of an orthographic view, in meters."""
    aspect: float = 4 / 3


class ClippingPlane(NamedTuple):
    location: Point
    direction: Point
    """Points into the clipped half-space."""


@dataclass
class TopicView:
    camera: TopicCamera | None = None
    selected: list[Component] = field(default_factory=list)
    visible_by_default: bool = True
    class_visibility: dict[str, bool] = field(default_factory=dict)
    """The view setup hints, by IFC class. They override the default. They are read, but not written."""
    exceptions: list[Component] = field(default_factory=list)
    colors: dict[str, list[Component]] = field(default_factory=dict)
    """The components of each color, written as RRGGBB or AARRGGBB."""
    planes: list[ClippingPlane] = field(default_factory=list)
    snapshot: bytes | None = None
    """A PNG to write. Snapshots are not read."""


class TopicComment(NamedTuple):
    guid: str
    text: str
    author: str
    created: datetime | None


@dataclass
class Topic:
    guid: str
    title: str
    type: str = ""
    status: str = ""
    priority: str = ""
    assignee: str = ""
    description: str = ""
    author: str = ""
    created: datetime | None = None
    due: datetime | None = None
    labels: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    comments: list[TopicComment] = field(default_factory=list)
    views: list[TopicView] = field(default_factory=list)
