"""Seeded random solids against expected values that are computed without meshes."""

from itertools import product

import numpy as np
import pytest
from trimesh.transformations import random_rotation_matrix

from tests.support.solids import TOLERANCE_M, create_box, create_cylinder, create_layers, create_union, find_hit

SAMPLE_COUNT = 60


def draw_box(random, on_grid):
    """Return two corners. On the grid, faces are often flush, or 4 or 8 mm from it."""
    if on_grid:
        low = random.integers(0, 3, 3) * 0.1 + random.choice([0, 0, 0, 0.004, -0.004], 3)
        return np.array([low, low + random.integers(1, 4, 3) * 0.1])
    low = random.uniform(0, 0.25, 3)
    return np.array([low, low + random.uniform(0.003, 0.3, 3)])


def draw_motion(random):
    """Return a function that rotates, perhaps mirrors, and moves points, up to map coordinates."""
    matrix = random_rotation_matrix(random.random(3))[:3, :3] * random.choice([-1, 1])
    offset = random.uniform(-1, 1, 3) * random.choice([1, 512, 6e6])
    return lambda points: points @ matrix.T + offset


def compute_union_depth(boxes_a, boxes_b):
    """Return the shortest translation that separates two unions of boxes, by trying every candidate."""
    blocked = np.array([[b[0] - a[1], b[1] - a[0]] for a in boxes_a for b in boxes_b])
    candidates = np.array([*product(*({0, *blocked[..., axis].ravel()} for axis in range(3)))])[:, None]
    is_blocked = ((candidates > blocked[:, 0] + 1e-9) & (candidates < blocked[:, 1] - 1e-9)).all(axis=2).any(axis=1)
    return np.linalg.norm(candidates[~is_blocked, 0], axis=1).min()


@pytest.mark.parametrize("on_grid", [True, False])
def test_boxes_have_their_analytic_depth_point_and_volume_however_they_are_moved_or_layered(on_grid):
    random = np.random.default_rng(1)
    clash_count = 0
    for _ in range(SAMPLE_COUNT):
        a, b = draw_box(random, on_grid), draw_box(random, on_grid)
        depth = np.minimum(a[1] - b[0], b[1] - a[0]).min()
        low, high = np.maximum(a[0], b[0]), np.minimum(a[1], b[1])
        clash_count += depth > TOLERANCE_M
        for layer_count, move in product((1, 3), (np.asarray, draw_motion(random))):
            hit = find_hit(*(move(create_layers(*box, random.integers(3), layer_count)) for box in (a, b)))
            assert (hit is not None) == (depth > TOLERANCE_M)
            if hit:
                assert hit.distance == pytest.approx(-depth, abs=1e-6)
                assert hit.overlap_volume == pytest.approx((high - low).prod(), rel=1e-3 if layer_count == 1 else 0.03)
                assert hit.point == pytest.approx(move((low + high) / 2), abs=1e-3)
    assert 10 < clash_count < SAMPLE_COUNT - 10


def test_rotated_boxes_have_the_depth_of_the_separating_axis_theorem():
    random = np.random.default_rng(2)
    clash_count = 0
    for _ in range(SAMPLE_COUNT):
        frame_a, frame_b = (random_rotation_matrix(random.random(3))[:3, :3] for _ in range(2))
        half_a, half_b = random.uniform(0.02, 0.3, (2, 3))
        offset = random.normal(0, 0.25, 3)
        axes = np.vstack([frame_a, frame_b, np.cross(frame_a[:, None], frame_b).reshape(9, 3)])
        axes /= np.linalg.norm(axes, axis=1, keepdims=True)
        depth = (abs(axes @ frame_a.T) @ half_a + abs(axes @ frame_b.T) @ half_b - abs(axes @ offset)).min()
        hit = find_hit(create_box(-half_a, half_a) @ frame_a, create_box(-half_b, half_b) @ frame_b + offset)
        assert (hit and hit.distance) == (pytest.approx(-depth, abs=1e-6) if depth > TOLERANCE_M else None)
        clash_count += hit is not None
    assert 10 < clash_count < SAMPLE_COUNT - 10


@pytest.mark.parametrize("on_grid", [True, False])
@pytest.mark.parametrize("other", ["parallel", "crossing", "slab"])
def test_cylinders_have_their_analytic_depth_or_gap(other, on_grid):
    random = np.random.default_rng(3)
    for _ in range(SAMPLE_COUNT // 3):
        radius_a, radius_b = random.choice([0.025, 0.05], 2) if on_grid else random.uniform(0.025, 0.05, 2)
        gap = random.choice([-0.04, -0.012, -0.008, 0, 0.02, 0.07]) if on_grid else random.uniform(-0.04, 0.07)
        height = radius_a + radius_b + gap
        b = {
            "parallel": create_cylinder(radius_b, (-0.5, 0, height), (2, 0, height)),
            "crossing": create_cylinder(radius_b, (-0.6, -1, height), (0.6, 1, height)),
            "slab": create_box((-2, -2, radius_a + gap), (2, 2, 1)),
        }[other]
        move = draw_motion(random)
        a, b = move(create_cylinder(radius_a, (-1, 0, 0), (1, 0, 0))), move(b)
        chord_error = (radius_a + radius_b) * (1 - np.cos(np.pi / 32))
        for kind, tolerance, limit in (("hard", TOLERANCE_M, -TOLERANCE_M), ("clearance", 0.05, 0.05)):
            hit = find_hit(a, b, kind, tolerance)
            if abs(gap - limit) > chord_error:
                assert (hit and hit.distance) == (pytest.approx(gap, abs=chord_error) if gap < limit else None)


@pytest.mark.parametrize("on_grid", [True, False])
def test_unions_of_boxes_clash_exactly_if_no_short_translation_separates_them(on_grid):
    random = np.random.default_rng(4)
    clash_count = exact_count = 0
    for _ in range(2 * SAMPLE_COUNT):
        boxes_a, boxes_b = ([draw_box(random, on_grid) for _ in range(2)] for _ in range(2))
        boxes_b = [np.add(box, (0.1, 0.1, 0)) for box in boxes_b]
        depth = compute_union_depth(boxes_a, boxes_b)
        move = draw_motion(random)
        merged = find_hit(create_union(boxes_a), create_union(boxes_b))
        overlapping = find_hit(
            *(move(np.concatenate([create_box(*box) for box in side])) for side in (boxes_a, boxes_b))
        )
        assert (merged is not None) == (overlapping is not None) == (depth > TOLERANCE_M)
        if merged:
            clash_count += 1
            # A depth is a separating translation, so it is never too short; the search for it is bounded.
            outer_boxes = ([[np.min(side, axis=(0, 1)), np.max(side, axis=(0, 1))]] for side in (boxes_a, boxes_b))
            upper_bound = compute_union_depth(*outer_boxes)
            assert all(depth - 3e-4 < -hit.distance < upper_bound + 3e-4 for hit in (merged, overlapping))
            exact_count += all(-hit.distance < depth + 3e-4 for hit in (merged, overlapping))
            assert overlapping.overlap_volume == pytest.approx(merged.overlap_volume, rel=0.02)
    assert 20 < clash_count < 2 * SAMPLE_COUNT - 20
    assert exact_count > 0.9 * clash_count
