"""Both ends of a worker process, with real processes."""

import sys
import threading

import pytest

from nwd_host.common.worker_pipes import WorkerExitedError, WorkerProcess
from tests.support.polling import wait_until

PROLOGUE = "import os, sys\nfrom nwd_host.common.worker_pipes import ParentConnection\nparent = ParentConnection()\n"
ECHO_SCRIPT = "while True: parent.send_message(parent.receive_message())"


@pytest.fixture
def start_worker():
    workers = []

    def start(script):
        workers.append(WorkerProcess([sys.executable, "-c", PROLOGUE + script]))
        return workers[-1]

    yield start
    for worker in workers:
        worker.stop()


def receive_message(worker):
    return worker.receive_message(lambda: None)


def test_messages_larger_than_the_pipe_arrive_in_order(start_worker):
    worker = start_worker(ECHO_SCRIPT)
    messages = [None, b"\r\n\x1a" * 1_000_000, {"key": 1}]
    for message in messages:
        worker.send_message(message)
    assert [receive_message(worker) for _ in messages] == messages


def test_the_standard_descriptors_are_detached_from_the_pipes(start_worker):
    worker = start_worker("os.write(1, b'noise'); parent.send_message((os.read(0, 100), parent.receive_message()))")
    worker.send_message("request")
    assert receive_message(worker) == (b"", "request")


@pytest.mark.skipif(sys.platform != "win32", reason="Only Windows has standard handles.")
def test_the_standard_input_handle_is_the_null_device(start_worker):
    worker = start_worker(
        "import _winapi\nparent.send_message(_winapi.GetFileType(_winapi.GetStdHandle(_winapi.STD_INPUT_HANDLE)))"
    )
    assert receive_message(worker) == 2  # FILE_TYPE_CHAR; a pipe is 3


def test_an_exit_is_reported_after_the_last_message_and_keeps_its_status(start_worker):
    worker = start_worker("parent.send_message('last'); os._exit(7)")
    wait_until(lambda: not worker.is_running)
    worker.send_message("unread")
    assert receive_message(worker) == "last"
    for _ in range(2):
        with pytest.raises(WorkerExitedError):
            receive_message(worker)
    assert worker.stop() == 7


def test_a_cancelled_wait_loses_no_message(start_worker):
    worker = start_worker(ECHO_SCRIPT)
    with pytest.raises(StopIteration):
        worker.receive_message(iter(range(3)).__next__)
    worker.send_message("request")
    assert receive_message(worker) == "request"


def test_a_message_that_cannot_be_pickled_ends_the_worker(start_worker):
    worker = start_worker(ECHO_SCRIPT)
    with pytest.raises(TypeError, match="pickle"):
        worker.send_message([bytes(1_000_000), threading.Lock()])
    with pytest.raises(WorkerExitedError):
        receive_message(worker)
