"""`nwd-mcp configure`."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from nwd_host.common.errors import NwdError
from nwd_host.contract.primitive import Access

DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Print the plan and change nothing.")]


class ClientName(StrEnum):
    CLAUDE_DESKTOP = "claude-desktop"
    CLAUDE_CODE = "claude-code"
    CURSOR = "cursor"
    VSCODE = "vscode"
    CODEX = "codex"


def configure(
    context: typer.Context,
    client: Annotated[ClientName, typer.Argument(case_sensitive=False)],
    target: Annotated[str | None, typer.Option(metavar="YEAR", help="Pin a Navisworks year; `any` unpins.")] = None,
    read_only: Annotated[
        bool | None, typer.Option("--read-only/--writable", help="Left out, the entry keeps the access it has.")
    ] = None,
    toolsets: Annotated[str | None, typer.Option(metavar="A,B", help="These toolsets, `core` or `all`.")] = None,
    http: Annotated[bool, typer.Option("--http", help="Connect to `nwd-mcp --http` instead of starting one.")] = False,
    file: Annotated[Path | None, typer.Option(help="Edit this file, such as a project's, not the user's.")] = None,
    allow_list: Annotated[
        bool, typer.Option("--allow-list", help="Only print Claude Code's permissions for the read-only tools.")
    ] = False,
    dry_run: DryRunOption = False,
) -> None:
    """Add nwd-mcp to an MCP client's configuration, after backing the file up."""
    from nwd_installer.clients.configure import ClientEntryOptions, configure_client, format_allow_list
    from nwd_installer.layout import Layout

    if allow_list:
        if client != ClientName.CLAUDE_CODE:
            raise NwdError("INVALID_ARGUMENT", f"--allow-list requires the client claude-code. Received {client}.")
        typer.echo(format_allow_list(_list_read_only_tools()))
        return
    global_options = context.obj
    options = ClientEntryOptions(
        target or global_options.target,
        global_options.read_only or read_only,
        toolsets or global_options.toolsets,
        http,
    )
    _check_options(options.target, options.toolsets)
    try:
        configure_client(Layout.for_current_user(), client.value, options, typer.echo, path=file, dry_run=dry_run)
    except OSError as error:
        raise NwdError("HOST_ERROR", f"The file cannot be written: {error}.", "Close the client first.") from None


def _list_read_only_tools() -> list[str]:
    """Return the tools that change nothing, even when the server has write access."""
    from nwd_gateway.server.app import TOOLS

    return [name for name, tool in TOOLS.items() if tool.is_read_only(Access.WRITE)]


def _check_options(target: str | None, toolsets: str | None) -> None:
    """Validate `target` and `toolsets` here, because a client reports an invalid one only as a failed connection."""
    from nwd_host.common.installations import YEARS
    from nwd_host.common.settings import validate_settings

    if target and not (target in ("any", "ifc", "navisworks", *map(str, YEARS)) or re.fullmatch(r"\w+-[\w-]+", target)):
        hint = f"Give a year from {YEARS[0]} to {YEARS[-1]}, a target id, `ifc` or `any`."
        raise NwdError(
            "INVALID_ARGUMENT", f"--target is not a Navisworks year or a target id. Received {target[:80]!r}.", hint
        )
    if toolsets:
        from nwd_gateway.core.toolsets import select_tools
        from nwd_gateway.server.app import TOOLS

        select_tools(TOOLS, validate_settings({"toolsets": toolsets}))
