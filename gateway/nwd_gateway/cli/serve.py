"""`nwd-mcp` with no subcommand."""

import sys
from typing import Annotated

import typer

from nwd_gateway.cli.launch_options import (
    LaunchOptions,
    OpenOption,
    ReadOnlyOption,
    TargetOption,
    ToolsetsOption,
    exit_process,
)
from nwd_gateway.server.lazy_mcp import defer_imports_of_mcp, defer_model_builds
from nwd_host import __version__
from nwd_host.common.errors import NwdError
from nwd_host.common.process_options import freeze_allocations
from nwd_host.common.settings import start_logging
from nwd_host.contract.primitive import Access

_STARTUP_SWITCH_INTERVAL_S = 0.0005


def serve(
    context: typer.Context,
    target: TargetOption = None,
    read_only: ReadOnlyOption = False,
    toolsets: ToolsetsOption = None,
    files: OpenOption = None,
    disable_send_code: Annotated[
        bool, typer.Option("--disable-send-code", help="Offer no tool that runs a script or an add-in.")
    ] = False,
    disable_toolbaker: Annotated[bool, typer.Option("--disable-toolbaker", help="Offer no ToolBaker tool.")] = False,
    http: Annotated[bool, typer.Option("--http", help="Serve streamable HTTP on 127.0.0.1.")] = False,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="With --http: the first of ten to try; 8765 if left out.")
    ] = None,
    allow_write: Annotated[
        bool, typer.Option("--allow-write", help="With --http: offer the tools that write.")
    ] = False,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """An MCP server for Autodesk Navisworks and IFC files. With no command, it serves on stdio."""
    if version:
        print(f"nwd-mcp {__version__}")
        raise typer.Exit
    options = context.obj = LaunchOptions(
        target, read_only, toolsets, tuple(files or ()), disable_send_code, disable_toolbaker, spare_host=context.obj
    )
    if not http and (allow_write or port is not None):
        raise NwdError("INVALID_ARGUMENT", f"{'--allow-write' if allow_write else f'--port={port}'} requires --http.")
    if context.invoked_subcommand in (None, "call", "run"):
        start_logging("gateway")
    if context.invoked_subcommand:
        return
    if http:
        _serve_http(options, Access.WRITE if allow_write else Access.VIEW, port)
    else:
        defer_imports_of_mcp()
        defer_model_builds()
        switch_interval_s = sys.getswitchinterval()
        # The thread that opens the files waits this long for the importing thread after each of its socket calls.
        sys.setswitchinterval(_STARTUP_SWITCH_INTERVAL_S)
        with freeze_allocations():
            session = options.start_session()

            from nwd_gateway.server.mcp_server import serve_stdio

        sys.setswitchinterval(switch_interval_s)
        serve_stdio(session)
        exit_process(session, 0)


def _serve_http(options: LaunchOptions, access: Access, port: int | None) -> None:
    from nwd_gateway.core.toolsets import select_tools
    from nwd_gateway.server.app import TOOLS
    from nwd_gateway.server.http.application import DEFAULT_PORT, serve_http
    from nwd_gateway.storage.user_files import resolve_input_file

    # Invalid options must fail at start-up, not on the first client's request.
    settings = options.load_settings()
    select_tools(TOOLS, settings)
    for file in options.files:
        resolve_input_file(file)
    first_port = DEFAULT_PORT if port is None else port
    serve_http(settings, lambda: options.start_session(access, prestart_host=False), first_port)
    exit_process(None, 0)
