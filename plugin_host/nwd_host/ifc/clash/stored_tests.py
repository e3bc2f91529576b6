"""The project file's section for clash tests and their results."""

from typing import NamedTuple

from nwd_host.contract.clash import ClashGroup, ClashResult, ClashType
from nwd_host.contract.primitive import Message
from nwd_host.contract.saved_items import SavedId
from nwd_host.ifc.document import ItemRef
from nwd_host.ifc.saved_tree import SavedTree


class StoredSide(Message):
    sets: tuple[SavedId, ...] = ()
    items: tuple[ItemRef, ...] = ()
    self_intersect: bool = False


class StoredResult(NamedTuple):
    result: ClashResult
    """Holds a description of both elements, for use after their items are deleted."""
    a: ItemRef | None
    b: ItemRef | None


class StoredTest(Message):
    type: ClashType = "hard"
    tolerance: float = 0
    a: StoredSide = StoredSide()
    b: StoredSide = StoredSide()
    note: str = ""
    merge_composites: bool = True
    """Clash Detective's option, stored for XML exchange. Here an element is always one solid."""
    last_run: str = ""
    engine: int = 0
    basis: str = ""
    """A digest of the inputs of the last run; empty for results imported from a report."""
    named_so_far: int = 0
    """The highest number used in a result name such as Clash12."""
    groups: tuple[ClashGroup, ...] = ()
    results: tuple[StoredResult, ...] = ()


class ClashTests(SavedTree[StoredTest]):
    section_name = "clash_tests"
    kind = "clash_test"
