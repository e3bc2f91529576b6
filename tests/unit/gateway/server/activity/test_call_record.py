import hashlib
import json

from tests.support.harness import start_gateway


def test_record_is_off_by_default_then_one_line_a_call_and_never_a_script(home, building):
    path, script = home / "mcp-calls.jsonl", "print('secret'); 'secret'"
    with start_gateway(home, "--open", building.structure) as agent:
        agent.call("get_document_info")
        assert not path.exists()
        agent.call("set_option", name="record_calls", value=True)
        agent.call("send_code", code=script)
        agent.request("send_code", code="raise ValueError('secret')")
        agent.request("send_code", script=script)
        agent.request("send_code", code="python", language=script)
        agent.request("sendcode", source=script)
        agent.request("run_baked_tool", name="none", params={"a": "secret"})
        agent.call("find_items_by_name", name="Door " + "ab" * 32)
        agent.request("batch_get_properties", item_ids=["x"] * 5000)
        (home / "config.json").write_text('{"record_calls": false}', encoding="utf-8")
        agent.call("get_document_info")
    text = path.read_text(encoding="utf-8")
    lines = [json.loads(line) for line in text.splitlines()]
    assert len(lines) == 9
    assert lines[1]["arguments"] == {"code_length": 25, "code_sha256": hashlib.sha256(script.encode()).hexdigest()}
    assert (lines[1]["ok"], lines[2]["ok"], lines[2]["error"]) == (True, False, "SCRIPT_ERROR")
    assert lines[7]["arguments"] == {"name": "Door <token>"}
    assert "secret" not in text
    assert len(text) < 6000
