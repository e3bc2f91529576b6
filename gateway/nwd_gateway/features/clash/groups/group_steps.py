"""Partitioning clashes into named groups: a pure function of the clashes and the steps."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.features.clash.groups.clusters import cluster_points
from nwd_gateway.features.clash.groups.group_names import shorten_name
from nwd_gateway.features.clash.groups.step_inputs import StepInputs
from nwd_gateway.features.clash.results.factorize import factorize_elements
from nwd_gateway.features.clash.results.kinds import Classification
from nwd_gateway.features.clash.results.records import Clash
from nwd_gateway.model.index.factorize import (
    Labels,
    combine_labels,
    compute_dense_ranks,
    factorize_values,
    find_key_runs,
)
from nwd_gateway.model.items.roles import get_type_role

TRIAGE = "triage"
DEFAULT_STEPS = ("level", TRIAGE)
DEFAULT_EXTENT_M = 6.0
BUILT_IN_STEPS = ("level", "grid", "kind", "status", "assignee", "element", "proximity", TRIAGE)
"""Any other step is a column of the elements."""

_MIN_ELEMENT_GROUP_SIZE = 3
"""In triage, an element with this many clashes gets its own group."""
_MAX_ISSUE_SPAN_M = 12.0
_MAX_LABEL_LENGTH = 40
"""Of each element in a name that has two."""
_MAX_SHORT_RUN_M = 4.0
"""Shorter embedded runs are clustered whole. With the default extent, a cluster stays within the span."""


class GroupProposal(NamedTuple):
    labels: Labels
    """For each clash, the index of its group."""
    names: list[str]
    """For each group. Not unique yet."""


class _StepResult(NamedTuple):
    codes: Labels
    format_code: Callable[[int], str]
    """Returns what a code adds to a group's name."""


def propose_groups(clashes: Sequence[Clash], steps: Sequence[str], extent: float, inputs: StepInputs) -> GroupProposal:
    """Assign each of `clashes` to one group. Each of `steps` subdivides the groups of the steps before it.

    `extent` bounds the diagonal of a proximity group, in meters. `inputs` reads the columns and the kinds.
    """
    labels = np.zeros(len(clashes), np.int64)
    if not clashes:
        return GroupProposal(labels, [])
    evaluator = _StepEvaluator(clashes, extent, inputs)
    results = {}
    for step in steps:
        raise_if_cancelled()
        results[step] = evaluator.evaluate_step(step, labels)
        labels = combine_labels(labels, results[step].codes)

    sample_rows = np.empty(labels.max() + 1, np.int64)
    sample_rows[labels] = np.arange(len(labels))
    name_parts = {step: list(map(r.format_code, r.codes[sample_rows].tolist())) for step, r in results.items()}
    names = _build_names(evaluator, labels, name_parts)
    if TRIAGE in steps and "kind" not in steps:
        names = _append_kinds(names, [evaluator.classifications[row].kind for row in sample_rows.tolist()])
    return GroupProposal(labels, names)


def name_group(clashes: Sequence[Clash]) -> str:
    """Return a name for `clashes` as one group: their most common location and pair of types."""
    evaluator = _StepEvaluator(clashes, DEFAULT_EXTENT_M, StepInputs())
    return _build_names(evaluator, np.zeros(len(clashes), np.int64), {"proximity": [""]})[0]


class _Runs(NamedTuple):
    labels: Labels
    """For each row, its run within its group."""
    subjects: tuple[Labels, list[str]]
    """For each row the service's system, or else its name; factorized."""
    host_indexes: Labels


class _StepEvaluator:
    def __init__(self, clashes: Sequence[Clash], extent: float, inputs: StepInputs) -> None:
        self._clashes, self._extent, self._inputs = clashes, extent, inputs
        self._sides, self._elements = factorize_elements(clashes)
        self._types, self._type_names = factorize_values(element.type for element in self._elements)

    @cached_property
    def classifications(self) -> list[Classification]:
        return list(map(self._inputs.classify, self._clashes))

    @cached_property
    def _points(self) -> NDArray[np.float64]:
        return np.fromiter(chain.from_iterable(clash.point for clash in self._clashes), np.float64).reshape(-1, 3)

    def evaluate_step(self, step: str, labels: Labels) -> _StepResult:
        """Return the codes by which `step` subdivides the groups `labels`."""
        if step in ("level", "grid"):
            codes, texts = self.factorize_locations(step)
            return _StepResult(codes, lambda code: texts[code] or f"No {step}")
        if step == "kind":
            codes, kinds = factorize_values(entry.kind or "Unknown kind" for entry in self.classifications)
            return _StepResult(codes, kinds.__getitem__)
        if step in ("status", "assignee"):
            codes, values = factorize_values(getattr(clash, step) or "Unassigned" for clash in self._clashes)
            return _StepResult(codes, values.__getitem__)
        if step == "element":
            return _StepResult(self._select_primary_elements(labels), lambda code: self._elements[code].label)
        if step == "proximity":
            return _StepResult(self._cluster_rows(labels, np.arange(len(labels)), self._extent), lambda code: "")
        if step == TRIAGE:
            return self._triage(labels)
        return self._evaluate_column(step)

    def factorize_locations(self, step: str) -> tuple[Labels, list[str]]:
        """Factorize the clashes' levels if `step` is `level`, else their grids or rooms."""
        return factorize_values(clash.level if step == "level" else clash.grid or clash.room for clash in self._clashes)

    def factorize_type_pairs(self) -> tuple[Labels, list[str]]:
        """Factorize the clashes' pairs of element types, as `<type> vs <type>`."""
        type_codes, types = factorize_values(element.type or element.label for element in self._elements)
        pairs = type_codes[self._sides] @ (len(types), 1)
        codes = compute_dense_ranks(pairs)
        distinct = np.empty(codes.max() + 1, np.int64)
        distinct[codes] = pairs
        return codes, [" vs ".join(types[code] for code in divmod(pair, len(types))) for pair in distinct.tolist()]

    def _select_primary_elements(self, labels: Labels) -> Labels:
        """Return for each clash the element with more clashes in its group; on a tie, the one easier to move."""
        in_group = combine_labels(np.repeat(labels, 2), self._sides.ravel())
        is_movable = np.array([get_type_role(name).category == "service" for name in self._type_names])[self._types]
        weights = 2 * np.bincount(in_group)[in_group].reshape(-1, 2) + is_movable[self._sides]
        return np.where(weights[:, 0] > weights[:, 1], self._sides[:, 0], self._sides[:, 1])

    def _triage(self, labels: Labels) -> _StepResult:
        """Subdivide by kind. Then group by element, or else by the run of a service, or else by proximity."""
        kind_codes, kinds = factorize_values(entry.kind for entry in self.classifications)
        labels = combine_labels(labels, kind_codes)
        is_embedded = np.array([kind == "embedded" for kind in kinds])[kind_codes]
        subjects = self._select_primary_elements(labels)
        texts = ["", *(shorten_name(element.label) for element in self._elements)]
        by_element = combine_labels(labels, subjects)
        has_subject = (np.bincount(by_element)[by_element] >= _MIN_ELEMENT_GROUP_SIZE) & ~is_embedded
        subjects = np.where(has_subject, subjects + 1, 0)
        clusters = np.zeros(len(labels), np.int64)
        rows = np.flatnonzero(has_subject)
        clusters[rows] = self._cluster_rows(by_element, rows, max(self._extent, _MAX_ISSUE_SPAN_M), keep_unlocated=True)
        is_collision = np.array([kind == "collision" for kind in kinds])[kind_codes]
        has_service = np.fromiter((entry.service_side is not None for entry in self.classifications), np.bool_)
        if len(rows := np.flatnonzero(is_collision & has_service & ~has_subject)):
            groups, run_names = self._group_collisions(labels[rows], rows)
            is_shared = np.bincount(groups)[groups] > 1
            subjects[rows[is_shared]] = len(texts) + groups[is_shared]
            texts += run_names
        rows = np.flatnonzero((subjects == 0) & ~is_embedded)
        clusters[rows] = self._cluster_rows(labels, rows, self._extent)
        if len(rows := np.flatnonzero(is_embedded)):
            clusters[rows], run_names = self._group_embedded(labels[rows], rows)
            subjects[rows] = len(texts) + clusters[rows]
            texts += run_names
        codes = combine_labels(combine_labels(kind_codes, subjects), clusters)
        sample_rows = np.empty(codes.max() + 1, np.int64)
        sample_rows[codes] = np.arange(len(codes))
        groups = combine_labels(labels, codes)
        is_alone = np.bincount(groups)[groups] == 1
        # A lone clash is named by its two elements.
        codes[is_alone] = len(sample_rows) + np.flatnonzero(is_alone)

        def format_code(code: int) -> str:
            if (row := code - len(sample_rows)) < 0:
                return texts[int(subjects[sample_rows[code]])]
            return _join_labels(self._clashes[row].a.label, "vs", self._clashes[row].b.label)

        return _StepResult(codes, format_code)

    def _find_runs(self, labels: Labels, rows: Labels) -> _Runs:
        # The geometry package is not loaded at start-up.
        from nwd_gateway.features.clash.groups.service_runs import label_runs

        columns = np.array([self.classifications[row].service_side == "b" for row in rows.tolist()], np.int64)
        distinct, indexes = np.unique(self._sides[rows, columns], return_inverse=True)
        services = [self._elements[index] for index in distinct.tolist()]
        runs, systems = label_runs(services, self._inputs)
        codes, texts = factorize_values(system or side.label for system, side in zip(systems, services, strict=True))
        return _Runs(combine_labels(labels, runs[indexes]), (codes[indexes], texts), self._sides[rows, 1 - columns])

    def _name_runs(self, groups: Labels, runs: _Runs, preposition: str, host_field: str) -> list[str]:
        hosts = factorize_values(getattr(self._elements[index], host_field) for index in runs.host_indexes.tolist())
        parts = zip(_find_most_common(groups, *runs.subjects), _find_most_common(groups, *hosts), strict=True)
        return [_join_labels(subject, preposition, host) for subject, host in parts]

    def _group_collisions(self, labels: Labels, rows: Labels) -> tuple[Labels, list[str]]:
        """Return a label for each of `rows` by run and location, and each label's name."""
        runs = self._find_runs(labels, rows)
        groups = combine_labels(runs.labels, cluster_points(self._points[rows], runs.labels, _MAX_ISSUE_SPAN_M))
        return groups, self._name_runs(groups, runs, "vs", "type")

    def _group_embedded(self, labels: Labels, rows: Labels) -> tuple[Labels, list[str]]:
        """Return a label for each of `rows`, and each label's name. A long run is one group; short ones cluster."""
        runs = self._find_runs(labels, rows)
        order, starts = find_key_runs(runs.labels)
        points = self._points[rows[order]]
        lows, highs = np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)
        is_long = np.linalg.norm(highs - lows, axis=1) > _MAX_SHORT_RUN_M
        scopes = combine_labels(labels[order[starts]], np.where(is_long, np.arange(len(starts)) + 1, 0))
        groups = combine_labels(scopes, cluster_points((lows + highs) / 2, scopes, self._extent))[runs.labels]
        return groups, self._name_runs(groups, runs, "in", "label")

    def _cluster_rows(self, labels: Labels, rows: Labels, extent: float, *, keep_unlocated: bool = False) -> Labels:
        """Cluster the points of `rows`. A clash without a point is alone, unless `keep_unlocated` is set."""
        points = self._points[rows]
        clusters = cluster_points(points, labels[rows], extent)
        if keep_unlocated:
            return clusters
        at_origin = np.flatnonzero(~points.any(axis=1))
        without_point = [index for index in at_origin.tolist() if not self._clashes[rows[index]].has_point]
        clusters[without_point] = clusters.max(initial=0) + 1 + np.arange(len(without_point))
        return clusters

    def _evaluate_column(self, name: str) -> _StepResult:
        text_codes, texts = factorize_values(self._inputs.read_column(self._elements, name))
        pairs = np.sort(text_codes[self._sides], axis=1)

        def format_code(code: int) -> str:
            values = sorted({texts[text_code] for text_code in divmod(code, len(texts))} - {""})
            return " vs ".join(values) or f"No {name.rpartition('::')[2]}"

        return _StepResult(pairs[:, 0] * len(texts) + pairs[:, 1], format_code)


def _build_names(evaluator: _StepEvaluator, labels: Labels, name_parts: dict[str, list[str]]) -> list[str]:
    """Name each group by its location, then its subject. `name_parts` has each step's text for each group."""
    is_local = not name_parts.keys().isdisjoint(("element", "proximity", TRIAGE))
    implied_steps = ("level", "grid") if is_local else ("level",) if "grid" in name_parts else ()
    locations = [
        name_parts.pop(step, [])
        or (_find_most_common(labels, *evaluator.factorize_locations(step)) if step in implied_steps else [])
        for step in ("level", "grid")
    ]
    columns = [list(map(_shorten_cached, column)) for column in locations if column]
    columns += [column if step == TRIAGE else list(map(_shorten_cached, column)) for step, column in name_parts.items()]
    if is_local and "element" not in name_parts:
        type_pairs = _find_most_common(labels, *evaluator.factorize_type_pairs())
        element_names = name_parts.get(TRIAGE) or [""] * len(type_pairs)
        columns.append(["" if name else pair for name, pair in zip(element_names, type_pairs, strict=True)])
    return [", ".join(filter(None, parts)) for parts in zip(*columns, strict=True)]


@lru_cache(maxsize=4096)
def _shorten_cached(text: str) -> str:
    return shorten_name(text)


def _join_labels(first: str, preposition: str, second: str) -> str:
    return f"{shorten_name(first, _MAX_LABEL_LENGTH)} {preposition} {shorten_name(second, _MAX_LABEL_LENGTH)}"


def _append_kinds(names: list[str], kinds: Sequence[str | None]) -> list[str]:
    """Append the kind to each name that groups of different kinds share."""
    kind_counts = Counter(name for name, _ in set(zip(names, kinds, strict=True)))
    return [
        f"{name}, {kind}" if kind and kind_counts[name] > 1 else name for name, kind in zip(names, kinds, strict=True)
    ]


def _find_most_common(labels: Labels, codes: Labels, texts: list[str]) -> list[str]:
    """Return the most common text of each group; on a tie, the last in sort order."""
    order = sorted(range(len(texts)), key=texts.__getitem__)
    pairs, counts = np.unique(labels * len(texts) + np.argsort(order)[codes], return_counts=True)
    groups, ranks = np.divmod(pairs, len(texts))
    best = np.maximum.reduceat(counts * len(texts) + ranks, np.flatnonzero(np.diff(groups, prepend=-1)))
    return [texts[order[rank]] for rank in (best % len(texts)).tolist()]
