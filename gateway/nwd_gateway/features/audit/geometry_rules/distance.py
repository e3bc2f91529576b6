"""The rule `distance`: the distance from each element to the nearest one of another group."""

from functools import partial

import numpy as np

from nwd_gateway.features.audit.geometry_rules.rules import Rule
from nwd_gateway.features.audit.geometry_rules.scene import Scene, Subject
from nwd_gateway.features.audit.geometry_rules.verdicts import (
    LENGTH_TOLERANCE_M,
    PASSED,
    Verdict,
    find_obstructions,
    judge_obstructions,
)
from nwd_gateway.model.index.column import Mask
from nwd_host.geometry.box_tree import compute_box_distances
from nwd_host.geometry.proximity import Span, find_solid_gap

_UNLIMITED_M = 1e9


class DistanceCheck:
    """Measures one rule. `is_subject` and `is_target` mask the scene's rows of its two groups."""

    def __init__(self, scene: Scene, rule: Rule, is_subject: Mask, is_target: Mask) -> None:
        self._scene = scene
        self._rule = rule
        self._is_subject = is_subject
        self._is_target = is_target
        self._targets = np.flatnonzero(is_target)
        self._target_boxes = scene.boxes[is_target]

    def __call__(self, subject: Subject) -> Verdict:
        if len(self._targets) == self._is_target[subject.rows].sum():
            return Verdict("not_checkable", "the other group has no other element with geometry")
        if self._rule.min_distance:
            verdict = self._check_minimum(subject, self._rule.min_distance - LENGTH_TOLERANCE_M)
            if verdict.status != "passed":
                return verdict
        if self._rule.max_distance:
            return self._check_maximum(subject, self._rule.max_distance + LENGTH_TOLERANCE_M)
        return PASSED

    def _check_minimum(self, subject: Subject, limit: float) -> Verdict:
        rows = self._scene.find_rows(subject.body.box, self._is_target, subject, limit)
        # Within one group, the next segment of a pipe is not another pipe.
        if self._is_subject[rows].any():
            connected = list(self._scene.find_connected_rows(subject, limit))
            rows = rows[~(np.isin(rows, connected) & self._is_subject[rows])]
        bodies = self._scene.read_bodies(rows)
        spans = find_obstructions(bodies, limit, partial(find_solid_gap, subject.body))
        if not spans and len(bodies) < len(rows):
            return Verdict("not_checkable", "is near an element of the other group that has no surfaces")
        return judge_obstructions(spans)

    def _check_maximum(self, subject: Subject, limit: float) -> Verdict:
        lower_bounds = compute_box_distances(self._target_boxes, subject.body.box)
        rows = self._targets[np.argsort(lower_bounds, kind="stable")]
        nearest: Span | None = None
        for row, body in self._scene.iterate_bodies(rows[(rows < subject.rows[0]) | (rows > subject.rows[-1])]):
            if nearest and compute_box_distances(body.box, subject.body.box) >= nearest.length:
                break
            if span := find_solid_gap(subject.body, body, nearest.length if nearest else _UNLIMITED_M):
                if span.length <= limit:
                    return PASSED
                nearest = span._replace(row_b=row)
        if nearest is None:
            return Verdict("not_checkable", "no element of the other group has surfaces")
        return judge_obstructions({nearest.row_b: nearest})
