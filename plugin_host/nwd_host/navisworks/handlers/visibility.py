"""Hiding and coloring. The loops are in bundle/Views."""

from collections.abc import Callable
from functools import partial
from typing import Any

from Autodesk.Navisworks.Api import ModelItemCollection
from NwdMcp import PermanentOverrideEdit, SharedGeometry

from nwd_host.contract.selection import KeySlice
from nwd_host.contract.visibility import (
    ReadHidden,
    ResetAppearance,
    SetAppearance,
    SetHidden,
    SetHighlights,
    UnhideAll,
)
from nwd_host.navisworks import appearance_overrides, loops
from nwd_host.navisworks.adapter import NavisworksAdapter
from nwd_host.navisworks.key_slices import read_first_slice
from nwd_host.server.adapter import handler
from nwd_host.server.sliced_work import Sliced


@handler
def read_hidden(host: NavisworksAdapter, request: ReadHidden) -> Sliced[KeySlice]:
    """Return the first slice of the keys of every hidden instance."""
    return read_first_slice(host, (yield from appearance_overrides.read_hidden_instances(host)))


@handler
def set_hidden(host: NavisworksAdapter, request: SetHidden) -> Sliced[Callable[[], None]]:
    """Prepare to hide or show `request.keys`, without affecting other instances of their geometry."""
    models = host.document.Models
    if request.hidden:
        scope = yield from appearance_overrides.resolve_instances(host, request.keys)
        return lambda: models.SetHidden(scope.Items, True)
    items, other_instances = (yield from loops.resolve_items(host, request.keys)), ModelItemCollection()
    yield from loops.run_loop(SharedGeometry.FindOtherInstances(items, other_instances))

    def apply() -> None:
        if not other_instances.IsEmpty:
            models.SetHidden(other_instances, True)
        models.SetHidden(items, False)

    return apply


@handler
def unhide_all(host: NavisworksAdapter, request: UnhideAll) -> Callable[[], None]:
    """Prepare to show every item."""
    return lambda: host.document.Models.ResetAllHidden()


@handler
def set_appearance(host: NavisworksAdapter, request: SetAppearance) -> Sliced[Callable[[], int]]:
    """Prepare to apply `request.paints` as permanent overrides."""
    colors = yield from appearance_overrides.guard_appearance(
        host, appearance_overrides.plan_paints(host, request.paints)
    )
    return partial(_apply_colors, colors)


@handler
def reset_appearance(host: NavisworksAdapter, request: ResetAppearance) -> Sliced[Callable[[], int]]:
    """Prepare to reset the overrides of `request.keys`, including the user's if `request.users_too` is set."""
    colors = PermanentOverrideEdit(host.document)
    keys = (
        None if request.keys is None else (yield from appearance_overrides.resolve_instances(host, request.keys)).Keys
    )
    yield from appearance_overrides.guard_appearance(host, loops.run_loop(colors.PlanReset(keys, request.users_too)))
    return partial(_apply_colors, colors)


def _apply_colors(colors: Any) -> int:
    colors.Apply()
    return int(colors.ChangedCount)


@handler
def set_highlights(host: NavisworksAdapter, request: SetHighlights) -> Sliced[None]:
    """Replace the temporary overrides by `request.paints`."""
    highlights = host.state.get(appearance_overrides.Highlights)
    highlights.show(host, (yield from highlights.prepare(host, request.paints)))
