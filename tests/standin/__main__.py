"""Run a stand-in with the plug-in until standard input closes. `scripts/standin` calls this."""

import argparse
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from nwd_host.common import settings
from tests.standin import DEFAULT_YEAR, YEARS, build_installation, run_standin
from tests.standin.build import install_bundle


def main():
    parser = argparse.ArgumentParser(prog="scripts/standin", description=__doc__)
    parser.add_argument("--year", type=int, choices=YEARS, default=DEFAULT_YEAR)
    parser.add_argument("--costs", action="store_true", help="charge the published per-call costs of the real API")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="nwd-mcp-appdata-") as directory:
        install_bundle(Path(directory), build_installation(options.year))
        with run_standin(settings.get_data_root(), options.year, appdata=Path(directory)) as standin:
            standin.run_command("charge_costs", on=options.costs)
            print("ready", flush=True)
            sys.stdin.buffer.read()
            # An orderly exit removes the target file. `run_standin` kills a stand-in that does not exit.
            with suppress(OSError, ValueError, subprocess.TimeoutExpired):
                standin.run_command("quit")
                standin.process.wait(timeout=10)


if __name__ == "__main__":
    main()
