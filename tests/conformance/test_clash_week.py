"""One coordinator's week, from two files to the replies, within the budget of an agent's context."""

import shutil

import openpyxl

from nwd_gateway.cli.demo.building import write_building
from tests.support.clash_models import PIPE_CLASH_COUNT, TEST_NAME, TOTAL_CLASH_COUNT, make_type_filter
from tests.support.report_files import read_tracker_rows

CALL_LIMIT, BYTE_LIMIT = 16, 40_000
FIXED_COUNT = 5


def test_a_weekly_cycle_stays_within_the_call_and_byte_limits(host, building, tmp_path):
    structure, services = (shutil.copyfile(path, tmp_path / path.name) for path in building)
    tracker = tmp_path / "tracker.xlsx"
    sizes = []

    def call_tool(tool, **arguments):
        response = host.agent.request(tool, **arguments)
        assert not response.is_error, response.text
        sizes.append(len(response.text.encode()))
        return response.body

    def fetch_rows(tool, **arguments):
        reply = call_tool(tool, **arguments)
        assert "next_cursor" not in reply
        return [dict(zip(reply["columns"], row, strict=True)) for row in reply["rows"]]

    call_tool("open_file", path=host.prepare_file(structure), discard_changes=True)
    call_tool("import_model", path=host.prepare_file(services))
    call_tool("save_clash_test", name=TEST_NAME, a="model:structure", b="model:services")
    assert fetch_rows("run_clash_tests")[0]["new"] == TOTAL_CLASH_COUNT
    groups = fetch_rows("group_clashes", by=["level", "system"])
    assert sum(group["count"] for group in groups) == TOTAL_CLASH_COUNT
    call_tool("update_clashes", filters=[make_type_filter("IfcPipeSegment")], status="approved", comment="Sleeved")
    call_tool("update_clashes", filters=[make_type_filter("IfcBeam")], assignee="Mechanical", due="2027-02-05")
    assert call_tool("export_clashes", path=str(tracker))["issues"] == len(groups)

    shutil.copyfile(write_building(tmp_path / "next", reissued=True).services, services)
    host.prepare_file(services)
    call_tool("update_models")
    assert fetch_rows("run_clash_tests")[0]["new"] == TOTAL_CLASH_COUNT - FIXED_COUNT
    assert call_tool("restore_clash_reviews")["restored"] == TOTAL_CLASH_COUNT - FIXED_COUNT
    counts = call_tool("compare_clashes")["counts"]
    assert counts == {
        "new": 0,
        "reopened": 0,
        "persisting": TOTAL_CLASH_COUNT - FIXED_COUNT,
        "fixed": FIXED_COUNT,
        "vanished": 0,
    }

    workbook = openpyxl.load_workbook(tracker)
    edited_row = next(row for row in read_tracker_rows(workbook, "Mechanical") if row["Level"].value == "Level 2")
    edited_row["Status"].value, edited_row["Reply"].value = "Reviewed", "Lowered in the next issue"
    workbook.save(tracker)
    call_tool("import_clashes", path=str(tracker))

    reviewed = fetch_rows("get_clashes", status="reviewed")
    assert {(row["group"], row["assignee"], row["due"], row["comments"][0][0]) for row in reviewed} == {
        ("Level 2, Supply air", "Mechanical", "2027-02-05", "Lowered in the next issue")
    }
    test = fetch_rows("list_clash_tests")[0]
    assert [test[column] for column in ("total", "approved", "reviewed", "active", "resolved")] == [
        TOTAL_CLASH_COUNT,
        PIPE_CLASH_COUNT,
        5,
        5,
        FIXED_COUNT,
    ]
    assert len(sizes) <= CALL_LIMIT
    assert sum(sizes) <= BYTE_LIMIT
