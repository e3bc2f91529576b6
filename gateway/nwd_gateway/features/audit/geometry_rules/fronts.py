"""The front of a door or a panel, from geometry alone: Navisworks does not keep an element's facing direction."""

from typing import NamedTuple

import numpy as np

from nwd_gateway.features.audit.geometry_rules.scene import Scene, Subject, get_world_corners
from nwd_host.geometry.arrays import Floats, Indices, compute_area_vectors
from nwd_host.geometry.zones import DEPTH, HEIGHT, WIDTH, Frame, clip_to_box, compute_bounds, fit_frame, select_facing

OPENING_TYPES = r"ifc(door|window)(standardcase)?|doors|windows"
EDGE_TOLERANCE_M = 0.025
"""An obstacle may overlap the sides, the top and the bottom of a free space by this much, as a wall does a trim."""

_CURTAIN_WALL_TYPES = r"ifc(curtainwall|plate|member)|curtain (panels|wall mullions)"
_PARALLEL_COSINE = 0.95
_MIN_FACE_SHARE = 0.05
"""Parts that project with less of the face's area, such as handles, are not the face."""
_BACK_PROBES_M = np.arange(0.005, 0.15, 0.02)
_MIN_SQUARE_RATIO = 0.6
_MAX_LEAF_THICKNESS_M = 0.25
_HOST_BORDER_M = 0.15
_MAX_REVEAL_M = 0.8
_MAX_UNCUT_REVEAL_M = 0.3
_MAX_CAVITY_M = 0.2


class Face(NamedTuple):
    """One vertical side of an element. The depth axis of `frame` points away from the element."""

    frame: Frame
    box: Floats
    """The element in `frame`, up to the face."""


class Fronts(NamedTuple):
    faces: list[Face]
    problem: str = ""
    """If set, only one of `faces` is the front, and this says why it is not known which."""


def find_fronts(scene: Scene, subject: Subject, *, has_two_fronts: bool) -> Fronts:
    """Return both faces of a door or window, or with `has_two_fronts`; else the face opposite the wall behind."""
    frames = [fit_frame(subject.corners)]
    frames += [frames[-1].rotate_quarter_turn()]
    frames += [frame.rotate_quarter_turn().rotate_quarter_turn() for frame in frames]
    boxes = [compute_bounds(frame.to_local(subject.corners)) for frame in frames]
    width, depth, height = boxes[0][3:] - boxes[0][:3]
    is_square = depth > _MIN_SQUARE_RATIO * width

    def build_fronts(*sides: int, problem: str = "") -> Fronts:
        return Fronts([_build_face(subject, frames[side], boxes[side]) for side in sides], problem)

    if scene.select_types(OPENING_TYPES)[subject.rows].any():
        if not is_square and height >= depth:
            return build_fronts(0, 2)
        # A deep lining or sill makes the plan square, but the leaf is thin in one direction only.
        thickness, side = min((_measure_leaf(subject, frames[side], boxes[side]), side) for side in (0, 1))
        if thickness > _MAX_LEAF_THICKNESS_M:
            return Fronts([], "is not a closed upright leaf, so its front is unknown")
        return build_fronts(side, side + 2)
    if has_two_fronts:
        return build_fronts(0, 2)
    backing = _probe_backing(scene, subject, frames, boxes)
    is_backed = [any(probes) for probes in backing]
    if is_backed[0] or is_backed[2]:
        return build_fronts(2 if backing[0] > backing[2] else 0)
    if is_backed[1] and is_backed[3]:
        return build_fronts(0, 2)
    if is_square and (is_backed[1] or is_backed[3]):
        return build_fronts(3 if is_backed[1] else 1)
    problem = "has no wall behind it, so its front is unknown, and only some of its sides are free"
    return build_fronts(*(range(4) if is_square else (0, 2)), problem=problem)


def _get_core(box: Floats) -> Floats:
    """Return the middle half of the width and the height of `box`, at any depth."""
    margins = (box[3:] - box[:3]) / 4
    margins[DEPTH] = -np.inf
    core: Floats = box + np.concatenate([margins, -margins])
    return core


def _measure_leaf(subject: Subject, frame: Frame, box: Floats) -> float:
    """Return the depth in meters of the middle of `subject`; infinite if nothing faces that way there."""
    leaf = select_facing(clip_to_box(frame.to_local(subject.corners), _get_core(box)), DEPTH, _PARALLEL_COSINE)
    return float(np.ptp(leaf[..., DEPTH])) if len(leaf) else np.inf


def _build_face(subject: Subject, frame: Frame, box: Floats) -> Face:
    parallel = select_facing(frame.to_local(subject.corners), DEPTH, _PARALLEL_COSINE)
    depths = parallel[..., DEPTH].max(axis=1)
    order = np.argsort(-depths)
    areas = abs(compute_area_vectors(parallel[order])[:, DEPTH]).cumsum() / 2
    size, box = box[3:] - box[:3], box.copy()
    index = np.searchsorted(areas, _MIN_FACE_SHARE * size[WIDTH] * size[HEIGHT])
    if index < len(order) and depths[order[index]] >= box[DEPTH + 3] - _HOST_BORDER_M:
        box[DEPTH + 3] = depths[order[index]]
    return Face(frame, box)


def _probe_backing(scene: Scene, subject: Subject, frames: list[Frame], boxes: list[Floats]) -> list[list[bool]]:
    """Return for each side which of `_BACK_PROBES_M` are inside a wall or a column. A greater list is a nearer wall."""
    points = []
    for frame, box in zip(frames, boxes, strict=True):
        probes = np.tile((box[:3] + box[3:]) / 2, (len(_BACK_PROBES_M), 1))
        probes[:, DEPTH] = box[DEPTH + 3] + _BACK_PROBES_M
        points.append(frame.to_world(probes))
    all_points = np.concatenate(points)
    rows = scene.find_rows(compute_bounds(all_points), scene.is_physical, subject)
    rows = rows[np.isin(scene.categories[rows], ("fabric", "structure")) & ~scene.is_floor[rows]]
    is_inside = np.zeros(len(all_points), np.bool_)
    for body in scene.read_bodies(rows).values():
        is_inside |= body.contains(all_points)
    return [probes.tolist() for probes in is_inside.reshape(len(frames), -1)]


def find_host_depths(scene: Scene, subject: Subject, face: Face, slack: float) -> dict[int, float]:
    """Return the depth in `face.frame` at which each layer of the wall that holds `subject` ends, by row.

    A layer is in the element's own plane, or adjoins such a layer and has an opening for the element. Only the part
    of a wall up to this depth is exempt, so the return of an L-shaped host wall is an obstacle. With a `slack`
    above 0, the walls, doors and windows within that many meters to either side are exempt up to the same depth.
    """
    front = face.box[DEPTH + 3]
    surround = face.box + _HOST_BORDER_M * np.array((-1, -1, 0, 1, 0, 1))
    surround[DEPTH + 3] = front + _MAX_REVEAL_M
    opening = _get_core(face.box)
    rows = scene.find_rows(face.frame.compute_world_box(surround), scene.is_physical, subject)
    layers = []
    for row, body in scene.read_bodies(_select_wall_parts(scene, rows)).items():
        corners = clip_to_box(face.frame.to_local(get_world_corners(body)), surround)
        parallel = select_facing(corners, DEPTH, _PARALLEL_COSINE)
        if is_uncut := len(clip_to_box(parallel, opening)) > 0:
            parallel = parallel[parallel[..., DEPTH].max(axis=1) <= front + _MAX_UNCUT_REVEAL_M]
        if len(parallel):
            extent = compute_bounds(parallel)
            has_opening = not is_uncut and extent[WIDTH] < opening[WIDTH] and extent[WIDTH + 3] > opening[WIDTH + 3]
            layers.append((float(corners[..., DEPTH].min()), float(extent[DEPTH + 3]), has_opening, row))
    depths, wall_end = {}, front
    for start, end, has_opening, row in sorted(layers):
        if start < front - 1e-3 or (has_opening and start <= wall_end + _MAX_CAVITY_M):
            depths[row], wall_end = end, max(wall_end, end)
    if slack:
        surround[WIDTH::3] += (-slack, slack)
        rows = scene.find_rows(face.frame.compute_world_box(surround), scene.is_physical, subject)
        depths |= dict.fromkeys(_select_wall_parts(scene, rows).tolist(), wall_end)
        depths |= dict.fromkeys(rows[scene.select_types(OPENING_TYPES)[rows]].tolist(), wall_end + _HOST_BORDER_M)
    return depths


def _select_wall_parts(scene: Scene, rows: Indices) -> Indices:
    is_wall_part = np.isin(scene.parts[rows], ("wall", "covering")) | scene.select_types(_CURTAIN_WALL_TYPES)[rows]
    return rows.compress(is_wall_part & ~scene.is_floor[rows])
