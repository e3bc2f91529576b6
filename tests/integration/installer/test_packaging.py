"""Installing from a wheel and from a git URL, outside the checkout. Both need the package index."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nwd_host import __version__
from nwd_host.common.build_stamp import FEED_VARIABLE
from tests import standin

CHECKOUT = Path(__file__).parents[3]
FEED = "https://example.org/repos/someone/nwd-mcp/releases"
ORIGINAL_ENVIRONMENT = dict(os.environ)
"""Captured before the fixtures move the profile, which holds uv's cache and settings."""

pytestmark = pytest.mark.timeout(900)


def run_command(*command, cwd, env=None):
    result = subprocess.run(command, cwd=cwd, env=env, input="", capture_output=True, encoding="utf-8", check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def run_uv(*arguments, cwd, **variables):
    run_command(sys.executable, "-m", "uv", *arguments, cwd=cwd, env=ORIGINAL_ENVIRONMENT | variables)


@pytest.fixture
def repository(tmp_path):
    """The files of the working tree, as one commit."""
    if not (CHECKOUT / ".git").exists():
        pytest.skip("this is not a git checkout")
    directory = tmp_path / "repository"
    for name in run_command("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT).split(
        "\0"
    ):
        if (CHECKOUT / name).is_file():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, directory / name)
    run_command("git", "init", "-q", cwd=directory)
    run_command("git", "add", ".", cwd=directory)
    run_command(
        "git", "-c", "user.name=Test", "-c", "user.email=test@example.org", "commit", "-qm", "Add all", cwd=directory
    )
    return directory


def install_and_check_health(requirement, directory):
    """Install `requirement` into a new environment in `directory`, and return its health report."""
    run_uv("venv", "--python", sys.executable, "environment", cwd=directory)
    scripts_directory = directory / "environment" / ("Scripts" if os.name == "nt" else "bin")
    run_uv("pip", "install", "--python", "environment", "-c", CHECKOUT / "constraints.txt", requirement, cwd=directory)
    assert "clash" in run_command(scripts_directory / "nwd-mcp", "demo", cwd=directory).lower()

    navisworks = standin.build_installation(standin.DEFAULT_YEAR)
    plan = run_command(
        scripts_directory / "nwd-mcp", "install", "--dry-run", "--navisworks-dir", navisworks.directory, cwd=directory
    )
    assert f"{navisworks.product}: compile" in plan
    [packaged] = (directory / "environment").glob("**/site-packages/nwd_installer/bundle_sources")
    assert len(list(packaged.rglob("*.cs"))) == len(list((CHECKOUT / "bundle").rglob("*.cs")))
    health = subprocess.run(
        [scripts_directory / "nwd-mcp", "call", "health_check"], input=b"", capture_output=True, check=False
    )
    return json.loads(health.stdout)


def test_a_wheel_built_from_a_release_tag_is_a_release_build(repository, tmp_path):
    run_command("git", "tag", f"v{__version__}", cwd=repository)
    run_uv("build", "--python", sys.executable, "--out-dir", tmp_path, cwd=repository, **{FEED_VARIABLE: FEED})
    health = install_and_check_health(next(tmp_path.glob("*.whl")), tmp_path)
    assert health["gateway"]["source_revision"] == run_command("git", "rev-parse", "HEAD", cwd=repository).strip()
    assert (health["gateway"]["development"], health["update_guidance"]["mode"]) == (False, "check_only")


def test_a_git_url_installs_a_development_build(repository, tmp_path):
    health = install_and_check_health(f"git+{repository.as_uri()}", tmp_path)
    assert health["gateway"]["source_revision"] == run_command("git", "rev-parse", "HEAD", cwd=repository).strip()
    assert (health["gateway"]["development"], health["update_guidance"]["mode"]) == (True, "none")
