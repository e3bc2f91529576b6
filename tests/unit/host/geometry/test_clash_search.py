import multiprocessing.connection
import os
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import product

import numpy as np
import pytest
import trimesh

from nwd_host.geometry import parallel, penetration, search_cache, solid, worker_pool
from nwd_host.geometry.body import Body
from nwd_host.geometry.box_tree import find_box_pairs
from nwd_host.geometry.clashes import find_clashes, measure_pairs
from nwd_host.geometry.congruence import group_congruent_pairs
from nwd_host.geometry.separation import find_separation
from tests.support.solids import create_box, create_cylinder, create_layers, create_union, drop_faces, find_hit

CORNER_WALLS = create_union([[(0, 0, 0), (4, 0.3, 3)], [(0, 0, 0), (0.3, 4, 3)]])


@pytest.mark.parametrize("reach", [-0.2, 0, 0.5])
def test_box_pairs_are_exactly_those_within_reach(reach):
    random = np.random.default_rng(1)
    lows = random.uniform(0, 20, (900, 3))
    lows[7], lows[8] = 6e6, np.nan
    a, b = np.split(np.hstack([lows, lows + random.exponential(1, (900, 3))]), [600])
    is_near = ((a[:, None, :3] <= b[:, 3:] + reach) & (b[:, :3] <= a[:, None, 3:] + reach)).all(axis=2)
    assert sorted(np.column_stack(find_box_pairs(a, b, reach)).tolist()) == np.argwhere(is_near).tolist() != []


@pytest.mark.parametrize("overlap, expected", [(0.006, None), (0.008, -0.008 * 2**0.5), (0.05, -0.05 * 2**0.5)])
def test_a_column_leaves_a_corner_diagonally(overlap, expected):
    hit = find_hit(CORNER_WALLS, create_box((0.3 - overlap, 0.3 - overlap, 0), (0.8, 0.8, 3)))
    assert (hit and hit.distance) == (expected and pytest.approx(expected, abs=1e-4))


def test_an_oversized_body_clashes_with_its_opening_and_an_offset_one_does_not():
    frame = create_union([[(0, 0, 0), (1, 0.3, 3)], [(2, 0, 0), (3, 0.3, 3)], [(0, 0, 2), (3, 0.3, 3)]])
    assert find_hit(frame, create_box((1.004, 0, 0), (2.004, 0.3, 2.004))) is None
    assert find_hit(frame, create_box((0.998, 0, 0), (2.002, 0.3, 2))).distance == pytest.approx(-0.3, abs=1e-4)


def test_a_thin_washer_clashes_deep_in_a_slab_and_not_in_its_surface():
    slab = create_layers((-2, -2, 0), (2, 2, 0.3), 2, 3)
    assert find_hit(slab, create_cylinder(0.02, (0, 0, 0.05), (0, 0, 0.054))).distance == pytest.approx(-0.054)
    assert find_hit(slab, create_cylinder(0.02, (0, 0, 0.001), (0, 0, 0.005))) is None


def test_a_duplicate_is_the_same_solid_and_not_only_the_same_box():
    wall = create_box((0, 0, 0), (4, 4, 3))
    assert find_hit(wall, create_layers((0, 0, 0), (4, 4, 3), 0, 3), "duplicate").distance == 0
    assert find_hit(wall, np.add(wall, (0.005, 0, 0)), "duplicate").distance == pytest.approx(0.005)
    assert find_hit(wall, np.add(wall, (0.02, 0, 0)), "duplicate") is None
    assert find_hit(wall, CORNER_WALLS, "duplicate") is None
    braces = (create_cylinder(0.004, (0, 0, z), (3, 0, 3 - z)) for z in (0, 3))
    assert find_hit(*braces, "duplicate") is None


def test_measured_pairs_are_signed_distances():
    bodies = [Body.from_triangles(create_box((x, 0, 0), (x + 1, 1, 1))) for x in (0, 0.995, 1, 1.03, 1.2)]
    distances = measure_pairs(bodies, np.zeros(4, np.intp), np.arange(1, 5), reach=0.05)
    assert distances == pytest.approx([-0.005, 0, 0.03, np.inf])


def test_distances_to_points_are_zero_inside_and_exact_outside():
    points = np.random.default_rng(2).uniform(-1, 2, (200, 3))
    expected = np.linalg.norm(points - points.clip(0, 1), axis=1)
    assert Body.from_triangles(create_box((0, 0, 0), (1, 1, 1))).compute_distances(points) == pytest.approx(expected)


def create_scattered_instances():
    """Return instances of one L-shaped mesh, some mirrored or scaled, and equal bodies that share nothing."""
    random = np.random.default_rng(3)
    mesh = trimesh.Trimesh(**trimesh.triangles.to_kwargs(CORNER_WALLS))
    prototype = Body(np.array(mesh.vertices), np.array(mesh.faces))
    matrices = [trimesh.transformations.random_rotation_matrix(random.random(3)) for _ in range(30)]
    for matrix in matrices:
        matrix[:3, :3] *= random.choice([1, 1, -1, 0.5])
        matrix[:3, 3] = 512 + random.uniform(-5, 5, 3)
    copies = [Body.from_triangles(CORNER_WALLS @ matrix[:3, :3].T + matrix[:3, 3]) for matrix in matrices]
    return [prototype.create_instance(matrix) for matrix in matrices], copies


def find_volumes(bodies):
    rows = np.arange(len(bodies))
    hits = list(find_clashes(bodies, rows, rows, "hard", 0.01))
    volumes = {frozenset(hit[:2]): hit.overlap_volume for hit in hits}
    assert len(volumes) == len(hits) > 10
    return volumes


def test_instances_clash_as_separate_meshes_do():
    instances, copies = create_scattered_instances()
    assert find_volumes(instances) == pytest.approx(find_volumes(copies), rel=1e-3)


def test_large_instances_clash_as_separate_meshes_do(monkeypatch):
    instances, copies = create_scattered_instances()
    monkeypatch.setattr(penetration, "_MIN_STATIONARY_TRIANGLES", 0)
    rows = np.arange(15), np.arange(15, 30)
    hits, expected = (
        sorted(find_clashes(bodies, *rows, "hard", 0.01)) for bodies in (instances[:15] + copies[15:], copies)
    )
    assert [hit[:2] for hit in hits] == [hit[:2] for hit in expected] != []
    assert [hit.overlap_volume for hit in hits] == pytest.approx([hit.overlap_volume for hit in expected], rel=1e-3)
    assert np.array([hit.point for hit in hits]) == pytest.approx(np.array([hit.point for hit in expected]), abs=1e-3)


@pytest.mark.parametrize("swap", [False, True])
def test_a_large_mesh_is_intersected_one_shell_at_a_time(monkeypatch, swap):
    monkeypatch.setattr(solid, "_MIN_SPLIT_TRIANGLES", 0)
    posts = np.concatenate([create_box((x, 0, 0), (x + 1, 1, 3)) for x in (0, 2, 4)])
    rail = create_box((-1, 0.92, 1), (3.5, 2, 2))
    hit = find_hit(rail, posts) if swap else find_hit(posts, rail)
    assert (hit.distance, hit.overlap_volume) == pytest.approx((-0.08, 0.16), rel=2e-3)


def test_a_search_is_reused_only_between_instances_in_equal_surroundings(monkeypatch):
    monkeypatch.setattr(search_cache, "_MIN_CACHED_INTERSECTIONS", 0)
    searches = []

    def record_search(*arguments):
        searches.append(find_separation(*arguments))
        return searches[-1]

    monkeypatch.setattr(search_cache, "find_separation", record_search)
    # A block lies 8 mm in both the floor and the wall of a corner. At x = 8 it must also rise over a 50 mm curb.
    floor, wall = [(0, -0.1, -0.1), (12, 2, 0)], [(0, -0.1, -0.1), (12, 0, 2)]
    corner = Body.from_triangles(create_union([floor, wall, [(7.5, 0.494, -0.05), (9, 0.55, 0.05)]]))
    block = Body.from_triangles(create_box((0, -0.008, -0.008), (0.5, 0.492, 0.492)))
    depths = []
    for x in (2, 3.3, 5.1, 8):
        matrix = np.eye(4)
        matrix[0, 3] = x
        depths.append(penetration.compute_penetration(corner, block.create_instance(matrix)).depth)
    assert depths == pytest.approx(np.hypot(0.008, [0.008, 0.008, 0.008, 0.058]), abs=2e-4)
    assert len(searches) == 2


@pytest.fixture
def completed_futures(monkeypatch):
    """Give `map_pairs` one worker that computes every batch, and return the list of its futures."""
    pool, futures, submit = worker_pool.WorkerPool(), [], ProcessPoolExecutor.submit

    def submit_and_wait(*arguments):
        futures.append(submit(*arguments))
        futures[-1].result()
        return futures[-1]

    monkeypatch.setattr(ProcessPoolExecutor, "submit", submit_and_wait)
    monkeypatch.setattr(worker_pool.os, "process_cpu_count", lambda: 2)
    for name, value in {"_pool": pool, "_MIN_ELAPSED_S": np.inf, "_BATCH_SIZE": 4}.items():
        monkeypatch.setattr(parallel, name, value)
    yield futures
    pool.stop_workers()


def test_workers_give_the_results_of_one_process_and_are_reused(completed_futures):
    instances, copies = create_scattered_instances()
    expected = [find_volumes(instances), find_volumes(copies)]
    assert not completed_futures
    parallel.start_workers()
    assert [find_volumes(instances), find_volumes(copies)] == expected
    results = [future.result() for future in completed_futures]
    assert any(isinstance(result, list) for result in results)
    assert len({result for result in results if isinstance(result, int)}) == 1, "expected a single worker pid"


def test_pairs_that_workers_skip_as_claimed_are_tested_locally(completed_futures):
    instances, _ = create_scattered_instances()
    expected = find_volumes(instances)
    parallel.start_workers()
    first_task_id = next(parallel._task_ids) + 1
    parallel._pool.claim_tasks(first_task_id + 5)
    assert find_volumes(instances) == expected
    batches = [result for future in completed_futures if isinstance(result := future.result(), list)]
    assert min(task_id for batch in batches for task_id, _ in batch) == first_task_id + 6


def test_a_dead_worker_is_replaced(completed_futures):
    instances, _ = create_scattered_instances()
    expected = find_volumes(instances)
    with parallel._pool.acquire_executor() as executor, pytest.raises(BrokenProcessPool):
        executor.submit(os._exit, 1)
    completed_futures.clear()
    assert find_volumes(instances) == expected
    assert any(isinstance(future.result(), list) for future in completed_futures)


def test_idle_workers_exit_and_restart_on_demand(completed_futures, monkeypatch):
    monkeypatch.setattr(worker_pool, "_IDLE_TIMEOUT_S", 0)
    pool = worker_pool.WorkerPool()
    for _ in range(2):
        with pool.acquire_executor():
            pid = completed_futures[-1].result()
            (worker,) = (child for child in multiprocessing.active_children() if child.pid == pid)
        assert multiprocessing.connection.wait([worker.sentinel], timeout=60)


def test_mirrored_connections_are_one_group_and_different_surfaces_are_not():
    post, rail = create_box((0, 0, 0), (1, 1, 3)), create_box((0.92, 0, 2), (4, 0.6, 2.5))
    lowered_rail, open_posts = rail - (0, 0, 0.001), [drop_faces(post, 2, height) for height in (0, 3)]
    mirrored_post, mirrored_rail = (corners[:, ::-1] * (-1, 1, 1) for corners in (post, rail))
    connections = [(post, rail), (mirrored_rail, mirrored_post), (post, lowered_rail), *product(open_posts, [rail])]
    bodies = []
    for index, connection in enumerate(connections):
        for corners in connection:
            vertices, indices = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)
            bodies.append(Body(np.add(vertices, (0, 10 * index, 0)), indices.reshape(-1, 3)))
    groups = group_congruent_pairs(bodies, [(row, row + 1) for row in range(0, 10, 2)])
    assert [[member.rows[0] for member in group] for group in groups.values()] == [[0, 2], [4], [6], [8]]
    hits = sorted(find_clashes(bodies, np.arange(4), np.arange(4), "hard", 0.01))
    assert [hit.point for hit in hits] == [pytest.approx((0.96, 0.3, 2.25)), pytest.approx((-0.96, 10.3, 2.25))]


def test_a_repeated_connection_is_located_at_each_copy():
    post, rail = (Body.from_triangles(create_box(*box)) for box in [[(0, 0, 0), (1, 1, 3)], [(0.92, 0, 2), (4, 1, 3)]])
    matrices = [trimesh.transformations.rotation_matrix(angle, (0, 0, 1), (-20, 0, 0)) for angle in (0, 1, 2)]
    matrices.append(np.diag([2.0, 2, -2, 1]) @ trimesh.transformations.translation_matrix((0, 0, 1)))
    bodies = [prototype.create_instance(matrix) for prototype in (post, rail) for matrix in matrices]
    hits = sorted(find_clashes(bodies, np.arange(4), np.arange(4, 8), "hard", 0.01))
    assert [hit.distance for hit in hits] == pytest.approx([-0.08, -0.08, -0.08, -0.16])
    for hit, matrix in zip(hits, matrices, strict=True):
        assert hit.point == pytest.approx((matrix @ (0.96, 0.5, 2.5, 1))[:3])
