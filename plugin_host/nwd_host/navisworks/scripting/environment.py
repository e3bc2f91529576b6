"""The environment of a script in Navisworks, and the JSON conversion of the .NET values that it returns."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import System
from Autodesk.Navisworks.Api import BoundingBox3D, Document, ModelItem, Point3D, Vector3D
from NwdMcp import ItemKeys
from System.Collections import IDictionary, IEnumerable
from System.Globalization import CultureInfo

from nwd_host.contract.scripts import RunScript
from nwd_host.navisworks.adapter import NavisworksAdapter
from nwd_host.navisworks.scripting import api_names
from nwd_host.server.scripts import runner
from nwd_host.server.scripts.output_capture import replace_lone_surrogates
from nwd_host.server.scripts.results import DeferredJson


class NavisworksScriptEnvironment:
    def __init__(self, host: NavisworksAdapter, request: RunScript, items: Any) -> None:
        self.items = items
        self._host = host
        self._request = request

    def get_variables(self) -> dict[str, Any]:
        """Return the global variables of a Python script."""
        variables = {
            "doc": self._host.document,
            "items": list(self.items),
            "item": self.get_item,
            "id_of": self.get_item_id,
        }
        return api_names.resolve_api_names(self._request.code) | variables

    def get_item(self, item_id: str) -> Any:
        """Return the `ModelItem` of `item_id`."""
        return self._host.get_item(runner.parse_item_id(self._host, item_id))

    def get_item_id(self, item: Any) -> str:
        """Return the id of the `ModelItem` `item`."""
        return runner.format_item_id(self._host, ItemKeys(self._host.document).GetKey(item))

    @contextmanager
    def open_undo_step(self, label: str) -> Iterator[None]:
        """Open a transaction named `label`, and afterwards advance every revision that a script can change silently."""
        try:
            with self._host.open_transaction(label):
                yield
        finally:
            # An edit through COM raises no event and may leave no undo step. A change of the tree does.
            self._host.changes.advance(geometry=True, saved_items=True)

    def is_same_object(self, first: Any, second: Any) -> bool:
        """Compare `first` and `second` by .NET identity: pythonnet creates a new wrapper at each access."""
        if isinstance(first, System.Object) and isinstance(second, System.Object):
            return bool(System.Object.ReferenceEquals(first, second))
        return first is second

    def convert_value(self, value: Any) -> object:
        """Return a simpler value or a `DeferredJson` if `value` is a .NET object, and otherwise `value`."""
        # A member that is typed as an interface shows only that interface.
        if hasattr(value, "__raw_implementation__"):
            value = value.__implementation__
        if not isinstance(value, System.Object):
            return value
        if isinstance(value, ModelItem):
            fields = {
                "name": replace_lone_surrogates(value.DisplayName or ""),
                "type": replace_lone_surrogates(value.ClassDisplayName or ""),
            }
            return DeferredJson(lambda: self._get_id_field(value) | fields)
        if isinstance(value, Point3D | Vector3D):
            return [value.X, value.Y, value.Z]
        if isinstance(value, BoundingBox3D):
            return None if value.IsEmpty else {"min": value.Min, "max": value.Max}
        if isinstance(value, Document):
            return {"type": "Document", "title": value.Title}
        if isinstance(value, System.DateTime):
            return value.ToString("s", CultureInfo.InvariantCulture)
        if isinstance(value, System.Decimal):
            return System.Decimal.ToDouble(value)
        return _convert_by_type(value)

    @cached_property
    def _keys_after_commit(self) -> Any:
        return ItemKeys(self._host.document)

    def _get_id_field(self, item: Any) -> dict[str, str]:
        try:
            return {"id": runner.format_item_id(self._host, self._keys_after_commit.GetKey(item))}
        except System.Exception:
            return {}  # the script removed it


def _convert_by_type(value: Any) -> object:
    value_type = value.GetType()
    if isinstance(value, System.Exception):
        return f"{value_type.Name}: {value.Message}"
    if _implements_interface(value_type, IDictionary):
        dictionary = IDictionary(value)
        return {str(key): dictionary[key] for key in dictionary.Keys}
    if _implements_interface(value_type, IEnumerable):
        return iter(IEnumerable(value))
    # Only pure data types are expanded: reading every property of an API object can take minutes.
    if (
        "AnonType" in value_type.Name
        or "AnonymousType" in value_type.Name
        or value_type.Name.startswith(("Tuple`", "KeyValuePair`"))
    ):
        return {member.Name: member.GetValue(value, None) for member in value_type.GetProperties()}
    if value_type.GetProperty("DisplayName") is not None:
        return {"type": value_type.Name, "name": value.DisplayName}
    return value.ToString()


def _implements_interface(value_type: Any, interface: Any) -> bool:
    return value_type.GetInterface(interface.__name__) is not None
