"""The content of a report. An issue is a group of clashes, or one ungrouped clash."""

import itertools
import math
import uuid
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from pathlib import PureWindowsPath
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np

from nwd_gateway.features.clash.groups.priority import rank_groups
from nwd_gateway.features.clash.results.kinds import Classification, classify_clashes_by_id
from nwd_gateway.features.clash.results.records import (
    CLASH_KINDS,
    OPEN_STATUSES,
    Clash,
    Element,
    ResultSet,
    flatten_clashes,
    get_group_status,
    shorten_id,
    split_by_group,
)
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.items.roles import Role
from nwd_host.contract.clash import Comment, Status
from nwd_host.contract.views import Scene

UNASSIGNED = "Unassigned"
KEY_PREFIX = "clash:"
"""With this prefix, a key is an id that every tool accepts and that no spreadsheet parses as a number."""

_SERVICE_TRADES = {
    "drain": "Drainage",
    "duct": "Ventilation",
    "pipe": "Pipework",
    "electrical": "Electrical",
    "": "Other services",
}
_TOPIC_NAMESPACE = uuid.UUID("b6c1d0a4-3f0e-4d52-8a0b-6f2f4f8a9c11")


def derive_topic_guid(key: str) -> str:
    """Return the stable BCF topic GUID of the issue with `key`."""
    return str(uuid.uuid5(_TOPIC_NAMESPACE, key))


@dataclass(eq=False)
class Issue:
    clashes: Sequence[Clash]
    test_name: str = ""
    png: bytes | None = None
    scene: Scene | None = None
    plan_png: bytes | None = None
    """Set only for a wide issue, whose `png` is then a close-up of a part of it."""
    plan_scene: Scene | None = None
    kinds: Sequence[str] = ()
    """The kinds of its current clashes, the most urgent first. `ClashReport.set_issues` sets them."""
    label: str = ""
    """The text of its pin: its number, or letters that are unique in the report if it has none."""
    cause: str = ""
    fix: str = ""
    """These two are sentences, set only for the PDF and HTML reports."""

    @property
    def number(self) -> int:
        """The issue number, or 0 if it has none."""
        return self.clashes[0].issue

    @property
    def title(self) -> str:
        return f"#{self.number} {self.name}" if self.number else self.name

    def is_overdue(self, today: date) -> bool:
        """Return whether the issue is open and was due before `today`."""
        return self.status in OPEN_STATUSES and "" < self.due < today.isoformat()

    @property
    def key(self) -> str:
        first = self.clashes[0]
        return shorten_id(first.group.id) if first.group else first.key

    @property
    def name(self) -> str:
        first = self.clashes[0]
        return first.group.name if first.group else first.name

    @cached_property
    def status(self) -> Status:
        return get_group_status(self.clashes)

    @cached_property
    def current_clashes(self) -> Sequence[Clash]:
        """The unresolved clashes, or all clashes if every one is resolved."""
        return [clash for clash in self.clashes if clash.status != "resolved"] or self.clashes

    @property
    def assignees(self) -> list[str]:
        return rank_by_frequency(clash.assignee for clash in self.current_clashes)

    @property
    def assignee(self) -> str:
        """The assignee that all current clashes share, or an empty string."""
        names = {clash.assignee for clash in self.current_clashes}
        return names.pop() if len(names) == 1 else ""

    @property
    def priority(self) -> int:
        return min(filter(None, (clash.priority for clash in self.current_clashes)), default=0)

    @property
    def due(self) -> str:
        return min(filter(None, (clash.due for clash in self.current_clashes)), default="")

    @property
    def deepest_clash(self) -> Clash:
        """The deepest clash among those whose distance is known, if there are any."""
        return min(self.current_clashes, key=lambda clash: math.inf if clash.distance is None else clash.distance)

    @property
    def distance(self) -> float | None:
        """The distance of the deepest clash, in meters."""
        return self.deepest_clash.distance

    @property
    def levels(self) -> list[str]:
        return rank_by_frequency(clash.level for clash in self.clashes)

    @property
    def locations(self) -> list[str]:
        return rank_by_frequency(clash.location for clash in self.clashes)

    @property
    def created(self) -> str:
        return min(filter(None, (clash.created for clash in self.clashes)), default="")

    @cached_property
    def comments(self) -> tuple[Comment, ...]:
        """The comments of the clashes and their group, oldest first. A text repeats only if it does in one clash."""
        earliest: dict[tuple[str, int], Comment] = {}
        threads = {(clash.group.comments if clash.group else (), clash.comments): None for clash in self.clashes}
        for group_comments, clash_comments in threads:
            occurrences: Counter[str] = Counter()
            for comment in (*group_comments, *(comment for comment in clash_comments if comment not in group_comments)):
                if text := " ".join(comment.text.split()):
                    occurrences[text] += 1
                    if comment.date < earliest.setdefault((text, occurrences[text]), comment).date:
                        earliest[text, occurrences[text]] = comment
        return tuple(sorted(earliest.values(), key=lambda comment: comment.date))

    @cached_property
    def sides(self) -> tuple[list[Element], list[Element]]:
        """The distinct elements of each side, in descending order of clash count."""
        a, b = (Counter(getattr(clash, side) for clash in self.current_clashes).most_common() for side in "ab")
        return [element for element, _ in a], [element for element, _ in b]


class KeyPlan(NamedTuple):
    """The plan of a level, with a pin for each of `issues`."""

    level: str
    png: bytes
    issues: list[Issue]


@dataclass
class ClashReport:
    model: Model
    title: str
    tests: Sequence[ResultSet]
    issues: list[Issue]
    created_at: datetime
    filter_description: str = ""
    """The export's filter, as the report displays it."""
    logo: bytes | None = None
    """A PNG image."""
    tests_before_top: Sequence[ResultSet] = ()
    """Empty means the same as `tests`."""
    key_plans: Sequence[KeyPlan] = ()
    """From the lowest level up."""

    @property
    def all_tests(self) -> Sequence[ResultSet]:
        """The results that match the export's filter, including those below the top issues."""
        return self.tests_before_top or self.tests

    @cached_property
    def all_clashes(self) -> list[Clash]:
        return flatten_clashes(self.all_tests)

    @cached_property
    def clashes(self) -> list[Clash]:
        return flatten_clashes(self.tests)

    def set_issues(self, issues: list[Issue]) -> None:
        """Make `issues` those of the report, and set their kinds and labels."""
        self.issues = issues
        letter_labels = (
            "".join(letters)
            for length in itertools.count(1)
            for letters in itertools.product(ascii_uppercase, repeat=length)
        )
        for issue in issues:
            issue.label = str(issue.number) if issue.number else next(letter_labels)
            kinds = set(map(self.get_kind, issue.current_clashes))
            issue.kinds = [kind for kind in CLASH_KINDS if kind in kinds]

    def get_kind(self, clash: Clash) -> str:
        """Return the kind of `clash`, or an empty string if it is unknown."""
        return self.classifications[clash.id].kind or ""

    def get_trades(self, clash: Clash) -> tuple[str, str]:
        """Return the trade of each element of `clash`: its model's name, or its role if the report has one model."""
        if len(names := self._model_names) > 1:
            return names[clash.a.model], names[clash.b.model]
        classification = self.classifications[clash.id]
        return _get_role_trade(classification.a), _get_role_trade(classification.b)

    @cached_property
    def classifications(self) -> dict[str, Classification]:
        """By clash id."""
        return classify_clashes_by_id(self.model, self.all_clashes)

    @cached_property
    def _model_names(self) -> dict[str, str]:
        files = {element.model for clash in self.all_clashes for element in (clash.a, clash.b)}
        return {file: PureWindowsPath(file).stem or "Unknown model" for file in files}


def _get_role_trade(role: Role) -> str:
    if role.category == "service":
        return _SERVICE_TRADES[role.trade]
    return "Structure" if role.bears_load else "Architecture" if role.category == "fabric" else "Other elements"


def build_issues(tests: Iterable[ResultSet]) -> list[Issue]:
    """Return an issue for each group and each ungrouped clash of `tests`."""
    return [Issue(members, results.test.name) for results in tests for members in split_by_group(results.clashes)]


def sort_by_urgency(report: ClashReport, issues: Sequence[Issue]) -> list[Issue]:
    """Return `issues` of `report` in the order of `rank_groups`, the most urgent first."""
    issue_indexes = np.repeat(np.arange(len(issues)), [len(issue.clashes) for issue in issues])
    clashes = [clash for issue in issues for clash in issue.clashes]
    ranks = rank_groups(clashes, issue_indexes, len(issues), [report.classifications[clash.id] for clash in clashes])
    return [issues[index] for index in sorted(range(len(issues)), key=lambda index: (ranks[index], issues[index].name))]


def sort_by_trade_share(report: ClashReport) -> list[Issue]:
    """Return the issues of `report` round-robin: each trade's first, then each trade's second. Closed ones come last.

    An issue's trade is its assignee, or the two trades that clash if it has none.
    """
    counts: Counter[object] = Counter()
    sort_keys = {}
    for issue in report.issues:
        is_closed = issue.status not in OPEN_STATUSES
        trade = issue.assignee.casefold() or frozenset(report.get_trades(issue.deepest_clash))
        counts[is_closed, trade] += 1
        sort_keys[issue] = (is_closed, counts[is_closed, trade])
    return sorted(report.issues, key=sort_keys.__getitem__)


def rank_by_frequency(texts: Iterable[str]) -> list[str]:
    """Return the distinct non-empty `texts`, the most frequent first."""
    return [text for text, _ in Counter(filter(None, texts)).most_common()]


def join_truncated(texts: Sequence[str], count: int = 3, separator: str = ", ") -> str:
    """Join the first `count` of `texts` with `separator`, and append the number omitted."""
    suffix = f"{separator.lstrip(',')}and {len(texts) - count:,} more" if len(texts) > count else ""
    return separator.join(texts[:count]) + suffix


def format_element(element: Element) -> str:
    """Return the label and source id of `element`, which identify it in its authoring tool."""
    needs_id = element.source_id and element.name and not element.name.endswith(f":{element.source_id}")
    return element.label + (f" [{element.source_id}]" if needs_id else "")
