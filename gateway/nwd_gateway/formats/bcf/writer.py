"""The writer of BCF 2.1 and 3.0."""

import copy
import uuid
import zipfile
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from lxml import etree

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.formats.bcf.topics import Component, Topic, TopicCamera, TopicView
from nwd_gateway.formats.xml_files import Node, sanitize_xml_text, serialize_xml
from nwd_host.contract.primitive import Point

BcfVersion = Literal["2.1", "3.0"]

_UNKNOWN_AUTHOR = "unknown"


class _ViewNames(NamedTuple):
    guid: str
    viewpoint_file: str
    snapshot_file: str


def write_bcf(
    path: Path, topics: Sequence[Topic], version: BcfVersion, statuses: Sequence[str], priorities: Sequence[str]
) -> None:
    """Write `topics` to `path` as BCF `version`. The recipient's program offers `statuses` and `priorities`."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:

        def write_member(name: str, root: Node) -> None:
            archive.writestr(name, serialize_xml(root))

        version_node = etree.Element("Version", VersionId=version)
        _add_value(version_node, "DetailedVersion", version if version == "2.1" else "")
        write_member("bcf.version", version_node)
        if version == "3.0":
            write_member("extensions.xml", _build_extensions(topics, statuses, priorities))
        for topic in topics:
            raise_if_cancelled()
            archive.mkdir(topic.guid)
            write_member(f"{topic.guid}/markup.bcf", _build_markup(topic, version))
            for view_index, view in enumerate(topic.views):
                names = _derive_view_names(topic.guid, view_index)
                write_member(f"{topic.guid}/{names.viewpoint_file}", _build_visualization(view, names.guid, version))
                if view.snapshot:
                    archive.writestr(f"{topic.guid}/{names.snapshot_file}", view.snapshot, zipfile.ZIP_STORED)


@lru_cache(maxsize=16)
def _derive_view_names(topic_guid: str, view_index: int) -> _ViewNames:
    """Give the first view no suffix: some readers find it only as viewpoint.bcfv and snapshot.png."""
    suffix = f"_{view_index}" if view_index else ""
    guid = str(uuid.uuid5(uuid.UUID(topic_guid), f"view {view_index}"))
    return _ViewNames(guid, f"viewpoint{suffix}.bcfv", f"snapshot{suffix}.png")


def _add_value(parent: Node, tag: str, value: str | float | datetime | None) -> None:
    """Skip a blank `value`, which BCF 3.0 forbids."""
    text = value.isoformat(timespec="seconds") if isinstance(value, datetime) else "" if value is None else str(value)
    if text.strip():
        etree.SubElement(parent, tag).text = sanitize_xml_text(text)


def _add_values(parent: Node, tag: str, values: Iterable[str]) -> None:
    for value in dict.fromkeys(values):
        _add_value(parent, tag, value)


def _build_extensions(topics: Sequence[Topic], statuses: Sequence[str], priorities: Sequence[str]) -> Node:
    root = etree.Element("Extensions")
    users = (
        name
        for topic in topics
        for name in (topic.author, topic.assignee, *(comment.author for comment in topic.comments))
    )
    for list_tag, tag, values in (
        ("TopicTypes", "TopicType", [topic.type for topic in topics]),
        ("TopicStatuses", "TopicStatus", statuses),
        ("Priorities", "Priority", priorities),
        ("TopicLabels", "TopicLabel", [label for topic in topics for label in topic.labels]),
        ("Users", "User", [*users, _UNKNOWN_AUTHOR]),
    ):
        _add_values(etree.SubElement(root, list_tag), tag, values)
    return root


def _build_markup(topic: Topic, version: BcfVersion) -> Node:
    def add_list(parent: Node, list_tag: str) -> Node:
        """Return the parent of a list's members. Only BCF 3.0 wraps them in a `list_tag` element."""
        return etree.SubElement(parent, list_tag) if version == "3.0" else parent

    root, created = etree.Element("Markup"), topic.created or datetime.now(UTC)
    if topic.files:
        files = add_list(etree.SubElement(root, "Header"), "Files")
        for name in topic.files:
            _add_value(etree.SubElement(files, "File"), "Filename", name)
    node = etree.SubElement(root, "Topic", Guid=topic.guid, TopicType=topic.type, TopicStatus=topic.status)
    _add_values(add_list(node, "ReferenceLinks"), "ReferenceLink", topic.links)
    _add_value(node, "Title", topic.title.strip() or "Untitled")
    _add_value(node, "Priority", topic.priority)
    _add_values(add_list(node, "Labels"), "Label" if version == "3.0" else "Labels", topic.labels)
    _add_value(node, "CreationDate", created)
    _add_value(node, "CreationAuthor", topic.author.strip() or _UNKNOWN_AUTHOR)
    _add_value(node, "DueDate", topic.due)
    _add_value(node, "AssignedTo", topic.assignee)
    _add_value(node, "Description", topic.description)

    owner = node if version == "3.0" else root
    comments = add_list(owner, "Comments")
    for comment in (comment for comment in topic.comments if comment.text.strip()):
        comment_node = etree.SubElement(comments, "Comment", Guid=comment.guid)
        _add_value(comment_node, "Date", comment.created or created)
        _add_value(comment_node, "Author", comment.author.strip() or _UNKNOWN_AUTHOR)
        _add_value(comment_node, "Comment", comment.text)
    views = add_list(owner, "Viewpoints")
    for view_index, view in enumerate(topic.views):
        names = _derive_view_names(topic.guid, view_index)
        entry = etree.SubElement(views, "ViewPoint" if version == "3.0" else "Viewpoints", Guid=names.guid)
        _add_value(entry, "Viewpoint", names.viewpoint_file)
        _add_value(entry, "Snapshot", names.snapshot_file if view.snapshot else "")
    return root


def _build_visualization(view: TopicView, guid: str, version: BcfVersion) -> Node:
    root = etree.Element("VisualizationInfo", Guid=guid)
    components = etree.SubElement(root, "Components")
    if view.selected:
        _add_components(etree.SubElement(components, "Selection"), view.selected)
    visibility = etree.SubElement(components, "Visibility", DefaultVisibility=str(view.visible_by_default).lower())
    if view.exceptions:
        _add_components(etree.SubElement(visibility, "Exceptions"), view.exceptions)
    if colors := {color: members for color, members in view.colors.items() if members}:
        coloring = etree.SubElement(components, "Coloring")
        for color, members in colors.items():
            node = etree.SubElement(coloring, "Color", Color=color.upper())
            _add_components(etree.SubElement(node, "Components") if version == "3.0" else node, members)
    if view.camera:
        _add_camera(root, view.camera, version)
    if view.planes:
        planes = etree.SubElement(root, "ClippingPlanes")
        for plane in view.planes:
            node = etree.SubElement(planes, "ClippingPlane")
            _add_point(node, "Location", plane.location)
            _add_point(node, "Direction", plane.direction)
    return root


def _add_components(parent: Node, components: Iterable[Component]) -> None:
    for component in components:
        node = etree.SubElement(parent, "Component", {"IfcGuid": component.global_id} if component.global_id else {})
        _add_value(node, "AuthoringToolId", component.source_id)


def _add_camera(root: Node, camera: TopicCamera, version: BcfVersion) -> None:
    node = etree.SubElement(root, "OrthogonalCamera" if camera.field_of_view is None else "PerspectiveCamera")
    _add_point(node, "CameraViewPoint", camera.position)
    _add_point(node, "CameraDirection", camera.direction)
    _add_point(node, "CameraUpVector", camera.up)
    if camera.field_of_view is None:
        _add_value(node, "ViewToWorldScale", camera.height)
    else:
        # The schema of 2.1 allows only 45 to 60 degrees.
        _add_value(
            node, "FieldOfView", min(max(camera.field_of_view, 45), 60) if version == "2.1" else camera.field_of_view
        )
    if version == "3.0":
        _add_value(node, "AspectRatio", camera.aspect)


def _add_point(parent: Node, tag: str, point: Point) -> None:
    parent.append(copy.copy(_build_point(tag, point)))


@lru_cache(maxsize=64)
def _build_point(tag: str, point: Point) -> Node:
    """Build a node to copy: most views share their directions, and lxml copies much faster than it builds."""
    node = etree.Element(tag)
    for axis, value in zip("XYZ", point, strict=True):
        etree.SubElement(node, axis).text = str(round(value, 9) + 0.0)
    return node
