import json
from pathlib import Path

import pytest

from tests.support.polling import wait_until

NAME_EXPRESSIONS = {"ifc": "{}.Name", "navisworks": "{}.DisplayName"}
EDITS = {
    "ifc": "items[0].Description = 'checked'",
    "navisworks": "picked = ModelItemCollection(); picked.Add(items[0]); doc.Models.SetHidden(picked, True)",
}
IS_EDITED = {"ifc": "items[0].Description == 'checked'", "navisworks": "items[0].IsHidden"}


def evaluate_script(agent, code, **arguments):
    return agent.call("send_code", code=code, **arguments)["result"]


def test_the_last_expression_is_the_result_and_printing_is_stdout(agent):
    reply = agent.call("send_code", code="import sys\nprint('größe')\nprint('!', file=sys.stderr)\nx = 20\nx + 22")
    assert (reply["result"], reply["stdout"]) == (42, "größe\n!\n")
    assert "undo" not in reply
    assert evaluate_script(agent, "x = 1") is None
    assert evaluate_script(agent, "'x' in globals()") is False


def test_ids_become_items_and_back(agent, host):
    door = agent.find_item_id("Door 2.B2")
    name, item_id, description = evaluate_script(
        agent, f"d = item({door!r})\n{NAME_EXPRESSIONS[host.kind].format('d')}, id_of(d), d"
    )
    assert (name, item_id) == ("Door 2.B2", door)
    assert (description["id"], description["name"]) == (door, "Door 2.B2")
    assert agent.expect_error("send_code", code="item('zzzz-0')")["code"] == "STALE_ID"
    assert agent.expect_error("send_code", code="item('Door')")["code"] == "NOT_FOUND"


def test_a_handle_arrives_as_items(agent):
    reply = agent.call("find_items_by_name", name="Door 2.")
    ids = evaluate_script(agent, "[id_of(element) for element in items]", item_ids=reply["handle"])
    assert ids == [row[0] for row in reply["rows"]]


def test_a_script_is_one_undo_step(agent, host):
    doors = [
        agent.fetch_rows("find_items_by_name", name=name, exact=True)[0]["guid"] for name in ("Door 1.A1", "Door 2.B2")
    ]
    edit = EDITS[host.kind]
    assert agent.call("send_code", code=f"{edit}\nitems.pop(0)\n{edit}", item_ids=doors)["undo"] == "nwd-mcp: Script"
    assert "undo" not in agent.call("send_code", code="1")
    assert [evaluate_script(agent, IS_EDITED[host.kind], item_ids=door) for door in doors] == [True, True]
    agent.call("undo")
    assert [evaluate_script(agent, IS_EDITED[host.kind], item_ids=door) for door in doors] == [False, False]


def test_a_failing_script_is_rolled_back_and_the_previous_one_is_not(agent, host):
    first, second = (
        agent.fetch_rows("find_items_by_name", name=name)[0]["guid"] for name in ("Door 1.A1", "Door 2.B2")
    )
    agent.call("send_code", code=EDITS[host.kind], item_ids=first)
    agent.expect_error("send_code", code="1 / 0")
    agent.expect_error("send_code", code=EDITS[host.kind] + "\n1 / 0", item_ids=second)
    assert [evaluate_script(agent, IS_EDITED[host.kind], item_ids=door) for door in (first, second)] == [True, False]


def test_queries_see_what_a_script_changed(ifc_host, building):
    agent = ifc_host.open(*building)
    assert agent.call("find_items_by_name", name="Hatch")["total"] == 0
    door = evaluate_script(agent, "door = doc.by_type('IfcDoor')[0]\ndoor.Name = 'Hatch'\ndoor")
    assert agent.find_item_id("Hatch") == door["id"]
    assert agent.call("get_document_info")["unsaved_changes"]


def test_errors_report_script_line_numbers_and_stdout(agent):
    response = agent.request("send_code", code="def half(n):\n    return n / 0\nprint('so far')\nhalf(1)")
    assert response.body["error"]["code"] == "SCRIPT_ERROR"
    assert response.body["error"]["message"] == "ZeroDivisionError at line 2 (called from line 4): division by zero"
    assert response.body["stdout"] == "so far\n"
    assert agent.expect_error("send_code", code="a = 1\nb = (\n")["message"].startswith("SyntaxError at line 2")


@pytest.mark.parametrize(
    "code", ["var n = doc.Models.Count;\nreturn n;", 'Console.WriteLine("a");', "return doc.Title;"]
)
def test_csharp_sent_as_python_names_the_argument(agent, code):
    assert 'language="csharp"' in agent.expect_error("send_code", code=code)["hint"]


def test_the_ifc_host_has_no_csharp(ifc_host, building):
    assert ifc_host.open(*building).expect_error("send_code", code="1", language="csharp")["code"] == "UNSUPPORTED"


def test_misbehaving_scripts_do_not_stop_the_host(agent):
    for code, cause in {
        "import sys; sys.exit(3)": "SystemExit",
        "raise KeyboardInterrupt": "KeyboardInterrupt",
        "while True: print('x' * 10000)": "printed more than",
        "while True:\n try: print('x' * 10000)\n except: pass": "printed more than",
        "import itertools; itertools.repeat('x' * 1000)": "The result has more than",
        "def f(): f()\nf()": "RecursionError",
        "input()": "EOFError",
        "a = '\0'": "null bytes",
        "class Odd:\n def __str__(self): raise ValueError('no text')\nOdd()": "no text",
    }.items():
        error = agent.expect_error("send_code", code=code)
        assert (error["code"], cause in error["message"]) == ("SCRIPT_ERROR", True), error
    assert agent.call("send_code", code="import sys; print('bye'); sys.exit(0)")["stdout"] == "bye\n"
    assert evaluate_script(agent, "a = [1]; a.append(a); a") == [1, "<cycle>"]
    assert evaluate_script(agent, "{1: {2.5}, 'n': float('nan'), 's': '\\ud800', 'g': (n for n in (1, 2))}") == {
        "1": [2.5],
        "n": "nan",
        "s": "?",
        "g": [1, 2],
    }


@pytest.mark.parametrize("loop", ["while True: pass", "while True:\n try:\n  while True: pass\n except: pass"])
def test_an_endless_loop_is_stopped_by_cancel_job_and_rolled_back(agent, host, loop, short_time_limit):
    door = agent.call("find_items_by_name", name="Door 2.B2")["rows"][0][3]
    evaluate_script(agent, "1", item_ids=door)
    short_time_limit()
    job = agent.request_once("send_code", code=f"{EDITS[host.kind]}\n{loop}", item_ids=door).body["job_id"]
    state = wait_until(lambda: (host_state := agent.call("get_host_state"))["busy_with"] == "RunScript" and host_state)
    assert state["busy"]
    assert job in [entry["job_id"] for entry in state["jobs"]]
    agent.call("cancel_job", job_id=job)
    assert agent.expect_error("get_job", job_id=job)["code"] == "CANCELLED"
    assert evaluate_script(agent, IS_EDITED[host.kind], item_ids=door) is False


@pytest.fixture
def short_time_limit(agent):
    yield lambda: agent.call("set_option", name="time_limit_s", value=1.5)
    agent.call("set_option", name="time_limit_s", value=25)


def test_output_over_one_mebibyte_spills_to_files(agent):
    reply = agent.call("send_code", code="print('é' * 600_000)\nlist(range(300_000))")
    assert Path(reply["stdout_file"]).read_text(encoding="utf-8") == "é" * 600_000 + "\n"
    assert json.loads(Path(reply["result_file"]).read_bytes()) == list(range(300_000))
    assert len(json.dumps(reply)) < 32_000


def test_no_script_content_is_stored_in_the_data_directory(agent, host):
    for code in (
        "'secret_marker-1' is 'secret_marker-1'",
        "print('secret_marker-2')\nraise ValueError('secret_marker-3')",
        "secret_marker_4 = = 1",
    ):
        agent.request("send_code", code=code)
    agent.call("list_bake_suggestions")
    assert "secret_marker" not in json.dumps(agent.call("get_host_state"))
    stored_files = [path for directory in ("logs", "baked") for path in (host.home / directory).iterdir()]
    assert host.home / "baked" / "bake.db" in stored_files
    assert not [path.name for path in stored_files if b"secret_marker" in path.read_bytes()]


def test_send_code_is_announced_as_destructive_and_open_world(agent):
    declared = next(entry for entry in agent.list_tools() if entry.name == "nwd_send_code")
    assert (declared.annotations.destructive_hint, declared.annotations.open_world_hint) == (True, True)
    assert "C# 5" in declared.description
