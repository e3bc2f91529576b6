"""Navisworks-specific behavior of files, undo and custom tabs."""

from contextlib import contextmanager

import pytest

from tests.standin import DEFAULT_YEAR


@pytest.fixture
def agent(navisworks_host, building):
    return navisworks_host.open(*building)


@pytest.fixture
def standin(navisworks_host):
    return navisworks_host.standin


@contextmanager
def configure_standin(standin, command, **arguments):
    standin.run_command(command, **arguments)
    try:
        yield
    finally:
        standin.run_command(command)


def read_review_tabs(agent):
    ids = [agent.find_item_id(name) for name in ("Door 1.A1", "Door 1.A2", "Door 1.A3")]
    return ids, [agent.request("get_item_properties", item_id=item_id, category="Review").text for item_id in ids]


@pytest.mark.parametrize("year", [2022, DEFAULT_YEAR])
def test_each_year_writes_an_nwd_and_removes_a_model(request, start_navisworks, building, tmp_path, year):
    host = request.getfixturevalue("navisworks_host") if year == DEFAULT_YEAR else start_navisworks(year)
    agent, nwf, nwd = host.open(*building), tmp_path / "week.nwf", tmp_path / "week.nwd"
    agent.call("save_file", path=str(nwf))
    assert agent.call("save_file", path=str(nwd))["document_is_now_the_nwd"] is False
    agent.call("update_models", action="remove", model="structure")
    state = host.standin.run_command("document")
    assert (state["file"], state["models"]) == (str(nwf), ["services.ifc"])
    error = agent.expect_error("update_models", action="remove", model="services", discard_changes=True)
    assert "last model" in error["message"]

    agent.call("open_file", path=str(nwd), discard_changes=True)
    assert agent.call("find_items_by_name", name="Door 1.A1", exact=True)["total"] >= 1
    assert agent.call("save_file")["document_is_now_the_nwd"] is True


def test_a_removal_that_could_not_be_undone_needs_discard_changes(agent, standin):
    assert agent.expect_error("update_models", action="remove", model="services")["code"] == "UNSAVED_CHANGES"
    assert standin.run_command("document")["models"] == ["structure.ifc", "services.ifc"]
    assert agent.call("update_models", action="remove", model="services", discard_changes=True)["undoable"] is False
    assert agent.expect_error("undo")["code"] == "NOT_FOUND"


def test_undoing_a_removal_restores_the_users_earlier_work_and_stops_at_their_later_edit(agent, standin, tmp_path):
    standin.run_command("colour", names=["Door 1.A1"], rgb=[1, 2, 3])
    standin.run_command("save", path=(nwf := tmp_path / "week.nwf"))
    user_colors = standin.run_command("colours")
    label = agent.call("update_models", action="remove", model="structure")["undo"]
    standin.run_command("hide", names=["services.ifc"])
    assert "user's own" in agent.expect_error("undo")["message"]
    assert agent.call("undo", steps=2, include_user_edits=True)["undone"][1] == label
    state = standin.run_command("document")
    assert (state["file"], state["models"]) == (str(nwf), ["structure.ifc", "services.ifc"])
    assert standin.run_command("colours") == user_colors != {}


@pytest.mark.parametrize("later_change", ["a save", "an edit without a step"])
def test_a_removal_is_not_undone_if_that_would_lose_a_later_change(agent, standin, tmp_path, later_change):
    agent.call("save_file", path=str(tmp_path / "week.nwf"))
    agent.call("update_models", action="remove", model="services")
    if later_change == "a save":
        agent.call("save_file")
    else:
        with configure_standin(standin, "com_edits", are_undoable=False):
            agent.call("set_properties", item_ids=[agent.find_item_id("Door 1.A1")], values={"Review::By": "AB"})
    assert agent.expect_error("undo")["code"] == "NOT_FOUND"


def test_a_failed_open_that_dropped_the_document_opens_it_again(agent, standin, tmp_path):
    (broken := tmp_path / "broken.nwd").write_bytes(b"no model")
    with configure_standin(standin, "file_failures", open_clears_first=True):
        error = agent.expect_error("open_file", path=str(broken), discard_changes=True)
    assert error["code"] == "INVALID_FILE" and "opened again" in error["message"]
    assert standin.run_command("document")["models"] == ["structure.ifc", "services.ifc"]


def test_a_save_that_stops_halfway_loses_nothing_and_a_users_file_is_backed_up(agent, standin, tmp_path):
    standin.run_command("save", path=(nwf := tmp_path / "week.nwf"))
    original_content = nwf.read_bytes()
    standin.run_command("hide", names=["Door 1.A1"])
    with configure_standin(standin, "file_failures", save_stops_halfway=True):
        assert "not enough space" in agent.expect_error("save_file")["message"]
        agent.expect_error("save_file", path=str(tmp_path / "new.nwd"))
    assert [(path, path.read_bytes()) for path in tmp_path.glob("*.nw?")] == [(nwf, original_content)]
    assert agent.call("save_file")["backup"] == str(backup := tmp_path / "week.backup.nwf")
    assert backup.read_bytes() == original_content != nwf.read_bytes()


def test_undo_stops_at_the_users_own_edit_without_include_user_edits(agent, standin):
    standin.run_command("hide", names=["Door 1.A1"])
    label = agent.call("set_properties", item_ids=[agent.find_item_id("Door 1.A2")], values={"Review::By": "AB"})[
        "undo"
    ]
    reply = agent.call("undo", steps=2)
    assert reply["undone"] == [label] and "user's own" in reply["stopped"]
    assert "include_user_edits" in agent.expect_error("undo")["hint"]
    assert standin.run_command("document")["hidden"] == ["Door 1.A1"]
    agent.call("undo", include_user_edits=True)
    assert standin.run_command("document")["hidden"] == []


def test_nothing_is_saved_closed_or_undone_in_the_middle_of_a_users_edit(agent, standin, tmp_path):
    standin.run_command("begin_transaction", label="Move")
    try:
        calls = {"undo": {}, "close_file": {"discard_changes": True}, "save_file": {"path": str(tmp_path / "a.nwf")}}
        assert {agent.expect_error(tool, **arguments)["code"] for tool, arguments in calls.items()} == {"HOST_BUSY"}
    finally:
        standin.run_command("end_transaction")


def test_a_custom_tab_goes_on_the_element_beside_the_users_own(agent, standin):
    standin.run_command("edit_property", name="Door 1.A1", tab="Theirs", property="Note", value="kept")
    standin.run_command("edit_property", name="Door 1.A1", tab="Review", property="Earlier", value="kept too")
    door = agent.find_item_id("Door 1.A1")
    leaf = agent.fetch_rows("get_model_tree", item_id=door, max_depth=5)[-1]["id"]
    assert leaf != door
    agent.call("set_properties", item_ids=[leaf], category="Review", values={"Gap": "50 mm"})
    columns = ["Theirs::Note", "Review::Earlier", "Review::Gap"]
    [row] = agent.fetch_rows("batch_get_properties", item_ids=[door], columns=columns)
    assert [row[column] for column in columns] == ["kept", "kept too", "50 mm"]
    error = agent.expect_error("set_properties", item_ids=[door], values={"Pset_DoorCommon::FireRating": "EI90"})
    assert "comes from its file" in error["message"]


@pytest.mark.parametrize("undoable", [True, False])
def test_a_write_that_fails_halfway_is_rolled_back_whether_or_not_com_edits_can_be_undone(agent, standin, undoable):
    ids, before = read_review_tabs(agent)
    with configure_standin(standin, "com_edits", are_undoable=undoable, fail_after=2):
        assert agent.expect_error("set_properties", item_ids=ids, values={"Review::By": "AB"})["code"] == "HOST_ERROR"
        assert read_review_tabs(agent)[1] == before
        assert ("undo" in agent.call("set_properties", item_ids=ids, values={"Review::By": "AB"})) == undoable
        assert all('"AB"' in tab_text for tab_text in read_review_tabs(agent)[1])


def test_the_window_hides_and_shows(agent, standin):
    main_title = standin.run_command("windows")[0]
    try:
        assert agent.call("show_window", visible=False)["visible"] is False
        assert main_title not in standin.run_command("windows") and agent.call("get_document_info")["files"]
    finally:
        assert agent.call("show_window")["visible"] is True
    assert main_title in standin.run_command("windows")
