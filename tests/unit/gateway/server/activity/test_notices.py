from nwd_gateway.server.activity.notices import summarize_reply


def test_summaries_hold_counts_and_names_but_nothing_of_a_script():
    assert (
        summarize_reply("nwd_find_items", {"ok": True, "columns": ["id", "name", "type"], "rows": [], "total": 1204})
        == "1,204 items"
    )
    assert summarize_reply("nwd_export_items", {"ok": True, "path": "C:\\Jobs\\doors.csv"}) == "doors.csv"
    failed = {"ok": False, "error": {"code": "SCRIPT_ERROR", "message": "secret"}, "line": 3, "stdout": "secret"}
    for tool in ("nwd_send_code", "nwd_get_job"):
        assert summarize_reply(tool, failed) == "The script failed at line 3"
        assert summarize_reply(tool, {"ok": True, "result": 4711, "stdout": "secret"}) == "The script ran"
