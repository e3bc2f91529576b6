"""Writing property sets."""

from collections import defaultdict
from collections.abc import Callable

from nwd_host.common.errors import NwdError
from nwd_host.contract.custom_properties import PropertyChange, WriteProperties
from nwd_host.ifc.host import IfcHost
from nwd_host.ifc.model import IfcModel
from nwd_host.ifc.tree import Entity
from nwd_host.server.adapter import handler
from nwd_host.server.work_queue import raise_if_cancelled


@handler
def write_properties(host: IfcHost, request: WriteProperties) -> Callable[[], int]:
    """Return an edit that writes `request.changes` to the set `request.category`, and counts the changed elements."""
    from nwd_host.ifc.editing.property_sets import SetWriter

    if request.category.casefold() in ("item", "ifc"):
        message = f"category={request.category!r} holds an entity's attributes, and is no property set."
        raise NwdError("INVALID_ARGUMENT", message, "Choose another category, or use nwd_edit_instances.")
    changes_by_model: defaultdict[IfcModel, list[tuple[list[Entity], PropertyChange]]] = defaultdict(list)
    for change in request.changes:
        elements = defaultdict(list)
        for item in map(host.document.get_item, change.keys):
            if item.entity is None:
                message = f"The file {item.model.path.name} itself can hold no properties."
                raise NwdError("INVALID_ARGUMENT", message, "Name its elements, with a handle from nwd_find_items.")
            elements[item.model].append(item.entity)
        for model, entities in elements.items():
            changes_by_model[model].append((entities, change))

    def apply() -> int:
        changed_count = 0
        for model, groups in changes_by_model.items():
            writer = SetWriter(model, request.category)
            for entities, change in groups:
                raise_if_cancelled()
                changed_count += writer.write_values(entities, change.values, change.number_texts)
            writer.remove_unused()
        return changed_count

    return apply
