"""Typed results, and their conversion to replies. A field's name is a reply key, so it is a public contract."""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, dataclass_transform

INLINE = {"inline": True}
"""Field metadata: the reply has the keys of the field's result or mapping in place of the field."""


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
class Result:
    """The base of what a feature returns. Each subclass is a frozen dataclass with keyword-only fields.

    A field without a default is always in the reply. One whose default is None is omitted while it is None, and one
    with another default while it is empty, zero or false. A trailing underscore is not part of the key.
    """

    def __init_subclass__(cls) -> None:
        # Each generated method costs start-up time, and results are neither compared nor printed.
        dataclass(frozen=True, kw_only=True, eq=False, repr=False, match_args=False)(cls)


def build_reply(*results: Result | None) -> dict[str, Any]:
    """Return the fields of all `results` as one JSON object, in declaration order. None adds nothing."""
    reply: dict[str, Any] = {}
    for result in results:
        for declared in fields(result) if result is not None else ():  # type: ignore[arg-type]
            value = getattr(result, declared.name)
            has_default = declared.default is not MISSING or declared.default_factory is not MISSING
            if has_default and (value is None if declared.default is None else not value):
                continue
            if declared.metadata.get("inline"):
                reply |= _convert_value(value)
            else:
                reply[declared.name.removesuffix("_")] = _convert_value(value)
    return reply


def _convert_value(value: Any) -> Any:
    if isinstance(value, Result):
        return build_reply(value)
    if isinstance(value, Mapping):
        return {key: _convert_value(member) for key, member in value.items()}
    # A list is of one type, so table rows are passed on without a visit to each.
    if isinstance(value, list | tuple) and value and isinstance(value[0], Result):
        return [build_reply(member) for member in value]
    return value
