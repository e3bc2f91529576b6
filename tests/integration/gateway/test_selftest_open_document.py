"""`nwd-mcp selftest --open-document`, on the stand-in."""

import json
import subprocess
import sys

import pytest

from nwd_gateway.cli.selftest.check_context import CheckContext
from nwd_gateway.cli.selftest.runner import check_open_document
from nwd_host.common.errors import NwdError
from nwd_host.common.settings import Settings
from tests.integration.gateway.test_selftest import get_notes_by_outcome
from tests.standin import scenes

ELEMENT_COUNT = 200
MODEL_VALUES = ("Confidential", "Door", "Wall", "Duct", "Pipe", "Beam", "M-1", "Sprinkler", "Oak", "Internal")


@pytest.fixture
def open_scene(navisworks_host, tmp_path, monkeypatch):
    def open_shape(shape, *, federated=False):
        path = scenes.generate_scene(tmp_path / "Confidential.nwc", shape, ELEMENT_COUNT)
        if federated:
            second = scenes.generate_scene(tmp_path / "Confidential 2.nwc", shape, ELEMENT_COUNT, first_id=900_000)
            path = scenes.federate_scenes(tmp_path / "Confidential.nwd", path, second)
        navisworks_host.agent.call("open_file", path=str(path), discard_changes=True)
        return navisworks_host.agent

    monkeypatch.setenv("NWD_MCP_HOME", str(navisworks_host.home))
    return open_shape


@pytest.mark.parametrize("federated", [False, True])
def test_a_revit_export_passes_unchanged_and_the_report_holds_no_value(
    open_scene, navisworks_host, tmp_path, federated
):
    agent = open_scene("revit", federated=federated)
    agent.call("hide_items", item_ids=agent.find_item_id("Door 11"))
    agent.call("select_items", item_ids=agent.find_item_id("Wall 10"))
    before = navisworks_host.standin.run_command("document")
    command = [sys.executable, "-m", "nwd_gateway", "selftest", "--open-document", "--report", tmp_path / "report.json"]
    process = subprocess.run(command, input="", capture_output=True, encoding="utf-8", check=False)
    assert process.returncode == 0, process.stdout + process.stderr
    assert navisworks_host.standin.run_command("document") == before

    text = (tmp_path / "report.json").read_text(encoding="utf-8")
    report = json.loads(text)
    assert [result["outcome"] for result in report["results"]] == ["passed"] * 7
    classes = {summary["name"]: summary["item_count"] for summary in report["tree"]["classes"]}
    assert sum(classes.values()) == agent.call("get_model_statistics")["items"]
    assert {"LcRevitComposite", "LcRevitInstance", "LcRevitLayer", "LcRevitSolid"} <= set(classes)
    element_tab = {"name": "LcRevitData_Element", "display_name": "Element"}
    assert element_tab | {"item_count": ELEMENT_COUNT * (1 + federated)} in report["tree"]["tabs"]
    assert [value for value in MODEL_VALUES if value in text] == []


@pytest.mark.parametrize("shape", ["ifc", "dwg"])
def test_other_exports_skip_only_the_revit_checks(open_scene, shape):
    open_scene(shape)
    report = check_open_document(Settings(read_only=True), len).model_dump()
    assert get_notes_by_outcome(report, "failed") == {}
    assert list(get_notes_by_outcome(report, "skipped")) == ["revit elements", "revit categories"]


def test_wrong_counts_fail_and_error_texts_stay_out_of_the_report(open_scene, monkeypatch):
    call = CheckContext.call

    def call_with_wrong_counts(context, tool, **arguments):
        """Double every count, as when shared definitions count as elements."""
        if "gt" in str(arguments):
            raise NwdError("NOT_FOUND", "No item has 'Confidential'.")
        reply = call(context, tool, **arguments)
        if tool == "summarize_items":
            return reply | {"rows": reply["rows"] * 2}
        return reply | {name: reply[name] * 2 for name in ("items", "total") if name in reply}

    open_scene("revit")
    monkeypatch.setattr(CheckContext, "call", call_with_wrong_counts)
    report = check_open_document(Settings(), len)
    failures = get_notes_by_outcome(report.model_dump(), "failed")
    assert report.failed and len(failures) == 6
    assert failures["revit elements"] == "Mismatch: elements: 400, but Search finds 200; in the statistics: 200"
    assert failures["length filters"] == "NOT_FOUND"


def test_it_needs_navisworks():
    with pytest.raises(NwdError, match="needs a running Navisworks"):
        check_open_document(Settings(), len)
