"""Every reply is limited in size, and counts what it omits."""

import json
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from nwd_gateway.core.replies import ReplyImage
from nwd_gateway.core.results import build_reply
from nwd_gateway.model.saved_items.truncated_table import truncate_table
from nwd_gateway.server.app import create_session
from nwd_gateway.server.dispatch import call_tool
from nwd_gateway.server.truncation import MAX_REPLY_BYTES
from nwd_host.common.errors import NwdError, join_names
from nwd_host.common.settings import Settings

NAMES = [f"Level {index}: structure against ventilation" for index in range(5000)]


def call_as_tool(function, tool="nwd_get_document_info"):
    with closing(create_session(Settings())) as session:
        session.tools[tool] = replace(session.tools[tool], function=function)
        return call_tool(session, tool, {})


@pytest.mark.parametrize(
    ("reply", "path", "count_retained"),
    [
        ({"created": NAMES}, "created", lambda body: len(body["created"])),
        ({"counts": dict.fromkeys(NAMES, 1)}, "counts", lambda body: len(body["counts"])),
        ({"files": [{"sets": NAMES}]}, "files[].sets", lambda body: len(body["files"][0]["sets"])),
        ({"rows": [[NAMES, *range(40)]]}, "rows[][]", lambda body: len(body["rows"][0][0])),
    ],
)
def test_a_long_collection_is_shortened_counted_and_kept_in_a_file(reply, path, count_retained):
    outcome = call_as_tool(lambda session: reply)
    assert len(outcome.text.encode()) <= MAX_REPLY_BYTES
    assert count_retained(outcome.body) >= 100
    assert outcome.body["omitted"] == {path: len(NAMES) - count_retained(outcome.body)}
    assert json.loads(Path(outcome.body["full_reply_file"]).read_bytes()) == reply


def test_a_full_page_stays_whole_beside_long_lists_and_texts():
    def list_rows(session, page):
        table = build_reply(page.paginate(["name"], [[name * 10] for name in NAMES]))
        return table | {"skipped": NAMES, "note": "x" * 50_000, "box": [0, 1, 2, 3, 4, 5], "image": ReplyImage(b"png")}

    outcome = call_as_tool(list_rows, "nwd_list_sets")
    assert 28_000 < len(outcome.text.encode()) <= MAX_REPLY_BYTES
    assert outcome.body["next_cursor"].startswith(f"{len(outcome.body['rows'])}.")
    assert (set(outcome.body["omitted"]), outcome.body["box"]) == ({"skipped", "note"}, [0, 1, 2, 3, 4, 5])
    assert outcome.image.png == b"png"


def test_the_unpaged_table_of_a_write_keeps_its_counts_and_cells():
    columns = [f"column {index}" for index in range(60)]
    body = call_as_tool(lambda session: build_reply(truncate_table(columns, [NAMES[:60]] * 500))).body
    assert len(body["rows"]) + body["rows_not_shown"] == body["total"] == 500
    assert (body["columns"], body["rows"][0], len(body["rows"])) == (columns, NAMES[:60], 10)


@pytest.mark.parametrize("reply", [{"created": NAMES[:600]}, {"result": NAMES, "stdout": "x" * 50_000}])
def test_a_reply_that_fits_and_a_scripts_output_are_unchanged(reply):
    body = call_as_tool(lambda session: reply).body
    assert body.items() >= reply.items() and "omitted" not in body


def test_a_long_error_is_truncated_and_marked():
    def fail(session):
        raise NwdError("NOT_FOUND", ", ".join(NAMES), f"Known: {join_names(NAMES)}.", names=NAMES)

    outcome = call_as_tool(fail)
    assert len(outcome.text.encode()) <= MAX_REPLY_BYTES
    assert outcome.body["error"]["message"].endswith("more characters)")
    assert outcome.body["error"]["hint"].endswith("and 4,970 more.")
    assert len(outcome.body["names"]) + outcome.body["omitted"]["names"] == len(NAMES)


def test_calls_that_name_hundreds_of_sets_stay_within_the_limit(ifc_host, building, tmp_path):
    agent, path = ifc_host.open(building.services), str(tmp_path / "sets.xml")
    sets = [{"name": f"{name} {'x' * 150}", "filters": [{"value": "Pipe"}]} for name in NAMES[:400]]
    fixed_sets = [{"name": f"Fixed {definition['name']}", "item_ids": ["model:services"]} for definition in sets]
    calls = [
        ("save_set", {"sets": sets + fixed_sets}),
        ("export_xml", {"path": path}),
        ("import_xml", {"path": path}),
        ("import_xml", {"path": path, "overwrite": True}),
        ("list_sets", {}),
        ("check_federation", {}),
    ]
    for tool, arguments in calls:
        response = agent.request(tool, **arguments)
        assert len(response.text.encode()) <= MAX_REPLY_BYTES, tool
        assert not response.is_error or response.body["error"]["code"] == "FILE_EXISTS", response.text
