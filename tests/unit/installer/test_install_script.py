"""install.ps1 under PowerShell, with a fake python.exe that prints its arguments."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import nwd_installer

pytestmark = pytest.mark.skipif(os.name == "nt" or not shutil.which("pwsh"), reason="scripts/test-wine brings pwsh")


@pytest.fixture
def setup_directory(tmp_path):
    directory = tmp_path / "Büro [2] set-up"
    (directory / "runtime").mkdir(parents=True)
    shutil.copy(Path(nwd_installer.__file__).with_name("install.ps1"), directory)
    python = directory / "runtime" / "python.exe"
    python.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\nexit 7\n', encoding="utf-8")
    python.chmod(0o755)
    return directory


def run_script(directory, *arguments):
    offline = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    command = ["pwsh", "-NoProfile", "-NonInteractive", "-File", directory / "install.ps1", *arguments]
    return subprocess.run(command, env=os.environ | offline, capture_output=True, encoding="utf-8", check=False)


@pytest.mark.parametrize(
    ("script_arguments", "expected_arguments"),
    [
        ([], ["install"]),
        (["-WhatIf", "-Client", "Cursor"], ["install", "--client", "cursor", "--dry-run"]),
        (["-NavisworksDir", "D:\\Autodesk 2025\\"], ["install", "--navisworks-dir", "D:\\Autodesk 2025"]),
        (["-Rollback"], ["rollback"]),
        (["-Uninstall", "-Purge", "-WhatIf"], ["uninstall", "--purge", "--dry-run"]),
    ],
)
def test_the_script_delegates_to_the_installer_and_returns_its_exit_status(
    setup_directory, script_arguments, expected_arguments
):
    result = run_script(setup_directory, *script_arguments)
    assert result.stdout.splitlines() == ["-I", "-m", "nwd_gateway", *expected_arguments]
    assert result.returncode == 7


def test_the_script_fails_without_the_runtime(setup_directory):
    shutil.rmtree(setup_directory / "runtime")
    result = run_script(setup_directory)
    assert result.returncode == 2
    assert "Unpack the whole ZIP" in result.stderr
