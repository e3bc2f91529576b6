"""The rule `headroom`: the clear height below an element, or above the floor of a space."""

import numpy as np

from nwd_gateway.features.audit.geometry_rules.fronts import OPENING_TYPES
from nwd_gateway.features.audit.geometry_rules.rules import Rule
from nwd_gateway.features.audit.geometry_rules.scene import CONTACT_GAP_M, Scene, Subject, get_world_corners
from nwd_gateway.features.audit.geometry_rules.verdicts import (
    LENGTH_TOLERANCE_M,
    PASSED,
    UNMEASURABLE_OBSTACLE,
    Verdict,
    judge_obstructions,
)
from nwd_gateway.model.index.column import Mask
from nwd_host.geometry.arrays import Floats, Indices, compute_area_vectors
from nwd_host.geometry.headroom import extract_space_floor, find_vertical_gap
from nwd_host.geometry.proximity import Span
from nwd_host.geometry.zones import compute_bounds

_SEARCH_HEIGHT_M = 100.0
_SPACE_BORDER_M = 0.05
"""Linings, trims and beams in the walls overlap a space's outline by up to this much."""
_MAX_FINISH_HEIGHT_M = 0.3
_MIN_OVERHEAD_HEIGHT_M = 1.5
"""An element that starts lower stands in the room or hangs on its wall, unless it spans the room."""
_MIN_SPAN_M = 1.0
_FURNISHING_TYPES = rf"{OPENING_TYPES}|ifc(\w*furni\w+|railing)|furniture( systems)?|casework|railings|(top |hand)rails"


class HeadroomCheck:
    """Measures one rule. `is_obstacle` masks the rows that it does not ignore, and `is_floor` those to measure to."""

    def __init__(self, scene: Scene, rule: Rule, is_obstacle: Mask, is_floor: Mask) -> None:
        assert rule.min_height
        self._scene = scene
        self._limit = rule.min_height - LENGTH_TOLERANCE_M
        self._is_obstacle = is_obstacle & ~scene.select_types(_FURNISHING_TYPES)
        self._is_floor = is_floor & is_obstacle

    def __call__(self, subject: Subject) -> Verdict:
        is_space = self._scene.elements.index.elements.is_space_or_site[subject.position]
        return self._check_space(subject) if is_space else self._check_element(subject)

    def _check_element(self, subject: Subject) -> Verdict:
        scene, box = self._scene, subject.body.box
        rows = scene.find_rows(box - _SEARCH_HEIGHT_M * np.eye(6)[2], self._is_floor, subject)
        # A slab that starts above the element's lowest point carries it, or is crossed by it.
        rows = rows[scene.boxes[rows, 2] < box[2] - LENGTH_TOLERANCE_M]
        nearest: Span | None = None
        for row, floor in scene.iterate_bodies(rows[np.argsort(-scene.boxes[rows, 5], kind="stable")]):
            if nearest and box[2] - floor.box[5] >= nearest.length:
                break
            if span := find_vertical_gap(
                subject.corners, get_world_corners(floor), nearest.length if nearest else np.inf
            ):
                if span.length <= CONTACT_GAP_M or floor.contains((span.on_a + span.on_b)[None] / 2)[0]:
                    return Verdict("not_checkable", "stands on or lies in a floor")
                nearest = span._replace(row_b=row)
        if nearest is None:
            return Verdict("not_checkable", "has no floor below it")
        if nearest.length >= self._limit:
            near_rows = rows[box[2] - scene.boxes[rows, 5] < self._limit]
            return PASSED if scene.have_surfaces(near_rows) else UNMEASURABLE_OBSTACLE
        if self._is_inside_wall(subject):
            return Verdict("not_checkable", "is inside a wall")
        return judge_obstructions({nearest.row_b: nearest})

    def _is_inside_wall(self, subject: Subject) -> bool:
        rows = self._scene.find_rows(subject.body.box, self._scene.is_physical, subject)
        points = subject.corners[:: len(subject.corners) // 64 + 1].mean(axis=1)
        is_inside = np.zeros(len(points), np.bool_)
        for wall in self._scene.read_bodies(rows[self._scene.parts[rows] == "wall"]).values():
            is_inside |= wall.contains(points)
        return bool(is_inside.all())

    def _check_space(self, subject: Subject) -> Verdict:
        if not len(floor := extract_space_floor(subject.corners, _SPACE_BORDER_M)):
            return Verdict("not_checkable", "has no floor area")
        floor[..., 2] += self._measure_finish(subject, floor)
        box = compute_bounds(floor)
        rows = self._scene.find_rows(box + _SEARCH_HEIGHT_M * np.eye(6)[5], self._is_obstacle, subject)
        rows = rows[self._select_overhead(rows, box[2])]
        is_low = self._scene.boxes[rows, 2] < box[5] + self._limit
        spans = {}
        for row, body in self._scene.read_bodies(rows[is_low]).items():
            span = find_vertical_gap(get_world_corners(body), floor, self._limit)
            if span and span.length > CONTACT_GAP_M:
                spans[row] = span
        if not spans and not self._scene.have_surfaces(rows[is_low]):
            return UNMEASURABLE_OBSTACLE
        higher = self._scene.iterate_bodies(rows[np.argsort(~self._scene.is_floor[rows], kind="stable")])
        if not spans and not any(find_vertical_gap(get_world_corners(body), floor, np.inf) for _, body in higher):
            return Verdict("not_checkable", "has nothing above it")
        return judge_obstructions(spans)

    def _measure_finish(self, subject: Subject, floor: Floats) -> float:
        """Return the meters by which the finished floor lies above `floor`, the bottom of the space."""
        point = floor[abs(compute_area_vectors(floor)[:, 2]).argmax()].mean(axis=0)
        probe = point + np.array(
            [[(0, 0, _MAX_FINISH_HEIGHT_M), (0.01, 0, _MAX_FINISH_HEIGHT_M), (0, 0.01, _MAX_FINISH_HEIGHT_M)]]
        )
        rows = self._scene.find_rows(compute_bounds(np.array((point, *probe[0]))), self._is_floor, subject)
        bodies = self._scene.read_bodies(rows).values()
        spans = (find_vertical_gap(probe, get_world_corners(body), _MAX_FINISH_HEIGHT_M) for body in bodies)
        return max((_MAX_FINISH_HEIGHT_M - span.length for span in spans if span), default=0.0)

    def _select_overhead(self, rows: Indices, floor_height: float) -> Mask:
        """Return which of `rows` hang over a floor at `floor_height` meters, rather than stand on it."""
        scene, boxes = self._scene, self._scene.boxes[rows]
        heights, sizes = boxes[:, 2] - floor_height, boxes[:, 3:] - boxes[:, :3]
        is_run = (scene.parts[rows] == "segment") | (scene.categories[rows] == "structure")
        is_spanning = is_run & (sizes[:, :2].max(axis=1) >= _MIN_SPAN_M) & (heights > _MAX_FINISH_HEIGHT_M)
        # A roof or a sloping ceiling may come down to the floor.
        is_cover = np.isin(scene.parts[rows], ("roof", "slab")) & (heights + sizes[:, 2] > _MIN_OVERHEAD_HEIGHT_M)
        is_overhead: Mask = (heights >= _MIN_OVERHEAD_HEIGHT_M) | is_spanning | is_cover
        return is_overhead
