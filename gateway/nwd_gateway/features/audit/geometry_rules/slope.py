"""The rule `slope`: the fall of straight pipes, ducts and trays."""

import math

from nwd_gateway.features.audit.geometry_rules.rules import Rule
from nwd_gateway.features.audit.geometry_rules.scene import Scene, Subject
from nwd_gateway.features.audit.geometry_rules.verdicts import PASSED, Verdict
from nwd_gateway.model.index.model import Items
from nwd_host.geometry.slopes import find_center_line

_SLOPE_TOLERANCE = 0.00005
"""Half of the last digit of a slope stated as a percentage with two decimals."""
_VERTEX_ERROR_M = 2e-6
_MIN_STACK_SLOPE = math.tan(math.radians(85))


class SlopeCheck:
    """Measures one rule on `subjects`."""

    def __init__(self, scene: Scene, rule: Rule, subjects: Items) -> None:
        index = subjects.index
        hints = index.boxes.sizes.read_run_hints(subjects.positions, index.properties)
        self._hints = dict(zip(subjects.positions.tolist(), hints, strict=True))
        self._scene = scene
        self._rule = rule

    def __call__(self, subject: Subject) -> Verdict:
        role = self._scene.roles[subject.rows[0]]
        # An element of unknown role, such as a DWG solid, may be a pipe.
        may_be_run = role.part == "segment" or role.category == "other"
        if not (line := find_center_line(subject.corners, self._hints[subject.position]) if may_be_run else None):
            return Verdict("not_checkable", "is not a straight segment")
        x, y, rise = (line.on_a - line.on_b).tolist()
        run = math.hypot(x, y)
        if rise >= _MIN_STACK_SLOPE * run:
            return PASSED
        slope, tolerance = rise / run, _SLOPE_TOLERANCE + _VERTEX_ERROR_M / run
        if self._rule.min_slope is not None and slope < self._rule.min_slope - tolerance:
            return Verdict("failed", "is level" if slope < tolerance else "is too flat", slope, line)
        if self._rule.max_slope is not None and slope > self._rule.max_slope + tolerance:
            return Verdict("failed", "is too steep", slope, line)
        return PASSED
