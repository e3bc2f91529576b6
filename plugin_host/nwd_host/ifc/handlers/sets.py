"""Storing selection sets and search sets. The gateway evaluates the searches."""

from collections.abc import Callable

from nwd_host.contract.primitive import Message
from nwd_host.contract.saved_items import SavedId
from nwd_host.contract.sets import FilterSearch, NativeSearch, ReadSets, SaveSet, SetContent, StoredSet
from nwd_host.ifc.document import IfcDocument, ItemRef
from nwd_host.ifc.host import IfcHost
from nwd_host.ifc.saved_tree import SavedTree
from nwd_host.server.adapter import handler


class SetDefinition(Message):
    search: NativeSearch | FilterSearch | None = None
    items: list[ItemRef] | None = None
    in_sets: tuple[SavedId, ...] = ()


class Sets(SavedTree[SetDefinition]):
    section_name = "sets"
    kind = "set"


@handler
def read_sets(host: IfcHost, request: ReadSets) -> list[StoredSet]:
    """Return the sets `request.ids`, with their item keys if `request.with_items`."""
    sets = host.document.get_section(Sets)
    return [_describe_set(host.document, sets.get_content(set_id), request.with_items) for set_id in request.ids]


@handler
def save_set(host: IfcHost, request: SaveSet) -> Callable[[], SavedId]:
    """Return an edit that stores `request.content` at `request.slot`."""
    document, content = host.document, request.content
    items = None if content.keys is None else document.keys_to_refs(content.keys)
    definition = SetDefinition.model_construct(search=content.search, items=items, in_sets=content.in_sets)

    def apply() -> SavedId:
        document.put_section(document.get_section(Sets).with_item(request.slot, definition))
        return request.slot.id

    return apply


def _describe_set(document: IfcDocument, definition: SetDefinition, with_items: bool) -> StoredSet:
    items = [item for item in map(document.find_item, definition.items or ()) if item]
    needs_keys = definition.items is not None and (with_items or definition.search is not None)
    keys = list(map(document.get_key, items)) if needs_keys else None
    return StoredSet(
        content=SetContent(search=definition.search, keys=keys, in_sets=definition.in_sets),
        count=None if definition.search else len(items),
        missing=len(definition.items or ()) - len(items),
    )
