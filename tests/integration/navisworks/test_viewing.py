"""Navisworks-specific views: the user's colors, other add-ins' colors, API years, and a renderer that can fail."""

import json
import math

import pytest

from tests.support.appearance import ORANGE, SMALL_IMAGE, capture_pixels, compute_hue_mask, decode_pixels
from tests.support.harness import start_gateway

FOOT = 0.3048


@pytest.fixture
def host(navisworks_host):
    yield navisworks_host
    navisworks_host.standin.run_command("render_blank", blank=False)
    navisworks_host.standin.run_command("screen_is_undoable", undoable=False)


@pytest.fixture
def agent(host, building):
    return host.open(*building)


def test_a_reset_leaves_the_users_own_overrides(host, agent):
    user = host.standin.run_command
    user("colour", names=["Duct 1.A1"], rgb=[1, 2, 3], transparency=0.25)
    user("colour", names=["Door 1.A1"], rgb=[4, 5, 6])
    agent.call("set_appearance", item_ids="model:services", color="red", transparency=0.5)
    agent.call("set_appearance", item_ids="model:services", color="blue")
    user("colour", names=["Pipe 1.A1"], rgb=[7, 8, 9])
    assert agent.call("set_appearance", reset="mine")["changed"] == 54
    assert user("colours") == {"Duct 1.A1": "#010203 25%", "Door 1.A1": "#040506 -", "Pipe 1.A1": "#070809 -"}
    assert agent.call("set_appearance", reset="all")["changed"] == 3
    assert user("colours") == {}


def test_the_api_gets_the_documents_units_and_radians(host, agent):
    agent.call("set_view", camera={"position": [3, 0, 0], "target": [3, 5, 0], "field_of_view": 60}, level="Level 2")
    view = host.standin.run_command("view")
    assert view["position"] == pytest.approx([3 / FOOT, 0, 0])
    assert view["forward"] == pytest.approx([0, 1, 0])
    assert view["height_field"] == pytest.approx(math.radians(60))
    assert [plane["Distance"] * FOOT for plane in json.loads(view["section"])["Planes"]] == pytest.approx([-4.7, 3])


@pytest.mark.parametrize("undoable", [False, True])
def test_an_image_leaves_the_document_and_the_view_unchanged(host, agent, undoable, tmp_path):
    user = host.standin.run_command
    duct = agent.find_item_id("Duct 2.B2")
    user("colour", names=["Duct 2.B2", "Door 1.A1"], rgb=[9, 9, 9], temporary=True)
    user("select", names=["Duct 2.B2"])
    user("save", path=str(tmp_path / "saved.nwf"))
    user("screen_is_undoable", undoable=undoable)
    before = user("document"), user("view"), user("colours", temporary=True)
    assert not before[0]["modified"]
    assert compute_hue_mask(capture_pixels(agent, item_ids=duct, section_box=True), ORANGE).any()
    assert (user("document"), user("view"), user("colours", temporary=True)) == before


def test_a_blank_image_falls_back_to_the_window_and_then_to_an_error(host, agent):
    duct, before = agent.find_item_id("Duct 2.B2"), host.standin.run_command("view")
    host.standin.run_command("render_blank", blank=True)
    response = agent.request("capture_image", item_ids=duct, **SMALL_IMAGE)
    assert "window" in response.body["note"]
    assert compute_hue_mask(decode_pixels(response.png), ORANGE).any()
    host.standin.run_command("render_blank", blank=True, windowToo=True)
    assert "blank" in agent.expect_error("capture_image", item_ids=duct, **SMALL_IMAGE)["message"]
    assert (host.standin.run_command("view"), host.standin.run_command("colours", temporary=True)) == (before, {})


def test_an_animation_is_listed_and_a_replaced_viewpoint_keeps_its_comments(host, agent):
    host.standin.run_command("record_animation", name="Walk")
    assert [row["kind"] for row in agent.fetch_rows("list_viewpoints")] == ["folder", "viewpoint", "other"]
    assert agent.expect_error("goto_viewpoint", name="Cut")["code"] == "INVALID_ARGUMENT"
    comments = agent.call("get_current_viewpoint", name="Frame")["comments"]
    assert [(comment["text"], comment["author"]) for comment in comments] == [("Start here", "Ann")]
    agent.call("save_viewpoint", name="Walk/Frame", overwrite=True)
    assert agent.call("get_current_viewpoint", name="Frame")["comments"] == comments


def test_a_read_only_gateway_takes_images_but_moves_nothing(host, agent):
    with start_gateway(host.home, "--read-only") as reader:
        assert compute_hue_mask(capture_pixels(reader, item_ids="model:services"), ORANGE).any()
        assert reader.expect_error("set_view", preset="plan")["code"] == "READ_ONLY"


@pytest.mark.parametrize("year", [2022, 2027])
def test_the_first_and_the_last_year_draw_a_section(start_navisworks, building, year):
    agent = start_navisworks(year).open(*building)
    agent.call("set_appearance", item_ids=agent.find_item_id("Level 1"), color="lime")
    assert compute_hue_mask(capture_pixels(agent, level="Level 1"), (0, 255, 0)).mean() > 0.4
    agent.call("save_viewpoint", name="View")
    assert agent.call("get_current_viewpoint", name="View")["coloured"]
