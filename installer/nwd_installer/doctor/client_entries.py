"""Checks of the MCP clients' entries for the gateway."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath

from nwd_host.common.http_address import read_http_address
from nwd_host.common.installations import Installation
from nwd_host.common.settings import get_data_root
from nwd_installer.clients.catalog import CLIENTS, ClientConfig, read_client_configs
from nwd_installer.clients.config_file import Entry
from nwd_installer.clients.configure import parse_option_pairs
from nwd_installer.doctor.finding import Finding
from nwd_installer.layout import Layout

_SANDBOX_COMMANDS = ("wsl", "docker", "podman", "ssh")


def check_clients(layout: Layout, installations: Sequence[Installation]) -> Iterator[Finding]:
    """Yield the findings for every client's entry, compared with `layout` and the Navisworks `installations`."""
    files = list(read_client_configs())
    for file in files:
        siblings = [other for other in files if other.client == file.client and other.entry]
        if file.error_message:
            # The user may not intend to connect this client.
            has_any_entry = any(other.entry for other in files)
            yield Finding("client", "note" if has_any_entry else "broken", file.error_message, "Correct that file.")
        elif file.entry is not None:
            yield _check_entry(layout, file, file.entry, installations)
        elif siblings and file.path == file.client.find_paths()[0]:
            text = f"The Store build of {file.client.title} reads {file.path}, and the entry is in another file."
            yield Finding("client", "broken", text, _format_configure_hint(file))
    if not any(file.entry is not None for file in files):
        fix = f"Run `nwd-mcp configure CLIENT`, with one of {', '.join(CLIENTS)}."
        yield Finding("client", "note", "No MCP client has an entry named nwd-mcp in the user's own file.", fix)


def _format_configure_hint(file: ClientConfig, options: str = "") -> str:
    return f"Run `nwd-mcp configure {file.client.name}{options}`, then restart {file.client.title}."


def _check_entry(layout: Layout, file: ClientConfig, entry: Entry, installations: Sequence[Installation]) -> Finding:
    def build_failure(problem: str, fix: str) -> Finding:
        return Finding("client", "broken", f"The entry for {file.client.title} {problem} ({file.path}).", fix)

    if entry.get("disabled") is True or entry.get("enabled") is False:
        return build_failure("is switched off", f"Switch it on in {file.client.title}.")
    if "url" in entry:
        address = read_http_address()
        if not (address and entry["url"] == address.url and address.token in str(entry)):
            return build_failure(
                "has another address or token than `nwd-mcp --http`", _format_configure_hint(file, " --http")
            )
        return Finding("client", "ok", f"{file.client.title} connects to {address.url}, while that server runs.")

    command = str(entry.get("command", ""))
    variables = entry["env"] if isinstance(entry.get("env"), dict) else {}
    data_root = str(variables.get("NWD_MCP_HOME", "")).strip()
    year = dict(parse_option_pairs(entry.get("args"))).get("--target", "")
    if PureWindowsPath(command).stem.lower() in _SANDBOX_COMMANDS:
        return build_failure(
            "runs the gateway in a sandbox, away from Navisworks' discovery files", _format_configure_hint(file)
        )
    if not shutil.which(command):
        return build_failure(f"starts {command!r}, which is not there", _format_configure_hint(file))
    if layout.launcher.exists() and Path(shutil.which(command) or command).resolve() != layout.launcher.resolve():
        return build_failure(
            f"starts {command!r}, which upgrades do not reach, and not the launcher", _format_configure_hint(file)
        )
    if installations and data_root and Path(data_root).expanduser().resolve() != get_data_root().resolve():
        fix = "Remove NWD_MCP_HOME from the entry, or set it for your Windows user so that Navisworks has it too."
        return build_failure(
            f"looks for discovery files in {data_root}, but Navisworks writes them to {get_data_root()}", fix
        )
    if year.isdigit() and int(year) not in [installation.year for installation in installations]:
        return build_failure(
            f"is pinned to Navisworks {year}, which is not installed", _format_configure_hint(file, " --target any")
        )
    return Finding("client", "ok", f"{file.client.title} starts {command}")
