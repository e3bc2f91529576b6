"""Primavera P6's XER, XML and XLSX exports as tables, so that one reader serves every kind of schedule file."""

import io
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.formats.tables.cell_types import Cell, Percentage
from nwd_gateway.formats.tables.encoding import read_text
from nwd_gateway.formats.tables.limits import check_extent
from nwd_gateway.formats.tables.reader import Row, Table, TableFile, get_cell_text, normalize_heading
from nwd_gateway.formats.xml_files import Node, get_local_name
from nwd_host.common.errors import NwdError

XML_ROOT = "APIBusinessObjects"

_HEADINGS = (
    *("Activity ID", "Activity Name", "Outline Level"),
    *("Planned Start", "Planned Finish", "Actual Start", "Actual Finish", "% Complete"),
)
_XER_TABLES = ("PROJECT", "PROJWBS", "TASK", "UDFTYPE", "UDFVALUE", "ACTVTYPE", "ACTVCODE", "TASKACTV")
_XLSX_HEADINGS = {
    "task_code": "Activity ID",
    "task_name": "Activity Name",
    "start_date": "Start",
    "end_date": "Finish",
    "target_start_date": "Planned Start",
    "target_end_date": "Planned Finish",
    "act_start_date": "Actual Start",
    "act_end_date": "Actual Finish",
    "complete_pct": "Activity % Complete",
    "phys_complete_pct": "Physical % Complete",
}
_STARTED_STATUSES = ("inprogress", "tkactive")
_COMPLETED_STATUSES = ("completed", "tkcomplete")
_KNOWN_STATUSES = ("", "notstarted", "tknotstart", *_STARTED_STATUSES, *_COMPLETED_STATUSES)


class _DateRange(NamedTuple):
    """Two ISO 8601 timestamps, either of which may be empty."""

    start: str
    finish: str


@dataclass
class _Activity:
    line: int
    wbs_id: str
    code: str
    name: str
    planned: _DateRange
    """P6 stops updating these once work has begun."""
    remaining: _DateRange
    actual: _DateRange
    percent_complete: float
    custom_fields: Mapping[str, str]

    def get_current_dates(self) -> _DateRange:
        """Return the forecast start and finish; for the part that has happened, the last planned date."""
        start = self.planned.start if self.actual.start else self.remaining.start or self.planned.start
        finish = self.planned.finish if self.actual.finish else self.remaining.finish or self.planned.finish
        return _DateRange(self.actual.start if self.actual.start and finish and start > finish else start, finish)


@dataclass
class _WbsNode:
    line: int
    id: str
    parent_id: str
    code: str
    name: str
    sequence: float


@dataclass
class _Project:
    code: str
    name: str
    wbs_nodes: list[_WbsNode] = field(default_factory=list)
    activities: list[_Activity] = field(default_factory=list)


class _OutlineRow(NamedTuple):
    line: int
    leading_cells: list[Cell]
    custom_fields: Mapping[str, str]


class _PendingNode(NamedTuple):
    node: _WbsNode
    full_code: str
    level: int


def read_xer(path: Path, encoding: str | None) -> TableFile:
    """Read the projects of the XER file at `path`, without their baselines. `encoding` overrides detection."""
    text, encoding = read_text(path, encoding)
    tables = _parse_xer_tables(text, path.name)
    labels = {record["udf_type_id"]: record["udf_type_label"] for record in tables["UDFTYPE"]}
    task_fields = {record["udf_type_id"] for record in tables["UDFTYPE"] if record["table_name"] == "TASK"}
    code_types = {record["actv_code_type_id"]: record["actv_code_type"] for record in tables["ACTVTYPE"]}
    code_values = {record["actv_code_id"]: record["short_name"] for record in tables["ACTVCODE"]}
    custom_fields: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for record in tables["UDFVALUE"]:
        if record["udf_type_id"] in task_fields:
            value = record["udf_text"] or record["udf_number"] or record["udf_date"]
            custom_fields[record["fk_id"]][labels[record["udf_type_id"]]] = value
    for record in tables["TASKACTV"]:
        label = code_types.get(record["actv_code_type_id"], "")
        custom_fields[record["task_id"]][label] = code_values.get(record["actv_code_id"], "")

    excluded = {
        record["proj_id"] for record in tables["PROJECT"] if record["export_flag"] == "N" or record["orig_proj_id"]
    }
    if len(excluded) == len(tables["PROJECT"]):
        excluded = set()
    projects = defaultdict(
        lambda: _Project("", ""),
        {record["proj_id"]: _Project(record["proj_short_name"], "") for record in tables["PROJECT"]},
    )
    for record in tables["PROJWBS"]:
        project, name = projects[record["proj_id"]], record["wbs_name"]
        if record["proj_node_flag"] == "Y":
            project.name = name
        else:
            identity = record["wbs_id"], record["parent_wbs_id"], record["wbs_short_name"], name
            project.wbs_nodes.append(_WbsNode(record.line, *identity, _parse_number(record["seq_num"])))
    for record in tables["TASK"]:
        activity = _Activity(
            line=record.line,
            wbs_id=record["wbs_id"],
            code=record["task_code"],
            name=record["task_name"],
            planned=_DateRange(record["target_start_date"], record["target_end_date"]),
            remaining=_DateRange(
                record["restart_date"] or record["early_start_date"],
                record["reend_date"] or record["early_end_date"],
            ),
            actual=_DateRange(record["act_start_date"], record["act_end_date"]),
            percent_complete=_compute_xer_percent_complete(record),
            custom_fields=custom_fields[record["task_id"]],
        )
        projects[record["proj_id"]].activities.append(activity)
    included = [project for project_id, project in projects.items() if project_id not in excluded]
    return TableFile([_build_table(path.name, included)], encoding)


class _Record(dict[str, str]):
    """A record whose missing fields are empty, because the set of fields depends on the P6 version."""

    line = 0

    def __missing__(self, name: str) -> str:
        return ""


def _parse_xer_tables(text: str, file_name: str) -> defaultdict[str, list[_Record]]:
    """Parse tab-separated lines that start with %T (table name), %F (field names), %R (record) or %E (end)."""
    if not text.startswith("ERMHDR"):
        raise NwdError("INVALID_FILE", f"{file_name} does not start with ERMHDR.", "Export it from P6 as XER.")
    check_extent(file_name, text.count("\n"), 0)
    tables: defaultdict[str, list[_Record]] = defaultdict(list)
    table_name, field_names, cell_count = "", list[str](), 0
    for line, content in enumerate(io.StringIO(text, newline=None), 1):
        marker, _, payload = content.rstrip().partition("\t")
        if marker == "%E":
            return tables
        if marker == "%T":
            table_name = payload.strip()
        elif marker == "%F":
            field_names = list(map(str.strip, payload.split("\t")))
        elif marker == "%R" and table_name in _XER_TABLES:
            raise_if_cancelled()
            check_extent(file_name, line, cell_count := cell_count + payload.count("\t"))
            values = map(str.strip, payload.replace('""', '"').split("\t"))
            tables[table_name].append(record := _Record(zip(field_names, values, strict=False)))
            record.line = line
    raise NwdError("INVALID_FILE", f"{file_name} is truncated: it has no %E line.", "Export it again.")


def _parse_number(text: str) -> float:
    """Parse `text`, which has the decimal mark of the exporting machine. An empty `text` gives 0."""
    try:
        return float(text.replace(",", ".") or 0)
    except ValueError:
        message = f"The Primavera file has {text[:40]!r} in a numeric field."
        raise NwdError("INVALID_FILE", message, "Export it again.") from None


def _compute_xer_percent_complete(record: _Record) -> float:
    """Derive the percentage from durations or units where required: XER stores only the physical percentage."""
    if record["act_end_date"] or record["status_code"] == "TK_NotStart":
        return 100 if record["act_end_date"] else 0
    if record["complete_pct_type"] == "CP_Drtn":
        total = _parse_number(record["target_drtn_hr_cnt"])
        completed = total - _parse_number(record["remain_drtn_hr_cnt"])
    elif record["complete_pct_type"] == "CP_Units":
        completed = _parse_number(record["act_work_qty"]) + _parse_number(record["act_equip_qty"])
        total = completed + _parse_number(record["remain_work_qty"]) + _parse_number(record["remain_equip_qty"])
    else:
        return _parse_number(record["phys_complete_pct"])
    return max(100 * completed / total, 0) if total else 0


def read_primavera_xml(root: Node, file_name: str) -> Table:
    """Read the projects below `root`, the `APIBusinessObjects` element of `file_name`, without their baselines."""

    def index_fields(tag: str, field_name: str) -> dict[str, str]:
        return {record["ObjectId"]: record[field_name] for record in map(_read_children, root.iter(f"{{*}}{tag}"))}

    labels, code_types = index_fields("UDFType", "Title"), index_fields("ActivityCodeType", "Name")
    code_values = index_fields("ActivityCode", "CodeValue")
    projects = []
    for element in root.iterfind("{*}Project"):
        if element.get("external") == "true":
            continue
        record = _read_children(element)
        projects.append(project := _Project(record["Id"], record["Name"]))
        for record in map(_read_children, element.iterfind("{*}WBS")):
            identity = record["ObjectId"], record["ParentObjectId"], record["Code"], record["Name"]
            project.wbs_nodes.append(_WbsNode(record.line, *identity, _parse_number(record["SequenceNumber"])))
        for activity_element in element.iterfind("{*}Activity"):
            raise_if_cancelled()
            record = _read_children(activity_element)
            custom_fields = {
                labels.get(udf["TypeObjectId"], ""): udf["TextValue"] or udf["IntegerValue"] or udf["DoubleValue"]
                for udf in map(_read_children, activity_element.iterfind("{*}UDF"))
            } | {
                code_types.get(code["TypeObjectId"], ""): code_values.get(code["ValueObjectId"], "")
                for code in map(_read_children, activity_element.iterfind("{*}Code"))
            }
            activity = _Activity(
                line=record.line,
                wbs_id=record["WBSObjectId"],
                code=record["Id"],
                name=record["Name"],
                planned=_DateRange(record["PlannedStartDate"], record["PlannedFinishDate"]),
                remaining=_DateRange(
                    record["RemainingEarlyStartDate"] or record["StartDate"],
                    record["RemainingEarlyFinishDate"] or record["FinishDate"],
                ),
                actual=_DateRange(record["ActualStartDate"], record["ActualFinishDate"]),
                percent_complete=100 * (1 if record["ActualFinishDate"] else _parse_number(record["PercentComplete"])),
                custom_fields=custom_fields,
            )
            project.activities.append(activity)
    return _build_table(file_name, projects)


def _read_children(element: Node) -> _Record:
    record = _Record((get_local_name(child), (child.text or "").strip()) for child in element)
    record.line = element.sourceline or 0
    return record


def _build_table(source: str, projects: Sequence[_Project]) -> Table:
    """Give each of multiple `projects` a summary task and unique ids, because their activity ids may collide."""
    projects = [project for project in projects if project.activities]
    reserved = {"", "uniqueid", *map(normalize_heading, _HEADINGS)}
    labels = {
        normalize_heading(label): label
        for project in projects
        for activity in project.activities
        for label in activity.custom_fields
    }
    custom_labels = [label for normalized, label in labels.items() if normalized not in reserved]
    has_multiple_projects = len(projects) > 1
    table = Table(source, [*_HEADINGS, *custom_labels, *["Unique ID"] * has_multiple_projects], [])
    for project in projects:
        for task in _walk_outline(project, source, with_summary=has_multiple_projects):
            cells = task.leading_cells
            check_extent(source, len(table.rows), len(table.rows) * len(table.headings))
            padding = [None] * (len(_HEADINGS) - len(cells))
            unique_id = [f"{project.code}/{cells[0]}"] * has_multiple_projects
            row = [*cells, *padding, *map(task.custom_fields.get, custom_labels), *unique_id]
            table.rows.append(Row(task.line, [None if cell == "" else cell for cell in row]))
    return table


def _walk_outline(project: _Project, source: str, *, with_summary: bool) -> Iterator[_OutlineRow]:
    """Yield a row for each task of `project`, in P6's order: activities before child nodes."""
    node_ids = {node.id for node in project.wbs_nodes} - {""}
    children: defaultdict[str, list[_WbsNode]] = defaultdict(list)
    activities: defaultdict[str, list[_Activity]] = defaultdict(list)
    for node in sorted(project.wbs_nodes, key=lambda node: node.sequence):
        children[node.parent_id if node.parent_id in node_ids else ""].append(node)
    for activity in sorted(project.activities, key=lambda activity: activity.code):
        activities[activity.wbs_id if activity.wbs_id in node_ids else ""].append(activity)
    stack = [_PendingNode(_WbsNode(0, "", "", "", project.name or project.code, 0), project.code, 0)]
    while stack:
        pending = stack.pop()
        node, code, level = pending.node, pending.full_code, pending.level
        if level or with_summary:
            yield _OutlineRow(node.line, [code, node.name or code, level], {})
        for activity in activities.pop(node.id, ()):
            dates, percent = (*activity.get_current_dates(), *activity.actual), f"{activity.percent_complete:.2f}%"
            cells: list[Cell] = [activity.code, activity.name, level + 1, *dates, percent]
            yield _OutlineRow(activity.line, cells, activity.custom_fields)
        for child in reversed(children.pop(node.id, [])):
            stack.append(_PendingNode(child, f"{code}.{child.code or child.id}"[-200:], level + 1))
    if activities:
        raise NwdError("INVALID_FILE", f"The WBS of {source} has a cycle.", "Export it again.")


def is_xlsx_export(table: Table) -> bool:
    """Return whether `table` is the TASK sheet of P6's spreadsheet export, headed by database field names."""
    return {"task_code", "task_name"} <= set(table.headings)


def convert_xlsx_export(table: Table, requested_headings: Collection[str]) -> Table:
    """Return `table` with the usual headings, and without its second header row, which holds localized labels.

    A column whose label is among `requested_headings` is headed by that label.
    """
    first_row = dict(zip(table.headings, map(get_cell_text, table.rows[0].cells), strict=True)) if table.rows else {}
    has_labels = not any(re.search(r"\d", text) for name, text in first_row.items() if name.endswith("_date"))
    requested = set(map(normalize_heading, requested_headings))
    headings = []
    for name in table.headings:
        label = first_row.get(name, name) if has_labels else name
        if normalize_heading(name) in requested:
            headings.append(name)
        elif normalize_heading(label) in requested or name.startswith(("user_field_", "actv_code_")):
            headings.append(label)
        else:
            # task_type is P6's scheduling method, not a TimeLiner task type.
            headings.append(_XLSX_HEADINGS.get(name, "Activity Type" if name == "task_type" else name))
    rows = []
    for row in table.rows[has_labels:]:
        record = dict(zip(table.headings, row.cells, strict=True))
        if get_cell_text(record.get("delete_record_flag")).lower() in ("d", "y"):
            continue
        # Start and Finish hold the actual date once there is one, which this export does not mark.
        for name in ("start_date", "end_date"):
            if (text := get_cell_text(record.get(name))) and _is_actual_date(record, name, row.line, table.source):
                record[name] = f"{text.removesuffix(' A')} A"
        for name in record.keys() & {"complete_pct", "phys_complete_pct"}:
            if (text := get_cell_text(record[name])) and not isinstance(record[name], Percentage):
                record[name] = f"{text.removesuffix('%')}%"
        rows.append(Row(row.line, [record[name] for name in table.headings]))
    return Table(table.source, headings, rows)


def _is_actual_date(record: Mapping[str, Cell], field_name: str, line: int, source: str) -> bool:
    """Return whether `record[field_name]`, its start_date or end_date, is an actual date. P6 localizes the status."""
    status_text = get_cell_text(record.get("status_code"))
    status = normalize_heading(status_text)
    if record.get(f"act_{field_name}") or status in _COMPLETED_STATUSES:
        return True
    if status in _KNOWN_STATUSES or f"act_{field_name}" in record:
        return field_name == "start_date" and status in _STARTED_STATUSES
    raise NwdError(
        "INVALID_FILE",
        f"Line {line} of {source} has the status {status_text[:40]!r}, which is not Not Started, In Progress or"
        f" Completed, so its {field_name} may be planned or actual.",
        "Export it with the columns Actual Start and Actual Finish, or as XER or XML.",
    )
