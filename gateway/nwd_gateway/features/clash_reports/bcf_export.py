"""Export of issues as BCF topics."""

import re
import uuid
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, time
from pathlib import Path

from nwd_gateway.core.jobs import report_progress
from nwd_gateway.features.clash.results.records import Element, parse_time
from nwd_gateway.features.clash.reviews.review_edits import get_current_user
from nwd_gateway.features.clash_reports import images
from nwd_gateway.features.clash_reports.bcf_scenes import build_topic_view
from nwd_gateway.features.clash_reports.export_baselines import ExportBaseline
from nwd_gateway.features.clash_reports.failure_issues import FailureIssue
from nwd_gateway.features.clash_reports.issues import (
    ClashReport,
    Issue,
    derive_topic_guid,
    format_element,
    join_truncated,
    rank_by_frequency,
)
from nwd_gateway.features.clash_reports.review_text import PRIORITY_NAMES
from nwd_gateway.features.views.clash_scenes import build_clash_scene
from nwd_gateway.features.visibility.colors import SIDE_A_COLOR, SIDE_B_COLOR, format_hex_color
from nwd_gateway.formats.bcf.topics import Component, Topic, TopicComment
from nwd_gateway.formats.bcf.writer import BcfVersion, write_bcf
from nwd_gateway.model.index.ifc_names import to_global_id
from nwd_gateway.model.index.model import Model
from nwd_host.contract.clash import STATUSES

_ASPECT_RATIO = images.IMAGE_WIDTH / images.IMAGE_HEIGHT
# Noon UTC falls on the same date in nearly every time zone.
_DUE_TIME = time(12, tzinfo=UTC)


def write_bcf_topics(path: Path, report: ClashReport, model: Model, version: BcfVersion) -> None:
    """Write a topic for each issue of `report` to `path` as BCF `version`. `model` supplies missing cameras."""
    topics: list[Topic] = []
    author = get_current_user()
    for issue in report.issues:
        report_progress("Writing topics", len(topics), len(report.issues))
        topics.append(_build_topic(model, issue, author))
    priorities = [*PRIORITY_NAMES.values(), *(topic.priority for topic in topics)]
    write_bcf(path, topics, version, [status.title() for status in STATUSES], priorities)


def to_bcf_component(element: Element) -> Component:
    """Return the BCF component of `element`. A UUID is converted to a GlobalId, and any other GUID is omitted."""
    if re.fullmatch(r"[0-9A-Za-z_$]{22}", element.guid):
        return Component(element.guid, element.source_id)
    with suppress(ValueError):
        return Component(to_global_id(uuid.UUID(element.guid)), element.source_id)
    return Component("", element.source_id)


def _build_topic(model: Model, issue: Issue, author: str) -> Topic:
    guid = derive_topic_guid(issue.key)
    topic = Topic(
        guid=guid,
        title=issue.title,
        type="Issue" if isinstance(issue, FailureIssue) else "Clash",
        status=issue.status.title(),
        priority=PRIORITY_NAMES.get(issue.priority, str(issue.priority or "")),
        assignee=issue.assignee,
        description=_format_description(issue),
        author=author,
        created=parse_time(issue.created),
        due=datetime.combine(datetime.fromisoformat(issue.due), _DUE_TIME) if issue.due else None,
        labels=[issue.test_name, *issue.levels[:1], *issue.kinds],
        links=[ExportBaseline.from_issue(issue, issue.key).to_uri()],
        files=rank_by_frequency(element.model for side in issue.sides for element in side),
        comments=_build_comments(issue, guid),
    )
    scene = issue.scene or build_clash_scene(model, images.get_issue_sides(issue), _ASPECT_RATIO, ghosted=False)
    for view_scene, snapshot in ((scene, issue.png), (issue.plan_scene, issue.plan_png)):
        if not (view_scene and view_scene.camera):
            continue
        view = build_topic_view(view_scene.camera, view_scene.clipping, _ASPECT_RATIO)
        for side, color in zip(issue.sides, (SIDE_A_COLOR, SIDE_B_COLOR), strict=True):
            view.colors[format_hex_color(color)[1:]] = list(dict.fromkeys(filter(any, map(to_bcf_component, side))))
        # An import would take two selected elements for a clash.
        selected_sides = list(view.colors.values())[: 1 if isinstance(issue, FailureIssue) else 2]
        view.selected = list(dict.fromkeys(component for side in selected_sides for component in side))
        view.snapshot = snapshot
        topic.views.append(view)
    return topic


def _build_comments(issue: Issue, topic_id: str) -> list[TopicComment]:
    """Derive each comment's GUID from its text and the number of earlier comments with that text."""
    comments, occurrences = [], Counter[str]()
    for comment in issue.comments:
        text = comment.text
        name = f"{text}\0{occurrences[text]}" if occurrences[text] else text
        occurrences[text] += 1
        guid = str(uuid.uuid5(uuid.UUID(topic_id), name))
        comments.append(TopicComment(guid, text, comment.author, parse_time(comment.date)))
    return comments


def _format_description(issue: Issue) -> str:
    count, distance = len(issue.clashes), issue.distance
    depth = (
        "of unknown depth"
        if distance is None
        else f"{abs(distance) * 1000:,.0f} mm {'deep' if distance < 0 else 'apart'}"
    )
    location = " at ".join(filter(None, (join_truncated(issue.levels), join_truncated(issue.locations))))
    a, b = (join_truncated(list(map(format_element, side)), 5) for side in issue.sides)
    summary = f"{count:,} clashes, the worst {depth}" if count > 1 else f"One clash, {depth}"
    summary = issue.failure.description.removesuffix(".") if isinstance(issue, FailureIssue) else summary
    return "\n".join(filter(None, (f"{issue.test_name}: {summary}.", location, f"Orange: {a}", b and f"Blue: {b}")))
