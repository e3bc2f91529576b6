"""Starting a program that survives this process, even if its whole process tree is killed.

Run as a script, this module is the short-lived intermediate process whose exit leaves the program without a parent.
"""

import ctypes
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

_START_TIMEOUT_S = 60
_CREATE_SUSPENDED = 0x4
_WMI_START_SCRIPT = (
    "$ErrorActionPreference = 'Stop';"
    "$variables = [string[]](Get-ChildItem env: | ForEach-Object { $_.Name + '=' + $_.Value });"
    "$startup = New-CimInstance Win32_ProcessStartup -ClientOnly -Property @{EnvironmentVariables = $variables;"
    " CreateFlags = [uint32]1024; ShowWindow = [uint16]$env:NWD_START_SHOW};"
    "(Invoke-CimMethod Win32_Process -MethodName Create -Arguments @{CommandLine = $env:NWD_START_COMMAND;"
    " CurrentDirectory = $env:NWD_START_DIRECTORY; ProcessStartupInformation = $startup}).ProcessId"
)


class DetachedProcess(NamedTuple):
    """A started program. `outlives_gateway` is False if it could not leave the client's Windows job."""

    pid: int
    outlives_gateway: bool


def start_detached(program: Path, *, hidden: bool) -> DetachedProcess:
    """Start `program`, with its window `hidden` or shown. Raise OSError if it does not start."""
    command = [sys.executable, "-I", __file__, str(program), "hidden" if hidden else "shown"]
    pid, outlives_gateway = _run_command(command, read_user_environment()).split()
    return DetachedProcess(int(pid), outlives_gateway == "True")


def read_user_environment() -> dict[str, str]:
    """Return the user's environment: MCP clients pass their servers few variables, but Navisworks needs `windir`."""
    if sys.platform == "win32":
        variables = {}
        token, block = ctypes.c_void_p(), ctypes.c_void_p()
        this_process, query_and_duplicate = ctypes.c_void_p(-1), 0x000A
        if not ctypes.windll.advapi32.OpenProcessToken(this_process, query_and_duplicate, ctypes.byref(token)):
            raise ctypes.WinError()
        created = ctypes.windll.userenv.CreateEnvironmentBlock(ctypes.byref(block), token, False)
        ctypes.windll.kernel32.CloseHandle(token)
        if not created or not (address := block.value):
            raise OSError("CreateEnvironmentBlock failed")
        while entry := ctypes.wstring_at(address):
            name, _, value = entry.partition("=")
            variables[name.upper()] = value
            address += len(entry.encode("utf-16-le", "surrogatepass")) + 2
        ctypes.windll.userenv.DestroyEnvironmentBlock(block)
        variables.pop("", None)
        inherited = {
            name: value for name, value in os.environ.items() if name.startswith("NWD_MCP_") or name not in variables
        }
        return variables | inherited
    return dict(os.environ)


def _run_command(command: list[str], environment: dict[str, str]) -> str:
    try:
        completed = subprocess.run(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_START_TIMEOUT_S,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise OSError(f"the start timed out after {_START_TIMEOUT_S} s") from None
    if completed.returncode or not completed.stdout.strip():
        raise OSError(
            completed.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "no process id was returned"
        )
    return completed.stdout.decode("ascii", "replace")


def _spawn_process(program: Path, **options: Any) -> subprocess.Popen[bytes]:
    devnull = subprocess.DEVNULL
    return subprocess.Popen([program], cwd=program.parent, stdin=devnull, stdout=devnull, stderr=devnull, **options)


def get_process_handle(process: subprocess.Popen[bytes]) -> int:
    """Return the Win32 handle of `process`, which `Popen` has only as a private attribute."""
    return int(vars(process)["_handle"])


def _can_leave_all_jobs(program: Path) -> bool:
    """Test with a suspended process: a breakaway succeeds even if only the innermost job allows it.

    The python.exe of a virtual environment creates such a job.
    """
    is_in_job = ctypes.c_int(0)
    if sys.platform == "win32":
        try:
            probe = _spawn_process(program, creationflags=subprocess.CREATE_BREAKAWAY_FROM_JOB | _CREATE_SUSPENDED)
        except PermissionError:
            return False
        handle = ctypes.c_void_p(get_process_handle(probe))
        ctypes.windll.kernel32.IsProcessInJob(handle, None, ctypes.byref(is_in_job))
        probe.kill()
    return not is_in_job.value


def _start_program(program: Path, *, hidden: bool) -> DetachedProcess:
    if sys.platform == "win32":
        show = subprocess.SW_HIDE if hidden else 1
        window = subprocess.STARTUPINFO(dwFlags=subprocess.STARTF_USESHOWWINDOW, wShowWindow=show)
        flags = subprocess.DETACHED_PROCESS | subprocess.CREATE_NEW_PROCESS_GROUP
        if _can_leave_all_jobs(program):
            flags |= subprocess.CREATE_BREAKAWAY_FROM_JOB
            return DetachedProcess(_spawn_process(program, startupinfo=window, creationflags=flags).pid, True)
        # The client's job object forbids breakaway. A process that WMI starts is never in that job.
        parameters = {"COMMAND": subprocess.list2cmdline([program]), "DIRECTORY": program.parent, "SHOW": show}
        variables = dict(os.environ) | {f"NWD_START_{name}": str(value) for name, value in parameters.items()}
        powershell = Path(os.environ["SYSTEMROOT"], "System32/WindowsPowerShell/v1.0/powershell.exe")
        with suppress(OSError, ValueError):
            return DetachedProcess(
                int(_run_command([str(powershell), "-NoProfile", "-Command", _WMI_START_SCRIPT], variables)), True
            )
        return DetachedProcess(_spawn_process(program, startupinfo=window, creationflags=flags).pid, False)
    return DetachedProcess(_spawn_process(program, start_new_session=True).pid, True)


if __name__ == "__main__":
    print(*_start_program(Path(sys.argv[1]), hidden=sys.argv[2] == "hidden"))
