"""The product's Windows-only paths: code page, registry and file permissions."""

import locale
import shutil
import tempfile
import winreg

import pytest
import win32api
import win32security

from nwd_gateway.cli.selftest.runner import run_selftest
from nwd_host.common.installations import API_ASSEMBLY, Installation, find_installations, get_registry_key
from nwd_host.common.processes import is_process_running
from nwd_host.common.settings import Settings
from nwd_host.contract import discovery
from tests.support.harness import start_gateway

NON_ASCII_NAME = "Büro Çà et Łódź 工事"


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    (path := tmp_path_factory.mktemp("windows") / NON_ASCII_NAME).mkdir()
    return path


@pytest.fixture(scope="module")
def agent(directory, building):
    model = shutil.copy(building.structure, directory / "Tragwerk ü Ż.ifc")
    with start_gateway(directory / "data", "--open", model) as agent:
        yield agent


def test_text_outside_the_code_page_survives_stdio(agent, directory):
    assert locale.getencoding() == "cp1252"
    assert agent.call("get_document_info")["title"].startswith("Tragwerk ü Ż")
    assert "柱 Ż" in agent.expect_error("get_selection_set_items", name="柱 Ż")["message"]
    assert agent.call("find_items_by_name", name="Column")["total"] > 0


def test_every_toolset_works_in_a_non_ascii_directory(directory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(directory))
    report = run_selftest(Settings(target="ifc"), print)
    assert not report.failed


def test_only_the_user_can_read_a_discovery_file(agent, directory):
    agent.call("get_document_info")
    [path] = (directory / "data" / "targets").glob("*.json")
    descriptor = win32security.GetFileSecurity(str(path), win32security.DACL_SECURITY_INFORMATION)
    acl = descriptor.GetSecurityDescriptorDacl()
    allowed = {win32security.ConvertSidToStringSid(acl.GetAce(index)[2]) for index in range(acl.GetAceCount())}
    token = win32security.OpenProcessToken(win32api.GetCurrentProcess(), win32security.TOKEN_QUERY)
    user = win32security.ConvertSidToStringSid(win32security.GetTokenInformation(token, win32security.TokenUser)[0])
    system, administrators, owner = "S-1-5-18", "S-1-5-32-544", "S-1-3-4"
    assert allowed & {user, owner}
    assert allowed <= {user, system, administrators, owner}


def test_a_running_host_is_identified_by_its_start_time(agent, directory, monkeypatch):
    target = agent.call("get_current_target")["target"]
    monkeypatch.setenv("NWD_MCP_HOME", str(directory / "data"))
    [target_file] = discovery.find_running_targets()
    assert target_file.id == target["id"]
    assert not is_process_running(target_file.pid, target_file.started - 60)


def test_only_supported_and_present_installations_are_found(registry, directory):
    def register_installation(edition, year, *, present=True):
        (program := directory / f"{edition} {year}").mkdir()
        if present:
            (program / API_ASSEMBLY).touch()
        registry(winreg.HKEY_LOCAL_MACHINE, rf"{get_registry_key(edition, year)}\Location", Path=f"{program}\\")
        return Installation(year, edition, program)

    expected = [
        register_installation("Manage", 2022),
        register_installation("Simulate", 2022),
        register_installation("Manage", 2027),
    ]
    register_installation("Manage", 2024, present=False)
    register_installation("Manage", 2021)
    register_installation("Freedom", 2025)
    assert get_registry_key("Manage", 2025) == r"SOFTWARE\Autodesk\Navisworks Manage\22.0"
    assert find_installations() == expected
