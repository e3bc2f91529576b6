import csv
import shutil
import subprocess
from itertools import combinations

import openpyxl
import PIL.Image
import pypdfium2
import pytest
from lxml import etree

from tests.support.clash_models import (
    DUCT_CLASH_COUNT,
    PIPE_CLASH_COUNT,
    TOTAL_CLASH_COUNT,
    Project,
    make_beam,
    make_duct,
    make_type_filter,
    run_clash_test,
    save_and_run_test,
    write_bars,
)
from tests.support.report_files import read_tracker_rows

MARKUP = '#read("values.json") *bold* $x^2$ @label <b> `raw` \\u{41} ] // end'


@pytest.fixture
def agent(agent):
    """A group for each level and kind. The ducts that cut beams are assigned to Ana, and the pipes to Ben."""
    save_and_run_test(agent)
    agent.call("update_clashes", kind="collision", assignee="Ana", due="2020-05-01", comment=MARKUP)
    agent.call("update_clashes", kind="penetration", assignee="Ben")
    agent.call("group_clashes", by=["assignee", "level"])
    return agent


def export_clashes(agent, path, **arguments):
    return agent.call("export_clashes", path=str(path), **{"max_pictures": 0} | arguments)


def read_page_texts(path):
    with pypdfium2.PdfDocument(path) as document:
        return [" ".join(page.get_textpage().get_text_range().split()) for page in document]


def count_page_images(path):
    with pypdfium2.PdfDocument(path) as document:
        return [len(list(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))) for page in document]


@pytest.mark.revit
def test_the_pack_has_an_overview_and_a_page_for_each_top_issue(agent, tmp_path):
    PIL.Image.new("CMYK", (300, 100)).save(tmp_path / "logo.jpg")
    arguments = {"top": 1, "max_pictures": 1, "title": "Week 12", "logo": str(tmp_path / "logo.jpg")}
    reply = export_clashes(agent, tmp_path / "pack.pdf", **arguments)
    group = agent.fetch_rows("get_clashes", as_groups=True)[0]
    assert (reply["issues"], reply["pictures"], reply["clashes"]) == (1, 1, group["count"])
    summary, issue_list, key_plan, issue_page = read_page_texts(tmp_path / "pack.pdf")
    for expected in (
        "Week 12",
        f"6 Open issues, of 6 {TOTAL_CLASH_COUNT} Open clashes, of {TOTAL_CLASH_COUNT} 3 Overdue issues",
        f"Penetration {PIPE_CLASH_COUNT} Collision {DUCT_CLASH_COUNT}",
        f"Ben {PIPE_CLASH_COUNT} Ana {DUCT_CLASH_COUNT}",
        f"structure – {TOTAL_CLASH_COUNT} services –",
    ):
        assert expected in summary
    assert issue_list.startswith("Top issues: 1 of 6")
    assert key_plan.startswith("Key plan: Level")
    assert issue_page.startswith(f"#{group['issue']} {group['name']}")
    assert all(text in issue_page for text in ("Collision", "Ana", "2020-05-01 (overdue)", MARKUP))
    # Each footer has the logo, and the first page has it twice.
    assert count_page_images(tmp_path / "pack.pdf")[:3] == [2, 1, 2]
    assert count_page_images(tmp_path / "pack.pdf")[3] >= 2


def test_the_pack_has_the_trend_the_cause_and_the_fix(host, tmp_path):
    structure = write_bars(tmp_path / "structure.ifc", {"B12": make_beam()})
    services = write_bars(tmp_path / "services.ifc", {"D1": make_duct(depth=-0.03)}, "services")
    project = Project(host, tmp_path, structure, services)
    save_and_run_test(project.agent)
    project.replace_file("services.ifc", write_bars(services, {"D1": make_duct(depth=0.05)}, "services"))
    run_clash_test(project.agent)
    export_clashes(project.agent, tmp_path / "pack.pdf")
    summary, _, issue_page = read_page_texts(tmp_path / "pack.pdf")
    assert "Closed 0 0 0 1 1 0" in summary
    assert "D1, raised 80 mm" in issue_page
    assert project.agent.fetch_rows("suggest_fixes")[0]["description"] in issue_page


def test_images_are_shared_among_trades(agent, tmp_path):
    assert [row["assignee"] for row in agent.fetch_rows("get_clashes", as_groups=True)[:2]] == ["Ana", "Ana"]
    export_clashes(agent, tmp_path / "t.xlsx", max_pictures=2)
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    first_rows = {name: {image.anchor._from.row for image in book[name]._images} for name in ("Ana", "Ben")}
    assert first_rows == {"Ana": {4}, "Ben": {4}}


def test_the_default_pages_are_shared_among_trades(agent, tmp_path):
    agent.call("group_clashes", by="none")
    agent.call("update_clashes", kind="collision", assignee="Ben")
    last_id = agent.fetch_rows("get_clashes", kind="penetration")[-1]["id"]
    agent.call("update_clashes", if_assignee="Ben", priority=1)
    agent.call("update_clashes", clash_ids=last_id, assignee="Cleo", priority=9)
    assert export_clashes(agent, tmp_path / "pack.pdf")["issues"] == 30
    last_page = read_page_texts(tmp_path / "pack.pdf")[-1]
    assert "OWNER Cleo" in last_page
    assert "Provide an opening" in last_page


@pytest.mark.parametrize(
    "criteria",
    [
        {"kind": "penetration", "level": "Level 2"},
        {"min_depth": "40 mm", "max_depth": "100 mm"},
        {"filters": [make_type_filter("IfcBeam")], "other_filters": [make_type_filter("IfcDuctSegment")]},
        {"within": ["-100", "-100", "-100", "100", "100", "4"]},
    ],
)
def test_the_export_takes_the_filters_of_get_clashes(agent, tmp_path, criteria):
    expected = {
        (f"clash:{row['id']}", str(row["issue"]), row["kind"]) for row in agent.fetch_rows("get_clashes", **criteria)
    }
    export_clashes(agent, tmp_path / "t.csv", **criteria)
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        assert {(row["Key"], row["Issue number"], row["Kind"]) for row in csv.DictReader(file)} == expected
    assert 0 < len(expected) < TOTAL_CLASH_COUNT


def test_top_keeps_the_most_urgent_issues_with_their_numbers_and_kinds(agent, tmp_path):
    numbers = [row["issue"] for row in agent.fetch_rows("get_clashes", as_groups=True)[:2]]
    export_clashes(agent, tmp_path / "t.xlsx", top=2)
    rows = read_tracker_rows(openpyxl.load_workbook(tmp_path / "t.xlsx"), "Ana")
    assert [(row["No."].value, row["Kind"].value) for row in rows] == [(number, "collision") for number in numbers]
    export_clashes(agent, tmp_path / "t.xml", top=2)
    descriptions = etree.parse(tmp_path / "t.xml").xpath("//description/text()")
    assert set(descriptions) == {f"Hard (#{number}, collision)" for number in numbers}


def test_invalid_pack_arguments_write_nothing(agent, tmp_path):
    (tmp_path / "text.png").write_text("not an image", encoding="utf-8")
    PIL.Image.new("1", (8000, 8000)).save(tmp_path / "huge.png")
    for name, arguments, code, expected_text in (
        ("t.pdf", {"logo": str(tmp_path / "text.png")}, "INVALID_FILE", "not a readable image"),
        ("t.pdf", {"logo": str(tmp_path / "huge.png")}, "INVALID_FILE", "pixels"),
        ("t.pdf", {"logo": str(tmp_path / "absent.png")}, "NOT_FOUND", "absent.png"),
        ("t.csv", {"logo": str(tmp_path / "huge.png")}, "INVALID_ARGUMENT", "logo requires"),
        ("t.pdf", {"top": 0}, "INVALID_ARGUMENT", "top"),
        ("t.pdf", {"kind": "duplicate"}, "NOT_FOUND", "duplicate"),
    ):
        error = agent.expect_error("export_clashes", path=str(tmp_path / name), **arguments)
        assert (error["code"], expected_text in error["message"]) == (code, True)
        assert not (tmp_path / name).exists()


def test_characters_without_a_font_are_reported(agent, tmp_path):
    reply = export_clashes(agent, tmp_path / "pack.pdf", top=1, title="Tower \U00050000\x07")
    assert "50000" in reply["missing_fonts"]
    assert "Tower" in read_page_texts(tmp_path / "pack.pdf")[0]


@pytest.mark.parametrize(("text", "is_right_to_left"), [("שלום עולם", True), ("风管穿梁 ダクト 덕트", False)])
def test_other_scripts_print_in_their_direction(agent, tmp_path, text, is_right_to_left):
    if "missing_fonts" in export_clashes(agent, tmp_path / "pack.pdf", top=1, title=text):
        pytest.skip("No installed font has this script")
    with pypdfium2.PdfDocument(tmp_path / "pack.pdf") as document:
        page = document[0].get_textpage()
        first_x, last_x = (page.get_charbox(page.search(letter).get_next()[0])[0] for letter in (text[0], text[-2]))
    assert (first_x > last_x) == is_right_to_left


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_the_tracker_prints_without_overlap(agent, tmp_path):
    agent.call("update_clashes", kind="collision", comment="Lower the DUCT below the beam, then check. " * 6 + "Finish")
    export_clashes(agent, tmp_path / "t.xlsx", max_pictures=1)
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    subprocess.run(["soffice", profile, "--headless", "--convert-to", "pdf", "t.xlsx"], cwd=tmp_path, check=True)
    assert read_page_texts(tmp_path / "t.pdf")[1].count("Finish") == 3
    with pypdfium2.PdfDocument(tmp_path / "t.pdf") as document:
        for page in document:
            lines = [line.get_bounds() for line in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_TEXT])]
            overlaps = [
                (a, b)
                for a, b in combinations(lines, 2)
                if min(a[2], b[2]) - max(a[0], b[0]) > 1 and min(a[3], b[3]) - max(a[1], b[1]) > 1
            ]
            assert overlaps == []
