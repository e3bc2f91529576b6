"""Writing the nwd-mcp entry. Unspecified options are preserved, so a read-only entry never becomes writable."""

import json
import re
import sys
from collections.abc import Callable, Iterable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from nwd_host.common.environment import mark_bimwright_toolsets
from nwd_host.common.errors import NwdError
from nwd_host.common.http_address import read_http_address
from nwd_host.common.settings import ensure_data_directory
from nwd_installer.clients.catalog import CLIENTS, Client
from nwd_installer.clients.config_file import ENTRY_NAME, Entry
from nwd_installer.layout import Layout

_VALUE_OPTIONS = ("--target", "--toolsets", "--open")
_STDIO_KEYS = ("command", "args")
_HTTP_KEYS = ("url", "headers", "http_headers")


class ClientEntryOptions(NamedTuple):
    """The requested options of an entry. None preserves the existing value."""

    target: str | None = None
    read_only: bool | None = None
    toolsets: str | None = None
    http: bool = False


def configure_client(
    layout: Layout,
    name: str,
    options: ClientEntryOptions,
    report: Callable[[str], None],
    *,
    path: Path | None = None,
    dry_run: bool = False,
) -> None:
    """Write the entry with `options` for the client `name`, to `path` or to the client's default files.

    `report` receives the progress messages. With `dry_run`, no file is written.
    """
    client = CLIENTS[name]
    paths = [path] if path else client.find_paths()
    try:
        files = [client.open_config(config_path) for config_path in paths]
    except NwdError:
        if dry_run:
            report(_format_entry(client, _build_entry(layout, client, {}, options)))
        raise
    for file in files:
        entry = _build_entry(layout, client, file.entry or {}, options)
        if entry == file.entry:
            report(f"{file.path} has this entry already:\n{_format_entry(client, entry)}")
        elif dry_run:
            report(f"Would write to {file.path}:\n{_format_entry(client, entry)}")
        else:
            # If a Store client created this directory, it would be a private copy that Navisworks cannot access.
            ensure_data_directory("targets")
            backup = file.write_entry(entry, private=options.http)
            report(f"Wrote to {file.path}:\n{_format_entry(client, entry)}")
            if backup:
                report(f"The earlier file is {backup}")
            report(f"Quit {client.title} and start it again.")


def format_allow_list(tool_names: Iterable[str]) -> str:
    """Return the permissions that allow `tool_names`, for Claude Code's settings.json."""
    rules = [f"mcp__{ENTRY_NAME}__{name}" for name in sorted(tool_names)]
    return json.dumps({"permissions": {"allow": rules}}, indent=2)


def _build_entry(layout: Layout, client: Client, existing: Entry, options: ClientEntryOptions) -> Entry:
    removed_keys = (*_STDIO_KEYS, "env", "cwd") if options.http else _HTTP_KEYS
    entry = {key: value for key, value in existing.items() if key not in removed_keys}
    if client.names_transport or "type" in entry:
        entry["type"] = "http" if options.http else "stdio"
    if options.http:
        return entry | _build_http_entry(client, options)
    # Without an installation, which IFC files do not need, the client starts the current interpreter.
    command, *module_arguments = (
        [str(layout.launcher)] if layout.launcher.exists() else [sys.executable, "-P", "-m", "nwd_gateway"]
    )
    return entry | {"command": command, "args": module_arguments + _build_arguments(existing, options)}


def parse_option_pairs(arguments: object) -> list[tuple[str, str]]:
    """Return the (option, value) pairs in `arguments`, the `args` of an entry."""
    return [pair for pair in pairwise(_split_arguments(arguments)) if pair[0] in _VALUE_OPTIONS]


def _split_arguments(arguments: object) -> list[str]:
    words = map(str, arguments) if isinstance(arguments, list) else ()
    return [part for word in words for part in (word.split("=", 1) if word.startswith("--") else [word])]


def _build_arguments(existing: Entry, options: ClientEntryOptions) -> list[str]:
    words = _split_arguments(existing.get("args"))
    if "--config" in words:
        message = "The entry has --config, whose file may hold restrictions that nwd-mcp would not read."
        raise NwdError("INVALID_ARGUMENT", message, "Move its settings to config.json, then remove that option.")
    requested = {"--target": options.target, "--toolsets": options.toolsets}
    from_bimwright = re.search(r"bimwright[\\/.]", str(existing.get("command")), re.IGNORECASE)
    pairs = [
        (option, mark_bimwright_toolsets(value) if from_bimwright and option == "--toolsets" else value)
        for option, value in parse_option_pairs(words)
        if requested.get(option) is None
    ]
    pairs += [(option, value) for option, value in requested.items() if value and value not in ("any", "all")]
    read_only = "--read-only" in words if options.read_only is None else options.read_only
    ordered = sorted(pairs, key=lambda pair: _VALUE_OPTIONS.index(pair[0]))
    restrictions = [flag for flag in ("--disable-send-code", "--disable-toolbaker") if flag in words]
    return [*(word for pair in ordered for word in pair), *["--read-only"] * read_only, *restrictions]


def _build_http_entry(client: Client, options: ClientEntryOptions) -> Entry:
    if client.headers_key is None:
        raise NwdError("UNSUPPORTED", f"{client.title}'s file cannot name an HTTP server.", "Leave out --http.")
    if options != ClientEntryOptions(http=True):
        message = (
            "With --http the server decides the target, the toolsets and the access. Received "
            f"target={options.target!r:.80}, toolsets={options.toolsets!r:.80} and read_only={options.read_only}."
        )
        raise NwdError("INVALID_ARGUMENT", message, "Give those options to `nwd-mcp --http`.")
    address = read_http_address()
    if address is None:
        raise NwdError("NOT_FOUND", "The HTTP server has never run.", "Start `nwd-mcp --http` first.")
    return {"url": address.url, client.headers_key: {"Authorization": f"Bearer {address.token}"}}


def _format_entry(client: Client, entry: Entry) -> str:
    """Format `entry` without tokens or environment values, because terminal output is pasted into bug reports."""
    secret_keys = ("env", "headers", "http_headers")
    redacted = {key: "(not shown)" if key in secret_keys else value for key, value in entry.items()}
    return json.dumps({client.section: {ENTRY_NAME: redacted}}, indent=2, ensure_ascii=False, default=str)
