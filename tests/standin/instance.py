"""Starting a stand-in, and simulating its user."""

import atexit
import json
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from nwd_host.contract.discovery import TargetFile
from tests.standin import line_coverage, scenes
from tests.standin.build import MONO, build_installation, install_bundle
from tests.support.harness import Host, start_gateway
from tests.support.polling import wait_until

DEFAULT_YEAR = int(os.environ.get("STANDIN_YEAR", "2026"))


class CommandError(Exception):
    """A command raised an exception inside the stand-in."""


@cache
def start_display():
    """Start the X server that the whole test run shares, and return its display name."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten", "tcp", "-noreset"]
    server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    atexit.register(lambda: (server.terminate(), server.wait()))
    with server.stdout:
        return f":{int(server.stdout.readline())}"


def park_pointer():
    """Move the pointer to a corner: Mono loops forever if the process of the window under the pointer exits."""
    if os.name != "nt" and shutil.which("xdotool"):
        subprocess.run(
            ["xdotool", "mousemove", "1279", "799"], env={**os.environ, "DISPLAY": start_display()}, check=True
        )


def build_environment(home, appdata):
    """Return the environment variables of a stand-in with the data directory `home` and bundles in `appdata`."""
    (home / "control").mkdir(parents=True, exist_ok=True)
    park_pointer()
    return {
        "NWD_MCP_HOME": str(home),
        "APPDATA": str(appdata),
        "STANDIN_CONTROL": str(home / "control"),
        "STANDIN_SCENES": str(scenes.get_scene_directory()),
        "STANDIN_PARENT": str(os.getpid()),
        "NWD_STANDIN_COVERAGE": line_coverage.DATA_DIRECTORY or "",
        **({} if os.name == "nt" else {"DISPLAY": start_display(), "MONO_THREADS_SUSPEND": "preemptive"}),
    }


class Standin:
    """A running stand-in, identified by its data directory and process id."""

    def __init__(self, home, pid, year, process=None):
        self.home, self.pid, self.year, self.process = home, pid, year, process
        self.target_id = f"nw{year}-{pid}"
        self._export_scene = scenes.export_scene

    def prepare_scene(self, ifc_path):
        """Export the current content of `ifc_path` as a scene, so that the stand-in can open that path."""
        self._export_scene(Path(ifc_path))
        return Path(ifc_path)

    @contextmanager
    def use_revit_scenes(self):
        """Open IFC files with the structure of a Revit export within the block."""
        from tests.standin import revit_export

        self._export_scene = revit_export.export_revit_scene
        self.run_command("set_scene_suffix", suffix=revit_export.SCENE_SUFFIX)
        try:
            yield
        finally:
            self._export_scene = scenes.export_scene
            self.run_command("set_scene_suffix")

    def read_target_file(self):
        return TargetFile.model_validate_json((self.home / "targets" / f"{self.target_id}.json").read_bytes())

    def run_command(self, name, /, **arguments):
        """Run the C# method marked [Command(`name`)] with `arguments`, by default on the UI thread."""
        port = int((self.home / "control" / f"{self.pid}.port").read_text(encoding="ascii"))
        with socket.create_connection(("127.0.0.1", port), timeout=280) as channel, channel.makefile("rb") as replies:
            channel.sendall(json.dumps({"command": name, "arguments": arguments}, default=str).encode() + b"\n")
            reply = json.loads(replies.readline())
        if "error" in reply:
            raise CommandError(reply["error"])
        return reply["result"]

    @contextmanager
    def show_dialog(self, title, text="", buttons=("OK",)):
        self.run_command("show_dialog", title=title, text=text, buttons=buttons)
        try:
            yield
        finally:
            if self.run_command("dialog_answer") is None:
                self.run_command("close_dialog")
            wait_until(lambda: title not in self.run_command("windows"))

    @contextmanager
    def block_ui_thread(self):
        self.run_command("block")
        try:
            yield
        finally:
            self.run_command("unblock")

    def wait_for_file(self, *paths):
        def find_existing_path():
            assert self.process is None or self.process.poll() is None, f"the stand-in exited:\n{self.read_output()}"
            return next((path for path in paths if path.exists()), None)

        return wait_until(find_existing_path, 90)

    def wait_until_started(self):
        """Wait for the plug-in to start. Return the reason if it failed, otherwise None."""
        self.wait_for_file(self.home / "control" / f"{self.pid}.port")
        targets = self.home / "targets"
        status_path = self.wait_for_file(targets / f"{self.target_id}.json", targets / f"navisworks-{self.pid}.failed")
        return wait_until(status_path.read_bytes) and json.loads(status_path.read_bytes()).get("reason")

    def read_output(self):
        return "".join(log.read_text("utf-8", "replace")[-3000:] for log in self.home.glob("*/[nr]*.log"))


@contextmanager
def run_standin(home, year=DEFAULT_YEAR, edition="Manage", *, appdata=None, must_start=True, **variables):
    """Yield a stand-in whose plug-in is listening. With `appdata`, load the bundles there and install none."""
    installation = build_installation(year, edition)
    home.mkdir(parents=True, exist_ok=True)
    if appdata is None:
        install_bundle(appdata := Path(tempfile.mkdtemp(prefix="appdata-", dir=home)), installation)
    variables = {**os.environ, **build_environment(home, appdata), **variables}
    command = [*MONO, *line_coverage.get_mono_options(year), installation.executable]
    with (home / "control" / "roamer.log").open("ab") as log:
        process = subprocess.Popen(command, env=variables, cwd=home, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    standin = Standin(home, process.pid, year, process)
    try:
        failure = standin.wait_until_started()
        assert not (must_start and failure), f"{failure}\n{standin.read_output()}"
        yield standin
    finally:
        line_coverage.flush_data(standin)
        park_pointer()
        process.kill()
        process.wait()


@contextmanager
def start_navisworks_host(home, year=DEFAULT_YEAR, edition="Manage"):
    """Yield a `Host`: a stand-in of `year` and `edition`, and a gateway that shares its data directory `home`."""
    with run_standin(home, year, edition) as standin, start_gateway(home) as agent:
        yield Host("navisworks", home, agent, standin)
