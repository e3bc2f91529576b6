import pytest
from typer.testing import CliRunner

from nwd_gateway.cli.commands import build_app
from tests.support.user_profile import profile  # noqa: F401 - a fixture
from tests.unit.installer.minimal_setup import MinimalSetup


@pytest.fixture
def command():
    """A function that runs a command in this process and returns its output. It propagates NwdError."""

    def run_command(*arguments, status=0):
        result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run_command


@pytest.fixture
def setup(tmp_path, home, monkeypatch):
    return MinimalSetup(tmp_path, monkeypatch)
