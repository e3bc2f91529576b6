"""The SQL engine's recovery from errors, cancellation and the exit of its worker."""

import sys

import pyarrow
import pytest

from nwd_gateway.features.query.sql import engine as engine_module
from nwd_gateway.features.query.sql.engine import SqlEngine
from nwd_host.common.errors import NwdError

ENDLESS_SQL = "select sum(hash(range)) from range(1000000000000)"


@pytest.fixture
def engine():
    engine = SqlEngine()
    yield engine
    engine._stop_worker()


def run_sql(engine, sql):
    with engine.acquire():
        engine.load_table("numbers", "version 1", lambda: pyarrow.table({"value": [1, 2]}))
        _, rows, _ = engine.send_request("run", sql, 0, 10)
    return rows


def test_a_failed_statement_reports_its_error_without_the_source_excerpt(engine):
    with pytest.raises(NwdError, match=r"The query failed\. Binder Error") as error:
        run_sql(engine, "select absent from numbers")
    assert "LINE" not in str(error.value)
    assert run_sql(engine, "select sum(value) from numbers") == [(3,)]


def test_a_cancelled_statement_ends_the_worker_and_tables_are_loaded_again(engine, monkeypatch):
    run_sql(engine, "select 1")
    worker = engine._worker
    with monkeypatch.context() as patch:
        patch.setattr(engine_module, "raise_if_cancelled", iter(range(3)).__next__)
        with pytest.raises(StopIteration):
            run_sql(engine, ENDLESS_SQL)
    assert not worker.is_running
    assert run_sql(engine, "select sum(value) from numbers") == [(3,)]


@pytest.mark.parametrize(
    ("setup", "expected"),
    [
        ("worker.TIME_LIMIT_S = 0.2", "ran for more than"),
        ("worker.Engine.run = lambda *_: os._exit(worker.OUT_OF_MEMORY)", "needed more than"),
        ("worker.Engine.run = lambda *_: os._exit(9)", "exit status 9"),
    ],
)
def test_the_exit_status_of_the_worker_selects_the_error(engine, monkeypatch, setup, expected):
    script = f"import os; from nwd_gateway.features.query.sql import worker; {setup}; worker.main()"
    monkeypatch.setattr(engine_module, "_COMMAND", (sys.executable, "-c", script))
    with pytest.raises(NwdError, match=expected):
        run_sql(engine, ENDLESS_SQL)
