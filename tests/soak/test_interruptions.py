"""The replies to calls that are interrupted at specific points, which random rounds seldom hit."""

import json
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from nwd_gateway.hosts.connection import Connection
from nwd_gateway.server.app import create_session
from nwd_gateway.server.dispatch import call_tool, get_initial_outcome, start_call
from nwd_gateway.storage.journal import append_entry
from nwd_host.common.errors import NwdError
from nwd_host.common.settings import Settings
from nwd_host.contract import wire
from nwd_host.contract.document import CloseFile, OpenFile, ReadDocument
from nwd_host.contract.primitive import Access
from nwd_host.contract.status import Dialog
from tests.soak.proxy import CuttingProxy
from tests.support.in_process_host import serve_ifc_host
from tests.support.polling import wait_until


@pytest.fixture
def server():
    with serve_ifc_host("ifc-first") as server:
        yield server


@pytest.fixture
def block_host_thread(server):
    """A function that blocks the host's thread until the test ends."""
    release = threading.Event()
    yield lambda: server.post(release.wait)
    release.set()


@pytest.fixture
def session(server):
    with closing(create_session(Settings(time_limit_s=3))) as session:
        session.get_target()
        yield session


def install_as_tool(session, function):
    """Make `function` the body of a write tool of `session`, and return that tool's name."""
    session.tools["nwd_close_file"] = replace(session.tools["nwd_close_file"], function=lambda session: function())
    return "nwd_close_file"


def test_a_write_queued_past_the_time_limit_is_withdrawn_even_after_a_read(server, session, block_host_thread):
    def read_then_write():
        session.get_target().call(ReadDocument())
        block_host_thread()
        session.get_target().call(CloseFile())

    outcome = start_call(session, install_as_tool(session, read_then_write), {}).outcome.result(30)
    assert "withdrawn unstarted" in outcome.text and len(server.queue) == 0


def test_a_failure_after_a_write_reports_that_the_write_was_applied(session, building):
    def write_then_fail():
        session.get_target().call(OpenFile(path=str(building.services)))
        session.get_target().connection.close()
        session.get_target().call(ReadDocument())

    body = call_tool(session, install_as_tool(session, write_then_fail), {}).body
    assert (body["error"]["code"], body["partly_applied"]) == ("TARGET_LOST", True)


def test_a_two_step_write_waits_for_a_dialog_between_its_steps(server, session, building, monkeypatch):
    def write_twice():
        session.get_target().call(OpenFile(path=str(building.services)))
        monkeypatch.setattr(server.adapter, "get_dialog", lambda: Dialog(title="Autosave"))
        return {"title": session.get_target().call(CloseFile()).title}

    job = start_call(session, install_as_tool(session, write_twice), {})
    job.reply_ready.result(30)
    assert "Autosave" in get_initial_outcome(session, job).body["progress"]["step"]
    monkeypatch.setattr(server.adapter, "get_dialog", lambda: None)
    assert job.outcome.result(30).body == {"ok": True, "title": ""}


def test_a_job_ends_whatever_it_raises(session):
    def raise_system_exit():
        raise SystemExit

    assert (
        "INTERNAL_ERROR" in start_call(session, install_as_tool(session, raise_system_exit), {}).outcome.result(30).text
    )


@pytest.mark.parametrize("reporting_tool", ["nwd_get_job", "nwd_get_current_target"])
def test_a_target_lost_in_a_background_job_is_reported_before_another_host_is_bound(server, session, reporting_tool):
    target, may_continue = session.get_target(), threading.Event()
    job = start_call(
        session,
        install_as_tool(session, lambda: (session.get_target(), may_continue.wait(), target.call(CloseFile()))),
        {},
    )
    wait_until(lambda: job.target)
    assert get_initial_outcome(session, job).body["state"] == "running"
    with serve_ifc_host("ifc-second"):
        server.stop()
        may_continue.set()
        assert "TARGET_LOST" in job.outcome.result(30).text
        assert (
            "TARGET_LOST"
            in call_tool(session, reporting_tool, {"job_id": job.id} if "job" in reporting_tool else {}).text
        )
        assert call_tool(session, "nwd_get_current_target", {}).body["target"]["id"] == "ifc-second"


def test_a_host_too_busy_to_reconnect_stays_the_target(server, session, monkeypatch):
    target = session.get_target()
    target.connection.close()
    with monkeypatch.context() as patch, socket.create_server(("127.0.0.1", 0)) as unresponsive_listener:
        patch.setattr(wire, "HANDSHAKE_TIMEOUT_S", 0.05)
        patch.setattr(target.file, "port", unresponsive_listener.getsockname()[1])
        assert "TARGET_LOST" in call_tool(session, "nwd_get_current_target", {}).text
    with serve_ifc_host("ifc-second"):
        call_tool(session, "nwd_get_current_target", {})
        assert call_tool(session, "nwd_get_current_target", {}).body["target"]["id"] == "ifc-first"


def test_status_does_not_wait_behind_a_request_that_the_host_is_not_reading(server):
    with closing(CuttingProxy()) as proxy, ThreadPoolExecutor() as executor:
        proxy.host_port = server.target.port
        with closing(Connection(server.target.model_copy(update={"port": proxy.port}), Access.WRITE)) as connection:
            with proxy.stall_traffic() as data_pending:
                large_request = executor.submit(connection.call, OpenFile(path="x" * 2**26))
                assert data_pending.wait(30)
                assert executor.submit(connection.read_status).result(10) is None
                connection.close()
            with pytest.raises(NwdError, match="ended"):
                large_request.result(30)


@pytest.mark.skipif(not hasattr(signal, "SIGXFSZ"), reason="needs a limit on file size")
def test_a_full_disk_leaves_no_partial_line_in_the_journal(tmp_path):
    import resource

    append_entry(path := tmp_path / "calls.jsonl", {"call": "x" * 2**21})
    original_limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 10, original_limits[1]))
    try:
        with pytest.raises(OSError):
            append_entry(path, {"call": "refused"})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, original_limits)
    append_entry(path, {"call": "last"})
    assert [json.loads(line)["call"][:4] for line in path.read_bytes().splitlines()] == ["xxxx", "last"]
