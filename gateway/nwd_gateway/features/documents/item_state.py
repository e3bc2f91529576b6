"""The state of a model's items other than sets and tests: hidden flags, colors, task attachments and viewpoints."""

from collections.abc import Callable, Iterator, Sequence
from itertools import batched
from typing import Any

from nwd_gateway.features.schedule.outline import TaskOutline
from nwd_gateway.features.views.viewpoints import read_viewpoints
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.items.key_slices import read_keys
from nwd_gateway.model.saved_items.tree import SavedItems
from nwd_host.common.errors import NwdError
from nwd_host.contract.capabilities import Capability
from nwd_host.contract.keys import Key
from nwd_host.contract.override_transfer import ReadAppearance
from nwd_host.contract.primitive import Edit
from nwd_host.contract.saved_items import SavedEntry, Slot
from nwd_host.contract.schedule import Attachment, OutlineEntry, StoreSchedule, TaskPath
from nwd_host.contract.views import SavedView, SaveViewpoint
from nwd_host.contract.visibility import AppearanceOverride, ReadHidden, SetAppearance, SetHidden

type KeyMapper = Callable[[Sequence[Key]], list[Key]]

_VIEWPOINT_BATCH_SIZE = 20


class ItemState:
    """The state of the items of the model at `root`. Create it while that model is still loaded."""

    def __init__(self, model: Model, root: Key, *, allow_loss: bool) -> None:
        self._root = root
        self._hidden = [key for key in read_keys(model, ReadHidden()) if key.startswith(root)]
        overrides = model.call(ReadAppearance()) if model.has_primitive(ReadAppearance) else []
        self._overrides = _map_overrides(overrides, lambda keys: [key for key in keys if key.startswith(root)])
        self._attachments = _read_attachments(model)
        self._viewpoints: list[tuple[SavedEntry, SavedView]] = []
        if model.connection.supports(Capability.VIEWPOINT_OVERRIDE_EDITS):
            self._viewpoints = list(_find_viewpoints(model, root))
        elif not allow_loss and (first := next(_find_viewpoints(model, root), None)):
            # Navisworks cannot edit a viewpoint's overrides, and saving it anew would drop its redlines.
            message = f"Viewpoints such as {first[0].name!r} hide or color items of this model. Nothing was replaced."
            hint = "Write the new file over the old one and refresh, or pass discard_changes=true to accept the loss."
            raise NwdError("UNSAVED_CHANGES", message, hint)

    def plan_edits(self, model: Model, map_keys: KeyMapper) -> Iterator[Edit[Any]]:
        """Yield the edits that give the state to the successors in `model`. `map_keys` drops keys without one."""
        if hidden := map_keys(self._hidden):
            yield SetHidden(keys=hidden, hidden=True)
        if any(has_key_under(override.keys, self._root) for override in self._overrides):
            yield SetAppearance(paints=_map_overrides(self._overrides, map_keys))
        attachments = {
            path: Attachment(keys=tuple(map_keys(attachment.keys)), sets=attachment.sets)
            for path, attachment in self._attachments.items()
            if has_key_under(attachment.keys, self._root)
        }
        # An attachment that is a search, or that stores GlobalIds, already resolves to the successors.
        current = _read_attachments(model) if attachments else {}
        attachments = {path: new for path, new in attachments.items() if not set(new.keys) <= set(current[path].keys)}
        if attachments:
            entries = [
                OutlineEntry(path=path, was=path, attachment=attachments.get(path)) for path in self._attachments
            ]
            yield StoreSchedule(entries=entries)
        for entry, view in self._viewpoints:
            hidden_keys = view.hidden and map_keys(view.hidden)
            overrides = view.paints and _map_overrides(view.paints, map_keys)
            slot = Slot(id=entry.id, parent=entry.parent, name=entry.name)
            yield SaveViewpoint(slot=slot, view=view.model_copy(update={"hidden": hidden_keys, "paints": overrides}))


def has_key_under(keys: Sequence[Key], root: Key) -> bool:
    """Return whether any of `keys` is in the subtree of `root`."""
    return any(key.startswith(root) for key in keys)


def _map_overrides(overrides: Sequence[AppearanceOverride], map_keys: KeyMapper) -> list[AppearanceOverride]:
    return [override.model_copy(update={"keys": map_keys(override.keys)}) for override in overrides]


def _read_attachments(model: Model) -> dict[TaskPath, Attachment]:
    try:
        outline = TaskOutline(model)
    except NwdError as error:
        if error.code != "UNSUPPORTED":
            raise
        return {}
    paths = [path for path, _ in outline.entries]
    return dict(zip(paths, outline.read_attachments(paths), strict=True))


def _find_viewpoints(model: Model, root: Key) -> Iterator[tuple[SavedEntry, SavedView]]:
    for entries in batched(
        SavedItems.from_model(model, "viewpoint").list_leaves(), _VIEWPOINT_BATCH_SIZE, strict=False
    ):
        for entry, view in zip(entries, read_viewpoints(model, [entry.id for entry in entries]), strict=True):
            key_lists = [view.hidden or [], *(override.keys for override in view.paints or ())] if view else []
            if view and any(has_key_under(keys, root) for keys in key_lists):
                yield entry, view
