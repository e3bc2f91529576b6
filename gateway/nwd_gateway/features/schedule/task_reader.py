"""The reader of schedule files: CSV, XLSX, Microsoft Project XML, and Primavera P6's XER, XML and XLSX."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.schedule.columns import PERIOD_FIELDS, UNSTATED, ProgressScale, convert_columns
from nwd_gateway.formats.schedules import primavera
from nwd_gateway.formats.schedules.project_xml import read_project_xml
from nwd_gateway.formats.tables.dates import DayOrder
from nwd_gateway.formats.tables.reader import TABLE_EXTENSIONS, Table, TableFile, TableSource, read_tables
from nwd_gateway.formats.text_samples import TextSample, sample_texts, truncate_names
from nwd_gateway.formats.xml_files import get_local_name, parse_xml
from nwd_host.common.errors import NwdError, join_names

SCHEDULE_EXTENSIONS = (*TABLE_EXTENSIONS, ".xml", ".xer")
TASK_LIMIT = 100_000
DEPTH_LIMIT = 32

FIELD_HEADINGS: dict[str, tuple[str, ...]] = {
    "name": ("Task Name", "Activity Name", "Name", "Title", "Task", "Activity", "Description"),
    "unique_id": ("Unique ID", "UID", "Synchronization ID", "Sync ID"),
    "code": (
        "Activity ID",
        "Activity Code",
        "Task Code",
        "Task ID",
        "Display ID",
        "Identification",
        "Code",
        "Task",
        "Activity",
        "ID",
    ),
    "type": ("Task Type",),
    "enabled": ("Active", "Enabled"),
    "start": (
        "Planned Start",
        "Planned Start Date",
        "Task Start",
        "Schedule Start",
        "Scheduled Start",
        "Start",
        "Start Date",
        "Early Start",
    ),
    "end": (
        *("Planned End", "Planned Finish", "Planned End Date", "Planned Finish Date", "Task Finish", "Task End"),
        *("Schedule Finish", "Scheduled Finish", "Finish", "End", "Finish Date", "End Date", "Early Finish"),
    ),
    "actual_start": ("Actual Start", "Actual Start Date"),
    "actual_end": ("Actual End", "Actual Finish", "Actual End Date", "Actual Finish Date"),
    "progress": (
        "% Complete",
        "Percent Complete",
        "Activity % Complete",
        "Progress",
        "Provided Progress (%)",
        "Physical % Complete",
    ),
    "material_cost": ("Material Cost",),
    "labor_cost": ("Labor Cost", "Labour Cost"),
    "equipment_cost": ("Equipment Cost",),
    "subcontractor_cost": ("Subcontractor Cost",),
    "outline_level": ("Outline Level", "Task Nesting", "Hierarchy", "Outline Number"),
    "guid": ("GlobalId", "IFC GUID", "Element GUID", "GUID", "GUIDs"),
    "set": ("Set", "Sets", "Selection Set", "Search Set"),
}
"""The recognized headings of each field, in order of precedence."""

_NON_TASK_NAMES = ("", "total", "totals")


@dataclass(eq=False)
class FileTask:
    fields: dict[str, Any]
    """The fields of a `Task` that the file has columns for. An import does not change the others."""
    parent: FileTask | None = None
    guids: list[str] = field(default_factory=list)
    sets: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return str(self.fields["name"])

    @property
    def code(self) -> str:
        return str(self.fields.get("code", ""))


class ScheduleSource(Result):
    """How a schedule file was read."""

    read_from: dict[str, str]
    """The heading that each field was read from."""
    file: TableSource = field(metadata=INLINE)
    unused_columns: Sequence[str] = ()
    unreadable_cells: TextSample | None = None


class ScheduleFile(NamedTuple):
    tasks: list[FileTask]
    """A parent precedes its children."""
    source: ScheduleSource


class _FirstRow(NamedTuple):
    task: FileTask
    line: int


class _Ancestor(NamedTuple):
    level: float
    task: FileTask


def read_schedule(
    path: Path,
    requested_headings: Mapping[str, str],
    date_order: DayOrder | None,
    encoding: str | None = None,
    progress_scale: ProgressScale | None = None,
) -> ScheduleFile:
    """Read the tasks at `path`. `requested_headings` maps a field to a heading that replaces its recognized ones.

    `date_order`, `encoding` and `progress_scale` resolve what the file leaves ambiguous.
    """
    if unknown := sorted(set(requested_headings) - set(FIELD_HEADINGS)):
        raise NwdError(
            "INVALID_ARGUMENT",
            f"columns has the key {unknown[0][:80]!r}, which is not a task field.",
            f"Use {', '.join(FIELD_HEADINGS)}.",
        )
    headings = FIELD_HEADINGS | {name: (heading,) for name, heading in requested_headings.items()}
    if path.suffix.lower() == ".xml":
        headings["code"] += () if "code" in requested_headings else ("WBS",)
    file = _read_file(path, headings, requested_headings, encoding)
    tasks: list[FileTask] = []
    read_from: dict[str, str] = {}
    unreadable: list[str] = []
    unused: list[str] = []
    for table in file.tables:
        columns = _find_columns(table, headings, requested_headings)
        read_from |= {name: table.headings[index] for name, index in columns.items()}
        tasks += _build_tasks(table, convert_columns(table, columns, date_order, unreadable, progress_scale))
        unused += [heading for index, heading in enumerate(table.headings) if heading and index not in columns.values()]
    if not 0 < len(tasks) <= TASK_LIMIT:
        raise NwdError("INVALID_FILE", f"{path.name} has {len(tasks):,} tasks; 1 to {TASK_LIMIT:,} can be read.")
    source = ScheduleSource(
        read_from=read_from,
        file=file.describe_source(),
        unused_columns=truncate_names(list(dict.fromkeys(unused))),
        unreadable_cells=sample_texts(unreadable, 10),
    )
    return ScheduleFile(tasks, source)


def _read_file(
    path: Path, headings: Mapping[str, tuple[str, ...]], requested_headings: Mapping[str, str], encoding: str | None
) -> TableFile:
    if path.suffix.lower() == ".xer":
        return primavera.read_xer(path, encoding)
    if path.suffix.lower() == ".xml":
        root = parse_xml(path.read_bytes(), path.name)
        is_primavera = get_local_name(root) == primavera.XML_ROOT
        return TableFile(
            [primavera.read_primavera_xml(root, path.name) if is_primavera else read_project_xml(root, path.name)]
        )
    start_headings = (*headings["start"], *headings["actual_start"], "target_start_date", "act_start_date")
    try:
        file = read_tables(path, headings["name"], start_headings, encoding=encoding)
    except NwdError as error:
        if "no header row" in error.message:
            error.hint = 'Name the columns, as in columns={"name": "Taak", "start": "Begin", "end": "Einde"}.'
        raise
    # The other sheets of P6's export repeat each activity for its resources and relationships.
    if export := next(filter(primavera.is_xlsx_export, file.tables), None):
        return file._replace(tables=[primavera.convert_xlsx_export(export, list(requested_headings.values()))])
    return file


def _find_columns(
    table: Table, headings: Mapping[str, tuple[str, ...]], requested_headings: Mapping[str, str]
) -> dict[str, int]:
    columns: dict[str, int] = {}
    for name in dict.fromkeys([*requested_headings, *headings]):
        candidates = (table.find_column(heading) for heading in headings[name])
        index = next(
            (
                index
                for index in candidates
                if index is not None and (name in requested_headings or index not in columns.values())
            ),
            None,
        )
        if index is not None:
            columns[name] = index
        elif name in requested_headings:
            message = f"{table.source} has no column {requested_headings[name][:80]!r}, which columns[{name!r}] names."
            raise NwdError("INVALID_ARGUMENT", message, f"It has: {join_names(table.headings, 60)}.")
    if "name" not in columns:
        raise NwdError(
            "INVALID_ARGUMENT", f"{table.source} has no unassigned column for the task name.", "Name it in columns."
        )
    if "code" not in columns and "unique_id" in columns:
        columns["code"] = columns["unique_id"]
    return columns


def _build_tasks(table: Table, values: Mapping[str, list[Any]]) -> list[FileTask]:
    """Merge rows with equal fields into one task: some files have a row for each element of a task."""
    first_rows: dict[object, _FirstRow] = {}
    has_activity_ids = "Activity ID" in table.headings
    ancestors: list[_Ancestor] = []
    for row, cells in zip(table.rows, zip(*values.values(), strict=True), strict=True):
        fields = {name: value for name, value in zip(values, cells, strict=True) if value is not UNSTATED}
        guids, sets, level = fields.pop("guid", ""), fields.pop("set", ""), fields.pop("outline_level", None) or 0
        location = f"Line {row.line} of {table.source}"
        if fields["name"].lower() in _NON_TASK_NAMES and not any(
            fields.get(name) for period in PERIOD_FIELDS for name in period
        ):
            if guids or sets:
                raise NwdError("INVALID_FILE", f"{location} names items but no task.", "Repeat the task in each row.")
            continue
        if not fields["name"] and fields.get("code") and has_activity_ids:
            # In a table copied from P6, a WBS band has its name in the Activity ID column.
            fields["name"], fields["code"] = fields["code"], ""
        for start, end in PERIOD_FIELDS:
            if fields.get(start) and fields.get(end) and fields[end] < fields[start]:
                raise NwdError("INVALID_FILE", f"{location}: {fields['name'][:60]!r} ends before it starts.")
        while ancestors and ancestors[-1].level >= level:
            ancestors.pop()
        if len(ancestors) >= DEPTH_LIMIT:
            raise NwdError("INVALID_FILE", f"{location} is nested more than {DEPTH_LIMIT} deep.")
        parent = ancestors[-1].task if ancestors else None
        identity = fields.get("unique_id") or fields.get("code")
        first = first_rows.setdefault(
            identity or (parent, *fields.values()), _FirstRow(FileTask(fields, parent), row.line)
        )
        task = first.task
        if task.fields != fields:
            raise NwdError(
                "INVALID_FILE",
                f"{location} has the id {str(identity)[:40]!r} like line {first.line}, but another name, date or cost.",
                'Give each task an id of its own, or say which column holds it: columns={"unique_id": "..."}.',
            )
        task.guids += re.findall(r"[^\s,;|]+", guids)
        task.sets += filter(None, map(str.strip, re.split(r"[;\n]", sets)))
        ancestors.append(_Ancestor(level, task))
    return [first.task for first in first_rows.values()]
