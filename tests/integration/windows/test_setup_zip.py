"""The life cycle of an installation, from the built ZIP, in a profile with spaces and non-ASCII letters."""

import json
import os
import subprocess
import sys
import winreg
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import pytest
from distlib.scripts import ScriptMaker
from mcp import StdioServerParameters

from nwd_gateway.cli.mcp_client import connect_client
from nwd_host import __version__
from nwd_host.common.installations import API_ASSEMBLY, get_registry_key
from nwd_installer.bundle_build import find_compiler
from nwd_installer.manifest import MANIFEST_NAME, compute_hash, read_manifest
from tests import standin

_FAKE_COMPILER_SCRIPT = """#!python
import sys
with open(next(word[5:] for word in sys.argv if word.startswith("-out:")), "wb") as output:
    output.write(b"MZ")
"""


@pytest.fixture
def navisworks(tmp_path):
    """A program directory. Wine has no .NET Framework, so there a script that only writes a file replaces csc."""
    if find_compiler():
        return standin.build_installation(2025).directory
    (tmp_path / "csc.py").write_text(_FAKE_COMPILER_SCRIPT, encoding="utf-8")
    framework = Path(os.environ["SYSTEMROOT"], "Microsoft.NET/Framework64/v4.0.30319")
    maker = ScriptMaker(str(tmp_path), str(framework))
    maker.executable = sys.executable
    maker.make("csc.py")
    (directory := tmp_path / "Navisworks Manage 2025").mkdir()
    (directory / API_ASSEMBLY).write_bytes(b"MZ")
    return directory


@contextmanager
def simulate_later_version(setup_directory):
    runtime = setup_directory / "runtime"
    name = "Lib/site-packages/nwd_host/__init__.py"
    originals = {path: path.read_bytes() for path in (runtime / name, runtime / MANIFEST_NAME)}
    manifest = read_manifest(runtime)
    try:
        (runtime / name).write_text('__version__ = "99.0"\n', encoding="utf-8")
        manifest.version, manifest.files[name] = "99.0", compute_hash(runtime / name)
        (runtime / MANIFEST_NAME).write_text(manifest.model_dump_json(), encoding="utf-8")
        yield
    finally:
        for path, content in originals.items():
            path.write_bytes(content)


@pytest.mark.timeout(1200)
def test_install_upgrade_rollback_and_uninstall(setup_directory, navisworks, registry, building, tmp_path):
    profile = tmp_path / "Zoë Ż"
    home, roaming = profile / "nwd-mcp", profile / "Roaming"
    launcher = home / "server" / "current" / "nwd-mcp.exe"
    bundle = roaming / "Autodesk" / "ApplicationPlugins" / "nwd-mcp.bundle"
    (temp := profile / "Temp").mkdir(parents=True)
    # Another program's PYTHONHOME would stop a Python that followed it.
    variables = {"NWD_MCP_HOME": home, "APPDATA": roaming, "USERPROFILE": profile, "TEMP": temp, "PYTHONHOME": temp}
    variables = os.environ | {name: str(value) for name, value in variables.items()}
    registry(winreg.HKEY_LOCAL_MACHINE, rf"{get_registry_key('Manage', 2025)}\Location", Path=str(navisworks))

    def run_command(*command, status=0):
        completed = subprocess.run(command, env=variables, input="", capture_output=True, encoding="utf-8", check=False)
        assert completed.returncode == status, completed.stdout + completed.stderr
        return completed.stdout + completed.stderr

    def run_from_zip(*arguments):
        return run_command(setup_directory / "runtime" / "python.exe", "-I", "-m", "nwd_gateway", *arguments)

    def get_plugin_runtime_name():
        module = bundle / ElementTree.parse(bundle / "PackageContents.xml").find(".//ComponentEntry").get("ModuleName")
        assert module.read_bytes().startswith(b"MZ")
        library = Path(json.loads((module.parents[1] / "runtime.json").read_bytes())["library"])
        assert library.is_file()
        assert library.parents[1] == home / "runtimes"
        return library.parent.name

    assert "Navisworks Manage 2025: compile" in run_from_zip("install", "--dry-run")
    assert not home.exists()
    assert not roaming.exists()

    run_from_zip("install", "--client", "cursor")
    assert get_plugin_runtime_name().startswith(f"{__version__}-")
    entry = json.loads((profile / ".cursor" / "mcp.json").read_bytes())["mcpServers"]["nwd-mcp"]
    assert entry == {"command": str(launcher), "args": []}
    assert "installed already" in run_from_zip("install")

    with connect_client(StdioServerParameters(**entry, env=variables)) as client:
        with simulate_later_version(setup_directory):
            run_from_zip("install")
        assert get_plugin_runtime_name().startswith("99.0-")
        assert run_command(launcher, "--version").strip() == "nwd-mcp 99.0"
        client.call("open_file", path=str(building.structure))
        health = client.call("health_check")
        assert (health["gateway"]["version"], health["versions_agree"]) == (__version__, True)
        assert "Close Navisworks and the MCP client" in run_command(launcher, "uninstall", status=2)
    assert "No link is broken" in run_command(launcher, "doctor")

    run_command(launcher, "rollback")
    assert get_plugin_runtime_name().startswith(f"{__version__}-")
    assert run_command(launcher, "--version").strip() == f"nwd-mcp {__version__}"

    (home / "config.json").write_text("{}", encoding="utf-8")
    assert f"has ended: {temp / 'nwd-mcp-removed-'}" in run_command(launcher, "uninstall")
    assert not launcher.parent.exists()
    assert not bundle.exists()
    assert not (home / "runtimes").exists()
    run_from_zip("uninstall")
    assert {path.name for path in home.iterdir()} - {"recovery", "recent.json", "recent.lock"} == {"config.json"}
