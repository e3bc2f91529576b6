import shutil

import pytest

from nwd_gateway.cli.demo.building import write_building
from tests.support.clash_models import TEST_NAME, TOTAL_CLASH_COUNT, make_type_filter, run_clash_test, save_and_run_test


def get_file_names(agent):
    return [file["name"] for file in agent.call("get_document_info")["files"]]


def get_set_counts(agent):
    return {row["path"]: row["count"] for row in agent.fetch_rows("list_sets", counts=True)}


def add_set(agent, name="Doors"):
    return agent.call(
        "save_set", name=name, item_ids=[agent.call("find_items", filters=[make_type_filter("IfcDoor")])["handle"]]
    )


@pytest.fixture
def project_path(host, tmp_path):
    """Return the path at which this host saves its document."""
    return tmp_path / ("week.nwdproj" if host.kind == "ifc" else "week.nwf")


@pytest.fixture
def file_copies(building, tmp_path):
    return [shutil.copy(path, tmp_path / path.name) for path in building]


def test_a_saved_document_reopens_with_its_models_and_sets(agent, project_path):
    add_set(agent)
    assert agent.expect_error("save_file")["code"] == "INVALID_ARGUMENT"
    saved = agent.call("save_file", path=str(project_path))
    assert (saved["path"], saved["unsaved_changes"]) == (str(project_path), False)
    add_set(agent, "More")
    assert agent.expect_error("save_file", path=str(project_path))["code"] == "FILE_EXISTS"
    assert "backup" not in agent.call("save_file")

    assert agent.call("close_file")["files"] == []
    assert agent.expect_error("get_document_info")["code"] == "NO_DOCUMENT"
    agent.call("open_file", path=str(project_path))
    assert get_file_names(agent) == ["structure.ifc", "services.ifc"] and get_set_counts(agent) == {
        "Doors": 27,
        "More": 27,
    }


def test_unsaved_changes_are_discarded_only_on_request(host, agent, building):
    add_set(agent)
    other = host.prepare_file(building.services)
    assert (
        agent.expect_error("open_file", path=other)["code"]
        == agent.expect_error("close_file")["code"]
        == "UNSAVED_CHANGES"
    )
    assert get_set_counts(agent) == {"Doors": 27}
    agent.call("open_file", path=other, discard_changes=True)
    assert get_file_names(agent) == ["services.ifc"] and get_set_counts(agent) == {}


def test_opening_the_open_file_keeps_its_changes_and_a_failed_open_keeps_the_document(agent, project_path, tmp_path):
    agent.call("save_file", path=str(project_path))
    add_set(agent)
    assert agent.call("open_file", path=str(project_path))["unsaved_changes"]
    for name, content in (("empty.ifc", b""), (f"cut{project_path.suffix}", project_path.read_bytes()[:60])):
        (tmp_path / name).write_bytes(content)
        assert (
            agent.expect_error("open_file", path=str(tmp_path / name), discard_changes=True)["code"] == "INVALID_FILE"
        )
    assert get_set_counts(agent) == {"Doors": 27}


def test_a_save_rejects_invalid_paths_and_external_changes(agent, project_path, tmp_path):
    assert agent.expect_error("save_file", path=str(tmp_path / "week.txt"))["code"] == "INVALID_ARGUMENT"
    assert agent.expect_error("save_file", path=str(tmp_path / "nowhere" / project_path.name))["code"] == "NOT_FOUND"
    agent.call("save_file", path=str(project_path))
    project_path.write_bytes(external_content := project_path.read_bytes() + b" ")
    add_set(agent)
    assert (
        "Somebody else" in agent.expect_error("save_file")["message"] and project_path.read_bytes() == external_content
    )
    assert not agent.call("save_file", overwrite=True)["unsaved_changes"]


def test_merge_skips_a_file_that_is_there_and_append_undoes(host, agent, building):
    again = host.prepare_file(building.services)
    agent.call("import_model", path=again, mode="merge")
    assert len(get_file_names(agent)) == 2
    agent.call("import_model", path=again)
    assert len(get_file_names(agent)) == 3
    assert "#3 services.ifc" in agent.expect_error("update_models", action="remove", model="services.ifc")["message"]
    assert agent.call("undo")["undone"] == ["nwd-mcp: Append services.ifc"]
    assert len(get_file_names(agent)) == 2


def test_undo_and_redo_name_their_steps_and_stop_at_the_end(host, building):
    agent = host.open(building.structure)
    labels = [add_set(agent, name)["undo"] for name in ("One", "Two")]
    reply = agent.call("undo", steps=5)
    assert reply["undone"] == labels[::-1] and "nothing to undo" in reply["stopped"] and get_set_counts(agent) == {}
    assert agent.expect_error("undo")["code"] == "NOT_FOUND"
    assert agent.call("undo", redo=True)["redone"] == labels[:1] and list(get_set_counts(agent)) == ["One"]
    add_set(agent, "Three")
    assert agent.expect_error("undo", redo=True)["code"] == "NOT_FOUND"


def test_refresh_reads_what_changed_on_disk_and_remove_unloads_a_model(host, file_copies, project_path, tmp_path):
    agent = host.open(*file_copies)
    add_set(agent)
    assert agent.call("update_models")["changed"] is False
    shutil.copy(write_building(tmp_path / "next", bays=2).services, file_copies[1])
    host.prepare_file(file_copies[1])
    assert agent.call("update_models")["changed"] is True
    assert agent.call("find_items", filters=[make_type_filter("IfcDuctSegment")])["total"] == 12

    agent.call("save_file", path=str(project_path))
    removed = agent.call("update_models", action="remove", model="services")
    assert get_file_names(agent) == ["structure.ifc"] and get_set_counts(agent) == {"Doors": 27}
    assert agent.expect_error("update_models", action="remove", model="services")["code"] == "NOT_FOUND"
    assert agent.call("undo")["undone"] == [removed["undo"]]
    assert get_file_names(agent) == ["structure.ifc", "services.ifc"]
    assert agent.expect_error("update_models", action="replace")["code"] == "INVALID_ARGUMENT"


def test_sets_and_tests_follow_a_file_with_a_new_name_and_new_guids(host, agent, project_path, tmp_path):
    renamed = write_building(tmp_path, reissued=True).services.rename(tmp_path / "services-w13.ifc")
    pipes = agent.call("find_items", filters=[make_type_filter("IfcPipeSegment")])["handle"]
    agent.call("save_set", name="Picked", item_ids=[pipes, agent.find_item_id("Door 1.A1")])
    agent.call("save_set", name="Scoped", filters=[make_type_filter("IfcDuctSegment")], scope=["model:services"])
    by_file = {"property": "Source File", "operator": "equals", "value": "services.ifc"}
    agent.call("save_set", name="By file", filters=[by_file, make_type_filter("IfcDuctSegment")])
    assert save_and_run_test(agent)["total"] == TOTAL_CLASH_COUNT
    agent.call("save_clash_test", name="Pipes", a="model:structure", b=pipes)
    before = get_set_counts(agent)
    agent.call("save_file", path=str(project_path))

    reply = agent.call("update_models", action="replace", model="services.ifc", path=host.prepare_file(renamed))
    assert get_file_names(agent) == ["structure.ifc", "services-w13.ifc"] and reply["items_without_successor"] == 0
    assert get_set_counts(agent) == before == {"Picked": 28, "Scoped": 27, "By file": 27}
    assert run_clash_test(agent, "Pipes")["total"] == 27
    assert run_clash_test(agent, TEST_NAME)["resolved"] >= 5
    assert agent.call("undo", steps=3)["undone"][-1] == reply["undo"]
    assert get_file_names(agent) == ["structure.ifc", "services.ifc"] and get_set_counts(agent) == before
    assert agent.fetch_rows("list_clash_tests")[0]["total"] == TOTAL_CLASH_COUNT


def test_a_replacement_that_cannot_be_read_changes_nothing(agent, tmp_path):
    (broken := tmp_path / "next.ifc").write_text("ISO-10303-21;", encoding="ascii")
    add_set(agent)
    error = agent.expect_error(
        "update_models", action="replace", model="structure", path=str(broken), discard_changes=True
    )
    assert error["code"] == "INVALID_FILE"
    assert get_file_names(agent) == ["structure.ifc", "services.ifc"] and get_set_counts(agent) == {"Doors": 27}
