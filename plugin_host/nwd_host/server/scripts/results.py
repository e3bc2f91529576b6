"""Serializing any script result as JSON, including cyclic and infinite values and the host's objects."""

import dataclasses
import datetime
import json
import math
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, Protocol

from nwd_host.common.errors import NwdError
from nwd_host.server.scripts.output_capture import replace_lone_surrogates

VALUE_LIMIT = 2_000_000
TEXT_LIMIT = 64 * 1024 * 1024
DEPTH_LIMIT = 40


class DeferredJson(NamedTuple):
    """JSON that is computed after the script's undo step has closed, because closing it can change an item's id."""

    describe: Callable[[], object]


class ValueConverter(Protocol):
    def convert_value(self, value: object) -> object:
        """Return a simpler value or a `DeferredJson` if `value` is an object of the host, and otherwise `value`."""

    def is_same_object(self, first: object, second: object) -> bool:
        """Return whether `first` and `second` are the same object, for cycle detection."""


class ResultFlattener:
    """Converts one script result to JSON types, within the size and depth limits."""

    def __init__(self, converter: ValueConverter) -> None:
        self._converter = converter
        self._value_count = 0
        self._character_count = 0
        self._ancestors: list[object] = []

    def flatten(self, value: object) -> object:
        """Return `value` as JSON types, with a function in place of each `DeferredJson`."""
        self._value_count += 1
        if self._value_count > VALUE_LIMIT or self._character_count > TEXT_LIMIT:
            raise NwdError(
                "SCRIPT_ERROR",
                f"The result has more than {VALUE_LIMIT:,} values or 64 MiB of text. The script was rolled back.",
                "Return less: a count, or a slice.",
            )
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, int):
            return value if value.bit_length() < 4096 else hex(value)
        if isinstance(value, float):
            return value if math.isfinite(value) else str(value)
        if isinstance(value, str):
            self._character_count += len(value)
            return self.flatten(None) if self._character_count > TEXT_LIMIT else replace_lone_surrogates(value)
        if isinstance(value, DeferredJson):
            return value.describe
        if any(self._converter.is_same_object(value, ancestor) for ancestor in self._ancestors):
            return "<cycle>"
        if len(self._ancestors) >= DEPTH_LIMIT:
            return "<nested too deeply>"
        self._ancestors.append(value)
        flattened = self._flatten_object(value)
        self._ancestors.pop()
        return flattened

    def _flatten_object(self, value: object) -> object:
        if type(value) not in (list, tuple, dict) and (converted := self._converter.convert_value(value)) is not value:
            return self.flatten(converted)
        if isinstance(value, Mapping):
            return {self.flatten(str(key)): self.flatten(member) for key, member in value.items()}
        if isinstance(value, datetime.date | datetime.time):
            return value.isoformat()
        if isinstance(value, type | bytes | bytearray):
            return self.flatten(repr(value))
        if dataclasses.is_dataclass(value):
            return {field.name: self.flatten(getattr(value, field.name)) for field in dataclasses.fields(value)}
        if isinstance(value, Iterable):
            return [self.flatten(member) for member in value]
        return self.flatten(str(value))


def encode_result(flattened: object) -> str:
    """Serialize `flattened`, a result of `ResultFlattener.flatten`, evaluating its deferred parts."""
    return json.dumps(flattened, ensure_ascii=False, separators=(",", ":"), default=lambda describe: describe())
