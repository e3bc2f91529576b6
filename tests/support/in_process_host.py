"""An IFC host inside the test process, so that a test can block its thread or patch its adapter."""

import queue
import threading
from contextlib import contextmanager

from nwd_host.ifc.adapter import IfcAdapter
from nwd_host.server.host_server import HostServer


@contextmanager
def serve_ifc_host(target_id):
    """Yield the running `HostServer` of an IFC host that gateways discover as `target_id`."""
    callbacks = queue.SimpleQueue()
    server = HostServer(IfcAdapter(), callbacks.put, target_id=target_id)
    threading.Thread(target=lambda: [callback() for callback in iter(callbacks.get, None)], daemon=True).start()
    server.start()
    try:
        yield server
    finally:
        server.stop()
        callbacks.put(None)
