"""Saves and exports keep permissions, respect read-only files, and follow a moved directory."""

import json
import shutil
import stat
from pathlib import Path

import pytest

from nwd_gateway.core.jobs import Job, run_job
from nwd_gateway.storage.user_files import resolve_output_file, write_output_atomically
from nwd_host.common.atomic_file import replace_atomically
from nwd_host.common.errors import NwdError
from tests.support.harness import start_gateway

DOCUMENT_NAMES = {"ifc": "week.nwdproj", "navisworks": "week.nwf"}


def get_mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_saves_exports_and_backups_keep_the_mode(agent, host, tmp_path, mode):
    for tool, name in (("save_file", DOCUMENT_NAMES[host.kind]), ("export_items", "items.xlsx")):
        (path := tmp_path / name).write_text("old", encoding="utf-8")
        path.chmod(mode)
        agent.call(tool, path=str(path), overwrite=True)
    written = [path for path in tmp_path.iterdir() if path.suffix != ".lock" and path.is_file()]
    assert len(written) == 3
    assert {get_mode(path) for path in written} == {mode}


def test_a_read_only_file_is_never_replaced(agent, host, tmp_path):
    for tool, name in (("save_file", DOCUMENT_NAMES[host.kind]), ("export_items", "items.csv")):
        (path := tmp_path / name).write_text("issued", encoding="utf-8")
        path.chmod(0o444)
        assert agent.expect_error(tool, path=str(path), overwrite=True)["message"] == f"{name} is read-only."
        assert path.read_text(encoding="utf-8") == "issued"
    assert not list(tmp_path.glob("*backup*"))


def test_an_ifc_file_and_its_backup_keep_the_mode(ifc_host, building, tmp_path):
    path = Path(shutil.copy(building.services, tmp_path))
    agent = ifc_host.open(path)
    agent.call("set_properties", item_ids=agent.find_item_id("Pipe 1.A1"), values={"Site::Mark": "A"})
    path.chmod(0o400)
    assert agent.expect_error("save_file")["code"] == "READ_ONLY"
    path.chmod(0o600)
    assert (get_mode(agent.call("save_file")["backup"]), get_mode(path)) == (0o600, 0o600)


def test_the_temporary_file_is_as_private_as_the_file_that_it_replaces(tmp_path):
    (path := tmp_path / "private.csv").touch(0o600)
    with replace_atomically(path) as temporary_path:
        assert get_mode(temporary_path) == 0o600
        temporary_path.unlink()
        temporary_path.touch(0o644)
    assert get_mode(path) == 0o600


@pytest.mark.parametrize("has_hard_links", [True, False])
def test_a_file_that_another_process_creates_during_an_export_is_kept(tmp_path, monkeypatch, has_hard_links):
    def refuse_link(*_):
        raise PermissionError

    def export(name, competing_text):
        path = resolve_output_file(str(tmp_path / name), [".csv"], overwrite=False)
        with write_output_atomically(path) as temporary_path:
            temporary_path.write_text("exported", encoding="utf-8")
            if competing_text:
                path.write_text(competing_text, encoding="utf-8")

    if not has_hard_links:
        monkeypatch.setattr(Path, "hardlink_to", refuse_link)
    run_job(Job("export", 25), lambda: export("free.csv", None))
    with pytest.raises(NwdError) as caught:
        run_job(Job("export", 25), lambda: export("taken.csv", "competing"))
    assert caught.value.code == "FILE_EXISTS"
    contents = {path.name: path.read_text(encoding="utf-8") for path in tmp_path.iterdir()}
    assert contents == {"free.csv": "exported", "taken.csv": "competing"}


@pytest.mark.parametrize("saved_before", [True, False])
def test_a_project_is_saved_in_its_moved_directory(ifc_host, building, tmp_path, home, saved_before):
    (tmp_path / "old" / "models").mkdir(parents=True)
    moved_model = shutil.copy(building.services, tmp_path / "old" / "models")
    agent = ifc_host.open(moved_model, shutil.copy(building.structure, tmp_path))
    if saved_before:
        agent.call("save_file", path=str(tmp_path / "old" / "week.nwdproj"))
    agent.call("save_set", name="Services", item_ids="model:services")
    (tmp_path / "old").rename(tmp_path / "new")
    project = tmp_path / "new" / "week.nwdproj"
    assert not agent.call("save_file", path=str(project), overwrite=True)["unsaved_changes"]
    stored_paths = [model["path"] for model in json.loads(project.read_bytes())["models"]]
    assert stored_paths == ["models/services.ifc", "../structure.ifc"]
    with start_gateway(home, "--open", project) as second:
        assert [row["name"] for row in second.fetch_rows("get_selection_set_items", name="Services")] == [
            "services.ifc"
        ]
        assert second.expect_error("save_file")["code"] == "HOST_BUSY"
