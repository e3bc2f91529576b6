"""Evaluates geometric rules on the elements that they select."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from nwd_gateway.core.jobs import report_progress
from nwd_gateway.features.audit.geometry_rules.distance import DistanceCheck
from nwd_gateway.features.audit.geometry_rules.free_space import FreeSpaceCheck
from nwd_gateway.features.audit.geometry_rules.headroom import HeadroomCheck
from nwd_gateway.features.audit.geometry_rules.rules import MAX_RULE_COUNT, Rule
from nwd_gateway.features.audit.geometry_rules.scene import Scene, Subject
from nwd_gateway.features.audit.geometry_rules.slope import SlopeCheck
from nwd_gateway.features.audit.geometry_rules.verdicts import Verdict
from nwd_gateway.model.filters.arguments import Criteria, Filter
from nwd_gateway.model.filters.engine import find_matches
from nwd_gateway.model.geometry.meshes import get_space_mask
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.items.references import resolve_references
from nwd_host.common.errors import NwdError

_SUBJECTS_PER_READ = 200


class RuleOutcome(NamedTuple):
    rule: Rule
    verdicts: dict[int, Verdict]
    """By the element's position in the index. The obstacles of these verdicts are positions too."""
    unlocated_target_count: int
    """The elements of the other group that have no geometry."""


class _OutcomeCache(LRUCache[tuple[object, ...], dict[int, Verdict]]):
    """Verdicts by rule and groups. Another page, or a rule file with one edited row, repeats most of a check."""

    def __init__(self) -> None:
        super().__init__(MAX_RULE_COUNT)


class _Groups(NamedTuple):
    subjects: Items
    targets: Items
    ignored: Items


def check_rules(model: Model, rules: Sequence[Rule]) -> list[RuleOutcome]:
    """Return the verdict of each of `rules` for each element of `model` that it selects."""
    for name, count in Counter(" ".join(rule.name.split()).casefold() for rule in rules).items():
        if count > 1:
            message = f"Rule names must be unique, since they identify failures. {count} rules are named {name!r}."
            raise NwdError("INVALID_ARGUMENT", message, "Rename them.")
    # A mistake in the last rule is reported before the first is measured.
    all_groups = [_select_groups(model, rule) for rule in rules]
    cache, scene, outcomes = model.get_index().caches.get(_OutcomeCache), None, []
    for rule, groups in zip(rules, all_groups, strict=True):
        key = (rule.model_dump_json(), *(items.positions.tobytes() for items in groups))
        if (verdicts := cache.get(key)) is None:
            scene = scene or Scene(model)
            verdicts = cache[key] = _check_rule(scene, rule, groups)
        target_boxes = groups.targets.index.boxes.read_boxes(groups.targets.positions)
        outcomes.append(RuleOutcome(rule, verdicts, int(np.isnan(target_boxes[:, 0]).sum())))
    return outcomes


def _select_groups(model: Model, rule: Rule) -> _Groups:
    arguments = (rule.scope, rule.filters), (rule.to, rule.to_filters), (rule.ignore, rule.ignore_filters)
    try:
        return _Groups(*(_select_elements(model, scope, filters) for scope, filters in arguments))
    except NwdError as error:
        if error.code not in ("INVALID_ARGUMENT", "NOT_FOUND", "STALE_ID"):
            raise
        raise NwdError(error.code, f"Rule {rule.name[:60]!r}: {error.message}", error.hint) from None


def _select_elements(model: Model, scope: Sequence[str], filters: Sequence[Filter]) -> Items:
    """Return the elements that match. Without `filters`, a space counts only if `scope` names it, and then alone."""
    index = model.get_index()
    is_space, tree = get_space_mask(index), index.tree
    if filters:
        matches = find_matches(model, Criteria.model_construct(filters=filters, scope=scope)).items
        owners = index.elements.find_distinct_owners(model.to_whole_tree(matches).positions)
        owners = owners[is_space[owners] | ~index.elements.is_space_or_site[owners]]
    elif scope:
        roots = index.elements.get_owners_or_self(model.to_whole_tree(resolve_references(model, scope)).positions)
        owners = index.elements.find_distinct_owners(tree.expand_subtrees(roots[~is_space[roots]]))
        owners = np.union1d(owners[~index.elements.is_space_or_site[owners]], roots[is_space[roots]])
    else:
        owners = tree.all_positions[:0]
    # An assembly is checked once: as its parts where those match too.
    next_owners = np.concatenate([owners, [len(tree)]])[1:]
    return Items(index, owners[is_space[owners] | (next_owners >= tree.ends[owners])])


def _check_rule(scene: Scene, rule: Rule, groups: _Groups) -> dict[int, Verdict]:
    check, verdicts = _create_check(scene, rule, groups), {}
    positions = groups.subjects.positions.tolist()
    for index, position in enumerate(positions):
        report_progress(f"Checking {rule.name[:60]}", index, len(positions))
        if index % _SUBJECTS_PER_READ == 0:
            scene.load(np.concatenate(list(map(scene.get_rows, positions[index : index + _SUBJECTS_PER_READ]))))
        subject = scene.create_subject(position)
        verdict = check(subject) if subject else Verdict("not_checkable", "has no geometry")
        verdicts[position] = verdict._replace(obstacles=scene.elements.positions[list(verdict.obstacles)].tolist())
    return verdicts


def _create_check(scene: Scene, rule: Rule, groups: _Groups) -> Callable[[Subject], Verdict]:
    if rule.kind == "slope":
        return SlopeCheck(scene, rule, groups.subjects)
    is_counted, is_target = ~scene.select_rows(groups.ignored), scene.select_rows(groups.targets)
    if rule.kind == "distance":
        return DistanceCheck(scene, rule, scene.select_rows(groups.subjects), is_target & is_counted)
    is_obstacle = is_counted & scene.is_physical
    if rule.kind == "headroom":
        return HeadroomCheck(scene, rule, is_obstacle, is_target if rule.to or rule.to_filters else scene.is_floor)
    return FreeSpaceCheck(scene, rule, is_obstacle)
