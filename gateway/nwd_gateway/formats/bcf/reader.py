"""The reader of BCF 1.0, 2.0, 2.1 and 3.0.

The versions store the same data in different elements, and exporters mix their layouts, so each value is looked up in
the location of every version. This reader exists because bcf-client cannot read such files.
"""

import math
import posixpath
import zipfile
from datetime import UTC, datetime
from pathlib import Path

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.formats.bcf.topics import ClippingPlane, Component, Topic, TopicCamera, TopicComment, TopicView
from nwd_gateway.formats.xml_files import Node, get_local_name, parse_xml
from nwd_host.common.archives import open_archive
from nwd_host.common.errors import NwdError
from nwd_host.contract.primitive import Point

BCF_EXTENSIONS = (".bcf", ".bcfzip")
_MAX_MAJOR_VERSION = "3"
_VIEW_SETUP_HINTS = {"IfcSpace": "SpacesVisible", "IfcOpeningElement": "OpeningsVisible"}


def read_bcf(path: Path) -> list[Topic]:
    """Return the topics of the BCF archive at `path`."""
    with open_archive(path) as archive:
        return _ArchiveReader(archive, path.name).read_topics()


class _ArchiveReader:
    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self._archive = archive
        self._name = name
        self._members = {info.filename.replace("\\", "/").lower(): info for info in archive.infolist()}

    def read_topics(self) -> list[Topic]:
        versions, markups = (self._find_members(name) for name in ("bcf.version", "markup.bcf"))
        if not versions and not markups:
            raise NwdError(
                "INVALID_FILE",
                f"{self._name} is a ZIP archive, but contains no BCF.",
                "Export it again.",
            )
        version = self._parse_member(versions[0]).get("VersionId", "") if versions else ""
        if (major := version.partition(".")[0].strip()).isdigit() and major.zfill(9) > _MAX_MAJOR_VERSION.zfill(9):
            message = f"{self._name} is BCF {version[:10]}, which is newer than the supported BCF 3.0."
            raise NwdError("INVALID_FILE", message, "Export it as BCF 3.0 or 2.1.")
        return [self._read_topic(member) for member in markups]

    def _find_members(self, name: str) -> list[str]:
        return [member for member in self._members if posixpath.basename(member) == name]

    def _parse_member(self, member: str) -> Node:
        return parse_xml(self._archive.read(self._members[member]), f"{posixpath.basename(member)} in {self._name}")

    def _read_topic(self, member: str) -> Topic:
        raise_if_cancelled()
        markup, directory = self._parse_member(member), posixpath.dirname(member)
        if (topic := markup.find("{*}Topic")) is None:
            raise NwdError("INVALID_FILE", f"A markup.bcf in {self._name} has no topic.", "Export it again.")
        comments = [*markup.iterfind("{*}Comment"), *topic.iterfind("{*}Comments/{*}Comment")]
        view_names = [name.lower() for name in _read_texts(markup, "Viewpoint")]
        view_members = [posixpath.join(directory, name) for name in dict.fromkeys(view_names or ["viewpoint.bcfv"])]
        try:
            return Topic(
                guid=(topic.get("Guid") or posixpath.basename(directory)).lower(),
                title=_read_text(topic, "Title"),
                type=topic.get("TopicType", ""),
                # In 1.0 the status is the last comment's.
                status=topic.get("TopicStatus") or (_read_text(comments[-1], "VerbalStatus") if comments else ""),
                priority=_read_text(topic, "Priority"),
                assignee=_read_text(topic, "AssignedTo"),
                description=_read_text(topic, "Description"),
                author=_read_text(topic, "CreationAuthor"),
                created=_to_utc(_read_timestamp(topic, "CreationDate")),
                due=_read_timestamp(topic, "DueDate"),
                labels=_read_texts(topic, "Labels", "Label"),
                links=_read_texts(topic, "ReferenceLink"),
                files=_read_texts(markup, "Filename"),
                comments=[_read_comment(comment) for comment in comments if _read_text(comment, "Comment")],
                views=[_read_view(self._parse_member(name)) for name in view_members if name in self._members],
            )
        except (ValueError, OverflowError) as error:
            title = _read_text(topic, "Title")[:60]
            message = f"The topic {title!r} in {self._name} has an invalid value: {str(error)[:100]}."
            raise NwdError("INVALID_FILE", message, "Export it again.") from None


def _read_text(node: Node, tag: str) -> str:
    for child in node.iterchildren(f"{{*}}{tag}"):
        return (child.text or "").strip()
    return ""


def _read_texts(node: Node, *tags: str) -> list[str]:
    descendants = node.iter(*(f"{{*}}{tag}" for tag in tags))
    return [text for descendant in descendants if (text := (descendant.text or "").strip())]


def _read_timestamp(node: Node, tag: str) -> datetime | None:
    """Keep the file's UTC offset, so that a due date keeps its day. .NET writes the year 1 for a missing date."""
    timestamp = datetime.fromisoformat(text) if (text := _read_text(node, tag)) else None
    return timestamp if timestamp and timestamp.year > 1 else None


def _to_utc(timestamp: datetime | None) -> datetime | None:
    return timestamp and (timestamp.astimezone(UTC) if timestamp.tzinfo else timestamp.replace(tzinfo=UTC))


def _read_comment(node: Node) -> TopicComment:
    text, author = _read_text(node, "Comment"), _read_text(node, "Author")
    return TopicComment(node.get("Guid", "").lower(), text, author, _to_utc(_read_timestamp(node, "Date")))


def _read_view(root: Node) -> TopicView:
    view = TopicView(
        camera=_read_camera(root),
        selected=_read_components(root.find("{*}Components/{*}Selection")),
        planes=[
            ClippingPlane(_read_point(plane, "Location"), _read_point(plane, "Direction"))
            for plane in root.iter("{*}ClippingPlane")
        ],
    )
    if (visibility := root.find("{*}Components/{*}Visibility")) is not None:
        view.exceptions = _read_components(visibility)
        view.visible_by_default = _is_true(visibility.get("DefaultVisibility", "false"))
    # A child of Components in 2.1, and of Visibility in 3.0.
    if (hints := root.find("{*}Components//{*}ViewSetupHints")) is not None:
        view.class_visibility = {name: _is_true(hints.get(hint, "false")) for name, hint in _VIEW_SETUP_HINTS.items()}
    for color_node in root.iterfind("{*}Components/{*}Coloring/{*}Color"):
        view.colors.setdefault(color_node.get("Color", ""), []).extend(_read_components(color_node))
    for node in root.iterfind("{*}Components/{*}Component"):  # up to 2.0, each component has its own display attributes
        if not _is_true(node.get("Visible", "true")):
            view.exceptions.append(_read_component(node))
        elif _is_true(node.get("Selected", "false" if node.get("Visible") or node.get("Color") else "true")):
            view.selected.append(_read_component(node))
        if color := node.get("Color"):
            view.colors.setdefault(color, []).append(_read_component(node))
    return view


def _is_true(text: str) -> bool:
    return text.strip().lower() in ("true", "1")


def _read_components(parent: Node | None) -> list[Component]:
    return [] if parent is None else [_read_component(node) for node in parent.iter("{*}Component")]


def _read_component(node: Node) -> Component:
    return Component(node.get("IfcGuid", "").strip(), _read_text(node, "AuthoringToolId"))


def _read_camera(root: Node) -> TopicCamera | None:
    for tag in ("PerspectiveCamera", "OrthogonalCamera"):
        if (node := root.find(f"{{*}}{tag}")) is not None:
            position, direction, up = (
                _read_point(node, f"Camera{suffix}") for suffix in ("ViewPoint", "Direction", "UpVector")
            )
            if not any(direction):
                return None
            if tag == "OrthogonalCamera":
                return TopicCamera(position, direction, up, None, _parse_number(_read_text(node, "ViewToWorldScale")))
            return TopicCamera(position, direction, up, _parse_number(_read_text(node, "FieldOfView") or "60"))
    return None


def _read_point(node: Node, tag: str) -> Point:
    # A path with wildcards costs several times as much, and a section box has twelve points.
    axes = next(node.iterchildren(f"{{*}}{tag}"), ())
    texts = {get_local_name(axis): axis.text or "" for axis in reversed(axes)}
    return _parse_number(texts.get("X", "")), _parse_number(texts.get("Y", "")), _parse_number(texts.get("Z", ""))


def _parse_number(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text!r} is not a finite number")
    return number
