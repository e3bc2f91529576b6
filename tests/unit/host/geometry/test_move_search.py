"""The search for the shortest move, against solid intersections at shorter moves in all directions."""

import numpy as np
import pytest
import trimesh

from nwd_host.geometry.body import Body
from nwd_host.geometry.move_search import Constraint, MovePlane, MovingBody, find_shortest_move
from tests.support.solids import create_box, create_cylinder, create_union

ACROSS_X = MovePlane(np.roll(np.eye(3), -1, 0))


def search_move(corners, obstacles, *, is_prismatic=True):
    moving = MovingBody(Body.from_triangles(corners), ACROSS_X, is_prismatic=is_prismatic)
    batches = iter([[Constraint(moving.compute_blocked_region(obstacle, 0.0, 2.0)) for obstacle in obstacles], []])
    return find_shortest_move(ACROSS_X, 2.0, lambda _: next(batches)).translation


def is_clear(corners, obstacles):
    solid = Body.from_triangles(corners).solid.manifold
    return all((solid ^ obstacle.solid.manifold).is_empty() for obstacle in obstacles)


@pytest.mark.parametrize("seed", range(5))
def test_no_shorter_move_clears_randomly_turned_obstacles(seed):
    generator = np.random.default_rng(seed)
    pipe = create_cylinder(0.1, (-1, 0, 0), (1, 0, 0), sections=12)
    angle = create_union([((0, 0, 0), (0.5, 0.1, 0.3)), ((0, 0, 0), (0.1, 0.5, 0.3))])
    offsets = [np.zeros(3), *generator.uniform(-0.4, 0.4, (3, 3))]
    rotations = (trimesh.transformations.random_rotation_matrix(generator.random(3))[:3, :3] for _ in offsets)
    obstacles = [Body.from_triangles(angle @ next(rotations) + offset) for offset in offsets]

    translation = search_move(pipe, obstacles)

    assert is_clear(pipe + translation, obstacles)
    length = np.linalg.norm(translation)
    assert length > 0.002
    for point in np.outer((length / 2, length - 0.002), np.exp(1j * np.radians(np.arange(0, 360, 15)))).ravel():
        assert not is_clear(pipe + np.array([0, point.real, point.imag]), obstacles)


def test_only_the_part_of_a_bend_beside_the_obstacle_counts():
    bend = create_union([((0, 0, 0), (1, 0.2, 0.2)), ((0.8, 0, 0), (1, 1, 0.2))])
    post = Body.from_triangles(create_box((0.2, 0.17, -3), (0.4, 0.4, 3)))

    assert search_move(bend, [post], is_prismatic=False).tolist() == [0, -0.03, 0]
