import numpy as np
import pytest
from trimesh.transformations import rotation_matrix

from nwd_host.geometry.rigid_motion import fit_rigid_motion

MAP_ORIGIN = np.array([500_000.0, 5_000_000.0, 0.0])


@pytest.mark.parametrize(("degrees", "axis"), [(0, "z"), (0.05, "z"), (-135, "z"), (180, "z"), (90, "x")])
def test_a_motion_is_recovered_among_outliers_far_from_the_origin(degrees, axis):
    generator = np.random.default_rng(7)
    points = generator.uniform(0, 50, (100, 3))
    moved = points @ rotation_matrix(np.radians(degrees), np.eye(3)["xyz".index(axis)])[:3, :3].T + (3, 2, 0)
    expected_translation = (moved - points)[40:].mean(axis=0)
    moved[:40] += generator.uniform(1, 5, (40, 3))
    motion = fit_rigid_motion(points + MAP_ORIGIN, moved + MAP_ORIGIN)
    assert motion.translation == pytest.approx(expected_translation, abs=1e-3)
    assert abs(motion.rotation) == pytest.approx(abs(degrees), abs=1e-3)


def test_unrelated_or_stationary_points_have_no_motion():
    generator = np.random.default_rng(7)
    points, unrelated_points = generator.uniform(0, 50, (2, 100, 3))
    assert fit_rigid_motion(points, unrelated_points) is None
    assert fit_rigid_motion(points, points + 0.001) is None
    assert fit_rigid_motion(points[:2], points[:2] + 1) is None
