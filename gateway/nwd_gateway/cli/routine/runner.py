"""Validating and running a routine."""

import os
import signal
import sys
import time
from contextlib import suppress
from datetime import date
from enum import IntEnum
from pathlib import Path
from typing import Any

from nwd_gateway.cli.launch_options import LaunchOptions
from nwd_gateway.cli.progress import call_with_progress
from nwd_gateway.cli.routine.definition import MAX_FILE_BYTES, Routine, Step, read_routine
from nwd_gateway.cli.routine.reply_table import REPLY_TABLE, build_reply_table
from nwd_gateway.cli.routine.validation import is_dated_directory, validate_steps
from nwd_gateway.cli.unsaved_work import close_session
from nwd_gateway.core.registry import TOOL_PREFIX
from nwd_gateway.core.replies import Outcome, encode_json
from nwd_gateway.features.query.sql.statement import validate_query
from nwd_gateway.server.dispatch import find_tool
from nwd_gateway.session.document_opener import can_open_in_ifc_host
from nwd_gateway.session.session import Session
from nwd_gateway.storage.journal import append_entry
from nwd_gateway.storage.user_files import parse_user_path, resolve_input_file
from nwd_host.common.errors import NwdError
from nwd_host.common.settings import ensure_data_directory

_MAX_PRINTED_ROWS = 10


class ExitStatus(IntEnum):
    """Wrong usage, 2, is an `NwdError` that reaches the entry point."""

    DONE = 0
    STEP_FAILED = 1
    CONDITION_HELD = 3


def run_routine(file: str, options: LaunchOptions, log_file: str | None, *, check_only: bool) -> ExitStatus:
    """Run the routine `file` with `options`, and append to `log_file`. With `check_only`, only validate it."""
    path, today = resolve_input_file(file, (".toml",), MAX_FILE_BYTES), date.today()
    log_path = parse_user_path(log_file) if log_file else ensure_data_directory("logs") / "routines.jsonl"
    if not log_path.parent.is_dir() or log_path.is_dir():
        raise NwdError("INVALID_ARGUMENT", f"--log {log_path.name} is not a file in an existing directory.")
    if options.files:
        raise NwdError("INVALID_ARGUMENT", "--open does not apply to run.", "List the files under `open`.")
    session = options.start_session(prestart_host=False)
    log = _RoutineLog(log_path, path)
    try:
        routine = read_routine(path, today)
        os.chdir(path.parent)
        paths = [resolve_input_file(name) for name in routine.open]
        # A Navisworks that is running belongs to the user, so a routine opens its files in one of its own.
        pin = session.settings.target
        needs_navisworks = pin.isdecimal() if pin else not can_open_in_ifc_host(paths)
        launch = Step(tool="launch_target", arguments={"files": list(map(str, paths)), "hidden": True})
        steps = routine.steps
        validate_steps(session, steps, today.isoformat())
        if paths and needs_navisworks:
            find_tool(session, TOOL_PREFIX + launch.tool)
            steps = [launch, *steps]
    except NwdError as error:
        log.append(invalid=error.message)
        raise
    if check_only:
        print(f"{path.name} is valid: {len(routine.steps)} steps.")
        return ExitStatus.DONE

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = ExitStatus.STEP_FAILED
    try:
        if paths and not needs_navisworks:
            session.open_at_launch(paths)
        status = _RoutineRun(session, routine, log, today).run_steps(steps)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
    finally:
        notices = close_session(session, close_hidden=True, discard_changes=routine.discard_changes)
        log.append(exit_status=status, notices=notices)
        print(*notices, f"Exit status {status:d}. The log is {log_path}", sep="\n")
    return status


class _RoutineLog:
    """The entries of one run in a journal that other runs share."""

    def __init__(self, path: Path, routine_path: Path) -> None:
        self._path = path
        self._identity = {"routine": str(routine_path), "pid": os.getpid()}

    def append(self, **fields: object) -> None:
        """Append an entry with `fields`. A log that cannot be written does not stop the run."""
        try:
            append_entry(self._path, self._identity | fields)
        except OSError as error:
            print(f"The log could not be written: {error}", file=sys.stderr)


class _RoutineRun:
    def __init__(self, session: Session, routine: Routine, log: _RoutineLog, today: date) -> None:
        self._session = session
        self._log = log
        self._date_text = today.isoformat()
        self._deadline = time.monotonic() + routine.timeout_minutes * 60
        self._application = session.application

    def run_steps(self, steps: list[Step]) -> ExitStatus:
        """Run `steps` in order, up to the first that fails or whose condition holds."""
        for number, step in enumerate(steps, 1):
            if time.monotonic() > self._deadline:
                print(f"The routine exceeded timeout_minutes before {step.tool}.", file=sys.stderr)
                return ExitStatus.STEP_FAILED
            print(f"[{number}/{len(steps)}] {step.tool}", flush=True)
            self._create_dated_directory(step.arguments.get("path"))
            if (outcome := self._call_tool(step.tool, step.arguments)).failed:
                return ExitStatus.STEP_FAILED
            if step.fail_if is None:
                continue
            if (matches := self._query_condition(step, step.fail_if, outcome)).failed:
                return ExitStatus.STEP_FAILED
            if total := matches.body["total"]:
                print(f"fail_if returned {total:,} rows: {step.fail_if.strip()}", file=sys.stderr)
                for row in [matches.body["columns"], *matches.body["rows"][:_MAX_PRINTED_ROWS]]:
                    print(" ", encode_json(row).decode(), file=sys.stderr)
                return ExitStatus.CONDITION_HELD
        return ExitStatus.DONE

    def _call_tool(self, tool: str, arguments: dict[str, Any]) -> Outcome:
        started = time.monotonic()
        outcome = call_with_progress(self._session, tool, arguments, self._deadline)
        self._log.append(tool=tool, seconds=round(time.monotonic() - started, 3), reply=outcome.body)
        if outcome.failed:
            print("{code}: {message} {hint}".format(**outcome.body["error"]), file=sys.stderr)
        return outcome

    def _query_condition(self, step: Step, sql: str, outcome: Outcome) -> Outcome:
        """Run `sql` with the reply `outcome` of `step` as a table beside the usual ones."""
        pages = [outcome]
        if REPLY_TABLE in validate_query(sql):
            while cursor := pages[-1].body.get("next_cursor"):
                pages.append(self._call_tool(step.tool, {"cursor": cursor}))
                if pages[-1].failed:
                    return pages[-1]
        tables = {REPLY_TABLE: lambda model, name: build_reply_table(pages), **self._application.sql_tables}
        self._session.application = self._application._replace(sql_tables=tables)
        return self._call_tool("query", {"sql": sql})

    def _create_dated_directory(self, path: object) -> None:
        if isinstance(path, str) and is_dated_directory(Path(path).parent, self._date_text):
            with suppress(OSError, ValueError):  # the tool reports a missing directory
                Path(path).parent.mkdir(parents=True, exist_ok=True)
