"""A private IFC host that holds files open for the duration of one call."""

from pathlib import Path

from nwd_gateway.core.jobs import get_current_job
from nwd_gateway.hosts.ifc_process import IfcProcess
from nwd_gateway.session.target import Target
from nwd_host.contract.document import OpenFile
from nwd_host.contract.primitive import Access


class TemporaryHost:
    """One process for all the files of a call, because starting it takes longer than opening most files."""

    def __init__(self) -> None:
        self._process: IfcProcess | None = None
        self._target: Target | None = None

    def open(self, path: Path) -> Target:
        """Open `path` read-only in place of the previous file. The first call starts the process."""
        try:
            if self._target is None:
                self._process = IfcProcess()
                self._target = Target(self._process.wait_until_listening(), Access.WRITE)
            with get_current_job().isolate_effects():
                self._target.call(OpenFile(path=str(path), read_only=True, list_as_recent=False))
            return self._target
        except BaseException:
            self.close()  # the file may have crashed the process, which must not fail the next file
            raise

    def close(self) -> None:
        """End the host process, if it was started."""
        if self._target:
            self._target.close()
        if self._process:
            self._process.kill()
        self._process = self._target = None
