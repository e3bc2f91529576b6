"""Replacing a model carries the state of its items to their successors, or refuses before anything is lost."""

from pathlib import Path

import pytest

from nwd_gateway.cli.demo.building import write_building
from tests.support.harness import Agent

DUCT, PIPE = "Duct 2.B2", "Pipe 2.B2"


@pytest.fixture(scope="module")
def reissued_path(tmp_path_factory):
    """Return services.ifc under another name, with new GlobalIds."""
    directory = tmp_path_factory.mktemp("reissued")
    return write_building(directory, reissued=True).services.rename(directory / "services-w13.ifc")


@pytest.fixture
def project_path(host, tmp_path):
    return tmp_path / ("week.nwf" if host.standin else "week.nwdproj")


def replace_services(host, path, project_path, call=Agent.call, **options):
    host.agent.call("save_file", path=str(project_path), overwrite=True)
    return call(
        host.agent, "update_models", action="replace", model="services", path=host.prepare_file(path), **options
    )


def get_file_names(agent):
    return [file["name"] for file in agent.call("get_document_info")["files"]]


def get_min_corner(agent, name):
    return agent.call("get_item_properties", item_id=agent.find_item_id(name))["bbox"]["min"]


@pytest.mark.revit
def test_colors_hidden_items_and_task_attachments_follow(host, agent, reissued_path, project_path, tmp_path):
    guid = agent.call("get_item_properties", item_id=agent.find_item_id(DUCT))["guid"]
    (schedule := tmp_path / "plan.csv").write_text(
        f"Name,Start,End,GUID\nFit ducts,2027-03-01,2027-03-05,{guid}\nClean,2027-03-08,2027-03-09,\n", encoding="utf-8"
    )
    agent.call("import_schedule", path=str(schedule))
    agent.call("set_appearance", item_ids=agent.find_item_id(DUCT), color="red", transparency=0.5)
    agent.call("hide_items", item_ids=agent.find_item_id(PIPE))

    assert replace_services(host, reissued_path, project_path)["items_without_successor"] == 0
    assert get_file_names(agent) == ["structure.ifc", "services-w13.ifc"]
    assert agent.call("get_item_properties", item_id=agent.find_item_id(DUCT))["guid"] != guid
    assert [row["name"] for row in agent.fetch_rows("batch_get_properties", item_ids="task:Fit ducts")] == [DUCT]
    reply = agent.call("hide_items", item_ids=agent.find_item_id(PIPE))
    assert (reply["changed"], reply["hidden"]) == (0, 1)
    assert (
        agent.call("set_appearance", item_ids=agent.find_item_id(DUCT), color="red", transparency=0.5)["changed"] == 0
    )
    assert agent.call("set_appearance", reset="mine")["changed"] == 1


def test_viewpoint_overrides_follow_or_stop_the_replacement(host, agent, reissued_path, project_path):
    agent.call("hide_items", item_ids=agent.find_item_id(PIPE))
    agent.call("save_viewpoint", name="No pipe")
    agent.call("unhide_all")
    if host.standin:
        assert "'No pipe'" in replace_services(host, reissued_path, project_path, Agent.expect_error)["message"]
        assert not agent.call("get_document_info")["unsaved_changes"]
    else:
        replace_services(host, reissued_path, project_path)
    agent.call("goto_viewpoint", name="No pipe")
    assert agent.call("hide_items", item_ids=agent.find_item_id(PIPE))["changed"] == 0


@pytest.mark.parametrize("host", ["navisworks"], indirect=True)
def test_custom_tabs_transforms_and_the_users_colors_follow(host, agent, reissued_path, project_path):
    run_command = host.standin.run_command
    agent.call("set_properties", item_ids=agent.find_item_id(DUCT), values={"Review::By": "AB", "Review::Count": 3})
    run_command("edit_property", name=DUCT, tab="Site", property="Fitted", value="true", type="Boolean")
    run_command("colour", names=[PIPE], rgb=[1, 2, 3], transparency=0.25)
    run_command("move_model", index=1, metres=[10, 0, 0])
    run_command("move", names=[PIPE], metres=[0, 0, 2])
    expected_corners = [get_min_corner(agent, name) for name in (DUCT, PIPE)]

    reply = replace_services(host, reissued_path, project_path)
    assert get_file_names(agent) == ["structure.ifc", "services-w13.ifc"] and "moved_models" not in reply
    tabs = agent.call("get_item_properties", item_id=agent.find_item_id(DUCT))["categories"]
    assert (tabs["Review"], tabs["Site"]) == ({"By": "AB", "Count": 3}, {"Fitted": True})
    assert [get_min_corner(agent, name) for name in (DUCT, PIPE)] == expected_corners
    assert agent.call("set_appearance", reset="mine")["changed"] == 0
    assert run_command("colours") == {PIPE: "#010203 25%"}
    previous_content = project_path.read_bytes()
    assert Path(agent.call("save_file")["backup"]).read_bytes() == previous_content


@pytest.mark.parametrize("host", ["navisworks"], indirect=True)
def test_custom_tab_without_a_successor_stops_the_replacement(host, agent, project_path, tmp_path):
    smaller = write_building(tmp_path / "smaller", bays=2, reissued=True).services
    agent.call("set_properties", item_ids=agent.find_item_id("Duct 3.C3"), values={"Review::By": "AB"})
    error = replace_services(host, smaller, project_path, Agent.expect_error)
    assert "Review of Duct 3.C3" in error["message"] and "discard_changes" in error["hint"]
    assert get_file_names(agent) == ["structure.ifc", "services.ifc"]
    assert agent.call("get_item_properties", item_id=agent.find_item_id("Duct 3.C3"))["categories"]["Review"] == {
        "By": "AB"
    }
    assert replace_services(host, smaller, project_path, discard_changes=True)["items_without_successor"] == 1
