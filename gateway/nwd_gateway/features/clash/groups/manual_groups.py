"""Grouping and ungrouping clashes that a user chose."""

import uuid
from collections.abc import Sequence

import numpy as np

from nwd_gateway.features.clash.groups.group_names import deduplicate_names
from nwd_gateway.features.clash.groups.group_steps import name_group
from nwd_gateway.features.clash.results.partition import NO_GROUP, Partition
from nwd_gateway.features.clash.results.records import Clash, Group
from nwd_gateway.features.clash.reviews.review_edits import find_new_comments


def plan_manual_group(clashes: Sequence[Clash], chosen: Sequence[Clash], name: str) -> Partition:
    """Return `chosen`, which are among one test's `clashes`, as one group that regrouping leaves unchanged.

    They join the group that is called `name`, if there is one. A whole group that is chosen alone is renamed.
    Otherwise the group is new, and takes the comments of the groups that it empties.
    """
    chosen_ids = {clash.id for clash in chosen}
    sources = list(dict.fromkeys(clash.group for clash in chosen))
    remaining = {clash.group for clash in clashes if clash.id not in chosen_ids}
    emptied = [source for source in sources if source and source not in remaining]
    named = (c.group for c in clashes if name and c.group and c.group.name.casefold() == name.casefold())
    if group := next(named, None):
        chosen = [clash for clash in clashes if clash.id in chosen_ids or clash.group == group]
    elif sources == emptied and len(sources) == 1:
        group = emptied[0]._replace(name=name or emptied[0].name)
    else:
        used_names = {other.name for other in remaining if other}
        group = Group(str(uuid.uuid4()), name or deduplicate_names([name_group(chosen)], used_names)[0])
    inherited = find_new_comments(group.comments, (comment for source in emptied for comment in source.comments))
    group = group._replace(comments=group.comments + inherited, automatic=False)
    return Partition(list(chosen), np.zeros(len(chosen), np.int64), [group])


def plan_ungrouping(chosen: Sequence[Clash]) -> Partition:
    """Return the partition in which none of `chosen` has a group."""
    return Partition(list(chosen), np.full(len(chosen), NO_GROUP), [])
