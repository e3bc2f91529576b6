"""A relay on loopback between a gateway and its host, which can cut the connection in the middle of a line."""

import socket
import threading
from contextlib import contextmanager, suppress
from typing import NamedTuple


class _Cut(NamedTuple):
    direction: str
    fraction: float


class CuttingProxy:
    def __init__(self):
        self.host_port = 0
        self.cut_count = 0
        self._cut = None
        self._forwarding_lock, self._data_pending = threading.Lock(), threading.Event()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept_connections, daemon=True).start()

    def schedule_cut(self, direction, fraction):
        """Forward only `fraction` of the next message in `direction` ("request" or "reply"), then disconnect."""
        self._cut = _Cut(direction, fraction)

    def cancel_cut(self):
        self._cut = None

    @contextmanager
    def stall_traffic(self):
        """Forward nothing within the block. Yield an event that is set once data is pending."""
        with self._forwarding_lock:
            self._data_pending.clear()
            yield self._data_pending

    def close(self):
        _close_socket(self._listener)

    def _accept_connections(self):
        with suppress(OSError):
            while True:
                gateway, _ = self._listener.accept()
                try:
                    host = socket.create_connection(("127.0.0.1", self.host_port))
                except OSError:
                    _close_socket(gateway)
                    continue
                for arguments in (("request", gateway, host), ("reply", host, gateway)):
                    threading.Thread(target=self._relay_data, args=arguments, daemon=True).start()

    def _relay_data(self, direction, source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 18):
                self._data_pending.set()
                with self._forwarding_lock:
                    cut = self._cut
                if cut and cut.direction == direction:
                    self._cut = None
                    self.cut_count += 1
                    sink.sendall(data[: int(len(data) * cut.fraction)])
                    break
                sink.sendall(data)
        _close_socket(source)
        _close_socket(sink)


def _close_socket(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
