"""Visibility and color overrides. Each change is planned in time slices, and then applied within one."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

from Autodesk.Navisworks.Api import ModelItemCollection
from NwdMcp import (
    Appearance,
    CollectionDifference,
    InstanceScope,
    PermanentOverrideEdit,
    SharedGeometry,
    TemporaryOverrideSnapshot,
)

from nwd_host.contract.keys import Key
from nwd_host.contract.visibility import AppearanceOverride
from nwd_host.navisworks import loops
from nwd_host.navisworks.adapter import NavisworksAdapter
from nwd_host.server.dispatch import make_document_changed_error
from nwd_host.server.sliced_work import Sliced

_UNCHANGED = -1  # Appearance.None
_SNAPSHOT_TTL_S = 1.0
"""Longer than the gap between two images of one report, so that they share one traversal of the model."""


def guard_appearance[T](host: NavisworksAdapter, planning: Sliced[T]) -> Sliced[T]:
    """Run `planning`, and raise DOCUMENT_CHANGED if anything was hidden or colored meanwhile.

    A plan depends on the current appearance, and changes to that advance no revision.
    """
    initial_count = host.changes.appearance_change_count
    plan = yield from planning
    if host.changes.appearance_change_count != initial_count:
        raise make_document_changed_error()
    return plan


def get_hidden_items(host: NavisworksAdapter) -> Any:
    """Return a `ModelItemCollection` of the hidden items, without traversing the model."""
    overrides = host.document.SavedViewpoints.CaptureRuntimeOverrides().GetVisibilityOverrides()
    return ModelItemCollection() if overrides is None else overrides.Hidden


def read_hidden_instances(host: NavisworksAdapter) -> Sliced[Any]:
    """Return a `ModelItemCollection` of every instance of each hidden node."""
    instances = ModelItemCollection()
    yield from loops.run_loop(SharedGeometry.ExpandInstances(get_hidden_items(host), instances))
    return instances


def resolve_instances(host: NavisworksAdapter, keys: Sequence[Key], *, drop_parts: bool = False) -> Sliced[Any]:
    """Return the bundle's `InstanceScope`: the items on which an override reaches `keys` and no other instance."""
    scope = InstanceScope(host.document, ",".join(keys), drop_parts)
    yield from loops.run_loop(scope.ResolveLoop)
    return scope


def plan_hiding(host: NavisworksAdapter, keys: Sequence[Key] | None) -> Sliced[Callable[[ExitStack], None]]:
    """Return a function that hides exactly `keys` until its `ExitStack` is closed. For None it does nothing."""
    models, changes = host.document.Models, []
    if keys is not None:
        scope = yield from resolve_instances(host, keys, drop_parts=True)
        difference = yield from guard_appearance(host, _compare_with_hidden(host, scope.Items))
        changes = [(difference.OnlyInFirst, True), (difference.OnlyInSecond, False)]

    def hide(cleanup: ExitStack) -> None:
        for items, hidden in changes:
            if items.Count:
                models.SetHidden(items, hidden)
                cleanup.callback(models.SetHidden, items, not hidden)

    return hide


def _compare_with_hidden(host: NavisworksAdapter, items: Any) -> Sliced[Any]:
    difference = CollectionDifference(items, (yield from read_hidden_instances(host)))
    yield from loops.run_loop(difference.CompareLoop)
    return difference


def plan_paints(host: NavisworksAdapter, paints: Sequence[AppearanceOverride]) -> Sliced[Any]:
    """Return the bundle's `PermanentOverrideEdit` with `paints` planned, ready to apply."""
    colors = PermanentOverrideEdit(host.document)
    for override in (yield from _resolve_overrides(host, paints)):
        keys, appearance = ",".join(override.paint.keys), _to_native_appearance(override.paint)
        yield from loops.run_loop(colors.PlanOverride(keys, override.items, appearance))
    return colors


class PendingOverride(NamedTuple):
    paint: AppearanceOverride
    items: Any


def _resolve_overrides(host: NavisworksAdapter, paints: Sequence[AppearanceOverride]) -> Sliced[list[PendingOverride]]:
    overrides = []
    for paint in paints:
        if paint.keys:
            scope = yield from resolve_instances(host, paint.keys)
            overrides.append(PendingOverride(paint.model_copy(update={"keys": scope.Keys.split(",")}), scope.Items))
    return overrides


def _to_native_appearance(paint: AppearanceOverride) -> Any:
    color = _UNCHANGED if paint.colour is None else int.from_bytes(paint.colour)
    return Appearance(color, _UNCHANGED if paint.transparency is None else round(paint.transparency * 1000))


class Highlights:
    """The adapter's temporary color overrides. Those of other add-ins are restored when these are removed."""

    def __init__(self) -> None:
        self._overrides: Sequence[PendingOverride] = ()
        self._snapshot: Any = None
        self._tree_revision = ""
        self._snapshot_expires_at = 0.0
        self._show_count = 0

    def get_overrides(self, host: NavisworksAdapter) -> Sequence[PendingOverride]:
        """Return the overrides that are shown, or none if the tree of `host` has changed since."""
        return self._overrides if self._tree_revision == host.get_revisions().tree else ()

    def prepare(self, host: NavisworksAdapter, paints: Sequence[AppearanceOverride]) -> Sliced[list[PendingOverride]]:
        """Resolve `paints` for a call of `show` in the same request.

        It also takes a snapshot of the existing temporary colors, unless highlights already cover them.
        """
        overrides = yield from _resolve_overrides(host, paints)
        while overrides and not self._overrides and not self._is_snapshot_current(host):
            # Another request may show its own highlights between two slices.
            snapshot, show_count = TemporaryOverrideSnapshot(host.document), self._show_count
            yield from loops.run_loop(snapshot.CaptureLoop)
            if show_count == self._show_count:
                self._snapshot, self._tree_revision = snapshot, host.get_revisions().tree
                break
        return overrides

    def show(self, host: NavisworksAdapter, overrides: Sequence[PendingOverride]) -> None:
        """Replace the highlights by `overrides`, a result of `prepare`."""
        if self.get_overrides(host):
            self._snapshot.Restore()
        elif self._overrides:
            # The tree has changed, so the highlights can no longer be distinguished from other overrides.
            host.document.Models.ResetAllTemporaryMaterials()
            self._snapshot, self._tree_revision = TemporaryOverrideSnapshot(host.document), host.get_revisions().tree
        if self._overrides or overrides:
            self._show_count += 1
            self._snapshot_expires_at = time.monotonic() + _SNAPSHOT_TTL_S
        self._overrides = overrides
        for override in overrides:
            self._snapshot.ApplyOverride(override.items, _to_native_appearance(override.paint))

    def _is_snapshot_current(self, host: NavisworksAdapter) -> bool:
        return self._tree_revision == host.get_revisions().tree and time.monotonic() < self._snapshot_expires_at
