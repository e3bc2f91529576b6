"""`python -m nwd_host.ifc ID GATEWAY_PID GATEWAY_START`: one IFC host, private to that gateway."""

import faulthandler
import os
import queue
import sys
import threading
import time
from collections.abc import Callable

from nwd_host.common.processes import is_process_running
from nwd_host.common.settings import start_logging
from nwd_host.ifc.adapter import IfcAdapter
from nwd_host.server.host_server import HostServer

_SHUTDOWN_TIMEOUT_S = 5.0


def _exit_with_gateway(server: HostServer, pid: int, start_time: float) -> None:
    while is_process_running(pid, start_time):
        time.sleep(0.25)
    server.stop()
    deadline = time.monotonic() + _SHUTDOWN_TIMEOUT_S
    while server.queue.running and time.monotonic() < deadline:
        time.sleep(0.02)
    os._exit(0)


def main(target_id: str, gateway_pid: str, gateway_start: str) -> None:
    """Serve as `target_id` until the process `gateway_pid`, started at `gateway_start` (Unix seconds), exits."""
    faulthandler.enable()
    start_logging("ifc-host")
    callbacks: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
    server = HostServer(IfcAdapter(), callbacks.put, target_id=target_id, private=True)
    server.start()
    watchdog_arguments = (server, int(gateway_pid), float(gateway_start))
    threading.Thread(target=_exit_with_gateway, args=watchdog_arguments, daemon=True).start()
    while True:
        callbacks.get()()


if __name__ == "__main__":
    main(*sys.argv[1:])
