import shutil
from contextlib import closing

import pytest

from nwd_gateway.features.query.sql import statement
from nwd_gateway.features.scripting.baking.recurrence import flush_runs
from tests.fuzz.sample_session import SampleSession
from tests.support.in_process_host import serve_ifc_host
from tests.support.report_files import edit_markups


@pytest.fixture(scope="module")
def sample_and_server(tmp_path_factory):
    root = tmp_path_factory.mktemp("annotations")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NWD_MCP_HOME", str(root / "home"))
        with (
            serve_ifc_host("ifc-annotations") as server,
            closing((sample := SampleSession(root / "job", root / "home")).session),
        ):
            sample.populate()
            for suffix in "abc":
                sample.call("send_code", code=f"suffix = {suffix!r}\ndoc.by_type('IfcProject')[0].Name += suffix")
            suggestions = {row[0]: row for row in sample.call("list_bake_suggestions")["rows"]}
            (rename_id,) = (key for key, row in suggestions.items() if "suffix" in str(row))
            sample.call("accept_bake_suggestion", id=rename_id, name="rename")
            shutil.copy(root / "home" / "baked" / "bake.db", root)
            reply = shutil.copy(sample.directory / "issues.bcf", sample.directory / "reply.bcf")
            edit_markups(reply, lambda markup: markup.find("Topic").set("TopicStatus", "Approved"))
            schedule = (sample.directory / "plan.csv").read_text(encoding="utf-8")
            (sample.directory / "revised.csv").write_text(schedule.replace("03-19", "03-22"), encoding="utf-8")
            yield sample, server
            statement._get_engine()._stop_worker()


@pytest.fixture
def sample(sample_and_server, monkeypatch):
    sample, _ = sample_and_server
    monkeypatch.setenv("NWD_MCP_HOME", str(sample.home))
    flush_runs()  # a background flush during the copy would overwrite the database
    shutil.copy(sample.home.with_name("bake.db"), sample.home / "baked")
    yield sample
    for job in sample.session.jobs.list_running():
        job.cancel()
