"""An isolated user profile for the installer's tests."""

import pytest


@pytest.fixture(autouse=True)
def profile(tmp_path, monkeypatch):
    """A temporary user profile, without Navisworks plug-ins or MCP clients."""
    directory = tmp_path / "Zoë O'Neill"
    for name, path in {"HOME": "", "USERPROFILE": "", "APPDATA": "Roaming", "LOCALAPPDATA": "Local"}.items():
        monkeypatch.setenv(name, str(directory / path))
    for name in ("CODEX_HOME", "CLAUDE_CONFIG_DIR", "PROGRAMDATA"):
        monkeypatch.delenv(name, raising=False)
    return directory
