"""Migrating the item references of version 1 project and recovery files.

Version 1 distinguished the items that share a GlobalId by their order in the tree; later versions use a fingerprint.
"""

from collections.abc import Sequence
from typing import Any

from nwd_host.ifc.model import IfcModel


def migrate_item_references(sections: dict[str, Any], models: Sequence[IfcModel]) -> None:
    """Replace each `[model id, GlobalId, index]` in the JSON `sections` with a fingerprint reference into `models`."""
    models_by_id = {model.id: model for model in models}
    pending: list[Any] = [sections]
    while pending:
        match node := pending.pop():
            case [str(model_id), str(global_id), int(index)] if model := models_by_id.get(model_id):
                if (position := model.fingerprints.find_by_index(global_id, index)) is not None:
                    node[2] = model.fingerprints.get_fingerprint(position)
            case list():
                pending += node
            case dict():
                pending += node.values()
