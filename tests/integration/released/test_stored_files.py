"""Every file of version 0.1.0 opens without loss. `record.py` wrote them, and `expected.json` holds its replies."""

import gzip
import json
import os
import shutil
from pathlib import Path

import pytest

from nwd_host.common.settings import load_settings
from nwd_installer.layout import Layout
from nwd_installer.state import read_installed
from tests.integration.released.recorded_data import NEUTRAL_DIRECTORY, QUERIES
from tests.support.harness import start_gateway
from tests.support.report_files import edit_markups, edit_tracker_row, read_zip_members

RELEASE = Path(__file__).with_name("0.1.0")
EXPECTED = json.loads((RELEASE / "expected.json").read_bytes())
DERIVED_COLUMNS = {"get_selection_set_items": {"id"}, "get_clashes": {"a_id", "b_id"}, "list_clash_tests": {"outdated"}}
"""What a host computes when it opens the file."""


@pytest.fixture
def project(tmp_path, home):
    """Return a copy of the project's directory, and restore the data directory."""
    directory = shutil.copytree(RELEASE / "project", tmp_path / "project")
    shutil.copytree(RELEASE / "home", home)
    (recovery,) = home.glob("recovery/*/work.nwdrecovery")
    content = recovery.read_bytes().replace(NEUTRAL_DIRECTORY.encode(), directory.as_posix().encode())
    recovery.write_bytes(content)
    # Git does not store modification times.
    _, modified_ns = json.loads(content.splitlines()[0])["project_stamp"]
    os.utime(directory / "example.nwdproj", ns=(modified_ns, modified_ns))
    return directory


@pytest.fixture
def client(project, home):
    with start_gateway(home, "--open", project / "example.nwdproj") as agent:
        yield agent


def assert_rows_equal(actual, expected, ignored_columns=()):
    """Compare only the columns of `expected`, since later versions may add columns."""
    columns = [column for column in expected[0] if column not in ignored_columns]
    assert [{column: row[column] for column in columns} for row in actual] == [
        {column: row[column] for column in columns} for row in expected
    ]


def assert_document_is_complete(client, extra_set=None):
    for tool, arguments in QUERIES.items():
        rows = [row for row in client.fetch_rows(tool, **arguments) if row.get("path", "") != extra_set]
        assert_rows_equal(rows, EXPECTED[tool], DERIVED_COLUMNS.get(tool, ()))
    assert client.call("get_current_viewpoint", name="Plans/Level 1").items() >= EXPECTED["viewpoint"].items()
    assert client.call("unhide_all")["changed"] == 2


def test_project_opens_without_loss_and_survives_a_save(client, project):
    assert not client.call("get_document_info")["unsaved_changes"]
    assert_document_is_complete(client)
    client.call("undo")
    client.call("save_file", path=str(project / "copy.nwdproj"))
    client.call("close_file")
    client.call("open_file", path=str(project / "copy.nwdproj"))
    assert_document_is_complete(client)


def test_the_first_save_keeps_a_copy_that_the_release_can_open(client):
    backup = Path(client.call("save_file")["backup"])
    assert backup.read_bytes() == (RELEASE / "project" / "example.nwdproj").read_bytes()
    assert "backup" not in client.call("save_file")


def test_recovery_file_restores_unsaved_sets_and_ifc_edits(client, project):
    (recovery,) = (row for row in client.fetch_rows("list_recent_files") if row["source"] == "unsaved work")
    assert client.call("open_file", path=recovery["path"])["unsaved_changes"]
    assert_document_is_complete(client, extra_set="Unsaved")
    assert {row["type"] for row in client.fetch_rows("get_selection_set_items", name="Unsaved")} == {"IfcBeam"}
    marks = client.fetch_rows("batch_get_properties", item_ids="set:Trades/Ducts", columns=["Site::Mark"])
    assert [row["Site::Mark"] for row in marks] == ["Lüftung"] * 2
    assert client.call("save_file")["saved"] == str(project / "example.nwdproj")


def test_clash_snapshots_open_and_a_run_keeps_the_reviews(client):
    snapshots = client.fetch_rows("compare_clashes", list_snapshots=True)
    assert_rows_equal(snapshots, EXPECTED["clash_snapshots"])
    assert len(client.fetch_rows("compare_clashes", before=snapshots[0]["snapshot"], show=["persisting"])) == 4

    client.call("update_clashes", level="Level 1", assignee="", status="new")
    client.call("restore_clash_reviews", source=snapshots[0]["snapshot"], overwrite=True)
    client.call("run_clash_tests")
    review_columns = ("id", "name", "status", "group", "assignee", "priority", "due", "a_guid", "b_guid")
    expected = [{column: row[column] for column in review_columns} for row in EXPECTED["get_clashes"]]
    assert_rows_equal(client.fetch_rows("get_clashes"), expected)


def test_model_snapshot_differs_from_the_model_only_by_a_later_edit(client):
    assert_rows_equal(client.fetch_rows("compare_models"), EXPECTED["model_snapshots"])
    assert client.fetch_rows("compare_models", before="snapshot:first") == []
    client.call("set_properties", item_ids="set:Trades/Ducts", category="Site", values={"Mark": "A"})
    changes = client.fetch_rows("compare_models", before="snapshot:first")
    assert {row["guid"] for row in changes} == {row["guid"] for row in EXPECTED["get_selection_set_items"]}


def test_baked_tool_runs_and_suggestion_can_be_accepted(client):
    assert client.call("run_baked_tool", name="scale", params={"factor": 4})["result"] == 6
    client.call("accept_bake_suggestion", id=EXPECTED["list_bake_suggestions"][0]["id"], name="add")
    assert client.call("run_baked_tool", name="add", params={"offset": 5})["result"] == 7


def test_tracker_and_bcf_baselines_identify_the_edited_fields(client, project):
    # Only a baseline can show that the files' unchanged priority must not revert this edit.
    client.call("update_clashes", level="Level 1", priority=5)
    edit_tracker_row(project / "tracker.xlsx", "Zoë", Assignee="Ana")

    def approve_assigned_topic(markup):
        if markup.findtext("Topic/AssignedTo"):
            markup.find("Topic").set("TopicStatus", "Approved")

    edit_markups(project / "issues.bcf", approve_assigned_topic)
    for name in ("tracker.xlsx", "issues.bcf"):
        client.call("import_clashes", path=str(project / name))
    reviews = {
        (row["level"], row["status"], row["assignee"], row["priority"]) for row in client.fetch_rows("get_clashes")
    }
    assert reviews == {("Level 1", "approved", "Ana", 5), ("Level 2", "active", None, None)}


@pytest.mark.usefixtures("project")
def test_config_and_install_state_load(home):
    settings = load_settings()
    assert (settings.toast_corner, settings.toast_seconds) == ("bottom_right", 30)
    stored = json.loads((home / "server" / "state.json").read_bytes())["installed"]
    assert read_installed(Layout(home, home / "bundle")).model_dump(mode="json", exclude_unset=True) == stored


def test_fixtures_hold_no_temporary_path():
    for path in filter(Path.is_file, RELEASE.rglob("*")):
        content = path.read_bytes()
        if path.suffix == ".gz":
            content = gzip.decompress(content)
        elif path.suffix in (".xlsx", ".bcf"):
            content = b"".join(read_zip_members(path).values())
        assert b"/tmp" not in content, path.name
