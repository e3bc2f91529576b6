"""`nwd-mcp run`."""

from typing import Annotated

import typer

from nwd_gateway.cli.launch_options import LaunchOptions, ReadOnlyOption, TargetOption, exit_process


def run(
    context: typer.Context,
    routine: Annotated[str, typer.Argument(metavar="ROUTINE.toml", help="The files to open and the steps to run.")],
    target: TargetOption = None,
    read_only: ReadOnlyOption = False,
    check: Annotated[bool, typer.Option("--check", help="Only validate the routine.")] = False,
    log: Annotated[str | None, typer.Option(metavar="FILE", help="The log; logs/routines.jsonl if left out.")] = None,
) -> None:
    """Run the steps of a routine. Exit status: 0 done, 1 a step failed, 2 wrong usage, 3 a fail_if held."""
    from nwd_gateway.cli.routine.runner import run_routine

    options = context.obj.merge(LaunchOptions(target, read_only))
    exit_process(None, run_routine(routine, options, log, check_only=check))
