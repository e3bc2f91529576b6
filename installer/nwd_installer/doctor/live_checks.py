"""Checks that need a running Navisworks: plug-in, discovery file, connection and UI thread."""

import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from nwd_host.common.settings import get_data_root
from nwd_host.contract import discovery
from nwd_host.contract.discovery import StartFailure, TargetFile
from nwd_installer import processes, sandbox
from nwd_installer.doctor.deployment import REINSTALL_HINT
from nwd_installer.doctor.finding import Finding

TargetProbe = Callable[[TargetFile], Iterable[Finding]]
"""Checks the connection and the UI thread of a host. That needs the gateway, so the command line supplies it."""

_LOG_LINE_COUNT = 15
_STARTUP_TIMEOUT_S = 30


def check_running(probe_target: TargetProbe, *, has_navisworks: bool) -> Iterator[Finding]:
    """Check each running host, using `probe_target`. `has_navisworks` is whether a Navisworks is installed."""
    targets = [target for target in discovery.find_running_targets() if not target.private]
    failures = discovery.find_start_failures()
    recorded_pids = {record.pid for record in [*targets, *failures]}
    unrecorded_processes = [
        process for process in processes.find_navisworks_processes() if process.pid not in recorded_pids
    ]
    yield from map(_explain_failure, failures)
    yield from _check_sandbox() if has_navisworks else ()
    yield from map(_explain_missing_target, unrecorded_processes)
    for target in targets:
        yield Finding("discovery", "ok", f"{target.id} has published its port.")
        yield from probe_target(target)
    if has_navisworks and not (targets or failures or unrecorded_processes):
        yield Finding("plug-in", "note", "Navisworks is not running.", "Start it to have the remaining links checked.")


def _explain_failure(failure: StartFailure) -> Finding:
    text = f"The plug-in failed to start in Navisworks {failure.year}: {failure.reason}"
    if "another add-in" in failure.reason.lower():
        fix = (
            "A process can hold only one Python. Move the other Python add-in (such as pyNavis or PyNet) out of "
            "ApplicationPlugins, then restart Navisworks."
        )
    else:
        fix = f"{REINSTALL_HINT} If it fails again, report the log."
    return Finding("plug-in", "broken", text, fix, _read_log_tail(failure.started))


def _check_sandbox() -> Iterator[Finding]:
    if sandbox.is_in_store_package():
        text = "This command runs inside a Microsoft Store package, and may see other files than Navisworks does."
        yield Finding("discovery", "note", text, "Run it from an ordinary PowerShell window.")
    for directory in sandbox.find_sandboxed_target_directories():
        text = f"A gateway was sandboxed away from the discovery folder: a Store program gave it {directory}"
        fix = (
            f"Quit that program, move {directory.parent} elsewhere (it may hold baked tools and snapshots), and start "
            "the program again. If the folder returns, set NWD_MCP_HOME for your user to a folder outside AppData."
        )
        yield Finding("discovery", "broken", text, fix)


def _explain_missing_target(navisworks: processes.ProcessInfo) -> Finding:
    name = f"Navisworks (process {navisworks.pid})"
    if time.time() - navisworks.started < _STARTUP_TIMEOUT_S:
        return Finding("plug-in", "note", f"{name} is still starting.", "Run doctor again in a minute.")
    process_data_root = processes.read_environment_variable(navisworks.pid, "NWD_MCP_HOME")
    if process_data_root and Path(process_data_root).resolve() != get_data_root().resolve():
        text = f"{name} writes its discovery file to {process_data_root}, but gateways look in {get_data_root()}"
        return Finding("discovery", "broken", text, "Give both the same NWD_MCP_HOME, and restart them.")
    text = f"{name} is running, but has not loaded the plug-in."
    fix = (
        "Restart Navisworks: it loads plug-ins only when it starts. "
        "If that does not help, see docs/guides/troubleshooting.md."
    )
    return Finding("plug-in", "broken", text, fix, _read_log_tail(navisworks.started))


def _read_log_tail(start_time: float) -> str:
    """Return the last lines of each plug-in log modified since `start_time`, in seconds since the Unix epoch."""
    logs = [
        log
        for log in sorted((get_data_root() / "logs").glob("navisworks*.log"))
        if log.stat().st_mtime >= start_time - 2
    ]
    tails = [
        [f"{log}:", *log.read_text(encoding="utf-8", errors="replace").splitlines()[-_LOG_LINE_COUNT:]] for log in logs
    ]
    return "\n".join(line for tail in tails for line in tail)
