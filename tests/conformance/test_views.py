"""Cameras, sections, viewpoints and images give the same results on both hosts."""

import base64
from pathlib import Path

import numpy as np
import pytest

from tests.support.appearance import (
    BLUE,
    ORANGE,
    SMALL_IMAGE,
    capture_pixels,
    compute_foreground_mask,
    compute_hue_mask,
    decode_pixels,
    find_type_handle,
    read_hidden_names,
    read_overrides,
)
from tests.support.clash_models import get_clashes_by_pair, save_and_run_test

CAMERA = {"position": [30, -20, "15000 mm"], "target": [9, 9, 3], "field_of_view": 40}


def read_view(agent):
    reply = agent.call("get_current_viewpoint")
    return reply["camera"], reply["section"]


def compute_direction(camera):
    offset = np.subtract(camera["target"], camera["position"])
    return offset / np.linalg.norm(offset)


def test_an_explicit_camera_is_read_back_and_can_be_given_again(agent):
    agent.call("set_view", camera=CAMERA)
    camera, _ = read_view(agent)
    assert (camera["position"], camera["target"], camera["field_of_view"]) == ([30, -20, 15], [9, 9, 3], 40)
    agent.call("set_view", preset="plan")
    plan, _ = read_view(agent)
    agent.call("set_view", camera=camera)
    assert read_view(agent)[0]["position"] == camera["position"]
    agent.call("set_view", camera=plan)
    assert read_view(agent)[0] == plan


def test_each_preset_has_its_direction_and_frames_the_whole_model(agent):
    directions = {"plan": (0, 0, -1), "front": (0, 1, 0), "back": (0, -1, 0), "left": (1, 0, 0), "right": (-1, 0, 0)}
    for preset, direction in (directions | {"isometric": np.divide((-1, 1, -1), 3**0.5)}).items():
        camera = agent.call("set_view", preset=preset)["camera"]
        assert compute_direction(camera) == pytest.approx(direction, abs=1e-4)
        foreground = compute_foreground_mask(capture_pixels(agent, width=256, height=144))
        assert not (foreground[0].any() or foreground[-1].any() or foreground[:, 0].any() or foreground[:, -1].any())
        assert foreground.any(axis=1).mean() > 0.75


def test_zooming_to_items_keeps_the_direction_and_sets_a_section_box(agent):
    door = agent.find_item_id("Door 2.B2")
    before = agent.call("set_view", camera=CAMERA)["camera"]
    reply = agent.call("set_view", item_ids=door, section_box=True)
    assert compute_direction(reply["camera"]) == pytest.approx(compute_direction(before), abs=1e-3)
    assert reply["camera"]["target"] == pytest.approx([11.3, 6, 4.55], abs=0.3)
    assert reply["section"]["box"] == pytest.approx([10.3, 5.475, 3, 12.3, 6.525, 6.1])
    assert agent.call("set_view", section_box=False)["camera"] == reply["camera"]
    assert read_view(agent)[1] is None


def test_a_section_that_would_cut_the_items_away_is_dropped(agent):
    agent.call("set_view", level="Level 1")
    assert agent.call("set_view", item_ids=agent.find_item_id("Door 1.A1"))["section"]
    assert agent.call("set_view", item_ids=agent.find_item_id("Door 3.A1"))["section"] is None


@pytest.mark.revit
def test_a_cut_at_a_level_shows_that_level_alone(agent):
    for level, color in (("1", "red"), ("2", "lime"), ("3", "blue")):
        agent.call("set_appearance", item_ids=agent.find_item_id(f"Level {level}"), color=color)
    planes = agent.call("set_view", level="level 2")["section"]["planes"]
    assert planes == [{"normal": [0, 0, -1], "distance": -4.7}, {"normal": [0, 0, 1], "distance": 3}]
    image = capture_pixels(agent)
    assert compute_hue_mask(image, (0, 255, 0)).mean() > 0.4
    assert not compute_hue_mask(image, (0, 0, 255)).any()
    assert "Level 2" in agent.expect_error("set_view", level="Level 22")["message"]


@pytest.mark.parametrize(
    "arguments",
    [
        {"camera": {"position": [1, 1, 1], "target": [1, 1, 1]}},
        {"camera": CAMERA | {"field_of_view": 0}},
        {"camera": CAMERA | {"field_of_view": 180}},
        {"camera": {"position": [0, 0, 9], "target": [0, 0, 0], "up": [0, 0, 1]}},
        {"camera": {"position": [0, 0], "target": [0, 0, 0]}},
        {"camera": CAMERA | {"position": [1e30, 0, 0]}},
        {"camera": CAMERA, "preset": "plan"},
        {"section_box": True},
        {"level": "Level 1", "section_box": False},
    ],
)
def test_a_bad_view_is_refused_and_moves_nothing(agent, arguments):
    before = read_view(agent)
    assert agent.expect_error("set_view", **arguments)["code"] == "INVALID_ARGUMENT"
    assert read_view(agent) == before


@pytest.mark.revit
def test_a_viewpoint_restores_camera_section_hidden_items_and_colors(host, agent):
    agent.call("set_view", camera=CAMERA, level="Level 2")
    agent.call("hide_items", item_ids=agent.find_item_id("Door 1.A1"))
    agent.call("set_appearance", item_ids=agent.find_item_id("Duct 1.A1"), color="red")
    saved = read_view(agent)
    agent.call("save_viewpoint", name="Review/Level 2")

    agent.call("set_view", preset="front", section_box=False)
    agent.call("unhide_all")
    agent.call("set_appearance", item_ids="model:services", color="blue")
    changed_view = read_view(agent)
    viewpoint = agent.call("get_current_viewpoint", name="Level 2")
    assert (viewpoint["camera"], viewpoint["section"], viewpoint["hidden_branches"], viewpoint["coloured"]) == (
        *saved,
        1,
        1,
    )
    assert read_view(agent) == changed_view

    agent.call("goto_viewpoint", name="Review/Level 2")
    assert read_view(agent) == saved
    assert (read_hidden_names(host), read_overrides(host)) == ({"Door 1.A1"}, {"Duct 1.A1": "#FF0000 -"})
    agent.call("undo")
    assert (read_hidden_names(host), len(read_overrides(host))) == (set(), 54)


def test_a_viewpoint_without_overrides_does_not_change_them(host, agent):
    agent.call("save_viewpoint", name="Start", overrides=False)
    agent.call("hide_items", item_ids=agent.find_item_id("Door 1.A1"))
    agent.call("goto_viewpoint", name="start")
    assert read_hidden_names(host) == {"Door 1.A1"}


def test_viewpoints_are_listed_replaced_only_on_request_and_undone_with_their_folder(agent):
    agent.call("set_view", preset="plan")
    first = agent.call("save_viewpoint", name="A/View")
    agent.call("set_view", camera=CAMERA)
    assert "overwrite" in agent.expect_error("save_viewpoint", name="A/View")["hint"]
    assert agent.call("save_viewpoint", name="A/View", overwrite=True)["id"] == first["id"]
    agent.call("save_viewpoint", name="B/View")
    rows = agent.fetch_rows("list_viewpoints")
    assert [(row["path"], row["kind"]) for row in rows[:2]] == [("A", "folder"), ("A/View", "viewpoint")]
    assert (rows[1]["position"], rows[1]["projection"]) == ([30, -20, 15], "perspective")
    assert agent.expect_error("goto_viewpoint", name="View")["code"] == "INVALID_ARGUMENT"
    assert agent.expect_error("goto_viewpoint", name="A")["code"] == "NOT_FOUND"
    agent.call("undo")
    assert [row["path"] for row in agent.fetch_rows("list_viewpoints")] == ["A", "A/View"]


@pytest.mark.revit
def test_an_image_frames_and_highlights_items_and_restores_the_view(host, agent):
    duct = agent.find_item_id("Duct 2.B2")
    agent.call("set_view", camera=CAMERA, level="Level 1")
    agent.call("select_items", item_ids=duct)
    agent.call("set_appearance", item_ids=duct, color="lime")
    agent.call("hide_items", item_ids="model:services")
    before = read_view(agent), capture_pixels(agent).tolist()

    rows, columns = np.nonzero(compute_hue_mask(capture_pixels(agent, item_ids=duct), ORANGE))
    assert (columns.mean(), rows.mean()) == pytest.approx((120, 80), abs=20)
    assert np.ptp(columns) > 150

    assert (read_view(agent), capture_pixels(agent).tolist()) == before
    assert [row["name"] for row in agent.fetch_rows("get_current_selection")] == ["Duct 2.B2"]
    assert read_overrides(host) == {"Duct 2.B2": "#00FF00 -"}
    agent.call("undo")
    assert read_hidden_names(host) == set()


@pytest.mark.revit
def test_groups_each_have_their_color_and_other_items_are_ghosted_kept_or_hidden(agent):
    groups = [
        {"item_ids": find_type_handle(agent, "IfcDuctSegment")},
        {"item_ids": find_type_handle(agent, "IfcDoor"), "color": "magenta"},
    ]
    response = agent.request("capture_image", groups=groups, preset="front", **SMALL_IMAGE)
    assert response.body["group_colors"] == ["#D55E00", "#FF00FF"]
    ghosted = decode_pixels(response.png)
    assert min(compute_hue_mask(ghosted, ORANGE).sum(), compute_hue_mask(ghosted, (255, 0, 255)).sum()) > 500
    unchanged, isolated = (
        capture_pixels(agent, groups=groups, preset="front", others=mode) for mode in ("keep", "hide")
    )
    assert unchanged.mean() < ghosted.mean() < isolated.mean()
    assert compute_foreground_mask(isolated).sum() < compute_foreground_mask(unchanged).sum() / 2


def test_a_clash_is_shown_in_one_call_with_each_side_in_its_color(host, agent):
    save_and_run_test(agent)
    clash = "clash:" + next(row["id"] for names, row in get_clashes_by_pair(agent).items() if "Duct 1.A1" in names)
    image = capture_pixels(agent, item_ids=clash)
    assert min(compute_hue_mask(image, ORANGE).sum(), compute_hue_mask(image, BLUE).sum()) > 500
    assert compute_hue_mask(image, (255, 230, 0))[70:90, 110:130].any()

    reply = agent.call("set_view", item_ids=clash)
    assert reply["section"]["box"]
    on_screen = capture_pixels(agent)
    assert min(compute_hue_mask(on_screen, ORANGE).sum(), compute_hue_mask(on_screen, BLUE).sum()) > 500
    capture_pixels(agent, item_ids="model:services")
    assert (capture_pixels(agent) == on_screen).all()
    agent.call("save_viewpoint", name="Clash")
    assert read_overrides(host) == {}
    agent.call("set_view", section_box=False)
    assert not compute_hue_mask(capture_pixels(agent), ORANGE).any()
    agent.call("goto_viewpoint", name="Clash")
    assert compute_hue_mask(capture_pixels(agent), ORANGE).sum() > 500
    agent.call("set_appearance", reset="mine")
    assert read_overrides(host) == {}


def test_an_image_is_sent_within_the_limit_and_saved_at_full_size(agent):
    response = agent.request("capture_image", preset="isometric", width=1400, height=900, max_kb=10)
    assert len(base64.b64encode(response.png)) <= 10_000
    assert decode_pixels(Path(response.body["path"]).read_bytes()).shape == (900, 1400, 3)
    assert agent.expect_error("capture_image", width=100_000)["code"] == "INVALID_ARGUMENT"
    assert agent.expect_error("capture_image", item_ids=find_type_handle(agent, "IfcNothing"))["code"] == "NOT_FOUND"
