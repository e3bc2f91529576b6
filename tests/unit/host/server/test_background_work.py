"""Work that waits for a background task, while the host's thread runs other work."""

import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from nwd_host.server.work_queue import WorkItem, WorkQueue, is_cancelled, run_in_background

TIMEOUT_S = 30


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_waiting_work_lets_other_work_run_and_resumes_with_its_result(is_interrupted):
    posted, order = queue.SimpleQueue(), []
    work, started, released = WorkQueue(posted.put), threading.Event(), threading.Event()

    def report_cancellation():
        started.set()
        released.wait(TIMEOUT_S)
        return is_cancelled()

    def run_slice():
        try:
            next(steps)
        except StopIteration as stop:
            order.append(stop.value)
            return False
        order.append("suspended")
        return True

    with ThreadPoolExecutor(1) as executor:
        steps = run_in_background(executor, report_cancellation)
        work.submit(WorkItem(None, 1, "long", run_slice))
        work.submit(WorkItem(None, 2, "short", lambda: order.append("short")))
        while not posted.empty():
            posted.get()()
        assert order == ["suspended", "short"] and started.wait(TIMEOUT_S)
        assert work.withdraw(None, 1, interrupt=is_interrupted) is False
        released.set()
        posted.get(timeout=TIMEOUT_S)()
    assert order == ["suspended", "short", is_interrupted] and not len(work)
