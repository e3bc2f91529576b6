"""Detects recurring scripts. Runs are stored in the background, so that no call waits for the disk."""

import json
import logging
import threading
import time
from collections import deque
from functools import partial
from typing import NamedTuple

from nwd_gateway.features.scripting.baking.literals import Script
from nwd_gateway.features.scripting.baking.store import BakeStore, open_store
from nwd_gateway.features.scripting.baking.templates import (
    LiteralHistory,
    derive_template,
    extend_histories,
    parse_script,
)
from nwd_host.common.errors import NwdError
from nwd_host.contract.scripts import Language
from nwd_host.contract.status import HostKind

log = logging.getLogger(__name__)

RUNS_TO_SUGGEST = 3
MAX_SCRIPT_LENGTH = 20_000
_MAX_STORED_SHAPES = 2000
_FLUSH_DELAY_S = 0.2


class ScriptRun(NamedTuple):
    """One successful run of a script."""

    host: HostKind
    language: Language
    code: str


_pending_runs: deque[ScriptRun] = deque()
_timer_lock = threading.Lock()
_flush_lock = threading.Lock()


def record_run(run: ScriptRun) -> None:
    """Queue `run` and schedule a flush. A script longer than `MAX_SCRIPT_LENGTH` characters is ignored."""
    if len(run.code) > MAX_SCRIPT_LENGTH:
        return
    _pending_runs.append(run)
    if _timer_lock.acquire(blocking=False):
        threading.Timer(_FLUSH_DELAY_S, _handle_timer).start()


def _handle_timer() -> None:
    _timer_lock.release()
    flush_runs()


def flush_runs() -> None:
    """Write the queued runs to the store."""
    with _flush_lock:
        runs = [_pending_runs.popleft() for _ in range(len(_pending_runs))]
        if not runs:
            return
        try:
            with open_store() as store:
                scripts = {run: _try_parse_script(run) for run in set(runs)}
                for run in runs:
                    if script := scripts[run]:
                        _store_run(store, run, script)
                _evict_oldest_shapes(store)
        except Exception as error:
            # Log only the error type: its message could quote the script.
            log.warning(
                "Failed to store script runs: %s", error.code if isinstance(error, NwdError) else type(error).__name__
            )


def _try_parse_script(run: ScriptRun) -> Script | None:
    try:
        return parse_script(run.code, run.language)
    except SyntaxError, RecursionError:
        return None  # the host's Python may be newer than the gateway's


def _store_run(store: BakeStore, run: ScriptRun, script: Script) -> None:
    shape_id = "s" + store.sign("shape", f"{run.host} {run.language} {script.get_shape()}")[:11]
    row = store.execute("SELECT runs, histories, state FROM shapes WHERE id = ?", (shape_id,)).fetchone()
    if row and row["state"] != "open":
        return
    previous = [LiteralHistory(*values) for values in json.loads(row["histories"])] if row else None
    histories = extend_histories(previous, script, partial(store.sign, shape_id))
    run_count = row["runs"] + 1 if row else 1
    store.execute(
        """INSERT INTO shapes (id, host, language, runs, last_run, histories) VALUES (?, ?, ?, ?, ?, ?)
        ON CONFLICT (id) DO UPDATE
        SET runs = excluded.runs, last_run = excluded.last_run, histories = excluded.histories""",
        (shape_id, run.host, run.language, run_count, time.time(), json.dumps(histories)),
    )
    if run_count == RUNS_TO_SUGGEST or (
        run_count > RUNS_TO_SUGGEST and _get_template_key(previous or []) != _get_template_key(histories)
    ):
        try:
            template = derive_template(script, histories)
        except ValueError:
            return  # f-strings nested deeper than there are kinds of quotes
        store.execute(
            "UPDATE shapes SET template = ?, parameters = ? WHERE id = ?",
            (template.source, json.dumps(template.parameters), shape_id),
        )


def _get_template_key(histories: list[LiteralHistory]) -> object:
    """Return the parts of `histories` that determine the template."""
    return [(history.has_varied, history.type) for history in histories], len(
        {history.sequence_digest for history in histories}
    )


def _evict_oldest_shapes(store: BakeStore) -> None:
    store.execute(
        """DELETE FROM shapes WHERE id IN
        (SELECT id FROM shapes WHERE state = 'open' ORDER BY template IS NULL, last_run DESC LIMIT -1 OFFSET ?)""",
        (_MAX_STORED_SHAPES,),
    )
