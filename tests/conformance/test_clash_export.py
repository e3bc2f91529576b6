import csv
import io

import numpy as np
import openpyxl
import PIL.Image
import pytest
from lxml import etree, html

from nwd_gateway.features.clash.xml_report_reader import read_report
from nwd_gateway.formats.bcf.reader import read_bcf
from tests.support.clash_models import (
    DUCT_CLASH_COUNT,
    PIPE_CLASH_COUNT,
    TEST_NAME,
    TOTAL_CLASH_COUNT,
    make_type_filter,
    save_and_run_test,
)
from tests.support.harness import require_shared_file
from tests.support.report_files import INJECTION_TEXT, read_tracker_rows, read_zip_members

XSDS = {"markup.bcf": "markup", "viewpoint.bcfv": "visinfo", "bcf.version": "version", "extensions.xml": "extensions"}


@pytest.fixture
def agent(agent):
    """A group for each level. Its ducts are assigned to Ana, and its pipes are unassigned."""
    save_and_run_test(agent)
    agent.call("group_clashes", by="level")
    review = {"assignee": "Ana", "priority": 2, "due": "2027-05-01", "comment": INJECTION_TEXT}
    agent.call("update_clashes", filters=[make_type_filter("IfcBeam")], **review)
    return agent


def export_clashes(agent, path, **arguments):
    return agent.call("export_clashes", path=str(path), **{"max_pictures": 0} | arguments)


def test_the_tracker_has_a_sheet_for_each_assignee(agent, tmp_path):
    reply = export_clashes(agent, tmp_path / "t.xlsx", max_pictures=2)
    assert (reply["issues"], reply["pictures"], reply["without_picture"]) == (6, 2, {"past max_pictures": 4})
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    assert book.sheetnames == ["Overview", "Ana", "Unassigned"]
    ana, unassigned = read_tracker_rows(book, "Ana"), read_tracker_rows(book, "Unassigned")
    assert [sum(row["Clashes"].value for row in rows) for rows in (ana, unassigned)] == [
        DUCT_CLASH_COUNT,
        PIPE_CLASH_COUNT,
    ]
    assert len({row["Key"].value for row in ana + unassigned}) == 6
    assert (ana[0]["Priority"].value, f"{ana[0]['Due'].value:%F}") == (2, "2027-05-01")
    assert ana[0]["Comments"].value.endswith(INJECTION_TEXT)
    assert book["Ana"].data_validations.dataValidation[0].formula1 == '"New,Active,Reviewed,Approved,Resolved"'
    # Both issues are wide, so each has a close-up and a plan.
    assert sum(len(sheet._images) for sheet in book) == 4
    export_clashes(agent, tmp_path / "again.xlsx")
    second_export = read_tracker_rows(openpyxl.load_workbook(tmp_path / "again.xlsx"), "Ana")
    assert [row["Key"].value for row in second_export] == [row["Key"].value for row in ana]


@pytest.mark.parametrize("version", ["2.1", "3.0"])
def test_bcf_is_valid_against_its_schemas(agent, tmp_path, version):
    export_clashes(agent, tmp_path / "t.bcf", bcf_version=version, max_pictures=1)
    checked = set()
    for name, content in read_zip_members(tmp_path / "t.bcf").items():
        if not name.endswith((".png", "/")):
            checked.add(schema := XSDS[name.rpartition("/")[2].replace("viewpoint_1", "viewpoint")])
            xsd = etree.XMLSchema(file=str(require_shared_file(f"data/bcf/xsd-{version}/{schema}.xsd")))
            xsd.assertValid(etree.fromstring(content))
    names = set(read_zip_members(tmp_path / "t.bcf"))
    assert {name for name in names if name.endswith("/")} == {name[:37] for name in names if "/" in name} != set()
    assert len(checked) == (4 if version == "3.0" else 3)


@pytest.mark.revit
def test_a_topic_names_its_elements_and_frames_them(agent, tmp_path):
    export_clashes(agent, tmp_path / "t.bcf", level="Level 3", assignee="Ana")
    (topic,) = read_bcf(tmp_path / "t.bcf")
    exported = agent.fetch_rows("get_clashes", level="Level 3", assignee="Ana")
    (view,) = topic.views
    assert {component.global_id for component in view.selected} == {
        row[side] for row in exported for side in ("a_guid", "b_guid")
    }
    assert (topic.assignee, topic.priority, [comment.text for comment in topic.comments]) == (
        "Ana",
        "Major",
        [INJECTION_TEXT],
    )
    points = np.array(
        [clash.point for clash in export_and_read_report(agent, tmp_path, level="Level 3", assignee="Ana")]
    )
    offsets = points - view.camera.position
    angles = np.degrees(np.arccos(offsets @ view.camera.direction / np.linalg.norm(offsets, axis=1)))
    assert angles.max() < view.camera.field_of_view / 2
    assert all(((points - plane.location) @ plane.direction < 0).all() for plane in view.planes)
    export_clashes(agent, tmp_path / "all.bcf")
    assert topic.guid in {other.guid for other in read_bcf(tmp_path / "all.bcf")}


def export_and_read_report(agent, directory, **arguments):
    export_clashes(agent, directory / "report.xml", **arguments)
    return read_report(directory / "report.xml")[0].clashes


def test_an_image_shows_both_elements_and_does_not_change_the_view(agent, tmp_path):
    clash = agent.fetch_rows("get_clashes", assignee="Ana")[0]
    agent.call("hide_items", item_ids=clash["b_guid"])
    before = agent.call("get_current_viewpoint")
    export_clashes(agent, tmp_path / "t.bcf", clash_ids=clash["id"], max_pictures=1)
    png = next(
        content for name, content in read_zip_members(tmp_path / "t.bcf").items() if name.endswith("/snapshot.png")
    )
    red, _, blue = np.asarray(PIL.Image.open(io.BytesIO(png)).convert("RGB"), int).reshape(-1, 3).T
    assert min((red > blue + 40).mean(), (blue > red + 40).mean()) > 0.02
    assert agent.call("get_current_viewpoint") == before


@pytest.mark.revit
def test_the_xml_report_holds_every_result_and_review(agent, tmp_path):
    clashes = export_and_read_report(agent, tmp_path)
    listed = {row["name"]: row for row in agent.fetch_rows("get_clashes")}
    assert len(clashes) == len(listed) == TOTAL_CLASH_COUNT
    for clash in clashes:
        row = listed[clash.name]
        assert clash.distance == pytest.approx(row["distance"], abs=1e-3)
        assert (clash.a.guid, clash.b.name, clash.level) == (row["a_guid"], row["b_name"], row["level"])
    reviews = {
        (clash.assignee, clash.priority, clash.due, tuple(comment.text for comment in clash.comments))
        for clash in clashes
    }
    assert reviews == {("Ana", 2, "2027-05-01", (INJECTION_TEXT,)), ("", 0, "", ())}


def test_user_text_is_escaped_in_every_format(agent, tmp_path):
    agent.call("update_clashes", level="Level 1", assignee=INJECTION_TEXT)
    for extension in ("csv", "xlsx", "html"):
        export_clashes(agent, tmp_path / f"t.{extension}")
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as text:
        rows = list(csv.DictReader(text))
    assert len(rows) == TOTAL_CLASH_COUNT
    assert {row["Assignee"] for row in rows} == {"", "Ana", f"'{INJECTION_TEXT}"}
    cells = [cell for sheet in openpyxl.load_workbook(tmp_path / "t.xlsx") for row in sheet for cell in row]
    assert {cell.data_type for cell in cells if cell.value == INJECTION_TEXT} == {"s"}
    assert not [cell for cell in cells if cell.data_type == "f"]
    page = html.fromstring((tmp_path / "t.html").read_bytes())
    assert len(page.findall(".//script")) == 1
    assert INJECTION_TEXT in page.xpath("//td/text()")


def test_a_folder_gets_a_viewpoint_for_each_group(agent):
    assert agent.call("export_clashes", viewpoints="Meetings/Thursday")["viewpoints"] == 3
    assert "overwrite" in agent.expect_error("export_clashes", viewpoints="Meetings/Thursday")["hint"]
    assert agent.call("export_clashes", viewpoints="Meetings/Thursday", overwrite=True)["replaced"] == 3
    saved = [row for row in agent.fetch_rows("list_viewpoints") if row["kind"] == "viewpoint"]
    groups = agent.fetch_rows("get_clashes", as_groups=True)
    assert {row["name"] for row in saved} == {f"#{row['issue']} {row['name']}" for row in groups}
    view = agent.call("get_current_viewpoint", name=saved[0]["id"])
    assert (len(view["section"]["box"]), [comment["text"] for comment in view["comments"]]) == (6, [INJECTION_TEXT])


def test_invalid_arguments_write_nothing(agent, tmp_path):
    (tmp_path / "existing.csv").write_text("mine", "utf-8")
    assert agent.expect_error("export_clashes", path=str(tmp_path / "existing.csv"))["code"] == "FILE_EXISTS"
    assert agent.expect_error("export_clashes", path=str(tmp_path / "t.docx"))["code"] == "INVALID_ARGUMENT"
    assert agent.expect_error("export_clashes", tests=TEST_NAME)["code"] == "INVALID_ARGUMENT"
    assert "Level 3" in agent.expect_error("export_clashes", path=str(tmp_path / "t.csv"), level="Levle 3")["message"]
    assert [(path.name, path.read_text("utf-8")) for path in tmp_path.iterdir()] == [("existing.csv", "mine")]
