"""Clashes as issues in order of urgency, for reports and suggestions."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

import numpy as np

from nwd_gateway.features.clash.groups.group_steps import DEFAULT_EXTENT_M, DEFAULT_STEPS, propose_groups
from nwd_gateway.features.clash.groups.priority import rank_groups
from nwd_gateway.features.clash.groups.step_inputs import create_step_inputs
from nwd_gateway.features.clash.results.kinds import classify_clashes, classify_clashes_by_id
from nwd_gateway.features.clash.results.records import OPEN_STATUSES, Clash, split_by_group
from nwd_gateway.model.index.model import Model


def rank_issues(model: Model, clashes: Sequence[Clash]) -> list[list[Clash]]:
    """Return the members of each group among `clashes`, the most urgent first. An ungrouped clash is alone."""
    return _sort_issues(model, split_by_group(clashes))


def list_open_issues(model: Model, clashes: Sequence[Clash]) -> list[list[Clash]]:
    """Return the open ones of `clashes` like `rank_issues`, with the ungrouped ones in the groups of a triage."""
    clashes = [clash for clash in clashes if clash.status in OPEN_STATUSES]
    issues = split_by_group(clash for clash in clashes if clash.group)
    ungrouped = sorted((clash for clash in clashes if not clash.group), key=attrgetter("test"))
    inputs = create_step_inputs(model, classify_clashes_by_id(model, ungrouped))
    for _, run in groupby(ungrouped, attrgetter("test")):
        members = list(run)
        proposal = propose_groups(members, DEFAULT_STEPS, DEFAULT_EXTENT_M, inputs)
        groups: list[list[Clash]] = [[] for _ in proposal.names]
        for clash, label in zip(members, proposal.labels.tolist(), strict=True):
            groups[label].append(clash)
        issues += groups
    return _sort_issues(model, issues)


def _sort_issues(model: Model, issues: list[list[Clash]]) -> list[list[Clash]]:
    clashes = [clash for issue in issues for clash in issue]
    labels = np.repeat(np.arange(len(issues)), np.array(list(map(len, issues)), np.int64))
    ranks = rank_groups(clashes, labels, len(issues), classify_clashes(model, clashes))
    names = [(issue[0].group or issue[0]).name for issue in issues]
    return [issues[index] for index in sorted(range(len(issues)), key=lambda index: (ranks[index], names[index]))]
