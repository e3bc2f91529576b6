"""The reviews of rule and IDS failures, stored as saved viewpoints. Each is merged as a `Clash` without elements."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from nwd_gateway.features.check_failures import FAILURE_PREFIX, Failure, list_failures
from nwd_gateway.features.clash.results.records import NO_POINT, Clash, Element
from nwd_gateway.features.clash.reviews.review_edits import ReviewChange, get_current_user, subtract_comments
from nwd_gateway.features.clash_reports.export_baselines import ExportBaseline, parse_export_baseline
from nwd_gateway.features.clash_reports.issues import derive_topic_guid
from nwd_gateway.features.clash_reports.viewpoints import VIEWPOINT_LIMIT
from nwd_gateway.features.views.cameras import create_default_camera
from nwd_gateway.features.views.clash_scenes import build_clash_scene
from nwd_gateway.features.views.viewpoints import read_viewpoints
from nwd_gateway.formats.bcf.topics import Topic
from nwd_gateway.formats.xml_files import sanitize_xml_text
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.saved_items.tree import SavedItems
from nwd_host.common.errors import NwdError
from nwd_host.contract.clash import STATUSES, Comment, Status
from nwd_host.contract.primitive import Edit
from nwd_host.contract.saved_items import SavedEntry, Slot
from nwd_host.contract.views import SavedView, SaveViewpoint

_VIEWPOINT_FOLDER = "Check failures"
_KEY_PATTERN = f"{FAILURE_PREFIX}[0-9a-f]{{12}}"


def is_failure_review(review: Clash) -> bool:
    """Return whether `review` stands for a failure, and not for a clash."""
    return review.key.startswith(FAILURE_PREFIX)


def read_failure_reviews(model: Model, keys: Iterable[str]) -> list[Clash]:
    """Return the stored or else a new review for each distinct failure key, such as `failure:<key>`, among `keys`."""
    if not (keys := [key for key in dict.fromkeys(keys) if re.fullmatch(_KEY_PATTERN, key)]):
        return []
    entries, failures = _list_entries(SavedItems.from_model(model, "viewpoint")), _index_failures(model)
    stored = [key for key in keys if key in entries]
    views = dict(zip(stored, read_viewpoints(model, [entries[key].id for key in stored], overrides=False), strict=True))
    return [_parse_review(key, failures[key].title if key in failures else key, views.get(key)) for key in keys]


def read_topic_reviews(model: Model, topics: Sequence[Topic]) -> list[Clash]:
    """Return the review of each failure that one of `topics` names by its baseline, or else by its GUID."""
    baselines = filter(None, (parse_export_baseline(link) for topic in topics for link in topic.links))
    guids = {topic.guid for topic in topics}
    by_guid = (key for key in _index_failures(model) if derive_topic_guid(key) in guids)
    return read_failure_reviews(model, [*(baseline.key for baseline in baselines), *by_guid])


def plan_failure_edits(model: Model, changes: Iterable[ReviewChange]) -> list[Edit[Any]]:
    """Return the edits that store those of `changes` that are reviews of failures, a viewpoint for each."""
    if not (reviews := [change.after for change in changes if is_failure_review(change.after)]):
        return []
    tree = SavedItems.from_model(model, "viewpoint")
    entries, failures = _list_entries(tree), _index_failures(model)
    stored = [review.key for review in reviews if review.key in entries]
    if (new_count := len(reviews) - len(stored)) > VIEWPOINT_LIMIT:
        message = f"The file answers {new_count:,} new failures; the limit is {VIEWPOINT_LIMIT} in one import."
        raise NwdError("INVALID_FILE", message, "Split the file. Each answer is stored as a saved viewpoint.")
    views = dict(zip(stored, read_viewpoints(model, [entries[key].id for key in stored]), strict=True))
    edits = []
    for review in reviews:
        if view := views.get(review.key):
            entry = entries[review.key]
            slot = Slot(id=entry.id, parent=entry.parent, name=entry.name)
        else:
            failure = failures.get(review.key)
            title = " ".join(sanitize_xml_text(failure.title).split())[:200] if failure else "Failure"
            slot = tree.create_slot(tree.ensure_folder([_VIEWPOINT_FOLDER]), f"{title} [{review.key}]")
            view = _build_view(model, failure)
        if added := _list_new_comments(review, view.comments):
            edits.append(SaveViewpoint(slot=slot, view=view.model_copy(update={"comments": [*view.comments, *added]})))
    return [*tree.new_folders, *edits]


def _index_failures(model: Model) -> dict[str, Failure]:
    return {FAILURE_PREFIX + failure.key: failure for failure in list_failures(model, must_exist=False)}


def _list_entries(tree: SavedItems) -> dict[str, SavedEntry]:
    """Return the viewpoints by the failure key in their names, so that a user may move them to another folder."""
    matches = ((re.search(rf"\[({_KEY_PATTERN})\]", entry.name), entry) for entry in tree.list_leaves())
    return {match[1]: entry for match, entry in matches if match}


def _build_view(model: Model, failure: Failure | None) -> SavedView:
    scene = build_clash_scene(model, failure.get_sides(), ghosted=False) if failure and failure.element else None
    if scene and scene.camera:
        return SavedView(**dict(scene) | {"hidden": []})
    return SavedView(camera=create_default_camera())


def _parse_state(comment: Comment) -> ExportBaseline | None:
    return parse_export_baseline(comment.text.strip().rpartition("\n")[2])


def _parse_review(key: str, name: str, view: SavedView | None) -> Clash:
    comments = view.comments if view else []
    thread = tuple(comment for comment in comments if not _parse_state(comment))
    review = Clash(key, "", name, "new", None, NO_POINT, Element(), Element(), comments=thread, origin=key)
    if state := next(filter(None, map(_parse_state, reversed(comments))), None):
        # Only a check resolves a failure, by no longer finding it.
        matching = (known for known in STATUSES if known == state.status and known != "resolved")
        status: Status = next(matching, "active")
        return review._replace(status=status, assignee=state.assignee, priority=state.priority, due=state.due)
    return review


def _list_new_comments(review: Clash, stored: Sequence[Comment]) -> list[Comment]:
    """Return the comments of `review` that `stored` lacks, and then one that holds its fields if they have changed."""
    added = list(subtract_comments(stored, review.comments))
    state = ExportBaseline(review.key, review.status, review.assignee, review.priority, review.due, None, (review.key,))
    if state != next(filter(None, map(_parse_state, reversed(stored))), None):
        fields = {"Status": state.status, "Assignee": state.assignee, "Priority": state.priority, "Due": state.due}
        summary = "; ".join(f"{name}: {value}" for name, value in fields.items() if value)
        added.append(Comment(f"{summary}\n{state.to_uri()}", get_current_user()))
    return added
