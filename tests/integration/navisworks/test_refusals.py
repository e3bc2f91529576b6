"""Requests that the adapter itself rejects, in case the document has changed since the gateway validated them."""

import uuid
from contextlib import closing

import pytest

from nwd_gateway.hosts.connection import Connection
from nwd_host.common.errors import NwdError
from nwd_host.contract.clash import ReadClashResults
from nwd_host.contract.commands import RunCommand
from nwd_host.contract.document import ApplyEdits, Call, ImportModel, OpenFile, UpdateModels
from nwd_host.contract.primitive import Access, Edit
from nwd_host.contract.saved_items import CreateFolder, ListSavedItems, Slot
from nwd_host.contract.sets import EvaluateSet
from nwd_host.contract.views import GoToViewpoint


@pytest.fixture
def connection(navisworks_host, user):
    with closing(Connection(navisworks_host.standin.read_target_file(), Access.WRITE)) as connection:
        yield connection


def send_request(connection, request):
    if isinstance(request, Edit):
        request = ApplyEdits(label="Test", edits=[Call(op=type(request).__name__, args=request.model_dump())])
    return connection.call(request)


def get_error_message(connection, request):
    with pytest.raises(NwdError) as raised:
        send_request(connection, request)
    return raised.value.message


def create_folder(connection, kind, **slot):
    return send_request(
        connection, CreateFolder(kind=kind, slot=Slot(id=str(uuid.uuid4()), name="Folder", **slot))
    ).results[0]


def test_folders_and_items_are_not_interchangeable(connection, navisworks_host):
    navisworks_host.standin.run_command("save_selection", name="Picked", names=["Door 1"])
    (selection_set,) = connection.call(ListSavedItems(kind="set"))
    child_slot = Slot(id=str(uuid.uuid4()), name="Inner", parent=selection_set.id)
    assert get_error_message(connection, CreateFolder(kind="set", slot=child_slot)) == "'Picked' is not a folder."
    assert "cannot replace each other" in get_error_message(
        connection, CreateFolder(kind="set", slot=Slot(id=selection_set.id, name="A"))
    )
    assert (
        get_error_message(connection, GoToViewpoint(id=create_folder(connection, "viewpoint")))
        == "'Folder' is not a viewpoint."
    )
    assert "No set has the id" in get_error_message(connection, EvaluateSet(id=create_folder(connection, "set")))
    assert "No clash test has the id" in get_error_message(
        connection, ReadClashResults(tests=[create_folder(connection, "clash_test")])
    )


def test_a_missing_or_disabled_add_in_is_rejected(connection, navisworks_host):
    assert (
        get_error_message(connection, RunCommand(name="Gone.SMPL", label="Test", arguments={}))
        == "No add-in has the name 'Gone.SMPL'."
    )
    navisworks_host.standin.run_command("clear")
    assert (
        navisworks_host.agent.expect_error("run_command", name="Hider.SMPL")["message"] == "Hider.SMPL cannot run now."
    )


def test_file_requests_are_checked_against_the_open_document(connection, navisworks_host, tmp_path):
    path = str(tmp_path / "tower.nwc")
    before = connection.call(OpenFile(path=path))
    assert connection.call(OpenFile(path=path)).revisions == before.revisions
    assert "cannot be read" in get_error_message(connection, ImportModel(path=str(tmp_path / "gone.nwc")))
    assert "in one step" in get_error_message(
        connection, UpdateModels(label="Test", action="replace", models=[0], path=path)
    )
    navisworks_host.standin.run_command("clear")
    assert [model.name for model in connection.call(ImportModel(path=path)).models] == ["tower.nwc"]
