"""The host's end of the meshing worker process."""

import atexit
import pickle
import sys
import tempfile
import time
from collections.abc import Callable, Generator
from pathlib import Path

from nwd_host.common.errors import NwdError
from nwd_host.common.worker_pipes import WorkerExitedError, WorkerProcess
from nwd_host.ifc.geometry.mesh import MeshBatch
from nwd_host.ifc.geometry.recipe import Recipe
from nwd_host.ifc.geometry.worker_messages import IDLE_TIMEOUT_S, MeshRequest, PrefetchRequest, TessellationRequest
from nwd_host.server.work_queue import raise_if_cancelled

COMMAND = [sys.executable, "-P", "-m", "nwd_host.ifc.geometry.worker"]
_MAX_IDLE_S = IDLE_TIMEOUT_S - 10
"""A worker that has been idle for longer is replaced, because it could exit before it reads a request."""


class MeshWorker:
    """A meshing process that starts on demand, and is replaced after a crash, a timeout or a cancellation."""

    def __init__(self) -> None:
        self._process: WorkerProcess | None = None
        self._is_ready = False
        self._prefetches: dict[str, PrefetchRequest] = {}
        """The pending prefetches, oldest first, by geometry hash."""

    def start(self) -> WorkerProcess:
        """Return a usable process, without waiting for a new one to load its libraries. An idle one exits by itself."""
        process = self._process
        if process and process.is_running:
            is_expiring = not self._prefetches and time.monotonic() - process.last_message_time > _MAX_IDLE_S
            if not is_expiring:
                return process
        self.stop()
        self._process = WorkerProcess(COMMAND)
        atexit.register(self.stop)
        return self._process

    def stop(self) -> None:
        """Kill the process, if there is one, and delete the files of its pending prefetches."""
        if self._process:
            self._process.stop()
            atexit.unregister(self.stop)
        self._process, self._is_ready = None, False
        while self._prefetches:
            _, prefetch = self._prefetches.popitem()
            prefetch.tessellation_path.unlink(missing_ok=True)
            prefetch.recipes_path.unlink(missing_ok=True)

    def request_meshes(self, request: MeshRequest) -> Generator[MeshBatch]:
        """Yield the worker's replies to `request`.

        Raises:
            WorkerExitedError: a kernel crashed or timed out.
        """
        self.wait_for_prefetch(None)
        process = self.start()
        try:
            self._wait_until_ready(process)
        except WorkerExitedError:
            # A worker that cannot start must not be reported as a crashing kernel.
            hint = "Try again. If it fails again, run nwd-mcp doctor."
            raise NwdError("HOST_ERROR", "The meshing process exited while starting.", hint) from None
        reply = None
        try:
            process.send_message(request)
            while isinstance(reply := process.receive_message(raise_if_cancelled), MeshBatch):
                yield reply
        finally:
            if reply != "finished":
                self.stop()

    def start_prefetch(
        self,
        geometry_hash: str,
        tessellation: TessellationRequest,
        plan_recipes: Callable[[], dict[int, Recipe | None]],
        cache_path: Path,
    ) -> None:
        """Make the worker write the meshes of `plan_recipes()` to `cache_path`, and return without waiting.

        The worker runs `tessellation` during the call of `plan_recipes`. `geometry_hash` identifies the prefetch.
        """
        process = self.start()
        with tempfile.NamedTemporaryFile(delete=False) as stream:
            pickle.dump(tessellation, stream, pickle.HIGHEST_PROTOCOL)
        try:
            with tempfile.NamedTemporaryFile(delete=False) as recipes_stream:
                prefetch = PrefetchRequest(Path(stream.name), Path(recipes_stream.name), cache_path)
                self._prefetches[geometry_hash] = prefetch
                process.send_message(prefetch)
                pickle.dump(plan_recipes(), recipes_stream, pickle.HIGHEST_PROTOCOL)
        except BaseException:
            # The worker would wait forever for the recipes.
            self.stop()
            raise
        process.send_message("planned")

    def is_prefetching(self, geometry_hash: str) -> bool:
        """Return whether a prefetch of `geometry_hash` was started and has not been waited for."""
        return geometry_hash in self._prefetches

    def wait_for_prefetch(self, geometry_hash: str | None) -> None:
        """Wait until the prefetch of `geometry_hash`, or every prefetch if that is None, has finished or failed."""
        try:
            while self._process and self._prefetches and (geometry_hash is None or geometry_hash in self._prefetches):
                self._wait_until_ready(self._process)
                self._process.receive_message(raise_if_cancelled)  # "finished"
                del self._prefetches[next(iter(self._prefetches))]
        except WorkerExitedError:
            self.stop()

    def _wait_until_ready(self, process: WorkerProcess) -> None:
        self._is_ready = self._is_ready or process.receive_message(raise_if_cancelled) == "ready"


mesh_worker = MeshWorker()
"""Shared by all models of this process: it holds no state of a document, and its start-up is slow."""
