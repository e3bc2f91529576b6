"""The three-way merge of review responses into clashes and openings. It does not access a host."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple, Protocol

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.features.clash.history.comparison import GROWTH_THRESHOLD_M
from nwd_gateway.features.clash.results.records import Clash, shorten_id
from nwd_gateway.features.clash.reviews.review_edits import ReviewChange, subtract_comments
from nwd_gateway.features.clash_reports.export_baselines import ExportBaseline
from nwd_gateway.features.clash_reports.issues import Issue
from nwd_gateway.features.clash_reports.review_text import find_added_comments, parse_priority, parse_status
from nwd_host.contract.clash import STATUSES, Comment

ConflictWinner = Literal["file", "document"]


@dataclass
class ReviewResponse:
    """One row, topic or result of an imported file. None marks a field that the file does not contain."""

    location: str
    key: str
    baseline: ExportBaseline | None = None
    status: str | None = None
    assignee: str | None = None
    priority: str | None = None
    due: str | None = None
    comments: list[Comment] = field(default_factory=list)
    """The complete thread, including the exported comments."""
    reply: str = ""
    """One comment written after the export."""
    history: str = ""
    """The exported comments as one text, including any text that the recipient added."""
    author: str = ""


class Conflict(NamedTuple):
    """A field that both the document and the file changed. The field names are reply columns."""

    key: str
    name: str
    field: str
    exported: object
    document: object
    file: object
    where: str


class Update(NamedTuple):
    """A value that the merge applies. The field names are reply columns."""

    key: str
    name: str
    field: str
    value: object
    clashes: int


class ReviewSubject(Protocol):
    """An issue or an opening. It also has an attribute for each field that a response can set."""

    @property
    def comments(self) -> tuple[Comment, ...]: ...


class ResponseMerge:
    """The three-way rules, and the conflicts, problems, updates and unmatched responses that they produce."""

    def __init__(self, prefer: ConflictWinner | None, assignees: Iterable[str]) -> None:
        """`prefer` decides conflicts. A name in a file takes the letter case of its match among `assignees`."""
        self.conflicts: list[Conflict] = []
        self.problems: list[str] = []
        self.updates: list[Update] = []
        self.unmatched: list[ReviewResponse] = []
        self._prefer = prefer
        self._assignees = {assignee.casefold(): assignee for assignee in assignees}

    def merge_review(
        self,
        response: ReviewResponse,
        subject: ReviewSubject,
        subject_name: str,
        parsed: dict[str, Any],
        find_conflict: Callable[[str, object], object],
        clash_count: int,
    ) -> tuple[dict[str, Any], tuple[Comment, ...]]:
        """Return the fields that `response` changes in `subject`, which has `clash_count` clashes, and new comments.

        `parsed` has the response's status and priority, with None for an unknown word. `find_conflict` takes a field
        name and the file's value, and returns the document's value if the two conflict.
        """
        updates = {}
        for name, file_value in self._collect_fields(response, parsed).items():
            exported_value = getattr(response.baseline, name) if response.baseline else None
            if _is_equivalent(file_value, getattr(subject, name)) or (
                response.baseline and _is_equivalent(file_value, exported_value)
            ):
                continue
            if conflicting := find_conflict(name, file_value):
                values = (exported_value, conflicting, file_value)
                self.conflicts.append(Conflict(response.key, subject_name, name, *values, response.location))
            if not conflicting or self._prefer == "file":
                updates[name] = file_value
        present = subject.comments
        replies = [
            Comment(text, response.author) for text in (*find_added_comments(response.history, present), response.reply)
        ]
        # A reply may repeat an exported comment. An equal comment added since is an earlier import of this reply.
        since_export = response.baseline.exclude_sent_comments(present) if response.baseline else present
        new_comments = subtract_comments(since_export, replies) + subtract_comments(present, response.comments)
        changes = [*updates.items(), *(("comments", comment.text[:300]) for comment in new_comments)]
        self.updates += [Update(response.key, subject_name, name, value, clash_count) for name, value in changes]
        return updates, new_comments

    def _collect_fields(self, response: ReviewResponse, parsed: dict[str, Any]) -> dict[str, Any]:
        """Omit blank values unless there is a baseline: without one, a cleared field looks like an unset one."""
        values: dict[str, Any] = {"due": response.due}
        if response.assignee is not None:
            name = " ".join(response.assignee.split())[:200]
            values["assignee"] = self._assignees.setdefault(name.casefold(), name)
        values |= parsed
        self.problems += [
            f"{response.location}: {getattr(response, name)[:40]!r} is no {name}, and was left out."
            for name, value in parsed.items()
            if value is None
        ]
        return {name: value for name, value in values.items() if value or (value is not None and response.baseline)}


class ReviewMerge(ResponseMerge):
    """A merge into clashes."""

    def __init__(self, clashes: Sequence[Clash], prefer: ConflictWinner | None) -> None:
        super().__init__(prefer, (clash.assignee for clash in clashes))
        self._original = {clash.id: clash for clash in clashes}
        self._updated: dict[str, Clash] = {}
        self._ids_by_key: defaultdict[str, list[str]] = defaultdict(list)
        # After a re-export, a key identifies the clash that inherited the review, not the superseded clash.
        inherited = {clash.origin for clash in clashes}
        for clash in clashes:
            if clash.origin or clash.key not in inherited:
                self._ids_by_key[clash.key].append(clash.id)
            if clash.group:
                self._ids_by_key[shorten_id(clash.group.id)].append(clash.id)

    def _find_clash_ids(self, response: ReviewResponse) -> list[str]:
        keys = response.baseline.clashes if response.baseline else (response.key,)
        return list(dict.fromkeys(clash_id for key in keys for clash_id in self._ids_by_key.get(key, ())))

    def apply_response(self, response: ReviewResponse) -> None:
        """Merge `response` into the clashes that it identifies, or record it as unmatched."""
        if not (ids := self._find_clash_ids(response)):
            self.unmatched.append(response)
            return
        issue, baseline = Issue(list(map(self.get_clash, ids))), response.baseline
        parsed: dict[str, Any] = {}
        if response.status:
            previous = next((status for status in STATUSES if baseline and status == baseline.status), issue.status)
            parsed["status"] = parse_status(response.status, previous)
        if response.priority is not None:
            parsed["priority"] = parse_priority(response.priority)
        find_conflict = partial(_find_conflicting_value, issue=issue, baseline=baseline)
        updates, new_comments = self.merge_review(response, issue, issue.name, parsed, find_conflict, len(ids))
        for clash in issue.clashes if updates or new_comments else ():
            self._updated[clash.id] = clash._replace(
                comments=clash.comments + new_comments, **_get_member_updates(clash, issue, updates)
            )

    def get_clash(self, clash_id: str) -> Clash:
        """Return the clash `clash_id` with the updates merged so far."""
        return self._updated.get(clash_id) or self._original[clash_id]

    def list_changes(self) -> list[ReviewChange]:
        """Return the original and merged state of each updated clash."""
        return [ReviewChange(self._original[clash_id], self.get_clash(clash_id)) for clash_id in self._updated]


def _is_equivalent(first: object, second: object) -> bool:
    return " ".join(str(first).split()).casefold() == " ".join(str(second).split()).casefold()


def _normalize_default(name: str, value: object) -> object:
    """Treat new, active and reopened as unset: a run sets them without a user's decision."""
    return "" if not value or (name == "status" and value in ("new", "active", "reopened")) else value


def _find_conflicting_value(name: str, file_value: object, issue: Issue, baseline: ExportBaseline | None) -> object:
    """Return the document's value of the field `name` if `file_value` would override a change to it; else None."""
    document_value = getattr(issue, name)
    if (
        baseline
        and name == "status"
        and file_value == "approved"
        and (growth := _measure_growth(issue, baseline)) > GROWTH_THRESHOLD_M
    ):
        return f"{document_value}, and {growth * 1000:.0f} mm deeper than when it was sent"
    if name == "assignee" and not document_value and not baseline:
        document_value = ", ".join(issue.assignees)
    return find_document_change(name, document_value, baseline)


def find_document_change(name: str, document_value: object, baseline: ExportBaseline | None) -> object:
    """Return `document_value` of the field `name` if a user has changed it since `baseline`; else None."""
    exported_value = getattr(baseline, name) if baseline else ""
    return (
        None
        if _is_equivalent(_normalize_default(name, document_value), _normalize_default(name, exported_value))
        else document_value or "(blank)"
    )


def _measure_growth(issue: Issue, baseline: ExportBaseline) -> float:
    """Return the meters by which `issue` has deepened; 0 if a depth is unknown, or two engines measured them."""
    deepest = issue.deepest_clash
    if deepest.distance is None or baseline.distance is None or deepest.engine != baseline.engine:
        return 0
    return baseline.distance - deepest.distance


def _get_member_updates(clash: Clash, issue: Issue, updates: dict[str, Any]) -> dict[str, Any]:
    """Keep the status of a `clash` that is ahead of its group: marking a group reviewed reopens nothing."""
    max_status_index = max(STATUSES.index(issue.status), STATUSES.index(updates.get("status", issue.status)))
    return updates if STATUSES.index(clash.status) <= max_status_index else updates | {"status": clash.status}


def merge_responses(
    clashes: Sequence[Clash], responses: Iterable[ReviewResponse], prefer: ConflictWinner | None
) -> ReviewMerge:
    """Merge `responses` into `clashes`. A conflicting value is applied only if `prefer` is "file"."""
    merge = ReviewMerge(clashes, prefer)
    for response in responses:
        raise_if_cancelled()
        merge.apply_response(response)
    return merge
