"""Vertical distances between sets of triangles, and the floor of a space."""

import numpy as np
from manifold3d import CrossSection, JoinType, triangulate

from nwd_host.geometry import triangles
from nwd_host.geometry.arrays import NOISE_M, Floats, compute_area_vectors, compute_lengths, dot
from nwd_host.geometry.box_tree import BoxTree, compute_triangle_boxes, iterate_close_pairs
from nwd_host.geometry.proximity import Span, compute_box_drops
from nwd_host.geometry.zones import HEIGHT, compute_bounds, select_facing

_VERTICAL_COSINE = 1e-6
_MIN_FLOOR_COSINE = 0.5
_MAX_FLOOR_STEP_M = 0.5
"""A downward face of a space that starts higher than this above its lowest point is a sill or a niche."""


def find_vertical_gap(upper: Floats, lower: Floats, limit: float) -> Span | None:
    """Return the shortest vertical line from the triangles `upper` down to `lower`; None if over `limit` meters."""
    upper, lower = _select_plan_candidates(upper, lower), _select_plan_candidates(lower, upper)
    if not (len(upper) and len(lower)):
        return None
    best: Span | None = None

    def get_limit() -> float:
        return best.length - NOISE_M if best else min(limit, 1e12)

    trees = BoxTree(compute_triangle_boxes(upper)), BoxTree(compute_triangle_boxes(lower))
    for i, j in iterate_close_pairs(*trees, compute_box_drops, get_limit):
        spans = triangles.find_vertical_drops(upper[i], lower[j])
        if spans.lengths[index := spans.lengths.argmin()] <= get_limit():
            best = Span(float(spans.lengths[index]), spans.on_a[index], spans.on_b[index])
    return best


def _select_plan_candidates(corners: Floats, other: Floats) -> Floats:
    """Return the triangles of `corners` that are not vertical, and overlap the box of `other` in plan."""
    if not len(other):
        return other
    box, boxes = compute_bounds(other), compute_triangle_boxes(corners)
    is_near = ((boxes[:, :2] < box[3:5]) & (boxes[:, 3:5] > box[:2])).all(axis=1)
    return select_facing(corners[is_near], HEIGHT, _VERTICAL_COSINE)


def extract_space_floor(corners: Floats, inset: float) -> Floats:
    """Return the floor of the space that the triangles `corners` bound, without a border of `inset` meters."""
    origin = corners[0, 0]
    corners = corners - origin
    area_vectors = compute_area_vectors(corners)
    if dot(corners[:, 0], area_vectors).sum() < 0:
        corners, area_vectors = corners[:, ::-1], -area_vectors
    is_floor = -area_vectors[:, 2] > _MIN_FLOOR_COSINE * compute_lengths(area_vectors)
    is_floor &= corners[..., 2].min(axis=1) <= corners[..., 2].min() + _MAX_FLOOR_STEP_M
    floor, normals = corners[is_floor, ::-1], area_vectors[is_floor]
    # The dilation closes the cracks between triangles.
    outline = CrossSection(list(floor[..., :2].copy())).offset(1e-4, JoinType.Miter).offset(-inset, JoinType.Miter)
    gradients = -normals[:, :2] / normals[:, 2:]
    planes = np.column_stack([gradients, floor[:, 0, 2] - dot(gradients, floor[:, 0, :2])])
    _, first_rows, labels = np.unique(planes.round(4) + 0.0, axis=0, return_index=True, return_inverse=True)
    parts = [np.empty((0, 3, 3))]
    for label, plane in enumerate(planes[first_rows]):
        if polygons := (CrossSection(list(floor[labels == label, :, :2].copy())) ^ outline).to_polygons():
            points = np.concatenate(polygons)
            parts.append(np.column_stack([points, points @ plane[:2] + plane[2]])[triangulate(polygons)])
    world: Floats = np.concatenate(parts) + origin
    return world
