"""The paths of an installation. All of them are in the user's profile."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from nwd_host.common.errors import NwdError
from nwd_host.common.settings import get_data_root
from nwd_installer.bundle_build import BUNDLE_NAME
from nwd_installer.launch import RUNTIMES, STATE_FILE


def get_roaming_directory() -> Path:
    """Return %APPDATA%, or the platform's equivalent."""
    app_data = os.environ.get("APPDATA")
    return Path(app_data) if app_data else platformdirs.user_config_path(roaming=True)


@dataclass(frozen=True)
class Layout:
    root: Path
    bundle: Path

    @classmethod
    def for_current_user(cls) -> Layout:
        """Return the user's layout. An installed runtime returns its own, even if NWD_MCP_HOME has changed since."""
        prefix_parent = Path(sys.prefix).parent
        is_installed = prefix_parent.name == RUNTIMES and (prefix_parent.parent / STATE_FILE).is_file()
        plugins_directory = get_roaming_directory() / "Autodesk" / "ApplicationPlugins"
        return cls(prefix_parent.parent if is_installed else get_data_root(), plugins_directory / BUNDLE_NAME)

    @property
    def runtimes(self) -> Path:
        return self.root / RUNTIMES

    @property
    def state_file(self) -> Path:
        return self.root / STATE_FILE

    @property
    def launcher(self) -> Path:
        return self.root / "server" / "current" / ("nwd-mcp.exe" if os.name == "nt" else "nwd-mcp")

    @property
    def package_contents(self) -> Path:
        return self.bundle / "PackageContents.xml"

    @property
    def builds(self) -> Path:
        return self.bundle / "Contents"

    @contextmanager
    def acquire_lock(self) -> Iterator[None]:
        """Exclude other setup commands. The lock file is outside the directories that they remove."""
        name = f"nwd-mcp-setup-{hashlib.sha256(os.fsencode(self.root)).hexdigest()[:12]}.lock"
        try:
            with FileLock(Path(tempfile.gettempdir(), name), timeout=0):
                yield
        except Timeout:
            message = "Another install, rollback or uninstall is running."
            raise NwdError("HOST_BUSY", message, "Let it finish, then try again.") from None
