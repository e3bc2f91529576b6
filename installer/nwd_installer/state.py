"""`server/state.json`: the installed releases, and the atomic switch between them.

Replacing PackageContents.xml switches both the gateway and the plug-in: see `launch.select_installed_record`.
"""

import hashlib
import json
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from nwd_host.common.atomic_file import replace_atomically
from nwd_host.common.format_version import check_format_version
from nwd_host.common.installations import Edition, Installation
from nwd_installer.bundle_build import build_manifest_xml
from nwd_installer.launch import select_installed_record
from nwd_installer.layout import Layout
from nwd_installer.manifest import Hashes

_FORMAT_VERSION = 1

DirectoryName = Annotated[str, Field(pattern=r"^\w[\w.+-]*$")]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Plugin(Record):
    """The bundle as compiled for one Navisworks."""

    year: int
    edition: Edition
    navisworks: Path
    api_hash: str
    runtime: DirectoryName
    build: DirectoryName
    module: str
    """The assembly, relative to the bundle."""
    files: Hashes

    @property
    def installation(self) -> Installation:
        return Installation(self.year, self.edition, self.navisworks)


class Release(Record):
    version: str
    runtime: DirectoryName
    plugins: tuple[Plugin, ...] = ()

    def find_plugin(self, navisworks: Installation) -> Plugin | None:
        """Return the plug-in for the edition and year of `navisworks`, or None."""
        return next((plugin for plugin in self.plugins if plugin.installation.product == navisworks.product), None)

    def build_package_contents(self) -> bytes:
        """Return the content of PackageContents.xml; empty if the release has no plug-in."""
        modules = {plugin.installation: plugin.module for plugin in self.plugins}
        return build_manifest_xml(modules, self.version) if modules else b""


class Installed(Record):
    current: Release
    previous: Release | None = None

    @property
    def releases(self) -> list[Release]:
        return [self.current, self.previous] if self.previous else [self.current]


class _Pending(Record):
    installed: Installed
    manifest: Path
    manifest_hash: str


class _StateFile(Record):
    format: int = _FORMAT_VERSION
    installed: Installed | None
    pending: _Pending | None = None


def read_installed(layout: Layout) -> Installed | None:
    """Return the releases installed at `layout`. Return None for a missing or damaged file, so install repairs it."""
    try:
        stored = json.loads(layout.state_file.read_bytes())
        hint = f"Use its own commands: {layout.launcher}"
        check_format_version(layout.state_file.name, stored["format"], _FORMAT_VERSION, hint)
        return Installed.model_validate(select_installed_record(stored))
    except FileNotFoundError, ValueError, LookupError, TypeError:
        return None


def read_package_contents(layout: Layout) -> bytes:
    """Return the deployed PackageContents.xml of `layout`; empty if it is missing."""
    return layout.package_contents.read_bytes() if layout.package_contents.is_file() else b""


def switch_release(layout: Layout, old_state: Installed | None, new_state: Installed) -> None:
    """Change `layout` from `old_state` to `new_state`. After an interruption, exactly one of them is in effect."""
    contents = new_state.current.build_package_contents()
    pending = _Pending(
        installed=new_state, manifest=layout.package_contents, manifest_hash=hashlib.sha256(contents).hexdigest()
    )
    _write_file(layout.state_file, _StateFile(installed=old_state, pending=pending).model_dump_json(indent=1).encode())
    if contents:
        _write_file(layout.package_contents, contents)
    else:
        layout.package_contents.unlink(missing_ok=True)
    _write_file(layout.state_file, _StateFile(installed=new_state).model_dump_json(indent=1).encode())


def _write_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)
