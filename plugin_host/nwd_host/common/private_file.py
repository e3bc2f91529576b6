"""File permissions: private files and copied permissions. Windows ignores a mode, and uses access control lists."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

if sys.platform == "win32":
    # This module also runs inside Navisworks, which does not load pywin32.
    import ctypes
    from ctypes import wintypes
    from functools import cache

    _advapi32 = ctypes.WinDLL("advapi32", use_last_error=True)
    _kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel32.CreateFileW.restype = ctypes.c_ssize_t
    _PROCESS_TOKEN, _TOKEN_USER = wintypes.HANDLE(-4), 1
    _GENERIC_WRITE, _CREATE_NEW, _NORMAL, _INVALID_HANDLE = 0x4000_0000, 1, 0x80, -1
    _DACL_SECURITY_INFORMATION, _MAX_DESCRIPTOR_BYTES = 4, 2**16

    class _SecurityAttributes(ctypes.Structure):
        _fields_ = (("size", wintypes.DWORD), ("descriptor", wintypes.LPVOID), ("inherit", wintypes.BOOL))

    @cache
    def _build_user_only_attributes() -> _SecurityAttributes:
        token_user, size = (wintypes.LPVOID * 32)(), wintypes.DWORD()
        sid, descriptor = wintypes.LPWSTR(), wintypes.LPVOID()
        if not (
            _advapi32.GetTokenInformation(
                _PROCESS_TOKEN, _TOKEN_USER, token_user, ctypes.sizeof(token_user), ctypes.byref(size)
            )
            and _advapi32.ConvertSidToStringSidW(wintypes.LPVOID(token_user[0]), ctypes.byref(sid))
            and _advapi32.ConvertStringSecurityDescriptorToSecurityDescriptorW(
                f"D:P(A;;FA;;;{sid.value})", 1, ctypes.byref(descriptor), None
            )
        ):
            raise ctypes.WinError(ctypes.get_last_error())
        return _SecurityAttributes(ctypes.sizeof(_SecurityAttributes), descriptor, False)

    def create_private_file(path: Path) -> None:
        """Create the empty file `path`, accessible only to the user. Raise FileExistsError if it exists."""
        handle = _kernel32.CreateFileW(
            str(path), _GENERIC_WRITE, 0, ctypes.byref(_build_user_only_attributes()), _CREATE_NEW, _NORMAL, None
        )
        if handle == _INVALID_HANDLE:
            raise ctypes.WinError(ctypes.get_last_error())
        _kernel32.CloseHandle(wintypes.HANDLE(handle))

    def copy_permissions(source: Path, destination: Path) -> None:
        """Give `destination` the access control list of `source`, if that exists and the volume allows it."""
        descriptor, size = ctypes.create_string_buffer(_MAX_DESCRIPTOR_BYTES), wintypes.DWORD()
        if _advapi32.GetFileSecurityW(
            str(source), _DACL_SECURITY_INFORMATION, descriptor, len(descriptor), ctypes.byref(size)
        ):
            _advapi32.SetFileSecurityW(str(destination), _DACL_SECURITY_INFORMATION, descriptor)

else:

    def copy_permissions(source: Path, destination: Path) -> None:
        """Give `destination` the mode, group and owner of `source`, if that exists and the system allows it."""
        with suppress(FileNotFoundError):
            status = source.stat()
            for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
                with suppress(OSError):
                    os.chown(destination, owner, group)
            with suppress(PermissionError):
                destination.chmod(stat.S_IMODE(status.st_mode))

    def create_private_file(path: Path) -> None:
        """Create the empty file `path`, accessible only to the user. Raise FileExistsError if it exists."""
        path.touch(mode=0o600, exist_ok=False)
