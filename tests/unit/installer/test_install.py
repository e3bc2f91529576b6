import errno
import itertools
import json
import os
import shutil
import sys
import warnings

import pytest

from nwd_host.common.errors import NwdError
from nwd_host.common.installations import API_ASSEMBLY, DIRECTORIES_VARIABLE
from nwd_host.contract import discovery
from nwd_installer import install, payload, runtime
from nwd_installer.manifest import MANIFEST_NAME
from nwd_installer.processes import ProcessInfo
from nwd_installer.state import read_installed


def build_expected_versions(version):
    return dict.fromkeys(("gateway", 2022, 2026), version)


def install_version(setup, command, version, **expected):
    setup.version = version
    return command("install", **expected)


def list_runtime_versions(setup):
    return sorted(directory.name.partition("-")[0] for directory in setup.layout.runtimes.iterdir())


def publish_fake_target():
    process = {"pid": os.getpid(), "started": discovery.get_process_start_time()}
    return discovery.publish_target(discovery.TargetFile(id="nw", kind="navisworks", port=1, token="0" * 64, **process))


def test_a_dry_run_prints_the_plan_and_writes_nothing(setup, command, profile, home):
    plan = command("install", "--dry-run", "--client", "codex")
    assert "Navisworks Manage 2022: compile" in plan
    assert str(setup.layout.launcher) in plan
    assert not home.exists()
    assert not profile.exists()


def test_installing_twice_changes_nothing(setup, command):
    command("install")
    assert setup.read_active_versions() == build_expected_versions("1.0")
    before = setup.take_snapshot()
    assert "installed already" in command("install")
    assert setup.take_snapshot() == before


def test_rollback_returns_to_the_version_before_and_only_two_are_kept(setup, command):
    for version in ("1.0", "2.0", "3.0"):
        install_version(setup, command, version)
    assert list_runtime_versions(setup) == ["2.0", "3.0"]
    assert len(list(setup.layout.builds.iterdir())) == 4
    command("rollback", "--dry-run")
    assert setup.read_active_versions() == build_expected_versions("3.0")
    command("rollback")
    assert setup.read_active_versions() == build_expected_versions("2.0")
    command("rollback")
    assert setup.read_active_versions() == build_expected_versions("3.0")


def test_rollback_refuses_a_version_that_is_absent_or_damaged(setup, command):
    command("install")
    with pytest.raises(NwdError, match="no earlier version"):
        command("rollback")
    install_version(setup, command, "2.0")
    next(setup.layout.runtimes.glob("1.0-*/a/b")).unlink()
    with pytest.raises(NwdError, match="missing or changed files"):
        command("rollback")
    assert setup.read_active_versions() == build_expected_versions("2.0")


def run_with_fault(operation, fault_index, fault):
    """Run `operation` in a child process, with `fault` (kill or full disk) at file change `fault_index`.

    Return whether the fault was reached.
    """
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) != 0
    change_counter = itertools.count()

    def inject_fault(event, arguments):
        is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        is_write = is_write or (event == "os.mkdir" and not os.access(arguments[0], os.F_OK))
        if (is_write or event in ("os.rename", "os.remove", "os.rmdir")) and next(change_counter) == fault_index:
            if fault == "kill":
                os._exit(9)
            raise OSError(errno.ENOSPC, "No space left on device")

    try:
        sys.addaudithook(inject_fault)
        operation()
    finally:
        os._exit(int(next(change_counter) > fault_index))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("fault", ["kill", "full disk"])
@pytest.mark.parametrize(("action", "expected_version"), [("install", "3.0"), ("rollback", "1.0")])
def test_an_interruption_at_any_step_leaves_one_complete_version(
    setup, command, tmp_path, fault, action, expected_version
):
    install_version(setup, command, "1.0")
    install_version(setup, command, "2.0")
    setup.version = "3.0"
    saved = {directory: tmp_path / f"saved {directory.name}" for directory in (setup.layout.root, setup.layout.bundle)}
    for directory, copy in saved.items():
        shutil.copytree(directory, copy)

    def run_action(action=action):
        if action == "rollback":
            install.roll_back_release(setup.layout, len)
        else:
            install.apply_install_plan(install.plan_install(setup.layout, setup.build_payload()), len)

    observed_versions = []
    while run_with_fault(run_action, len(observed_versions), fault):
        active_versions = setup.read_active_versions()
        assert active_versions in (build_expected_versions("2.0"), build_expected_versions(expected_version)), (
            f"after step {len(observed_versions)}"
        )
        observed_versions.append(active_versions["gateway"])
        run_action("install")
        assert setup.read_active_versions() == build_expected_versions("3.0")
        assert not list(setup.layout.state_file.parent.rglob(".draft-*"))
        for directory, copy in saved.items():
            shutil.rmtree(directory)
            shutil.copytree(copy, directory)
    assert set(observed_versions) == {"2.0", expected_version}
    assert setup.read_active_versions() == build_expected_versions(expected_version)


def test_a_file_that_differs_from_the_manifest_stops_the_upgrade(setup, command, monkeypatch):
    command("install")
    setup.version = "2.0"
    original_payload = setup.build_payload()
    setup.library.write_bytes(b"changed after hashing")
    monkeypatch.setattr(payload, "collect_payload", lambda: original_payload)
    with pytest.raises(NwdError, match="a/b is missing or does not match"):
        command("install")
    assert setup.read_active_versions() == build_expected_versions("1.0")
    assert list_runtime_versions(setup) == ["1.0"]


@pytest.mark.parametrize("name", ["../outside", "a\\..\\..\\outside", "C:/outside", "/outside"])
def test_a_manifest_cannot_name_a_file_outside_its_directory(tmp_path, name):
    (tmp_path / MANIFEST_NAME).write_text(json.dumps({"version": "1", "files": {name: "0"}}), encoding="utf-8")
    with pytest.raises(NwdError, match="resolves outside the directory"):
        payload.Payload.from_directory(tmp_path)


def test_a_manifest_of_a_newer_format_is_refused(tmp_path):
    (tmp_path / MANIFEST_NAME).write_text('{"format": 2}', encoding="utf-8")
    with pytest.raises(NwdError, match="newer version of nwd-mcp"):
        payload.Payload.from_directory(tmp_path)


def test_a_runtime_that_does_not_start_is_not_switched_to(
    setup, command, monkeypatch, real_check=runtime.check_runtime_starts
):
    command("install")
    monkeypatch.setattr(runtime, "check_runtime_starts", real_check)
    with pytest.raises(NwdError, match="does not start"):
        install_version(setup, command, "2.0")
    assert setup.read_active_versions() == build_expected_versions("1.0")


def test_a_year_that_does_not_compile_is_reported_and_stops_no_other(setup, command):
    setup.failing_years = {2022}
    assert "Navisworks Manage 2022: FAILED. error CS0117" in command("install", status=1)
    assert setup.read_active_versions() == {"gateway": "1.0", 2026: "1.0"}

    setup.failing_years = {2026}
    for version in ("2.0", "3.0"):
        install_version(setup, command, version, status=1)
    assert setup.read_active_versions() == {"gateway": "3.0", 2022: "3.0", 2026: "1.0"}

    setup.failing_years = {2022, 2026}
    with pytest.raises(NwdError, match="compiled for no year"):
        install_version(setup, command, "4.0")
    assert setup.read_active_versions()["gateway"] == "3.0"


def test_installing_again_repairs_damage_and_keeps_the_rollback_target(setup, command):
    command("install")
    install_version(setup, command, "2.0")
    next(setup.layout.runtimes.glob("2.0-*/a/b")).write_bytes(b"quarantined")
    (setup.navisworks[2022] / API_ASSEMBLY).write_bytes(b"update 1")
    setup.layout.package_contents.unlink()
    setup.layout.launcher.unlink()
    output = command("install")
    assert "write 1 files" in output
    assert "2022: compiled" in output
    assert "2026: keep" in output
    assert setup.read_active_versions() == build_expected_versions("2.0")
    assert "2022 is new or updated since then" in command("rollback")


def test_a_navisworks_dir_option_applies_to_later_installs(setup, command, monkeypatch, tmp_path):
    monkeypatch.delenv(DIRECTORIES_VARIABLE)
    command("install", "--navisworks-dir", setup.navisworks[2022])
    install_version(setup, command, "2.0")
    assert setup.read_active_versions() == {"gateway": "2.0", 2022: "2.0"}
    with pytest.raises(NwdError, match=f"no {API_ASSEMBLY}"):
        command("install", "--navisworks-dir", tmp_path)
    with pytest.raises(NwdError, match="serves 2022 to 2027"):
        command("install", "--navisworks-dir", setup.navisworks[2026].rename(tmp_path / "Navisworks Manage 2021"))


def test_nothing_is_removed_under_a_running_navisworks(setup, command):
    command("install")
    running = publish_fake_target()
    install_version(setup, command, "2.0")
    install_version(setup, command, "3.0")
    assert list_runtime_versions(setup) == ["1.0", "2.0", "3.0"]
    running.unlink()
    install_version(setup, command, "4.0")
    assert list_runtime_versions(setup) == ["3.0", "4.0"]


def test_a_runtime_in_use_is_neither_pruned_nor_uninstalled(setup, command):
    command("install")
    setup.processes = [ProcessInfo(2**31 - 1, next(setup.layout.runtimes.resolve().iterdir()) / "python.exe", 0)]
    install_version(setup, command, "2.0")
    install_version(setup, command, "3.0")
    assert list_runtime_versions(setup) == ["1.0", "2.0", "3.0"]
    with pytest.raises(NwdError, match="may be in use"):
        command("uninstall")
    assert setup.read_active_versions() == build_expected_versions("3.0")


def test_one_setup_command_runs_at_a_time(setup, command):
    with setup.layout.acquire_lock(), pytest.raises(NwdError, match="Another install"):
        command("install")


def test_the_state_of_a_newer_version_is_refused(setup, command):
    command("install")
    setup.layout.state_file.write_text('{"format": 2}', encoding="utf-8")
    with pytest.raises(NwdError, match="newer version of nwd-mcp"):
        command("install")
    setup.layout.state_file.write_text('{"format": 1, "inst', encoding="utf-8")
    command("install")
    assert read_installed(setup.layout).current.version == "1.0"


def test_uninstall_keeps_the_users_data_and_purge_removes_only_nwd_mcp_files(setup, command, home):
    command("install", "--client", "cursor")
    preserved = {"config.json", "mcp-calls.jsonl", "baked/tool", "snapshots/run", "recovery/draft", "thesis.docx"}
    for name in [*preserved, "cache/mesh", "spill/table", "logs/gateway.log"]:
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text("{}", encoding="utf-8")
    (other_bundle := setup.layout.bundle.with_name("Other.bundle")).mkdir()

    def list_remaining_files():
        return {path.relative_to(home).as_posix() for path in home.rglob("*") if path.is_file()}

    before = setup.take_snapshot()
    command("uninstall", "--purge", "--dry-run")
    assert setup.take_snapshot() == before
    assert "entry from: Cursor" in command("uninstall")
    assert list_remaining_files() == preserved
    assert list(other_bundle.parent.iterdir()) == [other_bundle]
    command("uninstall", "--purge")
    assert list_remaining_files() == {"thesis.docx"}
