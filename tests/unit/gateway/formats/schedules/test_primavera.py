"""One Primavera P6 project, in each of its three export formats."""

from datetime import datetime

import openpyxl
import pytest

from nwd_gateway.features.schedule.outline import get_task_period
from nwd_gateway.features.schedule.task_reader import read_schedule
from nwd_host.common.errors import NwdError
from nwd_host.contract.schedule import Task

XER = """ERMHDR|23.12|2027-03-10|Project|admin|Admin|dbxDatabaseNoName|Project Management|EUR
%T|PROJECT
%F|proj_id|proj_short_name|export_flag|orig_proj_id
%R|1|P|Y|
%R|2|P - B1|N|1
%T|PROJWBS
%F|wbs_id|proj_id|seq_num|proj_node_flag|wbs_short_name|wbs_name|parent_wbs_id
%R|12|1|20|N|2|Roof|10
%R|10|1|1|Y|P|Depot|5
%R|11|1|10|N|1|Frame|10
%T|UDFTYPE
%F|udf_type_id|table_name|udf_type_label
%R|7|TASK|Task Type
%T|TASK
%F|task_id|proj_id|wbs_id|task_code|task_name|task_type|status_code|complete_pct_type|target_drtn_hr_cnt|\
remain_drtn_hr_cnt|target_start_date|target_end_date|restart_date|reend_date|act_start_date|act_end_date
%R|102|1|12|A30|Tile|TT_Task|TK_NotStart|CP_Drtn|40|40|2027-03-15 08:00|2027-03-19 17:00|2027-03-22 08:00|\
2027-03-26 17:00||
%R|101|1|11|A20|Béton armé, 6"" façade|TT_Task|TK_Active|CP_Drtn|40|10,0|2027-03-08 08:00|2027-03-12 17:00|\
2027-03-10 08:00|2027-03-16 17:00|2027-03-09 08:00|
%R|100|1|11|A10|Dig|TT_Task|TK_Complete|CP_Drtn|40|0|2027-03-01 08:00|2027-03-05 17:00|||2027-03-02 08:00|\
2027-03-08 17:00
%R|200|2|20|A10|Dig|TT_Task|TK_NotStart|CP_Drtn|40|40|2027-02-01 08:00|2027-02-05 17:00||||
%T|UDFVALUE
%F|udf_type_id|fk_id|udf_text
%R|7|100|Demolish
%E
""".replace("|", "\t")

XML = """<APIBusinessObjects xmlns="http://xmlns.oracle.com/Primavera/P6/V23.12/API/BusinessObjects">
<UDFType><ObjectId>7</ObjectId><Title>Task Type</Title></UDFType>
<Project><Id>P</Id><Name>Depot</Name>
<WBS><Code>2</Code><Name>Roof</Name><ObjectId>12</ObjectId><ParentObjectId/><SequenceNumber>20</SequenceNumber></WBS>
<WBS><Code>1</Code><Name>Frame</Name><ObjectId>11</ObjectId><SequenceNumber>10</SequenceNumber></WBS>
<Activity><Id>A30</Id><Name>Tile</Name><WBSObjectId>12</WBSObjectId><Type>Task Dependent</Type>
<PlannedStartDate>2027-03-15T08:00:00</PlannedStartDate><PlannedFinishDate>2027-03-19T17:00:00</PlannedFinishDate>
<StartDate>2027-03-22T08:00:00</StartDate><FinishDate>2027-03-26T17:00:00</FinishDate><ActualStartDate/></Activity>
<Activity><Id>A20</Id><Name>Béton armé, 6" façade</Name><WBSObjectId>11</WBSObjectId>
<PlannedStartDate>2027-03-08T08:00:00</PlannedStartDate><ActualStartDate>2027-03-09T08:00:00</ActualStartDate>
<RemainingEarlyFinishDate>2027-03-16T17:00:00</RemainingEarlyFinishDate><PercentComplete>0.75</PercentComplete></Activity>
<Activity><Id>A10</Id><Name>Dig</Name><WBSObjectId>11</WBSObjectId><PercentComplete>1</PercentComplete>
<PlannedStartDate>2027-03-01T08:00:00</PlannedStartDate><PlannedFinishDate>2027-03-05T17:00:00</PlannedFinishDate>
<ActualStartDate>2027-03-02T08:00:00</ActualStartDate><ActualFinishDate>2027-03-08T17:00:00</ActualFinishDate>
<UDF><TypeObjectId>7</TypeObjectId><TextValue>Demolish</TextValue></UDF></Activity></Project>
<BaselineProject><Activity><Id>A10</Id><Name>Dig</Name></Activity></BaselineProject></APIBusinessObjects>"""


def get_days(task):
    timestamps = map(task.fields.get, ("start", "end", "actual_start", "actual_end"))
    return [timestamp and timestamp.day for timestamp in timestamps]


@pytest.mark.parametrize(
    ("name", "content"), [("p.xer", XER.encode("cp1252")), ("p.xml", XML.encode())], ids=["xer", "xml"]
)
def test_an_export_yields_the_wbs_and_current_dates_without_its_baseline(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    tasks = read_schedule(tmp_path / name, {}, None).tasks
    assert [
        (task.parent and task.parent.code, task.code, task.name, task.fields["type"], task.fields["progress"])
        for task in tasks
    ] == [
        (None, "P.1", "Frame", "", None),
        ("P.1", "A10", "Dig", "Demolish", 100),
        ("P.1", "A20", 'Béton armé, 6" façade', "", 75),
        (None, "P.2", "Roof", "", None),
        ("P.2", "A30", "Tile", "", 0),
    ]
    assert [get_days(tasks[index]) for index in (1, 2, 4)] == [[1, 5, 2, 8], [8, 16, 9, None], [22, 26, None, None]]


@pytest.mark.parametrize("line_end", ["\r\n", "\r", "  \n"])
def test_xer_line_endings(tmp_path, line_end):
    (path := tmp_path / "p.xer").write_bytes(XER.replace("\n", line_end).encode())
    assert len(read_schedule(path, {}, None).tasks) == 5


def test_two_projects_may_share_an_activity_id(tmp_path):
    (path := tmp_path / "p.xer").write_text(XER.replace("P - B1\tN\t1", "Q\tY\t"), "utf-8")
    tasks = read_schedule(path, {}, None).tasks
    assert [task.fields["unique_id"] for task in tasks if task.code == "A10"] == ["P/A10", "Q/A10"]
    assert [task.name for task in tasks if not task.parent] == ["Depot", "Q"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [(XER[:-40], "truncated"), ("Name,Start", "ERMHDR"), (XER.replace("Frame\t10", "Frame\t11"), "cycle")],
    ids=["truncated", "csv", "cycle"],
)
def test_a_damaged_xer_is_rejected(tmp_path, text, cause):
    (path := tmp_path / "p.xer").write_text(text, "utf-8")
    with pytest.raises(NwdError, match=cause):
        read_schedule(path, {}, None)


def test_the_spreadsheet_export_has_two_header_rows_and_other_sheets(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        [
            "task_code",
            "status_code",
            "task_type",
            "task_name",
            "start_date",
            "end_date",
            "user_field_7",
            "complete_pct",
        ],
        ["Vorgangs-ID", "Status", "Typ", "Vorgangsname", "(*)Start", "(*)Ende", "Selection Set", "%"],
        ["A20", "In Progress", "Task Dependent", "Pour", datetime(2027, 3, 9, 8), "2027-03-16 17:00", "Slabs", 1],
        ["A30", "Not Started", "Task Dependent", "Tile", "2027-03-22 08:00", "2027-03-26 17:00", None],
    ):
        book.active.append(row)
    resources = book.create_sheet("TASKRSRC")
    for row in (
        ["task_id", "task__task_name", "start_date"],
        ["Activity ID", "Activity Name", "Start"],
        ["A20", "Pour"],
    ):
        resources.append(row)
    book.save(tmp_path / "p.xlsx")
    pour, tile = read_schedule(tmp_path / "p.xlsx", {}, None).tasks
    assert (pour.code, pour.sets, "type" in pour.fields) == ("A20", ["Slabs"], False)
    assert pour.fields["progress"] == 1
    assert [get_days(pour), get_days(tile)] == [[None, 16, 9, None], [22, 26, None, None]]
    assert [day.day for day in get_task_period(Task(**pour.fields), "planned")] == [9, 16]


def test_a_localized_status_needs_the_actual_date_columns(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["task_code", "status_code", "task_name", "start_date", "end_date", "act_start_date", "act_end_date"],
        ["Vorgangs-ID", "Status", "Name", "Start", "Ende", "Ist-Start", "Ist-Ende"],
        ["A10", "Abgeschlossen", "Dig", "2027-03-02", "2027-03-08", "2027-03-02", "2027-03-08"],
        ["A20", "In Bearbeitung", "Pour", "2027-03-09", "2027-03-16", "2027-03-09"],
    ):
        book.active.append(row)
    book.save(path := tmp_path / "p.xlsx")
    assert list(map(get_days, read_schedule(path, {}, None).tasks)) == [[None, None, 2, 8], [None, 16, 9, None]]
    book.active.delete_cols(6, 2)
    book.save(path)
    with pytest.raises(NwdError, match=r"Line 3.*'Abgeschlossen'"):
        read_schedule(path, {}, None)


def test_a_copied_layout_has_wbs_bands_and_actual_marks(tmp_path):
    rows = ["Activity ID,Activity Name,Start,Finish", "Frame,,02-Mar-27 A,16-Mar-27", "A10,Dig,02-Mar-27 A,08-Mar-27 A"]
    (path := tmp_path / "p.csv").write_text("\n".join(rows), "utf-8")
    band, dig = read_schedule(path, {}, None).tasks
    assert (band.name, get_days(dig)) == ("Frame", [None, None, 2, 8])
