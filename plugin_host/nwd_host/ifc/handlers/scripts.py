"""Python scripts, which receive the IfcOpenShell files."""

from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import ifcopenshell

from nwd_host.common.errors import NwdError
from nwd_host.contract.keys import Key
from nwd_host.contract.scripts import RunScript, ScriptOutcome
from nwd_host.ifc.document import Item
from nwd_host.ifc.host import IfcHost
from nwd_host.ifc.model import IfcModel
from nwd_host.ifc.tree import Entity
from nwd_host.server.adapter import handler
from nwd_host.server.scripts import runner
from nwd_host.server.scripts.output_capture import replace_lone_surrogates
from nwd_host.server.scripts.results import DeferredJson


@handler
def run_script(host: IfcHost, request: RunScript) -> ScriptOutcome:
    """Run the Python script of `request` as one undo step."""
    if request.language != "python":
        raise NwdError(
            "UNSUPPORTED",
            f"{host.identity.product} runs no C#. Received language={request.language!r}.",
            'Use language="python".',
        )
    return runner.run_python(host, _IfcScriptEnvironment(host, request.keys), request)


class _IfcScriptEnvironment:
    """The `ScriptEnvironment` of the IFC host."""

    def __init__(self, host: IfcHost, keys: list[Key]) -> None:
        self._host = host
        self._document = host.document
        self._keys = keys

    def get_variables(self) -> dict[str, Any]:
        files = [model.file for model in self._document.models]
        return {
            "ifcopenshell": ifcopenshell,
            "doc": files[0] if files else None,
            "files": files,
            "items": [self._get_entity(key) for key in self._keys],
            "item": lambda item_id: self._get_entity(runner.parse_item_id(self._host, item_id)),
            "id_of": lambda entity: self._find_item_id(self._find_model(entity), entity.id()),
        }

    def open_undo_step(self, label: str) -> AbstractContextManager[None]:
        return self._host.open_transaction(label)

    def is_same_object(self, first: object, second: object) -> bool:
        return first is second

    def convert_value(self, value: Any) -> object:
        if isinstance(value, ifcopenshell.entity_instance):
            return self._describe_entity(value) if value.is_entity() else value.wrappedValue
        if isinstance(value, ifcopenshell.file):
            model = next((model for model in self._document.models if model.file == value), None)
            return {"file": model.path.name if model else None, "schema": value.schema_identifier}
        return value.tolist() if type(value).__module__ == "numpy" and hasattr(value, "tolist") else value

    def _describe_entity(self, entity: Entity) -> DeferredJson:
        fields = {"type": entity.is_a(), "step_id": entity.id()}
        for name, attribute in (("name", "Name"), ("guid", "GlobalId")):
            if isinstance(text := getattr(entity, attribute, None), str):
                fields[name] = replace_lone_surrogates(text)
        find_id = partial(self._find_item_id, self._find_model(entity), entity.id())
        return DeferredJson(lambda: ({"id": item_id} if (item_id := find_id()) else {}) | fields)

    def _get_entity(self, key: Key) -> Any:
        """Return the entity of the item `key`, or the file for the root of a model."""
        item = self._document.get_item(key)
        return item.entity if item.position else item.model.file

    def _find_model(self, entity: Entity) -> IfcModel | None:
        file = entity.file
        return next((model for model in self._document.models if model.file == file), None)

    def _find_item_id(self, model: IfcModel | None, step_id: int) -> str | None:
        """Return the item id of `step_id` in `model`; None for an entity outside the tree, such as a property set."""
        if model is None or (position := model.tree.by_entity_id.get(step_id)) is None:
            return None
        return runner.format_item_id(self._host, self._document.get_key(Item(model, position)))
