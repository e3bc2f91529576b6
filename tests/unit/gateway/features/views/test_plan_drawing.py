"""Sections, orientation, pin positions and text of plans, against analytic answers."""

import math
from itertools import combinations

import numpy as np
import pytest
import trimesh

from nwd_gateway.features.views.pin_layout import place_pins
from nwd_gateway.features.views.plan_outlines import Outline, compute_section, find_dominant_angle
from nwd_gateway.formats.text_bitmaps import Text, render_texts


@pytest.mark.parametrize(("degrees", "offset"), [(0, 0), (27, 5e6), (-40, 5e6)])
def test_a_turned_wall_has_its_area_and_angle(degrees, offset):
    wall = trimesh.creation.box((10, 0.3, 3), trimesh.transformations.rotation_matrix(math.radians(degrees), (0, 0, 1)))
    area = compute_section(wall.triangles + np.array([offset, offset, 0]), 1.2)
    assert area.area == pytest.approx(3, abs=0.005)
    assert math.degrees(find_dominant_angle([Outline(0, 0, area, (0, 0, 0))])) == pytest.approx(degrees, abs=0.01)


def test_a_hollow_column_keeps_its_hole():
    column = trimesh.creation.annulus(0.4, 0.5, 3, sections=128)
    assert compute_section(column.triangles, 1.2).area == pytest.approx(math.pi * 0.09, rel=0.01)


@pytest.mark.parametrize(("size", "is_complete"), [((640, 480), True), ((100, 100), False)])
def test_pins_at_one_point_stay_in_the_image_and_do_not_overlap(size, is_complete):
    centers = place_pins(np.full((80, 2), 5.0), 12, size)
    assert (len(centers) == 80) == is_complete
    assert min(math.dist(*pair) for pair in combinations(centers, 2)) > 24
    assert all(12 <= x <= size[0] - 12 and 12 <= y <= size[1] - 12 for x, y in centers)


def test_text_is_literal_and_arabic_letters_are_joined():
    contents = ['#panic("x") *a* $', "سلام", "\u200c".join("سلام"), "Кухня", "Офисы", "\ud83d", ""]
    markup, joined, unjoined, kitchen, offices, _, empty = render_texts([Text(content, 20) for content in contents])
    assert markup.width > 120
    assert joined.width < unjoined.width
    assert kitchen.tobytes() != offices.tobytes()
    assert empty.getbbox() is None
