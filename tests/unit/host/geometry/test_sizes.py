"""Dimensions, areas and volumes of analytic shapes, in any pose."""

import math

import numpy as np
import pytest
import trimesh
from manifold3d import CrossSection, Manifold

from nwd_host.contract.meshes import RunAxis
from nwd_host.geometry.sizes import RunHint, measure_all_amounts, measure_amounts, measure_dimensions

NAN = math.nan
MAP_ORIGIN = (2_685_000.1, 5_244_000.2, 400.3)


def get_corners(*solids):
    meshes = [solid.to_mesh64() for solid in solids]
    return np.concatenate([mesh.vert_properties[mesh.tri_verts] for mesh in meshes])


def create_box(*size):
    return Manifold.cube(size, center=True)


def create_cylinder(length, diameter, side_count=24):
    """Return a cylinder along X."""
    return Manifold.cylinder(length, diameter / 2, quality=side_count, center=True).rotate((0, 90, 0))


def extrude_upright(outline, thickness):
    return Manifold.extrude(CrossSection([outline]), thickness).rotate((90, 0, 0))


def generate_poses(solid, max_slope=0):
    """Yield the triangles of `solid` as given, then rotated, sloped and at map coordinates."""
    yield get_corners(solid)
    generator = np.random.default_rng(15)
    for _ in range(8):
        yield (
            get_corners(solid.rotate((0, generator.uniform(-max_slope, max_slope), generator.uniform(0, 360))))
            + MAP_ORIGIN
        )


def expect_sizes(*sizes):
    return pytest.approx(sizes, abs=1e-4, nan_ok=True)


I_BEAM = create_box(6, 0.2, 0.4) - create_box(7, 0.2, 0.36).translate((0, 0.105, 0))
I_BEAM -= create_box(7, 0.2, 0.36).translate((0, -0.105, 0))
FLAT_OVAL = Manifold.batch_hull([create_cylinder(3, 0.2).translate((0, y, 0)) for y in (0, 0.2)])
ARC = Manifold.revolve(CrossSection.square((0.2, 3)).translate((5, 0)), 96, 90)


@pytest.mark.parametrize(
    ("solid", "form", "max_slope", "expected"),
    [
        (create_box(4, 0.3, 0.6), "segment", 40, (4, 0.3, 0.6, NAN)),
        (create_box(4, 0.6, 0.3), "other", 40, (4, 0.6, 0.3, NAN)),
        (create_box(0.3, 0.6, 4), "segment", 0, (4, 0.6, 0.3, NAN)),
        (create_box(0.1, 0.6, 0.4) - create_box(1, 0.598, 0.398), "segment", 40, (0.1, 0.6, 0.4, NAN)),
        (create_cylinder(3, 0.04), "segment", 90, (3, 0.04, 0.04, 0.04)),
        (create_cylinder(3, 0.04, 9), "segment", 90, (3, 0.04, 0.04, 0.04)),
        (create_cylinder(0.02, 0.5), "segment", 90, (0.02, 0.5, 0.5, 0.5)),
        (create_cylinder(0.25, 0.5), "other", 90, (0.25, 0.5, 0.5, 0.5)),
        (create_cylinder(0.1, 0.3) - create_cylinder(1, 0.28), "segment", 90, (0.1, 0.3, 0.3, 0.3)),
        (create_cylinder(3, 0.4, 8).rotate((22.5, 0, 0)), "member", 0, (3, 0.36955, 0.36955, NAN)),
        (FLAT_OVAL, "segment", 40, (3, 0.4, 0.2, NAN)),
        (create_cylinder(0.2, 5).rotate((0, 90, 0)), "upright", 0, (5, 5, 0.2, 5)),
        (I_BEAM, "member", 40, (6, 0.2, 0.4, NAN)),
        (create_box(0.5, 0.2, 3), "wall", 0, (0.5, 0.2, 3, NAN)),
        (create_box(5, 0.2, 3) - create_box(1, 1, 2), "wall", 0, (5, 0.2, 3, NAN)),
        (extrude_upright([(-2, 0), (2, 0), (0, 2)], 0.3), "wall", 0, (4, 0.3, 2, NAN)),
        (create_box(8, 5, 0.25), "upright", 30, (8, 5, 0.25, NAN)),
        (ARC, "wall", 0, (NAN, NAN, 3, NAN)),
        (Manifold.revolve(CrossSection.circle(0.1, 24).translate((1, 0)), 48, 90), "segment", 40, (NAN,) * 4),
    ],
)
def test_dimensions_are_along_the_shapes_own_axes(solid, form, max_slope, expected):
    for corners in generate_poses(solid, max_slope):
        assert measure_dimensions(corners, form) == expect_sizes(*expected)


def test_a_mitered_pipe_is_round_and_measured_to_its_tip():
    pipe = create_cylinder(4, 0.2).trim_by_plane((1, 1, 0), 0)
    assert measure_dimensions(get_corners(pipe), "segment") == expect_sizes(2.1, 0.2, 0.2, 0.2)


@pytest.mark.parametrize(
    ("size", "hint", "expected"),
    [
        ((0.1, 0.6, 0.4), RunHint(RunAxis(direction=(2, 0, 0), is_from_ports=True), 0.4), (0.1, 0.6, 0.4)),
        ((0.1, 0.6, 0.4), RunHint(RunAxis(direction=(2, 0, 0), is_from_ports=False)), (0.1, 0.6, 0.4)),
        ((0.1, 0.6, 0.4), RunHint(length=0.1), (0.1, 0.6, 0.4)),
        ((0.1, 0.6, 0.4), RunHint(length=7.0), (0.6, 0.1, 0.4)),
        ((0.6, 0.4, 0.1), RunHint(RunAxis(direction=(0, 0, 1), is_from_ports=False)), (0.1, 0.6, 0.4)),
        ((5.0, 0.6, 0.4), RunHint(RunAxis(direction=(0, 0, 1), is_from_ports=False)), (5.0, 0.6, 0.4)),
    ],
)
def test_the_hint_selects_the_axis_of_a_solid_duct(size, hint, expected):
    assert measure_dimensions(get_corners(create_box(*size)), "segment", hint) == expect_sizes(*expected, NAN)


def test_a_sphere_has_extents_but_no_diameter():
    dimensions = measure_dimensions(trimesh.creation.icosphere(3).triangles)
    assert dimensions == pytest.approx((2, 2, 2, NAN), abs=0.02, nan_ok=True)


@pytest.mark.parametrize(
    ("solids", "area", "volume"),
    [
        ([create_box(4, 0.2, 3)], 26.8, 2.4),
        ([create_box(4, 0.1, 3), create_box(4, 0.1, 3).translate((0, 0.1, 0))], 26.8, 2.4),
        ([create_box(3, 0.2, 3), create_box(3, 0.2, 3).translate((1, 0, 0))], 26.8, 2.4),
        ([create_box(2, 2, 2) - create_box(1, 1, 1)], 30, 7),
        ([create_box(2, 1, 1) - create_box(3, 0.998, 0.998)], 8 + 7.984 + 2 * 0.003996, 2 * 0.003996),
    ],
)
def test_area_and_volume_are_those_of_the_union(solids, area, volume):
    corners = get_corners(*(solid.rotate((10, 20, 30)) for solid in solids)) + MAP_ORIGIN
    for wound_corners in (corners, corners[:, ::-1]):
        assert measure_amounts(wound_corners) == pytest.approx((area, volume), rel=1e-3)


def test_an_open_surface_has_no_volume_and_no_triangles_have_no_size():
    sheet = np.array([[(0, 0, 0), (2, 0, 0), (2, 1, 0)], [(0, 0, 0), (2, 1, 0), (0, 1, 0)]], float)
    assert measure_amounts(sheet) == expect_sizes(2, NAN)
    assert measure_dimensions(sheet) == expect_sizes(2, 1, 0, NAN)
    assert measure_amounts(get_corners(create_box(1, 1, 1))[1:]) == expect_sizes(5.5, NAN)
    assert np.isnan([*measure_dimensions(sheet[:0]), *measure_amounts(sheet[:0])]).all()


def test_only_copies_of_a_mesh_share_its_amounts():
    cube, slab = get_corners(create_box(1, 1, 1)), get_corners(create_box(0.5, 1, 5 / 3))
    first, copy, same_area, empty = measure_all_amounts([cube, cube + MAP_ORIGIN, slab, cube[:0]])
    assert copy is first
    assert (*first, *same_area, *empty) == pytest.approx((6, 1, 6, 5 / 6, NAN, NAN), rel=1e-5, nan_ok=True)
