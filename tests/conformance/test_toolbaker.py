import csv
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest


def find_suggestion(agent, marker, scripts, **arguments):
    """Run `scripts`, and return the suggestion whose template contains `marker`, or None."""
    for code in scripts:
        agent.call("send_code", code=code, **arguments)
    return next((row for row in agent.fetch_rows("list_bake_suggestions") if marker in row["template"]), None)


def bake_tool(agent, name, scripts, **arguments):
    return agent.call("accept_bake_suggestion", id=find_suggestion(agent, name, scripts)["id"], name=name, **arguments)


def test_a_recurring_script_becomes_a_tool_with_typed_parameters(agent, host):
    script = "# for {0}\nword = {0!r}\ntimes = {1}\nrepeated = word * times + '.'\nrepeated".format
    assert find_suggestion(agent, "repeated", [script("alpha-value", 1), script("beta-value", 2)]) is None
    suggestion = find_suggestion(agent, "repeated", [script("gamma-value", 3)])
    assert (suggestion["runs"], suggestion["parameters"]) == (3, {"word": "string", "times": "integer"})
    assert b"-value" not in (host.home / "baked" / "bake.db").read_bytes()

    agent.call("accept_bake_suggestion", id=suggestion["id"], name="repeat", rename={"word": "text"})
    listed = next(row for row in agent.fetch_rows("list_baked_tools") if row["name"] == "repeat")
    assert (listed["parameters"], listed["intact"]) == ({"text": "string", "times": "integer"}, True)
    assert find_suggestion(agent, "repeated", [script("delta-value", 4)]) is None

    quoted = "'''\"\n); raise SystemExit(9) #{x}\\"
    assert (
        agent.call("run_baked_tool", name="repeat", params={"text": quoted, "times": 2})["result"] == quoted * 2 + "."
    )
    for params in (
        {"text": "a"},
        {"text": "a", "times": "2"},
        {"text": "a", "times": True},
        {"text": "a", "times": 1, "z": 1},
    ):
        assert agent.expect_error("run_baked_tool", name="repeat", params=params)["code"] == "INVALID_ARGUMENT"
    assert "repeat" in agent.expect_error("run_baked_tool", name="repeet")["hint"]

    audit_log = (host.home / "baked" / "audit.jsonl").read_text(encoding="utf-8")
    events = [entry["event"] for entry in map(json.loads, audit_log.splitlines()) if entry.get("tool") == "repeat"]
    assert events == ["accept", "run"]
    assert "SystemExit" not in audit_log


def test_failed_scripts_are_not_recorded(agent):
    for number in range(3):
        agent.expect_error("send_code", code=f"doomed = {number} / 0")
    assert find_suggestion(agent, "doomed", []) is None


def test_accepting_refuses_a_script_that_reads_the_environment(agent):
    suggestion = find_suggestion(
        agent, "peeked", [f"import os\npeeked = os.environ.get('UNSET_{n}')" for n in range(3)]
    )
    assert suggestion["objections"]
    assert "environment" in agent.expect_error("accept_bake_suggestion", id=suggestion["id"], name="peek")["message"]
    assert agent.expect_error("run_baked_tool", name="peek")["code"] == "NOT_FOUND"


def test_names_are_validated_and_replaced_only_with_overwrite(agent):
    bake_tool(agent, "taken", [f"taken = {n}\ntaken" for n in range(3)])
    other = find_suggestion(agent, "rival", [f"rival = {n} + 100\nrival" for n in range(3)])["id"]
    for arguments in ({"name": "taken"}, {"name": "../up"}, {"name": "fine", "rename": {"nothing": "x"}}):
        assert agent.expect_error("accept_bake_suggestion", id=other, **arguments)["code"] == "INVALID_ARGUMENT"
    assert agent.call("run_baked_tool", name="taken", params={"taken": 1})["result"] == 1
    agent.call("accept_bake_suggestion", id=other, name="taken", overwrite=True)
    assert agent.call("run_baked_tool", name="taken", params={"rival": 1})["result"] == 101
    assert agent.expect_error("accept_bake_suggestion", id="s0", name="fine")["code"] == "NOT_FOUND"


@pytest.mark.parametrize(
    ("name", "change", "stored_name"),
    [("edited", "definition = replace(definition, '+ 7', '+ 8')", "edited"), ("moved", "name = 'other'", "other")],
)
def test_a_tool_changed_on_disk_does_not_run(agent, host, name, change, stored_name):
    bake_tool(agent, name, [f"{name} = {n} + 7" for n in range(3)])
    with closing(sqlite3.connect(host.home / "baked" / "bake.db")) as database, database:
        database.execute(f"UPDATE tools SET {change} WHERE name = ?", (name,))
    assert "signature" in agent.expect_error("run_baked_tool", name=stored_name, params={name: 1})["message"]
    assert not next(row for row in agent.fetch_rows("list_baked_tools") if row["name"] == stored_name)["intact"]


def test_output_file_picks_the_format_from_the_shape(agent):
    bake_tool(agent, "shaped", [f"import json\nshaped = json.loads('{n}')\nshaped" for n in range(3)])

    def write_result(value):
        reply = agent.call("run_baked_tool", name="shaped", params={"loads": json.dumps(value)}, output="file")
        return reply["format"], Path(reply["result_file"]).read_text(encoding="utf-8-sig")

    kind, text = write_result([{"a": 1, "b": "=1+1"}, {"a": 2}])
    assert (kind, list(csv.reader(text.splitlines()))) == ("csv", [["a", "b"], ["1", "'=1+1"], ["2", ""]])
    assert write_result({"columns": ["n"], "rows": [[5]]}) == ("csv", '"n"\n5\n')
    assert write_result([{"a": [1]}, 2]) == ("ndjson", '{"a":[1]}\n2\n')
    assert write_result({"a": 1}) == ("json", '{"a":1}')
    assert write_result("tüv") == ("txt", "tüv")


def test_a_dismissal_is_temporary_or_permanent(agent, host):
    scripts = [f"nuisance = {n}" for n in range(3)]
    suggestion_id = find_suggestion(agent, "nuisance", scripts)["id"]
    agent.call("dismiss_bake_suggestion", id=suggestion_id, snooze_days=30)
    assert find_suggestion(agent, "nuisance", scripts) is None
    with closing(sqlite3.connect(host.home / "baked" / "bake.db")) as database, database:
        database.execute("UPDATE shapes SET snoozed_until = snoozed_until - 31 * 86400")
    assert find_suggestion(agent, "nuisance", [])["id"] == suggestion_id
    agent.call("dismiss_bake_suggestion", id=suggestion_id)
    assert find_suggestion(agent, "nuisance", scripts) is None
    assert b"nuisance" not in (host.home / "baked" / "bake.db").read_bytes()


def test_the_issue_draft_contains_no_values(agent):
    script = "# Tower A\ndrafted = [r'C:\\Jobs\\tower.nwd', 'Ward 7', 4711.5, {}]\nlen(drafted)".format
    suggestion = find_suggestion(agent, "drafted", map(script, (1001, 1002, 1003)))
    markdown = agent.call("create_bake_issue_draft", id=suggestion["id"])["markdown"]
    assert "len(drafted)" in markdown
    assert "`drafted_2`: integer" in markdown
    assert not [value for value in ("Tower", "Jobs", "Ward", "4711", "100") if value in markdown]
