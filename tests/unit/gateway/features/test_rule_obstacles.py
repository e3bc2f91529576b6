"""Geometric rules near an obstacle that has a bounding box but no triangles."""

from types import SimpleNamespace

import numpy as np
import pytest

from nwd_gateway.features.audit.geometry_rules.free_space import FreeSpaceCheck
from nwd_gateway.features.audit.geometry_rules.headroom import HeadroomCheck
from nwd_gateway.features.audit.geometry_rules.rules import Rule
from nwd_gateway.features.audit.geometry_rules.scene import BodyGroup, Scene
from tests.support.solids import create_box

ROOF_BOX = (-5, -5, 3, 5, 5, 3.2)


class BoxScene(Scene):
    """The subject, an obstacle without triangles, and a roof slab."""

    def __init__(self, subject_box, obstacle_box, *, is_space):
        self.boxes = np.array([subject_box, obstacle_box, ROOF_BOX], float)
        shapes = [create_box(box[:3], box[3:]) for box in self.boxes]
        shapes[1] = np.zeros((0, 3, 3))
        self._group = BodyGroup(self.boxes, lambda rows: [shapes[row] for row in rows])
        elements = SimpleNamespace(is_space_or_site=np.array([is_space, False, False]))
        self.elements = SimpleNamespace(index=SimpleNamespace(elements=elements))
        self.parts, self.categories = np.array(["", "segment", "slab"]), np.array(["", "service", "structure"])
        self.is_floor, self.is_physical = self.parts == "slab", ~elements.is_space_or_site

    def get_rows(self, position):
        return np.array([position])

    def select_types(self, pattern):
        return np.zeros(3, np.bool_)


@pytest.mark.parametrize(("height", "expected"), [(2, "not_checkable"), (2.5, "passed")])
def test_headroom_below_an_obstacle_without_surfaces(height, expected):
    scene = BoxScene((0, 0, 0, 4, 4, 3), (0, 1, height, 4, 1.4, height + 0.3), is_space=True)
    rule = Rule(name="Rule", kind="headroom", scope=["all"], min_height=2.3)
    assert HeadroomCheck(scene, rule, scene.is_physical, scene.is_floor)(scene.create_subject(0)).status == expected


@pytest.mark.parametrize("side", ["above", "around", "both"])
@pytest.mark.parametrize(("height", "expected"), [(0.9, "not_checkable"), (2.5, "passed")])
def test_free_space_near_an_obstacle_without_surfaces(side, height, expected):
    scene = BoxScene((0, 0, 0, 1, 0.2, 1), (0, -1, height, 1, 1, height + 0.3), is_space=False)
    rule = Rule(name="Rule", kind="free_space", scope=["all"], side=side, min_distance=0.5)
    assert FreeSpaceCheck(scene, rule, scene.is_physical)(scene.create_subject(0)).status == expected
