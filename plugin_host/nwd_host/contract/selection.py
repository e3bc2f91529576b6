"""The current selection."""

from nwd_host.contract.keys import Key
from nwd_host.contract.primitive import Message, Read, View


class KeySlice(Message):
    """The next keys of a list, as many as the time slice allowed."""

    keys: list[Key]
    total: int
    rest: str | None = None
    """A single-use continuation token for `ReadMoreKeys`; None in the last slice."""


class ReadMoreKeys(Read[KeySlice]):
    rest: str


class ReadSelection(Read[KeySlice]):
    """Read the nodes exactly as selected: a click in the scene usually selects a geometry leaf."""


class SetSelection(View[int]):
    """Replace the selection with `keys`. Returns the number of selected items."""

    keys: list[Key]
