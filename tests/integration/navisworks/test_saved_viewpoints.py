"""Viewpoints as Navisworks stores them: without a Guid, sometimes without a camera, with angles in radians."""

import json
import math

import pytest


def test_viewpoints_without_a_guid_are_listed_in_linear_time(agent, user):
    user("save_viewpoints", folder="Views", count=2850)
    handle_count = user("saved_item_handles")
    rows = agent.fetch_rows("list_viewpoints", max_items=3000)
    assert [row["name"] for row in rows] == ["Views", *(f"View {index}" for index in range(2850))]
    assert all(row["position"] for row in rows[1:])
    assert user("saved_item_handles") - handle_count < 10 * len(rows)


def test_id_without_a_guid_follows_its_item_and_never_names_another(agent, user):
    user("save_viewpoints", folder="Views", count=3)
    ids = {row["name"]: row["id"] for row in agent.fetch_rows("list_viewpoints")}
    agent.call("edit_saved_item", name=ids["View 0"], kind="viewpoint", delete=True)
    assert agent.call("get_current_viewpoint", name=ids["View 1"])["path"] == "Views/View 1"
    assert agent.expect_error("get_current_viewpoint", name=ids["View 0"])["code"] == "NOT_FOUND"


def test_viewpoint_without_a_camera_applies_only_its_overrides(agent, user):
    user("hide", names=["Duct 2"])
    user("capture_overrides", name="No ducts")
    agent.call("unhide_all")
    agent.call("set_view", preset="plan", level="Level 2")
    view = user("view")
    assert [(row["kind"], row["position"]) for row in agent.fetch_rows("list_viewpoints")] == [("viewpoint", None)]
    saved = agent.call("get_current_viewpoint", name="No ducts")
    assert (saved["camera"], saved["hidden_branches"]) == (None, 1)
    agent.call("goto_viewpoint", name="No ducts")
    assert (user("view"), user("document")["hidden"]) == (view, ["Duct 2"])


def test_going_to_a_viewpoint_replaces_the_section_and_unhides(agent, user):
    agent.call("set_view", preset="isometric", section_box=False)
    agent.call("save_viewpoint", name="Views/All")
    section = agent.call("set_view", level="Level 2")["section"]
    agent.call("hide_items", item_ids=agent.find_item_id("Duct 2"))
    agent.call("save_viewpoint", name="Views/Level 2")
    assert [row["path"] for row in agent.fetch_rows("list_viewpoints")] == ["Views", "Views/All", "Views/Level 2"]
    reply = agent.call("goto_viewpoint", name="All")
    assert (reply["section"], reply["hidden_branches"]) == (None, 0)
    reply = agent.call("goto_viewpoint", name="Level 2")
    assert (reply["section"], reply["hidden_branches"]) == (section, 1)


def test_section_box_rotation_is_radians_in_the_api_and_degrees_in_replies(agent, user, tmp_path):
    box = {"Type": "OrientedBox3D", "Version": 1, "Box": [[0, 0, 0], [9, 9, 9]], "Rotation": [0, 0, math.pi / 6]}
    section = json.dumps({"Type": "ClipPlaneSet", "Version": 1, "OrientedBox": box, "Enabled": True})
    agent.call("send_code", code=f"doc.ActiveView.SetClippingPlanes({section!r})", language="python")
    assert agent.call("get_current_viewpoint")["section"]["rotation"] == [0, 0, 30]
    agent.call("save_viewpoint", name="Turned")
    agent.call("export_xml", path=str(tmp_path / "views.xml"))
    user("open", path=tmp_path / "tower.nwc")
    agent.call("import_xml", path=str(tmp_path / "views.xml"))
    agent.call("goto_viewpoint", name="Turned")
    assert json.loads(user("view")["section"])["OrientedBox"]["Rotation"] == pytest.approx([0, 0, math.pi / 6])
