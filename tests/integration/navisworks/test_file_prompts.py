"""Loading files in Navisworks: no dialog stays open, and an append keeps the document's path."""

import pytest

from tests.standin import DEFAULT_YEAR, scenes


@pytest.fixture
def federation(navisworks_host, tmp_path):
    """The path of the open NWF, which refers to tower.nwc."""
    navisworks_host.standin.run_command("open", path=scenes.generate_scene(tmp_path / "tower.nwc", "revit", 10))
    navisworks_host.standin.run_command("save", path=tmp_path / "week.nwf")
    yield tmp_path / "week.nwf"
    navisworks_host.standin.run_command("file_prompts")


def get_dialog_titles(host):
    """Return the window titles without the activity card's, which appears and disappears with calls."""
    return [title for title in host.standin.run_command("windows") if title != "nwd-mcp activity"]


def get_model_names(host):
    return host.standin.run_command("document")["models"]


@pytest.mark.parametrize("reader_shows_dialog", [False, True])
@pytest.mark.parametrize("fault", ["corrupt", "truncated", "locked"])
@pytest.mark.parametrize("tool", ["open_file", "import_model", "update_models"])
def test_unreadable_file_is_an_error_without_a_dialog(navisworks_host, federation, tool, fault, reader_shows_dialog):
    path = federation.with_name("tower.nwc" if tool == "update_models" else "other.nwc")
    if fault == "locked":
        scenes.generate_scene(path, "revit", 5)
    else:
        path.write_bytes(b"no model" if fault == "corrupt" else b'{"format": "standin-scene", "ver')
    locked_paths = [path] if fault == "locked" else []
    navisworks_host.standin.run_command(
        "file_prompts", reader_shows_dialog=reader_shows_dialog, locked_paths=locked_paths
    )
    windows = get_dialog_titles(navisworks_host)
    error = navisworks_host.agent.expect_error(tool, **({} if tool == "update_models" else {"path": str(path)}))
    assert error["code"] == "INVALID_FILE" and path.name in error["message"]
    assert get_dialog_titles(navisworks_host) == windows
    assert get_model_names(navisworks_host) == ["tower.nwc"]


@pytest.mark.parametrize("year", [DEFAULT_YEAR, 2027])
def test_missing_reference_is_named_and_the_open_document_stays(request, start_navisworks, tmp_path, year):
    host = request.getfixturevalue("navisworks_host") if year == DEFAULT_YEAR else start_navisworks(year)
    host.standin.run_command("open", path=(missing := scenes.generate_scene(tmp_path / "steel.nwc", "revit", 5)))
    host.standin.run_command("save", path=tmp_path / "week.nwf")
    host.standin.run_command("open", path=scenes.generate_scene(tmp_path / "tower.nwc", "revit", 5))
    missing.unlink()
    for tool in ("open_file", "import_model"):
        error = host.agent.expect_error(tool, path=str(tmp_path / "week.nwf"))
        assert (error["code"], "week.nwf refers to steel.nwc" in error["message"]) == ("NOT_FOUND", True)
        assert "Resolve" not in host.standin.run_command("windows")
        assert get_model_names(host) == ["tower.nwc"]


def test_save_after_an_append_writes_the_documents_own_file(navisworks_host, federation, tmp_path):
    agent = navisworks_host.agent
    reply = agent.call("import_model", path=str(scenes.generate_scene(tmp_path / "site.dwg", "dwg", 5)))
    assert navisworks_host.standin.run_command("document")["file"] == ""
    assert (reply["title"], reply["path"]) == ("week.nwf", str(federation))
    assert agent.call("save_file")["saved"] == str(federation)
    navisworks_host.standin.run_command("open", path=federation)
    assert get_model_names(navisworks_host) == ["tower.nwc", "site.dwg"]


def test_save_after_an_append_refuses_a_file_that_another_program_wrote(navisworks_host, federation, tmp_path):
    navisworks_host.agent.call("import_model", path=str(scenes.generate_scene(tmp_path / "site.dwg", "dwg", 5)))
    federation.write_bytes(b"a colleague's save")
    navisworks_host.agent.expect_error("save_file")
    assert federation.read_bytes() == b"a colleague's save"


def test_appends_are_undone_in_reverse_order(navisworks_host, federation, tmp_path):
    agent = navisworks_host.agent
    labels = [
        agent.call("import_model", path=str(scenes.generate_scene(tmp_path / name, "dwg", 5)))["undo"]
        for name in ("site.dwg", "roads.dwg")
    ]
    assert agent.call("undo", steps=3)["undone"] == labels[::-1]
    assert get_model_names(navisworks_host) == ["tower.nwc"]


def test_append_is_not_undone_beneath_an_edit_that_can_no_longer_be_undone(navisworks_host, federation, tmp_path):
    agent = navisworks_host.agent
    agent.call("import_model", path=str(scenes.generate_scene(tmp_path / "site.dwg", "dwg", 5)))
    navisworks_host.standin.run_command("hide", names=["A-WALL"])
    label = agent.call("import_model", path=str(scenes.generate_scene(tmp_path / "roads.dwg", "dwg", 5)))["undo"]
    assert agent.call("undo", steps=3, include_user_edits=True)["undone"] == [label]
    assert navisworks_host.standin.run_command("document")["hidden"] == ["A-WALL"]
