"""`nwd-mcp call`: one tool call from a shell."""

import sys
from typing import Annotated, Any

import typer

from nwd_gateway.cli.launch_options import (
    LaunchOptions,
    OpenOption,
    ReadOnlyOption,
    TargetOption,
    ToolsetsOption,
    exit_process,
)
from nwd_host.common.errors import NwdError


def call(
    context: typer.Context,
    tool: Annotated[str, typer.Argument(help="The tool, with or without nwd_.")],
    arguments: Annotated[list[str] | None, typer.Argument(metavar="KEY=VALUE...", help="Lists as JSON.")] = None,
    target: TargetOption = None,
    read_only: ReadOnlyOption = False,
    toolsets: ToolsetsOption = None,
    files: OpenOption = None,
    save: Annotated[bool, typer.Option("--save", help="Then save the document and its edited IFC files.")] = False,
    save_as: Annotated[
        str | None, typer.Option(metavar="FILE", help="As --save, with the document in a new file.")
    ] = None,
) -> None:
    """Call one tool, wait for it and print its reply. The exit status is 1 if the tool or the save failed."""
    tool_arguments = _parse_argument_pairs(arguments or [])
    options = context.obj.merge(LaunchOptions(target, read_only, toolsets, tuple(files or ())))
    session = options.start_session()

    from nwd_gateway.cli.progress import call_with_progress
    from nwd_gateway.cli.unsaved_work import close_session, save_work
    from nwd_gateway.server.dispatch import find_tool

    if should_save := save or save_as is not None:
        find_tool(session, "nwd_save_file")
    outcome = call_with_progress(session, tool, tool_arguments)
    print(outcome.text, flush=True)
    saves = save_work(session, save_as) if should_save and not outcome.failed else []
    for saved in saves:
        error = saved.body.get("error")
        print(
            f"Not saved: {error['message']} {error['hint']}" if error else f"Saved {saved.body['saved']}",
            file=sys.stderr,
        )
    for notice in close_session(session):
        print(notice, file=sys.stderr)
    exit_process(None, int(any(result.failed for result in (outcome, *saves))))


def _parse_argument_pairs(pairs: list[str]) -> dict[str, Any]:
    """Parse KEY=VALUE `pairs`. Values stay strings, which every argument accepts; a repeated key makes a list."""
    values_by_key: dict[str, list[Any]] = {}
    for pair in pairs:
        key, separator, text = pair.partition("=")
        if not separator:
            raise NwdError("INVALID_ARGUMENT", f"The argument {pair[:80]!r} is not KEY=VALUE.")
        values_by_key.setdefault(key, []).append(text)
    return {key: values[0] if len(values) == 1 else values for key, values in values_by_key.items()}
