import numpy as np
import pytest
import trimesh
from trimesh.transformations import rotation_matrix

from nwd_host.geometry.surface_moments import classify_changes, measure_surfaces

MAP_ORIGIN = np.array([155_000.0, 5_463_000.0, 30.0])


def create_box(*sizes, center=(0, 0, 0)):
    return trimesh.creation.box(sizes).apply_translation(center)


def create_door(handle_x=0.4):
    return trimesh.util.concatenate([create_box(1, 0.05, 2), create_box(0.05, 0.1, 0.05, center=(handle_x, 0, 0))])


def rotate_mesh(mesh, degrees):
    return mesh.apply_transform(rotation_matrix(np.radians(degrees), (0, 0, 1)))


def create_pipe(radius, sections):
    return trimesh.creation.cylinder(radius, 3, sections=sections)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (create_box(4, 0.2, 3), create_box(4, 0.2, 3).subdivide(), set()),
        (create_pipe(0.05, 12), create_pipe(0.05, 48), set()),
        (create_box(4, 0.2, 3), create_box(4.004, 0.2, 3), set()),
        (create_box(4, 0.2, 3), create_box(4.01, 0.2, 3), {"reshaped"}),
        (create_pipe(0.05, 12), create_pipe(0.06, 12), {"reshaped"}),
        (create_box(4, 0.2, 3), create_box(5, 0.2, 3, center=(2, 0, 0)), {"reshaped", "moved"}),
        (create_box(0.4, 0.4, 3), rotate_mesh(create_box(0.4, 0.4, 3), 45), {"moved", "rotated"}),
        (create_box(4, 0.2, 3), rotate_mesh(create_box(4, 0.2, 3), 1), {"moved", "rotated"}),
        (rotate_mesh(create_box(4, 0.2, 3), 45), rotate_mesh(create_box(4, 0.2, 3), -45), {"moved", "rotated"}),
        (create_box(4, 0.2, 3), rotate_mesh(create_box(4.1, 0.2, 3), 90), {"reshaped"}),
        (create_door(), rotate_mesh(create_door(), 180), {"moved", "rotated"}),
        (create_door(), create_door(0.3), {"reshaped"}),
    ],
)
def test_changes_are_classified_at_map_coordinates(old, new, expected):
    shapes = measure_surfaces(
        np.concatenate([old.triangles, new.triangles]) + MAP_ORIGIN, np.array([len(old.faces), len(new.faces)])
    )
    changes = classify_changes(shapes[:1], shapes[1:], np.zeros(3), 0.005)
    assert {name for name, mask in changes._asdict().items() if mask[0]} == expected
