"""The `nwd-mcp` command. `commands.py` lists its subcommands."""

import io
import sys

from nwd_host.common.process_options import tune_process


def main() -> None:
    """Run the command line. The exit status is 2 after an NwdError."""
    tune_process()  # first, because it also speeds up the imports
    spare_host = None
    if "--open" in sys.argv and "--http" not in sys.argv:
        from nwd_gateway.hosts.ifc_process import IfcProcess

        # Opening a file waits for the host's imports, which need not wait for those of the argument parser.
        spare_host = IfcProcess()

    from nwd_gateway.cli.commands import build_app
    from nwd_host.common.errors import NwdError

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        build_app()(prog_name="nwd-mcp", obj=spare_host)
    except NwdError as error:
        print(f"nwd-mcp: {error.message} {error.hint}".strip(), file=sys.stderr)
        sys.exit(2)
