"""Transient locks, access control lists, the read-only attribute and mapped drives."""

import os
import stat
import threading
import time
from pathlib import Path

import pytest
import win32file
import win32security

from nwd_gateway.storage.user_files import parse_user_path
from nwd_host.common import atomic_file
from nwd_host.common.atomic_file import append_atomically, replace_atomically
from nwd_host.common.backups import create_backup
from nwd_host.common.private_file import create_private_file


@pytest.fixture
def path(tmp_path):
    (file := tmp_path / "Süd.ifc").write_bytes(b"old")
    return file


@pytest.fixture
def lock_until_retry(monkeypatch):
    """Return a function that locks a file as a virus scanner does, until the code under test first waits."""
    handles, sleep, test_thread = [], time.sleep, threading.current_thread()

    def release_and_sleep(seconds):
        while handles and threading.current_thread() is test_thread:
            handles.pop().Close()
        sleep(seconds)

    monkeypatch.setattr(time, "sleep", release_and_sleep)
    yield lambda file: handles.append(open_exclusively(file))
    assert not handles, "the lock did not block the operation"


def open_exclusively(file):
    return win32file.CreateFile(str(file), win32file.GENERIC_READ, 0, None, win32file.OPEN_EXISTING, 0, None)


def read_access_entries(file):
    acl = win32security.GetFileSecurity(str(file), win32security.DACL_SECURITY_INFORMATION).GetSecurityDescriptorDacl()
    return [acl.GetAce(index) for index in range(acl.GetAceCount())]


@pytest.mark.parametrize("locks_destination", [True, False])
def test_a_save_outlasts_a_transient_lock(path, lock_until_retry, locks_destination):
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(b"new")
        lock_until_retry(path if locks_destination else temporary_path)
    assert [(file.name, file.read_bytes()) for file in path.parent.iterdir()] == [(path.name, b"new")]


def test_backups_and_recovery_lines_outlast_a_transient_lock(path, lock_until_retry):
    lock_until_retry(path)
    assert create_backup(path).read_bytes() == b"old"
    lock_until_retry(path)
    append_atomically(path, b" line")
    assert path.read_bytes() == b"old line"


def test_a_lasting_lock_fails_and_leaves_the_old_file(path, monkeypatch):
    monkeypatch.setattr(atomic_file, "LOCK_TIMEOUT_S", 0.2)
    with path.open("rb"), pytest.raises(PermissionError), replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(b"new")
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]


def test_read_only_and_existing_files_are_kept(path):
    with pytest.raises(FileExistsError), replace_atomically(path, exclusive=True):
        pass
    path.chmod(stat.S_IREAD)
    with pytest.raises(PermissionError, match="read-only"), replace_atomically(path):
        pass
    path.chmod(stat.S_IWRITE)
    assert path.read_bytes() == b"old"


def test_a_save_and_its_backup_keep_the_access_control_list(path):
    create_private_file(private := path.with_name("private.ifc"))
    expected = read_access_entries(private)
    assert expected != read_access_entries(path)
    with replace_atomically(private) as temporary_path:
        temporary_path.write_bytes(b"new")
    assert read_access_entries(private) == read_access_entries(create_backup(private)) == expected


def test_a_mapped_drive_is_not_replaced_by_its_unc_path(monkeypatch):
    def resolve_mapped_drive(path, *, strict=False):
        """Resolve `path` as Windows does for a share that is mapped to Z:, which a test cannot set up."""
        drive, tail = os.path.splitdrive(os.path.normpath(path))
        return (r"\\server\share\Jobs" if drive.upper() == "Z:" else drive) + tail

    monkeypatch.setattr(os.path, "realpath", resolve_mapped_drive)
    assert Path(r"Z:\a.ifc").resolve() == Path(r"\\server\share\Jobs\a.ifc")
    assert str(parse_user_path(r"z:\Tower\old\..\a.ifc")) == r"Z:\Tower\a.ifc"
