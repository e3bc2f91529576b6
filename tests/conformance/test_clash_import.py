import openpyxl
import pytest
from lxml import etree

from nwd_gateway.formats.bcf.reader import read_bcf
from nwd_gateway.formats.tables.reader import read_tables
from tests.support.clash_models import (
    DUCT_CLASH_COUNT,
    TEST_NAME,
    TOTAL_CLASH_COUNT,
    Project,
    make_type_filter,
    run_clash_test,
    save_and_run_test,
)
from tests.support.harness import require_shared_file, start_gateway
from tests.support.report_files import edit_markups, edit_tracker_row, read_tracker_rows

DUCT_CLASHES_PER_LEVEL = DUCT_CLASH_COUNT // 3
REQUEST_COMMENT = "Please move it.\nThanks"


def prepare_groups(agent):
    """Assign the ducts to Ana, in a group for each level together with the unassigned pipes."""
    save_and_run_test(agent)
    agent.call("group_clashes", by="level")
    agent.call("update_clashes", filters=[make_type_filter("IfcBeam")], assignee="Ana", comment=REQUEST_COMMENT)
    return agent


@pytest.fixture
def export_file(agent, tmp_path):
    prepare_groups(agent)

    def export(name, **arguments):
        agent.call("export_clashes", path=str(tmp_path / name), max_pictures=0, overwrite=True, **arguments)
        return tmp_path / name

    return export


def import_file(agent, path, **arguments):
    return agent.call("import_clashes", path=str(path), **arguments)


def count_clashes(agent, **filters):
    return agent.call("get_clashes", **filters)["total"]


def read_comment_threads(agent, **filters):
    return {tuple(text for text, _, _ in row["comments"]) for row in agent.fetch_rows("get_clashes", **filters)}


@pytest.mark.parametrize("name", ["t.xlsx", "t.csv", "t.bcf", "t.xml"])
def test_an_unedited_file_changes_nothing(agent, export_file, name):
    path = export_file(name)
    reply = import_file(agent, path)
    assert (reply["changes"], reply["conflicts"], "undo" in reply) == ({}, 0, False)
    assert reply["matched"] == {"t.xlsx": 6, "t.bcf": 3}.get(name, TOTAL_CLASH_COUNT)


def test_a_sorted_and_retyped_tracker_is_read_once(agent, export_file):
    path = export_file("t.xlsx")
    book = openpyxl.load_workbook(path)
    rows = read_tracker_rows(book, "Ana")
    level = rows[0]["Level"].value
    for heading in list(rows[0])[:-1]:  # sorted without the hidden column
        rows[0][heading].value, rows[2][heading].value = rows[2][heading].value, rows[0][heading].value
    edits = {"Status": " reveiwed", "Assignee": "Bo ", "Priority": "high", "Due": "31/5/2027", "Reply": "Lowered"}
    for heading, value in (edits | {"Comments": rows[2]["Comments"].value + "\nSee RFI 12"}).items():
        rows[2][heading].value = value
    rows[1]["Status"].value, rows[1]["Due"].value = "unresolved", "ASAP"
    book["Ana"].insert_cols(2)
    book["Ana"].row_dimensions[7].hidden = True
    book.save(path)

    assert import_file(agent, path, dry_run=True)["applied"] is False
    assert count_clashes(agent, status="reviewed") == 0
    assert import_file(agent, path)["left_out"]["count"] == 2
    changed = agent.fetch_rows("get_clashes", status="reviewed")
    assert len(changed) == DUCT_CLASHES_PER_LEVEL
    assert {(r["level"], r["assignee"], r["priority"], r["due"]) for r in changed} == {(level, "Bo", 2, "2027-05-31")}
    assert read_comment_threads(agent, status="reviewed") == {(REQUEST_COMMENT, "See RFI 12", "Lowered")}
    assert import_file(agent, path)["changes"] == {}
    assert import_file(agent, export_file("t.xlsx"))["changes"] == {}


def test_merged_cells_and_formulas_without_a_result_clear_nothing(agent, export_file):
    agent.call("update_clashes", if_assignee="Ana", due="2027-05-31", priority=2)
    book = openpyxl.load_workbook(path := export_file("t.xlsx"))
    rows = read_tracker_rows(book, "Ana")
    for heading in ("Assignee", "Due"):
        book["Ana"].merge_cells(f"{rows[0][heading].coordinate}:{rows[2][heading].coordinate}")
    rows[0]["Priority"].value, rows[1]["Priority"].value = "=1+1", "#N/A"
    book.save(path)
    reply = import_file(agent, path)
    assert (reply["changes"], reply["left_out"]["count"]) == ({}, 2)
    assert "formula with no saved result under 'Priority'" in reply["left_out"]["first"][0]


def test_a_reply_repeated_in_a_later_tracker_is_a_second_comment(agent, export_file):
    for expected in ((REQUEST_COMMENT, "Done"), (REQUEST_COMMENT, "Done", "Done")):
        edit_tracker_row(path := export_file("t.xlsx", level="Level 2"), "Ana", Reply="Done")
        assert import_file(agent, path)["changes"] == {"comments": 1}
        assert import_file(agent, path)["changes"] == {}
        assert read_comment_threads(agent, level="Level 2", assignee="Ana") == {expected}


def test_a_comment_repeated_in_a_topic_is_a_second_comment(agent, export_file):
    def append_comment(markup):
        markup.findall("Comment")[-1].addnext(etree.fromstring("<Comment><Comment>Done</Comment></Comment>"))

    for expected in ((REQUEST_COMMENT, "Done"), (REQUEST_COMMENT, "Done", "Done")):
        edit_markups(path := export_file("t.bcf", level="Level 2"), append_comment)
        assert import_file(agent, path)["changes"] == {"comments": 1}
        assert import_file(agent, path)["changes"] == {}
        assert read_comment_threads(agent, level="Level 2", assignee="Ana") == {expected}
    (topic,) = read_bcf(export_file("t.bcf", level="Level 2"))
    assert len({comment.guid for comment in topic.comments}) == 3


def write_report(path, test_count):
    """Write a report whose tests each have one result, without a distance or a point."""
    results = '<clashresults><clashresult name="Clash1" status="new"/></clashresults>'
    tests = "".join(f'<clashtest name="{"Trade " * 8}{index}">{results}</clashtest>' for index in range(test_count))
    path.write_text(f'<exchange units="m"><batchtest><clashtests>{tests}</clashtests></batchtest></exchange>', "utf-8")
    return path


def test_a_distance_or_point_that_a_report_omits_stays_unknown(tmp_path):
    with start_gateway(tmp_path / "home") as agent:
        import_file(agent, write_report(tmp_path / "report.xml", 1))
        assert [row["distance"] for row in agent.fetch_rows("get_clashes")] == [None]
        for extension in ("html", "xlsx", "bcf", "csv", "xml"):
            agent.call("export_clashes", path=str(tmp_path / f"t.{extension}"))
        edit_tracker_row(tmp_path / "t.xlsx", "Unassigned", Status="Approved")
        assert import_file(agent, tmp_path / "t.xlsx")["changes"] == {"status": 1}
    assert "unknown depth" in read_bcf(tmp_path / "t.bcf")[0].description
    assert ">unknown</td>" in (tmp_path / "t.html").read_text("utf-8")
    result = etree.parse(tmp_path / "t.xml").find(".//clashresult")
    assert (result.get("distance"), result.find("clashpoint")) == (None, None)
    (table,) = read_tables(tmp_path / "t.csv", ["Key"]).tables
    assert table.get_column("Distance (m)") == table.get_column("X (m)") == [None]


def test_the_reply_for_a_report_of_many_tests_is_bounded(tmp_path):
    with start_gateway(tmp_path / "home") as agent:
        response = agent.request("import_clashes", path=str(write_report(tmp_path / "report.xml", 1830)))
    assert (response.body["test_count"], response.body["tests"][-1]) == (1830, "and 1,800 more")
    assert len(response.text.encode()) < 32_000


@pytest.mark.parametrize(("prefer", "status"), [("file", "resolved"), ("document", "approved")])
def test_a_conflict_is_shown_before_anything_is_applied(agent, export_file, prefer, status):
    path = export_file("t.xlsx", level="Level 2")
    edit_tracker_row(path, "Ana", Status="Done", Priority=1)
    agent.call("update_clashes", level="Level 2", if_assignee="Ana", status="approved", assignee="Cy")
    reply = import_file(agent, path)
    assert (reply["applied"], [row[2:6] for row in reply["rows"]]) == (
        False,
        [["status", "new", "approved", "resolved"]],
    )
    assert count_clashes(agent, status="approved") == DUCT_CLASHES_PER_LEVEL
    import_file(agent, path, prefer=prefer)
    assert {(row["status"], row["priority"]) for row in agent.fetch_rows("get_clashes", assignee="Cy")} == {(status, 1)}


def test_a_reply_applies_to_the_exported_clashes_after_a_rerun_and_regrouping(agent, export_file):
    path = export_file("t.xlsx", level="Level 2")
    edit_tracker_row(path, "Ana", Status="Approved")
    run_clash_test(agent)
    agent.call("group_clashes", by="system")
    assert import_file(agent, path)["applied"]
    assert (
        count_clashes(agent, status="approved")
        == count_clashes(agent, status="approved", level="Level 2")
        == DUCT_CLASHES_PER_LEVEL
    )


def test_a_reply_finds_its_clashes_after_a_model_was_exported_again(host, building, tmp_path):
    project = Project(host, tmp_path, *building)
    agent = prepare_groups(project.agent)
    agent.call("export_clashes", path=str(tmp_path / "t.xlsx"), level="Level 2", max_pictures=0)
    edit_tracker_row(tmp_path / "t.xlsx", "Ana", Status="Reviewed")
    project.reexport_services()
    run_clash_test(agent)
    agent.call("restore_clash_reviews")
    assert import_file(agent, tmp_path / "t.xlsx")["applied"]
    assert count_clashes(agent, status="reviewed", assignee="Ana", level="Level 2") == DUCT_CLASHES_PER_LEVEL


@pytest.mark.parametrize(("version", "keeps_links"), [("2.1", False), ("3.0", True)])
def test_a_bcf_reply_merges_with_no_duplicate_comments(agent, export_file, version, keeps_links):
    def add_reply(markup):
        markup.find("Topic").set("TopicStatus", "Closed")
        exported = markup.find(".//Comment")
        exported.find("Comment").text = exported.find("Comment").text.replace("\n", "\r\n")
        exported.set("Guid", "11111111-1111-1111-1111-111111111111")
        exported.addnext(etree.fromstring("<Comment><Author>Ana</Author><Comment>Moved</Comment></Comment>"))
        if not keeps_links:
            etree.strip_elements(markup, "ReferenceLink")

    path = export_file("t.bcf", level="Level 3", bcf_version=version)
    edit_markups(path, add_reply)
    assert import_file(agent, path)["changes"] == {"status": 1, "comments": 1}
    assert import_file(agent, path)["changes"] == {}
    assert count_clashes(agent, status="resolved") == TOTAL_CLASH_COUNT // 3
    assert read_comment_threads(agent, status="resolved") == {(REQUEST_COMMENT, "Moved"), ("Moved",)}


def test_a_topic_from_another_program_matches_by_its_two_elements(agent, export_file):
    def remove_identity(markup):
        markup.find("Topic").set("Guid", "22222222-2222-2222-2222-222222222222")
        markup.find("Topic/AssignedTo").text = "Bo"
        etree.strip_elements(markup, "ReferenceLink")

    clash_id = agent.fetch_rows("get_clashes", assignee="Ana")[0]["id"]
    edit_markups(path := export_file("t.bcf", clash_ids=clash_id), remove_identity)
    assert import_file(agent, path)["conflicts"] == 1
    import_file(agent, path, prefer="file")
    assert [row["id"] for row in agent.fetch_rows("get_clashes", assignee="Bo")] == [clash_id]


def test_topics_that_match_no_clash_become_viewpoints_once(host):
    agent = host.open(
        require_shared_file("data/ifc/bcf-testcase-architectural.ifc"),
        require_shared_file("data/ifc/bcf-testcase-mep.ifc"),
    )
    path = require_shared_file("data/bcf/v3.0-component-selection.bcf")
    assert import_file(agent, path)["viewpoints"] == {"topics": 1, "added": 1, "updated": 0, "folder": "BCF"}
    assert "undo" not in import_file(agent, path)
    saved = agent.call("get_current_viewpoint", name=agent.fetch_rows("list_viewpoints")[-1]["id"])
    assert saved["camera"]["position"] == pytest.approx([9.0615, -39.1314, 37.1832], abs=1e-3)
    assert saved["camera"]["view_height"] == pytest.approx(18.9743)
    # Two spaces are exceptions. On the IFC host they are never drawn, and hiding them would hide their furniture.
    assert saved["hidden_branches"] == (0 if host.kind == "ifc" else 2)
    description, review = (comment["text"] for comment in saved["comments"])
    assert description == "Exactly three components are selected" and review.startswith("[BCF] Status: ")


def test_every_public_bcf_file_imports(agent):
    replies = [import_file(agent, path) for path in sorted(require_shared_file("data/bcf").glob("*.bcf*"))]
    assert (len(replies), sum(reply["topics"] for reply in replies)) == (12, 22)
    assert sum(row["kind"] == "viewpoint" for row in agent.fetch_rows("list_viewpoints")) == 22


def test_a_report_needs_no_model_to_be_grouped_compared_and_exported(tmp_path):
    reports = require_shared_file("data/navisworks-xml")
    path = reports / "report-2015-paths-and-rules.xml"
    with start_gateway(tmp_path / "home") as agent:
        assert import_file(agent, path)["clashes"] == 60
        first = agent.fetch_rows("get_clashes")[0]
        assert (first["a_source_id"], first["distance"]) == ("129743", pytest.approx(-0.27 * 0.3048, abs=1e-3))
        agent.call("group_clashes", by="level")
        agent.call("update_clashes", clash_ids=first["id"], status="approved", comment="Sleeved")
        assert agent.call("compare_clashes", before=str(path))["counts"]["persisting"] == 60
        assert import_file(agent, path)["conflicts"] == 1
        import_file(agent, path, prefer="document")
        (approved,) = agent.fetch_rows("get_clashes", status="approved")
        assert (approved["id"], bool(approved["group"]), len(approved["comments"])) == (first["id"], True, 1)
        for other in set(reports.glob("report-*")) - {path}:
            import_file(agent, other)
        for extension in ("xlsx", "html", "bcf", "csv", "xml"):
            assert agent.call("export_clashes", path=str(tmp_path / f"all.{extension}"))["clashes"] == 211


def test_navisworks_delegates_a_foreign_report_to_an_ifc_host(navisworks_host, building):
    agent, path = (
        navisworks_host.open(*building),
        require_shared_file("data/navisworks-xml/report-2015-french-groups-small.xml"),
    )
    original_target_id = agent.call("get_current_target")["target"]["id"]
    assert "new_target" in agent.expect_error("import_clashes", path=str(path))["hint"]
    try:
        assert import_file(agent, path, new_target=True)["groups"] == 11
        assert count_clashes(agent) == 13
    finally:
        agent.call("close_file", discard_changes=True)
        agent.call("switch_target", target=original_target_id)


@pytest.mark.parametrize("name", ["t.xlsx", "t.bcf", "t.xml"])
def test_a_truncated_file_changes_nothing(agent, export_file, name):
    path = export_file(name)
    path.write_bytes(path.read_bytes()[:-300])
    assert agent.expect_error("import_clashes", path=str(path))["code"] == "INVALID_FILE"
    assert count_clashes(agent, test=TEST_NAME, status="new") == TOTAL_CLASH_COUNT


def test_the_encoding_argument_applies_to_a_tracker_saved_as_csv(agent, tmp_path):
    key = prepare_groups(agent).fetch_rows("get_clashes")[0]["id"]
    (path := tmp_path / "t.csv").write_text(f"Key,Status,Reply\n{key},,门", "gbk")
    assert import_file(agent, path, encoding="gbk")["encoding"] == "gbk"
    assert read_comment_threads(agent, clash_ids=key).pop()[-1] == "门"
