"""Counting and listing the matches of the host's own search, without walking the tree. Optional."""

from nwd_host.contract.bulk_reads import Candidates, Nodes, PropertyName, ValueSlice
from nwd_host.contract.keys import Key
from nwd_host.contract.primitive import Message, Read
from nwd_host.contract.sets import NativeSearch, SearchCondition


class ItemQuery(Message):
    """A chain of searches. Each one searches the matches of the previous one."""

    within: tuple[Key, ...] = ()
    """The scope of the first search; the whole document if empty."""
    steps: tuple[NativeSearch, ...]

    def with_step(self, step: NativeSearch) -> ItemQuery:
        """Return this query with `step` appended."""
        return self.model_copy(update={"steps": (*self.steps, step)})


class CountMatches(Read[int]):
    query: ItemQuery


class CountMatchesByRoot(Read[list[int]]):
    """The number of matches of `search` in each of `roots`."""

    roots: tuple[Key, ...]
    search: NativeSearch


class CountValues(Read[dict[str, int] | None]):
    """The number of matches of `query` with each text value of the property that `field` names by internal names.

    None if there are more than `limit` distinct values, or if a match has no text under that name.
    """

    query: ItemQuery
    field: SearchCondition
    limit: int


class ReadMatchKeys(Read[Candidates]):
    """The keys of the matches from index `start` on, up to `stop` or the end of the time slice."""

    query: ItemQuery
    start: int
    stop: int


class LayerObjects(Message):
    nodes: Nodes
    values: ValueSlice
    """The values of the objects among `nodes`, in their order."""


class ReadLayerObjects(Read[LayerObjects]):
    """The Revit collections below `layer_keys` and the topmost other nodes, the *objects*, in tree order.

    An object's children are not visited, and it never has the flag HAS_CHILDREN. Its properties `names` are read;
    where a tab has one as its exact display name, other spellings in that tab may be omitted.
    """

    layer_keys: list[Key]
    after: Key | None = None
    """The last key of the previous slice, which lies below the first of `layer_keys`."""
    names: list[PropertyName]
