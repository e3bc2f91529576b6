"""Hides, shows and isolates items. A node's hidden flag hides its whole subtree."""

from collections.abc import Sequence
from dataclasses import field

import numpy as np

from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.item_arguments import describe_empty_references
from nwd_gateway.model.index.column import Mask, Positions, mask_to_positions
from nwd_gateway.model.index.model import Model, UndoStep
from nwd_gateway.model.index.tree import Tree
from nwd_gateway.model.items.key_slices import read_keys
from nwd_gateway.model.items.references import resolve_references
from nwd_host.common.errors import NwdError
from nwd_host.contract.bulk_reads import NodeFlag
from nwd_host.contract.capabilities import Capability
from nwd_host.contract.keys import Key, get_key_lineage
from nwd_host.contract.visibility import ReadHidden, SetHidden, UnhideAll


class VisibilityChange(Result):
    """Counts of the items with geometry. `visible` is omitted if the tree did not have to be read."""

    changed: int
    hidden: int
    visible: int | None = None
    undo: UndoStep | None = field(default=None, metadata=INLINE)


class HiddenFlags:
    """The hidden flag of each node: set for `keys`, or read from the host if that is None."""

    def __init__(self, model: Model, keys: Sequence[Key] | None = None) -> None:
        self.tree: Tree = model.get_index().tree
        self.current = self.tree.to_mask(
            self.tree.get_positions(read_keys(model, ReadHidden()) if keys is None else keys)
        )

    def compute_invisible_mask(self) -> Mask:
        """Return the mask of the nodes that are flagged or have a flagged ancestor."""
        return self._mask_subtrees(mask_to_positions(self.current))

    def plan_hide(self, positions: Positions) -> Mask:
        """Return the flags that also hide `positions`."""
        return self.current | self.tree.to_mask(positions)

    def plan_show(self, positions: Positions) -> Mask:
        """Return the flags that show `positions`. A hidden ancestor's flag moves to its other branches."""
        return self._plan_reveal(positions, self.compute_invisible_mask())

    def plan_isolate(self, positions: Positions) -> Mask:
        """Return the flags that show only `positions`."""
        return self._plan_reveal(positions, np.ones_like(self.current))

    def build_edits(self, flags: Mask) -> list[SetHidden]:
        """Return the edits that change the current flags to `flags`.

        Showing comes last, because in Navisworks all instances of a node share one flag.
        """
        hide, show = mask_to_positions(flags & ~self.current), mask_to_positions(self.current & ~flags)
        changes = ((hide, True), (show, False))
        return [SetHidden(keys=self.tree.get_keys(nodes), hidden=hidden) for nodes, hidden in changes if len(nodes)]

    def _mask_subtrees(self, positions: Positions) -> Mask:
        return self.tree.to_mask(self.tree.expand_subtrees(positions))

    def _plan_reveal(self, positions: Positions, hideable: Mask) -> Mask:
        """Clear the flags above and below `positions`, and flag the topmost other branches that are `hideable`."""
        is_required = self._mask_subtrees(positions) | self.tree.to_mask(self.tree.expand_ancestors(positions))
        has_required_parent: Mask = np.append(is_required, True)[self.tree.parents]
        return ((hideable & has_required_parent) | self.current) & ~is_required


def is_any_hidden(hidden_keys: Sequence[Key], keys: Sequence[Key]) -> bool:
    """Return whether the flags at `hidden_keys` hide any of `keys` or of their descendants. This reads no tree."""
    flagged, requested = set(hidden_keys), set(keys)
    return bool(flagged) and (
        any(flagged.intersection(get_key_lineage(key)) for key in requested)
        or any(requested.intersection(get_key_lineage(key)) for key in flagged)
    )


def set_hidden(model: Model, item_ids: Sequence[str], *, hidden: bool) -> VisibilityChange:
    """Hide `item_ids` with their descendants, or show them if `hidden` is false."""
    positions, flags = _resolve_positions(model, item_ids), HiddenFlags(model)
    if hidden:
        return _apply_edits(model, "Hide items", flags, flags.build_edits(flags.plan_hide(positions)))
    edits = _build_show_edits(model, flags, flags.plan_show(positions), positions)
    return _apply_edits(model, "Show items", flags, edits)


def isolate_items(model: Model, item_ids: Sequence[str]) -> VisibilityChange:
    """Show `item_ids` and hide all other items."""
    positions, flags = _resolve_positions(model, item_ids), HiddenFlags(model)
    if not flags.tree.has_flag(NodeFlag.GEOMETRY, flags.tree.expand_subtrees(positions)).any():
        message = f"The items of item_ids={list(item_ids)!r:.200} have no geometry: nothing would stay visible."
        raise NwdError("INVALID_ARGUMENT", message, "Pass other items.")
    edits = _build_show_edits(model, flags, flags.plan_isolate(positions), positions)
    return _apply_edits(model, "Isolate items", flags, edits)


def _build_show_edits(model: Model, flags: HiddenFlags, target_flags: Mask, positions: Positions) -> list[SetHidden]:
    edits = flags.build_edits(target_flags)
    if any(edit.hidden for edit in edits) and model.connection.supports(Capability.SHARED_DEFINITIONS):
        # Hiding a sibling inside a shared definition hides the whole instance, which must stay visible.
        edits.append(SetHidden(keys=flags.tree.get_keys(flags.tree.expand_ancestors(positions)), hidden=False))
    return edits


def unhide_all(model: Model) -> VisibilityChange:
    """Clear every hidden flag in `model`."""
    if hidden_keys := read_keys(model, ReadHidden()):
        return _apply_edits(model, "Unhide all", HiddenFlags(model, hidden_keys), [UnhideAll()])
    return VisibilityChange(changed=0, hidden=0)


def _resolve_positions(model: Model, item_ids: Sequence[str]) -> Positions:
    items = resolve_references(model, item_ids)
    if not items.total:
        raise NwdError("NOT_FOUND", describe_empty_references(item_ids), "Find some with nwd_find_items.")
    return model.to_whole_tree(items).positions


def _apply_edits(
    model: Model, label: str, before: HiddenFlags, edits: Sequence[SetHidden | UnhideAll]
) -> VisibilityChange:
    """Apply `edits`, and count from the host's resulting state, not from the plan."""
    undo = model.apply_edits(label, edits).undo if edits else None
    is_invisible = (HiddenFlags(model) if edits else before).compute_invisible_mask()
    has_geometry = before.tree.has_flag(NodeFlag.GEOMETRY, before.tree.all_positions)
    return VisibilityChange(
        changed=int((has_geometry & (is_invisible != before.compute_invisible_mask())).sum()),
        hidden=int((has_geometry & is_invisible).sum()),
        visible=int((has_geometry & ~is_invisible).sum()),
        undo=undo,
    )
