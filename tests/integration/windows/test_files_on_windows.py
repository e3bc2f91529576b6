import os
import subprocess
import sys
import winreg
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from nwd_gateway.core.pagination import Page
from nwd_gateway.features.documents.recent_files import list_recent_documents
from nwd_gateway.hosts import detached_process
from nwd_host.common.installations import get_registry_key
from nwd_host.contract.document import RevisionClock
from nwd_host.ifc.document import IfcDocument
from nwd_host.ifc.model import IfcModel
from nwd_host.ifc.project_file import ProjectFile

FILETIME_2027_01_01 = 134_432_352_000_000_000


def test_a_years_recent_files_come_from_the_registry_in_menu_order(registry, tmp_path):
    def add_menu_entry(number, **values):
        registry(winreg.HKEY_CURRENT_USER, rf"{get_registry_key('Manage', 2025)}\Recent File List\{number}", **values)

    (existing_path := tmp_path / "Süd.nwf").touch()
    add_menu_entry("10", Path=r"C:\gone\tenth.nwd", LastOpened=str(FILETIME_2027_01_01))
    add_menu_entry("2", Path=str(existing_path), DisplayName="South", LastOpened=FILETIME_2027_01_01)
    add_menu_entry("3", DisplayName="has no path")
    assert list_recent_documents(2025, Page(None, None, (), tuple)).table.rows == [
        ["South", str(existing_path), "Navisworks Manage 2025", "2027-01-01T00:00:00+00:00", True],
        ["tenth.nwd", r"C:\gone\tenth.nwd", "Navisworks Manage 2025", "2027-01-01T00:00:00+00:00", False],
    ]
    assert list_recent_documents(2024, Page(None, None, (), tuple)).table.rows == []


def test_a_started_program_has_the_users_environment_and_no_parent(monkeypatch, home):
    monkeypatch.delenv("WINDIR")
    variables = detached_process.read_user_environment()
    assert variables["WINDIR"].lower() == os.environ["SYSTEMROOT"].lower() and variables["NWD_MCP_HOME"] == str(home)

    process = psutil.Process(
        detached_process.start_detached(Path(os.environ["SYSTEMROOT"], "System32", "notepad.exe"), hidden=True).pid
    )
    try:
        assert process.is_running() and process.ppid() != os.getpid()
    finally:
        with suppress(psutil.Error):
            process.kill()
    with pytest.raises(OSError, match="FileNotFoundError"):
        detached_process.start_detached(Path(sys.prefix, "Roamer.exe"), hidden=False)


START_INSIDE_JOBS = """
import os, sys, psutil, win32api, win32job
from pathlib import Path
from nwd_gateway.hosts.detached_process import start_detached
for limits in map(int, sys.argv[1:]):
    job = win32job.CreateJobObject(None, "")
    settings = win32job.QueryInformationJobObject(job, win32job.JobObjectExtendedLimitInformation)
    settings["BasicLimitInformation"]["LimitFlags"] = limits
    win32job.SetInformationJobObject(job, win32job.JobObjectExtendedLimitInformation, settings)
    win32job.AssignProcessToJobObject(job.Detach(), win32api.GetCurrentProcess())
started = start_detached(Path(os.environ["SYSTEMROOT"], "System32", "notepad.exe"), hidden=True)
print(started.outlives_gateway, win32job.IsProcessInJob(win32api.OpenProcess(0x400, False, started.pid), None))
psutil.Process(started.pid).kill()
"""
BREAKAWAY_OK = 0x800


@pytest.mark.parametrize("jobs", [[BREAKAWAY_OK], [0], [0, BREAKAWAY_OK]])
def test_a_program_is_reported_to_outlive_the_gateway_only_if_it_is_in_no_job(jobs):
    command = [sys.executable, "-c", START_INSIDE_JOBS, *map(str, jobs)]
    outlives, is_in_job = subprocess.run(command, input=b"", capture_output=True, check=True).stdout.split()
    assert outlives != is_in_job and (outlives == b"True" or 0 in jobs)


def test_a_project_is_locked_saved_and_read_back(building, tmp_path):
    document = IfcDocument(RevisionClock(), (IfcModel(building.structure),))
    first, second = ProjectFile(tmp_path / "Süd.nwdproj"), ProjectFile(tmp_path / "Süd.nwdproj")
    first.write_state(document.state)
    second.acquire_lock()
    assert second.is_locked_elsewhere and second.read_content().models[0].path == building.structure.resolve()
    first.release_lock()
    second.write_state(document.state)
    second.release_lock()
