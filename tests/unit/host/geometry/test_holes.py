"""Crossings and holes of planted services, against analytic sizes."""

import math

import numpy as np
import pytest
from manifold3d import Manifold

from nwd_host.geometry.body import Body
from nwd_host.geometry.crossings import find_crossings, fit_to_sleeve
from nwd_host.geometry.holes import plan_holes
from nwd_host.geometry.map_conversion import build_z_rotation
from tests.support.solids import create_box, create_cylinder, create_layers, create_union, get_corners

MARGIN = 0.05
WALL = create_box((-5, -0.15, 0), (5, 0.15, 3))
SLAB = create_box((-5, -4, 0), (5, 4, 0.25))


class Scene:
    """Applies one rigid motion to every mesh, and its inverse to every result."""

    def __init__(self, degrees, offset):
        self.rotation, self.offset = build_z_rotation(degrees)[:3, :3], np.array(offset)

    def create_body(self, corners):
        return Body.from_triangles(corners @ self.rotation.T + self.offset)

    def find_crossings(self, host, *services):
        body = self.create_body(host)
        return [crossing for service in services for crossing in find_crossings(self.create_body(service), body)]

    def plan_holes(self, host, *services, merge_distance=0.1):
        """Return the shape and then the width, height, depth and center of each hole, from left to right."""
        crossings = self.find_crossings(host, *services)
        holes = [hole for hole, _ in plan_holes(crossings, [MARGIN] * len(crossings), merge_distance)]
        rows = [(h.shape, h.width, h.height, h.depth, *((h.center - self.offset) @ self.rotation)) for h in holes]
        return sorted(rows, key=lambda row: np.round(row[4:], 2).tolist())


@pytest.fixture(params=[(0, (0, 0, 0)), (37, (451_234.5, 5_712_345.6, 120))], ids=["origin", "turned and far"])
def scene(request):
    return Scene(*request.param)


def expect_hole(*values):
    """Allow for sizes that are rounded up to whole millimeters."""
    return pytest.approx(values, abs=0.0011)


def create_pipe(x, z=1.5, radius=0.05, sections=32):
    return create_cylinder(radius, (x, -1, z), (x, 1, z), sections)


@pytest.mark.parametrize("sections", [6, 7, 32])
def test_a_perpendicular_pipe_gets_a_round_hole(scene, sections):
    (hole,) = scene.plan_holes(WALL, create_pipe(1, sections=sections))
    assert hole == expect_hole("round", 0.2, 0.2, 0.3, 1, 0, 1.5)
    assert hole[1] == 0.2


def test_a_duct_gets_a_rectangular_hole(scene):
    duct = create_box((0, -1, 2), (0.3, 1, 2.6))
    assert scene.plan_holes(WALL, duct) == [expect_hole("rectangular", 0.4, 0.7, 0.3, 0.15, 0, 2.3)]


@pytest.mark.parametrize("degrees", [30, 45, 60])
@pytest.mark.parametrize("wall", [WALL, create_layers((-5, -0.15, 0), (5, 0.15, 3), 1, 3)], ids=["solid", "layered"])
def test_an_oblique_pipe_is_cleared_through_the_whole_thickness(scene, degrees, wall):
    angle = math.radians(degrees)
    direction = 2 * np.array([math.sin(angle), math.cos(angle), 0])
    pipe = create_cylinder(0.05, np.subtract((1, 0, 1.5), direction), np.add((1, 0, 1.5), direction), 64)
    width = 0.1 / math.cos(angle) + 0.3 * math.tan(angle) + 2 * MARGIN
    assert scene.plan_holes(wall, pipe) == [expect_hole("rectangular", width, 0.2, 0.3, 1, 0, 1.5)]


def test_a_cavity_wall_gets_one_hole_and_two_legs_of_a_wall_get_two(scene):
    cavity_wall = np.concatenate([create_box((-5, -0.2, 0), (5, -0.1, 3)), create_box((-5, 0, 0), (5, 0.2, 3))])
    assert scene.plan_holes(cavity_wall, create_pipe(1)) == [expect_hole("round", 0.2, 0.2, 0.4, 1, 0, 1.5)]
    legs = create_union([((-5, -0.8, 0), (5, -0.6, 3)), ((-5, 0.6, 0), (5, 0.8, 3)), ((-5, -0.7, 0), (-4.8, 0.7, 3))])
    assert scene.plan_holes(legs, create_pipe(1)) == [
        expect_hole("round", 0.2, 0.2, 0.2, 1, y, 1.5) for y in (-0.7, 0.7)
    ]


def test_segments_that_join_inside_the_wall_share_one_hole(scene):
    halves = [create_cylinder(0.05, (1, y, 1.5), (1, 0.03, 1.5)) for y in (-1, 1)]
    assert scene.plan_holes(WALL, *halves) == [expect_hole("round", 0.2, 0.2, 0.3, 1, 0, 1.5)]


def test_a_bend_that_crosses_twice_gets_two_holes(scene):
    bend = create_union([((0, -1, 1), (0.2, 1, 1.2)), ((2, -1, 1), (2.2, 1, 1.2)), ((0, 0.8, 1), (2.2, 1, 1.2))])
    assert scene.plan_holes(WALL, bend) == [expect_hole("rectangular", 0.3, 0.3, 0.3, x, 0, 1.1) for x in (0.1, 2.1)]


def test_a_hole_in_a_curved_wall_is_radial(scene):
    ring = Manifold.cylinder(3, 5.1, quality=360) - Manifold.cylinder(3, 4.9, quality=360)
    direction = np.array([0.6, 0.8, 0])
    pipe = create_cylinder(0.05, 4 * direction + (0, 0, 1), 6 * direction + (0, 0, 1))
    assert scene.plan_holes(get_corners(ring), pipe) == [pytest.approx(("round", 0.2, 0.2, 0.2, 3, 4, 1), abs=0.003)]


def test_a_hole_in_a_slab_turns_with_its_duct(scene):
    duct = create_box((-0.1, -0.25, -1), (0.1, 0.25, 1)) @ build_z_rotation(25)[:3, :3].T + (1, 2, 0)
    assert scene.plan_holes(SLAB, duct) == [expect_hole("rectangular", 0.6, 0.3, 0.25, 1, 2, 0.125)]


def test_a_hole_in_a_pitched_roof_is_normal_to_it(scene):
    roof = get_corners(Manifold.cube((10, 8, 0.2), center=True).rotate((30, 0, 0)))
    length = 0.1 / math.cos(math.radians(30)) + 0.2 * math.tan(math.radians(30)) + 2 * MARGIN
    holes = scene.plan_holes(roof, create_cylinder(0.05, (0, 0, -1), (0, 0, 1), 64))
    assert holes == [expect_hole("rectangular", length, 0.2, 0.2, 0, 0, 0)]


@pytest.mark.parametrize(("merge_distance", "hole_count"), [(0, 2), (0.09, 2), (0.11, 1)])
def test_holes_merge_if_less_than_the_distance_remains_between_them(scene, merge_distance, hole_count):
    holes = scene.plan_holes(WALL, create_pipe(0), create_pipe(0.3), merge_distance=merge_distance)
    assert len(holes) == hole_count
    if hole_count == 1:
        assert holes == [expect_hole("rectangular", 0.5, 0.2, 0.3, 0.15, 0, 1.5)]


def test_a_merged_hole_absorbs_one_that_only_it_reaches(scene):
    arms = create_box((0, -1, 1), (2, 1, 1.1)), create_box((0, -1, 1.2), (0.1, 1, 2.5))
    holes = scene.plan_holes(WALL, *arms, create_pipe(1.5, 2))
    assert holes == [expect_hole("rectangular", 2.1, 1.6, 0.3, 1, 0, 1.75)]


def test_insulation_and_its_pipe_share_a_round_hole(scene):
    holes = scene.plan_holes(WALL, create_pipe(1), create_pipe(1, radius=0.08))
    assert holes == [expect_hole("round", 0.26, 0.26, 0.3, 1, 0, 1.5)]


def test_a_duct_that_clips_an_existing_opening_is_sized_whole(scene):
    wall = Manifold.cube((10, 0.3, 3)).translate((-5, -0.15, 0)) - Manifold.cube((1, 1, 1)).translate((0, -0.5, 1))
    duct = create_box((0.42, -1, 1.2), (1.02, 1, 1.5))
    assert scene.plan_holes(get_corners(wall), duct) == [expect_hole("rectangular", 0.7, 0.4, 0.3, 0.72, 0, 1.35)]
    assert [crossing.overlaps_opening for crossing in scene.find_crossings(get_corners(wall), duct)] == [True]


def test_a_duct_at_the_edge_needs_only_a_notch(scene):
    duct = create_box((0, -1, 2.8), (0.6, 1, 3.1))
    assert scene.plan_holes(WALL, duct) == [expect_hole("rectangular", 0.7, 0.3, 0.3, 0.3, 0, 2.9)]
    assert [crossing.overlaps_opening for crossing in scene.find_crossings(WALL, duct)] == [False]


def test_only_a_sleeve_that_surrounds_the_service_in_the_host_fits(scene):
    (crossing,) = scene.find_crossings(WALL, create_pipe(1))

    def fit_sleeve(x, start, end):
        return fit_to_sleeve(crossing, scene.create_body(create_cylinder(0.07, (x, start, 1.5), (x, end, 1.5))))

    ((hole, _),) = plan_holes([fit_sleeve(1, -0.2, 0.2)], [0], 0)
    assert (hole.shape, hole.width) == ("round", 0.14)
    assert [fit_sleeve(1.05, -0.2, 0.2), fit_sleeve(1, 0.14, 0.5), fit_sleeve(1, 0.5, 0.9)] == [None] * 3


def test_a_service_that_touches_or_misses_has_no_crossing(scene):
    assert scene.find_crossings(WALL, create_box((0, 0.15, 1), (1, 1, 2)), create_pipe(6)) == []
