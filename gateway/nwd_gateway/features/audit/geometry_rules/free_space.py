"""The rule `free_space`: nothing may stand in front of, above or around an element."""

import numpy as np

from nwd_gateway.features.audit.geometry_rules.fronts import (
    EDGE_TOLERANCE_M,
    OPENING_TYPES,
    Face,
    find_fronts,
    find_host_depths,
)
from nwd_gateway.features.audit.geometry_rules.rules import Rule
from nwd_gateway.features.audit.geometry_rules.scene import CONTACT_GAP_M, Scene, Subject, get_world_corners
from nwd_gateway.features.audit.geometry_rules.verdicts import (
    LENGTH_TOLERANCE_M,
    PASSED,
    UNMEASURABLE_OBSTACLE,
    Verdict,
    find_obstructions,
    judge_obstructions,
)
from nwd_gateway.model.geometry.floors import STAIR_TYPES
from nwd_gateway.model.index.column import Mask
from nwd_host.geometry.arrays import Floats
from nwd_host.geometry.body import Body
from nwd_host.geometry.proximity import Span, find_solid_gap
from nwd_host.geometry.zones import (
    DEPTH,
    HEIGHT,
    WIDTH,
    Frame,
    clip_to_box,
    clip_to_half_space,
    compute_bounds,
    find_lowest_point,
    fit_frame,
    select_facing,
)

_MAX_FLOOR_RISE_M = 0.3
"""A door often starts at the structural slab, this far below the finished floor at most."""
_MAX_MOUNTING_HEIGHT_M = 2.0
"""The free space in front of an element that is mounted higher does not extend to the floor."""
_LINE_SAMPLES = np.linspace(0, 1, 33)[:, None]


class FreeSpaceCheck:
    """Measures one rule. `is_obstacle` is the mask of the scene's rows that the rule does not ignore."""

    def __init__(self, scene: Scene, rule: Rule, is_obstacle: Mask) -> None:
        assert rule.min_distance
        self._scene = scene
        self._rule = rule
        self._is_obstacle = is_obstacle
        self._reach = max(rule.min_distance - LENGTH_TOLERANCE_M, 0)
        self._is_level_floor = scene.is_floor & ~scene.select_types(STAIR_TYPES)

    def __call__(self, subject: Subject) -> Verdict:
        if self._rule.side == "above":
            return self._check_above(subject)
        if self._rule.side == "around":
            return self._check_around(subject)
        fronts = find_fronts(self._scene, subject, has_two_fronts=self._rule.side in ("both", "either"))
        if not fronts.faces:
            return Verdict("not_checkable", fronts.problem)
        verdicts = [self._check_front(subject, face) for face in fronts.faces]
        if "not_checkable" in (statuses := {verdict.status for verdict in verdicts}):
            is_decided = "passed" in statuses if self._rule.side == "either" else "failed" in statuses
            if not is_decided:
                return UNMEASURABLE_OBSTACLE
        if not (failures := [verdict for verdict in verdicts if verdict.status == "failed"]):
            return PASSED
        failures.sort(key=lambda verdict: verdict.measured or 0)
        if self._rule.side == "either":
            return failures[-1] if len(failures) == len(verdicts) else PASSED
        if not fronts.problem:
            obstacles = dict.fromkeys(row for verdict in failures for row in verdict.obstacles)
            return failures[0]._replace(obstacles=list(obstacles))
        # Whichever face is the front, it has no more space than the best one.
        return failures[-1] if len(failures) == len(verdicts) else Verdict("not_checkable", fronts.problem)

    def _judge(self, subject: Subject, spans: dict[int, Span]) -> Verdict:
        if (self._scene.categories[list(spans)] == "service").any():
            connected = self._scene.find_connected_rows(subject, self._reach)
            spans = {row: span for row, span in spans.items() if row not in connected}
        return judge_obstructions(spans)

    def _check_front(self, subject: Subject, face: Face) -> Verdict:
        frame, zone = face.frame, face.box.copy()
        zone[DEPTH::3] = zone[DEPTH + 3] + np.array((0, self._reach))
        if (floor := self._find_floor_height(subject, frame, zone)) is not None and floor < zone[HEIGHT + 3]:
            is_opening = self._scene.select_types(OPENING_TYPES)[subject.rows].any()
            zone[HEIGHT] = max(floor, zone[HEIGHT]) if is_opening else floor
        if self._rule.min_height:
            zone[HEIGHT + 3] = zone[HEIGHT] + self._rule.min_height
        left, right = zone[WIDTH::3].tolist()
        width = self._rule.width or right - left
        slack = max(width - (right - left), 0)
        host_ends = find_host_depths(self._scene, subject, face, slack)
        starts = [(left + right - width) / 2]
        if slack:
            # The space need not be centered, as at a door in a corner. It only has to span the element.
            zone[WIDTH::3] = left - slack, left + EDGE_TOLERANCE_M
            beside = self._clip_obstacles(subject, frame, _shrink_zone(zone, DEPTH), DEPTH, host_ends).values()
            edge = max((corners[..., WIDTH].max() for corners in beside), default=left - slack)
            starts += [min(edge, left), left - slack, left]
        verdicts = []
        for start in starts:
            zone[WIDTH::3] = start, start + width
            verdicts.append(self._check_zone(subject, frame, zone, DEPTH, host_ends))
            if verdicts[-1].status == "passed":
                return PASSED
        return max(verdicts, key=lambda verdict: (verdict.status == "not_checkable", verdict.measured or 0))

    def _check_above(self, subject: Subject) -> Verdict:
        frame = fit_frame(subject.corners)
        zone = compute_bounds(frame.to_local(subject.corners))
        zone[HEIGHT::3] = zone[HEIGHT + 3] + np.array((0, self._reach))
        hosts = [row for row in self._find_hosts(subject) if self._scene.parts[row] == "wall"]
        return self._check_zone(subject, frame, zone, HEIGHT, dict.fromkeys(hosts, np.inf))

    def _check_zone(
        self, subject: Subject, frame: Frame, zone: Floats, axis: int, host_ends: dict[int, float]
    ) -> Verdict:
        verdict = self._judge(subject, self._measure_zone(subject, frame, zone, axis, host_ends))
        if verdict.status != "passed":
            return verdict
        rows = self._scene.find_rows(frame.compute_world_box(_shrink_zone(zone, axis)), self._is_obstacle, subject)
        return PASSED if self._scene.have_surfaces(rows) else UNMEASURABLE_OBSTACLE

    def _measure_zone(
        self, subject: Subject, frame: Frame, zone: Floats, axis: int, host_ends: dict[int, float]
    ) -> dict[int, Span]:
        """Return the line along `axis` to each obstacle in `zone`. A host counts only beyond its `host_ends`."""
        spans = {}
        for row, corners in self._clip_obstacles(subject, frame, _shrink_zone(zone, axis), axis, host_ends).items():
            end = find_lowest_point(corners, axis)
            start = np.where(np.arange(3) == axis, zone[:3], end)
            length = float(end[axis] - start[axis])
            spans[row] = Span(length * (length > 2 * LENGTH_TOLERANCE_M), *frame.to_world(np.array((start, end))))
        return spans

    def _clip_obstacles(
        self, subject: Subject, frame: Frame, zone: Floats, axis: int, host_ends: dict[int, float]
    ) -> dict[int, Floats]:
        """Return the triangles of each obstacle inside `zone`, in `frame`, by row."""
        rows = self._scene.find_rows(frame.compute_world_box(zone), self._is_obstacle, subject)
        obstacles = {}
        for row, body in self._scene.read_bodies(rows).items():
            part = zone.copy()
            part[axis] = max(zone[axis], host_ends.get(row, -np.inf)) + LENGTH_TOLERANCE_M
            if part[axis] >= part[axis + 3]:
                continue
            corners = clip_to_box(frame.to_local(get_world_corners(body)), part)
            # A solid that encloses the start of the zone has no surface there.
            start = np.where(np.arange(3) == axis, part[:3], (part[:3] + part[3:]) / 2)
            if body.contains(frame.to_world(start)[None])[0]:
                corners = np.concatenate([corners, np.tile(start, (1, 3, 1))])
            if len(corners):
                obstacles[row] = corners
        return obstacles

    def _check_around(self, subject: Subject) -> Verdict:
        box, hosts = subject.body.box, self._find_hosts(subject)
        surroundings = box + self._reach * np.array((-1, -1, 0, 1, 1, 0))
        floor = self._find_floor_height(subject, Frame(np.zeros(3), np.eye(3)), surroundings)
        bottom = -np.inf if floor is None or floor >= box[5] else floor + EDGE_TOLERANCE_M
        rows = self._scene.find_rows(box, self._is_obstacle, subject, self._reach)
        rows = rows[self._scene.boxes[rows, 5] > bottom]
        rows = rows[~np.isin(rows, [*hosts, *self._scene.find_connected_rows(subject, self._reach)])]

        def find_line(body: Body, limit: float, *, is_exact: bool) -> Span | None:
            span = find_solid_gap(subject.body, body, limit, is_exact=is_exact)
            if span and span.on_b[2] < bottom:
                corners = get_world_corners(body)
                corners = clip_to_half_space(corners, corners[..., 2] - bottom)
                span = find_solid_gap(subject.body, Body.from_triangles(corners), limit) if len(corners) else None
            # What is behind the wall that carries the element is not around it.
            if span and any(
                host.contains(span.on_a + _LINE_SAMPLES * (span.on_b - span.on_a)).any() for host in hosts.values()
            ):
                return None if is_exact else find_line(body, limit, is_exact=True)
            return span

        spans = find_obstructions(self._scene.read_bodies(rows), self._reach, find_line)
        return judge_obstructions(spans) if spans or self._scene.have_surfaces(rows) else UNMEASURABLE_OBSTACLE

    def _find_hosts(self, subject: Subject) -> dict[int, Body]:
        """Return the walls, slabs and ceilings that touch `subject` without enclosing it."""
        rows = self._scene.find_rows(subject.body.box, self._scene.is_physical, subject, CONTACT_GAP_M)
        is_opening = self._scene.select_types(OPENING_TYPES)[subject.rows].any()
        points = subject.corners[:: len(subject.corners) // 64 + 1].reshape(-1, 3)
        return {
            row: body
            for row, body in self._scene.read_bodies(rows[self._scene.categories[rows] == "fabric"]).items()
            if find_solid_gap(subject.body, body, CONTACT_GAP_M, is_exact=False)
            and (is_opening or not body.contains(points).all())
        }

    def _find_floor_height(self, subject: Subject, frame: Frame, zone: Floats) -> float | None:
        """Return the height in `frame` of the finished floor under `zone`, or None if there is none near its bottom."""
        region = zone.copy()
        region[HEIGHT::3] = zone[HEIGHT] + np.array((-_MAX_MOUNTING_HEIGHT_M, _MAX_FLOOR_RISE_M))
        rows = self._scene.find_rows(frame.compute_world_box(region), self._is_level_floor, subject)
        heights = []
        for body in self._scene.read_bodies(rows).values():
            surface = clip_to_box(select_facing(frame.to_local(get_world_corners(body)), HEIGHT, 0.9), region)
            # A slab that ends higher is a platform or the ceiling, and its underside is no floor.
            if len(surface) and body.box[2] - frame.origin[2] < min(
                surface[..., HEIGHT].max() - 1e-3, zone[HEIGHT] + 0.2
            ):
                heights.append(float(surface[..., HEIGHT].max()))
        return max(heights, default=None)


def _shrink_zone(zone: Floats, axis: int) -> Floats:
    """Return `zone` without a border of `EDGE_TOLERANCE_M` on the four sides along `axis`."""
    margins = np.minimum(EDGE_TOLERANCE_M, (zone[3:] - zone[:3]) / 4) * (np.arange(3) != axis)
    shrunk_zone: Floats = zone + np.concatenate([margins, -margins])
    return shrunk_zone
