import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from nwd_gateway.features.scripting.baking.store import open_store
from nwd_host.common.errors import NwdError
from tests.support.harness import start_gateway

GATEWAY_SCRIPT = """
import os
from nwd_gateway.features.scripting.baking import recurrence, store
for number in range(20):
    recurrence.record_run(recurrence.ScriptRun("ifc", "python", f"n = {os.getpid() * 100 + number}"))
    recurrence.flush_runs()
    store.append_audit_entry("run", tool="t" * 5000)
"""


def test_several_processes_lose_no_run_and_interleave_no_audit_line(home):
    processes = [subprocess.Popen([sys.executable, "-c", GATEWAY_SCRIPT]) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    with open_store() as store:
        assert [row["runs"] for row in store.execute("SELECT runs FROM shapes")] == [60]
    assert len([json.loads(line) for line in (home / "baked" / "audit.jsonl").read_bytes().splitlines()]) == 60
    assert os.name == "nt" or (home / "baked" / "signing.key").stat().st_mode & 0o077 == 0


def test_a_newer_or_damaged_database_is_refused_and_not_modified(home):
    path = home / "baked" / "bake.db"
    with open_store():
        pass
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(NwdError, match="newer"), open_store():
        pass
    path.write_bytes(b"no database" * 100)
    with pytest.raises(NwdError, match="cannot be used"), open_store():
        pass
    assert path.read_bytes() == b"no database" * 100


def test_a_setting_disables_recording_and_the_last_run_is_flushed_at_exit(home, building):
    with start_gateway(home, "--open", building.structure) as agent:
        agent.call("send_code", code="kept = 1")
        agent.call("set_option", name="bake_suggestions", value=False)
        for number in range(3):
            agent.call("send_code", code=f"unseen = {number}")
        (home / "config.json").write_text("{}", encoding="utf-8")
        agent.call("send_code", code="kept = 2")
    with open_store() as store:
        assert [row["runs"] for row in store.execute("SELECT runs FROM shapes")] == [2]
