"""Both ends of a worker process that exchanges pickled messages with its parent over its standard pipes."""

import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

_CANCELLATION_INTERVAL_S = 0.05
_EXIT_TIMEOUT_S = 1.0
_END_OF_STREAM = object()


class WorkerExitedError(Exception):
    """The worker process exited, or wrote something that is not a message."""


class WorkerProcess:
    """The parent's end. The process starts with this object, and its standard error is discarded."""

    def __init__(self, command: Sequence[str]) -> None:
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._messages: queue.SimpleQueue[object] = queue.SimpleQueue()
        self.last_message_time = time.monotonic()
        """The monotonic time at which the last message arrived, or else at which the process started."""
        threading.Thread(target=self._read_messages, name="nwd-worker-reader", daemon=True).start()

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def send_message(self, message: object) -> None:
        """Send `message`, blocking while the pipe is full. If the worker has exited, `receive_message` reports it."""
        assert self._process.stdin
        try:
            with suppress(OSError):
                _write_message(message, self._process.stdin)
        except BaseException:
            # The worker would wait forever for the remainder of the message.
            self._process.kill()
            raise

    def receive_message(self, raise_if_cancelled: Callable[[], None]) -> Any:
        """Return the next message, calling `raise_if_cancelled` periodically until it arrives.

        Raises:
            WorkerExitedError: the worker has exited, and all its messages have been returned.
        """
        while True:
            raise_if_cancelled()
            with suppress(queue.Empty):
                if (message := self._messages.get(timeout=_CANCELLATION_INTERVAL_S)) is not _END_OF_STREAM:
                    return message
                self._messages.put(_END_OF_STREAM)  # for later calls
                raise WorkerExitedError

    def stop(self) -> int:
        """Kill the process unless it has exited, and return its exit status."""
        assert self._process.stdin
        self._process.kill()
        exit_status = self._process.wait()
        with suppress(OSError):
            self._process.stdin.close()
        return exit_status

    def _read_messages(self) -> None:
        assert self._process.stdout
        try:
            with self._process.stdout as stream, suppress(EOFError, OSError, pickle.UnpicklingError):
                while True:
                    self._messages.put(pickle.load(stream))
                    self.last_message_time = time.monotonic()
            # The pipe closes before the process has an exit status, which a kill could still replace.
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_EXIT_TIMEOUT_S)
        finally:
            self._messages.put(_END_OF_STREAM)


class ParentConnection:
    """The worker's end. Create it once, before starting any thread: it moves the pipes to private descriptors."""

    def __init__(self) -> None:
        self._requests = os.fdopen(os.dup(0), "rb")
        self._replies = os.fdopen(os.dup(1), "wb")
        # On Windows, a DLL whose C runtime inspects the standard input as it loads deadlocks with a thread that is
        # blocked in a read of it (numpy/numpy#24290).
        with Path(os.devnull).open("rb") as null_device:
            os.dup2(null_device.fileno(), 0)
        # Native libraries print to descriptor 1.
        os.dup2(2, 1)
        if sys.platform == "win32":
            import msvcrt

            import win32api

            # dup2 updates the Win32 standard handles only in a console program, which pythonw.exe is not.
            win32api.SetStdHandle(win32api.STD_INPUT_HANDLE, msvcrt.get_osfhandle(0))
            win32api.SetStdHandle(win32api.STD_OUTPUT_HANDLE, msvcrt.get_osfhandle(1))

    def receive_message(self) -> Any:
        """Return the parent's next message. Raises EOFError once the parent has closed the pipe or exited."""
        return pickle.load(self._requests)

    def send_message(self, message: object) -> None:
        """Send `message` to the parent, blocking while the pipe is full."""
        _write_message(message, self._replies)


def _write_message(message: object, stream: IO[bytes]) -> None:
    pickle.dump(message, stream, pickle.HIGHEST_PROTOCOL)
    stream.flush()
