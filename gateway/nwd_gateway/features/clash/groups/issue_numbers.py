"""The numbers of groups. A number stays with the same clashes, and is never given to others."""

import hashlib
from collections.abc import Sequence

import numpy as np

from nwd_gateway.features.clash.results.notes import TestNote, parse_note
from nwd_gateway.features.clash.results.partition import NO_GROUP, Partition, get_current_partition
from nwd_gateway.features.clash.results.records import ResultSet
from nwd_host.contract.clash import ClashTest, EditClashResults

_MAX_RETIRED_COUNT = 1000
"""Per test. In Navisworks the note is a comment, so it must stay small."""


class IssueRegistry:
    """The numbers of one document. It changes the groups of partitions in place, and plans the edits of the notes."""

    def __init__(self, tests: Sequence[ClashTest], result_sets: Sequence[ResultSet]) -> None:
        """`tests` are all tests of the document, and `result_sets` the results of those that are being grouped.

        Of several groups with one number, the one in the earliest of `result_sets` keeps it.
        """
        self._notes = {test.id: parse_note(TestNote, test.note) for test in tests}
        self._retired = {test_id: dict(note.retired_issues) for test_id, note in self._notes.items()}
        self._clashes = {test.id: clashes for test, clashes in result_sets}
        self._group_ids: dict[int, str] = {}
        for _, clashes in result_sets:
            for group in get_current_partition(clashes).groups:
                self._group_ids.setdefault(group.issue, group.id)
        self._last_issue = max([0, *self._group_ids, *(note.last_issue for note in self._notes.values())])

    def carry_numbers(self, test_id: str, partition: Partition) -> None:
        """Retire the numbers that the groups of `partition` drop, and restore those that their clashes had before."""
        groups, retired = partition.groups, self._retired[test_id]
        # Copying a test in Clash Detective copies its numbers.
        groups[:] = [g if self._group_ids.get(g.issue) == g.id else g._replace(issue=0) for g in groups]
        held_numbers = self._find_held_numbers(test_id, partition)
        if retired and not all(group.issue for group in groups):
            used_ids = {group.id for group in groups}
            used_numbers = {group.issue for group in groups} | held_numbers
            for label, digest in enumerate(_compute_digests(partition)):
                if not groups[label].issue and (issue := retired.pop(digest, 0)) and issue not in used_numbers:
                    # A group that holds only resolved clashes may still have the number.
                    group_id = self._group_ids.get(issue, groups[label].id)
                    is_free = group_id not in used_ids
                    groups[label] = groups[label]._replace(issue=issue, id=group_id if is_free else groups[label].id)
        current = get_current_partition(partition.clashes)
        kept_numbers = {0, *held_numbers, *(group.issue for group in groups)}
        if dropped := [label for label, group in enumerate(current.groups) if group.issue not in kept_numbers]:
            digests = _compute_digests(current)
            retired |= {digests[label]: current.groups[label].issue for label in dropped}

    def _find_held_numbers(self, test_id: str, partition: Partition) -> set[int]:
        """Return the numbers of the unresolved clashes of `test_id` that are not in `partition`."""
        unresolved = [clash for clash in self._clashes[test_id] if clash.status != "resolved"]
        if len(unresolved) == sum(clash.status != "resolved" for clash in partition.clashes):
            return set()
        member_ids = {clash.id for clash in partition.clashes}
        return {clash.group.issue for clash in unresolved if clash.group and clash.id not in member_ids}

    def assign_number(self, partition: Partition, label: int) -> None:
        """Give the group `label` of `partition` the next number, unless it has one."""
        group = partition.groups[label]
        if not group.issue:
            self._last_issue += 1
            partition.groups[label] = group._replace(issue=self._last_issue)

    def add_notes(self, edits: Sequence[EditClashResults]) -> list[EditClashResults]:
        """Return `edits` with the highest and the retired numbers in their tests' notes.

        One other test stores the highest number too, so that it outlasts the deletion of the edited tests.
        """
        edited_ids = {edit.test for edit in edits}
        spare_ids = [
            key for key, note in self._notes.items() if key not in edited_ids and not note.has_damaged_openings
        ]
        spare_edits = [EditClashResults(test=test_id) for test_id in spare_ids[:1]]
        updated = []
        for edit in (*edits, *spare_edits):
            note, retired = self._notes[edit.test], tuple(self._retired[edit.test].items())[-_MAX_RETIRED_COUNT:]
            source_id = note.numbered_in
            if self._last_issue and edit.test in edited_ids and source_id not in self._notes:
                source_id = edit.test
            new_note = note.copy_with(last_issue=self._last_issue, retired_issues=retired, numbered_in=source_id)
            if new_note != note:
                text = new_note.to_text()
                updated.append(edit.model_copy(update={"test_note": text}))
            elif edit.test in edited_ids:
                updated.append(edit)
        return updated


def find_source_tests(tests: Sequence[ClashTest], selected: Sequence[ClashTest]) -> list[ClashTest]:
    """Return those of `tests` from which any of `selected` was copied with its numbers."""
    source_ids = {source for test in selected if (source := parse_note(TestNote, test.note).numbered_in) != test.id}
    return [test for test in tests if test.id in source_ids]


def _compute_digests(partition: Partition) -> list[str]:
    """Return for each group a digest of its members' keys, which their order does not change."""
    hashes = b"".join(hashlib.blake2b(clash.key.encode(), digest_size=8).digest() for clash in partition.clashes)
    is_grouped = partition.labels != NO_GROUP
    sums = np.zeros(len(partition.groups), np.uint64)
    np.add.at(sums, partition.labels[is_grouped], np.frombuffer(hashes, "<u8")[is_grouped])
    return [f"{value >> 16:x}" for value in sums.tolist()]
