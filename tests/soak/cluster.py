"""One host and its gateways, any of which may be killed and is then restarted."""

import time
from contextlib import ExitStack, suppress

import psutil

from nwd_gateway.cli.demo.building import write_building
from nwd_gateway.cli.mcp_client import build_gateway_command, connect_client
from nwd_host.contract.discovery import TargetFile
from tests.standin import run_standin
from tests.support.harness import Agent
from tests.support.polling import wait_until

CALL_TIMEOUT_S = 120
MODEL_NAMES = ("structure.ifc", "services.ifc")

# SIGXFSZ, the signal of a file size limit, would terminate Mono.
_IGNORE_SIGXFSZ_SCRIPT = """
import ctypes, signal
if hasattr(signal, "SIGXFSZ"):
    ctypes.CDLL(None).signal(int(signal.SIGXFSZ), ctypes.c_void_p(1))
"""


def is_alive(process):
    """Return whether `process` is running and is not a zombie."""
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def kill_process(process):
    """Kill `process`, and assert that its descendants then exit by themselves."""
    with suppress(psutil.NoSuchProcess):
        children = process.children(recursive=True)
        process.kill()
        wait_until(lambda: not is_alive(process))
        wait_until(lambda: not any(map(is_alive, children)))


class Gateway(Agent):
    """A gateway process behind a real MCP client."""

    def __init__(self, home, **variables):
        variables |= {"NWD_MCP_HOME": str(home), "PYTHONDONTWRITEBYTECODE": "1"}
        existing_children, self.home, self._stack = set(psutil.Process().children()), home, ExitStack()
        client = self._stack.enter_context(
            connect_client(build_gateway_command((), variables), read_timeout_seconds=CALL_TIMEOUT_S)
        )
        super().__init__(client.portal, client.client)
        (self.process,) = set(psutil.Process().children()) - existing_children

    def request(self, tool, /, **arguments):
        """Return the final response of `tool` to `arguments`. Fail if its job exceeds `CALL_TIMEOUT_S`."""
        deadline, response = time.monotonic() + CALL_TIMEOUT_S, self.request_once(tool, **arguments)
        while response.body.get("state") == "running":
            assert time.monotonic() < deadline, f"{tool} exceeded {CALL_TIMEOUT_S} s: {response.text}"
            response = self.request_once("get_job", job_id=response.body["job_id"])
        return response

    def register_target(self, target, port=None):
        """Make `target`, a host of another data directory, discoverable here. `port` is that of a proxy."""
        public_target = target.model_copy(update={"private": False, "port": port or target.port})
        (self.home / "targets").mkdir(parents=True, exist_ok=True)
        (self.home / "targets" / f"{target.id}.json").write_text(public_target.model_dump_json(), encoding="utf-8")

    def close(self):
        """Disconnect, and assert that the gateway and its descendants exit."""
        children = self.process.children(recursive=True) if is_alive(self.process) else []
        self._stack.close()
        wait_until(lambda: not any(map(is_alive, (self.process, *children))))


class Cluster:
    """A host of one `kind` and its gateway, with their files in `directory`."""

    def __init__(self, kind, directory, **variables):
        self.kind, self.directory, self.home = kind, directory, directory / "home"
        self.building = write_building(directory / "building", bays=2, storeys=2)
        self.gateway = self.standin = None
        self._variables, self._standin_stack = variables, ExitStack()

    def start_processes(self):
        """Start each process that is not running. An IFC host starts when the next file is opened."""
        needs_standin = self.kind == "navisworks" and not (self.standin and self.standin.process.poll() is None)
        if needs_standin:
            self._standin_stack.close()
            self.standin = self._standin_stack.enter_context(run_standin(self.home))
        if not (self.gateway and is_alive(self.gateway.process)):
            if self.gateway:
                self.gateway.close()
            self.gateway = Gateway(self.home, **self._variables)
        if needs_standin:
            self.gateway.call("switch_target", target=self.standin.target_id)
            path = str(self.prepare_file(self.building.services))
            wait_until(lambda: not self.gateway.request("open_file", path=path).is_error)
            wait_until(lambda: not self.gateway.request("send_code", code=_IGNORE_SIGXFSZ_SCRIPT).is_error)

    def prepare_file(self, ifc_path):
        """Return the path with which the host opens the file `ifc_path`."""
        return self.standin.prepare_scene(ifc_path) if self.standin else ifc_path

    def read_target_file(self):
        """Return the discovery file of the gateway's current target."""
        target_id = self.gateway.call("get_current_target")["target"]["id"]
        return TargetFile.model_validate_json((self.home / "targets" / f"{target_id}.json").read_bytes())

    def close(self):
        """Stop the gateway and the stand-in."""
        with self._standin_stack:
            if self.gateway:
                self.gateway.close()
