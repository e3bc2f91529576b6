"""Group membership as a label per clash. `factorize` explains why it is not stored as lists of members."""

from collections.abc import Collection
from itertools import chain
from typing import NamedTuple

import numpy as np

from nwd_gateway.features.clash.results.records import Clash, Group
from nwd_gateway.model.index.factorize import Labels, factorize_values

NO_GROUP = -1


class Partition(NamedTuple):
    """The groups of one test's clashes. Every group has a member."""

    clashes: list[Clash]
    labels: Labels
    """For each clash, its index in `groups` or `NO_GROUP`."""
    groups: list[Group]

    def get_members(self, group_indexes: Collection[int]) -> dict[int, list[Clash]]:
        """Return the clashes of each of `group_indexes`."""
        members: dict[int, list[Clash]] = {index: [] for index in group_indexes}
        rows = np.flatnonzero(np.isin(self.labels, list(group_indexes)))
        for row, label in zip(rows.tolist(), self.labels[rows].tolist(), strict=True):
            members[label].append(self.clashes[row])
        return members


def get_current_partition(clashes: list[Clash]) -> Partition:
    """Return the partition that the `group` fields of `clashes` define."""
    labels, _ = factorize_values(chain([None], (clash.group and clash.group.id for clash in clashes)))
    labels = labels[1:] + NO_GROUP
    # Labels ascend by first occurrence, so a group's first member is where the running maximum rises.
    first_rows = np.flatnonzero(np.diff(np.maximum.accumulate(labels), prepend=NO_GROUP))
    return Partition(clashes, labels, [group for row in first_rows.tolist() if (group := clashes[row].group)])
