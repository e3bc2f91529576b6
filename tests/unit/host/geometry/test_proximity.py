import numpy as np
import pytest
import trimesh

from nwd_host.geometry import triangles
from nwd_host.geometry.proximity import BodyGroup, find_clearance_below, find_shortest_distance, select_within_distance
from tests.support.solids import create_box


def create_group(*meshes):
    boxes = np.array([[*mesh.min(axis=(0, 1)), *mesh.max(axis=(0, 1))] for mesh in meshes])
    return BodyGroup(boxes, lambda rows: [meshes[row] for row in rows])


def test_the_closest_points_lie_on_both_triangles_and_no_sampled_point_is_closer():
    random = np.random.default_rng(1)
    a, b = random.normal(size=(2, 300, 3, 3))
    spans = triangles.find_closest_points(a, b)
    assert 20 < (spans.lengths < 1e-9).sum() < 200
    for corners, points in ((a, spans.on_a), (b, spans.on_b)):
        assert trimesh.triangles.closest_point(corners, points) == pytest.approx(points, abs=1e-7)
    for first, second in ((a, b), (b, a)):
        for weights in random.dirichlet([0.2] * 3, 200):
            points = weights @ first
            sampled = np.linalg.norm(trimesh.triangles.closest_point(second, points) - points, axis=1)
            assert (spans.lengths <= sampled + 1e-9).all()


@pytest.mark.parametrize("offset", [0, 6e6])
def test_crossing_edges(offset):
    upper = np.array([[[-1, 0, 1], [1, 0, 1], [0, 0.5, 3]]]) + offset
    lower = np.array([[[0, -1, 0.25], [0, 1, 0.25], [0.5, 0, -3]]]) + offset
    for span in (
        find_shortest_distance(create_group(upper), create_group(lower)),
        find_clearance_below(create_group(upper), create_group(lower)),
    ):
        assert span.length == pytest.approx(0.75, abs=1e-8)
        assert span.on_a - offset == pytest.approx([0, 0, 1], abs=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_the_search_agrees_with_brute_force(seed):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, 70, 1, 3, 3)) + random.uniform(0, 20, (2, 70, 1, 1, 3))
    b[..., 2] -= 15
    all_pairs = np.repeat(a[:, 0], 70, axis=0), np.tile(b[:, 0], (70, 1, 1))
    distances = triangles.find_closest_points(*all_pairs).lengths.reshape(70, 70).min(axis=1)
    assert find_shortest_distance(create_group(*a), create_group(*b)).length == pytest.approx(distances.min(), abs=1e-6)
    # Intersecting triangles have no clearance.
    expected_drop = 0 if distances.min() < 1e-9 else triangles.find_vertical_drops(*all_pairs).lengths.min()
    assert find_clearance_below(create_group(*a), create_group(*b)).length == pytest.approx(expected_drop)
    assert (select_within_distance(create_group(*a), create_group(*b), 6) == (distances <= 6)).all()


def test_a_body_inside_a_solid_is_at_no_distance_even_if_a_face_is_missing():
    inner, outer = create_box([1, 1, 1], [2, 2, 2]), create_box([0, 0, 0], [4, 4, 4])
    assert find_shortest_distance(create_group(inner), create_group(outer)).length == 0
    assert find_clearance_below(create_group(inner), create_group(outer)).length == 0
    assert find_shortest_distance(create_group(inner), create_group(outer[1:])).length == 0
    assert find_shortest_distance(create_group(inner), create_group(outer[:2])).length == pytest.approx(1)


def test_a_body_that_rests_on_a_step_is_not_below_it():
    steps = np.concatenate([create_box([0, 0, 2], [1, 1, 3]), create_box([1, 0, 2], [2, 1, 5])])
    crate, floor = create_box([0, 0, 3], [0.5, 1, 4]), create_box([-5, -5, -1], [5, 5, 0])
    assert find_clearance_below(create_group(steps), create_group(crate, floor)).length == 2
    assert find_clearance_below(create_group(crate), create_group(steps, floor)).length == 0
