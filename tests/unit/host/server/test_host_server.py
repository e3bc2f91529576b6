"""The host server and the connection, with a real IFC adapter on a thread that the tests can block."""

import json
import os
import queue
import socket
import subprocess
import sys
import threading

import psutil
import pytest

from nwd_gateway.core.jobs import Job, run_job
from nwd_gateway.core.replies import build_failure_outcome, build_success_outcome
from nwd_gateway.hosts.connection import Connection
from nwd_host.common.errors import NwdError
from nwd_host.contract import discovery, wire
from nwd_host.contract.bulk_reads import ReadTree
from nwd_host.contract.document import ApplyEdits, OpenFile, ReadDocument
from nwd_host.contract.primitive import Access
from nwd_host.ifc.adapter import IfcAdapter
from nwd_host.server.host_server import HostServer
from nwd_host.server.work_queue import QUEUE_LIMIT, WorkItem, WorkQueue, is_cancelled


@pytest.fixture
def posted():
    work = queue.SimpleQueue()
    thread = threading.Thread(target=lambda: [function() for function in iter(work.get, None)])
    thread.start()
    yield work
    work.put(None)
    thread.join()


@pytest.fixture
def server(posted):
    started = HostServer(IfcAdapter(), posted.put, target_id="ifc-test")
    started.start()
    yield started
    started.stop()


@pytest.fixture
def connect(server):
    connections = []

    def connect(access=Access.WRITE, target=None):
        connections.append(Connection(target or server.target, access))
        return connections[-1]

    yield connect
    for connection in connections:
        connection.close()


def get_error_code(call, *arguments):
    with pytest.raises(NwdError) as raised:
        call(*arguments)
    return raised.value.code


def open_raw_socket(server):
    return wire.LineSocket(socket.create_connection(("127.0.0.1", server.target.port), 10))


def test_the_discovery_file_is_private_and_is_deleted_when_the_server_stops(server):
    assert discovery.find_running_targets() == [server.target]
    assert os.name == "nt" or discovery.get_target_path("ifc-test").stat().st_mode & 0o077 == 0
    server.stop()
    assert discovery.find_running_targets() == []


def test_discovery_skips_dead_reused_half_written_and_foreign_files(server):
    live = server.target.model_dump()
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        started = psutil.Process(ended.pid).create_time()
    contents = {
        "dead": json.dumps(live | {"id": "dead", "pid": ended.pid, "started": started}),
        "reused": json.dumps(live | {"id": "reused", "started": live["started"] - 3600}),
        "half": json.dumps(live | {"id": "half"})[:60],
        "empty": "",
        "foreign": json.dumps({"port": 1, "name": "another program"}),
        "copied": json.dumps(live),
        "newer": json.dumps(live | {"id": "newer", "format": 2}),
    }
    for name, text in contents.items():
        discovery.get_target_path(name).write_text(text, encoding="utf-8")
    discovery.get_target_path("folder").mkdir()
    assert discovery.find_running_targets() == [server.target]


def test_a_gateway_with_the_wrong_token_stops_before_it_proves_anything(server, connect):
    assert get_error_code(connect, Access.WRITE, server.target.model_copy(update={"token": "0" * 64})) == "UNAUTHORIZED"
    assert connect().call(ReadDocument()).models == []


def test_the_host_refuses_a_wrong_or_reflected_proof_and_never_sends_its_token(server):
    for reflect in (False, True):
        line_socket = open_raw_socket(server)
        line_socket.send_message(wire.Hello(protocol=wire.PROTOCOL, nonce=wire.generate_nonce(), access=Access.WRITE))
        challenge = line_socket.read_line()
        assert server.target.token.encode() not in challenge
        line_socket.send_message(wire.Proof(proof=json.loads(challenge)["proof"] if reflect else "0" * 64))
        assert json.loads(line_socket.read_line())["error"]["code"] == "UNAUTHORIZED"
        with pytest.raises(ConnectionError):
            line_socket.read_line()
        line_socket.close()


@pytest.mark.parametrize("line", [b"\xff\xfe\x00junk", b"GET / HTTP/1.1\r", b'{"id":1,"op":"ReadDocument","args":{}}'])
def test_a_malformed_handshake_is_rejected_and_the_document_is_unchanged(server, connect, building, line):
    before = connect().call(OpenFile(path=str(building.services)))
    line_socket = open_raw_socket(server)
    line_socket.write_line(line)
    assert json.loads(line_socket.read_line())["error"]["code"] == "UNAUTHORIZED"
    line_socket.close()
    assert connect().call(ReadDocument()) == before


def test_an_endless_line_is_cut_off_before_authentication(server):
    line_socket = open_raw_socket(server)
    with pytest.raises(ConnectionError):
        line_socket.write_line(b"x" * 4 * wire.HANDSHAKE_LINE_LIMIT)
        line_socket.read_line()
    line_socket.close()


@pytest.mark.parametrize("access", [Access.READ, Access.VIEW])
def test_the_host_refuses_writes_on_a_connection_without_write_access(connect, building, access):
    connection = connect(access)
    for write in (OpenFile(path=str(building.services)), ApplyEdits(label="x", edits=[])):
        assert get_error_code(connection.call, write) == "READ_ONLY"
    assert connection.call(ReadDocument()).models == []


def test_a_request_planned_on_an_older_revision_is_refused(connect, building):
    connection = connect()
    old = connection.call(OpenFile(path=str(building.services))).revisions
    connection.call(OpenFile(path=str(building.structure)))
    assert get_error_code(connection.call, ReadTree(), wire.ExpectedRevisions(tree=old.tree)) == "DOCUMENT_CHANGED"


def test_a_request_that_never_started_is_withdrawn_while_status_still_responds(connect, posted, building):
    connection, release = connect(), threading.Event()
    posted.put(release.wait)

    def open_file():
        try:
            return build_success_outcome(dict(connection.call(OpenFile(path=str(building.services)))))
        except NwdError as error:
            return build_failure_outcome(error)

    job = Job("nwd_open_file", time_limit_s=0.1)
    run_job(job, open_file)
    status = connection.read_status()
    release.set()
    assert job.get_outcome().body["error"]["code"] == "HOST_BUSY"
    assert "withdrawn" in job.get_outcome().text
    assert status.queued == 0
    assert connection.call(ReadDocument()).models == []


def test_work_posted_from_inside_work_runs_after_it():
    posted, order = [], []
    work = WorkQueue(posted.append)

    def outer():
        order.append("outer starts")
        work.submit(WorkItem(None, 2, "inner", lambda: order.append("inner")))
        posted.pop()()  # as a dialog's message loop would
        order.append("outer ends")

    work.submit(WorkItem(None, 1, "outer", outer))
    while posted:
        posted.pop()()
    assert order == ["outer starts", "outer ends", "inner"]


def test_suspended_work_lets_other_work_run_and_can_be_cancelled_but_not_withdrawn():
    posted, order = [], []
    work = WorkQueue(posted.append)

    def endless():
        order.append("cancelled" if is_cancelled() else "long")
        return not is_cancelled()

    work.submit(WorkItem(None, 1, "long", endless))
    work.submit(WorkItem(None, 2, "short", lambda: order.append("short")))
    for _ in range(3):
        posted.pop()()
    assert work.withdraw(None, 1) is False and len(work) == 1
    assert work.withdraw(None, 1, interrupt=True) is False
    while posted:
        posted.pop()()
    assert order == ["long", "short", "long", "cancelled"]


def test_the_queue_is_bounded():
    work = WorkQueue(lambda _: None)
    for number in range(QUEUE_LIMIT):
        work.submit(WorkItem(None, number, "waiting", list))
    assert get_error_code(work.submit, WorkItem(None, 0, "one too many", list)) == "HOST_BUSY"
