"""A hatch build hook that writes the source revision into wheels and source archives."""

import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class StampHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._directory = tempfile.TemporaryDirectory()
        package = Path(self.root, "plugin_host", "nwd_host")
        stamp_module = runpy.run_path(str(package / "common/build_stamp.py"))
        # A source archive already contains its stamp, and an editable install queries git at run time.
        if version == "editable" or (package / stamp_module["STAMP_NAME"]).exists():
            return
        stamp = Path(self._directory.name, stamp_module["STAMP_NAME"])
        stamp.write_text(
            stamp_module["read_checkout_stamp"](Path(self.root), self.metadata.version).to_json(), encoding="utf-8"
        )
        package_path = "nwd_host" if self.target_name == "wheel" else "plugin_host/nwd_host"
        build_data["force_include"][str(stamp)] = f"{package_path}/{stamp.name}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._directory.cleanup()
