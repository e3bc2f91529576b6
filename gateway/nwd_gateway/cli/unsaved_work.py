"""What becomes of unsaved work when a command ends."""

import time
from contextlib import suppress
from pathlib import Path

import psutil

from nwd_gateway.cli.progress import call_with_progress
from nwd_gateway.core.replies import Outcome
from nwd_gateway.session.document_opener import IFC_EXTENSIONS
from nwd_gateway.session.session import Session
from nwd_gateway.session.target import Target
from nwd_gateway.storage.user_files import parse_user_path
from nwd_host.common.errors import NwdError
from nwd_host.common.processes import is_process_running
from nwd_host.common.recent_files import find_recovery_files
from nwd_host.common.settings import ensure_data_directory
from nwd_host.contract.application import ExitApplication
from nwd_host.contract.document import CloseFile, ReadDocument, SaveFile, ShowWindow

_EXIT_TIMEOUT_S = 60
_BUSY_TIMEOUT_S = 30


def save_work(session: Session, path: str | None) -> list[Outcome]:
    """Save each edited IFC file in place, then the document to `path` or its own file. Stop at the first failure.

    If `path` is an IFC file, the edited model is saved there instead, and its original is not changed.
    """
    outcomes: list[Outcome] = []
    if not (target := session.bound_target):
        return outcomes
    for index, model in enumerate(target.call(ReadDocument()).models):
        if model.edited and not (path and parse_user_path(path).suffix.lower() in IFC_EXTENSIONS):
            outcomes.append(call_with_progress(session, "save_file", {"model": f"#{index + 1}"}))
            if outcomes[-1].failed:
                return outcomes
    if path or target.call(ReadDocument()).unsaved_changes:
        outcomes.append(call_with_progress(session, "save_file", {"path": path}))
    return outcomes


def close_session(session: Session, *, close_hidden: bool = False, discard_changes: bool = False) -> list[str]:
    """Close `session`, and return a sentence for each location of unsaved work.

    `close_hidden` also ends each Navisworks that the session launched hidden. `discard_changes` drops the unsaved
    work of the hosts that end, and never that of a Navisworks that stays open.
    """
    notices: list[str] = []
    private_pids: list[int] = []
    for target in session.connected_targets:
        with suppress(NwdError):  # a host that has exited
            if target.process:
                private_pids.append(target.file.pid)
                if discard_changes and _is_idle(target):
                    target.call(CloseFile(discard_changes=True))
            elif close_hidden and target.id in session.hidden_target_ids:
                notices += _close_navisworks(target, discard_changes=discard_changes)
            elif target is session.bound_target and _is_idle(target) and target.call(ReadDocument()).unsaved_changes:
                notices.append(f"Unsaved changes remain in {target.connection.host.product} ({target.id}).")
    session.close()
    for pid in private_pids:
        notices += [f"Unsaved work is kept in {file.path}" for file in find_recovery_files(pid)]
    return notices


def _is_idle(target: Target) -> bool:
    return bool((status := target.connection.read_status()) and not status.running and not status.dialog)


def _close_navisworks(target: Target, *, discard_changes: bool) -> list[str]:
    """End the hidden `target`. The user could neither see nor close it, so a blocked one is killed."""
    notices, product = [], target.connection.host.product
    deadline = time.monotonic() + _BUSY_TIMEOUT_S
    while not (is_idle := _is_idle(target)) and target.connection.alive and time.monotonic() < deadline:
        time.sleep(0.2)
    if is_idle:
        document = target.call(ReadDocument())
        if document.unsaved_changes and not discard_changes:
            name = f"{Path(document.title).stem}-{time.strftime('%Y%m%d-%H%M%S')}-{target.file.pid}.nwf"
            path = ensure_data_directory("recovery") / name
            try:
                target.call(SaveFile(path=str(path), model=None, overwrite=False))
            except NwdError as error:
                target.call(ShowWindow(visible=True))
                return [f"{product} stays open with unsaved work, which could not be saved: {error.message}"]
            notices.append(f"Unsaved work is kept in {path}")
        with suppress(NwdError):  # the connection can end before the reply arrives
            target.call(CloseFile(discard_changes=True))
            target.call(ExitApplication())
    elif target.connection.alive:
        notices.append(f"{product} was blocked and has been killed. Changes since its last save are lost.")
    deadline = time.monotonic() + (_EXIT_TIMEOUT_S if is_idle else 0)
    while is_process_running(target.file.pid, target.file.started):
        if time.monotonic() > deadline:
            with suppress(psutil.Error):
                psutil.Process(target.file.pid).kill()
            break
        time.sleep(0.1)
    return notices
