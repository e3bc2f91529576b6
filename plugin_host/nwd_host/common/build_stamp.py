"""The source revision of this build. The wheel's build hook runs this file, so it uses only the standard library."""

import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

STAMP_NAME = "stamp.json"
FEED_VARIABLE = "NWD_MCP_STAMP_FEED"
"""Set during a release build to the URL that the health check queries for updates."""


class BuildStamp(NamedTuple):
    revision: str | None = None
    release: bool = False
    """Built from the unmodified tag of its version. Any other build is a development build."""
    release_feed: str | None = None

    def to_json(self) -> str:
        """Return the content of `STAMP_NAME`."""
        return json.dumps(self._asdict())


def read_packaged_stamp() -> BuildStamp | None:
    """Return the stamp that the build wrote into the package, or None in a checkout."""
    path = Path(__file__).parents[1] / STAMP_NAME
    return BuildStamp(**json.loads(path.read_bytes())) if path.is_file() else None


def read_build_stamp(version: str) -> BuildStamp:
    """Return the stamp of the running code, which has `version`: the packaged one, or that of its checkout."""
    return read_packaged_stamp() or read_checkout_stamp(Path(__file__).parents[3], version)


def read_checkout_stamp(checkout: Path, version: str) -> BuildStamp:
    """Return the stamp of the git working tree `checkout`, whose package has `version`."""
    revision = _run_git(checkout, "rev-parse", "HEAD") if (checkout / ".git").exists() else None
    release = (
        revision is not None and _run_git(checkout, "describe", "--tags", "--exact-match", "--dirty") == f"v{version}"
    )
    return BuildStamp(revision, release, os.environ.get(FEED_VARIABLE) or None)


def get_setup_zip_name(version: object) -> str:
    """Return the file name of the setup ZIP of `version`, which is also its asset name in a release."""
    return f"nwd-mcp-{version}-win-x64.zip"


def _run_git(checkout: Path, *arguments: str) -> str | None:
    try:
        result = subprocess.run(
            ["git", "-C", checkout, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            timeout=5,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError, subprocess.SubprocessError:
        return None
    return result.stdout.decode(errors="replace").strip()
