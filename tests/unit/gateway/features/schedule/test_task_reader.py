from datetime import datetime

import openpyxl
import pytest

from nwd_gateway.features.schedule.task_merge import merge_tasks
from nwd_gateway.features.schedule.task_reader import read_schedule
from nwd_host.common.errors import NwdError

PROJECT = """<Project xmlns="http://schemas.microsoft.com/project"><ExtendedAttributes><ExtendedAttribute>
<FieldID>7</FieldID><FieldName>Text1</FieldName><Alias>Activity ID</Alias>
</ExtendedAttribute></ExtendedAttributes><Tasks>
<Task><UID>0</UID><Name>Whole project</Name><OutlineLevel>0</OutlineLevel></Task>
<Task><UID>4</UID><GUID>11111111-1111-1111-1111-111111111111</GUID>
<Name>Frame</Name><OutlineLevel>1</OutlineLevel></Task>
<Task><UID>5</UID><IsNull>1</IsNull></Task>
<Task><UID>6</UID><Name>Pour</Name><WBS>1.1</WBS><OutlineLevel>2</OutlineLevel><PercentComplete>1</PercentComplete>
<Active>0</Active><Start>2027-03-01T08:00:00</Start>
<ExtendedAttribute><FieldID>7</FieldID><Value>C-100</Value></ExtendedAttribute></Task></Tasks></Project>"""


@pytest.fixture
def read_tasks(tmp_path):
    def read_tasks(text, file="plan.csv", **columns):
        (tmp_path / file).write_text(text, "utf-8")
        return read_schedule(tmp_path / file, columns, None).tasks

    return read_tasks


@pytest.fixture
def reimport(read_tasks):
    """A function that returns each task's path and name after two imports, with its path after the first."""

    def read_rows(rows):
        return read_tasks("ID,Name,Outline Level,Start\n" + "\n".join(f"{row},2027-03-01" for row in rows.split()))

    def reimport(first, second, match_by=None):
        existing = [(node.path, node.task) for node in merge_tasks([], read_rows(first), None, remove_missing=False)]
        return [
            (node.path, node.task.name, node.original_path)
            for node in merge_tasks(existing, read_rows(second), match_by, remove_missing=False)
        ]

    return reimport


def test_project_xml_yields_its_outline_and_custom_codes(read_tasks):
    frame, pour = read_tasks(PROJECT, "plan.xml")
    assert (pour.parent, pour.code, pour.fields["progress"], pour.fields["enabled"]) == (frame, "C-100", 1, False)
    assert frame.guids == []
    assert read_tasks(PROJECT, "plan.xml", code="WBS")[1].code == "1.1"


def test_a_workbook_yields_dates_percentages_and_primavera_marks(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["Programme, issue C"],
        ["Activity ID", "Activity Name", "Start", "Finish", "% Complete"],
        [1010, "Pour", "02-Mar-27 A", datetime(2027, 3, 5), 0.5],
        [1020, "Strike", "08-Mar-27*", "NA", 0],
    ):
        book.active.append(row)
    book.save(tmp_path / "plan.xlsx")
    pour, strike = (
        task.fields for task in read_schedule(tmp_path / "plan.xlsx", {}, None, progress_scale="fraction").tasks
    )
    end = datetime(2027, 3, 5, 23, 59)
    assert pour == {"name": "Pour", "code": "1010", "progress": 50, "actual_start": datetime(2027, 3, 2), "end": end}
    assert strike == {"name": "Strike", "code": "1020", "progress": 0, "start": datetime(2027, 3, 8), "end": None}


def test_a_workbook_skips_hidden_sheets_and_leaves_unreadable_fields_unstated(tmp_path):
    book = openpyxl.Workbook()
    for sheet, name in ((book.active, "Pour"), (book.create_sheet("Old"), "Obsolete")):
        sheet.append(["Name", "Start", "Finish", "% Complete"])
        sheet.append([name, datetime(2027, 3, 1), "=B2+5", 1])
        sheet["D2"].number_format = "0%"
    book["Old"].sheet_state = "hidden"
    book.save(tmp_path / "plan.xlsx")
    schedule = read_schedule(tmp_path / "plan.xlsx", {}, None)
    assert [task.fields for task in schedule.tasks] == [
        {"name": "Pour", "progress": 100, "start": datetime(2027, 3, 1)}
    ]
    assert (schedule.source.file.hidden_sheets_skipped, schedule.source.unreadable_cells.count) == (["Old"], 1)


def test_enabled_is_read_in_other_languages(read_tasks):
    tasks = read_tasks("Name,Start,Active\nA,2027-03-01,Nein\nB,2027-03-01,Oui\nC,2027-03-01,")
    assert [task.fields["enabled"] for task in tasks] == [False, True, True]


@pytest.mark.parametrize(("cells", "expected"), [("1 40", [1, 40]), ("1% 0", [1, 0]), ("40 0.25", [40, 0.25])])
def test_the_scale_of_progress(read_tasks, cells, expected):
    tasks = read_tasks("Name,Start,% Complete\n" + "\n".join(f"{cell},2027-03-01,{cell}" for cell in cells.split()))
    assert [task.fields["progress"] for task in tasks] == expected


def test_progress_between_0_and_1_needs_progress_scale(tmp_path):
    (path := tmp_path / "plan.csv").write_text("Name,Start,% Complete\nA,2027-03-01,0.5\nB,2027-03-01,1", "utf-8")
    with pytest.raises(NwdError, match=r"Line 2.*progress_scale"):
        read_schedule(path, {}, None)
    for scale, expected in (("percent", [0.5, 1]), ("fraction", [50, 100])):
        tasks = read_schedule(path, {}, None, progress_scale=scale).tasks
        assert [task.fields["progress"] for task in tasks] == expected


@pytest.mark.parametrize(
    ("heading", "cells", "expected_parents"),
    [
        ("Outline Number", "1 2 3", [None, None, None]),
        ("Outline Number", "1.0 1.1 2.0", [None, "1.0", None]),
        ("Outline Level", "1 2 3", [None, "1", "2"]),
    ],
)
def test_the_heading_distinguishes_outline_numbers_from_depths(read_tasks, heading, cells, expected_parents):
    tasks = read_tasks(f"Name,Start,{heading}\n" + "\n".join(f"{cell},2027-03-01,{cell}" for cell in cells.split()))
    assert [task.parent and task.parent.name for task in tasks] == expected_parents


def test_distinct_integers_under_an_unknown_outline_heading_are_rejected(read_tasks):
    with pytest.raises(NwdError, match="depths or outline numbers"):
        read_tasks("Name,Start,Nr\nA,2027-03-01,1\nB,2027-03-01,2", outline_level="Nr")


@pytest.mark.parametrize("levels", [("1.0", "2.0"), ("1", "1.1")])
def test_an_ifc4d_table_yields_planned_dates_and_nesting(read_tasks, levels):
    header = "Hierarchy,Identification,Name,ScheduleStart,ScheduleFinish,ActualStart,ActualFinish"
    parent, child = read_tasks(f"{header}\n{levels[0]},7,Roof,,,,\n{levels[1]},7.1,Tile,02/03/26,24/03/26,05/03/26,")
    assert (child.parent, child.code) == (parent, "7.1")
    assert (child.fields["start"], child.fields["end"]) == (datetime(2026, 3, 2), datetime(2026, 3, 24, 23, 59))


def test_a_row_of_totals_is_not_a_task(read_tasks):
    assert [
        task.name for task in read_tasks("ID,Name,Start,Labor Cost\n1,Pour,2027-03-01,5\nTotal,,,5\n,Total,,5")
    ] == ["Pour"]


def test_unusual_headings_can_be_named(read_tasks):
    with pytest.raises(NwdError) as raised:
        read_tasks("Taak;Begin\nStort;31-3-2027")
    assert "columns" in raised.value.hint
    (task,) = read_tasks("Taak;Begin\nStort;31-3-2027", name="Taak", start="Begin")
    assert task.fields == {"name": "Stort", "start": datetime(2027, 3, 31)}


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("Name,Start\n", "0 tasks"),
        ("Name,Start,End\nA,2027-03-02,2027-03-01", "Line 2.*ends before"),
        ("Name,Start\nA,soon", "Line 2.*not a complete date"),
        ("ID,Name,Start\n1,A,2027-03-01\n1,B,2027-03-01", "Line 3.*like line 2"),
        ("Name,Start,Labor Cost\nA,2027-03-01,lots", "not a number"),
        ("Name,Start,Active\nA,2027-03-01,maybe", "Line 2.*neither yes nor no"),
        ("Name,Start,% Complete\nA,2027-03-01,1\nB,2027-03-01,0", "Line 2.*1%.* or 100%"),
        ("Name,Start,GUID\nA,2027-03-01,x\n,,y", "Line 3.*no task"),
    ],
)
def test_an_invalid_table_is_rejected_with_its_line(read_tasks, text, expected_message):
    with pytest.raises(NwdError, match=expected_message):
        read_tasks(text)


def test_renumbered_rows_keep_their_tasks(reimport):
    assert reimport("1,A,1 2,B,1 3,C,1", "1,A,1 2,New,1 3,B,1 4,C,1") == [
        ((0,), "A", (0,)),
        ((1,), "New", None),
        ((2,), "B", (1,)),
        ((3,), "C", (2,)),
    ]


def test_an_equal_name_with_a_new_id_is_a_new_task(reimport):
    assert reimport("1,Pour,1", "2,Pour,1") == [((0,), "Pour", (0,)), ((1,), "Pour", None)]


def test_another_schedule_with_the_same_ids_requires_match_by(reimport):
    with pytest.raises(NwdError, match="other names"):
        reimport("1,A,1 2,B,1", "1,X,1 2,Y,1")
    assert [name for _, name, _ in reimport("1,A,1 2,B,1", "1,X,1 2,Y,1", "name")] == ["A", "B", "X", "Y"]
    assert [name for _, name, _ in reimport("1,A,1 2,B,1", "1,X,1 2,Y,1", "id")] == ["X", "Y"]


def test_parent_and_child_can_be_swapped(reimport):
    assert reimport("1,A,1 2,B,2", "2,B,1 1,A,2") == [((0,), "B", (0, 0)), ((0, 0), "A", (0,))]
