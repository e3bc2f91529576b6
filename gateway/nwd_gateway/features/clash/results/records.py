"""Clashes as plain records, whether they come from a document, a snapshot or a report."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Literal, NamedTuple, get_args

from nwd_host.contract.clash import STATUSES, ClashTest, Comment, Status
from nwd_host.contract.keys import Key
from nwd_host.contract.primitive import Box, Point

OPEN_STATUSES: frozenset[Status] = frozenset({"new", "active", "reviewed"})
"""The statuses that still require action."""

DECIDED_STATUSES: frozenset[Status] = frozenset({"reviewed", "approved"})
"""The statuses that a user or a rule sets, and a run never does."""

ClashKind = Literal["collision", "duplicate", "penetration", "embedded"]
CLASH_KINDS: tuple[ClashKind, ...] = get_args(ClashKind)
"""The most urgent first."""

NO_POINT = (0, 0, 0)
"""The point of a result whose report states none."""
EARLIER_ENGINE = "only an earlier clash engine found it"


class Element(NamedTuple):
    name: str = ""
    type: str = ""
    guid: str = ""
    source_id: str = ""
    model: str = ""
    properties: tuple[tuple[str, str], ...] = ()
    """Names and values that a report states. An open model's properties are in the index."""
    key: Key = ""
    """Empty when it is in no open model."""
    box: Box | None = None
    """Set only by `loader.add_element_boxes`, and in snapshots."""

    @property
    def label(self) -> str:
        """Return the most specific text that names the element."""
        return self.name or self.type or self.source_id or "unknown element"


class Group(NamedTuple):
    id: str
    name: str
    comments: tuple[Comment, ...] = ()
    automatic: bool = False
    """Created by grouping, and neither renamed nor commented on since, so grouping may replace it."""
    issue: int = 0
    """Its number, which is unique in the document and never reused; 0 until a grouping has numbered it."""


class Clash(NamedTuple):
    id: str
    """The result's GUID. Replies show `shorten_id` of it."""
    test: str
    """The test's id."""
    name: str
    status: Status
    distance: float | None
    """In meters, negative for a penetration; None where a report does not state it."""
    point: Point
    a: Element
    b: Element
    level: str = ""
    grid: str = ""
    room: str = ""
    """Only where there are no grids."""
    group: Group | None = None
    created: str = ""
    assignee: str = ""
    priority: int = 0
    """1 is the most urgent, and 0 is none."""
    due: str = ""
    comments: tuple[Comment, ...] = ()
    origin: str = ""
    """The key of the clash whose review it inherited after a re-export."""
    overlap_volume: float | None = None
    engine: int = 0
    not_tested: str = ""
    """These three are as in `ClashResult`."""
    approved_distance: float | None = None
    approved_volume: float | None = None
    """The measurements at approval, once a run has measured others. Growth accumulates against them."""
    not_fixed: str = ""
    """Why the clash is not fixed although a run resolved it."""
    suspended_status: Status | None = None
    """Its status before a run resolved it for a hidden or unloaded element. Restored if the clash returns."""

    @property
    def key(self) -> str:
        """Return the clash's identifier in exported files. Unlike `id`, it survives a re-export."""
        return self.origin or shorten_id(self.id)

    @property
    def issue(self) -> int:
        """Return the number of its group, or 0."""
        return self.group.issue if self.group else 0

    @property
    def has_point(self) -> bool:
        """Return whether `point` was measured or stated."""
        return self.point != NO_POINT or bool(self.engine)

    @property
    def location(self) -> str:
        """Return the grid intersection, or else the room."""
        return self.grid or self.room


class ResultSet(NamedTuple):
    """One test with its clashes. The test's name is its whole path."""

    test: ClashTest
    clashes: list[Clash]


def shorten_id(guid: str) -> str:
    """Return the first 12 hexadecimal digits of `guid`."""
    return guid[:8] + guid[9:13]


def parse_time(text: str) -> datetime | None:
    """Parse the ISO 8601 `text`, as UTC if it states no offset. Return None if it is invalid."""
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def flatten_clashes(result_sets: Iterable[ResultSet]) -> list[Clash]:
    """Return the clashes of all `result_sets` in one list."""
    return [clash for result_set in result_sets for clash in result_set.clashes]


def count_statuses(clashes: Iterable[Clash]) -> dict[Status, int]:
    """Count `clashes` by status, including the statuses that none has."""
    counts = Counter(clash.status for clash in clashes)
    return {status: counts[status] for status in STATUSES}


def get_group_status(clashes: Sequence[Clash]) -> Status:
    """Return the earliest status in workflow order among `clashes`, as Clash Detective shows for a group."""
    return min((clash.status for clash in clashes), key=STATUSES.index)


def split_by_group(clashes: Iterable[Clash]) -> list[list[Clash]]:
    """Split `clashes` into the members of each group. An ungrouped clash forms a list of one."""
    members: dict[tuple[str, str], list[Clash]] = {}
    for clash in clashes:
        members.setdefault((clash.test, clash.group.id if clash.group else clash.id), []).append(clash)
    return list(members.values())
