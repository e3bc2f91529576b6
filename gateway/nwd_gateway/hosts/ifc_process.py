"""The process of an IFC host: a child that only this gateway connects to.

A host can be started before pydantic is imported, so the modules that need it are imported inside the methods.
"""

import os
import secrets
import subprocess
import sys
import time
from typing import TYPE_CHECKING

import psutil

if TYPE_CHECKING:
    from nwd_host.contract.discovery import TargetFile

_START_TIMEOUT_S = 120


class IfcProcess:
    """An IFC host, which the constructor starts without waiting for it."""

    def __init__(self) -> None:
        self.id = f"ifc-{secrets.token_hex(3)}"
        # -P: a stray ifcopenshell.py in the client's working directory must not be imported.
        command = [sys.executable, "-P", "-m", "nwd_host.ifc", self.id, str(os.getpid())]
        # The child gets neither end of the MCP stream; native libraries write to stdout.
        self._process = subprocess.Popen(
            [*command, str(psutil.Process().create_time())],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

    @property
    def is_running(self) -> bool:
        """Whether the process has not exited."""
        return self._process.poll() is None

    def wait_until_listening(self) -> TargetFile:
        """Wait for the host's discovery file and return it. Raise HOST_ERROR if the host does not start."""
        from nwd_host.common.errors import NwdError
        from nwd_host.common.settings import ensure_data_directory
        from nwd_host.contract import discovery

        path = discovery.get_target_path(self.id)
        deadline = time.monotonic() + _START_TIMEOUT_S
        while not path.exists():
            if not self.is_running or time.monotonic() > deadline:
                self.kill()
                raise NwdError(
                    "HOST_ERROR",
                    f"The IFC host did not start (exit status {self._process.returncode}).",
                    f"See ifc-host.log in {ensure_data_directory('logs').name}/, or reinstall nwd-mcp.",
                )
            time.sleep(0.005)
        return discovery.TargetFile.model_validate_json(path.read_bytes())

    def kill(self) -> None:
        """Kill the process and remove its discovery file."""
        from nwd_host.contract import discovery

        self._process.kill()
        self._process.wait()
        discovery.get_target_path(self.id).unlink(missing_ok=True)
