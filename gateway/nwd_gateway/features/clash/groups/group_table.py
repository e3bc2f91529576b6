"""Groups as a table, in order of urgency."""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from nwd_gateway.core.pagination import Page, TablePage
from nwd_gateway.features.clash.groups.priority import GroupRank, rank_groups
from nwd_gateway.features.clash.results.kinds import Classification
from nwd_gateway.features.clash.results.partition import Partition
from nwd_gateway.features.clash.results.records import CLASH_KINDS, ResultSet, get_group_status, shorten_id

_COLUMNS = ("rank", "id", "issue", "name", "test", "kind", "count", "status", "assignee", "hand_made", "reason")

type Classifications = Mapping[str, Classification]
"""By the id of a clash."""


class RankedGroup(NamedTuple):
    rank: GroupRank
    name: str
    partition_index: int
    group_index: int


def iterate_ranked_groups(partitions: Sequence[Partition], classifications: Classifications) -> Iterator[RankedGroup]:
    """Yield every group of `partitions` in no particular order. Sorting them puts the most urgent first."""
    for partition_index, (clashes, labels, groups) in enumerate(partitions):
        ranks = rank_groups(clashes, labels, len(groups), (classifications[clash.id] for clash in clashes))
        for group_index, rank in enumerate(ranks):
            yield tuple.__new__(RankedGroup, (rank, groups[group_index].name, partition_index, group_index))


def build_group_table(
    partitions: Sequence[Partition],
    result_sets: Sequence[ResultSet],
    classifications: Classifications,
    page: Page,
    *,
    with_ids: bool = True,
) -> TablePage:
    """Return `page` of the groups in `partitions`. `result_sets` names their tests; `with_ids` fills the id column."""
    test_names = {result_set.test.id: result_set.test.name for result_set in result_sets}
    total = sum(len(partition.groups) for partition in partitions)
    window = page.get_slice(total)
    entries = heapq.nsmallest(window.stop, iterate_ranked_groups(partitions, classifications))[window]
    members_by_partition = {
        index: partitions[index].get_members([entry.group_index for entry in entries if entry.partition_index == index])
        for index in {entry.partition_index for entry in entries}
    }
    rows = []
    for ordinal, entry in enumerate(entries, window.start + 1):
        group = partitions[entry.partition_index].groups[entry.group_index]
        members = members_by_partition[entry.partition_index][entry.group_index]
        assignees = ", ".join(sorted({clash.assignee for clash in members} - {""})) or None
        kinds = {classifications[clash.id].kind for clash in members}
        identity = (ordinal, shorten_id(group.id) if with_ids else None, group.issue or None, group.name)
        subject = (test_names[members[0].test], ", ".join(kind for kind in CLASH_KINDS if kind in kinds) or None)
        review = (get_group_status(members), assignees, not group.automatic, entry.rank.reason)
        rows.append((*identity, *subject, len(members), *review))
    return page.build_table(_COLUMNS, rows, total)
