"""The content of the images that the IFC host renders."""

import ifcopenshell
import numpy as np
import pytest

from nwd_gateway.cli.demo.ifc_writer import Solid
from nwd_host.contract.views import Camera, Clipping
from nwd_host.ifc.rendering.projection import Projection
from tests.support.appearance import SMALL_IMAGE, capture_pixels, compute_foreground_mask, compute_hue_mask
from tests.support.clash_models import write_bars

RED, GREEN = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0)


@pytest.fixture
def open_bars(ifc_host, tmp_path):
    def open_solids(file="bars", **solids):
        return ifc_host.open(
            write_bars(tmp_path / f"{file}.ifc", {name: ("IfcWall", solid) for name, solid in solids.items()})
        )

    return open_solids


def test_a_model_far_from_the_origin_renders_the_same(open_bars):
    def capture_at(x):
        pipe, plate = Solid((x, x, 0), "x", 0.3, 0.02, None, RED), Solid((x, x, 0), "z", 0.1, 0.1, 0.005, GREEN)
        return capture_pixels(open_bars(f"at{x}", pipe=pipe, plate=plate))

    near, far = capture_at(0), capture_at(5_800_000)
    assert compute_hue_mask(near, (255, 0, 0)).sum() > 300
    assert np.abs(near - far).mean() < 0.2


def test_a_cut_solid_is_capped_even_where_it_rests_on_another(open_bars):
    agent = open_bars(wall=Solid((0, 0, 0), "z", 3, 2, 2, RED), slab=Solid((0, 0, -0.2), "z", 0.2, 4, 4, GREEN))
    uncut = capture_pixels(agent, preset="plan")
    agent.call("set_view", level="Ground")
    cut = capture_pixels(agent)
    assert np.ptp(cut[55:105, 95:145], axis=(0, 1)).max() < 3
    assert cut[80, 120] == pytest.approx((128, 0, 0), abs=2)
    assert uncut[80, 120, 0] > 200


def test_coplanar_faces_do_not_z_fight_and_edges_are_drawn(open_bars):
    agent = open_bars(one=Solid((0, 0, 0), "x", 4, 2, 2, RED), other=Solid((0, 0, 0), "x", 4.0001, 2, 2, GREEN))
    image = capture_pixels(agent)
    assert (
        min(compute_hue_mask(image, (255, 0, 0)).sum(), compute_hue_mask(image, (0, 255, 0)).sum())
        < 0.02 * compute_foreground_mask(image).sum()
    )
    scanline = image[80].max(axis=-1)[compute_foreground_mask(image)[80]][3:-3]
    assert scanline.min() < min(scanline[0], scanline[-1]) - 15


def test_a_solid_is_visible_through_a_translucent_one(open_bars):
    agent = open_bars(glass=Solid((0, 0, 2), "z", 0.01, 4, 4, RED), box=Solid((0, 0, 0), "z", 1, 2, 2, GREEN))
    assert capture_pixels(agent, preset="plan")[80, 120, 1] == 0
    agent.call("set_appearance", item_ids=agent.find_item_id("glass"), transparency=0.5)
    red, green, _ = capture_pixels(agent, preset="plan")[80, 120]
    assert red == pytest.approx(green, abs=3)
    assert green > 100


def test_spaces_are_drawn_only_when_they_are_selected_directly(ifc_host, building):
    agent = ifc_host.open(*building)
    agent.call("set_appearance", item_ids="model:structure", color="red")
    assert compute_hue_mask(capture_pixels(agent, preset="plan"), (64, 153, 217)).sum() > 500, (
        "the ducts are inside the rooms"
    )
    agent.call("set_appearance", item_ids=agent.find_item_id("Room 3.B2"), color="magenta")
    assert compute_hue_mask(capture_pixels(agent, preset="plan"), (255, 0, 255))[80, 120]


def test_an_element_without_a_mesh_is_reported(ifc_host, tmp_path):
    solids = {"good": Solid((0, 0, 0), "x", 1, 1, 1, RED), "flat": Solid((0, 2, 0), "x", 2, 1, 1, RED)}
    path = write_bars(tmp_path / "flat.ifc", {name: ("IfcWall", solid) for name, solid in solids.items()})
    file = ifcopenshell.open(path)
    file.by_type("IfcExtrudedAreaSolid")[1].Depth = 0.0
    file.write(path)
    agent = ifc_host.open(path)
    missing = agent.call("capture_image", **SMALL_IMAGE)["without_mesh"]
    assert [
        row["name"] for row in agent.fetch_rows("batch_get_properties", item_ids=missing["handle"], columns="name")
    ] == ["flat"]


def test_an_empty_view_is_white_and_framing_no_items_is_an_error(open_bars):
    agent = open_bars(wall=Solid((0, 0, 0), "x", 1, 1, 1, RED))
    agent.call("set_view", camera={"position": [5, 0, 0], "target": [9, 0, 0]})
    assert not compute_foreground_mask(capture_pixels(agent)).any()
    agent.call("hide_items", item_ids=agent.find_item_id("wall"))
    assert "nwd_unhide_all" in agent.expect_error("capture_image", preset="plan")["hint"]


def test_a_section_box_rotates_about_its_center():
    camera = Camera(position=(10, 0, 9), direction=(0, 0, -1), up=(0, 1, 0), projection="orthographic", height=10)
    projection = Projection(camera, Clipping(box=(6, -0.5, 0, 14, 0.5, 1), rotation=(0, 0, 45)), 100, 100)
    near, far = projection.compute_depth_range(
        projection.build_rays(np.float32([70, 70, 80]), np.float32([30, 70, 50]))
    )
    assert (near < far).tolist() == [True, False, False]
    assert (near[0], far[0]) == pytest.approx((8, 9))
