import numpy as np
import pytest
import trimesh
from manifold3d import Manifold

from nwd_host.geometry.body import Body
from nwd_host.geometry.clashes import find_clashes, measure_pairs
from tests.support.solids import create_box, create_cylinder, create_layers, drop_faces, find_hit, get_corners

WALL = create_box((0, 0, 0), (4, 0.3, 3))
INSIDE = create_box((1, 0.1, 1), (1.5, 0.2, 1.5))
PUSHED_IN = create_box((1, 0.22, 1), (1.5, 1, 1.5))
TOUCHING = create_box((1, 0.3, 0), (1.5, 1, 1.5))
BELOW = create_box((1, 0.1, -1), (1.5, 0.2, 0))


def reverse_faces(corners):
    return corners[:, ::-1]


def subdivide_faces(corners):
    vertices, faces = trimesh.remesh.subdivide(corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3))
    return vertices[faces]


BROKEN_WALLS = {
    "inside out": reverse_faces(WALL),
    "some faces reversed": np.concatenate([WALL[::2], reverse_faces(WALL[1::2])]),
    "no bottom": drop_faces(WALL, 2, 0),
    "no bottom and inside out": reverse_faces(drop_faces(WALL, 2, 0)),
    "no bottom or top": drop_faces(drop_faces(WALL, 2, 0), 2, 3),
    "no bottom or end": drop_faces(drop_faces(WALL, 2, 0), 0, 4),
    "no front": drop_faces(WALL, 1, 0.3),
    "double-sided": np.concatenate([WALL, reverse_faces(WALL)]),
    "written twice": np.concatenate([WALL, WALL]),
    "one face repeated": np.concatenate([WALL, WALL[:3]]),
    "T-junctions": np.concatenate([subdivide_faces(WALL[:5]), WALL[5:]]),
    "rounded corners": WALL + np.random.default_rng(0).uniform(-1e-5, 1e-5, WALL.shape),
    "collapsed triangles": np.concatenate([WALL, WALL[:, [0, 0, 1]]]),
    "reversed, beside a solid that shares an edge": np.concatenate(
        [reverse_faces(WALL), create_box((4, -9, 0), (9, 0, 3))]
    ),
    "layers": create_layers((0, 0, 0), (4, 0.3, 3), 1, 3),
    "layers with one reversed": np.concatenate(
        [create_box((0, 0, 0), (4, 0.05, 3)), reverse_faces(create_box((0, 0.05, 0), (4, 0.3, 3)))]
    ),
}


@pytest.mark.parametrize("name", BROKEN_WALLS)
def test_a_broken_wall_clashes_as_the_intact_one_does(name):
    wall = BROKEN_WALLS[name]
    assert find_hit(wall, INSIDE).distance == pytest.approx(-0.2, abs=1e-4)
    pushed_in = find_hit(wall, PUSHED_IN)
    assert pushed_in.distance == pytest.approx(-0.08, abs=1e-4)
    assert pushed_in.overlap_volume == (None if name.startswith("no ") else pytest.approx(0.02, rel=2e-3))
    assert find_hit(wall, TOUCHING, tolerance=0) is None
    assert find_hit(wall, BELOW, tolerance=0) is None


@pytest.mark.parametrize("is_indexed", [False, True])
@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("interface_y", [0.05, 0.15, 0.25])
def test_a_reversed_layer_welded_to_a_correct_one_is_solid(interface_y, is_mirrored, is_indexed):
    front = create_box((0, 0, 0), (4, interface_y, 3))
    back = reverse_faces(create_box((0, interface_y, 0), (4, 0.3, 3)))
    if is_mirrored:
        # Both layers then have the same triangles at the interface.
        back = front.copy()
        back[..., 1] = np.where(np.isclose(front[..., 1], 0), 0.3, interface_y)
    corners = np.concatenate([front, back]).round(9)
    vertices, indices = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)
    wall = Body(vertices, indices.reshape(-1, 3)) if is_indexed else Body.from_triangles(corners)
    assert wall.volume == pytest.approx(3.6, rel=1e-3)
    probes = [Body.from_triangles(create_box((1, y, 1), (1.5, y + 0.02, 1.5))) for y in (0.01, 0.27, 0.3)]
    hits = sorted(find_clashes([wall, *probes], np.array([0]), np.arange(1, 4), "hard", 0.01))
    assert [(hit.b, hit.distance) for hit in hits] == [(row, pytest.approx(-0.03, abs=1e-4)) for row in (1, 2)]


LAYER_DEFECTS = {
    "closed": lambda front, back: [front, back],
    "no bottom": lambda front, back: [drop_faces(front, 2, 0), drop_faces(back, 2, 0)],
    "no bottom or top": lambda *layers: [drop_faces(drop_faces(layer, 2, 0), 2, 3) for layer in layers],
    "correct layer open": lambda front, back: [drop_faces(front, 2, 0), back],
    "reversed layer open": lambda front, back: [front, drop_faces(back, 2, 0)],
    "no back": lambda front, back: [front, drop_faces(back, 1, 0.3)],
    "one triangle missing": lambda front, back: [front[1:], back],
}


@pytest.mark.parametrize("defect", LAYER_DEFECTS)
@pytest.mark.parametrize("subdivision_count", [0, 4])
@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("interface_y", [0.05, 0.15, 0.25])
def test_a_reversed_layer_in_an_open_or_large_mesh_is_solid(interface_y, is_mirrored, subdivision_count, defect):
    front = create_box((0, 0, 0), (4, interface_y, 3))
    back = reverse_faces(create_box((0, interface_y, 0), (4, 0.3, 3)))
    if is_mirrored:
        back = front.copy()
        back[..., 1] = np.where(np.isclose(front[..., 1], 0), 0.3, interface_y)
    corners = np.concatenate(LAYER_DEFECTS[defect](front, back))
    for _ in range(subdivision_count):
        corners = subdivide_faces(corners)
    vertices, indices = np.unique(corners.reshape(-1, 3).round(9), axis=0, return_inverse=True)
    wall = Body(vertices, indices.reshape(-1, 3))
    probes = [Body.from_triangles(create_box((1, y, 2), (1.5, y + 0.02, 2.5))) for y in (0.01, 0.27, 0.3)]
    hits = sorted(find_clashes([wall, *probes], np.array([0]), np.arange(1, 4), "hard", 0.01))
    assert [(hit.b, hit.distance) for hit in hits] == [(row, pytest.approx(-0.03, abs=1e-4)) for row in (1, 2)]


def test_a_pair_at_a_reversed_layer_that_cannot_be_repaired_is_undecided():
    layers = create_box((0, 0, 0), (4, 0.15, 3)), reverse_faces(create_box((0, 0.15, 0), (4, 0.3, 3)))
    # The caps of two non-planar holes intersect each other's layer.
    wall = Body.from_triangles(drop_faces(drop_faces(np.concatenate(layers), 2, 0), 0, 4))
    probes = [Body.from_triangles(create_box((1, y, 2), (1.5, y + 0.02, 2.5))) for y in (0.27, 0.3)]
    hits = find_clashes([wall, *probes], np.array([0]), np.array([1, 2]), "hard", 0.01)
    assert [(hit.b, hit.decided) for hit in hits] == [(1, False)]


@pytest.mark.parametrize("orient", [np.asarray, reverse_faces])
def test_a_cavity_is_empty(orient):
    hollow = orient(
        np.concatenate([create_box((0, -1, 0), (3, 2, 3)), reverse_faces(create_box((0.5, 0, 0.5), (2, 1, 2)))])
    )
    assert find_hit(hollow, INSIDE) is None
    assert find_hit(hollow, INSIDE - (0.55, 0, 0)).distance == pytest.approx(-0.05, abs=1e-4)


def test_a_sleeve_without_end_faces_is_hollow():
    outer, inner = (create_cylinder(radius, (0, 0, 0), (0, 0, 1)) for radius in (0.1, 0.08))
    sleeve = drop_faces(drop_faces(np.concatenate([outer, reverse_faces(inner)]), 2, 0), 2, 1)
    assert find_hit(sleeve, create_cylinder(0.05, (0, 0, -1), (0, 0, 2))) is None
    assert find_hit(sleeve, create_cylinder(0.09, (0, 0, -1), (0, 0, 2))) is not None


def test_a_bare_surface_clashes_with_a_body_it_cuts_and_not_with_one_it_touches():
    sheet = np.array([[[1, -1, 0], [2, -1, 0], [2, 1, 0]], [[1, -1, 0], [2, 1, 0], [1, 1, 0]]], float)
    cutting = find_hit(WALL, np.add(sheet, (0, 0, 2.95)))
    assert (cutting.distance, cutting.overlap_volume) == (pytest.approx(-0.05, abs=1e-4), None)
    assert find_hit(WALL, np.add(sheet, (0, 0, 3)), tolerance=0) is None
    assert find_hit(sheet, np.add(sheet[..., [2, 1, 0]], (1.5, 0, -1.5))) is not None


def test_an_excavation_does_not_clash_with_a_body_inside_it():
    excavation = reverse_faces(drop_faces(create_box((-10, -10, 0), (10, 10, 3)), 2, 3))
    assert find_hit(excavation, INSIDE) is None
    assert find_hit(excavation, INSIDE - (0, 0, 1.1)).distance == pytest.approx(-0.1, abs=1e-4)


def test_a_body_among_loose_faces_is_undecided():
    centers = WALL.mean(axis=1, keepdims=True)
    bodies = [Body.from_triangles(centers + 0.98 * (WALL - centers)), Body.from_triangles(INSIDE)]
    rows = np.array([0]), np.array([1])
    assert [hit.decided for hit in find_clashes(bodies, *rows, "hard", 0.01)] == [False]
    assert np.isnan(measure_pairs(bodies, *rows)).all()


def test_a_pipe_in_a_hole_of_its_own_diameter_is_clear_however_both_are_faceted():
    slab = get_corners(Manifold.cube((2, 2, 0.2), center=True) - Manifold.cylinder(1, 0.1, quality=24, center=True))
    assert find_hit(slab, create_cylinder(0.1, (0, 0, -1), (0, 0, 1), sections=30)) is None
    assert find_hit(slab, create_cylinder(0.104, (0, 0, -1), (0, 0, 1), sections=30)) is not None
