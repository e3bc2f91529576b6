"""A real installation: copy this Python, compile the bundle, and start the stand-in from the deployed files."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from mcp import StdioServerParameters

from nwd_gateway.cli.mcp_client import connect_client
from nwd_host.common.installations import API_ASSEMBLY, DIRECTORIES_VARIABLE, read_installation
from nwd_installer.bundle_build import compile_csharp
from nwd_installer.layout import Layout
from tests import standin


def run_command(*command, status=0):
    result = subprocess.run(command, input="", capture_output=True, encoding="utf-8", check=False)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


@pytest.mark.timeout(900)
def test_navisworks_responds_through_the_launcher(home, profile, building, tmp_path, monkeypatch):
    installation = standin.build_installation(standin.DEFAULT_YEAR)
    (invalid_directory := tmp_path / "Navisworks Simulate 2023").mkdir()
    (invalid_directory / API_ASSEMBLY).write_bytes(b"not an assembly")
    monkeypatch.setenv(DIRECTORIES_VARIABLE, str(invalid_directory))
    output = run_command(
        sys.executable, "-m", "nwd_gateway", "install", "--navisworks-dir", installation.directory, status=1
    )
    assert "Navisworks Simulate 2023: FAILED" in output
    assert f"{installation.product}: compiled" in output
    monkeypatch.delenv(DIRECTORIES_VARIABLE)

    layout = Layout.for_current_user()
    launcher = home / "server" / "current" / layout.launcher.name
    [runtime] = layout.runtimes.iterdir()
    assert not list(runtime.rglob("_pytest")), "only what nwd-mcp needs is copied"
    assert "installed already" in run_command(launcher, "install")

    with standin.run_standin(home, appdata=profile / "Roaming") as navisworks:
        loaded = [Path(mapping.path) for mapping in psutil.Process(navisworks.pid).memory_maps()]
        for name in ("python3", "_pydantic_core"):
            assert {path.is_relative_to(runtime) for path in loaded if name in path.name.split(".")[0]} == {True}
        with connect_client(StdioServerParameters(command=str(launcher), env=dict(os.environ))) as client:
            client.call("open_file", path=str(navisworks.prepare_scene(building[0])))
            assert client.call("find_items_by_name", name="Column")["total"] > 0
            health = client.call("health_check")
            assert (health["host"]["id"], health["versions_agree"]) == (navisworks.target_id, True)

        assert f"ok     UI thread   {navisworks.target_id} answered" in run_command(launcher, "doctor")
        with navisworks.show_dialog("Licence expired"):
            output = run_command(launcher, "doctor", status=1)
        assert "First broken link: UI thread" in output
        assert "'Licence expired'" in output
        assert f"process {navisworks.pid}" in run_command(launcher, "uninstall", status=2)

    shutil.rmtree(next(runtime.glob("**/*-packages/pydantic")))
    with standin.run_standin(home, appdata=profile / "Roaming", must_start=False):
        output = run_command(sys.executable, "-m", "nwd_gateway", "doctor", status=1)
    assert "BROKEN plug-in     The plug-in failed to start" in output
    assert "First broken link: runtime" in output

    run_command(sys.executable, "-m", "nwd_gateway", "uninstall")
    assert not layout.runtimes.exists()
    assert not layout.bundle.exists()


def test_a_directory_without_a_year_in_its_name_is_identified_by_its_api_version(tmp_path):
    standin.require_mono()
    (tmp_path / "Version.cs").write_text(
        '[assembly: System.Reflection.AssemblyVersion("19.0.1366.6")]', encoding="ascii"
    )
    compile_csharp(tmp_path, tmp_path / "program" / API_ASSEMBLY, [], ["ANY"])
    assert read_installation(tmp_path / "program").year == 2022
