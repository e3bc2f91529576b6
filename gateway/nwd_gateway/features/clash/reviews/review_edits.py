"""Conversion of changed reviews and groups to edits: any number of changes become one edit per test."""

import getpass
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from nwd_gateway.features.clash.results.notes import GroupNote, ResultNote, TestNote
from nwd_gateway.features.clash.results.partition import NO_GROUP, Partition, get_current_partition
from nwd_gateway.features.clash.results.records import Clash, Group
from nwd_gateway.model.index.factorize import Labels, find_key_runs
from nwd_gateway.model.index.model import Model, UndoStep
from nwd_gateway.model.saved_items.tree import SavedItems
from nwd_host.contract.clash import ClashGroup, Comment, EditClashResults, ResultEdit, SaveClashTest, Status
from nwd_host.contract.saved_items import Slot


class ReviewChange(NamedTuple):
    """The current and the requested state of a clash: `ReviewChange(clash, clash._replace(status="approved"))`.

    Status, assignee, priority, due, created, origin and group can change, and comments be added, also to
    the group. The comments of `after` that exceed those of `before` are added, repeated texts included.
    """

    before: Clash
    after: Clash


class _Difference(NamedTuple):
    """The fields of a `ResultEdit`, without its ids."""

    status: Status | None
    assignee: str | None
    priority: int | None
    note: str | None
    created: str | None
    add_comments: tuple[Comment, ...]
    group: str | None


_NO_DIFFERENCE = _Difference(None, None, None, None, None, (), None)
_NOTE_FIELDS = ("priority", "due", "origin", "approved_distance", "approved_volume", "not_fixed", "suspended_status")
_get_note_fields = attrgetter(*_NOTE_FIELDS)


def get_current_user() -> str:
    """Return the login name, which signs comments and approvals."""
    return getpass.getuser()


def find_new_comments(present: Iterable[Comment], offered: Iterable[Comment]) -> tuple[Comment, ...]:
    """Return the first comment in `offered` of each text that `present` lacks."""
    seen = set(map(_normalize_text, present)) | {""}
    added = []
    for comment in offered:
        if (text := _normalize_text(comment)) not in seen:
            seen.add(text)
            added.append(comment)
    return tuple(added)


def subtract_comments(present: Iterable[Comment], offered: Iterable[Comment]) -> tuple[Comment, ...]:
    """Return the comments in `offered` beyond those in `present`, counting each occurrence of a text."""
    unmatched = Counter(map(_normalize_text, present))
    added = []
    for comment in offered:
        if unmatched[text := _normalize_text(comment)]:
            unmatched[text] -= 1
        elif text:
            added.append(comment)
    return tuple(added)


def is_change(change: ReviewChange) -> bool:
    """Return whether `change` requires an edit."""
    return _compute_difference(change) != _NO_DIFFERENCE or change.before.group != change.after.group


def apply_changes(
    model: Model, label: str, changes: Iterable[ReviewChange], remove: Sequence[Clash] = ()
) -> UndoStep | None:
    """Apply the edits of `plan_edits(changes, remove)` as one undo step named `label`; None if there are none."""
    edits = plan_edits(changes, remove)
    return model.apply_edits(label, edits).undo if edits else None


def plan_edits(changes: Iterable[ReviewChange], remove: Sequence[Clash] = ()) -> list[EditClashResults]:
    """Return an edit per test that makes `changes` and deletes the clashes in `remove`. A clash may occur only once."""
    ids: defaultdict[str, defaultdict[_Difference, list[str]]] = defaultdict(lambda: defaultdict(list))
    groups: defaultdict[str, dict[str, ClashGroup]] = defaultdict(dict)
    for change in changes:
        before, group = change.before, change.after.group
        if (difference := _compute_difference(change)) != _NO_DIFFERENCE:
            ids[before.test][difference].append(before.id)
        if group and group != before.group and group.id not in groups[before.test]:
            groups[before.test][group.id] = to_host_group(group)
    removed_ids: defaultdict[str, list[str]] = defaultdict(list)
    for clash in remove:
        removed_ids[clash.test].append(clash.id)
    return [
        EditClashResults(
            test=test_id,
            user=get_current_user(),
            groups=tuple(groups[test_id].values()),
            edits=tuple(
                ResultEdit(ids=",".join(clash_ids), **difference._asdict())
                for difference, clash_ids in ids[test_id].items()
            ),
            remove=tuple(removed_ids[test_id]),
        )
        for test_id in dict.fromkeys([*ids, *groups, *removed_ids])
    ]


class GroupMoves(NamedTuple):
    """The changes that produce a partition, without a `ReviewChange` for each clash."""

    partition: Partition
    rows: Labels
    """The clashes that change their group."""
    groups: list[Group]
    """The groups that are new, gain a member or differ."""

    @property
    def are_needed(self) -> bool:
        """Return whether the document differs from `partition`."""
        return bool(len(self.rows) or self.groups)

    def to_edit(self, test_id: str) -> EditClashResults:
        """Return the edit that makes these moves in the test `test_id`."""
        clashes, labels, groups = self.partition.clashes, self.partition.labels, self.partition.groups
        order, starts = find_key_runs(labels[self.rows])
        ids = np.fromiter((clashes[row].id for row in self.rows.tolist()), object, len(self.rows))[order]
        new_labels = labels[self.rows[order[starts]]].tolist()
        edits = (
            ResultEdit(ids=",".join(ids[start:end].tolist()), group="" if label == NO_GROUP else groups[label].id)
            for label, (start, end) in zip(new_labels, pairwise([*starts.tolist(), len(ids)]), strict=True)
        )
        return EditClashResults(test=test_id, groups=tuple(map(to_host_group, self.groups)), edits=tuple(edits))


def plan_group_moves(partition: Partition) -> GroupMoves:
    """Return the moves from the current groups of the clashes in `partition` to its groups."""
    current = get_current_partition(partition.clashes)
    labels_by_id = {group.id: label for label, group in enumerate(current.groups)}
    # NO_GROUP indexes the last entry.
    old_labels = np.array([*(labels_by_id.get(group.id, len(labels_by_id)) for group in partition.groups), NO_GROUP])
    rows = np.flatnonzero(current.labels != old_labels[partition.labels])
    gains_member = np.zeros(len(old_labels), np.bool_)
    gains_member[partition.labels[rows]] = True
    states = zip(partition.groups, gains_member.tolist(), old_labels.tolist(), strict=False)
    return GroupMoves(partition, rows, [group for group, gains, old in states if gains or current.groups[old] != group])


def plan_note_edits(model: Model, notes: Mapping[str, TestNote]) -> list[SaveClashTest]:
    """Return the edits that store `notes`, by test id, in the tests of `model`."""
    entries = SavedItems.from_model(model, "clash_test").by_id if notes else {}
    slots = {test_id: Slot(id=test_id, parent=entries[test_id].parent, name=entries[test_id].name) for test_id in notes}
    return [SaveClashTest(slot=slots[test_id], note=note.to_text()) for test_id, note in notes.items()]


def format_result_note(clash: Clash) -> str:
    """Return the text of the note that stores the fields of `clash` that Clash Detective lacks."""
    return _format_note(_get_note_fields(clash))


@lru_cache(maxsize=4096)
def _format_note(values: tuple[object, ...]) -> str:
    return ResultNote.model_validate(dict(zip(_NOTE_FIELDS, values, strict=True))).to_text()


def _normalize_text(comment: Comment) -> str:
    """Return the words of `comment`, its only identity: other programs change its author, date and line endings."""
    return " ".join(comment.text.split())


def _compute_difference(change: ReviewChange) -> _Difference:
    before, after = change.before, change.after
    if after.status == "approved" != before.status and not before.suspended_status:
        after = after._replace(approved_distance=None)
    has_new_note = _get_note_fields(after) != _get_note_fields(before)
    group_id = after.group.id if after.group else ""
    return _Difference(
        None if after.status == before.status else after.status,
        None if after.assignee == before.assignee else after.assignee,
        None if after.priority == before.priority else after.priority,
        format_result_note(after) if has_new_note else None,
        None if after.created == before.created else after.created,
        () if after.comments is before.comments else subtract_comments(before.comments, after.comments),
        None if group_id == (before.group.id if before.group else "") else group_id,
    )


def to_host_group(group: Group) -> ClashGroup:
    """Return `group` as a host stores it, with its number in its note."""
    note = GroupNote(named=group.name if group.automatic else "", issue=group.issue).to_text()
    return ClashGroup(group.id, group.name, note, subtract_comments((), group.comments))
