"""Queued writes beside jobs, cancellation, target switches and changes by others."""

import threading
from contextlib import closing
from dataclasses import replace

import pytest

from nwd_gateway.server.app import create_session
from nwd_gateway.server.dispatch import call_tool, get_initial_outcome, start_call
from nwd_host.common.errors import NwdError
from nwd_host.common.settings import Settings
from tests.support.in_process_host import serve_ifc_host
from tests.support.polling import wait_until

TIMEOUT_S = 60


@pytest.fixture
def server():
    with serve_ifc_host("ifc-first") as started:
        yield started


@pytest.fixture
def session(server, building):
    with closing(create_session(Settings())) as started:
        call_successfully(started, "open_file", path=str(building.services))
        yield started


@pytest.fixture
def release(session):
    """An event that ends a write which is at the head of the queue."""
    event = threading.Event()
    replace_function(session, "unhide_all", lambda session: {"target": session.get_target().id, "set": event.wait()})
    job = start_call(session, "nwd_unhide_all", {})
    wait_until(lambda: job.target)
    yield event
    event.set()


def replace_function(session, tool, function):
    session.tools[f"nwd_{tool}"] = replace(session.tools[f"nwd_{tool}"], function=function)


def call_successfully(session, tool, /, **arguments):
    outcome = call_tool(session, f"nwd_{tool}", arguments)
    assert not outcome.failed, outcome.text
    return outcome.body


def start_save_set(session, name):
    return start_call(session, "nwd_save_set", {"name": name, "item_ids": "model:services"})


def list_set_names(session):
    return [row[1] for row in call_successfully(session, "list_sets")["rows"]]


def test_writes_that_exceed_the_time_limit_become_jobs_and_run_in_order(session, release):
    call_successfully(session, "set_option", name="time_limit_s", value="0.1")
    jobs = [start_save_set(session, name) for name in "CAB"]
    wait_until(lambda: all(job.progress.step for job in jobs))
    replies = [get_initial_outcome(session, job).body for job in jobs]
    assert {(reply["state"], reply["progress"]["step"]) for reply in replies} == {
        ("running", "Queued behind nwd_unhide_all")
    }
    assert list_set_names(session) == []
    release.set()
    assert [job.outcome.result(TIMEOUT_S).failed for job in jobs] == [False] * 3
    assert list_set_names(session) == list("CAB")


def test_a_cancelled_write_never_runs_and_the_next_one_does(session, release):
    cancelled, following = start_save_set(session, "Cancelled"), start_save_set(session, "Following")
    call_successfully(session, "cancel_job", job_id=get_initial_outcome(session, cancelled).body["job_id"])
    assert cancelled.outcome.result(TIMEOUT_S).body["error"]["code"] == "CANCELLED"
    assert not following.outcome.done()
    release.set()
    following.outcome.result(TIMEOUT_S)
    assert list_set_names(session) == ["Following"]


@pytest.mark.usefixtures("release")
def test_invalid_arguments_are_refused_without_waiting(session):
    outcome = start_call(session, "nwd_save_set", {"nmae": "A"}).outcome.result(TIMEOUT_S)
    assert outcome.body["error"]["code"] == "INVALID_ARGUMENT"


def test_a_queued_write_stays_on_its_target_and_does_not_block_another(session, release, building):
    queued = start_save_set(session, "First")
    with serve_ifc_host("ifc-second"):
        call_successfully(session, "switch_target", target="ifc-second")
        call_successfully(session, "open_file", path=str(building.services), discard_changes=True)
        start_save_set(session, "Second").outcome.result(TIMEOUT_S)
        release.set()
        queued.outcome.result(TIMEOUT_S)
        assert list_set_names(session) == ["Second"]
        call_successfully(session, "switch_target", target="ifc-first")
    assert list_set_names(session) == ["First"]


def test_writes_follow_an_earlier_call_that_opens_another_target(session, release, building):
    start_call(session, "nwd_open_file", {"path": str(building.structure), "new_target": True})
    imported = start_call(session, "nwd_import_model", {"path": str(building.services)})
    release.set()
    assert [file["name"] for file in imported.outcome.result(TIMEOUT_S).body["files"]] == [
        "structure.ifc",
        "services.ifc",
    ]


def test_queued_writes_fail_when_their_target_is_lost(server, session, release):
    jobs = [start_save_set(session, name) for name in "AB"]
    with serve_ifc_host("ifc-second"):
        server.stop()
        release.set()
        assert [job.outcome.result(TIMEOUT_S).body["error"]["code"] for job in jobs] == ["TARGET_LOST"] * 2


def test_a_queued_write_is_refused_once_the_session_is_read_only(session, release):
    queued = start_save_set(session, "Late")
    wait_until(lambda: queued.progress.step)
    call_successfully(session, "set_option", name="read_only", value="true")
    release.set()
    assert queued.outcome.result(TIMEOUT_S).body["error"]["code"] == "READ_ONLY"


@pytest.mark.parametrize(("changed_by_session", "expected_attempts"), [(True, 7), (False, 3)])
def test_only_changes_by_others_use_up_the_attempts_of_a_read(session, changed_by_session, expected_attempts):
    attempts = []

    def read(session):
        attempts.append(session.get_target())
        if len(attempts) == 7:
            return {}
        if changed_by_session:
            start_save_set(session, f"Set {len(attempts)}")
        raise NwdError("DOCUMENT_CHANGED", "The document changed.")

    replace_function(session, "get_document_info", read)
    assert call_tool(session, "nwd_get_document_info", {}).failed != changed_by_session
    assert len(attempts) == expected_attempts
