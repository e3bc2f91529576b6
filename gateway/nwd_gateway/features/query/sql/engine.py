"""The gateway's end of the DuckDB worker process."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from nwd_gateway.core.jobs import FairLock, raise_if_cancelled
from nwd_gateway.features.query.sql import limits
from nwd_host.common.errors import NwdError
from nwd_host.common.worker_pipes import WorkerExitedError, WorkerProcess

SQL_HINT = (
    "Tables: items(id, parent_id, element_id, is_element, depth, name, type, guid, source_id, model, storey, "
    "level, min_x…max_z), properties(item_id, category, name, value, number, unit), clashes, clash_history. "
    "DuckDB's SQL."
)
_COMMAND = (sys.executable, "-P", "-m", "nwd_gateway.features.query.sql.worker")


class SqlEngine:
    """A worker process that runs one statement at a time, inside `acquire`. It exits when its pipe closes."""

    def __init__(self) -> None:
        self._lock = FairLock()
        self._worker: WorkerProcess | None = None
        self._table_versions: dict[str, object] = {}
        self._sender = ThreadPoolExecutor(1, "nwd-sql")
        """Sends the requests, so that a call can be cancelled while a large table is in transit."""

    @contextmanager
    def acquire(self) -> Iterator[None]:
        """Lock the engine and start its worker if necessary. One started later would lack the loaded tables."""
        with self._lock.hold():
            if self._worker is None or not self._worker.is_running:
                self._stop_worker()
                self._worker = WorkerProcess(_COMMAND)
            yield

    def load_table(self, name: str, version: object, build: Callable[[], Any]) -> None:
        """Load the Arrow table `build()` as `name`, unless `version` is loaded. A `version` of None never is."""
        if version is None or self._table_versions.get(name) != version:
            self.send_request("load", name, build())
            self._table_versions[name] = version

    def send_request(self, method: str, *arguments: object) -> Any:
        """Return the result of calling `method` of the worker's `Engine` with `arguments`."""
        assert self._worker
        self._sender.submit(self._worker.send_message, (method, arguments))
        try:
            result = self._worker.receive_message(raise_if_cancelled)
        except WorkerExitedError:
            raise _create_exit_error(self._stop_worker()) from None
        except BaseException:
            self._stop_worker()
            raise
        if isinstance(result, Exception):
            raise NwdError("INVALID_ARGUMENT", f"The query failed. {str(result).partition('\n\nLINE')[0]}", SQL_HINT)
        return result

    def _stop_worker(self) -> int | None:
        worker, self._worker, self._table_versions = self._worker, None, {}
        return worker.stop() if worker else None


def _create_exit_error(exit_status: int | None) -> NwdError:
    reasons = {
        limits.TIMED_OUT: f"ran for more than {limits.TIME_LIMIT_S} s",
        limits.OUT_OF_MEMORY: f"needed more than {limits.MEMORY_LIMIT_MB} MB",
    }
    if exit_status not in reasons:
        message = f"The SQL engine ended during the query, with exit status {exit_status}."
        return NwdError("HOST_ERROR", message, "Try again, or simplify the query.")
    message = f"The query {reasons[exit_status]} and was stopped."
    return NwdError("INVALID_ARGUMENT", message, "Filter earlier, or check that every join has a condition.")
