"""The list of the commands of `nwd-mcp`. Each imports its implementation lazily, to keep start-up fast."""

import typer

from nwd_gateway.cli.call import call
from nwd_gateway.cli.configure import configure
from nwd_gateway.cli.demo.command import demo
from nwd_gateway.cli.doctor import doctor
from nwd_gateway.cli.install import install, rollback, uninstall
from nwd_gateway.cli.routine.command import run
from nwd_gateway.cli.selftest.command import selftest
from nwd_gateway.cli.serve import serve

# A function's name is its command's name, and its docstring the help text.
_COMMANDS = (call, configure, demo, doctor, install, rollback, run, uninstall, selftest)


def build_app() -> typer.Typer:
    """Return the command tree. `serve` runs first, with or without a subcommand."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(invoke_without_command=True)(serve)
    for command in _COMMANDS:
        app.command()(command)
    return app
