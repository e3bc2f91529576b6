"""Plans, legends and image files, on both hosts."""

import zipfile
from itertools import combinations

import ifcopenshell
import numpy as np
import pytest

from nwd_gateway.cli.demo.ifc_writer import IfcWriter, Solid
from tests.support.appearance import compute_hue_mask, decode_pixels
from tests.support.clash_models import save_and_run_test
from tests.support.harness import start_gateway

SIZE = {"width": 640, "height": 480}
WALL_COLOR, PIN_COLOR = (150, 156, 164), (190, 24, 45)
RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)


def capture_image(agent, **arguments):
    response = agent.request("capture_image", **SIZE | arguments)
    assert not response.is_error, response.text
    return decode_pixels(response.png), response.body


def compute_color_mask(image, color):
    return (np.abs(image - color) < 3).all(axis=-1)


def to_pixel(reply, x, y):
    camera = reply["camera"]
    up = complex(*camera["up"][:2])
    offset = (complex(x, y) - complex(*camera["position"][:2])) / up * 1j * reply["height"] / camera["view_height"]
    return round(reply["height"] / 2 - offset.imag), round(reply["width"] / 2 + offset.real)


@pytest.mark.parametrize("origin", [0, 400_000])
def test_a_plan_has_the_walls_and_services_of_its_level_without_ceiling_and_site(host, tmp_path, origin):
    writer, gray = IfcWriter("building", millimeters=False, guid_seed="building"), (0.5, 0.5, 0.5)
    for index, color in enumerate(((1.0, 0.0, 0.0), (0.0, 1.0, 0.0))):
        storey, z = writer.add_storey(f"E0{index}", 3.5 * index), 3.5 * index
        for ifc_class, solid in (
            ("IfcWall", Solid((origin, 0, z + 1.6), "x", 20, 0.4, 3.2, gray)),
            ("IfcWall", Solid((origin, 10, z + 1.6), "x", 20, 0.4, 3.2, gray)),
            ("IfcDuctSegment", Solid((origin + 2, 3 + 3 * index, z + 2.8), "x", 8, 0.6, 0.3, color)),
            ("IfcSlab", Solid((origin, 5, z + 3.25), "x", 20, 10, 0.2, gray)),
            ("IfcBuildingElementProxy", Solid((origin + 25, 5, z + 1), "x", 2, 2, 2, (0.0, 0.0, 1.0))),
        ):
            writer.add_product(ifc_class, ifc_class, storey, solid)
    image, reply = capture_image(host.open(writer.write(tmp_path / "building.ifc")), level="E01")

    assert [compute_hue_mask(image, color).any() for color in (RED, GREEN, BLUE)] == [False, True, False]
    assert compute_hue_mask(image, GREEN)[to_pixel(reply, origin + 6, 6)]
    walls = compute_color_mask(image, WALL_COLOR)
    assert [walls[to_pixel(reply, origin + 15, y)] for y in (0, 5, 10)] == [True, False, True]
    assert walls[to_pixel(reply, origin, 0)[0]].sum() > 0.9 * SIZE["width"]
    scale_bar = np.flatnonzero(image[-12, 320:].max(axis=-1) < 80)
    pixels_per_meter = reply["height"] / reply["camera"]["view_height"]
    assert np.ptp(scale_bar) == pytest.approx(2 * pixels_per_meter, abs=2)


def test_the_plan_of_a_turned_building_is_aligned_with_its_walls(host, building, tmp_path):
    file = ifcopenshell.open(building.structure)
    turned = file.createIfcLocalPlacement(
        None,
        file.createIfcAxis2Placement3D(
            file.createIfcCartesianPoint((0.0, 0.0, 0.0)), None, file.createIfcDirection((0.8, 0.6, 0.0))
        ),
    )
    for placement in file.by_type("IfcLocalPlacement"):
        if placement != turned and not placement.PlacementRelTo:
            placement.PlacementRelTo = turned
    file.write(tmp_path / "turned.ifc")
    _, reply = capture_image(host.open(tmp_path / "turned.ifc"), level="Level 2", path=str(tmp_path / "turned.png"))
    assert reply["camera"]["up"] == pytest.approx([-0.6, 0.8, 0], abs=1e-3)


@pytest.mark.revit
def test_a_plan_has_grid_lines_and_pins_of_open_issues_and_changes_nothing(host, agent):
    if host.standin:
        host.standin.run_command("set_grid", xs=list("ABCD"), ys=list("1234"), spacing=6)
    save_and_run_test(agent)
    agent.call("group_clashes")
    view = agent.call("get_current_viewpoint")
    image, reply = capture_image(agent, level="Level 2")
    assert compute_color_mask(image, PIN_COLOR).sum() > 200
    assert agent.call("get_current_viewpoint") == view

    image, reply = capture_image(agent, level="Level 2", pins=False)
    assert not compute_color_mask(image, PIN_COLOR).any()
    for x, has_line in ((6, True), (9, False), (12, True)):
        row, column = to_pixel(reply, x, 0)
        assert (image[row + 15 : row + 30, column - 2 : column + 3] < 230).any() == has_line


@pytest.mark.revit
def test_an_image_has_the_legend_of_the_colors_until_they_are_undone(agent):
    def read_swatches():
        image, _ = capture_image(agent, preset="isometric")
        colors = ((0, 114, 178), (230, 159, 0))
        return [compute_color_mask(image[-30:], color).sum() > 80 for color in colors]

    agent.call("set_appearance", color_by="model")
    assert read_swatches() == [True, True]
    agent.call("undo")
    assert read_swatches() == [False, False]


def test_a_4d_image_has_the_date_that_the_model_shows(agent, tmp_path):
    def capture_caption():
        return capture_image(agent, level="Level 1")[0][-70:, :400].tolist()

    schedule = tmp_path / "schedule.csv"
    schedule.write_text("Name,Start,Finish\nLevel 1,2027-03-01,2027-03-10\n", encoding="utf-8")
    agent.call("import_schedule", path=str(schedule), attach_by="level")
    captions = [capture_caption()]
    for day in ("2027-03-05", "2027-03-06", "2027-03-20"):
        agent.call("show_schedule", date=day)
        captions.append(capture_caption())
    assert all(first != second for first, second in combinations(captions, 2))
    agent.call("undo")
    assert capture_caption() == captions[2]
    agent.call("show_schedule")
    assert capture_caption() == captions[0]


def test_a_wide_issue_has_a_close_up_and_a_plan_in_bcf(agent, tmp_path):
    save_and_run_test(agent)
    agent.call("group_clashes", by=["level"])
    agent.call("export_clashes", path=str(tmp_path / "issues.bcf"), max_pictures=1)
    with zipfile.ZipFile(tmp_path / "issues.bcf") as archive:
        images = [decode_pixels(archive.read(name)) for name in archive.namelist() if name.endswith(".png")]
    assert [compute_color_mask(image, PIN_COLOR).any() for image in images] == [False, True]


def test_an_image_replaces_a_file_only_on_request(agent, tmp_path):
    path = tmp_path / "plan.png"
    image, reply = capture_image(agent, level="Level 1", path=str(path))
    assert (reply["path"], decode_pixels(path.read_bytes()).tolist()) == (str(path), image.tolist())
    assert agent.expect_error("capture_image", path=str(path))["code"] == "FILE_EXISTS"
    assert agent.expect_error("capture_image", path=str(tmp_path / "plan.jpg"))["code"] == "INVALID_ARGUMENT"
    capture_image(agent, preset="front", path=str(path), overwrite=True, width=16, height=16)
    assert decode_pixels(path.read_bytes()).shape == (16, 16, 3)


def test_a_read_only_session_writes_no_image_file(home, building, tmp_path):
    with start_gateway(home, "--read-only", "--open", building.structure) as reader:
        assert reader.call("capture_image", preset="front", path=str(tmp_path / "a.png"))["read_only_enforced"]
    assert not (tmp_path / "a.png").exists()
