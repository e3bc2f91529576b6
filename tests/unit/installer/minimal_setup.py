"""A fake payload of a few bytes, with the compiler and interpreter mocked, for testing the installer's step order.

tests/integration/installer uses the real ones.
"""

import json
import os
from pathlib import Path
from xml.etree import ElementTree

from nwd_host.common.errors import NwdError
from nwd_host.common.installations import API_ASSEMBLY, DIRECTORIES_VARIABLE
from nwd_installer import launch, payload, plugins, processes, runtime
from nwd_installer.bundle_build import get_module_path
from nwd_installer.launcher import read_launcher_runtime
from nwd_installer.layout import Layout
from nwd_installer.python_runtime import PythonRuntime

PYTHON = launch.get_python_path(Path()).as_posix()


class MinimalSetup:
    def __init__(self, directory, monkeypatch):
        self.layout = Layout.for_current_user()
        self.version = "1.0"
        self.failing_years = set()
        self.processes = []
        self.navisworks = {year: directory / f"Navisworks Manage {year}" for year in (2022, 2026)}
        for program_directory in self.navisworks.values():
            program_directory.mkdir()
            (program_directory / API_ASSEMBLY).write_bytes(b"update 0")
        self.library = directory / "library.py"
        self.library.write_bytes(b"library")
        monkeypatch.setenv(DIRECTORIES_VARIABLE, os.pathsep.join(map(str, self.navisworks.values())))
        monkeypatch.setattr(payload, "collect_payload", self.build_payload)
        monkeypatch.setattr(
            processes,
            "_find_processes",
            lambda predicate: [process for process in self.processes if predicate(process.path)],
        )
        monkeypatch.setattr(os, "fsync", lambda descriptor: None)
        monkeypatch.setattr(plugins, "compile_bundle", self._compile)
        monkeypatch.setattr(runtime, "check_runtime_starts", lambda directory: None)
        monkeypatch.setattr(runtime, "describe_runtime", self._describe)

    def build_payload(self):
        return payload.Payload.from_sources(
            self.version, {PYTHON: b"", "version": self.version.encode(), "a/b": self.library}
        )

    def read_active_versions(self):
        """Return the version that a client and each Navisworks would start, resolved as they resolve it."""
        launcher_runtime = self.layout.runtimes / read_launcher_runtime(self.layout)
        runtimes = {"gateway": launch.find_active_runtime(launcher_runtime)}
        for components in ElementTree.parse(self.layout.package_contents).iter("Components"):
            module = self.layout.bundle / components.find("ComponentEntry").get("ModuleName")
            assert module.read_bytes() == b"assembly"
            description = json.loads((module.parents[1] / "runtime.json").read_bytes())
            runtimes[int(components.get("Description")[-4:])] = Path(description["home"])
        assert not any(runtime.verify_runtime(directory) for directory in [launcher_runtime, *runtimes.values()])
        return {
            consumer: (directory / "version").read_text(encoding="ascii") for consumer, directory in runtimes.items()
        }

    def take_snapshot(self):
        paths = [path for directory in (self.layout.root, self.layout.bundle) for path in directory.rglob("*")]
        return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in paths if path.is_file()}

    def _compile(self, directory, navisworks):
        module = directory / get_module_path(navisworks)
        module.parent.mkdir(parents=True)
        if navisworks.year in self.failing_years:
            raise NwdError("HOST_ERROR", "error CS0117: no such member")
        module.write_bytes(b"assembly")
        return module

    def _describe(self, python):
        home = python.parents[PYTHON.count("/")]
        files = dict.fromkeys(("library", "executable", "standard_library", "pythonnet"), python)
        return PythonRuntime(home=home, paths=[], **files)
