"""The binding of a session's calls to a host. No call reaches a document that the agent did not expect."""

import re
import threading

from nwd_gateway.core.jobs import get_current_job
from nwd_gateway.hosts.ifc_process import IfcProcess
from nwd_gateway.session.target import Target
from nwd_host.common.errors import NwdError
from nwd_host.common.processes import is_process_running
from nwd_host.contract import discovery
from nwd_host.contract.discovery import TargetFile
from nwd_host.contract.primitive import Access

MAX_IFC_HOST_COUNT = 16


class TargetManager:
    """A session's connections. `pin` is the year, id or kind of the only target that binds implicitly."""

    def __init__(self, access: Access, pin: str | None, spare_host: IfcProcess | None = None) -> None:
        self.access = access
        self.pin = pin
        self.bound: Target | None = None
        self.hidden_ids: set[str] = set()
        """The ids of the Navisworks processes that this session launched hidden."""
        self._spare_host = spare_host
        self._connected: dict[str, Target] = {}
        self._lock = threading.RLock()

    def list_connected(self) -> list[Target]:
        """Return the targets that this session has connected to."""
        return list(self._connected.values())

    def list_available(self) -> list[TargetFile]:
        """Return the public hosts that are running, and this session's own IFC hosts."""
        connected = self.list_connected()
        owned = [target.file for target in connected if target.process and target.process.is_running]
        return [*(file for file in discovery.find_running_targets() if not file.private), *owned]

    def get_current(self) -> Target:
        """Return the current job's target. If nothing is bound, bind to the only candidate."""
        job = get_current_job()
        if job.target is None:
            with self._lock:
                if self.bound and not self.bound.connection.alive:
                    raise self._report_loss(self.bound)
                self.bound = job.target = self.bound or self.connect(self._select_target(self.pin))
        target: Target = job.target
        return target

    def switch(self, selector: str) -> Target:
        """Bind to the target whose id, year or kind is `selector`, and return it."""
        with self._lock:
            return self.bind(self.connect(self._select_target(selector)))

    def bind(self, target: Target) -> Target:
        """Make `target` that of the current job and of later calls, and return it."""
        self.bound = get_current_job().target = target
        return target

    def connect(self, file: TargetFile) -> Target:
        """Return the target for the discovery `file`, reusing a live connection."""
        with self._lock:
            self._disconnect_exited()
            cached = self._connected.get(file.id)
            if cached is None or not cached.connection.alive:
                cached = self._connected[file.id] = Target(file, self.access, cached.process if cached else None)
            return cached

    def start_ifc_host(self) -> Target:
        """Start an empty IFC host and return it, without binding to it."""
        with self._lock:
            if sum(file.private for file in self.list_available()) >= MAX_IFC_HOST_COUNT:
                message = f"{MAX_IFC_HOST_COUNT} IFC documents are open already."
                raise NwdError("INVALID_ARGUMENT", message, "Close one, or omit new_target.")
            process, self._spare_host = self._spare_host, None
        if process is None or not process.is_running:
            process = IfcProcess()
        target = self._connected[process.id] = Target(process.wait_until_listening(), self.access, process)
        return target

    def disconnect(self, target: Target) -> None:
        """Close the connection to `target`, and kill the host if this session owns it."""
        with self._lock:
            self._connected.pop(target.id, None)
            if self.bound is target:
                self.bound = None
        target.close()

    def acknowledge_loss(self, target: Target) -> None:
        """Record that the agent is being told of the loss of `target`, so that the next call may bind again."""
        job = get_current_job()
        with self._lock:
            if self.bound is not target or target.connection.alive or job.detached or job.cancelled:
                return
            if is_process_running(target.file.pid, target.file.started):
                # Only the connection broke: the same document is still there, even if its host is busy now.
                try:
                    self.bound = self.connect(target.file)
                except NwdError as error:
                    if error.code == "HOST_BUSY":
                        return
            if self.bound is target:
                self.disconnect(target)

    def close(self) -> None:
        """Disconnect from every target, and kill the spare host."""
        for target in self.list_connected():
            self.disconnect(target)
        if self._spare_host:
            self._spare_host.kill()

    def _disconnect_exited(self) -> None:
        """Release the targets whose process has exited, because each holds a document's index."""
        for target in self.list_connected():
            has_exited = not target.connection.alive and not is_process_running(target.file.pid, target.file.started)
            if has_exited and target is not self.bound:
                self.disconnect(target)

    def _report_loss(self, target: Target) -> NwdError:
        self.acknowledge_loss(target)
        return NwdError(
            "TARGET_LOST",
            f"The connection to {target.id} ({target.connection.host.product}) has ended. This call did not run.",
            "nwd_list_available_targets shows what is running now.",
        )

    def _select_target(self, selector: str | None) -> TargetFile:
        running = self.list_available()
        selector = (selector or "").strip().lower()
        candidates = [file for file in running if selector in ("", file.id, str(file.year), file.kind)]
        if len(candidates) == 1:
            return candidates[0]
        names = ", ".join(file.id for file in candidates or running)
        if candidates:
            raise NwdError(
                "AMBIGUOUS_TARGET",
                f"Several targets are running: {names}.",
                "Choose one with nwd_switch_target; nwd_list_available_targets shows their documents.",
                targets=[file.model_dump(include={"id", "kind", "year"}) for file in candidates],
            )
        for failure in discovery.find_start_failures():
            if selector in ("", str(failure.year), failure.kind):
                raise NwdError(
                    "NO_TARGET",
                    f"Navisworks {failure.year} is running, but its nwd-mcp plug-in did not start: {failure.reason}",
                    "Run `nwd-mcp doctor`. IFC files still open with nwd_open_file.",
                )
        if not selector:
            hint = "Start Navisworks, or open an IFC file with nwd_open_file, which needs no Navisworks."
            raise NwdError("NO_TARGET", "No Navisworks is running and no IFC file is open.", hint)
        subject = f"Navisworks {selector}" if re.fullmatch(r"\d{4}", selector) else f"The target {selector[:60]!r}"
        hint = f"Start it, or use nwd_switch_target. Running: {names or 'nothing'}."
        raise NwdError("NO_TARGET", f"{subject} is not running.", hint)
