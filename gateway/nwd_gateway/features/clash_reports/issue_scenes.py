"""The triangles around each issue, reduced to a byte limit, for the HTML report's 3D view."""

import gzip
import json
import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nwd_gateway.core.jobs import report_progress
from nwd_gateway.features.clash_reports.images import get_issue_sides
from nwd_gateway.features.clash_reports.issues import Issue
from nwd_gateway.features.views.clash_scenes import build_close_up
from nwd_gateway.model.geometry.meshes import find_geometry_nodes, read_meshes
from nwd_gateway.model.index.boxes import Boxes
from nwd_gateway.model.index.column import Mask, Positions
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.index.triangles import Floats, Mesh
from nwd_gateway.model.index.values import to_text
from nwd_host.contract.primitive import Point
from nwd_host.contract.visibility import AppearanceOverride
from nwd_host.geometry.box_tree import compute_box_distances
from nwd_host.geometry.mesh_packets import encode_mesh_packet

_SURROUNDINGS = 2
"""The side of an element that is on neither side 0 nor side 1."""

_MARGINS_M = np.array([1.5, 1.5, 0.7])
_MAX_SURROUNDING_NODES = 200
_MAX_MARKER_COUNT, _MIN_MARKER_SPACING_M = 40, 0.5
_STEP_M = 0.001
_CELL_SIZES_M = (_STEP_M, 0.01, 0.03, 0.06)
"""The levels of detail: vertices in the same cell of a grid are merged."""
_MIN_SIMPLIFIED_FACES = 150
_BYTES_PER_FACE = 3
"""A low estimate, which saves compressing a scene that cannot fit."""


class _Region(NamedTuple):
    box: Boxes
    paints: list[AppearanceOverride]
    points: list[Point]
    nodes: Positions
    """The geometry nodes in `box`: those of the sides, and then the others by distance."""
    sides: NDArray[np.int_]
    is_cut: Mask
    read_count: int
    """The number of leading `nodes` whose triangles are read."""


class _IndexedMesh(NamedTuple):
    vertices: Floats
    faces: NDArray[np.intp]
    colors: NDArray[np.uint8]


class _MeshLevels:
    """The mesh of one node at each level of detail."""

    def __init__(self, mesh: Mesh) -> None:
        faces = np.arange(3 * len(mesh.corners)).reshape(-1, 3)
        self._levels = {0: _merge_vertices(_IndexedMesh(mesh.corners.reshape(-1, 3), faces, mesh.colors), _STEP_M)}

    def get_level(self, level: int) -> _IndexedMesh:
        if level not in self._levels:
            finer = self.get_level(level - 1)
            is_simple = len(finer.faces) < _MIN_SIMPLIFIED_FACES
            coarser = finer if is_simple else _merge_vertices(finer, _CELL_SIZES_M[level])
            # A pipe that is thinner than a cell would collapse to a line.
            keeps_area = is_simple or _compute_area(coarser) > 0.5 * _compute_area(finer)
            self._levels[level] = coarser if keeps_area else finer
        return self._levels[level]


def build_issue_scenes(model: Model, issues: Sequence[Issue], max_bytes: int) -> dict[Issue, bytes]:
    """Return the scene of each of `issues` that has triangles in `model`, in at most `max_bytes` each.

    A scene is a gzipped line of JSON followed by a mesh packet, whose items index the JSON's `elements`. It exceeds
    `max_bytes` only if a single simplified node does.
    """
    index = model.get_index()
    nodes = find_geometry_nodes(Items(index, index.tree.roots))
    boxes = index.boxes.read_boxes(nodes)
    regions = {issue: region for issue in issues if (region := _find_region(model, issue, nodes, boxes))}
    if not regions:
        return {}
    required = Items(index, np.unique(np.concatenate([area.nodes[: area.read_count] for area in regions.values()])))
    meshes = dict(zip(required.positions.tolist(), map(_MeshLevels, read_meshes(model, required)), strict=True))
    owners = required.with_positions(np.unique(index.elements.get_owners_or_self(required.positions)))
    columns = [
        [to_text(value or "") for value in owners.read_column(name).to_list()] for name in ("name", "type", "model")
    ]
    labels = dict(zip(owners.positions.tolist(), zip(*columns, strict=True), strict=True))
    scenes = {}
    for done_count, (issue, region) in enumerate(regions.items()):
        report_progress("Writing 3D views", done_count, len(regions))
        elements = index.elements.get_owners_or_self(region.nodes).tolist()
        if scene := _build_scene(region, meshes, elements, labels, max_bytes):
            scenes[issue] = scene
    return scenes


def _find_region(model: Model, issue: Issue, nodes: Positions, boxes: Boxes) -> _Region | None:
    issue_sides, index = get_issue_sides(issue), model.get_index()
    close_up = build_close_up(model, issue_sides)
    if close_up.box is None:
        return None
    box = np.add(close_up.box, np.concatenate([-_MARGINS_M, _MARGINS_M]))
    is_inside = compute_box_distances(boxes, box) == 0
    nodes, boxes = nodes[is_inside], boxes[is_inside]
    in_a, in_b = (
        np.isin(nodes, index.tree.expand_subtrees(index.tree.get_positions(keys)))
        for keys in (issue_sides.a, issue_sides.b)
    )
    sides = np.where(in_a, 0, np.where(in_b, 1, _SURROUNDINGS))
    points = np.array(issue_sides.points) if issue_sides.points else (box[None, :3] + box[None, 3:]) / 2
    points = points[:: len(points) // 50 + 1]
    distances = compute_box_distances(boxes[:, None], np.tile(points, 2)).min(axis=1)
    # A wall orients the reader more than a bolt at the same distance does.
    ranks = (distances + 0.2) / np.clip(np.linalg.norm(boxes[:, 3:] - boxes[:, :3], axis=1), 0.2, 5)
    order = np.lexsort((ranks, sides == _SURROUNDINGS))
    read_count = min(len(nodes), int((sides != _SURROUNDINGS).sum()) + _MAX_SURROUNDING_NODES)
    if not read_count:
        return None
    is_cut = np.hstack([boxes[:, :3] < box[:3], boxes[:, 3:] > box[3:]]).any(axis=1)
    return _Region(
        box, close_up.paints, _list_distinct_points(issue), nodes[order], sides[order], is_cut[order], read_count
    )


def _list_distinct_points(issue: Issue) -> list[Point]:
    """Return the clash points of `issue`, the deepest first, without those near an earlier one."""
    points: list[Point] = []
    for clash in sorted(issue.current_clashes, key=lambda clash: clash.distance or 0):
        if clash.has_point and all(math.dist(clash.point, point) > _MIN_MARKER_SPACING_M for point in points):
            points.append(clash.point)
            if len(points) == _MAX_MARKER_COUNT:
                break
    return points


def _build_scene(
    region: _Region,
    meshes: dict[int, _MeshLevels],
    elements: list[int],
    labels: dict[int, tuple[Any, ...]],
    max_bytes: int,
) -> bytes | None:
    """Simplify the meshes, then drop the last nodes, until `max_bytes` suffice."""
    node_count, level, max_level = region.read_count, 0, len(_CELL_SIZES_M) - 1
    side_count = int((region.sides != _SURROUNDINGS).sum())
    side_level = 0

    @cache
    def get_part(row: int, level: int) -> _IndexedMesh:
        mesh = meshes[int(region.nodes[row])].get_level(level)
        return _crop_mesh(mesh, region.box) if region.is_cut[row] else mesh

    while True:
        parts = [get_part(row, side_level if row < side_count else level) for row in range(node_count)]
        if not (face_count := sum(len(part.faces) for part in parts)):
            return None
        is_minimal = node_count == 1 and side_level == max_level
        if is_minimal or face_count * _BYTES_PER_FACE <= max_bytes:
            sides = dict(zip(elements[:node_count][::-1], region.sides[:node_count][::-1].tolist(), strict=True))
            items = {element: item for item, element in enumerate(sides)}
            packet = _encode_parts(parts, [items[element] for element in elements[:node_count]])
            description = {
                "elements": [(side, *(text[:120] for text in labels[element])) for element, side in sides.items()],
                "points": np.round(region.points, 3).tolist(),
                "box": region.box.tolist(),
                "sideColors": list(map(_get_rgba, region.paints)),
                "omittedCount": len(set(elements)) - len(sides),
            }
            scene = gzip.compress(json.dumps(description).encode() + b"\n" + packet, 6, mtime=0)
            if is_minimal or len(scene) <= max_bytes:
                return scene
        side_face_count = sum(len(part.faces) for part in parts[:side_count])
        if side_level < max_level and side_face_count * _BYTES_PER_FACE > 0.6 * max_bytes:
            side_level += 1
        elif level < max_level:
            level += 1
        elif node_count > max(side_count, 1):
            node_count = max(side_count + (node_count - side_count) * 2 // 3, 1)
        elif side_level < max_level:
            side_level += 1
        else:
            node_count = max(node_count * 2 // 3, 1)


def _get_rgba(paint: AppearanceOverride) -> list[int]:
    return [*(paint.colour or ()), round(255 * (1 - (paint.transparency or 0)))]


def _encode_parts(parts: Sequence[_IndexedMesh], items: Sequence[int]) -> bytes:
    offsets = np.cumsum([0, *(len(part.vertices) for part in parts)])
    return encode_mesh_packet(
        np.concatenate([part.vertices for part in parts]),
        np.concatenate([part.faces + offset for part, offset in zip(parts, offsets, strict=False)]),
        np.repeat(items, [len(part.faces) for part in parts]),
        np.concatenate([part.colors for part in parts]),
        _STEP_M,
    )


def _merge_vertices(mesh: _IndexedMesh, cell_size: float) -> _IndexedMesh:
    """Replace the vertices in each cell by their mean, and drop the faces that collapse."""
    if not len(mesh.faces):
        return mesh
    cells = np.rint((mesh.vertices - mesh.vertices[0]) / cell_size).astype(np.int64)
    # Integers sort several times faster than rows, and are distinct for a mesh of up to 2**21 cells across.
    keys = cells @ (1, 2**21, 2**42) if np.abs(cells).max() < 2**20 else cells.view("V24")[:, 0]
    _, first_rows, inverse = np.unique(keys, return_index=True, return_inverse=True)
    # Indexes in order of first use compress best.
    inverse = np.argsort(np.argsort(first_rows))[inverse]
    sums = np.column_stack([np.bincount(inverse, coordinates) for coordinates in mesh.vertices.T])
    faces = inverse[mesh.faces]
    a, b, c = faces.T
    face_mask = (a != b) & (b != c) & (c != a)
    return _IndexedMesh(sums / np.bincount(inverse)[:, None], faces[face_mask], mesh.colors[face_mask])


def _crop_mesh(mesh: _IndexedMesh, box: Boxes) -> _IndexedMesh:
    """Drop the faces that are entirely beyond one face of `box`. The viewer clips the others."""
    outcodes = np.packbits(np.hstack([mesh.vertices < box[:3], mesh.vertices > box[3:]]), axis=1)[:, 0]
    a, b, c = outcodes[mesh.faces.T]
    face_mask = a & b & c == 0
    faces, is_used = mesh.faces[face_mask], np.zeros(len(outcodes), np.bool_)
    is_used[faces] = True
    return _IndexedMesh(mesh.vertices[is_used], (np.cumsum(is_used) - 1)[faces], mesh.colors[face_mask])


def _compute_area(mesh: _IndexedMesh) -> float:
    a, b, c = mesh.vertices.T.take(mesh.faces.T, axis=1).swapaxes(0, 1)
    (ux, uy, uz), (vx, vy, vz) = b - a, c - a
    return float(np.sqrt((uy * vz - uz * vy) ** 2 + (uz * vx - ux * vz) ** 2 + (ux * vy - uy * vx) ** 2).sum() / 2)
