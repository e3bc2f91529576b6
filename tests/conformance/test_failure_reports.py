"""Failures of geometric rules and of IDS in images, trackers and BCF files, and the replies to them."""

import openpyxl
import pytest

from nwd_gateway.formats.bcf.reader import read_bcf
from tests.conformance.test_ids import write_ids_file
from tests.support.clash_models import make_type_filter
from tests.support.report_files import edit_markups, edit_tracker_row, read_tracker_rows

DUCT_RULE = {"name": "=Ducts", "kind": "headroom", "filters": [make_type_filter("IfcDuctSegment")], "min_height": 2.4}
FIRE_RATING = """<specification name="Fire rating" ifcVersion="IFC4">
    <applicability><entity><name><simpleValue>IFCDOOR</simpleValue></name></entity></applicability>
    <requirements><property><propertySet><simpleValue>Pset_DoorCommon</simpleValue></propertySet>
    <baseName><simpleValue>FireRating</simpleValue></baseName></property></requirements></specification>"""


def export_failures(agent, path, **arguments):
    arguments = {"content": "failures", "max_pictures": 0, "overwrite": True} | arguments
    return agent.call("export_clashes", path=str(path), **arguments)


def read_row_values(path, sheet):
    rows = read_tracker_rows(openpyxl.load_workbook(path), sheet)
    return [{heading: cell.value for heading, cell in row.items()} for row in rows]


@pytest.mark.revit
def test_tracker_replies_are_stored_and_exported_again(agent, tmp_path):
    failures = agent.fetch_rows("check_geometry", rules=[DUCT_RULE], details=True)
    first, second = tmp_path / "first.xlsx", tmp_path / "second.xlsx"
    reply = export_failures(agent, first, max_pictures=1)
    assert (reply["by_rule"], reply["pictures"]) == ({"=Ducts": len(failures)}, 1)
    row = read_row_values(first, "Unassigned")[0]
    assert (row["Key"], row["Finding"], row["Rule"]) == (failures[0]["failure"], failures[0]["reason"], "=Ducts")
    assert row["Level"]
    assert "Slab" in row["Other elements"]
    export_failures(agent, second)

    edit_tracker_row(first, "Unassigned", Status="Reviewed", Assignee="Ventilation", Priority=2, Reply="Will raise it")
    reply = agent.call("import_clashes", path=str(first))
    assert reply["changes"] == {"status": 1, "assignee": 1, "priority": 1, "comments": 1}
    assert reply["matched"] == len(failures)
    assert agent.call("import_clashes", path=str(first))["changes"] == {}
    edit_tracker_row(second, "Unassigned", Assignee="Structure")
    reply = agent.call("import_clashes", path=str(second))
    assert (reply["applied"], reply["conflicts"]) == (False, 1)

    assert export_failures(agent, second, assignee="ventilation")["failures"] == 1
    (row,) = read_row_values(second, "Ventilation")
    assert (row["Key"], row["Status"], row["Priority"]) == (failures[0]["failure"], "Reviewed", 2)
    assert "Will raise it" in row["Comments"]
    assert "nwd-mcp:" not in row["Comments"]


def test_ids_failures_round_trip_through_bcf(host, agent, building, tmp_path):
    ids_path, path = write_ids_file(tmp_path, FIRE_RATING), tmp_path / "failures.bcf"
    agent.call("check_ids", path=ids_path)
    agent.call("check_geometry", rules=[DUCT_RULE])
    assert export_failures(agent, path, tests="fire rating", max_pictures=1)["by_rule"] == {"Fire rating": 13}
    topics = read_bcf(path)
    assert len({topic.guid for topic in topics}) == 13
    assert all("FireRating" in topic.description and len(topic.views[0].selected) == 1 for topic in topics)

    # The replies arrive in a session that has run no check.
    agent = host.open(*building)
    assert agent.expect_error("export_clashes", path=str(tmp_path / "a.bcf"), content="failures")["code"] == "NOT_FOUND"
    edit_markups(path, lambda root: root.find("Topic").set("TopicStatus", "Approved"))
    reply = agent.call("import_clashes", path=str(path))
    assert (reply["matched"], reply["changes"]) == (13, {"status": 13})
    agent.call("check_ids", path=ids_path)
    assert export_failures(agent, path, status="approved")["failures"] == 13
    assert {topic.guid for topic in read_bcf(path)} == {topic.guid for topic in topics}


def test_a_failure_names_its_element_and_obstacle(agent):
    failure = agent.fetch_rows("check_geometry", rules=[DUCT_RULE], details=True)[0]
    rows = agent.fetch_rows("batch_get_properties", item_ids=failure["failure"], columns=["type"])
    assert [row["type"] for row in rows] == ["IfcDuctSegment", "IfcSlab"]
    assert agent.request("capture_image", item_ids=failure["failure"], width=200, height=150).png
    assert agent.expect_error("capture_image", item_ids="failure:0123456789ab")["code"] == "NOT_FOUND"


def test_invalid_exports_write_nothing(ifc_host, building, tmp_path):
    agent = ifc_host.open(*building)
    agent.call("check_geometry", rules=[DUCT_RULE])
    for name, arguments, expected in (
        ("a.pdf", {}, ".xlsx"),
        ("a.xlsx", {"kind": "collision"}, "Received kind"),
        ("a.xlsx", {"tests": "Doors"}, "'doors'"),
        ("a.xlsx", {"status": "approved"}, "no failure that matches"),
    ):
        error = agent.expect_error("export_clashes", path=str(tmp_path / name), content="failures", **arguments)
        assert expected in error["message"] + error["hint"]
        assert not (tmp_path / name).exists()
    assert export_failures(agent, tmp_path / "a.xlsx", top=2)["failures"] == 2
