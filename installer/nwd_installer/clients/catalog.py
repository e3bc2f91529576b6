"""The supported MCP clients, with the location and format of their configuration files."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from nwd_host.common.errors import NwdError
from nwd_installer.clients.config_file import ConfigFile, Entry
from nwd_installer.layout import get_roaming_directory
from nwd_installer.sandbox import glob_store_packages


class Client(NamedTuple):
    name: str
    title: str
    find_paths: Callable[[], list[Path]]
    section: str = "mcpServers"
    allows_comments: bool = False
    names_transport: bool = False
    headers_key: str | None = "headers"
    """None if the client's file cannot describe an HTTP server."""

    def open_config(self, path: Path) -> ConfigFile:
        """Read this client's configuration file at `path`."""
        return ConfigFile(path, self.section, comments=self.allows_comments)


def _find_claude_desktop_paths() -> list[Path]:
    """Return the files to edit. The Store build reads its private file if that exists, and else the shared one."""
    name = "claude_desktop_config.json"
    shared_path = get_roaming_directory() / "Claude" / name
    packages = [*glob_store_packages("Claude_*"), *glob_store_packages("Anthropic*Claude*")]
    private_paths = [package / "LocalCache" / "Roaming" / "Claude" / name for package in packages]
    if shared_path.exists():
        return [*(path for path in private_paths if path.exists()), shared_path]
    return private_paths or [shared_path]


def _build_path_finder(variable: str, default: str, name: str) -> Callable[[], list[Path]]:
    return lambda: [Path(os.environ.get(variable) or Path.home() / default, name)]


CLIENTS = {
    client.name: client
    for client in (
        Client("claude-desktop", "Claude Desktop", _find_claude_desktop_paths, headers_key=None),
        Client(
            "claude-code",
            "Claude Code",
            _build_path_finder("CLAUDE_CONFIG_DIR", "", ".claude.json"),
            names_transport=True,
        ),
        Client("cursor", "Cursor", lambda: [Path.home() / ".cursor" / "mcp.json"], allows_comments=True),
        Client(
            "vscode",
            "VS Code",
            lambda: [get_roaming_directory() / "Code" / "User" / "mcp.json"],
            section="servers",
            allows_comments=True,
            names_transport=True,
        ),
        Client(
            "codex",
            "Codex",
            _build_path_finder("CODEX_HOME", ".codex", "config.toml"),
            section="mcp_servers",
            headers_key="http_headers",
        ),
    )
}


class ClientConfig(NamedTuple):
    client: Client
    path: Path
    entry: Entry | None
    error_message: str | None = None


def read_client_configs() -> Iterator[ClientConfig]:
    """Yield every existing client configuration file, whether or not it has an nwd-mcp entry."""
    for client in CLIENTS.values():
        for path in filter(Path.exists, client.find_paths()):
            try:
                yield ClientConfig(client, path, client.open_config(path).entry)
            except NwdError as error:
                yield ClientConfig(client, path, None, error.message)
