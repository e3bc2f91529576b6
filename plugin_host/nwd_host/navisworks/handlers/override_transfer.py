"""Transferring a model's overrides to the file that replaces it. The loop is in bundle/Views."""

from collections.abc import Callable
from typing import Any

from nwd_host.common.errors import NwdError
from nwd_host.contract.document import UNDO_PREFIX
from nwd_host.contract.keys import Key, encode_key_step
from nwd_host.contract.override_transfer import TransferOverrides
from nwd_host.navisworks import appearance_overrides, loops
from nwd_host.navisworks.adapter import NavisworksAdapter
from nwd_host.server.adapter import handler
from nwd_host.server.sliced_work import Sliced

_LOSS_HINT = "Write the new file over the old one and refresh, or pass discard_changes=true to accept the loss."


@handler
def transfer_overrides(host: NavisworksAdapter, request: TransferOverrides) -> Sliced[Callable[[], list[Key]]]:
    """Prepare to copy overrides and custom tabs from `request.source_model` to `request.target_model`.

    The result of the edit is the keys of the overridden items that have no successor.
    """
    from NwdMcp import OverrideTransfer

    models, successors = host.document.Models, request.successors
    source, target = models[request.source_model], models[request.target_model]
    copies_transform = _should_copy_transform(source, target, allow_loss=request.allow_loss)
    root_key = encode_key_step(request.source_model)
    transfer = OverrideTransfer(host.document, root_key, ",".join(successors), ",".join(successors.values()))
    yield from appearance_overrides.guard_appearance(host, loops.run_loop(transfer.PlanLoop))
    if transfer.OrphanedTabCount and not request.allow_loss:
        message = (
            f"{transfer.OrphanedTabCount} items with custom tabs have no successor in the new file"
            f" (the first: {transfer.FirstOrphanedTab}). Nothing was replaced."
        )
        raise NwdError("UNSAVED_CHANGES", message, _LOSS_HINT)

    def apply() -> list[Key]:
        try:
            if copies_transform:
                models.SetModelUnitsAndTransform(target, target.Units, source.Transform, source.IsTransformReflected)
            transfer.Apply(f"{UNDO_PREFIX}Copy custom tabs")
        finally:
            host.changes.classify_transaction(geometry=True)
        return [key for key in transfer.OrphanedKeys.split(",") if key]

    return apply


def _should_copy_transform(source: Any, target: Any, *, allow_loss: bool) -> bool:
    """Decide whether `target` needs the transform of `source`, raising if it would be lost without `allow_loss`.

    A georeferenced file has a transform of its own, which the API does not distinguish from the user's.
    """
    if source.Transform.IsIdentity() or source.Transform.TolerantEquals(target.Transform):
        return False
    if target.Transform.IsIdentity() and source.Units == target.Units:
        return True
    if allow_loss:
        return False
    message = (
        "The old model has a transform, and the new file has other units or another transform of its own."
        " Nothing was replaced."
    )
    raise NwdError("UNSAVED_CHANGES", message, _LOSS_HINT)
