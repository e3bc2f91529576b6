import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from trimesh.transformations import euler_matrix, quaternion_matrix

from nwd_gateway.features.navisworks_xml.viewpoints import read_view_node, write_view_node
from nwd_gateway.formats.navisworks_xml.nodes import NodeReader, UnsupportedItemError
from nwd_host.contract.clash import Comment
from nwd_host.contract.views import Camera, Clipping, SavedView

CAMERA = Camera(position=(6e6, 4e5, 3), direction=(0, 0, -1), up=(0, 1, 0), projection="orthographic", height=30.48)
ANGLES = st.floats(-180, 180) | st.sampled_from([-90, 0, 90, 180])


def write_in_feet(view):
    node = etree.SubElement(etree.Element("exchange", units="ft"), "view")
    write_view_node(node, view, (0, 0, 1), 0.3048)
    return node


@given(st.tuples(ANGLES, ANGLES, ANGLES))
def test_a_section_box_rotation_survives_a_round_trip(rotation):
    node = write_in_feet(SavedView(camera=CAMERA, clipping=Clipping(box=(0, 0, 0, 1, 2, 3), rotation=rotation)))
    expected = euler_matrix(*np.radians(rotation), "sxyz")
    quaternion = node.find("clipplaneset/box-rotation/rotation/quaternion")
    assert quaternion_matrix([float(quaternion.get(part)) for part in "dabc"]) == pytest.approx(expected, abs=1e-6)
    parsed = read_view_node(NodeReader("x.xml"), node).clipping
    assert euler_matrix(*np.radians(parsed.rotation), "sxyz") == pytest.approx(expected, abs=1e-6)
    assert parsed.box == pytest.approx((0, 0, 0, 1, 2, 3))


def test_a_far_orthographic_camera_and_its_comments_survive_another_unit():
    comments = [Comment("Move <this> & that\nplease", "Zoë", "2027-01-02T03:04:05")]
    node = write_in_feet(SavedView(camera=CAMERA, comments=comments))
    assert float(node.find("viewpoint/camera").get("height")) == 100
    parsed = read_view_node(NodeReader("x.xml"), node)
    assert parsed.camera.position == pytest.approx(CAMERA.position, rel=0, abs=1e-6)
    assert (parsed.camera.height, parsed.comments, parsed.clipping) == (pytest.approx(30.48), comments, Clipping())


def test_an_invalid_camera_is_unsupported():
    node = write_in_feet(SavedView(camera=CAMERA))
    node.find("viewpoint/camera").set("height", "0")
    with pytest.raises(UnsupportedItemError, match="height"):
        read_view_node(NodeReader("x.xml"), node)
