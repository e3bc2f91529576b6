"""Selection sets and search sets.

Navisworks stores searches in its native form (`NativeSearch`) and evaluates them. The IFC host only stores a search, in
that form or as the gateway's filters, and the gateway evaluates it.
"""

from enum import IntFlag
from typing import Any, Literal, NamedTuple

from nwd_host.contract.bulk_reads import Spelling
from nwd_host.contract.keys import Key
from nwd_host.contract.primitive import Edit, Message, Read
from nwd_host.contract.saved_items import SavedId, Slot
from nwd_host.contract.selection import KeySlice

SearchTest = Literal[
    "never",
    "attrib",
    "no_attrib",
    "prop",
    "no_prop",
    "same_type",
    "equals",
    "not_equals",
    "less_than",
    "less_equal",
    "greater_equal",
    "greater_than",
    "contains",
    "wildcard",
    "within_day",
    "within_week",
]
"""As Navisworks' XML names them, in the order of its SearchConditionComparison."""

ValueKind = Literal[
    "text",
    "identifier",
    "constant",
    "boolean",
    "date",
    "integer",
    "int64",
    "nat32",
    "nat64",
    "number",
    "m",
    "m2",
    "m3",
    "deg",
    "other",
]

INTEGER_RANGES = {
    "integer": range(-(2**31), 2**31),
    "int64": range(-(2**63), 2**63),
    "nat32": range(2**32),
    "nat64": range(2**64),
}
"""All but the first require Navisworks 2026 or later."""


class SearchOption(IntFlag):
    """Navisworks' SearchConditionOptions, which its XML writes as `flags`."""

    IGNORE_CATEGORY_DISPLAY_NAME = 1
    IGNORE_CATEGORY_NAME = 2
    IGNORE_PROPERTY_DISPLAY_NAME = 4
    IGNORE_PROPERTY_NAME = 8
    IGNORE_CASE = 16
    NEGATE = 32
    START_GROUP = 64
    IGNORE_ACCENTS = 128
    IGNORE_WIDTHS = 256


class SearchName(NamedTuple):
    display: str
    internal: str = ""


class SearchValue(Message):
    """A value with its exact type: in Navisworks, the number 3.0 never matches the integer 3."""

    kind: ValueKind = "text"
    data: bool | int | float | str = ""
    """A date is ISO 8601 in UTC, a constant its display name."""
    internal: str = ""
    """A constant's internal name."""


class SearchCondition(Message):
    category: SearchName | None = None
    property: SearchName | None = None
    test: SearchTest
    value: SearchValue = SearchValue()
    options: int = 0


class NativeSearch(Message):
    conditions: list[SearchCondition]
    """Conditions are ANDed up to the next one that starts a group; groups are ORed."""
    topmost_only: bool = False
    locations: Literal["all", "selected", "below"] = "all"
    """The nodes of the scope that are tested: all, only the listed ones, or only their descendants."""


class FilterSearch(Message):
    filters: list[dict[str, Any]]
    """Opaque to the host."""
    match: Literal["all", "any"] = "all"
    topmost_only: bool = False


class SetContent(Message):
    search: NativeSearch | FilterSearch | None = None
    keys: list[Key] | None = None
    """A selection set's items, or a search's scope: the whole document if None and `in_sets` is empty."""
    in_sets: tuple[SavedId, ...] = ()
    """Sets or folders whose current content is added to a search's scope."""


class StoredSet(Message):
    content: SetContent
    count: int | None = None
    """The number of items of a selection set."""
    missing: int = 0
    """The number of stored items that the models no longer have, if the host knows it."""


class ReadSets(Read[list[StoredSet]]):
    ids: list[SavedId]
    with_items: bool = True
    """If false, the keys of selection sets are omitted."""


class SaveSet(Edit[SavedId]):
    slot: Slot
    content: SetContent


class EvaluateSet(Read[KeySlice]):
    """Evaluate a saved set. Only a host with a native search implements it."""

    id: SavedId


class RunSearch(Read[KeySlice]):
    """Evaluate `content` as `EvaluateSet` would, without saving it."""

    content: SetContent


class ReadSearchValues(Read[list[SearchValue]]):
    """Read the property `spelling` of those of a few `keys` that have it, typed for the native search."""

    keys: list[Key]
    spelling: Spelling
