"""Hiding items and overriding their appearance."""

from collections import defaultdict
from collections.abc import Callable

from nwd_host.contract.keys import Key, decode_key
from nwd_host.contract.override_transfer import ReadAppearance
from nwd_host.contract.selection import KeySlice
from nwd_host.contract.visibility import (
    AppearanceOverride,
    ReadHidden,
    ResetAppearance,
    SetAppearance,
    SetHidden,
    SetHighlights,
    UnhideAll,
)
from nwd_host.ifc import appearance_overrides
from nwd_host.ifc.appearance_overrides import Appearance, Highlights, Override, Visibility
from nwd_host.ifc.document import IfcDocument, ItemRef
from nwd_host.ifc.host import IfcHost
from nwd_host.server.adapter import handler

Overrides = dict[ItemRef, Override]


@handler
def read_hidden(host: IfcHost, request: ReadHidden) -> KeySlice:
    """Return the keys of the hidden items."""
    keys = host.document.refs_to_keys(host.document.get_section(Visibility).hidden)
    return KeySlice(keys=keys, total=len(keys))


@handler
def set_hidden(host: IfcHost, request: SetHidden) -> Callable[[], None]:
    """Return an edit that hides or shows the items `request.keys`, by `request.hidden`."""
    selected = dict.fromkeys(host.document.keys_to_refs(request.keys))

    def apply() -> None:
        other_refs = [ref for ref in host.document.get_section(Visibility).hidden if ref not in selected]
        host.document.put_section(
            Visibility.model_construct(hidden=(*other_refs, *(selected if request.hidden else ())))
        )

    return apply


@handler
def unhide_all(host: IfcHost, request: UnhideAll) -> Callable[[], None]:
    """Return an edit that shows every item."""
    return lambda: host.document.put_section(Visibility())


@handler
def read_appearance(host: IfcHost, request: ReadAppearance) -> list[AppearanceOverride]:
    """Return the overrides, with parts after their assemblies, because an override applies to whole subtrees."""
    groups: defaultdict[tuple[int, Override], list[Key]] = defaultdict(list)
    for override, refs in host.document.get_section(Appearance).painted:
        for key in host.document.refs_to_keys(refs):
            groups[len(decode_key(key)), override].append(key)
    by_depth = sorted(groups.items(), key=lambda group: group[0][0])
    return [override.to_paint(keys) for (_, override), keys in by_depth]


@handler
def set_appearance(host: IfcHost, request: SetAppearance) -> Callable[[], int]:
    """Return an edit that applies `request.paints`, and counts the changed items."""
    return lambda: _update_overrides(
        host.document, lambda old: appearance_overrides.apply_paints(host.document, old, request.paints)
    )


@handler
def reset_appearance(host: IfcHost, request: ResetAppearance) -> Callable[[], int]:
    """Return an edit that removes the overrides below `request.keys`, or all, and counts the changed items.

    This host has no user interface, so there are no user-made overrides to preserve.
    """
    document = host.document
    if request.keys is None:
        return lambda: _update_overrides(document, lambda old: {})
    selected = {
        document.get_ref(item)
        for key in request.keys
        for item in appearance_overrides.iterate_paintable_items(document.get_item(key), include_volumes=True)
    }
    return lambda: _update_overrides(
        document, lambda old: {ref: override for ref, override in old.items() if ref not in selected}
    )


def _update_overrides(document: IfcDocument, transform: Callable[[Overrides], Overrides]) -> int:
    old = appearance_overrides.index_overrides(document.get_section(Appearance).painted)
    new = transform(old)
    if changed := [ref for ref in old.keys() | new.keys() if old.get(ref) != new.get(ref)]:
        document.put_section(Appearance.model_construct(painted=appearance_overrides.group_overrides(new)))
    return sum(document.find_item(ref) is not None for ref in changed)


@handler
def set_highlights(host: IfcHost, request: SetHighlights) -> None:
    """Replace the temporary overrides with `request.paints`."""
    highlights = host.document.get_view_state(Highlights)
    highlights.paints, highlights.tree_revision = request.paints, host.clock.current.tree
