"""Primitives that read the model in bulk.

A host ends a bulk read when its time slice expires (in Navisworks, at most 50 ms of the UI thread), and always advances
by at least one item. It holds no reference to an item between slices.
"""

from enum import IntFlag
from typing import NamedTuple

from nwd_host.contract.keys import Key
from nwd_host.contract.primitive import Box, Message, Point, Read


class TypedValue(NamedTuple):
    """A value that is not text. On the wire: `["m", 2.5]`, `["boolean", true]`, `["list", ["a", "b"]]`."""

    kind: str
    """`number` (no stated unit), `boolean`, `date` (ISO 8601), `list`, `range`, or a `units.Unit.kind`.

    Measures arrive converted, as `m`, `m2`, `kg`, `deg`, `W` and so on. A range holds its lower bound, upper bound and
    set point, with the empty text for an absent one.
    """
    data: bool | int | float | str | tuple[str | TypedValue, ...]


Value = str | TypedValue
"""A property that exists but has no value is the empty string."""


class NodeFlag(IntFlag):
    GEOMETRY = 1
    """The node itself has geometry."""
    LAYER = 2
    OBJECT = 4
    """A composite object or an insert."""
    HAS_CHILDREN = 8
    FILE = 16
    """The root of a file in Navisworks, also of one inside an NWD."""
    REVIT = 32
    """The node's internal class is one of the Revit reader's."""
    COLLECTION = 64
    """A category, family or type node of a Revit export."""


class Nodes(Message):
    """Tree nodes, one list per field. Reading them touches no property."""

    keys: list[Key]
    depths: list[int]
    """A model's root has depth 0."""
    names: list[str]
    classes: list[str]
    """The display name of the class: the IFC class, or Navisworks' class display name."""
    guids: list[str]
    """The node's own GUID; empty if it has none or it is all zeros."""
    flags: list[int]
    more: bool = False


class ReadTree(Read[Nodes]):
    """Read the subtree of `root` in tree order; every model if `root` is empty."""

    root: Key = ""
    max_depth: int | None = None
    """Counted like `Nodes.depths`, from the model's root."""
    after: Key | None = None
    """The last key of the previous slice."""


class ReadNodes(Read[Nodes]):
    """Read as many of `keys` as the time slice allows, in order. An unknown key fails with NOT_FOUND."""

    keys: list[Key]


ANY_PROPERTY = "*"
"""As `PropertyName.name`, yields an arbitrary value if the item has the category, and none otherwise."""


class PropertyName(NamedTuple):
    """A requested property: display or internal names, case-insensitive. A `category` of None matches any."""

    category: str | None
    name: str


def fold_name(name: str) -> str:
    """Return `name` normalized for comparison: case-folded, and without the padding that exporters leave."""
    return name.strip().casefold()


class Spelling(NamedTuple):
    """A property exactly as the model names it."""

    category: str
    name: str
    internal_category: str = ""
    internal_name: str = ""


class PropertyHits(Message):
    """The items that have one spelling of one requested name, and their values."""

    wanted: int
    """The index in `ReadValues.names`; 0 for `ReadProperties`."""
    spelling: Spelling
    items: list[int]
    """Indexes into the request's keys, strictly ascending."""
    values: list[int]
    """For each of `items`, an index into `ValueSlice.values`."""
    appearance: bool = False
    """Hiding or coloring changes this property. That advances no revision, unless it was requested by name."""


class ValueSlice(Message):
    done: int
    """The number of leading keys of the request that were read."""
    values: list[Value]
    hits: list[PropertyHits]
    """In order of the spellings' first occurrence."""
    met: list[Spelling] | None = None
    """Every property of these items, if the host had to enumerate them anyway."""
    layouts: tuple[tuple[list[int], list[int]], ...] = ()
    """With `met`: pairs of indexes into it, and the items that have exactly those properties."""


class ReadValues(Read[ValueSlice]):
    """Read only the properties `names` of the items `keys`."""

    keys: list[Key]
    names: list[PropertyName]


class ReadProperties(Read[ValueSlice]):
    """Read every property of the items `keys`."""

    keys: list[Key]


class BoxSlice(Message):
    boxes: list[Box | None]
    """One for each leading key that the time slice allowed; None for an item without geometry."""


class ReadBoxes(Read[BoxSlice]):
    """Read the world bounding box of each item's subtree, including hidden items."""

    keys: list[Key]


class Placement(Message):
    origin: Point
    x_axis: Point
    z_axis: Point


class ReadPlacement(Read[Placement | None]):
    key: Key


class Candidates(Message):
    total: int
    keys: list[Key]
    """From index `SearchCandidates.start`, as many as the time slice allowed."""


class SearchCandidates(Read[Candidates | None]):
    """Find the items that may match with the host's native search, in no particular order. Optional.

    An item is a candidate if it has one of `spellings` (by display name; an empty category matches any) and, if
    `contains` is given, its value is not text or contains that string, case-insensitively. Returns None if more than
    `limit` items match.
    """

    spellings: list[Spelling]
    contains: str | None = None
    under_any_name: bool = False
    """Match the text in any property. Of the non-text values, only constants and identifiers count."""
    within: tuple[Key, ...] = ()
    """The roots of the subtrees to search; the whole document if empty."""
    limit: int
    start: int = 0
