"""Lists, reads, recalls and saves viewpoints."""

from collections.abc import Sequence
from dataclasses import field

from nwd_gateway.core.jobs import report_progress
from nwd_gateway.core.pagination import Page, Row, TablePage
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.views.cameras import create_default_camera, fit_camera
from nwd_gateway.features.views.descriptions import ViewDescription, describe_view, round_values
from nwd_gateway.model.index.model import Model, UndoStep
from nwd_gateway.model.items.key_slices import read_keys
from nwd_gateway.model.saved_items.tree import SavedItems
from nwd_host.common.errors import NwdError
from nwd_host.contract.saved_items import SavedEntry, SavedId
from nwd_host.contract.views import (
    Camera,
    CurrentView,
    GoToViewpoint,
    ReadExtent,
    ReadView,
    ReadViewpoints,
    SavedView,
    SaveViewpoint,
)
from nwd_host.contract.visibility import ReadHidden, SetHighlights

_COLUMNS = ("id", "name", "path", "kind", "projection", "position", "comments")


class ViewpointTable(Result):
    """One page of viewpoints and folders."""

    table: TablePage = field(metadata=INLINE)
    units: str


class CurrentViewDescription(Result):
    """The view on screen, and the number of nodes with a hidden flag."""

    view: ViewDescription = field(metadata=INLINE)
    hidden_branches: int


class ViewpointDescription(Result):
    """A saved viewpoint. A count is None if the viewpoint does not store that kind of override."""

    id: SavedId
    path: str
    view: ViewDescription = field(metadata=INLINE)
    hidden_branches: int | None
    coloured: int | None
    comments: list[dict[str, str]]


class RecalledViewpoint(Result):
    """A viewpoint, and the view after it was applied."""

    id: SavedId
    path: str
    current: CurrentViewDescription = field(metadata=INLINE)
    undo: UndoStep = field(metadata=INLINE)


class SavedViewpoint(Result):
    """A newly saved viewpoint."""

    id: SavedId
    path: str
    replaced: bool
    undo: UndoStep = field(metadata=INLINE)


def read_viewpoints(model: Model, ids: Sequence[SavedId], *, overrides: bool = True) -> list[SavedView | None]:
    """Return the view of each of `ids`, or None for an entry that is not a viewpoint.

    With `overrides`, include the hidden items and the colors.
    """
    views: list[SavedView | None] = []
    while len(views) < len(ids):
        report_progress("Reading viewpoints", len(views), len(ids))
        views += model.call(ReadViewpoints(ids=list(ids[len(views) :]), overrides=overrides))
    return views


def resolve_current_camera(model: Model, view: CurrentView, aspect: float | None = None) -> Camera:
    """Return the camera of `view`. A host without a window starts with none: then fit `model` to the ratio `aspect`."""
    if view.camera:
        return view.camera
    boxes = model.call(ReadExtent()) or [(-1, -1, -1, 1, 1, 1)]
    return fit_camera(create_default_camera(view.world_up), boxes, aspect or view.aspect)


def list_viewpoints(model: Model, page: Page, folder: str | None) -> ViewpointTable:
    """Return `page` of the viewpoints and folders below `folder`."""
    tree = SavedItems.from_model(model, "viewpoint")
    entries = list(tree.walk(tree.get_entry(folder, include_folders=True) if folder else None))
    page_entries = entries[page.get_slice(len(entries))]
    ids = [entry.id for entry in page_entries if not entry.is_folder]
    views = dict(zip(ids, read_viewpoints(model, ids, overrides=False), strict=True))
    rows = [
        (entry.id, entry.name, tree.get_path(entry), *_summarize_viewpoint(entry, views.get(entry.id)))
        for entry in page_entries
    ]
    return ViewpointTable(table=page.build_table(_COLUMNS, rows, len(entries)), units="m")


def _summarize_viewpoint(entry: SavedEntry, view: SavedView | None) -> Row:
    if view is None or view.camera is None:
        return "folder" if entry.is_folder else "viewpoint" if view else "other", None, None, None
    return "viewpoint", view.camera.projection, round_values(view.camera.position), len(view.comments)


def describe_current_view(model: Model) -> CurrentViewDescription:
    """Return the current camera and section of `model`."""
    view = model.call(ReadView())
    return CurrentViewDescription(
        view=describe_view(resolve_current_camera(model, view), view.clipping),
        hidden_branches=len(read_keys(model, ReadHidden())),
    )


def describe_saved_viewpoint(model: Model, name: str) -> ViewpointDescription:
    """Return the viewpoint whose name, path or id is `name`, without applying it."""
    tree = SavedItems.from_model(model, "viewpoint")
    entry = tree.get_entry(name)
    view = _read_viewpoint(model, entry, overrides=True)
    return ViewpointDescription(
        id=entry.id,
        path=tree.get_path(entry),
        view=describe_view(view.camera, view.clipping),
        hidden_branches=None if view.hidden is None else len(view.hidden),
        coloured=None if view.paints is None else len({key for paint in view.paints for key in paint.keys}),
        comments=[comment._asdict() for comment in view.comments],
    )


def go_to_viewpoint(model: Model, name: str) -> RecalledViewpoint:
    """Apply the viewpoint whose name, path or id is `name`, as one undo step."""
    tree = SavedItems.from_model(model, "viewpoint")
    entry = tree.get_entry(name)
    _read_viewpoint(model, entry, overrides=False)
    outcome = model.apply_edits(f"Go to {entry.name}", [GoToViewpoint(id=entry.id)])
    model.call(SetHighlights(paints=[]))
    return RecalledViewpoint(
        id=entry.id, path=tree.get_path(entry), current=describe_current_view(model), undo=outcome.undo
    )


def save_current_view(model: Model, name: str, *, overrides: bool, overwrite: bool) -> SavedViewpoint:
    """Save the current view as `name`.

    `overrides` includes the hidden items and colors, and `overwrite` replaces an existing viewpoint.
    """
    tree = SavedItems.from_model(model, "viewpoint")
    existing_ids = set(tree.by_id)
    slot = tree.reserve_slot(name, overwrite=overwrite)
    previous = read_viewpoints(model, [slot.id], overrides=False)[0] if slot.id in existing_ids else None
    current = model.call(ReadView())
    view = SavedView(
        camera=None if current.camera else resolve_current_camera(model, current),
        comments=previous.comments if previous else [],
    )
    save = SaveViewpoint(slot=slot, view=view, current_overrides=overrides)
    outcome = model.apply_edits(f"Save viewpoint {slot.name}", [*tree.new_folders, save])
    return SavedViewpoint(
        id=outcome.results[-1], path=tree.get_path(slot), replaced=slot.id in existing_ids, undo=outcome.undo
    )


def _read_viewpoint(model: Model, entry: SavedEntry, *, overrides: bool) -> SavedView:
    if (view := read_viewpoints(model, [entry.id], overrides=overrides)[0]) is None:
        raise NwdError(
            "INVALID_ARGUMENT", f"name={entry.name!r} is not a viewpoint.", "nwd_list_viewpoints lists them."
        )
    return view
