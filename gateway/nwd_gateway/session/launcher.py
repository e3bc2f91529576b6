"""Starting Navisworks, and waiting for its plug-in."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import field

import psutil

from nwd_gateway.core.jobs import get_current_job, report_progress
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.hosts import detached_process
from nwd_gateway.session.document_opener import IFC_HOST_ONLY_EXTENSIONS
from nwd_gateway.session.documents import DocumentDescription, describe_document
from nwd_gateway.session.target_manager import TargetManager
from nwd_gateway.storage.user_files import resolve_input_file
from nwd_host.common.errors import NwdError
from nwd_host.common.installations import Installation, find_installations
from nwd_host.common.processes import is_process_running
from nwd_host.contract import discovery
from nwd_host.contract.document import OpenFile, ReadDocument, ShowWindow

START_TIMEOUT_S = 300
_POLL_INTERVAL_S = 0.1
_NOT_DETACHED_WARNING = "Windows will end this Navisworks together with the MCP client. Save before closing that."


class LaunchedTarget(Result):
    """A new Navisworks process and its document."""

    document: DocumentDescription = field(metadata=INLINE)
    year: int
    pid: int
    visible: bool
    warning: str | None = None


def launch_navisworks(
    targets: TargetManager, year: int | None, files: Sequence[str], *, hidden: bool
) -> LaunchedTarget:
    """Start Navisworks `year`, bind `targets` to it and open `files` in it. `hidden` hides its window."""
    paths = [resolve_input_file(file) for file in files]
    if unsupported := [path.name for path in paths if path.suffix.lower() in IFC_HOST_ONLY_EXTENSIONS]:
        raise NwdError(
            "UNSUPPORTED",
            f"files contains {unsupported[0]}, which Navisworks cannot read.",
            "Open it with nwd_open_file.",
        )
    installation = _select_installation(year or (int(targets.pin) if targets.pin and targets.pin.isdecimal() else None))
    try:
        started = detached_process.start_detached(installation.executable, hidden=hidden)
    except OSError as error:
        raise NwdError(
            "HOST_ERROR", f"{installation.product} did not start: {error}.", "Run `nwd-mcp doctor`."
        ) from None
    target = targets.bind(targets.connect(_wait_for_plugin(installation, started.pid, hidden=hidden)))
    # It is running now, and a withdrawn request would make the agent start a second one.
    get_current_job().wrote = True
    try:
        if hidden:
            targets.hidden_ids.add(target.id)
            target.call(ShowWindow(visible=False))
        if paths:
            report_progress(f"Opening {paths[0].name}")
            target.call(OpenFile(path=str(paths[0]), append=tuple(map(str, paths[1:]))))
        return LaunchedTarget(
            document=describe_document(target, target.call(ReadDocument())),
            year=installation.year,
            pid=started.pid,
            visible=not hidden,
            warning=None if started.outlives_gateway else _NOT_DETACHED_WARNING,
        )
    except NwdError as error:
        message = f"{installation.product} has started as {target.id}, and is the target. {error.message}"
        raise NwdError(error.code, message, f"Do not launch again; use nwd_open_file. {error.hint}") from None


def _select_installation(year: int | None) -> Installation:
    """Return the installation of `year`, or else the newest. Manage is preferred to Simulate."""
    installations = find_installations()
    if matching := [installation for installation in installations if year in (None, installation.year)]:
        return max(matching, key=lambda installation: (installation.year, installation.edition == "Manage"))
    raise NwdError(
        "NOT_FOUND",
        f"Navisworks is not installed for year={year}." if year else "No Navisworks is installed.",
        f"Installed: {', '.join(installation.product for installation in installations)}."
        if installations
        else "IFC files open with nwd_open_file.",
    )


def _wait_for_plugin(installation: Installation, pid: int, *, hidden: bool) -> discovery.TargetFile:
    exit_error = NwdError("HOST_ERROR", f"{installation.product} ended as it started.", "Start it manually to see why.")
    try:
        process = psutil.Process(pid)
        start_time = process.create_time()
    except psutil.Error:
        raise exit_error from None
    deadline = time.monotonic() + START_TIMEOUT_S
    try:
        while time.monotonic() < deadline:
            report_progress(f"Waiting for {installation.product} (process {pid})")
            if target_file := next((file for file in discovery.find_running_targets() if file.pid == pid), None):
                return target_file
            if failure := next((record for record in discovery.find_start_failures() if record.pid == pid), None):
                message = f"{installation.product} started, but its nwd-mcp plug-in did not: {failure.reason}"
                raise NwdError("NO_TARGET", message, "Run `nwd-mcp doctor`.")
            if not is_process_running(pid, start_time):
                raise exit_error
            time.sleep(_POLL_INTERVAL_S)
        message = f"The nwd-mcp plug-in of {installation.product} did not respond within {START_TIMEOUT_S} s."
        raise NwdError("NO_TARGET", message, "It may be waiting for a sign-in. Otherwise run `nwd-mcp doctor`.")
    except NwdError:
        if hidden:
            # It has no document yet, and the user could not see it to close it and free its license.
            with suppress(psutil.Error):
                process.kill()
        raise
