"""Reading and writing the numbers, points, dates and comments of Navisworks XML."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from lxml import etree

from nwd_gateway.formats.xml_files import Node, sanitize_xml_text
from nwd_host.common.errors import NwdError
from nwd_host.contract.clash import Comment
from nwd_host.contract.primitive import Point
from nwd_host.contract.units import METERS_PER_UNIT

DATE_PARTS = ("year", "month", "day", "hour", "minute", "second")


class UnsupportedItemError(Exception):
    """One item cannot be converted. The message is the reason, and the other items are still converted."""


class NodeReader(NamedTuple):
    """A reader of node values, whose errors name the file and the line."""

    file_name: str

    def get_meters_per_unit(self, node: Node) -> float:
        """Return the size in meters of the unit that `node` or its nearest ancestor declares."""
        unit = next(filter(None, (ancestor.get("units") for ancestor in (node, *node.iterancestors()))), "")
        if (meters_per_unit := METERS_PER_UNIT.get(unit.strip().lower())) is None:
            problem = f"has the unknown unit {unit[:20]!r}" if unit else "does not state its units"
            hint = f"Set units to one of {', '.join(METERS_PER_UNIT)}."
            raise NwdError("INVALID_FILE", f"{self.file_name} {problem}.", hint)
        return meters_per_unit

    def read_number(self, node: Node, attribute: str | None = None, default: float | None = None) -> float:
        """Return `attribute` of `node`, or else its text, as a finite number. A blank one gives `default`."""
        text = (node.get(attribute) if attribute else node.text) or ""
        if default is not None and not text.strip():
            return default
        try:
            if math.isfinite(number := float(text)) and abs(number) < 1e100:
                return number
        except ValueError:
            pass
        raise self.build_error(node, f"{attribute or node.tag!s}={text[:40]!r}, which is not a number")

    def read_flag(self, node: Node, attribute: str, *, default: bool = False) -> bool:
        """Return the boolean `attribute` of `node`, or `default` if it is absent."""
        return node.get(attribute, str(default)).strip().lower() in ("1", "true")

    def read_point(self, node: Node, scale: float = 1) -> Point:
        """Return the x, y and z attributes of `node`, multiplied by `scale`."""
        return (
            self.read_number(node, "x") * scale,
            self.read_number(node, "y") * scale,
            self.read_number(node, "z") * scale,
        )

    def read_date(self, node: Node | None) -> str:
        """Return the date in `node` in ISO 8601, or an empty string if `node` is None."""
        if node is None:
            return ""
        try:
            year, month, day, hour, minute, second = (int(node.get(part, "0")) for part in DATE_PARTS)
            return datetime(year, month, day, hour, minute, second).isoformat()
        except ValueError, OverflowError:
            raise self.build_error(node, "an invalid date") from None

    def read_comments(self, node: Node) -> list[Comment]:
        """Return the comments of `node`."""
        return [
            Comment(
                comment.findtext("body") or "",
                comment.findtext("user") or "",
                self.read_date(comment.find("createddate/date")),
            )
            for comment in node.iterfind("comments/comment")
        ]

    def require_child(self, node: Node, path: str) -> Node:
        """Return the descendant of `node` at `path`, or raise INVALID_FILE."""
        if (child := node.find(path)) is None:
            raise self.build_error(node, f"a {node.tag!s} without {path}")
        return child

    def build_error(self, node: Node, problem: str) -> NwdError:
        """Return an INVALID_FILE error stating that the line of `node` has `problem`, a noun phrase."""
        return NwdError(
            "INVALID_FILE", f"Line {node.sourceline} of {self.file_name} has {problem}.", "Export it again."
        )


def add_node(parent: Node, path: str, text: str | None = None, /, **attributes: str | float) -> Node:
    """Add a node below `parent` for each segment of `path`, and return the last, with `text` and `attributes`."""
    for tag in path.split("/"):
        parent = etree.SubElement(parent, tag)
    parent.text = None if text is None else sanitize_xml_text(text)
    for name, value in attributes.items():
        parent.set(name, sanitize_xml_text(value) if isinstance(value, str) else format_xml_number(value))
    return parent


def add_point(parent: Node, path: str, point: Point, scale: float = 1) -> None:
    """Add `point`, divided by `scale`, at `path` below `parent`."""
    add_node(parent, path, x=point[0] / scale, y=point[1] / scale, z=point[2] / scale)


def add_date(parent: Node, text: str) -> None:
    """Add the ISO 8601 date `text` to `parent`, or the current time if `text` is empty."""
    timestamp = datetime.fromisoformat(text) if text else datetime.now()
    add_node(parent, "createddate/date", **{part: getattr(timestamp, part) for part in DATE_PARTS})


def add_comments(parent: Node, comments: Sequence[Comment]) -> None:
    """Add `comments`, if there are any, to `parent`."""
    if comments:
        comments_node = add_node(parent, "comments")
        for comment_id, comment in enumerate(comments, 1):
            node = add_node(comments_node, "comment", id=comment_id, status="new")
            add_node(node, "user", comment.author)
            add_node(node, "body", comment.text)
            add_date(node, comment.date)


def format_xml_number(number: float) -> str:
    """Format `number` as Navisworks does: a float has ten decimals, and zero has no sign."""
    return str(int(number)) if isinstance(number, int) else f"{round(number, 10) + 0.0:.10f}"
