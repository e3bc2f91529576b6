"""Saved viewpoints."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from Autodesk.Navisworks.Api import CommentCollection, SavedViewpoint, ViewChange
from NwdMcp import ApiCompatibility, SavedOverrideReader, TimeSlice, ViewCapture

from nwd_host.common.errors import NwdError
from nwd_host.contract.clash import Comment
from nwd_host.contract.saved_items import SavedId
from nwd_host.contract.views import GoToViewpoint, ReadViewpoints, SavedView, SaveViewpoint
from nwd_host.navisworks import appearance_overrides, loops, temporary_scene
from nwd_host.navisworks.adapter import NavisworksAdapter
from nwd_host.navisworks.appearance_overrides import Highlights
from nwd_host.navisworks.cameras import has_camera, read_camera, read_clipping
from nwd_host.navisworks.saved_trees import SavedTree
from nwd_host.server.adapter import handler
from nwd_host.server.sliced_work import Sliced


def watch_viewpoints(host: NavisworksAdapter, document: Any) -> None:
    """Classify changes to the saved viewpoints of `document` as changes of saved items."""
    host.changes.classify_event(document.SavedViewpoints.Changed, saved_items=True)


@handler
def read_viewpoints(host: NavisworksAdapter, request: ReadViewpoints) -> Sliced[list[SavedView | None]]:
    """Return the first of `request.ids` that fit in one time slice, with sections and overrides on request."""
    tree, time_slice = SavedTree(host, "viewpoint"), TimeSlice()
    views: list[SavedView | None] = []

    def read_views(cleanup: ExitStack) -> None:
        if request.overrides:
            temporary_scene.restore_view_on_exit(host, cleanup)
        for saved_id in request.ids:
            item = tree.find(saved_id)
            views.append(
                _describe_viewpoint(host, item, request.overrides) if isinstance(item, SavedViewpoint) else None
            )
            if time_slice.IsExpired:
                break

    if not request.overrides:
        read_views(ExitStack())
        return views
    with temporary_scene.apply_temporarily(host, read_views):
        pass
    for index, view in enumerate(views):
        yield
        if view:
            views[index] = yield from _read_overrides(host, tree.find(request.ids[index]), view)
    return views


def _describe_viewpoint(host: NavisworksAdapter, item: Any, with_section: bool) -> SavedView:
    viewpoint = item.Viewpoint if has_camera(item.Viewpoint) else None
    fields: dict[str, object] = {
        "camera": None if viewpoint is None else read_camera(viewpoint, host.meters_per_unit),
        "comments": [
            Comment(comment.Body or "", ApiCompatibility.GetAuthor(comment), comment.CreationDate.ToString("s"))
            for comment in item.Comments
        ],
    }
    if with_section and viewpoint is not None:
        # Before 2025 the only way to a viewpoint's section is to make it the current one.
        temporary_scene.get_active_view(host).CopyViewpointFrom(viewpoint, ViewChange.JumpCut)
        fields["clipping"] = read_clipping(
            temporary_scene.get_active_view(host).GetClippingPlanes(), host.meters_per_unit
        )
    return SavedView.model_validate(fields)


def _read_overrides(host: NavisworksAdapter, item: Any, view: SavedView) -> Sliced[SavedView]:
    """Return `view` with the overrides of `item`. They are counted: the Contains...Overrides flags are unreliable."""
    fields = dict(view)
    if (visibility := item.GetVisibilityOverrides()) is not None:
        fields["hidden"] = (yield from loops.read_keys(host, visibility.Hidden)) or None
    if item.GetAppearanceOverrides() is not None:
        paints = SavedOverrideReader(host.document, item)
        yield from loops.run_loop(paints.ReadLoop)
        fields["paints"] = json.loads(paints.ToJson()) or None
    return SavedView.model_validate(fields)


@handler
def save_viewpoint(host: NavisworksAdapter, request: SaveViewpoint) -> Sliced[Callable[[], SavedId]]:
    """Prepare to store `request.view` at `request.slot`, by applying it temporarily and capturing it."""
    view = request.view
    temporary_scene.get_active_view(host)
    hidden = None if request.current_overrides else view.hidden
    paints = (
        [override.paint for override in host.state.get(Highlights).get_overrides(host)]
        if request.current_overrides
        else view.paints
    )
    colors = yield from appearance_overrides.guard_appearance(
        host, appearance_overrides.plan_paints(host, paints or ())
    )
    yield from appearance_overrides.guard_appearance(host, loops.run_loop(colors.PlanRevert()))
    hide = yield from appearance_overrides.plan_hiding(host, hidden)

    def apply() -> SavedId:
        with ExitStack() as cleanup:
            if view.camera or view.clipping:
                temporary_scene.restore_view_on_exit(host, cleanup)
                temporary_scene.move_view(host, view.camera, view.clipping)
            hide(cleanup)
            cleanup.callback(colors.Revert)
            colors.Apply()
            return _store_viewpoint(host, request, with_overrides=hidden is not None or paints is not None)

    return apply


def _store_viewpoint(host: NavisworksAdapter, request: SaveViewpoint, *, with_overrides: bool) -> SavedId:
    tree, document = SavedTree(host, "viewpoint"), host.document
    part, existing = tree.part, tree.lookup(request.slot.id)
    # An existing comment retains its date and its status.
    existing_comments = {} if existing is None else {comment.Body: comment for comment in existing.Comments}
    comments = CommentCollection()
    for comment in request.view.comments:
        is_existing = comment.text in existing_comments
        comments.Add(
            existing_comments[comment.text]
            if is_existing
            else ApiCompatibility.CreateComment(document, comment.text, comment.author)
        )

    # A capture has the overrides but no camera; a new viewpoint has the camera and never gains overrides.
    needs_camera = with_overrides and not appearance_overrides.get_hidden_items(host).IsEmpty
    if needs_camera:
        item = part.CaptureRuntimeOverrides()
    elif with_overrides:
        item = ViewCapture.Create(document)
    else:
        item = SavedViewpoint(document.CurrentViewpoint.CreateCopy())
    stored = tree.find(tree.save(request.slot, item))
    index_path = part.CreateIndexPath(stored)
    if needs_camera:
        part.ReplaceFromCurrentView(stored)
    if comments.Count:
        part.EditComments(part.ResolveIndexPath(index_path), comments)
    return tree.get_id(part.ResolveIndexPath(index_path))


@handler
def go_to_viewpoint(host: NavisworksAdapter, request: GoToViewpoint) -> Callable[[], None]:
    """Prepare to apply the saved viewpoint `request.id`."""
    tree = SavedTree(host, "viewpoint")
    if not isinstance(item := tree.find(request.id), SavedViewpoint):
        raise NwdError(
            "INVALID_ARGUMENT", f"{item.DisplayName!r} is not a viewpoint.", "nwd_list_viewpoints lists them."
        )

    def apply() -> None:
        # Assigning the viewpoint that is already current may do nothing, even if the user has moved since.
        tree.part.CurrentSavedViewpoint = None
        tree.part.CurrentSavedViewpoint = tree.find(request.id)
        # CurrentSavedViewpoint keeps the previous section.
        if has_camera(viewpoint := tree.find(request.id).Viewpoint):
            temporary_scene.get_active_view(host).CopyViewpointFrom(viewpoint, ViewChange.JumpCut)

    return apply
