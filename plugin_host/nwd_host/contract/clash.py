"""Clash tests, their results and their reviews.

Tests are saved items of the kind `clash_test`. A `note` is an opaque string that a host stores with a test, group or
result for the gateway: it holds the data for which Clash Detective has no field.
"""

from typing import Literal, NamedTuple, get_args

from pydantic import Field

from nwd_host.common.errors import NwdError
from nwd_host.contract.keys import Key
from nwd_host.contract.primitive import Edit, Message, Point, Read, Write
from nwd_host.contract.saved_items import SavedId, Slot

Status = Literal["new", "active", "reviewed", "approved", "resolved"]
STATUSES: tuple[Status, ...] = get_args(Status)

ClashType = Literal["hard", "hard_conservative", "clearance", "duplicate", "custom"]
TestState = Literal["never_run", "outdated", "partial", "current"]
SideName = Literal["a", "b"]

SIDE_PREVIEW_COUNT = 200

IFC_ENGINE = 1
"""The version of the IFC host's clash engine. Increment it when a change can alter a verdict or a depth."""


class Comment(NamedTuple):
    text: str
    author: str = ""
    date: str = ""
    """ISO 8601. If empty, the host uses the current time; Navisworks does so for every new comment."""


class ElementDescription(NamedTuple):
    """An element that is in no open model: one from an imported report, or one that was removed."""

    name: str = ""
    type: str = ""
    guid: str = ""
    source_id: str = ""
    model: str = ""
    properties: tuple[tuple[str, str], ...] = ()


class ClashResult(NamedTuple):
    id: str
    """A GUID in lower case."""
    name: str
    status: Status
    distance: float | None
    """Negative for a penetration; None where a report does not state it."""
    point: Point
    a: Key | ElementDescription | None
    """The clashing node, which may be a geometry leaf. None if the host can no longer resolve it."""
    b: Key | ElementDescription | None
    group: str = ""
    """The id of the top-level group that contains the result."""
    created: str = ""
    assignee: str = ""
    priority: int = 0
    """The host's own field, where it has one; 0 for none."""
    note: str = ""
    comments: tuple[Comment, ...] = ()
    level: str = ""
    """Set only for the results of an imported report, like `grid`."""
    grid: str = ""
    overlap_volume: float | None = None
    """In cubic metres, where the host measured it and both elements are solids."""
    engine: int = 0
    """The version of the IFC host's engine that measured `distance`. 0 for Clash Detective, a report or version 1 data.

    Distances are comparable only within one version.
    """
    not_tested: str = ""
    """The reason why the last run could neither confirm nor resolve the result."""


class ClashGroup(NamedTuple):
    id: str
    name: str
    note: str = ""
    comments: tuple[Comment, ...] = ()


class ClashSide(Message):
    sets: tuple[SavedId, ...] = ()
    """Live references: the side changes when the sets do."""
    keys: tuple[Key, ...] = ()
    self_intersect: bool = False


class SideInfo(ClashSide):
    """A side with only its first `SIDE_PREVIEW_COUNT` keys. `ReadClashSide` returns all of them."""

    key_count: int = 0
    lost_sets: int = 0
    """The number of referenced sets that the document no longer has."""


class ClashTest(Message):
    id: SavedId
    name: str
    type: ClashType = "hard"
    tolerance: float = 0
    a: SideInfo = Field(default_factory=SideInfo)
    b: SideInfo = Field(default_factory=SideInfo)
    state: TestState = "never_run"
    last_run: str = ""
    native_rules: tuple[str, ...] = ()
    """The names of the enabled ignore rules of Clash Detective, which no API can create."""
    note: str = ""
    merge_composites: bool = True
    engine: int = 0
    """As `ClashResult.engine`, for the last run."""


class ReadClashTests(Read[list[ClashTest]]):
    """Read the tests `ids` in that order, or all tests in tree order."""

    ids: list[SavedId] | None = None


class SideSlice(Message):
    keys: list[Key]
    more: bool = False


class ReadClashSide(Read[SideSlice]):
    """Read the items that a side lists explicitly, from index `start`."""

    test: SavedId
    side: SideName
    start: int = 0


class ResultSlice(Message):
    results: list[ClashResult]
    groups: list[ClashGroup]
    """The groups that begin in this slice."""
    next: tuple[int, ...] | None = None


class ReadClashResults(Read[list[ResultSlice]]):
    """Read one slice for each leading test that the time slice allows. Only the last can have a `next`."""

    tests: list[SavedId]
    start: tuple[int, ...] = ()
    """For the first test, the `next` of its previous slice."""
    with_elements: bool = True
    """If false, `a` and `b` may be None. In Navisworks their keys are most of the cost."""


class SaveClashTest(Edit[SavedId]):
    """Create or update a test. Fields that are None, its results and its native rules are unchanged."""

    slot: Slot
    type: ClashType | None = None
    tolerance: float | None = None
    a: ClashSide | None = None
    b: ClashSide | None = None
    note: str | None = None
    merge_composites: bool | None = None
    outdates: bool = False
    """The new note affects the results of a run."""


class RunOutcome(Message):
    not_tested: dict[str, list[Key]] = Field(default_factory=dict)
    """By reason, the elements that were not tested against every other."""
    unchanged_count: int = 0
    """The number of elements whose pairs with one another were reused from the previous run."""
    engine: int = 0
    """As `ClashResult.engine`."""
    same_inputs: bool = False
    """The files and the definition are known to be those of the previous run."""


class RunClashTest(Edit[RunOutcome]):
    """Run a test.

    A result that is detected again keeps its id, name, group and review; new becomes active, and resolved becomes new.
    A result that is no longer detected becomes resolved.
    """

    test: SavedId
    a: list[Key] | None = None
    """The sides' items, for a host that does not evaluate search sets itself."""
    b: list[Key] | None = None


class ResultEdit(NamedTuple):
    """One change to several results. Fields that are None are unchanged."""

    ids: str
    """Comma-separated: a list of a million strings would take the host seconds to parse."""
    status: Status | None = None
    assignee: str | None = None
    priority: int | None = None
    note: str | None = None
    created: str | None = None
    add_comments: tuple[Comment, ...] = ()
    group: str | None = None
    """The id of the destination group; empty to ungroup the results."""


class EditClashResults(Edit[None]):
    """Edit the results of a test, at most once per batch. A group that becomes empty is removed."""

    test: SavedId
    user: str = ""
    groups: tuple[ClashGroup, ...] = ()
    """Created if new. An existing group gets the name, the note, and the comments whose text it lacks."""
    edits: tuple[ResultEdit, ...] = ()
    """Each result occurs in at most one edit."""
    remove: tuple[str, ...] = ()
    test_note: str | None = Field(None, exclude_if=lambda note: note is None)
    """Replaces the note of the test itself, without a second copy of its results."""


class ReportedTest(Message):
    slot: Slot
    type: ClashType = "hard"
    tolerance: float = 0
    last_run: str = ""
    groups: tuple[ClashGroup, ...] = ()
    results: tuple[ClashResult, ...] = ()


class StoreClashTests(Write[None]):
    """Store the results of an imported report as one undo step. IFC host only."""

    needs_document = False
    label: str
    tests: list[ReportedTest]


class LocateOnGrid(Read[list[str] | None]):
    """Find the nearest grid intersection of each leading point that the time slice allows; None without grids."""

    points: list[Point]


def build_missing_result_error(guid: str) -> NwdError:
    """Return the NOT_FOUND error for the result or group id `guid`."""
    return NwdError("NOT_FOUND", f"The test has no result or group {guid[:40]}.", "Take ids from nwd_get_clashes.")
