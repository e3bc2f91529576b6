"""Line coverage of the plug-in in a stand-in, recorded if NWD_STANDIN_COVERAGE names a directory for the data."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

DATA_DIRECTORY = os.environ.get("NWD_STANDIN_COVERAGE")
PYTHON_PATH = [Path(__file__).with_name("measured")] if DATA_DIRECTORY else []


def get_mono_options(year):
    """Return the options with which Mono records the coverage of the bundle for `year`."""
    if not DATA_DIRECTORY:
        return []
    filter_path = PYTHON_PATH[0] / "assemblies.txt"
    return [f"--profile=coverage:output=+{DATA_DIRECTORY}/bundle-{year},covfilter-file={filter_path}"]


def flush_data(standin):
    """Quit `standin` if coverage is recorded, because Mono writes its data only at an orderly exit."""
    if DATA_DIRECTORY and standin.process.poll() is None:
        with suppress(OSError, ValueError, subprocess.TimeoutExpired):
            standin.run_command("quit")
            standin.process.wait(30)
