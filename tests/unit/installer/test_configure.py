import json
import os
import sys
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nwd_gateway.cli.configure import ClientName
from nwd_gateway.server.app import TOOLS
from nwd_gateway.server.mcp_server import describe_tool
from nwd_host.common.errors import NwdError
from nwd_host.common.http_address import HttpAddress, write_http_address
from nwd_host.contract.primitive import Access
from nwd_installer.clients import json_text
from nwd_installer.clients.catalog import CLIENTS

FILES = {
    "claude-desktop": ("Roaming/Claude/claude_desktop_config.json", "mcpServers"),
    "claude-code": (".claude.json", "mcpServers"),
    "cursor": (".cursor/mcp.json", "mcpServers"),
    "vscode": ("Roaming/Code/User/mcp.json", "servers"),
    "codex": (".codex/config.toml", "mcp_servers"),
}


def write_client_file(profile, client, content):
    path = profile / FILES[client][0]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read_entry(profile, client):
    name, section = FILES[client]
    text = (profile / name).read_text(encoding="utf-8-sig")
    return (tomllib.loads(text) if client == "codex" else json_text.parse_json(text, comments=True))[section]["nwd-mcp"]


def test_the_command_offers_every_client():
    assert set(ClientName) == set(CLIENTS) == set(FILES)


@pytest.mark.parametrize("client", FILES)
def test_each_client_gets_the_launcher_and_the_options(setup, command, profile, client):
    command("install")
    command("configure", client, "--target", "2026", "--read-only")
    entry = read_entry(profile, client)
    assert (entry["command"], entry["args"]) == (str(setup.layout.launcher), ["--target", "2026", "--read-only"])
    assert "already" in command("configure", client, "--target", "2026", "--read-only")
    assert not list(profile.rglob("*.bak"))


@pytest.mark.parametrize(
    ("client", "text"),
    [
        (
            "claude-desktop",
            '\ufeff{\r\n\t"mcpServers": {\r\n\t\t"büro": {"command": "a//b"}\r\n\t},\r\n\t"n": 1.50\r\n}',
        ),
        ("claude-code", '{"projects":{"C:/a":{"mcpServers":{}}},"id":12345678901234567890,"x":"\\ud83d"}'),
        ("vscode", '// mine\n{\n  /* "servers": {} */\n  "servers": { // none yet\n  },\n  "inputs": [1,],\n}\n'),
        ("vscode", "// nothing yet"),
        ("cursor", ""),
        (
            "codex",
            "# mine\r\nmodel = \"o\"  # fast\r\n\r\n[mcp_servers.other]\r\ncommand = 'C:\\x'\r\n\r\n[tui]\r\na = 1\r\n",
        ),
    ],
)
def test_the_file_is_backed_up_and_keeps_all_original_bytes(command, profile, client, text):
    path = write_client_file(profile, client, text)
    command("configure", client)
    assert read_entry(profile, client)["command"] == sys.executable
    written = iter(path.read_bytes())
    assert all(byte in written for byte in text.encode())
    assert [backup.read_bytes() for backup in path.parent.glob("*.bak")] == [text.encode()]


@pytest.mark.parametrize(
    ("client", "content", "cause"),
    [
        ("claude-desktop", '{"mcpServers": {', "line 1"),
        ("claude-desktop", '{"a": 1} // the client would not read this', "Extra data"),
        ("claude-code", "[]", "not an object"),
        ("cursor", '{"mcpServers": []}', "mcpServers is not an object"),
        ("cursor", "{}".encode("utf-16"), "UTF-16"),
        ("cursor", '{"a": "ü"}'.encode("cp1252"), "not UTF-8"),
        ("vscode", "[" * 100_000, "recursion|Stack"),
        ("codex", "[mcp_servers", "Expected"),
    ],
    ids=range(8),
)
def test_a_file_that_cannot_be_parsed_is_not_modified(command, profile, client, content, cause):
    path = write_client_file(profile, client, content)
    before = path.read_bytes()
    with pytest.raises(NwdError, match=f"not modified.*({cause})"):
        command("configure", client)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("client", "text"),
    [
        ("cursor", '{"mcpServers": {"nwd-mcp": {"args": ["--read-only", "--target=2024"], "env": {"KEY": "secret"}}}}'),
        (
            "codex",
            '[mcp_servers.nwd-mcp]\nargs = ["--read-only", "--target=2024"]\n[mcp_servers.nwd-mcp.env]\nKEY = "secret"',
        ),
        ("codex", 'mcp_servers = {nwd-mcp = {args = ["--read-only", "--target=2024"], env = {KEY = "secret"}}}'),
    ],
)
def test_an_entry_keeps_its_environment_and_access_unless_overridden(setup, command, profile, client, text):
    command("install")
    write_client_file(profile, client, text)
    assert "secret" not in command("configure", client, "--toolsets", "core")
    entry = read_entry(profile, client)
    assert entry["args"] == ["--target", "2024", "--toolsets", "core", "--read-only"]
    assert entry["env"] == {"KEY": "secret"}
    command("configure", client, "--writable", "--target", "any", "--toolsets", "all")
    assert read_entry(profile, client)["args"] == []


def test_the_store_build_of_claude_desktop_gets_the_file_that_it_reads(command, profile):
    package = profile / "Local/Packages/Claude_pzs8sxrjxfjjc"
    package.mkdir(parents=True)
    private_path = package / "LocalCache/Roaming/Claude/claude_desktop_config.json"
    command("configure", "claude-desktop")
    assert list(profile.rglob("*.json")) == [private_path]

    shared_path = write_client_file(profile, "claude-desktop", '{"mcpServers": {"other": {}}}')
    command("configure", "claude-desktop", "--read-only")
    assert all(b"--read-only" in path.read_bytes() for path in (private_path, shared_path))

    # A new private file would hide the servers of the shared one.
    private_path.unlink()
    command("configure", "claude-desktop", "--writable")
    assert not private_path.exists()


@pytest.mark.skipif(os.name == "nt", reason="POSIX modes and links")
def test_a_symlink_and_its_permissions_are_preserved(command, profile, tmp_path):
    real_path = write_client_file(profile, "cursor", "{}").rename(tmp_path / "dotfile.json")
    real_path.chmod(0o640)
    (symlink := profile / FILES["cursor"][0]).symlink_to(real_path)
    command("configure", "cursor")
    assert symlink.is_symlink()
    assert real_path.stat().st_mode & 0o777 == 0o640
    assert read_entry(profile, "cursor")


def test_an_http_entry_carries_the_token_and_never_prints_it(command, profile):
    with pytest.raises(NwdError, match="never run"):
        command("configure", "codex", "--http")
    address = HttpAddress(url="http://127.0.0.1:8765/mcp", token="ab" * 32)
    write_http_address(address)
    command("configure", "codex")
    assert address.token not in command("configure", "codex", "--http")
    assert read_entry(profile, "codex") == {
        "url": address.url,
        "http_headers": {"Authorization": f"Bearer {address.token}"},
    }
    with pytest.raises(NwdError, match="the server decides"):
        command("configure", "codex", "--http", "--read-only")


@pytest.mark.parametrize("options", [("--target", "2019"), ("--toolsets", "clashes")])
def test_an_invalid_option_writes_nothing(command, profile, options):
    with pytest.raises(NwdError):
        command("configure", "cursor", *options)
    assert not profile.exists()


def test_the_allow_list_is_exactly_the_read_only_tools(command, profile):
    allowed = json.loads(command("configure", "claude-code", "--allow-list"))["permissions"]["allow"]
    listed = [describe_tool(tool, Access.WRITE) for tool in TOOLS.values()]
    assert set(allowed) == {f"mcp__nwd-mcp__{tool.name}" for tool in listed if tool.annotations.read_only_hint}
    assert "mcp__nwd-mcp__nwd_find_items" in allowed
    assert "mcp__nwd-mcp__nwd_execute_search_set" not in allowed
    assert not profile.exists()


KEYS = st.sampled_from(["a", "b", "//", '"}', ",]", "/*"])
LEAVES = st.none() | st.integers() | KEYS | st.lists(KEYS, max_size=2)
VALUES = LEAVES | st.dictionaries(KEYS, LEAVES, max_size=3)


@settings(max_examples=60, deadline=None, database=None)
@given(st.dictionaries(KEYS, VALUES, max_size=3), st.sampled_from([None, 1, "\t"]))
def test_setting_a_member_changes_no_other(document, indent):
    written = json_text.set_member(json.dumps(document, indent=indent), ["a", "b"], [1])
    nested = document["a"] if isinstance(document.get("a"), dict) else {}
    assert json.loads(written) == document | {"a": nested | {"b": [1]}}
