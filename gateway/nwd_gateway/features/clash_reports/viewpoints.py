"""Saved viewpoints: one for each issue, or for each view of a BCF topic."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Any, NamedTuple

from nwd_gateway.core.jobs import report_progress
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.clash.reviews.review_edits import find_new_comments, subtract_comments
from nwd_gateway.features.clash_reports.bcf_scenes import TopicSceneBuilder
from nwd_gateway.features.clash_reports.images import get_issue_sides
from nwd_gateway.features.clash_reports.issues import Issue
from nwd_gateway.features.views.clash_scenes import build_clash_scene
from nwd_gateway.features.views.viewpoints import read_viewpoints
from nwd_gateway.formats.bcf.topics import Topic, TopicView
from nwd_gateway.formats.xml_files import sanitize_xml_text
from nwd_gateway.model.index.model import Model, UndoStep
from nwd_gateway.model.saved_items import paths
from nwd_gateway.model.saved_items.tree import SavedItems
from nwd_host.common.errors import NwdError
from nwd_host.contract.clash import Comment
from nwd_host.contract.primitive import Edit
from nwd_host.contract.saved_items import SavedEntry, Slot
from nwd_host.contract.views import SavedView, SaveViewpoint

VIEWPOINT_LIMIT = 500
"""Navisworks saves each viewpoint more slowly as their number grows, and its UI blocks until all are saved."""

_TOPICS_FOLDER = "BCF"
_REVIEW_PREFIX = "[BCF] "


class SavedIssueViewpoints(Result):
    folder: str
    viewpoints: int
    replaced: int
    without_place: int = 0
    """The number of issues for which no camera could be computed."""
    undo: UndoStep | None = field(default=None, metadata=INLINE)


class TopicViewpointCounts(Result):
    topics: int
    added: int
    updated: int
    folder: str
    components_not_in_model: int = 0


class _IndexedView(NamedTuple):
    topic: Topic
    view_index: int
    view: TopicView


class TopicViewpointPlan(NamedTuple):
    edits: list[Edit[Any]]
    counts: TopicViewpointCounts | None


def _sanitize_name(name: str) -> str:
    return " ".join(sanitize_xml_text(name).split())[:200] or "Untitled"


def save_issue_viewpoints(
    model: Model, issues: Sequence[Issue], folder: str, *, overwrite: bool
) -> SavedIssueViewpoints:
    """Save a viewpoint for each of `issues` in `folder`, with a subfolder for each test if there are several.

    `overwrite` allows replacing a viewpoint of the same path, whose comments are kept.
    """
    tree, folder_names = SavedItems.from_model(model, "viewpoint"), paths.split_path(folder) or [""]
    has_multiple_tests = len({issue.test_name for issue in issues}) > 1
    name_counts = Counter((issue.test_name, _sanitize_name(issue.title)) for issue in issues)
    existing_ids, saves = set(tree.by_id), []
    for index, issue in enumerate(issues):
        report_progress("Framing the issues", index, len(issues))
        name = _sanitize_name(issue.title)
        name += f" ({issue.key})" if name_counts[issue.test_name, name] > 1 else ""
        scene = build_clash_scene(model, get_issue_sides(issue), ghosted=False)
        if scene.camera:
            slot = tree.reserve_slot(
                [*folder_names, *([_sanitize_name(issue.test_name)] if has_multiple_tests else []), name],
                overwrite=overwrite,
            )
            saves.append((slot, SavedView(**dict(scene) | {"hidden": []}, comments=list(issue.comments))))
    replaced = [slot.id for slot, _ in saves if slot.id in existing_ids]
    stored = dict(zip(replaced, read_viewpoints(model, replaced, overrides=False), strict=True))
    edits = [SaveViewpoint(slot=slot, view=_merge_comments(stored.get(slot.id), view)) for slot, view in saves]
    return SavedIssueViewpoints(
        folder=paths.join_path(folder_names),
        viewpoints=len(edits),
        replaced=len(replaced),
        without_place=len(issues) - len(edits),
        undo=model.apply_edits("Save clash viewpoints", [*tree.new_folders, *edits]).undo if edits else None,
    )


def _merge_comments(stored: SavedView | None, view: SavedView) -> SavedView:
    stored_comments = stored.comments if stored else []
    return view.model_copy(update={"comments": [*stored_comments, *subtract_comments(stored_comments, view.comments)]})


def convert_topic_comments(topic: Topic) -> list[Comment]:
    """Return the comments of `topic` as contract comments."""
    return [
        Comment(comment.text, comment.author, comment.created.isoformat(timespec="seconds") if comment.created else "")
        for comment in topic.comments
    ]


def _describe_review(topic: Topic) -> str:
    """Return the fields of `topic` that a viewpoint has no field for, as the text of a comment."""
    fields = {
        "Status": topic.status,
        "Assigned to": topic.assignee,
        "Priority": topic.priority,
        "Due": topic.due.date().isoformat() if topic.due else "",
        "Type": topic.type,
        "Labels": ", ".join(topic.labels),
    }
    text = "; ".join(f"{name}: {value}" for name, value in fields.items() if value)
    return text and _REVIEW_PREFIX + " ".join(text.split())


def _find_new_comments(topic: Topic, stored: Sequence[Comment]) -> list[Comment]:
    """Return the description, comments and review of `topic` that `stored`, its viewpoint's comments, lacks."""
    description = Comment(topic.description, topic.author, topic.created.isoformat() if topic.created else "")
    # Some programs repeat the description as the first comment.
    thread = convert_topic_comments(topic)
    added = list(subtract_comments(stored, [*find_new_comments(thread, [description]), *thread]))
    reviews = [comment.text for comment in stored if comment.text.startswith(_REVIEW_PREFIX)]
    if (review := _describe_review(topic)) and [review] != reviews[-1:]:
        added.append(Comment(review, topic.author))
    return added


def _format_tag(guid: str, view_index: int) -> str:
    suffix = f".{view_index + 1}" if view_index else ""
    return f"[{''.join(sanitize_xml_text(guid).split())[:64]}{suffix}]"


def _find_saved_viewpoint(topic: Topic, view_index: int, by_tag: Mapping[str, SavedEntry]) -> SavedEntry | None:
    if entry := by_tag.get(_format_tag(topic.guid, view_index)):
        return entry
    # Version 0.1.0 stored 13 characters, which in a time-based GUID are shared by the topics of one instant.
    entry = by_tag.get(_format_tag(topic.guid[:13], view_index))
    is_time_based = topic.guid[14:15] in ("1", "6", "7")
    return None if entry and is_time_based and entry.name.rpartition(" ")[0] != _sanitize_name(topic.title) else entry


def plan_topic_viewpoints(model: Model, topics: Sequence[Topic], source: str) -> TopicViewpointPlan:
    """Plan the edits that save each view of `topics` in the folder BCF/`source`.

    A viewpoint's name ends in its topic's GUID, by which a later import finds it and adds only the new comments.
    """
    if not topics:
        return TopicViewpointPlan([], None)
    tree = SavedItems.from_model(model, "viewpoint")
    by_tag = {entry.name.rpartition(" ")[2]: entry for entry in tree.list_leaves()}
    views = [
        _IndexedView(topic, index, view) for topic in topics for index, view in enumerate(topic.views or [TopicView()])
    ]
    entries = [_find_saved_viewpoint(indexed.topic, indexed.view_index, by_tag) for indexed in views]
    if entries.count(None) > VIEWPOINT_LIMIT:
        message = f"{source} would add more than {VIEWPOINT_LIMIT} viewpoints: its topics match no clash."
        raise NwdError("INVALID_FILE", message, "Open the document that it was exported from, or split the file.")
    saved_ids = [entry.id for entry in entries if entry]
    stored = dict(zip(saved_ids, read_viewpoints(model, saved_ids), strict=True))
    builder, edits, updated_count = TopicSceneBuilder(model, [indexed.view for indexed in views]), [], 0
    for indexed, entry in zip(views, entries, strict=True):
        topic, index = indexed.topic, indexed.view_index
        # Popped, so that two topics never update one viewpoint.
        saved = stored.pop(entry.id, None) if entry else None
        added = [] if index else _find_new_comments(topic, saved.comments if saved else [])
        if entry is None or saved is None:
            name = f"{_sanitize_name(topic.title)} {_format_tag(topic.guid, index)}"
            slot = tree.create_slot(tree.ensure_folder([_TOPICS_FOLDER, _sanitize_name(source)]), name)
            edits.append(
                SaveViewpoint(slot=slot, view=SavedView(**dict(builder.build_scene(indexed.view)), comments=added))
            )
        elif added:
            slot = Slot(id=entry.id, parent=entry.parent, name=entry.name)
            edits.append(
                SaveViewpoint(slot=slot, view=saved.model_copy(update={"comments": [*saved.comments, *added]}))
            )
            updated_count += 1
    counts = TopicViewpointCounts(
        topics=len(topics),
        added=len(edits) - updated_count,
        updated=updated_count,
        folder=_TOPICS_FOLDER,
        components_not_in_model=builder.missing_component_count,
    )
    return TopicViewpointPlan([*tree.new_folders, *edits], counts)
