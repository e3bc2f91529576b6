"""Clash tests from the matrix of a BIM execution plan, and the elements that they leave out."""

import openpyxl
import pytest

from tests.support.clash_models import make_beam, make_duct, make_type_filter, write_bars

MATRIX = """\
Project 4711: clash matrix,,,
,,,
,Structure,HVAC,Plumbing
Structure,-,Hard 25 mm P1,Clearance 100 mm P2
HVAC,,Duplicates,"Hard, 5 mm, low"
Plumbing,,,n/a
"""
EXPECTED = [
    ["Structure vs HVAC", "hard", 0.025, 1],
    ["Structure vs Plumbing (clearance)", "clearance", 0.1, 2],
    ["HVAC vs HVAC (duplicate)", "duplicate", None, None],
    ["HVAC vs Plumbing", "hard", 0.005, 3],
]
LAYOUTS = {
    "semicolons and both triangles": """\
;Structure;HVAC;Plumbing;Notes
Structure;X;H/25/1;C/100/2;See the drawings
HVAC;H/25/1;D;Hard, 5 mm, P3;
Plumbing;C/100/2;Hard, 5 mm, P3;X;
""",
    "codes with a legend below": """\
,Structure,HVAC,Plumbing
Structure,,A,C
HVAC,,Dup,B
Plumbing,,,
,,,
Legend,,,
Code,Type,Tolerance (mm),Priority
A,Hard,25,1
B,Hard,5,3
C,Clearance,100,2
""",
    "numbers with a legend beside": """\
,Structure,HVAC,Plumbing,,Key
Structure,,1,2,,"1 = hard clash, 25 mm, priority 1"
HVAC,,Dup,3,,"2 = clearance of 100 mm, priority 2"
Plumbing,,,,,"3 = hard clash, 5 mm, priority 3"
""",
    "a list": """\
Clash tests,,,,
No.,Selection A,Selection B,Type,Tolerance (mm),Priority
1,Structure,HVAC,Hard,25,High
2,Structure,Plumbing,Clearance,100,Medium
3,HVAC,HVAC,Duplicate,,
4,HVAC,Plumbing,Hard,5,Low
""",
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("trades")
    pipe = ("IfcPipeSegment", make_duct(y=1, depth=-0.06)[1])
    return (
        write_bars(directory / "4711-Structure-R02.ifc", {"B1": make_beam(), "C1": ("IfcColumn", make_beam(5)[1])}),
        write_bars(directory / "hvac.ifc", {"D1": make_duct(), "D2": make_duct(y=-1, depth=0.02)}),
        write_bars(directory / "4711 plumbing.ifc", {"P1": pipe}),
    )


@pytest.fixture
def agent(ifc_host, files):
    return ifc_host.open(*files)


def write_matrix(directory, text):
    (path := directory / "matrix.csv").write_text(text, encoding="utf-8")
    return str(path)


def get_priorities(agent):
    return {(row["test"], row["b_name"]): row["priority"] for row in agent.fetch_rows("get_clashes")}


@pytest.mark.revit
def test_each_cell_sets_type_tolerance_and_priority(host, files, tmp_path):
    agent = host.open(*files)
    assert agent.call("save_clash_test", path=write_matrix(tmp_path, MATRIX))["rows"] == EXPECTED
    agent.call("run_clash_tests")
    # D2 is 20 mm deep, and P1 is 60 mm clear.
    assert get_priorities(agent) == {("Structure vs HVAC", "D1"): 1, ("Structure vs Plumbing (clearance)", "P1"): 2}


def test_a_revised_matrix_keeps_results_and_manual_priorities(agent, tmp_path):
    agent.call("save_clash_test", path=write_matrix(tmp_path, MATRIX))
    agent.call("run_clash_tests")
    agent.call("update_clashes", test="Structure vs Plumbing (clearance)", priority=7)
    transposed = ",Structure\nHVAC,Hard 25 mm P4\nPlumbing,Clearance 100 mm P4\n"
    reply = agent.call("save_clash_test", path=write_matrix(tmp_path, transposed))
    assert (reply["created"], reply["updated"], len(reply["other_tests"])) == (0, 2, 2)
    assert get_priorities(agent) == {("Structure vs HVAC", "D1"): 4, ("Structure vs Plumbing (clearance)", "P1"): 7}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_give_the_same_tests(agent, tmp_path, layout):
    assert agent.call("save_clash_test", path=write_matrix(tmp_path, LAYOUTS[layout]))["rows"] == EXPECTED


def test_a_workbook_with_grouped_headings_and_a_sheet_per_field(agent, tmp_path):
    for name, ifc_class in (
        ("Structure/Main", "IfcBeam"),
        ("Services/Main", "IfcDuctSegment"),
        ("Services/Pipes", "IfcPipeSegment"),
    ):
        agent.call("save_set", name=name, filters=[make_type_filter(ifc_class)])
    book = openpyxl.Workbook()
    book.active.append(["Revision", 3])
    for title, cells in (("Tolerance (mm)", [5, 50]), ("Priority", [2, 1])):
        sheet = book.create_sheet(title)
        sheet.append([None, None, "Structure", "Services"])
        sheet.append([None, None, "Main", "Main", "Pipes"])
        sheet.append(["Structure", "Main", None, *cells])
        sheet.append(["Services", "Main"])
        sheet.append([None, "Pipes"])
        sheet.merge_cells("D1:E1")
        sheet.merge_cells("A4:A5")
    book.save(path := tmp_path / "BEP.xlsx")
    reply = agent.call("save_clash_test", path=str(path))
    assert reply["rows"] == [
        ["Structure Main vs Services Main", "hard", 0.005, 2],
        ["Structure Main vs Pipes", "hard", 0.05, 1],
    ]
    assert reply["sides"] == {
        "Structure Main": ["set:Structure/Main"],
        "Services Main": ["set:Services/Main"],
        "Pipes": ["set:Services/Pipes"],
    }
    assert reply["sheets_without_matrix"] == ["Sheet"]


def test_a_merged_range_applies_to_each_of_its_cells(agent, tmp_path):
    book = openpyxl.Workbook()
    for row in ([None, "HVAC", "Plumbing"], ["Structure", "Hard 25 mm P1"]):
        book.active.append(row)
    book.active.merge_cells("B2:C2")
    book.save(path := tmp_path / "BEP.xlsx")
    expected = [[f"Structure vs {trade}", "hard", 0.025, 1] for trade in ("HVAC", "Plumbing")]
    assert agent.call("save_clash_test", path=str(path))["rows"] == expected


def test_unknown_headings_are_listed_and_can_be_mapped_or_skipped(agent, tmp_path):
    path = write_matrix(tmp_path, ",STR,MEC,ELE\nSTR,,2,1\nMEC,,,3\nELE,,,\n")
    error = agent.expect_error("save_clash_test", path=path, numbers="priority")
    assert "'STR', 'MEC', 'ELE'" in error["message"]
    aliases = ["STR=model:4711-Structure-R02", "MEC=model:hvac", "mec = model:4711 plumbing", "ELE=none"]
    reply = agent.call("save_clash_test", path=path, numbers="priority", matrix=aliases, tolerance="15 mm")
    assert reply["rows"] == [["STR vs MEC", "hard", 0.015, 2]]
    assert len(agent.fetch_rows("list_clash_tests")[0]["b"]) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MATRIX.replace("Duplicates", "tbc"), "Cell C5 of matrix.csv, 'tbc'"),
        (MATRIX.replace("Duplicates", "#REF!"), "#REF!"),
        (MATRIX.replace("Duplicates", "3"), "number 3"),
        (MATRIX.replace("HVAC,,", "HVAC,Hard 10 mm,"), "disagree on the tolerance of Structure against HVAC"),
        (MATRIX.replace("25 mm", "250 m"), "from 0 to 100 m"),
        (MATRIX + ",Hard,,\n", "row without a heading"),
        (MATRIX.replace("n/a", "n/a,Hard"), "column without a heading"),
        (",Structure,HVAC\nStructure,,\nHVAC,,\n", "No cell"),
        ("Name,Value\nA,1\n", "no clash matrix"),
        ("", "matrix.csv"),
    ],
    ids=lambda value: value[-25:],
)
def test_a_faulty_matrix_saves_nothing(agent, tmp_path, text, message):
    assert message in agent.expect_error("save_clash_test", path=write_matrix(tmp_path, text))["message"]
    assert agent.call("list_clash_tests")["total"] == 0


@pytest.mark.revit
def test_elements_that_no_test_covers_are_reported(host, files):
    agent = host.open(*files)

    def list_uncovered():
        rows = [row for row in agent.fetch_rows("check_federation") if row["check"] == "not_covered"]
        items = (agent.fetch_rows("batch_get_properties", item_ids=row["handle"], columns=["name"]) for row in rows)
        return [(row["severity"], [item["name"] for item in members]) for row, members in zip(rows, items, strict=True)]

    assert list_uncovered() == []
    agent.call("save_clash_test", name="Beams", a=agent.find_item_id("B1"), b="model:hvac")
    assert list_uncovered() == [("warning", ["P1"]), ("note", ["C1"])]
    agent.call("save_clash_test", name="Pipes", a="model:4711-Structure-R02", b="model:4711 plumbing")
    assert list_uncovered() == []
