import json

import pytest

from tests.support.harness import start_gateway
from tests.support.polling import wait_until

SAVE_QUESTION = ("Navisworks", "Do you want to save changes to tower.nwf?", ["Yes", "No", "Cancel"])


@pytest.fixture
def navisworks(navisworks_host, building):
    return navisworks_host.open(*building), navisworks_host.standin


def test_commands_are_searched_and_errors_name_the_valid_choices(agent, host):
    query, name, parameter = {
        "ifc": ("add pset", "pset.add_pset", "product"),
        "navisworks": ("named ITEMS", "Hider.SMPL", "parameters"),
    }[host.kind]
    commands = {row["name"]: row for row in agent.fetch_rows("list_commands", query=query)}
    assert commands[name]["parameters"][0].startswith(parameter)
    assert agent.call("list_commands", query=name)["total"] == 1
    assert agent.call("list_commands", query="no such words")["total"] == 0
    assert name in agent.expect_error("run_command", name=name[:-1])["hint"]
    assert parameter in agent.expect_error("run_command", name=name, arguments={"wrong": 1})["hint"]


def test_an_add_in_runs_and_its_output_is_kept(navisworks):
    agent, standin = navisworks
    reply = agent.call("run_command", name="hider.smpl", arguments={"parameters": ["Door 1.A1", "Door 2.B2"]})
    assert (reply["result"], reply["output"]) == (2, "Hid Door 1.A1 and Door 2.B2\n")
    assert sorted(standin.run_command("document")["hidden"]) == ["Door 1.A1", "Door 2.B2"]
    assert "No licence" in agent.expect_error("run_command", name="Faulty.SMPL")["message"]
    assert (
        agent.expect_error("run_command", name="Hider.SMPL", arguments={"parameters": [1]})["code"]
        == "INVALID_ARGUMENT"
    )
    state = agent.call("get_host_state")
    assert state["command_output"][-4:-1] == ["> Hider.SMPL", "Hid Door 1.A1 and Door 2.B2", "> Faulty.SMPL"]
    assert "No licence" in state["log"][-1]
    assert not [row for row in agent.fetch_rows("list_commands") if "NwdMcp" in row["name"]]


def test_a_dialog_raised_by_a_command_is_read_and_answered(navisworks):
    agent, _ = navisworks
    job = agent.request_once("run_command", name="Asker.SMPL").body["job_id"]
    state = agent.call("get_host_state")
    assert (state["busy"], state["busy_with"]) == (True, "RunCommand")
    assert state["dialog"] == {"title": "Export", "text": "Include hidden items?", "buttons": ["Yes", "No"]}
    assert "Yes, No" in agent.expect_error("answer_prompt", button="Maybe")["hint"]
    assert agent.call("answer_prompt", button="yes")["dialog"] is None
    assert agent.call("get_job", job_id=job)["result"] == 7


def test_a_button_that_drops_work_needs_discard_changes(navisworks):
    agent, standin = navisworks
    with standin.show_dialog(*SAVE_QUESTION):
        assert agent.expect_error("answer_prompt", button="No")["code"] == "UNSAVED_CHANGES"
        assert standin.run_command("dialog_answer") is None
        agent.call("answer_prompt", button="No", discard_changes=True)
        assert standin.run_command("dialog_answer") == "No"


def test_omitting_the_button_cancels_in_any_language(navisworks):
    agent, standin = navisworks
    with standin.show_dialog(*SAVE_QUESTION):
        agent.call("answer_prompt")
        assert standin.run_command("dialog_answer") == "Cancel"
    standin.run_command("show_dialog", title="Frage", text="Speichern?", buttons=["Ja", "Nein", "Abbrechen"])
    assert agent.call("answer_prompt")["dialog"] is None
    assert standin.run_command("dialog_answer") is None


def test_with_no_dialog_there_is_nothing_to_answer(agent):
    assert agent.expect_error("answer_prompt", button="OK")["code"] == "NOT_FOUND"
    wait_until(lambda: agent.call("get_host_state")["busy"] is False)


def test_the_state_is_reported_while_the_ui_thread_is_blocked(navisworks):
    agent, standin = navisworks
    with standin.block_ui_thread():
        state = agent.call("get_host_state")
        assert (state["busy"], state["options"]["toast_seconds"]) == (True, 20)
    wait_until(lambda: not agent.call("get_host_state")["busy"])


def test_an_option_changes_and_returns_its_previous_value(agent, host):
    def get_levels():
        return {row["level"] for row in agent.fetch_rows("find_items_by_name", name="Door 1.")}

    assert get_levels() == {"Level 1"}
    assert agent.call("set_option", name="reference_model", value="services.ifc")["previous"] is None
    try:
        assert get_levels() == {"L01"}
    finally:
        assert agent.call("set_option", name="reference_model", value="")["previous"] == "services.ifc"
    assert agent.call("set_option", name="toast_seconds", value=60)["previous"] == 20
    assert agent.call("get_host_state")["options"]["toast_seconds"] == 60
    assert json.loads((host.home / "config.json").read_bytes())["toast_seconds"] == 60
    agent.call("set_option", name="toast_seconds", value="20")


def test_invalid_values_and_relaxed_restrictions_are_refused(agent):
    before = agent.call("get_host_state")["options"]
    for name, value, code in (
        ("toast_seconds", 15, "INVALID_ARGUMENT"),
        ("time_limit_s", "nan", "INVALID_ARGUMENT"),
        ("toast_corner", "middle", "INVALID_ARGUMENT"),
        ("reference_model", "absent.ifc", "NOT_FOUND"),
        ("release_feed", "x", "NOT_FOUND"),
        ("read_only", False, "READ_ONLY"),
        ("paused", "off", "READ_ONLY"),
        ("record_calls", 0, "READ_ONLY"),
    ):
        assert agent.expect_error("set_option", name=name, value=value)["code"] == code, name
    assert agent.call("get_host_state")["options"] == before


def test_an_agent_can_drop_write_access_unless_work_is_unsaved(home, building):
    with start_gateway(home, "--open", building.structure) as agent:
        agent.call("send_code", code="doc.by_type('IfcDoor')[0].Name = 'x'")
        assert agent.expect_error("set_option", name="read_only", value=True)["code"] == "UNSAVED_CHANGES"
        agent.call("open_file", path=str(building.structure), discard_changes=True)
        agent.call("set_option", name="read_only", value=True)
        assert agent.expect_error("send_code", code="1")["code"] == "READ_ONLY"
        assert agent.call("get_host_state")["options"]["read_only"] is True
